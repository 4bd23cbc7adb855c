/* Finds an allocation or a call in Fortran source, and follows its array through the procedure. */
#include "symbolize/naming/receipt.h"

enum { MAX_ITEMS = 256 };

static Span statement_around(const Tokens *tokens, int at)
{
    Span span = {at, at};
    while (!token_is(tokens, span.begin - 1, ";"))
        span.begin--;
    while (!token_is(tokens, span.end, ";"))
        span.end++;
    return span;
}

/* Without a label and a leading `if (...)`. */
static Span action_of(const Tokens *tokens, Span statement)
{
    statement.begin += g_ascii_isdigit(*token_at(tokens, statement.begin)->text);
    if (token_is(tokens, statement.begin, "if") && token_is(tokens, statement.begin + 1, "("))
        statement.begin = token_after(tokens, statement.begin + 1);
    return statement;
}

static bool ends_procedure(const Tokens *tokens, int first)
{
    return token_is(tokens, first, "contains endsubroutine endfunction endprogram") ||
           (token_is(tokens, first, "end") &&
            token_is(tokens, first + 1, "; subroutine function program procedure"));
}

static Span find_body(const Tokens *tokens, Span statement, uint32_t function_line)
{
    Span body = {statement_around(tokens, tokens_find(tokens, function_line, 0) + 1).begin,
                 statement.end};
    while (body.end < (int)tokens->all->len && !ends_procedure(tokens, body.end + 1))
        body.end = statement_around(tokens, body.end + 1).end;
    return body;
}

/* A function's result has the function's name, unless its heading gives another. */
static bool is_result(const SourceScope *scope, const char *name)
{
    const Tokens *tokens = scope->tokens;
    Span heading = statement_around(tokens, scope->body.begin);
    int function = tokens_search(tokens, heading, "function");
    int result = tokens_search(tokens, heading, "result");
    return function < heading.end &&
           token_is(tokens, result < heading.end ? result + 2 : function + 1, name);
}

static Lvalue with_result(const SourceScope *scope, Lvalue place)
{
    return place.root && is_result(scope, place.root) ? lvalue_of_result(scope, place.path) : place;
}

/* An item of an ALLOCATE, without its bounds. */
static Lvalue parse_item(const SourceScope *scope, Span item)
{
    if (token_is(scope->tokens, item.end - 1, "]"))
        item.end = token_before(scope->tokens, item.end - 1) + 1;
    if (token_is(scope->tokens, item.end - 1, ")"))
        item.end = token_before(scope->tokens, item.end - 1) + 1;
    return lvalue_parse(scope, item);
}

static Lvalue receive_in_allocate(const SourceScope *scope, Span action, CallRankFn *rank,
                                  void *context)
{
    const Tokens *tokens = scope->tokens;
    int opener = action.begin + 1, count = 0;
    for (; count < MAX_ITEMS; count++) {
        Span item = tokens_item(tokens, opener, count);
        if (item.begin == item.end || token_is(tokens, item.begin + 1, "="))
            break;
    }
    int number = count == 1 ? 0
                            : rank(context, token_at(tokens, action.begin)->line,
                                   token_at(tokens, action.end - 1)->line, count);
    if (number < 0)
        return (Lvalue){0};
    Span item = tokens_item(tokens, opener, number);
    int type_end = tokens_search(tokens, item, "::");
    return parse_item(scope, (Span){type_end < item.end ? type_end + 1 : item.begin, item.end});
}

/* The compiler makes a temporary where the right side has a call in it or the left side again. */
static bool needs_no_temporary(const SourceScope *scope, Span right, const Lvalue *left)
{
    for (int at = right.begin; at < right.end; at++) {
        bool is_call = token_is(scope->tokens, at + 1, "(") && token_at(scope->tokens, at)->is_name;
        if (is_call || token_is(scope->tokens, at, left->root) || token_is(scope->tokens, at, "["))
            return false;
    }
    return true;
}

static Lvalue receive_in_assignment(const SourceScope *scope, Span action, const Delivery *delivery)
{
    const Tokens *tokens = scope->tokens;
    int equals = tokens_search(tokens, action, "= =>");
    Lvalue left = lvalue_parse(scope, (Span){action.begin, equals});
    Span right = {equals + 1, action.end};
    if (equals == action.end || !left.root || token_is(tokens, equals - 1, ")") ||
        type_kind(left.type) == TYPE_SCALAR)
        return (Lvalue){0};
    bool is_one_call = token_is(tokens, right.begin + 1, "(") &&
                       token_after(tokens, right.begin + 1) == right.end &&
                       token_is(tokens, right.begin, delivery->callee);
    return is_one_call || needs_no_temporary(scope, right, &left) ? left : (Lvalue){0};
}

