#include "proto/profile_writer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "proto/batch_codec.h"
#include "proto/profile_format.h"

#define CHUNK_TARGET_BYTES (UINT32_C(1) << 20)
#define COMPRESSION_LEVEL 1

typedef struct {
    const char *tag;
    GByteArray *content;
    uint64_t records;
} OpenChunk;

struct ProfileWriter {
    int fd;
    char *path;
    uint64_t bytes;
    int failure; /* the errno of a failed write, after which nothing more is written */
    OpenChunk catalogs;
    OpenChunk batches;
    Np__End *end; /* says that the profile is whole, so it waits until all else is written */
    BatchCodec *codec;
    ZSTD_CCtx *compressor;
};

static bool report_failure(const ProfileWriter *writer, GError **error)
{
    bool full = writer->failure == ENOSPC || writer->failure == EDQUOT || writer->failure == EFBIG;
    return error_set(error, ERROR_IO, "cannot write the profile %s: %s.%s", writer->path,
                     g_strerror(writer->failure),
                     full ? "\n  Make room, or choose another place with -o FILE." : "");
}

static bool write_all(ProfileWriter *writer, const void *bytes, size_t size, GError **error)
{
    for (size_t done = 0; done < size && !writer->failure;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(write(writer->fd, (const char *)bytes + done, size - done));
        if (count <= 0) {
            writer->failure = count < 0 ? errno : ENOSPC;
            break;
        }
        done += (size_t)count;
        writer->bytes += (uint64_t)count;
    }
    return !writer->failure || report_failure(writer, error);
}

ProfileWriter *profile_writer_new(int fd, const char *path, GError **error)
{
    g_autoptr(ProfileWriter) writer = g_new0(ProfileWriter, 1);
    writer->fd = fd;
    writer->path = g_strdup(path);
    writer->catalogs = (OpenChunk){CHUNK_CATALOGS, g_byte_array_new()};
    writer->batches = (OpenChunk){CHUNK_BATCHES, g_byte_array_new()};
    writer->codec = batch_codec_new();
    writer->compressor = ZSTD_createCCtx();
    if (!writer->compressor)
        g_error("out of memory");
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);

    ProfileHeader header = {PROFILE_MAGIC, GUINT32_TO_LE(PROFILE_VERSION),
                            GUINT32_TO_LE(~PROFILE_VERSION)};
    return write_all(writer, &header, sizeof(header), error) ? g_steal_pointer(&writer) : NULL;
}

static bool write_chunk(ProfileWriter *writer, OpenChunk *chunk, GError **error)
{
    if (!chunk->content->len)
        return true;
    size_t least = chunk_least_stored_bytes(chunk->content->len, chunk->records);
    size_t room = MAX(ZSTD_compressBound(chunk->content->len), least);
    g_autofree ChunkHeader *header = g_malloc0(sizeof(*header) + room);
    size_t size = ZSTD_compress2(writer->compressor, header + 1, room, chunk->content->data,
                                 chunk->content->len);
    if (ZSTD_isError(size))
        return error_set(error, ERROR_FAILED, "cannot compress the profile: %s",
                         ZSTD_getErrorName(size));
    if (size < least) {
        memset((char *)(header + 1) + size, 0, least - size);
        size = least;
    }
    memcpy(header->tag, chunk->tag, sizeof(header->tag));
    header->stored_bytes = GUINT32_TO_LE((uint32_t)size);
    g_byte_array_set_size(chunk->content, 0);
    chunk->records = 0;
    return write_all(writer, header, sizeof(*header) + size, error);
}

bool profile_writer_flush(ProfileWriter *writer, GError **error)
{
    return write_chunk(writer, &writer->catalogs, error) &&
           write_chunk(writer, &writer->batches, error);
}

static bool append(ProfileWriter *writer, OpenChunk *chunk, const ProtobufCMessage *message,
                   size_t records, GError **error)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    if (size > MESSAGE_MAX_BYTES)
        return error_set(error, ERROR_LIMIT, "a part of the profile has %zu bytes; the limit is %u",
                         size, MESSAGE_MAX_BYTES);
    message_append(chunk->content, message);
    chunk->records += records;
    bool full = MAX(chunk->content->len, chunk->records) >= CHUNK_TARGET_BYTES;
    return !full || profile_writer_flush(writer, error);
}

static bool store_catalog(void *context, const Np__Catalog *catalog, GError **error)
{
    ProfileWriter *writer = context;
    Np__Catalog stored = *catalog;
    if (catalog->end) {
        message_free(writer->end);
        writer->end = message_copy(&catalog->end->base);
        stored.end = NULL;
    }
    return append(writer, &writer->catalogs, &stored.base, 0, error);
}

static bool store_batch(void *context, const Batch *batch, GError **error)
{
    ProfileWriter *writer = context;
    Batch stored = *batch;
    g_autofree Np__Event **events = g_new(Np__Event *, batch->count[RECORD_EVENT]);
    stored.events = events;
    stored.count[RECORD_EVENT] = 0;
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++) {
        if (batch->events[i]->what_case != NP__EVENT__WHAT_SAVED_STACK)
            events[stored.count[RECORD_EVENT]++] = batch->events[i];
    }
    Np__Batch *message = batch_codec_encode(writer->codec, &stored);
    if (message->touches)
        message->touches->stack_top = NULL;
    return append(writer, &writer->batches, &message->base, batch_records(&stored), error);
}

RecordSink profile_writer_sink(ProfileWriter *writer)
{
    return (RecordSink){store_catalog, store_batch, writer};
}

uint64_t profile_writer_bytes(const ProfileWriter *writer)
{
    return writer->bytes;
}

int profile_writer_fd(const ProfileWriter *writer)
{
    return writer->fd;
}

bool profile_writer_copy_chunks(ProfileWriter *writer, int source, uint64_t begin, uint64_t end,
                                GError **error)
{
    g_autofree char *buffer = g_malloc(CHUNK_TARGET_BYTES);
    bool succeeded = profile_writer_flush(writer, error);
    for (ssize_t count; succeeded && begin < end; begin += (uint64_t)count) {
        count = pread(source, buffer, MIN(end - begin, CHUNK_TARGET_BYTES), (off_t)begin);
        succeeded = count > 0 ? write_all(writer, buffer, (size_t)count, error)
                              : error_set(error, ERROR_IO, "cannot read %s back", writer->path);
    }
    return succeeded;
}

bool profile_writer_close(ProfileWriter *writer, GError **error)
{
    if (!profile_writer_flush(writer, error))
        return false;
    Np__Catalog last = NP__CATALOG__INIT;
    last.end = writer->end;
    if (last.end && !(append(writer, &writer->catalogs, &last.base, 0, error) &&
                      profile_writer_flush(writer, error)))
        return false;
    if (close(g_steal_fd(&writer->fd)) != 0 && !writer->failure)
        writer->failure = errno;
    return !writer->failure || report_failure(writer, error);
}

void profile_writer_free(ProfileWriter *writer)
{
    if (!writer)
        return;
    owned_fd_close(&writer->fd);
    g_free(writer->path);
    message_free(writer->end);
    g_byte_array_unref(writer->catalogs.content);
    g_byte_array_unref(writer->batches.content);
    batch_codec_free(writer->codec);
    ZSTD_freeCCtx(writer->compressor);
    g_free(writer);
}
