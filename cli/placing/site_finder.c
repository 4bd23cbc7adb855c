#include "cli/placing/site_finder.h"

#include <stdlib.h>
#include <string.h>

#include "cli/placing/source_lines.h"
#include "symbolize/debug_info.h"
#include "symbolize/line_spans.h"

typedef struct {
    Binary *binary;
    DebugInfo *info;
    GHashTable *spans; /* a file's ending to its LineSpans */
    GArray *globals;   /* of ElfSymbol; NULL until one is asked for */
} Searched;

struct SiteFinder {
    char *const *command;
    GPtrArray *binaries; /* of Searched */
    GHashTable *sources; /* a path to its lines, or to NULL */
};

static void searched_free(void *pointer)
{
    Searched *searched = pointer;
    g_clear_pointer(&searched->globals, g_array_unref);
    g_hash_table_unref(searched->spans);
    debug_info_free(searched->info);
    binary_free(searched->binary);
    g_free(searched);
}

const Binary *site_finder_binary(const SiteFinder *finder, size_t index)
{
    return ((Searched *)finder->binaries->pdata[index])->binary;
}

size_t site_finder_binary_count(const SiteFinder *finder)
{
    return finder->binaries->len;
}

/* Returns NULL unless it is a binary, and new. */
static const Binary *add_binary(SiteFinder *finder, const char *path)
{
    g_autoptr(Binary) binary =
        path && finder->binaries->len < PLAN_MAX_BINARIES ? binary_open(-1, path) : NULL;
    for (guint i = 0; binary && i < finder->binaries->len; i++) {
        const Binary *known = site_finder_binary(finder, i);
        if (known->file_bytes == binary->file_bytes &&
            known->modified_unix_ns == binary->modified_unix_ns)
            return NULL;
    }
    if (!binary)
        return NULL;
    Searched *searched = g_new0(Searched, 1);
    searched->binary = g_steal_pointer(&binary);
    searched->spans =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_ptr_array_add(finder->binaries, searched);
    return searched->binary;
}

static bool plan_has_binary_named(const PlacementPlan *plan, const char *name)
{
    for (guint i = 0; i < plan->binaries->len; i++)
        if (path_ends_with(plan->binaries->pdata[i], name))
            return true;
    return false;
}

static bool plan_has_library(const PlacementPlan *plan)
{
    for (guint i = 0; i < plan->binaries->len; i++)
        if (strstr(strrchr(plan->binaries->pdata[i], '/'), ".so"))
            return true;
    return false;
}

/* ldd prints lines such as "libmesh.so.1 => /opt/lib/libmesh.so.1 (0x7f3a...)". */
static void add_libraries(SiteFinder *finder, const PlacementPlan *plan, char *program)
{
    g_autofree char *listing = NULL;
    if (!g_spawn_sync(NULL, (char *[]){"ldd", "--", program, NULL}, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing, NULL,
                      NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *arrow = strstr(*line, " => "), *end = g_strrstr(*line, " (0x");
        if (!arrow || !end || end < arrow)
            continue;
        *end = '\0';
        g_autofree char *path = realpath(arrow + strlen(" => "), NULL);
        if (path && plan_has_binary_named(plan, strrchr(path, '/') + 1))
            add_binary(finder, path);
    }
}

SiteFinder *site_finder_new(const PlacementPlan *plan, char *const *command)
{
    SiteFinder *finder = g_new(SiteFinder, 1);
    *finder = (SiteFinder){
        command, g_ptr_array_new_with_free_func(searched_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev)};
    /* The program may stand behind a launcher, such as env or mpirun. */
    for (char *const *word = command; *word && finder->binaries->len < PLAN_MAX_BINARIES / 4;
         word++) {
        g_autofree char *path = g_find_program_in_path(*word);
        const Binary *binary = add_binary(finder, path);
        if (binary && binary->has_interpreter && plan_has_library(plan))
            add_libraries(finder, plan, path);
    }
    for (guint i = 0; i < plan->binaries->len; i++)
        add_binary(finder, plan->binaries->pdata[i]);
    return finder;
}

static DebugInfo *info_of(Searched *searched)
{
    if (!searched->info)
        searched->info = debug_info_new(searched->binary, true);
    return searched->info;
}

static char **lines_of(SiteFinder *finder, const char *path, uint64_t built_unix_ns)
{
    g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT " %s", built_unix_ns, path);
    void *lines;
    if (!g_hash_table_lookup_extended(finder->sources, key, NULL, &lines)) {
        lines = source_lines_read(path, built_unix_ns);
        g_hash_table_insert(finder->sources, g_steal_pointer(&key), lines);
    }
    return lines;
}

static int nearest_first(const void *left, const void *right, void *site)
{
    const LineSpan *a = left, *b = right;
    int64_t line = ((const PlanSite *)site)->line;
    int64_t order = llabs(a->line - line) - llabs(b->line - line);
    if (!order)
        order = (int64_t)a->line - b->line;
    return order ? (order > 0) - (order < 0) : strcmp(a->file, b->file);
}

