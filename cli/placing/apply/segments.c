/* Cuts a range of addresses into segments by the node that uses each.
 *
 * Read by rising address, the accesses' nodes are the output of a hidden Markov model. It has a
 * state for each node, and one for memory that all of them use. Viterbi's algorithm finds the
 * likeliest sequence of states, so a stray access makes no segment of its own. */
#include <math.h>

#include "base/page.h"
#include "cli/placing/apply/goals.h"
#include "cli/placing/host_nodes.h"

#define STRAY_SHARE 0.05 /* of the accesses to a node's own segment, from other nodes */
#define LEAST_ACCESSES 6
#define LEAST_REMOTE_SHARE 0.1
#define LEAST_IMBALANCE 0.25
#define LEAST_GAP_BYTES (4 << 20)
#define GAP_FACTOR 16 /* a gap of so many usual ones holds memory that nobody uses */

static uint32_t part_of_node(PlanParts *parts, uint32_t node)
{
    for (uint32_t i = 0; i < parts->count; i++)
        if (parts->at[i].node == node)
            return i;
    if (parts->count == PLAN_MAX_PARTS)
        return 0;
    parts->at[parts->count].node = node;
    return parts->count++;
}

/* The nodes of the accesses' CPUs or pages, weighted by their counts. */
static PlanParts seen_nodes(const SeenAccess *accesses, size_t count, bool of_pages)
{
    PlanParts nodes = {0};
    for (size_t i = 0; i < count; i++)
        nodes.at[part_of_node(&nodes, of_pages ? accesses[i].page_node : accesses[i].cpu_node)]
            .weight++;
    return nodes;
}

static double top_share(const PlanParts *nodes)
{
    uint32_t most = 0;
    for (uint32_t i = 0; i < nodes->count; i++)
        most = MAX(most, nodes->at[i].weight);
    return most / (double)plan_parts_weight(nodes, nodes->count);
}

/* Returns each access's state: an index of `users`, or their count for memory that all use. */
static uint8_t *likeliest_states(const SeenAccess *accesses, size_t count, PlanParts *users)
{
    uint32_t shared = users->count, states = shared + 1;
    double own = log(1 - STRAY_SHARE), stray = log(STRAY_SHARE / MAX(shared - 1, 1));
    double by_all = shared > 1 ? -log(shared) : -INFINITY;
    /* What a new segment must win. It rises with the chances that luck has to fake one. */
    double penalty = 2 + log((double)count * shared) / 2;
    double scores[PLAN_MAX_PARTS + 1] = {0};
    g_autofree uint8_t *came_from = g_malloc_n(count, states);
    uint8_t best = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t user = part_of_node(users, accesses[i].cpu_node);
        double by_switch = scores[best] - penalty;
        for (uint32_t state = 0; state < states; state++) {
            came_from[i * states + state] = scores[state] < by_switch ? best : (uint8_t)state;
            scores[state] = fmax(scores[state], by_switch) + (state == shared ? by_all
                                                              : state == user ? own
                                                                              : stray);
        }
        for (uint32_t state = 0; state < states; state++)
            best = scores[state] > scores[best] ? (uint8_t)state : best;
    }
    uint8_t *path = g_malloc(count);
    for (size_t i = count; i-- > 0; best = came_from[i * states + best])
        path[i] = best;
    return path;
}

/* `node` is NODE_UNKNOWN for a segment that all nodes use. */
static void add_segment(const SeenAccess *accesses, size_t count, Goal goal, uint32_t node,
                        GArray *goals)
{
    double remote = 0;
    for (size_t i = 0; i < count; i++)
        remote += accesses[i].is_remote;
    if (count < LEAST_ACCESSES || remote < LEAST_REMOTE_SHARE * (double)count)
        return;
    if (node == NODE_UNKNOWN) {
        PlanParts homes = seen_nodes(accesses, count, true);
        goal.nodes = seen_nodes(accesses, count, false);
        /* Chance alone makes a few accesses look uneven. */
        if (top_share(&homes) - 1. / goal.nodes.count < LEAST_IMBALANCE + 1 / sqrt((double)count))
            return;
    } else {
        part_of_node(&goal.nodes, node);
    }
    if (goal.start < goal.end)
        g_array_append_val(goals, goal);
}

static uint64_t page_of(uint64_t address)
{
    return address & ~(BASE_PAGE_BYTES - 1);
}

/* A huge page moves whole, so it goes to the segment that has most of it. Where the size of the
 * pages is unknown, long segments are taken to have huge ones. */
static uint64_t boundary_between(const SeenAccess *last, const SeenAccess *next, uint64_t room)
{
    uint8_t shift = MAX(last->page_shift, next->page_shift);
    uint64_t page_bytes = MAX(UINT64_C(1) << shift, BASE_PAGE_BYTES);
    if (shift == 0 && host_has_huge_pages() && room >= 2 * host_huge_page_bytes())
        page_bytes = host_huge_page_bytes();
    return (last->address / 2 + next->address / 2 + page_bytes / 2) & ~(page_bytes - 1);
}

static void add_cluster(const SeenAccess *accesses, size_t count, uint64_t start, uint64_t end,
                        GArray *goals)
{
    PlanParts users = seen_nodes(accesses, count, false);
    g_autofree uint8_t *states = likeliest_states(accesses, count, &users);
    for (size_t first = 0, next = 1; first < count; next++) {
        if (next < count && states[next] == states[first])
            continue;
        Goal goal = {start, end};
        if (next < count)
            goal.end =
                boundary_between(&accesses[next - 1], &accesses[next],
                                 MIN(accesses[next].address - start, end - accesses[next].address));
        goal.end = CLAMP(goal.end, start, end);
        add_segment(accesses + first, next - first, goal,
                    states[first] == users.count ? NODE_UNKNOWN : users.at[states[first]].node,
                    goals);
        start = goal.end;
        first = next;
    }
}

static int by_value(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t widest_gap_within_data(const SeenAccess *accesses, size_t count)
{
    g_autofree uint64_t *gaps = g_new0(uint64_t, count);
    for (size_t i = 1; i < count; i++)
        gaps[i] = accesses[i].address - accesses[i - 1].address;
    qsort(gaps, count, sizeof *gaps, by_value);
    return MAX(GAP_FACTOR * gaps[count / 2], LEAST_GAP_BYTES);
}

void goals_from_accesses(const SeenAccess *accesses, size_t count, uint64_t start, uint64_t end,
                         GArray *goals)
{
    uint64_t gap = count ? widest_gap_within_data(accesses, count) : 0, reach = gap / 4;
    for (size_t first = 0, next = 1; first < count; next++) {
        uint64_t low = accesses[first].address, high = accesses[next - 1].address;
        if (next < count && accesses[next].address - high <= gap)
            continue;
        add_cluster(accesses + first, next - first, MAX(page_of(low - MIN(low, reach)), start),
                    MIN(page_of(high + reach), end), goals);
        first = next;
    }
}
