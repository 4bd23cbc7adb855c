/* Tells what a seccomp filter does with a system call, by running it. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/* True only if the filter lets the call through whatever its arguments and its address are. */
bool seccomp_filter_allows(const struct sock_fprog *filter, unsigned number);
