#include "collector/sampler/short_threads.h"

#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"

#define LONGEST_WINDOW_NS (200 * NS_PER_MS)

enum {
    /* The end of a small team of threads is no reason to change the rate. */
    LEAST_EXITS = 16,
    /* With this many samples for each thread that ends, 5% of the time goes unsampled. */
    SAMPLES_PER_EXIT = 10,
    /* Any faster, and the interrupts would slow the program down by more than they correct. */
    HIGHEST_FREQUENCY_HZ = 10000,
};

uint32_t short_threads_choose_frequency(ShortThreads *threads, uint32_t present_hz, uint64_t now_ns)
{
    bool ends_many = threads->exits >= LEAST_EXITS;
    if (!ends_many && now_ns < threads->since_ns + LONGEST_WINDOW_NS)
        return present_hz;
    double wanted_hz = (double)(threads->exits * SAMPLES_PER_EXIT * NS_PER_S) /
                       (double)MAX(threads->sampled_ns, 1);
    uint32_t highest_hz = MIN(threads->highest_frequency_hz, HIGHEST_FREQUENCY_HZ);
    uint32_t frequency_hz = threads->usual_frequency_hz;
    while (ends_many && frequency_hz < wanted_hz && frequency_hz < highest_hz)
        frequency_hz = MIN(2 * frequency_hz, highest_hz);
    threads->since_ns = now_ns;
    threads->exits = threads->sampled_ns = 0;
    return frequency_hz;
}
