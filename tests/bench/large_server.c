/* Prints the daemon's rate and memory on a made-up machine of 384 CPUs, as JSON.
 * Usage: large_server MACHINE ROUNDS */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "tests/unit/daemon/large_machine.h"

enum { EACH_CPU = 80 }; /* 4 kHz for 20 ms */

static bool skip_catalog(void *context G_GNUC_UNUSED, const Np__Catalog *catalog G_GNUC_UNUSED,
                         GError **error G_GNUC_UNUSED)
{
    return true;
}

static bool count_samples(void *context, const Batch *batch, GError **error G_GNUC_UNUSED)
{
    *(size_t *)context += batch->count[RECORD_SAMPLE];
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t samples = 0;
    LargeMachine *machine =
        large_machine_new(argv[1], 32 << 20, (RecordSink){skip_catalog, count_samples, &samples});
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        large_machine_run_round(machine, EACH_CPU, SIZE_MAX);
    double seconds = (double)large_machine_daemon_ns(machine) / 1e9;
    large_machine_free(machine);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"samples\": %zu, \"seconds\": %f, \"peak_kib\": %ld}\n", samples, seconds,
           usage.ru_maxrss);
    return 0;
}
