/* Inputs for a test case. All are inside the test's `within`. */
#ifndef RWC_TOOLS_VERIFY_FEEDS_H
#define RWC_TOOLS_VERIFY_FEEDS_H

#include "tools/runtime/runtime.h"
#include "tools/verify/vocabulary.h"

typedef VECTOR(RuntimeRun) RunList;

typedef struct FeedOptions {
    const Vocabulary *vocabulary;
    bool only_finite;
    bool avoids_limits; /* Integers stay below 2^31. */
    bool is_thorough;   /* A small variant gets each style of input several times. */
} FeedOptions;

/* Runs that have only their inputs so far, and at least one. Any with a NaN or an infinity is last.
 *
 * An exhaustive variant gets every value of an 8-bit or 16-bit type, and for float, every float16.
 * They come in order, so that each run has numbers of one magnitude. */
RunList feeds_make(Arena *arena, const TestCase *variant, FeedOptions options, Random *random);
/* How many values that is, or 0 for a type that has too many. */
size_t feeds_count_values(DType dtype);
/* How many elements the runs of a variant that is not exhaustive compute, roughly. */
int64_t feeds_cost(const TestCase *variant);
bool feeds_are_finite(const Data *inputs);

#endif
