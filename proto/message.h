/* Packs, copies and unpacks protobuf messages, within a limit on memory. */
#pragma once

#include <glib.h>
#include <protobuf-c/protobuf-c.h>

#define MESSAGE_MAX_BYTES (UINT32_C(16) << 20)
#define MESSAGE_PREFIX_BYTES 4

/* Appends the message's length, as 32 bits little-endian, and then the message. */
void message_append(GByteArray *buffer, const ProtobufCMessage *message);
uint32_t message_read_prefix(const uint8_t *bytes);

/* A deep copy, for message_free(). */
void *message_copy(const ProtobufCMessage *message);
void message_free(void *message);

/* Returns how many values a field has, and where the first is. */
size_t message_field_values(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                            void **first);

/* Holds one unpacked message at a time. */
typedef struct MessageArena MessageArena;

MessageArena *message_arena_new(void);

/* NULL for bytes that are no such message, or that would unpack to over 256 MiB. */
void *message_arena_unpack(MessageArena *arena, const ProtobufCMessageDescriptor *type,
                           const uint8_t *bytes, size_t size);

void message_arena_free(MessageArena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MessageArena, message_arena_free)
