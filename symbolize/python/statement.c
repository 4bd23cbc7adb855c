#include "symbolize/python/statement.h"

#include <stdlib.h>

#define COMPOUND_WORDS "if elif else for while with try except finally def class async"
#define EXPRESSION_WORDS "return if else and or not in is for"
#define VIEW_WORDS "reshape view ravel transpose squeeze swapaxes T"

/* The tokens from `first` up to, but without, `end`. */
typedef struct {
    const PythonToken *first;
    const PythonToken *end;
} TokenRange;

static int compare_positions(PythonPosition a, PythonPosition b)
{
    return a.line != b.line ? a.line - b.line : a.column - b.column;
}

static int compare_to_start(const void *position, const void *token)
{
    return compare_positions(*(const PythonPosition *)position,
                             ((const PythonToken *)token)->start);
}

static bool find_expression(const GArray *tokens, PythonPosition start, PythonPosition end,
                            TokenRange *expression)
{
    const PythonToken *token = bsearch(&start, (const PythonToken *)tokens->data + 1,
                                       tokens->len - 1, sizeof *token, compare_to_start);
    expression->first = token;
    for (; token && token->kind != PYTHON_END; token++) {
        expression->end = token + 1;
        if (compare_positions(token->end, end) == 0)
            return true;
    }
    return false;
}

static const PythonToken *find_at_depth(TokenRange part, int depth, const char *words)
{
    for (const PythonToken *token = part.first; token < part.end; token++)
        if (token->depth == depth && python_token_is(token, words))
            return token;
    return NULL;
}

static TokenRange line_around(const PythonToken *token)
{
    TokenRange line = {token, token};
    while (line.first[-1].kind != PYTHON_END)
        line.first--;
    while (line.end->kind != PYTHON_END)
        line.end++;
    return line;
}

/* Without a heading on the same line, such as `if big:`. */
static TokenRange statement_around(const PythonToken *token)
{
    TokenRange statement = line_around(token);
    if (python_token_is(statement.first, COMPOUND_WORDS)) {
        const PythonToken *colon = find_at_depth(statement, 0, ":");
        statement.first = colon ? colon + 1 : statement.end;
    }
    return statement;
}

static const PythonToken *after_brackets(const PythonToken *open)
{
    const PythonToken *token = open + 1;
    while (token->kind != PYTHON_END && token->depth > open->depth)
        token++;
    return token + (token->kind != PYTHON_END);
}

/* Passes over subscripts and methods that give the same memory. NULL where another one follows. */
static const PythonToken *after_views(const PythonToken *token)
{
    for (;;) {
        if (python_token_is(token, "["))
            token = after_brackets(token);
        else if (python_token_is(token, ".") && python_token_is(token + 1, VIEW_WORDS))
            token = python_token_is(token + 2, "(") ? after_brackets(token + 2) : token + 2;
        else
            return python_token_is(token, ". (") ? NULL : token;
    }
}

/* The brackets of a call or a subscript, as against those of a group or a list. */
static bool takes_arguments(const PythonToken *open)
{
    const PythonToken *before = open - 1;
    return before->kind == PYTHON_CLOSE || before->kind == PYTHON_STRING ||
           (before->kind == PYTHON_WORD && !python_token_is(before, EXPRESSION_WORDS));
}

/* Whether the expression's array can become the value, or an item of it. Arithmetic passes it on,
 * since numpy computes in place in a large temporary. Products and comparisons make new arrays. */
static bool reaches(TokenRange expression, TokenRange value)
{
    static const char *const consumers = "@ < > <= >= == != := lambda";
    for (;;) {
        int depth = expression.first->depth;
        TokenRange before = {expression.first, expression.first};
        while (before.first > value.first && before.first[-1].depth >= depth)
            before.first--;
        TokenRange after = {after_views(expression.end), expression.end};
        while (after.end < value.end && after.end->depth >= depth)
            after.end++;
        if (!after.first || find_at_depth(before, depth, "for") ||
            find_at_depth(before, depth, consumers) || find_at_depth(after, depth, consumers))
            return false;
        if (before.first == value.first)
            return true;
        if (takes_arguments(before.first - 1) || after.end == value.end)
            return false;
        expression = (TokenRange){before.first - 1, after.end + 1};
    }
}

static TokenRange without_parentheses(TokenRange part)
{
    bool has = python_token_is(part.first, "(") && after_brackets(part.first) == part.end;
    return has ? (TokenRange){part.first + 1, part.end - 1} : part;
}

static size_t count_commas(TokenRange list, const PythonToken *until)
{
    size_t count = 0;
    for (const PythonToken *token = list.first; token < until && token < list.end; token++)
        count += token->depth == list.first->depth && python_token_is(token, ",");
    return count;
}

static TokenRange item_of(TokenRange list, size_t index)
{
    int depth = list.first->depth;
    const PythonToken *comma = find_at_depth(list, depth, ",");
    for (; comma && index > 0; index--) {
        list.first = comma + 1;
        comma = find_at_depth(list, depth, ",");
    }
    return (TokenRange){list.first, comma ? comma : list.end};
}

