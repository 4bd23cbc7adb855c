#include "cli/doctor/share_grading.h"

#include <math.h>

#include "analysis/analysis.h"
#include "cli/doctor/grading.h"
#include "proto/samplers.h"

/* How far a share may be off, beyond what chance explains. */
#define SHARE_TOLERANCE 0.05
#define STANDARD_ERRORS 3
/* The kernel changes a period a tick late, so sums of periods over short spells are rough. */
#define COUNT_TOLERANCE_FACTOR 2
#define LEAST_CONTENDED_SHARE 0.1

typedef struct {
    const char *sampler;
    const Np__Sampling *sampling;
    const WorkloadTruth *truth;
    const Sample *samples;
    size_t count;
    GPtrArray *checks;
} Exam;

/* What a report would say if these were all of the samples. */
static Counters analyse(const Exam *exam, const GArray *samples)
{
    g_autoptr(Analysis) analysis = analysis_new(&(AnalysisOptions){0});
    RecordSink sink = analysis_sink(analysis);
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.sampling = (Np__Sampling *)exam->sampling;
    Batch batch = {.count[RECORD_SAMPLE] = MIN(samples->len, BATCH_MAX_RECORDS)};
    batch.samples = (Sample *)samples->data;
    if (!sink.catalog(sink.context, &catalog, NULL) || !sink.batch(sink.context, &batch, NULL))
        return (Counters){0};
    g_autoptr(Model) model = analysis_model(analysis);
    return model->total;
}

static Counters analyse_array(const Exam *exam, const WorkloadArray *array)
{
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(Sample));
    for (const Sample *sample = exam->samples; sample < exam->samples + exam->count; sample++) {
        if (sample->address - array->address < WORKLOAD_ARRAY_BYTES &&
            workload_array_is_in_use(array, sample->time_ns))
            g_array_append_vals(chosen, sample, 1);
    }
    return analyse(exam, chosen);
}

static Counters analyse_line(const Exam *exam, uint32_t tid)
{
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(Sample));
    for (const Sample *sample = exam->samples; sample < exam->samples + exam->count; sample++) {
        if (sample->address - exam->truth->line.address < WORKLOAD_LINE_BYTES && sample->tid == tid)
            g_array_append_vals(chosen, sample, 1);
    }
    return analyse(exam, chosen);
}

/* Takes `finding`. `least_samples` is the count of the smaller side. */
static void mark(const Exam *exam, const char *name, double least_samples, bool is_right,
                 char *finding)
{
    grade_check(exam->checks, exam->sampler, name, (size_t)least_samples, is_right, finding);
    g_free(finding);
}

/* Compares the share that `one` has of a counter, beside `other`, with the true one. */
static void compare_share(const Exam *exam, const char *name, const char *what, Counter counter,
                          const Counters *one, const Counters *other, double truth)
{
    double share = one->value[counter] / MAX(one->value[counter] + other->value[counter], 1);
    double ones = one->value[COUNTER_SAMPLES], others = other->value[COUNTER_SAMPLES];
    double error = truth * (1 - truth) * sqrt(1 / MAX(ones, 1) + 1 / MAX(others, 1));
    mark(exam, name, MIN(ones, others),
         fabs(share - truth) <= SHARE_TOLERANCE + STANDARD_ERRORS * error,
         g_strdup_printf("%s is %.0f%%, for a true %.0f%%", what, 100 * share, 100 * truth));
}

static double fraction_of_both(uint64_t one, uint64_t other)
{
    return (double)one / (double)MAX(one + other, 1);
}

/* Hardware counts the loads, which all take as long. The timer counts their time. */
static void grade_arrays(const Exam *exam)
{
    const WorkloadArray *heavy = &exam->truth->heavy, *light = &exam->truth->light;
    Counters of_heavy = analyse_array(exam, heavy), of_light = analyse_array(exam, light);
    bool is_hardware = sampling_is_hardware(exam->sampling);
    double truth = is_hardware ? fraction_of_both(heavy->accesses, light->accesses)
                               : fraction_of_both(heavy->cpu_ns, light->cpu_ns);
    compare_share(exam, "shares", "the share of the cost of the busier of two arrays", COUNTER_COST,
                  &of_heavy, &of_light, truth);
    if (is_hardware)
        compare_share(exam, "traffic", "its share of the traffic", COUNTER_TRAFFIC, &of_heavy,
                      &of_light, truth);
}

/* The timer costs stores like loads. Hardware keeps them out of the cost, and counts them all. */
static void grade_stores(const Exam *exam)
{
    const WorkloadArray *read = &exam->truth->arrays[0];
    const WorkloadArray *written = &exam->truth->arrays[exam->truth->array_count - 1];
    Counters of_read = analyse_array(exam, read), of_written = analyse_array(exam, written);
    if (!sampling_is_hardware(exam->sampling)) {
        compare_share(exam, "store-cost", "the share of the cost of stores beside loads",
                      COUNTER_COST, &of_written, &of_read,
                      fraction_of_both(written->cpu_ns, read->cpu_ns));
        return;
    }
    double cost = of_written.value[COUNTER_COST];
    double cost_share = cost / MAX(cost + of_read.value[COUNTER_COST], 1);
    double factor = of_written.value[COUNTER_STORE_WEIGHT] / (double)MAX(written->accesses, 1);
    mark(exam, "store-cost", of_written.value[COUNTER_SAMPLES],
         cost_share <= SHARE_TOLERANCE && factor >= 1.0 / COUNT_TOLERANCE_FACTOR &&
             factor <= COUNT_TOLERANCE_FACTOR,
         g_strdup_printf("stores weigh %.2f times their true number, and have %.0f%% of the cost",
                         factor, 100 * cost_share));
}

static double from_other_cores(const Counters *counters)
{
    return counters->value[COUNTER_LEVEL_OTHER_CACHE] + counters->value[COUNTER_LEVEL_L3];
}

/* A report finds a contended line by the stores of its writers. */
static void grade_line(const Exam *exam, bool samples_stores)
{
    const WorkloadLine *line = &exam->truth->line;
    Counters one = analyse_line(exam, line->tids[0]), other = analyse_line(exam, line->tids[1]);
    double stores = MIN(one.value[COUNTER_STORES], other.value[COUNTER_STORES]);
    double samples = MIN(one.value[COUNTER_SAMPLES], other.value[COUNTER_SAMPLES]);
    if (samples_stores)
        mark(exam, "updates", samples, stores >= LEAST_CONTENDED_SHARE * samples,
             g_strdup_printf("%.0f and %.0f samples of two threads that add to one cache line were "
                             "stores",
                             one.value[COUNTER_STORES], other.value[COUNTER_STORES]));

    counters_add(&one, &other);
    double timed = one.value[COUNTER_LATENCY_SAMPLES];
    if (line->spans_cores && sampling_has_load_latency(exam->sampling))
        mark(exam, "contention", timed, from_other_cores(&one) >= LEAST_CONTENDED_SHARE * timed,
             g_strdup_printf("%.0f of %.0f loads of that line came from the L3 or another core",
                             from_other_cores(&one), timed));
}

void grade_shares(const char *sampler, const Np__Sampling *sampling, const WorkloadTruth *truth,
                  const Sample *samples, size_t count, GPtrArray *checks)
{
    Exam exam = {sampler, sampling, truth, samples, count, checks};
    grade_arrays(&exam);
    if (sampling_has_stores(sampling))
        grade_stores(&exam);
    grade_line(&exam, sampling_has_stores(sampling));
}
