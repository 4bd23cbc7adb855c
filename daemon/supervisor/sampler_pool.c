#include "daemon/supervisor/sampler_pool.h"

#include <glib-unix.h>

#include "base/error.h"
#include "proto/message.h"

/* Each takes hardware counters and rings on every CPU, and a client chooses how they differ.
 * Root may have so many, and all other users together so many more. */
#define MAX_TUNED_SAMPLERS 2

typedef struct {
    Route *route;
    uint32_t frequency_hz;
} User;

typedef struct {
    uint32_t id;
    Sampler *sampler;
    SamplerRequest request; /* owns its event */
    bool whole_machine;
    bool is_automatic_choice;
    uint32_t default_hz;
    uint32_t frequency_hz;
    GArray *users;
    guint watch;
} Shared;

struct SamplerPool {
    GPtrArray *samplers;
    uint32_t last_id;
    uint32_t max_default_hz;
    GSourceFunc filling;
    void *context;
};

static void shared_free(void *data)
{
    Shared *shared = data;
    g_clear_handle_id(&shared->watch, g_source_remove);
    sampler_free(shared->sampler);
    g_free((char *)shared->request.event);
    g_array_unref(shared->users);
    g_free(shared);
}

SamplerPool *sampler_pool_new(uint32_t max_default_hz, GSourceFunc filling, void *context)
{
    SamplerPool *pool = g_new0(SamplerPool, 1);
    pool->samplers = g_ptr_array_new_with_free_func(shared_free);
    pool->max_default_hz = max_default_hz;
    pool->filling = filling;
    pool->context = context;
    return pool;
}

static gboolean on_filling(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    const SamplerPool *pool = data;
    pool->filling(pool->context);
    return G_SOURCE_CONTINUE;
}

static bool is_tuned(const SamplerRequest *request)
{
    return request->event || request->latency_threshold_cycles || request->l3_misses_only;
}

static Shared *find_shared(const SamplerPool *pool, const SamplerRequest *request)
{
    for (guint i = 0; i < pool->samplers->len; i++) {
        Shared *shared = pool->samplers->pdata[i];
        const SamplerRequest *has = &shared->request;
        bool same_kind = request->sampler == NP__SAMPLING__SAMPLER__AUTO
                             ? shared->is_automatic_choice
                             : request->sampler == has->sampler;
        if (shared->whole_machine && same_kind && g_strcmp0(request->event, has->event) == 0 &&
            request->latency_threshold_cycles == has->latency_threshold_cycles &&
            request->l3_misses_only == has->l3_misses_only)
            return shared;
    }
    return NULL;
}

static bool is_used_by_root(const Shared *shared)
{
    for (guint i = 0; i < shared->users->len; i++) {
        if (g_array_index(shared->users, User, i).route->peer.trusted)
            return true;
    }
    return false;
}

static bool has_room(const SamplerPool *pool, const SamplerRequest *request, const Peer *peer,
                     GError **error)
{
    unsigned tuned = 0;
    for (guint i = 0; i < pool->samplers->len; i++) {
        const Shared *shared = pool->samplers->pdata[i];
        tuned += is_tuned(&shared->request) && is_used_by_root(shared) == peer->trusted;
    }
    if (!is_tuned(request) || tuned < MAX_TUNED_SAMPLERS)
        return true;
    return error_set(error, ERROR_LIMIT,
                     "the service already samples with %d other choices of event or threshold.\n"
                     "  Use the sampler's defaults, or wait for those recordings to end.",
                     MAX_TUNED_SAMPLERS);
}

static Shared *open_shared(SamplerPool *pool, const SamplerRequest *request,
                           const SamplerScope *scope, GError **error)
{
    /* A sampler that may be shared is opened at its default rate, so that we learn that rate. */
    bool whole_machine = scope->pid_count == 0;
    SamplerRequest opened = *request;
    if (whole_machine)
        opened.frequency_hz = 0;
    Sampler *sampler = sampler_open(&opened, scope, error);
    if (!sampler)
        return NULL;

    opened.sampler = sampler_describe(sampler)->sampler;
    Shared *shared = whole_machine ? find_shared(pool, &opened) : NULL;
    if (shared) {
        sampler_free(sampler);
    } else {
        shared = g_new0(Shared, 1);
        shared->id = ++pool->last_id;
        shared->sampler = sampler;
        shared->request = opened;
        shared->request.event = g_strdup(opened.event);
        shared->whole_machine = whole_machine;
        shared->default_hz = shared->frequency_hz = sampler_describe(sampler)->frequency_hz;
        shared->users = g_array_new(false, false, sizeof(User));
        shared->watch = g_unix_fd_add(sampler_fd(sampler), G_IO_IN, on_filling, pool);
        g_ptr_array_add(pool->samplers, shared);
    }
    shared->is_automatic_choice |= request->sampler == NP__SAMPLING__SAMPLER__AUTO;
    return shared;
}

