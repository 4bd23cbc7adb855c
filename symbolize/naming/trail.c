#include "symbolize/naming/trail.h"

#include <string.h>

#include "proto/message.h"
#include "symbolize/classify.h"
#include "symbolize/demangle.h"
#include "symbolize/naming/call_spot.h"
#include "symbolize/naming/code_receipt.h"
#include "symbolize/naming/receipt.h"
#include "symbolize/naming/sources.h"

enum { MAX_STEPS = 32, MAX_STATEMENT_BYTES = 400, MAX_STATEMENT_TOKENS = 400 };

/* What one frame does with a block that comes to it in one way. */
typedef struct {
    guint frame;
    Delivery given;
    Lvalue place;
    const char *statement;
    Np__CallSpot spot;
    bool has_source;
    Handover out;
    BlockContent content;
} Reading;

/* What is known of one instruction. */
typedef struct {
    TrailCall call;
    GArray *frames;      /* SourceFrame; at least one */
    const char *symbol;  /* the base name of the function that holds it */
    MachineOp operation; /* its `callee` is NULL unless it calls a known function */
    GArray *readings;
    /* What the machine code does with the last block that was followed through it, or NULL. */
    CodeReceipt *code_receipts;
    FlowRoute arrival;
    FlowRoute exit;
} CallFacts;

typedef struct {
    MachineCode *code;
    GHashTable *calls; /* address to CallFacts */
} ModuleFacts;

struct TrailReader {
    GHashTable *modules; /* Module to ModuleFacts */
    Sources *sources;
    bool has_noted;
};

/* One stack, as far as it has been followed. */
typedef struct {
    TrailReader *reader;
    Delivery delivery;
    const char *path; /* from what is delivered to the block */
    const char *inner_function;
    const char *inner_symbol;
    bool is_in_library;
    FlowRoute arrival; /* in the function whose frames are being followed */
    FlowRoute exit;    /* from that function, where its machine code was read */
    BlockContent content;
    size_t count;
    Np__TrailStep steps[MAX_STEPS];
    Np__Frame tail_callers[MAX_STEPS];
    Np__CallSpot spots[MAX_STEPS];
} Walk;

static void free_call(void *pointer)
{
    CallFacts *facts = pointer;
    g_array_unref(facts->frames);
    g_array_unref(facts->readings);
    g_free(facts->code_receipts);
    g_free(facts);
}

static void free_module(void *pointer)
{
    ModuleFacts *facts = pointer;
    machine_code_free(facts->code);
    g_hash_table_unref(facts->calls);
    g_free(facts);
}

TrailReader *trail_reader_new(void)
{
    TrailReader *reader = g_new0(TrailReader, 1);
    reader->modules = g_hash_table_new_full(NULL, NULL, NULL, free_module);
    reader->sources = sources_new();
    return reader;
}

static ModuleFacts *module_facts(TrailReader *reader, const TrailCall *call)
{
    ModuleFacts *facts = g_hash_table_lookup(reader->modules, call->module);
    if (!facts) {
        facts = g_new(ModuleFacts, 1);
        facts->code = machine_code_new(call->module->binary, debug_info_symbols(call->info));
        facts->calls = g_hash_table_new_full(NULL, NULL, NULL, free_call);
        g_hash_table_insert(reader->modules, (void *)call->module, facts);
    }
    return facts;
}

static CallFacts *call_facts(TrailReader *reader, const TrailCall *call)
{
    ModuleFacts *module = module_facts(reader, call);
    CallFacts *facts = g_hash_table_lookup(module->calls, (void *)call->address);
    if (facts)
        return facts;
    const char *mangled = symbol_table_function(debug_info_symbols(call->info), call->address);
    g_autofree char *symbol = mangled ? demangle(mangled) : NULL;
    facts = g_new(CallFacts, 1);
    *facts =
        (CallFacts){*call, debug_info_frames(call->info, call->address), function_base_name(symbol),
                    .readings = g_array_new(FALSE, FALSE, sizeof(Reading))};
    g_array_set_size(facts->frames, MAX(facts->frames->len, 1));
    if (!machine_code_call_before(module->code, call->address + 1, &facts->operation))
        facts->operation = (MachineOp){0};
    g_hash_table_insert(module->calls, (void *)call->address, facts);
    return facts;
}

