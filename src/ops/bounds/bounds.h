/* Range analysis: what numbers each standard operator can give, from those that it can be given.
 * Start at bounds_of_output. interval.h has the arithmetic. */
#ifndef RWC_OPS_BOUNDS_BOUNDS_H
#define RWC_OPS_BOUNDS_BOUNDS_H

#include "ops/bounds/interval.h"
#include "ops/bounds/whole.h"
#include "ops/ops.h"

typedef struct Bounds {
    Interval all;
    /* The elements at index 0 of the last axis. A causal mask never hides that key, which shows
     * that no row of its Softmax is all -inf. */
    Interval first;
    /* It holds a float input, element by element. Callers put -inf in masks, so a Softmax of it
     * may be NaN, though an input is otherwise taken to be finite. */
    bool may_be_mask;
    /* It holds an integer input, element by element. Times a mask's fill, that is a mask of zeros
     * and ones. */
    bool may_be_flags;
    WholeRange whole;
} Bounds;

Bounds bounds_join(Bounds a, Bounds b);
/* Of a value of which only the type is known. */
Bounds bounds_of_type(const Value *value);
/* Of a constant, or of an input of the main graph. */
Bounds bounds_of_source(const Value *value);
/* Of one output of a view. `inputs` has an entry for each of its inputs, omitted ones too. */
Bounds bounds_of_output(const Node *view, const Bounds *inputs, const Value *output);

#endif
