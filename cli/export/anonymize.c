#include "cli/export/anonymize.h"

#include <stdlib.h>
#include <string.h>

#include "proto/mapping.h"
#include "proto/message.h"

typedef enum {
    TEXT_DROPPED,
    TEXT_KEPT,
    TEXT_PATH,  /* loses its folder */
    TEXT_PROSE, /* may quote a path, with spaces in it, and is dropped if it has a slash */
    TEXT_CODE,  /* names like those of symbols, and dropped if it has a string in it */
} Treatment;

/* A text or bytes field that is not listed is dropped. */
static const struct {
    const char *message;
    const char *field;
    Treatment treatment;
} allowed[] = {
    {"Run", "numaprof_version", TEXT_KEPT},
    {"Run", "environment", TEXT_PROSE},
    {"Machine", "architecture", TEXT_KEPT},
    {"Machine", "kernel", TEXT_KEPT},
    {"Machine", "cpu_model", TEXT_KEPT},
    {"Machine", "transparent_huge_pages", TEXT_KEPT},
    {"Node", "subtype", TEXT_KEPT},
    {"Sampling", "reason", TEXT_PROSE},
    {"SampledEvent", "name", TEXT_KEPT},
    {"Note", "code", TEXT_KEPT},
    {"Note", "text", TEXT_PROSE},
    {"Module", "path", TEXT_PATH},
    {"Module", "build_id", TEXT_KEPT},
    {"Frame", "function", TEXT_KEPT},
    {"Frame", "file", TEXT_PATH},
    {"Stack", "allocator", TEXT_KEPT},
    {"TrailStep", "variable", TEXT_CODE},
    {"TrailStep", "member", TEXT_CODE},
    {"Name", "text", TEXT_KEPT},
    {"Variable", "name", TEXT_KEPT},
    {"Variable", "file", TEXT_PATH},
    {"StructType", "name", TEXT_PROSE},
    {"StructField", "name", TEXT_KEPT},
    {"StructField", "type", TEXT_PROSE},
    {"TaskStart", "name", TEXT_KEPT},
    {"Exec", "name", TEXT_KEPT},
    {"Rename", "name", TEXT_KEPT},
    {"Mapping", "path", TEXT_PATH},
    {"Mapping", "build_id", TEXT_KEPT},
};

struct Anonymizer {
    GHashTable *folders;    /* for a file's name, the GSequence of the folders that have one */
    const RecordSink *next; /* NULL during the preview */
};

static void free_folders(void *folders)
{
    g_sequence_free(folders);
}

Anonymizer *anonymizer_new(void)
{
    Anonymizer *anonymizer = g_new0(Anonymizer, 1);
    anonymizer->folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_folders);
    return anonymizer;
}

static int compare_folders(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

/* The file's name alone, or after its folder's number where several folders have such a file. */
static char *without_folder(Anonymizer *anonymizer, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    g_autofree char *folder = g_strndup(path, (size_t)(name - path));
    GSequence *folders = g_hash_table_lookup(anonymizer->folders, name);
    if (!folders) {
        folders = g_sequence_new(g_free);
        g_hash_table_insert(anonymizer->folders, g_strdup(name), folders);
    }
    GSequenceIter *place = g_sequence_lookup(folders, folder, compare_folders, NULL);
    if (!place)
        place = g_sequence_insert_sorted(folders, g_steal_pointer(&folder), compare_folders, NULL);
    if (g_sequence_get_length(folders) == 1)
        return g_strdup(name);
    return g_strdup_printf("%d/%s", g_sequence_iter_get_position(place) + 1, name);
}

static Treatment treatment_of(const ProtobufCMessage *message,
                              const ProtobufCFieldDescriptor *field)
{
    for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++) {
        if (g_str_equal(allowed[i].field, field->name) &&
            g_str_equal(allowed[i].message, message->descriptor->short_name))
            return allowed[i].treatment;
    }
    return TEXT_DROPPED;
}

static void scrub_text(Anonymizer *anonymizer, Treatment treatment, char **text)
{
    if (!**text) /* the empty default is read-only */
        return;
    if (treatment == TEXT_PATH) {
        char *name = without_folder(anonymizer, *text);
        free(*text);
        *text = name;
    } else if (treatment == TEXT_DROPPED || (treatment == TEXT_PROSE && strchr(*text, '/')) ||
               (treatment == TEXT_CODE && strpbrk(*text, "\"'"))) {
        **text = '\0';
    }
}

