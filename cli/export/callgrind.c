/* Callgrind's format, for KCachegrind and callgrind_annotate: counters by file, function, line. */
#include <inttypes.h>

#include "base/safe_text.h"
#include "cli/export/export.h"

/* A line pays for its accesses, and an allocating line is shown what its data cost. */
static const struct {
    const char *name;
    Counter counter;
    bool of_allocation;
} events[] = {
    {"Cost", COUNTER_COST, false},
    {"RemoteCost", COUNTER_REMOTE_COST, false},
    {"Samples", COUNTER_SAMPLES, false},
    {"Stores", COUNTER_STORES, false},
    {"Local", COUNTER_LOCAL, false},
    {"Remote", COUNTER_REMOTE, false},
    {"HbmLocal", COUNTER_HBM_LOCAL, false},
    {"HbmRemote", COUNTER_HBM_REMOTE, false},
    {"Expander", COUNTER_EXPANDER, false},
    {"Unplaced", COUNTER_UNPLACED, false},
    {"FirstTouchBytes", COUNTER_FIRST_TOUCH_BYTES, false},
    {"AllocCost", COUNTER_COST, true},
    {"AllocRemoteCost", COUNTER_REMOTE_COST, true},
    {"AllocSamples", COUNTER_SAMPLES, true},
};

typedef struct {
    FILE *out;
    GHashTable *ids; /* from a key and a name to its number */
    int64_t totals[G_N_ELEMENTS(events)];
} Writer;

/* Always with a number, or else a name such as "(anonymous namespace)" could pass for one. */
static void write_name(Writer *writer, const char *key, const char *name)
{
    g_autofree char *safe = safe_text_line(name && *name ? name : "???");
    char *entry = g_strconcat(key, safe, NULL);
    unsigned id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->ids, entry));
    bool known = id != 0;
    id = known ? id : g_hash_table_size(writer->ids) + 1;
    g_hash_table_insert(writer->ids, entry, GUINT_TO_POINTER(id));
    fprintf(writer->out, "%s=(%u)%s%s\n", key, id, known ? "" : " ", known ? "" : safe);
}

static void write_entry(Writer *writer, const ModelModule *module, const ModelFrame *frame,
                        const char *name, const Counters *counters, bool is_allocation)
{
    if (!counters->value[COUNTER_SAMPLES] && !counters->value[COUNTER_FIRST_TOUCH_BYTES])
        return;
    write_name(writer, "ob", module ? module->path : NULL);
    write_name(writer, "fl", frame->file);
    write_name(writer, "fn", frame->function ? frame->function : name);
    fprintf(writer->out, "%u", frame->line);
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        int64_t value = events[i].of_allocation == is_allocation
                            ? export_integer(counters->value[events[i].counter])
                            : 0;
        writer->totals[i] += MIN(value, INT64_MAX - writer->totals[i]);
        fprintf(writer->out, " %" PRId64, value);
    }
    fputs("\n\n", writer->out);
}

static void write_head(const Model *model, FILE *out)
{
    fputs("# callgrind format\nversion: 1\ncreator: numaprof\n", out);
    for (size_t i = 0; i < model->run->n_command; i++) {
        g_autofree char *word = safe_text_line(model->run->command[i]);
        fprintf(out, "%s %s%s", i ? "" : "cmd:", word, i + 1 < model->run->n_command ? "" : "\n");
    }
    fprintf(out, "desc: Sampler: %s, with cost in %s\n", model->sampler,
            cost_unit_name(model->cost_unit));
    if (model->prediction)
        fprintf(out, "desc: Prediction: %s\n", model->prediction);
    fputs("positions: line\nevents:", out);
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        fprintf(out, " %s", events[i].name);
    fputs("\n\n", out);
}

static void write_callgrind(const Model *model, const ExportOptions *options G_GNUC_UNUSED,
                            FILE *out)
{
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Writer writer = {out, ids};
    write_head(model, out);
    for (size_t i = 0; i < model->lines.count; i++) {
        const ModelLine *line = &model->lines.at[i];
        write_entry(&writer, line->module, &line->frame, line->name, &line->counters, false);
    }
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        write_entry(&writer, site->module, &site->frame, site->name, &site->counters, true);
    }
    fputs("totals:", out);
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        fprintf(out, " %" PRId64, writer.totals[i]);
    fputc('\n', out);
}

const Exporter exporter_callgrind = {.name = "callgrind", .write = write_callgrind};
