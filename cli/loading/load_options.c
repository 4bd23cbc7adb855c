#include "cli/loading/load_options.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/replay/node_map.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/format.h"
#include "base/id_list.h"
#include "collector/topology/topology.h"
#include "proto/message.h"
#include "symbolize/classify.h"

enum { MAX_TOPOLOGY_BYTES = 15 << 20 };

struct LoadOptions {
    char **threads;
    char *time;
    char *module;
    char *function;
    char *skip_frames;
    gboolean keep_wrappers;
    gboolean stacks;
    char *hbm_nodes;
    char *emulate_nodes;
    char *topology;
    char *ranks_per_node;

    bool is_resolved;
    AnalysisOptions resolved;
    GArray *tids;
    GArray *hbm_ids;
    GString *filter_text;
    Np__Topology *emulated;
};

LoadOptions *load_options_new(void)
{
    LoadOptions *options = g_new0(LoadOptions, 1);
    options->tids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    options->hbm_ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    options->filter_text = g_string_new(NULL);
    return options;
}

void load_options_free(LoadOptions *options)
{
    if (!options)
        return;
    char *texts[] = {options->time,        options->module,        options->function,
                     options->skip_frames, options->hbm_nodes,     options->emulate_nodes,
                     options->topology,    options->ranks_per_node};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(options->threads);
    g_clear_pointer(&options->resolved.thread_name, g_regex_unref);
    g_clear_pointer(&options->resolved.module, g_regex_unref);
    g_clear_pointer(&options->resolved.function, g_regex_unref);
    g_clear_pointer(&options->resolved.skip_frames, g_regex_unref);
    g_clear_pointer(&options->emulated, message_free);
    g_array_unref(options->tids);
    g_array_unref(options->hbm_ids);
    g_string_free(options->filter_text, TRUE);
    g_free(options);
}

