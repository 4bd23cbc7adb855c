#include "analysis/findings/run_setup.h"

#include <math.h>
#include <string.h>

#include "base/id_list.h"

#define USABLE_CAPACITY 0.9

const char *run_environment(const Model *model, const char *name)
{
    for (size_t i = 0, length = strlen(name); i < model->run->n_environment; i++) {
        const char *entry = model->run->environment[i];
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    }
    /* As in `numaprof record -- env NAME=value ./app`. */
    for (size_t i = 0, length = strlen(name); i < model->run->n_command; i++) {
        const char *word = model->run->command[i];
        if (strncmp(word, name, length) == 0 && word[length] == '=')
            return word + length + 1;
    }
    return NULL;
}

static const char *file_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool run_has_command(const Model *model, const char *name)
{
    for (size_t i = 0; i < model->run->n_command; i++) {
        if (g_str_equal(file_name(model->run->command[i]), name))
            return true;
    }
    return false;
}

bool run_has_numactl_option(const Model *model, const char *start)
{
    bool after_numactl = false;
    for (size_t i = 0; i < model->run->n_command; i++) {
        const char *word = model->run->command[i];
        if (after_numactl && g_str_has_prefix(word, start))
            return true;
        after_numactl |= g_str_equal(file_name(word), "numactl");
    }
    return false;
}

/* Compilers make a function of each parallel region, and mark its name. */
bool code_is_openmp_region(const ModelLocation *location)
{
    for (size_t i = 0; i < location->frames.count; i++) {
        const char *function = location->frames.at[i].function;
        if (function && (strstr(function, "_omp_fn") || strstr(function, "omp_outlined")))
            return true;
    }
    return false;
}

static bool run_uses_library(const Model *model, const char *start)
{
    for (size_t i = 0; i < model->modules.count; i++) {
        const char *path = model->modules.at[i]->path;
        if (path && g_str_has_prefix(file_name(path), start))
            return true;
    }
    return false;
}

bool run_uses_openmp(const Model *model)
{
    for (size_t i = 0; i < model->locations.count; i++) {
        if (code_is_openmp_region(&model->locations.at[i]))
            return true;
    }
    return run_uses_library(model, "libgomp") || run_uses_library(model, "libomp") ||
           run_uses_library(model, "libiomp");
}

const char *run_other_allocator(const Model *model)
{
    for (size_t i = 0; i < model->modules.count; i++) {
        const ModelModule *module = model->modules.at[i];
        if (module->is_allocator && module->path)
            return file_name(module->path);
    }
    return NULL;
}

bool threads_are_processes(const GPtrArray *threads)
{
    for (size_t i = 1; i < threads->len; i++) {
        const ModelThread *first = threads->pdata[0];
        const ModelThread *other = threads->pdata[i];
        if (other->profile == first->profile && other->pid != first->pid)
            return true;
    }
    return false;
}

bool thread_is_unpinned(const ModelThread *thread)
{
    return thread->binding == BINDING_FREE || thread->binding == BINDING_SOCKET;
}

GPtrArray *run_busy_threads(const Model *model)
{
    double most = 0;
    for (size_t i = 0; i < model->threads.count; i++)
        most = MAX(most, model->threads.at[i].taken);
    GPtrArray *busy = g_ptr_array_new();
    for (size_t i = 0; i < model->threads.count; i++) {
        if (model->threads.at[i].taken > most / 10)
            g_ptr_array_add(busy, &model->threads.at[i]);
    }
    return busy;
}

bool run_has_policy(const Model *model, Np__Policy__Mode mode)
{
    double under = 0;
    for (size_t i = 0; i < model->threads.count; i++) {
        const ModelThread *thread = &model->threads.at[i];
        size_t count = thread->policies.count;
        if (count > 0 && thread->policies.at[count - 1].policy.mode == mode)
            under += thread->taken;
    }
    return under > model->taken / 2;
}

