/* elfutils' client library brings curl and a TLS library with it, so it is loaded only when it is
 * needed, as libdw itself does. */
#include "symbolize/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

#define LIBRARY "libdebuginfod.so.1"

/* The end of a recording waits for this, and a cluster's firewall may just drop the request. */
enum { MAX_SILENCE_S = 30 };

typedef struct Client Client;
typedef int ProgressFn(Client *client, long done, long total);

struct Debuginfod {
    bool has_failed;
    Client *client;
    int (*find_debuginfo)(Client *client, const uint8_t *build_id, int bytes, char **path);
    void (*end)(Client *client);
    long done; /* how far the download had come at heard_ns */
    uint64_t heard_ns;
};

Debuginfod *debuginfod_new(void)
{
    return g_new0(Debuginfod, 1);
}

static void *library_function(const char *name)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
    void *function = library ? dlsym(library, name) : NULL;
    if (library)
        dlclose(library);
    return function;
}

static int ends_download(Client *client, long done, long total G_GNUC_UNUSED)
{
    Debuginfod *(*get_user_data)(Client *) = library_function("debuginfod_get_user_data");
    Debuginfod *servers = get_user_data(client);
    if (done != servers->done)
        servers->heard_ns = clock_now_ns();
    servers->done = done;
    servers->has_failed = clock_now_ns() - servers->heard_ns > MAX_SILENCE_S * NS_PER_S;
    return servers->has_failed;
}

static bool begin_client(Debuginfod *servers)
{
    Client *(*begin)(void) = library_function("debuginfod_begin");
    void (*set_user_data)(Client *, void *) = library_function("debuginfod_set_user_data");
    void (*set_progress)(Client *, ProgressFn *) = library_function("debuginfod_set_progressfn");
    servers->find_debuginfo = library_function("debuginfod_find_debuginfo");
    servers->end = library_function("debuginfod_end");
    if (!set_user_data || !(servers->client = begin())) /* the newest of these functions */
        return false;
    set_user_data(servers->client, servers);
    set_progress(servers->client, ends_download);
    return true;
}

char *debuginfod_fetch(Debuginfod *servers, const uint8_t *build_id, size_t bytes, GError **error)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    if (!urls || !*urls || bytes == 0 || servers->has_failed)
        return NULL;
    if (!servers->client && !begin_client(servers)) {
        servers->has_failed = true;
        error_set(error, ERROR_UNSUPPORTED,
                  "DEBUGINFOD_URLS is set, but " LIBRARY " is not installed");
        return NULL;
    }
    servers->heard_ns = clock_now_ns();
    char *path = NULL;
    int fd = servers->find_debuginfo(servers->client, build_id, (int)bytes, &path);
    if (fd >= 0) {
        close(fd);
        return path;
    }
    if (servers->has_failed || fd != -ENOENT) {
        error_set_errno(error, servers->has_failed ? ETIMEDOUT : -fd,
                        "the servers of DEBUGINFOD_URLS failed");
        servers->has_failed = true;
    }
    return NULL;
}

void debuginfod_free(Debuginfod *servers)
{
    if (servers && servers->client)
        servers->end(servers->client);
    g_free(servers);
}
