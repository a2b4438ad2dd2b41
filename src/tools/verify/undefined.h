/* Variants that ONNX Runtime runs, though what it gives for them sets no standard. */
#ifndef RWC_TOOLS_VERIFY_UNDEFINED_H
#define RWC_TOOLS_VERIFY_UNDEFINED_H

#include "tools/verify/sketch.h"

/* Which runs of a variant are in doubt. */
typedef enum Doubt {
    DOUBT_ALL,
    DOUBT_NOT_FINITE, /* Those on NaN and infinities. */
    DOUBT_OPTIMIZED,  /* Those with the runtime's optimizations on. */
} Doubt;

/* Whether ONNX gives a checked sketch no meaning, or this release is known to give it a wrong one.
 * No rule should have to guard against either. */
bool sketch_is_doubtful(const Sketch *sketch, Doubt doubt, double release);

#endif
