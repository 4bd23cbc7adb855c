#include "symbolize/naming/expression.h"

enum { MAX_NESTING = 16 };

/* What the standard libraries have for passing a block on, and for taking one in. */
#define CONVERSIONS                                                                      \
    "static_cast reinterpret_cast const_cast move unique_ptr shared_ptr assume_aligned " \
    "__builtin_assume_aligned memset memcpy Some Ok"
#define UNWRAPPERS "release unwrap expect into into_boxed_slice"
#define RECEIVERS "reset swap push push_back emplace_back"

static bool is_identifier(const Tokens *tokens, int at)
{
    static const char *const keywords[] = {
        [SYNTAX_C] = "do switch",
        [SYNTAX_CXX] = "do switch constexpr new delete",
        [SYNTAX_RUST] = "let mut in match unsafe",
    };
    return token_at(tokens, at)->is_name && !token_is(tokens, at, "return else if for while") &&
           !token_is(tokens, at, keywords[tokens->syntax]);
}

static bool is_closer(const Tokens *tokens, int at)
{
    return token_before(tokens, at) != at - 1;
}

/* Whether a curly bracket opens statements, as opposed to the values of a structure. */
static bool opens_block(const Tokens *tokens, int opener)
{
    if (!token_is(tokens, opener, "{"))
        return false;
    if (tokens->syntax == SYNTAX_RUST)
        return !g_ascii_isupper(*token_at(tokens, opener - 1)->text) ||
               token_is(tokens, expression_operand_begin(tokens, opener) - 1,
                        "-> in if while match < == impl for");
    int closer = token_at(tokens, opener)->partner;
    return closer == NO_TOKEN || token_is(tokens, closer - 1, "; { }");
}

bool expression_opens_lambda(const Tokens *tokens, int opener)
{
    if (!token_is(tokens, opener, "{") || !opens_block(tokens, opener))
        return false;
    /* Specifiers and a result type may stand between the parameters and the body. */
    int at = opener - 1;
    while (token_at(tokens, at)->is_name || token_is(tokens, at, "-> :: * & >"))
        at = token_before(tokens, at);
    if (token_is(tokens, at, ")"))
        at = token_before(tokens, at);
    return token_is(tokens, at, "]") && !token_is(tokens, at - 1, "]") &&
           !token_is(tokens, token_before(tokens, at), "operator");
}

/* Whether a statement can begin right after the token. */
static bool precedes_statement(const Tokens *tokens, int at)
{
    int opener = token_at(tokens, at)->partner;
    if (token_is(tokens, at, ")"))
        return token_is(tokens, opener - 1, "if for while switch constexpr");
    if (token_is(tokens, at, "}"))
        return opener == NO_TOKEN || opens_block(tokens, opener);
    return token_is(tokens, at, "; ( [ { else do");
}

Span expression_statement(const Tokens *tokens, int at)
{
    for (int parent; (parent = token_at(tokens, at)->parent) != NO_TOKEN;) {
        if (opens_block(tokens, parent))
            break;
        at = parent;
    }
    int before = token_before(tokens, at);
    Span span = {.end = before + 1};
    while (!precedes_statement(tokens, before))
        before = token_before(tokens, before);
    span.begin = before + 1;
    while (!token_is(tokens, span.end, "; }") && !opens_block(tokens, span.end))
        span.end = token_after(tokens, span.end);
    return span;
}

int expression_operand_begin(const Tokens *tokens, int end)
{
    const char *links = tokens->syntax == SYNTAX_RUST ? ". ::" : ". -> ::";
    int begin = end;
    for (int at = end - 1;; at = begin - 2 - token_is(tokens, begin - 1, "template")) {
        for (; token_is(tokens, at, ") ] >") && is_closer(tokens, at) &&
               !precedes_statement(tokens, at);
             at = begin - 1 - token_is(tokens, begin - 1, "::"))
            begin = token_before(tokens, at) + 1;
        at -= tokens->syntax == SYNTAX_RUST && token_is(tokens, at, "!");
        if (is_identifier(tokens, at) || g_ascii_isdigit(*token_at(tokens, at)->text))
            begin = at;
        if (begin > at + 1 ||
            !token_is(tokens, begin - 1 - token_is(tokens, begin - 1, "template"), links))
            return begin;
    }
}

