/* The path of a Mapping record. */
#pragma once

#include <glib.h>
#include <limits.h>
#include <string.h>

#include "proto/profile.pb-c.h"

/* Without the suffix that the kernel adds once the file is deleted. For g_free(). */
static inline char *mapping_path(const Np__Mapping *mapping)
{
    static const char deleted[] = " (deleted)";
    char *path = g_strndup(mapping->path, strnlen(mapping->path, PATH_MAX));
    if (g_str_has_suffix(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    return path;
}
