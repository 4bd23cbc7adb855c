/* Parses /proc/PID/numa_maps: the policy of each area of a process, and the nodes of its pages. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "proto/profile.pb-c.h"

#define POLICY_TEXT_BYTES 96 /* the kernel cuts a policy's text at 64 */
#define AREAS_MAX_NODES 1024

/* A line of numa_maps. */
typedef struct {
    uint64_t address;
    char policy[POLICY_TEXT_BYTES]; /* its own, or else that of the thread it was read through */
    uint64_t resident_bytes;
    uint8_t hugetlb_shift; /* 0 for other memory */
    bool hugetlb;
} AreaUsage;

/* Parses a line, and adds the area's resident bytes to `node_bytes`. */
bool area_parse_usage(const char *line, AreaUsage *usage, uint64_t node_bytes[AREAS_MAX_NODES]);

/* Copies the policy from a line of numa_maps, or from its first POLICY_TEXT_BYTES. */
bool area_policy_text(const char *line, char text[POLICY_TEXT_BYTES]);

/* Sets the mode and the nodes, for which `nodes` is the storage. */
bool area_parse_policy(const char *text, Np__Policy *policy, uint32_t nodes[AREAS_MAX_NODES]);