static double peak_bytes(const NodePages *pages)
{
    return pages->peak_bytes > 0 ? pages->peak_bytes : pages->touched_bytes;
}

double run_peak_bytes(const Model *model)
{
    if (model->prediction && model->peak_bytes > 0)
        return model->peak_bytes;
    double bytes = 0;
    for (size_t i = 0; i < model->node_pages.count; i++)
        bytes += peak_bytes(&model->node_pages.at[i]);
    return bytes;
}

/* A predicted node, or one of an imported profile, may have no known size. */
static double usable_bytes(const Model *model, uint16_t node)
{
    const Np__Node *memory = model_node(model, node);
    if (!memory)
        return 0;
    return memory->bytes > 0 ? (double)memory->bytes * USABLE_CAPACITY : INFINITY;
}

const NodePages *run_node_pages(const Model *model, uint16_t node)
{
    for (size_t i = 0; i < model->node_pages.count; i++) {
        if (model->node_pages.at[i].node == node)
            return &model->node_pages.at[i];
    }
    return NULL;
}

static bool list_allows(const char *list, unsigned id)
{
    IdSet allowed;
    return !id_set_parse(list, &allowed) || id_set_has(&allowed, id);
}

bool thread_may_use_node(const ModelThread *thread, uint16_t node)
{
    return list_allows(thread->confinement.nodes, node);
}

bool run_may_use_node(const Model *model, uint16_t node)
{
    g_autoptr(GPtrArray) busy = run_busy_threads(model);
    for (size_t i = 0; i < busy->len; i++) {
        if (!thread_may_use_node(busy->pdata[i], node))
            return false;
    }
    return true;
}

bool affinity_is_from_launch(const Model *model, const AffinityChange *affinity)
{
    const ModelThread *first = model->threads.count > 0 ? &model->threads.at[0] : NULL;
    if (!first || first->affinities.count == 0)
        return false;
    bool has_launcher = run_has_numactl_option(model, "--physcpubind") ||
                        run_has_numactl_option(model, "-C") || run_has_command(model, "taskset");
    size_t at_launch = has_launcher && first->affinities.count > 1;
    return g_str_equal(first->affinities.at[at_launch].cpus, affinity->cpus);
}

bool run_asks_openmp_to_bind(const Model *model)
{
    const char *bind = run_environment(model, "OMP_PROC_BIND");
    return bind ? g_ascii_strcasecmp(bind, "false") != 0
                : run_environment(model, "OMP_PLACES") ||
                      run_environment(model, "GOMP_CPU_AFFINITY") ||
                      run_environment(model, "KMP_AFFINITY");
}

double run_room_on_node(const Model *model, uint16_t node)
{
    if (!run_may_use_node(model, node))
        return 0;
    const NodePages *pages = run_node_pages(model, node);
    double room = usable_bytes(model, node) - (pages ? peak_bytes(pages) : 0);
    return pages && pages->spare.is_known
               ? MIN(room, pages->spare.available_bytes * USABLE_CAPACITY)
               : room;
}

static size_t allowed_cpus_of(const Np__Node *node, const ModelThread *thread)
{
    size_t count = 0;
    for (size_t i = 0; i < node->n_local_cpus; i++)
        count += list_allows(thread->confinement.cpus, node->local_cpus[i]);
    return count;
}

bool run_fits_on_node(const Model *model, uint16_t node)
{
    const Np__Node *cpus = model_node(model, node);
    g_autoptr(GPtrArray) busy = run_busy_threads(model);
    const NodePages *pages = run_node_pages(model, node);
    double moving_bytes = run_peak_bytes(model) - (pages ? peak_bytes(pages) : 0);
    return cpus && busy->len > 0 && busy->len <= allowed_cpus_of(cpus, busy->pdata[0]) &&
           run_may_use_node(model, node) && moving_bytes <= run_room_on_node(model, node);
}
