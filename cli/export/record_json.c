#include "cli/export/record_json.h"

#include "proto/message.h"
#include "proto/record_table.h"

static void add_fields(json_object *object, const ProtobufCMessage *message);

static size_t element_size(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    default:
        return sizeof(uint32_t);
    }
}

static json_object *text_json(char *owned)
{
    g_autofree char *text = owned;
    return json_object_new_string(text);
}

static json_object *bytes_json(const ProtobufCBinaryData *bytes)
{
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < bytes->len; i++)
        g_string_append_printf(hex, "%02x", bytes->data[i]);
    return text_json(g_string_free(hex, false));
}

static json_object *enum_json(const ProtobufCEnumDescriptor *type, int number)
{
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value(type, number);
    return value ? text_json(g_ascii_strdown(value->name, -1)) : json_object_new_int(number);
}

static json_object *message_json(const ProtobufCMessage *message)
{
    json_object *object = json_object_new_object();
    add_fields(object, message);
    return object;
}

/* Covers the types that the schema uses. */
static json_object *element_json(const ProtobufCFieldDescriptor *field, const void *at)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_UINT32:
        return json_object_new_uint64(*(const uint32_t *)at);
    case PROTOBUF_C_TYPE_UINT64:
        return json_object_new_uint64(*(const uint64_t *)at);
    case PROTOBUF_C_TYPE_SINT32:
        return json_object_new_int(*(const int32_t *)at);
    case PROTOBUF_C_TYPE_BOOL:
        return json_object_new_boolean(*(const protobuf_c_boolean *)at);
    case PROTOBUF_C_TYPE_ENUM:
        return enum_json(field->descriptor, *(const int *)at);
    case PROTOBUF_C_TYPE_STRING:
        return text_json(g_utf8_make_valid(*(char *const *)at, -1));
    case PROTOBUF_C_TYPE_BYTES:
        return bytes_json(at);
    case PROTOBUF_C_TYPE_MESSAGE:
        return message_json(*(ProtobufCMessage *const *)at);
    default:
        return NULL;
    }
}

/* The chosen member of a oneof names the record, and its fields join the others. */
static void add_fields(json_object *object, const ProtobufCMessage *message)
{
    for (size_t i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        void *first;
        size_t count = message_field_values(message, field, &first);
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            json_object *list = json_object_new_array();
            for (size_t n = 0; n < count; n++)
                json_object_array_add(
                    list, element_json(field, (char *)first + n * element_size(field->type)));
            json_object_object_add(object, field->name, list);
        } else if (count && (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)) {
            json_object_object_add(object, "record", json_object_new_string(field->name));
            add_fields(object, *(ProtobufCMessage *const *)first);
        } else if (count) {
            json_object_object_add(object, field->name, element_json(field, first));
        }
    }
}

static json_object *record_new(const char *kind)
{
    json_object *record = json_object_new_object();
    json_object_object_add(record, "record", text_json(g_ascii_strdown(kind, -1)));
    return record;
}

static void take_message(const ProtobufCMessage *message, RecordJsonFn *take, void *context)
{
    json_object *record = record_new(message->descriptor->short_name);
    add_fields(record, message);
    take(context, record);
    json_object_put(record);
}

void record_json_catalog(const Np__Catalog *catalog, RecordJsonFn *take, void *context)
{
    for (size_t i = 0; i < np__catalog__descriptor.n_fields; i++) {
        void *first;
        size_t count =
            message_field_values(&catalog->base, &np__catalog__descriptor.fields[i], &first);
        for (size_t n = 0; n < count; n++)
            take_message(((ProtobufCMessage *const *)first)[n], take, context);
    }
}

static void take_row(const RecordTable *table, const void *row, RecordJsonFn *take, void *context)
{
    json_object *record = record_new(table->name);
    for (const Field *field = table->fields; field < table->fields + table->field_count; field++) {
        if (g_str_equal(field->name, "stack_top"))
            continue; /* never stored */
        uint64_t value = field_value(field, row);
        bool unknown = (g_str_equal(field->name, "node") && value == NODE_UNKNOWN) ||
                       (g_str_equal(field->name, "cpu") && value == CPU_UNKNOWN);
        json_object_object_add(record, field->name, unknown ? NULL : json_object_new_uint64(value));
    }
    take(context, record);
    json_object_put(record);
}

void record_json_batch(const Batch *batch, RecordJsonFn *take, void *context)
{
    for (BatchCursor run = {0}; batch_next_run(batch, &run);) {
        const char *rows = batch->rows[run.kind];
        for (size_t i = run.begin; i < run.end; i++) {
            if (run.kind == RECORD_EVENT)
                take_message(&batch->events[i]->base, take, context);
            else
                take_row(record_table_for(run.kind), rows + i * record_size(run.kind), take,
                         context);
        }
    }
}
