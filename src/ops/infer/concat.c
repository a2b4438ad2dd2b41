/* Inference for Concat. ONNX Runtime does not hold an empty part to the others' shape, and callers
 * rely on that for the first step of a cache. The result takes its other axes from the first part
 * that is not empty, or from the very first if all are. */
#include "ops/infer/rules.h"

static void concat_contents(InferStep *step, int axis) {
    int count;
    Dim *items = step_new_contents(step, 0, &count);
    if (count <= 0)
        return;
    const Type *result = step_out(step, 0);
    int rows = 1;
    for (int i = 0; i < axis; i++)
        rows *= (int)result->dims[i].number;
    int offset = 0;
    for (size_t input = 0; input < step->node->input_count; input++) {
        int size = type_small_count(step_in(step, input));
        if (size < 0)
            return;
        const Dim *source = step_contents(step, input);
        int width = size / rows;
        for (int i = 0; source && i < size; i++)
            items[i / width * (count / rows) + offset + i % width] = source[i];
        offset += width;
    }
}

static Truth is_empty(InferStep *step, size_t input) {
    Truth empty = step_rank(step, input) < 0 ? MAYBE : NO;
    for (int i = 0; i < step_rank(step, input); i++)
        empty = truth_or(empty, dim_less(step->pool, step_dim(step, input, i), dim_of(1)));
    return empty;
}

/* The parts that the result may take its shape from. */
typedef struct Deciders {
    size_t *inputs;
    size_t count;
    bool agree; /* None of them is empty, so they all have that shape. */
} Deciders;

static Deciders find_deciders(InferStep *step) {
    Deciders deciders = {NEW_ARRAY(step->arena, size_t, step->node->input_count), 0, false};
    for (size_t i = 0; i < step->node->input_count; i++) {
        Truth empty = is_empty(step, i);
        if (empty == NO && !deciders.agree)
            deciders = (Deciders){deciders.inputs, 0, true};
        if (deciders.agree ? empty == NO : i == 0 || empty == MAYBE)
            deciders.inputs[deciders.count++] = i;
    }
    return deciders;
}

static Dim shared_extent(InferStep *step, Deciders deciders, int axis) {
    Dim *choices = NEW_ARRAY(step->arena, Dim, deciders.count);
    Dim shared = step_dim(step, deciders.inputs[0], axis);
    bool differ = false;
    for (size_t i = 0; i < deciders.count; i++) {
        choices[i] = step_dim(step, deciders.inputs[i], axis);
        if (deciders.agree)
            shared = step_agree(step, shared, choices[i]);
        else
            differ |= !dim_same(shared, choices[i]);
    }
    return differ ? step_one_of(step, axis, choices, deciders.count) : shared;
}

/* Parts of two ranks fail when the model is loaded, so any one gives the rank. */
void infer_concat(InferStep *step) {
    size_t count = step->node->input_count;
    int rank = -1;
    for (size_t i = 0; i < count && rank < 0; i++)
        rank = step_rank(step, i);
    int axis = step_axis(step, step_int(step, "axis", 1), rank);
    if (axis < 0)
        return;
    Dim *dims = step_set_rank(step, 0, rank);
    dims[axis] = dim_of(0);
    for (size_t input = 0; input < count; input++) {
        step_require_rank(step, input, rank, rank);
        dims[axis] = dim_add(step->pool, dims[axis], step_dim(step, input, axis));
    }
    if (rank > 1) {
        Deciders deciders = find_deciders(step);
        for (int i = 0; i < rank; i++)
            if (i != axis)
                dims[i] = shared_extent(step, deciders, i);
    }
    concat_contents(step, axis);
}