/* A name with its attributes. Assigning to a subscript copies into another array. */
static char *spell_variable(TokenRange target)
{
    g_autoptr(GString) name = g_string_new(NULL);
    for (const PythonToken *token = target.first; token < target.end; token++) {
        bool wants_word = (token - target.first) % 2 == 0;
        if (wants_word ? token->kind != PYTHON_WORD : !python_token_is(token, "."))
            return NULL;
        g_string_append_len(name, token->text, (gssize)token->length);
    }
    return name->len ? g_strdup(name->str) : NULL;
}

static char *variable_of(TokenRange statement, TokenRange expression)
{
    const PythonToken *first_sign =
        find_at_depth((TokenRange){statement.first, expression.first}, 0, "=");
    if (!first_sign || find_at_depth((TokenRange){expression.end, statement.end}, 0, "="))
        return NULL;
    TokenRange value = {first_sign + 1, statement.end};
    for (const PythonToken *sign;
         (sign = find_at_depth((TokenRange){value.first, expression.first}, 0, "="));)
        value.first = sign + 1;
    const PythonToken *annotation =
        find_at_depth((TokenRange){statement.first, first_sign}, 0, ":");
    TokenRange targets =
        without_parentheses((TokenRange){statement.first, annotation ? annotation : first_sign});
    size_t commas = count_commas(targets, targets.end);
    if (commas) {
        value = without_parentheses(value);
        size_t index = count_commas(value, expression.first);
        if (count_commas(value, value.end) != commas || expression.first < value.first)
            return NULL;
        targets = item_of(targets, index);
        value = item_of(value, index);
    }
    return reaches(expression, value) ? spell_variable(targets) : NULL;
}

/* The column of the `def` that the statement is in, or -1. */
static int column_of_function(const PythonToken *token, const PythonToken *first_token)
{
    int column = G_MAXINT;
    for (; token > first_token; token--) {
        if (token->kind == PYTHON_END || token[-1].kind != PYTHON_END ||
            token->start.column >= column)
            continue;
        column = token->start.column;
        if (python_token_is(token + python_token_is(token, "async"), "def"))
            return column;
    }
    return -1;
}

static bool is_returned_later(const GArray *tokens, TokenRange statement, const char *variable)
{
    const PythonToken *all = (const PythonToken *)tokens->data;
    int outside = column_of_function(statement.first, all);
    for (const PythonToken *token = statement.end; outside >= 0 && token < all + tokens->len;
         token++) {
        if (token->kind != PYTHON_END && token[-1].kind == PYTHON_END &&
            token->start.column <= outside)
            break;
        /* astype may or may not copy. */
        if (python_token_is(token, "return") && python_token_is(token + 1, variable) &&
            !python_token_is(token + 2, "[ ,") &&
            (after_views(token + 2) || python_token_is(token + 3, "astype")))
            return true;
    }
    return false;
}

static bool has_own_lines(const GArray *tokens, TokenRange statement)
{
    const PythonToken *all = (const PythonToken *)tokens->data;
    const PythonToken *before = statement.first - 1, *after = statement.end;
    while (before > all && before->kind == PYTHON_END)
        before--;
    while (after + 1 < all + tokens->len && after->kind == PYTHON_END)
        after++;
    return (before == all || before->end.line < statement.first->start.line) &&
           (after->kind == PYTHON_END || after->start.line > statement.end[-1].end.line);
}

static void note_calls_after(const GArray *tokens, TokenRange statement, PythonOutcome *outcome)
{
    const PythonToken *end = (const PythonToken *)tokens->data + tokens->len;
    for (const PythonToken *call = statement.end; call + 4 < end; call++) {
        if (call->kind == PYTHON_END)
            continue;
        if (!python_token_is(call, "numaprof") || !python_token_is(call + 1, "."))
            return;
        outcome->is_placed |= python_token_is(call + 2, "place place_here interleave");
        outcome->has_page_size |= python_token_is(call + 2, "huge_pages small_pages");
        call = line_around(call).end;
    }
}

PythonOutcome python_follow_expression(const GArray *tokens, PythonPosition start,
                                       PythonPosition end)
{
    PythonOutcome outcome = {0};
    TokenRange expression;
    if (!find_expression(tokens, start, end, &expression))
        return outcome;
    TokenRange statement = statement_around(expression.first);
    if (expression.first < statement.first)
        return outcome;
    if (python_token_is(statement.first, "return")) {
        TokenRange value = {statement.first + 1, statement.end};
        outcome.is_returned = expression.first >= value.first && reaches(expression, value) &&
                              !count_commas(without_parentheses(value), value.end);
    } else {
        outcome.variable = variable_of(statement, expression);
        outcome.last_line = has_own_lines(tokens, statement) ? statement.end[-1].end.line : 0;
        note_calls_after(tokens, statement, &outcome);
        outcome.is_returned =
            outcome.variable && is_returned_later(tokens, statement, outcome.variable);
    }
    return outcome;
}
