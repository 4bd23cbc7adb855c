/* The worker's processes: their code, their snapshots, and the nodes of their pages. */
#pragma once

#include "collector/sampler/timer/access_finder.h"
#include "daemon/worker/feed_entry.h"
#include "daemon/worker/opener.h"
#include "proto/sequencer.h"

typedef struct ProcessSet ProcessSet;

/* Borrows the opener and the sequencer. */
ProcessSet *process_set_new(Opener *opener, bool poll_threads, Sequencer *out);

void process_set_add(ProcessSet *set, pid_t pid, ProcessOrigin origin, uint64_t time_ns);
void process_set_exec(ProcessSet *set, pid_t pid, uint64_t time_ns);
void process_set_remove(ProcessSet *set, pid_t pid);

CodeReader process_set_code_reader(ProcessSet *set);

/* Gives the samples their nodes. `decoded` says that their addresses were worked out from the code,
 * as the timer's are. */
void process_set_place_samples(ProcessSet *set, Sample *samples, size_t count, bool decoded);

/* Adds the touches to the sequencer, with their nodes. */
void process_set_place_touches(ProcessSet *set, const Touch *touches, size_t count);

/* Does a bounded share of the slow work. True while some snapshot's pages remain to scan. */
bool process_set_tick(ProcessSet *set);

void process_set_free(ProcessSet *set);
