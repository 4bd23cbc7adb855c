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

static bool is_held_by(const ModelSite *site, Np__CallSpot__Holder holder)
{
    return site->spot.holder == holder;
}

static bool is_vector(const ModelSite *site)
{
    return is_held_by(site, NP__CALL_SPOT__HOLDER__VECTOR);
}

/* "address, bytes" in C or C++. */
static char *range_in_c(const ModelSite *site)
{
    const char *name = site->variable;
    if (site->kind == SITE_GLOBAL)
        return g_strdup_printf("&%s, sizeof %s", name, name);
    g_autofree char *operand = g_strdup_printf(name[0] == '*' ? "(%s)" : "%s", name);
    if (is_vector(site)) {
        return g_strdup_printf("%s.data(), %s.%s() * sizeof(%s[0])", operand, operand,
                               statement_matches(site, "\\breserve\\b") ? "capacity" : "size",
                               operand);
    }
    bool is_smart = is_held_by(site, NP__CALL_SPOT__HOLDER__SMART_POINTER);
    if (!site->statement || !(is_smart || is_held_by(site, NP__CALL_SPOT__HOLDER__POINTER)))
        return NULL;
    g_autofree char *size = block_size_in(site->statement, operand);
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
        if (site->kind != SITE_GLOBAL && !is_held_by(site, NP__CALL_SPOT__HOLDER__ARRAY))
            return NULL;
        return g_strdup_printf("call numaprof_%s(loc(%s), sizeof(%s)%s)", function, name, name,
                               list);
    case LANGUAGE_RUST:
        if (!is_vector(site))
            return NULL;
        return g_strdup_printf("numaprof::%s(%s.as_ptr(), %s.capacity()%s);", function, name, name,
                               list);
    case LANGUAGE_PYTHON:
        return g_strdup_printf("numaprof.%s(%s%s)", function, name, list);
    default:
        return NULL;
    }
}

char *source_line(const ModelSite *site, const char *code, const char *where, uint32_t line)
{
    g_autofree char *file = g_path_get_basename(site->frame.file);
    return g_strdup_printf("%s %s %s %s:%u%s", code, languages[site->language].comment_start, where,
                           file, line, languages[site->language].comment_end);
}

static char *call_with_position(const ModelSite *site, const char *call)
{
    const CallSpot *spot = &site->spot;
    if (site->kind == SITE_GLOBAL)
        return source_line(site, call, "once, before its first use; declared at", site->frame.line);
    if (statement_matches(site, "[.>](push_back|emplace_back|insert|push)\\s*\\("))
        return spot->loop_line ? source_line(site, call, "after", spot->loop_last_line) : NULL;
    const char *where = spot->needs_braces ? "in braces with, and after" : "after";
    return spot->line ? source_line(site, call, where, spot->line) : NULL;
}

char *source_call(const ModelSite *site, const char *function, const char *nodes)
{
    bool is_allocated = site->kind == SITE_HEAP || site->kind == SITE_MAPPING;
    bool is_static = site->kind == SITE_GLOBAL && !site->is_per_thread && !site->is_pool;
    bool is_there_already =
        g_str_has_suffix(function, "_pages") ? site->spot.has_page_size : site->spot.is_placed;
    if (!site->variable || !site->frame.file || !(is_static || is_allocated) || is_there_already)
        return NULL;
    /* Naming the variable again must have no effect of its own. */
    if (g_regex_match_simple("\\+\\+|--|[=;\"']", site->variable, G_REGEX_RAW, 0))
        return NULL;
    g_autofree char *call = call_in_language(site, function, nodes);
    return call ? call_with_position(site, call) : NULL;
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
        is_held_by(site, NP__CALL_SPOT__HOLDER__SMART_POINTER))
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
