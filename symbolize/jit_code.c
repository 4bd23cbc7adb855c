#include "symbolize/jit_code.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "symbolize/perf_map.h"

#define LINGER_NS (2 * NS_PER_S) /* for the late samples of a process that has gone */

enum {
    PAUSE_FACTOR = 20, /* reading maps takes at most one part in so many of the time */
    USES_WORTH_A_NOTE = 20,
    MAX_NOTES = 16,
};

typedef struct {
    uint64_t address;
    uint32_t location;
} JitPlace;

typedef struct {
    const Module *module;
    uint32_t pid;
    uint32_t own_pid;     /* in its pid namespace */
    int folder;           /* its /tmp where that is not ours, or -1 */
    uid_t user;           /* who may have written its map, besides root */
    time_t start;         /* an older map is another process's */
    uint64_t replaced_ns; /* when another program took over the pid and the map, or 0 */
    uint64_t gone_ns;     /* when it was first missed, or 0 */
    GHashTable *places;   /* by address */
    GPtrArray *nameless;  /* those that no map has named */
    uint64_t uses;
    bool has_map;
} JitProcess;

struct JitCode {
    ModuleSet *modules;
    Sequencer *out;
    bool live;
    time_t start;
    GPtrArray *processes;
    GHashTable *by_pid; /* the newest JitProcess */
    uint64_t next_read_ns;
    unsigned notes;
};

static void process_free(void *data)
{
    JitProcess *process = data;
    if (process->folder >= 0)
        close(process->folder);
    g_hash_table_unref(process->places);
    g_ptr_array_unref(process->nameless);
    g_free(process);
}

JitCode *jit_code_new(ModuleSet *modules, Sequencer *out, bool live)
{
    JitCode *code = g_new(JitCode, 1);
    *code = (JitCode){.modules = modules,
                      .out = out,
                      .live = live,
                      .start = time(NULL),
                      .processes = g_ptr_array_new_with_free_func(process_free),
                      .by_pid = g_hash_table_new(NULL, NULL)};
    return code;
}

