#include "symbolize/naming/block_content.h"

#include <dwarf.h>
#include <string.h>

#include "symbolize/naming/expression.h"
#include "symbolize/struct_types.h"

enum { MAX_ALIASES = 8, MAX_TYPEDEFS = 16, MAX_SIZE_VARIABLES = 2 };

/* A recording does not tell where a smaller block begins, so its type would be of no use. */
#define LEAST_BLOCK_BYTES 4096

static BlockContent holding(Dwarf_Die type, Np__BlockType__Shape shape)
{
    return (BlockContent){true, type_element_struct(type), shape};
}

/* What a pointer points to, or what an array holds. */
static Dwarf_Die target_of(Dwarf_Die type)
{
    TypeKind kind = type_kind(type);
    return (kind == TYPE_POINTER || kind == TYPE_ARRAY) && dwarf_peel_type(&type, &type) == 0
               ? die_type(&type)
               : (Dwarf_Die){0};
}

/* The first type that a class or a function is an instance for. */
static Dwarf_Die first_type_argument(Dwarf_Die instance)
{
    Dwarf_Attribute link;
    Dwarf_Die child;
    if (dwarf_attr(&instance, DW_AT_abstract_origin, &link) && !dwarf_formref_die(&link, &instance))
        return (Dwarf_Die){0};
    for (bool more = dwarf_child(&instance, &child) == 0; more;
         more = dwarf_siblingof(&child, &child) == 0) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return die_type(&child);
    }
    return (Dwarf_Die){0};
}

/* For a block from `new` that a variable of this type receives. */
static BlockContent content_of_new(Dwarf_Die owner, bool is_array)
{
    Dwarf_Die target = target_of(owner);
    if (type_kind(owner) == TYPE_CLASS && dwarf_peel_type(&owner, &owner) == 0) {
        const char *name = dwarf_diename(&owner);
        if (!name ||
            !(g_str_has_prefix(name, "unique_ptr<") || g_str_has_prefix(name, "shared_ptr<")))
            return CONTENT_UNKNOWN;
        target = first_type_argument(owner);
        is_array |= type_kind(target) == TYPE_ARRAY;
    }
    if (is_array)
        return holding(target, NP__BLOCK_TYPE__SHAPE__COUNTED_ARRAY);
    Dwarf_Word bytes;
    return target.addr && dwarf_aggregate_size(&target, &bytes) == 0 && bytes >= LEAST_BLOCK_BYTES
               ? holding(target, NP__BLOCK_TYPE__SHAPE__SINGLE)
               : CONTENT_UNKNOWN;
}

/* Any other library function may keep a header before the data, or hand out a part of a pool. */
static bool passes_block_on(const char *callee)
{
    static const char *const starts[] = {"__libcpp_", "_mm_malloc", "numa_alloc", "__rust_",
                                         "__rdl_"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (g_str_has_prefix(callee, starts[i]))
            return true;
    }
    return g_str_equal(callee, "new");
}

BlockContent block_content_in_library(const SourceFrame *frame)
{
    Dwarf_Die function = frame->scope;
    const char *callee = delivery_from(frame).callee;
    Syntax syntax;
    if (passes_block_on(callee))
        return (BlockContent){0};
    if (!function.addr || !frame->name || !function_syntax(&function, &syntax))
        return CONTENT_UNKNOWN;
    if (syntax == SYNTAX_RUST)
        return g_str_has_prefix(frame->name, "alloc::raw_vec::RawVec<")
                   ? holding(first_type_argument(function), NP__BLOCK_TYPE__SHAPE__ARRAY)
                   : (BlockContent){0};
    if (g_str_equal(callee, "allocate") && strstr(frame->name, "allocator<"))
        return holding(target_of(die_type(&function)), NP__BLOCK_TYPE__SHAPE__ARRAY);
    if (g_str_has_prefix(callee, "make_unique"))
        return content_of_new(die_type(&function), false);
    return CONTENT_UNKNOWN;
}

