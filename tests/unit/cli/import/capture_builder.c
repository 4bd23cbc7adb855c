#include "tests/unit/cli/import/capture_builder.h"

#include <string.h>
#include <zstd.h>

enum { HEADER_BYTES = 104, IBS_TYPE = 11 };

static void put(GByteArray *bytes, uint64_t number, size_t size)
{
    g_byte_array_append(bytes, (const guint8 *)&number, size);
}

static void put_string(GByteArray *bytes, const char *text)
{
    char padded[64] = {0};
    g_strlcpy(padded, text, sizeof padded);
    put(bytes, sizeof padded, 4);
    g_byte_array_append(bytes, (const guint8 *)padded, sizeof padded);
}

static void put_all(GByteArray *bytes, GByteArray *part)
{
    g_byte_array_append(bytes, part->data, part->len);
    g_byte_array_unref(part);
}

static void put_record_header(GByteArray *bytes, uint32_t type, size_t body_bytes)
{
    put(bytes, type, 6);
    put(bytes, 8 + body_bytes, 2);
}

CaptureBuilder *capture_builder_new(bool ibs)
{
    static const uint64_t intel_configs[] = {0x8203, 0x1cd, 0x2cd};
    CaptureBuilder *builder = g_new0(CaptureBuilder, 1);
    builder->architecture = "x86_64";
    builder->data = g_byte_array_new();
    builder->event_count = ibs ? 1 : 3;
    for (size_t i = 0; i < builder->event_count; i++)
        builder->events[i] = (struct perf_event_attr){
            .size = sizeof(struct perf_event_attr),
            .type = ibs ? IBS_TYPE : PERF_TYPE_RAW,
            .config = ibs ? 0 : intel_configs[i],
            .config1 = i == 1 ? 31 : 0,
            .precise_ip = ibs ? 0 : 2,
            .freq = 1,
            .sample_freq = 4000,
            .sample_id_all = 1,
            .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                           PERF_SAMPLE_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
                           PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_STRUCT |
                           PERF_SAMPLE_PHYS_ADDR | (ibs ? PERF_SAMPLE_RAW : 0),
        };
    return builder;
}

void capture_builder_add_sample(CaptureBuilder *builder, size_t event, RecordFields fields)
{
    fields.id = 100 + event;
    fields.pid = fields.tid = fields.pid ? fields.pid : BUILT_PID;
    fields.misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP;
    put_all(builder->data, build_sample(&builder->events[event], &fields));
}

void capture_builder_add_record(CaptureBuilder *builder, uint32_t type, const void *body,
                                size_t size, const char *text, uint64_t time_ns)
{
    RecordFields fields = {PERF_RECORD_MISC_USER, .id = time_ns ? 100 : 0, .time_ns = time_ns};
    put_all(builder->data, build_side_band(&builder->events[0], type, body, size, text, &fields));
}

void capture_builder_end_round(CaptureBuilder *builder)
{
    put_record_header(builder->data, 68, 0);
}

void capture_builder_compress(CaptureBuilder *builder, size_t piece_bytes)
{
    size_t size = ZSTD_compressBound(builder->data->len);
    g_autofree uint8_t *packed = g_malloc(size);
    size = ZSTD_compress(packed, size, builder->data->data, builder->data->len, 1);
    g_byte_array_set_size(builder->data, 0);
    for (size_t done = 0; done < size; done += piece_bytes) {
        put_record_header(builder->data, 81, MIN(piece_bytes, size - done));
        g_byte_array_append(builder->data, packed + done, MIN(piece_bytes, size - done));
    }
}

static void put_nodes(GByteArray *section, bool as_blocks)
{
    static const struct {
        uint32_t id;
        const char *cpus;
        uint64_t blocks;
    } nodes[] = {{0, "0", 0xff}, {2, "1", 0xff00}, {3, "", 0xff8000}};
    put(section, G_N_ELEMENTS(nodes), as_blocks ? 8 : 4);
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++) {
        put(section, nodes[i].id, as_blocks ? 8 : 4);
        put(section, as_blocks ? 24 : 1 << 20, 8);
        put(section, 24, 8);
        if (as_blocks)
            put(section, nodes[i].blocks, 8);
        else
            put_string(section, nodes[i].cpus);
    }
}

static GByteArray *make_section(const CaptureBuilder *builder, int feature)
{
    GByteArray *section = g_byte_array_new();
    if (feature == 6)
        put_string(section, builder->architecture);
    for (int lists = 0; feature == 13 && lists < 2; lists++) {
        put(section, 2, 4);
        put_string(section, "0");
        put_string(section, "1");
    }
    if (feature == 16) {
        put(section, 1, 4);
        put(section, IBS_TYPE, 4);
        put_string(section, "ibs_op");
    }
    if (feature == 22) {
        put(section, 1, 8);
        put(section, BUILT_BLOCK_BYTES, 8);
    }
    if (feature == 14 || feature == 22)
        put_nodes(section, feature == 22);
    return section;
}

GBytes *capture_builder_file(const CaptureBuilder *builder)
{
    const uint64_t features =
        builder->without_sections ? 0 : 1 << 6 | 1 << 13 | 1 << 14 | 1 << 16 | 1 << 22;
    size_t count = builder->event_count, entry_bytes = sizeof builder->events[0] + 16;
    size_t events_at = HEADER_BYTES + 8 * count, data_at = events_at + count * entry_bytes;
    const uint64_t header[HEADER_BYTES / 8] = {
        0x32454c4946524550,
        HEADER_BYTES,
        entry_bytes,
        events_at,
        count * entry_bytes,
        data_at,
        builder->data->len,
        0,
        0,
        features,
    };
    GByteArray *file = g_byte_array_append(g_byte_array_new(), (guint8 *)header, sizeof header);
    for (size_t i = 0; i < count; i++)
        put(file, 100 + i, 8);
    for (size_t i = 0; i < count; i++) {
        g_byte_array_append(file, (const guint8 *)&builder->events[i], sizeof builder->events[i]);
        put(file, HEADER_BYTES + 8 * i, 8);
        put(file, 8, 8);
    }
    g_byte_array_append(file, builder->data->data, builder->data->len);

    GByteArray *sections = g_byte_array_new();
    size_t sections_at = file->len + 16 * __builtin_popcountll(features);
    for (int feature = 0; feature < 64; feature++) {
        if (!(features >> feature & 1))
            continue;
        GByteArray *section = make_section(builder, feature);
        put(file, sections_at + sections->len, 8);
        put(file, section->len, 8);
        put_all(sections, section);
    }
    put_all(file, sections);
    return g_byte_array_free_to_bytes(file);
}

void capture_builder_free(CaptureBuilder *builder)
{
    g_byte_array_unref(builder->data);
    g_free(builder);
}
