#include "tests/support/scenario.h"

#include <string.h>

#include "symbolize/classify.h"
#include "tests/support/scenario_player.h"

enum { MOST_IDS = 1024 };

const char *word_text(const Player *player, const char *key, const char *otherwise)
{
    const char *text = g_hash_table_lookup(player->words, key);
    return text ? text : otherwise;
}

static uint64_t parse_number(const char *text, char **end)
{
    static const char units[] = "KMG";
    uint64_t number = g_ascii_strtoull(text, end, 0);
    const char *unit = **end ? strchr(units, **end) : NULL;
    if (*end == text)
        g_error("no number: %s", text);
    *end += unit != NULL;
    return unit ? number << 10 * (unit - units + 1) : number;
}

uint64_t word_number(const Player *player, const char *key, uint64_t otherwise)
{
    const char *text = word_text(player, key, NULL);
    char *end = NULL;
    return text ? parse_number(text, &end) : otherwise;
}

#define NUMBER(key) word_number(player, key, 0)
#define TEXT(key) (char *)word_text(player, key, "")

static size_t word_list(const Player *player, const char *key, uint32_t *ids)
{
    size_t count = 0;
    for (char *at = TEXT(key); *at && count < MOST_IDS; at += *at == ',')
        ids[count++] = (uint32_t)parse_number(at, &at);
    return count;
}

static size_t word_choice(const Player *player, const char *key, const char *choices)
{
    g_auto(GStrv) names = g_strsplit(choices, " ", -1);
    for (size_t i = 0; names[i]; i++) {
        if (g_str_equal(names[i], word_text(player, key, names[0])))
            return i;
    }
    g_error("%s must be one of: %s", key, choices);
}

static uint32_t pid_of(const Player *player)
{
    return (uint32_t)word_number(player, "pid", SCENARIO_PID);
}

static uint32_t tid_of(const Player *player)
{
    return (uint32_t)word_number(player, "tid", pid_of(player));
}

static uint64_t tick(Player *player)
{
    return player->now_ns += 1000;
}

static void add_event(Player *player, Np__Event__WhatCase what, void *body)
{
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = tick(player);
    event.pid = pid_of(player);
    event.tid = tid_of(player);
    event.what_case = what;
    event.task_start = body; /* all bodies share one pointer */
    sequencer_add_event(player->out, &event);
}

static void play_run(Player *player)
{
    Np__Run run = NP__RUN__INIT;
    run.mode = NUMBER("attach") ? NP__RUN__MODE__ATTACH : NP__RUN__MODE__RECORD;
    run.host = (char *)word_text(player, "host", "made-up");
    g_auto(GStrv) words = g_strsplit(TEXT("argv"), " ", -1);
    run.n_command = MAX(g_strv_length(words), 1);
    run.command = *words ? words : (char *[]){(char *)word_text(player, "command", "./app")};
    g_auto(GStrv) environment = g_strsplit(TEXT("env"), " ", -1);
    run.n_environment = g_strv_length(environment);
    run.environment = environment;
    run.pid = pid_of(player);
    run.start_ns = SCENARIO_START_NS;
    run.has_rank = word_text(player, "rank", NULL) != NULL;
    run.rank = (uint32_t)NUMBER("rank");
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.run = &run;
    sequencer_add_catalog(player->out, &catalog);
}

static void play_coverage(Player *player)
{
    Np__Coverage coverage = NP__COVERAGE__INIT;
    coverage.policy = coverage.migrations = coverage.placement = NP__COVERAGE__QUALITY__EXACT;
    coverage.first_touches = word_number(player, "first_touches", NP__COVERAGE__QUALITY__EXACT);
    coverage.affinity = word_number(player, "affinity", NP__COVERAGE__QUALITY__EXACT);
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.coverage = &coverage;
    sequencer_add_catalog(player->out, &catalog);
}

static void play_at(Player *player)
{
    player->now_ns = SCENARIO_START_NS + NUMBER("ms") * 1000000;
}

static void play_note(Player *player)
{
    sequencer_add_note(player->out, TEXT("code"), TEXT("text"), 0);
}

static void play_start(Player *player)
{
    Np__TaskStart start = NP__TASK_START__INIT;
    start.parent_pid = (uint32_t)word_number(player, "parent_pid", SCENARIO_PID);
    start.parent_tid = (uint32_t)word_number(player, "parent_tid", start.parent_pid);
    start.name = TEXT("name");
    start.existed = NUMBER("existed") != 0;
    start.stack_pointer = NUMBER("sp");
    add_event(player, NP__EVENT__WHAT_TASK_START, &start);
}

static void play_exit(Player *player)
{
    add_event(player, NP__EVENT__WHAT_TASK_EXIT, &(Np__TaskExit)NP__TASK_EXIT__INIT);
}

