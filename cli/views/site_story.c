/* Tells one allocation site's story: allocated here, placed there, used from where,
 * at what cost. */
#include <string.h>

#include "analysis/replay/node_map.h"
#include "cli/output/fields.h"
#include "cli/views/site_row.h"
#include "cli/views/spread.h"

#define LABEL(text) "   " text
#define NO_LABEL LABEL("             ")

enum { MOST_LINES = 3, MOST_NODES = 6, MOST_CALLERS = 4, LONGEST_FUNCTION = 60 };

static double sum_of(json_object *list, const char *field)
{
    double sum = 0;
    for (size_t i = 0; i < list_length(list); i++)
        sum += get_number(list_at(list, i), field);
    return sum;
}

char *describe_nodes(json_object *nodes, const char *field)
{
    double total = sum_of(nodes, field);
    double least = 1;
    double most = 0;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < list_length(nodes); i++) {
        json_object *node = list_at(nodes, i);
        double share = get_number(node, field) / total;
        if (!(share >= 0.005))
            continue;
        least = get_field(node, "node") ? MIN(least, share) : 0;
        most = MAX(most, share);
        if (get_field(node, "node")) {
            g_array_append_vals(ids, &(uint32_t){(uint32_t)get_number(node, "node")}, 1);
            phrase_add(text, ", ", "node %.0f", get_number(node, "node"));
        } else {
            phrase_add(text, ", ", "an unknown node");
        }
        if (share < 0.995)
            g_string_append_printf(text, " (%s)", format_percent(share).text);
    }
    g_autofree char *list = format_id_list((const uint32_t *)ids->data, ids->len);
    if (ids->len > 1 && most < 1.2 * least)
        return g_strdup_printf("nodes %s evenly", list);
    if (ids->len > MOST_NODES)
        return g_strdup_printf("nodes %s (at most %s each)", list, format_percent(most).text);
    return g_strdup(text->str);
}

/* The listed counters that are not 0, as shares of the samples. */
static GString *describe_shares(json_object *row, const char *const *fields_and_words)
{
    GString *text = g_string_new(NULL);
    for (const char *const *pair = fields_and_words; *pair; pair += 2) {
        double count = get_number(row, pair[0]);
        if (count > 0)
            phrase_add(text, ", ", "%s %s", format_percent(count / get_number(row, "samples")).text,
                       pair[1]);
    }
    return text;
}

void print_places(const Page *page, const char *label, json_object *row)
{
    static const char *const dram[] = {"local", "local", "remote", "remote", NULL};
    static const char *const others[] = {"hbm_local",  "local HBM", "hbm_remote",
                                         "remote HBM", "expander",  "expander",
                                         "unplaced",   "unplaced",  NULL};
    double samples = get_number(row, "samples");
    double same_socket = get_number(row, "remote_same_socket");
    g_autoptr(GString) text = describe_shares(row, dram);
    g_autoptr(GString) more = describe_shares(row, others);
    if (same_socket > 0)
        g_string_append_printf(text, " (%s on the socket)",
                               format_percent(same_socket / samples).text);
    if (more->len > 0)
        phrase_add(text, ", ", "%s", more->str);
    if (samples > 0)
        page_paragraph(page, label, "%s: %s; %s stores", format_count(samples).text, text->str,
                       format_percent(get_number(row, "stores") / samples).text);
}

void print_intents(const Page *page, const char *label, json_object *row)
{
    static const char *const intents[] = {
        "unpinned_both",
        "thread and page",
        "unpinned_thread",
        "thread only",
        "unpinned_page",
        "page only",
        NULL,
    };
    g_autoptr(GString) text = describe_shares(row, intents);
    double bound = get_number(row, "socket_bound");
    if (bound > 0)
        phrase_add(text, "; ", "%s by socket-bound threads",
                   format_percent(bound / get_number(row, "samples")).text);
    if (text->len > 0)
        page_paragraph(page, label, "%s", text->str);
}

