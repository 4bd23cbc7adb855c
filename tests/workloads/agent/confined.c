/* confined CASE [ARGUMENT...]: does something that the agent's own system calls, locks or mappings
 * could break. What it prints must not depend on whether it is recorded. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <seccomp.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/agent/x86/machine.h"
#include "tests/workloads/agent/work.h"

#define MALLOC_CALLS SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_futex
#define OUTPUT_CALLS SYS_write, SYS_exit, SYS_exit_group
#define THREAD_CALLS \
    SYS_clone, SYS_clone3, SYS_rseq, SYS_set_robust_list, SYS_rt_sigprocmask, SYS_rt_sigaction
#define LOADER_CALLS                                                                            \
    SYS_execve, SYS_brk, SYS_mmap, SYS_munmap, SYS_mprotect, SYS_access, SYS_openat, SYS_read,  \
        SYS_pread64, SYS_fstat, SYS_newfstatat, SYS_close, SYS_arch_prctl, SYS_set_tid_address, \
        SYS_set_robust_list, SYS_rseq, SYS_prlimit64, SYS_getrandom

static char **arguments;

static bool asks_for(const char *word)
{
    return arguments[0] && strcmp(arguments[0], word) == 0;
}

/* The list ends with -1. Its calls get one answer, and all others the other. */
static void install_filter(const int *calls, unsigned listed, unsigned others)
{
    struct sock_filter steps[128] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    struct sock_fprog filter = {1, steps};
    for (; *calls >= 0; calls++) {
        steps[filter.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, *calls, 0, 1);
        steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, listed);
    }
    steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, others);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (void *)64) == -1);
    CHECK((asks_for("unseen")
               ? system_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)&filter, 0, 0, 0)
               : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) == 0);
}

#define ALLOW_ONLY(...) \
    install_filter((const int[]){__VA_ARGS__, -1}, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS)

/* Enough to need new shadows. */
static OPAQUE void *allocate_much(void *unused)
{
    for (int i = 0; i < 20000; i++)
        CHECK(keep(malloc(2000))); /* @small */
    free(keep(malloc(MIB)));       /* @large */
    return unused;
}

static void *allocate_little(void *unused)
{
    free(keep(malloc(100))); /* @little */
    return unused;
}

static void run_threads(long count)
{
    for (pthread_t thread; count > 0; count--)
        CHECK(pthread_create(&thread, NULL, allocate_little, NULL) == 0 &&
              pthread_join(thread, NULL) == 0);
}

static void plain(void)
{
    allocate_much(NULL);
}

static void malloc_filter(void)
{
    ALLOW_ONLY(MALLOC_CALLS, OUTPUT_CALLS, THREAD_CALLS, SYS_gettid, SYS_clock_gettime);
    allocate_much(NULL);
    run_threads(3);
}

static void tight_filter(void)
{
    ALLOW_ONLY(OUTPUT_CALLS, SYS_brk, SYS_mmap, SYS_munmap);
    allocate_much(NULL);
}

static void strict_mode(void)
{
    free(keep(malloc(100000)));
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    free(keep(malloc(50000)));
    fputs("survived\n", stdout);
    fflush(stdout);
    syscall(SYS_exit, 0);
}

static sem_t confined;

static void *allocate_when_confined(void *unused)
{
    allocate_little(unused);
    sem_wait(&confined);
    return allocate_much(unused);
}

/* For all threads at once, and with a condition on an argument. */
static void library_filter(void)
{
    static const int calls[] = {OUTPUT_CALLS,      SYS_brk,   SYS_mmap, SYS_munmap,
                                SYS_mprotect,      SYS_futex, SYS_rseq, SYS_set_robust_list,
                                SYS_rt_sigprocmask};
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, allocate_when_confined, NULL) == 0);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_madvise, 1, SCMP_A2(SCMP_CMP_EQ, MADV_DONTNEED));
    CHECK(seccomp_load(filter) == 0);
    sem_post(&confined);
    pthread_join(thread, NULL);
}

static void exec_under_allow_list(void)
{
    char *copy[1024] = {0};
    for (size_t i = 0; environ[i] && i < 1023; i++)
        copy[i] = strdup(environ[i]);
    if (asks_for("unseen"))
        ALLOW_ONLY(LOADER_CALLS, OUTPUT_CALLS, SYS_readlink, SYS_readlinkat);
    else
        ALLOW_ONLY(LOADER_CALLS, OUTPUT_CALLS);
    if (asks_for("copied"))
        execve("/proc/self/exe", (char *[]){"confined", "plain", NULL}, copy);
    execl("/proc/self/exe", "confined", "plain", NULL);
}

