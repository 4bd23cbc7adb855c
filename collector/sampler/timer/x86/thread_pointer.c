#include "collector/sampler/timer/x86/thread_pointer.h"

#include <sys/syscall.h>
#include <unistd.h>

#define CONTROL_BLOCK_ALIGNMENT 64
#define MAX_LIST_OFFSET 1024

/* The kernel knows where each thread's robust list is, and glibc keeps that in the thread's
 * control block, at which FS points. The block's first and third words point at the block. */
uint64_t thread_pointer_find(CodeReader reader, uint32_t pid, uint32_t tid)
{
    uint64_t list = 0;
    size_t size;
    if (!tid || syscall(SYS_get_robust_list, tid, &list, &size) < 0 || list < MAX_LIST_OFFSET)
        return 0;
    for (uint64_t block = list - list % CONTROL_BLOCK_ALIGNMENT; list - block < MAX_LIST_OFFSET;
         block -= CONTROL_BLOCK_ALIGNMENT) {
        uint64_t words[3];
        if (reader.read(reader.context, pid, block, words, sizeof words) != sizeof words)
            return 0;
        if (words[0] == block && words[2] == block)
            return block;
    }
    return 0;
}