int expression_arguments(const Tokens *tokens, int name)
{
    int at = name + 1;
    at += token_is(tokens, at, "::") && token_is(tokens, at + 1, "<");
    if (token_is(tokens, at, "<"))
        at = token_after(tokens, at);
    if (tokens->syntax == SYNTAX_RUST && token_is(tokens, at, "!"))
        return at + 1;
    return token_is(tokens, at, "(") || (token_is(tokens, at, "{") && !opens_block(tokens, at))
               ? at
               : NO_TOKEN;
}

int expression_callee(const Tokens *tokens, int opener)
{
    int at = opener - 1;
    if (token_is(tokens, at, "> !"))
        at = token_before(tokens, at);
    at -= token_is(tokens, at, "::");
    return is_identifier(tokens, at) ? at : NO_TOKEN;
}

/* Runs on to the first operator that is not part of a type or of an operand. */
static int operand_end(const Tokens *tokens, int at, bool is_type)
{
    while (is_identifier(tokens, at) || g_ascii_isdigit(*token_at(tokens, at)->text) ||
           token_is(tokens, at, is_type ? ":: *" : ":: . ->") ||
           (token_after(tokens, at) > at + 1 && !opens_block(tokens, at)))
        at = token_after(tokens, at);
    return at;
}

Span expression_call(const Tokens *tokens, int name)
{
    if (tokens->syntax == SYNTAX_CXX && token_is(tokens, name - 1, "operator"))
        return (Span){name - 1 - token_is(tokens, name - 2, "::"),
                      operand_end(tokens, name + 1, false)};
    if (tokens->syntax == SYNTAX_CXX && token_is(tokens, name, "new"))
        return (Span){name, operand_end(tokens, name + 1, true)};
    if (!token_at(tokens, name)->is_name)
        return (Span){expression_operand_begin(tokens, name),
                      token_is(tokens, name, "( [") ? token_after(tokens, name)
                                                    : operand_end(tokens, name + 1, false)};
    int begin = expression_operand_begin(tokens, name + 1);
    int before = begin - 1;
    while (is_identifier(tokens, before) || token_is(tokens, before, "* )"))
        before = token_before(tokens, before);
    if (tokens->syntax == SYNTAX_CXX && token_is(tokens, before, "new"))
        return expression_call(tokens, before);
    int arguments = expression_arguments(tokens, name);
    return (Span){begin, arguments == NO_TOKEN ? name + 1 : token_after(tokens, arguments)};
}

static bool follows_type(const Tokens *tokens, int at)
{
    int before = at - 1;
    while (token_is(tokens, before, "* & && mut"))
        before--;
    if (token_is(tokens, before, ","))
        return !token_is(tokens, token_at(tokens, before)->parent, "( [");
    return is_identifier(tokens, before) || token_is(tokens, before, "> let");
}

/* A declaration's name that DWARF does not know is a macro, such as one for alignment. */
static Lvalue checked_declaration(const SourceScope *scope, int name)
{
    Dwarf_Die function = scope->function;
    Lvalue place = lvalue_parse(scope, (Span){name, name + 1});
    return place.declaration.storage != STORAGE_UNKNOWN || !function_has_variables(&function)
               ? place
               : (Lvalue){0};
}

Lvalue expression_assigned(const SourceScope *scope, int equals)
{
    const Tokens *tokens = scope->tokens;
    int first = expression_statement(tokens, equals).begin;
    if (tokens->syntax == SYNTAX_RUST && token_is(tokens, first, "let")) {
        int name = first + 1 + token_is(tokens, first + 1, "mut");
        return token_is(tokens, name + 1, ": =") ? lvalue_parse(scope, (Span){name, name + 1})
                                                 : (Lvalue){0};
    }
    int begin = expression_operand_begin(tokens, equals);
    /* As in `double (*rows)[n] =`. */
    int group = tokens_search(tokens, (Span){begin, equals}, "(");
    int group_end = token_after(tokens, group);
    if (group < equals && (group > begin || follows_type(tokens, begin)) &&
        token_is(tokens, group + 1, "*") && token_is(tokens, group_end, "["))
        return checked_declaration(scope, group_end - 2);
    if (follows_type(tokens, begin) &&
        tokens_search(tokens, (Span){begin, equals}, ". ->") == equals)
        return checked_declaration(scope, begin);
    while (token_is(tokens, begin - 1, "*"))
        begin--;
    return lvalue_parse(scope, (Span){begin, equals});
}

Lvalue expression_declared(const SourceScope *scope, int name)
{
    const Tokens *tokens = scope->tokens;
    if (tokens->syntax != SYNTAX_CXX ||
        !(follows_type(tokens, name) ||
          (token_is(tokens, name - 1, ":") && name < scope->body.begin)))
        return (Lvalue){0};
    Lvalue place = lvalue_parse(scope, (Span){name, name + 1});
    return place.declaration.storage != STORAGE_UNKNOWN ? place : (Lvalue){0};
}

