#include "symbolize/naming/lexer.h"

#include <string.h>

enum { MAX_CONDITIONALS = 64, FIXED_FORM_MARGIN = 6 };

typedef struct {
    Tokens *tokens;
    const char *at;
    const char *line_start;
    uint32_t line;
    const char *last_end; /* of the token before */
    int open;             /* the innermost open bracket */
    int open_at_if[MAX_CONDITIONALS];
    unsigned conditionals;
    bool has_pragma; /* since the last token */
} Lexer;

static Lexer lexer_make(Tokens *tokens, const char *text)
{
    return (Lexer){tokens, text, text, .line = 1, .last_end = text, .open = NO_TOKEN};
}

static void move_to(Lexer *lexer, const char *to)
{
    for (; lexer->at < to; lexer->at++) {
        if (*lexer->at == '\n') {
            lexer->line++;
            lexer->line_start = lexer->at + 1;
        }
    }
}

static bool is_name_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || (byte & 0x80);
}

static void add_token(Lexer *lexer, const char *text, size_t bytes)
{
    GArray *all = lexer->tokens->all;
    int index = (int)all->len;
    Token token = {
        .text = g_string_chunk_insert_len(lexer->tokens->strings, text, (gssize)bytes),
        .line = lexer->line,
        .last_line = lexer->line,
        .column = (uint32_t)(lexer->at - lexer->line_start) + 1,
        .partner = NO_TOKEN,
        .parent = lexer->open,
        .follows_pragma = lexer->has_pragma,
        .is_name = is_name_byte(*text) && !g_ascii_isdigit(*text) && is_name_byte(text[bytes - 1]),
        .follows_space = lexer->at != lexer->last_end,
    };
    lexer->has_pragma = false;
    if (strchr("([{", *text)) {
        lexer->open = index;
    } else if (strchr(")]}", *text) && lexer->open != NO_TOKEN) {
        Token *opener = &g_array_index(all, Token, lexer->open);
        opener->partner = index;
        token.partner = lexer->open;
        token.parent = lexer->open = opener->parent;
    }
    g_array_append_val(all, token);
}

static void take_token(Lexer *lexer, const char *end)
{
    add_token(lexer, lexer->at, (size_t)(end - lexer->at));
    move_to(lexer, end);
    lexer->last_end = end;
}

static const char *after(const char *text, const char *mark)
{
    const char *found = strstr(text, mark);
    return found ? found + strlen(mark) : text + strlen(text);
}

static const char *end_of_name(const char *at)
{
    while (is_name_byte(*at))
        at++;
    return at;
}

/* ">>" stays two tokens, since it may close two templates. */
static const char *end_of_operator(const char *at)
{
    static const char pairs[] = "->::==!=<=>=&&||+=-=*=/=|=&=^=%=++--<<=>";
    for (const char *pair = pairs; *pair; pair += 2) {
        if (pair[0] == at[0] && pair[1] == at[1])
            return at + 2;
    }
    return at + 1;
}

/* The branches of a conditional may each open or close the same bracket. */
static void skip_directive(Lexer *lexer)
{
    const char *word = lexer->at + 1 + strspn(lexer->at + 1, " \t");
    lexer->has_pragma |= g_str_has_prefix(word, "pragma");
    if (g_str_has_prefix(word, "if"))
        lexer->open_at_if[lexer->conditionals++ % MAX_CONDITIONALS] = lexer->open;
    else if (g_str_has_prefix(word, "el") && lexer->conditionals > 0)
        lexer->open = lexer->open_at_if[(lexer->conditionals - 1) % MAX_CONDITIONALS];
    else if (g_str_has_prefix(word, "endif") && lexer->conditionals > 0)
        lexer->conditionals--;
    const char *end = word;
    while (*end && *end != '\n') {
        if (g_str_has_prefix(end, "/*"))
            end = after(end + 2, "*/");
        else if (g_str_has_prefix(end, "//"))
            end += strcspn(end, "\n");
        else
            end = g_str_has_prefix(end, "\\\n") || g_str_has_prefix(end, "\\\r\n")
                      ? after(end, "\n")
                      : end + 1;
    }
    move_to(lexer, end);
}

/* Only in Rust does a string go on over the end of its line. */
static const char *end_of_string(const char *at, Syntax syntax)
{
    const char *end = at + 1;
    while (*end && *end != *at && (*end != '\n' || syntax == SYNTAX_RUST))
        end += *end == '\\' && end[1] && syntax != SYNTAX_FORTRAN ? 2 : 1;
    return end + (*end == *at);
}

