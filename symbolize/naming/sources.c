#include "symbolize/naming/sources.h"

#include <string.h>

#include "symbolize/naming/call_graph.h"
#include "symbolize/naming/declarations.h"
#include "symbolize/source_file.h"

enum { MAX_KEPT_TOKENS = 2 << 20, HEADING_LINES = 3 };

struct Sources {
    GHashTable *files; /* to their Tokens, or to NULL */
    size_t kept_tokens;
    char *first_newer;
};

static void free_tokens(void *tokens)
{
    tokens_free(tokens);
}

Sources *sources_new(void)
{
    Sources *sources = g_new0(Sources, 1);
    sources->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_tokens);
    return sources;
}

static Tokens *read_tokens(Sources *sources, const char *path, Syntax syntax, const Binary *binary)
{
    g_autoptr(SourceFile) file = source_file_read(path, NULL, binary->modified_unix_ns, NULL);
    if (file && file->is_newer && !sources->first_newer)
        sources->first_newer = g_strdup(path);
    return file && !file->is_newer ? tokens_new(file->text, syntax, path) : NULL;
}

/* A copy of the binary has a new time, so times alone do not show that the source has changed. */
static bool has_function(const Tokens *tokens, const SourceFrame *frame)
{
    Dwarf_Die function = frame->scope;
    const char *name = function_base_name(dwarf_diename(&function));
    if (frame->function_line == 0 || !g_ascii_isalpha(*name) || strstr(frame->name, "._omp_"))
        return true;
    /* A Fortran program needs no heading, and the line of a long heading is its last. */
    if (g_str_equal(name, "MAIN__"))
        return true;
    int at = tokens_find(tokens, frame->function_line, 0) + 1;
    while (tokens->syntax == SYNTAX_FORTRAN && !token_is(tokens, at - 1, ";"))
        at--;
    for (; at < (int)tokens->all->len &&
           token_at(tokens, at)->line < frame->function_line + HEADING_LINES;
         at++) {
        if (token_is(tokens, at, name))
            return true;
    }
    return false;
}

const Tokens *sources_get(Sources *sources, const SourceFrame *frame, const Binary *binary)
{
    Dwarf_Die function = frame->scope;
    Syntax syntax;
    if (!frame->file || !frame->name || !function.addr || !function_syntax(&function, &syntax))
        return NULL;
    g_autofree char *key = g_strdup_printf("%d %p %s", syntax, (void *)binary, frame->file);
    Tokens *tokens;
    if (!g_hash_table_lookup_extended(sources->files, key, NULL, (void **)&tokens)) {
        if (sources->kept_tokens > MAX_KEPT_TOKENS) {
            g_hash_table_remove_all(sources->files);
            sources->kept_tokens = 0;
        }
        tokens = read_tokens(sources, frame->file, syntax, binary);
        sources->kept_tokens += tokens ? tokens->all->len : 0;
        g_hash_table_insert(sources->files, g_steal_pointer(&key), tokens);
    }
    return tokens && has_function(tokens, frame) ? tokens : NULL;
}

const char *sources_first_newer(const Sources *sources)
{
    return sources->first_newer;
}

void sources_free(Sources *sources)
{
    if (!sources)
        return;
    g_hash_table_unref(sources->files);
    g_free(sources->first_newer);
    g_free(sources);
}
