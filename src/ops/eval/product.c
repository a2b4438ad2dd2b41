/* Sums of products, and the operators that multiply matrices. */
#include "ops/eval/product.h"

#include "ops/eval/combine.h"
#include "ops/eval/kernels.h"

#include <math.h>

static void add_scaled_row(double *restrict sums, double factor, const double *restrict row,
                           int64_t length) {
    for (int64_t i = 0; i < length; i++)
        sums[i] += factor * row[i];
}

static void add_float_row(double *sums, const Tensor *const *operands, int count,
                          const LayoutWalk *walk) {
    if (count == 2 && walk->step[0] == 1 && walk->step[1] == 0 && walk->step[2] == 1) {
        const double *a = operands[0]->data;
        const double *b = operands[1]->data;
        add_scaled_row(sums + walk->at[0], a[walk->at[1]], b + walk->at[2], walk->length);
        return;
    }
    for (int64_t i = 0; i < walk->length; i++) {
        double product = 1;
        for (int k = 1; k <= count; k++)
            product *= ((const double *)operands[k - 1]->data)[walk->at[k] + i * walk->step[k]];
        sums[walk->at[0] + i * walk->step[0]] += product;
    }
}

static void add_int_row(uint64_t *sums, const Tensor *const *operands, int count,
                        const LayoutWalk *walk) {
    for (int64_t i = 0; i < walk->length; i++) {
        uint64_t product = 1;
        for (int k = 1; k <= count; k++)
            product *= ((const uint64_t *)operands[k - 1]->data)[walk->at[k] + i * walk->step[k]];
        sums[walk->at[0] + i * walk->step[0]] += product;
    }
}

void product_add(Tensor *sums, const Tensor *const *operands, int count, const Shape *shape,
                 const Layout *layouts) {
    LayoutWalk walk;
    for (walk_rows(&walk, shape, layouts, count + 1); walk.more; walk_next(&walk)) {
        if (sums->dtype == DTYPE_DOUBLE)
            add_float_row(tensor_payload(sums), operands, count, &walk);
        else
            add_int_row(tensor_payload(sums), operands, count, &walk);
    }
}

void product_need_in_range(EvalCall *call, DType dtype, const Tensor *const *operands, int count,
                           double terms) {
    if (operands[0]->dtype != DTYPE_DOUBLE)
        return;
    for (int i = 0; i < count; i++)
        terms *= fmax(1, eval_magnitude(call, operands[i]));
    need(call, terms <= eval_working_limit(dtype));
}

/* A stack of matrices in a wide tensor. */
typedef struct Matrices {
    const Tensor *tensor;
    Shape batch;
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} Matrices;

static Matrices matrices_of(EvalCall *call, const Tensor *tensor, bool vector_is_column) {
    need(call, tensor->rank >= 1);
    int64_t last = tensor->dims[tensor->rank - 1];
    if (tensor->rank == 1 && vector_is_column)
        return (Matrices){tensor, .rows = last, .columns = 1, .row_stride = 1};
    Matrices matrices = {tensor, .rows = tensor->rank > 1 ? tensor->dims[tensor->rank - 2] : 1,
                         .columns = last, .row_stride = last, .column_stride = 1};
    shape_add_dims(call, &matrices.batch, tensor, 0, tensor->rank - 2);
    return matrices;
}

static Matrices transposed(Matrices m) {
    return (Matrices){m.tensor, m.batch, m.columns, m.rows, m.column_stride, m.row_stride};
}

static Layout batch_layout(EvalCall *call, const Shape *own, const Shape *batch,
                           int64_t matrix_size) {
    Layout layout = layout_broadcast(call, own, batch);
    for (int axis = 0; axis < batch->rank; axis++)
        layout.strides[axis] *= matrix_size;
    return layout;
}

