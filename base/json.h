/* Builds JSON objects for writing. A key is not copied, so pass a literal. */
#pragma once

#include <glib.h>
#include <json-c/json.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* NULL text and numbers that are not finite become null. A whole number has no decimal point. */
void put_text(json_object *row, const char *key, const char *text);
void put_number(json_object *row, const char *key, double number);
void put_flag(json_object *row, const char *key, bool flag);
void put_seconds(json_object *row, const char *key, double ns);

/* Each returns the new, empty value, which its parent owns. */
json_object *put_list(json_object *row, const char *key);
json_object *put_object(json_object *row, const char *key);
json_object *append_object(json_object *list);

void append_number(json_object *list, double number);
void append_text(json_object *list, const char *text);
