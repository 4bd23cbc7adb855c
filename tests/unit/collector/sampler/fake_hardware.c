/* What a made-up machine's counters write to its rings. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/unit/collector/sampler/fake_machine.h"
#include "tests/unit/collector/sampler/record_builder.h"

#define NO_DATA_SOURCE UINT64_C(0x5080021)

static bool is_ibs(const FakeMachine *machine, const FakeEvent *event)
{
    return event->attr.type != PERF_TYPE_SOFTWARE &&
           event->attr.type == fake_machine_number(machine, "ibs_op/type");
}

static bool counts_stores(const FakeEvent *event)
{
    uint64_t config = event->attr.config;
    return config == 0x2cd || config == 0x82d0 || config == 0x6d0 || config == 0x8e5;
}

static bool append(FakeEvent *holder, const GByteArray *record, size_t spare)
{
    struct perf_event_mmap_page *ring = holder->ring;
    if (ring->data_head - ring->data_tail + record->len + spare >= holder->ring_bytes)
        return false;
    uint8_t *data = (uint8_t *)ring + getpagesize();
    for (size_t i = 0; i < record->len; i++)
        data[ring->data_head++ % holder->ring_bytes] = record->data[i];
    return true;
}

/* A loss is announced only once there is room for that and for the next record. */
static void write_record(FakeMachine *machine, FakeEvent *event, const GByteArray *record,
                         const RecordFields *fields)
{
    FakeEvent *holder = machine->events->pdata[event->output_fd];
    if (holder->unannounced) {
        uint64_t body[] = {fields->id, holder->unannounced};
        g_autoptr(GByteArray) lost =
            build_side_band(&event->attr, PERF_RECORD_LOST, body, sizeof body, NULL, fields);
        if (append(holder, lost, record->len))
            holder->unannounced = 0;
    }
    if (holder->unannounced || !append(holder, record, 0)) {
        holder->unannounced++;
        event->lost++;
    }
}

static uint64_t data_source_of(const FakeMachine *machine, FakeSource source)
{
    char *next = (char *)fake_machine_text(machine, "sources");
    uint64_t value = NO_DATA_SOURCE;
    for (FakeSource i = 0; *next && i <= source && source != NOT_AN_ACCESS; i++)
        value = strtoull(next, &next, 0);
    return value;
}

static void fill_ibs_registers(const FakeMachine *machine, const FakeAccess *access,
                               uint64_t registers[7])
{
    const uint64_t valid = 1 << 17 | 1 << 18, missed = 1 << 7 | 1 << 20;
    const uint64_t data2[] = {fake_machine_is(machine, "zen4") ? 0x01 : 0x02, 0x03, 0x13, 0, 0};
    registers[1] = access->ip;
    registers[3] = data2[access->source];
    if (access->source == FAKE_STORE)
        registers[4] = 2 | valid;
    else if (access->source != NOT_AN_ACCESS)
        registers[4] = 1 | valid | missed | (uint64_t)access->latency_cycles << 32;
    registers[5] = access->address;
    registers[6] = access->physical_address;
}

