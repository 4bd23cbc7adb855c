/* A source file as tokens, with its brackets paired. Nothing is preprocessed. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_TOKEN (-1)

typedef enum { SYNTAX_C, SYNTAX_CXX, SYNTAX_RUST, SYNTAX_FORTRAN } Syntax;

typedef struct {
    const char *text;
    uint32_t line;
    uint32_t last_line; /* later than `line` where a comment behind it goes on over more lines */
    uint32_t column;    /* in bytes, from 1 */
    int partner;        /* the other bracket of a pair, also of a template's angle brackets */
    int parent;         /* the innermost round, square or curly bracket that is open */
    bool is_name;       /* an identifier or a keyword */
    bool follows_space;
    bool follows_pragma;
} Token;

/* Comments and preprocessor lines are left out. In Fortran, a ";" ends each statement. */
typedef struct {
    Syntax syntax;
    GArray *all;
    GStringChunk *strings;
} Tokens;

/* The tokens from `begin` up to, but without, `end`. */
typedef struct {
    int begin;
    int end;
} Span;

/* The path tells Fortran's fixed form from its free form. */
Tokens *tokens_new(const char *text, Syntax syntax, const char *path);

/* Any index is allowed: outside the file, all tokens are ";". */
const Token *token_at(const Tokens *tokens, int index);

/* Whether the token is one of the words, which are parted by spaces. */
bool token_is(const Tokens *tokens, int index, const char *words);

/* The index after the token, or after the whole group that it opens. */
int token_after(const Tokens *tokens, int index);

/* The index before the token, or before the whole group that it closes. */
int token_before(const Tokens *tokens, int index);

/* The last token that begins at or before that position, or NO_TOKEN. */
int tokens_find(const Tokens *tokens, uint32_t line, uint32_t column);

/* The first of the words that is outside all brackets of the span, or else the span's end. */
int tokens_search(const Tokens *tokens, Span span, const char *words);

/* The item with that number in the list that a bracket opens. Empty past the last. */
Span tokens_item(const Tokens *tokens, int opener, int number);

/* The text on one line, with a space wherever the source has any. */
void tokens_append(const Tokens *tokens, Span span, GString *text);

void tokens_free(Tokens *tokens);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tokens, tokens_free)
