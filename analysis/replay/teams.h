/* Finds the teams among the threads of a recording, and seats them. A team is the threads of one
 * process that run the same code. So a logger, a garbage collector or MPI's progress thread is no
 * part of an OpenMP team, however busy it is. */
#pragma once

#include "analysis/replay/catalog.h"
#include "analysis/replay/seating.h"
#include "base/table.h"

/* What the first reading of a profile learns. */
typedef struct {
    TeamMember member;
    const char *program;
    size_t live_threads;
    double most_thread_work; /* teams_seat() sets this and the next */
    uint32_t team_size;      /* of its largest team that does real work, and at least 1 */
} PreviewProcess;

typedef struct {
    TeamMember member; /* teams_seat() sets its work, which leaves out waiting */
    uint32_t process;  /* an index in Preview.processes */
    bool is_first;     /* of its process. It always has seat 0, and may be in several teams */
} PreviewThread;

typedef struct {
    Catalog catalog;
    Table processes; /* pid -> PreviewProcess, in order of appearance */
    Table threads;   /* pid, tid -> PreviewThread, likewise */
    /* The index of a thread, a location -> a double, its work there. Of a first thread, only the
     * work while its process had other threads. */
    Table work;
} Preview;

void teams_seat(Preview *preview);
