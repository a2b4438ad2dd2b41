/* Kernels whose results may be lazy (graph/recipe.h). They are those that new weights are made by,
 * and that take whatever numbers their inputs hold. Each makes a result of the call. */
#ifndef RWC_OPS_EVAL_LAZY_H
#define RWC_OPS_EVAL_LAZY_H

#include "graph/recipe.h"
#include "ops/eval/combine.h"
#include "ops/eval/walk.h"

/* results.c: as eval_result, with the elements that the recipe gives. */
void eval_recipe(EvalCall *call, size_t index, TensorRecipe *recipe, const Shape *shape);

/* The points of `visit`, in order, from where `source` places them in the first input. */
void lazy_gather(EvalCall *call, size_t index, const Shape *shape, const Shape *visit,
                 const Layout *source);
/* The inputs, whose shapes have been checked, joined along an axis. */
void lazy_concat(EvalCall *call, const Shape *shape, int axis);
/* Add, Sub, Mul and Div of two float inputs, which broadcast to `shape`. */
void lazy_arithmetic(EvalCall *call, Operation operation, const Shape *shape);

#endif
