/* Inputs for a sketch. All are inside the test's `within`. */
#ifndef RWC_TOOLS_VERIFY_FEEDS_H
#define RWC_TOOLS_VERIFY_FEEDS_H

#include "base/random.h"
#include "tools/runtime/data.h"
#include "tools/verify/sketch.h"

typedef enum Style {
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
} Style;

Data feeds_make(Arena *arena, const Sketch *sketch, Style style, Random *random);

#endif