/* ---- Whether the size is that of an array of the type ---- */

typedef struct {
    const SourceScope *scope;
    const Lvalue *place;
    Dwarf_Die type; /* that the place points to */
    bool is_in_template;
    int statement_begin;
    bool names_type; /* the size is a multiple of the type's */
    bool is_sum;     /* and something more */
} SizeReading;

static bool is_name_of(Dwarf_Die type, const char *word)
{
    for (int i = 0; i < MAX_TYPEDEFS && type.addr; i++, type = die_type(&type)) {
        const char *name = dwarf_diename(&type);
        if (name && g_str_has_prefix(name, word) && strchr("<", name[strlen(word)]))
            return true;
    }
    return false;
}

/* As in `sizeof(struct cell)`, `sizeof *grid->cells` or, in a template, `sizeof(T)`. */
static bool measures_type(const SizeReading *size, int keyword)
{
    const Tokens *tokens = size->scope->tokens;
    bool has_brackets = token_is(tokens, keyword + 1, "(");
    int end = has_brackets ? token_after(tokens, keyword + 1) - 1 : keyword + 2;
    while (!has_brackets && (token_at(tokens, end)->is_name || token_is(tokens, end, ". -> [")))
        end = token_after(tokens, end);
    Span operand = {keyword + 1 + has_brackets, end};
    Lvalue measured = lvalue_parse(size->scope, operand);
    if (measured.type.addr)
        return type_innermost(measured.type).addr == type_innermost(size->type).addr;
    for (int at = operand.begin; at < operand.end; at++) {
        if (is_name_of(size->type, token_at(tokens, at)->text))
            return true;
    }
    return size->is_in_template && operand.end == operand.begin + 1 &&
           !token_is(tokens, operand.begin, "char short int long float double size_t");
}

/* Whether something is added to the token's term, within the span and within its argument. */
static bool is_in_sum(const Tokens *tokens, Span span, int at)
{
    for (; at >= span.begin; at = token_at(tokens, at)->parent) {
        int begin = at;
        while (begin > span.begin && !token_is(tokens, begin - 1, ", ( [ {"))
            begin = token_before(tokens, begin - 1) + 1;
        if (token_is(tokens, tokens_search(tokens, (Span){begin, span.end}, "+ , ) ] }"), "+"))
            return true;
    }
    return false;
}

static bool read_size(SizeReading *size, Span span, int depth);

/* Whether an assignment before the allocation gives the variable a size in bytes. */
static bool read_size_variable(SizeReading *size, const char *name, int depth)
{
    const Tokens *tokens = size->scope->tokens;
    bool is_size = false, grows = false;
    for (int at = size->scope->body.begin; at < size->statement_begin; at++) {
        if (!token_is(tokens, at + 1, "= += *=") || !g_str_equal(token_at(tokens, at)->text, name))
            continue;
        Span value = {at + 2,
                      tokens_search(tokens, (Span){at + 2, size->statement_begin}, "; , )")};
        is_size |= read_size(size, value, depth + 1);
        grows |= token_is(tokens, at + 1, "+=");
    }
    size->is_sum |= is_size && grows;
    return is_size;
}

/* Whether the span has a size in bytes in it. A macro may take the type's name for an argument. */
static bool read_size(SizeReading *size, Span span, int depth)
{
    const Tokens *tokens = size->scope->tokens;
    bool has_size = false;
    for (int at = span.begin; at < span.end; at++) {
        const Token *token = token_at(tokens, at);
        if (!token->is_name || g_str_equal(token->text, size->place->root))
            continue;
        bool is_operator = token_is(tokens, at, "sizeof");
        bool is_type = token_is(tokens, at - 1, "( , struct") && token_is(tokens, at + 1, ", )") &&
                       is_name_of(size->type, token->text);
        size->names_type |= is_type || (is_operator && measures_type(size, at));
        if (is_operator || is_type ||
            (depth < MAX_SIZE_VARIABLES && read_size_variable(size, token->text, depth))) {
            has_size = true;
            size->is_sum |= is_in_sum(tokens, span, at);
        }
    }
    return has_size;
}

