/* Which tensors hold only whole numbers, and between what bounds. Unlike the intervals of
 * bounds.c, this assumes nothing of a model's inputs. */
#ifndef RWC_OPS_BOUNDS_WHOLE_H
#define RWC_OPS_BOUNDS_WHOLE_H

#include "ops/ops.h"

/* A bound that a double might round is infinite instead. In a tensor of floats, an infinite bound
 * also allows that infinity. */
typedef struct WholeRange {
    bool known; /* No element is a fraction or a NaN. */
    double low;
    double high;
} WholeRange;

struct Bounds;

WholeRange whole_join(WholeRange a, WholeRange b);
/* From its contents, if they are known, or else from its type. */
WholeRange whole_of_value(const Value *value);
/* Of one output of a view. `inputs` has an entry for each of its inputs. */
WholeRange whole_of_output(const Node *view, const struct Bounds *inputs, const Value *output);

#endif
