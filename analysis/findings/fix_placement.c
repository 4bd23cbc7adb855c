/* Chooses how to bring pages to their users, by how the data is shared and allocated. */
#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"
#include "analysis/findings/source_call.h"

typedef enum {
    REMEDY_PARTITION = 1,
    REMEDY_INTERLEAVE,
    REMEDY_OWN_PAGES,
    REMEDY_OWN_SMALL_BLOCKS,
    REMEDY_SPREAD_SMALL_BLOCKS,
    REMEDY_REUSE,
    REMEDY_BIND, /* plus the node */
} Remedy;

/* Then serial code uses the data too, and hides whether the threads keep to blocks of their own. */
static bool one_node_dominates(const NodeShares *users)
{
    return users->share[users->top] > 1.35 / (double)users->count;
}

unsigned placement_class(const SiteUse *use)
{
    SharingKind sharing = use->sharing.kind;
    if (sharing == SHARING_ONE_NODE)
        return REMEDY_BIND + use->sharing.main_node;
    if (site_has_small_blocks(use->site))
        return sharing == SHARING_EVERYWHERE && !one_node_dominates(&use->users)
                   ? REMEDY_SPREAD_SMALL_BLOCKS
                   : REMEDY_OWN_SMALL_BLOCKS;
    if (site_is_short_lived(use->site))
        return REMEDY_REUSE;
    if (sharing == SHARING_CONTIGUOUS)
        return REMEDY_PARTITION;
    return sharing == SHARING_SCATTERED ? REMEDY_OWN_PAGES : REMEDY_INTERLEAVE;
}

bool placement_is_interleaving(const SiteUse *use)
{
    unsigned remedy = placement_class(use);
    return remedy == REMEDY_INTERLEAVE || remedy == REMEDY_SPREAD_SMALL_BLOCKS;
}

/* Starting an OpenMP team is safe only in a program that has one, and that does not fork workers.
 */
static bool is_used_by_openmp_team(const Model *model, const ModelSite *site)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (size_t i = 0; i < site->threads.count; i++)
        g_ptr_array_add(threads, (void *)site->threads.at[i].thread);
    return site->language != LANGUAGE_RUST && site->language != LANGUAGE_PYTHON &&
           !threads_are_processes(threads) && run_uses_openmp(model);
}

void call_list_add_placement(CallList *calls, const Model *model, const SiteUse *use)
{
    const Sharing *sharing = &use->sharing;
    if (sharing->follows_threads && is_used_by_openmp_team(model, use->site)) {
        call_list_add(calls, use->site, "partition", NULL);
        return;
    }
    g_autoptr(GString) nodes = g_string_new(NULL);
    for (size_t i = 0; i < sharing->piece_count; i++)
        phrase_add(nodes, ",", "%u", sharing->pieces[i]);
    call_list_add(calls, use->site, "place", nodes->str);
}

static void fix_with_same_call(Finding *finding, const SiteGroup *group, const char *function,
                               const char *nodes)
{
    g_autoptr(CallList) calls = call_list_new();
    for (size_t i = 0; i < group->uses->len; i++) {
        const ModelSite *site = site_group_at(group, i)->site;
        if (!site_has_small_blocks(site))
            call_list_add(calls, site, function, nodes);
    }
    fix_with_calls(finding, calls);
}

static void partition(Finding *finding, const Model *model, const SiteGroup *group,
                      const char *nodes)
{
    finding_add_action(finding, ACTION_PARTITION, nodes);
    finding_fix(finding, "Each node uses its own part, so put each part there.");
    g_autoptr(CallList) calls = call_list_new();
    for (size_t i = 0; i < group->uses->len; i++)
        call_list_add_placement(calls, model, site_group_at(group, i));
    fix_with_calls(finding, calls);
    fix_with_plan(finding, model);
}

static void interleave(Finding *finding, const Model *model, const SiteGroup *group,
                       const char *nodes)
{
    finding_add_action(finding, ACTION_INTERLEAVE, nodes);
    if (site_group_at(group, 0)->sharing.kind == SHARING_UNKNOWN)
        finding_fix(finding, "The samples are too few to tell whether each thread keeps to its own "
                             "part; a longer recording would.");
    finding_fix(finding, "Interleave the data. That evens the load on the nodes, though the remote "
                         "share stays.");
    fix_with_same_call(finding, group, "interleave", nodes);
    fix_with_plan(finding, model);
    fix_with_interleaved_run(finding, model, nodes);
}

static void own_pages(Finding *finding, const Model *model, const SiteGroup *group,
                      const char *nodes)
{
    finding_add_action(finding, ACTION_PLACE_BY_USERS, nodes);
    finding_fix(finding,
                "Each thread keeps to pages or blocks of its own, but in no order that one "
                "call could follow. Have each thread call place_here, from numaprof's "
                "placing calls, on every block or chunk that it takes on.");
    if (group->homes.count >= group->users.count)
        return;
    finding_add_action(finding, ACTION_INTERLEAVE, nodes);
    finding_fix(finding, "Failing that, interleave the data, which evens the load on the nodes.");
    fix_with_same_call(finding, group, "interleave", nodes);
    fix_with_plan(finding, model);
}

/* glibc gives the main thread's small blocks out of one heap, which grows as the loop runs. */
static bool lies_in_main_heap(const Model *model, const SiteUse *use)
{
    const ModelSite *site = use->site;
    return (site->language == LANGUAGE_C || site->language == LANGUAGE_CXX) &&
           site->spot.loop_line && !site->spot.is_placed && site->frame.file &&
           site_was_touched_serially(use) && use->main_toucher->tid == use->main_toucher->pid &&
           !run_other_allocator(model);
}

