/* Writing JSON. Jansson escapes the strings. */
#include "base/json.h"

#include <inttypes.h>
#include <jansson.h>

#define REPLACEMENT "\xef\xbf\xbd"

static void add_as_utf8(Text *text, const char *string, bool is_text) {
    for (Bytes rest = bytes_of(string); rest.size > 0;) {
        Bytes character = {rest.data, utf8_character_size(rest)};
        if (character.size == 0 || (!is_text && bytes_is(character, REPLACEMENT))) {
            text_printf(text, REPLACEMENT "%02x", (unsigned char)*rest.data);
            character.size = 1;
        } else {
            text_add_bytes(text, character);
        }
        rest = (Bytes){rest.data + character.size, rest.size - character.size};
    }
}

/* JSON lets hidden characters from DEL on stand as they are, but a terminal may obey them. */
static void add_visibly(Text *text, Bytes utf8) {
    while (utf8.size > 0) {
        Bytes character = {utf8.data, utf8_character_size(utf8)};
        uint32_t code = utf8_code_point(character);
        if (!code_point_is_hidden(code))
            text_add_bytes(text, character);
        else if (code > 0xFFFF)
            text_printf(text, "\\u%04X\\u%04X", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
        else
            text_printf(text, "\\u%04X", code);
        utf8 = (Bytes){utf8.data + character.size, utf8.size - character.size};
    }
}

static void add_escaped(Text *text, const char *string, bool is_text) {
    Text utf8 = {.context = text->context};
    add_as_utf8(&utf8, string, is_text);
    size_t room = size_multiply(text->context, utf8.size + 1, strlen("\\u0000"));
    char *quoted = heap_alloc(text->context, room);
    /* Jansson's value is outside the context, so nothing may fail while it is held. */
    json_t *value = json_string_nocheck(text_string(&utf8));
    size_t size = value ? json_dumpb(value, quoted, room, JSON_ENCODE_ANY) : 0;
    json_decref(value);
    text_free(&utf8);
    if (size == 0)
        context_out_of_memory(text->context);
    add_visibly(text, (Bytes){quoted, size});
    heap_free(text->context, quoted);
}

/* Keys and most names have nothing to escape, and so cost no allocation. */
static void add_quoted(const JsonWriter *json, const char *string) {
    const char *end = string;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (*end)
        add_escaped(json->text, string, json->holds_text);
    else
        text_printf(json->text, "\"%s\"", string);
}

static void begin_value(JsonWriter *json, const char *key) {
    text_add(json->text, json->needs_comma ? "," : "");
    if (json->depth > 0 && json->depth == json->lined_depth)
        text_printf(json->text, "\n%*s", 2 * json->depth, "");
    else if (json->needs_comma)
        text_add(json->text, " ");
    if (key) {
        add_quoted(json, key);
        text_add(json->text, ": ");
    }
    json->needs_comma = true;
}

static void begin_container(JsonWriter *json, const char *key, const char *bracket, bool lined) {
    json_add_literal(json, key, bracket);
    json->depth++;
    if (lined)
        json->lined_depth = json->depth;
    json->needs_comma = false;
}

static void end_container(JsonWriter *json, const char *bracket) {
    json->depth--;
    if (json->lined_depth > json->depth) {
        json->lined_depth = json->depth;
        text_printf(json->text, "\n%*s", 2 * json->depth, "");
    }
    text_add(json->text, bracket);
    text_add(json->text, json->depth == 0 ? "\n" : "");
    json->needs_comma = true;
}

void json_begin_object(JsonWriter *json, const char *key) {
    begin_container(json, key, "{", json->depth == 0);
}

void json_end_object(JsonWriter *json) {
    end_container(json, "}");
}

void json_begin_array(JsonWriter *json, const char *key) {
    begin_container(json, key, "[", json->depth <= 1);
}

void json_end_array(JsonWriter *json) {
    end_container(json, "]");
}

void json_add_string(JsonWriter *json, const char *key, const char *string) {
    begin_value(json, key);
    if (string)
        add_quoted(json, string);
    else
        text_add(json->text, "null");
}

void json_add_unsigned(JsonWriter *json, const char *key, uint64_t number) {
    begin_value(json, key);
    text_printf(json->text, "%" PRIu64, number);
}

void json_add_bool(JsonWriter *json, const char *key, bool value) {
    json_add_literal(json, key, value ? "true" : "false");
}

void json_add_literal(JsonWriter *json, const char *key, const char *literal) {
    begin_value(json, key);
    text_add(json->text, literal);
}
