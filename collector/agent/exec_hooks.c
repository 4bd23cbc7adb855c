#include "collector/agent/exec_hooks.h"

#include <errno.h>

#include "collector/agent/agent.h"
#include "collector/agent/module.h"
#include "collector/agent/real.h"

#define PRELOAD "LD_PRELOAD="

/* Their copies go on the stack. */
enum { MAX_VARIABLES = 1024, MAX_PRELOAD_BYTES = 4096 };

typedef int (*ExecFunction)(const char *program, char *const *arguments, char *const *environment);

static bool loader_may_read_links(void)
{
    return system_allows(SYS_readlink) && system_allows(SYS_readlinkat);
}

/* In place, with slashes, which leads to the same file. */
void exec_hooks_heed_filters(void)
{
    char *list = loader_may_read_links() ? NULL : getenv("LD_PRELOAD");
    char *token = list ? strstr(list, AGENT_PLATFORM_FOLDER "/" AGENT_LIBRARY_NAME) : NULL;
    if (token)
        memset(token, '/', strlen(AGENT_PLATFORM_FOLDER));
}

/* access judges as the new program will be judged: without capabilities that the exec drops. */
static bool must_stay_out(void)
{
    LoadedModule image;
    long result =
        module_find((uintptr_t)&agent_state, &image) ? SYSTEM(SYS_access, image.path, R_OK) : 0;
    return !loader_may_read_links() || result == -EACCES || result == -ENOENT || result == -ENOTDIR;
}

static void copy_without_agent(char *copy, const char *variable)
{
    memcpy(copy, variable, strlen(variable) + 1);
    char *end = strstr(copy, "/" AGENT_LIBRARY_NAME), *entry = end;
    while (entry > copy + strlen(PRELOAD) && !strchr(": ", entry[-1]))
        entry--;
    end += strcspn(end, ": ");
    end += *end != '\0';
    memmove(entry, end, strlen(end) + 1);
}

/* The child of a vfork shares its parent's memory, so nothing is changed in place or allocated. */
static __attribute__((noinline)) int exec_without_agent(ExecFunction exec, const char *program,
                                                        char *const *arguments,
                                                        char *const *environment)
{
    size_t count = 0, found = SIZE_MAX;
    for (; environment && environment[count]; count++)
        if (strncmp(environment[count], PRELOAD, strlen(PRELOAD)) == 0 &&
            strstr(environment[count], "/" AGENT_LIBRARY_NAME))
            found = count;
    if (found == SIZE_MAX || count >= MAX_VARIABLES ||
        strlen(environment[found]) >= MAX_PRELOAD_BYTES)
        return exec(program, arguments, environment);
    char *list[MAX_VARIABLES], variable[MAX_PRELOAD_BYTES];
    memcpy(list, environment, (count + 1) * sizeof *list);
    copy_without_agent(variable, environment[found]);
    list[found] = variable;
    return exec(program, arguments, list);
}

/* The C library's headers give the parameters reserved names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return must_stay_out() ? exec_without_agent(real.execve, path, arguments, environment)
                           : real.execve(path, arguments, environment);
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return must_stay_out() ? exec_without_agent(real.execvpe, name, arguments, environment)
                           : real.execvpe(name, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return must_stay_out() ? exec_without_agent(real.execve, path, arguments, environ)
                           : real.execv(path, arguments);
}

EXPORT int execvp(const char *name, char *const arguments[])
{
    return must_stay_out() ? exec_without_agent(real.execvpe, name, arguments, environ)
                           : real.execvp(name, arguments);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
