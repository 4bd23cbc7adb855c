#include "collector/bpf/kernel_types.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/owned_fd.h"
#include "collector/bpf/btf_subset.h"

/* The sections of programs that attach to a type, and what the name of that type begins with. */
static const struct {
    const char *section;
    enum bpf_attach_type attach_type;
    const char *prefix;
} hook_kinds[] = {
    {"tp_btf+", BPF_TRACE_RAW_TP, "btf_trace_"},
    {"fentry+", BPF_TRACE_FENTRY, ""},
    {"fexit+", BPF_TRACE_FEXIT, ""},
};

struct KernelTypes {
    int subset_fd; /* a file in memory, or a negative errno */
    char subset_path[32];
    struct bpf_object_open_opts options;
    GHashTable *hook_ids; /* by the name of the type; 0 where this kernel has none */
};

/* libbpf reads the kernel's types to find a program's hook, unless the program attaches to another
 * one. So the hook's id travels in the place of that other program, and is put right here. */
static int move_hook_id(struct bpf_program *program G_GNUC_UNUSED,
                        struct bpf_prog_load_opts *options, long cookie G_GNUC_UNUSED)
{
    options->attach_btf_id = options->attach_prog_fd;
    options->attach_prog_fd = 0;
    return 0;
}

static int attach_to_hook(const struct bpf_program *program, long cookie G_GNUC_UNUSED,
                          struct bpf_link **link)
{
    *link = bpf_program__attach_trace(program);
    return *link ? 0 : -errno;
}

static void *take_over_sections(void *unused)
{
    struct libbpf_prog_handler_opts handler = {.sz = sizeof handler,
                                               .prog_prepare_load_fn = move_hook_id,
                                               .prog_attach_fn = attach_to_hook};
    for (size_t i = 0; i < G_N_ELEMENTS(hook_kinds); i++)
        libbpf_register_prog_handler(hook_kinds[i].section, BPF_PROG_TYPE_TRACING,
                                     hook_kinds[i].attach_type, &handler);
    return unused;
}

KernelTypes *kernel_types_new(void)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, take_over_sections, NULL);
    KernelTypes *types = g_new0(KernelTypes, 1);
    types->subset_fd = memfd_create("kernel-types", MFD_CLOEXEC);
    if (types->subset_fd < 0)
        types->subset_fd = -errno;
    g_snprintf(types->subset_path, sizeof types->subset_path, "/proc/self/fd/%d", types->subset_fd);
    types->options.sz = sizeof types->options;
    types->options.btf_custom_path = types->subset_path;
    types->hook_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return types;
}

const struct bpf_object_open_opts *kernel_types_options(const KernelTypes *types)
{
    return &types->options;
}

/* NULL for a program that attaches to no type. */
static char *name_of_hook(const struct bpf_program *program)
{
    for (size_t i = 0; i < G_N_ELEMENTS(hook_kinds); i++) {
        if (bpf_program__expected_attach_type(program) == hook_kinds[i].attach_type)
            return g_strconcat(hook_kinds[i].prefix,
                               strchr(bpf_program__section_name(program), '/') + 1, NULL);
    }
    return NULL;
}

static bool can_be_relocated(const struct btf_type *type)
{
    return type->name_off &&
           (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

/* As libbpf does, this leaves out a suffix that begins with three underscores. */
static GHashTable *names_of_types(const struct btf *btf)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (__u32 id = 1; id < btf__type_cnt(btf); id++) {
        const struct btf_type *type = btf__type_by_id(btf, id);
        if (!can_be_relocated(type))
            continue;
        const char *name = btf__name_by_offset(btf, type->name_off);
        const char *suffix = strstr(name, "___");
        g_hash_table_add(names, suffix ? g_strndup(name, suffix - name) : g_strdup(name));
    }
    return names;
}

/* Names are told apart by their first two bytes, which spares hashing nearly all of the kernel's.
 */
typedef struct {
    bool has[1 << 16];
} Beginnings;

static unsigned beginning_of(const char *name)
{
    return (unsigned char)name[0] << 8 | (unsigned char)name[1];
}

static void add_beginning(void *name, void *value G_GNUC_UNUSED, void *beginnings)
{
    ((Beginnings *)beginnings)->has[beginning_of(name)] = true;
}

static struct btf *pick_types(KernelTypes *types, const struct btf *kernel, GHashTable *names)
{
    g_autofree Beginnings *of_hooks = g_new0(Beginnings, 1);
    g_hash_table_foreach(types->hook_ids, add_beginning, of_hooks);
    BtfSubset *subset = btf_subset_new(kernel);
    for (__u32 id = 1, count = btf__type_cnt(kernel); id < count; id++) {
        const struct btf_type *type = btf__type_by_id(kernel, id);
        bool is_type = can_be_relocated(type);
        if (!is_type && !btf_is_func(type))
            continue;
        const char *name = btf__name_by_offset(kernel, type->name_off);
        if (is_type && g_hash_table_contains(names, name))
            btf_subset_add(subset, id);
        else if ((btf_is_func(type) || btf_is_typedef(type)) && of_hooks->has[beginning_of(name)] &&
                 g_hash_table_contains(types->hook_ids, name))
            g_hash_table_insert(types->hook_ids, g_strdup(name), GUINT_TO_POINTER(id));
    }
    return btf_subset_finish(subset);
}

/* From Linux 6.16 the file can be mapped, which spares 1,500 reads of one page each. */
static struct btf *read_kernel_btf(void)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(KERNEL_BTF_PATH, false, NULL);
    return file ? btf__new(g_mapped_file_get_contents(file), g_mapped_file_get_length(file))
                : btf__parse_raw(KERNEL_BTF_PATH);
}

typedef struct btf Btf;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Btf, btf__free)

int kernel_types_read(KernelTypes *types, const struct bpf_object *object)
{
    if (types->subset_fd < 0)
        return types->subset_fd;
    struct bpf_program *program;
    bpf_object__for_each_program(program, object)
    {
        char *hook = name_of_hook(program);
        if (hook)
            g_hash_table_insert(types->hook_ids, hook, NULL);
    }
    g_autoptr(Btf) kernel = read_kernel_btf();
    if (!kernel)
        return -errno;
    g_autoptr(GHashTable) names = names_of_types(bpf_object__btf(object));
    g_autoptr(Btf) subset = pick_types(types, kernel, names);
    __u32 size;
    const void *bytes = subset ? btf__raw_data(subset, &size) : NULL;
    return bytes && write(types->subset_fd, bytes, size) == size ? 0 : -ENOMEM;
}

int kernel_types_load(const KernelTypes *types, struct bpf_object_skeleton *skeleton)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, *skeleton->obj)
    {
        g_autofree char *hook = bpf_program__autoload(program) ? name_of_hook(program) : NULL;
        if (!hook)
            continue;
        int id = GPOINTER_TO_INT(g_hash_table_lookup(types->hook_ids, hook));
        if (id == 0) {
            g_log("libbpf", G_LOG_LEVEL_DEBUG, "this kernel has no %s", hook);
            return -ESRCH;
        }
        bpf_program__set_attach_target(program, id, NULL);
    }
    return bpf_object__load_skeleton(skeleton);
}

void kernel_types_free(KernelTypes *types)
{
    if (!types)
        return;
    owned_fd_close(&types->subset_fd);
    g_hash_table_unref(types->hook_ids);
    g_free(types);
}
