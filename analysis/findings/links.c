#include "analysis/findings/links.h"

#include "analysis/replay/node_map.h"

/* Typical of two sockets, and of MCDRAM against DRAM. */
#define ASSUMED_REMOTE_SLOWDOWN 2.0
#define ASSUMED_HBM_SLOWDOWN 0.25

/* A profile may hold any number, and no machine's memory is further apart than this. */
#define WIDEST_FACTOR 100.0

struct Links {
    LinkSource source;
    size_t count;
    uint16_t index[MAX_NODES]; /* by node: its place in the topology plus 1, or 0 */
    Link *links;               /* count rows by CPU node, of count each */
};

static size_t cell_of(const Links *links, uint32_t cpu_node, uint32_t page_node)
{
    if (cpu_node >= MAX_NODES || page_node >= MAX_NODES || !links->index[cpu_node] ||
        !links->index[page_node])
        return SIZE_MAX;
    return (links->index[cpu_node] - 1U) * links->count + links->index[page_node] - 1U;
}

/* What doctor measured, by cell. It says nothing of an emulated machine. */
static const Np__NodeLink **index_measurements(const Links *links, const Model *model)
{
    const Np__NodeLink **measured = g_new0(const Np__NodeLink *, links->count * links->count + 1);
    for (size_t i = 0; !model->prediction && i < model->machine->n_links; i++) {
        const Np__NodeLink *link = model->machine->links[i];
        size_t cell = cell_of(links, link->cpu_node, link->memory_node);
        if (cell != SIZE_MAX && link->latency_ns > 0 && link->bandwidth_mib_s > 0)
            measured[cell] = link;
    }
    return measured;
}

typedef struct {
    const Np__Node *cpus;
    const Np__Node *pages;
    const Np__NodeLink *own; /* from the CPUs to their own node, or NULL */
    const Np__NodeLink *link;
} NodePair;

/* HBM wins by its bandwidth. The firmware calls it far, only to keep the kernel from filling it. */
static double hbm_slowdown(const NodePair *pair)
{
    if (pair->own && pair->link)
        return (double)pair->own->bandwidth_mib_s / (double)pair->link->bandwidth_mib_s;
    if (pair->cpus->bandwidth_mib_s > 0 && pair->pages->bandwidth_mib_s > 0)
        return (double)pair->cpus->bandwidth_mib_s / (double)pair->pages->bandwidth_mib_s;
    return ASSUMED_HBM_SLOWDOWN;
}

/* A program may be limited by latency or by bandwidth, so the worse ratio counts. */
static double remote_slowdown(const Model *model, const NodePair *pair, LinkSource *source)
{
    *source = LINKS_MEASURED;
    if (pair->own && pair->link)
        return MAX(pair->link->latency_ns / pair->own->latency_ns,
                   (double)pair->own->bandwidth_mib_s / (double)pair->link->bandwidth_mib_s);
    uint32_t near = model_distance(model, pair->cpus->id, pair->cpus->id);
    uint32_t far = model_distance(model, pair->cpus->id, pair->pages->id);
    *source = near > 0 && far > near ? LINKS_DISTANCES : LINKS_ASSUMED;
    return *source == LINKS_DISTANCES ? (double)far / near : ASSUMED_REMOTE_SLOWDOWN;
}

static Link judge_link(Links *links, const Model *model, const NodePair *pair)
{
    Place place = model_place(model, pair->cpus->id, pair->pages->id);
    double slowdown = 1;
    if (place == PLACE_HBM_LOCAL) {
        slowdown = hbm_slowdown(pair);
    } else if (place != PLACE_LOCAL && pair->cpus->kind == NP__NODE__KIND__DRAM) {
        LinkSource source = LINKS_ASSUMED;
        slowdown = remote_slowdown(model, pair, &source);
        links->source = MAX(links->source, source);
    }
    return (Link){place, (float)CLAMP(slowdown, 1 / WIDEST_FACTOR, WIDEST_FACTOR)};
}

Links *links_new(const Model *model)
{
    const Np__Topology *topology = model->topology;
    Links *links = g_new0(Links, 1);
    size_t count = links->count = topology->n_nodes;
    for (size_t i = 0; i < count; i++)
        links->index[topology->nodes[i]->id] = (uint16_t)(i + 1);
    links->links = g_new0(Link, count * count + 1);
    g_autofree const Np__NodeLink **measured = index_measurements(links, model);
    for (size_t from = 0; from < count; from++) {
        for (size_t to = 0; to < count; to++) {
            NodePair pair = {topology->nodes[from], topology->nodes[to],
                             measured[from * count + from], measured[from * count + to]};
            links->links[from * count + to] = judge_link(links, model, &pair);
        }
    }
    return links;
}

LinkSource links_source(const Links *links)
{
    return links->source;
}

const char *link_source_name(LinkSource source)
{
    static const char *const names[] = {"assumed", "distances", "measured"};
    return names[source];
}

Link links_between(const Links *links, uint16_t cpu_node, uint16_t page_node)
{
    size_t cell = cell_of(links, cpu_node, page_node);
    return cell == SIZE_MAX ? (Link){PLACE_UNPLACED, 1} : links->links[cell];
}

void links_free(Links *links)
{
    if (links)
        g_free(links->links);
    g_free(links);
}
