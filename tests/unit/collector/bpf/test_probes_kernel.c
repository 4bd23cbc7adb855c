/* What only a caller that controls the draining can see of the probes. It needs root. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/sched.h>

#include "base/error.h"
#include "base/page.h"
#include "collector/bpf/probe_records.h"
#include "collector/bpf/probes.h"
#include "tests/support/unit.h"

#define FLOOD_MAPPINGS 4000 /* their stacks are twice the ring */
#define FLOOD_BYTES (13 * BASE_PAGE_BYTES)

typedef struct {
    size_t count[PROBE_KIND_COUNT];
    size_t flood_stacks;
    size_t after_the_end;
    uint64_t lost;
    bool ended;
    SavedCredentials credentials;
} Tally;

static void add_to_tally(void *context, const RawRecord *record)
{
    Tally *tally = context;
    ProbeKind kind = ((const ProbeHeader *)record->bytes)->kind;
    tally->count[kind]++;
    if (record->kind == RAW_BROADCAST)
        tally->lost += ((const CountRecord *)record->bytes)->count;
    else
        tally->after_the_end += tally->ended;
    if (kind == PROBE_STACK)
        tally->flood_stacks +=
            ((const StackRecord *)record->bytes)->allocation.bytes == FLOOD_BYTES;
    if (probes_record_exec_credentials(record))
        tally->credentials = *probes_record_exec_credentials(record);
    tally->ended |= probes_record_ends_process(record);
}

static int open_probes(void **state)
{
    g_autoptr(GError) error = NULL;
    *state = probes_open(false, &error);
    if (error)
        print_message("# %s\n", error->message);
    return error && error->code != ERROR_PERMISSION;
}

static int close_probes(void **state)
{
    probes_free(*state);
    return 0;
}

static Tally drain(Probes *probes)
{
    Tally tally = {0};
    probes_drain(probes, add_to_tally, &tally);
    return tally;
}

static pid_t start_stopped(void (*body)(void))
{
    pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        body();
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
    return child;
}

