/* Which module each process has at each address, now and in the recent past. */
#pragma once

#include "symbolize/module.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    const Module *module;
    uint64_t from_ns;
    uint64_t until_ns;
} Image;

typedef struct ImageMap ImageMap;

/* Changes must come in time order. Look-ups may lag them, as far as image_map_forget() allows. */
ImageMap *image_map_new(void);

/* Ends what the image overlaps. False where it was loaded already. */
bool image_map_load(ImageMap *map, uint32_t pid, const Image *image);

/* Ends only the images that lie wholly in the range. A part of one may be mapped anew. */
void image_map_unmap(ImageMap *map, uint32_t pid, uint64_t time_ns, uint64_t address,
                     uint64_t bytes);
void image_map_fork(ImageMap *map, uint32_t pid, uint64_t time_ns, uint32_t parent_pid);
void image_map_exec(ImageMap *map, uint32_t pid, uint64_t time_ns);
void image_map_start_thread(ImageMap *map, uint32_t pid, uint32_t tid);
void image_map_exit_thread(ImageMap *map, uint32_t pid, uint32_t tid, uint64_t time_ns);

/* NULL for none. The result lasts until the next change. */
const Image *image_map_find(ImageMap *map, uint32_t pid, uint64_t time_ns, uint64_t address);

/* Drops the images and processes that ended before that time. */
void image_map_forget(ImageMap *map, uint64_t time_ns);

void image_map_free(ImageMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImageMap, image_map_free)
