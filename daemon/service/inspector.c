#include "daemon/service/inspector.h"

#include "base/clock.h"
#include "base/error.h"
#include "collector/placement/page_abilities.h"
#include "collector/topology/topology.h"
#include "proto/message.h"
#include "proto/samplers.h"

/* Trying the samplers is slow, and any client can ask for it. */
#define ABILITIES_LAST_NS (60 * NS_PER_S)

struct Inspector {
    Supervisor *supervisor;
    GPtrArray *abilities;
    uint64_t tried_ns;
};

Inspector *inspector_new(Supervisor *supervisor)
{
    Inspector *inspector = g_new0(Inspector, 1);
    inspector->supervisor = supervisor;
    inspector->abilities = g_ptr_array_new_with_free_func(message_free);
    return inspector;
}

static void add(Inspector *inspector, const char *name, bool usable, const char *detail)
{
    Np__Ability ability = NP__ABILITY__INIT;
    ability.name = (char *)name;
    ability.usable = usable;
    ability.detail = (char *)detail;
    g_ptr_array_add(inspector->abilities, message_copy(&ability.base));
}

static void add_ability(Inspector *inspector, const char *name, const GError *failure,
                        const char *gives)
{
    add(inspector, name, !failure, failure ? failure->message : gives);
}

static void try_sampler(Inspector *inspector, const SamplerKind *kind)
{
    g_autofree char *detail = NULL;
    bool usable = sampler_check(perf_host_native(), kind->id, &detail);
    add(inspector, kind->name, usable, detail);
}

static void try_abilities(Inspector *inspector)
{
    g_ptr_array_set_size(inspector->abilities, 0);
    add_ability(inspector, "ebpf", kernel_probes_failure(inspector->supervisor->probes),
                "exact first touches, affinity and policy, and the stacks of mappings");
    for (const SamplerKind *kind = sampler_kinds; kind->name; kind++)
        try_sampler(inspector, kind);

    g_autoptr(GError) no_move_pages = NULL;
    g_autoptr(GError) no_frames = NULL;
    can_use_move_pages(&no_move_pages);
    can_see_page_frames(&no_frames);
    add_ability(inspector, "move_pages", no_move_pages, "the node of each page");
    add_ability(inspector, "pagemap", no_frames, "the node of a page that move_pages cannot tell");
    inspector->tried_ns = clock_now_ns();
}

static Np__Inspection *describe(const Inspector *inspector, const Np__Machine *machine)
{
    Np__Inspection inspection = NP__INSPECTION__INIT;
    inspection.machine = (Np__Machine *)machine;
    inspection.n_abilities = inspector->abilities->len;
    inspection.abilities = (Np__Ability **)inspector->abilities->pdata;
    return message_copy(&inspection.base);
}

static Np__Inspection *describe_file(const Inspector *inspector, ProtobufCBinaryData xml,
                                     GError **error)
{
    if (inspector->supervisor->is_service) {
        error_set(error, ERROR_UNSUPPORTED, "the service reads no topology files");
        return NULL;
    }
    Np__Machine *machine = topology_from_xml((const char *)xml.data, xml.len, error);
    if (!machine)
        return NULL;
    Np__Inspection *inspection = describe(inspector, machine);
    message_free(machine);
    return inspection;
}

Np__Inspection *inspector_inspect(Inspector *inspector, const Np__Inspect *request, GError **error)
{
    if (request->topology_xml.len > 0)
        return describe_file(inspector, request->topology_xml, error);
    const Np__Machine *machine = machine_cache_get(&inspector->supervisor->machine, error);
    if (!machine)
        return NULL;
    if (inspector->abilities->len == 0 || clock_now_ns() > inspector->tried_ns + ABILITIES_LAST_NS)
        try_abilities(inspector);
    return describe(inspector, machine);
}

void inspector_free(Inspector *inspector)
{
    if (!inspector)
        return;
    g_ptr_array_unref(inspector->abilities);
    g_free(inspector);
}
