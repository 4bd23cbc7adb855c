/* One search of /proc for all recordings whose targets can gain processes: those of a cgroup, and
 * those of a user. It takes a small share of the supervisor's time, however many listen. */
#pragma once

#include "daemon/access/targets.h"

/* Is told of processes that may have joined its targets, some of them more than once. */
typedef struct {
    const Targets *targets;
    const Peer *peer;
    void (*found)(void *context, pid_t pid);
    void *context;
    uint64_t first_pass; /* the census's own */
} CensusListener;

typedef struct Census Census;

Census *census_new(void);

void census_listen(Census *census, CensusListener *listener);
void census_unlisten(Census *census, CensusListener *listener);

/* Works for a few milliseconds if a pass is due or under way. True where one is under way. */
bool census_step(Census *census, uint64_t now_ns);

void census_free(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)
