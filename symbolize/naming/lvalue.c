#include "symbolize/naming/lvalue.h"

#include <string.h>

enum { MAX_PLACE_TOKENS = 64 };

static const char *replaced(const char *text, const char *from, size_t bytes, const char *with)
{
    g_autofree char *result =
        g_strdup_printf("%.*s%s%s", (int)(from - text), text, with, from + bytes);
    return g_intern_string(result);
}

const char *path_apply(const char *path, const char *expression)
{
    const char *hole = strchr(path, '@');
    if (!hole)
        return path;
    bool is_dereferenced = hole > path && hole[-1] == '*';
    bool has_postfix = hole[1] && hole[1] != ')';
    if (*expression == '&' && (hole > path || has_postfix)) {
        g_autofree char *dotted = g_strconcat(expression + 1, ".", NULL);
        if (g_str_has_prefix(hole, "@->"))
            return replaced(path, hole, strlen("@->"), dotted);
        if (is_dereferenced && hole - path >= 2 && hole[-2] == '(' && hole[1] == ')')
            return replaced(path, hole - 2, strlen("(*@)"), expression + 1);
        return replaced(path, hole - is_dereferenced, 1 + is_dereferenced, expression + 1);
    }
    if (hole > path && hole[-1] == '&' && *expression == '*' && !has_postfix)
        return replaced(path, hole - 1, strlen("&@"), expression + 1);
    g_autofree char *wrapped = g_strconcat("(", expression, ")", NULL);
    return replaced(path, hole, 1, *expression == '*' && has_postfix ? wrapped : expression);
}

const char *path_without_subscripts(const char *path, Syntax syntax)
{
    const char *brackets = syntax == SYNTAX_FORTRAN ? "()" : "[]";
    g_autoptr(GString) result = g_string_new(NULL);
    int depth = 0;
    for (const char *at = path; *at; at++) {
        depth -= *at == brackets[1];
        if (depth <= 0)
            g_string_append_c(result, *at);
        depth += *at == brackets[0];
    }
    while (g_str_has_suffix(result->str, brackets))
        g_string_truncate(result, result->len - 2);
    return g_intern_string(result->str);
}

bool path_is_whole(const char *path)
{
    const char *bare = path_without_subscripts(path, SYNTAX_C);
    return bare[strspn(bare, "@&*()")] == '\0';
}

Lvalue lvalue_extend(Lvalue place, const char *path)
{
    if (place.root && !g_str_equal(path, "@")) {
        place.path = path_apply(path, place.path);
        place.type = (Dwarf_Die){0};
    }
    return place;
}

const char *lvalue_path_within(const Lvalue *outer, const Lvalue *inner)
{
    if (!outer->root || !inner->root || g_ascii_strcasecmp(outer->root, inner->root) != 0)
        return NULL;
    const char *found = strstr(inner->path, outer->path);
    size_t bytes = strlen(outer->path);
    if (!found || g_ascii_isalnum(found[bytes]) || found[bytes] == '_')
        return NULL;
    return replaced(inner->path, found, bytes, "@");
}

const char *lvalue_name(const Lvalue *place, const char *path)
{
    if (!place->root)
        return NULL;
    const char *name = path_apply(path_apply(path, place->path), place->root);
    name += strspn(name, "&*");
    const char *const silent[] = {ROOT_OBJECT, ROOT_RESULT};
    for (size_t i = 0; i < G_N_ELEMENTS(silent); i++) {
        const char *root = g_str_equal(place->root, silent[i]) ? strstr(name, silent[i]) : NULL;
        if (!root)
            continue;
        size_t bytes = strlen(silent[i]);
        size_t link = strspn(root + bytes, "->.%");
        return link > 0 ? replaced(name, root, bytes + link, "") : NULL;
    }
    return g_intern_string(name);
}

Lvalue lvalue_of_result(const SourceScope *scope, const char *path)
{
    Dwarf_Die function = scope->function;
    return lvalue_extend((Lvalue){ROOT_RESULT, "@", .type = die_type(&function)}, path);
}

Lvalue lvalue_of_object(const SourceScope *scope)
{
    Dwarf_Die function = scope->function;
    Declaration object = function_find(&function, scope->variables, ROOT_OBJECT, 0);
    return object.storage == STORAGE_PARAMETER
               ? (Lvalue){ROOT_OBJECT, "@", object, object.type, true}
               : (Lvalue){0};
}

static Dwarf_Die without_reference(Dwarf_Die type)
{
    return type_kind(type) == TYPE_REFERENCE && dwarf_peel_type(&type, &type) == 0 ? die_type(&type)
                                                                                   : type;
}

/* The type of an element, or of what a pointer points to. */
static Dwarf_Die element_type(Dwarf_Die type)
{
    TypeKind kind = type_kind(type);
    return (kind == TYPE_POINTER || kind == TYPE_ARRAY) && dwarf_peel_type(&type, &type) == 0
               ? die_type(&type)
               : (Dwarf_Die){0};
}

