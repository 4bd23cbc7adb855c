/* The timeless facts of a scenario: its machine, its sampler and its code. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/scenario_player.h"

static bool is_new(Player *player, char kind, const char *text, uint32_t *id)
{
    char *key = g_strdup_printf("%c%s", kind, text);
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(player->ids, key));
    bool is_first_use = *id == 0;
    if (is_first_use)
        *id = ++player->last_id;
    g_hash_table_insert(player->ids, key, GUINT_TO_POINTER(*id));
    return is_first_use;
}

uint32_t player_module(Player *player, const char *name)
{
    Np__Module module = NP__MODULE__INIT;
    if (is_new(player, 'm', name, &module.id)) {
        g_autofree char *path = g_strconcat("/opt/", name, NULL);
        module.path = path;
        module.is_system = g_str_has_prefix(name, "lib");
        module.is_program = !module.is_system;
        Np__Catalog catalog = NP__CATALOG__INIT;
        catalog.n_modules = 1;
        catalog.modules = (Np__Module *[]){&module};
        sequencer_add_catalog(player->out, &catalog);
    }
    return module.id;
}

static void parse_frame(char *text, Np__Frame *frame)
{
    np__frame__init(frame);
    frame->function = text;
    char *file = strchr(text, '@');
    char *line = file ? strrchr(file, ':') : NULL;
    if (!line)
        return;
    *file = *line = '\0';
    frame->file = file + 1;
    frame->line = (uint32_t)strtoul(line + 1, NULL, 10);
}

uint32_t player_location(Player *player, const char *code)
{
    enum { MOST_FRAMES = 8 };
    Np__Location location = NP__LOCATION__INIT;
    if (!*code || !is_new(player, 'l', code, &location.id))
        return location.id;
    g_auto(GStrv) parts = g_strsplit(code, "!", 2);
    g_auto(GStrv) chain = g_strsplit(parts[1] ? parts[1] : parts[0], "|", MOST_FRAMES);
    location.module = player_module(player, parts[1] ? parts[0] : "app");
    location.address = 0x1000 + g_str_hash(code) % 0x1000000;
    Np__Frame frames[MOST_FRAMES];
    Np__Frame *pointers[MOST_FRAMES];
    Np__Symbol symbol = NP__SYMBOL__INIT;
    symbol.location = location.id;
    symbol.frames = pointers;
    for (size_t i = 0; chain[i]; i++, symbol.n_frames++)
        parse_frame(chain[i], pointers[i] = &frames[i]);
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_locations = catalog.n_symbols = 1;
    catalog.locations = (Np__Location *[]){&location};
    catalog.symbols = (Np__Symbol *[]){&symbol};
    sequencer_add_catalog(player->out, &catalog);
    return location.id;
}

/* The outermost frame keeps the block in the line's variable. */
static void add_trail(Player *player, const Np__Stack *stack)
{
    Np__TrailStep step = NP__TRAIL_STEP__INIT;
    step.depth = (uint32_t)stack->n_locations - 1;
    step.handover = NP__TRAIL_STEP__HANDOVER__KEPT;
    step.variable = (char *)word_text(player, "variable", "");
    step.statement = (char *)word_text(player, "statement", "");
    Np__CallSpot spot = NP__CALL_SPOT__INIT;
    spot.holder = NP__CALL_SPOT__HOLDER__POINTER;
    spot.line = (uint32_t)word_number(player, "after", 0);
    step.call_spot = &spot;
    Np__Trail trail = NP__TRAIL__INIT;
    trail.stack = stack->id;
    trail.n_steps = 1;
    trail.steps = (Np__TrailStep *[]){&step};
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_trails = 1;
    catalog.trails = (Np__Trail *[]){&trail};
    if (*step.variable)
        sequencer_add_catalog(player->out, &catalog);
}

uint32_t player_stack(Player *player, const char *text, const char *allocator)
{
    Np__Stack stack = NP__STACK__INIT;
    if (!text || !is_new(player, 's', text, &stack.id))
        return stack.id;
    g_auto(GStrv) codes = g_strsplit(text, ";", -1);
    g_autofree uint32_t *locations = g_new(uint32_t, g_strv_length(codes) + 1);
    for (char **code = codes; *code; code++)
        locations[stack.n_locations++] = player_location(player, *code);
    stack.locations = locations;
    stack.allocator = (char *)allocator;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_stacks = 1;
    catalog.stacks = (Np__Stack *[]){&stack};
    sequencer_add_catalog(player->out, &catalog);
    add_trail(player, &stack);
    return stack.id;
}

uint32_t player_name(Player *player, const char *text)
{
    Np__Name name = NP__NAME__INIT;
    if (is_new(player, 'n', text, &name.id)) {
        name.text = (char *)text;
        Np__Catalog catalog = NP__CATALOG__INIT;
        catalog.n_names = 1;
        catalog.names = (Np__Name *[]){&name};
        sequencer_add_catalog(player->out, &catalog);
    }
    return name.id;
}

static void *keep(GPtrArray *memory, size_t count, size_t bytes)
{
    g_ptr_array_add(memory, g_malloc0_n(count + 1, bytes));
    return memory->pdata[memory->len - 1];
}

