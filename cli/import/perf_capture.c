#include "cli/import/perf_capture.h"

#include <inttypes.h>

#include "base/error.h"
#include "cli/import/capture_replay.h"
#include "cli/import/x86/captures.h"
#include "config.h"
#include "proto/sequencer.h"

#define RECORD_COMMAND "perf mem record --phys-data --sample-cpu -- COMMAND"

enum { MOST_COMMAND_WORDS = 200, MOST_PROCESSES = 1 << 22 };

struct PerfCapture {
    PerfFile *file;
    CaptureEvents *events;
    CaptureMachine *machine;
    GHashTable *parent_of;
    GHashTable *wanted; /* the processes with samples, and those they inherit mappings from */
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t samples;
    char *left_out;
    uint64_t addressed;
    uint64_t placed;
    uint64_t with_cpu;
    const RecordSink *sink;
};

static void survey_time(PerfCapture *capture, uint64_t time_ns)
{
    if (time_ns && (!capture->first_ns || time_ns < capture->first_ns))
        capture->first_ns = time_ns;
    capture->last_ns = MAX(capture->last_ns, time_ns);
}

static void want_process(PerfCapture *capture, uint32_t pid)
{
    void *key = GUINT_TO_POINTER(pid);
    while (g_hash_table_add(capture->wanted, key) &&
           g_hash_table_lookup_extended(capture->parent_of, key, NULL, &key))
        continue;
}

static void survey_sample(PerfCapture *capture, const Sample *sample)
{
    Np__SampledEvent *event = &capture->events->described[sample->event];
    bool is_load = sample->operation == OPERATION_LOAD;
    bool is_store = sample->operation == OPERATION_STORE;
    event->loads |= is_load;
    event->stores |= is_store;
    event->load_latency |= is_load && sample->latency_cycles;
    event->store_latency |= is_store && sample->latency_cycles;
    capture->samples++;
    capture->addressed += sample->address != 0;
    capture->placed += sample->node != NODE_UNKNOWN;
    capture->with_cpu += sample->cpu != CPU_UNKNOWN;
    survey_time(capture, sample->time_ns);
    want_process(capture, sample->pid);
}

static bool survey_batch(void *context, const Batch *batch, GError **error)
{
    PerfCapture *capture = context;
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++) {
        const Np__Event *event = batch->events[i];
        survey_time(capture, event->time_ns);
        if (event->what_case == NP__EVENT__WHAT_TASK_START && event->pid == event->tid &&
            !event->task_start->existed)
            g_hash_table_insert(capture->parent_of, GUINT_TO_POINTER(event->pid),
                                GUINT_TO_POINTER(event->task_start->parent_pid));
    }
    for (size_t i = 0; i < batch->count[RECORD_SAMPLE]; i++)
        survey_sample(capture, &batch->samples[i]);
    if (g_hash_table_size(capture->parent_of) + g_hash_table_size(capture->wanted) > MOST_PROCESSES)
        return error_set(error, ERROR_LIMIT, "has over %d processes.", MOST_PROCESSES);
    return true;
}

static bool ignore_catalog(void *context G_GNUC_UNUSED, const Np__Catalog *catalog G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    return true;
}

static bool survey(PerfCapture *capture, GError **error)
{
    g_autofree char *architecture = perf_file_feature_text(capture->file, FEATURE_ARCHITECTURE);
    if (*architecture && !g_str_equal(architecture, CAPTURE_ARCHITECTURE))
        return error_set(error, ERROR_UNSUPPORTED,
                         "was recorded on %.40s, and only %s captures can be read.", architecture,
                         CAPTURE_ARCHITECTURE_TITLE);
    if (perf_file_feature(capture->file, FEATURE_FOLDER_FORMAT).left)
        return error_set(error, ERROR_UNSUPPORTED,
                         "is part of a capture in several files.\n"
                         "  Join them:  perf inject -i FOLDER -o perf.data");
    capture->events = capture_events_new(capture->file);
    capture->machine = capture_machine_new(capture->file);
    if (capture->events->sampling.n_events == 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "has no PEBS or IBS event with data addresses.\n"
                         "  Record with:  " RECORD_COMMAND "\n"
                         "  or, where there is no such hardware:  numaprof record -- COMMAND");

    RecordSink sink = {ignore_catalog, survey_batch, capture};
    if (!capture_replay(capture->file, capture->events, capture->machine, &sink, error))
        return false;
    if (capture->addressed == 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "has no sample with a data address in user space%s.\n"
                         "  Record with:  " RECORD_COMMAND "\n"
                         "  On AMD before Linux 6.1, add --raw-samples.",
                         perf_file_is_cut(capture->file) ? " before the place where it is cut"
                                                         : "");
    uint64_t all = perf_file_sample_count(capture->file);
    if (all > capture->samples)
        capture->left_out = g_strdup_printf(
            "%" PRIu64 " of the capture's %" PRIu64 " samples are left out: they concern only "
            "the kernel or a virtual machine, or are no loads or stores.",
            all - capture->samples, all);
    return true;
}

PerfCapture *perf_capture_new(GBytes *contents, const char *name, GError **error)
{
    g_autoptr(PerfCapture) capture = g_new0(PerfCapture, 1);
    capture->parent_of = g_hash_table_new(NULL, NULL);
    capture->wanted = g_hash_table_new(NULL, NULL);
    capture->file = perf_file_new(contents, error);
    if (capture->file && survey(capture, error))
        return g_steal_pointer(&capture);
    g_prefix_error(error, "%s ", name);
    return NULL;
}