static Delivery delivery_from_allocator(const char *name)
{
    Delivery delivery = {ROUTE_RESULT, .callee = name, .is_pointer = true};
    if (g_str_has_suffix(name, "posix_memalign")) {
        delivery.route = ROUTE_PARAMETER;
        delivery.position = g_str_has_prefix(name, "memkind");
    }
    return delivery;
}

/* Libraries are too intricate to follow, so the signature of their outermost function decides. */
static Delivery delivery_from_library(const SourceFrame *frame, Np__Role role)
{
    Dwarf_Die function = frame->scope;
    Delivery delivery = delivery_from(frame);
    if (role == NP__ROLE__ALLOCATOR || (!function.addr && function_name_allocates(delivery.callee)))
        return delivery_from_allocator(delivery.callee);
    if (delivery.is_constructor || function_changes_object(&function))
        delivery.route = ROUTE_OBJECT;
    else if (type_kind(die_type(&function)) == TYPE_CLASS)
        delivery.route = ROUTE_RESULT;
    return delivery;
}

typedef struct {
    const MachineCode *code;
    const TrailCall *call;
} RankContext;

static CallRank rank_call(void *pointer, uint32_t first_line, uint32_t last_line)
{
    const RankContext *context = pointer;
    return call_graph_rank(context->code, context->call->info, context->call->address + 1,
                           first_line, last_line);
}

static const char *statement_text(const Tokens *tokens, Span statement)
{
    if (statement.end - statement.begin > MAX_STATEMENT_TOKENS)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    statement.end += tokens->syntax != SYNTAX_FORTRAN && token_is(tokens, statement.end, ";");
    tokens_append(tokens, statement, text);
    return text->len <= MAX_STATEMENT_BYTES ? g_intern_string(text->str) : NULL;
}

static void read_frame(TrailReader *reader, const CallFacts *facts, Reading *reading)
{
    const SourceFrame *frame = &g_array_index(facts->frames, SourceFrame, reading->frame);
    const Tokens *tokens = sources_get(reader->sources, frame, facts->call.module->binary);
    RankContext context = {module_facts(reader, &facts->call)->code, &facts->call};
    CallRanker ranker = {rank_call, &context};
    Receipt receipt;
    if (!tokens || !(tokens->syntax == SYNTAX_FORTRAN
                         ? receipt_read_fortran(tokens, frame, &reading->given, &ranker, &receipt)
                         : receipt_read_c_family(tokens, frame, &reading->given, &receipt))) {
        reading->out = receipt_hand_over(NULL, frame, SYNTAX_C);
        return;
    }
    reading->has_source = true;
    reading->place = receipt.successor.root ? receipt.successor : receipt.place;
    reading->statement = statement_text(tokens, receipt.statement);
    if (!receipt.successor.root)
        reading->spot = call_spot_find(tokens, &receipt, &reading->given, frame->function_line);
    reading->out = receipt_hand_over(&receipt, frame, tokens->syntax);
    reading->content =
        block_content_in_source(tokens, frame, &reading->given, &receipt, &reading->out);
}

static Reading reading_of(TrailReader *reader, CallFacts *facts, guint frame, const Delivery *given)
{
    for (guint i = 0; i < facts->readings->len; i++) {
        const Reading *known = &g_array_index(facts->readings, Reading, i);
        if (known->frame == frame && known->given.route == given->route &&
            known->given.position == given->position && known->given.callee == given->callee)
            return *known;
    }
    Reading reading = {frame, *given, .spot = NP__CALL_SPOT__INIT, .content = CONTENT_UNKNOWN};
    read_frame(reader, facts, &reading);
    g_array_append_val(facts->readings, reading);
    return reading;
}

/* How the block comes into a function, as far as the source of the one that it called tells. */
static FlowRoute arrival_of(const Walk *walk)
{
    const Delivery *delivery = &walk->delivery;
    if (delivery->route == ROUTE_RESULT && delivery->is_pointer)
        return (FlowRoute){FLOW_RESULT};
    if (!path_is_whole(walk->path))
        return (FlowRoute){FLOW_UNKNOWN};
    if (delivery->route == ROUTE_OBJECT && walk->is_in_library)
        return (FlowRoute){FLOW_IN_ARGUMENT};
    bool is_from_allocator = walk->count == 0 && delivery->route == ROUTE_PARAMETER;
    return (FlowRoute){is_from_allocator ? FLOW_IN_ARGUMENT : FLOW_UNKNOWN, delivery->position};
}

