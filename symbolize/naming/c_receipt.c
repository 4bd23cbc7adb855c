/* Finds a call in C, C++ or Rust source, and follows its block through the function. */
#include <string.h>

#include "symbolize/naming/expression.h"
#include "symbolize/naming/receipt.h"

enum { MAX_ALIASES = 16, MAX_ARGUMENTS = 32 };

typedef struct {
    SourceScope scope;
    const Delivery *delivery;
    int anchor; /* the token that the compiler gives as the call's position */
    bool has_column;
    Span statement;
} Call;

/* The outermost curly brackets that open in the function. After a constructor's list of
 * initialisers they follow the call, and in a lambda without a line they are the nearest. */
static Span find_body(const Tokens *tokens, int anchor, uint32_t function_line)
{
    int body = NO_TOKEN, top = anchor;
    for (int at = anchor; (at = token_at(tokens, at)->parent) != NO_TOKEN &&
                          token_at(tokens, at)->line >= function_line;
         top = at) {
        bool is_body = token_is(tokens, at, "{") &&
                       (function_line > 0 || token_is(tokens, token_before(tokens, at - 1), "]"));
        if (is_body && (function_line > 0 || body == NO_TOKEN))
            body = at;
    }
    if (body == NO_TOKEN || token_is(tokens, token_before(tokens, body - 1), ": ,")) {
        body = token_before(tokens, top) + 1;
        while (!token_is(tokens, body, ";") &&
               !(token_is(tokens, body, "{") && token_is(tokens, body - 1, ") }")))
            body = token_after(tokens, body);
    }
    return (Span){body, token_after(tokens, body)};
}

static bool contains(Span span, int at)
{
    return span.begin <= at && at < span.end;
}

/* The token that names the callee in the call at the anchor, or NO_TOKEN. Compilers put the anchor
 * on any part of a call, and sometimes on the assignment or the cast before it. */
static int find_callee(const Call *call)
{
    const Tokens *tokens = call->scope.tokens;
    int around = NO_TOKEN, only = NO_TOKEN, count = 0;
    for (int at = call->statement.begin; at < call->statement.end; at++) {
        const Token *token = token_at(tokens, at);
        if (!g_str_equal(token->text, call->delivery->callee))
            continue;
        Span span = expression_call(tokens, at);
        if (token->is_name && span.end - span.begin == 1)
            continue;
        if (contains(span, call->anchor))
            around = at;
        only = count++ == 0 ? at : NO_TOKEN;
    }
    bool is_on_other_call = call->has_column && token_at(tokens, call->anchor)->is_name;
    if (!call->has_column)
        return only;
    return around != NO_TOKEN || is_on_other_call ? around : only;
}

/* What is called at the anchor, whatever its name: a macro, a typedef or a function pointer. */
static int name_at_anchor(const Call *call)
{
    const Tokens *tokens = call->scope.tokens;
    int at = call->has_column ? token_before(tokens, call->anchor) + 1
                              : tokens_search(tokens, call->statement, "= return");
    if (!call->has_column && at == call->statement.end)
        return NO_TOKEN;
    int name = token_is(tokens, at, "( { [") ? expression_callee(tokens, at) : NO_TOKEN;
    if (name != NO_TOKEN)
        return name;
    while (token_is(tokens, at, "= return ("))
        at = token_after(tokens, at);
    while (token_is(tokens, at + 1, ":: . ->"))
        at += 2;
    return token_at(tokens, at)->is_name ? at : NO_TOKEN;
}

static Lvalue parse_argument(const Call *call, int opener, int position)
{
    Lvalue place = lvalue_parse(&call->scope, tokens_item(call->scope.tokens, opener, position));
    place.is_indirect = place.root && *place.path != '&' && type_kind(place.type) == TYPE_POINTER;
    return place;
}

/* The one argument that is a pointer variable, or the address of one. */
static Lvalue only_pointer_argument(const Call *call, int name, bool by_address)
{
    int opener = name == NO_TOKEN ? NO_TOKEN : expression_arguments(call->scope.tokens, name);
    Lvalue found = {0};
    for (int position = 0; opener != NO_TOKEN && position < MAX_ARGUMENTS; position++) {
        Lvalue place = parse_argument(call, opener, position);
        if (type_kind(place.type) != TYPE_POINTER || (*place.path == '&') != by_address)
            continue;
        if (found.root)
            return (Lvalue){0};
        found = lvalue_extend(place, by_address ? "*@" : "@");
        found.is_indirect = false;
    }
    return found;
}