static void send_layout(const Shared *shared, Route *route)
{
    g_autoptr(GBytes) layout = sampler_layout(shared->sampler);
    FeedEntry entry = {.kind = FEED_LAYOUT, .size = g_bytes_get_size(layout)};
    feed_put(route->feed, entry, g_bytes_get_data(layout, NULL));
}

static void share_out(const Shared *shared)
{
    for (guint i = 0; i < shared->users->len; i++) {
        const User *user = &g_array_index(shared->users, User, i);
        user->route->keep_share = MIN(1.0, (double)user->frequency_hz / shared->frequency_hz);
    }
}

static bool set_frequency(Shared *shared, uint32_t frequency_hz, GError **error)
{
    if (frequency_hz == shared->frequency_hz)
        return true;
    if (!sampler_set_frequency(shared->sampler, frequency_hz, error))
        return false;
    shared->frequency_hz = frequency_hz;
    share_out(shared);
    return true;
}

Np__Sampling *sampler_pool_join(SamplerPool *pool, Route *route, const SamplerRequest *request,
                                const SamplerScope *scope, GError **error)
{
    Shared *shared = scope->pid_count == 0 ? find_shared(pool, request) : NULL;
    if (!shared && (!has_room(pool, request, &route->peer, error) ||
                    !(shared = open_shared(pool, request, scope, error))))
        return NULL;
    User user = {.route = route, .frequency_hz = MIN(shared->default_hz, pool->max_default_hz)};
    if (shared->whole_machine && request->frequency_hz)
        user.frequency_hz = request->frequency_hz;
    uint32_t others_hz = shared->users->len > 0 ? shared->frequency_hz : 0;
    if (!set_frequency(shared, MAX(user.frequency_hz, others_hz), error))
        return NULL;

    route->sampler = shared->id;
    g_array_append_val(shared->users, user);
    send_layout(shared, route);
    share_out(shared);

    Np__Sampling sampling = *sampler_describe(shared->sampler);
    sampling.frequency_hz = user.frequency_hz;
    if (shared->is_automatic_choice && request->sampler != NP__SAMPLING__SAMPLER__AUTO)
        sampling.reason = "asked for by name";
    g_autoptr(GArray) cpus = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t cpu = 0; scope->cpus && cpu < ID_SET_LIMIT; cpu++) {
        if (id_set_has(scope->cpus, cpu))
            g_array_append_val(cpus, cpu);
    }
    sampling.cpus = (uint32_t *)cpus->data;
    sampling.n_cpus = cpus->len;
    return message_copy(&sampling.base);
}

void sampler_pool_leave(SamplerPool *pool, const Route *route)
{
    for (guint i = 0; i < pool->samplers->len; i++) {
        GArray *users = ((Shared *)pool->samplers->pdata[i])->users;
        for (guint j = users->len; j-- > 0;)
            if (g_array_index(users, User, j).route == route)
                g_array_remove_index_fast(users, j);
    }
}

void sampler_pool_settle(SamplerPool *pool)
{
    for (guint i = pool->samplers->len; i-- > 0;) {
        Shared *shared = pool->samplers->pdata[i];
        uint32_t highest_hz = 0;
        for (guint j = 0; j < shared->users->len; j++)
            highest_hz = MAX(highest_hz, g_array_index(shared->users, User, j).frequency_hz);
        if (shared->users->len == 0)
            g_ptr_array_remove_index_fast(pool->samplers, i);
        else
            set_frequency(shared, highest_hz,
                          NULL); /* if it stays too high, the router drops the extra samples */
    }
}

typedef struct {
    Router *router;
    uint32_t source;
} SamplerDrain;

static void take_record(void *context, const RawRecord *record)
{
    const SamplerDrain *drain = context;
    router_take(drain->router, drain->source, record);
}

void sampler_pool_drain(SamplerPool *pool, Router *router)
{
    for (guint i = 0; i < pool->samplers->len; i++) {
        const Shared *shared = pool->samplers->pdata[i];
        sampler_drain(shared->sampler, take_record, &(SamplerDrain){router, shared->id});
    }
}

void sampler_pool_free(SamplerPool *pool)
{
    if (!pool)
        return;
    g_ptr_array_unref(pool->samplers);
    g_free(pool);
}
