/* Merges the fields of struct types, and keeps for each site those that its samples bear out. */
#include <inttypes.h>

#include "analysis/model/merger_state.h"

/* Where more of a type's samples fall between its fields, the block holds something else. */
#define MOST_MISFITS 0.2

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

uint32_t merge_field(MergeSource *source, uint32_t id)
{
    if (id == 0)
        return 0;
    Model *model = source->merger->model;
    const ModelField *given = struct_catalog_field(source->run->catalog.structs, id);
    const char *key =
        model_format(model, "%" PRIx64 " %" PRIx64 " %s %s", given->struct_bytes, given->offset,
                     or_empty(given->name), or_empty(given->struct_name));
    bool is_new = false;
    uint32_t index = registry_get(&source->merger->fields, key, &is_new);
    if (is_new) {
        ModelField *field = model_adopt(model, g_memdup2(given, sizeof *given));
        field->struct_name = model_text(model, given->struct_name);
        field->name = model_text(model, given->name);
        field->type = model_text(model, given->type);
        *ITEM(source->merger->fields, const ModelField *, index) = field;
    }
    return index + 1;
}

const ModelField *merger_field(const Merger *merger, uint32_t merged)
{
    return merged ? *ITEM(merger->fields, const ModelField *, merged - 1) : NULL;
}

/* A site is one array, so the misfits speak against all of its types. */
void site_keep_sound_fields(ModelSite *site)
{
    double all = 0;
    double misfits = 0;
    size_t kept = 0;
    for (size_t i = 0; i < site->fields.count; i++) {
        const SiteField *use = &site->fields.at[i];
        all += use->weight.samples;
        if (use->field->name)
            site->fields.at[kept++] = *use;
        else
            misfits += use->weight.samples;
    }
    site->fields.count = misfits > all * MOST_MISFITS ? 0 : kept;
}

char *cache_line_written_fields(const ModelCacheLine *line)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned offset = 0; offset < CACHE_LINE_BYTES; offset++) {
        for (size_t i = 0; i < line->users.count; i++) {
            const CacheLineUser *user = &line->users.at[i];
            if (user->offset == offset && user->stores > 0 && user->field &&
                !g_ptr_array_find(names, user->field->name, NULL))
                g_ptr_array_add(names, (void *)user->field->name);
        }
    }
    g_ptr_array_add(names, NULL);
    return names->len > 1 ? g_strjoinv(", ", (char **)names->pdata) : NULL;
}