static char *read_process_file(uint32_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* The last number in a line of /proc/PID/status. */
static uint32_t last_number(const char *status, const char *key, uint32_t otherwise)
{
    const char *line = status ? strstr(status, key) : NULL;
    const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;
    return tab ? (uint32_t)strtoul(tab, NULL, 10) : otherwise;
}

static time_t start_of(uint32_t pid, time_t otherwise)
{
    enum { START_AFTER_NAME = 20 };
    g_autofree char *line = read_process_file(pid, "stat");
    const char *field = line ? strrchr(line, ')') : NULL;
    for (int i = 0; field && i < START_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');
    struct timespec uptime;
    if (!field || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
        return otherwise;
    return time(NULL) - uptime.tv_sec + strtol(field, NULL, 10) / sysconf(_SC_CLK_TCK);
}

/* Java writes its map as it exits, so what leads there is looked up while the process lives. */
static void find_map_folder(JitProcess *process)
{
    g_autofree char *status = read_process_file(process->pid, "status");
    process->own_pid = last_number(status, "\nNSpid:", process->pid);
    process->user = last_number(status, "\nUid:", geteuid());
    process->start = start_of(process->pid, process->start);
    g_autofree char *path = g_strdup_printf("/proc/%u/root/tmp", process->pid);
    struct stat its, ours;
    if (stat(path, &its) == 0 &&
        (stat("/tmp", &ours) != 0 || its.st_dev != ours.st_dev || its.st_ino != ours.st_ino))
        process->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static JitProcess *add_process(JitCode *code, uint32_t pid)
{
    g_autofree char *name = g_strdup_printf("[jit-%u]", pid);
    JitProcess *process = g_new(JitProcess, 1);
    *process =
        (JitProcess){.module = module_set_add_without_binary(code->modules, name, MODULE_USER),
                     .pid = pid,
                     .folder = -1,
                     .start = code->start,
                     .places = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                     .nameless = g_ptr_array_new()};
    if (code->live)
        find_map_folder(process);
    g_ptr_array_add(code->processes, process);
    g_hash_table_insert(code->by_pid, GUINT_TO_POINTER(pid), process);
    return process;
}

void jit_code_restart(JitCode *code, uint32_t pid, uint64_t time_ns)
{
    JitProcess *process = g_hash_table_lookup(code->by_pid, GUINT_TO_POINTER(pid));
    if (process && !process->replaced_ns)
        process->replaced_ns = time_ns;
}

uint32_t *jit_code_location(JitCode *code, uint32_t pid, uint64_t time_ns, uint64_t address,
                            const Module **module)
{
    JitProcess *process = g_hash_table_lookup(code->by_pid, GUINT_TO_POINTER(pid));
    if (!process || (process->replaced_ns && time_ns >= process->replaced_ns))
        process = add_process(code, pid);
    JitPlace *place = g_hash_table_lookup(process->places, GSIZE_TO_POINTER(address));
    if (!place) {
        place = g_memdup2(&(JitPlace){.address = address}, sizeof *place);
        g_hash_table_insert(process->places, GSIZE_TO_POINTER(address), place);
        g_ptr_array_add(process->nameless, place);
    }
    process->uses++;
    *module = process->module;
    return &place->location;
}

/* Anybody can leave a file of that name in /tmp. */
static FILE *open_map(const JitProcess *process)
{
    enum { SLACK_S = 2 };
    g_autofree char *name =
        g_strdup_printf("%sperf-%u.map", process->folder < 0 ? "/tmp/" : "", process->own_pid);
    int fd = openat(process->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat file;
    bool is_its_own = fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) &&
                      (file.st_uid == process->user || file.st_uid == 0) &&
                      file.st_mtime + SLACK_S >= process->start &&
                      file.st_size <= PERF_MAP_MAX_BYTES;
    FILE *map = is_its_own ? fdopen(fd, "r") : NULL;
    if (!map && fd >= 0)
        close(fd);
    return map;
}

static int compare_places(const void *a, const void *b)
{
    uint64_t left = (*(JitPlace *const *)a)->address, right = (*(JitPlace *const *)b)->address;
    return (left > right) - (left < right);
}

static void name_places(JitCode *code, JitProcess *process)
{
    GPtrArray *places = process->nameless;
    FILE *map = places->len && !process->replaced_ns ? open_map(process) : NULL;
    if (!map)
        return;
    process->has_map = true;
    g_ptr_array_sort(places, compare_places);
    g_autofree uint64_t *addresses = g_new(uint64_t, places->len);
    g_autofree char **names = g_new0(char *, places->len);
    for (guint i = 0; i < places->len; i++)
        addresses[i] = ((JitPlace *)places->pdata[i])->address;
    perf_map_find_names(map, addresses, places->len, names);
    fclose(map);
    for (guint i = places->len; i-- > 0;) {
        g_autofree char *name = names[i];
        if (!name)
            continue;
        const JitPlace *place = g_ptr_array_steal_index_fast(places, i);
        Np__Frame frame = NP__FRAME__INIT;
        frame.function = name;
        sequencer_add_symbol(code->out, place->location, &frame);
    }
}

static void note_missing_map(JitCode *code, const JitProcess *process)
{
    if (process->has_map || process->uses < USES_WORTH_A_NOTE || code->notes++ >= MAX_NOTES)
        return;
    sequencer_add_note(
        code->out, "jit-map-missing",
        "Code made at run time is shown by address, because its process wrote no readable "
        "/tmp/perf-PID.map. Java writes one with -XX:+UnlockDiagnosticVMOptions "
        "-XX:+DumpPerfMapAtExit, and Node with --perf-basic-prof.",
        process->pid);
}

void jit_code_collect(JitCode *code, bool is_last)
{
    uint64_t now_ns = clock_now_ns();
    if (!code->live || (!is_last && now_ns < code->next_read_ns))
        return;
    for (guint i = code->processes->len; i-- > 0;) {
        JitProcess *process = code->processes->pdata[i];
        if (!process->gone_ns && kill((pid_t)process->pid, 0) != 0 && errno == ESRCH)
            process->gone_ns = now_ns;
        name_places(code, process);
        if (!is_last && (!process->gone_ns || now_ns - process->gone_ns < LINGER_NS))
            continue;
        note_missing_map(code, process);
        if (g_hash_table_lookup(code->by_pid, GUINT_TO_POINTER(process->pid)) == process)
            g_hash_table_remove(code->by_pid, GUINT_TO_POINTER(process->pid));
        g_ptr_array_remove_index_fast(code->processes, i);
    }
    code->next_read_ns = now_ns + MAX(NS_PER_S, PAUSE_FACTOR * (clock_now_ns() - now_ns));
}

void jit_code_free(JitCode *code)
{
    if (!code)
        return;
    g_ptr_array_unref(code->processes);
    g_hash_table_unref(code->by_pid);
    g_free(code);
}
