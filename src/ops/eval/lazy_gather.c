/* The recipe of Transpose, Slice, Split, Expand and the like: a strided view of one operand. */
#include "ops/eval/lazy.h"

#include <stdlib.h>

/* The most of the operand that is read at once, in elements. */
#define MAX_SPAN (2 * PIECE_ELEMENTS)
/* Elements that lie further apart than this, on average, are better computed in batches. */
#define MAX_SPARSENESS 4
/* A batch of a transposition takes a pass over the whole operand. So it is large enough that few
 * are needed, and where that allows, small enough for a processor's cache. */
#define BATCH_BYTES (3 << 20)
#define MAX_BATCHES 16
/* Cutting at multiples of this keeps copy_strided on its fastest path. */
#define CUT_MULTIPLE 16

typedef struct StridedRecipe {
    TensorRecipe recipe;
    Shape visit;
    Layout source;
} StridedRecipe;

/* The part of the operand in which the points of a shape lie. */
typedef struct OperandSpan {
    int64_t first;
    int64_t count;
    int widest; /* The axis that adds most to it. */
} OperandSpan;

static OperandSpan span_of(const Shape *shape, const Layout *source) {
    OperandSpan span = {source->start, 1, 0};
    int64_t most = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t reach = (shape->dims[axis] - 1) * source->strides[axis];
        span.first += reach < 0 ? reach : 0;
        span.count += llabs(reach);
        if (llabs(reach) > most) {
            most = llabs(reach);
            span.widest = axis;
        }
    }
    return span;
}

/* Halves the points until they lie close together in the operand, and so goes over that once. */
static void copy_points(Tensor *to, Layout target, const Tensor *from, Layout source, Shape shape) {
    OperandSpan span = span_of(&shape, &source);
    for (; span.count > MAX_SPAN && from->notes; span = span_of(&shape, &source)) {
        int axis = span.widest;
        Shape half = shape;
        half.dims[axis] /= 2;
        half.dims[axis] -= half.dims[axis] > CUT_MULTIPLE ? half.dims[axis] % CUT_MULTIPLE : 0;
        copy_points(to, target, from, source, half);
        shape.dims[axis] -= half.dims[axis];
        source.start += half.dims[axis] * source.strides[axis];
        target.start += half.dims[axis] * target.strides[axis];
    }
    Tensor part = {.dtype = to->dtype,
                   .data = tensor_read(from, (size_t)span.first, (size_t)span.count)};
    source.start -= span.first;
    copy_strided(to, &target, &part, &source, &shape);
}

static void fill(const TensorRecipe *recipe, size_t first, size_t count, char *to) {
    const StridedRecipe *strided = (const StridedRecipe *)recipe;
    Tensor result = {.dtype = recipe->dtype, .data = to};
    for (size_t done = 0; done < count;) {
        Box box = box_at(&strided->visit, first + done, count - done);
        Layout target = layout_dense(&box.shape);
        target.start = (int64_t)done;
        copy_points(&result, target, recipe->operands[0], layout_in_box(&strided->source, &box),
                    box.shape);
        done += box.count;
    }
}

static const RecipeKind strided_kind = {sizeof(StridedRecipe), fill, recipe_operands_ceiling};

static size_t span_of_box(const StridedRecipe *strided, const Box *box) {
    return (size_t)span_of(&box->shape, &strided->source).count;
}

/* Sets the batch and the number of passes. */
static void plan_reading(StridedRecipe *strided, size_t count) {
    TensorRecipe *recipe = &strided->recipe;
    Box box = box_at(&strided->visit, 0, PIECE_ELEMENTS);
    if (span_of_box(strided, &box) > MAX_SPARSENESS * box.count) {
        size_t batch = BATCH_BYTES / ((size_t)dtype_bits(recipe->dtype) / 8);
        box = box_at(&strided->visit, 0, batch > count / MAX_BATCHES ? batch : count / MAX_BATCHES);
        recipe->batch = box.count;
        recipe->grain = box.grain;
    }
    recipe->passes = (double)count / (double)box.count * (double)span_of_box(strided, &box) /
                     (double)recipe->operands[0]->count;
}

void lazy_gather(EvalCall *call, size_t index, const Shape *shape, const Shape *visit,
                 const Layout *source) {
    Tensor *x = call->inputs[0];
    size_t count = 0;
    size_t size = 0;
    need(call, tensor_measure(x->dtype, shape->rank, shape->dims, &count, &size));
    if (dtype_bits(x->dtype) < 8 || count == 0 || (size < LARGE_TENSOR && !x->notes)) {
        copy_gathered(eval_result(call, index, x->dtype, shape), x, source, visit);
        return;
    }
    StridedRecipe strided = {{.kind = &strided_kind,
                              .dtype = x->dtype,
                              .operands = call->inputs,
                              .operand_count = 1,
                              .keeps_finite = true},
                             *visit,
                             *source};
    plan_reading(&strided, count);
    eval_recipe(call, index, &strided.recipe, shape);
}