/* Returns how many are left, since a list keeps no empty text in place of a dropped one. */
static size_t scrub_texts(Anonymizer *anonymizer, Treatment treatment, char **texts, size_t count)
{
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        scrub_text(anonymizer, treatment, &texts[i]);
        if (*texts[i] || treatment == TEXT_KEPT || treatment == TEXT_PATH)
            texts[left++] = texts[i];
        else
            free(texts[i]);
    }
    return left;
}

static void scrub_message(Anonymizer *anonymizer, ProtobufCMessage *message);

static void scrub_field(Anonymizer *anonymizer, ProtobufCMessage *message,
                        const ProtobufCFieldDescriptor *field)
{
    void *values;
    size_t count = message_field_values(message, field, &values);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        for (size_t i = 0; i < count; i++)
            scrub_message(anonymizer, ((ProtobufCMessage **)values)[i]);
    } else if (field->type == PROTOBUF_C_TYPE_BYTES) {
        for (size_t i = 0; i < count && treatment_of(message, field) != TEXT_KEPT; i++)
            ((ProtobufCBinaryData *)values)[i].len = 0;
    } else if (field->type == PROTOBUF_C_TYPE_STRING && field->label == PROTOBUF_C_LABEL_REPEATED) {
        G_STRUCT_MEMBER(size_t, message, field->quantifier_offset) =
            scrub_texts(anonymizer, treatment_of(message, field), values, count);
    } else if (field->type == PROTOBUF_C_TYPE_STRING && count > 0) {
        scrub_text(anonymizer, treatment_of(message, field), values);
    }
}

/* Edits a message from message_copy() in place. */
static void scrub_message(Anonymizer *anonymizer, ProtobufCMessage *message)
{
    /* What a later release added may hold anything. */
    while (message->n_unknown_fields > 0)
        free(message->unknown_fields[--message->n_unknown_fields].data);
    for (size_t i = 0; i < message->descriptor->n_fields; i++)
        scrub_field(anonymizer, message, &message->descriptor->fields[i]);
}

static bool scrub_catalog(void *context, const Np__Catalog *original, GError **error)
{
    Anonymizer *anonymizer = context;
    Np__Catalog *catalog = message_copy(&original->base);
    scrub_message(anonymizer, &catalog->base);
    for (size_t i = 0; i < catalog->n_notes; i++) {
        Np__Note *note = catalog->notes[i];
        if (*original->notes[i]->text && !*note->text) {
            free(note->text);
            note->text = g_strconcat(note->code, " (its details were removed)", NULL);
        }
    }
    const RecordSink *next = anonymizer->next;
    bool ok = !next || next->catalog(next->context, catalog, error);
    message_free(catalog);
    return ok;
}

static bool scrub_batch(void *context, const Batch *original, GError **error)
{
    Anonymizer *anonymizer = context;
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(message_free);
    for (size_t i = 0; i < original->count[RECORD_EVENT]; i++) {
        Np__Event *event = message_copy(&original->events[i]->base);
        /* Only so is a deleted file known as the one that it was before. */
        if (event->what_case == NP__EVENT__WHAT_MAPPING && *event->mapping->path) {
            free(event->mapping->path);
            event->mapping->path = mapping_path(original->events[i]->mapping);
        }
        scrub_message(anonymizer, &event->base);
        g_ptr_array_add(events, event);
    }
    Batch batch = *original;
    batch.events = (Np__Event **)events->pdata;
    const RecordSink *next = anonymizer->next;
    return !next || next->batch(next->context, &batch, error);
}

RecordSink anonymizer_sink(Anonymizer *anonymizer, const RecordSink *next)
{
    anonymizer->next = next;
    return (RecordSink){scrub_catalog, scrub_batch, anonymizer};
}

RecordSink anonymizer_preview_sink(Anonymizer *anonymizer)
{
    return anonymizer_sink(anonymizer, NULL);
}

void anonymizer_free(Anonymizer *anonymizer)
{
    if (!anonymizer)
        return;
    g_hash_table_unref(anonymizer->folders);
    g_free(anonymizer);
}
