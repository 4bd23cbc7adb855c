/* A large made-up program, whose samples fall at random on all of its blocks. */
#include "tests/support/scenario_player.h"

enum { LINES_PER_SITE = 4, SERIAL_EVERY = 3, LOCAL_PERCENT = 90 };

#define FIRST_ADDRESS UINT64_C(0x7f0000000000)
#define BLOCK_BYTES UINT64_C(65536)

typedef struct {
    Player *player;
    uint64_t threads;
    uint64_t sites;
    uint64_t blocks;
    uint32_t *lines; /* LINES_PER_SITE for each site */
} Bulk;

static uint32_t cpu_of(const Bulk *bulk, uint64_t thread)
{
    return (uint32_t)(thread * bulk->player->cpus / bulk->threads);
}

static uint64_t user_of(const Bulk *bulk, uint64_t block)
{
    return (block / bulk->sites + block % bulk->sites) % bulk->threads;
}

static uint64_t toucher_of(const Bulk *bulk, uint64_t block)
{
    return block % bulk->sites % SERIAL_EVERY == 0 ? 0 : user_of(bulk, block);
}

static uint16_t node_of(const Bulk *bulk, uint64_t block)
{
    return (uint16_t)(cpu_of(bulk, toucher_of(bulk, block)) / bulk->player->cpus_per_node);
}

static void allocate(Bulk *bulk)
{
    Player *player = bulk->player;
    g_autofree uint32_t *stacks = g_new(uint32_t, bulk->sites);
    for (unsigned site = 0; site < bulk->sites; site++) {
        g_autofree char *stack =
            g_strdup_printf("make_%u@/src/site_%u.c:10;main@/src/main.c:%u", site, site, site + 1);
        stacks[site] = player_stack(player, stack, "malloc");
        for (unsigned line = 0; line < LINES_PER_SITE; line++) {
            g_autofree char *code =
                g_strdup_printf("use_%u@/src/site_%u.c:%u", site, site, 20 + line);
            bulk->lines[site * LINES_PER_SITE + line] = player_location(player, code);
        }
    }
    for (uint64_t index = 0; index < bulk->blocks; index++) {
        uint64_t address = FIRST_ADDRESS + index * BLOCK_BYTES;
        uint64_t site = index % bulk->sites;
        uint64_t toucher = toucher_of(bulk, index);
        Block block = {
            .time_ns = player->now_ns += 100,
            .address = address,
            .bytes = BLOCK_BYTES,
            .pid = SCENARIO_PID,
            .tid = SCENARIO_PID,
            .stack = stacks[site],
        };
        Touch touch = {
            .time_ns = player->now_ns += 100,
            .address = address,
            .bytes = BLOCK_BYTES,
            .pid = SCENARIO_PID,
            .tid = (uint32_t)(SCENARIO_PID + toucher),
            .location = bulk->lines[site * LINES_PER_SITE],
            .cpu = (uint16_t)cpu_of(bulk, toucher),
            .node = node_of(bulk, index),
            .page_shift = 12,
        };
        sequencer_add_block(player->out, &block);
        sequencer_add_touch(player->out, &touch);
        player_drain(player);
    }
}

static void add_sample(const Bulk *bulk, GRand *random)
{
    Player *player = bulk->player;
    uint32_t bits = g_rand_int(random);
    uint64_t block = g_rand_int(random) % bulk->blocks;
    /* One sample in four goes to the first few sites, so that the ranking has a top. */
    uint64_t hot_site = (uint64_t)__builtin_ctz(g_rand_int(random) | 0x100);
    if (bits % 4 == 0 && hot_site < block % bulk->sites)
        block -= block % bulk->sites - hot_site;
    uint64_t thread = g_rand_int(random) % 100 < LOCAL_PERCENT ? user_of(bulk, block)
                                                               : g_rand_int(random) % bulk->threads;
    uint64_t line = 1 + (bits >> 2) % (LINES_PER_SITE - 1);
    Sample sample = {
        .time_ns = player->now_ns += 1000000 / bulk->threads,
        .address = FIRST_ADDRESS + block * BLOCK_BYTES + ((bits >> 8) % BLOCK_BYTES & ~7U),
        .period = player->is_hardware ? 10007 : 1000000,
        .pid = SCENARIO_PID,
        .tid = (uint32_t)(SCENARIO_PID + thread),
        .location = bulk->lines[block % bulk->sites * LINES_PER_SITE + line],
        .cpu = (uint16_t)cpu_of(bulk, thread),
        .node = node_of(bulk, block),
        .operation = line == 1 ? OPERATION_STORE : OPERATION_LOAD,
        .event = line == 1,
    };
    sample.ip = 0x400000 + (uint64_t)sample.location * 16;
    if (player->is_hardware && sample.operation == OPERATION_LOAD) {
        sample.level = LEVEL_MEMORY;
        sample.latency_cycles =
            (bits >> 26) + (sample.node == sample.cpu / player->cpus_per_node ? 200 : 400);
    }
    sequencer_add_samples(player->out, &sample, 1);
}

void player_bulk(Player *player)
{
    Bulk bulk = {player, word_number(player, "threads", 4), word_number(player, "sites", 10)};
    bulk.blocks = word_number(player, "blocks", bulk.sites * bulk.threads);
    g_assert(bulk.threads > 0 && bulk.sites > 0 && bulk.blocks > 0);
    g_autofree uint32_t *lines = g_new(uint32_t, bulk.sites * LINES_PER_SITE);
    bulk.lines = lines;
    for (unsigned thread = 0; thread < bulk.threads; thread++) {
        player_line(player, "start tid=%u name=worker", SCENARIO_PID + thread);
        player_line(player, "affinity tid=%u cpus=%u", SCENARIO_PID + thread,
                    cpu_of(&bulk, thread));
    }
    allocate(&bulk);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)word_number(player, "seed", 1));
    for (uint64_t left = word_number(player, "samples", 10000); left > 0; left--) {
        add_sample(&bulk, random);
        player_drain(player);
    }
}