/* R"x(...)x" in C++ and r#"..."# in Rust. NULL where the name at `at` begins neither. */
static const char *end_of_raw_string(const char *at, Syntax syntax)
{
    g_autofree char *mark = NULL;
    const char *body = NULL;
    if (syntax == SYNTAX_CXX && g_str_has_prefix(at, "R\"")) {
        body = at + 2 + strcspn(at + 2, "(\n");
        mark = g_strdup_printf(")%.*s\"", (int)(body - at - 2), at + 2);
    } else if (syntax == SYNTAX_RUST && *at == 'r' && at[1 + strspn(at + 1, "#")] == '"') {
        body = at + 2 + strspn(at + 1, "#");
        mark = g_strdup_printf("\"%.*s", (int)(body - at - 2), at + 1);
    }
    return mark ? after(body, mark) : NULL;
}

static const char *end_of_c_token(const char *at, Syntax syntax)
{
    const char *end = end_of_raw_string(at, syntax);
    if (end)
        return end;
    if (*at == '\'' && syntax == SYNTAX_RUST && is_name_byte(at[1]) && *end_of_name(at + 1) != '\'')
        return end_of_name(at + 1); /* a lifetime */
    if (*at == '"' || *at == '\'')
        return end_of_string(at, syntax);
    if (!is_name_byte(*at))
        return end_of_operator(at);
    end = end_of_name(at);
    while (g_ascii_isdigit(*at) && (*end == '.' || *end == '\'') && g_ascii_isdigit(end[1]))
        end = end_of_name(end + 1);
    return end;
}

static void skip_comment(Lexer *lexer)
{
    GArray *all = lexer->tokens->all;
    Token *last = all->len > 0 ? &g_array_index(all, Token, all->len - 1) : NULL;
    bool is_behind_token = last && last->last_line == lexer->line;
    move_to(lexer, after(lexer->at + 2, "*/"));
    if (is_behind_token)
        last->last_line = lexer->line;
}

void lex_c_family(Tokens *tokens, const char *text)
{
    Lexer lexer = lexer_make(tokens, text);
    while (*lexer.at) {
        const char *at = lexer.at;
        if (g_ascii_isspace(*at) || *at == '\\' || *at == '\v')
            move_to(&lexer, at + 1);
        else if (at[0] == '/' && at[1] == '/')
            move_to(&lexer, at + strcspn(at, "\n"));
        else if (at[0] == '/' && at[1] == '*')
            skip_comment(&lexer);
        else if (*at == '#' && tokens->syntax != SYNTAX_RUST)
            skip_directive(&lexer);
        else
            take_token(&lexer, end_of_c_token(at, tokens->syntax));
    }
}

static void end_statement(Lexer *lexer)
{
    int last = (int)lexer->tokens->all->len - 1;
    Token end = *token_at(lexer->tokens, last);
    if (!token_is(lexer->tokens, last, ";")) {
        end = (Token){";", end.line, end.line, UINT32_MAX, NO_TOKEN, NO_TOKEN};
        g_array_append_val(lexer->tokens->all, end);
    }
    lexer->open = NO_TOKEN;
}

/* Takes the tokens up to the end of the line, and returns whether it ends in "&". */
static bool take_fortran_line(Lexer *lexer)
{
    bool goes_on = false;
    for (const char *at; *(at = lexer->at) && *at != '\n' && *at != '!';) {
        if (g_ascii_isspace(*at) || *at == '&') {
            goes_on |= *at == '&';
            lexer->at++;
            continue;
        }
        goes_on = false;
        if (*at == '"' || *at == '\'')
            take_token(lexer, end_of_string(at, SYNTAX_FORTRAN));
        else
            take_token(lexer, is_name_byte(*at) ? end_of_name(at) : end_of_operator(at));
    }
    return goes_on;
}

/* Steps over the columns of the label and the mark, and returns whether that marks a continuation.
 */
static bool skip_fixed_margin(Lexer *lexer)
{
    size_t label = strspn(lexer->at, " 0123456789");
    bool has_tab = label < FIXED_FORM_MARGIN && lexer->at[label] == '\t';
    if (!has_tab && label < FIXED_FORM_MARGIN - 1)
        return false;
    const char *mark = lexer->at + (has_tab ? label + 1 : FIXED_FORM_MARGIN - 1);
    bool continues = has_tab ? g_ascii_isdigit(*mark) : g_ascii_isgraph(*mark) && *mark != '0';
    lexer->at = mark + continues;
    return continues;
}

void lex_fortran(Tokens *tokens, const char *text, const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    bool is_fixed = g_str_has_suffix(lower, ".f") || g_str_has_suffix(lower, ".for") ||
                    g_str_has_suffix(lower, ".ftn") || g_str_has_suffix(lower, ".f77");
    bool goes_on = false;
    for (Lexer lexer = lexer_make(tokens, text); *lexer.at;
         move_to(&lexer, after(lexer.at, "\n"))) {
        char first = lexer.at[strspn(lexer.at, " \t\r")];
        if (strchr("!\n", first) || *lexer.at == '#' || (is_fixed && strchr("cC*", *lexer.at)))
            continue;
        if (!(is_fixed && skip_fixed_margin(&lexer)) && !goes_on)
            end_statement(&lexer);
        goes_on = take_fortran_line(&lexer);
    }
}
