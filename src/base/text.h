/* Byte strings, and text that is built piece by piece. */
#ifndef RWC_BASE_TEXT_H
#define RWC_BASE_TEXT_H

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"

/* Borrowed bytes, which may hold zeroes and need not end in one. */
typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

static inline Bytes bytes_of(const char *text) {
    return (Bytes){text, strlen(text)};
}
static inline bool bytes_equal(Bytes a, Bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}
static inline bool bytes_is(Bytes bytes, const char *text) {
    return bytes_equal(bytes, bytes_of(text));
}
/* Quicker than strcmp for short names, which mostly differ at once or are one string. */
static inline bool names_equal(const char *a, const char *b) {
    return a == b || (*a == *b && (*a == '\0' || strcmp(a, b) == 0));
}

/* Ignores the case of ASCII letters, in any locale. */
bool starts_with_any_case(const char *text, const char *start);
/* The first place where `part` occurs in `bytes`; or NULL. */
const char *bytes_find(Bytes bytes, Bytes part);

/* The value of a hexadecimal digit, or -1 for any other character. */
int hex_digit(char c);

/* The size of the byte-order mark that UTF-8 text starts with, or 0 if it has none. */
size_t utf8_mark_size(Bytes text);
/* Whether it starts with the byte-order mark of UTF-16, in either order. */
bool has_utf16_mark(Bytes text);

/* The size of the valid UTF-8 character that `bytes` starts with, or 0 if there is none. */
size_t utf8_character_size(Bytes bytes);

/* The code point of one valid character. */
uint32_t utf8_code_point(Bytes character);
/* Whether a terminal would act on it, or not show it: a control, a bidirectional or other
 * formatting character, a line separator, or another that Unicode says to draw as nothing. */
bool code_point_is_hidden(uint32_t code);

/* `*` is any run of characters, slashes included, and `?` any one. Nothing else is special. */
bool glob_matches(Bytes pattern, Bytes text);
/* Whether the glob matches `name` or `pack.name`. */
bool name_matches(Context *context, const char *glob, const char *pack, const char *name);

static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* In a PRINTF_LIKE function: formats its arguments into an array, cut to fit. */
#define FORMAT_ARGUMENTS(array, format)                     \
    do {                                                    \
        va_list arguments;                                  \
        va_start(arguments, format);                        \
        vsnprintf(array, sizeof(array), format, arguments); \
        va_end(arguments);                                  \
    } while (0)

/* Ready to use as `(Text){.context = context}`. */
typedef struct Text {
    Context *context;
    char *data;
    size_t size;
    size_t capacity;
} Text;

void text_add(Text *text, const char *string);
void text_add_bytes(Text *text, Bytes bytes);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);
/* Adds a name from a file, with hidden characters and invalid UTF-8 written as \xNN. */
void text_add_printable(Text *text, Bytes bytes);
/* The same, as a new string. */
const char *arena_printable(Arena *arena, const char *string);
/* The same between double quotes, with quotes and backslashes escaped: a string of the language. */
void text_add_quoted(Text *text, Bytes bytes);
/* As a string literal of Python, which a shell also leaves alone between its double quotes. */
const char *arena_python_string(Arena *arena, const char *string);
/* The shortest spelling that reads back as `number` (as a float, if `single`), in any locale:
 * 1, 0.25, 1e-5, -0, inf, nan. */
void text_add_number(Text *text, double number, bool single);
/* Terminated, never NULL, and valid until the next change. */
const char *text_string(const Text *text);
void text_clear(Text *text);
void text_free(Text *text);

#endif
