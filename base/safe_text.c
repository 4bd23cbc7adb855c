#include "base/safe_text.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool steers_terminal(gunichar c)
{
    return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static char *escape(const char *text, bool keep_newlines)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        gunichar c = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(c)) {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        if (!steers_terminal(c) || (keep_newlines && c == '\n'))
            g_string_append_unichar(out, c);
        else if (c < 0x80)
            g_string_append_printf(out, "\\x%02x", c);
        else
            g_string_append_printf(out, "\\u%04x", c);
        text = g_utf8_next_char(text);
    }
    return g_string_free(out, false);
}

char *safe_text_line(const char *text)
{
    return escape(text, false);
}

char *safe_text_lines(const char *text)
{
    return escape(text, true);
}

char *shell_word(const char *text)
{
    bool is_plain = *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._/:%")];
    return is_plain ? g_strdup(text) : g_shell_quote(text);
}
