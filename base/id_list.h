/* Lists of CPUs, nodes or threads as the kernel writes them, such as "0-3,8". */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define ID_SET_LIMIT 8192 /* the most CPUs that Linux supports */

/* Appends the ids to `ids`, an array of uint32_t, in the order of the text. An empty text is an
 * empty list, and white space may surround any number. Returns false, and appends nothing, for NULL
 * or for anything else that is no list, for an id above `highest`, and for a list of more than
 * ID_SET_LIMIT ids. */
bool id_list_parse(const char *text, uint32_t highest, GArray *ids);

/* The ids may come in any order, and more than once. Free the result. */
char *id_list_format(const uint32_t *ids, size_t count);

/* A set of CPUs, nodes or other small numbers. */
typedef struct {
    uint64_t words[ID_SET_LIMIT / 64];
} IdSet;

/* Like id_list_parse(). A failure leaves the set empty. */
bool id_set_parse(const char *text, IdSet *set);

unsigned id_set_count(const IdSet *set);

/* The CPUs that a thread may run on; 0 is the calling one. False if there is no such thread. */
bool id_set_of_affinity(pid_t tid, IdSet *cpus);

static inline bool id_set_has(const IdSet *set, unsigned id)
{
    return id < ID_SET_LIMIT && set->words[id / 64] >> (id % 64) & 1;
}
