/* libdw finds a split unit only in the .dwo file that its skeleton names, and needs the skeleton to
 * make sense of it. So we give it copies of the skeletons that all name one descriptor, and put a
 * unit's parts of the package behind that descriptor just before libdw looks. */
#include "symbolize/dwarf_package.h"

#include <dwarf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/owned_fd.h"
#include "symbolize/dwarf_names.h"
#include "symbolize/elf_sections.h"

enum { INDEX_HEADER_BYTES = 16, UNIT_HEADER_BYTES = 11, COLUMN_STRING_OFFSETS = 6, COLUMN_IDS = 9 };

/* What the columns of .debug_cu_index mean, in the GNU extension to DWARF 4 and in DWARF 5. */
static const char *const column_sections[2][COLUMN_IDS] = {
    {[1] = ".debug_info.dwo",
     [3] = ".debug_abbrev.dwo",
     [4] = ".debug_line.dwo",
     [5] = ".debug_loc.dwo",
     [COLUMN_STRING_OFFSETS] = ".debug_str_offsets.dwo"},
    {[1] = ".debug_info.dwo",
     [3] = ".debug_abbrev.dwo",
     [4] = ".debug_line.dwo",
     [5] = ".debug_loclists.dwo",
     [COLUMN_STRING_OFFSETS] = ".debug_str_offsets.dwo",
     [8] = ".debug_rnglists.dwo"},
};

struct DwarfPackage {
    int fd;
    int unit_fd; /* what the copies of the skeletons name */
    Elf *elf;
    GPtrArray *buffers;
    Elf *skeleton_elf;
    Dwarf *skeletons;
    GHashTable *skeleton_offsets; /* by unit id */
};

/* 0 past the end, so a damaged index only leads to nothing. */
static uint64_t number_at(Section section, uint64_t offset, size_t bytes)
{
    uint64_t number = 0;
    if (offset < section.size && section.size - offset >= bytes)
        memcpy(&number, section.bytes + offset, bytes);
    return number;
}

static void append_number(GByteArray *out, uint64_t number, size_t bytes)
{
    g_byte_array_append(out, (const uint8_t *)&number, (guint)bytes);
}

static void append_string(GByteArray *out, const char *text, size_t length)
{
    g_byte_array_append(out, (const uint8_t *)text, (guint)length);
    append_number(out, 0, 1);
}

static uint64_t unit_id(Dwarf_Die *skeleton)
{
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

/* Two bytes of LEB128, which hold any attribute's number. */
#define ATTRIBUTE(name, form) ((name)&0x7f) | 0x80, (name) >> 7, (form)

/* The copies are in the form of DWARF 4, which serves split units of either version. */
static const uint8_t skeleton_abbreviation[] = {
    1,
    DW_TAG_compile_unit,
    DW_CHILDREN_no,
    ATTRIBUTE(DW_AT_GNU_dwo_id, DW_FORM_data8),
    ATTRIBUTE(DW_AT_low_pc, DW_FORM_addr),
    ATTRIBUTE(DW_AT_stmt_list, DW_FORM_sec_offset),
    ATTRIBUTE(DW_AT_GNU_addr_base, DW_FORM_sec_offset),
    ATTRIBUTE(DW_AT_GNU_ranges_base, DW_FORM_sec_offset),
    ATTRIBUTE(DW_AT_GNU_dwo_name, DW_FORM_string),
    ATTRIBUTE(DW_AT_comp_dir, DW_FORM_string),
    0,
    0,
    0,
};

static void append_skeleton(GByteArray *out, Dwarf_Die *skeleton, const char *unit_path)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    Dwarf_Addr base = 0;
    dwarf_lowpc(skeleton, &base);
    guint start = out->len;
    append_number(out, 0, 4); /* the length, for now */
    append_number(out, 4, 2); /* the version */
    append_number(out, 0, 4); /* where the abbreviations are */
    append_number(out, sizeof base, 1);
    append_number(out, 1, 1); /* which abbreviation; its attributes follow */
    append_number(out, unit_id(skeleton), 8);
    append_number(out, base, sizeof base);
    append_number(out, die_number(skeleton, DW_AT_stmt_list), 4);
    bool is_standard = dwarf_hasattr(skeleton, DW_AT_addr_base);
    append_number(out, die_number(skeleton, is_standard ? DW_AT_addr_base : DW_AT_GNU_addr_base),
                  4);
    append_number(out, die_number(skeleton, DW_AT_GNU_ranges_base), 4);
    append_string(out, unit_path, strlen(unit_path));
    append_string(out, folder, folder ? strlen(folder) : 0);
    uint32_t length = out->len - start - sizeof length;
    memcpy(out->data + start, &length, sizeof length);
}

static void copy_skeletons(DwarfPackage *package, Dwarf *program)
{
    g_autofree char *unit_path = g_strdup_printf("/proc/self/fd/%d", package->unit_fd);
    g_autoptr(GByteArray) units = g_byte_array_new();
    Dwarf_Die skeleton;
    uint8_t type;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(program, cu, &cu, NULL, &type, &skeleton, NULL) == 0;) {
        if (type != DW_UT_skeleton)
            continue;
        g_hash_table_insert(package->skeleton_offsets, (void *)unit_id(&skeleton),
                            GUINT_TO_POINTER(units->len + UNIT_HEADER_BYTES));
        append_skeleton(units, &skeleton, unit_path);
    }
    Elf *elf = dwarf_getelf(program);
    Section sections[] = {
        {".debug_abbrev", (uint8_t *)skeleton_abbreviation, sizeof skeleton_abbreviation},
        {".debug_info", units->data, units->len},
        elf_section(elf, ".debug_addr", package->buffers),
        elf_section(elf, ".debug_line", package->buffers),
        elf_section(elf, ".debug_line_str", package->buffers),
        elf_section(elf, ".debug_ranges", package->buffers),
        elf_section(elf, ".debug_rnglists", package->buffers),
    };
    package->skeleton_elf = elf_make(elf, sections, G_N_ELEMENTS(sections), package->buffers);
    package->skeletons = dwarf_begin_elf(package->skeleton_elf, DWARF_C_READ, NULL);
}

