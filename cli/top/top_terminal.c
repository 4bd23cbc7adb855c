#include "cli/top/top_terminal.h"

#include <curses.h>
#include <unistd.h>

#include "base/error.h"
#include "base/safe_text.h"
#include "cli/output/text.h"

enum { ESCAPE_KEY = 27, ESCAPE_DELAY_MS = 50, TITLE_ROWS = 1, HELP_ROWS = 1 };

struct TopTerminal {
    SCREEN *screen;
    Model *model; /* NULL until the first interval is over */
    GArray *processes;
    uint32_t selected_pid;
    bool in_process;
    bool paused;
    bool cumulative;
    double interval_s;
};

bool top_terminal_check(GError **error)
{
    return (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) ||
           error_set(error, ERROR_USAGE,
                     "top needs a terminal.\n"
                     "  In a script, use:  numaprof attach PID --duration 5 && numaprof report");
}

/* Fills the row, and cuts the text where the row ends. */
static void draw_line(int row, attr_t attributes, const char *text)
{
    int columns = 0;
    const char *end = text;
    for (; *end; end = g_utf8_next_char(end)) {
        gunichar character = g_utf8_get_char(end);
        /* Outside a UTF-8 locale ncurses spells out each byte in up to four columns. */
        int width = !g_get_charset(NULL) && character > 127 ? 4 * g_unichar_to_utf8(character, NULL)
                                                            : 1 + g_unichar_iswide(character);
        if (columns + width > COLS)
            break;
        columns += width;
    }
    attrset(attributes);
    mvhline(row, 0, ' ' | attributes, COLS);
    mvaddnstr(row, 0, text, (int)(end - text));
}

static const char *name_of(const Model *model, uint32_t pid)
{
    for (size_t i = model->threads.count; i-- > 0;) {
        if (model->threads.at[i].tid == pid)
            return model->threads.at[i].name;
    }
    return "process";
}

static char *title_of(const TopTerminal *terminal)
{
    const Model *model = terminal->model;
    g_autoptr(GString) title = g_string_new("numaprof top: ");
    if (!model)
        return g_strconcat(title->str, "sampling...", NULL);
    if (terminal->in_process)
        g_string_append_printf(title, "%s (%u), ", name_of(model, terminal->selected_pid),
                               terminal->selected_pid);
    g_string_append_printf(title, "%s sampler, ", model->sampler);
    if (terminal->cumulative)
        g_string_append(title, "adding up");
    else
        g_string_append_printf(title, "every %g s", terminal->interval_s);
    double lost = model_losses(model);
    if (lost > 0)
        g_string_append_printf(title, ", %s records lost", format_count(lost).text);
    if (terminal->paused)
        g_string_append(title, ", paused");
    return safe_text_line(title->str);
}

static void draw_body(const TopTerminal *terminal)
{
    static const attr_t attributes[] = {
        [LINE_PLAIN] = A_NORMAL, [LINE_HEADING] = A_BOLD, [LINE_SELECTED] = A_REVERSE};
    unsigned rows = (unsigned)MAX(LINES - TITLE_ROWS - HELP_ROWS, 0);
    g_autoptr(GArray) lines =
        terminal->in_process ? top_screen_process(terminal->model, terminal->selected_pid, rows)
                             : top_screen_processes(terminal->model, terminal->processes,
                                                    terminal->selected_pid, rows);
    for (guint i = 0; i < lines->len; i++) {
        const ScreenLine *line = &g_array_index(lines, ScreenLine, i);
        draw_line(TITLE_ROWS + (int)i, attributes[line->style], line->text);
    }
}

static void draw(const TopTerminal *terminal)
{
    erase();
    if (terminal->model)
        draw_body(terminal);
    draw_line(LINES - 1, A_DIM,
              terminal->in_process
                  ? "Left: all processes   c: add up   p: pause   q: quit"
                  : "Up, Down: choose   Enter: threads and sites   c: add up   p: pause   q: quit");
    g_autofree char *title = title_of(terminal);
    draw_line(0, A_BOLD, title);
    refresh();
}

TopTerminal *top_terminal_new(uint32_t pid, double interval_s, GError **error)
{
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen) {
        error_set(error, ERROR_UNSUPPORTED,
                  "ncurses does not know this terminal.\n  Try:  TERM=xterm numaprof top");
        return NULL;
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    TopTerminal *terminal = g_new(TopTerminal, 1);
    *terminal = (TopTerminal){screen, .selected_pid = pid, .in_process = pid != 0,
                              .interval_s = interval_s};
    draw(terminal);
    return terminal;
}

/* A selection that has left the list goes to the top. */
static void move_selection(TopTerminal *terminal, int step)
{
    const GArray *processes = terminal->processes;
    if (terminal->in_process || !processes || processes->len == 0)
        return;
    int index = 0;
    for (guint i = 0; i < processes->len; i++) {
        if (g_array_index(processes, TopProcess, i).pid == terminal->selected_pid)
            index = CLAMP((int)i + step, 0, (int)processes->len - 1);
    }
    terminal->selected_pid = g_array_index(processes, TopProcess, index).pid;
}

void top_terminal_show(TopTerminal *terminal, Model *model)
{
    g_clear_pointer(&terminal->processes, g_array_unref);
    g_clear_pointer(&terminal->model, model_free);
    terminal->model = model;
    terminal->processes = top_processes(model);
    move_selection(terminal, 0);
    draw(terminal);
}

static void take_key(TopTerminal *terminal, int key)
{
    switch (key) {
    case KEY_UP:
    case 'k':
        move_selection(terminal, -1);
        break;
    case KEY_DOWN:
    case 'j':
        move_selection(terminal, 1);
        break;
    case KEY_ENTER:
    case KEY_RIGHT:
    case '\n':
        terminal->in_process = terminal->selected_pid != 0;
        break;
    case KEY_LEFT:
    case KEY_BACKSPACE:
    case ESCAPE_KEY:
        terminal->in_process = false;
        move_selection(terminal, 0);
        break;
    case 'c':
        terminal->cumulative = !terminal->cumulative;
        break;
    case 'p':
    case ' ':
        terminal->paused = !terminal->paused;
        break;
    default:
        break;
    }
}

bool top_terminal_take_keys(TopTerminal *terminal)
{
    for (int key; (key = getch()) != ERR;) {
        if (key == 'q')
            return false;
        take_key(terminal, key);
        draw(terminal);
    }
    return true;
}

bool top_terminal_is_paused(const TopTerminal *terminal)
{
    return terminal->paused;
}

bool top_terminal_is_cumulative(const TopTerminal *terminal)
{
    return terminal->cumulative;
}

void top_terminal_free(TopTerminal *terminal)
{
    if (!terminal)
        return;
    endwin();
    delscreen(terminal->screen);
    g_clear_pointer(&terminal->processes, g_array_unref);
    g_clear_pointer(&terminal->model, model_free);
    g_free(terminal);
}