static Tensor *multiply(EvalCall *call, DType dtype, Matrices a, Matrices b) {
    /* With nothing to add up, ONNX Runtime leaves some integer results unwritten. */
    need(call, a.columns == b.rows && (a.columns > 0 || dtype_is_float(dtype)));
    Shape batch = a.batch;
    shape_broadcast(call, &batch, &b.batch);
    Shape shape = batch;
    if (a.tensor->rank > 1)
        shape_add(call, &shape, a.rows);
    if (b.tensor->rank > 1)
        shape_add(call, &shape, b.columns);
    eval_plan_result(call, dtype, &shape);
    Shape space = batch;
    shape_add(call, &space, a.rows);
    shape_add(call, &space, a.columns);
    shape_add(call, &space, b.columns);
    eval_spend(call, (uint64_t)shape_extent(call, &space), 1);

    Layout layouts[] = {batch_layout(call, &batch, &batch, a.rows * b.columns),
                        batch_layout(call, &a.batch, &batch, a.rows * a.columns),
                        batch_layout(call, &b.batch, &batch, b.rows * b.columns)};
    int64_t strides[3][3] = {
        {b.columns, 0, 1}, {a.row_stride, a.column_stride, 0}, {0, b.row_stride, b.column_stride}};
    for (int i = 0; i < 3; i++)
        for (int axis = 0; axis < 3; axis++)
            layouts[i].strides[batch.rank + axis] = strides[i][axis];
    const Tensor *operands[] = {a.tensor, b.tensor};
    product_need_in_range(call, dtype, operands, 2, (double)a.columns);
    Tensor *sums = eval_temporary(call, a.tensor->dtype, &shape);
    product_add(sums, operands, 2, &space, layouts);
    return sums;
}

Tensor *product_of_matrices(EvalCall *call, DType dtype, const Tensor *a, const Tensor *b) {
    return multiply(call, dtype, matrices_of(call, a, false), matrices_of(call, b, true));
}

void eval_mat_mul(EvalCall *call) {
    DType dtype = call->inputs[0]->dtype;
    const Tensor *a = eval_widen(call, call->inputs[0]);
    const Tensor *b = eval_widen(call, call->inputs[1]);
    eval_narrow(call, product_of_matrices(call, dtype, a, b), dtype);
}

static void scale_and_add(EvalCall *call, Tensor *sums, double alpha, double beta,
                          const Tensor *c) {
    Shape shape = shape_of(sums);
    Layout layout = c ? layout_reading(call, c, &shape) : (Layout){0};
    double *floats = tensor_payload(sums);
    size_t i = 0;
    LayoutWalk walk;
    for (walk_elements(&walk, &shape, &layout, 1); walk.more; walk_next(&walk), i++) {
        if (sums->dtype == DTYPE_DOUBLE)
            floats[i] = alpha * floats[i] + (c ? beta * tensor_float(c, (size_t)walk.at[0]) : 0);
        else if (c)
            combine(call, COMBINE_ADD, sums, i, (ElementRef){sums, i},
                    (ElementRef){c, (size_t)walk.at[0]});
    }
}

void eval_gemm(EvalCall *call) {
    DType dtype = call->inputs[0]->dtype;
    const Tensor *c = eval_optional(call, 2);
    double alpha = eval_float(call, "alpha");
    double beta = eval_float(call, "beta");
    need(call, call->inputs[1]->rank == 2 && (!c || tensor_is_finite(c)));
    need(call, dtype_is_float(dtype) || (alpha == 1 && beta == 1));
    Matrices a = matrices_of(call, eval_widen(call, call->inputs[0]), false);
    Matrices b = matrices_of(call, eval_widen(call, call->inputs[1]), true);

    if (eval_flag(call, "transA") && a.tensor->rank > 1)
        a = transposed(a);
    Tensor *sums = multiply(call, dtype, a, eval_flag(call, "transB") ? transposed(b) : b);
    scale_and_add(call, sums, alpha, beta, c);
    need(call, !dtype_is_float(dtype) || eval_magnitude(call, sums) <= eval_working_limit(dtype));
    eval_narrow(call, sums, dtype);
}