static void run_to_end(pid_t child)
{
    int status;
    kill(child, SIGCONT);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static Tally watch_to_end(Probes *probes, void (*body)(void))
{
    if (!probes)
        skip();
    pid_t child = start_stopped(body);
    assert_true(probes_watch(probes, child, NULL));
    run_to_end(child);
    return drain(probes);
}

static void flood(void)
{
    for (int i = 0; i < FLOOD_MAPPINGS; i++)
        syscall(SYS_mmap, NULL, FLOOD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

TEST(a_full_ring_counts_its_losses_and_keeps_the_exit)
{
    Tally tally = watch_to_end(*state, flood);
    assert_true(tally.flood_stacks > 0 && tally.flood_stacks < FLOOD_MAPPINGS);
    assert_in_range(tally.flood_stacks + tally.lost, FLOOD_MAPPINGS, FLOOD_MAPPINGS + 100);
    assert_true(tally.ended);
    assert_int_equal(drain(*state).lost, 0);
}

static void exec_plainly(void)
{
    execl("/bin/true", "true", NULL);
    _exit(1);
}

static void exec_with_two_users(void)
{
    if (setresuid(1234, 0, 0) == 0)
        exec_plainly();
    _exit(1);
}

TEST(an_exec_tells_its_new_rights)
{
    Tally plain = watch_to_end(*state, exec_plainly);
    assert_int_equal(plain.count[PROBE_EXEC], 1);
    assert_true(plain.credentials.dumpable && plain.credentials.uid == getuid());
    assert_true(plain.count[PROBE_TOUCHES] > 0);
    assert_int_equal(plain.after_the_end, 0);

    SavedCredentials mixed = watch_to_end(*state, exec_with_two_users).credentials;
    assert_true(!mixed.dumpable && mixed.uid == 1234 && mixed.euid == 0 && mixed.permitted != 0);
}

static char *twins;

/* Two calls of one leaf function, on neighbouring pages. */
static void fill_twins(void)
{
    static const char code[] = "\xc6\x07\x01\xc3"; /* movb $1, (%rdi); ret */
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*volatile store)(char *) = (void (*)(char *))memcpy(page, code, sizeof code);
    store(twins);
    store(twins + BASE_PAGE_BYTES);
    _exit(0);
}

static void note_caller(void *context, const RawRecord *record)
{
    const RunRecord *run = record->bytes;
    uint64_t *callers = context;
    if (run->header.kind == PROBE_TOUCHES && run->address - (uintptr_t)twins < 2 * BASE_PAGE_BYTES)
        callers[(run->address - (uintptr_t)twins) / BASE_PAGE_BYTES] = run->stack_top;
}

TEST(touches_from_two_callers_stay_apart)
{
    if (!*state)
        skip();
    twins =
        mmap(NULL, 2 * BASE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pid_t child = start_stopped(fill_twins);
    assert_true(probes_watch(*state, child, NULL));
    run_to_end(child);
    uint64_t callers[2] = {0};
    probes_drain(*state, note_caller, callers);
    for (int i = 0; i < 2; i++)
        assert_in_range(callers[i], (uintptr_t)fill_twins, (uintptr_t)fill_twins + 1024);
    assert_int_not_equal(callers[0], callers[1]);
}

static void rename_self(void)
{
    prctl(PR_SET_NAME, "renamed");
}

TEST(an_unwatched_process_is_not_followed)
{
    assert_int_equal(watch_to_end(*state, rename_self).count[PROBE_RENAME], 1);
    pid_t child = start_stopped(rename_self);
    assert_true(probes_watch(*state, child, NULL));
    probes_unwatch(*state, child);
    run_to_end(child);
    assert_int_equal(drain(*state).count[PROBE_RENAME], 0);
}

static unsigned count_descriptors(void)
{
    unsigned count = 0;
    g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
    while (g_dir_read_name(descriptors))
        count++;
    return count;
}

TEST(a_watch_that_ends_leaves_no_events_and_keeps_the_others)
{
    if (!*state)
        skip();
    pid_t lasting = start_stopped(exec_plainly), passing = start_stopped(rename_self);
    assert_true(probes_watch(*state, lasting, NULL));
    unsigned before = count_descriptors();
    for (int round = 0; round < 20; round++) {
        assert_true(probes_watch(*state, passing, NULL));
        probes_unwatch(*state, passing);
    }
    assert_in_range(count_descriptors(), 0, before + 5);
    run_to_end(passing);
    run_to_end(lasting);
    assert_true(drain(*state).count[PROBE_TOUCHES] > 0);
}

/* The watch is set on a zombie, so no exit is left to end it. */
TEST(a_reused_pid_is_not_followed)
{
    if (!*state)
        skip();
    pid_t pid = start_stopped(rename_self);
    kill(pid, SIGCONT);
    assert_int_equal(waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    assert_true(probes_watch(*state, pid, NULL));
    assert_int_equal(waitpid(pid, NULL, 0), pid);

    struct clone_args same_pid = {
        .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
    pid_t heir = (pid_t)syscall(SYS_clone3, &same_pid, sizeof same_pid);
    if (heir == 0) {
        rename_self();
        _exit(0);
    }
    if (heir < 0) /* it needs CAP_CHECKPOINT_RESTORE */
        skip();
    run_to_end(pid);
    Tally tally = drain(*state);
    assert_int_equal(tally.count[PROBE_RENAME] + tally.count[PROBE_TASK_EXIT], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_ring_counts_its_losses_and_keeps_the_exit),
        cmocka_unit_test(an_exec_tells_its_new_rights),
        cmocka_unit_test(touches_from_two_callers_stay_apart),
        cmocka_unit_test(an_unwatched_process_is_not_followed),
        cmocka_unit_test(a_watch_that_ends_leaves_no_events_and_keeps_the_others),
        cmocka_unit_test(a_reused_pid_is_not_followed),
    };
    return cmocka_run_group_tests(tests, open_probes, close_probes);
}
