/* The registers that the timer asks perf for. */
#pragma once

#include <stdint.h>

/* The sample_regs_user mask of AX to FLAGS and R8 to R15. */
#define ACCESS_REGISTER_MASK UINT64_C(0xff03ff)
#define ACCESS_REGISTER_COUNT 18
