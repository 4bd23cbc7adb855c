#include "cli/placing/apply/undo_file.h"

#include <glib/gstdio.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/page.h"

/* A home folder may be shared among hosts. */
static char *folder_path(void)
{
    return g_build_filename(g_get_user_state_dir(), "numaprof", "undo", g_get_host_name(), NULL);
}

static char *file_name(const MovedProcess *process)
{
    return g_strdup_printf("%u-%" PRIu64, process->pid, process->start_ticks);
}

static char *file_path(const MovedProcess *process)
{
    g_autofree char *folder = folder_path();
    g_autofree char *name = file_name(process);
    return g_build_filename(folder, name, NULL);
}

static void remove_outdated(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        char *rest;
        MovedProcess process = {(uint32_t)g_ascii_strtoull(name, &rest, 10)};
        process.start_ticks = *rest == '-' ? g_ascii_strtoull(rest + 1, NULL, 10) : 0;
        if (process.start_ticks != process_start_ticks(process.pid))
            undo_file_remove(&process);
    }
}

bool undo_file_write(const MovedProcess *process, const GArray *moves, GError **error)
{
    g_autofree char *folder = folder_path();
    g_autofree char *path = file_path(process);
    g_autoptr(GError) cause = NULL;
    g_mkdir_with_parents(folder, 0700);
    remove_outdated(folder);
    return g_file_set_contents(path, moves->data, (gssize)(moves->len * sizeof(Move)), &cause) ||
           error_set(error, ERROR_IO,
                     "nothing was moved, because it could not be undone: %s.\n"
                     "  Set XDG_STATE_HOME to a folder that you can write to.",
                     cause->message);
}

GArray *undo_file_read(const MovedProcess *process, GError **error)
{
    g_autofree char *path = file_path(process);
    g_autofree Move *made = NULL;
    size_t bytes;
    if (!g_file_get_contents(path, (char **)&made, &bytes, NULL)) {
        error_set(error, ERROR_NOT_FOUND,
                  "there is nothing to undo: you have not moved the pages of process %u, or have "
                  "undone it already.",
                  process->pid);
        return NULL;
    }
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(Move));
    for (const Move *move = made; move < made + bytes / sizeof(Move); move++) {
        Goal goal = {move->start, move->end, {1, {{move->from_node, 1}}}};
        if (bytes % sizeof(Move) || (move->start | move->end) % BASE_PAGE_BYTES ||
            move->from_node > PLAN_MAX_NODE) {
            error_set(error, ERROR_DAMAGED, "%s is damaged, so nothing was moved.", path);
            return NULL;
        }
        if (!moves_add(moves, process, &goal, error))
            return NULL;
    }
    return g_steal_pointer(&moves);
}

void undo_file_remove(const MovedProcess *process)
{
    g_autofree char *path = file_path(process);
    g_unlink(path);
}
