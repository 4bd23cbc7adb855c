#include "web/page_server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/error.h"

#define TOKEN_BYTES 16
#define TOKEN_LENGTH (2 * TOKEN_BYTES)
#define MAX_CONNECTIONS 256
#define MAX_REQUEST_BYTES (64 * 1024)
#define IDLE_TIMEOUT_S 30
#define PART_PREFIX "/part/"

struct PageServer {
    struct MHD_Daemon *daemon;
    GBytes *page;
    PageServerPartFn *get_part;
    void *context;
    char token[TOKEN_LENGTH + 1];
    char *url;
    uint16_t port;
};

static const char *const common_headers[][2] = {
    {"Cache-Control", "no-store"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               const void *body, size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    for (size_t i = 0; i < G_N_ELEMENTS(common_headers); i++)
        MHD_add_response_header(response, common_headers[i][0], common_headers[i][1]);
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result respond_bytes(struct MHD_Connection *connection, const char *type,
                                     GBytes *body)
{
    return respond(connection, MHD_HTTP_OK, type, g_bytes_get_data(body, NULL),
                   g_bytes_get_size(body));
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    return respond(connection, status, "text/plain; charset=utf-8", why, strlen(why));
}

/* Any port will do, since a tunnel's near end may have another. A page that reaches us by DNS
 * rebinding gives itself away by its own name. */
static bool is_loopback_host(const char *host)
{
    return host && g_regex_match_simple("^(localhost|127\\.0\\.0\\.1|\\[::1\\])(:[0-9]{1,5})?\\z",
                                        host, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Takes the same time however much of the token is right. */
static bool is_token(const PageServer *server, const char *offered)
{
    if (!offered || strlen(offered) != TOKEN_LENGTH)
        return false;
    volatile unsigned char difference = 0;
    for (size_t i = 0; i < TOKEN_LENGTH; i++)
        difference |= offered[i] ^ server->token[i];
    return difference == 0;
}

static enum MHD_Result answer(void *closure, struct MHD_Connection *connection, const char *path,
                              const char *method, G_GNUC_UNUSED const char *version,
                              G_GNUC_UNUSED const char *upload, G_GNUC_UNUSED size_t *upload_size,
                              G_GNUC_UNUSED void **request_state)
{
    PageServer *server = closure;

    if (!is_loopback_host(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "numaprof view answers only as localhost or 127.0.0.1.\n");
    if (!is_token(server, MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token")))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "The token is missing or wrong. Open the whole address that numaprof view "
                      "printed.\n");
    if (!g_str_equal(method, MHD_HTTP_METHOD_GET) && !g_str_equal(method, MHD_HTTP_METHOD_HEAD))
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD are served.\n");

    if (g_str_equal(path, "/"))
        return respond_bytes(connection, "text/html; charset=utf-8", server->page);
    if (g_str_has_prefix(path, PART_PREFIX)) {
        g_autoptr(GBytes) part = server->get_part(server->context, path + strlen(PART_PREFIX));
        if (part)
            return respond_bytes(connection, "application/gzip", part);
    }
    return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such part of the profile.\n");
}

static bool make_token(char *token, GError **error)
{
    uint8_t random[TOKEN_BYTES];
    if (getrandom(random, sizeof random, 0) != (ssize_t)sizeof random)
        return error_set_errno(error, errno, "cannot make a random token");
    for (size_t i = 0; i < TOKEN_BYTES; i++)
        g_snprintf(token + 2 * i, 3, "%02x", random[i]);
    return true;
}

/* libmicrohttpd could do this, but would not tell why it failed. */
static int listen_on_loopback(uint16_t *port, GError **error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(*port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    socklen_t length = sizeof address;
    int on = 1;

    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, (struct sockaddr *)&address, &length) == 0) {
        *port = ntohs(address.sin_port);
        return fd;
    }
    error_set(error, ERROR_IO, "cannot listen on 127.0.0.1:%u: %s%s", *port, g_strerror(errno),
              *port ? "\n  Choose another --port, or leave it out to get a free one." : "");
    if (fd >= 0)
        close(fd);
    return -1;
}

PageServer *page_server_start(uint16_t port, GBytes *page, PageServerPartFn *get_part,
                              void *context, GError **error)
{
    g_autoptr(PageServer) server = g_new0(PageServer, 1);
    server->page = g_bytes_ref(page);
    server->get_part = get_part;
    server->context = context;
    server->port = port;
    if (!make_token(server->token, error))
        return NULL;
    int fd = listen_on_loopback(&server->port, error);
    if (fd < 0)
        return NULL;
    server->url = g_strdup_printf("http://127.0.0.1:%u/?token=%s", server->port, server->token);

    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_REQUEST_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, server,
                                      MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!server->daemon) {
        error_set_errno(error, errno, "cannot start the web server");
        return NULL;
    }
    return g_steal_pointer(&server);
}

uint16_t page_server_port(const PageServer *server)
{
    return server->port;
}

const char *page_server_url(const PageServer *server)
{
    return server->url;
}

void page_server_free(PageServer *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    g_bytes_unref(server->page);
    g_free(server->url);
    g_free(server);
}
