#include "proto/batch_codec.h"

#include <string.h>

#include "base/error.h"
#include "proto/column.h"
#include "proto/record_table.h"

#define PREDICTOR_COUNT (NP__COLUMN__PREDICTOR__SAME_LOCATION + 1)
#define FIRST_TABLE (RECORD_EVENT + 1)

/* Every table's message starts with its count, so any member of this union can read it. */
typedef union {
    Np__Samples samples;
    Np__Touches touches;
    Np__Blocks blocks;
    Np__PageRuns page_runs;
    Np__Marks marks;
} TableMessage;

struct BatchCodec {
    Batch batch;
    Np__Batch message;
    TableMessage tables[RECORD_KIND_COUNT];
    Np__Column columns[RECORD_KIND_COUNT][TABLE_MAX_FIELDS];
    GByteArray *storage[RECORD_KIND_COUNT]; /* planes when encoding, records when decoding */
    uint64_t values[BATCH_MAX_RECORDS + 1];
    uint32_t earlier[PREDICTOR_COUNT][BATCH_MAX_RECORDS + 1];
    bool linked[PREDICTOR_COUNT];
};

typedef struct {
    const RecordTable *table;
    char *records;
    size_t record_size;
    size_t count;
} Rows;

BatchCodec *batch_codec_new(void)
{
    BatchCodec *codec = g_new0(BatchCodec, 1);
    for (RecordKind kind = FIRST_TABLE; kind < RECORD_KIND_COUNT; kind++)
        codec->storage[kind] = g_byte_array_new();
    return codec;
}

#define FOR_EACH_WIDTH(size, ACTION) \
    switch (size) {                  \
    case 1:                          \
        ACTION(uint8_t);             \
        break;                       \
    case 2:                          \
        ACTION(uint16_t);            \
        break;                       \
    case 4:                          \
        ACTION(uint32_t);            \
        break;                       \
    default:                         \
        ACTION(uint64_t);            \
    }

static void gather(Rows rows, const Field *field, uint64_t *values)
{
    const char *at = rows.records + field->offset;
#define GATHER(Type)                                                       \
    for (size_t row = 1; row <= rows.count; row++, at += rows.record_size) \
    values[row] = *(const Type *)at
    FOR_EACH_WIDTH(field->size, GATHER)
}

static void scatter(Rows rows, const Field *field, const uint64_t *values)
{
    char *at = rows.records + field->offset;
#define SCATTER(Type)                                                      \
    for (size_t row = 1; row <= rows.count; row++, at += rows.record_size) \
    memcpy(at, &(Type){values[row]}, sizeof(Type))
    FOR_EACH_WIDTH(field->size, SCATTER)
}

static const Field *find_key(const RecordTable *table, const Field *predicted, const char *name)
{
    for (const Field *field = table->fields; field < predicted; field++) {
        if (g_str_equal(field->name, name))
            return field;
    }
    return NULL;
}

/* Returns NULL for a predictor that the field cannot have. Spoils codec->values. */
static const uint32_t *link_rows(BatchCodec *codec, Rows rows, const Field *field,
                                 Np__Column__Predictor predictor)
{
    if ((unsigned)predictor >= PREDICTOR_COUNT)
        return NULL;
    uint32_t *earlier = codec->earlier[predictor];
    if (codec->linked[predictor] || predictor == NP__COLUMN__PREDICTOR__START)
        return earlier;

    if (predictor == NP__COLUMN__PREDICTOR__PREVIOUS) {
        for (uint32_t row = 1; row <= rows.count; row++)
            earlier[row] = row - 1;
    } else {
        bool by_thread = predictor == NP__COLUMN__PREDICTOR__SAME_THREAD;
        const Field *key = find_key(rows.table, field, by_thread ? "tid" : "location");
        if (!key)
            return NULL;
        gather(rows, key, codec->values);
        column_link_rows(codec->values, rows.count, earlier);
    }
    codec->linked[predictor] = true;
    return earlier;
}