static const char *text_of(const Tokens *tokens, const char *before, Span span, const char *after)
{
    g_autoptr(GString) text = g_string_new(before);
    tokens_append(tokens, span, text);
    return g_intern_string(g_string_append(text, after)->str);
}

static Lvalue parse_variable(const SourceScope *scope, Span name)
{
    Dwarf_Die function = scope->function;
    const char *root = text_of(scope->tokens, "", name, "");
    Declaration declaration =
        function_find(&function, scope->variables, root, token_at(scope->tokens, name.begin)->line);
    Lvalue place = {root, "@", declaration};
    if (declaration.storage == STORAGE_MEMBER)
        place = lvalue_extend(lvalue_of_object(scope), text_of(scope->tokens, "@->", name, ""));
    place.is_indirect = false;
    place.type = without_reference(declaration.type);
    return place;
}

static Lvalue parse_inside(const SourceScope *scope, int opener)
{
    return lvalue_parse(scope, (Span){opener + 1, token_after(scope->tokens, opener) - 1});
}

/* A variable, a place in brackets, or an accessor macro around one. Sets `*next` to after it. */
static Lvalue parse_primary(const SourceScope *scope, Span span, int *next)
{
    const Tokens *tokens = scope->tokens;
    *next = token_after(tokens, span.begin);
    if (token_is(tokens, span.begin, "("))
        return parse_inside(scope, span.begin);
    if (!token_at(tokens, span.begin)->is_name ||
        (tokens->syntax == SYNTAX_CXX && token_is(tokens, span.begin, "auto")))
        return (Lvalue){0};
    while (token_is(tokens, *next, "::") && token_at(tokens, *next + 1)->is_name)
        *next += 2;
    Span name = {span.begin, *next};
    if (token_is(tokens, name.end - 1, "static_cast reinterpret_cast const_cast")) {
        int opener = token_after(tokens, name.end);
        *next = token_after(tokens, opener);
        return parse_inside(scope, opener);
    }
    Lvalue place = parse_variable(scope, name);
    if (place.declaration.storage != STORAGE_UNKNOWN || tokens->syntax == SYNTAX_FORTRAN ||
        !token_is(tokens, name.end, "("))
        return place;
    Lvalue argument = parse_inside(scope, name.end);
    if (!argument.root || type_kind(argument.type) == TYPE_SCALAR)
        return place;
    *next = token_after(tokens, name.end);
    return lvalue_extend(argument, text_of(tokens, "", name, "(@)"));
}

static Lvalue parse_postfixes(const SourceScope *scope, Lvalue place, Span span)
{
    const Tokens *tokens = scope->tokens;
    bool is_fortran = tokens->syntax == SYNTAX_FORTRAN;
    for (int at = span.begin, next; place.root && at < span.end; at = next) {
        Dwarf_Die type = {0};
        if (token_is(tokens, at, is_fortran ? "%" : ". ->")) {
            next = at + 2;
            type = type_member(place.type, token_at(tokens, at + 1)->text);
            g_autofree char *member =
                g_strconcat("@", token_at(tokens, at)->text, token_at(tokens, at + 1)->text, NULL);
            place = lvalue_extend(place, member);
        } else if (token_is(tokens, at, "( [")) {
            next = token_after(tokens, at);
            /* One entry describes all dimensions of an array. */
            while (type_kind(place.type) == TYPE_ARRAY && token_is(tokens, next, "["))
                next = token_after(tokens, next);
            type = is_fortran || token_is(tokens, at, "[") ? element_type(place.type) : type;
            place = lvalue_extend(place, text_of(tokens, "@", (Span){at, next}, ""));
        } else {
            return (Lvalue){0};
        }
        place.type = without_reference(type);
    }
    return place;
}

Lvalue lvalue_parse(const SourceScope *scope, Span span)
{
    const Tokens *tokens = scope->tokens;
    if (span.begin >= span.end || span.end - span.begin > MAX_PLACE_TOKENS)
        return (Lvalue){0};
    int second = token_after(tokens, span.begin);
    if (token_is(tokens, span.begin, "& *")) {
        bool is_address = token_is(tokens, span.begin, "&");
        Lvalue inner =
            lvalue_parse(scope, (Span){second + token_is(tokens, second, "mut"), span.end});
        Lvalue place = lvalue_extend(inner, is_address ? "&@" : "*@");
        place.type = is_address ? inner.type : element_type(inner.type);
        return place;
    }
    bool is_cast = token_is(tokens, span.begin, "(") && second < span.end &&
                   (token_at(tokens, second)->is_name || token_is(tokens, second, "( & *"));
    if (is_cast) {
        Lvalue place = lvalue_parse(scope, (Span){second, span.end});
        if (place.root && *place.path != '&')
            place.type = (Dwarf_Die){0};
        return place;
    }
    int next;
    Lvalue place = parse_primary(scope, span, &next);
    return parse_postfixes(scope, place, (Span){next, span.end});
}
