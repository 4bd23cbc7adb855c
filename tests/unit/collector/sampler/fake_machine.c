#include "tests/unit/collector/sampler/fake_machine.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/support/unit.h"

static GKeyFile *load_machines(void)
{
    GKeyFile *file = g_key_file_new();
    require(g_key_file_load_from_file(file, "tests/unit/collector/sampler/machines.ini", 0, NULL));
    return file;
}

static void add_facts(GHashTable *facts, GKeyFile *file, const char *name)
{
    g_autofree char *like = g_key_file_get_value(file, name, "like", NULL);
    if (like)
        add_facts(facts, file, like);
    g_auto(GStrv) keys = g_key_file_get_keys(file, name, NULL, NULL);
    require(keys);
    for (char **key = keys; *key; key++)
        g_hash_table_insert(facts, g_strdup(*key), g_key_file_get_value(file, name, *key, NULL));
}

char **fake_machine_names(void)
{
    g_autoptr(GKeyFile) file = load_machines();
    g_auto(GStrv) sections = g_key_file_get_groups(file, NULL);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (char **name = sections; *name; name++) {
        g_autoptr(FakeMachine) machine = fake_machine_new(*name);
        if (fake_machine_is(machine, "machine"))
            g_strv_builder_add(names, *name);
    }
    return g_strv_builder_end(names);
}

void fake_machine_set(FakeMachine *machine, const char *key, const char *value)
{
    g_hash_table_insert(machine->facts, g_strdup(key), g_strdup(value));
}

const char *fake_machine_text(const FakeMachine *machine, const char *key)
{
    const char *text = g_hash_table_lookup(machine->facts, key);
    return text ? text : "";
}

uint64_t fake_machine_number(const FakeMachine *machine, const char *key)
{
    return strtoull(fake_machine_text(machine, key), NULL, 0);
}

bool fake_machine_is(const FakeMachine *machine, const char *key)
{
    return g_str_equal(fake_machine_text(machine, key), "true");
}

static FakeMachine *machine_of(const PerfHost *host)
{
    return (FakeMachine *)host;
}

static FakeEvent *event_at(const PerfHost *host, int fd)
{
    GPtrArray *events = machine_of(host)->events;
    require(fd >= 0 && (size_t)fd < events->len && events->pdata[fd]);
    return events->pdata[fd];
}

static char *fake_read_text(const PerfHost *host, const char *path)
{
    const FakeMachine *machine = machine_of(host);
    const char *units = "/sys/bus/event_source/devices/";
    const char *key = "";
    if (g_str_has_prefix(path, units))
        key = path + strlen(units);
    else if (g_str_has_suffix(path, "/perf_event_paranoid"))
        key = "paranoid";
    else if (g_str_has_suffix(path, "/perf_event_max_sample_rate"))
        key = "most_rate";
    else if (g_str_has_suffix(path, "/cpu/online") && *fake_machine_text(machine, "online"))
        key = "online";
    else if (g_str_has_prefix(path, "/sys/devices/system/cpu/"))
        return g_strdup_printf("0-%d", (int)fake_machine_number(machine, "cpus") - 1);
    return g_strdup(g_hash_table_lookup(machine->facts, key));
}

static char **fake_list_folder(const PerfHost *host, const char *path)
{
    int pid = (int)strtol(path + strlen("/proc/"), NULL, 10);
    if (pid != FAKE_TARGET && pid != getpid())
        return NULL;
    int threads = pid == FAKE_TARGET ? (int)fake_machine_number(machine_of(host), "threads") : 1;
    char **names = g_new0(char *, threads + 1);
    for (int i = 0; i < threads; i++)
        names[i] = g_strdup_printf("%d", pid + i);
    return names;
}

/* The real libpfm, told which CPU to answer for. */
static const char *fake_encode(const PerfHost *host, const char *name, EventCode *code)
{
    const char *cpu = fake_machine_text(machine_of(host), "libpfm");
    bool is_raw = name[0] == 'r' && g_ascii_isxdigit(name[1]);
    g_autofree char *full = is_raw ? g_strdup(name) : g_strconcat(cpu, "::", name, NULL);
    if (!*cpu && !is_raw)
        return "event not found";
    return perf_host_native()->encode(perf_host_native(), full, code);
}

static size_t fake_allow_descriptors(const PerfHost *host, size_t wanted G_GNUC_UNUSED)
{
    return fake_machine_number(machine_of(host), "descriptors") - machine_of(host)->open_count;
}

