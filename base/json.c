#include "base/json.h"

#include <math.h>

static json_object *put(json_object *row, const char *key, json_object *value)
{
    json_object_object_add_ex(row, key, value, JSON_C_OBJECT_ADD_CONSTANT_KEY);
    return value;
}

static json_object *new_number(double number)
{
    if (!isfinite(number))
        return NULL;
    if (number == floor(number) && fabs(number) < 0x1p63)
        return json_object_new_int64((int64_t)number);
    json_object *value = json_object_new_double(number);
    json_object_set_serializer(value, json_object_double_to_json_string, (void *)"%.10g", NULL);
    return value;
}

static json_object *new_text(const char *text)
{
    g_autofree char *valid =
        text && !g_utf8_validate(text, -1, NULL) ? g_utf8_make_valid(text, -1) : NULL;
    return text ? json_object_new_string(valid ? valid : text) : NULL;
}

void put_text(json_object *row, const char *key, const char *text)
{
    put(row, key, new_text(text));
}

void put_number(json_object *row, const char *key, double number)
{
    put(row, key, new_number(number));
}

void put_flag(json_object *row, const char *key, bool flag)
{
    put(row, key, json_object_new_boolean(flag));
}

void put_seconds(json_object *row, const char *key, double ns)
{
    put_number(row, key, ns / 1e9);
}

json_object *put_list(json_object *row, const char *key)
{
    return put(row, key, json_object_new_array_ext(4));
}

json_object *put_object(json_object *row, const char *key)
{
    return put(row, key, json_object_new_object());
}

json_object *append_object(json_object *list)
{
    json_object *object = json_object_new_object();
    json_object_array_add(list, object);
    return object;
}

void append_number(json_object *list, double number)
{
    json_object_array_add(list, new_number(number));
}

void append_text(json_object *list, const char *text)
{
    json_object_array_add(list, new_text(text));
}
