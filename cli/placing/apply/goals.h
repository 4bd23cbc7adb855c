/* Decides where the pages of a running process belong. */
#pragma once

#include "cli/placing/apply/observation.h"
#include "cli/placing/plan.h"

/* A range of whole pages, and the nodes over which it is to be interleaved: most often one. */
typedef struct {
    uint64_t start;
    uint64_t end;
    PlanParts nodes;
    const PlanEntry *entry; /* that states the nodes; NULL where the accesses decided */
} Goal;

/* Appends Goals for the accesses, which are by rising address and lie within `start` to `end`.
 * What one node uses goes there. What several use is interleaved if it is unevenly placed. A range
 * whose accesses are local already gets no goal, and nor does one far from any access. */
void goals_from_accesses(const SeenAccess *accesses, size_t count, uint64_t start, uint64_t end,
                         GArray *goals);

/* The Goals of a process by rising address, as the plan has them, or by its accesses alone where
 * `plan` is NULL. Adds a line to `remarks` for each entry that cannot be applied. */
GArray *goals_for_process(uint32_t pid, const Observation *observation, const PlacementPlan *plan,
                          GString *remarks);
