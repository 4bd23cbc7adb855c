#include "cli/recording/options.h"

#include <math.h>
#include <string.h>

#include "base/duration.h"
#include "base/error.h"
#include "proto/samplers.h"

enum { MAX_FREQUENCY_HZ = 100000, MAX_LATENCY_CYCLES = 65535 };

void sampling_options_add_to(SamplingOptions *options, GOptionContext *context)
{
    const GOptionEntry entries[] = {
        {"frequency", 'F', 0, G_OPTION_ARG_STRING, &options->frequency,
         "Samples a second for each running thread (the timer's default: 1000)", "HZ"},
        {"sampler", 0, 0, G_OPTION_ARG_STRING, &options->sampler,
         "auto (the default), pebs, ibs or timer", "NAME"},
        {"event", 0, 0, G_OPTION_ARG_STRING, &options->event,
         "Sample this libpfm event, not the usual loads and stores", "NAME"},
        {"ldlat", 0, 0, G_OPTION_ARG_STRING, &options->latency_threshold,
         "Sample only loads that take at least this long", "CYCLES"},
        {"l3-misses-only", 0, 0, G_OPTION_ARG_NONE, &options->l3_misses_only,
         "Sample only accesses that miss the L3 cache (IBS, from Zen 4)", NULL},
        {"exact-first-touches", 0, 0, G_OPTION_ARG_NONE, &options->exact_touches,
         "Confirm each first touch even while page faults come fast, at a higher cost", NULL},
        {"exact-pinning", 0, 0, G_OPTION_ARG_NONE, &options->exact_pinning,
         "Follow each call that pins a thread, even where that slows all system calls", NULL},
        {NULL},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

static bool parse_count(const char *option, const char *text, uint32_t max, uint32_t *value,
                        GError **error)
{
    guint64 number = 0;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, max, &number, NULL))
        return error_set(error, ERROR_USAGE, "%s takes a whole number from 1 to %u, not '%s'.",
                         option, max, text);
    *value = (uint32_t)number;
    return true;
}

static bool parse_sampler(const char *name, Np__Sampling__Sampler *sampler, GError **error)
{
    const SamplerKind *kind = sampler_kind_named(name);
    *sampler = kind ? kind->id : NP__SAMPLING__SAMPLER__AUTO;
    if (kind || g_str_equal(name, "auto"))
        return true;
    g_autoptr(GString) names = g_string_new("auto");
    for (kind = sampler_kinds; kind->name; kind++)
        g_string_append_printf(names, "%s%s", kind[1].name ? ", " : " or ", kind->name);
    return error_set(error, ERROR_USAGE, "--sampler takes %s, not '%s'.", names->str, name);
}

bool sampling_options_apply(const SamplingOptions *options, Np__Start *start, GError **error)
{
    if (!parse_count("-F", options->frequency, MAX_FREQUENCY_HZ, &start->frequency_hz, error) ||
        !parse_count("--ldlat", options->latency_threshold, MAX_LATENCY_CYCLES,
                     &start->latency_threshold_cycles, error) ||
        !parse_sampler(options->sampler ? options->sampler : "auto", &start->sampler, error))
        return false;
    if (start->sampler == NP__SAMPLING__SAMPLER__TIMER &&
        (options->event || options->latency_threshold || options->l3_misses_only))
        return error_set(error, ERROR_USAGE,
                         "--event, --ldlat and --l3-misses-only need a hardware sampler.\n"
                         "  Leave them out, or leave out --sampler timer.");
    if (options->event)
        start->event = options->event;
    start->clock_samples = true;
    start->estimates_touches = !options->exact_touches;
    start->polls_pinning = !options->exact_pinning;
    start->l3_misses_only = options->l3_misses_only;
    return true;
}

void sampling_options_clear(SamplingOptions *options)
{
    g_free(options->frequency);
    g_free(options->sampler);
    g_free(options->event);
    g_free(options->latency_threshold);
}

bool options_parse_pid(const char *text, uint32_t *pid, GError **error)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, &number, NULL))
        return error_set(error, ERROR_USAGE,
                         "'%s' is not a process id.\n  Find one with:  pgrep -a NAME", text);
    *pid = (uint32_t)number;
    return true;
}

bool options_parse_seconds(const char *option, const char *text, uint64_t *duration_ns,
                           GError **error)
{
    if (!text || (duration_parse(text, duration_ns) && *duration_ns > 0))
        return true;
    return error_set(error, ERROR_USAGE,
                     "%s takes a number of seconds above 0, or a time such as 10s, 500ms or 5m, "
                     "not '%s'.",
                     option, text);
}

bool options_parse_max_size(const char *text, uint64_t *bytes, GError **error)
{
    static const char prefixes[] = "kmgt";
    const double least_bytes = 1e6;
    if (!text)
        return true;
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    char *unit = NULL;
    double size = g_ascii_strtod(lower, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    if (prefix) {
        bool is_binary = *++unit == 'i';
        unit += is_binary;
        size *= pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
    }
    if (g_str_equal(lower, "unlimited"))
        size = INFINITY;
    else if (unit[*unit == 'b'] || !(size >= least_bytes))
        return error_set(error, ERROR_USAGE,
                         "--max-size takes a size from 1M, such as 500M or 2GiB, or 'unlimited', "
                         "not '%s'.",
                         text);
    *bytes = size < (double)UINT64_MAX ? (uint64_t)size : UINT64_MAX;
    return true;
}
