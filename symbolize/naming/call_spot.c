#include "symbolize/naming/call_spot.h"

#include <string.h>

enum { MAX_NESTING = 32, MAX_CALLS_AFTER = 64, CALL_PREFIX_TOKENS = 3 };

#define STATEMENT_ENDS "; { }"
#define JUMPS "return goto break continue throw co_return"

static uint32_t line_at(const Tokens *tokens, int at)
{
    return token_at(tokens, at)->line;
}

static uint32_t last_line_at(const Tokens *tokens, int at)
{
    return token_at(tokens, at)->last_line;
}

static bool ends_line(const Tokens *tokens, int at)
{
    return line_at(tokens, at + 1) != last_line_at(tokens, at);
}

static bool mentions(const Tokens *tokens, Span span, const char *words)
{
    for (int at = span.begin; at < span.end; at++) {
        if (token_is(tokens, at, words))
            return true;
    }
    return false;
}

/* ---- What the variable is ---- */

static bool type_name_matches(Dwarf_Die type, const char *pattern)
{
    const char *name = type.addr && dwarf_peel_type(&type, &type) == 0 ? dwarf_diename(&type) : "";
    return name && g_regex_match_simple(pattern, name, G_REGEX_RAW, 0);
}

static Np__CallSpot__Holder holder_in_c(const Lvalue *place, const Delivery *delivery,
                                        Syntax syntax)
{
    TypeKind kind = type_kind(place->type);
    if (place->is_indirect || *place->path == '*')
        return NP__CALL_SPOT__HOLDER__UNKNOWN;
    bool is_result = delivery->route == ROUTE_RESULT && delivery->is_pointer;
    if (kind == TYPE_POINTER ? is_result || delivery->route == ROUTE_PARAMETER
                             : is_result && kind == TYPE_UNKNOWN && syntax == SYNTAX_C)
        return NP__CALL_SPOT__HOLDER__POINTER;
    if (type_name_matches(place->type, "^(unique|shared)_ptr<[^<]*\\[\\]"))
        return NP__CALL_SPOT__HOLDER__SMART_POINTER;
    /* An element of another container has no type here, but its method tells. */
    bool is_resized = kind == TYPE_UNKNOWN && delivery->route == ROUTE_OBJECT &&
                      g_regex_match_simple("^(resize|reserve|assign)$", delivery->callee, 0, 0);
    return is_resized || type_name_matches(place->type, "^vector<(?!bool|std::vector<)")
               ? NP__CALL_SPOT__HOLDER__VECTOR
               : NP__CALL_SPOT__HOLDER__UNKNOWN;
}

static Np__CallSpot__Holder holder_of(const Tokens *tokens, const Receipt *receipt,
                                      const Delivery *delivery)
{
    const Lvalue *place = &receipt->place;
    TypeKind kind = type_kind(place->type);
    switch (tokens->syntax) {
    case SYNTAX_FORTRAN:
        return kind == TYPE_ARRAY || (kind == TYPE_UNKNOWN &&
                                      token_is(tokens, receipt->statement.begin, "allocate"))
                   ? NP__CALL_SPOT__HOLDER__ARRAY
                   : NP__CALL_SPOT__HOLDER__UNKNOWN;
    case SYNTAX_RUST:
        return type_name_matches(place->type, "^Vec<(?!alloc::vec::Vec<)")
                   ? NP__CALL_SPOT__HOLDER__VECTOR
                   : NP__CALL_SPOT__HOLDER__UNKNOWN;
    default:
        return holder_in_c(place, delivery, tokens->syntax);
    }
}

/* ---- C, C++ and Rust ---- */

static int last_of_statement(const Tokens *tokens, int first, int depth);

static int last_of_simple_statement(const Tokens *tokens, int first)
{
    int at = first;
    for (; !token_is(tokens, at, "; }"); at = token_after(tokens, at)) {
        /* A macro that opens a block, as in FOR_EACH(x) { ... }. */
        if (token_is(tokens, at, "{") && token_is(tokens, at - 1, ")"))
            return NO_TOKEN;
    }
    return token_is(tokens, at, ";") && line_at(tokens, at) > 0 ? at : NO_TOKEN;
}

static int last_of_control_statement(const Tokens *tokens, int first, int depth)
{
    int body = tokens->syntax == SYNTAX_RUST
                   ? tokens_search(tokens, (Span){first, (int)tokens->all->len}, "{")
                   : token_after(tokens, first + 1 + token_is(tokens, first + 1, "constexpr"));
    int last = last_of_statement(tokens, body, depth + 1);
    return last != NO_TOKEN && token_is(tokens, first, "if") && token_is(tokens, last + 1, "else")
               ? last_of_statement(tokens, last + 2, depth + 1)
               : last;
}