static Lvalue receive_result(const Call *call)
{
    const Tokens *tokens = call->scope.tokens;
    const Delivery *delivery = call->delivery;
    int callee = find_callee(call);
    int name = callee != NO_TOKEN ? callee : name_at_anchor(call);
    if (name == NO_TOKEN)
        return (Lvalue){0};
    Span value = expression_call(tokens, name);
    Lvalue place = expression_destination(
        &call->scope, value, VALUE_TEMPORARY | (delivery->is_pointer ? VALUE_POINTER : 0));
    TypeKind kind = type_kind(place.type);
    if (delivery->route == ROUTE_UNKNOWN)
        return kind != TYPE_UNKNOWN && kind != TYPE_SCALAR ? place : (Lvalue){0};
    if (place.root && (kind != TYPE_SCALAR || (callee != NO_TOKEN && value.begin > 0 &&
                                               token_is(tokens, value.begin - 1, ")"))))
        return place;
    /* A result that goes nowhere is assigned within a macro, as in ALLOCATE(p, n). */
    bool is_alone = value.begin == call->statement.begin && value.end == call->statement.end;
    place = only_pointer_argument(call, name, true);
    return place.root || callee != NO_TOKEN || !is_alone ? place
                                                         : only_pointer_argument(call, name, false);
}

/* Under another name, the call may be a macro that passes on the address of a pointer. */
static Lvalue receive_parameter(const Call *call)
{
    int callee = find_callee(call);
    if (callee == NO_TOKEN)
        return lvalue_extend(only_pointer_argument(call, name_at_anchor(call), true), "&@");
    int opener = expression_arguments(call->scope.tokens, callee);
    return opener == NO_TOKEN ? (Lvalue){0}
                              : parse_argument(call, opener, call->delivery->position);
}

/* Paths from a method's object begin with the pointer `this`. */
static Lvalue address_of(const Call *call, Lvalue object)
{
    Lvalue address = lvalue_extend(object, call->scope.tokens->syntax == SYNTAX_CXX ? "&@" : "@");
    address.type = object.type;
    return address;
}

static Lvalue receive_in_method(const Call *call)
{
    const Tokens *tokens = call->scope.tokens;
    int callee = find_callee(call);
    /* GCC puts the anchor of an assignment at the end of its right side. */
    if (callee == NO_TOKEN && g_str_has_suffix(call->delivery->callee, "="))
        callee = tokens_search(tokens, call->statement, call->delivery->callee);
    if (!contains(call->statement, callee))
        return (Lvalue){0};
    if (!token_at(tokens, callee)->is_name)
        return address_of(call, expression_assigned(&call->scope, callee));
    int link = callee - 1 - token_is(tokens, callee - 1, "template");
    if (!token_is(tokens, link, ". ->"))
        return lvalue_of_object(&call->scope);
    Lvalue place = lvalue_parse(&call->scope, (Span){expression_operand_begin(tokens, link), link});
    place.is_indirect = token_is(tokens, link, "->");
    return place.is_indirect ? place : address_of(call, place);
}

static bool is_constructed_class(const Call *call, const Lvalue *place)
{
    Dwarf_Die type = type_innermost(place->type);
    const char *name = type.addr ? dwarf_diename(&type) : NULL;
    size_t bytes = strlen(call->delivery->callee);
    return name && strncmp(name, call->delivery->callee, bytes) == 0 && strchr("<", name[bytes]);
}

