/* The JSON writer. It appends to a Text as it is called, so it holds no tree.
 *
 * Each member of the outermost object has a line, and so has each item of an array directly inside
 * it. Anything deeper stays on its line. `key` is NULL for the outermost value and inside arrays.
 */
#ifndef RWC_BASE_JSON_H
#define RWC_BASE_JSON_H

#include "base/text.h"

/* Ready to use as `(JsonWriter){.text = text}`. */
typedef struct JsonWriter {
    Text *text;
    int depth;        /* How many objects and arrays are open. */
    int lined_depth;  /* How many of those, from the outermost, have a line for each item. */
    bool needs_comma; /* The innermost has an item already. */
    /* The strings are text and not names, so a real U+FFFD stays as it is. */
    bool holds_text;
} JsonWriter;

void json_begin_object(JsonWriter *json, const char *key);
void json_end_object(JsonWriter *json);
void json_begin_array(JsonWriter *json, const char *key);
void json_end_array(JsonWriter *json);

/* Any bytes as a string, or null for NULL. A byte that is not valid UTF-8 becomes U+FFFD and two
 * hex digits. So does each byte of a real U+FFFD, which lets a reader recover a model's name. */
void json_add_string(JsonWriter *json, const char *key, const char *string);
void json_add_unsigned(JsonWriter *json, const char *key, uint64_t number);
void json_add_bool(JsonWriter *json, const char *key, bool value);
/* A value that is already spelled as JSON, such as "null" or "-0.5". */
void json_add_literal(JsonWriter *json, const char *key, const char *literal);

#endif
