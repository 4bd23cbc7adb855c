/* Writes the parts of a model that many rows have in common as JSON fields. */
#pragma once

#include "analysis/model/figures.h"
#include "base/json.h"

void put_node(json_object *row, const char *key, uint16_t node);

/* name, function, file and line. */
void put_source(json_object *row, const char *name, const ModelFrame *frame);

/* Every counter, the shares with their intervals, latencies, and too_few_samples. */
void put_counters(json_object *row, const Model *model, const Counters *counters);

/* samples, stores, remote_samples, the kinds of cost and the remote shares. */
/* It is null, and the result false, where most of the memory cost is unplaced. */
bool put_remote_memory_share(json_object *row, const Weight *weight);

void put_weight(json_object *row, const Weight *weight);

/* id, pid, tid and thread_name, and the rank where the model has several profiles. */
void put_thread(json_object *row, const Model *model, const ModelThread *thread);

void put_matrix(json_object *row, const char *key, const Matrix *matrix);
