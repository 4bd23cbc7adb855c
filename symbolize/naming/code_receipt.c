#include "symbolize/naming/code_receipt.h"

#include <string.h>

#include "symbolize/naming/holders.h"

enum {
    MAX_FUNCTION_BYTES = 256 << 10,
    MAX_WRAPPER_BYTES = 1 << 10, /* as WRAPPER_MAX_STATEMENTS is for source */
    MAX_NAMING_STEPS = 64,       /* what gets the block later than that is not its own name */
    MAX_HOLDING_STEPS = 256,
};

/* What has been found in one frame. */
typedef struct {
    Holders *holders;
    Lvalue place;
    Lvalue exit;
    Syntax syntax;
} FrameSearch;

typedef struct {
    DebugInfo *info;
    const GArray *frames;
    FrameSearch *searches;
    GArray *places;
    uint64_t previous; /* the instruction before the present one */
    bool has_global;
} Search;

static void note_place(FrameSearch *search, const Lvalue *place, unsigned steps)
{
    bool is_better = !search->place.root || (type_is_untyped_pointer(search->place.type) &&
                                             !type_is_untyped_pointer(place->type));
    if (is_better && steps <= MAX_NAMING_STEPS)
        search->place = *place;
    if (lvalue_reach(place, search->syntax) > lvalue_reach(&search->exit, search->syntax))
        search->exit = *place;
}

/* Every frame can see a global, so it counts for the one whose instruction has stored it. */
static void look_for_global(Search *search, const FlowState *state)
{
    Lvalue global = holders_find_global(search->info, state);
    search->has_global = global.root != NULL;
    for (guint i = 0; global.root && i < search->frames->len; i++) {
        Dwarf_Die scope = g_array_index(search->frames, SourceFrame, i).scope;
        bool is_own = i + 1 == search->frames->len ||
                      (state->steps > 0 && scope.addr && dwarf_haspc(&scope, search->previous) > 0);
        if (is_own && search->searches[i].holders) {
            note_place(&search->searches[i], &global, state->steps);
            return;
        }
    }
}

static void visit(void *context, const FlowState *state)
{
    Search *search = context;
    if (state->steps > MAX_HOLDING_STEPS)
        return;
    for (FrameSearch *frame = search->searches; frame < search->searches + search->frames->len;
         frame++) {
        g_array_set_size(search->places, 0);
        if (frame->holders)
            holders_find(frame->holders, state, search->places);
        for (guint i = 0; i < search->places->len; i++)
            note_place(frame, &g_array_index(search->places, Lvalue, i), state->steps);
    }
    if (!search->has_global)
        look_for_global(search, state);
    search->previous = state->address;
}

static Handover handing_over(const SourceFrame *frame, Np__TrailStep__Handover handover,
                             Route route)
{
    Handover out = {handover, delivery_from(frame), "@"};
    out.delivery.route = route;
    return out;
}

/* Without a signature, only in C is the number of a register that of a parameter. */
static Handover hand_over_argument(const SourceFrame *frame, int argument)
{
    bool is_cxx = frame->name && strstr(frame->name, "::");
    Handover out = handing_over(frame, NP__TRAIL_STEP__HANDOVER__MEMBER,
                                is_cxx ? ROUTE_NONE : ROUTE_PARAMETER);
    out.delivery.position = argument;
    if (out.delivery.is_constructor && argument == 0)
        out.delivery.route = ROUTE_OBJECT;
    return out;
}

static Handover hand_over_outermost(const SourceFrame *frame, const FrameSearch *search,
                                    FlowRoute exit, bool is_long)
{
    Dwarf_Die function = frame->scope;
    bool may_return = !search->holders || type_kind(die_type(&function)) == TYPE_POINTER;
    if (exit.kind == FLOW_FREED)
        return handing_over(frame, NP__TRAIL_STEP__HANDOVER__KEPT, ROUTE_NONE);
    if (exit.kind == FLOW_IN_ARGUMENT && !search->holders)
        return hand_over_argument(frame, exit.argument);
    if (exit.kind < FLOW_IN_RESULT || !may_return)
        return receipt_hand_over(NULL, frame, SYNTAX_C);
    Handover out = handing_over(frame, NP__TRAIL_STEP__HANDOVER__NEW, ROUTE_RESULT);
    if (exit.kind == FLOW_RESULT && !is_long)
        out.handover = NP__TRAIL_STEP__HANDOVER__WHOLE;
    else if (exit.kind == FLOW_IN_RESULT && search->place.root &&
             g_str_has_prefix(search->place.path, "@->"))
        out.path = search->place.path;
    return out;
}

/* An inlined call has handed the block on if the frame around it has it too. */
static Handover hand_over_inlined(const SourceFrame *frame, const FrameSearch *search,
                                  const CodeReceipt *outer)
{
    Np__TrailStep__Handover further = outer->out.handover;
    if (!outer->place.root &&
        (further == NP__TRAIL_STEP__HANDOVER__UNKNOWN || further == NP__TRAIL_STEP__HANDOVER__KEPT))
        return receipt_hand_over(NULL, frame, SYNTAX_C);
    bool is_part = search->place.root && !path_is_whole(search->place.path);
    return handing_over(frame,
                        is_part ? NP__TRAIL_STEP__HANDOVER__NEW : NP__TRAIL_STEP__HANDOVER__WHOLE,
                        ROUTE_UNKNOWN);
}

/* False for Rust, whose containers cannot be told from the user's structs. */
static bool prepare_frames(Search *search, uint64_t address)
{
    const SourceFrame *frames = (const SourceFrame *)search->frames->data;
    for (guint i = 0; i < search->frames->len; i++) {
        FrameSearch *frame = &search->searches[i];
        Dwarf_Die scope = frames[i].scope;
        if (!scope.addr || !function_syntax(&scope, &frame->syntax))
            continue;
        if (frame->syntax == SYNTAX_RUST)
            return false;
        if (function_has_variables(&scope))
            frame->holders = holders_new(&frames[i], &frames[search->frames->len - 1], address);
    }
    return true;
}

CodeReceipt *code_receipts_read(const MachineCode *code, DebugInfo *info, uint64_t address,
                                const GArray *frames, FlowRoute arrival, FlowRoute *exit)
{
    g_autofree FrameSearch *searches = g_new0(FrameSearch, frames->len);
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(Lvalue));
    Search search = {info, frames, searches, places};
    bool is_readable = prepare_frames(&search, address);
    bool has_names = searches[frames->len - 1].holders != NULL;
    ElfSymbol function = {0};
    *exit = (FlowRoute){FLOW_UNKNOWN};
    if (is_readable && machine_code_function(code, address, &function) &&
        function.bytes <= (has_names ? MAX_FUNCTION_BYTES : MAX_WRAPPER_BYTES))
        *exit = pointer_flow_follow(code, &function, address + 1, arrival, has_names ? visit : NULL,
                                    &search);

    CodeReceipt *receipts = g_new(CodeReceipt, frames->len);
    for (guint i = frames->len; i-- > 0;) {
        const SourceFrame *frame = &g_array_index(frames, SourceFrame, i);
        const FrameSearch *found = &searches[i];
        receipts[i].place = found->place;
        if (found->exit.root)
            receipts[i].out =
                receipt_hand_over(&(Receipt){found->place, found->exit}, frame, found->syntax);
        else if (i + 1 < frames->len)
            receipts[i].out = hand_over_inlined(frame, found, &receipts[i + 1]);
        else
            receipts[i].out =
                hand_over_outermost(frame, found, *exit, function.bytes > MAX_WRAPPER_BYTES);
        holders_free(found->holders);
    }
    return receipts;
}
