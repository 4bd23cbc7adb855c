/* Finds a thread's FS base, which thread-local addresses start from and perf does not sample. */
#pragma once

#include "collector/sampler/timer/access_finder.h"

/* 0 where the thread is gone, or its C library is not glibc. */
uint64_t thread_pointer_find(CodeReader reader, uint32_t pid, uint32_t tid);
