/* Reads a file of /proc line by line, with only the calls that the loader makes too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A long line is cut. Returns whether the file could be read. */
bool proc_lines_read(const char *path, void (*take)(const char *line, void *context),
                     void *context);

/* Reads digits up to base 16, and moves `text` past them. */
uint64_t parse_number(const char **text, unsigned base);
