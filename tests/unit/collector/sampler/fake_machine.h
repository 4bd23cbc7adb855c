/* A machine of machines.ini: its sysfs, a perf_event_open that refuses what Linux refuses, and
 * rings that fill as Linux fills them. */
#pragma once

#include <glib.h>

#include "collector/sampler/perf_host.h"
#include "proto/records.h"

#define FAKE_TARGET 1000 /* a process that exists there, with `threads` threads */

typedef struct {
    struct perf_event_attr attr;
    int fd, cpu, group_fd, output_fd;
    pid_t tid;
    struct perf_event_mmap_page *ring;
    size_t ring_bytes;
    uint64_t lost, unannounced;
    uint64_t enabled_ns, running_ns;
    bool stopped;
} FakeEvent;

typedef struct {
    PerfHost host;
    GHashTable *facts;
    GPtrArray *events; /* by descriptor; NULL once closed */
    size_t open_count;
    size_t locked_bytes;
    uint64_t now_ns;
} FakeMachine;

/* The sections that are whole machines. */
char **fake_machine_names(void);

FakeMachine *fake_machine_new(const char *name);

/* Beside the file's keys: threads, online, descriptors, lock_kb, most_rate and refuses. */
void fake_machine_set(FakeMachine *machine, const char *key, const char *value);
const char *fake_machine_text(const FakeMachine *machine, const char *key);
uint64_t fake_machine_number(const FakeMachine *machine, const char *key);
bool fake_machine_is(const FakeMachine *machine, const char *key);

/* Fails the test if an event or a ring is still open. */
void fake_machine_free(FakeMachine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FakeMachine, fake_machine_free)

/* 0, or the errno with which Linux would refuse the event. */
int fake_machine_refusal(const FakeMachine *machine, const FakeEvent *event);

typedef enum { FROM_L3, FROM_LOCAL_DRAM, FROM_REMOTE_DRAM, FAKE_STORE, NOT_AN_ACCESS } FakeSource;

typedef struct {
    FakeSource source;
    int cpu;
    uint32_t pid;
    uint64_t ip, address, physical_address, period;
    uint32_t latency_cycles;
} FakeAccess;

/* Writes a sample where an open event would take one, and says whether one did. */
bool fake_machine_access(FakeMachine *machine, const FakeAccess *access);

void fake_machine_throttle(FakeMachine *machine, int cpu);

/* Lets time pass, with the target's threads on that CPU. */
void fake_machine_run(FakeMachine *machine, int cpu, uint64_t duration_ns);

/* Takes a CPU offline and back, which stops its whole-CPU events. */
void fake_machine_cycle_cpu(FakeMachine *machine, int cpu);
