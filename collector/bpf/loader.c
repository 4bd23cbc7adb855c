#include "collector/bpf/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "collector/bpf/kernel_types.h"

G_GNUC_PRINTF(2, 0)
static int log_message(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level != LIBBPF_DEBUG)
        g_logv("libbpf", G_LOG_LEVEL_DEBUG, format, arguments);
    return 0;
}

bool loader_prepare(GError **error)
{
    libbpf_set_print(log_message);
    if (access(KERNEL_BTF_PATH, R_OK) == 0)
        return true;
    return error_set(error, ERROR_UNSUPPORTED,
                     "cannot use eBPF: " KERNEL_BTF_PATH " cannot be read.\n"
                     "  Use a kernel built with CONFIG_DEBUG_INFO_BTF=y, and mount /sys.");
}

int loader_try_growing_maps(void)
{
    struct bpf_map_create_opts options = {.sz = sizeof options, .map_flags = BPF_F_NO_PREALLOC};
    int map = bpf_map_create(BPF_MAP_TYPE_HASH, NULL, sizeof(int), sizeof(int), 1, &options);
    if (map < 0)
        return map;
    const struct bpf_insn names_the_map[] = {
        {.code = BPF_LD | BPF_DW, .dst_reg = BPF_REG_1, .src_reg = BPF_PSEUDO_MAP_FD, .imm = map},
        {0}, /* the upper half of that constant */
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0, .imm = 0},
        {.code = BPF_JMP | BPF_EXIT},
    };
    int program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "Dual MIT/GPL", names_the_map,
                                G_N_ELEMENTS(names_the_map), NULL);
    close(map);
    if (program < 0)
        return program;
    close(program);
    return 0;
}

bool loader_fail(GError **error, int result, const char *action)
{
    if (result == -EPERM)
        return error_set(error, ERROR_PERMISSION,
                         "cannot %s: it needs CAP_BPF and CAP_PERFMON.\n"
                         "  Start the service:  sudo systemctl enable --now numaprofd",
                         action);
    if (result == -ENOMEM || result == -EMFILE)
        return error_set_errno(error, -result, "cannot %s", action);
    return error_set(error, ERROR_UNSUPPORTED,
                     "cannot %s: %s.\n"
                     "  This kernel lacks a feature that they need. To see which, run numaprofd "
                     "with G_MESSAGES_DEBUG=libbpf.",
                     action, g_strerror(-result));
}

bool loader_calibrate(const struct bpf_program *program, GError **error)
{
    struct bpf_test_run_opts options = {.sz = sizeof options};
    int result = bpf_prog_test_run_opts(bpf_program__fd(program), &options);
    if (result != 0)
        return loader_fail(error, result, "run an eBPF program");
    return options.retval == 0 ||
           error_set(error, ERROR_UNSUPPORTED,
                     "cannot use eBPF: this kernel keeps a task's registers in an unusual place.");
}
