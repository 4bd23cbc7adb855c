#include "collector/agent/seccomp_filter.h"

#include <linux/seccomp.h>

#include "collector/agent/system.h"

static bool jump_is_taken(uint16_t code, uint32_t value, uint32_t operand)
{
    switch (BPF_OP(code)) {
    case BPF_JEQ:
        return value == operand;
    case BPF_JGT:
        return value > operand;
    case BPF_JGE:
        return value >= operand;
    default:
        return value & operand;
    }
}

/* Filters choose by the number with these few instructions. Others are for looking at arguments. */
bool seccomp_filter_allows(const struct sock_fprog *filter, unsigned number)
{
    uint32_t value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        struct sock_filter step = filter->filter[at];
        switch (step.code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (step.k > offsetof(struct seccomp_data, arch))
                return false;
            value = step.k == offsetof(struct seccomp_data, nr) ? number : SYSTEM_CALL_ARCHITECTURE;
            break;
        case BPF_ALU | BPF_AND | BPF_K:
            value &= step.k;
            break;
        case BPF_JMP | BPF_JA:
            at += step.k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
        case BPF_JMP | BPF_JGT | BPF_K:
        case BPF_JMP | BPF_JGE | BPF_K:
        case BPF_JMP | BPF_JSET | BPF_K:
            at += jump_is_taken(step.code, value, step.k) ? step.jt : step.jf;
            break;
        case BPF_RET | BPF_K:
            return (step.k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ALLOW;
        default:
            return false;
        }
    }
    return false;
}
