#include "symbolize/naming/tokens.h"

#include <string.h>

#include "symbolize/naming/lexer.h"

enum { MAX_TEMPLATE_TOKENS = 200 };

const Token *token_at(const Tokens *tokens, int index)
{
    static const Token outside = {.text = ";", .partner = NO_TOKEN, .parent = NO_TOKEN};
    return (guint)index < tokens->all->len ? &g_array_index(tokens->all, Token, index) : &outside;
}

bool token_is(const Tokens *tokens, int index, const char *words)
{
    const char *text = token_at(tokens, index)->text;
    size_t length = strlen(text);
    while (*words) {
        size_t word = strcspn(words, " ");
        if (word == length &&
            (tokens->syntax == SYNTAX_FORTRAN ? g_ascii_strncasecmp(words, text, word)
                                              : strncmp(words, text, word)) == 0)
            return true;
        words += word + (words[word] == ' ');
    }
    return false;
}

int token_after(const Tokens *tokens, int index)
{
    return MAX(index, token_at(tokens, index)->partner) + 1;
}

int token_before(const Tokens *tokens, int index)
{
    int partner = token_at(tokens, index)->partner;
    return (partner != NO_TOKEN && partner < index ? partner : index) - 1;
}

/* The ">" that ends a template's arguments, or NO_TOKEN where the "<" is a comparison. */
static int end_of_template(const Tokens *tokens, int opener)
{
    int depth = 1;
    for (int i = opener + 1; i < opener + MAX_TEMPLATE_TOKENS; i = token_after(tokens, i)) {
        if (token_is(tokens, i, "; { } ) ] = ? && || == != <= >= . ->"))
            break;
        depth += token_is(tokens, i, "<") - token_is(tokens, i, ">");
        if (depth == 0)
            return i;
    }
    return NO_TOKEN;
}

static void pair_angle_brackets(Tokens *tokens)
{
    for (int i = 1; i < (int)tokens->all->len; i++) {
        if (!token_is(tokens, i, "<") ||
            !(token_at(tokens, i - 1)->is_name || token_is(tokens, i - 1, "::")))
            continue;
        int end = end_of_template(tokens, i);
        if (end != NO_TOKEN) {
            g_array_index(tokens->all, Token, i).partner = end;
            g_array_index(tokens->all, Token, end).partner = i;
        }
    }
}

Tokens *tokens_new(const char *text, Syntax syntax, const char *path)
{
    Tokens *tokens = g_new(Tokens, 1);
    *tokens = (Tokens){syntax, g_array_new(FALSE, FALSE, sizeof(Token)), g_string_chunk_new(4096)};
    if (syntax == SYNTAX_FORTRAN)
        lex_fortran(tokens, text, path);
    else
        lex_c_family(tokens, text);
    if (syntax == SYNTAX_CXX || syntax == SYNTAX_RUST)
        pair_angle_brackets(tokens);
    return tokens;
}

int tokens_find(const Tokens *tokens, uint32_t line, uint32_t column)
{
    int low = 0;
    for (int high = (int)tokens->all->len; low < high;) {
        int middle = low + (high - low) / 2;
        const Token *token = token_at(tokens, middle);
        if (token->line < line || (token->line == line && token->column <= column))
            low = middle + 1;
        else
            high = middle;
    }
    return low - 1;
}

int tokens_search(const Tokens *tokens, Span span, const char *words)
{
    for (int i = span.begin; i < span.end; i = token_after(tokens, i)) {
        if (token_is(tokens, i, words))
            return i;
    }
    return span.end;
}

Span tokens_item(const Tokens *tokens, int opener, int number)
{
    int end = token_after(tokens, opener) - 1;
    int begin = opener + 1;
    for (; number > 0 && begin < end; number--)
        begin = tokens_search(tokens, (Span){begin, end}, ",") + 1;
    return begin < end ? (Span){begin, tokens_search(tokens, (Span){begin, end}, ",")}
                       : (Span){end, end};
}

void tokens_append(const Tokens *tokens, Span span, GString *text)
{
    for (int i = span.begin; i < span.end; i++) {
        if (i > span.begin && token_at(tokens, i)->follows_space)
            g_string_append_c(text, ' ');
        g_string_append(text, token_at(tokens, i)->text);
    }
}

void tokens_free(Tokens *tokens)
{
    if (!tokens)
        return;
    g_array_unref(tokens->all);
    g_string_chunk_free(tokens->strings);
    g_free(tokens);
}
