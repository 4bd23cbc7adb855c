#include "cli/output/progress_bar.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

enum { BAR_WIDTH = 30, QUIET_START_MS = 300, REDRAW_MS = 100 };

ProgressBar progress_bar_start(void)
{
    return (ProgressBar){.is_terminal = isatty(STDERR_FILENO),
                         .next_draw_ns = clock_now_ns() + QUIET_START_MS * NS_PER_MS};
}

void progress_bar_draw(void *context, double done)
{
    ProgressBar *bar = context;
    uint64_t now_ns = clock_now_ns();
    if (!bar->is_terminal || now_ns < bar->next_draw_ns)
        return;
    bar->next_draw_ns = now_ns + REDRAW_MS * NS_PER_MS;
    bar->is_drawn = true;
    char text[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        text[i] = i < done * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\rnumaprof: reading [%s] %3.0f%%", text, 100 * done);
}

void progress_bar_erase(ProgressBar *bar)
{
    if (bar->is_drawn)
        fputs("\r\033[K", stderr);
    bar->is_drawn = false;
}