DwarfPackage *dwarf_package_new(int fd, Dwarf *program)
{
    DwarfPackage *package = g_new0(DwarfPackage, 1);
    package->fd = fd;
    package->unit_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    package->elf = elf_begin(fd, ELF_C_READ, NULL);
    package->buffers = g_ptr_array_new_with_free_func(g_free);
    package->skeleton_offsets = g_hash_table_new(NULL, NULL);
    copy_skeletons(package, program);
    return package;
}

/* All units share one section of strings, which is too large to copy for each. This copies the
 * unit's own, and appends their new offsets. */
static void copy_strings(Section all, Section offsets, size_t header_bytes, GByteArray *strings,
                         GByteArray *new_offsets)
{
    g_byte_array_append(new_offsets, offsets.bytes, (guint)MIN(header_bytes, offsets.size));
    for (size_t at = header_bytes; at < offsets.size && strings->len <= all.size; at += 4) {
        size_t offset = MIN(number_at(offsets, at, 4), all.size);
        const char *text = (const char *)all.bytes + offset;
        append_number(new_offsets, strings->len, 4);
        append_string(strings, text, strnlen(text, all.size - offset));
    }
}

/* The unit's row in the index's tables, which counts from 1; or 0. */
static uint64_t find_row(Section index, uint64_t slots, uint64_t id)
{
    for (uint64_t slot = 0; slot < MIN(slots, index.size / 8); slot++) {
        if (number_at(index, INDEX_HEADER_BYTES + 8 * slot, 8) == id)
            return number_at(index, INDEX_HEADER_BYTES + 8 * slots + 4 * slot, 4);
    }
    return 0;
}

/* The bytes of a .dwo file with that unit, or NULL. */
static GByteArray *extract_unit(DwarfPackage *package, uint64_t id)
{
    Section index = elf_section(package->elf, ".debug_cu_index", package->buffers);
    Section all_strings = elf_section(package->elf, ".debug_str.dwo", package->buffers);
    bool is_standard = number_at(index, 0, 2) == 5;
    uint64_t columns = number_at(index, 4, 4), rows = number_at(index, 8, 4);
    uint64_t slots = number_at(index, 12, 4), row = find_row(index, slots, id);
    if (row == 0 || columns >= COLUMN_IDS || !all_strings.bytes)
        return NULL;

    /* A row of column ids is followed by a row of offsets for each unit, and then one of sizes. */
    uint64_t table = INDEX_HEADER_BYTES + 12 * slots;
    Section parts[COLUMN_IDS + 1] = {0};
    for (uint64_t column = 0; column < columns; column++) {
        uint64_t kind = number_at(index, table + 4 * column, 4);
        uint64_t offset = number_at(index, table + 4 * (row * columns + column), 4);
        uint64_t size = number_at(index, table + 4 * ((rows + row) * columns + column), 4);
        const char *name = kind < COLUMN_IDS ? column_sections[is_standard][kind] : NULL;
        Section whole = name ? elf_section(package->elf, name, package->buffers) : (Section){0};
        if (size > 0 && offset + size <= whole.size)
            parts[kind] = (Section){name, whole.bytes + offset, size};
    }
    g_autoptr(GByteArray) strings = g_byte_array_new();
    g_autoptr(GByteArray) offsets = g_byte_array_new();
    copy_strings(all_strings, parts[COLUMN_STRING_OFFSETS], is_standard ? 8 : 0, strings, offsets);
    parts[COLUMN_STRING_OFFSETS].bytes = offsets->data;
    parts[COLUMN_STRING_OFFSETS].size = offsets->len;
    parts[COLUMN_IDS] = (Section){all_strings.name, strings->data, strings->len};
    return elf_make_file(package->elf, parts, G_N_ELEMENTS(parts));
}

bool dwarf_package_find(DwarfPackage *package, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
    if (!package)
        return false;
    uint64_t id = unit_id(skeleton);
    g_autoptr(GByteArray) file = extract_unit(package, id);
    /* libdw keeps the file mapped, so each unit needs a new one. */
    g_auto(OwnedFd) fd = file ? memfd_create("unit.dwo", MFD_CLOEXEC) : -1;
    Dwarf_Off offset = GPOINTER_TO_UINT(g_hash_table_lookup(package->skeleton_offsets, (void *)id));
    Dwarf_Die copy;
    return fd >= 0 && write(fd, file->data, file->len) == (ssize_t)file->len &&
           dup3(fd, package->unit_fd, O_CLOEXEC) >= 0 &&
           dwarf_offdie(package->skeletons, offset, &copy) &&
           dwarf_cu_info(copy.cu, NULL, NULL, NULL, unit, NULL, NULL, NULL) == 0 && unit->addr;
}

void dwarf_package_free(DwarfPackage *package)
{
    if (!package)
        return;
    dwarf_end(package->skeletons);
    elf_end(package->skeleton_elf);
    elf_end(package->elf);
    g_hash_table_unref(package->skeleton_offsets);
    g_ptr_array_unref(package->buffers);
    close(package->unit_fd);
    close(package->fd);
    g_free(package);
}
