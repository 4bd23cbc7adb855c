/* What stands in for the web view in a build without it. */
#include "base/error.h"
#include "web/web.h"

bool web_check_available(GError **error)
{
    return error_set(error, ERROR_UNSUPPORTED,
                     "this numaprof was built without the web view.\n"
                     "  Install its parts:  sudo apt install esbuild node-d3 node-prismjs "
                     "libmicrohttpd-dev zlib1g-dev\n"
                     "  and build again:    meson setup --reconfigure -Dweb=enabled build");
}

bool web_write_html(G_GNUC_UNUSED const WebContent *content, G_GNUC_UNUSED const char *path,
                    size_t *left_out, GError **error)
{
    *left_out = 0;
    return web_check_available(error);
}

bool web_serve(G_GNUC_UNUSED const WebContent *content, G_GNUC_UNUSED uint16_t port,
               G_GNUC_UNUSED WebAnnounceFn *announce, GError **error)
{
    return web_check_available(error);
}