/* The line at which the span's function begins, or 0 if that is not the site's function. */
static uint32_t line_of_function(Searched *searched, const LineSpan *span, const PlanSite *site)
{
    g_autoptr(GArray) frames = debug_info_frames(info_of(searched), span->start);
    for (guint i = 0; i < frames->len; i++) {
        const SourceFrame *frame = &g_array_index(frames, SourceFrame, i);
        if (frame->line == span->line && g_strcmp0(frame->name, site->function) == 0)
            return frame->function_line;
    }
    return 0;
}

/* The site's file and line if its function is unchanged, though it may have moved. Where the
 * function is not found, the line is 0. */
static LineSpan follow_function(Searched *searched, GArray *spans, const PlanSite *site)
{
    enum { TRIES_A_LINE = 16 }; /* one line may be in several functions, as in a template */
    g_array_sort_with_data(spans, nearest_first, (void *)site);
    const LineSpan *all = (LineSpan *)spans->data;
    if (!site->function)
        return (LineSpan){.file = all[0].file, .line = site->line};
    for (guint i = 0, tries = 0; i < spans->len; i++) {
        tries = i && nearest_first(&all[i - 1], &all[i], (void *)site) == 0 ? tries + 1 : 0;
        uint32_t begin = tries < TRIES_A_LINE ? line_of_function(searched, &all[i], site) : 0;
        if (begin)
            return (LineSpan){.file = all[i].file,
                              .line = site->function_line ? site->line - site->function_line + begin
                                                          : site->line};
    }
    return (LineSpan){.file = all[0].file};
}

static void find_line(SiteFinder *finder, uint32_t binary, const PlanSite *site, GArray *found)
{
    Searched *searched = finder->binaries->pdata[binary];
    GArray *spans = g_hash_table_lookup(searched->spans, site->name);
    if (!spans) {
        spans = line_spans_of_file(debug_info_dwarf(info_of(searched)), site->name);
        g_hash_table_insert(searched->spans, g_strdup(site->name), spans);
    }
    if (spans->len == 0)
        return;
    LineSpan place = follow_function(searched, spans, site);
    char **lines = lines_of(finder, place.file, searched->binary->modified_unix_ns);
    if (lines && site->statement)
        place.line = source_lines_find(lines, site, place.line ? place.line : site->line);
    for (guint i = 0; place.line && i < spans->len; i++) {
        const LineSpan *span = &g_array_index(spans, LineSpan, i);
        if (span->line == place.line && (!site->function || span->file == place.file))
            g_array_append_val(found, ((PlanSpan){span->start, span->end, binary}));
    }
}

static void find_address(SiteFinder *finder, uint32_t index, const PlanSite *site, GArray *found)
{
    const Binary *binary = site_finder_binary(finder, index);
    g_autofree char *build = plan_build_id(binary->build_id, binary->build_id_bytes);
    if (site->build_id ? g_ascii_strcasecmp(site->build_id, build) == 0
                       : path_ends_with(binary->path, site->name))
        g_array_append_val(found, ((PlanSpan){site->address, site->address + 1, index}));
}

static void find_global(SiteFinder *finder, uint32_t binary, const PlanSite *site, GArray *found)
{
    Searched *searched = finder->binaries->pdata[binary];
    if (!searched->globals) {
        searched->globals = g_array_new(FALSE, FALSE, sizeof(ElfSymbol));
        symbol_table_take_variables(debug_info_symbols(info_of(searched)), false, 0,
                                    searched->binary->image_end, searched->globals);
    }
    for (guint i = 0; i < searched->globals->len; i++) {
        const ElfSymbol *symbol = &g_array_index(searched->globals, ElfSymbol, i);
        if (symbol->bytes < PLAN_LEAST_BLOCK_BYTES)
            continue;
        SourceFrame variable = debug_info_variable(searched->info, symbol, false);
        if (g_strcmp0(variable.name, site->name) == 0)
            g_array_append_val(
                found, ((PlanSpan){symbol->address, symbol->address + symbol->bytes, binary}));
        g_free(variable.name);
        g_free(variable.file);
    }
}

void site_finder_spans(SiteFinder *finder, const PlanSite *site, GArray *spans)
{
    for (uint32_t binary = 0; binary < finder->binaries->len; binary++) {
        if (site->kind == TARGET_GLOBAL)
            find_global(finder, binary, site, spans);
        else if (site->line)
            find_line(finder, binary, site, spans);
        else
            find_address(finder, binary, site, spans);
    }
}

/* The script is one of the command's words, or lies beside one. */
uint32_t site_finder_script_line(SiteFinder *finder, const PlanSite *site)
{
    for (char *const *word = finder->command; *word; word++) {
        g_autofree char *folder = g_path_get_dirname(*word);
        g_autofree char *path = g_build_filename(folder, site->name, NULL);
        char **lines = word != finder->command || path_ends_with(*word, site->name)
                           ? lines_of(finder, path, 0)
                           : NULL;
        if (lines && g_file_test(*word, G_FILE_TEST_IS_REGULAR))
            return source_lines_find(lines, site, site->line);
    }
    return site->line;
}

void site_finder_free(SiteFinder *finder)
{
    if (!finder)
        return;
    g_ptr_array_unref(finder->binaries);
    g_hash_table_unref(finder->sources);
    g_free(finder);
}
