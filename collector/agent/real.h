/* The functions that the program would have called without the agent. */
#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

#include "collector/agent/system.h"

/* The constructors of other libraries run before the agent's, so these start it. */
#define STARTING_FUNCTIONS(X) \
    X(malloc)                 \
    X(free)                   \
    X(calloc)                 \
    X(realloc)                \
    X(posix_memalign)         \
    X(aligned_alloc)          \
    X(memalign)               \
    X(valloc)                 \
    X(pvalloc)

/* These may come from an allocator that is starting up and holds its lock. */
#define OTHER_FUNCTIONS(X)    \
    X(mmap)                   \
    X(munmap)                 \
    X(mremap)                 \
    X(shmat)                  \
    X(shmdt)                  \
    X(mlockall)               \
    X(prctl)                  \
    X(syscall)                \
    X(setrlimit)              \
    X(prlimit)                \
    X(execv)                  \
    X(execve)                 \
    X(execvp)                 \
    X(execvpe)                \
    X(strncpy)                \
    X(dlclose)                \
    X(sched_getaffinity)      \
    X(pthread_getaffinity_np) \
    X(pthread_create)         \
    X(pthread_attr_getstack)  \
    X(pthread_attr_getstacksize)

/* Until it is found, each is a stand-in that looks for it and then makes the call. Before glibc
 * 2.34 some are in libraries that a program may load late, or never. */
#define REAL_MEMBER(name) __typeof__(name) *(name);
typedef struct {
    STARTING_FUNCTIONS(REAL_MEMBER)
    OTHER_FUNCTIONS(REAL_MEMBER)
} RealFunctions;

extern HIDDEN RealFunctions real;
extern HIDDEN _Atomic bool real_were_sought;

void real_find(void);