static void encode_table(BatchCodec *codec, RecordKind kind, Rows rows)
{
    TableMessage *message = &codec->tables[kind];
    protobuf_c_message_init(rows.table->type, message);
    message->marks.count = (uint32_t)rows.count;
    G_STRUCT_MEMBER(void *, &codec->message, rows.table->message_offset) = message;

    g_byte_array_set_size(codec->storage[kind],
                          rows.count * COLUMN_MAX_WIDTH * rows.table->field_count);
    uint8_t *planes = codec->storage[kind]->data;
    memset(codec->linked, 0, sizeof(codec->linked));
    for (size_t i = 0; i < rows.table->field_count; i++) {
        const Field *field = &rows.table->fields[i];
        Np__Column *column = &codec->columns[kind][i];
        const uint32_t *earlier = link_rows(codec, rows, field, field->predictor);
        gather(rows, field, codec->values);
        column_pack(column, field->predictor, codec->values, earlier, rows.count, planes);
        planes += column->planes.len;
        if (column->start || column->planes.len)
            G_STRUCT_MEMBER(Np__Column *, message, field->column_offset) = column;
    }
}

Np__Batch *batch_codec_encode(BatchCodec *codec, const Batch *batch)
{
    np__batch__init(&codec->message);
    codec->message.watermark_ns = batch->watermark_ns;
    codec->message.n_events = batch->count[RECORD_EVENT];
    codec->message.events = batch->events;
    for (RecordKind kind = FIRST_TABLE; kind < RECORD_KIND_COUNT; kind++) {
        g_assert(batch->count[kind] <= BATCH_MAX_RECORDS);
        Rows rows = {record_table_for(kind), batch->rows[kind], record_size(kind),
                     batch->count[kind]};
        if (rows.count)
            encode_table(codec, kind, rows);
    }
    return &codec->message;
}

static bool decode_table(BatchCodec *codec, RecordKind kind, const void *message, GError **error)
{
    Rows rows = {record_table_for(kind), NULL, record_size(kind),
                 G_STRUCT_MEMBER(uint32_t, message, offsetof(Np__Marks, count))};
    if (rows.count > BATCH_MAX_RECORDS)
        return error_set(error, ERROR_DAMAGED, "a batch declares %zu records, and the limit is %d",
                         rows.count, BATCH_MAX_RECORDS);
    if (!rows.count)
        return true;
    g_byte_array_set_size(codec->storage[kind], rows.count * rows.record_size);
    rows.records = memset(codec->storage[kind]->data, 0, codec->storage[kind]->len);

    memset(codec->linked, 0, sizeof(codec->linked));
    for (size_t i = 0; i < rows.table->field_count; i++) {
        const Field *field = &rows.table->fields[i];
        const Np__Column *column = G_STRUCT_MEMBER(Np__Column *, message, field->column_offset);
        if (!column)
            continue;
        const uint32_t *earlier = link_rows(codec, rows, field, column->predictor);
        if (!earlier || !column_unpack(column, earlier, rows.count, codec->values))
            return error_set(error, ERROR_DAMAGED, "the %s column of a batch is malformed",
                             field->name);
        scatter(rows, field, codec->values);
    }
    codec->batch.rows[kind] = rows.records;
    codec->batch.count[kind] = rows.count;
    return true;
}

const Batch *batch_codec_decode(BatchCodec *codec, const Np__Batch *message, GError **error)
{
    codec->batch = (Batch){.watermark_ns = message->watermark_ns};
    codec->batch.events = message->events;
    codec->batch.count[RECORD_EVENT] = message->n_events;
    for (RecordKind kind = FIRST_TABLE; kind < RECORD_KIND_COUNT; kind++) {
        const void *table =
            G_STRUCT_MEMBER(void *, message, record_table_for(kind)->message_offset);
        if (table && !decode_table(codec, kind, table, error))
            return NULL;
    }
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        if (codec->batch.count[kind] > BATCH_MAX_RECORDS ||
            !batch_is_ordered(&codec->batch, kind)) {
            error_set(error, ERROR_DAMAGED, "a batch's records are too many or out of order");
            return NULL;
        }
    }
    return &codec->batch;
}

void batch_codec_free(BatchCodec *codec)
{
    if (!codec)
        return;
    for (RecordKind kind = FIRST_TABLE; kind < RECORD_KIND_COUNT; kind++)
        g_byte_array_unref(codec->storage[kind]);
    g_free(codec);
}
