/* The machine code that a routine's samples fell in. An inlined routine shows its hosts. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/json.h"
#include "symbolize/disassembler.h"
#include "web/parts.h"

#define MAX_INSTRUCTIONS 20000
#define MAX_OPEN_MODULES 16

struct AssemblyIndex {
    GHashTable *locations;     /* the ModelLocations that have counters, by module and address */
    GHashTable *disassemblers; /* by ModelModule */
};

typedef struct {
    const Parts *parts;
    json_object *instructions;
    Tables *tables;
    Tables *slices;            /* NULL once a routine without slices has been met */
    GHashTable *seen;          /* of ModelLocation */
    GHashTable *seen_routines; /* of their numbers */
} Listing;

static guint hash_location(const void *key)
{
    const ModelLocation *location = key;
    return g_direct_hash(location->module) ^ g_int64_hash(&location->address);
}

static gboolean locations_are_equal(const void *a, const void *b)
{
    const ModelLocation *left = a;
    const ModelLocation *right = b;
    return left->module == right->module && left->address == right->address;
}

AssemblyIndex *assembly_index_new(const Model *model)
{
    AssemblyIndex *index = g_new(AssemblyIndex, 1);
    index->locations = g_hash_table_new(hash_location, locations_are_equal);
    index->disassemblers =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)disassembler_free);
    for (size_t i = 0; i < model->locations.count; i++) {
        if (!counters_are_empty(model->locations.at[i].counters))
            g_hash_table_add(index->locations, &model->locations.at[i]);
    }
    return index;
}

void assembly_index_free(AssemblyIndex *index)
{
    if (!index)
        return;
    g_hash_table_unref(index->locations);
    g_hash_table_unref(index->disassemblers);
    g_free(index);
}

static Disassembler *disassembler_for(const Parts *parts, const ModelModule *module, GError **error)
{
    GHashTable *open = parts->assembly->disassemblers;
    if (parts->content->options->omits_sources) {
        error_set(error, ERROR_UNSUPPORTED, "the page was made with --no-sources");
        return NULL;
    }
    if (!module) {
        error_set(error, ERROR_NOT_FOUND,
                  "this code is in no file: it is the kernel's, or was generated");
        return NULL;
    }
    Disassembler *disassembler = g_hash_table_lookup(open, module);
    if (disassembler)
        return disassembler;
    if (g_hash_table_size(open) == MAX_OPEN_MODULES)
        g_hash_table_remove_all(open);
    disassembler = disassembler_open(module->path, module->build_id, module->build_id_bytes,
                                     module->modified_unix_ns, error);
    if (disassembler)
        g_hash_table_insert(open, (void *)module, disassembler);
    return disassembler;
}

static void count_location(Listing *listing, const ModelLocation *location)
{
    const Parts *parts = listing->parts;
    uint32_t routine = parts->code->routine_of_line[location->line->index];
    const Tables *slices = parts->slices->routines->pdata[routine];

    g_hash_table_add(listing->seen, (void *)location);
    cell_set_counters(
        cells_at(listing->tables->cells[ROUTINE_LOCATIONS], (CellKey){{location->index}}),
        location->counters);
    if (!slices)
        g_clear_pointer(&listing->slices, tables_free);
    else if (listing->slices && g_hash_table_add(listing->seen_routines, GUINT_TO_POINTER(routine)))
        cells_add(listing->slices->cells[ROUTINE_LOCATIONS], slices->cells[ROUTINE_LOCATIONS]);
}

/* A sampled instruction goes by the line that its counters went to. */
static void add_instruction(Listing *listing, const Instruction *instruction,
                            const ModelLocation *location)
{
    json_object *row = append_object(listing->instructions);
    char address[24];
    g_snprintf(address, sizeof address, "%" PRIx64, instruction->address);
    put_text(row, "address", address);
    put_safe_line(row, "text", instruction->text);
    code_index_put_file(listing->parts->code, row,
                        location ? location->line->frame.file : instruction->file);
    put_number(row, "line", location ? location->line->frame.line : instruction->line);
    put_number(row, "location", location ? (double)location->index : NAN);
    if (location)
        count_location(listing, location);
}

/* Returns false where the listing has no room for it. */
static bool add_function(Listing *listing, Disassembler *disassembler, const ModelLocation *within)
{
    g_autoptr(GArray) code = disassembler_function(disassembler, within->address);
    if (json_object_array_length(listing->instructions) + code->len > MAX_INSTRUCTIONS)
        return false;
    for (guint i = 0; i < code->len; i++) {
        const Instruction *instruction = &g_array_index(code, Instruction, i);
        ModelLocation key = {.module = within->module, .address = instruction->address};
        const ModelLocation *location =
            g_hash_table_lookup(listing->parts->assembly->locations, &key);
        /* Without a symbol, one stretch of code can run into the next. */
        if (location && g_hash_table_contains(listing->seen, location))
            break;
        add_instruction(listing, instruction, location);
    }
    return true;
}

static int compare_addresses(const void *a, const void *b)
{
    const ModelLocation *left = *(const ModelLocation *const *)a;
    const ModelLocation *right = *(const ModelLocation *const *)b;
    return (left->address > right->address) - (left->address < right->address);
}

static void add_routine(Listing *listing, const Routine *routine, Disassembler *disassembler)
{
    g_autoptr(GPtrArray) locations = g_ptr_array_copy(routine->locations, NULL, NULL);
    g_ptr_array_sort(locations, compare_addresses);
    for (guint i = 0; i < locations->len; i++) {
        const ModelLocation *location = locations->pdata[i];
        if (g_hash_table_contains(listing->seen, location))
            continue;
        if (disassembler && !add_function(listing, disassembler, location))
            disassembler = NULL;
        /* Its counters show even where its code cannot. */
        if (!g_hash_table_contains(listing->seen, location))
            add_instruction(listing, &(Instruction){.address = location->address, .text = ""},
                            location);
    }
}

json_object *part_assembly(const Parts *parts, size_t index)
{
    const Routine *routine = &g_array_index(parts->code->routines, Routine, index);
    json_object *part = json_object_new_object();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen_routines = g_hash_table_new(NULL, NULL);
    g_autoptr(GError) error = NULL;
    Listing listing = {parts,
                       put_list(part, "instructions"),
                       tables_new(routine_tables),
                       tables_new(routine_tables),
                       seen,
                       seen_routines};

    if (routine->locations->len > 0)
        add_routine(&listing, routine, disassembler_for(parts, routine->line->module, &error));
    else
        error_set(&error, ERROR_NOT_FOUND, "No access of this function was sampled");
    put_safe_lines(part, "problem", error ? error->message : NULL);
    json_object_object_add(part, "tables", tables_to_json(listing.tables));
    json_object_object_add(part, "slices", tables_to_json(listing.slices));
    tables_free(listing.tables);
    tables_free(listing.slices);
    return part;
}
