/* A bar on stderr that shows how far the reading is. It appears on terminals only, and only when
 * the reading takes a while. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool is_terminal;
    bool is_drawn;
    uint64_t next_draw_ns;
} ProgressBar;

ProgressBar progress_bar_start(void);

/* A callback: `context` is the bar, and `done` runs from 0 to 1. */
void progress_bar_draw(void *context, double done);

void progress_bar_erase(ProgressBar *bar);
