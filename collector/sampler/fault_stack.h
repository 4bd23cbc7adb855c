/* Without eBPF, the stacks of first touches come from a sample of the page faults. */
#pragma once

#include "collector/sampler/perf_record.h"
#include "proto/sequencer.h"

/* Adds a SavedStack event, if the sample has the registers of a 64-bit thread and a stack. */
void fault_stack_decode(const EventFormat *format, const PerfSample *raw, Sequencer *out);
