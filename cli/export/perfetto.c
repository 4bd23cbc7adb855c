/* A trace for Perfetto, in the JSON trace event format: threads on nodes, regions and counters. */
#include "base/json.h"
#include "cli/export/export.h"

/* Slices on one track must nest, and stays and regions do not, so each has its own group of
 * tracks. Real ids would collide between ranks on different hosts. */
typedef enum { GROUP_COUNTERS = 1, GROUP_NODES, GROUP_REGIONS } TrackGroup;

#define NS_PER_US 1000.0

typedef struct {
    FILE *out;
    bool any;
} Writer;

static json_object *event_new(const char *phase, const char *name, TrackGroup group, uint32_t track,
                              uint64_t time_ns)
{
    json_object *event = json_object_new_object();
    put_text(event, "ph", phase);
    put_text(event, "name", name);
    put_number(event, "pid", group);
    /* Perfetto takes a thread id to be unique across processes. */
    put_number(event, "tid", track ? 4.0 * track + group : group);
    put_number(event, "ts", (double)time_ns / NS_PER_US);
    return event;
}

static void emit(Writer *writer, json_object *event)
{
    fprintf(writer->out, "%s\n%s", writer->any ? "," : "",
            json_object_to_json_string_ext(event, JSON_C_TO_STRING_PLAIN));
    writer->any = true;
    json_object_put(event);
}

static void name_track(Writer *writer, TrackGroup group, uint32_t track, const char *name)
{
    json_object *event = event_new("M", track ? "thread_name" : "process_name", group, track, 0);
    put_text(put_object(event, "args"), "name", name);
    emit(writer, event);
}

static void write_slice(Writer *writer, TrackGroup group, uint32_t thread, const char *name,
                        uint64_t begin_ns, uint64_t end_ns)
{
    json_object *event = event_new("X", name, group, thread + 1, begin_ns);
    put_number(event, "dur", (double)(MAX(end_ns, begin_ns) - begin_ns) / NS_PER_US);
    emit(writer, event);
}

static void write_thread(Writer *writer, const Model *model, const ModelThread *thread)
{
    const Np__Run *run = model->profiles.at[thread->profile].run;
    g_autoptr(GString) name = g_string_new(NULL);
    if (run->has_rank)
        g_string_printf(name, "rank %u: ", run->rank);
    g_string_append_printf(name, "%s %u", thread->name, thread->tid);
    if (thread->stays.count)
        name_track(writer, GROUP_NODES, thread->index + 1, name->str);
    if (model->regions.count)
        name_track(writer, GROUP_REGIONS, thread->index + 1, name->str);

    for (size_t i = 0; i < thread->stays.count; i++) {
        const NodeStay *stay = &thread->stays.at[i];
        if (stay->node == NODE_UNKNOWN)
            g_string_assign(name, "unknown node");
        else
            g_string_printf(name, "%snode %u", stay->mixed ? "mostly " : "", stay->node);
        write_slice(writer, GROUP_NODES, thread->index, name->str, stay->begin_ns, stay->end_ns);
    }
}

static void write_counter(Writer *writer, const char *name, uint64_t time_ns, const char *series,
                          double value)
{
    json_object *event = event_new("C", name, GROUP_COUNTERS, 0, time_ns);
    put_number(put_object(event, "args"), series, value);
    emit(writer, event);
}

static void write_bin(Writer *writer, const TimelineBin *bin, uint64_t time_ns)
{
    json_object *event = event_new("C", "samples", GROUP_COUNTERS, 0, time_ns);
    json_object *places = put_object(event, "args");
    for (Place place = 0; place < PLACE_COUNT; place++)
        put_number(places, counter_info[COUNTER_LOCAL + place].name, bin->places[place]);
    emit(writer, event);
    write_counter(writer, "remote share", time_ns, "percent",
                  bin->weight.cost > 0 ? 100 * bin->weight.remote_cost / bin->weight.cost : 0);
    write_counter(writer, "first touches", time_ns, "bytes", bin->first_touch_bytes);
    write_counter(writer, "migrations", time_ns, "pages", bin->migrated_pages);
}

static void write_trace(const Model *model, const ExportOptions *options G_GNUC_UNUSED, FILE *out)
{
    Writer writer = {out};
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    name_track(&writer, GROUP_COUNTERS, 0, model->prediction ? "Memory (prediction)" : "Memory");
    name_track(&writer, GROUP_NODES, 0,
               model->prediction ? "Threads on nodes (prediction)" : "Threads on nodes");
    if (model->regions.count)
        name_track(&writer, GROUP_REGIONS, 0, "Regions");

    for (size_t i = 0; i < model->timeline.count; i++)
        write_bin(&writer, &model->timeline.at[i], i * model->bin_ns);
    for (size_t i = 0; i < model->threads.count; i++)
        write_thread(&writer, model, &model->threads.at[i]);
    for (size_t i = 0; i < model->regions.count; i++) {
        const ModelRegion *region = &model->regions.at[i];
        for (size_t v = 0; v < region->visits.count; v++) {
            const RegionVisit *visit = &region->visits.at[v];
            write_slice(&writer, GROUP_REGIONS, visit->thread, region->name, visit->begin_ns,
                        visit->end_ns);
        }
    }
    fputs("\n]}\n", out);
}

const Exporter exporter_perfetto = {
    .name = "perfetto", .details = DETAIL_TIMELINE, .write = write_trace};
