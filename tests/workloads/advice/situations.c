/* Threads that read their own parts of one mapping, which is made as the first argument says:
 *
 *     situations plain|populate|lock|lock-on-fault|hugetlb|FILE CPU...
 *
 * There is a thread for each CPU, and "any" leaves it free. It prints the sum of all parts. */
#include <fcntl.h>
#include <stdatomic.h>

#include "tests/workloads/probes/facts.h"

enum { BYTES = 16 << 20, MOST_THREADS = 4 };

static long *data;
static char **cpus;
static size_t thread_count;
static bool is_file;
static atomic_long total;

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *work(void *number)
{
    size_t count = BYTES / sizeof(long) / thread_count;
    volatile long *own = data + (size_t)number * count;
    bool is_free = strcmp(cpus[(size_t)number], "any") == 0;
    if (!is_free)
        pin_to((int)strtol(cpus[(size_t)number], NULL, 10));
    for (size_t i = 0; !is_file && i < count; i += PAGE / sizeof(long))
        own[i] = 1;
    long sum = 0;
    for (double end = cpu_seconds() + (is_free ? 1.2 : 0.4); cpu_seconds() < end;) {
        sum = 0;
        for (size_t i = 0; i < count; i += 8)
            sum += own[i] & 1;
    }
    total += sum;
    return NULL;
}

static long *map_as(const char *how)
{
    is_file = *how == '/';
    if (strncmp(how, "lock", 4) == 0)
        CHECK(mlockall(MCL_FUTURE | (how[4] ? MCL_ONFAULT : 0)) == 0);
    int flags = PRIVATE | (strcmp(how, "populate") == 0 ? MAP_POPULATE : 0) |
                (strcmp(how, "hugetlb") == 0 ? MAP_HUGETLB : 0);
    return is_file ? mmap(NULL, BYTES, PROT_READ, MAP_SHARED, open(how, O_RDONLY), 0)
                   : mmap(NULL, BYTES, READ_WRITE, flags, -1, 0);
}

int main(int argc, char **argv)
{
    CHECK(argc > 2 && argc <= 2 + MOST_THREADS);
    cpus = argv + 2;
    thread_count = (size_t)argc - 2;
    CHECK((data = map_as(argv[1])) != MAP_FAILED);
    pthread_t threads[MOST_THREADS];
    for (size_t i = 0; i < thread_count; i++)
        CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", total);
    return 0;
}
