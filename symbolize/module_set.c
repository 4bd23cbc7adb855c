#include "symbolize/module_set.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "proto/mapping.h"

enum { MAX_ROOTS = 64, MAX_NOTES = 20 };

typedef struct {
    int fd;
    int namespace_fd; /* keeps the mounts below the root in place */
    ino_t inode;
    ino_t namespace_inode;
} Root;

typedef struct {
    Module module;
    bool was_replaced; /* another file has its name now */
    bool used;
} Entry;

struct ModuleSet {
    Sequencer *out;
    bool live;
    GPtrArray *entries; /* by id - 1 */
    GHashTable *by_identity;
    Root roots[MAX_ROOTS + 1]; /* the first is our own */
    size_t root_count;
    unsigned notes;
};

typedef struct {
    const Np__Event *event;
    const char *path;
    bool checks_age;
    bool saw_another;
} Search;

static void free_entry(void *pointer)
{
    Entry *entry = pointer;
    binary_free(entry->module.binary);
    g_free(entry->module.path);
    g_free(entry);
}

ModuleSet *module_set_new(Sequencer *out, bool live)
{
    ModuleSet *set = g_new0(ModuleSet, 1);
    set->out = out;
    set->live = live;
    set->entries = g_ptr_array_new_with_free_func(free_entry);
    set->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct stat root = {0}, namespace = {0};
    stat("/", &root);
    stat("/proc/self/ns/mnt", &namespace);
    set->roots[set->root_count++] = (Root){-1, -1, root.st_ino, namespace.st_ino};
    return set;
}

/* Our own root where the process's cannot be told. */
static const Root *root_of(ModuleSet *set, uint32_t pid)
{
    g_autofree char *root_path = g_strdup_printf("/proc/%u/root", pid);
    g_autofree char *namespace_path = g_strdup_printf("/proc/%u/ns/mnt", pid);
    struct stat root, namespace;
    if (!set->live || stat(root_path, &root) != 0 || stat(namespace_path, &namespace) != 0)
        return set->roots;
    for (size_t i = 0; i < set->root_count; i++) {
        if (set->roots[i].inode == root.st_ino && set->roots[i].namespace_inode == namespace.st_ino)
            return &set->roots[i];
    }
    int fd = set->root_count <= MAX_ROOTS ? open(root_path, O_PATH | O_CLOEXEC) : -1;
    if (fd < 0)
        return set->roots;
    set->roots[set->root_count] =
        (Root){fd, open(namespace_path, O_RDONLY | O_CLOEXEC), root.st_ino, namespace.st_ino};
    return &set->roots[set->root_count++];
}

void module_set_keep_root(ModuleSet *set, uint32_t pid)
{
    root_of(set, pid);
}

/* A file that is rebuilt right after its last user has gone often gets the same inode again. */
static bool written_since(const Binary *binary, const Np__Event *event)
{
    uint64_t now_unix_ns = (uint64_t)g_get_real_time() * 1000;
    uint64_t mapped_unix_ns = now_unix_ns - (clock_now_ns() - event->time_ns);
    return binary->modified_unix_ns > mapped_unix_ns && binary->modified_unix_ns <= now_unix_ns;
}

static bool is_the_mapped_file(const Binary *binary, const Search *search)
{
    const Np__Mapping *mapping = search->event->mapping;
    if (mapping->build_id.len > 0)
        return binary_has_build_id(binary, mapping->build_id.data, mapping->build_id.len);
    /* Device numbers differ between a mapping and stat() on overlayfs and Btrfs. */
    return binary->inode == mapping->inode &&
           !(search->checks_age && written_since(binary, search->event));
}

static Binary *try_file(Search *search, int root_fd, const char *path)
{
    g_autoptr(Binary) binary = binary_open(root_fd, path);
    if (!binary)
        return NULL;
    if (is_the_mapped_file(binary, search))
        return g_steal_pointer(&binary);
    search->saw_another |= path == search->path;
    return NULL;
}

/* These links reach even a deleted file. The first needs CAP_CHECKPOINT_RESTORE. */
static Binary *open_through_proc(Search *search)
{
    const Np__Mapping *mapping = search->event->mapping;
    uint32_t pid = search->event->pid;
    g_autofree char *mapped = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
                                              mapping->address, mapping->address + mapping->bytes);
    g_autofree char *program = g_strdup_printf("/proc/%u/exe", pid);
    Binary *binary = try_file(search, -1, mapped);
    /* A running program cannot be written to, whatever a file server's clock makes of its age. */
    Search trusting = {.event = search->event};
    return binary ? binary : try_file(&trusting, -1, program);
}

