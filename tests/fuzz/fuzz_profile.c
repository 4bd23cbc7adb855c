/* The profile reader, and the analysis and views behind it. No mutation gets past a checksum, so
 * an input that is no profile is wrapped into one: its first two bytes say how much of the rest
 * is the content of a chunk of catalogs, and what remains is that of a chunk of batches. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "analysis/load.h"
#include "cli/views/view.h"
#include "proto/profile_format.h"
#include "symbolize/classify.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void append_chunk(GByteArray *file, const char *tag, const uint8_t *content, size_t size)
{
    if (!size)
        return;
    size_t room = ZSTD_compressBound(size);
    g_autofree uint8_t *frame = g_malloc0(room);
    ZSTD_compress(frame, room, content, size, -5);
    ChunkHeader header = {.stored_bytes = (uint32_t)room};
    memcpy(header.tag, tag, sizeof(header.tag));
    g_byte_array_append(file, (const uint8_t *)&header, sizeof(header));
    g_byte_array_append(file, frame, room);
}

static GByteArray *as_profile(const uint8_t *data, size_t size)
{
    GByteArray *file = g_byte_array_new();
    if (size < 2 || memcmp(data, PROFILE_MAGIC, 2) == 0)
        return g_byte_array_append(file, data, size);
    size_t catalog_bytes = MIN(data[0] | (size_t)data[1] << 8, size - 2);
    ProfileHeader header = {PROFILE_MAGIC, PROFILE_VERSION, ~PROFILE_VERSION};
    g_byte_array_append(file, (const uint8_t *)&header, sizeof(header));
    append_chunk(file, CHUNK_CATALOGS, data + 2, catalog_bytes);
    append_chunk(file, CHUNK_BATCHES, data + 2 + catalog_bytes, size - 2 - catalog_bytes);
    return file;
}

static void show_a_view(const Model *model, size_t choice)
{
    size_t count = 1;
    while (views[count])
        count++;
    const View *view = views[choice % count];
    g_autoptr(Result) result = view_build(view, model);
    FILE *out = fopen("/dev/null", "w");
    g_assert(out);
    view_write(view, result, FORMAT_TEXT, out);
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GByteArray) file = as_profile(data, size);
    int fd = memfd_create("profile", 0);
    if (write(fd, file->data, file->len) != (ssize_t)file->len)
        g_error("cannot write the input");
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(Model) model = model_load(
        &(AnalysisOptions){.details = DETAIL_ALL, .classify = classify_sink}, &path, 1, NULL, NULL);
    close(fd);
    if (model)
        show_a_view(model, size ? size + data[size - 1] : 0);
    return 0;
}
