/* Names as JSON strings, and JSON values as text. */
#include "api/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REPLACEMENT "\xef\xbf\xbd"
enum { ESCAPE_SIZE = sizeof REPLACEMENT - 1 + 2 };

json_t *name_to_json(const char *name) {
    if (!name)
        return json_null();
    size_t size = strlen(name);
    char *escaped = calloc(size + 1, ESCAPE_SIZE);
    if (!escaped)
        return NULL;
    char *end = escaped;
    for (size_t at = 0; at < size;) {
        Bytes character = {name + at, utf8_character_size((Bytes){name + at, size - at})};
        if (character.size == 0 || bytes_is(character, REPLACEMENT)) {
            end += snprintf(end, ESCAPE_SIZE + 1, REPLACEMENT "%02x", (unsigned char)name[at++]);
        } else {
            end = mempcpy(end, character.data, character.size);
            at += character.size;
        }
    }
    json_t *string = json_string_nocheck(escaped);
    free(escaped);
    return string;
}

json_t *append_to_json(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

typedef struct Sink {
    Text *text;
    Bytes piece;
    bool failed; /* Jansson carries on past a failure to write a key. */
} Sink;

static void add_escape(Text *text, uint32_t code) {
    if (code > 0xFFFF)
        text_printf(text, "\\u%04X\\u%04X", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
    else
        text_printf(text, "\\u%04X", code);
}

/* JSON lets hidden characters from DEL on stand as they are, but a terminal may obey them. Jansson
 * never splits a character between pieces. */
static void add_piece(void *data) {
    const Sink *sink = data;
    Bytes piece = sink->piece;
    size_t done = 0;
    for (size_t at = 0; at < piece.size; at++) {
        if ((unsigned char)piece.data[at] < 0x7F)
            continue;
        Bytes character = {piece.data + at, piece.size - at};
        character.size = utf8_character_size(character);
        if (character.size == 0 || !code_point_is_hidden(utf8_code_point(character)))
            continue;
        text_add_bytes(sink->text, (Bytes){piece.data + done, at - done});
        add_escape(sink->text, utf8_code_point(character));
        done = at + character.size;
    }
    text_add_bytes(sink->text, (Bytes){piece.data + done, piece.size - done});
}

/* A failure must not jump through Jansson. */
static int try_to_add(const char *piece, size_t size, void *data) {
    Sink *sink = data;
    sink->piece = (Bytes){piece, size};
    sink->failed |= context_try(sink->text->context, add_piece, sink) != STATUS_OK;
    return sink->failed ? -1 : 0;
}

static void add_after(Text *text, const char *prefix, json_t *value) {
    Sink sink = {.text = text};
    try_to_add(prefix, strlen(prefix), &sink);
    bool dumped = value && json_dump_callback(value, try_to_add, &sink, JSON_ENCODE_ANY) == 0;
    json_decref(value);
    if (!dumped || sink.failed)
        context_out_of_memory(text->context);
}

void text_add_json(Text *text, json_t *value) {
    add_after(text, "", value);
}

void text_add_json_row(Text *text, size_t index, json_t *value) {
    add_after(text, index > 0 ? ",\n    " : "\n    ", value);
}
