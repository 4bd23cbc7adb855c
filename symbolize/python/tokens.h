/* Cuts Python source into tokens, as far as it takes to see its statements and brackets. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    PYTHON_WORD, /* a name, a keyword or a number */
    PYTHON_STRING,
    PYTHON_SIGN,
    PYTHON_OPEN,
    PYTHON_CLOSE,
    PYTHON_END, /* of a statement */
} PythonTokenKind;

/* Lines count from 1, and columns count bytes from 0, as they do in CPython. */
typedef struct {
    int line;
    int column;
} PythonPosition;

typedef struct {
    PythonTokenKind kind;
    int depth; /* the number of brackets around it */
    PythonPosition start;
    PythonPosition end;
    const char *text;
    size_t length;
} PythonToken;

/* The tokens point into the text. The first and the last are ends. */
GArray *python_tokenize(const char *text);

/* Whether the token is one of the words, which have spaces between them. */
bool python_token_is(const PythonToken *token, const char *words);
