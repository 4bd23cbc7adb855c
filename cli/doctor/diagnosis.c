#include "cli/doctor/diagnosis.h"

#include <unistd.h>

#include "cli/doctor/link_meter.h"
#include "cli/doctor/self_test.h"
#include "cli/doctor/settings.h"
#include "cli/recording/client.h"
#include "cli/recording/node_links.h"
#include "proto/message.h"

/* AUTO for an ability that is no sampler. */
static Np__Sampling__Sampler sampler_of(const Np__Ability *ability)
{
    g_autofree char *name = g_ascii_strup(ability->name, -1);
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value_by_name(&np__sampling__sampler__descriptor, name);
    return value ? (Np__Sampling__Sampler)value->value : NP__SAMPLING__SAMPLER__AUTO;
}

static void ask_daemon(Diagnosis *diagnosis)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) client = client_connect(&error);
    diagnosis->inspection = client ? client_inspect(client, &error) : NULL;
    if (!diagnosis->inspection) {
        checks_add(diagnosis->checks, "daemon", CHECK_PROBLEM, "%s", error->message);
        return;
    }
    if (client_warning(client))
        checks_add(diagnosis->checks, "socket", CHECK_NOTE, "%s", client_warning(client));
    diagnosis->has_service = client_is_service(client);
    if (diagnosis->has_service)
        checks_add(diagnosis->checks, "daemon", CHECK_OK, "the service, version %s",
                   client_daemon_version(client));
    else
        checks_add(diagnosis->checks, "daemon", CHECK_NOTE,
                   "no service, so attach cannot name memory that was allocated before it\n"
                   "Start the service:  sudo systemctl enable --now numaprofd");
}

static void judge_abilities(Diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->inspection->n_abilities; i++) {
        const Np__Ability *ability = diagnosis->inspection->abilities[i];
        Np__Sampling__Sampler sampler = sampler_of(ability);
        diagnosis->can_sample |= ability->usable && sampler != NP__SAMPLING__SAMPLER__AUTO;
        /* Without the rest a profile is poorer; without these there is none, or it has no nodes. */
        bool essential =
            sampler == NP__SAMPLING__SAMPLER__TIMER || g_str_equal(ability->name, "move_pages");
        CheckStatus lacking = essential ? CHECK_PROBLEM : CHECK_NOTE;
        checks_add(diagnosis->checks, ability->name, ability->usable ? CHECK_OK : lacking, "%s",
                   ability->detail);
    }
}

static void test_samplers(Diagnosis *diagnosis)
{
    diagnosis->self_test = checks_new();
    for (size_t i = 0; diagnosis->inspection && i < diagnosis->inspection->n_abilities; i++) {
        const Np__Ability *ability = diagnosis->inspection->abilities[i];
        if (ability->usable && sampler_of(ability) != NP__SAMPLING__SAMPLER__AUTO)
            self_test_run(ability->name, sampler_of(ability), diagnosis_topology(diagnosis),
                          diagnosis->self_test);
    }
}

static bool measure_links(Diagnosis *diagnosis)
{
    const Np__Machine *machine = diagnosis_machine(diagnosis);
    if (diagnosis_topology(diagnosis))
        diagnosis->links = link_meter_run(machine, diagnosis->checks);
    if (!diagnosis->links || diagnosis->links->len == 0) {
        checks_add(diagnosis->checks, "links", CHECK_PROBLEM, "no node could be measured");
        return false;
    }
    g_autoptr(GError) error = NULL;
    if (!node_links_save(machine, diagnosis->links, &error)) {
        checks_add(diagnosis->checks, "links", CHECK_PROBLEM,
                   "the measurements could not be kept: %s\n"
                   "Set XDG_STATE_HOME to a folder that you may write to.",
                   error->message);
        return false;
    }
    return true;
}

static void recall_links(Diagnosis *diagnosis)
{
    const Np__Topology *topology = diagnosis_topology(diagnosis);
    if (!topology)
        return;
    g_autoptr(GError) error = NULL;
    g_autofree char *path = node_links_path(diagnosis_machine(diagnosis));
    if (!diagnosis->links)
        diagnosis->links = node_links_load(diagnosis_machine(diagnosis), &error);
    if (!diagnosis->links)
        checks_add(diagnosis->checks, "links", CHECK_PROBLEM, "%s", error->message);
    else if (diagnosis->links->len > 0)
        checks_add(diagnosis->checks, "links", CHECK_OK,
                   "your recordings carry the measurements in %s", path);
    else if (topology->n_nodes > 1)
        checks_add(diagnosis->checks, "links", CHECK_NOTE,
                   "not measured, so bounds on the gain go by the firmware's distances\n"
                   "On the idle machine, run:  numaprof doctor --measure");
}

Diagnosis *diagnosis_new(bool self_test, bool measure)
{
    Diagnosis *diagnosis = g_new0(Diagnosis, 1);
    diagnosis->checks = checks_new();
    ask_daemon(diagnosis);
    if (diagnosis->inspection)
        judge_abilities(diagnosis);
    const Np__Topology *topology = diagnosis_topology(diagnosis);
    Circumstances circumstances = {"/", diagnosis->has_service, geteuid() == 0,
                                   topology ? topology->n_nodes : 0};
    settings_check(&circumstances, diagnosis->checks);
    diagnosis->measuring_failed = measure && !measure_links(diagnosis);
    if (!diagnosis->measuring_failed)
        recall_links(diagnosis);
    if (self_test)
        test_samplers(diagnosis);
    return diagnosis;
}

const Np__Machine *diagnosis_machine(const Diagnosis *diagnosis)
{
    return diagnosis->inspection ? diagnosis->inspection->machine : NULL;
}

const Np__Topology *diagnosis_topology(const Diagnosis *diagnosis)
{
    const Np__Machine *machine = diagnosis_machine(diagnosis);
    return machine ? machine->topology : NULL;
}

bool diagnosis_passed(const Diagnosis *diagnosis)
{
    return diagnosis->self_test && diagnosis->self_test->len &&
           !checks_count(diagnosis->self_test, CHECK_PROBLEM);
}

void diagnosis_free(Diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    g_clear_pointer(&diagnosis->inspection, message_free);
    g_clear_pointer(&diagnosis->self_test, g_ptr_array_unref);
    g_clear_pointer(&diagnosis->links, g_ptr_array_unref);
    g_ptr_array_unref(diagnosis->checks);
    g_free(diagnosis);
}