/* Stands in for a source file that is not to be had. */
static void read_machine_code(Walk *walk, CallFacts *facts, Reading *reading)
{
    if (walk->arrival.kind < FLOW_IN_ARGUMENT)
        return;
    if (!facts->code_receipts || memcmp(&facts->arrival, &walk->arrival, sizeof(FlowRoute)) != 0) {
        g_free(facts->code_receipts);
        facts->arrival = walk->arrival;
        facts->code_receipts =
            code_receipts_read(module_facts(walk->reader, &facts->call)->code, facts->call.info,
                               facts->call.address, facts->frames, walk->arrival, &facts->exit);
    }
    walk->exit = facts->exit;
    reading->place = facts->code_receipts[reading->frame].place;
    reading->out = facts->code_receipts[reading->frame].out;
    /* Such a place has all the members that lead to the block already. */
    if (walk->arrival.kind == FLOW_IN_ARGUMENT || reading->frame > 0)
        walk->path = "@";
}

static char *or_empty(const char *text)
{
    return (char *)(text ? text : "");
}

static Np__TrailStep *add_step(Walk *walk, const Reading *reading, uint32_t depth)
{
    Np__TrailStep *step = &walk->steps[walk->count++];
    np__trail_step__init(step);
    step->depth = depth;
    step->frame = reading->frame;
    step->handover = reading->out.handover;
    step->variable = or_empty(lvalue_name(&reading->place, "@"));
    if (!path_is_whole(walk->path))
        step->member = or_empty(lvalue_name(&reading->place, walk->path));
    step->statement = or_empty(reading->statement);
    if (reading->spot.line > 0 || reading->spot.loop_line > 0) {
        step->call_spot = &walk->spots[step - walk->steps];
        *step->call_spot = reading->spot;
    }
    return step;
}

static void describe_tail_caller(Walk *walk, Np__TrailStep *step, const SourceFrame *source)
{
    Np__Frame *frame = step->tail_caller = &walk->tail_callers[step - walk->steps];
    np__frame__init(frame);
    frame->function = or_empty(source->name);
    frame->file = or_empty(source->file);
    frame->line = source->line;
    frame->function_line = source->function_line;
}

/* A library passes a block on from a user's allocator, or from a constructor of its elements. */
static bool pass_library(Walk *walk, const SourceFrame *frame, Np__Role role)
{
    bool is_made = walk->delivery.route == ROUTE_RESULT || walk->delivery.is_constructor;
    if (walk->count > 0 && !(frame->scope.addr && (walk->is_in_library || is_made)))
        return false;
    if (!walk->content.is_decided)
        walk->content = block_content_in_library(frame);
    walk->delivery = delivery_from_library(frame, role);
    walk->is_in_library = true;
    return true;
}

/* These return false where the trail ends. */
static bool follow_frame(Walk *walk, CallFacts *facts, guint index, uint32_t depth, bool is_tail)
{
    const SourceFrame *frame = &g_array_index(facts->frames, SourceFrame, index);
    const char *inner_function = walk->inner_function;
    walk->inner_function = frame->name;
    Np__Role role = classify_frame(or_empty(frame->name), or_empty(frame->file));
    if (role != NP__ROLE__USER || facts->call.module->role != MODULE_USER)
        return pass_library(walk, frame, role);
    if (walk->is_in_library && walk->delivery.route == ROUTE_OBJECT && !path_is_whole(walk->path))
        walk->path = path_apply(walk->path, strstr(walk->path, "@->") ? "&@[]" : "@[]");
    walk->is_in_library = false;

    Reading reading = reading_of(walk->reader, facts, index, &walk->delivery);
    if (!reading.has_source)
        read_machine_code(walk, facts, &reading);
    /* Compilers split a function into parts that call each other at its first line. */
    bool is_part = !reading.place.root && frame->name && !g_strcmp0(frame->name, inner_function);
    if (is_part)
        reading.out = (Handover){NP__TRAIL_STEP__HANDOVER__WHOLE, walk->delivery, "@"};
    else if (!walk->content.is_decided)
        walk->content = reading.content;
    Np__TrailStep *step = add_step(walk, &reading, depth);
    if (is_tail)
        describe_tail_caller(walk, step, frame);
    if (step->handover == NP__TRAIL_STEP__HANDOVER__KEPT)
        return false;
    walk->delivery = reading.out.delivery;
    walk->path = step->handover == NP__TRAIL_STEP__HANDOVER__UNKNOWN
                     ? "@"
                     : path_apply(walk->path, reading.out.path);
    return walk->count < MAX_STEPS;
}

