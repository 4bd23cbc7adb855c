#include "cli/import/perf_file.h"

#include "base/error.h"
#include "cli/import/record_stream.h"
#include "collector/sampler/event_format.h"

enum {
    PIPE_HEADER_BYTES = 16,
    SECTION_BYTES = 16,
    MOST_EVENT_IDS = 1 << 22,
    MOST_BUILD_IDS = 1 << 16,
    BUILD_ID_HAS_SIZE = 1 << 15,
    BUILD_ID_BYTES = 20,
};

struct PerfFile {
    GBytes *contents;
    ByteReader data;
    ByteReader features[FEATURE_COUNT];
    GArray *events;          /* of struct perf_event_attr */
    GHashTable *event_of_id; /* to 1 + the index */
    uint64_t id_count;
    GHashTable *build_ids;
    uint64_t sample_count;
    bool cut;
};

typedef struct {
    PerfFile *file;
    const PerfFileVisitor *visitor;
} PerfReading;

static bool add_event(PerfFile *file, ByteReader attr_bytes, ByteReader ids, GError **error)
{
    if (attr_bytes.left < PERF_ATTR_SIZE_VER0 || ids.overrun)
        return error_set(error, ERROR_DAMAGED, "has a damaged list of events.");
    file->id_count += ids.left / 8;
    if (file->events->len == EVENT_FORMAT_LIMIT || file->id_count > MOST_EVENT_IDS)
        return error_set(error, ERROR_LIMIT,
                         "has over %d events, or over %d copies of them.\n"
                         "  Record only the memory events.",
                         EVENT_FORMAT_LIMIT, MOST_EVENT_IDS);
    struct perf_event_attr attr = {0};
    memcpy(&attr, attr_bytes.next, MIN(attr_bytes.left, sizeof attr));
    g_array_append_val(file->events, attr);
    while (ids.left >= 8)
        g_hash_table_insert(file->event_of_id, GSIZE_TO_POINTER(byte_reader_number(&ids, 8)),
                            GUINT_TO_POINTER(file->events->len));
    return true;
}

static void add_build_id(PerfFile *file, struct perf_event_header header, ByteReader record)
{
    byte_reader_take(&record, sizeof header + 4);
    ByteReader id = byte_reader_take(&record, BUILD_ID_BYTES);
    size_t size = byte_reader_number(&record, 4) & 0xff;
    if (record.overrun || g_hash_table_size(file->build_ids) == MOST_BUILD_IDS)
        return;
    /* Before it had a size, perf padded the 16-byte kind with zeros. */
    if (!(header.misc & BUILD_ID_HAS_SIZE))
        size = memcmp(id.next + 16, "\0\0\0", 4) == 0 ? 16 : BUILD_ID_BYTES;
    g_hash_table_insert(file->build_ids, byte_reader_text(record),
                        g_bytes_new(id.next, MIN(size, BUILD_ID_BYTES)));
}

static bool take_build_id(void *context, struct perf_event_header header, ByteReader record,
                          GError **error G_GNUC_UNUSED)
{
    add_build_id(context, header, record);
    return true;
}

/* A pipe has as records what a file has in its header. */
static bool take_pipe_header(void *context, struct perf_event_header header, ByteReader record,
                             GError **error)
{
    PerfFile *file = context;
    if (header.type == PERF_FILE_BUILD_ID)
        add_build_id(file, header, record);
    byte_reader_take(&record, sizeof header);
    if (header.type == PERF_FILE_ATTR) {
        ByteReader size = byte_reader_slice(record, offsetof(struct perf_event_attr, size), 4);
        ByteReader attr = byte_reader_take(&record, byte_reader_number(&size, 4));
        return add_event(file, attr, record, error);
    }
    if (header.type == PERF_FILE_FEATURE) {
        uint64_t feature = byte_reader_number(&record, 8);
        if (feature < FEATURE_COUNT)
            file->features[feature] = record;
    }
    return true;
}

static ByteReader read_section(ByteReader whole, ByteReader *place)
{
    uint64_t offset = byte_reader_number(place, 8);
    uint64_t size = byte_reader_number(place, 8);
    return place->overrun ? *place : byte_reader_slice(whole, offset, size);
}

static bool read_events(PerfFile *file, ByteReader whole, ByteReader list, uint64_t entry_bytes,
                        GError **error)
{
    if (list.overrun || entry_bytes <= SECTION_BYTES)
        return error_set(error, ERROR_DAMAGED, "has a damaged list of events.");
    while (list.left >= entry_bytes) {
        ByteReader attr = byte_reader_take(&list, entry_bytes - SECTION_BYTES);
        if (!add_event(file, attr, read_section(whole, &list), error))
            return false;
    }
    return true;
}

static void read_features(PerfFile *file, ByteReader whole, ByteReader bits, ByteReader table)
{
    for (size_t feature = 0; feature < MIN(bits.left * 8, FEATURE_COUNT); feature++) {
        if (bits.next[feature / 8] >> (feature % 8) & 1) {
            file->features[feature] = read_section(whole, &table);
            file->cut |= file->features[feature].overrun;
        }
    }
    RecordStream build_ids = {take_build_id, file};
    record_stream_read(&build_ids, file->features[FEATURE_BUILD_IDS], NULL);
}

