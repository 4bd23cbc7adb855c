#include "collector/agent/real.h"

#include <errno.h>

#include "collector/agent/agent.h"
#include "collector/agent/dynamic.h"

#define DEFINE_STAND_IN(name, prepare)                                                 \
    static void *first_##name(Word a, Word b, Word c, Word d, Word e, Word f)          \
    {                                                                                  \
        prepare();                                                                     \
        AnyFunction found = (AnyFunction)(void *)real.name;                            \
        return found == first_##name ? (void *)(Word)ENOSYS : found(a, b, c, d, e, f); \
    }
#define DEFINE_STARTING(name) DEFINE_STAND_IN(name, agent_start)
#define DEFINE_OTHER(name) DEFINE_STAND_IN(name, real_find)
STARTING_FUNCTIONS(DEFINE_STARTING)
OTHER_FUNCTIONS(DEFINE_OTHER)

#define STAND_IN(name) .name = (__typeof__(name) *)(void *)first_##name,
RealFunctions real = {STARTING_FUNCTIONS(STAND_IN) OTHER_FUNCTIONS(STAND_IN)};

_Atomic bool real_were_sought;

static void *next_or(const char *name, AnyFunction stand_in, void *known)
{
    void *found = known == (void *)stand_in ? dynamic_find_next(name) : NULL;
    return found ? found : known;
}

void real_find(void)
{
#define LOOK_UP(name) real.name = (__typeof__(name) *)next_or(#name, first_##name, real.name);
    STARTING_FUNCTIONS(LOOK_UP)
    OTHER_FUNCTIONS(LOOK_UP)
    real_were_sought = true;
}