static void play_exec(Player *player)
{
    Np__Exec exec = NP__EXEC__INIT;
    exec.name = TEXT("name");
    add_event(player, NP__EVENT__WHAT_EXEC, &exec);
}

static void play_rename(Player *player)
{
    Np__Rename rename = NP__RENAME__INIT;
    rename.name = TEXT("name");
    add_event(player, NP__EVENT__WHAT_RENAME, &rename);
}

static void play_affinity(Player *player)
{
    uint32_t cpus[MOST_IDS];
    Np__Affinity affinity = NP__AFFINITY__INIT;
    affinity.n_cpus = word_list(player, "cpus", affinity.cpus = cpus);
    add_event(player, NP__EVENT__WHAT_AFFINITY, &affinity);
}

static void play_policy(Player *player)
{
    uint32_t nodes[MOST_IDS];
    Np__Policy policy = NP__POLICY__INIT;
    policy.mode = word_choice(player, "mode", "default preferred bind interleave local");
    policy.n_nodes = word_list(player, "nodes", policy.nodes = nodes);
    policy.address = NUMBER("addr");
    policy.bytes = NUMBER("bytes");
    policy.moves_pages = NUMBER("move") != 0;
    add_event(player, NP__EVENT__WHAT_POLICY, &policy);
}

static void play_map(Player *player)
{
    Np__Mapping mapping = NP__MAPPING__INIT;
    mapping.address = NUMBER("addr");
    mapping.bytes = NUMBER("bytes");
    mapping.path = TEXT("path");
    mapping.inode = NUMBER("inode");
    mapping.offset = NUMBER("offset");
    mapping.shared = NUMBER("shared") != 0;
    mapping.existed = NUMBER("existed") != 0;
    mapping.hugetlb = NUMBER("hugetlb") != 0;
    mapping.writable = true;
    add_event(player, NP__EVENT__WHAT_MAPPING, &mapping);
}

static void play_unmap(Player *player)
{
    Np__Unmapping unmapping = NP__UNMAPPING__INIT;
    unmapping.address = NUMBER("addr");
    unmapping.bytes = NUMBER("bytes");
    add_event(player, NP__EVENT__WHAT_UNMAPPING, &unmapping);
}

static void play_remap(Player *player)
{
    Np__Remapping remapping = NP__REMAPPING__INIT;
    remapping.old_address = NUMBER("addr");
    remapping.old_bytes = NUMBER("bytes");
    remapping.address = NUMBER("to");
    remapping.bytes = word_number(player, "new_bytes", remapping.old_bytes);
    add_event(player, NP__EVENT__WHAT_REMAPPING, &remapping);
}

static void play_module(Player *player)
{
    Np__ModuleLoad load = NP__MODULE_LOAD__INIT;
    load.module = player_module(player, word_text(player, "name", "app"));
    load.address = load.bias = NUMBER("addr");
    load.bytes = NUMBER("bytes");
    add_event(player, NP__EVENT__WHAT_MODULE_LOAD, &load);
}

static void play_variable(Player *player)
{
    Np__Variable variable = NP__VARIABLE__INIT;
    variable.module = player_module(player, word_text(player, "module", "app"));
    variable.name = TEXT("name");
    variable.address = NUMBER("addr");
    variable.bytes = NUMBER("bytes");
    variable.per_thread = NUMBER("tls") != 0;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_variables = 1;
    catalog.variables = (Np__Variable *[]){&variable};
    sequencer_add_catalog(player->out, &catalog);
}

static void play_small(Player *player)
{
    Np__SmallBlocks small = NP__SMALL_BLOCKS__INIT;
    small.stack = player_stack(player, TEXT("stack"), "malloc");
    small.allocations = NUMBER("count");
    small.bytes = NUMBER("bytes");
    add_event(player, NP__EVENT__WHAT_SMALL_BLOCKS, &small);
}

static void add_block(Player *player, uint8_t flags)
{
    Block block = {.time_ns = tick(player),
                   .address = NUMBER("addr"),
                   .bytes = NUMBER("bytes"),
                   .pid = pid_of(player),
                   .tid = tid_of(player)};
    block.kind = (uint8_t)word_choice(player, "kind", "heap mapping arena named stack tls");
    block.flags = flags | (NUMBER("remembered") ? BLOCK_REMEMBERED : 0) |
                  (NUMBER("populated") ? BLOCK_POPULATED : 0);
    block.stack = player_stack(player, word_text(player, "stack", NULL),
                               word_text(player, "allocator", block.kind ? "mmap" : "malloc"));
    if (block.kind == BLOCK_NAMED)
        block.label = player_name(player, TEXT("name"));
    if (block.kind == BLOCK_TLS)
        block.label = player_module(player, "app");
    sequencer_add_block(player->out, &block);
}

