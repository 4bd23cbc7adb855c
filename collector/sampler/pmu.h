/* What sysfs says of a performance monitoring unit: its CPUs, its fields and its named events. */
#pragma once

#include "base/id_list.h"
#include "collector/sampler/perf_host.h"

typedef struct {
    const PerfHost *host;
    const char *name;
    uint32_t type;
    bool has_own_cpus; /* as on hybrid processors; otherwise it covers them all */
    IdSet cpus;
} Pmu;

bool pmu_find(const PerfHost *host, const char *name, Pmu *pmu);

/* One of its files, such as "caps/pmu_name", or NULL. Free it. */
char *pmu_read(const Pmu *pmu, const char *file);

/* Replaces a field's bits. False if the unit has no such field, or the value does not fit. */
bool pmu_set_field(const Pmu *pmu, const char *field, uint64_t value, EventCode *code);

bool pmu_alias(const Pmu *pmu, const char *alias, EventCode *code);