static void write_sample(FakeMachine *machine, FakeEvent *event, const FakeAccess *access)
{
    bool ibs = is_ibs(machine, event), exact = ibs || event->attr.precise_ip > 1;
    bool timed = access->source == FAKE_STORE ? fake_machine_is(machine, "store_latency")
                                              : !fake_machine_is(machine, "no_latency");
    uint64_t registers[7] = {0};
    fill_ibs_registers(machine, access, registers);
    RecordFields fields = {
        .misc = (access->ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
                (exact ? PERF_RECORD_MISC_EXACT_IP : 0),
        .id = 5000 + event->fd,
        .ip = exact ? access->ip : access->ip + 4,
        .time_ns = machine->now_ns += 1000,
        .pid = access->pid,
        .tid = access->pid,
        .cpu = access->cpu,
        .period = access->period,
        .data_source = NO_DATA_SOURCE,
        .ibs_registers = registers,
        .ibs_capabilities = fake_machine_is(machine, "zen4") ? 0xbff : 0x3ff,
    };
    if (!fake_machine_is(machine, "no_addresses") && access->source != NOT_AN_ACCESS &&
        (!ibs || fake_machine_number(machine, "kernel") >= 601)) {
        fields.address = access->address;
        fields.physical_address = access->physical_address;
        fields.page_bytes = 4096;
        fields.data_source = data_source_of(machine, access->source);
        fields.weight = timed ? access->latency_cycles : 0;
    }
    g_autoptr(GByteArray) record = build_sample(&event->attr, &fields);
    write_record(machine, event, record, &fields);
}

/* The kernel schedules a CPU's own events first. A CPU has one IBS unit, and one register for the
 * threshold of PEBS. */
static bool is_crowded_out(const FakeMachine *machine, const FakeEvent *event)
{
    for (size_t fd = 0; event->tid >= 0 && fd < machine->events->len; fd++) {
        const FakeEvent *other = machine->events->pdata[fd];
        if (other && other->tid < 0 && other->cpu == event->cpu &&
            other->attr.type == event->attr.type &&
            (is_ibs(machine, event) || (other->attr.config == event->attr.config &&
                                        other->attr.config1 != event->attr.config1)))
            return true;
    }
    return false;
}

static bool takes(const FakeMachine *machine, const FakeEvent *event, const FakeAccess *access)
{
    if (!event || event->output_fd < 0 || event->stopped || event->cpu != access->cpu ||
        (event->tid >= 0 && (uint32_t)event->tid != access->pid))
        return false;
    if (event->attr.type == PERF_TYPE_SOFTWARE)
        return event->attr.config == PERF_COUNT_SW_CPU_CLOCK;
    if (fake_machine_is(machine, "silent") || (access->ip >> 63 && event->attr.exclude_kernel))
        return false;
    if (is_crowded_out(machine, event))
        return false;
    if (is_ibs(machine, event))
        return true;
    if (event->attr.config == 0x404)
        return access->source == FROM_LOCAL_DRAM || access->source == FROM_REMOTE_DRAM;
    if (event->attr.config == 0x8203) /* should the leader ever fire, that must not count */
        return access->source == FROM_REMOTE_DRAM;
    return access->source != NOT_AN_ACCESS &&
           counts_stores(event) == (access->source == FAKE_STORE);
}

bool fake_machine_access(FakeMachine *machine, const FakeAccess *access)
{
    bool taken = false;
    for (size_t fd = 0; fd < machine->events->len; fd++) {
        if (takes(machine, machine->events->pdata[fd], access)) {
            write_sample(machine, machine->events->pdata[fd], access);
            taken = true;
        }
    }
    return taken;
}

void fake_machine_throttle(FakeMachine *machine, int cpu)
{
    for (size_t fd = 0; fd < machine->events->len; fd++) {
        FakeEvent *event = machine->events->pdata[fd];
        if (!event || event->cpu != cpu || !event->attr.task)
            continue;
        RecordFields fields = {.id = 5000 + fd, .time_ns = machine->now_ns, .cpu = cpu};
        uint64_t body[] = {fields.time_ns, fields.id, fields.id};
        for (uint32_t type = PERF_RECORD_THROTTLE; type <= PERF_RECORD_UNTHROTTLE; type++) {
            g_autoptr(GByteArray) record =
                build_side_band(&event->attr, type, body, sizeof body, NULL, &fields);
            write_record(machine, event, record, &fields);
        }
    }
}

void fake_machine_run(FakeMachine *machine, int cpu, uint64_t duration_ns)
{
    for (size_t fd = 0; fd < machine->events->len; fd++) {
        FakeEvent *event = machine->events->pdata[fd];
        if (!event || event->stopped)
            continue;
        event->enabled_ns += duration_ns;
        if (event->tid < 0 || event->cpu == cpu)
            event->running_ns += duration_ns / (fake_machine_is(machine, "takes_turns") ? 2 : 1);
    }
}

void fake_machine_cycle_cpu(FakeMachine *machine, int cpu)
{
    for (size_t fd = 0; fd < machine->events->len; fd++) {
        FakeEvent *event = machine->events->pdata[fd];
        if (event && event->cpu == cpu && event->tid < 0)
            event->stopped = true;
    }
}
