#include "cli/output/status_line.h"

#include <glib.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"

#define REDRAW_EVERY_NS (250 * NS_PER_MS)

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define ERASE_TO_END "\033[K"
#define GO_TO_ROW "\033[%u;1H"
#define SCROLL_ONLY_DOWN_TO_ROW "\033[1;%ur"
#define SCROLL_ALL "\033[r"
#define STEP_DOWN_AND_BACK "\033D\033M" /* scrolls if the cursor is in the last row */

enum { USUAL_COLUMNS = 80, MIN_ROWS = 5 };

bool status_line_due(StatusLine *line)
{
    uint64_t now_ns = clock_now_ns();
    if (now_ns < line->due_ns)
        return false;
    bool is_first_call = line->due_ns == 0;
    line->due_ns = now_ns + REDRAW_EVERY_NS;
    return !is_first_call && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static bool may_draw(const StatusLine *line)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return false;
    /* A command that has left line mode, such as an editor, has the whole screen. */
    struct termios modes;
    return !line->shares_terminal ||
           (tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON));
}

void status_line_draw(StatusLine *line, const char *text)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int width = (size.ws_col > 1 ? size.ws_col : USUAL_COLUMNS) - 1;
    unsigned row = line->shares_terminal && size.ws_row >= MIN_ROWS ? size.ws_row : 0;
    bool allowed = may_draw(line);
    if (!allowed || row != line->reserved_row)
        status_line_hide(line);
    if (!allowed)
        return;

    if (row && !line->shown)
        fprintf(stderr, STEP_DOWN_AND_BACK SAVE_CURSOR SCROLL_ONLY_DOWN_TO_ROW RESTORE_CURSOR,
                row - 1);
    if (row)
        fprintf(stderr, SAVE_CURSOR GO_TO_ROW "%.*s" ERASE_TO_END RESTORE_CURSOR, row, width, text);
    else
        fprintf(stderr, "\r%.*s" ERASE_TO_END "\r", width, text);
    line->reserved_row = row;
    line->shown = true;
}

void status_line_hide(StatusLine *line)
{
    if (line->shown && line->reserved_row)
        fprintf(stderr, SAVE_CURSOR SCROLL_ALL GO_TO_ROW ERASE_TO_END RESTORE_CURSOR,
                line->reserved_row);
    else if (line->shown)
        fputs(ERASE_TO_END, stderr);
    line->shown = false;
    line->reserved_row = 0;
}
