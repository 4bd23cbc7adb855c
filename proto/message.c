#include "proto/message.h"

#include <stdalign.h>
#include <string.h>

#define ARENA_CHUNK_BYTES ((size_t)256 << 10)
#define ARENA_MAX_BYTES ((size_t)256 << 20)

/* Honest messages grow less than this when unpacked. One that repeats a field, which protobuf-c
 * merges in quadratic time, grows more. */
#define MAX_GROWTH 256

struct MessageArena {
    GPtrArray *chunks; /* beyond the first, which is kept */
    char *next;
    size_t room;
    size_t budget;
    alignas(max_align_t) char first[ARENA_CHUNK_BYTES];
};

void message_append(GByteArray *buffer, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint32_t prefix = GUINT32_TO_LE((uint32_t)size);
    g_byte_array_append(buffer, (const uint8_t *)&prefix, sizeof(prefix));
    g_byte_array_set_size(buffer, buffer->len + size);
    protobuf_c_message_pack(message, buffer->data + buffer->len - size);
}

uint32_t message_read_prefix(const uint8_t *bytes)
{
    uint32_t prefix;
    memcpy(&prefix, bytes, sizeof(prefix));
    return GUINT32_FROM_LE(prefix);
}

void *message_copy(const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    protobuf_c_message_pack(message, bytes);
    void *copy = protobuf_c_message_unpack(message->descriptor, NULL, size, bytes);
    if (!copy)
        g_error("out of memory");
    return copy;
}

void message_free(void *message)
{
    if (message)
        protobuf_c_message_free_unpacked(message, NULL);
}

size_t message_field_values(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                            void **first)
{
    *first = G_STRUCT_MEMBER_P(message, field->offset);
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *first = *(void **)*first;
        return G_STRUCT_MEMBER(size_t, message, field->quantifier_offset);
    }
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) == field->id;
    return field->type != PROTOBUF_C_TYPE_MESSAGE || *(void **)*first;
}

MessageArena *message_arena_new(void)
{
    MessageArena *arena = g_new(MessageArena, 1);
    arena->chunks = g_ptr_array_new_with_free_func(g_free);
    return arena;
}

static void *arena_take(void *context, size_t size)
{
    MessageArena *arena = context;
    size = (size + alignof(max_align_t) - 1) & -alignof(max_align_t);
    if (size > arena->budget)
        return NULL;
    arena->budget -= size;
    if (size > arena->room) {
        size_t chunk_bytes = MAX(size, ARENA_CHUNK_BYTES);
        char *chunk = g_try_malloc(chunk_bytes);
        if (!chunk)
            return NULL;
        g_ptr_array_add(arena->chunks, chunk);
        arena->next = chunk;
        arena->room = chunk_bytes;
    }
    arena->next += size;
    arena->room -= size;
    return arena->next - size;
}

static void arena_keep(void *context G_GNUC_UNUSED, void *memory G_GNUC_UNUSED)
{
}

void *message_arena_unpack(MessageArena *arena, const ProtobufCMessageDescriptor *type,
                           const uint8_t *bytes, size_t size)
{
    g_ptr_array_set_size(arena->chunks, 0);
    arena->next = arena->first;
    arena->room = sizeof(arena->first);
    arena->budget = MIN(ARENA_MAX_BYTES, (size + 16) * MAX_GROWTH);
    ProtobufCAllocator allocator = {arena_take, arena_keep, arena};
    return protobuf_c_message_unpack(type, &allocator, size, bytes);
}

void message_arena_free(MessageArena *arena)
{
    if (!arena)
        return;
    g_ptr_array_unref(arena->chunks);
    g_free(arena);
}
