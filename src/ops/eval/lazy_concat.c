/* The recipe of Concat. The result is a matrix, of which each operand has some columns. */
#include "ops/eval/lazy.h"

typedef struct ConcatRecipe {
    TensorRecipe recipe;
    Shape matrix;
} ConcatRecipe;

/* Copies what the box has of an operand whose columns start at `left`. A box is part of one row or
 * has whole rows, so those elements follow each other in the operand. */
static void copy_operand(Tensor *to, const Box *box, const Tensor *operand, int64_t left,
                         int64_t columns) {
    int64_t start = box->corner[1] > left ? box->corner[1] : left;
    int64_t end = box->corner[1] + box->shape.dims[1];
    end = end < left + columns ? end : left + columns;
    if (start >= end)
        return;
    Shape shape = {2, {box->shape.dims[0], end - start}};
    Tensor part = {.dtype = to->dtype,
                   .data = tensor_read(operand, (size_t)(box->corner[0] * columns + start - left),
                                       (size_t)(shape.dims[0] * shape.dims[1]))};
    Layout target = layout_dense(&box->shape);
    Layout source = layout_dense(&shape);
    target.start = start - box->corner[1];
    copy_strided(to, &target, &part, &source, &shape);
}

static void fill(const TensorRecipe *recipe, size_t first, size_t count, char *to) {
    const Shape *matrix = &((const ConcatRecipe *)recipe)->matrix;
    for (size_t done = 0; done < count;) {
        Box box = box_at(matrix, first + done, count - done);
        Tensor result = {.dtype = recipe->dtype, .data = to + done * recipe->width};
        int64_t left = 0;
        for (size_t i = 0; i < recipe->operand_count; i++) {
            int64_t columns = (int64_t)recipe->operands[i]->count / matrix->dims[0];
            copy_operand(&result, &box, recipe->operands[i], left, columns);
            left += columns;
        }
        done += box.count;
    }
}

static const RecipeKind concat_kind = {sizeof(ConcatRecipe), fill, recipe_operands_ceiling};

static void concat_now(EvalCall *call, const Shape *shape, int axis) {
    Tensor *result = eval_result(call, 0, call->inputs[0]->dtype, shape);
    Layout target = layout_dense(shape);
    for (size_t i = 0; i < call->node->input_count; i++) {
        Shape part = shape_of(call->inputs[i]);
        Layout source = layout_dense(&part);
        copy_strided(result, &target, call->inputs[i], &source, &part);
        target.start += part.dims[axis] * target.strides[axis];
    }
}

void lazy_concat(EvalCall *call, const Shape *shape, int axis) {
    const Tensor *x = call->inputs[0];
    size_t count = 0;
    size_t size = 0;
    need(call, tensor_measure(x->dtype, shape->rank, shape->dims, &count, &size));
    if (dtype_bits(x->dtype) < 8 || size < LARGE_TENSOR ||
        call->node->input_count > MAX_RECIPE_OPERANDS) {
        concat_now(call, shape, axis);
        return;
    }
    int64_t rows = eval_span(x, 0, axis);
    ConcatRecipe concat = {{.kind = &concat_kind,
                            .dtype = x->dtype,
                            .operands = call->inputs,
                            .operand_count = call->node->input_count,
                            .keeps_finite = true,
                            .passes = 1},
                           {2, {rows, (int64_t)count / rows}}};
    eval_recipe(call, 0, &concat.recipe, shape);
}
