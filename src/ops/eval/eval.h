/* The evaluator: one node on constant inputs. It serves constant folding, new weights and
 * conditions. Start at eval.c. kernels.h lists the kernels, and call.h says what one is given. */
#ifndef RWC_OPS_EVAL_EVAL_H
#define RWC_OPS_EVAL_EVAL_H

#include "ops/ops.h"

/* Checked before anything is spent. */
typedef struct EvalBudget {
    size_t bytes;   /* For all of the results together. */
    uint64_t steps; /* Roughly, multiplications. */
} EvalBudget;

/* Computes a view's results from `inputs`, one for each of its inputs and NULL for an omitted
 * one. Only they are read, never the types of the view's values, so a caller may widen them.
 * Each of the view's outputs that is not omitted gets a new reference in `outputs`.
 *
 * Returns false, with `outputs` all NULL, when the node should stay: the operator or type is not
 * supported, an attribute is a reference, the inputs are invalid or the result undefined, ONNX
 * Runtime and the specification disagree, or the budget is too small. */
bool eval_node(Ops *ops, const Node *view, Tensor *const *inputs, EvalBudget budget,
               Tensor **outputs);

/* The steps that the latest eval_node took, whether or not it succeeded. */
uint64_t eval_steps_taken(const Ops *ops);

bool eval_supports(OpId op);

#endif
