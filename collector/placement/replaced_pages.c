#include "collector/placement/replaced_pages.h"

#include <glib.h>
#include <stdlib.h>

#include "base/clock.h"

/* A sample can be of the very access whose fault then brings the page. */
#define FAULT_NS NS_PER_MS

static int compare_places(const Sample *sample, uint32_t pid, uint64_t address)
{
    if (sample->pid != pid)
        return sample->pid < pid ? -1 : 1;
    return (sample->address > address) - (sample->address < address);
}

static int compare_samples(const void *left, const void *right)
{
    const Sample *other = *(const Sample *const *)right;
    return compare_places(*(const Sample *const *)left, other->pid, other->address);
}

static size_t first_not_below(Sample *const *sorted, size_t count, const Touch *touch)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (compare_places(sorted[middle], touch->pid, touch->address) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

void replaced_pages_unplace(Sample *samples, size_t count, const Touch *touches, size_t touch_count)
{
    if (touch_count == 0 || count == 0)
        return;
    g_autofree Sample **sorted = g_new(Sample *, count);
    size_t looked_up = 0;
    for (size_t i = 0; i < count; i++) {
        if (samples[i].node != NODE_UNKNOWN && samples[i].physical_address == 0)
            sorted[looked_up++] = &samples[i];
    }
    qsort(sorted, looked_up, sizeof(Sample *), compare_samples);
    for (const Touch *touch = touches; touch < touches + touch_count; touch++) {
        for (size_t i = first_not_below(sorted, looked_up, touch);
             i < looked_up &&
             compare_places(sorted[i], touch->pid, touch->address + touch->bytes) < 0;
             i++) {
            if (sorted[i]->time_ns + FAULT_NS < touch->time_ns)
                sorted[i]->node = NODE_UNKNOWN;
        }
    }
}
