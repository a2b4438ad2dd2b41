/* JSON by way of Jansson. Its values are outside any context, so nothing here fails while one is
 * held: a lack of memory gives NULL, which Jansson's json_pack and these functions pass on, and
 * which text_add_json turns into a failure. */
#ifndef RWC_API_JSON_H
#define RWC_API_JSON_H

#include <jansson.h>

#include "base/text.h"

/* Any bytes as a string, or null for NULL. A byte that is not valid UTF-8 becomes U+FFFD and two
 * hex digits. So does each byte of a real U+FFFD, which lets a reader recover the name. */
json_t *name_to_json(const char *name);
/* Takes both values, and returns the array. */
json_t *append_to_json(json_t *array, json_t *item);
/* Takes the value, and adds it on one line. */
void text_add_json(Text *text, json_t *value);
/* The same for the item at `index` of an array that has a line for each. */
void text_add_json_row(Text *text, size_t index, json_t *value);

#endif
