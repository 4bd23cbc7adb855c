/* The options that choose a sampler, and those that choose a process, for every
 * command with them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "proto/session.pb-c.h"

typedef struct {
    char *frequency;
    char *sampler;
    char *event;
    char *latency_threshold;
    gboolean l3_misses_only;
    gboolean exact_touches;
    gboolean exact_pinning;
} SamplingOptions;

void sampling_options_add_to(SamplingOptions *options, GOptionContext *context);

/* Checks the values and fills them in. The request borrows the event's name. */
bool sampling_options_apply(const SamplingOptions *options, Np__Start *start, GError **error);

void sampling_options_clear(SamplingOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SamplingOptions, sampling_options_clear)

bool options_parse_pid(const char *text, uint32_t *pid, GError **error);

/* Leaves `*duration_ns` as it is where the text is NULL. */
bool options_parse_seconds(const char *option, const char *text, uint64_t *duration_ns,
                           GError **error);

/* For --max-size. UINT64_MAX stands for no limit. Leaves `*bytes` as it is where the text is NULL.
 */
bool options_parse_max_size(const char *text, uint64_t *bytes, GError **error);
