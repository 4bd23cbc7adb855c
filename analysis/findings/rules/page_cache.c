/* A mapped file's pages lie in the page cache of the node that first read them. No policy or
 * placing call of a later reader moves them. */
#include <string.h>

#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"
#include "base/id_list.h"

enum { MOST_FILES = 16 };

typedef enum { READ_BY_USERS = 1, READ_INTERLEAVED, READ_ON_NODE /* plus the node */ } Rereading;

/* Then this run may have read the file itself, and the rule on policies has the fix. */
static bool policy_explains(const SiteUse *use)
{
    const ModelPolicy *policy =
        use->site->policies.count ? &use->site->policies.at[0].policy : NULL;
    IdSet nodes;
    return policy && id_set_parse(policy->nodes, &nodes) && id_set_has(&nodes, use->homes.top) &&
           id_set_count(&nodes) == use->homes.count;
}

/* A write to a private mapping makes a copy of the page, which has a first touch. Where touches
 * come from page faults, a first read passes for one too. */
static bool is_in_page_cache(const Model *model, const SiteUse *use)
{
    bool reads_may_touch = model->coverage.first_touches != NP__COVERAGE__QUALITY__EXACT;
    return use->site->kind == SITE_FILE && !model->prediction &&
           (!use->toucher ||
            (reads_may_touch && (use->site->is_shared || use->weight.stores == 0)));
}

static unsigned cause_of(const Inquiry *inquiry, const SiteUse *use)
{
    if (!is_in_page_cache(inquiry->model, use) || policy_explains(use))
        return 0;
    if (use->users.count == 1)
        return READ_ON_NODE + use->users.top;
    if (sharing_is_separable(&use->sharing))
        return READ_BY_USERS;
    return use->homes.count < use->users.count ? READ_INTERLEAVED : 0;
}

/* A word for the shell. A name that cannot be shown as it is gets a placeholder. */
static char *file_word(const ModelSite *site)
{
    for (const char *at = site->name; *at; at++) {
        if (g_ascii_iscntrl(*at))
            return g_strdup("FILE");
    }
    return *site->name == '/' && g_utf8_validate(site->name, -1, NULL) ? g_shell_quote(site->name)
                                                                       : g_strdup("FILE");
}

/* `option` is numactl's for reading each file again, or NULL to leave that to the program. */
static void print_commands(Finding *finding, const SiteGroup *group, const char *option)
{
    g_autoptr(GHashTable) printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < group->uses->len && g_hash_table_size(printed) < MOST_FILES; i++) {
        char *file = file_word(site_group_at(group, i)->site);
        if (!g_hash_table_add(printed, file))
            continue;
        finding_fix_code(finding, "sync %s && dd if=%s iflag=nocache count=0 status=none", file,
                         file);
        if (option)
            finding_fix_code(finding, "numactl %s cat %s >/dev/null", option, file);
    }
    finding_fix(finding, "That changes no data and needs no root. It leaves pages that a running "
                         "process has mapped, and files on tmpfs, where they are. For those, have "
                         "the program read the file into memory of its own.");
}

static void report(Inquiry *inquiry, const SiteGroup *group)
{
    Finding *finding =
        finding_add_placement(inquiry, group, "A mapped file lies in another node's page cache");
    finding_evidence(finding, "A file's pages stay on the node of whoever first read or wrote "
                              "them, in this run or long before, whatever policy a later reader "
                              "has.");
    if (fix_is_ruled_out(finding, group))
        return;
    unsigned rereading = cause_of(inquiry, site_group_at(group, 0));
    g_autofree char *nodes = shares_node_list(&group->users);
    finding_add_action(finding, ACTION_REREAD_FILE, nodes);
    if (rereading == READ_BY_USERS) {
        finding_fix(finding, "Before the run, drop the file from the cache, so that each node "
                             "reads its own part, unless one thread reads all of it first:");
        print_commands(finding, group, NULL);
        return;
    }
    bool is_spread = rereading == READ_INTERLEAVED;
    g_autofree char *option = is_spread
                                  ? g_strconcat("--interleave=", nodes, NULL)
                                  : g_strdup_printf("--preferred=%u", rereading - READ_ON_NODE);
    finding_fix(finding, "Before the run, drop the file from the cache and read it again %s:",
                is_spread ? "over all nodes, which evens their load" : "on the node of its users");
    print_commands(finding, group, option);
}

const Rule rule_page_cache = {.name = "page-cache", .cause_of = cause_of, .report = report};
