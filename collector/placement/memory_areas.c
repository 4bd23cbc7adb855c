#include "collector/placement/memory_areas.h"

#include <stdlib.h>
#include <string.h>

#include "base/id_list.h"

/* A name comes before any that it begins with. */
static const struct {
    const char *name;
    Np__Policy__Mode mode;
} policy_names[] = {
    {"default", NP__POLICY__MODE__DEFAULT},
    {"prefer (many)", NP__POLICY__MODE__PREFERRED_MANY},
    {"prefer", NP__POLICY__MODE__PREFERRED},
    {"bind", NP__POLICY__MODE__BIND},
    {"interleave", NP__POLICY__MODE__INTERLEAVE},
    {"local", NP__POLICY__MODE__LOCAL},
    {"weighted interleave", NP__POLICY__MODE__WEIGHTED_INTERLEAVE},
};

static int find_policy_name(const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(policy_names); i++)
        if (g_str_has_prefix(text, policy_names[i].name))
            return (int)i;
    return -1;
}

bool area_policy_text(const char *line, char text[POLICY_TEXT_BYTES])
{
    const char *start = strchr(line, ' ');
    if (!start)
        return false;
    start++;
    int known = find_policy_name(start);
    size_t length = known < 0 ? 0 : strlen(policy_names[known].name);
    length += strcspn(start + length, " \n");
    g_strlcpy(text, start, MIN(length + 1, POLICY_TEXT_BYTES));
    return true;
}

bool area_parse_policy(const char *text, Np__Policy *policy, uint32_t nodes[AREAS_MAX_NODES])
{
    int known = find_policy_name(text);
    if (known < 0)
        return false;
    policy->mode = policy_names[known].mode;
    policy->nodes = nodes;
    const char *colon = strchr(text, ':');
    g_autofree char *list = g_strdup(colon ? colon + 1 : "");
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    /* The kernel cuts a long list anywhere, and then its last item may be no range. */
    if (!id_list_parse(list, AREAS_MAX_NODES - 1, ids) && strchr(list, ',')) {
        *strrchr(list, ',') = '\0';
        id_list_parse(list, AREAS_MAX_NODES - 1, ids);
    }
    policy->n_nodes = MIN(ids->len, AREAS_MAX_NODES);
    for (size_t i = 0; i < policy->n_nodes; i++)
        nodes[i] = g_array_index(ids, uint32_t, i);
    return true;
}

/* The kernel escapes spaces and equals signs in a path, so no path can pass for a field. */
bool area_parse_usage(const char *line, AreaUsage *usage, uint64_t node_bytes[AREAS_MAX_NODES])
{
    static const char size_field[] = " kernelpagesize_kB=";
    *usage = (AreaUsage){.address = strtoull(line, NULL, 16)};
    if (!area_policy_text(line, usage->policy))
        return false;
    usage->hugetlb = strstr(line, " huge ") || g_str_has_suffix(line, " huge");
    const char *size = strstr(line, size_field);
    if (!size)
        return true;
    uint64_t page_bytes = strtoull(size + strlen(size_field), NULL, 10) * 1024;
    if (usage->hugetlb && page_bytes)
        usage->hugetlb_shift = __builtin_ctzll(page_bytes);
    for (char *field = strstr(line, " N"); field; field = strstr(field, " N")) {
        const char *digits = field + 2;
        uint64_t node = strtoull(digits, &field, 10);
        if (field == digits || *field != '=' || node >= AREAS_MAX_NODES)
            continue;
        uint64_t bytes = strtoull(field + 1, NULL, 10) * page_bytes;
        node_bytes[node] += bytes;
        usage->resident_bytes += bytes;
    }
    return true;
}
