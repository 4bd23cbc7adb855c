/* Keeps names from a target or a profile from being taken for anything but text. */
#pragma once

/* Each returns a new string for g_free(), in valid UTF-8. */

/* Control characters, direction overrides and invalid bytes become visible escapes. */
char *safe_text_line(const char *text);

/* The same, but newlines stay. */
char *safe_text_lines(const char *text);

/* The text as one word of a shell command, in quotes only if it needs them. Its bytes stay. */
char *shell_word(const char *text);
