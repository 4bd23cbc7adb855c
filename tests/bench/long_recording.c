/* Stores a made-up job of 256 threads as record does, and prints the largest size that its profile
 * had. Usage: long_recording FILE SECONDS MAX_BYTES */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/recording/profile_output.h"
#include "tests/support/long_run.h"

enum { STEP_MS = 32 };

typedef struct {
    ProfileOutput *output;
    uint64_t largest_bytes;
} Watch;

static bool pass_catalog(void *context, const Np__Catalog *catalog, GError **error)
{
    RecordSink file = profile_output_sink(((Watch *)context)->output);
    return file.catalog(file.context, catalog, error);
}

static bool pass_batch(void *context, const Batch *batch, GError **error)
{
    Watch *watch = context;
    uint64_t bytes = size_budget_file_bytes(profile_output_budget(watch->output));
    watch->largest_bytes = MAX(watch->largest_bytes, bytes);
    RecordSink file = profile_output_sink(watch->output);
    return file.batch(file.context, batch, error);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    LongRun run = {256, 200, STEP_MS, strtoull(argv[2], NULL, 10) * 1000 / STEP_MS};
    g_autoptr(GError) error = NULL;
    g_autoptr(ProfileOutput) output =
        profile_output_open(argv[1], strtoull(argv[3], NULL, 10), &error);
    Watch watch = {output};
    Np__End end = NP__END__INIT;
    if (!output || !profile_output_commit(output, &error) ||
        !(end.time_ns =
              long_run_play(&run, &(RecordSink){pass_catalog, pass_batch, &watch}, &error)) ||
        !profile_output_close(output, &end, &error)) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    uint64_t last_bytes = size_budget_file_bytes(profile_output_budget(output));
    printf("%" PRIu64 "\n", MAX(watch.largest_bytes, last_bytes));
    return 0;
}
