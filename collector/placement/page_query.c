#include "collector/placement/page_query.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/owned_fd.h"
#include "base/page.h"
#include "collector/placement/proc_files.h"

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_FILE_OR_SHARED (UINT64_C(1) << 61)
#define PAGEMAP_EXCLUSIVE (UINT64_C(1) << 56)
#define PAGEMAP_FRAME ((UINT64_C(1) << 55) - 1)

#define STATUS_NOT_ASKED INT_MIN

struct PageQuery {
    pid_t pid;
    pid_t thread; /* the one to ask through */
    int pidfd;
    int pagemap;
    const FrameMap *frames;
    Sequencer *notes;
    int refusal; /* why the last move_pages failed, or 0 */
    bool noted_refusal;
    bool noted_hidden;
};

PageQuery *page_query_new(pid_t pid, int pidfd, const FrameMap *frames, Sequencer *notes)
{
    PageQuery *query = g_new(PageQuery, 1);
    *query = (PageQuery){
        .pid = pid, .thread = pid, .pidfd = pidfd, .pagemap = -1, .frames = frames, .notes = notes};
    return query;
}

void page_query_set_pagemap(PageQuery *query, int fd)
{
    owned_fd_close(&query->pagemap);
    query->pagemap = fd;
}

void page_query_free(PageQuery *query)
{
    if (!query)
        return;
    page_query_set_pagemap(query, -1);
    g_free(query);
}

static int query_nodes(pid_t tid, const uint64_t *pages, size_t count, int *status)
{
    return syscall(SYS_move_pages, tid, count, pages, NULL, status, 0) < 0 ? errno : 0;
}

static void ask_move_pages(PageQuery *query, const uint64_t *pages, size_t count, int *status)
{
    int cause = query_nodes(query->thread, pages, count, status);
    if (cause == EINVAL || cause == ESRCH) {
        query->thread = proc_memory_thread(query->pid);
        cause = query_nodes(query->thread, pages, count, status);
    }
    /* The pidfd shows that the pid has not been reused, but says nothing of another thread's id. */
    if (query->thread != query->pid && syscall(SYS_tgkill, query->pid, query->thread, 0) < 0 &&
        errno == ESRCH) {
        query->thread = query->pid;
        cause = ESRCH;
    }
    query->refusal = cause == EPERM || cause == EACCES || cause == ENOSYS ? cause : 0;
    for (size_t i = 0; cause && i < count; i++)
        status[i] = STATUS_NOT_ASKED;
}

static bool read_entries(int pagemap, uint64_t page, size_t count, uint64_t *entries)
{
    ssize_t size = count * sizeof *entries;
    return pagemap >= 0 &&
           pread(pagemap, entries, size, page / BASE_PAGE_BYTES * sizeof *entries) == size;
}

static bool read_pagemap(PageQuery *query, uint64_t page, size_t count, uint64_t *entries)
{
    if (read_entries(query->pagemap, page, count, entries))
        return true;
    /* Page 0 can be read for as long as the descriptor's address space lasts. A descriptor
     * opened here may lack frame numbers, and still tells which pages are present. */
    if (read_entries(query->pagemap, 0, 1, entries))
        return false;
    page_query_set_pagemap(query, proc_open(query->pid, query->thread, "pagemap"));
    return read_entries(query->pagemap, page, count, entries);
}

static void note_refusal(PageQuery *query)
{
    if (query->noted_refusal)
        return;
    query->noted_refusal = true;
    bool even_for_us = query_nodes(0, NULL, 0, NULL) != 0;
    g_autofree char *text = g_strdup_printf(
        "The kernel refused move_pages (%s). Without it, the node of a page can be looked up only "
        "with CAP_SYS_ADMIN, so samples may be unplaced. %s",
        g_strerror(query->refusal),
        even_for_us ? "A seccomp filter does that, as in a container's default profile: allow "
                      "move_pages there, or attach from outside the container."
                    : "The process is not dumpable or has changed its user: profile it as root.");
    sequencer_add_note(query->notes, "move-pages-refused", text, query->pid);
}

static void note_hidden(PageQuery *query)
{
    if (query->noted_hidden)
        return;
    query->noted_hidden = true;
    sequencer_add_note(query->notes, "pages-hidden",
                       "This kernel does not tell an ordinary user the node of a page that the "
                       "NUMA balancer is watching. Use the numaprofd service, or run as root.",
                       query->pid);
}