void print_hardware(const Page *page, const char *const labels[3], json_object *row)
{
    static const char *const levels[] = {
        "level_l1",
        "L1",
        "level_fill_buffer",
        "fill buffer",
        "level_l2",
        "L2",
        "level_l3",
        "L3",
        "level_memory",
        "memory",
        "level_other_cache",
        "another cache",
        "level_unknown",
        "unknown",
        NULL,
    };
    static const char *const others[] = {"hitm", "HITM", "tlb_misses", "TLB misses", NULL};
    g_autoptr(GString) text = describe_shares(row, levels);
    g_autoptr(GString) more = describe_shares(row, others);
    if (text->len > 0)
        page_paragraph(page, labels[0], "%s%s%s", text->str, more->len > 0 ? "; " : "", more->str);
    if (get_field(row, "latency_mean"))
        page_paragraph(page, labels[1], "mean %.0f, p50 %.0f, p99 %.0f cycles",
                       get_number(row, "latency_mean"), get_number(row, "latency_p50"),
                       get_number(row, "latency_p99"));
    double stores = get_number(row, "store_weight");
    if (stores > 0)
        page_paragraph(page, labels[2],
                       "%s of all stores, %s remote; on their own scale, not in the cost",
                       format_percent(get_number(row, "store_share")).text,
                       format_percent(get_number(row, "remote_store_weight") / stores).text);
}

static char *describe_source(json_object *entry)
{
    const char *name = get_text(entry, "name");
    const char *function = get_text(entry, "function");
    if (!function || g_str_equal(function, name))
        return g_strdup(name);
    bool is_long = g_utf8_strlen(function, -1) > LONGEST_FUNCTION;
    g_autofree char *start = is_long ? g_utf8_substring(function, 0, LONGEST_FUNCTION) : NULL;
    return g_strdup_printf("%s in %s%s", name, is_long ? start : function, is_long ? ".." : "");
}

static void print_allocation(const Page *page, json_object *row)
{
    double allocations = get_number(row, "allocations");
    double bytes = get_number(row, "bytes");
    double peak = get_number(row, "peak_bytes");
    const char *kind = get_text(row, "kind");
    g_autoptr(GString) text = g_string_new(NULL);
    if (bytes > 0)
        phrase_add(text, " ", "%s", format_bytes(bytes).text);
    if (allocations > 1)
        phrase_add(text, " ", "in %s blocks", format_count(allocations).text);
    if (get_text(row, "allocator"))
        phrase_add(text, " ", "by %s", get_text(row, "allocator"));
    if (peak > 0 && peak < bytes * 0.9 && !get_flag(row, "small_blocks"))
        phrase_add(text, ", ", "at most %s at once", format_bytes(peak).text);
    if (g_str_equal(kind, "before-attach") || get_flag(row, "remembered"))
        phrase_add(text, ", ", "before the recording");
    else if (g_str_equal(kind, "unknown"))
        phrase_add(text, ", ", "at no known site");
    else if (g_str_equal(kind, "global"))
        phrase_add(text, ", ", "%s", get_flag(row, "per_thread") ? "thread-local" : "static");
    if (get_flag(row, "shared"))
        phrase_add(text, ", ", "shared between processes");
    if (get_field(row, "line") && !strchr(get_text(row, "name"), ':')) {
        g_autofree char *file = g_path_get_basename(get_text(row, "file"));
        phrase_add(text, ", ", "at %s:%.0f", file, get_number(row, "line"));
    }
    if (get_number(row, "call_paths") > 1)
        phrase_add(text, ", ", "on %.0f call paths", get_number(row, "call_paths"));
    if (text->len > 0)
        page_paragraph(page, LABEL("allocated    "), "%s", text->str);
}

/* The callers with a line, from the site's own frame outwards. */
static void print_callers(const Page *page, json_object *row)
{
    json_object *frames = get_field(list_at(get_field(row, "stacks"), 0), "frames");
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_past_site = false;
    for (size_t i = 0, listed = 0; i < list_length(frames) && listed < MOST_CALLERS; i++) {
        json_object *frame = list_at(frames, i);
        if (!get_field(frame, "line"))
            continue;
        if (is_past_site) {
            g_autofree char *file = g_path_get_basename(get_text(frame, "file"));
            phrase_add(text, " < ", "%s:%.0f", file, get_number(frame, "line"));
            listed++;
        }
        is_past_site |= get_number(frame, "line") == get_number(row, "line") &&
                        g_strcmp0(get_text(frame, "file"), get_text(row, "file")) == 0;
    }
    if (text->len > 0)
        page_paragraph(page, LABEL("called from  "), "%s%s", text->str,
                       get_number(row, "call_paths") > 1 ? " (the costliest path)" : "");
}

