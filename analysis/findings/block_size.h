/* Reads the size of a block out of the C or C++ statement that allocates it. */
#pragma once

/* An expression for the bytes that is right after the statement and has no side effect, for
 * g_free(). NULL where the statement does not show one. `variable` holds the block's address. */
char *block_size_in(const char *statement, const char *variable);
