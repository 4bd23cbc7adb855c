/* Lists each function that has counters, as instructions under their source lines. */
#include "cli/annotate/listing.h"

#include "symbolize/disassembler.h"

typedef struct {
    const ModelModule *module;
    GTree *all_counts; /* by address */
} Function;

typedef struct {
    Listing *listing;
    GHashTable *sections;  /* by module and function */
    GHashTable *functions; /* by section */
    GHashTable *disassemblers;
} Builder;

static int compare_addresses(const void *left, const void *right)
{
    return (left > right) - (left < right);
}

static void free_function(void *pointer)
{
    Function *function = pointer;
    g_tree_unref(function->all_counts);
    g_free(function);
}

static void free_disassembler(void *disassembler)
{
    disassembler_free(disassembler);
}

static Section *section_of(Builder *builder, const ModelLocation *location)
{
    const ModelModule *module = location->module;
    size_t depth = location->frames.count;
    const ModelFrame *outermost = depth ? &location->frames.at[depth - 1] : &(ModelFrame){0};
    const GRegex *wanted = builder->listing->options->file;
    if (!module || !module->path ||
        (wanted && (!outermost->file || !g_regex_match(wanted, outermost->file, 0, NULL))))
        return NULL;
    const char *name = outermost->function ? outermost->function : "code without symbols";
    g_autofree char *key = g_strdup_printf("%p %s", (const void *)module, name);
    Section *section = g_hash_table_lookup(builder->sections, key);
    if (section)
        return section;
    g_autofree char *file_name = g_path_get_basename(module->path);
    g_autofree char *title = g_strdup_printf("%s in %s", name, file_name);
    section = listing_add_section(builder->listing, title);
    section->module = module->path;
    Function *function = g_new(Function, 1);
    *function = (Function){module, g_tree_new(compare_addresses)};
    g_hash_table_insert(builder->sections, g_steal_pointer(&key), section);
    g_hash_table_insert(builder->functions, section, function);
    return section;
}

static void add_counts(EntryCounts *sum, const EntryCounts *part)
{
    counters_add(&sum->own, &part->own);
    sum->allocations += part->allocations;
    sum->allocated_bytes += part->allocated_bytes;
    weight_add(&sum->allocated, &part->allocated);
}

static void count_at(Builder *builder, const ModelLocation *location, const EntryCounts *part)
{
    Section *section = entry_counts_rank(part) > 0 ? section_of(builder, location) : NULL;
    if (!section)
        return;
    const Function *function = g_hash_table_lookup(builder->functions, section);
    EntryCounts *counts = g_tree_lookup(function->all_counts, (void *)location->address);
    if (!counts)
        g_tree_insert(function->all_counts, (void *)location->address,
                      counts = listing_add_counts(builder->listing));
    add_counts(counts, part);
    section->rank += entry_counts_rank(part);
}

/* The call on the site's line or, without lines, the first that is in the site's module. */
static const ModelLocation *allocating_call(const ModelSite *site, const SiteStack *stack)
{
    for (size_t i = 0; i < stack->locations.count; i++) {
        const ModelLocation *location = stack->locations.at[i];
        if (!site->frame.file && location->module == site->module)
            return location;
        for (size_t j = 0; site->frame.file && j < location->frames.count; j++) {
            const ModelFrame *frame = &location->frames.at[j];
            if (frame->line == site->frame.line && g_strcmp0(frame->file, site->frame.file) == 0)
                return location;
        }
    }
    return NULL;
}

static void count_instructions(Builder *builder)
{
    const Model *model = builder->listing->model;
    for (size_t i = 0; i < model->locations.count; i++) {
        const ModelLocation *location = &model->locations.at[i];
        count_at(builder, location, &(EntryCounts){.own = *location->counters});
    }
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        for (size_t j = 0; !site->is_pool && j < site->stacks.count; j++) {
            const SiteStack *stack = &site->stacks.at[j];
            const ModelLocation *call = allocating_call(site, stack);
            if (call)
                count_at(builder, call,
                         &(EntryCounts){.allocations = stack->allocations,
                                        .allocated_bytes = stack->bytes,
                                        .allocated = stack->weight});
        }
    }
}

