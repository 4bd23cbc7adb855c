/* The state of a scenario that is being played, shared by its verbs. */
#pragma once

#include "proto/sequencer.h"

typedef struct {
    Sequencer *out;
    const RecordSink *sink;
    GError *error;
    GHashTable *words; /* of the present line */
    GHashTable *ids;   /* of modules, locations, stacks and names, by their text */
    uint32_t last_id;
    uint64_t now_ns;
    uint32_t cpus;
    uint32_t cpus_per_node;
    bool is_hardware;
    bool is_cut;
} Player;

#define SCENARIO_START_NS UINT64_C(1000000000000)
#define SCENARIO_PID 100

const char *word_text(const Player *player, const char *key, const char *otherwise);
uint64_t word_number(const Player *player, const char *key, uint64_t otherwise);

uint32_t player_module(Player *player, const char *name);
uint32_t player_location(Player *player, const char *code);
uint32_t player_stack(Player *player, const char *text, const char *allocator);
uint32_t player_name(Player *player, const char *text);

void player_machine(Player *player);
void player_sampler(Player *player);
void player_bulk(Player *player);

/* Plays one line, which may be called for from within another. */
void player_line(Player *player, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Hands on what has piled up. */
void player_drain(Player *player);
