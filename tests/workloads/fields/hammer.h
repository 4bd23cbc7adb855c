/* Spends CPU time on one field of an array. A mark "@ FIELD" on a line of the programs here names
 * the field that gets all accesses to the array of that line; with "?", it must stay unknown. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum { COUNT = 1024 };

/* Takes the field's address in the first two of COUNT elements. */
void hammer(void *first, void *second);

#ifdef __cplusplus
}
#endif

#define HAMMER_FIELD(array, field) hammer(&(array)[0].field, &(array)[1].field)
