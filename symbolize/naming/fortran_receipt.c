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

static CallRank rank_in(const Tokens *tokens, Span action, const CallRanker *ranker)
{
    return ranker->rank(ranker->context, token_at(tokens, action.begin)->line,
                        token_at(tokens, action.end - 1)->line);
}

static Lvalue receive_in_allocate(const SourceScope *scope, Span action, const CallRanker *ranker)
{
    const Tokens *tokens = scope->tokens;
    int opener = action.begin + 1, count = 0;
    for (; count < MAX_ITEMS; count++) {
        Span item = tokens_item(tokens, opener, count);
        if (item.begin == item.end || token_is(tokens, item.begin + 1, "="))
            break;
    }
    CallRank call = count > 1 ? rank_in(tokens, action, ranker) : (CallRank){0, 1};
    if (count == 0 || call.count == 0 || call.count % count != 0)
        return (Lvalue){0};
    Span item = tokens_item(tokens, opener, call.rank % count);
    int type_end = tokens_search(tokens, item, "::");
    return parse_item(scope, (Span){type_end < item.end ? type_end + 1 : item.begin, item.end});
}

static bool is_direct(const Delivery *delivery)
{
    return delivery->route == ROUTE_RESULT && delivery->is_pointer &&
           g_str_has_suffix(delivery->callee, "alloc");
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

static Lvalue receive_in_assignment(const SourceScope *scope, Span action, const Delivery *delivery,
                                    const CallRanker *ranker)
{
    const Tokens *tokens = scope->tokens;
    int equals = tokens_search(tokens, action, "= =>");
    Lvalue left = lvalue_parse(scope, (Span){action.begin, equals});
    Span right = {equals + 1, action.end};
    if (equals == action.end || !left.root || token_is(tokens, equals - 1, ")") ||
        type_kind(left.type) == TYPE_SCALAR)
        return (Lvalue){0};
    bool is_one_call =
        token_is(tokens, right.begin + 1, "(") && token_after(tokens, right.begin + 1) == right.end;
    /* A function of C may have another name in Fortran. */
    if (is_one_call &&
        (token_is(tokens, right.begin, delivery->callee) || type_is_untyped_pointer(left.type)))
        return left;
    if (type_kind(left.type) == TYPE_ARRAY && !type_is_allocatable(left.type))
        return (Lvalue){0};
    /* An array that an assignment may allocate has a call for that, so a lone call is this one. */
    bool is_for_left = needs_no_temporary(scope, right, &left) ||
                       (type_is_allocatable(left.type) && is_direct(delivery) && !is_one_call &&
                        rank_in(tokens, action, ranker).count == 1);
    return is_for_left ? left : (Lvalue){0};
}

/* A statement such as `CHECKED_ALLOCATE(grid, (n))`, which only a preprocessor can make sense of.
 */
static Lvalue receive_in_macro(const SourceScope *scope, Span action, const CallRanker *ranker)
{
    const Tokens *tokens = scope->tokens;
    if (!token_is(tokens, action.begin + 1, "(") ||
        token_after(tokens, action.begin + 1) != action.end ||
        !function_name_allocates(token_at(tokens, action.begin)->text) ||
        rank_in(tokens, action, ranker).count != 1)
        return (Lvalue){0};
    Lvalue place = parse_item(scope, tokens_item(tokens, action.begin + 1, 0));
    return type_kind(place.type) == TYPE_SCALAR ? (Lvalue){0} : place;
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

/* Follows the array through MOVE_ALLOC, C_F_POINTER and pointer assignments. The first two leave
 * its former name of no use. */
static void find_exit(const SourceScope *scope, Receipt *receipt, Span statement)
{
    const Tokens *tokens = scope->tokens;
    Lvalue place = receipt->place;
    while (statement.end < scope->body.end && lvalue_reach(&place, SYNTAX_FORTRAN) == 0) {
        statement = statement_around(tokens, statement.end + 1);
        Span action = action_of(tokens, statement);
        int arrow = tokens_search(tokens, action, "=>");
        Span from = {arrow + 1, action.end}, to = {action.begin, arrow};
        bool is_moved = token_is(tokens, action.begin + 1, "move_alloc c_f_pointer");
        if (is_moved) {
            from = tokens_item(tokens, action.begin + 2, 0);
            to = tokens_item(tokens, action.begin + 2, 1);
            from.begin += 2 * token_is(tokens, from.begin, "from cptr");
            to.begin += 2 * token_is(tokens, to.begin, "to fptr");
        }
        Lvalue source = lvalue_parse(scope, from);
        const char *path = lvalue_path_within(&source, &place);
        if (!path)
            continue;
        if (is_moved && !receipt->successor.root)
            receipt->successor = lvalue_extend(parse_item(scope, to), path);
        place = lvalue_extend(with_result(scope, parse_item(scope, to)), path);
    }
    receipt->exit = place;
}

bool receipt_read_fortran(const Tokens *tokens, const SourceFrame *frame, const Delivery *delivery,
                          const CallRanker *ranker, Receipt *receipt)
{
    int anchor = MAX(tokens_find(tokens, frame->line, frame->column),
                     tokens_find(tokens, frame->line, 0) + 1);
    if (token_at(tokens, anchor)->line != frame->line)
        return false;
    Span statement = statement_around(tokens, anchor);
    Span action = action_of(tokens, statement);
    SourceScope scope = {tokens, frame->scope, find_body(tokens, statement, frame->function_line)};
    Lvalue place = {0};
    if (token_is(tokens, action.begin, "call") && delivery->route == ROUTE_PARAMETER)
        place = receive_in_call(&scope, action, delivery);
    else if (token_is(tokens, action.begin, "allocate") && is_direct(delivery))
        place = receive_in_allocate(&scope, action, ranker);
    else if (token_is(tokens, action.begin, "real double integer complex logical dimension type") &&
             tokens_search(tokens, action, "=") == action.end && is_direct(delivery))
        place = receive_in_declaration(&scope, anchor);
    else if (delivery->route == ROUTE_RESULT && tokens_search(tokens, action, "= =>") < action.end)
        place = receive_in_assignment(&scope, action, delivery, ranker);
    else if (is_direct(delivery))
        place = receive_in_macro(&scope, action, ranker);

    *receipt = (Receipt){place, with_result(&scope, place), .statement = action};
    if (!place.root || lvalue_reach(&receipt->exit, SYNTAX_FORTRAN) > 0)
        return true;
    int statements = 0;
    for (int at = scope.body.begin; at < scope.body.end; at++)
        statements += token_is(tokens, at, ";");
    receipt->is_long = statements > WRAPPER_MAX_STATEMENTS;
    find_exit(&scope, receipt, statement);
    return true;
}
