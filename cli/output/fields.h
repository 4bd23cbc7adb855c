/* Writes and reads the fields of a result's rows. A key is not copied: pass a literal. */
#pragma once

#include <json.h>

#include "analysis/model/model.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* NULL text and numbers that are not finite become null. A whole number has no decimal point. */
void put_text(json_object *row, const char *key, const char *text);
void put_number(json_object *row, const char *key, double number);
void put_flag(json_object *row, const char *key, bool flag);
void put_node(json_object *row, const char *key, uint16_t node);
void put_seconds(json_object *row, const char *key, double ns);

/* Each returns the new, empty value, which its parent owns. */
json_object *put_list(json_object *row, const char *key);
json_object *put_object(json_object *row, const char *key);
json_object *append_object(json_object *list);
void append_number(json_object *list, double number);

/* name, function, file and line. */
void put_source(json_object *row, const char *name, const ModelFrame *frame);

/* Every counter, the shares with their intervals, latencies, and too_few_samples. */
void put_counters(json_object *row, const Model *model, const Counters *counters);

/* samples, stores, remote_samples, cost, remote_cost and remote_share. */
void put_weight(json_object *row, const Weight *weight);

/* id, pid, tid and thread_name, and the rank where the model has several profiles. */
void put_thread(json_object *row, const Model *model, const ModelThread *thread);

/* Its MPI rank, or else its place among the files. */
uint32_t profile_rank(const Model *model, uint32_t profile);

void put_matrix(json_object *row, const char *key, const Matrix *matrix);

/* A missing or null field gives NULL, 0 or false. */
const char *get_text(json_object *row, const char *key);
double get_number(json_object *row, const char *key);
bool get_flag(json_object *row, const char *key);
json_object *get_field(json_object *row, const char *key);
size_t list_length(json_object *list);
json_object *list_at(json_object *list, size_t index);
