/* Sums of products: the common core of MatMul, Gemm, Einsum and the convolutions. Operands and
 * sums are wide tensors, all of doubles or all of int64s; see eval_widen. */
#ifndef RWC_OPS_EVAL_PRODUCT_H
#define RWC_OPS_EVAL_PRODUCT_H

#include "ops/eval/walk.h"

/* At each point of `shape`, adds the product of the operands to `sums`. The first layout is that
 * of `sums`. The caller pays for the steps. */
void product_add(Tensor *sums, const Tensor *const *operands, int count, const Shape *shape,
                 const Layout *layouts);
/* Needs float operands to be finite, and small enough that no order of adding `terms` products
 * overflows. `dtype` is the node's own. */
void product_need_in_range(EvalCall *call, DType dtype, const Tensor *const *operands, int count,
                           double terms);

/* These plan a result of type `dtype`, and return its sums. */
Tensor *product_of_matrices(EvalCall *call, DType dtype, const Tensor *a, const Tensor *b);
Tensor *product_convolve(EvalCall *call, DType dtype, const Tensor *x, const Tensor *w,
                         const Tensor *bias);

#endif
