#include "cli/doctor/self_test.h"

#include "base/error.h"
#include "cli/doctor/grading.h"
#include "cli/doctor/share_grading.h"
#include "cli/recording/recording.h"
#include "proto/message.h"

typedef struct {
    Np__Sampling *sampling;
    GArray *samples;
} Account;

static bool keep_catalog(void *context, const Np__Catalog *catalog, GError **error G_GNUC_UNUSED)
{
    Account *account = context;
    if (catalog->sampling && !account->sampling)
        account->sampling = message_copy(&catalog->sampling->base);
    return true;
}

static bool keep_batch(void *context, const Batch *batch, GError **error G_GNUC_UNUSED)
{
    Account *account = context;
    g_array_append_vals(account->samples, batch->samples, batch->count[RECORD_SAMPLE]);
    return true;
}

static bool record(Workload *workload, Np__Sampling__Sampler sampler, Account *account,
                   GError **error)
{
    Np__Start start = NP__START__INIT;
    start.pid = workload_pid(workload);
    start.sampler = sampler;
    g_autoptr(Recording) recording = recording_new();
    Client *client = client_connect(error);
    if (!client || !recording_start(recording, client, &start, -1, error))
        return false;

    RecordSink sink = {keep_catalog, keep_batch, account};
    struct pollfd through = {.fd = workload_start(workload), .events = POLLIN};
    for (size_t wakers = 1; !recording_finished(recording);) {
        if (!recording_step(recording, &sink, &through, wakers, error))
            return false;
        if (wakers && through.revents) {
            recording_stop(recording);
            wakers = 0;
        }
    }
    if (!recording_drain(recording, &sink, error))
        return false;
    if (recording_finished(recording)->failed || !workload_truth(workload) || !account->sampling)
        return error_set(error, ERROR_FAILED, "the recording ended early: %s",
                         recording_finished(recording)->reason);
    return true;
}

void self_test_run(const char *name, Np__Sampling__Sampler sampler, const Np__Topology *topology,
                   GPtrArray *checks)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) samples = g_array_sized_new(false, false, sizeof(Sample), 4096);
    g_autoptr(Workload) workload = workload_new(topology, &error);
    Account account = {.samples = samples};
    if (workload && record(workload, sampler, &account, &error)) {
        grade_samples(name, account.sampling, workload_truth(workload), (Sample *)samples->data,
                      samples->len, checks);
        grade_shares(name, account.sampling, workload_truth(workload), (Sample *)samples->data,
                     samples->len, checks);
    } else {
        g_autofree char *check = g_strconcat(name, "-recording", NULL);
        checks_add(checks, check, CHECK_PROBLEM, "%s", error->message);
    }
    g_clear_pointer(&account.sampling, message_free);
}