static GPtrArray *read_command(const PerfFile *file)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    ByteReader section = perf_file_feature(file, FEATURE_COMMAND);
    uint32_t count = byte_reader_number(&section, 4);
    while (words->len < MIN(count, MOST_COMMAND_WORDS) && !section.overrun)
        g_ptr_array_add(words, byte_reader_string(&section));
    return words;
}

static void add_notes(const PerfCapture *capture, Sequencer *out)
{
    sequencer_add_note(
        out, "imported",
        "perf records no allocations, first touches, affinity or memory policy. "
        "Memory is named by its mapping or symbol. For the rest, use numaprof record.",
        0);
    if (capture->left_out)
        sequencer_add_note(out, "import-left-out", capture->left_out, 0);
    if (!capture_machine_describe(capture->machine)->topology)
        sequencer_add_note(out, "import-no-topology",
                           "The capture does not describe the machine's nodes, so no page has one.",
                           0);
    else if (capture->placed == 0)
        sequencer_add_note(out, "import-no-nodes",
                           "The capture does not say which node holds each page. Record as root "
                           "with: " RECORD_COMMAND,
                           0);
    if (capture->with_cpu == 0)
        sequencer_add_note(out, "import-no-cpus",
                           "The capture does not say which CPU took each sample, so local cannot "
                           "be told from remote. Add --sample-cpu to perf's options.",
                           0);
}

static bool send_description(const PerfCapture *capture, const RecordSink *sink, GError **error)
{
    g_autofree char *host = perf_file_feature_text(capture->file, FEATURE_HOST);
    g_autoptr(GPtrArray) command = read_command(capture->file);
    Np__Run run = NP__RUN__INIT;
    run.mode = NP__RUN__MODE__IMPORT;
    run.numaprof_version = NUMAPROF_VERSION;
    run.host = host;
    run.n_command = command->len;
    run.command = (char **)command->pdata;
    run.start_ns = capture->first_ns;
    Np__Coverage coverage = NP__COVERAGE__INIT;
    coverage.placement =
        capture->placed ? NP__COVERAGE__QUALITY__EXACT : NP__COVERAGE__QUALITY__NONE;

    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.run = &run;
    catalog.coverage = &coverage;
    catalog.machine = (Np__Machine *)capture_machine_describe(capture->machine);
    catalog.sampling = &capture->events->sampling;
    g_autoptr(Sequencer) out = sequencer_new();
    sequencer_add_catalog(out, &catalog);
    add_notes(capture, out);
    return sequencer_flush(out, 0, sink, error);
}

/* A capture of a whole machine lists thousands of processes that took no sample. */
static bool forward_batch(void *context, const Batch *batch, GError **error)
{
    const PerfCapture *capture = context;
    size_t count = batch->count[RECORD_EVENT];
    g_autofree Np__Event *copies = g_new(Np__Event, count);
    g_autofree Np__Mapping *mappings = g_new(Np__Mapping, count);
    g_autofree Np__Event **list = g_new(Np__Event *, count);
    Batch kept = *batch;
    kept.events = list;
    kept.count[RECORD_EVENT] = 0;
    for (size_t i = 0; i < count; i++) {
        Np__Event *event = &copies[i];
        *event = *batch->events[i];
        if (event->what_case != NP__EVENT__WHAT_LOSS &&
            !g_hash_table_contains(capture->wanted, GUINT_TO_POINTER(event->pid)))
            continue;
        event->time_ns = MAX(event->time_ns, capture->first_ns);
        GBytes *build_id = event->what_case == NP__EVENT__WHAT_MAPPING
                               ? perf_file_build_id(capture->file, event->mapping->path)
                               : NULL;
        if (build_id && !event->mapping->build_id.len) {
            mappings[i] = *event->mapping;
            mappings[i].build_id.data =
                (void *)g_bytes_get_data(build_id, &mappings[i].build_id.len);
            event->mapping = &mappings[i];
        }
        list[kept.count[RECORD_EVENT]++] = event;
    }
    return capture->sink->batch(capture->sink->context, &kept, error);
}

bool perf_capture_read(PerfCapture *capture, const RecordSink *sink, GError **error)
{
    capture->sink = sink;
    RecordSink filter = {ignore_catalog, forward_batch, capture};
    return send_description(capture, sink, error) &&
           capture_replay(capture->file, capture->events, capture->machine, &filter, error);
}

uint64_t perf_capture_end_ns(const PerfCapture *capture)
{
    return capture->last_ns;
}

uint64_t perf_capture_sample_count(const PerfCapture *capture)
{
    return capture->samples;
}

const char *perf_capture_left_out(const PerfCapture *capture)
{
    return capture->left_out;
}

bool perf_capture_is_cut(const PerfCapture *capture)
{
    return perf_file_is_cut(capture->file);
}

void perf_capture_free(PerfCapture *capture)
{
    if (!capture)
        return;
    capture_machine_free(capture->machine);
    capture_events_free(capture->events);
    perf_file_free(capture->file);
    g_hash_table_unref(capture->parent_of);
    g_hash_table_unref(capture->wanted);
    g_free(capture->left_out);
    g_free(capture);
}
