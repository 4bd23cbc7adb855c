#include "cli/placing/apply/moves.h"

#include <errno.h>
#include <numaif.h>
#include <string.h>

#include "base/error.h"
#include "base/page.h"
#include "cli/placing/host_nodes.h"

#define STEP_PAGES 1024
#define STEP_BYTES (STEP_PAGES * BASE_PAGE_BYTES)

uint64_t process_start_ticks(uint32_t pid)
{
    enum { START_TIME_AFTER_NAME = 20 };
    g_autofree char *path = g_strdup_printf("/proc/%u/stat", pid);
    g_autofree char *text = NULL;
    const char *name_end = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", -1);
    return g_strv_length(fields) > START_TIME_AFTER_NAME
               ? g_ascii_strtoull(fields[START_TIME_AFTER_NAME], NULL, 10)
               : 0;
}

static bool explain_failure(const MovedProcess *process, int cause, GError **error)
{
    if (cause == ESRCH || cause == EINVAL)
        return error_set(error, ERROR_NOT_FOUND, "there is no process %u, or it has ended.",
                         process->pid);
    if (cause == EPERM)
        return error_set(error, ERROR_PERMISSION,
                         "you may not move the pages of process %u.\n"
                         "  Run this as its user or as root. In a container, add the capability "
                         "SYS_NICE.",
                         process->pid);
    if (cause == EACCES || cause == ENODEV)
        return error_set(error, ERROR_FAILED,
                         "process %u may not use one of the nodes: it has no memory, or is outside "
                         "the process's cpuset.\n  See:  grep Mems_allowed_list /proc/%u/status",
                         process->pid, process->pid);
    return error_set_errno(error, cause, "cannot move the pages of process %u", process->pid);
}

bool moved_process_open(MovedProcess *process, uint32_t pid, GError **error)
{
    *process = (MovedProcess){pid, process_start_ticks(pid)};
    return move_pages((int)pid, 0, NULL, NULL, NULL, 0) == 0 ||
           explain_failure(process, errno, error);
}

/* The pages from `start` up to `end`, or to the next multiple of a step if that comes first. */
static size_t list_pages(uint64_t start, uint64_t end, void *pages[STEP_PAGES])
{
    size_t count = (MIN(end, start - start % STEP_BYTES + STEP_BYTES) - start) / BASE_PAGE_BYTES;
    for (size_t i = 0; i < count; i++)
        pages[i] = (void *)(start + i * BASE_PAGE_BYTES);
    return count;
}

static void add_page(GArray *moves, Move page)
{
    Move *last = moves->len ? &g_array_index(moves, Move, moves->len - 1) : NULL;
    if (last && last->end == page.start && last->from_node == page.from_node &&
        last->to_node == page.to_node)
        last->end = page.end;
    else
        g_array_append_val(moves, page);
}

bool moves_add(GArray *moves, const MovedProcess *process, const Goal *goal, GError **error)
{
    /* A huge page can be on one node only, so that is the unit of interleaving. */
    uint64_t stripe_bytes = goal->nodes.count > 1 ? host_huge_page_bytes() : UINT64_MAX;
    for (uint64_t address = goal->start; address < goal->end;) {
        void *pages[STEP_PAGES];
        int nodes[STEP_PAGES];
        size_t count = list_pages(address, goal->end, pages);
        if (move_pages((int)process->pid, count, pages, NULL, nodes, 0) < 0)
            return explain_failure(process, errno, error);
        for (size_t i = 0; i < count; i++, address += BASE_PAGE_BYTES) {
            uint32_t wanted = goal->nodes.at[address / stripe_bytes % goal->nodes.count].node;
            if (nodes[i] >= 0 && (uint32_t)nodes[i] != wanted)
                add_page(moves, (Move){address, address + BASE_PAGE_BYTES, nodes[i], wanted});
        }
    }
    return true;
}

uint64_t moves_bytes(const GArray *moves)
{
    uint64_t bytes = 0;
    for (guint i = 0; i < moves->len; i++)
        bytes += g_array_index(moves, Move, i).end - g_array_index(moves, Move, i).start;
    return bytes;
}

bool moves_step(const GArray *moves, const MovedProcess *process, MoveProgress *progress,
                GError **error)
{
    void *pages[2 * STEP_PAGES];
    int wanted[2 * STEP_PAGES], outcomes[2 * STEP_PAGES] = {0}, nodes[2 * STEP_PAGES];
    size_t count = 0;
    while (count < STEP_PAGES && progress->move < moves->len) {
        const Move *move = &g_array_index(moves, Move, progress->move);
        size_t added = list_pages(move->start + progress->offset, move->end, pages + count);
        for (size_t i = 0; i < added; i++)
            wanted[count++] = (int)move->to_node;
        progress->offset += added * BASE_PAGE_BYTES;
        if (move->start + progress->offset == move->end) {
            progress->move++;
            progress->offset = 0;
        }
    }
    int pid = (int)process->pid;
    if (process_start_ticks(process->pid) != process->start_ticks)
        return explain_failure(process, ESRCH, error);
    int failure = move_pages(pid, count, pages, wanted, outcomes, MPOL_MF_MOVE) < 0 ? errno : 0;
    if (failure && failure != ENOMEM)
        return explain_failure(process, failure, error);
    /* The outcomes are incomplete after a page that could not be moved, so ask again. */
    if (move_pages(pid, count, pages, NULL, nodes, 0) < 0)
        return explain_failure(process, errno, error);
    for (size_t i = 0; i < count; i++) {
        if (nodes[i] == wanted[i])
            progress->moved_bytes += BASE_PAGE_BYTES;
        else
            progress->refusal = failure ? failure : outcomes[i] < 0 ? -outcomes[i] : EBUSY;
    }
    progress->tried_bytes += count * BASE_PAGE_BYTES;
    return true;
}
