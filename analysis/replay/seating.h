/* Numbers the threads of a team, or the processes of a job, for a prediction. A seat stands for one
 * CPU of the larger machine, or for one share of it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A thread or a process. Start from {0}, with an end of UINT64_MAX while it lives. */
typedef struct {
    uint64_t begin_ns;
    uint64_t end_ns;
    double work;    /* in samples */
    bool must_sit;  /* it belongs to the team however little it worked */
    uint32_t seat;  /* from 0 */
    uint32_t seats; /* of its team; 0 where it has no seat */
} TeamMember;

/* Gives seats in the order of the array of TeamMember pointers, which must be that of their
 * creation. Later members take the seats that earlier ones left. The first `reserved` seats stay
 * free, and a member with less than `least_share` of the work of its busiest contemporary gets
 * none. Returns the number of seats. */
uint32_t seat_team(const GPtrArray *members, uint32_t reserved, double least_share);
