/* Inference for the operators of ai.onnx.ml that work on tensors. */
#include "ops/infer/rules.h"

/* The length of a list attribute of any kind, or 0. */
static int64_t length_of(const InferStep *step, const char *name) {
    const Attr *attr = node_attr(step->node, name);
    return attr ? attr->count : 0;
}

/* A vector is one example. */
static Dim example_count(const InferStep *step) {
    return step_rank(step, 0) == 1   ? dim_of(1)
           : step_rank(step, 0) == 2 ? step_dim(step, 0, 0)
                                     : dim_unknown();
}

void infer_array_feature_extractor(InferStep *step) {
    /* ONNX Runtime makes a matrix of a vector, and the specification does not. */
    if (step_rank(step, 0) >= 2)
        step_resize_axis(step, 0, step_rank(step, 0) - 1, type_size(step->pool, step_in(step, 1)));
}

void infer_category_mapper(InferStep *step) {
    DType from = step_in(step, 0)->dtype;
    if (from)
        step_out(step, 0)->dtype = from == DTYPE_STRING ? DTYPE_INT64 : DTYPE_STRING;
    infer_same_shape(step);
}

void infer_label_encoder(InferStep *step) {
    const Attr *values = step_attr(step, "values_tensor", ATTR_TENSOR);
    step_out(step, 0)->dtype = values                              ? values->tensor->dtype
                               : length_of(step, "values_strings") ? DTYPE_STRING
                               : length_of(step, "values_int64s")  ? DTYPE_INT64
                               : length_of(step, "values_floats")  ? DTYPE_FLOAT
                                                                   : DTYPE_UNKNOWN;
    infer_same_shape(step);
}

void infer_one_hot_encoder(InferStep *step) {
    Dim classes = dim_of(length_of(step, "cats_int64s") + length_of(step, "cats_strings"));
    if (step_rank(step, 0) >= 0)
        step_insert_axis(step, 0, step_in(step, 0), step_rank(step, 0), classes);
}

/* How many scores there are depends on more than the labels when there are two classes. */
void infer_classifier(InferStep *step) {
    step_out(step, 0)->dtype = length_of(step, "classlabels_strings") ? DTYPE_STRING : DTYPE_INT64;
    STEP_SET_SHAPE(step, 0, example_count(step));
    STEP_SET_SHAPE(step, 1, example_count(step), dim_unknown());
}

void infer_regressor(InferStep *step) {
    bool linear = step->node->op == OP_LinearRegressor;
    int64_t targets = linear ? step_int(step, "targets", 1) : step_int(step, "n_targets", 0);
    STEP_SET_SHAPE(step, 0, example_count(step), targets > 0 ? dim_of(targets) : dim_unknown());
}
