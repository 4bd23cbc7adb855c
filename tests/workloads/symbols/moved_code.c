/* Copies its code to other memory and maps that over the original, as databases and
 * virtual machines do to get huge pages. The memory is anonymous, or with "file" a memory file.
 * Then it prints a line and works until its input ends, or for 100 ms at least. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/recording/busy.h"

static uint64_t table[MIB]; /* @table */

KEEP_APART static uint64_t hot_function(void)
{
    return gather(table, sizeof table, 100); /* @hot */
}

/* The linker's symbols for the ends of the code. */
extern char _init[], etext[];

int main(int argc, char **argv)
{
    char *start = (char *)((uintptr_t)_init / 4096 * 4096);
    size_t bytes = ((size_t)(etext - start) + 4095) / 4096 * 4096;
    int fd = argc > 1 && strcmp(argv[1], "file") == 0 ? memfd_create("code", 0) : -1;
    if (fd >= 0 && ftruncate(fd, (off_t)bytes) != 0)
        return 1;
    void *copy = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
    memcpy(copy, start, bytes);
    mprotect(copy, bytes, PROT_READ | PROT_EXEC);
    void *moved = fd >= 0 ? mmap(start, bytes, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, fd, 0)
                          : mremap(copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start);
    if (moved != start)
        return 1;
    fill(table, sizeof table);
    puts("ready");
    fflush(stdout);
    do
        table[0] = hot_function();
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0);
    return 0;
}
