/* Variants that ONNX Runtime runs, though what it gives for them sets no standard. */
#ifndef RWC_TOOLS_VERIFY_UNDEFINED_H
#define RWC_TOOLS_VERIFY_UNDEFINED_H

#include "tools/verify/test_case.h"

/* Which runs of a variant are in doubt. */
typedef enum RunKind {
    RUNS_ALL,
    RUNS_NOT_FINITE, /* Those on NaN and infinities. */
    RUNS_OPTIMIZED,  /* Those with the runtime's optimizations on. */
} RunKind;

/* Whether ONNX gives a checked test case no meaning, or this release is known to give it a wrong
 * one. No rule should have to guard against either. */
bool test_case_is_unreliable(const TestCase *variant, RunKind runs, double release);

#endif
