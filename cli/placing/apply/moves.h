/* Moves the pages of another process, with the caller's own rights. */
#pragma once

#include "cli/placing/apply/goals.h"

/* Adjacent pages that are on one node and belong on another. Undo files store these. */
typedef struct {
    uint64_t start;
    uint64_t end;
    uint32_t from_node;
    uint32_t to_node;
} Move;

/* A process, told apart from any later one with its id. */
typedef struct {
    uint32_t pid;
    uint64_t start_ticks;
} MovedProcess;

/* Fails where there is no such process, or its pages are not the caller's to move. */
bool moved_process_open(MovedProcess *process, uint32_t pid, GError **error);

/* 0 where there is no such process. */
uint64_t process_start_ticks(uint32_t pid);

/* Asks where the goal's pages are, and appends a Move for those that exist and are elsewhere. */
bool moves_add(GArray *moves, const MovedProcess *process, const Goal *goal, GError **error);

uint64_t moves_bytes(const GArray *moves);

/* Start from {0}. */
typedef struct {
    guint move;
    uint64_t offset; /* in that move */
    uint64_t tried_bytes;
    uint64_t moved_bytes;
    int refusal; /* the errno of the last page that stayed, or 0 */
} MoveProgress;

/* Moves the next few megabytes. The kernel moves each page atomically, so the process is sound
 * between any two steps. All is done when `progress->move` is the length of `moves`. */
bool moves_step(const GArray *moves, const MovedProcess *process, MoveProgress *progress,
                GError **error);
