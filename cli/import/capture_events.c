#include "cli/import/capture_events.h"

#include "collector/sampler/x86/ibs_registers.h"
#include "collector/sampler/x86/intel_events.h"

enum { LONGEST_NAME = 200 };

static char *find_pmu_name(const PerfFile *file, uint32_t type)
{
    ByteReader section = perf_file_feature(file, FEATURE_PMUS);
    for (uint32_t count = byte_reader_number(&section, 4); count && !section.overrun; count--) {
        bool found = byte_reader_number(&section, 4) == type;
        g_autofree char *name = byte_reader_string(&section);
        if (found)
            return g_steal_pointer(&name);
    }
    return g_strdup("");
}

static char *find_event_name(const PerfFile *file, size_t index)
{
    ByteReader section = perf_file_feature(file, FEATURE_EVENT_NAMES);
    uint32_t count = byte_reader_number(&section, 4);
    uint32_t attr_bytes = byte_reader_number(&section, 4);
    for (size_t i = 0; i < count && !section.overrun; i++) {
        byte_reader_take(&section, attr_bytes);
        uint64_t ids = byte_reader_number(&section, 4);
        g_autofree char *name = byte_reader_string(&section);
        if (i == index && *name)
            return g_strndup(name, LONGEST_NAME);
        byte_reader_take(&section, ids * 8);
    }
    return g_strdup_printf("r%llx", perf_file_event(file, index)->config);
}

static EventRole find_role(const PerfFile *file, const struct perf_event_attr *attr)
{
    g_autofree char *pmu = find_pmu_name(file, attr->type);
    g_autofree char *cpu_id = perf_file_feature_text(file, FEATURE_CPU_ID);
    bool has_address = attr->sample_type & PERF_SAMPLE_ADDR;
    bool has_source = attr->sample_type & PERF_SAMPLE_DATA_SRC;
    /* A file that was cut has lost its units' names, and only IBS has a source at precision 0. */
    bool unnamed = !*pmu && attr->type >= PERF_TYPE_MAX && has_source;
    bool of_core = attr->type == PERF_TYPE_RAW || g_str_has_prefix(pmu, "cpu");
    /* On AMD the kernel turns precise cycles and micro-ops into IBS. */
    bool forwarded = g_str_has_prefix(cpu_id, "AuthenticAMD") && attr->precise_ip &&
                     (attr->type == PERF_TYPE_HARDWARE ||
                      (of_core && (attr->config == 0x76 || attr->config == 0xc1)));

    if (g_str_equal(pmu, "ibs_op") || forwarded || (unnamed && !attr->precise_ip))
        return (has_address && has_source) || attr->sample_type & PERF_SAMPLE_RAW ? ROLE_IBS
                                                                                  : ROLE_IGNORED;
    if ((of_core || unnamed) && attr->precise_ip && has_address &&
        !intel_event_meaning(attr->config).is_auxiliary)
        return ROLE_PEBS;
    return ROLE_IGNORED;
}

static void describe(CaptureEvents *events, const PerfFile *file, size_t index)
{
    const struct perf_event_attr *attr = perf_file_event(file, index);
    EventFormat *format = &events->formats[index];
    Np__Sampling *sampling = &events->sampling;
    Np__SampledEvent *described = &events->described[sampling->n_events];
    format->event = sampling->n_events;
    sampling->events[sampling->n_events++] = described;
    sampling->frequency_hz = attr->freq ? attr->sample_freq : 0;

    np__sampled_event__init(described);
    described->name = find_event_name(file, index);
    described->precision = attr->precise_ip;
    if (format->role == ROLE_IBS) {
        sampling->sampler = NP__SAMPLING__SAMPLER__IBS;
        format->has_latency = true;
        described->hit_latency_cycles = IBS_L1_HIT_CYCLES;
        described->latency_threshold_cycles = attr->config1 & 0xfff;
        return;
    }
    IntelEventMeaning meaning = intel_event_meaning(attr->config);
    sampling->sampler = NP__SAMPLING__SAMPLER__PEBS;
    format->operation = meaning.operation;
    format->level = meaning.level;
    format->has_latency = meaning.has_latency || meaning.operation == OPERATION_NONE;
    described->latency_threshold_cycles = meaning.takes_threshold ? attr->config1 & 0xffff : 0;
}

CaptureEvents *capture_events_new(const PerfFile *file)
{
    CaptureEvents *events = g_new0(CaptureEvents, 1);
    np__sampling__init(&events->sampling);
    events->sampling.reason = "imported from perf";
    events->sampling.events = events->described_list;
    for (size_t i = 0; i < perf_file_event_count(file); i++) {
        const struct perf_event_attr *attr = perf_file_event(file, i);
        events->formats[i] = (EventFormat){
            .sample_type = attr->sample_type,
            .read_format = attr->read_format,
            .branch_sample_type = attr->branch_sample_type,
            .sample_regs_user = attr->sample_regs_user,
            .sample_regs_intr = attr->sample_regs_intr,
            .period = attr->freq ? 1 : attr->sample_period,
            .sample_id_all = attr->sample_id_all,
            .role = find_role(file, attr),
        };
        if (events->formats[i].role != ROLE_IGNORED)
            describe(events, file, i);
    }
    return events;
}

void capture_events_free(CaptureEvents *events)
{
    if (!events)
        return;
    for (size_t i = 0; i < events->sampling.n_events; i++)
        g_free(events->described[i].name);
    g_free(events);
}
