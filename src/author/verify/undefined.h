/* Variants that ONNX Runtime runs, though what it gives for them sets no standard. */
#ifndef RWC_AUTHOR_VERIFY_UNDEFINED_H
#define RWC_AUTHOR_VERIFY_UNDEFINED_H

#include "author/verify/sketch.h"

/* Whether ONNX gives a checked sketch no meaning, or this release is known to give it a wrong one.
 * No rule should have to guard against either. */
bool sketch_is_undefined(const Sketch *sketch, double release);
/* Whether this release is known to compute it wrongly from an infinity. */
bool sketch_mishandles_infinity(const Sketch *sketch, double release);
/* Whether it has a negative scale, which ONNX Runtime's optimizations take to be positive. */
bool sketch_misleads_optimizations(const Sketch *sketch);

#endif
