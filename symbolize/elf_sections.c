#include "symbolize/elf_sections.h"

#include <gelf.h>
#include <lzma.h>
#include <string.h>
#include <zstd.h>

#define COMPRESSED_BY_ZSTD \
    2 /* ELFCOMPRESS_ZSTD, which the oldest <elf.h> that we build with lacks */
#define MAX_UNPACKED_BYTES (UINT64_C(16) << 30)
#define MAX_MINI_DEBUG_INFO_BYTES ((size_t)1 << 30)

static Elf_Scn *find_section(Elf *elf, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0)
            return section;
    }
    return NULL;
}

bool elf_has_section(Elf *elf, const char *name)
{
    return find_section(elf, name) != NULL;
}

/* libelf knows zstd only from version 0.189, so this replaces the data as elf_compress() would. */
static bool unpack_zstd(Elf *elf, Elf_Scn *section, GElf_Shdr *header, GPtrArray *buffers)
{
    GElf_Chdr packing;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSED_BY_ZSTD ||
        packing.ch_size > MAX_UNPACKED_BYTES)
        return false;
    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    g_autofree void *bytes = g_try_malloc(packing.ch_size);
    if (!bytes || ZSTD_decompress(bytes, packing.ch_size, (uint8_t *)data->d_buf + skipped,
                                  data->d_size - skipped) != packing.ch_size)
        return false;
    data->d_buf = bytes;
    data->d_size = header->sh_size = packing.ch_size;
    data->d_type = ELF_T_BYTE;
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    g_ptr_array_add(buffers, g_steal_pointer(&bytes));
    return gelf_update_shdr(section, header) != 0;
}

static bool unpack(Elf *elf, Elf_Scn *section, GPtrArray *buffers)
{
    GElf_Shdr header;
    return gelf_getshdr(section, &header) &&
           (!(header.sh_flags & SHF_COMPRESSED) || elf_compress(section, 0, 0) >= 0 ||
            unpack_zstd(elf, section, &header, buffers));
}

Section elf_section(Elf *elf, const char *name, GPtrArray *buffers)
{
    Elf_Scn *section = find_section(elf, name);
    Elf_Data *data = section && unpack(elf, section, buffers) ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? (Section){name, data->d_buf, data->d_size} : (Section){name};
}

bool elf_unpack_sections(Elf *elf, GPtrArray *buffers)
{
    bool all = true;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        all &= unpack(elf, section, buffers);
    return all;
}

Elf *elf_mini_debug_info(Elf *elf, GPtrArray *buffers)
{
    Section packed = elf_section(elf, ".gnu_debugdata", buffers);
    lzma_ret result = LZMA_BUF_ERROR;
    for (size_t room = 16 * packed.size;
         packed.size > 0 && result == LZMA_BUF_ERROR && room <= MAX_MINI_DEBUG_INFO_BYTES;
         room *= 2) {
        g_autofree uint8_t *bytes = g_malloc(room);
        uint64_t memory_limit = MAX_MINI_DEBUG_INFO_BYTES;
        size_t taken = 0, size = 0;
        result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.bytes, &taken,
                                           packed.size, bytes, &size, room);
        if (result == LZMA_OK) {
            g_ptr_array_add(buffers, bytes);
            return elf_memory((char *)g_steal_pointer(&bytes), size);
        }
    }
    return NULL;
}

static void append_section(GByteArray *file, GArray *headers, size_t name, GElf_Word type,
                           const void *bytes, size_t size)
{
    Elf64_Shdr header = {
        .sh_name = (GElf_Word)name, .sh_type = type, .sh_offset = file->len, .sh_size = size};
    g_array_append_val(headers, header);
    g_byte_array_append(file, bytes, (guint)size);
    static const uint8_t zeros[sizeof(uint64_t)] = {0};
    g_byte_array_append(file, zeros, -file->len % sizeof zeros);
}

GByteArray *elf_make_file(Elf *like, const Section *sections, size_t count)
{
    Elf64_Ehdr start = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr)};
    GElf_Ehdr model;
    start.e_machine = gelf_getehdr(like, &model) ? model.e_machine : EM_NONE;
    GByteArray *file = g_byte_array_set_size(g_byte_array_new(), sizeof start);
    g_autoptr(GArray) headers = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Elf64_Shdr)), 1);
    g_autoptr(GString) names = g_string_new_len("", 1);
    for (const Section *section = sections; section < sections + count; section++) {
        /* A GByteArray holds less than 4 GiB. */
        if (!section->bytes || section->size > G_MAXINT - file->len)
            continue;
        append_section(file, headers, names->len, SHT_PROGBITS, section->bytes, section->size);
        g_string_append_len(names, section->name, (gssize)strlen(section->name) + 1);
    }
    start.e_shstrndx = (Elf64_Half)headers->len;
    append_section(file, headers, 0, SHT_STRTAB, names->str, names->len);
    start.e_shoff = file->len;
    start.e_shnum = (Elf64_Half)headers->len;
    memcpy(file->data, &start, sizeof start);
    return g_byte_array_append(file, (uint8_t *)headers->data, headers->len * sizeof(Elf64_Shdr));
}

Elf *elf_make(Elf *like, const Section *sections, size_t count, GPtrArray *buffers)
{
    GByteArray *file = elf_make_file(like, sections, count);
    size_t size = file->len;
    char *bytes = (char *)g_byte_array_free(file, FALSE);
    g_ptr_array_add(buffers, bytes);
    return elf_memory(bytes, size);
}
