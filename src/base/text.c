/* Byte strings, globs, and the spelling of names and numbers. */
#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/vector.h"

static Bytes bytes_from(Bytes bytes, size_t start) {
    return (Bytes){bytes.data + start, bytes.size - start};
}

static int lower_case(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool starts_with_any_case(const char *text, const char *start) {
    for (; *start && lower_case(*text) == lower_case(*start); start++)
        text++;
    return !*start;
}

const char *bytes_find(Bytes bytes, Bytes part) {
    for (size_t at = 0; at + part.size <= bytes.size; at++)
        if (part.size == 0 ||
            (bytes.data[at] == *part.data && memcmp(bytes.data + at, part.data, part.size) == 0))
            return bytes.data + at;
    return NULL;
}

int hex_digit(char c) {
    if (c >= '0' && c <= '9')
        return c - '0';
    int lower = c | ' ';
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

size_t utf8_mark_size(Bytes text) {
    return text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

bool has_utf16_mark(Bytes text) {
    return text.size >= 2 &&
           (memcmp(text.data, "\xFF\xFE", 2) == 0 || memcmp(text.data, "\xFE\xFF", 2) == 0);
}

size_t utf8_character_size(Bytes bytes) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes.size == 0)
        return 0;
    const unsigned char *data = (const unsigned char *)bytes.data;
    if (data[0] < 0x80)
        return 1;
    size_t size = 2 + (size_t)(data[0] >= 0xe0) + (size_t)(data[0] >= 0xf0);
    if (data[0] < 0xc0 || data[0] >= 0xf8 || size > bytes.size)
        return 0;
    for (size_t i = 1; i < size; i++)
        if ((data[i] & 0xc0) != 0x80)
            return 0;
    uint32_t code = utf8_code_point((Bytes){bytes.data, size});
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[size] || code > 0x10ffff || surrogate ? 0 : size;
}

uint32_t utf8_code_point(Bytes character) {
    const unsigned char *data = (const unsigned char *)character.data;
    uint32_t code = character.size == 1 ? data[0] : data[0] & (0x7fU >> character.size);
    for (size_t i = 1; i < character.size; i++)
        code = code << 6 | (data[i] & 0x3fU);
    return code;
}

bool code_point_is_hidden(uint32_t code) {
    /* Sorted. These are the categories Cc, Cf, Zl and Zp, and Default_Ignorable_Code_Point. */
    static const struct {
        uint32_t first, last;
    } ranges[] = {
        {0x0000, 0x001F},   {0x007F, 0x009F},   {0x00AD, 0x00AD},   {0x034F, 0x034F},
        {0x0600, 0x0605},   {0x061C, 0x061C},   {0x06DD, 0x06DD},   {0x070F, 0x070F},
        {0x0890, 0x0891},   {0x08E2, 0x08E2},   {0x115F, 0x1160},   {0x17B4, 0x17B5},
        {0x180B, 0x180F},   {0x200B, 0x200F},   {0x2028, 0x202E},   {0x2060, 0x206F},
        {0x3164, 0x3164},   {0xFE00, 0xFE0F},   {0xFEFF, 0xFEFF},   {0xFFA0, 0xFFA0},
        {0xFFF0, 0xFFFB},   {0x110BD, 0x110BD}, {0x110CD, 0x110CD}, {0x13430, 0x1343F},
        {0x1BCA0, 0x1BCA3}, {0x1D173, 0x1D17A}, {0xE0000, 0xE0FFF},
    };
    for (size_t i = 0; i < COUNT_OF(ranges) && code >= ranges[i].first; i++)
        if (code <= ranges[i].last)
            return true;
    return false;
}

/* An invalid byte counts as one character. */
static size_t skip_character(Bytes text, size_t at) {
    size_t size = utf8_character_size(bytes_from(text, at));
    return at + (size > 0 ? size : 1);
}

/* Only the latest star is ever retried, so the time is at most the product of the sizes. */
bool glob_matches(Bytes pattern, Bytes text) {
    size_t in_pattern = 0;
    size_t in_text = 0;
    size_t after_star = 0;
    size_t star_end = 0;
    while (in_text < text.size) {
        bool more = in_pattern < pattern.size;
        if (more && pattern.data[in_pattern] == '*') {
            after_star = ++in_pattern;
            star_end = in_text;
        } else if (more && pattern.data[in_pattern] == '?') {
            in_pattern++;
            in_text = skip_character(text, in_text);
        } else if (more && pattern.data[in_pattern] == text.data[in_text]) {
            in_pattern++;
            in_text++;
        } else if (after_star > 0) {
            in_pattern = after_star;
            in_text = star_end = skip_character(text, star_end);
        } else {
            return false;
        }
    }
    while (in_pattern < pattern.size && pattern.data[in_pattern] == '*')
        in_pattern++;
    return in_pattern == pattern.size;
}

/* Makes room for `size` more bytes and a terminator, and returns where they go. */
static char *reserve(Text *text, size_t size) {
    size_t needed = size_add(text->context, text->size + 1, size);
    if (needed > text->capacity)
        text->data =
            vector_grow(text->context, text->data, &text->capacity, needed < 64 ? 64 : needed, 1);
    return text->data + text->size;
}

void text_add(Text *text, const char *string) {
    text_add_bytes(text, bytes_of(string));
}

void text_add_bytes(Text *text, Bytes bytes) {
    char *end = reserve(text, bytes.size);
    if (bytes.size > 0)
        memcpy(end, bytes.data, bytes.size);
    end[bytes.size] = '\0';
    text->size += bytes.size;
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0)
        context_out_of_memory(text->context);
    char *end = reserve(text, (size_t)length);
    va_start(arguments, format);
    vsnprintf(end, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->size += (size_t)length;
}

static void add_escaped(Text *text, Bytes bytes, bool quoted) {
    for (size_t at = 0; at < bytes.size;) {
        const char *character = bytes.data + at;
        size_t size = utf8_character_size(bytes_from(bytes, at));
        /* The later bytes of a hidden character are then invalid, and so escaped in turn. */
        if (size == 0 || code_point_is_hidden(utf8_code_point((Bytes){character, size}))) {
            text_printf(text, "\\x%02x", (unsigned char)*character);
            at++;
            continue;
        }
        if (quoted && (*character == '"' || *character == '\\'))
            text_add(text, "\\");
        text_add_bytes(text, (Bytes){character, size});
        at += size;
    }
}

void text_add_printable(Text *text, Bytes bytes) {
    add_escaped(text, bytes, false);
}

const char *arena_printable(Arena *arena, const char *string) {
    Text text = {.context = arena->context};
    text_add_printable(&text, bytes_of(string));
    const char *result = arena_strdup(arena, text_string(&text));
    text_free(&text);
    return result;
}

void text_add_quoted(Text *text, Bytes bytes) {
    text_add(text, "\"");
    add_escaped(text, bytes, true);
    text_add(text, "\"");
}

const char *arena_python_string(Arena *arena, const char *string) {
    Text text = {.context = arena->context};
    for (size_t size; *string; string += size ? size : 1) {
        size = utf8_character_size(bytes_of(string));
        uint32_t code = size ? utf8_code_point((Bytes){string, size}) : 0;
        if (size == 0) /* This is how Python holds such a byte of a file's name. */
            text_printf(&text, "\\udc%02x", (unsigned char)*string);
        else if (strchr("'\"\\$`!", *string) || code_point_is_hidden(code))
            text_printf(&text, size == 1 ? "\\x%02x" : "\\U%08x", (unsigned)code);
        else
            text_add_bytes(&text, (Bytes){string, size});
    }
    const char *result = arena_printf(arena, "'%s'", text_string(&text));
    text_free(&text);
    return result;
}

enum { MOST_DIGITS = 17 };

/* The fewest digits that identify a finite, non-negative number. Returns the first one's power of
 * ten. The locale's decimal point is printed and read back alike, then dropped. */
static int shortest_digits(double number, bool single, char digits[MOST_DIGITS + 1]) {
    char spelled[64];
    for (int count = 1; count <= MOST_DIGITS; count++) {
        snprintf(spelled, sizeof spelled, "%.*e", count - 1, number);
        if (single ? strtof(spelled, NULL) == (float)number : strtod(spelled, NULL) == number)
            break;
    }
    const char *at = spelled;
    for (; *at != 'e'; at++)
        if (*at >= '0' && *at <= '9')
            *digits++ = *at;
    *digits = '\0';
    return (int)strtol(at + 1, NULL, 10);
}

void text_add_number(Text *text, double number, bool single) {
    static const char zeroes[] = "000000000000000";
    if (signbit(number) && !isnan(number))
        text_add(text, "-");
    if (!isfinite(number)) {
        text_add(text, isnan(number) ? "nan" : "inf");
        return;
    }
    char digits[MOST_DIGITS + 1] = "";
    int power = shortest_digits(fabs(number), single, digits);
    int count = (int)strlen(digits);
    if (power < -4 || power > 15)
        text_printf(text, "%c%s%se%d", digits[0], count > 1 ? "." : "", digits + 1, power);
    else if (power < 0)
        text_printf(text, "0.%.*s%s", -power - 1, zeroes, digits);
    else if (power + 1 >= count)
        text_printf(text, "%s%.*s", digits, power + 1 - count, zeroes);
    else
        text_printf(text, "%.*s.%s", power + 1, digits, digits + power + 1);
}

const char *text_string(const Text *text) {
    if (!text->data)
        return "";
    text->data[text->size] = '\0'; /* A caller may have cut the text short by lowering `size`. */
    return text->data;
}

void text_clear(Text *text) {
    text->size = 0;
}

void text_free(Text *text) {
    heap_free(text->context, text->data);
    *text = (Text){.context = text->context};
}

bool name_matches(Context *context, const char *glob, const char *pack, const char *name) {
    if (glob_matches(bytes_of(glob), bytes_of(name)))
        return true;
    /* Without a dot in it, `ort*` would match every rule of the pack `ort`. */
    if (!strchr(glob, '.'))
        return false;
    Text full = {.context = context};
    text_printf(&full, "%s.%s", pack, name);
    bool matches = glob_matches(bytes_of(glob), (Bytes){full.data, full.size});
    text_free(&full);
    return matches;
}