/* `nodes` is for interleaving, or NULL to split the blocks among the OpenMP threads. */
static void place_heap_range(Finding *finding, const Model *model, const SiteGroup *group,
                             const char *lead_in, const char *nodes)
{
    bool is_first = true;
    for (size_t i = 0; i < group->uses->len; i++) {
        const SiteUse *use = site_group_at(group, i);
        if (!lies_in_main_heap(model, use) || (!nodes && !is_used_by_openmp_team(model, use->site)))
            continue;
        if (is_first) {
            finding_fix(finding, "%s", lead_in);
            finding_fix_code(finding, "%s", source_import(LANGUAGE_C));
        }
        is_first = false;
        ShortText mark = short_text("heap_%u", use->site->frame.line);
        g_autofree char *begin =
            g_strdup_printf("const char *%s = numaprof_heap_end();", mark.text);
        g_autofree char *range =
            g_strdup_printf("%s, numaprof_heap_end() - %s", mark.text, mark.text);
        g_autofree char *end =
            nodes ? g_strdup_printf("numaprof_interleave(%s, \"%s\");", range, nodes)
                  : g_strdup_printf("numaprof_partition(%s);", range);
        g_autofree char *before =
            source_line(use->site, begin, "before", use->site->spot.loop_line);
        g_autofree char *after =
            source_line(use->site, end, "after", use->site->spot.loop_last_line);
        finding_fix_code(finding, "%s", before);
        finding_fix_code(finding, "%s", after);
    }
}

static void own_small_blocks(Finding *finding, const Model *model, const SiteGroup *group,
                             const char *nodes)
{
    finding_add_action(finding, ACTION_PLACE_BY_USERS, nodes);
    finding_fix(finding,
                "Allocate each block in the thread that uses it: in the parallel loop that "
                "fills the blocks, if there is one.");
    place_heap_range(
        finding, model, group,
        "If the threads split the blocks in the order of their allocation, these lines "
        "move the pages instead. They never read or write the data, and the blocks are "
        "freed as before:",
        NULL);
    if (one_node_dominates(&group->users))
        finding_fix(finding,
                    "But node %u makes %s of the accesses. If that is serial code that "
                    "reads all blocks, it would slow down, so time the change.",
                    group->users.top, format_percent(group->users.share[group->users.top]).text);
    else
        fix_with_interleaved_run(finding, model, nodes);
}

static void spread_small_blocks(Finding *finding, const Model *model, const SiteGroup *group,
                                const char *nodes)
{
    finding_fix(finding, "Interleave the pages that hold the blocks.");
    place_heap_range(
        finding, model, group,
        "These lines never read or write the data, and the blocks are freed as before:", nodes);
    fix_with_interleaved_run(finding, model, nodes);
}

static void reuse(Finding *finding, const Model *model, const SiteGroup *group, const char *nodes)
{
    const SiteUse *use = site_group_at(group, 0);
    finding_add_action(finding, ACTION_REUSE_BLOCK, NULL);
    finding_fix(finding,
                "%s is allocated %s times, and placing each block would cost more than it "
                "wins. Allocate such blocks once and keep them, clearing any that must "
                "start as zeros. A new recording then gives the call that places them.",
                use->site->label, format_count(use->site->allocations).text);
    if (group->homes.count < group->users.count)
        fix_with_interleaved_run(finding, model, nodes);
}

static void bind(Finding *finding, const Model *model, const SiteGroup *group, uint16_t node)
{
    ShortText nodes = short_text("%u", node);
    double moving = group->bytes * (1 - group->homes.share[node]);
    if (moving > run_room_on_node(model, node)) {
        finding_fix(finding,
                    "Node %u has no room for another %s. Run the threads that use the data "
                    "on node %u, where it is.",
                    node, format_bytes(moving).text, group->homes.top);
        return;
    }
    finding_add_action(finding, ACTION_BIND, nodes.text);
    finding_fix(finding, "Node %u is the main user of the data, so put it there.", node);
    fix_with_same_call(finding, group, "place", nodes.text);
    if (site_has_small_blocks(site_group_at(group, 0)->site))
        finding_fix(finding, "Allocate the blocks in a thread that runs there.");
    else
        fix_with_plan(finding, model);
    if (model->run->mode == NP__RUN__MODE__ATTACH && model->run->pid && !model->prediction) {
        finding_fix(finding, "For the process that is running now:");
        finding_fix_code(finding, "numaprof apply %u", model->run->pid);
    }
}

void fix_placement(Finding *finding, const Model *model, const SiteGroup *group)
{
    static void (*const remedies[])(Finding *, const Model *, const SiteGroup *, const char *) = {
        [REMEDY_PARTITION] = partition,
        [REMEDY_INTERLEAVE] = interleave,
        [REMEDY_OWN_PAGES] = own_pages,
        [REMEDY_OWN_SMALL_BLOCKS] = own_small_blocks,
        [REMEDY_SPREAD_SMALL_BLOCKS] = spread_small_blocks,
        [REMEDY_REUSE] = reuse,
    };
    if (fix_is_ruled_out(finding, group))
        return;
    unsigned remedy = placement_class(site_group_at(group, 0));
    g_autofree char *nodes = shares_node_list(&group->users);
    if (remedy >= REMEDY_BIND)
        bind(finding, model, group, (uint16_t)(remedy - REMEDY_BIND));
    else
        remedies[remedy](finding, model, group, nodes);
}
