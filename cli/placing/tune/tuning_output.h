/* Shows the candidates of a tuning, once they are judged. */
#pragma once

#include "cli/output/text.h"
#include "cli/placing/tune/tuning.h"

/* `best` and `plan_path` are NULL where nothing was faster. */
void tuning_print(const Tuning *tuning, const Candidate *best, const char *plan_path,
                  const Page *page);
void tuning_write_json(const Tuning *tuning, const Candidate *best, const char *plan_path,
                       FILE *out);

/* Such as "1.72x (1.65 to 1.80)", for g_free(). */
char *speedup_describe(Speedup speedup);

/* The sentence that names the winner, or says why there is none. For g_free(). */
char *tuning_conclusion(const Tuning *tuning, const Candidate *best);

/* The tuned command as it is typed into a shell, for g_free(). */
char *tuning_command_text(const Tuning *tuning);
