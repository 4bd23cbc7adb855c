#include "cli/placing/apply/preview.h"

#include "cli/output/text_table.h"
#include "cli/placing/host_nodes.h"

#define MOST_ROWS 20

typedef struct {
    const char *label;
    uint32_t from_node;
    uint32_t to_node;
    double bytes;
} MoveSum;

/* A goal may hold several sites, so this takes the one whose access is nearest to the move. */
static const char *label_of(const Move *move, const Goal *goal, const Observation *observation)
{
    if (!goal)
        return "as before";
    if (goal->entry && goal->entry->site.kind == TARGET_PROCESS)
        return "the whole process";
    if (goal->entry && goal->entry->site.kind == TARGET_GLOBAL)
        return goal->entry->site.name;
    size_t count;
    const SeenAccess *access = observation_within(observation, move->start, goal->end, &count);
    if (!access && (access = observation_within(observation, goal->start, move->start, &count)))
        access += count - 1;
    const ModelSite *site = access ? observation_site(observation, access) : NULL;
    return site ? site->label : goal->entry ? goal->entry->site.name : "unknown";
}

static int most_bytes_first(const void *left, const void *right)
{
    const MoveSum *a = left, *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static GArray *sum_moves(const GArray *moves, const GArray *goals, const Observation *observation)
{
    GArray *sums = g_array_new(FALSE, FALSE, sizeof(MoveSum));
    const Goal *goal = goals ? (const Goal *)goals->data : NULL;
    for (guint i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        while (goal && goal->end <= move->start)
            goal++;
        MoveSum key = {label_of(move, goal, observation), move->from_node, move->to_node};
        guint row = 0;
        for (; row < sums->len; row++) {
            const MoveSum *sum = &g_array_index(sums, MoveSum, row);
            if (sum->label == key.label && sum->from_node == key.from_node &&
                sum->to_node == key.to_node)
                break;
        }
        if (row == sums->len)
            g_array_append_val(sums, key);
        g_array_index(sums, MoveSum, row).bytes += (double)(move->end - move->start);
    }
    g_array_sort(sums, most_bytes_first);
    return sums;
}

void preview_print(const GArray *moves, const GArray *goals, const Observation *observation,
                   const Page *page)
{
    g_autoptr(GArray) sums = sum_moves(moves, goals, observation);
    g_autoptr(TextTable) table = text_table_new();
    for (guint i = 0; i < MIN(sums->len, MOST_ROWS); i++) {
        const MoveSum *sum = &g_array_index(sums, MoveSum, i);
        text_table_begin_row(table);
        text_table_add(table, "memory", cell_text(sum->label));
        text_table_add(table, "to move", cell_bytes(sum->bytes));
        text_table_add(table, "from node", cell_number(sum->from_node));
        text_table_add(table, "to node", cell_number(sum->to_node));
    }
    text_table_print(table, page);
    if (sums->len > MOST_ROWS)
        page_paragraph(page, "", "And %u smaller rows.", sums->len - MOST_ROWS);
}

static void warn_of_full_nodes(const GArray *moves, const Page *page)
{
    double gains[PLAN_MAX_NODE + 1] = {0};
    for (guint i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        gains[move->to_node] += (double)(move->end - move->start);
        gains[move->from_node] -= (double)(move->end - move->start);
    }
    for (uint32_t node = 0; node <= PLAN_MAX_NODE; node++) {
        double available = gains[node] > 0 ? (double)host_available_bytes(node) : 0;
        if (gains[node] > available)
            page_paragraph(page, "Warning: ",
                           "node %u would gain %s, and has room for %s. The rest will stay.", node,
                           format_bytes(gains[node]).text, format_bytes(available).text);
    }
}

void preview_print_obstacles(const GArray *moves, const Observation *observation, const Page *page)
{
    warn_of_full_nodes(moves, page);
    if (host_balances_pages())
        page_paragraph(page, "Warning: ",
                       "the kernel's NUMA balancer is on. It will move each page towards the "
                       "thread that uses it next, which undoes interleaving and any other "
                       "placement away from the users. Turn it off with:  sysctl "
                       "kernel.numa_balancing=0");
    double unpinned = 0;
    for (guint i = 0; observation && i < observation->accesses->len; i++)
        unpinned += g_array_index(observation->accesses, SeenAccess, i).is_unpinned;
    if (observation && unpinned > observation->accesses->len / 2.)
        page_paragraph(page, "Warning: ",
                       "the threads are not pinned, so they may leave the pages behind. Pin each "
                       "with:  taskset -pc CPUS TID");
}

char *preview_remote_share(const Observation *observation)
{
    if (observation->accesses->len < ENOUGH_SAMPLES)
        return g_strdup_printf("unknown, with only %u samples", observation->accesses->len);
    const Counters *total = &observation->model->total;
    Share share = counters_remote_share(total);
    return g_strdup_printf("%s (%s to %s, from %s samples)", format_percent(share.value).text,
                           format_percent(share.low).text, format_percent(share.high).text,
                           format_count(total->value[COUNTER_SAMPLES]).text);
}