/* A constructor that the source does not spell, as in `T b = a;` or `Alias b(n);`. */
static Lvalue constructed_at_anchor(const Call *call)
{
    const Tokens *tokens = call->scope.tokens;
    int name = call->has_column ? name_at_anchor(call) : NO_TOKEN;
    /* GCC puts members without an initialiser of their own at the end of the last initialiser. */
    if (name == NO_TOKEN || (name < call->scope.body.begin && name != call->anchor))
        return (Lvalue){0};
    Lvalue place = expression_declared(&call->scope, name);
    if (place.root)
        return place;
    Span value = expression_call(tokens, name);
    if (call->delivery->is_copy && value.end > name + 1 && !token_is(tokens, value.begin, "new"))
        return (Lvalue){0}; /* of an argument that is passed by value */
    place = expression_destination(&call->scope, value, VALUE_TEMPORARY);
    int equals = tokens_search(tokens, call->statement, "=");
    bool is_lone_initialiser = equals < name &&
                               tokens_search(tokens, call->statement, ",") == call->statement.end &&
                               token_at(tokens, name)->parent == token_at(tokens, equals)->parent;
    return !place.root && is_lone_initialiser ? expression_assigned(&call->scope, equals) : place;
}

static Lvalue receive_in_constructor(const Call *call)
{
    const Tokens *tokens = call->scope.tokens;
    int callee = find_callee(call);
    Span value = callee == NO_TOKEN ? (Span){0} : expression_call(tokens, callee);
    bool is_new = token_is(tokens, value.begin, "new");
    Lvalue place;
    if (contains(value, call->anchor) &&
        (is_new || expression_arguments(tokens, callee) != NO_TOKEN)) {
        /* A base class, or another constructor of the same class. */
        if (callee < call->scope.body.begin && token_is(tokens, value.begin - 1, ": ,") &&
            token_at(tokens, callee)->parent == token_at(tokens, call->scope.body.begin)->parent)
            return lvalue_of_object(&call->scope);
        place = expression_destination(&call->scope, value, VALUE_TEMPORARY);
    } else {
        place = constructed_at_anchor(call);
        if (!is_constructed_class(call, &place))
            return (Lvalue){0};
    }
    return is_new || type_kind(place.type) == TYPE_POINTER ? place : address_of(call, place);
}

static Lvalue receive(const Call *call)
{
    if (call->delivery->route == ROUTE_PARAMETER)
        return receive_parameter(call);
    if (call->delivery->route != ROUTE_OBJECT)
        return receive_result(call);
    return call->delivery->is_constructor ? receive_in_constructor(call) : receive_in_method(call);
}

typedef struct {
    Lvalue place;
    int from;
    unsigned traits;
} Alias;

static Alias alias_make(const Tokens *tokens, Lvalue place, int from)
{
    bool is_object = type_kind(place.declaration.type) == TYPE_CLASS;
    return (Alias){place, from,
                   !is_object                     ? VALUE_POINTER
                   : tokens->syntax == SYNTAX_CXX ? VALUE_COPIED
                                                  : 0};
}

/* Where the mention of the alias's variable at that token sends the block, as a path to it. */
static Lvalue follow_mention(const SourceScope *scope, const Alias *alias, int at)
{
    const Tokens *tokens = scope->tokens;
    Span span = {at, at + 1};
    while (token_is(tokens, span.end, "[") ||
           (token_is(tokens, span.end, ". ->") && !token_is(tokens, span.end + 2, "(")))
        span.end = token_is(tokens, span.end, "[") ? token_after(tokens, span.end) : span.end + 2;
    Lvalue mention = lvalue_parse(scope, span);
    const char *path = lvalue_path_within(&mention, &alias->place);
    if (!path && token_is(tokens, at - 1, "&") && token_is(tokens, span.end - 1, "]") &&
        lvalue_path_within(&alias->place, &mention)) {
        path = "@";
        span.begin--;
    }
    if (!path)
        return (Lvalue){0};
    unsigned traits = type_kind(mention.type) == TYPE_POINTER ? VALUE_POINTER : alias->traits;
    Lvalue place = expression_destination(scope, span, traits);
    /* Alignment is done in integers, but no block leaves a function in one. */
    if (type_kind(place.type) == TYPE_SCALAR && lvalue_reach(&place, tokens->syntax) > 0)
        return (Lvalue){0};
    return lvalue_extend(place, path);
}

/* The statement that always frees the variable, after which its aliases hold something else. */
static int find_release(const SourceScope *scope, const Lvalue *place, Span statement)
{
    const Tokens *tokens = scope->tokens;
    for (int at = statement.end; at < scope->body.end && !token_is(tokens, at, "} return");
         at = token_after(tokens, at)) {
        int operand =
            at + (token_is(tokens, at + 1, "(") ? 2 : 1) + 2 * token_is(tokens, at + 1, "[");
        if (token_is(tokens, at, "free delete") && token_is(tokens, at - 1, "; }") &&
            token_is(tokens, operand, place->root) && token_is(tokens, operand + 1, ") ;"))
            return at;
    }
    return scope->body.end;
}

