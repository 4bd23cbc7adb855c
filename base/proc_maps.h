/* Parses /proc/PID/maps, which lists the mappings of a process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    dev_t device;
    uint64_t inode;
    bool readable;
    bool writable;
    bool executable;
    bool shared;
    char *path; /* points into the text; "" for anonymous memory, and "[heap]" and the like */
} MapsEntry;

/* The whole file, or NULL. Free it. Reading waits while the process changes its mappings. */
char *proc_maps_read(pid_t pid);

/* Parses the next line of the text at *cursor, and moves the cursor on. It ends each line in place,
 * and passes over one that is cut short. Returns false at the end, and for a NULL text. */
bool proc_maps_next(char **cursor, MapsEntry *entry);