/* The last token of the statement, with all that it controls, or NO_TOKEN. */
static int last_of_statement(const Tokens *tokens, int first, int depth)
{
    if (depth > MAX_NESTING || token_is(tokens, first, "do try else"))
        return NO_TOKEN;
    if (token_is(tokens, first, "{"))
        return token_at(tokens, first)->partner;
    return token_is(tokens, first, "if for while switch")
               ? last_of_control_statement(tokens, first, depth)
               : last_of_simple_statement(tokens, first);
}

/* As opposed to a class, a namespace or the file, where no call can stand. */
static bool is_in_function(const Tokens *tokens, int at)
{
    int opener = token_at(tokens, at)->parent;
    return token_is(tokens, opener, "{") &&
           (tokens->syntax != SYNTAX_CXX ||
            token_is(tokens, opener - 1,
                     ") ] : else do try const noexcept override mutable " STATEMENT_ENDS));
}

/* The allocation runs whenever the statement does, and its variable is still there afterwards. */
static bool always_allocates(const Tokens *tokens, int first)
{
    int second = token_after(tokens, first + 1);
    if (token_is(tokens, first, "if")) {
        bool declares =
            token_at(tokens, first + 2)->is_name &&
            (token_at(tokens, first + 3)->is_name || token_is(tokens, first + 3, "* :: <"));
        return tokens->syntax != SYNTAX_RUST && !declares &&
               !mentions(tokens, (Span){first + 1, second}, "&& ? ;");
    }
    bool follows_macro = token_is(tokens, first + 1, "(") && token_at(tokens, second)->is_name;
    return !follows_macro && !token_is(tokens, first + 1, ":") &&
           !token_is(tokens, first, JUMPS " for while switch match case static thread_local");
}

/* Goes on over other statements on the last one's line, if they let the block be. */
static int last_on_line(const Tokens *tokens, int last)
{
    while (last != NO_TOKEN && !ends_line(tokens, last)) {
        int next = last_of_statement(tokens, last + 1, 0);
        if (next != NO_TOKEN && mentions(tokens, (Span){last + 1, next}, JUMPS " free delete drop"))
            return NO_TOKEN;
        last = next;
    }
    return last;
}

static bool is_constructor_heading(const Tokens *tokens, Span statement)
{
    int colon = tokens_search(tokens, statement, ":");
    return tokens->syntax == SYNTAX_CXX && token_is(tokens, statement.end, "{") &&
           tokens_search(tokens, (Span){colon, statement.end}, "( {") < statement.end &&
           token_is(tokens, statement.end - 1, ") }");
}

/* The token after whose line the call goes, or NO_TOKEN. */
static int find_in_c_family(const Tokens *tokens, Span statement, Np__CallSpot *spot)
{
    if (is_constructor_heading(tokens, statement))
        return ends_line(tokens, statement.end) ? statement.end : NO_TOKEN;
    if (!is_in_function(tokens, statement.begin) || !always_allocates(tokens, statement.begin))
        return NO_TOKEN;
    int last = last_of_statement(tokens, statement.begin, 0);
    spot->needs_braces = !token_is(tokens, statement.begin - 1, STATEMENT_ENDS);
    if (!spot->needs_braces)
        return last_on_line(tokens, last);
    bool has_own_line = last != NO_TOKEN && ends_line(tokens, last) &&
                        ends_line(tokens, statement.begin - 1) &&
                        last_line_at(tokens, last) == line_at(tokens, statement.begin);
    return has_own_line ? last : NO_TOKEN;
}

/* The first token of the statement whose body begins at `first`, or NO_TOKEN. */
static int controller_of(const Tokens *tokens, int first)
{
    if (tokens->syntax == SYNTAX_RUST) {
        int at = first - 1;
        while (!token_is(tokens, at, STATEMENT_ENDS))
            at = token_before(tokens, at);
        return at + 1 < first ? at + 1 : NO_TOKEN;
    }
    int keyword = token_before(tokens, first - 1);
    return token_is(tokens, first - 1, ")") && token_is(tokens, keyword, "if for while") ? keyword
                                                                                         : NO_TOKEN;
}

static int outermost_loop(const Tokens *tokens, int first, uint32_t function_line)
{
    int loop = NO_TOKEN;
    for (int at = first; at != NO_TOKEN && line_at(tokens, at) > function_line;) {
        loop = at != first && token_is(tokens, at, "for while") ? at : loop;
        int controller = controller_of(tokens, at);
        at = controller != NO_TOKEN ? controller : token_at(tokens, at)->parent;
    }
    return loop;
}

