/* Numbers the source files and the functions of a model. The page asks for them by number alone. */
#pragma once

#include <json.h>

#include "analysis/model/model.h"

typedef struct {
    const char *path;
    uint64_t built_unix_ns; /* of the first binary that names it; 0 for unknown */
} CodeFile;

/* The lines of one function in one file and module. */
typedef struct {
    const char *name;
    const ModelLine *line; /* its costliest */
    GPtrArray *locations;  /* the ModelLocations that have counters */
} Routine;

/* Each list begins with what matters most. */
typedef struct {
    GArray *files;
    GArray *routines;
    uint32_t *routine_of_line;
    GHashTable *file_numbers;
} CodeIndex;

/* It points into the model. */
CodeIndex *code_index_new(const Model *model);

/* The file's number, or null for one that the profile does not name. */
void code_index_put_file(const CodeIndex *index, json_object *row, const char *path);

/* The SourcePoint of app/profile.ts. */
void code_index_put_point(const CodeIndex *index, json_object *row, const char *name,
                          const ModelFrame *frame);

/* The same, named "file.c:12", or `other_name` where the frame has no line. For NULL, that is the
 * name of its function. */
void code_index_put_frame(const CodeIndex *index, json_object *row, const ModelFrame *frame,
                          const char *other_name);

void code_index_free(CodeIndex *index);

/* put_text() with control characters and invalid bytes made visible. The second keeps newlines. */
void put_safe_line(json_object *row, const char *key, const char *text);
void put_safe_lines(json_object *row, const char *key, const char *text);
void append_safe_lines(json_object *list, const char *text);
