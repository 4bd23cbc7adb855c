#include "base/duration.h"

#include <glib.h>

#include "base/clock.h"

#define MAX_SECONDS 1e10

static const struct {
    const char *name;
    double seconds;
} units[] = {{"", 1}, {"s", 1}, {"sec", 1}, {"ms", 1e-3}, {"m", 60}, {"min", 60}, {"h", 3600}};

bool duration_parse(const char *text, uint64_t *ns)
{
    char *unit;
    double number = g_ascii_strtod(text, &unit);
    if (unit == text)
        return false;
    while (*unit == ' ')
        unit++;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        double seconds = number * units[i].seconds;
        if (g_ascii_strcasecmp(unit, units[i].name) == 0 && seconds >= 0 && seconds < MAX_SECONDS) {
            *ns = (uint64_t)(seconds * NS_PER_S + 0.5);
            return true;
        }
    }
    return false;
}