static bool read_file_header(PerfFile *file, ByteReader whole, ByteReader header, GError **error)
{
    uint64_t entry_bytes = byte_reader_number(&header, 8);
    ByteReader events = read_section(whole, &header);
    uint64_t data_offset = byte_reader_number(&header, 8);
    uint64_t data_bytes = byte_reader_number(&header, 8);
    byte_reader_take(&header, SECTION_BYTES);
    ByteReader feature_bits = byte_reader_take(&header, FEATURE_COUNT / 8);
    if (header.overrun || data_offset > whole.left)
        return error_set(error, ERROR_DAMAGED, "ends within its header.");
    if (!read_events(file, whole, events, entry_bytes, error))
        return false;

    ByteReader rest = byte_reader_slice(whole, data_offset, whole.left - data_offset);
    /* perf writes the size and the sections last, so a killed one leaves neither. */
    if (data_bytes == 0 || data_bytes > rest.left) {
        file->data = rest;
        file->cut = true;
    } else {
        file->data = byte_reader_take(&rest, data_bytes);
        read_features(file, whole, feature_bits, rest);
    }
    return true;
}

static bool read_header(PerfFile *file, GError **error)
{
    ByteReader whole = {0};
    whole.next = g_bytes_get_data(file->contents, &whole.left);
    ByteReader header = whole;
    g_autofree char *magic = byte_reader_text(byte_reader_take(&header, 8));
    uint64_t header_bytes = byte_reader_number(&header, 8);
    if (g_str_equal(magic, "2ELIFREP"))
        return error_set(error, ERROR_UNSUPPORTED,
                         "is from a big-endian machine, and only x86-64 captures can be read.");
    if (!g_str_equal(magic, "PERFILE2"))
        return error_set(error, ERROR_DAMAGED,
                         "is not a perf.data file.\n"
                         "  Make one with:  perf mem record --phys-data --sample-cpu -- COMMAND");
    if (header_bytes != PIPE_HEADER_BYTES)
        return read_file_header(file, whole, header, error);
    file->data = header;
    return record_stream_read(&(RecordStream){take_pipe_header, file}, file->data, error);
}

PerfFile *perf_file_new(GBytes *contents, GError **error)
{
    g_autoptr(PerfFile) file = g_new0(PerfFile, 1);
    file->contents = g_bytes_ref(contents);
    file->events = g_array_new(false, false, sizeof(struct perf_event_attr));
    file->event_of_id = g_hash_table_new(NULL, NULL);
    file->build_ids =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    if (!read_header(file, error))
        return NULL;
    if (file->events->len == 0) {
        error_set(error, ERROR_DAMAGED, "lists no events.");
        return NULL;
    }
    return g_steal_pointer(&file);
}

size_t perf_file_event_count(const PerfFile *file)
{
    return file->events->len;
}

const struct perf_event_attr *perf_file_event(const PerfFile *file, size_t index)
{
    return &g_array_index(file->events, struct perf_event_attr, index);
}

ByteReader perf_file_feature(const PerfFile *file, Feature feature)
{
    return file->features[feature];
}

char *perf_file_feature_text(const PerfFile *file, Feature feature)
{
    ByteReader section = file->features[feature];
    return byte_reader_string(&section);
}

GBytes *perf_file_build_id(const PerfFile *file, const char *path)
{
    return g_hash_table_lookup(file->build_ids, path);
}

/* perf sees to it that all events of a file have their id in the same place. 0 for none. */
static uint64_t find_id(const struct perf_event_attr *attr, bool is_sample, ByteReader record)
{
    const uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    uint64_t type = attr->sample_type;
    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || (!is_sample && !attr->sample_id_all))
        return 0;
    uint64_t between = type & PERF_SAMPLE_IDENTIFIER ? 0 : type & (is_sample ? before : after);
    size_t distance = 8 * (size_t)(1 + __builtin_popcountll(between));
    ByteReader id = byte_reader_slice(record, is_sample ? distance : record.left - distance, 8);
    return byte_reader_number(&id, 8);
}

static bool take_record(void *context, struct perf_event_header header, ByteReader record,
                        GError **error)
{
    const PerfReading *reading = context;
    PerfFile *file = reading->file;
    const PerfFileVisitor *visitor = reading->visitor;
    if (header.type == PERF_FILE_ROUND)
        return visitor->round(visitor->context, error);
    if (header.type >= PERF_FILE_ATTR)
        return true;

    file->sample_count += header.type == PERF_RECORD_SAMPLE;

    /* What perf makes up from /proc has the id 0, and the layout of the first event. */
    size_t event = 0;
    uint64_t id = find_id(perf_file_event(file, 0), header.type == PERF_RECORD_SAMPLE, record);
    if (id && file->events->len > 1)
        event = GPOINTER_TO_SIZE(g_hash_table_lookup(file->event_of_id, GSIZE_TO_POINTER(id))) - 1;
    return visitor->record(visitor->context, event, record.next, record.left, error);
}

bool perf_file_read(PerfFile *file, const PerfFileVisitor *visitor, GError **error)
{
    file->sample_count = 0;
    RecordStream stream = {take_record, &(PerfReading){file, visitor}, .unpack = true};
    bool done = record_stream_read(&stream, file->data, error);
    file->cut |= stream.cut;
    return done;
}

uint64_t perf_file_sample_count(const PerfFile *file)
{
    return file->sample_count;
}

bool perf_file_is_cut(const PerfFile *file)
{
    return file->cut;
}

void perf_file_free(PerfFile *file)
{
    if (!file)
        return;
    g_bytes_unref(file->contents);
    g_array_unref(file->events);
    g_hash_table_unref(file->event_of_id);
    g_hash_table_unref(file->build_ids);
    g_free(file);
}
