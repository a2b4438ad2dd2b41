/* Finds the locations in a model that is stored as text. The onnx package has three such formats,
 * and in each a location is the string that comes after the string "location":
 *
 *     key: "location" value: "w"     "key": "location", "value": "w"     "location": "w"
 *
 * Nothing else is parsed, since a name too many only keeps a file. */
#include "onnx/text_locations.h"

#include <ctype.h>
#include <limits.h>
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

/* Only the first character of `word` may occur in it twice, and then as its last. */
static bool skip_past(FILE *file, const char *word) {
    for (const char *next = word; *next;) {
        int c = getc_unlocked(file);
        if (c == EOF)
            return false;
        next = c == *next ? next + 1 : word + (c == *word);
    }
    return true;
}

static uint32_t read_number(FILE *file, int base, size_t most_digits) {
    char digits[8] = {0};
    for (size_t i = 0; i < most_digits; i++) {
        int c = getc_unlocked(file);
        if (base == 8 ? c < '0' || c > '7' : !isxdigit(c)) {
            ungetc(c, file);
            break;
        }
        digits[i] = (char)c;
    }
    return (uint32_t)strtoul(digits, NULL, base);
}

/* Each of these two reads an escape, and returns the end of the bytes that it put at `out`. */

static char *read_code_point(FILE *file, char *out) {
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    uint32_t code = read_number(file, 16, 4);
    if (code >= HIGH_SURROGATE && code < LOW_SURROGATE && skip_past(file, "\\u"))
        code = 0x10000 + code % SURROGATES * SURROGATES + read_number(file, 16, 4) % SURROGATES;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return out;
}

static char *read_escape(FILE *file, char *out) {
    static const char letters[] = "abfnrtv";
    int c = getc_unlocked(file);
    const char *letter = memchr(letters, c, sizeof letters - 1);
    if (c == 'u')
        return read_code_point(file, out);
    if (letter)
        c = (unsigned char)"\a\b\f\n\r\t\v"[letter - letters];
    else if (c == 'x')
        c = (int)read_number(file, 16, 2);
    else if (c >= '0' && c <= '7' && ungetc(c, file) != EOF)
        c = (int)read_number(file, 8, 3);
    *out = (char)c;
    return out + 1;
}

/* Reads the next string, or as much of it as fits. */
static bool read_string(FILE *file, char string[PATH_MAX]) {
    if (!skip_past(file, "\""))
        return false;
    char *end = string;
    for (int c; end < string + PATH_MAX - 4 && (c = getc_unlocked(file)) != '"' && c != EOF;) {
        if (c == '\\')
            end = read_escape(file, end);
        else
            *end++ = (char)c;
    }
    *end = '\0';
    return true;
}

bool text_next_location(FILE *file, char location[PATH_MAX]) {
    if (!skip_past(file, "\"location\"") || !read_string(file, location))
        return false;
    bool is_json_key = strcmp(location, "value") == 0 && getc_unlocked(file) == ':';
    return !is_json_key || read_string(file, location);
}