static void print_toucher(const Page *page, const char *label, json_object *touch, bool by_bytes)
{
    g_autofree char *source = describe_source(touch);
    g_autofree char *nodes =
        describe_nodes(get_field(touch, "nodes"), by_bytes ? "bytes" : "inherited_samples");
    double bytes = get_number(touch, "bytes");
    g_autoptr(GString) who = g_string_new(NULL);
    if (get_number(touch, "threads") == 1)
        g_string_printf(who, "thread %.0f alone", get_number(touch, "tid"));
    else
        g_string_printf(who, "%.0f threads", get_number(touch, "threads"));
    if (get_number(touch, "unpinned_bytes") > bytes / 2)
        g_string_append(who, ", unpinned,");
    page_paragraph(page, label, "%s: %s by %s on %s", source,
                   by_bytes ? format_bytes(bytes).text : "pages that it took over,", who->str,
                   nodes);
}

static void print_first_touches(const Page *page, json_object *row)
{
    const double notable = 0.05;
    json_object *touches = get_field(row, "first_touches");
    double bytes = get_number(row, "first_touch_bytes");
    double samples = get_number(row, "samples");
    size_t printed = 0;
    for (size_t i = 0; i < list_length(touches) && printed < MOST_LINES; i++) {
        json_object *touch = list_at(touches, i);
        bool by_bytes = get_number(touch, "bytes") > bytes * notable;
        if (by_bytes || i == 0 || get_number(touch, "inherited_samples") > samples * notable)
            print_toucher(page, printed++ ? NO_LABEL : LABEL("first touch  "), touch,
                          get_number(touch, "bytes") > 0 && (by_bytes || i == 0));
    }
    double unseen = get_number(row, "history_unknown");
    if (printed == 0 && samples > 0)
        page_paragraph(page, LABEL("first touch  "), "not seen");
    else if (unseen > samples * notable)
        page_paragraph(page, NO_LABEL, "not seen for the pages of %s of the samples",
                       format_percent(unseen / samples).text);
}

static void print_pages(const Page *page, json_object *row)
{
    g_autofree char *nodes = describe_nodes(get_field(row, "page_nodes"), "samples");
    json_object *policy = list_at(get_field(row, "policies"), 0);
    if (!*nodes)
        return;
    if (!policy)
        page_paragraph(page, LABEL("lives on     "), "%s", nodes);
    else
        page_paragraph(page, LABEL("lives on     "), "%s, under the policy %s %s", nodes,
                       get_text(policy, "mode"), get_text(policy, "nodes"));
}

static void print_users(const Page *page, json_object *row)
{
    json_object *users = get_field(row, "users");
    const char *scale = get_number(row, "cost") > 0 ? "cost" : "samples";
    g_autofree char *nodes = describe_nodes(get_field(row, "cpu_nodes"), "samples");
    double threads = get_number(row, "threads");
    if (threads > 0)
        page_paragraph(page, LABEL("used from    "), "%s, by %s thread%s", nodes,
                       format_count(threads).text, plural(threads));
    for (size_t i = 0; i < MIN(list_length(users), MOST_LINES); i++) {
        json_object *user = list_at(users, i);
        double share = get_number(user, scale) / get_number(row, scale);
        if (i > 0 && share < 0.05)
            break;
        g_autofree char *source = describe_source(user);
        g_autoptr(GString) text = g_string_new(format_percent(share).text);
        if (get_number(user, "remote_cost") > 0)
            phrase_add(text, ", ", "%s remote", format_remote_share(user).text);
        page_paragraph(page, i > 0 ? NO_LABEL : LABEL("used at      "), "%s (%s)", source,
                       text->str);
    }
}

void site_row_print_story(const Page *page, json_object *row, size_t number)
{
    static const char *const hardware_labels[] = {LABEL("served by    "), LABEL("latency      "),
                                                  LABEL("stores       ")};
    g_autofree char *source = describe_source(row);
    page_heading(page, "%zu. %s", number, source);
    if (get_number(row, "cost") > 0)
        page_paragraph(page, LABEL("cost         "), "%s of all; remote share %s",
                       format_percent(get_number(row, "cost_share")).text,
                       format_remote_share(row).text);
    print_allocation(page, row);
    print_callers(page, row);
    print_first_touches(page, row);
    print_pages(page, row);
    print_users(page, row);
    print_places(page, LABEL("samples      "), row);
    print_intents(page, LABEL("unpinned     "), row);
    print_hardware(page, hardware_labels, row);
    print_spread(page, LABEL("ranks        "), row);
}
