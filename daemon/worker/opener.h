/* Opens a process's pagemap and memory, which takes privilege and can block.
 *
 * For a client without the daemon's rights, that is done by a small helper process that keeps
 * those rights. It checks the client's access itself, so it gives a subverted worker nothing of
 * another user's. */
#pragma once

#include "daemon/access/access.h"

/* Each is -1 where it could not be had. Both stay with the program that ran when
 * they were opened. */
typedef struct {
    int pagemap;
    int memory;
} ProcessFiles;

typedef struct Opener Opener;

/* For an untrusted peer, this also turns the calling process into that user for good. */
Opener *opener_new(const Peer *peer, GError **error);

ProcessFiles opener_open(Opener *opener, pid_t pid);

void opener_free(Opener *opener);
