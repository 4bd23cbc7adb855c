/* The names of code and of allocation sites, and the keys by which profiles merge. */
#include <inttypes.h>
#include <string.h>

#include "analysis/model/merger_state.h"
#include "analysis/replay/frames.h"

Registry registry_make(size_t item_bytes)
{
    return (Registry){g_array_new(FALSE, TRUE, (guint)item_bytes),
                      g_hash_table_new(g_str_hash, g_str_equal)};
}

void registry_clear(Registry *registry)
{
    g_array_unref(registry->items);
    g_hash_table_unref(registry->indexes);
}

uint32_t registry_get(Registry *registry, const char *key, bool *is_new)
{
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(registry->indexes, key));
    *is_new = known == 0;
    if (known != 0)
        return known - 1;
    g_array_set_size(registry->items, registry->items->len + 1);
    g_hash_table_insert(registry->indexes, (void *)key, GUINT_TO_POINTER(registry->items->len));
    return registry->items->len - 1;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static const char *module_name(const ModelModule *module)
{
    return module && module->path ? base_name(module->path) : "?";
}

static const char *module_key(Model *model, const ModelModule *module)
{
    if (!module)
        return "";
    g_autofree char *id = g_base64_encode(module->build_id, module->build_id_bytes);
    return model_format(model, "%s %s", id, or_empty(module->path));
}

const ModelModule *merge_module(MergeSource *source, uint32_t id)
{
    Model *model = source->merger->model;
    const CatalogModule *given = catalog_get(source->run->catalog.modules, id);
    if (!given || source->modules[id])
        return given ? source->modules[id] : NULL;
    const char *key = module_key(model, &given->facts);
    ModelModule *module = g_hash_table_lookup(source->merger->modules, key);
    if (!module) {
        module = model_adopt(model, g_memdup2(&given->facts, sizeof *module));
        module->path = model_text(model, module->path);
        module->build_id = model_adopt(model, g_memdup2(module->build_id, module->build_id_bytes));
        g_hash_table_insert(source->merger->modules, (void *)key, module);
        g_array_append_val(source->merger->module_list, module);
    }
    return source->modules[id] = module;
}

const char *code_name(Model *model, const ModelFrame *frame, const ModelModule *module,
                      uint64_t address)
{
    if (frame->line > 0)
        return model_format(model, "%s:%u", base_name(frame->file), frame->line);
    if (!module)
        return model_format(model, "0x%" PRIx64, address);
    return model_format(model, "%s+0x%" PRIx64, module_name(module), address);
}

static uint32_t line_of(Merger *merger, const CatalogLocation *location, const ModelModule *module)
{
    Model *model = merger->model;
    ModelLine line = {.name = "[kernel]", .key = "", .module = module};
    if (location)
        line.frame = model_frame(model, frames_access_site(location));
    if (line.frame.line > 0) {
        line.name = code_name(model, &line.frame, module, 0);
        line.key = model_format(model, "%s:%u", line.frame.file, line.frame.line);
    } else if (location) {
        line.name = line.frame.function ? line.frame.function
                                        : code_name(model, &line.frame, module, location->address);
        line.key = model_format(model, "%s in %s", line.name, module_name(module));
    }
    bool is_new = false;
    uint32_t index = registry_get(&merger->lines, line.key, &is_new);
    if (is_new)
        *ITEM(merger->lines, ModelLine, index) = line;
    return index;
}

uint32_t merge_location(MergeSource *source, uint32_t id)
{
    Merger *merger = source->merger;
    Model *model = merger->model;
    const CatalogLocation *given = catalog_get(source->run->catalog.locations, id);
    id = given ? id : 0;
    if (source->locations[id] != 0)
        return source->locations[id] - 1;
    ModelLocation location = {.key = ""};
    if (given) {
        location.module = merge_module(source, given->module);
        location.address = given->address;
        location.key = model_format(model, "%" PRIx64 " %s", given->address,
                                    module_key(model, location.module));
    }
    bool is_new = false;
    location.index = registry_get(&merger->locations, location.key, &is_new);
    if (is_new) {
        location.frames.count = given ? given->frames.count : 0;
        location.frames.at = model_allocate(model, location.frames.count, sizeof(ModelFrame));
        for (size_t i = 0; given && i < given->frames.count; i++)
            location.frames.at[i] = model_frame(model, given->frames.at[i]);
        *ITEM(merger->locations, MergedLocation, location.index) =
            (MergedLocation){location, line_of(merger, given, location.module)};
    }
    source->locations[id] = location.index + 1;
    return location.index;
}

static void name_by_stack(MergeSource *source, const Owner *owner, const CallPath *path,
                          ModelSite *site, GString *key)
{
    Model *model = source->merger->model;
    const AnalysisOptions *options = &source->merger->options;
    const Catalog *catalog = &source->run->catalog;
    const CatalogStack *stack = catalog_get(catalog->stacks, owner->stack);
    Caller caller = frames_allocation_site(catalog, stack, options->skip_frames);
    site->name = model_text(model, owner->text);
    if (owner->kind == OWNER_NAMED || owner->kind == OWNER_HEAP)
        site->variable = site->name;
    g_string_append(key, or_empty(owner->text));
    if (!caller.location) {
        if (!site->name)
            site->name = model_format(model, "%s without a stack",
                                      owner->kind == OWNER_MAPPING ? "mappings" : "blocks");
        return;
    }
    site->frame = model_frame(model, caller.frame);
    site->module = merge_module(source, caller.location->module);
    const char *place = code_name(model, &site->frame, site->module, caller.location->address);
    if (owner->kind != OWNER_NAMED || !site->name)
        g_string_append_printf(key, " at %s %s", or_empty(site->frame.file), place);
    if (!site->name)
        site->name = place;
    if (options->split_stacks)
        call_path_append_lines(source->merger, path, caller.depth, key);
}

