/* Reads a plan file. A line is split into words as a shell would split it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/format.h"
#include "cli/placing/plan.h"

#define MAX_WEIGHT 1000000
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef bool ParseValueFn(PlanEntry *entry, char *value);

static bool parse_number(const char *text, unsigned base, uint64_t least, uint64_t most,
                         uint64_t *number)
{
    return g_ascii_string_to_unsigned(text, base, least, most, number, NULL);
}

/* Cuts ":LINE" off the text's end. */
static bool take_line_number(char *text, uint32_t *line)
{
    char *colon = strrchr(text, ':');
    uint64_t number;
    if (!colon || colon == text || !parse_number(colon + 1, 10, 1, UINT32_MAX, &number))
        return false;
    *colon = '\0';
    *line = (uint32_t)number;
    return true;
}

static bool parse_at(PlanEntry *entry, char *value)
{
    entry->site.kind = TARGET_CODE;
    entry->site.name = value;
    if (take_line_number(value, &entry->site.line))
        return true;
    char *plus = g_strrstr(value, "+0x");
    if (!plus || plus == value || !parse_number(plus + 3, 16, 0, INT64_MAX, &entry->site.address))
        return false;
    *plus = '\0';
    return true;
}

static bool parse_script(PlanEntry *entry, char *value)
{
    entry->site.kind = TARGET_SCRIPT;
    entry->site.name = value;
    return strlen(value) < PLAN_MAX_NAME_BYTES && take_line_number(value, &entry->site.line);
}

static bool parse_global(PlanEntry *entry, char *value)
{
    entry->site.kind = TARGET_GLOBAL;
    entry->site.name = value;
    return true;
}

static bool parse_function(PlanEntry *entry, char *value)
{
    entry->site.function = value;
    take_line_number(value, &entry->site.function_line);
    return true;
}

static bool parse_variable(PlanEntry *entry, char *value)
{
    entry->site.variable = value;
    return true;
}

static bool parse_statement(PlanEntry *entry, char *value)
{
    entry->site.statement = g_strstrip(value);
    return true;
}

static bool parse_build(PlanEntry *entry, char *value)
{
    entry->site.build_id = value;
    return !value[strspn(value, "0123456789abcdefABCDEF")];
}

static bool parse_nodes(PlanEntry *entry, char *value)
{
    entry->parts = plan_parts_of_list(value);
    return entry->parts.count > 0;
}

static bool parse_split(PlanEntry *entry, char *value)
{
    g_auto(GStrv) parts = g_strsplit(value, ",", -1);
    for (char **part = parts; *part; part++) {
        g_auto(GStrv) halves = g_strsplit(*part, ":", 2);
        uint64_t node, weight;
        if (g_strv_length(halves) != 2 || !parse_number(halves[0], 10, 0, PLAN_MAX_NODE, &node) ||
            !parse_number(halves[1], 10, 1, MAX_WEIGHT, &weight) ||
            entry->parts.count == PLAN_MAX_PARTS)
            return false;
        entry->parts.at[entry->parts.count].node = (uint32_t)node;
        entry->parts.at[entry->parts.count++].weight = (uint32_t)weight;
    }
    return true;
}

#define FOR_BLOCKS (PLAN_BIT(PLAN_KEEP_FREED) - 1)
#define WITH_NODES (PLAN_BIT(PLAN_HUGE_PAGES) - 1 + PLAN_BIT(PLAN_PIN_THREADS))

typedef enum {
    SLOT_SITE,
    SLOT_PARTS,
    SLOT_FUNCTION,
    SLOT_VARIABLE,
    SLOT_STATEMENT,
    SLOT_BUILD
} Slot;