/* The name may be a generic one or a binding. An object before "%" is the first argument. */
static Lvalue receive_in_call(const SourceScope *scope, Span action, const Delivery *delivery)
{
    const Tokens *tokens = scope->tokens;
    int opener = token_is(tokens, action.end - 1, ")") ? token_before(tokens, action.end - 1) + 1
                                                       : action.end;
    int position = delivery->position;
    if (token_is(tokens, opener - 2, "%") && position-- == 0)
        return lvalue_parse(scope, (Span){action.begin + 1, opener - 2});
    for (int number = 0; opener < action.end && number < MAX_ITEMS; number++) {
        Span item = tokens_item(tokens, opener, number);
        bool has_keyword = token_is(tokens, item.begin + 1, "=");
        if (has_keyword ? delivery->parameter && token_is(tokens, item.begin, delivery->parameter)
                        : number == position)
            return lvalue_parse(scope, (Span){item.begin + 2 * has_keyword, item.end});
    }
    return (Lvalue){0};
}

/* An automatic array, whose position is at its name or within its bounds. */
static Lvalue receive_in_declaration(const SourceScope *scope, int anchor)
{
    const Tokens *tokens = scope->tokens;
    while (token_at(tokens, anchor)->parent != NO_TOKEN)
        anchor = token_at(tokens, anchor)->parent;
    int name = token_is(tokens, anchor, "( )") ? token_before(tokens, anchor) : anchor;
    Lvalue place = lvalue_parse(scope, (Span){name, name + 1});
    return place.declaration.storage == STORAGE_LOCAL && type_kind(place.type) == TYPE_ARRAY
               ? place
               : (Lvalue){0};
}

/* Where MOVE_ALLOC or a pointer assignment sends the array. */
static Lvalue find_exit(const SourceScope *scope, Lvalue place, Span statement)
{
    const Tokens *tokens = scope->tokens;
    while (statement.end < scope->body.end && lvalue_reach(&place, SYNTAX_FORTRAN) == 0) {
        statement = statement_around(tokens, statement.end + 1);
        Span action = action_of(tokens, statement);
        int arrow = tokens_search(tokens, action, "=>");
        Span from = {arrow + 1, action.end}, to = {action.begin, arrow};
        if (token_is(tokens, action.begin + 1, "move_alloc")) {
            from = tokens_item(tokens, action.begin + 2, 0);
            to = tokens_item(tokens, action.begin + 2, 1);
            from.begin += 2 * token_is(tokens, from.begin, "from");
            to.begin += 2 * token_is(tokens, to.begin, "to");
        }
        Lvalue source = lvalue_parse(scope, from);
        const char *path = lvalue_path_within(&source, &place);
        if (path)
            place = lvalue_extend(with_result(scope, parse_item(scope, to)), path);
    }
    return place;
}

bool receipt_read_fortran(const Tokens *tokens, const SourceFrame *frame, const Delivery *delivery,
                          CallRankFn *rank, void *context, Receipt *receipt)
{
    int anchor = MAX(tokens_find(tokens, frame->line, frame->column),
                     tokens_find(tokens, frame->line, 0) + 1);
    if (token_at(tokens, anchor)->line != frame->line)
        return false;
    Span statement = statement_around(tokens, anchor);
    Span action = action_of(tokens, statement);
    SourceScope scope = {tokens, frame->scope, find_body(tokens, statement, frame->function_line)};
    bool is_direct = delivery->route == ROUTE_RESULT && delivery->is_pointer &&
                     g_str_has_suffix(delivery->callee, "alloc");
    Lvalue place = {0};
    if (token_is(tokens, action.begin, "call") && delivery->route == ROUTE_PARAMETER)
        place = receive_in_call(&scope, action, delivery);
    else if (token_is(tokens, action.begin, "allocate") && is_direct)
        place = receive_in_allocate(&scope, action, rank, context);
    else if (token_is(tokens, action.begin, "real double integer complex logical dimension type") &&
             tokens_search(tokens, action, "=") == action.end && is_direct)
        place = receive_in_declaration(&scope, anchor);
    else if (delivery->route == ROUTE_RESULT)
        place = receive_in_assignment(&scope, action, delivery);

    *receipt = (Receipt){place, with_result(&scope, place), .statement = action};
    if (!place.root || lvalue_reach(&receipt->exit, SYNTAX_FORTRAN) > 0)
        return true;
    int statements = 0;
    for (int at = scope.body.begin; at < scope.body.end; at++)
        statements += token_is(tokens, at, ";");
    receipt->is_long = statements > WRAPPER_MAX_STATEMENTS;
    receipt->exit = find_exit(&scope, place, statement);
    return true;
}
