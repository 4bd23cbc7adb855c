/* All that the code says about samples at one instruction pointer, worked out once. */
#pragma once

#include "collector/sampler/timer/x86/code_window.h"

#define PLAN_MAX_PATHS 6

/* One way in which a thread can have come to the instruction pointer. */
typedef struct {
    X86Instruction *steps; /* the last is the one before the instruction pointer */
    X86Instruction *ahead; /* from the instruction pointer to where the access comes round again */
    int step_count;
    int ahead_count;
    int access; /* the step that the thread waited for, or -1 */
    bool loops; /* it ends in a backward branch */
} Path;

typedef struct {
    uint64_t ip;
    uint64_t code_hash;
    uint64_t checked_ns; /* when the code last had that hash */
    size_t size;         /* of all that it holds */
    X86Instruction at_ip;
    bool follows_pause; /* the hint of a spin loop, which takes most of such a loop's time */
    /* The one access of a tight loop around the instruction pointer. It is among `steps` where it
     * has been made in this round, and otherwise ends `ahead`. Both are empty for no such loop. */
    Path loop;
    int path_count;
    Path paths[];
} AccessPlan;

AccessPlan *access_plan_new(CodeWindow *window);
void access_plan_free(AccessPlan *plan);
