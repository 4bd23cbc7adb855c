#include "cli/doctor/grading.h"

#include "proto/samplers.h"

#define REPORT_IT \
    "Please report this, with the output of:  numaprof doctor --self-test --format json"

enum { LEAST_SAMPLES = 10, FASTEST_MEMORY_CYCLES = 50, SLOWEST_MEMORY_CYCLES = 20000 };

typedef enum {
    QUESTION_LOADS,
    QUESTION_STORES,
    QUESTION_NODE,
    QUESTION_INSTRUCTION,
    QUESTION_CPU,
    QUESTION_LEVEL,
    QUESTION_LATENCY,
    QUESTION_COUNT
} Question;

static const struct {
    const char *name;
    const char *claim;
    unsigned pass_percent;
} questions[QUESTION_COUNT] = {
    {"loads", "accesses of a pointer chase were loads from its array", 90},
    {"stores", "accesses of a scatter were stores to its array", 90},
    {"node", "pages were on the node that they were bound to", 98},
    {"instruction", "accesses came from the workload's code", 98},
    {"cpu", "samples came from the CPU that it was pinned to", 98},
    {"level", "loads of flushed lines came from memory", 50},
    {"latency", "loads from memory took 50 to 20,000 cycles", 80},
};

typedef struct {
    size_t asked;
    size_t right;
} Score;

static void answer(Score *score, bool right)
{
    score->asked++;
    score->right += right;
}

static void grade_sample(const WorkloadTruth *truth, const WorkloadArray *array,
                         const Sample *sample, Score scores[QUESTION_COUNT])
{
    bool loads = array->operation == OPERATION_LOAD;
    bool inside = sample->address - array->address < WORKLOAD_ARRAY_BYTES;
    answer(&scores[loads ? QUESTION_LOADS : QUESTION_STORES],
           inside && sample->operation == array->operation);
    answer(&scores[QUESTION_CPU], sample->cpu == truth->cpu);
    if (!inside)
        return;
    answer(&scores[QUESTION_NODE], sample->node == array->node);
    answer(&scores[QUESTION_INSTRUCTION],
           sample->ip >= truth->code_begin && sample->ip < truth->code_end);
    if (loads)
        answer(&scores[QUESTION_LEVEL], sample->level == LEVEL_MEMORY);
    if (sample->level == LEVEL_MEMORY && loads)
        answer(&scores[QUESTION_LATENCY], sample->latency_cycles >= FASTEST_MEMORY_CYCLES &&
                                              sample->latency_cycles <= SLOWEST_MEMORY_CYCLES);
}

static bool applies(Question question, const Np__Sampling *sampling, const WorkloadTruth *truth)
{
    switch (question) {
    case QUESTION_STORES:
        return sampling_has_stores(sampling);
    case QUESTION_NODE:
        return truth->arrays[0].node != NODE_UNKNOWN;
    case QUESTION_CPU:
        return truth->cpu != CPU_UNKNOWN;
    case QUESTION_LEVEL:
        return sampling->sampler != NP__SAMPLING__SAMPLER__TIMER;
    case QUESTION_LATENCY:
        return sampling_has_load_latency(sampling);
    default:
        return true;
    }
}

void grade_check(GPtrArray *checks, const char *sampler, const char *question, size_t samples,
                 bool is_right, const char *finding)
{
    bool enough = samples >= LEAST_SAMPLES;
    bool passed = enough && is_right;
    g_autofree char *name = g_strconcat(sampler, "-", question, NULL);
    checks_add(checks, name, passed ? CHECK_OK : CHECK_PROBLEM, "%s%s%s", finding,
               enough ? "" : ", with too few samples", passed ? "" : "\n" REPORT_IT);
}

void grade_samples(const char *sampler, const Np__Sampling *sampling, const WorkloadTruth *truth,
                   const Sample *samples, size_t count, GPtrArray *checks)
{
    Score scores[QUESTION_COUNT] = {0};
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        if (sample->operation == OPERATION_NONE || sample->flags & SAMPLE_IN_KERNEL)
            continue;
        for (size_t i = 0; i < truth->array_count; i++) {
            if (workload_array_is_in_use(&truth->arrays[i], sample->time_ns))
                grade_sample(truth, &truth->arrays[i], sample, scores);
        }
    }
    for (Question question = 0; question < QUESTION_COUNT; question++) {
        if (!applies(question, sampling, truth))
            continue;
        Score score = scores[question];
        g_autofree char *finding =
            g_strdup_printf("%zu of %zu %s", score.right, score.asked, questions[question].claim);
        grade_check(checks, sampler, questions[question].name, score.asked,
                    100 * score.right >= questions[question].pass_percent * score.asked, finding);
    }
}
