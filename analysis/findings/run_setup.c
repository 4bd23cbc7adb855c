#include "analysis/findings/run_setup.h"

#include <math.h>
#include <string.h>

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

double run_room_on_node(const Model *model, uint16_t node)
{
    double room = usable_bytes(model, node);
    for (size_t i = 0; i < model->node_pages.count; i++) {
        if (model->node_pages.at[i].node == node)
            room -= peak_bytes(&model->node_pages.at[i]);
    }
    return room;
}

bool run_fits_on_node(const Model *model, uint16_t node)
{
    const Np__Node *cpus = model_node(model, node);
    g_autoptr(GPtrArray) busy = run_busy_threads(model);
    return cpus && busy->len <= cpus->n_local_cpus &&
           run_peak_bytes(model) <= usable_bytes(model, node);
}