/* Follows the assignments from a local variable to the one that reaches furthest. */
static Lvalue find_exit(const Call *call, const Lvalue *place, int end)
{
    const Tokens *tokens = call->scope.tokens;
    Alias aliases[MAX_ALIASES] = {alias_make(tokens, *place, call->statement.begin)};
    Lvalue best = *place;
    for (size_t next = 0, count = 1; next < count; next++) {
        for (int at = aliases[next].from; at < end; at++) {
            if (g_strcmp0(token_at(tokens, at)->text, aliases[next].place.root) != 0 ||
                token_is(tokens, at - 1, ". -> ::"))
                continue;
            Lvalue other = follow_mention(&call->scope, &aliases[next], at);
            int reach = lvalue_reach(&other, tokens->syntax);
            if (reach > lvalue_reach(&best, tokens->syntax))
                best = other;
            bool is_known = !other.root || reach > 0;
            for (size_t i = 0; i < count; i++)
                is_known |= aliases[i].place.root == other.root;
            if (!is_known && count < MAX_ALIASES)
                aliases[count++] = alias_make(tokens, other, at);
        }
    }
    return best;
}

/* What a local pointer or reference stands for, as after `Grid *grid = context->grid`. */
static Lvalue find_origin(const Call *call, const Lvalue *place)
{
    const Tokens *tokens = call->scope.tokens;
    bool is_reference = type_kind(place->declaration.type) == TYPE_REFERENCE;
    if (!is_reference && !place->is_indirect && !strstr(place->path, "@->") &&
        !strstr(place->path, "*@"))
        return *place;
    for (int at = call->statement.begin - 1; at > call->scope.body.begin; at--) {
        if (!token_is(tokens, at, place->root) || !token_is(tokens, at + 1, "=") ||
            token_is(tokens, at - 1, ". ->"))
            continue;
        Span value = {at + 2, tokens_search(tokens, (Span){at + 2, call->statement.begin}, "; ,")};
        Lvalue origin = lvalue_extend(lvalue_parse(&call->scope, value), place->path);
        origin.is_indirect = place->is_indirect;
        /* A call may make a new object. */
        return origin.root && !token_is(tokens, value.end - 1, ")") ? origin : *place;
    }
    return *place;
}

bool receipt_read_c_family(const Tokens *tokens, const SourceFrame *frame, const Delivery *delivery,
                           Receipt *receipt)
{
    g_autoptr(GArray) variables = scope_variables(frame->scope);
    Call call = {
        {tokens, frame->scope, .variables = variables}, delivery, .has_column = frame->column > 0};
    call.anchor = tokens_find(tokens, frame->line, frame->column) + !call.has_column;
    if (token_at(tokens, call.anchor)->line != frame->line)
        return false;
    call.scope.body = find_body(tokens, call.anchor, frame->function_line);
    call.statement = expression_statement(tokens, call.anchor);
    Lvalue place = receive(&call);
    *receipt = (Receipt){place, place, .statement = call.statement, .body = call.scope.body};
    if (!place.root || lvalue_reach(&place, tokens->syntax) > 0)
        return true;

    int statements = 0;
    for (int at = call.scope.body.begin; at < call.scope.body.end; at++)
        statements +=
            token_is(tokens, at, ";") && token_is(tokens, token_at(tokens, at)->parent, "{");
    receipt->is_long = statements > WRAPPER_MAX_STATEMENTS;
    int release = find_release(&call.scope, &place, call.statement);
    receipt->is_freed = release < call.scope.body.end;
    /* The object leaves the function, whether the call had it or its address. */
    Lvalue object = *place.path == '&' ? lvalue_extend(place, "*@") : place;
    receipt->exit = find_exit(&call, &object, release);
    if (lvalue_reach(&receipt->exit, tokens->syntax) == 0)
        receipt->exit = find_origin(&call, &object);
    if (*place.path == '&')
        receipt->exit = lvalue_extend(receipt->exit, "&@");
    return true;
}