static int fake_open(const PerfHost *host, const struct perf_event_attr *attr, pid_t tid, int cpu,
                     int group_fd)
{
    FakeMachine *machine = machine_of(host);
    FakeEvent event = {*attr, (int)machine->events->len, cpu, group_fd, -1, tid};
    int refusal = fake_machine_refusal(machine, &event);
    if (refusal)
        return -refusal;
    g_ptr_array_add(machine->events, g_memdup2(&event, sizeof event));
    machine->open_count++;
    return event.fd;
}

static int fake_control(const PerfHost *host, int fd, unsigned long request, uintptr_t argument)
{
    FakeEvent *event = event_at(host, fd);
    if (request == PERF_EVENT_IOC_ID) {
        *(uint64_t *)argument = 5000 + fd;
    } else if (request == PERF_EVENT_IOC_PERIOD) {
        event->attr.sample_period = *(uint64_t *)argument;
    } else {
        require(request == PERF_EVENT_IOC_SET_OUTPUT);
        const FakeEvent *output = event_at(host, (int)argument);
        if (!output->ring || output->cpu != event->cpu ||
            output->attr.use_clockid != event->attr.use_clockid ||
            output->attr.clockid != event->attr.clockid)
            return -EINVAL;
        event->output_fd = output->fd;
    }
    return 0;
}

static ssize_t fake_read(const PerfHost *host, int fd, uint64_t *values, size_t size)
{
    FakeEvent *event = event_at(host, fd);
    if (!event->stopped && event->tid < 0) { /* a CPU's clock never stands still */
        event->enabled_ns++;
        event->running_ns++;
    }
    uint64_t all[] = {0, event->enabled_ns, event->running_ns, event->lost};
    size_t needed = event->attr.read_format & PERF_FORMAT_LOST ? sizeof all : sizeof all - 8;
    if (size < needed)
        return -ENOSPC;
    memcpy(values, all, needed);
    return (ssize_t)needed;
}

static void fake_close(const PerfHost *host, int fd)
{
    g_free(event_at(host, fd));
    machine_of(host)->events->pdata[fd] = NULL;
    machine_of(host)->open_count--;
}

static int fake_map(const PerfHost *host, int fd, size_t bytes, int epoll_fd G_GNUC_UNUSED,
                    void **memory)
{
    FakeMachine *machine = machine_of(host);
    FakeEvent *event = event_at(host, fd);
    size_t data_bytes = bytes - getpagesize();
    if (data_bytes & (data_bytes - 1))
        return -EINVAL;
    if (machine->locked_bytes + bytes > fake_machine_number(machine, "lock_kb") * 1024)
        return -EPERM;
    machine->locked_bytes += bytes;
    event->ring_bytes = data_bytes;
    *memory = event->ring = g_malloc0(bytes);
    /* Near the end, so that the second record wraps around. */
    event->ring->data_head = event->ring->data_tail = 3 * data_bytes - 200;
    return 0;
}

static void fake_unmap(const PerfHost *host, void *memory, size_t bytes)
{
    machine_of(host)->locked_bytes -= bytes;
    g_free(memory);
}

static void fake_exercise(const PerfHost *host, void *buffer, size_t bytes)
{
    FakeAccess access = {FROM_LOCAL_DRAM, .pid = getpid(), .ip = 0x401000,
                         .address = (uintptr_t)buffer + bytes / 2, .period = 1000};
    fake_machine_access(machine_of(host), &access);
}

static bool fake_allowed_cpus(const PerfHost *host G_GNUC_UNUSED, IdSet *cpus)
{
    return id_set_parse("0-3", cpus);
}

FakeMachine *fake_machine_new(const char *name)
{
    g_setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
    FakeMachine *machine = g_new0(FakeMachine, 1);
    machine->host = (PerfHost){
        fake_read_text, fake_list_folder, fake_encode,   fake_allow_descriptors,
        fake_open,      fake_control,     fake_read,     fake_close,
        fake_map,       fake_unmap,       fake_exercise, fake_allowed_cpus,
    };
    machine->events = g_ptr_array_new();
    machine->now_ns = NS_PER_S;
    machine->facts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    fake_machine_set(machine, "threads", "1");
    fake_machine_set(machine, "descriptors", "500000");
    fake_machine_set(machine, "lock_kb", "600");
    fake_machine_set(machine, "most_rate", "100000");
    g_autoptr(GKeyFile) file = load_machines();
    add_facts(machine->facts, file, name);
    return machine;
}

void fake_machine_free(FakeMachine *machine)
{
    assert_int_equal(machine->open_count, 0);
    assert_int_equal(machine->locked_bytes, 0);
    g_ptr_array_unref(machine->events);
    g_hash_table_unref(machine->facts);
    g_free(machine);
}