static void name_variable(MergeSource *source, const Owner *owner, ModelSite *site, GString *key)
{
    Model *model = source->merger->model;
    const CatalogVariable *variable =
        &g_array_index(source->run->catalog.variables, CatalogVariable, owner->label);
    site->name = site->variable = model_text(model, variable->name);
    site->frame = model_frame(model, variable->frame);
    site->language = language_of_file(site->frame.file);
    site->module = merge_module(source, variable->module);
    g_string_append_printf(key, "%s in %s at %s:%u", site->name, module_name(site->module),
                           or_empty(site->frame.file), site->frame.line);
}

static void name_site(MergeSource *source, const Owner *owner, const CallPath *path,
                      ModelSite *site, GString *key)
{
    Model *model = source->merger->model;
    if (owner->kind == OWNER_VARIABLE) {
        name_variable(source, owner, site, key);
    } else if (owner->kind == OWNER_STACK) {
        const Thread *thread = source->run->threads->pdata[owner->label];
        /* Threads that started in the same order share a row, and their ids differ. */
        site->name =
            source->merger->options.merges_profiles
                ? model_format(model, "stack of each rank's thread no. %u", thread->index + 1)
                : model_format(model, "stack of thread %u", thread->tid);
        g_string_append_printf(key, "%u", thread->index);
    } else if (owner->kind == OWNER_MODULE_DATA || owner->kind == OWNER_TLS) {
        site->module = merge_module(source, owner->label);
        const char *what = owner->kind == OWNER_TLS ? "thread-local data" : "unnamed data";
        site->name =
            site->module ? model_format(model, "%s of %s", what, module_name(site->module)) : what;
        g_string_append(key, site->name);
    } else {
        name_by_stack(source, owner, path, site, key);
    }
}

/* A path with steps leaves the site's name and key to merger_fold_sites(). */
static CallPath describe_stack(MergeSource *source, const Owner *owner, const CatalogStack *stack,
                               ModelSite *site)
{
    Model *model = source->merger->model;
    CallPath path = call_path_make(source, stack);
    if (owner->kind == OWNER_NAMED && owner->text)
        path.steps.count = 0;
    if (path.steps.count == 0) {
        g_autoptr(GString) key = g_string_new(site_kind_name(site->kind));
        name_site(source, owner, &path, site, g_string_append_c(key, ' '));
        site->key = model_text(model, key->str);
    } else if (owner->kind == OWNER_FILE) {
        site->name = model_text(model, owner->text);
    } else {
        path.given_name = model_text(model, owner->text);
    }
    return path;
}

uint32_t merge_site(MergeSource *source, const Owner *owner)
{
    static const SiteKind kinds[] = {
        [OWNER_HEAP] = SITE_HEAP,          [OWNER_MAPPING] = SITE_MAPPING,
        [OWNER_FILE] = SITE_FILE,          [OWNER_NAMED] = SITE_NAMED,
        [OWNER_STACK] = SITE_STACK,        [OWNER_VARIABLE] = SITE_GLOBAL,
        [OWNER_MODULE_DATA] = SITE_GLOBAL, [OWNER_TLS] = SITE_GLOBAL,
        [OWNER_OLD] = SITE_BEFORE_ATTACH,  [OWNER_UNNAMED] = SITE_UNKNOWN,
    };
    Merger *merger = source->merger;
    ModelSite site = {.kind = kinds[owner->kind]};
    g_autoptr(GString) key = g_string_new(site_kind_name(site.kind));
    g_string_append_c(key, ' ');
    const CatalogStack *stack = catalog_get(source->run->catalog.stacks, owner->stack);
    if (stack) {
        g_string_append_printf(key, "%s by %s", or_empty(owner->text), or_empty(stack->allocator));
        for (size_t i = 0; i < stack->depth; i++)
            g_string_append_printf(key, " %x", merge_location(source, stack->locations[i]));
    } else {
        name_site(source, owner, &(CallPath){0}, &site, key);
    }
    site.key = model_text(merger->model, key->str);
    bool is_new = false;
    uint32_t index = registry_get(&merger->sites, site.key, &is_new);
    if (is_new) {
        CallPath path = stack ? describe_stack(source, owner, stack, &site) : (CallPath){0};
        site.label = site.name;
        *ITEM(merger->sites, ModelSite, index) = site;
        g_array_append_val(merger->paths, path);
    }
    return index;
}

MergedStack *merge_stack(MergeSource *source, uint32_t site, uint32_t id)
{
    Merger *merger = source->merger;
    const CatalogStack *given = catalog_get(source->run->catalog.stacks, id);
    if (!given)
        return NULL;
    g_autofree uint32_t *locations = g_new(uint32_t, given->depth + 1);
    g_autoptr(GString) key = g_string_new(NULL);
    g_string_printf(key, "%x %s", site, or_empty(given->allocator));
    for (size_t i = 0; i < given->depth; i++) {
        locations[i] = merge_location(source, given->locations[i]);
        g_string_append_printf(key, " %x", locations[i]);
    }
    bool is_new = false;
    uint32_t index = registry_get(&merger->stacks, model_text(merger->model, key->str), &is_new);
    MergedStack *merged = ITEM(merger->stacks, MergedStack, index);
    if (is_new) {
        merged->site = site;
        merged->stack.id = index;
        merged->stack.allocator = model_text(merger->model, given->allocator);
        merged->stack.locations.count = given->depth;
        merged->locations = model_adopt(merger->model, g_steal_pointer(&locations));
    }
    return merged;
}