static void fill_distances(GPtrArray *memory, const Np__Topology *topology)
{
    for (size_t from = 0; from < topology->n_nodes; from++) {
        Np__Node *node = topology->nodes[from];
        node->n_distances = topology->n_nodes;
        node->distances = keep(memory, topology->n_nodes, sizeof(uint32_t));
        for (size_t to = 0; to < topology->n_nodes; to++)
            node->distances[to] =
                from == to ? 10 : (node->socket == topology->nodes[to]->socket ? 12 : 21);
    }
}

static void fill_links(Player *player, GPtrArray *memory, Np__Machine *machine)
{
    uint64_t remote_ns = word_number(player, "remote_ns", 0);
    uint64_t remote_mib_s = word_number(player, "remote_mib_s", 0);
    size_t nodes = machine->topology->n_nodes;
    machine->n_links = remote_ns > 0 ? nodes * nodes : 0;
    machine->links = keep(memory, machine->n_links, sizeof(Np__NodeLink *));
    for (size_t i = 0; i < machine->n_links; i++) {
        Np__NodeLink *link = machine->links[i] = keep(memory, 1, sizeof *link);
        np__node_link__init(link);
        link->cpu_node = (uint32_t)(i / nodes);
        link->memory_node = (uint32_t)(i % nodes);
        bool is_local = link->cpu_node == link->memory_node;
        link->latency_ns = is_local ? 100 : (double)remote_ns;
        link->bandwidth_mib_s = is_local ? 10000 : remote_mib_s;
    }
}

void player_machine(Player *player)
{
    uint32_t per_socket = (uint32_t)word_number(player, "nodes", 1);
    uint32_t dram = (uint32_t)word_number(player, "sockets", 2) * per_socket;
    uint32_t hbm = (uint32_t)word_number(player, "hbm", 0);
    player->cpus_per_node = (uint32_t)word_number(player, "cpus", 2);
    player->cpus = dram * player->cpus_per_node;
    g_assert(dram > 0 && player->cpus_per_node > 0);

    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    Np__Topology topology = NP__TOPOLOGY__INIT;
    topology.n_cpus = player->cpus;
    topology.n_nodes = dram + hbm + word_number(player, "expanders", 0);
    topology.cpus = keep(memory, topology.n_cpus, sizeof(void *));
    topology.nodes = keep(memory, topology.n_nodes, sizeof(void *));
    uint32_t *cpu_ids = keep(memory, topology.n_cpus, sizeof(uint32_t));
    for (uint32_t id = 0; id < topology.n_cpus; id++) {
        Np__Cpu *cpu = topology.cpus[id] = keep(memory, 1, sizeof *cpu);
        np__cpu__init(cpu);
        cpu->id = cpu_ids[id] = id;
        cpu->core = (int32_t)id;
        cpu->node = id / player->cpus_per_node;
        cpu->socket = (int32_t)(cpu->node / per_socket);
    }
    for (uint32_t id = 0; id < topology.n_nodes; id++) {
        Np__Node *node = topology.nodes[id] = keep(memory, 1, sizeof *node);
        np__node__init(node);
        node->id = id;
        if (id >= dram)
            node->kind = id < dram + hbm ? NP__NODE__KIND__HBM : NP__NODE__KIND__EXPANDER;
        node->socket = (int32_t)(id % dram / per_socket);
        node->bytes =
            word_number(player, "bytes", (node->kind == NP__NODE__KIND__HBM ? 16ULL : 64ULL) << 30);
        node->n_local_cpus = player->cpus_per_node;
        node->local_cpus = cpu_ids + (size_t)(id % dram) * player->cpus_per_node;
    }
    fill_distances(memory, &topology);
    Np__Machine machine = NP__MACHINE__INIT;
    machine.topology = &topology;
    Np__Cache cache = NP__CACHE__INIT;
    cache.level = 2;
    cache.cpus = 1;
    cache.bytes = word_number(player, "cache", 0);
    machine.caches = (Np__Cache *[]){&cache};
    machine.n_caches = cache.bytes > 0;
    machine.transparent_huge_pages = (char *)word_text(player, "thp", "");
    machine.cpu_model = "Made-up CPU";
    fill_links(player, memory, &machine);
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.machine = &machine;
    sequencer_add_catalog(player->out, &catalog);
}

void player_sampler(Player *player)
{
    const char *kind = word_text(player, "kind", "timer");
    Np__SampledEvent loads = NP__SAMPLED_EVENT__INIT;
    Np__SampledEvent stores = NP__SAMPLED_EVENT__INIT;
    loads.loads = stores.stores = true;
    player->is_hardware = !g_str_equal(kind, "timer");
    loads.load_latency = player->is_hardware && !g_str_equal(kind, "knl");
    loads.hit_latency_cycles = 4;
    Np__Sampling sampling = NP__SAMPLING__INIT;
    sampling.sampler = NP__SAMPLING__SAMPLER__TIMER;
    if (player->is_hardware)
        sampling.sampler =
            g_str_equal(kind, "ibs") ? NP__SAMPLING__SAMPLER__IBS : NP__SAMPLING__SAMPLER__PEBS;
    sampling.frequency_hz = 1000;
    sampling.n_events = 2;
    sampling.events = (Np__SampledEvent *[]){&loads, &stores};
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.sampling = &sampling;
    sequencer_add_catalog(player->out, &catalog);
}
