#include "base/id_list.h"

#include <sched.h>
#include <stdlib.h>

static const char *skip_space(const char *text)
{
    while (g_ascii_isspace(*text))
        text++;
    return text;
}

static bool take_id(const char **text, uint32_t highest, uint64_t *id)
{
    const char *digits = skip_space(*text);
    if (!g_ascii_isdigit(*digits))
        return false;
    char *end;
    *id = g_ascii_strtoull(digits, &end, 10);
    *text = skip_space(end);
    return *id <= highest;
}

/* Reads "N" or "N-M". */
static bool take_range(const char **text, uint32_t highest, uint64_t *first, uint64_t *last)
{
    if (!take_id(text, highest, first))
        return false;
    *last = *first;
    if (**text != '-')
        return true;
    ++*text;
    return take_id(text, highest, last) && *last >= *first;
}

bool id_list_parse(const char *text, uint32_t highest, GArray *ids)
{
    if (!text)
        return false;
    if (!*skip_space(text))
        return true;
    guint before = ids->len;
    uint64_t first, last;
    while (take_range(&text, highest, &first, &last) &&
           ids->len - before + (last - first) < ID_SET_LIMIT) {
        for (uint64_t id = first; id <= last; id++)
            g_array_append_vals(ids, &(uint32_t){(uint32_t)id}, 1);
        if (!*text)
            return true;
        if (*text++ != ',')
            break;
    }
    g_array_set_size(ids, before);
    return false;
}

static int compare_ids(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

char *id_list_format(const uint32_t *ids, size_t count)
{
    if (count == 0)
        return g_strdup("");
    g_autofree uint32_t *sorted = g_memdup2(ids, count * sizeof *ids);
    qsort(sorted, count, sizeof *sorted, compare_ids);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        uint32_t first = sorted[i];
        while (i + 1 < count && sorted[i + 1] - sorted[i] <= 1)
            i++;
        g_string_append_printf(text, "%s%u", text->len > 0 ? "," : "", first);
        if (sorted[i] > first)
            g_string_append_printf(text, "-%u", sorted[i]);
    }
    return g_string_free(text, false);
}

bool id_set_parse(const char *text, IdSet *set)
{
    *set = (IdSet){0};
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    if (!id_list_parse(text, ID_SET_LIMIT - 1, ids))
        return false;
    for (guint i = 0; i < ids->len; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        set->words[id / 64] |= UINT64_C(1) << (id % 64);
    }
    return true;
}

unsigned id_set_count(const IdSet *set)
{
    unsigned count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

bool id_set_of_affinity(pid_t tid, IdSet *cpus)
{
    return sched_getaffinity(tid, sizeof cpus->words, (cpu_set_t *)cpus->words) == 0;
}