static void play_alloc(Player *player)
{
    add_block(player, 0);
}

static void play_free(Player *player)
{
    add_block(player, BLOCK_END);
}

static void play_touch(Player *player)
{
    Touch touch = {.time_ns = tick(player),
                   .address = NUMBER("addr"),
                   .bytes = NUMBER("bytes"),
                   .pid = pid_of(player),
                   .tid = tid_of(player)};
    touch.location = player_location(player, word_text(player, "code", "init@/src/app.c:1"));
    touch.stack = player_stack(player, word_text(player, "stack", NULL), "");
    touch.node = (uint16_t)NUMBER("node");
    touch.cpu = (uint16_t)word_number(player, "cpu", CPU_UNKNOWN);
    touch.page_shift = (uint8_t)word_number(player, "shift", 12);
    sequencer_add_touch(player->out, &touch);
}

static void play_pages(Player *player)
{
    sequencer_add_page_run(player->out,
                           &(PageRun){tick(player), NUMBER("addr"), NUMBER("bytes"), pid_of(player),
                                      (uint16_t)NUMBER("node"), (uint8_t)NUMBER("shift")});
}

static void play_sample(Player *player)
{
    Sample sample = {
        .address = NUMBER("addr"),
        .period = word_number(player, "period", player->is_hardware ? 100 : 1000000),
        .pid = pid_of(player),
        .tid = tid_of(player),
        .location = player_location(player, word_text(player, "code", "work@/src/app.c:2")),
        .small_block_stack = player_stack(player, word_text(player, "small", NULL), "malloc"),
        .latency_cycles = (uint32_t)NUMBER("latency"),
        .cpu = (uint16_t)NUMBER("cpu"),
        .node = (uint16_t)word_number(player, "node", NODE_UNKNOWN),
        .operation = NUMBER("store") ? OPERATION_STORE : OPERATION_LOAD,
        .level = (uint8_t)word_choice(player, "level", "unknown l1 fill l2 l3 memory other"),
        .flags = (uint16_t)NUMBER("flags"),
        .event = NUMBER("store") != 0,
    };
    if (NUMBER("none"))
        sample.operation = OPERATION_NONE;
    uint64_t step_ns = 1000 * word_number(player, "us", 1);
    uint64_t stride = NUMBER("stride");
    for (uint64_t left = word_number(player, "count", 1); left > 0; left--) {
        sample.time_ns = player->now_ns += step_ns;
        sequencer_add_samples(player->out, &sample, 1);
        sample.address += stride;
    }
}

static void play_mark(Player *player)
{
    sequencer_add_mark(player->out, &(Mark){tick(player), pid_of(player), tid_of(player),
                                            player_name(player, TEXT("name")), NUMBER("end") != 0});
}

static void play_loss(Player *player)
{
    sequencer_add_loss(player->out, tick(player),
                       word_choice(player, "what", "samples kernel agent throttles"),
                       NUMBER("count"));
}

static void play_migrate(Player *player)
{
    Np__Migration migration = NP__MIGRATION__INIT;
    migration.pages = NUMBER("pages");
    migration.by_balancer = NUMBER("balancer") != 0;
    add_event(player, NP__EVENT__WHAT_MIGRATION, &migration);
}

static void play_usage(Player *player)
{
    uint32_t nodes[MOST_IDS];
    uint32_t sizes[MOST_IDS];
    uint64_t bytes[MOST_IDS];
    Np__NodeUsage usage = NP__NODE_USAGE__INIT;
    usage.n_nodes = word_list(player, "nodes", usage.nodes = nodes);
    usage.n_bytes = word_list(player, "bytes", sizes);
    usage.bytes = bytes;
    for (size_t i = 0; i < usage.n_bytes; i++)
        bytes[i] = sizes[i];
    add_event(player, NP__EVENT__WHAT_NODE_USAGE, &usage);
}

static void play_cpu_time(Player *player)
{
    Np__CpuTime time = NP__CPU_TIME__INIT;
    time.user_ns = NUMBER("user_ms") * 1000000;
    time.kernel_ns = NUMBER("kernel_ms") * 1000000;
    time.interval_ns = time.user_ns + time.kernel_ns;
    time.page_faults = NUMBER("faults");
    add_event(player, NP__EVENT__WHAT_CPU_TIME, &time);
}