/* A pointer to a struct may also lead to a header, or to the first of several arrays. */
static BlockContent content_by_size(const SourceScope *scope, const SourceFrame *frame,
                                    const Lvalue *place, Span statement)
{
    BlockContent content = holding(target_of(place->type), NP__BLOCK_TYPE__SHAPE__ARRAY);
    if (!content.type.addr)
        return CONTENT_UNKNOWN;
    SizeReading size = {scope, place, target_of(place->type),
                        frame->name && strchr(frame->name, '<'), statement.begin};
    read_size(&size, statement, 0);
    if (struct_is_open_ended(content.type))
        content.shape = NP__BLOCK_TYPE__SHAPE__SINGLE;
    else if (size.is_sum)
        return CONTENT_UNKNOWN;
    return size.names_type ? content : CONTENT_UNKNOWN;
}

/* ---- Whether the pointer stays as it is ---- */

/* The value with the casts and brackets around it. */
static Span with_casts(const Tokens *tokens, Span value)
{
    for (;;) {
        int before = value.begin - 1, callee = expression_callee(tokens, before);
        bool is_enclosed = token_is(tokens, before, "(") && token_is(tokens, value.end, ")");
        int opener = token_before(tokens, before) + 1;
        if (token_is(tokens, before, ")") && !token_is(tokens, opener - 1, "if while for"))
            value.begin = opener;
        else if (is_enclosed && token_is(tokens, callee, "static_cast reinterpret_cast"))
            value = (Span){callee, value.end + 1};
        else if (is_enclosed && (callee == NO_TOKEN || token_is(tokens, callee, "return")))
            value = (Span){before, value.end + 1};
        else
            return value;
    }
}

/* Whether another address into the block may be made from the value: by arithmetic, or by a
 * function that it is passed to. */
static bool is_shifted(const Tokens *tokens, Span value)
{
    if (token_is(tokens, value.end, "+ - & | += -= &= |= ++ --") ||
        token_is(tokens, value.begin - 1, "+ - | ++ --") ||
        (token_is(tokens, value.begin - 1, "&") && token_is(tokens, value.end, "[")))
        return true;
    int callee = expression_callee(tokens, token_at(tokens, value.begin)->parent);
    if (callee == NO_TOKEN || !token_is(tokens, value.begin - 1, "( ,") ||
        token_is(tokens, callee, "if while memset realloc"))
        return false;
    Span call = with_casts(tokens, expression_call(tokens, callee));
    return token_is(tokens, call.begin - 1, "= return") ||
           strcasestr(token_at(tokens, callee)->text, "align");
}

static bool is_untyped(const Lvalue *place)
{
    Dwarf_Die target = target_of(place->type);
    Dwarf_Word bytes = 0;
    if (type_kind(place->type) != TYPE_POINTER)
        return false;
    return type_kind(target) == TYPE_UNKNOWN ||
           (type_kind(target) == TYPE_SCALAR && dwarf_aggregate_size(&target, &bytes) == 0 &&
            bytes == 1);
}

/* Follows an untyped pointer through its function. Returns no place where it may be shifted, or
 * gets two types; else the place that gives it a type, or failing that the given one. */