static const struct {
    const char *name;
    ParseValueFn *parse;
    Slot slot; /* an entry has one key for each at most */
    unsigned actions;
    const char *form;
} keys[] = {
    {"at", parse_at, SLOT_SITE, FOR_BLOCKS, "FILE:LINE or BINARY+0xADDRESS"},
    {"script", parse_script, SLOT_SITE, FOR_BLOCKS, "FILE:LINE, of at most 255 bytes"},
    {"global", parse_global, SLOT_SITE, FOR_BLOCKS, "a variable's name"},
    {"nodes", parse_nodes, SLOT_PARTS, WITH_NODES, "up to 64 nodes, such as 0,2-3"},
    {"split", parse_split, SLOT_PARTS, PLAN_BIT(PLAN_PARTITION),
     "up to 64 of NODE:SHARE in whole numbers, such as 0:25,1:75"},
    {"function", parse_function, SLOT_FUNCTION, FOR_BLOCKS, "NAME or NAME:LINE"},
    {"variable", parse_variable, SLOT_VARIABLE, FOR_BLOCKS, "a variable's name"},
    {"statement", parse_statement, SLOT_STATEMENT, FOR_BLOCKS, "a line of source, in quotes"},
    {"build", parse_build, SLOT_BUILD, FOR_BLOCKS, "a build id in hex"},
};

static bool refuse_key(const PlanEntry *entry, const char *word, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i].actions & PLAN_BIT(entry->action))
            phrase_add(known, " ", "%s=", keys[i].name);
    return error_set(error, ERROR_DAMAGED, "%s does not take '%.80s'.\n  It takes %s%s.",
                     plan_action_name(entry->action), word, known->len ? known->str : "nothing",
                     known->len ? ", with no spaces around the =" : "");
}

static bool parse_pair(PlanEntry *entry, char *word, unsigned *filled_slots, GError **error)
{
    size_t length = strcspn(word, "=");
    for (size_t i = 0; word[length] && i < G_N_ELEMENTS(keys); i++) {
        if (strlen(keys[i].name) != length || g_ascii_strncasecmp(word, keys[i].name, length) ||
            !(keys[i].actions & PLAN_BIT(entry->action)))
            continue;
        char *value = word + length + 1;
        if (*filled_slots & 1U << keys[i].slot)
            return error_set(error, ERROR_DAMAGED,
                             "%s= repeats or contradicts an earlier word.\n  Keep one of them.",
                             keys[i].name);
        *filled_slots |= 1U << keys[i].slot;
        return (*value && keys[i].parse(entry, value)) ||
               error_set(error, ERROR_DAMAGED, "%s= takes %s, not '%.80s'.", keys[i].name,
                         keys[i].form, value);
    }
    return refuse_key(entry, word, error);
}

static bool parse_action(const char *word, PlanAction *action, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (*action = 0; *action < PLAN_ACTION_COUNT; ++*action) {
        if (g_ascii_strcasecmp(word, plan_action_name(*action)) == 0)
            return true;
        phrase_add(known, ", ", "%s", plan_action_name(*action));
    }
    return error_set(error, ERROR_DAMAGED, "there is no action '%.80s'.\n  Choose from: %s.", word,
                     known->str);
}

static bool check_entry(const PlanEntry *entry, GError **error)
{
    const PlanSite *site = &entry->site;
    if (site->kind == TARGET_PROCESS &&
        (site->function || site->variable || site->statement || site->build_id))
        return error_set(error, ERROR_DAMAGED,
                         "the entry does not say where its blocks are allocated.\n"
                         "  Add at=FILE:LINE, script=FILE:LINE or global=NAME.");
    if (entry->action == PLAN_BIND && entry->parts.count != 1)
        return error_set(error, ERROR_DAMAGED,
                         "bind takes one node, as in nodes=1.\n"
                         "  For several, use partition or interleave.");
    if (entry->action == PLAN_PREFER_HBM && !entry->parts.count)
        return error_set(error, ERROR_DAMAGED, "prefer-hbm needs the HBM nodes, as in nodes=2.");
    return true;
}

static bool parse_entry(PlacementPlan *plan, char **words, uint32_t line, GError **error)
{
    PlanEntry entry = {.file_line = line};
    if (!parse_action(words[0], &entry.action, error))
        return false;
    unsigned filled_slots = 0;
    for (char **word = words + 1; *word; word++)
        if (!parse_pair(&entry, *word, &filled_slots, error))
            return false;
    if (!check_entry(&entry, error))
        return false;
    if (plan->entries->len == PLAN_MAX_ENTRIES)
        return error_set(error, ERROR_LIMIT, "a plan has at most %d entries.", PLAN_MAX_ENTRIES);
    const PlanEntry *earlier = plan_add(plan, &entry);
    return !earlier || error_set(error, ERROR_DAMAGED,
                                 "line %u has decided this already.\n  Keep one of the two.",
                                 earlier->file_line);
}

