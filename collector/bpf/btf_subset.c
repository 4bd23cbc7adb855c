#include "collector/bpf/btf_subset.h"

#include <stdbool.h>

struct BtfSubset {
    const struct btf *whole;
    GHashTable *new_ids; /* by the id in the whole */
    GArray *old_ids;     /* in the order of the new ids, which start at 1 */
};

BtfSubset *btf_subset_new(const struct btf *whole)
{
    BtfSubset *subset = g_new(BtfSubset, 1);
    *subset = (BtfSubset){whole, g_hash_table_new(NULL, NULL), g_array_new(0, 0, sizeof(__u32))};
    return subset;
}

/* The id that the type has in the subset. A type that is new there waits for its turn. */
static __u32 new_id_of(BtfSubset *subset, __u32 id)
{
    __u32 new_id = GPOINTER_TO_UINT(g_hash_table_lookup(subset->new_ids, GUINT_TO_POINTER(id)));
    if (new_id || id == 0)
        return new_id;
    g_array_append_val(subset->old_ids, id);
    g_hash_table_insert(subset->new_ids, GUINT_TO_POINTER(id),
                        GUINT_TO_POINTER(subset->old_ids->len));
    return subset->old_ids->len;
}

void btf_subset_add(BtfSubset *subset, __u32 id)
{
    new_id_of(subset, id);
}

static void renumber_parts(BtfSubset *subset, struct btf_type *type)
{
    if (btf_is_ptr(type)) {
        type->type = 0;
    } else if (btf_is_mod(type) || btf_is_typedef(type)) {
        type->type = new_id_of(subset, type->type);
    } else if (btf_is_array(type)) {
        struct btf_array *array = btf_array(type);
        array->type = new_id_of(subset, array->type);
        array->index_type = new_id_of(subset, array->index_type);
    } else if (btf_is_composite(type)) {
        struct btf_member *members = btf_members(type);
        for (unsigned i = 0; i < btf_vlen(type); i++)
            members[i].type = new_id_of(subset, members[i].type);
    }
}

static bool copy_types(BtfSubset *subset, struct btf *copy)
{
    for (guint i = 0; i < subset->old_ids->len; i++) {
        __u32 old_id = g_array_index(subset->old_ids, __u32, i);
        int id = btf__add_type(copy, subset->whole, btf__type_by_id(subset->whole, old_id));
        if (id < 0)
            return false;
        renumber_parts(subset, (struct btf_type *)btf__type_by_id(copy, id));
    }
    return true;
}

struct btf *btf_subset_finish(BtfSubset *subset)
{
    struct btf *copy = btf__new_empty();
    if (copy && !copy_types(subset, copy))
        g_clear_pointer(&copy, btf__free);
    g_hash_table_unref(subset->new_ids);
    g_array_unref(subset->old_ids);
    g_free(subset);
    return copy;
}
