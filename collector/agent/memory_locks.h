/* mlockall, for the program's own memory only. */
#pragma once

int memory_locks_lock_all(int flags);
