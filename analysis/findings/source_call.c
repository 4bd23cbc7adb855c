#include "analysis/findings/source_call.h"

#include <string.h>

#include "analysis/findings/block_size.h"

static const struct {
    const char *import;
    const char *requirement;
    const char *comment_start;
    const char *comment_end;
} languages[] = {
    [LANGUAGE_C] = {"#include <numaprof.h>", NULL, "/*", " */"},
    [LANGUAGE_CXX] = {"#include <numaprof.h>", NULL, "/*", " */"},
    [LANGUAGE_FORTRAN] = {"use numaprof",
                          "Compile numaprof.f90, from numaprof's include folder, with the program.",
                          "!", ""},
    [LANGUAGE_RUST] = {"mod numaprof;",
                       "Copy numaprof.rs from numaprof's include folder beside the crate's root.",
                       "//", ""},
    [LANGUAGE_PYTHON] = {"import numaprof",
                         "Copy numaprof.py from numaprof's include folder beside the script.", " #",
                         ""},
};

static bool statement_matches(const ModelSite *site, const char *pattern)
{
    return site->statement && g_regex_match_simple(pattern, site->statement, G_REGEX_RAW, 0);
}

static bool is_vector(const ModelSite *site)
{
    return g_strcmp0(site->container, "std::vector") == 0;
}

/* Behind a wrapper, the variable may be an object that holds the block, unless the statement
 * assigns it what a call returns. */
static bool holds_pointer(const ModelSite *site)
{
    if (site->container && !g_str_has_prefix(site->container, "operator new") &&
        !statement_matches(site, "\\bmake_unique\\w*<[^>]*\\[\\]"))
        return false;
    if (site->through.count == 0)
        return true;
    if (site->language == LANGUAGE_C)
        return statement_matches(site, "\\*[^=]*=|=\\s*\\([^()]*\\*\\s*\\)|(?i)=.*alloc");
    return !statement_matches(site, "\\bnew\\b[^\\[]*$") &&
           statement_matches(site, "\\*[^=]*=|=\\s*\\([^()]*\\*\\s*\\)|=.*[aA]lloc");
}

/* "address, bytes" in C or C++. */
static char *range_in_c(const ModelSite *site)
{
    const char *name = site->variable;
    if (site->kind == SITE_GLOBAL)
        return g_strdup_printf("&%s, sizeof %s", name, name);
    g_autofree char *operand = g_strdup_printf(name[0] == '*' ? "(%s)" : "%s", name);
    if (is_vector(site)) {
        if (site->through.count > 0 ||
            statement_matches(site, "vector.*vector|<\\s*bool\\s*>|_ptr\\b|\\bnew\\b|\\bmake_"))
            return NULL;
        return g_strdup_printf("%s.data(), %s.%s() * sizeof(%s[0])", operand, operand,
                               statement_matches(site, "\\breserve\\b") ? "capacity" : "size",
                               operand);
    }
    if (!holds_pointer(site))
        return NULL;
    g_autofree char *size = block_size_in(site->statement, operand);
    bool is_smart = statement_matches(site, "_ptr\\s*<|\\bmake_unique|\\breset\\s*\\(");
    return g_strdup_printf("%s%s, %s", operand, is_smart ? ".get()" : "",
                           size ? size : SIZE_PLACEHOLDER);
}

static char *node_array(const char *nodes, const char *open)
{
    g_auto(GStrv) numbers = g_strsplit(nodes ? nodes : "", ",", -1);
    g_autofree char *spaced = g_strjoinv(", ", numbers);
    return nodes ? g_strdup_printf(", %s%s]", open, spaced) : g_strdup("");
}

static char *call_in_language(const ModelSite *site, const char *function, const char *nodes)
{
    const char *name = site->variable;
    g_autofree char *list = node_array(nodes, site->language == LANGUAGE_RUST ? "&[" : "[");
    switch (site->language) {
    case LANGUAGE_C:
    case LANGUAGE_CXX: {
        g_autofree char *range = range_in_c(site);
        if (!range)
            return NULL;
        return nodes ? g_strdup_printf("numaprof_%s(%s, \"%s\");", function, range, nodes)
                     : g_strdup_printf("numaprof_%s(%s);", function, range);
    }
    case LANGUAGE_FORTRAN:
        return g_strdup_printf("call numaprof_%s(loc(%s), sizeof(%s)%s)", function, name, name,
                               list);
    case LANGUAGE_RUST:
        if (!statement_matches(site, "=\\s*(vec!|Vec::)|:\\s*Vec<|::<Vec<|\\.(resize|reserve)\\("))
            return NULL;
        return g_strdup_printf("numaprof::%s(%s.as_ptr(), %s.capacity()%s);", function, name, name,
                               list);
    case LANGUAGE_PYTHON:
        return g_strdup_printf("numaprof.%s(%s%s)", function, name, list);
    default:
        return NULL;
    }
}

static const char *position_of(const ModelSite *site)
{
    if (site->kind == SITE_GLOBAL)
        return "once, before its first use; declared at";
    if (statement_matches(site, "[.>](push_back|emplace_back|insert|push)\\s*\\("))
        return "after the loop around";
    if (site->language == LANGUAGE_CXX &&
        statement_matches(site, "^[:,]|\\)\\s*:\\s*\\w+\\s*[({]|[,{]\\s*$"))
        return "in the body of the constructor at";
    return "after";
}

char *source_line(const ModelSite *site, const char *code, const char *where)
{
    g_autofree char *file = g_path_get_basename(site->frame.file);
    return g_strdup_printf("%s %s %s %s:%u%s", code, languages[site->language].comment_start, where,
                           file, site->frame.line, languages[site->language].comment_end);
}

char *source_call(const ModelSite *site, const char *function, const char *nodes)
{
    bool is_allocated = site->kind == SITE_HEAP || site->kind == SITE_MAPPING;
    bool is_static = site->kind == SITE_GLOBAL && !site->is_per_thread && !site->is_pool;
    if (!site->variable || !site->frame.file || !(is_static || (is_allocated && site->statement)))
        return NULL;
    /* Naming the variable again must have no effect of its own. */
    if (g_regex_match_simple("\\+\\+|--|[=;\"']", site->variable, G_REGEX_RAW, 0))
        return NULL;
    g_autofree char *call = call_in_language(site, function, nodes);
    return call ? source_line(site, call, position_of(site)) : NULL;
}

const char *source_import(Language language)
{
    return languages[language].import;
}

const char *source_requirement(Language language)
{
    return languages[language].requirement;
}

const char *source_release(const ModelSite *site)
{
    if (site->kind == SITE_GLOBAL || site->language == LANGUAGE_PYTHON)
        return NULL;
    if (site->language == LANGUAGE_FORTRAN)
        return "deallocate";
    if (site->language == LANGUAGE_RUST || is_vector(site) ||
        statement_matches(site, "_ptr\\s*<|\\bmake_unique"))
        return "its destructor";
    if (site->through.count > 0)
        return NULL;
    if (statement_matches(site, "\\bnuma_alloc"))
        return "numa_free()";
    if (statement_matches(site, "\\bnew\\b"))
        return "delete[]";
    if (statement_matches(site, "\\bmmap\\b"))
        return "munmap()";
    return statement_matches(site, "\\b((m|c|re|v|aligned_)alloc|(posix_)?memalign)\\b") ? "free()"
                                                                                         : NULL;
}