/* Extends the value over what follows it and leaves it the same block. */
static int skip_conversions(const Tokens *tokens, int end, unsigned *traits)
{
    for (bool is_rust = tokens->syntax == SYNTAX_RUST;;) {
        if (token_is(tokens, end, ".") && token_is(tokens, end + 1, UNWRAPPERS)) {
            end = token_after(tokens, end + 2);
            *traits &= ~VALUE_COPIED;
        } else if (is_rust && token_is(tokens, end, "as")) {
            end = operand_end(tokens, end + 1 + 2 * token_is(tokens, end + 1, "*"), true);
        } else if (is_rust && token_is(tokens, end, "?")) {
            end++;
        } else {
            return end;
        }
    }
}

/* The "=", "return" or opening of a list that the value belongs to, or NO_TOKEN where an operator
 * makes something else of it. Moves `value->begin` to the first token after that. */
static int find_lead(const Tokens *tokens, Span *value, unsigned traits)
{
    bool is_rust = tokens->syntax == SYNTAX_RUST;
    bool is_pointer = traits & VALUE_POINTER;
    if (!token_is(tokens, value->end, "; , ) } :") &&
        !(is_pointer && token_is(tokens, value->end, "+ - & |")))
        return NO_TOKEN;
    int at = value->begin - 1;
    while (token_is(tokens, at, ")") && !precedes_statement(tokens, at))
        at = token_before(tokens, at); /* a cast */
    bool is_branch = !is_rust && token_is(tokens, at, "? :");
    if (is_branch || (is_pointer && token_is(tokens, at, "+"))) {
        while (!precedes_statement(tokens, at) && !token_is(tokens, at, "= return ,"))
            at = token_before(tokens, at);
    }
    value->begin = at + 1;
    return precedes_statement(tokens, at) ||
                   token_is(tokens, at, is_rust ? "= => return , : |" : "= return ,")
               ? at
               : NO_TOKEN;
}

/* The member that a value in curly brackets is for, as in `.u = value`, `u: value` or `u`.
 * NULL where only its position tells. */
static const char *designator(const Tokens *tokens, int lead, Span value)
{
    int name = lead - 1;
    if (tokens->syntax == SYNTAX_RUST && !token_is(tokens, lead, ":"))
        name = value.begin;
    else if (!token_is(tokens, lead, "= :"))
        return NULL;
    return token_at(tokens, name)->is_name ? token_at(tokens, name)->text : NULL;
}

/* Which item of the list that the bracket opens has that token. */
static int item_number(const Tokens *tokens, int opener, int at)
{
    int number = 0;
    for (int i = opener + 1; i < at; i = token_after(tokens, i))
        number += token_is(tokens, i, ",");
    return number;
}

/* As in Rust's `let (a, b) = (first, second);`. */
static Lvalue follow_tuple(const SourceScope *scope, int opener, int at)
{
    const Tokens *tokens = scope->tokens;
    int pattern = token_before(tokens, opener - 2) + 1;
    if (!token_is(tokens, opener - 1, "=") || !token_is(tokens, pattern, "(") ||
        !token_is(tokens, pattern - 1, "let") ||
        !token_is(tokens, token_after(tokens, opener), ";"))
        return (Lvalue){0};
    Span name = tokens_item(tokens, pattern, item_number(tokens, opener, at));
    name.begin += token_is(tokens, name.begin, "mut");
    return name.end == name.begin + 1 ? lvalue_parse(scope, name) : (Lvalue){0};
}

/* A Rust block with the `if`, `else` and `unsafe` that it belongs to. */
static Span around_block(const Tokens *tokens, int opener)
{
    Span span = {opener, token_after(tokens, opener)};
    while (token_is(tokens, span.end, "else"))
        span.end = token_after(tokens, tokens_search(tokens, (Span){span.end, INT_MAX}, "{ ;"));
    for (int at = opener - 1; !token_is(tokens, at, "; { ( , = : return |");
         at = token_before(tokens, at)) {
        if (token_is(tokens, at, "}") && !token_is(tokens, at + 1, "else"))
            break;
        span.begin = token_before(tokens, at) + 1;
    }
    return span;
}

static Lvalue follow(const SourceScope *scope, Span value, unsigned traits, int depth);