static Binary *open_mapped_file(ModuleSet *set, Search *search)
{
    if (search->path[0] != '/')
        return NULL;
    const Root *root = root_of(set, search->event->pid);
    Binary *binary = try_file(search, root->fd, search->path);
    if (!binary && set->live && (binary = open_through_proc(search)))
        binary_set_origin(binary, root->fd, search->path);
    for (size_t i = 0; !binary && i < set->root_count; i++) {
        if (&set->roots[i] != root)
            binary = try_file(search, set->roots[i].fd, search->path);
    }
    return binary;
}

static void announce(ModuleSet *set, const Module *module, const Np__Mapping *mapping)
{
    Np__Module message = NP__MODULE__INIT, *messages = &message;
    message.id = module->id;
    message.path = module->path;
    message.is_system = module->role != MODULE_USER;
    if (mapping) {
        message.build_id = mapping->build_id;
        message.is_program = !message.is_system && !strstr(module->path, ".so");
    }
    Binary *binary = module->binary;
    if (binary) {
        message.build_id = (ProtobufCBinaryData){binary->build_id_bytes, binary->build_id};
        message.modified_unix_ns = binary->modified_unix_ns;
        message.is_program = binary->is_program;
    }
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_modules = 1;
    catalog.modules = &messages;
    sequencer_add_catalog(set->out, &catalog);
}

static char *identity_of(const char *path, const Np__Mapping *mapping)
{
    g_autofree char *build_id = g_base64_encode(mapping->build_id.data, mapping->build_id.len);
    return g_strdup_printf("%" PRIx64 " %" PRIx64 " %s %s", mapping->device, mapping->inode,
                           build_id, path);
}

static bool names_a_file(const Np__Mapping *mapping)
{
    Np__Mapping__Kind kind = classify_mapping(mapping);
    return kind == NP__MAPPING__KIND__FILE || kind == NP__MAPPING__KIND__MEMORY_FILE ||
           g_str_equal(mapping->path, "[vdso]");
}

const Module *module_set_find(ModuleSet *set, const Np__Event *event, bool *is_new)
{
    const Np__Mapping *mapping = event->mapping;
    *is_new = false;
    if (!names_a_file(mapping))
        return NULL;
    g_autofree char *path = mapping_path(mapping);
    g_autofree char *identity = identity_of(path, mapping);
    Entry *known = g_hash_table_lookup(set->by_identity, identity);
    if (known && known->module.binary && !binary_changed(known->module.binary))
        return &known->module;

    Search search = {.event = event, .path = path, .checks_age = set->live};
    Binary *binary = open_mapped_file(set, &search);
    if (known && !known->module.binary && !binary)
        return &known->module;
    Entry *entry = g_new0(Entry, 1);
    g_ptr_array_add(set->entries, entry);
    entry->module = (Module){set->entries->len, g_strdup(path), module_role_of(path), binary};
    entry->was_replaced = search.saw_another;
    g_hash_table_insert(set->by_identity, g_steal_pointer(&identity), entry);
    announce(set, &entry->module, mapping);
    *is_new = true;
    return &entry->module;
}

const Module *module_set_add_without_binary(ModuleSet *set, const char *path, ModuleRole role)
{
    Entry *entry = g_new0(Entry, 1);
    g_ptr_array_add(set->entries, entry);
    entry->module = (Module){.id = set->entries->len, .path = g_strdup(path), .role = role};
    entry->used = true; /* nothing is missing, so it gets no note */
    announce(set, &entry->module, NULL);
    return &entry->module;
}

void module_set_mark_used(ModuleSet *set, const Module *module)
{
    Entry *entry = set->entries->pdata[module->id - 1];
    bool first_use = !entry->used;
    entry->used = true;
    if (!first_use || module->binary || module->path[0] != '/' || set->notes++ >= MAX_NOTES)
        return;
    g_autofree char *text =
        g_strdup_printf("%s %s, so its code is shown as module+offset.", module->path,
                        entry->was_replaced ? "is not the build that ran" : "could not be read");
    sequencer_add_note(set->out, entry->was_replaced ? "module-rebuilt" : "module-missing", text,
                       0);
}

void module_set_free(ModuleSet *set)
{
    if (!set)
        return;
    g_hash_table_unref(set->by_identity);
    g_ptr_array_unref(set->entries);
    for (size_t i = 1; i < set->root_count; i++) {
        close(set->roots[i].fd);
        if (set->roots[i].namespace_fd >= 0)
            close(set->roots[i].namespace_fd);
    }
    g_free(set);
}
