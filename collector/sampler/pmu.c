#include "collector/sampler/pmu.h"

#include <glib.h>
#include <string.h>

#define PMU_FOLDER "/sys/bus/event_source/devices"

char *pmu_read(const Pmu *pmu, const char *file)
{
    g_autofree char *path = g_build_filename(PMU_FOLDER, pmu->name, file, NULL);
    return pmu->host->read_text(pmu->host, path);
}

bool pmu_find(const PerfHost *host, const char *name, Pmu *pmu)
{
    g_autofree char *path = g_build_filename(PMU_FOLDER, name, "type", NULL);
    long type = perf_host_read_number(host, path, -1);
    if (type < 0)
        return false;
    *pmu = (Pmu){.host = host, .name = name, .type = (uint32_t)type};
    g_autofree char *cpus = pmu_read(pmu, "cpus");
    pmu->has_own_cpus = id_set_parse(cpus, &pmu->cpus);
    return true;
}

bool pmu_set_field(const Pmu *pmu, const char *field, uint64_t value, EventCode *code)
{
    static const char *const words[] = {"config:", "config1:", "config2:"};
    g_autofree char *file = g_strconcat("format/", field, NULL);
    g_autofree char *format = pmu_read(pmu, file);
    for (size_t i = 0; format && i < G_N_ELEMENTS(words); i++) {
        /* The bits are listed like CPUs, and need not be adjacent: "config:0-7,32-35". */
        IdSet bits;
        if (!g_str_has_prefix(format, words[i]) || !id_set_parse(format + strlen(words[i]), &bits))
            continue;
        uint64_t word = code->config[i] & ~bits.words[0];
        for (unsigned bit = 0; bit < 64; bit++) {
            if (id_set_has(&bits, bit)) {
                word |= (value & 1) << bit;
                value >>= 1;
            }
        }
        if (value == 0)
            code->config[i] = word;
        return value == 0;
    }
    return false;
}

bool pmu_alias(const Pmu *pmu, const char *alias, EventCode *code)
{
    g_autofree char *file = g_strconcat("events/", alias, NULL);
    g_autofree char *text = pmu_read(pmu, file);
    if (!text || !*text)
        return false;
    EventCode result = {.type = pmu->type};
    g_auto(GStrv) terms = g_strsplit(text, ",", -1);
    for (char **term = terms; *term; term++) {
        char *equals = strchr(*term, '=');
        uint64_t value = equals ? g_ascii_strtoull(equals + 1, NULL, 0) : 1;
        if (equals)
            *equals = '\0';
        if (!pmu_set_field(pmu, *term, value, &result))
            return false;
    }
    *code = result;
    return true;
}
