/* Variants that ONNX Runtime runs, though what it gives for them sets no standard. */
#ifndef RWC_AUTHOR_VERIFY_UNDEFINED_H
#define RWC_AUTHOR_VERIFY_UNDEFINED_H

#include "author/verify/sketch.h"

/* Whether ONNX gives a checked sketch no meaning, or this release is known to give it a wrong one.
 * No rule should have to guard against either. */
bool sketch_is_undefined(const Sketch *sketch, double release);

#endif