static Lvalue follow_untyped(const SourceScope *scope, Lvalue place, Span statement)
{
    const Tokens *tokens = scope->tokens;
    const char *aliases[MAX_ALIASES + 1] = {place.root};
    size_t count = 1;
    for (int at = statement.end; at < scope->body.end; at++) {
        if (!g_strv_contains(aliases, token_at(tokens, at)->text) ||
            token_is(tokens, at, "return") || token_is(tokens, at - 1, ". ->"))
            continue;
        Span value = with_casts(tokens, (Span){at - token_is(tokens, at - 1, "*"), at + 1});
        if (is_shifted(tokens, value))
            return (Lvalue){0};
        Lvalue other = token_is(tokens, value.end, "; , )")
                           ? expression_destination(scope, value, 0)
                           : (Lvalue){0};
        if (type_kind(other.type) == TYPE_POINTER && !is_untyped(&other)) {
            if (!is_untyped(&place) &&
                type_innermost(place.type).addr != type_innermost(other.type).addr)
                return (Lvalue){0};
            place = other;
        } else if (other.root && !g_strv_contains(aliases, other.root)) {
            if (count == MAX_ALIASES)
                return (Lvalue){0};
            aliases[count++] = other.root;
        }
    }
    return place;
}

/* ---- The languages ---- */

static int find_word(const Tokens *tokens, Span span, const char *word)
{
    for (int at = span.begin; at < span.end; at++) {
        if (g_str_equal(token_at(tokens, at)->text, word))
            return at;
    }
    return NO_TOKEN;
}

static BlockContent content_in_c_family(const SourceScope *scope, const SourceFrame *frame,
                                        const Delivery *delivery, const Receipt *receipt,
                                        const Handover *handover)
{
    const Tokens *tokens = scope->tokens;
    Lvalue place = receipt->place;
    int callee = find_word(tokens, receipt->statement, delivery->callee);
    if (token_is(tokens, callee, "new") && !token_is(tokens, callee - 1, "operator")) {
        Span rest = {callee, receipt->statement.end};
        return content_of_new(place.type,
                              token_is(tokens, tokens_search(tokens, rest, "[ , ;"), "["));
    }
    if (delivery->route == ROUTE_RESULT && callee != NO_TOKEN &&
        is_shifted(tokens, with_casts(tokens, expression_call(tokens, callee))))
        return CONTENT_UNKNOWN;
    if (place.is_indirect)
        place.type = target_of(place.type);
    if (is_untyped(&place) && path_is_whole(place.path))
        place = follow_untyped(scope, place, receipt->statement);
    if (!is_untyped(&place))
        return content_by_size(scope, frame, &place, receipt->statement);
    bool is_handed_on = handover->handover == NP__TRAIL_STEP__HANDOVER__WHOLE &&
                        path_is_whole(handover->path) && handover->delivery.route != ROUTE_OBJECT;
    return (BlockContent){.is_decided = !is_handed_on};
}

/* An assignment, or an ALLOCATE with a source, also allocates the components of its elements. */
static BlockContent content_in_fortran(const Tokens *tokens, const Receipt *receipt)
{
    Span statement = receipt->statement;
    if (!token_is(tokens, statement.begin, "allocate"))
        return CONTENT_UNKNOWN;
    for (int at = statement.begin; at < statement.end; at++) {
        if (token_is(tokens, at, "source") && token_is(tokens, at + 1, "="))
            return CONTENT_UNKNOWN;
    }
    return holding(target_of(receipt->place.type), NP__BLOCK_TYPE__SHAPE__ARRAY);
}

BlockContent block_content_in_source(const Tokens *tokens, const SourceFrame *frame,
                                     const Delivery *delivery, const Receipt *receipt,
                                     const Handover *handover)
{
    if (!receipt->place.root || tokens->syntax == SYNTAX_RUST)
        return CONTENT_UNKNOWN;
    if (tokens->syntax == SYNTAX_FORTRAN)
        return content_in_fortran(tokens, receipt);
    SourceScope scope = {tokens, frame->scope, receipt->body};
    return content_in_c_family(&scope, frame, delivery, receipt, handover);
}

bool allocator_takes_padded_sizes(const char *allocator)
{
    return strstr(allocator, "align") || g_str_equal(allocator, "mmap");
}
