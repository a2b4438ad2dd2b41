/* Edit distance between names. */
#include "base/suggest.h"

#include <string.h>

enum { LONGEST = 48, MOST_TRIED = 2000, EDIT = 4, CASE_CHANGE = 1 };

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t change_cost(char a, char b) {
    if (a == b)
        return 0;
    char lower = (char)(a | ' ');
    return lower == (b | ' ') && lower >= 'a' && lower <= 'z' ? CASE_CHANGE : EDIT;
}

/* Swapping two neighbours counts as one edit. */
static size_t distance(Bytes a, Bytes b) {
    size_t rows[3][LONGEST + 1] = {{0}};
    for (size_t j = 0; j <= b.size; j++)
        rows[0][j] = j * EDIT;
    for (size_t i = 1; i <= a.size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        row[0] = i * EDIT;
        for (size_t j = 1; j <= b.size; j++) {
            row[j] = least(least(above[j], row[j - 1]) + EDIT,
                           above[j - 1] + change_cost(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                row[j] = least(row[j], rows[(i + 1) % 3][j - 2] + EDIT);
        }
    }
    return rows[a.size % 3][b.size];
}

void suggest(Suggestion *suggestion, const char *candidate) {
    Bytes word = suggestion->word;
    Bytes other = bytes_of(candidate);
    if (word.size > LONGEST || other.size > LONGEST || bytes_equal(word, other))
        return;
    /* One edit for every three letters; a long start of the name, like BatchNorm, also counts. */
    size_t allowed = least((word.size > other.size ? word.size : other.size) / 3, 3) * EDIT + 3;
    bool abbreviates =
        word.size >= 5 && other.size > word.size && !memcmp(word.data, other.data, word.size);
    size_t gap = word.size > other.size ? word.size - other.size : other.size - word.size;
    if ((gap * EDIT > allowed && !abbreviates) || ++suggestion->tried > MOST_TRIED)
        return;
    size_t cost = least(distance(word, other), abbreviates ? allowed : SIZE_MAX);
    if (cost <= allowed && (!suggestion->best || cost < suggestion->cost)) {
        suggestion->best = candidate;
        suggestion->cost = cost;
    }
}

const char *suggestion_help(Arena *arena, const Suggestion *suggestion, const char *otherwise) {
    return suggestion->best ? arena_printf(arena, "did you mean '%s'?", suggestion->best)
                            : otherwise;
}

void fail_unknown(Context *context, const char *kind, const Suggestion *suggestion) {
    Text text = {.context = context};
    text_printf(&text, "no %s matches '", kind);
    text_add_printable(&text, suggestion->word);
    text_add(&text, "'");
    if (suggestion->best)
        text_printf(&text, "; did you mean '%s'?", suggestion->best);
    context_fail(context, STATUS_USAGE, "%s", text_string(&text));
}