static void exec_under_deny_list(void)
{
    install_filter((const int[]){SYS_reboot, SYS_ptrace, -1}, SECCOMP_RET_KILL_PROCESS,
                   SECCOMP_RET_ALLOW);
    execl("/proc/self/exe", "confined", "plain", NULL);
}

static long status_kib(const char *key)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) && strncmp(line, key, strlen(key)) != 0)
        continue;
    fclose(status);
    return strtol(line + strlen(key), NULL, 10);
}

static bool is_resident(const void *address)
{
    unsigned char state = 0;
    CHECK(mincore((void *)((uintptr_t)address & ~4095UL), 4096, &state) == 0);
    return state & 1;
}

/* Root first gives up its right to lock any amount, unless it is asked to keep that. */
static void lock_memory(void)
{
    static char untouched[MIB];
    allocate_little(NULL);
    if (!asks_for("unlimited")) {
        CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){MIB, 8 * MIB}) == 0);
        CHECK(geteuid() != 0 || setuid(65534) == 0);
        CHECK(mlockall(MCL_CURRENT) == -1 && status_kib("VmLck:") == 0);
        CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 * MIB, 8 * MIB}) == 0);
    }
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    char *block = keep(malloc(3 * MIB)); /* @locked */
    CHECK(block && is_resident(block + 2 * MIB) && is_resident(untouched + MIB / 2));
    CHECK(status_kib("RssShmem:") < 1024);
    printf("%ld MiB locked\n", (status_kib("VmLck:") + 512) / 1024);
}

static int count_mappings(void)
{
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int letter; (letter = getc(maps)) != EOF;)
        count += letter == '\n';
    fclose(maps);
    return count;
}

static void thread_churn(void)
{
    run_threads(1000);
    count_mappings();
    int mappings = count_mappings();
    long kib = status_kib("RssShmem:");
    run_threads(3000);
    CHECK(count_mappings() <= mappings && status_kib("RssShmem:") < kib + 192);
}

static sem_t parked, resume;

static void park(int number)
{
    (void)number;
    sem_post(&parked);
    /* NOLINTNEXTLINE(bugprone-signal-handler): garbage collectors do just this. */
    while (sem_wait(&resume) != 0)
        continue;
    sem_post(&parked);
}

/* Each path is a call stack of its own, for which the agent needs its lock. */
static OPAQUE void descend(unsigned path, int depth, bool maps)
{
    if (depth == 0 && maps) {
        void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANON, -1, 0); /* @collect */
        CHECK(munmap(page, 4096) == 0);
    } else if (depth == 0) {
        free(keep(malloc(64)));
    } else if (path & 1) {
        descend(path >> 1, depth - 1, maps);
        keep(NULL);
    } else {
        keep(&path);
        descend(path >> 1, depth - 1, maps);
        keep(&depth);
    }
}

static void *mutate(void *unused)
{
    for (unsigned path = 0;; path++) {
        descend(path, 14, false);
        if (path % 32 == 0)
            usleep(1);
    }
    return unused;
}

/* As a garbage collector does: the other thread stops wherever it is, and this one maps memory. */
static void stop_the_world(void)
{
    pthread_t thread;
    signal(SIGUSR1, park);
    CHECK(pthread_create(&thread, NULL, mutate, NULL) == 0);
    for (unsigned round = 0; round < 500; round++) {
        pthread_kill(thread, SIGUSR1);
        sem_wait(&parked);
        descend(round, 9, true);
        sem_post(&resume);
        sem_wait(&parked);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"plain", plain},
                 {"malloc-filter", malloc_filter},
                 {"tight-filter", tight_filter},
                 {"strict-mode", strict_mode},
                 {"library-filter", library_filter},
                 {"exec-under-allow-list", exec_under_allow_list},
                 {"exec-under-deny-list", exec_under_deny_list},
                 {"lock-memory", lock_memory},
                 {"thread-churn", thread_churn},
                 {"stop-the-world", stop_the_world}};
    CHECK(argc >= 2);
    arguments = argv + 2;
    setvbuf(stdout, malloc(256), _IOFBF, 256); /* so that printing makes no call but write */
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            puts("survived");
            return 0;
        }
    return 2;
}
