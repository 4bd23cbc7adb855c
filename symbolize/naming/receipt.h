/* How a block comes out of a call, and what the calling statement does with it. */
#pragma once

#include "proto/profile.pb-c.h"
#include "symbolize/dwarf_index.h"
#include "symbolize/naming/call_graph.h"
#include "symbolize/naming/lvalue.h"

typedef enum {
    ROUTE_NONE,    /* the block stays behind */
    ROUTE_UNKNOWN, /* if it comes out at all, then probably in the result */
    ROUTE_RESULT,
    ROUTE_OBJECT, /* in the object that a method or constructor was called for */
    ROUTE_PARAMETER,
} Route;

typedef struct {
    Route route;
    int position;          /* of the parameter */
    const char *parameter; /* its name, or NULL */
    const char *callee;    /* unqualified and without template arguments; not NULL */
    bool is_constructor;
    bool is_copy;    /* a constructor from another object of its class */
    bool is_pointer; /* the result is one */
} Delivery;

typedef struct {
    Lvalue place; /* what receives the block */
    Lvalue exit;  /* the parameter, result or global that it ends up in, as a path to `place` */
    bool is_long; /* the function does too much to be a mere wrapper */
    bool is_freed;
    Span statement;
    Lvalue successor; /* in Fortran, what `place` gives the array up to */
    Span body;        /* of the function, in C, C++ and Rust */
} Receipt;

/* Each is false where the source does not fit the frame. */
bool receipt_read_c_family(const Tokens *tokens, const SourceFrame *frame, const Delivery *delivery,
                           Receipt *receipt);

/* Tells the call's place among those of the allocator that some lines make. */
typedef struct {
    CallRank (*rank)(void *context, uint32_t first_line, uint32_t last_line);
    void *context;
} CallRanker;

bool receipt_read_fortran(const Tokens *tokens, const SourceFrame *frame, const Delivery *delivery,
                          const CallRanker *ranker, Receipt *receipt);

/* A function with more statements does work of its own with an array that it has a name for. */
#define WRAPPER_MAX_STATEMENTS 50

/* How far out of its function a place reaches: 0 for not at all, and the more the clearer it is
 * that the block is for the caller. */
int lvalue_reach(const Lvalue *place, Syntax syntax);

/* What a function gives its caller of a block that it received. */
typedef struct {
    Np__TrailStep__Handover handover;
    Delivery delivery;
    const char *path; /* from what the caller gets to the place that received the block */
} Handover;

/* `receipt` is NULL where nothing could be read. */
Handover receipt_hand_over(const Receipt *receipt, const SourceFrame *frame, Syntax syntax);

/* What all calls of the frame's function have in common. The route is ROUTE_UNKNOWN. */
Delivery delivery_from(const SourceFrame *frame);
