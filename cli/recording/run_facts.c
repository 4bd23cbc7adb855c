#include "cli/recording/run_facts.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "config.h"
#include "proto/message.h"

/* Slurm's is last: under mpirun in a batch job, all ranks of a node inherit one value of it. */
static const char *const rank_variables[] = {
    "OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID",
    "FLUX_TASK_RANK",       "ALPS_APP_PE", "PMI_ID",   "SLURM_PROCID"};

/* The rest of the environment may hold secrets, and profiles get passed around. */
static const char *const placement_prefixes[] = {"OMP_",
                                                 "GOMP_",
                                                 "KMP_",
                                                 "MKL_NUM_THREADS=",
                                                 "OPENBLAS_NUM_THREADS=",
                                                 "GLIBC_TUNABLES=",
                                                 "MALLOC_",
                                                 "MEMKIND_HBW_",
                                                 "I_MPI_PIN",
                                                 "SLURM_CPU_BIND",
                                                 "SLURM_MEM_BIND"};

static bool steers_placement(const char *entry)
{
    for (size_t i = 0; i < G_N_ELEMENTS(placement_prefixes); i++) {
        if (g_str_has_prefix(entry, placement_prefixes[i]))
            return true;
    }
    return false;
}

static void find_rank(Np__Run *run, char **environment)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rank_variables) && !run->has_rank; i++) {
        const char *value = g_environ_getenv(environment, rank_variables[i]);
        guint64 rank = 0;
        run->has_rank = value && g_ascii_string_to_unsigned(value, 10, 0, UINT32_MAX, &rank, NULL);
        run->rank = run->has_rank ? (uint32_t)rank : 0;
    }
}

static Np__Run *run_new(Np__Run__Mode mode, uint32_t pid, char **command, char **environment,
                        char *directory)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (char **entry = environment; *entry; entry++) {
        if (steers_placement(*entry))
            g_ptr_array_add(kept, *entry);
    }
    const struct passwd *user = getpwuid(getuid());
    g_autofree char *user_name = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", getuid());
    Np__Run run = NP__RUN__INIT;
    run.mode = mode;
    run.numaprof_version = NUMAPROF_VERSION;
    run.host = (char *)g_get_host_name();
    run.user = user_name;
    run.n_command = g_strv_length(command);
    run.command = command;
    run.directory = directory ? directory : "";
    run.pid = pid;
    run.n_environment = kept->len;
    run.environment = (char **)kept->pdata;
    find_rank(&run, environment);
    return message_copy(&run.base);
}

Np__Run *run_of_command(char **command, char **environment, uint32_t pid)
{
    g_autofree char *directory = g_get_current_dir();
    return run_new(NP__RUN__MODE__RECORD, pid, command, environment, directory);
}

/* Empty where the file cannot be read. */
static char **read_strings(uint32_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);
    g_autofree char *text = NULL;
    gsize bytes = 0;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (g_file_get_contents(path, &text, &bytes, NULL)) {
        /* A program that has rewritten its title leaves padding. */
        while (bytes > 0 && text[bytes - 1] == '\0')
            bytes--;
        for (gsize at = 0; at < bytes; at += strlen(text + at) + 1)
            g_strv_builder_add(builder, text + at);
    }
    return g_strv_builder_end(builder);
}

Np__Run *run_of_process(uint32_t pid)
{
    g_auto(GStrv) command = read_strings(pid, "cmdline");
    g_auto(GStrv) environment = read_strings(pid, "environ");
    g_autofree char *link = g_strdup_printf("/proc/%u/cwd", pid);
    g_autofree char *directory = g_file_read_link(link, NULL);
    return run_new(NP__RUN__MODE__ATTACH, pid, command, environment, directory);
}

Np__Run *run_of_cgroup(const char *path)
{
    char *command[] = {(char *)path, NULL}, *environment[] = {NULL};
    return run_new(NP__RUN__MODE__ATTACH, 0, command, environment, NULL);
}

/* A process chooses its own title, which must not lead out of the folder or hide the file. */
static char *program_name(const Np__Run *run)
{
    enum { MAX_BYTES = 64 };
    const char *title = run->n_command ? run->command[0] : "";
    bool may_be_title = run->mode == NP__RUN__MODE__ATTACH;
    g_autofree char *word = g_strndup(title, strcspn(title, may_be_title ? " :" : ""));
    g_autofree char *base = g_path_get_basename(word);
    const char *start = base + strspn(base, ".-/");
    return g_strcanon(g_strndup(*start ? start : "process", MAX_BYTES),
                      G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._", '_');
}

static char *field_value(const Np__Run *run, const char *field, GError **error)
{
    if (g_str_equal(field, ""))
        return g_strdup("%");
    if (g_str_equal(field, "pid"))
        return g_strdup_printf("%u", run->pid ? run->pid : (uint32_t)getpid());
    if (g_str_equal(field, "exe"))
        return program_name(run);
    if (g_str_equal(field, "host"))
        return g_strdup(run->host);
    if (g_str_equal(field, "rank") && run->has_rank)
        return g_strdup_printf("%u", run->rank);
    if (g_str_equal(field, "rank"))
        error_set(error, ERROR_USAGE,
                  "the file name has %%rank%%, but no launcher has set a rank.\n"
                  "  Put numaprof after the launcher:  mpirun numaprof record ...\n"
                  "  or use %%pid%% instead.");
    else
        error_set(error, ERROR_USAGE,
                  "the file name has %%%s%%, which is not one of %%rank%%, %%pid%%, %%exe%% and "
                  "%%host%%.\n  Write %%%% for a percent sign.",
                  field);
    return NULL;
}

char *run_file_name(const Np__Run *run, const char *pattern, GError **error)
{
    if (!pattern)
        pattern = run->has_rank ? "%exe%-%rank%-%pid%.nprof" : "%exe%-%pid%.nprof";
    g_autoptr(GString) name = g_string_new(NULL);
    while (*pattern) {
        size_t letters = strspn(pattern + 1, G_CSET_a_2_z);
        if (*pattern != '%' || pattern[1 + letters] != '%') {
            g_string_append_c(name, *pattern++);
            continue;
        }
        g_autofree char *field = g_strndup(pattern + 1, letters);
        g_autofree char *value = field_value(run, field, error);
        if (!value)
            return NULL;
        g_string_append(name, value);
        pattern += letters + 2;
    }
    return g_strdup(name->str);
}
