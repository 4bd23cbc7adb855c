/* The size of an ordinary page on the machine that this build runs on.
 *
 * A profile may come from another machine: code that reads one takes Machine.page_bytes. This
 * header includes nothing, because the agent and the eBPF programs use it too. */
#pragma once

#define BASE_PAGE_SHIFT 12 /* x86-64 has no other */
#define BASE_PAGE_BYTES (1UL << BASE_PAGE_SHIFT)
