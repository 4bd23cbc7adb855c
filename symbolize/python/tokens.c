#include "symbolize/python/tokens.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    const char *at;
    PythonPosition position;
} TextCursor;

static void advance(TextCursor *cursor, const char *to)
{
    for (; cursor->at < to; cursor->at++)
        cursor->position = *cursor->at == '\n' ? (PythonPosition){cursor->position.line + 1, 0}
                                               : (PythonPosition){cursor->position.line,
                                                                  cursor->position.column + 1};
}

static bool is_word_letter(char letter)
{
    return g_ascii_isalnum(letter) || letter == '_' || letter & 0x80;
}

static const char *end_of_string(const char *start)
{
    size_t quotes = start[1] == start[0] && start[2] == start[0] ? 3 : 1;
    const char *at = start + quotes;
    while (*at && strncmp(at, start, quotes) != 0)
        at += *at == '\\' && at[1] ? 2 : 1;
    return *at ? at + quotes : at;
}

/* Only a sign that ends in = has several letters here: that keeps it apart from an assignment. */
static const char *end_of_token(const char *at, PythonTokenKind *kind)
{
    *kind = is_word_letter(*at)  ? PYTHON_WORD
            : strchr("'\"", *at) ? PYTHON_STRING
            : strchr("([{", *at) ? PYTHON_OPEN
            : strchr(")]}", *at) ? PYTHON_CLOSE
            : strchr(";\n", *at) ? PYTHON_END
                                 : PYTHON_SIGN;
    if (*kind == PYTHON_STRING)
        return end_of_string(at);
    if (*kind != PYTHON_WORD)
        return at + (strchr("+-*/%&|^@<>=!:", *at) && at[1] == '=' ? 2 : 1);
    while (is_word_letter(*at))
        at++;
    return at;
}

static const char *skip_space(const char *at, int depth)
{
    for (;;) {
        at += strspn(at, depth ? " \t\f\r\n" : " \t\f\r");
        if (*at == '#')
            at += strcspn(at, "\n");
        else if (*at == '\\')
            at += 1 + strspn(at + 1, "\r\n");
        else
            return at;
    }
}

GArray *python_tokenize(const char *text)
{
    GArray *tokens = g_array_new(false, false, sizeof(PythonToken));
    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    TextCursor cursor = {text, {.line = 1}};
    PythonToken token = {PYTHON_END, .text = text};
    g_array_append_val(tokens, token);
    for (int depth = 0; advance(&cursor, skip_space(cursor.at, depth)), *cursor.at;) {
        token = (PythonToken){.text = cursor.at, .start = cursor.position};
        advance(&cursor, end_of_token(cursor.at, &token.kind));
        token.end = cursor.position;
        token.length = (size_t)(cursor.at - token.text);
        depth -= token.kind == PYTHON_CLOSE && depth > 0;
        token.depth = depth;
        depth += token.kind == PYTHON_OPEN;
        g_array_append_val(tokens, token);
    }
    token = (PythonToken){PYTHON_END, 0, cursor.position, cursor.position, cursor.at, 0};
    return g_array_append_val(tokens, token);
}

bool python_token_is(const PythonToken *token, const char *words)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == token->length && memcmp(words, token->text, length) == 0)
            return true;
    }
    return false;
}
