/* The stage that writes the classifier's answers into records. It copies only what it changes. */
#include "proto/message.h"
#include "symbolize/classify.h"

static bool catalog_is_classified(const Np__Catalog *catalog)
{
    for (size_t i = 0; i < catalog->n_modules; i++) {
        if (catalog->modules[i]->role == NP__ROLE__UNCLASSIFIED)
            return false;
    }
    for (size_t i = 0; i < catalog->n_symbols; i++) {
        for (size_t f = 0; f < catalog->symbols[i]->n_frames; f++) {
            if (catalog->symbols[i]->frames[f]->role == NP__ROLE__UNCLASSIFIED)
                return false;
        }
    }
    return true;
}

static void fill_in_module(Np__Module *module)
{
    if (module->role != NP__ROLE__UNCLASSIFIED)
        return;
    module->role = classify_module(module);
    module->activity = classify_module_activity(module);
}

static void fill_in_frame(Np__Frame *frame)
{
    if (frame->role != NP__ROLE__UNCLASSIFIED)
        return;
    frame->role = classify_frame(frame->function, frame->file);
    frame->activity = classify_frame_activity(frame->function);
}

static bool take_catalog(void *context, const Np__Catalog *original, GError **error)
{
    const RecordSink *next = context;
    if (catalog_is_classified(original))
        return next->catalog(next->context, original, error);
    Np__Catalog *catalog = message_copy(&original->base);
    for (size_t i = 0; i < catalog->n_modules; i++)
        fill_in_module(catalog->modules[i]);
    for (size_t i = 0; i < catalog->n_symbols; i++) {
        for (size_t f = 0; f < catalog->symbols[i]->n_frames; f++)
            fill_in_frame(catalog->symbols[i]->frames[f]);
    }
    bool ok = next->catalog(next->context, catalog, error);
    message_free(catalog);
    return ok;
}

typedef struct {
    Np__Event event;
    Np__Mapping mapping;
} MappingEvent;

static bool take_batch(void *context, const Batch *original, GError **error)
{
    size_t count = original->count[RECORD_EVENT];
    g_autofree Np__Event **events = g_memdup2(original->events, count * record_size(RECORD_EVENT));
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        if (events[i]->what_case != NP__EVENT__WHAT_MAPPING ||
            events[i]->mapping->kind != NP__MAPPING__KIND__UNCLASSIFIED)
            continue;
        MappingEvent *copy = g_new(MappingEvent, 1);
        *copy = (MappingEvent){*events[i], *events[i]->mapping};
        copy->event.mapping = &copy->mapping;
        copy->mapping.kind = classify_mapping(&copy->mapping);
        events[i] = &copy->event;
        g_ptr_array_add(copies, copy);
    }
    Batch batch = *original;
    batch.events = events;
    const RecordSink *next = context;
    return next->batch(next->context, &batch, error);
}

RecordSink classify_sink(const RecordSink *next)
{
    return (RecordSink){take_catalog, take_batch, (void *)next};
}
