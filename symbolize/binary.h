/* An open ELF file: what identifies it and where it loads. It never changes, so
 * threads share it. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#define BUILD_ID_MAX_BYTES 64

typedef struct {
    uint64_t address;
    uint64_t offset;
    uint64_t file_bytes;
    bool executable;
} Segment;

typedef struct {
    int fd;
    int root_fd; /* the borrowed root of the container that `path` is in, or -1 */
    char *path;
    uint64_t inode;
    uint64_t file_bytes;
    uint64_t modified_unix_ns;
    uint8_t build_id[BUILD_ID_MAX_BYTES];
    size_t build_id_bytes;
    GArray *segments;
    uint64_t image_start; /* ELF addresses, .bss included */
    uint64_t image_end;
    uint64_t frame_index; /* of .eh_frame_hdr; 0 for none */
    bool is_program;
    bool has_interpreter;
    bool has_tls;
    bool is_go;
} Binary;

/* Opens `path` below `root_fd`, or as it is for -1. Returns -1 for anything but a regular file. */
int regular_file_open(int root_fd, const char *path);

/* Likewise, and NULL for a file that is no program or library. */
Binary *binary_open(int root_fd, const char *path);

/* Says what a file that was opened through a link in /proc is really called. */
void binary_set_origin(Binary *binary, int root_fd, const char *path);

/* perf pads or cuts build ids to 20 bytes, which this allows for. */
bool binary_has_build_id(const Binary *binary, const uint8_t *build_id, size_t bytes);

/* Whether the file was written over since it was opened. */
bool binary_changed(const Binary *binary);

/* Process address minus ELF address, given an executable mapping of the file. */
bool binary_bias(const Binary *binary, uint64_t address, uint64_t bytes, uint64_t offset,
                 uint64_t *bias);

/* Copies from the file at an ELF address, up to its segment's end. Returns the number of bytes. */
size_t binary_read(const Binary *binary, uint64_t address, void *buffer, size_t bytes);

/* A handle for one thread, for elf_end(). NULL once the file has changed. */
Elf *binary_begin_elf(const Binary *binary);

void binary_free(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)
