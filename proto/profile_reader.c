#include "proto/profile_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "proto/batch_codec.h"
#include "proto/profile_format.h"

struct ProfileReader {
    int fd;
    char *path;
    uint32_t version;
    uint64_t bytes;
    uint64_t intact_bytes; /* no chunk from here on is read */
    uint64_t position;
    char *damage;
    bool ended;
    GByteArray *stored;
    GByteArray *content;
    ZSTD_DCtx *decompressor;
    MessageArena *arena;
    BatchCodec *codec;
};

typedef enum { CHUNK_READ, CHUNK_CUT, CHUNK_DAMAGED, CHUNK_FAILED } ChunkResult;

static ChunkResult read_at(ProfileReader *reader, uint64_t offset, void *buffer, size_t size,
                           GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(reader->fd, (char *)buffer + done, size - done, (off_t)(offset + done)));
        if (count < 0) {
            error_set_errno(error, errno, "cannot read %s", reader->path);
            return CHUNK_FAILED;
        }
        if (count == 0)
            return CHUNK_CUT;
        done += (size_t)count;
    }
    return CHUNK_READ;
}

static bool check_header(ProfileReader *reader, GError **error)
{
    const char *path = reader->path;
    ProfileHeader header = {0};
    ChunkResult result = read_at(reader, 0, &header, sizeof(header), error);
    if (result == CHUNK_FAILED)
        return false;
    if (!reader->bytes)
        return error_set(error, ERROR_DAMAGED,
                         "%s is empty, so it is not a profile.\n"
                         "  Make one with:  numaprof record -- COMMAND",
                         path);
    if (memcmp(header.magic, "PERFILE2", sizeof(header.magic)) == 0)
        return error_set(error, ERROR_DAMAGED,
                         "%s is a capture of perf, not a profile.\n"
                         "  Convert it with:  numaprof import PERF_DATA -o FILE",
                         path);
    if (memcmp(header.magic, PROFILE_MAGIC, sizeof(header.magic)) != 0)
        return error_set(error, ERROR_DAMAGED,
                         "%s is not a numaprof profile.\n"
                         "  Make one with:  numaprof record -- COMMAND",
                         path);
    reader->version = GUINT32_FROM_LE(header.version);
    if (result == CHUNK_CUT || !reader->version || header.version != ~header.inverted_version)
        return error_set(error, ERROR_DAMAGED,
                         "the header of the profile %s is damaged.\n"
                         "  Copy the file again, or record anew.",
                         path);
    if (reader->version > PROFILE_VERSION)
        return error_set(error, ERROR_UNSUPPORTED,
                         "%s has format version %u, and this numaprof reads up to %u.\n"
                         "  Upgrade numaprof.",
                         path, reader->version, PROFILE_VERSION);
    return true;
}

static bool open_file(ProfileReader *reader, GError **error)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    reader->fd = open(reader->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (reader->fd < 0 || fstat(reader->fd, &status) != 0)
        return error_set_errno(error, errno, "cannot open %s", reader->path);
    if (S_ISDIR(status.st_mode))
        return error_set(error, ERROR_IO,
                         "%s is a folder, not a profile.\n  Name the .nprof files in it.",
                         reader->path);
    if (!S_ISREG(status.st_mode))
        return error_set(error, ERROR_IO,
                         "%s is not a regular file, and a profile is read twice.\n"
                         "  Save it to a file first.",
                         reader->path);
    reader->bytes = reader->intact_bytes = (uint64_t)status.st_size;
    return true;
}

ProfileReader *profile_reader_open(const char *path, GError **error)
{
    g_autoptr(ProfileReader) reader = g_new0(ProfileReader, 1);
    reader->path = g_strdup(path);
    reader->stored = g_byte_array_new();
    reader->content = g_byte_array_new();
    reader->arena = message_arena_new();
    reader->codec = batch_codec_new();
    reader->decompressor = ZSTD_createDCtx();
    if (!reader->decompressor)
        g_error("out of memory");
    return open_file(reader, error) && check_header(reader, error) ? g_steal_pointer(&reader)
                                                                   : NULL;
}

static bool decompress(ProfileReader *reader)
{
    const uint8_t *stored = reader->stored->data;
    size_t frame_bytes = ZSTD_findFrameCompressedSize(stored, reader->stored->len);
    if (ZSTD_isError(frame_bytes))
        return false;
    for (size_t i = frame_bytes; i < reader->stored->len; i++) {
        if (stored[i])
            return false;
    }
    /* zstd's codes for an unknown or bad size are past the limit too. */
    uint64_t size = ZSTD_getFrameContentSize(stored, frame_bytes);
    if (!size || size > CHUNK_MAX_BYTES || chunk_least_stored_bytes(size, 0) > reader->stored->len)
        return false;
    g_byte_array_set_size(reader->content, size);
    return ZSTD_decompressDCtx(reader->decompressor, reader->content->data, size, stored,
                               frame_bytes) == size;
}

