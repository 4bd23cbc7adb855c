/* The HTML document around the bundled script, its style sheet and the parts of a profile. */
#pragma once

#include <glib.h>

GString *html_begin(void);

/* The name must be made of letters, digits and slashes. The content goes in as base64, so nothing
 * from a profile ever meets the HTML parser. */
void html_add_part(GString *html, const char *name, GBytes *content);

/* Consumes `html`. */
GBytes *html_end(GString *html);
