/* The kernel's perf interface, with what the headers of older distributions lack.
 *
 * A build from those headers still runs on new kernels, and asks each what it supports. Most of
 * these are enumerators in newer headers, which the macros then hide with the same values. */
#pragma once

#include <linux/perf_event.h>

#define PERF_FORMAT_LOST (1U << 4) /* Linux 6.0 */

#ifndef PERF_MEM_LVLNUM_CXL /* 6.1 */
#define PERF_MEM_LVLNUM_CXL 0x09
#endif

#ifndef PERF_MEM_HOPS_0 /* 5.16 */
#define PERF_MEM_HOPS_0 0x01
#define PERF_MEM_HOPS_SHIFT 43
#endif
