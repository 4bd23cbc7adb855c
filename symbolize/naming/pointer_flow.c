#include "symbolize/naming/pointer_flow.h"

#include <string.h>

#include "symbolize/naming/call_graph.h"

enum { MAX_STEPS = 2000, MAX_HOLDERS = 8 };

typedef struct {
    const MachineCode *code;
    const ElfSymbol *function;
    uint32_t next_origin;
    FlowRoute exit;
    bool has_lost_track; /* on some path the block may live on, by a way that was not found */
    bool has_freed;
} Flow;

bool flow_value_is_block(FlowValue value)
{
    return value.origin == ORIGIN_BLOCK && value.offset == 0 && !value.is_inexact;
}

static bool are_equal(FlowValue a, FlowValue b)
{
    return a.origin == b.origin && a.offset == b.offset && !a.is_inexact && !b.is_inexact;
}

static FlowValue unknown_value(Flow *flow)
{
    return (FlowValue){flow->next_origin++};
}

bool flow_state_load(const FlowState *state, FlowValue address, FlowValue *value)
{
    for (size_t i = 0; i < state->cell_count; i++) {
        if (are_equal(state->cells[i].address, address)) {
            *value = state->cells[i].value;
            return true;
        }
    }
    return false;
}

static void remove_cell(FlowState *state, size_t index)
{
    state->cell_count--;
    memmove(&state->cells[index], &state->cells[index + 1],
            (state->cell_count - index) * sizeof(FlowCell));
}

/* With no room left, it forgets the oldest cell that does not hold the block. */
static void store(FlowState *state, FlowValue address, FlowValue value)
{
    size_t index = 0;
    while (index < state->cell_count && !are_equal(state->cells[index].address, address))
        index++;
    if (index == FLOW_MAX_CELLS) {
        for (index = 0; index + 1 < FLOW_MAX_CELLS; index++) {
            if (state->cells[index].value.origin != ORIGIN_BLOCK)
                break;
        }
    }
    if (index < state->cell_count)
        remove_cell(state, index);
    state->cells[state->cell_count++] = (FlowCell){address, value};
}

static FlowValue address_of(const FlowState *state, const Move *move)
{
    FlowValue address = move->base == NO_REGISTER ? (FlowValue){0} : state->registers[move->base];
    address.offset = (int64_t)((uint64_t)address.offset + (uint64_t)move->offset);
    address.is_inexact |= move->is_indexed;
    return address;
}

static FlowValue value_moved(Flow *flow, FlowState *state, const Move *move)
{
    if (move->kind == MOVE_STORE)
        return move->from == NO_REGISTER ? unknown_value(flow) : state->registers[move->from];
    FlowValue value = address_of(state, move);
    if (move->kind == MOVE_LOAD) {
        FlowValue address = value;
        if (!flow_state_load(state, address, &value)) {
            value = unknown_value(flow);
            store(state, address, value);
        }
    }
    /* After it was aligned, the stack is still addressed exactly, but from a new base. */
    return value.is_inexact && move->to == calling_convention.stack ? unknown_value(flow) : value;
}

static bool returns_first_argument(const char *callee)
{
    static const char *const names[] = {"memset", "memcpy", "memmove", NULL};
    return callee && g_strv_contains(names, callee);
}

static void execute(Flow *flow, FlowState *state, const MachineOp *operation)
{
    FlowValue first_argument = state->registers[calling_convention.arguments[0]];
    FlowCell moved[G_N_ELEMENTS(operation->moves)] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(moved); i++) {
        const Move *move = &operation->moves[i];
        if (move->kind != MOVE_NONE)
            moved[i] = (FlowCell){address_of(state, move), value_moved(flow, state, move)};
    }
    if (operation->sets_flags)
        state->has_tested_block = operation->tested != NO_REGISTER &&
                                  flow_value_is_block(state->registers[operation->tested]);
    for (uint64_t left = operation->clobbered; left; left &= left - 1)
        state->registers[__builtin_ctzll(left)] = unknown_value(flow);
    for (size_t i = 0; i < G_N_ELEMENTS(moved); i++) {
        const Move *move = &operation->moves[i];
        if (move->kind == MOVE_STORE)
            store(state, moved[i].address, moved[i].value);
        else if (move->kind != MOVE_NONE && move->to != NO_REGISTER)
            state->registers[move->to] = moved[i].value;
    }
    if (returns_first_argument(operation->callee))
        state->registers[calling_convention.result] = first_argument;
}

