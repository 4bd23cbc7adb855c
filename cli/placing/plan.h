/* A plan: what to do about a program's memory, as text that a person can read and edit.
 * docs/plans.md describes the format. Every later release must read each version of it. */
#pragma once

#include <glib.h>

#include "collector/agent/placing/layout.h"

#define PLAN_VERSION 1
#define PLAN_MAX_FILE_BYTES (4 << 20)
#define PLAN_BIT(action) (1U << (action)) /* for sets of actions */

/* Whose blocks an entry is for. What `kind` does not use is NULL or 0. */
typedef struct {
    PlanTarget kind;
    char *name;    /* the end of a source file's or script's path, a global, or a binary's name */
    uint32_t line; /* 0 for a global, and for code that is named by its address */
    uint64_t address;
    char *build_id; /* in hex; an address holds for that build only */
    /* These find the line again after the source has changed. Any may be missing. */
    char *function;
    uint32_t function_line;
    char *variable;
    char *statement;
} PlanSite;

typedef struct {
    PlanAction action;
    PlanSite site;
    PlanParts parts;
    uint32_t file_line; /* where it was read, or 0 */
    char *comment;      /* written above it, or NULL */
} PlanEntry;

typedef struct {
    char *comment;       /* written at the top, or NULL */
    GPtrArray *binaries; /* absolute paths of programs and libraries that hold its sites */
    GArray *entries;     /* of PlanEntry, which own their strings */
} PlacementPlan;

PlacementPlan *plan_new(void);
const PlanEntry *plan_entry(const PlacementPlan *plan, size_t index);

/* Adds a copy. It does nothing, and returns the earlier entry, where one decides the same thing
 * for the same blocks. */
const PlanEntry *plan_add(PlacementPlan *plan, const PlanEntry *entry);
void plan_add_binary(PlacementPlan *plan, const char *path);

const char *plan_action_name(PlanAction action);

/* Equal parts for the nodes of a list such as "0,2-3". None for a bad list, or for too long a one.
 */
PlanParts plan_parts_of_list(const char *list);

/* A build id as a plan spells it, for g_free(). */
char *plan_build_id(const uint8_t *build_id, size_t bytes);

/* Such as "line 4, partition for grid at solver.c:12", for g_free(). */
char *plan_entry_describe(const PlanEntry *entry);

/* `path` is for messages, and binaries are relative to its folder. */
PlacementPlan *plan_parse(const char *text, size_t bytes, const char *path, GError **error);
PlacementPlan *plan_read(const char *path, GError **error);

/* The text for a file at `path`, for g_free(). */
char *plan_format(const PlacementPlan *plan, const char *path);
bool plan_write(const PlacementPlan *plan, const char *path, GError **error);

void plan_free(PlacementPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PlacementPlan, plan_free)
