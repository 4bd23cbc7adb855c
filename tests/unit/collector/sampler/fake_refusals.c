/* What perf_event_open refuses: the rules of Linux's kernel/events/core.c and its x86 drivers. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/id_list.h"
#include "tests/unit/collector/sampler/fake_machine.h"

static bool lists_number(const FakeMachine *machine, const char *key, uint64_t number)
{
    char *next = (char *)fake_machine_text(machine, key);
    while (*next) {
        if (strtoull(next, &next, 0) == number)
            return true;
    }
    return false;
}

static bool lacks_cpu(const FakeMachine *machine, const char *key, int cpu)
{
    IdSet cpus;
    const char *text = fake_machine_text(machine, key);
    return *text && id_set_parse(text, &cpus) && !id_set_has(&cpus, cpu);
}

static bool is_unit(const FakeMachine *machine, const char *key, const FakeEvent *event)
{
    return *fake_machine_text(machine, key) &&
           fake_machine_number(machine, key) == event->attr.type;
}

static bool may(const FakeMachine *machine, uint64_t highest_paranoid)
{
    return fake_machine_is(machine, "root") ||
           fake_machine_number(machine, "paranoid") <= highest_paranoid;
}

static int core_refusal(const FakeMachine *machine, const FakeEvent *event)
{
    const struct perf_event_attr *attr = &event->attr;
    uint64_t kernel = fake_machine_number(machine, "kernel");
    if (!may(machine, 2))
        return EACCES;
    if ((kernel < 511 && attr->sample_type >= PERF_SAMPLE_DATA_PAGE_SIZE) ||
        (kernel < 600 && attr->read_format >= PERF_FORMAT_LOST) ||
        (attr->sample_type & PERF_SAMPLE_WEIGHT_TYPE) == PERF_SAMPLE_WEIGHT_TYPE ||
        (attr->sample_type & PERF_SAMPLE_REGS_USER && !attr->sample_regs_user))
        return EINVAL;
    if ((!attr->exclude_kernel || attr->sample_type & PERF_SAMPLE_PHYS_ADDR) && !may(machine, 1))
        return EACCES;
    if ((attr->freq && attr->sample_freq > fake_machine_number(machine, "most_rate")) ||
        event->cpu >= (int)fake_machine_number(machine, "cpus") ||
        (event->cpu < 0 && event->tid < 0))
        return EINVAL;
    if (machine->open_count >= fake_machine_number(machine, "descriptors"))
        return EMFILE;
    if (event->group_fd >= 0) {
        const FakeEvent *leader = machine->events->pdata[event->group_fd];
        if (leader->cpu != event->cpu || leader->tid != event->tid || leader->group_fd >= 0 ||
            leader->attr.clockid != attr->clockid || leader->attr.inherit != attr->inherit)
            return EINVAL;
    }
    return 0;
}

static int intel_refusal(const FakeMachine *machine, const FakeEvent *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (lacks_cpu(machine, attr->type == PERF_TYPE_RAW ? "cpu_core/cpus" : "cpu_atom/cpus",
                  event->cpu))
        return ENOENT;
    if (attr->precise_ip > fake_machine_number(machine, "most_precise"))
        return EOPNOTSUPP;
    if ((attr->precise_ip && !lists_number(machine, "precise", attr->config)) ||
        lists_number(machine, "refuses", attr->config) || attr->config1 > 0xffff)
        return EINVAL;
    if (fake_machine_is(machine, "needs_leader") && attr->config == 0x1cd &&
        attr->sample_type & PERF_SAMPLE_DATA_SRC) {
        const FakeEvent *leader =
            event->group_fd < 0 ? NULL : machine->events->pdata[event->group_fd];
        if (!leader || leader->attr.config != 0x8203)
            return ENODATA;
    }
    return 0;
}

static int ibs_refusal(const FakeMachine *machine, const FakeEvent *event)
{
    const struct perf_event_attr *attr = &event->attr;
    bool filters = *fake_machine_text(machine, "ibs_op/format/swfilt") && attr->config2 & 1;
    uint64_t known_bits = 1 << 19;
    if (*fake_machine_text(machine, "ibs_op/format/l3missonly"))
        known_bits |= 1 << 16;
    if (attr->exclude_guest || attr->exclude_host || attr->exclude_idle ||
        (!filters && (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv)) ||
        attr->config & ~known_bits || (!attr->freq && attr->sample_period % 16) ||
        (attr->config1 && (attr->config1 < 128 || attr->config1 > 2048)) || event->group_fd >= 0)
        return EINVAL;
    return event->tid >= 0 && fake_machine_number(machine, "kernel") < 602 ? EINVAL : 0;
}

int fake_machine_refusal(const FakeMachine *machine, const FakeEvent *event)
{
    int refusal = core_refusal(machine, event);
    if (refusal)
        return refusal;
    if (is_unit(machine, "ibs_op/type", event))
        refusal = ibs_refusal(machine, event);
    else if (is_unit(machine, "cpu/type", event) || is_unit(machine, "cpu_core/type", event) ||
             is_unit(machine, "cpu_atom/type", event))
        refusal = intel_refusal(machine, event);
    else if (event->attr.type != PERF_TYPE_SOFTWARE)
        refusal = ENOENT;
    if (refusal || event->tid >= 0)
        return refusal;
    if (!may(machine, 0))
        return EACCES;
    return lacks_cpu(machine, "online", event->cpu) ? ENODEV : 0;
}