static Disassembler *disassembler_of(Builder *builder, Section *section, const ModelModule *module)
{
    Disassembler *disassembler = g_hash_table_lookup(builder->disassemblers, module);
    if (disassembler)
        return disassembler;
    g_autoptr(GError) error = NULL;
    disassembler = disassembler_open(module->path, module->build_id, module->build_id_bytes,
                                     module->modified_unix_ns, &error);
    if (disassembler)
        g_hash_table_insert(builder->disassemblers, (void *)module, disassembler);
    else
        section_warn(section, "%s, so only the addresses are shown.", error->message);
    return disassembler;
}

static void add_source_line(Listing *listing, Section *section, const ModelModule *module,
                            const char *file, uint32_t line)
{
    const GPtrArray *lines = listing_source(listing, section, file, module);
    Entry entry = {ENTRY_SOURCE, file, line,
                   .text = line <= lines->len ? lines->pdata[line - 1] : NULL};
    g_array_append_val(section->entries, entry);
}

/* Takes the all_counts from `*next` on that lie below the end of the instruction. */
static const EntryCounts *take_all_counts(Listing *listing, GTreeNode **next, uint64_t end)
{
    EntryCounts *counts = NULL;
    for (; *next && (uint64_t)g_tree_node_key(*next) < end; *next = g_tree_node_next(*next)) {
        if (!counts)
            counts = listing_add_counts(listing);
        add_counts(counts, g_tree_node_value(*next));
    }
    return counts;
}

static void add_instructions(Listing *listing, Section *section, const ModelModule *module,
                             const GArray *instructions, GTreeNode **next)
{
    Entry entry = {ENTRY_INSTRUCTION};
    for (guint i = 0; i < instructions->len; i++) {
        const Instruction *instruction = &g_array_index(instructions, Instruction, i);
        const char *file = instruction->file
                               ? g_string_chunk_insert_const(listing->strings, instruction->file)
                               : NULL;
        if (file && instruction->line && (file != entry.file || instruction->line != entry.line))
            add_source_line(listing, section, module, file, instruction->line);
        entry = (Entry){ENTRY_INSTRUCTION,
                        file,
                        instruction->line,
                        instruction->address,
                        g_string_chunk_insert(listing->strings, instruction->text),
                        take_all_counts(listing, next, instruction->address + instruction->bytes)};
        g_array_append_val(section->entries, entry);
    }
}

/* One name may stand for several pieces of code: a cold part, clones, or overloads. */
static void fill_section(Builder *builder, Section *section)
{
    Listing *listing = builder->listing;
    const Function *function = g_hash_table_lookup(builder->functions, section);
    Disassembler *disassembler = disassembler_of(builder, section, function->module);
    for (GTreeNode *next = g_tree_node_first(function->all_counts); next;) {
        const GTreeNode *first = next;
        uint64_t address = (uint64_t)g_tree_node_key(next);
        /* An address within a call is no place to start decoding from. */
        bool is_call = ((const EntryCounts *)g_tree_node_value(next))->allocated_bytes > 0;
        g_autoptr(GArray) instructions =
            disassembler ? disassembler_function(disassembler, address) : NULL;
        if (instructions && instructions->len > 0 &&
            !(is_call && g_array_index(instructions, Instruction, 0).address == address)) {
            if (section->entries->len > 0)
                g_array_append_val(section->entries, ((Entry){.kind = ENTRY_GAP}));
            add_instructions(listing, section, function->module, instructions, &next);
        }
        if (next == first) {
            Entry entry = {ENTRY_INSTRUCTION, .address = address,
                           .counts = g_tree_node_value(next)};
            g_array_append_val(section->entries, entry);
            next = g_tree_node_next(next);
        }
    }
    section_trim(section, listing->options->context);
}

Listing *listing_of_assembly(const Model *model, const ListingOptions *options)
{
    g_autoptr(GHashTable) sections = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new_full(NULL, NULL, NULL, free_function);
    g_autoptr(GHashTable) open = g_hash_table_new_full(NULL, NULL, NULL, free_disassembler);
    Builder builder = {listing_new(model, options), sections, functions, open};
    count_instructions(&builder);
    listing_rank(builder.listing);
    for (guint i = 0; i < builder.listing->sections->len; i++)
        fill_section(&builder, builder.listing->sections->pdata[i]);
    return builder.listing;
}