static Lvalue follow_argument(const SourceScope *scope, int opener, Span value, unsigned traits,
                              int depth)
{
    const Tokens *tokens = scope->tokens;
    bool is_rust = tokens->syntax == SYNTAX_RUST;
    int name = expression_callee(tokens, opener);
    Span group = {opener, token_after(tokens, opener)};
    if (is_rust && name == NO_TOKEN &&
        (value.begin > opener + 1 || token_is(tokens, value.end, ",")))
        return follow_tuple(scope, opener, value.begin);
    if (value.begin != opener + 1)
        return (Lvalue){0};
    if (name == NO_TOKEN)
        return follow(scope, group, traits, depth);
    if (token_is(tokens, name, CONVERSIONS) || (is_rust && token_is(tokens, name, "new")))
        return follow(scope, expression_call(tokens, name), traits & ~VALUE_COPIED, depth);
    if (token_is(tokens, name - 1, ". ->") && token_is(tokens, name, RECEIVERS) &&
        (!(traits & VALUE_COPIED) || token_is(tokens, name, "swap"))) {
        Lvalue place =
            lvalue_parse(scope, (Span){expression_operand_begin(tokens, name - 1), name - 1});
        place.is_indirect = token_is(tokens, name - 1, "->");
        return place;
    }
    return traits & VALUE_TEMPORARY ? expression_declared(scope, name) : (Lvalue){0};
}

static Lvalue follow_member(const SourceScope *scope, int opener, int lead, Span value,
                            unsigned traits, int depth)
{
    const Tokens *tokens = scope->tokens;
    int name = expression_callee(tokens, opener);
    Lvalue place = name == NO_TOKEN ? (Lvalue){0} : expression_declared(scope, name);
    Span whole = name == NO_TOKEN ? (Span){opener, token_after(tokens, opener)}
                                  : expression_call(tokens, name);
    if (!place.root)
        place = follow(scope, whole, traits & ~VALUE_POINTER, depth);
    const char *member = designator(tokens, lead, value);
    if (!member)
        member = type_member_at(place.type, item_number(tokens, opener, value.begin));
    g_autofree char *path = member ? g_strconcat("@.", member, NULL) : NULL;
    return path ? lvalue_extend(place, path) : place;
}

/* Whether the token is in a C++ lambda within the function. */
static bool is_in_lambda(const SourceScope *scope, int at)
{
    const Tokens *tokens = scope->tokens;
    while (tokens->syntax == SYNTAX_CXX &&
           (at = token_at(tokens, at)->parent) > scope->body.begin) {
        if (expression_opens_lambda(tokens, at))
            return true;
    }
    return false;
}

static Lvalue follow(const SourceScope *scope, Span value, unsigned traits, int depth)
{
    const Tokens *tokens = scope->tokens;
    bool is_rust = tokens->syntax == SYNTAX_RUST;
    int opener = token_at(tokens, value.begin)->parent;
    value.end = skip_conversions(tokens, value.end, &traits);
    if (token_is(tokens, value.end, ".") && token_is(tokens, value.end + 1, "swap") &&
        token_is(tokens, value.end + 2, "("))
        return lvalue_parse(scope, tokens_item(tokens, value.end + 2, 0));
    int lead = find_lead(tokens, &value, traits);
    if (lead == NO_TOKEN || ++depth > MAX_NESTING)
        return (Lvalue){0};
    if (token_is(tokens, lead, "return |"))
        return is_in_lambda(scope, lead) ? (Lvalue){0} : lvalue_of_result(scope, "@");
    if (is_rust && token_is(tokens, lead, "=>"))
        return follow(scope, around_block(tokens, opener), traits, depth);
    bool is_listed = token_is(tokens, opener, "{") && !opens_block(tokens, opener);
    if (token_is(tokens, opener, "(") && !token_is(tokens, lead, "="))
        return follow_argument(scope, opener, value, traits, depth);
    if (traits & VALUE_COPIED)
        return (Lvalue){0};
    if (is_listed)
        return follow_member(scope, opener, lead, value, traits, depth);
    if (token_is(tokens, lead, "="))
        return expression_assigned(scope, lead);
    if (!is_rust || !token_is(tokens, value.end, "}"))
        return (Lvalue){0};
    return opener == scope->body.begin || token_is(tokens, opener - 1, "|")
               ? lvalue_of_result(scope, "@")
               : follow(scope, around_block(tokens, opener), traits, depth);
}

Lvalue expression_destination(const SourceScope *scope, Span value, unsigned traits)
{
    return follow(scope, value, traits, 0);
}
