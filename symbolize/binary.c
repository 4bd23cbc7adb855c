#include "symbolize/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "symbolize/elf_sections.h"

enum { PAGE_BYTES = 4096, PERF_BUILD_ID_BYTES = 20, MAX_SEGMENTS = 1024 };

static uint64_t modified_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
}

static bool is_marked_pie(Elf *elf, const GElf_Phdr *dynamic)
{
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag == DT_FLAGS_1)
            return entry.d_un.d_val & DF_1_PIE;
    }
    return false;
}

static void read_segments(Binary *binary, Elf *elf)
{
    binary->image_start = UINT64_MAX;
    GElf_Phdr header;
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &header); i++) {
        binary->has_interpreter |= header.p_type == PT_INTERP;
        binary->has_tls |= header.p_type == PT_TLS;
        binary->is_program |= header.p_type == PT_DYNAMIC && is_marked_pie(elf, &header);
        if (header.p_type == PT_GNU_EH_FRAME)
            binary->frame_index = header.p_vaddr;
        if (header.p_type != PT_LOAD)
            continue;
        Segment segment = {header.p_vaddr, header.p_offset, header.p_filesz, header.p_flags & PF_X};
        g_array_append_val(binary->segments, segment);
        binary->image_start = MIN(binary->image_start, header.p_vaddr / PAGE_BYTES * PAGE_BYTES);
        binary->image_end = MAX(binary->image_end, header.p_vaddr + header.p_memsz);
    }
}

static bool read_headers(Binary *binary)
{
    g_autoptr(Elf) elf = binary_begin_elf(binary);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header))
        return false;
    binary->is_program = header.e_type == ET_EXEC;
    binary->is_go = elf_has_section(elf, ".go.buildinfo");
    read_segments(binary, elf);
    const void *id;
    ssize_t bytes = dwelf_elf_gnu_build_id(elf, &id);
    if (bytes > 0) {
        binary->build_id_bytes = MIN((size_t)bytes, BUILD_ID_MAX_BYTES);
        memcpy(binary->build_id, id, binary->build_id_bytes);
    }
    return binary->image_start < binary->image_end;
}

int regular_file_open(int root_fd, const char *path)
{
    int directory = root_fd >= 0 ? root_fd : AT_FDCWD;
    const char *relative = root_fd >= 0 ? path + strspn(path, "/") : path;
    /* Merely opening a device can have effects, and opening a FIFO blocks. */
    struct stat status;
    if (fstatat(directory, relative, &status, 0) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return openat(directory, relative, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

Binary *binary_open(int root_fd, const char *path)
{
    int fd = regular_file_open(root_fd, path);
    if (fd < 0)
        return NULL;

    g_autoptr(Binary) binary = g_new0(Binary, 1);
    binary->fd = fd;
    binary->segments = g_array_new(FALSE, FALSE, sizeof(Segment));
    binary_set_origin(binary, root_fd, path);
    struct stat status;
    if (fstat(fd, &status) != 0)
        return NULL;
    binary->inode = status.st_ino;
    binary->file_bytes = (uint64_t)status.st_size;
    binary->modified_unix_ns = modified_ns(&status);
    return read_headers(binary) ? g_steal_pointer(&binary) : NULL;
}

void binary_set_origin(Binary *binary, int root_fd, const char *path)
{
    g_free(binary->path);
    binary->path = g_strdup(path);
    binary->root_fd = root_fd;
}

bool binary_has_build_id(const Binary *binary, const uint8_t *build_id, size_t bytes)
{
    if (bytes != binary->build_id_bytes && bytes != PERF_BUILD_ID_BYTES)
        return false;
    return binary->build_id_bytes > 0 && memcmp(binary->build_id, build_id, bytes) == 0;
}

bool binary_changed(const Binary *binary)
{
    struct stat status;
    return fstat(binary->fd, &status) != 0 || modified_ns(&status) != binary->modified_unix_ns ||
           (uint64_t)status.st_size != binary->file_bytes;
}

bool binary_bias(const Binary *binary, uint64_t address, uint64_t bytes, uint64_t offset,
                 uint64_t *bias)
{
    /* Segments may share a page of the file, so only the executable ones can tell. */
    for (guint i = 0; i < binary->segments->len; i++) {
        const Segment *segment = &g_array_index(binary->segments, Segment, i);
        if (segment->executable && segment->offset < offset + bytes &&
            offset < segment->offset + segment->file_bytes) {
            *bias = address - offset + segment->offset - segment->address;
            return true;
        }
    }
    return false;
}

size_t binary_read(const Binary *binary, uint64_t address, void *buffer, size_t bytes)
{
    for (guint i = 0; i < binary->segments->len; i++) {
        const Segment *segment = &g_array_index(binary->segments, Segment, i);
        uint64_t within = address - segment->address;
        if (within < segment->file_bytes) {
            ssize_t got = pread(binary->fd, buffer, MIN(bytes, segment->file_bytes - within),
                                (off_t)(segment->offset + within));
            return got > 0 ? (size_t)got : 0;
        }
    }
    return 0;
}

Elf *binary_begin_elf(const Binary *binary)
{
    if (binary_changed(binary))
        return NULL;
    elf_version(EV_CURRENT);
    /* Read, not mapped: a file that is truncated under a mapping would kill us with SIGBUS. */
    return elf_begin(binary->fd, ELF_C_READ, NULL);
}

void binary_free(Binary *binary)
{
    if (!binary)
        return;
    close(binary->fd);
    g_array_unref(binary->segments);
    g_free(binary->path);
    g_free(binary);
}
