/* jit NAME...: for each name, a process makes code at one and the same address and runs it. It
 * lists the code in its perf map under that name, unless the name is "-". For "stale", the map
 * looks like that of an earlier process with the same pid. Each prints its pid. */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utime.h>

#include "tests/workloads/agent/work.h"

static void write_map(const void *code, size_t bytes, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map);
    fprintf(map, "not a line of a map\n%zx 1000 replaced\n0x%zx 0x%zx %s\r\n%zx 1000 unfini",
            (size_t)code, (size_t)code, bytes, name, (size_t)code);
    fclose(map);
    if (strcmp(name, "stale") == 0)
        CHECK(utime(path, &(struct utimbuf){.modtime = time(NULL) - 3600}) == 0);
}

static void run_code(unsigned char *code, const char *name)
{
    /* again: lock incq (%rdi); dec %esi; jnz again; ret */
    static const unsigned char loop[] = {0xf0, 0x48, 0xff, 0x07, 0xff, 0xce, 0x75, 0xf8, 0xc3};
    static uint64_t counter;
    memcpy(code, loop, sizeof loop);
    if (strcmp(name, "-") != 0)
        write_map(code, sizeof loop, name);
    for (double until = cpu_ms() + 100; cpu_ms() < until;)
        ((void (*)(uint64_t *, int))(void *)code)(&counter, 100000);
    printf("%d\n", getpid());
}

int main(int argc, char **argv)
{
    unsigned char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    memset(page, 0x90, 4096); /* nop */
    for (int i = 1; i < argc; i++) {
        if (fork() == 0) {
            run_code(page + 256, argv[i]);
            return 0;
        }
        wait(NULL);
    }
    return 0;
}
