/* A line on the terminal that is redrawn in place. It does nothing where stderr is no terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool shares_terminal; /* a command writes there too, so the line keeps to a row of its own */
    bool shown;
    unsigned reserved_row; /* 0 for none */
    uint64_t due_ns;
} StatusLine;

/* Whether it is time to draw again. */
bool status_line_due(StatusLine *line);

/* The text is ASCII, and is cut to fit. */
void status_line_draw(StatusLine *line, const char *text);

/* Leaves the terminal as it was. */
void status_line_hide(StatusLine *line);
