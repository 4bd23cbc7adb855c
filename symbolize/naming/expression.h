/* The shapes of expressions in C, C++ and Rust, and where a value goes within its statement. */
#pragma once

#include "symbolize/naming/lvalue.h"

typedef enum {
    VALUE_POINTER = 1 << 0,   /* arithmetic on it still leads into the block */
    VALUE_TEMPORARY = 1 << 1, /* nothing else holds it, so what is made from it takes it over */
    VALUE_COPIED = 1 << 2,    /* a C++ object, of which an assignment makes another */
} ValueTrait;

/* The statement that the token is in, without its ";" and without a leading `if (...)`. */
Span expression_statement(const Tokens *tokens, int at);

/* Whether the token is the curly bracket that begins the body of a C++ lambda. */
bool expression_opens_lambda(const Tokens *tokens, int opener);

/* The first token of the operand that ends before `end`, such as `a.b[i]` or `std::move`. */
int expression_operand_begin(const Tokens *tokens, int end);

/* The bracket with the arguments of the function that is named at that token, or NO_TOKEN. */
int expression_arguments(const Tokens *tokens, int name);

/* The call, `new` or operator that is named at that token, with its object and arguments. */
Span expression_call(const Tokens *tokens, int name);

/* The name before a bracket and any template arguments, or NO_TOKEN. */
int expression_callee(const Tokens *tokens, int opener);

/* What stands left of the "=" at that token, also in a declaration. */
Lvalue expression_assigned(const SourceScope *scope, int equals);

/* The variable or member that the name declares or initialises, as in `T name(...)`. */
Lvalue expression_declared(const SourceScope *scope, int name);

/* The place that the value of the span is assigned to or returned in. `traits` are ValueTraits. */
Lvalue expression_destination(const SourceScope *scope, Span value, unsigned traits);
