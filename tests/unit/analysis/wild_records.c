#include "tests/unit/analysis/wild_records.h"

#include <stdio.h>
#include <string.h>

#include "analysis/analysis.h"
#include "cli/views/view.h"
#include "tests/support/scenario.h"

typedef struct {
    const uint8_t *bytes;
    size_t left;
} Source;

/* Sets up ids 1 to 12, a machine with every kind of node, and a start at this time. */
#define START_NS UINT64_C(1000000000000)
static const char prelude[] = "machine sockets=2 nodes=2 cpus=1 hbm=1 expanders=1\n"
                              "alloc addr=4K bytes=16K stack='libc!malloc;f|g@a.c:1;main@a.c:2'\n"
                              "alloc addr=24K bytes=8K kind=named name=n stack=h\n"
                              "variable name=v addr=4K bytes=4K\n"
                              "variable name=t addr=0 bytes=4K tls\n"
                              "sample addr=4K\ncut";

static uint8_t byte(Source *source)
{
    if (source->left == 0)
        return 0;
    source->left--;
    return *source->bytes++;
}

static uint64_t number(Source *source)
{
    static const uint64_t edges[] = {
        UINT64_MAX, UINT64_MAX - 4095, UINT64_C(1) << 63, UINT32_MAX, 65535, 1024, 1 << 21, 64};
    uint8_t value = byte(source);
    return value < 224 ? value % 14 : edges[value % 8];
}

static uint32_t id(Source *source)
{
    return (uint32_t)number(source);
}

static uint32_t task(Source *source)
{
    uint8_t value = byte(source);
    return value < 240 ? 99U + value % 3 : id(source);
}

static uint64_t size_or_address(Source *source)
{
    uint64_t value = number(source);
    return value < 14 ? value * 4096 + (byte(source) % 4 == 0 ? 24 : 0) : value;
}

static uint64_t time_of(Source *source)
{
    uint8_t value = byte(source);
    return value < 250 ? START_NS + (uint64_t)value * 4000000 : number(source);
}

static char *text(Source *source)
{
    static const char *const texts[] = {
        "", "[heap]", "[stack]", "/SYSV0", "/a/b.c", "=\"\n\033\xff\xc2\x9b", "/dev/zero (deleted)",
        "/"};
    return (char *)texts[byte(source) % G_N_ELEMENTS(texts)];
}

typedef union {
    ProtobufCMessage base;
    Np__TaskStart start;
    Np__Mapping mapping;
    Np__Policy policy;
    Np__Affinity affinity;
    Np__NodeUsage usage;
    Np__SavedStack saved;
    Np__Remapping remapping;
    Np__ModuleLoad load;
} Body;

/* Fills any message without submessages by its descriptor. Lists point into `room`. */
static void fill(Source *source, ProtobufCMessage *message, uint64_t room[4])
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        void *at = (char *)message + field->offset;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            if (field->type == PROTOBUF_C_TYPE_STRING)
                continue;
            *(size_t *)((char *)message + field->quantifier_offset) = byte(source) % 5;
            *(void **)at = room;
        } else if (field->type == PROTOBUF_C_TYPE_STRING) {
            *(char **)at = text(source);
        } else if (field->type == PROTOBUF_C_TYPE_UINT64) {
            *(uint64_t *)at = size_or_address(source);
        } else if (field->type == PROTOBUF_C_TYPE_BOOL) {
            *(protobuf_c_boolean *)at = byte(source) % 2;
        } else if (field->type != PROTOBUF_C_TYPE_BYTES) {
            *(uint32_t *)at = g_str_has_suffix(field->name, "id") ? task(source) : id(source);
        }
    }
}

static bool send_event(Source *source, const RecordSink *sink)
{
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = time_of(source);
    event.pid = task(source);
    event.tid = task(source);
    event.what_case = NP__EVENT__WHAT_TASK_START + byte(source) % 15;
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(&np__event__descriptor, event.what_case);
    Body body;
    uint64_t room[4];
    for (size_t i = 0; i < G_N_ELEMENTS(room); i++)
        room[i] = id(source) | number(source) << 32;
    protobuf_c_message_init(field->descriptor, &body);
    fill(source, &body.base, room);
    event.task_start = &body.start;
    Batch batch = {.count[RECORD_EVENT] = 1, .events = (Np__Event *[]){&event}};
    return sink->batch(sink->context, &batch, NULL);
}

static void fill_sample(Source *source, Sample *sample)
{
    sample->period = number(source);
    sample->location = id(source);
    sample->small_block_stack = id(source);
    sample->latency_cycles = id(source);
    sample->cpu = (uint16_t)id(source) / 3;
    sample->node = (uint16_t)id(source) / 2;
    sample->operation = byte(source) % 4;
    sample->level = (uint8_t)id(source);
    sample->flags = byte(source);
    sample->page_shift = (uint8_t)(id(source) * 3);
    sample->event = byte(source) % 3;
}

