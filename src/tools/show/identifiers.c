/* Turning a model's names into words that the rule language accepts. */
#include "tools/show/printer.h"

#include <ctype.h>
#include <string.h>

#define WORD_LIMIT 32

static const char *const reserved[] = {
    "and",       "or",    "not",   "in",      "if",    "then",   "else", "for",
    "let",       "match", "where", "replace", "const", "shared", "each", "all",
    "unchanged", "none",  "true",  "false",   "inf",   "_",
};

static bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool identifier_is_valid(const char *name) {
    for (const char *c = name; *c; c++)
        if (!is_word_character(*c))
            return false;
    return *name && !isdigit((unsigned char)*name);
}

void identifiers_reserve(Arena *arena, Map *taken, const char *word) {
    map_put_text(arena->context, taken, word, NEW(arena, size_t));
}

void identifiers_reserve_keywords(Arena *arena, Map *taken) {
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        identifiers_reserve(arena, taken, reserved[i]);
    for (int dtype = DTYPE_UNKNOWN + 1; dtype < DTYPE_COUNT; dtype++)
        identifiers_reserve(arena, taken, dtype_name((DType)dtype));
}

/* Keeps the end of a path such as `/layer.0/attn/MatMul_output_0`, which says the most. */
static char *simplify(Arena *arena, const char *name) {
    static const char first_output[] = "_output_0";
    size_t size = strlen(name);
    size_t suffix = sizeof first_output - 1;
    if (size > suffix && strcmp(name + size - suffix, first_output) == 0)
        size -= suffix;
    char *word = arena_alloc(arena, size + 1, 1);
    char *end = word;
    for (size_t i = 0; i < size; i++) {
        if (is_word_character(name[i]) && name[i] != '_')
            *end++ = (char)tolower((unsigned char)name[i]);
        else if (end > word && end[-1] != '_')
            *end++ = '_';
    }
    if (end > word && end[-1] == '_')
        *--end = '\0';
    while (end - word > WORD_LIMIT || *word == '_') {
        char *next = strchr(word, '_');
        word = next ? next + 1 : end - WORD_LIMIT;
    }
    return word;
}

const char *identifier_for(Arena *arena, Map *taken, const char *name, bool capital) {
    bool fits = identifier_is_valid(name) && capital == (isupper((unsigned char)*name) != 0);
    char *stem = fits ? arena_strdup(arena, name) : simplify(arena, name);
    if (!identifier_is_valid(stem))
        stem = arena_printf(arena, "v%s", stem);
    if (capital)
        *stem = (char)toupper((unsigned char)*stem);
    const char *word = stem;
    size_t *repeats = map_get_text(taken, stem);
    while (map_get_text(taken, word))
        word = arena_printf(arena, "%s_%zu", stem, ++*repeats + 1);
    identifiers_reserve(arena, taken, word);
    return word;
}
