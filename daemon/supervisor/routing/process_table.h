/* The processes that some recording follows, each held by a pidfd. */
#pragma once

#include "daemon/access/access.h"

typedef struct {
    pid_t pid;
    pid_t parent;        /* 0 unless its start was seen */
    int pidfd;           /* -1 once it has ended */
    uint64_t since_ns;   /* no earlier than its start */
    uint64_t ended_ns;   /* when it was found to have ended, or 0 */
    uint64_t exec_round; /* the last round that saw it call exec */
    GArray *followers;   /* the router's own */
    struct {
        uint64_t round;
        uid_t uid;
        gid_t gid;
        AccessDecision decision;
    } last_check;
} FollowedProcess;

typedef struct ProcessTable ProcessTable;

ProcessTable *process_table_new(size_t follower_size, GError **error);

FollowedProcess *process_table_find(const ProcessTable *table, pid_t pid);

/* One that is gone already is added as ended, since its records may still be on their way. */
FollowedProcess *process_table_add(ProcessTable *table, pid_t pid, uint64_t since_ns,
                                   GError **error);

void process_table_remove(ProcessTable *table, FollowedProcess *process);

/* Sets ended_ns of those that have ended since the last call. */
void process_table_notice_exits(ProcessTable *table);

/* The caller frees these arrays of processes, which stay valid while their members are removed. */
GPtrArray *process_table_ended_by(const ProcessTable *table, uint64_t time_ns);
GPtrArray *process_table_all(const ProcessTable *table);

void process_table_free(ProcessTable *table);
