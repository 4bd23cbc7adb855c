/* Remembers the last moves of each process, in the user's state folder, so that they can be undone.
 */
#pragma once

#include "cli/placing/apply/moves.h"

/* Call it before the first page moves. It also removes the files of processes that have ended. */
bool undo_file_write(const MovedProcess *process, const GArray *moves, GError **error);

/* The Moves that bring the pages back from wherever they are now. */
GArray *undo_file_read(const MovedProcess *process, GError **error);

void undo_file_remove(const MovedProcess *process);