/* ---- Up to the call ---- */

static bool is_inside(const Flow *flow, uint64_t address)
{
    return address - flow->function->address < flow->function->bytes;
}

/* The instructions on one way from the entry up to and with the call. Empty where none is found. */
static GArray *find_way_to_call(const Flow *flow, uint64_t return_address)
{
    GArray *way = g_array_new(FALSE, FALSE, sizeof(MachineOp));
    g_autofree bool *is_seen = g_new0(bool, flow->function->bytes);
    MachineOp operation = {.lead = LEADS_ON, .next = flow->function->address};
    for (;;) {
        uint64_t next = 0;
        for (int number = 0; number < 2 && !next; number++) {
            uint64_t address = machine_op_successor(&operation, number);
            if (is_inside(flow, address) && !is_seen[address - flow->function->address])
                next = address;
        }
        if (next) {
            is_seen[next - flow->function->address] = true;
            if (!machine_code_decode(flow->code, next, &operation))
                return g_array_set_size(way, 0);
            g_array_append_val(way, operation);
            if (operation.next == return_address)
                return way;
        } else if (way->len > 1) {
            g_array_set_size(way, way->len - 1);
            operation = g_array_index(way, MachineOp, way->len - 1);
        } else {
            return g_array_set_size(way, 0);
        }
    }
}

static bool run_to_call(Flow *flow, FlowState *state, uint64_t return_address, FlowRoute arrival)
{
    g_autoptr(GArray) way = find_way_to_call(flow, return_address);
    if (way->len == 0)
        return false;
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        state->registers[i] = (FlowValue){ORIGIN_ENTRY + i};
    for (guint i = 0; i + 1 < way->len; i++)
        execute(flow, state, &g_array_index(way, MachineOp, i));
    if (arrival.kind == FLOW_IN_ARGUMENT) {
        Move place = {.base = calling_convention.arguments[arrival.argument],
                      .offset = arrival.offset};
        store(state, address_of(state, &place), (FlowValue){ORIGIN_BLOCK});
    }
    execute(flow, state, &g_array_index(way, MachineOp, way->len - 1));
    if (arrival.kind != FLOW_IN_ARGUMENT)
        state->registers[calling_convention.result] = (FlowValue){ORIGIN_BLOCK};
    state->address = return_address;
    return true;
}

/* ---- From the call to the exits ---- */

static bool is_on_stack(const FlowState *state, FlowValue address)
{
    return address.origin == (uint32_t)ORIGIN_ENTRY + calling_convention.stack ||
           address.origin == state->registers[calling_convention.stack].origin;
}

static int argument_of(uint32_t origin)
{
    for (int i = 0; i < (int)G_N_ELEMENTS(calling_convention.arguments); i++) {
        if (origin == (uint32_t)ORIGIN_ENTRY + calling_convention.arguments[i])
            return i;
    }
    return -1;
}

/* Searches outwards from the block through the memory that points to it. A function without a
 * result may leave the pointer that it stored in the result's register by chance. */