static bool follow_frames(Walk *walk, CallFacts *facts, uint32_t depth, bool is_tail)
{
    walk->arrival = walk->exit.kind >= FLOW_IN_ARGUMENT ? walk->exit : arrival_of(walk);
    walk->exit = (FlowRoute){FLOW_UNKNOWN};
    for (guint i = 0; i < facts->frames->len; i++) {
        if (!follow_frame(walk, facts, i, depth, is_tail))
            return false;
    }
    walk->inner_symbol = facts->symbol;
    return true;
}

/* A function that ends by jumping to another is missing from the stack. */
static bool follow_tail_calls(Walk *walk, const CallFacts *facts, uint32_t depth)
{
    const char *called = function_base_name(facts->operation.callee);
    if (!facts->operation.callee || called == walk->inner_symbol)
        return true;
    g_autoptr(GArray) jumps = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (call_graph_find_tail_calls(module_facts(walk->reader, &facts->call)->code,
                                   facts->operation.target, walk->inner_symbol, jumps)) {
        TrailCall jump = facts->call;
        for (guint i = 0; i < jumps->len; i++) {
            jump.address = g_array_index(jumps, uint64_t, i);
            if (!follow_frames(walk, call_facts(walk->reader, &jump), depth, true))
                return false;
        }
    } else if (walk->count == 0 && function_name_allocates(called)) {
        walk->delivery = delivery_from_allocator(called);
    } else {
        /* The result passes through unchanged, but the arguments were other ones. */
        Route route = walk->delivery.route == ROUTE_RESULT ? ROUTE_RESULT : ROUTE_UNKNOWN;
        walk->delivery =
            (Delivery){route, .callee = called, .is_pointer = walk->delivery.is_pointer};
        walk->path = route == ROUTE_RESULT ? walk->path : "@";
        walk->exit = (FlowRoute){FLOW_UNKNOWN};
    }
    return true;
}

static Np__Catalog *make_catalog(Walk *walk, uint32_t stack)
{
    Np__TrailStep *steps[MAX_STEPS];
    Np__Trail trail = NP__TRAIL__INIT;
    trail.stack = stack;
    trail.steps = steps;
    for (size_t i = 0; i < walk->count; i++) {
        if (walk->steps[i].handover || *walk->steps[i].statement || *walk->steps[i].variable ||
            walk->steps[i].tail_caller)
            steps[trail.n_steps++] = &walk->steps[i];
    }
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_trails = trail.n_steps > 0;
    catalog.trails = (Np__Trail *[]){&trail};

    Np__Note note = NP__NOTE__INIT;
    const char *newer = walk->reader->has_noted ? NULL : sources_first_newer(walk->reader->sources);
    g_autofree char *text = NULL;
    if (newer) {
        note.code = "source-newer";
        note.text = text = g_strdup_printf(
            "%s changed after the program was built, so arrays allocated there may lack their "
            "names. Build the program again.",
            newer);
        walk->reader->has_noted = true;
    }
    catalog.n_notes = newer != NULL;
    catalog.notes = (Np__Note *[]){&note};
    return catalog.n_trails + catalog.n_notes > 0 ? message_copy(&catalog.base) : NULL;
}

Np__Catalog *trail_reader_read(TrailReader *reader, uint32_t stack, const char *allocator,
                               const TrailCall *calls, size_t depth, BlockContent *content)
{
    const char *name = function_base_name(allocator);
    Walk walk = {reader, delivery_from_allocator(name), "@", .inner_symbol = name};
    for (uint32_t i = 0; i < depth && calls[i].module; i++) {
        CallFacts *facts = call_facts(reader, &calls[i]);
        if (!follow_tail_calls(&walk, facts, i) || !follow_frames(&walk, facts, i, false))
            break;
    }
    *content = walk.content;
    if (content->shape == NP__BLOCK_TYPE__SHAPE__ARRAY && allocator_takes_padded_sizes(name))
        content->shape = NP__BLOCK_TYPE__SHAPE__PADDED_ARRAY;
    return make_catalog(&walk, stack);
}

void trail_reader_free(TrailReader *reader)
{
    if (!reader)
        return;
    g_hash_table_unref(reader->modules);
    sources_free(reader->sources);
    g_free(reader);
}
