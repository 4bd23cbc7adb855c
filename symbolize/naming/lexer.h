/* Cuts source text into tokens. Any text is accepted, whether or not it compiles. */
#pragma once

#include "symbolize/naming/tokens.h"

/* C, C++ and Rust. */
void lex_c_family(Tokens *tokens, const char *text);

void lex_fortran(Tokens *tokens, const char *text, const char *path);
