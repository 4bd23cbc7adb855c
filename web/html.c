#include "web/html.h"

#include "web/assets.h"

#define ICON                                                                            \
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 9 9'%3E" \
    "%3Cpath fill='%230072b2' d='M0 0h4v4H0zM5 5h4v4H5z'/%3E"                           \
    "%3Cpath fill='%23d55e00' d='M5 0h4v4H5zM0 5h4v4H0z'/%3E%3C/svg%3E"

static char *policy_hash(const unsigned char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

GString *html_begin(void)
{
    g_autofree char *script_hash = policy_hash(asset_script);
    g_autofree char *style_hash = policy_hash(asset_style);
    GString *html = g_string_new(NULL);

    g_string_append_printf(
        html,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "script-src 'sha256-%s'; style-src 'sha256-%s'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta name=\"referrer\" content=\"no-referrer\">\n"
        "<title>numaprof</title>\n<link rel=\"icon\" href=\"%s\">\n<style>%s</style>\n</head>\n"
        "<body>\n<noscript>This numaprof report needs JavaScript.</noscript>\n",
        script_hash, style_hash, ICON, (const char *)asset_style);
    return html;
}

void html_add_part(GString *html, const char *name, GBytes *content)
{
    g_autofree char *text =
        g_base64_encode(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    g_string_append_printf(html, "<script type=\"text/plain\" id=\"part/%s\">%s</script>\n", name,
                           text);
}

GBytes *html_end(GString *html)
{
    g_string_append_printf(html, "<script>%s</script>\n</body>\n</html>\n",
                           (const char *)asset_script);
    return g_string_free_to_bytes(html);
}