static FlowRoute route_at_exit(const FlowState *state, FlowValue result)
{
    uint32_t holders[MAX_HOLDERS] = {ORIGIN_BLOCK};
    FlowRoute route = {FLOW_UNKNOWN};
    bool is_result = result.origin == ORIGIN_BLOCK;
    for (size_t next = 0, count = 1; next < count; next++) {
        for (const FlowCell *cell = state->cells; cell < state->cells + state->cell_count; cell++) {
            uint32_t origin = cell->address.origin;
            if (cell->value.origin != holders[next] || origin == ORIGIN_BLOCK ||
                is_on_stack(state, cell->address))
                continue;
            is_result &= next > 0 || cell->value.offset != result.offset;
            if (route.kind == FLOW_UNKNOWN && argument_of(origin) >= 0)
                route = (FlowRoute){FLOW_IN_ARGUMENT, argument_of(origin), cell->address.offset};
            else if (route.kind == FLOW_UNKNOWN && origin == result.origin)
                route = (FlowRoute){FLOW_IN_RESULT};
            else if (origin != ORIGIN_ZERO && count < MAX_HOLDERS)
                holders[count++] = origin;
        }
    }
    return is_result ? (FlowRoute){FLOW_RESULT} : route;
}

static void leave(Flow *flow, const FlowState *state)
{
    FlowRoute route = route_at_exit(state, state->registers[calling_convention.result]);
    flow->has_lost_track = true;
    if (route.kind > flow->exit.kind)
        flow->exit = route;
}

static bool frees_block(const FlowState *state, const MachineOp *operation)
{
    return operation->callee && function_name_frees(operation->callee) &&
           flow_value_is_block(state->registers[calling_convention.arguments[0]]);
}

/* An instruction is followed anew for each set of registers that the block arrives in. */
static bool is_new_visit(GHashTable *seen, const FlowState *state)
{
    uint64_t key = state->address;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        key = key * 3 + (state->registers[i].origin == ORIGIN_BLOCK);
    return g_hash_table_add(seen, (void *)key);
}

/* Takes one instruction, and returns whether the path goes on. The other side of a branch goes to
 * `waiting`. The side on which the allocation has failed is left out. */
static bool take_step(Flow *flow, FlowState *state, GArray *waiting)
{
    MachineOp operation;
    if (!machine_code_decode(flow->code, state->address, &operation)) {
        flow->has_lost_track = true;
        return false;
    }
    if (frees_block(state, &operation)) {
        flow->has_freed = true;
        return false;
    }
    bool jumps_out = operation.lead == LEADS_TO_JUMP && !is_inside(flow, operation.target);
    execute(flow, state, &operation);
    state->steps++;
    if (jumps_out && !returns_first_argument(operation.callee))
        state->registers[calling_convention.result] = unknown_value(flow);
    if (jumps_out || operation.lead == LEADS_TO_RETURN)
        leave(flow, state);
    uint64_t next = machine_op_successor(&operation, 0);
    uint64_t other = machine_op_successor(&operation, 1);
    if (other && state->has_tested_block && operation.condition != IF_OTHER) {
        next = operation.condition == IF_ZERO ? next : other;
    } else if (is_inside(flow, other)) {
        state->address = other;
        g_array_append_val(waiting, *state);
    }
    state->address = next;
    return is_inside(flow, next);
}

FlowRoute pointer_flow_follow(const MachineCode *code, const ElfSymbol *function,
                              uint64_t return_address, FlowRoute arrival, FlowVisitFn *visit,
                              void *context)
{
    Flow flow = {code, function, ORIGIN_ENTRY + REGISTER_COUNT};
    FlowState state = {0};
    if (arrival.kind < FLOW_IN_ARGUMENT || !run_to_call(&flow, &state, return_address, arrival))
        return (FlowRoute){FLOW_UNKNOWN};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(FlowState));
    while (g_hash_table_size(seen) < MAX_STEPS) {
        bool is_new = is_new_visit(seen, &state);
        if (is_new && visit)
            visit(context, &state);
        if (is_new && take_step(&flow, &state, waiting))
            continue;
        if (waiting->len == 0)
            return flow.has_freed && !flow.has_lost_track ? (FlowRoute){FLOW_FREED} : flow.exit;
        state = g_array_index(waiting, FlowState, waiting->len - 1);
        g_array_set_size(waiting, waiting->len - 1);
    }
    return flow.exit;
}
