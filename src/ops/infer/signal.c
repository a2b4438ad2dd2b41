/* Inference for operators on sampled signals and on text. */
#include "ops/infer/rules.h"

/* The frequencies of a real signal that do not mirror others. */
static Dim unique_bins(DimPool *pool, Dim length) {
    return dim_add(pool, dim_floor_div(pool, length, dim_of(2)), dim_of(1));
}

void infer_window(InferStep *step) {
    step_set_dtype(step, "output_datatype", DTYPE_FLOAT);
    STEP_SET_SHAPE(step, 0, step_scalar(step, 0));
}

void infer_mel_weight_matrix(InferStep *step) {
    step_set_dtype(step, "output_datatype", DTYPE_FLOAT);
    STEP_SET_SHAPE(step, 0, unique_bins(step->pool, step_scalar(step, 1)), step_scalar(step, 0));
}

void infer_dft(InferStep *step) {
    DimPool *pool = step->pool;
    int rank = step_rank(step, 0);
    if (rank < 0 || !step_require(step, rank >= 2))
        return;
    bool one_sided = step_int(step, "onesided", 0) != 0;
    bool to_real = one_sided && step_int(step, "inverse", 0) != 0;
    bool resized = node_input(step->node, 1) != NULL;
    Dim position = step->version < 20 ? dim_of(step_int(step, "axis", 1))
                                      : list_item(step_elements(step, 2), 0, -2);
    int axis = dim_is_number(position) ? step_axis(step, position.number, rank) : -1;
    Dim *dims = axis < 0 && (resized || one_sided) ? step_set_rank(step, 0, rank)
                                                   : step_copy_shape(step, 0, 0);
    if (axis >= 0) {
        Dim own =
            to_real ? dim_mul(pool, dim_of(2), dim_sub(pool, dims[axis], dim_of(1))) : dims[axis];
        Dim length = resized ? step_scalar(step, 1) : own;
        dims[axis] = one_sided && !to_real ? unique_bins(pool, length) : length;
    }
    dims[rank - 1] = dim_of(to_real ? 1 : 2);
}

void infer_stft(InferStep *step) {
    DimPool *pool = step->pool;
    Dim samples = step_dim(step, 0, 1);
    Dim frame = step_agree(step, step_scalar(step, 3), step_dim(step, 2, 0));
    if (!node_input(step->node, 2) && !node_input(step->node, 3))
        frame = samples;
    Dim moves = dim_floor_div(pool, dim_sub(pool, samples, frame), step_scalar(step, 1));
    STEP_SET_SHAPE(step, 0, step_dim(step, 0, 0), dim_add(pool, moves, dim_of(1)),
                   step_int(step, "onesided", 1) ? unique_bins(pool, frame) : frame, dim_of(2));
}

void infer_string_normalizer(InferStep *step) {
    if (step_require_rank(step, 0, 1, 2) && step_rank(step, 0) > 0)
        step_resize_axis(step, 0, step_rank(step, 0) - 1, dim_unknown());
}

void infer_string_split(InferStep *step) {
    step_share_shape(step, 1, 0);
    if (step_rank(step, 0) >= 0)
        step_insert_axis(step, 0, step_in(step, 0), step_rank(step, 0), dim_unknown());
}

void infer_tf_idf(InferStep *step) {
    DimList indexes = step_ints(step, "ngram_indexes");
    Dim last = indexes.count > 0 ? dim_of(0) : dim_unknown();
    for (int i = 0; i < indexes.count; i++)
        last = dim_max(step->pool, last, indexes.items[i]);
    if (step_require_rank(step, 0, 1, 2) && step_rank(step, 0) > 0)
        step_resize_axis(step, 0, step_rank(step, 0) - 1, dim_add(step->pool, last, dim_of(1)));
}
