#include "analysis/findings/block_size.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* Which arguments multiply to the size, counted from 0. */
typedef struct {
    const char *name;
    int size;
    int count; /* or -1 */
} AllocatorArguments;

static const AllocatorArguments allocators[] = {
    {"malloc", 0, -1},
    {"calloc", 1, 0},
    {"realloc", 1, -1},
    {"reallocarray", 2, 1},
    {"aligned_alloc", 1, -1},
    {"memalign", 1, -1},
    {"posix_memalign", 2, -1},
    {"valloc", 0, -1},
    {"mmap", 1, -1},
    {"_mm_malloc", 0, -1},
    {"hbw_malloc", 0, -1},
    {"numa_alloc", 0, -1},
    {"numa_alloc_local", 0, -1},
    {"numa_alloc_onnode", 0, -1},
    {"numa_alloc_interleaved", 0, -1},
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* Splits what follows an opening bracket at its commas. NULL where the bracket is not closed. */
static char **arguments_from(const char *text)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    const char *start = text;
    for (int depth = 0; *text; text++) {
        depth += (strchr("([{", *text) != NULL) - (strchr(")]}", *text) != NULL);
        if (depth < 0 || (depth == 0 && *text == ',')) {
            g_autofree char *argument = g_strndup(start, (size_t)(text - start));
            g_strv_builder_add(arguments, g_strstrip(argument));
            start = text + 1;
        }
        if (depth < 0)
            return g_strv_builder_end(arguments);
    }
    return NULL;
}

/* Evaluating it again must change nothing, so it may neither assign nor call a function. */
static bool is_pure(const char *expression)
{
    return *expression &&
           !matches("\\+\\+|--|[={};\"]|[>\\]]\\s*\\(|\\(\\s*\\*[^()]*\\)\\s*\\(", expression) &&
           !matches("\\b(?!sizeof\\b|size\\s*\\(\\s*\\))[A-Za-z_]\\w*\\s*\\(", expression);
}

static bool looks_like_type(const char *argument)
{
    return matches("^(struct|unsigned|double|float|int|long|short|char)\\b|^\\w+_t$|\\w\\s*\\*+$|"
                   "^(\\w+_)?[A-Z]\\w*[a-z]\\w*$",
                   argument);
}

static bool is_sizeof(const char *expression)
{
    return matches("^sizeof\\s*(\\((?:[^()]|(?1))*\\)|\\*[^ ]+)$", expression);
}

/* The product is made in size_t, as the allocator made it. */
static char *product(const char *count, const char *size)
{
    if (!is_pure(count))
        return NULL;
    const char *open = matches("^[\\w.]+$", count) ? "" : "(";
    const char *close = *open ? ")" : "";
    if (is_sizeof(size))
        return g_strdup_printf("%s%s%s * %s", open, count, close, size);
    return is_pure(size) ? g_strdup_printf("(size_t)%s%s%s * (%s)", open, count, close, size)
                         : NULL;
}

static char *elements_of(const char *count, const char *variable)
{
    g_autofree char *size = g_strdup_printf("sizeof(%s[0])", variable);
    return product(count, size);
}

/* The program's own functions and macros mostly follow one of a few conventions. */
static char *size_from_wrapper(char **arguments, bool is_template, const char *variable)
{
    size_t count = g_strv_length(arguments);
    if (count == 1 && is_template)
        return elements_of(arguments[0], variable);
    if (count == 2 && looks_like_type(arguments[0]) && !looks_like_type(arguments[1]) &&
        !strstr(arguments[1], "sizeof"))
        return elements_of(arguments[1], variable);
    if (count == 2 && is_sizeof(arguments[1]))
        return product(arguments[0], arguments[1]);
    for (size_t i = 0; i < count; i++) {
        if (strstr(arguments[i], "sizeof") && matches("[\\w)]\\s*\\*\\s*[\\w(]", arguments[i]))
            return is_pure(arguments[i]) ? g_strdup(arguments[i]) : NULL;
    }
    return NULL;
}

static const AllocatorArguments *find_allocator(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++) {
        if (g_str_equal(name, allocators[i].name))
            return &allocators[i];
    }
    return NULL;
}

static char *size_from_call(const char *name, char **arguments, bool is_template,
                            const char *variable)
{
    const AllocatorArguments *known = find_allocator(name);
    if (known && (int)g_strv_length(arguments) <= known->size)
        return NULL;
    if (known && known->count >= 0)
        return product(arguments[known->count], arguments[known->size]);
    if (known)
        return is_pure(arguments[known->size]) ? g_strdup(arguments[known->size]) : NULL;
    if (g_str_equal(name, "sizeof"))
        return NULL;
    return size_from_wrapper(arguments, is_template && !g_str_has_suffix(name, "_cast"), variable);
}

/* The arguments of the first call or new[] after `*text`, which then points past its bracket. */
static char **next_call(const char **text, char **name, bool *is_template)
{
    g_autoptr(GRegex) call = g_regex_new(
        "\\b(new)\\b(?:\\s*\\([^()]*\\))?[^\\[(;,]*\\[|\\b([A-Za-z_]\\w*)\\s*(<[^()]*>)?\\s*\\(",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (!g_regex_match(call, *text, 0, &match) || !g_match_info_fetch_pos(match, 0, NULL, &end))
        return NULL;
    int groups = g_match_info_get_match_count(match);
    *name = g_match_info_fetch(match, groups > 2 ? 2 : 1);
    *is_template = groups > 3;
    *text += end;
    return arguments_from(*text);
}

char *block_size_in(const char *statement, const char *variable)
{
    /* Of several declarations in one statement, the variable's own starts at its name. */
    g_autofree char *name_pattern = g_regex_escape_string(variable, -1);
    g_autofree char *pattern = g_strdup_printf("(?<![\\w.>])%s\\s*=(?!=)", name_pattern);
    g_autoptr(GRegex) assignment = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;
    if (assignment && g_regex_match(assignment, statement, 0, &match))
        g_match_info_fetch_pos(match, 0, NULL, &start);

    /* A call that only passes the block on, such as a cast, is looked into. */
    const char *text = statement + start;
    for (const char *end = NULL; !end || text < end;) {
        g_autofree char *name = NULL;
        bool is_template = false;
        g_auto(GStrv) arguments = next_call(&text, &name, &is_template);
        if (!arguments || (end && text > end))
            return NULL;
        if (g_str_equal(name, "new"))
            return elements_of(arguments[0], variable);
        g_autofree char *inside = g_strjoinv(", ", arguments);
        end = text + strlen(inside);
        char *size = size_from_call(name, arguments, is_template, variable);
        if (size || find_allocator(name))
            return size;
    }
    return NULL;
}
