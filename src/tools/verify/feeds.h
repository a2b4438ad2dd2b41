/* Inputs for a test case. All are inside the test's `within`. */
#ifndef RWC_TOOLS_VERIFY_FEEDS_H
#define RWC_TOOLS_VERIFY_FEEDS_H

#include "base/random.h"
#include "tools/runtime/data.h"
#include "tools/verify/test_case.h"

typedef enum FeedStyle {
    STYLE_ORDINARY,
    STYLE_TIES,  /* A few round numbers, 0 among them. */
    STYLE_EDGES, /* The model's own constants, and their neighbours. */
    STYLE_LARGE,
    STYLE_TINY,
    STYLE_POSITIVE,
    STYLE_NEGATIVE,
    STYLE_ZERO,
    STYLE_MIXED,      /* Any magnitude next to any other. */
    STYLE_NOT_FINITE, /* Some NaNs and infinities. No other style has any. */
    STYLE_COUNT,
} FeedStyle;

Data feeds_make(Arena *arena, const TestCase *variant, FeedStyle style, Random *random);

#endif
