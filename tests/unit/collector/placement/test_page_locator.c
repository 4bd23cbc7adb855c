#include "tests/support/unit.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/page.h"
#include "collector/placement/proc_files.h"
#include "tests/unit/collector/placement/fake_tree.h"
#include "tests/unit/collector/placement/own_process.h"

static Sample load_of(const void *address)
{
    return (Sample){.address = (uintptr_t)address, .operation = OPERATION_LOAD};
}

static uint16_t resolve(PageLocator *locator, Sample sample)
{
    page_locator_resolve(locator, &sample, 1);
    return sample.node;
}

/* Of every three pages, one is written, one only read and one untouched. */
static char *map_in_thirds(size_t count)
{
    char *pages = own_process_map(count);
    for (size_t i = 0; i < count; i += 3) {
        pages[i * BASE_PAGE_BYTES] = 1;
        (void)*(volatile char *)&pages[(i + 1) * BASE_PAGE_BYTES];
    }
    return pages;
}

TEST(places_only_pages_that_have_memory)
{
    g_autoptr(OwnProcess) process = own_process_new();
    enum { PAGES = 3000, SAMPLES = 10000 };
    char *pages = map_in_thirds(PAGES);
    g_autofree Sample *samples = g_new(Sample, SAMPLES);
    for (size_t i = 0; i < SAMPLES; i++)
        samples[i] = load_of(pages + i / 2 * 7 % PAGES * BASE_PAGE_BYTES + i % 100);
    page_locator_resolve(process->locator, samples, SAMPLES);
    for (size_t i = 0; i < SAMPLES; i++) {
        const char *address = (char *)samples[i].address;
        bool written = (address - pages) / BASE_PAGE_BYTES % 3 == 0;
        assert_int_equal(samples[i].node, written ? own_process_node_of(address) : NODE_UNKNOWN);
    }
    Sample array_only = load_of(pages);
    array_only.flags = SAMPLE_BASE_ONLY;
    assert_int_equal(resolve(process->locator, array_only), NODE_UNKNOWN);
    own_process_collect(process);
    assert_string_equal(process->notes->str, "");
}

TEST(forgets_answers_and_never_keeps_an_absence)
{
    g_autoptr(OwnProcess) process = own_process_new();
    char *page = own_process_map(1);
    assert_int_equal(resolve(process->locator, load_of(page)), NODE_UNKNOWN);
    *page = 1;
    assert_int_equal(resolve(process->locator, load_of(page)), own_process_node_of(page));
    madvise(page, BASE_PAGE_BYTES, MADV_DONTNEED);
    g_usleep(20000);
    assert_int_equal(resolve(process->locator, load_of(page)), NODE_UNKNOWN);
}

TEST(prefers_the_physical_address)
{
    g_autoptr(OwnProcess) process = own_process_new();
    g_autoptr(FakeTree) tree = fake_tree_new();
    fake_tree_add(tree, "proc/zoneinfo", "Node 77, zone Normal\n spanned 16\n start_pfn: 16\n");
    g_autoptr(FrameMap) frames = frame_map_new_at(fake_tree_root(tree));
    g_autoptr(PageLocator) locator =
        page_locator_new(getpid(), process->pidfd, frames, process->out);
    Sample sample = load_of(process);
    sample.physical_address = 20 * BASE_PAGE_BYTES;
    assert_int_equal(resolve(locator, sample), 77);
    sample.physical_address = 40 * BASE_PAGE_BYTES;
    assert_int_equal(resolve(locator, sample), own_process_node_of(process));
}

TEST(drops_touches_of_the_zero_page)
{
    g_autoptr(OwnProcess) process = own_process_new();
    char *pages = map_in_thirds(3);
    Touch touch = {
        .time_ns = 1, .address = (uintptr_t)pages, .bytes = 3 * BASE_PAGE_BYTES, .tid = 5};
    page_locator_place_touches(process->locator, &touch, 1);
    own_process_collect(process);
    require(process->touches->len == 2);
    const Touch *placed = (Touch *)process->touches->data;
    assert_int_equal(placed[0].bytes, BASE_PAGE_BYTES);
    assert_int_equal(placed[0].node, own_process_node_of(pages));
    assert_int_equal(placed[1].address, touch.address + 2 * BASE_PAGE_BYTES);
    assert_int_equal(placed[1].node, NODE_UNKNOWN);
    assert_int_equal(placed[1].tid, 5);
}

static void *wait_for_ever(void *unused G_GNUC_UNUSED)
{
    for (;;)
        pause();
    return NULL;
}

TEST(follows_a_process_past_its_first_thread_but_not_past_its_end)
{
    g_autoptr(OwnProcess) process = own_process_new();
    char *pages = map_in_thirds(6);
    pid_t child = fork();
    if (!child) {
        pthread_t thread;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pthread_create(&thread, NULL, wait_for_ever, NULL);
        syscall(SYS_exit, 0);
    }
    while (proc_memory_thread(child) == child)
        g_usleep(1000);
    int pidfd = (int)syscall(SYS_pidfd_open, child, 0);
    g_autoptr(PageLocator) locator = page_locator_new(child, pidfd, process->frames, process->out);
    uint16_t while_alive = resolve(locator, load_of(pages));
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(while_alive, own_process_node_of(pages));

    /* To the locator this is a pid that another process has taken over. */
    g_autoptr(PageLocator) reused =
        page_locator_new(getpid(), pidfd, process->frames, process->out);
    assert_int_equal(resolve(reused, load_of(pages)), NODE_UNKNOWN);
    close(pidfd);
}

/* A filter binds only the thread that installs it. */
static void *resolve_under_seccomp(void *argument)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_move_pages, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {G_N_ELEMENTS(filter), filter};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    resolve(argument, load_of(&program));
    return GUINT_TO_POINTER(resolve(argument, load_of(argument)));
}

TEST(says_so_and_invents_nothing_where_seccomp_refuses)
{
    g_autoptr(OwnProcess) process = own_process_new();
    g_autoptr(PageLocator) locator = page_locator_new(getpid(), process->pidfd, NULL, process->out);
    void *node = g_thread_join(g_thread_new("confined", resolve_under_seccomp, locator));
    assert_int_equal(GPOINTER_TO_UINT(node), NODE_UNKNOWN);
    own_process_collect(process);
    assert_true(
        g_regex_match_simple("^move-pages-refused: .*seccomp.*\n$", process->notes->str, 0, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(places_only_pages_that_have_memory),
        cmocka_unit_test(forgets_answers_and_never_keeps_an_absence),
        cmocka_unit_test(prefers_the_physical_address),
        cmocka_unit_test(drops_touches_of_the_zero_page),
        cmocka_unit_test(follows_a_process_past_its_first_thread_but_not_past_its_end),
        cmocka_unit_test(says_so_and_invents_nothing_where_seccomp_refuses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
