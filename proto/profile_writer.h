/* Stores records as a profile file. */
#pragma once

#include "proto/batch.h"

typedef struct ProfileWriter ProfileWriter;

/* Takes the descriptor, and writes the file's header at once. The path is for messages. */
ProfileWriter *profile_writer_new(int fd, const char *path, GError **error);

/* A profile is complete once it has been given an End and closed. Stack bytes are dropped. */
RecordSink profile_writer_sink(ProfileWriter *writer);

/* After this, all that the sink was given survives a kill. */
bool profile_writer_flush(ProfileWriter *writer, GError **error);

uint64_t profile_writer_bytes(const ProfileWriter *writer);

/* -1 once it is closed. */
int profile_writer_fd(const ProfileWriter *writer);

/* Flushes, and appends the whole chunks that another profile has between these offsets. */
bool profile_writer_copy_chunks(ProfileWriter *writer, int source, uint64_t begin, uint64_t end,
                                GError **error);

/* Flushes and closes, which is where a network file system reports a full disk. */
bool profile_writer_close(ProfileWriter *writer, GError **error);

void profile_writer_free(ProfileWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProfileWriter, profile_writer_free)
