#include "web/code_index.h"

#include "base/json.h"
#include "base/safe_text.h"
#include "web/tables.h"

static void add_file(CodeIndex *index, const char *path, const ModelModule *module)
{
    if (!path || g_hash_table_contains(index->file_numbers, path))
        return;
    CodeFile file = {path, module ? module->modified_unix_ns : 0};
    g_hash_table_insert(index->file_numbers, (char *)path, GUINT_TO_POINTER(index->files->len));
    g_array_append_val(index->files, file);
}

static void add_files(CodeIndex *index, const Model *model)
{
    for (size_t i = 0; i < MAX(model->lines.count, model->sites.count); i++) {
        if (i < model->lines.count)
            add_file(index, model->lines.at[i].frame.file, model->lines.at[i].module);
        if (i < model->sites.count)
            add_file(index, model->sites.at[i].frame.file, model->sites.at[i].module);
    }
    for (size_t i = 0; i < model->locations.count; i++) {
        const ModelLocation *location = &model->locations.at[i];
        for (size_t depth = 0; depth < location->frames.count; depth++)
            add_file(index, location->frames.at[depth].file, location->module);
    }
}

/* An instruction of no known function is a routine by itself. */
static void add_routines(CodeIndex *index, const Model *model)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < model->lines.count; i++) {
        const ModelLine *line = &model->lines.at[i];
        const char *name = line->frame.function ? line->frame.function : line->name;
        char *key = g_strdup_printf("%p\n%s\n%s", (const void *)line->module, name,
                                    line->frame.file ? line->frame.file : "");
        void *number = GUINT_TO_POINTER(index->routines->len);
        if (!g_hash_table_lookup_extended(numbers, key, NULL, &number)) {
            number = GUINT_TO_POINTER(index->routines->len);
            Routine routine = {name, line, g_ptr_array_new()};
            g_array_append_val(index->routines, routine);
        }
        g_hash_table_insert(numbers, key, number);
        index->routine_of_line[i] = GPOINTER_TO_UINT(number);
    }
    for (size_t i = 0; i < model->locations.count; i++) {
        ModelLocation *location = &model->locations.at[i];
        uint32_t routine = index->routine_of_line[location->line->index];
        if (!counters_are_empty(location->counters))
            g_ptr_array_add(g_array_index(index->routines, Routine, routine).locations, location);
    }
}

CodeIndex *code_index_new(const Model *model)
{
    CodeIndex *index = g_new(CodeIndex, 1);
    index->files = g_array_new(false, false, sizeof(CodeFile));
    index->routines = g_array_new(false, false, sizeof(Routine));
    index->routine_of_line = g_new(uint32_t, model->lines.count);
    index->file_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    add_files(index, model);
    add_routines(index, model);
    return index;
}

void code_index_put_file(const CodeIndex *index, json_object *row, const char *path)
{
    void *number = NULL;
    if (path && g_hash_table_lookup_extended(index->file_numbers, path, NULL, &number))
        put_number(row, "file", GPOINTER_TO_UINT(number));
    else
        put_text(row, "file", NULL);
}

void code_index_put_point(const CodeIndex *index, json_object *row, const char *name,
                          const ModelFrame *frame)
{
    put_safe_line(row, "name", name);
    put_safe_line(row, "function", frame->function);
    code_index_put_file(index, row, frame->file);
    put_number(row, "line", frame->line);
}

void code_index_put_frame(const CodeIndex *index, json_object *row, const ModelFrame *frame,
                          const char *other_name)
{
    if (!other_name)
        other_name = frame->function ? frame->function : "?";
    g_autofree char *name = NULL;
    if (frame->file && frame->line) {
        g_autofree char *file = g_path_get_basename(frame->file);
        name = g_strdup_printf("%s:%u", file, frame->line);
    }
    code_index_put_point(index, row, name ? name : other_name, frame);
}

void code_index_free(CodeIndex *index)
{
    if (!index)
        return;
    for (guint i = 0; i < index->routines->len; i++)
        g_ptr_array_unref(g_array_index(index->routines, Routine, i).locations);
    g_array_unref(index->routines);
    g_array_unref(index->files);
    g_free(index->routine_of_line);
    g_hash_table_unref(index->file_numbers);
    g_free(index);
}

void put_safe_line(json_object *row, const char *key, const char *text)
{
    g_autofree char *safe = text ? safe_text_line(text) : NULL;
    put_text(row, key, safe);
}

void put_safe_lines(json_object *row, const char *key, const char *text)
{
    g_autofree char *safe = text ? safe_text_lines(text) : NULL;
    put_text(row, key, safe);
}

void append_safe_lines(json_object *list, const char *text)
{
    g_autofree char *safe = safe_text_lines(text);
    append_text(list, safe);
}
