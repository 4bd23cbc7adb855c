/* Tries the two ways to a page's node, on a page of this process. */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool can_use_move_pages(GError **error);
bool can_see_page_frames(GError **error);
