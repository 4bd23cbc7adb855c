#include "daemon/worker/process_set.h"

#include <errno.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/owned_fd.h"
#include "base/system_calls.h"
#include "collector/placement/headroom.h"
#include "collector/placement/process_watch.h"
#include "daemon/worker/mapped_code.h"

#define TICK_BUDGET_NS (5 * NS_PER_MS)

typedef struct {
    pid_t pid;
    int pidfd;
    int memory;
    bool has_files; /* they are opened at first need: most short processes never get a sample */
    bool is_scanning;
    uint64_t exec_ns;
    PageLocator *locator;
    ProcessWatch *watch;
    GList turn;
} Member;

struct ProcessSet {
    Opener *opener;
    bool poll_threads;
    Sequencer *out;
    FrameMap *frames;
    HeadroomWatch *headroom;
    bool has_run; /* any member, since the last tick */
    GHashTable *members;
    GQueue turns; /* whose tick comes next */
    unsigned scanning_count;
    bool missed_snapshot;
};

static void member_free(void *data)
{
    Member *member = data;
    g_clear_pointer(&member->watch, process_watch_free);
    g_clear_pointer(&member->locator, page_locator_free);
    owned_fd_close(&member->memory);
    owned_fd_close(&member->pidfd);
    g_free(member);
}

ProcessSet *process_set_new(Opener *opener, bool poll_threads, Sequencer *out)
{
    ProcessSet *set = g_new0(ProcessSet, 1);
    set->opener = opener;
    set->poll_threads = poll_threads;
    set->out = out;
    set->frames = frame_map_new();
    set->headroom = headroom_watch_new(out);
    set->members = g_hash_table_new_full(NULL, NULL, NULL, member_free);
    return set;
}

static Member *find(const ProcessSet *set, pid_t pid)
{
    return g_hash_table_lookup(set->members, GINT_TO_POINTER(pid));
}

static Member *find_with_files(ProcessSet *set, pid_t pid)
{
    Member *member = find(set, pid);
    if (member && !member->has_files) {
        member->has_files = true;
        ProcessFiles files = opener_open(set->opener, pid);
        member->memory = files.memory;
        page_locator_set_pagemap(member->locator, files.pagemap);
    }
    return member;
}

static void set_scanning(ProcessSet *set, Member *member, bool is_scanning)
{
    set->scanning_count += is_scanning - member->is_scanning;
    member->is_scanning = is_scanning;
}

static void note_missed_snapshot(ProcessSet *set, pid_t pid)
{
    if (!set->missed_snapshot)
        sequencer_add_note(set->out, "snapshot-failed",
                           "A process ended before its mappings could be read, so its samples "
                           "have no names or nodes.",
                           (uint32_t)pid);
    set->missed_snapshot = true;
}

static void take_snapshot(ProcessSet *set, Member *member, uint64_t time_ns, bool memory)
{
    if (memory)
        find_with_files(set, member->pid);
    g_autoptr(GError) error = NULL;
    if (process_watch_snapshot(member->watch, time_ns, memory, &error))
        set_scanning(set, member, memory);
    else if (error->code == ERROR_NOT_FOUND)
        note_missed_snapshot(set, member->pid);
    else
        sequencer_add_note(set->out, "snapshot-failed", error->message, (uint32_t)member->pid);
}