/* Values are taken as file names, which GLib passes on whatever the locale. */
void load_options_add_to(LoadOptions *options, GOptionContext *context)
{
    const GOptionEntry entries[] = {
        {"thread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->threads,
         "Only threads with these ids, or whose name matches", "ID,...|REGEX"},
        {"time", 0, 0, G_OPTION_ARG_FILENAME, &options->time,
         "Only this stretch, in seconds; either end may be left out", "FROM:TO"},
        {"module", 0, 0, G_OPTION_ARG_FILENAME, &options->module,
         "Only accesses made by code of matching files", "REGEX"},
        {"function", 0, 0, G_OPTION_ARG_FILENAME, &options->function,
         "Only accesses made by matching functions", "REGEX"},
        {"skip-frames", 0, 0, G_OPTION_ARG_FILENAME, &options->skip_frames,
         "Look past matching functions for an allocation's site", "REGEX"},
        {"keep-wrappers", 0, 0, G_OPTION_ARG_NONE, &options->keep_wrappers,
         "Let a function that allocates for its callers be one site", NULL},
        {"stacks", 0, 0, G_OPTION_ARG_NONE, &options->stacks, "Split allocation sites by call path",
         NULL},
        {"hbm-nodes", 0, 0, G_OPTION_ARG_FILENAME, &options->hbm_nodes,
         "Which nodes without CPUs are HBM; the rest are expanders", "LIST|none"},
        {"emulate-nodes", 0, 0, G_OPTION_ARG_FILENAME, &options->emulate_nodes,
         "Predict the placement on a machine of N nodes", "N"},
        {"topology", 0, 0, G_OPTION_ARG_FILENAME, &options->topology,
         "Predict the placement on the machine of an hwloc file", "FILE.xml"},
        {"ranks-per-node", 0, 0, G_OPTION_ARG_FILENAME, &options->ranks_per_node,
         "Predict with N ranks bound to each NUMA node", "N"},
        {0},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

bool load_compile_pattern(const char *option, const char *text, GRegex **pattern, GError **error)
{
    if (!text)
        return true;
    g_autoptr(GError) cause = NULL;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_clear_pointer(pattern, g_regex_unref);
    *pattern = g_regex_new(valid, 0, 0, &cause);
    return *pattern || error_set(error, ERROR_USAGE, "%s takes a regular expression: %s", option,
                                 cause->message);
}

static bool parse_ids(const char *text, GArray *ids)
{
    guint before = ids->len;
    return id_list_parse(text, UINT32_MAX, ids) && ids->len > before;
}

static bool resolve_threads(LoadOptions *options, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (char **thread = options->threads; thread && *thread; thread++) {
        if (!parse_ids(*thread, options->tids))
            phrase_add(names, "|", "(?:%s)", *thread);
        phrase_add(options->filter_text, ", ", "thread %s", *thread);
    }
    options->resolved.tids = (const uint32_t *)options->tids->data;
    options->resolved.tid_count = options->tids->len;
    return load_compile_pattern("--thread", names->len > 0 ? names->str : NULL,
                                &options->resolved.thread_name, error);
}

/* Either end of --time may be left out. */
static bool parse_seconds(const char *text, uint64_t *ns)
{
    return !*text || duration_parse(text, ns);
}

static bool resolve_time(LoadOptions *options, GError **error)
{
    if (!options->time)
        return true;
    AnalysisOptions *resolved = &options->resolved;
    g_auto(GStrv) ends = g_strsplit_set(options->time, ":,-", -1);
    if (g_strv_length(ends) != 2 || !parse_seconds(ends[0], &resolved->from_ns) ||
        !parse_seconds(ends[1], &resolved->until_ns) ||
        (*ends[1] && resolved->until_ns <= resolved->from_ns))
        return error_set(error, ERROR_USAGE,
                         "cannot read the stretch of time '%s'.\n"
                         "  Give rising seconds from the start:  --time 1.5:3  or  --time 2:",
                         options->time);
    phrase_add(options->filter_text, ", ", "from %g s to ", (double)resolved->from_ns / 1e9);
    if (*ends[1])
        g_string_append_printf(options->filter_text, "%g s", (double)resolved->until_ns / 1e9);
    else
        g_string_append(options->filter_text, "the end");
    return true;
}

static bool resolve_hbm(LoadOptions *options, GError **error)
{
    if (!options->hbm_nodes)
        return true;
    if (!g_str_equal(options->hbm_nodes, "none") &&
        !parse_ids(options->hbm_nodes, options->hbm_ids))
        return error_set(error, ERROR_USAGE,
                         "cannot read the nodes '%s'.\n  Give a list such as 2,4-7, or none",
                         options->hbm_nodes);
    options->resolved.overrides_hbm = true;
    options->resolved.hbm_nodes = (const uint32_t *)options->hbm_ids->data;
    options->resolved.hbm_node_count = options->hbm_ids->len;
    return true;
}

/* One socket and one CPU a node, with the usual distances of a small server. */
static Np__Topology *plain_topology(uint32_t count)
{
    g_autofree struct {
        Np__Node node;
        Np__Cpu cpu;
    } *items = g_malloc_n(count, sizeof *items);
    g_autofree Np__Node **nodes = g_new(Np__Node *, count);
    g_autofree Np__Cpu **cpus = g_new(Np__Cpu *, count);
    g_autofree uint32_t *distances = g_new(uint32_t, 2 * count);
    for (uint32_t i = 0; i < 2 * count; i++)
        distances[i] = i == count ? 10 : 21;
    for (uint32_t i = 0; i < count; i++) {
        np__node__init(nodes[i] = &items[i].node);
        np__cpu__init(cpus[i] = &items[i].cpu);
        nodes[i]->id = cpus[i]->id = cpus[i]->node = i;
        nodes[i]->socket = cpus[i]->socket = cpus[i]->core = (int32_t)i;
        nodes[i]->n_local_cpus = 1;
        nodes[i]->local_cpus = &cpus[i]->id;
        nodes[i]->n_distances = count;
        nodes[i]->distances = distances + count - i;
    }
    Np__Topology topology = NP__TOPOLOGY__INIT;
    topology.n_nodes = topology.n_cpus = count;
    topology.nodes = nodes;
    topology.cpus = cpus;
    return message_copy(&topology.base);
}

/* A daemon of our own reads it, since the knowledge of topologies lives there. */
static Np__Topology *read_topology(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        error_set_errno(error, errno, "cannot read the topology %s", path);
        return NULL;
    }
    if (!S_ISREG(status.st_mode) || status.st_size == 0 || status.st_size > MAX_TOPOLOGY_BYTES) {
        error_set(error, ERROR_LIMIT,
                  "the topology %s must be a regular file of 1 byte to %d MiB.\n"
                  "  Write one on the machine with:  lstopo machine.xml",
                  path, MAX_TOPOLOGY_BYTES >> 20);
        return NULL;
    }
    g_autofree char *xml = NULL;
    size_t size = 0;
    if (!g_file_get_contents(path, &xml, &size, error))
        return NULL;
    Np__Machine *machine = topology_from_xml(xml, size, error);
    if (!machine) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    Np__Topology *topology = message_copy(&machine->topology->base);
    message_free(machine);
    return topology;
}

static bool resolve_emulation(LoadOptions *options, GError **error)
{
    guint64 count = 0;
    if (options->emulate_nodes && options->topology)
        return error_set(error, ERROR_USAGE, "give either --emulate-nodes or --topology, not both");
    if (options->emulate_nodes &&
        !g_ascii_string_to_unsigned(options->emulate_nodes, 10, 1, MAX_NODES, &count, NULL))
        return error_set(error, ERROR_USAGE,
                         "--emulate-nodes takes a number from 1 to %d, not '%s'", MAX_NODES,
                         options->emulate_nodes);
    if (count == 0 && !options->topology)
        return true;
    options->emulated =
        count > 0 ? plain_topology((uint32_t)count) : read_topology(options->topology, error);
    options->resolved.emulated = options->emulated;
    return options->emulated != NULL;
}

static bool resolve_ranks(LoadOptions *options, GError **error)
{
    guint64 ranks = 0;
    if (!options->ranks_per_node)
        return true;
    if (!g_ascii_string_to_unsigned(options->ranks_per_node, 10, 1, MAX_CPUS, &ranks, NULL))
        return error_set(error, ERROR_USAGE,
                         "--ranks-per-node takes a number from 1 to %d, not '%s'", MAX_CPUS,
                         options->ranks_per_node);
    options->resolved.ranks_per_node = (uint32_t)ranks;
    return options->emulated ||
           error_set(error, ERROR_USAGE,
                     "--ranks-per-node lays the ranks out on a predicted machine.\n"
                     "  Say which:  --emulate-nodes 2  or  --topology machine.xml");
}

static bool resolve(LoadOptions *options, GError **error)
{
    AnalysisOptions *resolved = &options->resolved;
    if (!resolve_threads(options, error) || !resolve_time(options, error) ||
        !load_compile_pattern("--module", options->module, &resolved->module, error) ||
        !load_compile_pattern("--function", options->function, &resolved->function, error) ||
        !load_compile_pattern("--skip-frames", options->skip_frames, &resolved->skip_frames,
                              error) ||
        !resolve_hbm(options, error) || !resolve_emulation(options, error) ||
        !resolve_ranks(options, error))
        return false;
    if (options->module)
        phrase_add(options->filter_text, ", ", "module %s", options->module);
    if (options->function)
        phrase_add(options->filter_text, ", ", "function %s", options->function);
    resolved->filter_text = options->filter_text->len > 0 ? options->filter_text->str : NULL;
    resolved->keep_wrappers = options->keep_wrappers;
    resolved->split_stacks = options->stacks;
    return true;
}

bool load_options_resolve(LoadOptions *options, AnalysisOptions *resolved, GError **error)
{
    if (options && !options->is_resolved && !resolve(options, error))
        return false;
    if (options)
        options->is_resolved = true;
    *resolved = options ? options->resolved : (AnalysisOptions){0};
    resolved->classify = classify_sink;
    return true;
}
