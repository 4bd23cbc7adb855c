/* Judges whether a function allocates for its caller, from where the block ends up. */
#include "symbolize/naming/receipt.h"

#include <string.h>

#include "symbolize/naming/call_graph.h"

enum {
    REACH_NONE,
    REACH_GLOBAL,
    REACH_IN_RESULT,
    REACH_IN_PARAMETER,
    REACH_RESULT,
    REACH_PARAMETER,
};

static bool is_whole(const Lvalue *place, Syntax syntax)
{
    return path_is_whole(path_without_subscripts(place->path, syntax));
}

/* An assignment to a parameter that was passed by value does not reach the caller. */
static bool reaches_argument(const Lvalue *place, Syntax syntax)
{
    TypeKind kind = type_kind(place->declaration.type);
    if (syntax == SYNTAX_FORTRAN || kind == TYPE_REFERENCE || place->is_indirect)
        return true;
    return kind == TYPE_POINTER &&
           (syntax == SYNTAX_RUST || !g_str_equal(place->path + (*place->path == '&'), "@"));
}

int lvalue_reach(const Lvalue *place, Syntax syntax)
{
    if (!place->root)
        return REACH_NONE;
    if (g_str_equal(place->root, ROOT_RESULT))
        return is_whole(place, syntax) ? REACH_RESULT : REACH_IN_RESULT;
    if (place->declaration.storage == STORAGE_PARAMETER && reaches_argument(place, syntax))
        return is_whole(place, syntax) ? REACH_PARAMETER : REACH_IN_PARAMETER;
    return place->declaration.storage == STORAGE_GLOBAL ? REACH_GLOBAL : REACH_NONE;
}

Delivery delivery_from(const SourceFrame *frame)
{
    Dwarf_Die function = frame->scope, first, object;
    Delivery delivery = {
        .route = ROUTE_UNKNOWN,
        .callee = function_base_name(frame->name),
        .is_constructor = function_is_constructor(frame->name),
        .is_pointer = !function.addr || type_kind(die_type(&function)) == TYPE_POINTER,
    };
    if (delivery.is_constructor && function.addr && function_parameter(&function, 0, &first) &&
        function_parameter(&function, NO_POSITION, &object))
        delivery.is_copy =
            type_innermost(die_type(&first)).addr == type_innermost(die_type(&object)).addr;
    return delivery;
}

/* Such a function is called by a runtime, and its parameters are the compiler's. */
static bool is_parallel_region(const char *function)
{
    return function && (strstr(function, "._omp_") || strstr(function, "omp_outlined"));
}

static Np__TrailStep__Handover hand_over_result(const Receipt *receipt, int reach, Dwarf_Die result)
{
    if (reach == REACH_IN_RESULT && (receipt->is_long || !type_is_container(result)))
        return receipt->is_long ? NP__TRAIL_STEP__HANDOVER__KEPT : NP__TRAIL_STEP__HANDOVER__NEW;
    /* However long it is, a function that returns untyped memory cannot know what that is for. */
    return receipt->is_long && !type_is_untyped_pointer(result) ? NP__TRAIL_STEP__HANDOVER__NEW
                                                                : NP__TRAIL_STEP__HANDOVER__WHOLE;
}

static Np__TrailStep__Handover hand_over_parameter(const Receipt *receipt, int reach,
                                                   const Delivery *delivery)
{
    const Declaration *parameter = &receipt->exit.declaration;
    if (reach == REACH_PARAMETER)
        return receipt->is_long && type_innermost(parameter->type).addr
                   ? NP__TRAIL_STEP__HANDOVER__NEW
                   : NP__TRAIL_STEP__HANDOVER__WHOLE;
    if (receipt->is_long)
        return NP__TRAIL_STEP__HANDOVER__KEPT;
    if (type_is_container(parameter->type))
        return NP__TRAIL_STEP__HANDOVER__WHOLE;
    return delivery->route == ROUTE_OBJECT && delivery->is_constructor
               ? NP__TRAIL_STEP__HANDOVER__NEW
               : NP__TRAIL_STEP__HANDOVER__MEMBER;
}

/* A pointer that goes nowhere may still leave by a way that we do not follow. */
static bool may_be_returned(const Receipt *receipt, Dwarf_Die *function)
{
    return !receipt->is_long && !receipt->is_freed &&
           receipt->exit.declaration.storage == STORAGE_LOCAL &&
           type_kind(receipt->exit.declaration.type) != TYPE_CLASS &&
           type_kind(die_type(function)) == TYPE_POINTER;
}

Handover receipt_hand_over(const Receipt *receipt, const SourceFrame *frame, Syntax syntax)
{
    Handover out = {NP__TRAIL_STEP__HANDOVER__UNKNOWN, delivery_from(frame), "@"};
    if (is_parallel_region(frame->name))
        return (Handover){NP__TRAIL_STEP__HANDOVER__KEPT};
    if (!receipt || !receipt->exit.root)
        return out;
    Dwarf_Die function = frame->scope, parameter;
    int reach = lvalue_reach(&receipt->exit, syntax);
    int position = receipt->exit.declaration.position;
    if (reach == REACH_NONE && (may_be_returned(receipt, &function) ||
                                (!receipt->is_freed && !function_has_variables(&function))))
        return out;
    out.path = path_without_subscripts(receipt->exit.path, syntax);
    if (reach == REACH_RESULT || reach == REACH_IN_RESULT) {
        out.delivery.route = ROUTE_RESULT;
        out.handover = hand_over_result(receipt, reach, die_type(&function));
    } else if (reach > REACH_GLOBAL && function_parameter(&function, position, &parameter)) {
        out.delivery.route = position == NO_POSITION ? ROUTE_OBJECT : ROUTE_PARAMETER;
        out.delivery.position = position;
        out.delivery.parameter = g_intern_string(dwarf_diename(&parameter));
        out.handover = hand_over_parameter(receipt, reach, &out.delivery);
    } else {
        out.handover = NP__TRAIL_STEP__HANDOVER__KEPT;
    }
    return out;
}
