/* Turns what one process has logged into the records of a profile. */
#pragma once

#include "cli/recording/agent/script_stacks.h"

typedef struct LogTranslator LogTranslator;

/* Borrows all that it is given. */
LogTranslator *log_translator_new(LoggedProcess *process, Resolver *resolver, ScriptStacks *scripts,
                                  Sequencer *out);

uint32_t logged_site_stack(LoggedSite *site, uint32_t pid, Resolver *resolver);

/* The thread's stack and variables end at that time. */
void log_translator_end_thread(LogTranslator *translator, uint32_t tid, uint64_t time_ns);

/* Hands on what is older than the watermark. The totals of small blocks follow now and then. */
void log_translator_flush(LogTranslator *translator, uint64_t watermark_ns);

void log_translator_free(LogTranslator *translator);
