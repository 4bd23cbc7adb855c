/* Tells from Python source where the array goes that an expression makes. */
#pragma once

#include "symbolize/python/tokens.h"

typedef struct {
    char *variable;   /* that the array is assigned to, or NULL */
    bool is_returned; /* by the statement, or later under that name */
    int last_line;    /* of the statement, or 0 where it shares a line with another */
    bool is_placed;   /* these two by the calls of numaprof.py that follow */
    bool has_page_size;
} PythonOutcome;

/* An expression that is not in the tokens has no variable, nor has a temporary. */
PythonOutcome python_follow_expression(const GArray *tokens, PythonPosition start,
                                       PythonPosition end);
