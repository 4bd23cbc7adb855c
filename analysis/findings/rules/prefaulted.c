/* The kernel filled a block with pages as it was mapped or locked, all on the caller's node, so the
 * first writes of its users placed nothing. */
#include <string.h>

#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"

enum { MOST_NAMED = 8 };

typedef enum { NOT_PREFAULTED, BY_POPULATE, BY_LOCKING, PREFAULTER_COUNT } Prefaulter;

/* Memory that is older than the recording may have been locked long after its first touch. */
static bool was_locked_untouched(const Model *model, const SiteUse *use)
{
    const ModelSite *site = use->site;
    bool is_new = site->kind == SITE_GLOBAL ? model->run->mode == NP__RUN__MODE__RECORD
                                            : site->kind == SITE_HEAP || site->kind == SITE_MAPPING;
    double locked_bytes = 0;
    for (size_t i = 0; i < site->threads.count; i++)
        locked_bytes = MAX(locked_bytes, site->threads.at[i].thread->confinement.locked_bytes);
    return is_new && !site->is_remembered && locked_bytes > 0 &&
           locked_bytes * (double)site->profiles.count >= use->bytes / 2 &&
           model->coverage.first_touches != NP__COVERAGE__QUALITY__NONE;
}

static Prefaulter prefaulter_of(const Model *model, const SiteUse *use)
{
    if (use->toucher || use->site->kind == SITE_FILE)
        return NOT_PREFAULTED;
    if (use->site->is_populated)
        return BY_POPULATE;
    return was_locked_untouched(model, use) ? BY_LOCKING : NOT_PREFAULTED;
}

static unsigned cause_of(const Inquiry *inquiry, const SiteUse *use)
{
    Prefaulter prefaulter = prefaulter_of(inquiry->model, use);
    bool may_be_right =
        !sharing_is_separable(&use->sharing) && use->homes.count >= use->users.count;
    return prefaulter && !may_be_right ? placement_class(use) * PREFAULTER_COUNT + prefaulter : 0;
}

static void advise_no_populate(Finding *finding, const SiteGroup *group)
{
    g_autoptr(GString) places = g_string_new(NULL);
    for (size_t i = 0; i < MIN(group->uses->len, MOST_NAMED); i++) {
        const ModelSite *site = site_group_at(group, i)->site;
        const ModelFrame *call = site->through.count > 0 ? &site->through.at[0] : NULL;
        const char *place = call ? call->function : site->name;
        if (!strstr(places->str, place))
            phrase_add(places, ", ", "%s %s", call ? "in" : "at", place);
    }
    finding_fix(finding, "Remove MAP_POPULATE from the flags of the mmap %s.", places->str);
}

static void report(Inquiry *inquiry, const SiteGroup *group)
{
    bool is_populated = prefaulter_of(inquiry->model, site_group_at(group, 0)) == BY_POPULATE;
    Finding *finding = finding_add_placement(
        inquiry, group,
        is_populated ? "MAP_POPULATE places pages before their users touch them"
                     : "Locking memory places pages before their users touch them");
    finding_evidence(finding,
                     is_populated
                         ? "MAP_POPULATE had the kernel fill the mapping on the caller's node."
                         : "No thread was seen to touch the pages first, and the process has "
                           "locked its memory. mlockall, mlock and MAP_LOCKED have the kernel fill "
                           "it on the caller's node.");
    if (fix_is_ruled_out(finding, group))
        return;
    finding_add_action(finding, ACTION_DROP_PREFAULT, NULL);
    if (is_populated)
        advise_no_populate(finding, group);
    else
        finding_fix(finding, "Add MCL_ONFAULT to the flags of mlockall or, in place of mlock and "
                             "MAP_LOCKED, call mlock2 with MLOCK_ONFAULT.");
    finding_fix(finding, "Each page then goes to the node of the thread that first writes it, at "
                         "the price of a page fault. Where one thread writes first, or no fault "
                         "may happen later, move the pages instead.");
    fix_placement(finding, inquiry->model, group);
}

const Rule rule_prefaulted = {.name = "prefaulted", .cause_of = cause_of, .report = report};
