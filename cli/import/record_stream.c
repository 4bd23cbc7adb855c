#include "cli/import/record_stream.h"

#include <zstd.h>

#include "base/error.h"

enum {
    WINDOW_BYTES = 256 << 10,
    /* Samples shrink by 5 to 10 times, and stack dumps by 50. */
    MOST_EXPANSION = 1000,
    FREE_EXPANSION_BYTES = 16 << 20,
};

/* perf compresses all records as one stream, so a record may span two compressed ones. */
typedef struct {
    ZSTD_DCtx *zstd;
    uint8_t *window;
    size_t held;
    uint64_t allowance;
} Unpacker;

typedef enum { STEP_RECORD, STEP_NEED_MORE, STEP_DAMAGED } Step;

static Step next_record(ByteReader *data, struct perf_event_header *header, ByteReader *record)
{
    if (data->left < sizeof *header)
        return STEP_NEED_MORE;
    memcpy(header, data->next, sizeof *header);
    if (header->size < sizeof *header)
        return STEP_DAMAGED;
    if (header->size > data->left)
        return STEP_NEED_MORE;
    *record = byte_reader_take(data, header->size);
    return STEP_RECORD;
}

static bool empty_window(RecordStream *stream, Unpacker *unpacker, GError **error)
{
    ByteReader data = {unpacker->window, unpacker->held}, record;
    struct perf_event_header header;
    Step step;
    while ((step = next_record(&data, &header, &record)) == STEP_RECORD) {
        if (!stream->take(stream->context, header, record, error))
            return false;
    }
    stream->cut |= step == STEP_DAMAGED;
    memmove(unpacker->window, data.next, data.left);
    unpacker->held = data.left;
    return true;
}

static bool unpack(RecordStream *stream, Unpacker *unpacker, ByteReader packed, GError **error)
{
    if (!unpacker->zstd) {
        unpacker->zstd = ZSTD_createDCtx();
        unpacker->window = g_malloc(WINDOW_BYTES);
    }
    unpacker->allowance += packed.left * MOST_EXPANSION;
    ZSTD_inBuffer input = {packed.next, packed.left};
    for (bool more = true; more && !stream->cut;) {
        ZSTD_outBuffer output = {unpacker->window, WINDOW_BYTES, unpacker->held};
        if (ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, &output, &input))) {
            stream->cut = true;
            break;
        }
        if (output.pos - unpacker->held > unpacker->allowance)
            return error_set(error, ERROR_LIMIT,
                             "unpacks to over %d times its size, which no real capture does.\n"
                             "  Record it again without -z.",
                             MOST_EXPANSION);
        unpacker->allowance -= output.pos - unpacker->held;
        unpacker->held = output.pos;
        more = input.pos < input.size || output.pos == output.size;
        if (!empty_window(stream, unpacker, error))
            return false;
    }
    return true;
}

static bool read_records(RecordStream *stream, Unpacker *unpacker, ByteReader data, GError **error)
{
    struct perf_event_header header;
    ByteReader record;
    while (!stream->cut && next_record(&data, &header, &record) == STEP_RECORD) {
        ByteReader body = byte_reader_slice(record, sizeof header, record.left - sizeof header);
        bool going = true;
        if (header.type == PERF_FILE_COMPRESSED2)
            body = byte_reader_take(&body, byte_reader_number(&body, 8));
        if (header.type == PERF_FILE_COMPRESSED || header.type == PERF_FILE_COMPRESSED2)
            going = !stream->unpack || unpack(stream, unpacker, body, error);
        else if (header.type == PERF_FILE_TRACING_DATA) /* these two have a payload after them */
            byte_reader_take(&data, byte_reader_number(&body, 4));
        else if (header.type == PERF_FILE_AUXTRACE)
            byte_reader_take(&data, byte_reader_number(&body, 8));
        else
            going = stream->take(stream->context, header, record, error);
        if (!going)
            return false;
    }
    stream->cut |= data.left || data.overrun || unpacker->held;
    return true;
}

bool record_stream_read(RecordStream *stream, ByteReader data, GError **error)
{
    Unpacker unpacker = {.allowance = FREE_EXPANSION_BYTES};
    bool done = read_records(stream, &unpacker, data, error);
    ZSTD_freeDCtx(unpacker.zstd);
    g_free(unpacker.window);
    return done;
}