static bool parse_binary(PlacementPlan *plan, char **words, const char *folder, GError **error)
{
    if (g_strv_length(words) != 2)
        return error_set(error, ERROR_DAMAGED,
                         "binary takes one path.\n  Put a path with spaces in quotes.");
    if (plan->binaries->len == PLAN_MAX_BINARIES / 2)
        return error_set(error, ERROR_LIMIT, "a plan names at most %d binaries.",
                         PLAN_MAX_BINARIES / 2);
    g_autofree char *path = g_canonicalize_filename(words[1], folder);
    plan_add_binary(plan, path);
    return true;
}

static bool parse_header(char **words, GError **error)
{
    uint64_t version;
    if (g_strv_length(words) != 2 || g_ascii_strcasecmp(words[0], "numaprof-plan") != 0 ||
        !parse_number(words[1], 10, 1, UINT32_MAX, &version))
        return error_set(error, ERROR_DAMAGED,
                         "a plan begins with the line 'numaprof-plan %d'.\n"
                         "  Add that, or make a plan with:  numaprof plan PROFILE -o FILE",
                         PLAN_VERSION);
    return version <= PLAN_VERSION ||
           error_set(error, ERROR_UNSUPPORTED,
                     "the plan has version %s, and this numaprof reads up to %d.\n"
                     "  Upgrade numaprof.",
                     words[1], PLAN_VERSION);
}

/* Leaves `words` NULL for a line that has only space or a comment. */
static bool split_words(const char *line, char ***words, GError **error)
{
    return !*line || *line == '#' || g_shell_parse_argv(line, NULL, words, NULL) ||
           error_set(error, ERROR_DAMAGED,
                     "a quote is not closed, or the line ends in a backslash.\n"
                     "  Keep each entry on one line.");
}

static bool parse_lines(PlacementPlan *plan, char *text, const char *path, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    bool has_header = false;
    uint32_t number = 1;
    for (char *line = text, *next; *line; line = next, number++) {
        char *end = line + strcspn(line, "\r\n");
        next = end + (g_str_has_prefix(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        g_auto(GStrv) words = NULL;
        bool ok = split_words(g_strstrip(g_strdelimit(line, "\t", ' ')), &words, error);
        if (words && !has_header)
            ok = has_header = parse_header(words, error);
        else if (words && g_ascii_strcasecmp(words[0], "binary") == 0)
            ok = parse_binary(plan, words, folder, error);
        else if (words)
            ok = parse_entry(plan, words, number, error);
        if (!ok) {
            g_prefix_error(error, "%s:%u: ", path, number);
            return false;
        }
    }
    return has_header ||
           error_set(error, ERROR_DAMAGED,
                     "%s is empty.\n  Make a plan with:  numaprof plan PROFILE -o FILE", path);
}

PlacementPlan *plan_parse(const char *text, size_t bytes, const char *path, GError **error)
{
    if (memchr(text, '\0', bytes)) {
        error_set(error, ERROR_DAMAGED,
                  "%s is not a plan: it is binary, or text in UTF-16.\n"
                  "  Save a plan as UTF-8, or make one with:  numaprof plan PROFILE -o FILE",
                  path);
        return NULL;
    }
    g_autofree char *copy = g_strndup(text, bytes);
    size_t mark = g_str_has_prefix(copy, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    g_autoptr(PlacementPlan) plan = plan_new();
    return parse_lines(plan, copy + mark, path, error) ? g_steal_pointer(&plan) : NULL;
}

PlacementPlan *plan_read(const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    g_autofree char *text = g_malloc(PLAN_MAX_FILE_BYTES + 1);
    size_t bytes = file ? fread(text, 1, PLAN_MAX_FILE_BYTES + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause)
        error_set_errno(error, cause, "cannot read the plan %s", path);
    else if (bytes > PLAN_MAX_FILE_BYTES)
        error_set(error, ERROR_LIMIT, "%s is not a plan: a plan has at most %d MiB.", path,
                  PLAN_MAX_FILE_BYTES >> 20);
    else
        return plan_parse(text, bytes, path, error);
    return NULL;
}
