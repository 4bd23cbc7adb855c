/* Any text as a plan. Writing what was accepted must neither add an entry nor lose one. */
#include <stdlib.h>
#include <string.h>

#include "cli/placing/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(PlacementPlan) plan = plan_parse((const char *)data, size, "/a/b.plan", NULL);
    g_autofree char *text = plan ? plan_format(plan, "/a/b.plan") : NULL;
    g_autoptr(PlacementPlan) again =
        text ? plan_parse(text, strlen(text), "/a/b.plan", NULL) : NULL;
    if (again && again->entries->len != plan->entries->len)
        abort();
    return 0;
}
