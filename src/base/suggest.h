/* Finds the name that a misspelt one most likely meant. */
#ifndef RWC_BASE_SUGGEST_H
#define RWC_BASE_SUGGEST_H

#include "base/arena.h"
#include "base/text.h"

/* Ready to use as `(Suggestion){.word = word}`. */
typedef struct Suggestion {
    Bytes word;
    const char *best; /* NULL while no candidate is close. */
    size_t cost;
    size_t tried;
} Suggestion;

/* Of equally close candidates, the first stays. */
void suggest(Suggestion *suggestion, const char *candidate);
/* "did you mean ...?", or else `otherwise`. */
const char *suggestion_help(Arena *arena, const Suggestion *suggestion, const char *otherwise);
/* Fails with STATUS_USAGE, saying that there is no such `kind` of thing. */
_Noreturn void fail_unknown(Context *context, const char *kind, const Suggestion *suggestion);

#endif
