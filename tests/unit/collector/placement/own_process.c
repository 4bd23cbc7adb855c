#include "tests/unit/collector/placement/own_process.h"

#include <numaif.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/page.h"
#include "collector/placement/proc_files.h"
#include "proto/message.h"
#include "tests/support/unit.h"

OwnProcess *own_process_new(void)
{
    if (move_pages(0, 0, NULL, NULL, NULL, 0) < 0) {
        print_message("the kernel refuses move_pages here\n");
        skip();
    }
    OwnProcess *process = g_new(OwnProcess, 1);
    process->pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);
    process->frames = frame_map_new();
    process->out = sequencer_new();
    process->locator = page_locator_new(getpid(), process->pidfd, process->frames, process->out);
    process->events = g_ptr_array_new_with_free_func(message_free);
    process->page_runs = g_array_new(false, false, sizeof(PageRun));
    process->touches = g_array_new(false, false, sizeof(Touch));
    process->notes = g_string_new(NULL);
    return process;
}

static bool keep_notes(void *context, const Np__Catalog *catalog, GError **error G_GNUC_UNUSED)
{
    OwnProcess *process = context;
    for (size_t i = 0; i < catalog->n_notes; i++)
        g_string_append_printf(process->notes, "%s: %s\n", catalog->notes[i]->code,
                               catalog->notes[i]->text);
    return true;
}

static bool keep_batch(void *context, const Batch *batch, GError **error G_GNUC_UNUSED)
{
    OwnProcess *process = context;
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++)
        g_ptr_array_add(process->events, message_copy(&batch->events[i]->base));
    g_array_append_vals(process->page_runs, batch->page_runs, batch->count[RECORD_PAGE_RUN]);
    g_array_append_vals(process->touches, batch->touches, batch->count[RECORD_TOUCH]);
    return true;
}

void own_process_collect(OwnProcess *process)
{
    g_ptr_array_set_size(process->events, 0);
    g_array_set_size(process->page_runs, 0);
    g_array_set_size(process->touches, 0);
    g_string_truncate(process->notes, 0);
    RecordSink sink = {keep_notes, keep_batch, process};
    require(sequencer_flush(process->out, UINT64_MAX, &sink, NULL));
}

void own_process_free(OwnProcess *process)
{
    if (!process)
        return;
    page_locator_free(process->locator);
    sequencer_free(process->out);
    frame_map_free(process->frames);
    close(process->pidfd);
    g_ptr_array_unref(process->events);
    g_array_unref(process->page_runs);
    g_array_unref(process->touches);
    g_string_free(process->notes, true);
    g_free(process);
}

char *own_process_map(size_t pages)
{
    char *guarded =
        mmap(NULL, (pages + 2) * BASE_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(guarded != MAP_FAILED);
    char *area = guarded + BASE_PAGE_BYTES;
    require(mprotect(area, pages * BASE_PAGE_BYTES, PROT_READ | PROT_WRITE) == 0);
    madvise(area, pages * BASE_PAGE_BYTES, MADV_NOHUGEPAGE);
    return area;
}

int own_process_node_of(const void *address)
{
    int node = -1;
    require(get_mempolicy(&node, NULL, 0, (void *)address, MPOL_F_NODE | MPOL_F_ADDR) == 0);
    return node;
}
