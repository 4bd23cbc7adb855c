#include "analysis/tally/stays.h"

#include "proto/records.h"

enum { MAX_STAYS = 256 };

static uint64_t length_of(const NodeStay *stay)
{
    return stay->end_ns - stay->begin_ns;
}

/* Joins neighbours while they stay short, which leaves at most half of the stays. */
static void coarsen(GArray *stays)
{
    NodeStay *stay = &g_array_index(stays, NodeStay, 0);
    uint64_t short_ns = (stay[stays->len - 1].end_ns - stay[0].begin_ns) / (MAX_STAYS / 5) + 1;
    uint64_t longest_ns = length_of(&stay[0]);
    guint last = 0;
    for (guint i = 1; i < stays->len; i++) {
        if (stay[i].end_ns - stay[last].begin_ns > short_ns) {
            stay[++last] = stay[i];
            longest_ns = length_of(&stay[i]);
            continue;
        }
        stay[last].mixed |= stay[i].mixed || stay[i].node != stay[last].node;
        if (length_of(&stay[i]) > longest_ns) {
            longest_ns = length_of(&stay[i]);
            stay[last].node = stay[i].node;
        }
        stay[last].end_ns = stay[i].end_ns;
    }
    g_array_set_size(stays, last + 1);
}

void stays_move(Stays *stays, uint16_t node, uint64_t time_ns, size_t *usage)
{
    if (stays->has_begun) {
        if (!stays->earlier)
            stays->earlier = g_array_new(FALSE, FALSE, sizeof(NodeStay));
        if (stays->earlier->len >= MAX_STAYS)
            coarsen(stays->earlier);
        if (stays->node_changes < MAX_STAYS)
            *usage += sizeof(NodeStay);
        g_array_append_val(stays->earlier, stays->present);
        stays->node_changes += node != NODE_UNKNOWN && stays->present.node != NODE_UNKNOWN;
    }
    time_ns = MAX(time_ns, stays->present.end_ns);
    stays->present = (NodeStay){time_ns, time_ns, node};
    stays->has_begun = true;
}

void stays_clear(Stays *stays)
{
    g_clear_pointer(&stays->earlier, g_array_unref);
}
