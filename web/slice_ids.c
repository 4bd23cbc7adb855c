#include "web/slice_ids.h"

struct SliceIds {
    const Model *model;
    const CodeIndex *code;
    const Slices *slices;
    const ModelProfile *profile; /* that the next two are of */
    OwnerIndex *owners;
    LocationIndex *locations;
};

SliceIds *slice_ids_new(const Model *model, const CodeIndex *code, const Slices *slices)
{
    SliceIds *ids = g_new(SliceIds, 1);
    *ids = (SliceIds){model, code, slices};
    return ids;
}

static OwnerIndex index_owner(const SliceIds *ids, uint32_t owner)
{
    const ModelProfile *profile = ids->profile;
    const ModelSite *site =
        owner < profile->owner_sites.count ? profile->owner_sites.at[owner] : NULL;
    if (!site)
        return (OwnerIndex){NO_INDEX, NO_INDEX};
    const SiteStack *stack =
        owner < profile->owner_stacks.count ? profile->owner_stacks.at[owner] : NULL;
    return (OwnerIndex){site->index, stack ? (uint32_t)(stack - site->stacks.at) : NO_INDEX,
                        ids->slices->sites->pdata[site->index]};
}

static LocationIndex index_location(const SliceIds *ids, uint32_t id)
{
    const ModelProfile *profile = ids->profile;
    const ModelLocation *location =
        id < profile->locations.count ? profile->locations.at[id] : NULL;
    if (!location)
        return (LocationIndex){NO_INDEX, NO_INDEX};
    uint32_t line = location->line->index;
    const Tables *routine = ids->slices->routines->pdata[ids->code->routine_of_line[line]];
    return (LocationIndex){line, location->index,
                           routine ? routine->cells[ROUTINE_LOCATIONS] : NULL};
}

/* Each list has one more entry, for the ids that the profile lacks. */
static void index_profile(SliceIds *ids, const ModelProfile *profile)
{
    ids->profile = profile;
    ids->owners = g_renew(OwnerIndex, ids->owners, profile->owner_sites.count + 1);
    for (uint32_t i = 0; i <= profile->owner_sites.count; i++)
        ids->owners[i] = index_owner(ids, i);
    ids->locations = g_renew(LocationIndex, ids->locations, profile->locations.count + 1);
    for (uint32_t i = 0; i <= profile->locations.count; i++)
        ids->locations[i] = index_location(ids, i);
}

bool slice_ids_identify(SliceIds *ids, const FirstTouch *record, Subject *subject)
{
    const ModelProfile *profile = &ids->model->profiles.at[record->profile];
    if (profile != ids->profile)
        index_profile(ids, profile);
    *subject = (Subject){
        .owner = ids->owners[MIN(record->owner, profile->owner_sites.count)],
        .code = ids->locations[MIN(record->location, profile->locations.count)],
        .thread = profile->first_thread + record->thread,
        .slice = (uint32_t)MIN(record->time_ns / ids->slices->width_ns, ids->slices->count - 1),
    };
    return subject->thread < ids->model->threads.count;
}

void slice_ids_free(SliceIds *ids)
{
    if (!ids)
        return;
    g_free(ids->owners);
    g_free(ids->locations);
    g_free(ids);
}