static uint16_t node_of_frame(const PageQuery *query, uint64_t entry)
{
    uint64_t frame = entry & PAGEMAP_FRAME;
    return frame && query->frames ? frame_map_node(query->frames, frame * BASE_PAGE_BYTES)
                                  : NODE_UNKNOWN;
}

/* Some kernels deny a page that the balancer has marked: with ENOENT, or for a huge page with
 * EFAULT, which is also their word for the zero page. Nobody maps that one exclusively. */
static uint16_t node_from_pagemap(PageQuery *query, uint64_t entry, int status)
{
    if (!(entry & PAGEMAP_PRESENT))
        return NODE_UNKNOWN;
    if (status == -EFAULT && !(entry & PAGEMAP_EXCLUSIVE))
        return NODE_ZERO_PAGE;
    if (status == STATUS_NOT_ASKED && !(entry & (PAGEMAP_EXCLUSIVE | PAGEMAP_FILE_OR_SHARED)))
        return NODE_UNKNOWN;
    return node_of_frame(query, entry);
}

static bool is_denied_again(PageQuery *query, uint64_t page)
{
    int status;
    uint64_t entry;
    ask_move_pages(query, &page, 1, &status);
    return (status == -ENOENT || status == -EFAULT) && read_pagemap(query, page, 1, &entry) &&
           (entry & PAGEMAP_PRESENT);
}

/* Answers for a run of adjacent pages that move_pages did not place, and returns its length. */
static size_t fall_back(PageQuery *query, const uint64_t *pages, const int *status, size_t limit,
                        uint16_t *nodes)
{
    size_t count = 1;
    while (count < limit && status[count] < 0 && pages[count] == pages[count - 1] + BASE_PAGE_BYTES)
        count++;
    uint64_t entries[PAGE_QUERY_MAX];
    if (!read_pagemap(query, pages[0], count, entries))
        memset(entries, 0, count * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        nodes[i] = node_from_pagemap(query, entries[i], status[i]);
        if (nodes[i] == NODE_UNKNOWN && entries[i] & PAGEMAP_PRESENT && !query->refusal &&
            !query->noted_hidden && is_denied_again(query, pages[i]))
            note_hidden(query);
    }
    return count;
}

static void discard_unless_running(const PageQuery *query, size_t count, uint16_t *nodes)
{
    if (!proc_is_running(query->pidfd))
        for (size_t i = 0; i < count; i++)
            nodes[i] = NODE_UNKNOWN;
}

void page_query_scattered(PageQuery *query, const uint64_t *pages, size_t count, uint16_t *nodes)
{
    if (!count)
        return;
    int status[PAGE_QUERY_MAX];
    ask_move_pages(query, pages, count, status);
    if (query->refusal && proc_is_running(query->pidfd))
        note_refusal(query);
    for (size_t i = 0; i < count;) {
        nodes[i] = status[i];
        i += status[i] >= 0 ? 1 : fall_back(query, pages + i, status + i, count - i, nodes + i);
    }
    discard_unless_running(query, count, nodes);
}

void page_query_adjacent(PageQuery *query, uint64_t first_page, size_t count, uint16_t *nodes)
{
    uint64_t entries[PAGE_QUERY_MAX], doubtful[PAGE_QUERY_MAX];
    bool have_entries = read_pagemap(query, first_page, count, entries);
    size_t doubts = 0;
    for (size_t i = 0; i < count; i++) {
        nodes[i] = NODE_UNKNOWN;
        if (have_entries && !(entries[i] & PAGEMAP_PRESENT))
            continue;
        if (have_entries && entries[i] & PAGEMAP_EXCLUSIVE)
            nodes[i] = node_of_frame(query, entries[i]);
        if (nodes[i] == NODE_UNKNOWN)
            doubtful[doubts++] = first_page + i * BASE_PAGE_BYTES;
    }
    uint16_t answers[PAGE_QUERY_MAX];
    page_query_scattered(query, doubtful, doubts, answers);
    for (size_t i = 0; i < doubts; i++)
        nodes[(doubtful[i] - first_page) / BASE_PAGE_BYTES] = answers[i];
    discard_unless_running(query, count, nodes);
}
