/* The open samplers. Recordings that watch the whole machine with the same events share one. */
#pragma once

#include "collector/sampler/sampler.h"
#include "daemon/supervisor/routing/router.h"

typedef struct SamplerPool SamplerPool;

/* Calls `filling` from the main loop when a ring should be drained. */
SamplerPool *sampler_pool_new(uint32_t max_default_hz, GSourceFunc filling, void *context);

/* Sets the route's sampler, tells its worker the layout, and keeps its share of samples up to date.
 * Returns what the recording's catalog should say, for message_free(). */
Np__Sampling *sampler_pool_join(SamplerPool *pool, Route *route, const SamplerRequest *request,
                                const SamplerScope *scope, GError **error);

/* Takes effect at the next sampler_pool_settle(), since closing events is slow. */
void sampler_pool_leave(SamplerPool *pool, const Route *route);

/* Closes unused samplers, and runs each at the highest rate that is asked of it. Call it when the
 * rings have just been drained. */
void sampler_pool_settle(SamplerPool *pool);

void sampler_pool_drain(SamplerPool *pool, Router *router);

void sampler_pool_free(SamplerPool *pool);