static void play_confine(Player *player)
{
    uint32_t nodes[MOST_IDS], cpus[MOST_IDS];
    Np__Confinement confinement = NP__CONFINEMENT__INIT;
    confinement.n_nodes = word_list(player, "nodes", confinement.nodes = nodes);
    confinement.n_cpus = word_list(player, "cpus", confinement.cpus = cpus);
    confinement.locked_bytes = NUMBER("locked");
    confinement.cpuset = TEXT("cpuset");
    add_event(player, NP__EVENT__WHAT_CONFINEMENT, &confinement);
}

static void play_cpu_wait(Player *player)
{
    Np__CpuWait wait = NP__CPU_WAIT__INIT;
    wait.running_ns = NUMBER("running_ms") * 1000000;
    wait.waiting_ns = NUMBER("waiting_ms") * 1000000;
    add_event(player, NP__EVENT__WHAT_CPU_WAIT, &wait);
}

/* All nodes and all CPUs of one line get the same figures. */
static void play_headroom(Player *player)
{
    uint32_t nodes[MOST_IDS], cpus[MOST_IDS], idle_ms[MOST_IDS];
    uint64_t free_bytes[MOST_IDS], cache_bytes[MOST_IDS];
    for (size_t i = 0; i < MOST_IDS; i++) {
        free_bytes[i] = NUMBER("free");
        cache_bytes[i] = NUMBER("cache");
        idle_ms[i] = (uint32_t)NUMBER("idle_ms");
    }
    Np__Headroom room = NP__HEADROOM__INIT;
    room.n_nodes = room.n_free_bytes = room.n_cache_bytes = word_list(player, "nodes", nodes);
    room.n_cpus = room.n_idle_ms = word_list(player, "cpus", cpus);
    room.nodes = nodes;
    room.free_bytes = free_bytes;
    room.cache_bytes = cache_bytes;
    room.cpus = cpus;
    room.idle_ms = idle_ms;
    add_event(player, NP__EVENT__WHAT_HEADROOM, &room);
}

static void play_cut(Player *player)
{
    player->is_cut = true;
}

static const struct {
    const char *name;
    void (*play)(Player *player);
} verbs[] = {
    {"machine", player_machine},
    {"sampler", player_sampler},
    {"run", play_run},
    {"coverage", play_coverage},
    {"at", play_at},
    {"note", play_note},
    {"start", play_start},
    {"exit", play_exit},
    {"exec", play_exec},
    {"rename", play_rename},
    {"affinity", play_affinity},
    {"policy", play_policy},
    {"map", play_map},
    {"unmap", play_unmap},
    {"remap", play_remap},
    {"module", play_module},
    {"variable", play_variable},
    {"small", play_small},
    {"alloc", play_alloc},
    {"free", play_free},
    {"touch", play_touch},
    {"pages", play_pages},
    {"sample", play_sample},
    {"mark", play_mark},
    {"loss", play_loss},
    {"migrate", play_migrate},
    {"usage", play_usage},
    {"cpu_time", play_cpu_time},
    {"confine", play_confine},
    {"cpu_wait", play_cpu_wait},
    {"headroom", play_headroom},
    {"bulk", player_bulk},
    {"cut", play_cut},
};

void player_line(Player *player, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, NULL))
        g_error("cannot read the line: %s", line);
    g_autoptr(GHashTable) own = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **word = words + 1; *word; word++) {
        char *value = strchr(*word, '=');
        if (value)
            *value++ = '\0';
        g_hash_table_insert(own, *word, value ? value : "1");
    }
    size_t verb = 0;
    while (!g_str_equal(verbs[verb].name, words[0])) {
        if (++verb == G_N_ELEMENTS(verbs))
            g_error("there is no verb %s", words[0]);
    }
    GHashTable *outer = player->words;
    player->words = own;
    verbs[verb].play(player);
    player->words = outer;
}

void player_drain(Player *player)
{
    if (!player->error && sequencer_pending(player->out) >= BATCH_MAX_RECORDS / 2)
        sequencer_flush(player->out, player->now_ns + 1, player->sink, &player->error);
}

bool scenario_play(const char *script, const RecordSink *sink, GError **error)
{
    g_autoptr(Sequencer) out = sequencer_new();
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RecordSink classified = classify_sink(sink);
    Player player = {out, &classified, .ids = ids, .now_ns = SCENARIO_START_NS};
    g_autofree char *whole = g_strconcat("run\nmachine\nsampler\ncoverage\n", script, NULL);
    g_auto(GStrv) lines = g_strsplit(whole, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (*g_strstrip(*line))
            player_line(&player, "%s", *line);
    }
    Np__End end = NP__END__INIT;
    end.time_ns = player.now_ns;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.end = player.is_cut ? NULL : &end;
    sequencer_add_catalog(out, &catalog);
    if (!player.error)
        return sequencer_flush(out, UINT64_MAX, &classified, error);
    g_propagate_error(error, player.error);
    return false;
}