void process_set_add(ProcessSet *set, pid_t pid, ProcessOrigin origin, uint64_t time_ns)
{
    process_set_remove(set, pid);
    int pidfd = process_descriptor(pid);
    if (pidfd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        sequencer_add_loss(set->out, time_ns, NP__LOSS__WHAT__PROCESSES, 1);
    else if (pidfd < 0 && origin == PROCESS_EXISTED)
        note_missed_snapshot(set, pid);
    if (pidfd < 0)
        return;
    Member *member = g_new(Member, 1);
    *member = (Member){.pid = pid, .pidfd = pidfd, .memory = -1, .turn.data = member};
    member->locator = page_locator_new(pid, pidfd, set->frames, set->out);
    member->watch = process_watch_new(pid, pidfd, member->locator, set->poll_threads, set->out);
    g_hash_table_insert(set->members, GINT_TO_POINTER(pid), member);
    g_queue_push_tail_link(&set->turns, &member->turn);
    if (origin != PROCESS_FORKED)
        take_snapshot(set, member, time_ns, origin == PROCESS_EXISTED);
}

void process_set_exec(ProcessSet *set, pid_t pid, uint64_t time_ns)
{
    Member *member = find(set, pid);
    if (!member)
        return;
    owned_fd_close(&member->memory);
    member->has_files = false;
    member->exec_ns = time_ns;
    process_watch_note_exec(member->watch);
}

void process_set_remove(ProcessSet *set, pid_t pid)
{
    Member *member = find(set, pid);
    if (!member)
        return;
    set_scanning(set, member, false);
    g_queue_unlink(&set->turns, &member->turn);
    g_hash_table_remove(set->members, GINT_TO_POINTER(pid));
}

static size_t read_code(void *context, uint32_t pid, uint64_t address, void *buffer, size_t size)
{
    const Member *member = find_with_files(context, (pid_t)pid);
    if (!member)
        return 0;
    if (member->memory < 0)
        return mapped_code_read(member->pid, address, buffer, size);
    ssize_t got = pread(member->memory, buffer, size, (off_t)address);
    return got < 0 ? 0 : (size_t)got;
}

CodeReader process_set_code_reader(ProcessSet *set)
{
    return (CodeReader){.read = read_code, .context = set};
}

/* The program that a sample was taken in is gone, so its code and pages can no longer be read. */
static void leave_unplaced(Sample *sample, bool decoded)
{
    sample->node = NODE_UNKNOWN;
    if (decoded) {
        sample->operation = OPERATION_NONE;
        sample->address = 0;
    }
}

void process_set_place_samples(ProcessSet *set, Sample *samples, size_t count, bool decoded)
{
    for (size_t begin = 0, end; begin < count; begin = end) {
        uint32_t pid = samples[begin].pid;
        const Member *member = find_with_files(set, (pid_t)pid);
        end = begin + 1;
        if (!member || samples[begin].time_ns < member->exec_ns) {
            leave_unplaced(&samples[begin], decoded && member);
            continue;
        }
        while (end < count && samples[end].pid == pid && samples[end].time_ns >= member->exec_ns)
            end++;
        process_watch_note_running(member->watch);
        set->has_run = true;
        page_locator_resolve(member->locator, samples + begin, end - begin);
    }
}

void process_set_place_touches(ProcessSet *set, const Touch *touches, size_t count)
{
    for (size_t begin = 0, end; begin < count; begin = end) {
        uint32_t pid = touches[begin].pid;
        const Member *member = find_with_files(set, (pid_t)pid);
        end = begin + 1;
        if (!member || touches[begin].time_ns < member->exec_ns) {
            Touch unplaced = touches[begin];
            unplaced.node = NODE_UNKNOWN;
            sequencer_add_touch(set->out, &unplaced);
            continue;
        }
        while (end < count && touches[end].pid == pid && touches[end].time_ns >= member->exec_ns)
            end++;
        page_locator_place_touches(member->locator, touches + begin, end - begin);
    }
}

bool process_set_tick(ProcessSet *set)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t deadline_ns = now_ns + TICK_BUDGET_NS;
    if (set->has_run)
        headroom_watch_tick(set->headroom, now_ns);
    set->has_run = false;
    for (guint left = set->turns.length; left > 0 && now_ns < deadline_ns; left--) {
        GList *turn = g_queue_pop_head_link(&set->turns);
        g_queue_push_tail_link(&set->turns, turn);
        Member *member = turn->data;
        set_scanning(set, member, process_watch_tick(member->watch, now_ns));
        now_ns = clock_now_ns();
    }
    return set->scanning_count > 0;
}

void process_set_free(ProcessSet *set)
{
    if (!set)
        return;
    g_hash_table_unref(set->members);
    frame_map_free(set->frames);
    headroom_watch_free(set->headroom);
    g_free(set);
}
