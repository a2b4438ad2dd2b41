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

/* Halves the points until they lie close together in the operand, and so goes over that once. */
static void copy_points(Tensor *to, Layout target, const Tensor *from, Layout source, Shape shape) {
    LayoutSpan span = layout_span(&source, &shape);
    for (; span.count > MAX_SPAN && from->notes; span = layout_span(&source, &shape)) {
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
    return (size_t)layout_span(&strided->source, &box->shape).count;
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

/* The axis of a dense layout along which a stride moves: the outermost whose own is no longer. */
static int axis_of_stride(const Shape *shape, const Layout *dense, int64_t stride) {
    int axis = 0;
    while (axis + 1 < shape->rank &&
           (shape->dims[axis] == 1 || dense->strides[axis] > llabs(stride)))
        axis++;
    return axis;
}

/* Makes a view of a lazy view read that one's operand, so that the Slices of a Transpose don't each
 * compute all of it. That works if each of its axes stays within one axis of the inner view. */
static void look_through(StridedRecipe *outer) {
    const TensorRecipe *recipe = outer->recipe.operands[0]->recipe;
    if (!recipe || recipe->kind != &strided_kind || recipe->dtype != outer->recipe.dtype)
        return;
    const StridedRecipe *inner = (const StridedRecipe *)recipe;
    Layout dense = layout_dense(&inner->visit);
    Box low = box_at(&inner->visit, (size_t)outer->source.start, 1);
    Box high = low;
    Layout source = {layout_in_box(&inner->source, &low).start, {0}};
    for (int i = 0; i < outer->visit.rank; i++) {
        int64_t stride = outer->visit.dims[i] > 1 ? outer->source.strides[i] : 0;
        int axis = axis_of_stride(&inner->visit, &dense, stride);
        int64_t step = stride / dense.strides[axis];
        (step < 0 ? &low : &high)->corner[axis] += step * (outer->visit.dims[i] - 1);
        if (stride % dense.strides[axis] != 0 || low.corner[axis] < 0 ||
            high.corner[axis] >= inner->visit.dims[axis])
            return;
        source.strides[i] = step * inner->source.strides[axis];
    }
    outer->source = source;
    outer->recipe.operands = recipe->operands;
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
    look_through(&strided);
    plan_reading(&strided, count);
    eval_recipe(call, index, &strided.recipe, shape);
}