/* A declaration before the loop must not part it from a pragma, nor be jumped over. */
static void find_loop(const Tokens *tokens, const Receipt *receipt, uint32_t function_line,
                      Np__CallSpot *spot)
{
    int loop = outermost_loop(tokens, receipt->statement.begin, function_line);
    int last = loop == NO_TOKEN ? NO_TOKEN : last_of_statement(tokens, loop, 0);
    if (last == NO_TOKEN || !ends_line(tokens, last) || !ends_line(tokens, loop - 1) ||
        !token_is(tokens, loop - 1, STATEMENT_ENDS) || token_at(tokens, loop)->follows_pragma)
        return;
    Span before = {tokens_find(tokens, function_line, 0) + 1, loop};
    Span block = {token_at(tokens, loop)->parent,
                  token_after(tokens, token_at(tokens, loop)->parent)};
    bool is_declared_inside = receipt->place.declaration.storage == STORAGE_LOCAL &&
                              !mentions(tokens, before, receipt->place.root);
    if (is_declared_inside || (tokens->syntax == SYNTAX_CXX && mentions(tokens, before, "goto")) ||
        tokens_search(tokens, (Span){block.begin + 1, block.end}, "case") < block.end)
        return;
    spot->loop_line = line_at(tokens, loop);
    spot->loop_last_line = last_line_at(tokens, last);
    if (token_is(tokens, last + 1, "numaprof_partition numaprof_interleave"))
        spot->is_placed = true;
}

/* ---- Fortran ---- */

/* A pure procedure may call no other kind, and the program's own `loc` would hide the intrinsic. */
static int find_in_fortran(const Tokens *tokens, Span statement, uint32_t function_line)
{
    int heading = tokens_find(tokens, function_line, 0) + 1;
    Span before = {heading, statement.begin};
    bool is_plain =
        token_is(tokens, statement.begin - 1, ";") &&
        !token_is(tokens, statement.begin, "real double integer complex logical dimension type");
    for (int at = 0; is_plain && at < (int)tokens->all->len; at++)
        is_plain = !token_is(tokens, at, "loc sizeof") ||
                   (token_is(tokens, at + 1, "(") && token_is(tokens, at - 1, "( ,"));
    return is_plain && ends_line(tokens, statement.end) &&
                   !mentions(tokens, before, "pure elemental concurrent")
               ? statement.end
               : NO_TOKEN;
}

/* ---- Calls that are there already ---- */

static void note_call(Np__CallSpot *spot, const char *function)
{
    if (g_str_equal(function, "huge_pages") || g_str_equal(function, "small_pages")) {
        spot->has_page_size = true;
    } else if (g_str_has_prefix(function, "place") || g_str_equal(function, "partition") ||
               g_str_equal(function, "interleave")) {
        spot->is_placed = true;
    }
}

/* The name after "numaprof_" or "numaprof::" in a statement that begins with such a call. */
static const char *placing_function(const Tokens *tokens, int first)
{
    for (int at = first; at < first + CALL_PREFIX_TOKENS; at++) {
        const char *text = token_at(tokens, at)->text;
        if (g_str_has_prefix(text, "numaprof_"))
            return text + strlen("numaprof_");
        if (g_str_equal(text, "numaprof"))
            return token_at(tokens, at + 2)->text;
    }
    return NULL;
}

static void note_calls_after(const Tokens *tokens, int last, const char *variable,
                             Np__CallSpot *spot)
{
    const char *function;
    for (int i = 0; i < MAX_CALLS_AFTER && (function = placing_function(tokens, last + 1)); i++) {
        Span call = {last + 1, last_of_simple_statement(tokens, last + 1)};
        last = call.end;
        if (last == NO_TOKEN)
            return;
        g_autoptr(GString) text = g_string_new(NULL);
        tokens_append(tokens, call, text);
        if (strstr(text->str, variable))
            note_call(spot, function);
    }
}

Np__CallSpot call_spot_find(const Tokens *tokens, const Receipt *receipt, const Delivery *delivery,
                            uint32_t function_line)
{
    Np__CallSpot spot = NP__CALL_SPOT__INIT;
    const char *variable = lvalue_name(&receipt->place, "@");
    if (!variable)
        return spot;
    spot.holder = holder_of(tokens, receipt, delivery);
    int last = tokens->syntax == SYNTAX_FORTRAN
                   ? find_in_fortran(tokens, receipt->statement, function_line)
                   : find_in_c_family(tokens, receipt->statement, &spot);
    if (last != NO_TOKEN) {
        spot.line = last_line_at(tokens, last);
        note_calls_after(tokens, last, variable, &spot);
    }
    if (tokens->syntax != SYNTAX_FORTRAN && function_line > 0)
        find_loop(tokens, receipt, function_line, &spot);
    return spot;
}