static void *next_message(ProfileReader *reader, const ProtobufCMessageDescriptor *type,
                          size_t *offset)
{
    size_t left = reader->content->len - *offset;
    if (left < MESSAGE_PREFIX_BYTES)
        return NULL;
    const uint8_t *prefix = reader->content->data + *offset;
    size_t size = message_read_prefix(prefix);
    if (size > left - MESSAGE_PREFIX_BYTES || size > MESSAGE_MAX_BYTES)
        return NULL;
    *offset += MESSAGE_PREFIX_BYTES + size;
    return message_arena_unpack(reader->arena, type, prefix + MESSAGE_PREFIX_BYTES, size);
}

static ChunkResult deliver_catalogs(ProfileReader *reader, const RecordSink *sink, GError **error)
{
    for (size_t offset = 0; offset < reader->content->len;) {
        const Np__Catalog *catalog = next_message(reader, &np__catalog__descriptor, &offset);
        if (!catalog)
            return CHUNK_DAMAGED;
        reader->ended |= catalog->end != NULL;
        if (sink->catalog && !sink->catalog(sink->context, catalog, error))
            return CHUNK_FAILED;
    }
    return CHUNK_READ;
}

static ChunkResult deliver_batches(ProfileReader *reader, const RecordSink *sink, GError **error)
{
    uint64_t records = 0;
    for (size_t offset = 0; offset < reader->content->len;) {
        const Np__Batch *message = next_message(reader, &np__batch__descriptor, &offset);
        const Batch *batch = message ? batch_codec_decode(reader->codec, message, NULL) : NULL;
        if (!batch)
            return CHUNK_DAMAGED;
        records += batch_records(batch);
        if (chunk_least_stored_bytes(0, records) > reader->stored->len)
            return CHUNK_DAMAGED;
        if (!sink->batch(sink->context, batch, error))
            return CHUNK_FAILED;
    }
    return CHUNK_READ;
}

/* Reads the chunk at *offset if it is of the wanted kind, and steps over it. */
static ChunkResult read_chunk(ProfileReader *reader, uint64_t *offset, bool want_batches,
                              const RecordSink *sink, GError **error)
{
    ChunkHeader header;
    ChunkResult result = read_at(reader, *offset, &header, sizeof(header), error);
    if (result != CHUNK_READ)
        return result;
    uint32_t size = GUINT32_FROM_LE(header.stored_bytes);
    bool batches = memcmp(header.tag, CHUNK_BATCHES, sizeof(header.tag)) == 0;
    bool catalogs = memcmp(header.tag, CHUNK_CATALOGS, sizeof(header.tag)) == 0;
    if (!(batches || catalogs) || !size || size > CHUNK_MAX_BYTES)
        return CHUNK_DAMAGED;
    *offset += sizeof(header) + size;
    if (*offset > reader->bytes)
        return CHUNK_CUT;
    if (batches != want_batches)
        return CHUNK_READ;

    g_byte_array_set_size(reader->stored, size);
    result = read_at(reader, *offset - size, reader->stored->data, size, error);
    if (result != CHUNK_READ)
        return result;
    if (!decompress(reader))
        return CHUNK_DAMAGED;
    if (catalogs)
        return deliver_catalogs(reader, sink, error);
    reader->position = *offset;
    return deliver_batches(reader, sink, error);
}

static bool read_pass(ProfileReader *reader, bool batches, const RecordSink *sink, GError **error)
{
    for (uint64_t offset = sizeof(ProfileHeader); offset < reader->intact_bytes;) {
        uint64_t start = offset;
        ChunkResult result = read_chunk(reader, &offset, batches, sink, error);
        if (result == CHUNK_FAILED)
            return false;
        if (result == CHUNK_READ)
            continue;
        g_free(reader->damage);
        reader->damage =
            g_strdup_printf("it is %s after byte %" PRIu64 " of %" PRIu64,
                            result == CHUNK_CUT ? "cut off" : "damaged", start, reader->bytes);
        reader->intact_bytes = start;
        break;
    }
    return true;
}

bool profile_reader_read(ProfileReader *reader, const RecordSink *sink, GError **error)
{
    reader->position = 0;
    if ((sink->catalog || !reader->ended) && !read_pass(reader, false, sink, error))
        return false;
    return !sink->batch || read_pass(reader, true, sink, error);
}

const char *profile_reader_damage(const ProfileReader *reader)
{
    if (reader->damage)
        return reader->damage;
    return reader->ended ? NULL : "its recording was cut off, or is still going on";
}

uint32_t profile_reader_version(const ProfileReader *reader)
{
    return reader->version;
}

uint64_t profile_reader_bytes(const ProfileReader *reader)
{
    return reader->bytes;
}

uint64_t profile_reader_position(const ProfileReader *reader)
{
    return reader->position;
}

void profile_reader_free(ProfileReader *reader)
{
    if (!reader)
        return;
    owned_fd_close(&reader->fd);
    g_free(reader->path);
    g_free(reader->damage);
    g_byte_array_unref(reader->stored);
    g_byte_array_unref(reader->content);
    ZSTD_freeDCtx(reader->decompressor);
    message_arena_free(reader->arena);
    batch_codec_free(reader->codec);
    g_free(reader);
}