static bool send_row(Source *source, RecordKind kind, const RecordSink *sink)
{
    uint64_t time_ns = time_of(source);
    uint64_t address = size_or_address(source);
    uint64_t bytes = size_or_address(source);
    uint32_t pid = task(source);
    uint32_t tid = task(source);
    uint32_t first = id(source);
    uint32_t second = id(source);
    uint8_t third = (uint8_t)id(source);
    Block block = {time_ns, address, bytes, pid, tid, first, second, third / 2, byte(source) % 5};
    PageRun run = {time_ns, address, bytes, pid, (uint16_t)first / 2, third * 3};
    Touch touch = {.time_ns = time_ns,
                   .address = address,
                   .bytes = bytes,
                   .pid = pid,
                   .tid = tid,
                   .location = first,
                   .node = (uint16_t)second / 2,
                   .page_shift = third * 3};
    Mark mark = {time_ns, pid, tid, first, third % 2};
    Sample samples[3] = {{time_ns, 0, address, .pid = pid, .tid = tid}};
    if (kind == RECORD_SAMPLE)
        fill_sample(source, &samples[0]);
    samples[1] = samples[2] = samples[0];
    Batch batch = {
        .blocks = &block, .page_runs = &run, .touches = &touch, .marks = &mark, .samples = samples};
    batch.count[kind] = kind == RECORD_SAMPLE ? G_N_ELEMENTS(samples) : 1;
    return sink->batch(sink->context, &batch, NULL);
}

static void send_all(Source source, const RecordSink *sink)
{
    for (bool is_going = true; is_going && source.left > 0;) {
        uint8_t choice = byte(&source) % 10;
        is_going = choice < 3 ? send_event(&source, sink)
                              : send_row(&source, MIN(choice - 2, RECORD_SAMPLE), sink);
    }
}

static void check_sums(const Model *model)
{
    double by_site = 0;
    double by_place = 0;
    double by_cell = 0;
    for (size_t i = 0; i < model->sites.count; i++)
        by_site += model->sites.at[i].counters.value[COUNTER_SAMPLES];
    for (Place place = 0; place < PLACE_COUNT; place++)
        by_place += model->total.value[COUNTER_LOCAL + place];
    for (size_t i = 0; i < model->matrix.count; i++)
        by_cell += model->matrix.at[i].weight.samples;
    double samples = model->total.value[COUNTER_SAMPLES];
    if (by_site != samples || by_place != samples || by_cell != samples || samples > model->taken)
        g_error("the model's sums disagree");
}

static void write_views(const Model *model)
{
    FILE *out = fopen("/dev/null", "w");
    g_assert(out);
    for (const View *const *view = views; *view; view++) {
        g_autoptr(Result) result = view_build(*view, model);
        result_limit(result, 4);
        for (ResultFormat format = FORMAT_TEXT; format <= FORMAT_CSV; format++)
            view_write(*view, result, format, out);
    }
    fclose(out);
}

static Analysis *analyse(const AnalysisOptions *options, Source source, bool is_hardware)
{
    Analysis *analysis = analysis_new(options);
    RecordSink preview = analysis_preview_sink(analysis);
    RecordSink sink = analysis_sink(analysis);
    g_autofree char *script = g_strconcat(is_hardware ? "sampler kind=pebs\n" : "", prelude, NULL);
    send_all(source, &preview);
    scenario_play(script, &sink, NULL);
    send_all(source, &sink);
    return analysis;
}

double wild_records_run(const uint8_t *bytes, size_t size)
{
    Source source = {bytes, size};
    uint8_t choices = byte(&source);
    AnalysisOptions options = {
        .details = DETAIL_ALL, .split_stacks = choices & 1, .from_ns = choices & 2 ? 100000000 : 0};
    g_autoptr(Analysis) plain = analyse(&options, source, choices & 4);
    g_autoptr(Model) first = analysis_model(plain);
    check_sums(first);

    options.emulated = choices & 8 ? first->topology : NULL;
    g_autoptr(Merger) merger = merger_new(&options);
    for (int rank = 0; rank < 2; rank++) {
        g_autoptr(Analysis) analysis = analyse(&options, source, choices & 4);
        analysis_merge(analysis, merger, "wild.nprof", rank ? "cut" : NULL, NULL);
        source.left /= 2;
    }
    g_autoptr(Model) merged = merger_finish(g_steal_pointer(&merger));
    check_sums(merged);
    write_views(choices & 16 ? first : merged);
    return first->total.value[COUNTER_SAMPLES];
}
