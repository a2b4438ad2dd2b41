/* Finds the locations in a model that is stored as text. The onnx package has three such formats,
 * and in each a location is the string that comes after the string "location":
 *
 *     key: "location" value: "w"     "key": "location", "value": "w"     "location": "w"
 *
 * Nothing else is parsed, since a name too many only keeps a file. */
#include "onnx/locations.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATES = 0x400 };

static bool holds(Bytes bytes, const char *word) {
    return bytes_find(bytes, bytes_of(word)) != NULL;
}

bool text_starts_model(Bytes start) {
    /* JSON with sorted keys has the graph ahead of the version. */
    return !memchr(start.data, '\0', start.size) &&
           (holds(start, "ir_version") || holds(start, "irVersion") ||
            holds(start, "\"graph\": {") || holds(start, "\"graph\":{"));
}

static inline int peek(TextCursor *cursor) {
    if (cursor->ahead.size == 0) {
        cursor->ahead = file_view_read(cursor->file, cursor->end, FILE_VIEW_SIZE);
        cursor->end += cursor->ahead.size;
    }
    return cursor->ahead.size > 0 ? (unsigned char)*cursor->ahead.data : EOF;
}

static inline int take(TextCursor *cursor) {
    int c = peek(cursor);
    if (c != EOF)
        cursor->ahead = (Bytes){cursor->ahead.data + 1, cursor->ahead.size - 1};
    return c;
}

/* Only the first character of `word` may occur in it twice, and then as its last. */
static bool skip_past(TextCursor *cursor, const char *word) {
    for (const char *next = word; *next;) {
        int c = take(cursor);
        if (c == EOF)
            return false;
        next = c == *next ? next + 1 : word + (c == *word);
    }
    return true;
}

static uint32_t read_number(TextCursor *cursor, int base, size_t most_digits) {
    char digits[8] = {0};
    for (size_t i = 0; i < most_digits; i++) {
        int c = peek(cursor);
        if (base == 8 ? c < '0' || c > '7' : !isxdigit(c))
            break;
        digits[i] = (char)take(cursor);
    }
    return (uint32_t)strtoul(digits, NULL, base);
}

/* Each of these two reads an escape, and returns the end of the bytes that it put at `out`. */

static char *read_code_point(TextCursor *cursor, char *out) {
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    uint32_t code = read_number(cursor, 16, 4);
    if (code >= HIGH_SURROGATE && code < LOW_SURROGATE && skip_past(cursor, "\\u"))
        code = 0x10000 + code % SURROGATES * SURROGATES + read_number(cursor, 16, 4) % SURROGATES;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return out;
}

static char *read_escape(TextCursor *cursor, char *out) {
    static const char letters[] = "abfnrtv";
    bool is_octal = peek(cursor) >= '0' && peek(cursor) <= '7';
    int c = is_octal ? '0' : take(cursor);
    const char *letter = memchr(letters, c, sizeof letters - 1);
    if (c == 'u')
        return read_code_point(cursor, out);
    if (letter)
        c = (unsigned char)"\a\b\f\n\r\t\v"[letter - letters];
    else if (c == 'x')
        c = (int)read_number(cursor, 16, 2);
    else if (is_octal)
        c = (int)read_number(cursor, 8, 3);
    *out = (char)c;
    return out + 1;
}

/* Reads the next string, or as much of it as fits. */
static bool read_string(TextCursor *cursor, char string[MAX_LOCATION]) {
    if (!skip_past(cursor, "\""))
        return false;
    char *end = string;
    for (int c; end < string + MAX_LOCATION - 4 && (c = take(cursor)) != '"' && c != EOF;) {
        if (c == '\\')
            end = read_escape(cursor, end);
        else
            *end++ = (char)c;
    }
    *end = '\0';
    return true;
}

bool text_next_location(TextCursor *cursor, char location[MAX_LOCATION]) {
    if (!skip_past(cursor, "\"location\"") || !read_string(cursor, location))
        return false;
    bool is_json_key = strcmp(location, "value") == 0 && take(cursor) == ':';
    return !is_json_key || read_string(cursor, location);
}
