/* Inference for the layers of networks: normalization, attention, recurrence and losses. */
#include "ops/infer/rules.h"

void infer_along_axis(InferStep *step) {
    const Attr *axis = step_attr(step, "axis", ATTR_INT);
    /* Old forms flattened at the axis, which could then equal the rank. */
    if (axis && (step->version >= 11 || axis->i != step_rank(step, 0)))
        step_axis(step, axis->i, step_rank(step, 0));
    infer_same_shape(step);
}

void infer_batch_normalization(InferStep *step) {
    infer_same_shape(step);
    for (size_t i = 1; i < step->node->output_count; i++)
        step_share_shape(step, i, 3);
    for (size_t i = 1; i < 5 && step->version >= 9 && step_rank(step, 0) >= 2; i++)
        if (step_require_rank(step, i, 1, 1))
            step_agree(step, step_dim(step, i, 0), step_dim(step, 0, 1));
}

void infer_layer_normalization(InferStep *step) {
    int rank = step_rank(step, 0);
    int axis = step_axis(step, step_int(step, "axis", -1), rank);
    infer_same_shape(step);
    for (size_t i = 1; i < step->node->output_count; i++) {
        step->out[i].dtype = dtype_from_code(step_int(step, "stash_type", DTYPE_FLOAT));
        Dim *dims = axis < 0 ? NULL : step_copy_shape(step, i, 0);
        for (int j = axis; dims && j < rank; j++)
            dims[j] = dim_of(1);
    }
}

/* An operand of attention as [batch, heads, sequence, head size], however it is packed. */
typedef struct Heads {
    Dim batch;
    Dim count;
    Dim length;
    Dim size;
} Heads;

static Heads heads_of(InferStep *step, size_t input, const char *count_attr) {
    Dim batch = step_dim(step, input, 0);
    if (step_rank(step, input) != 3)
        return (Heads){batch, step_dim(step, input, 1), step_dim(step, input, 2),
                       step_dim(step, input, 3)};
    int64_t given = step_int(step, count_attr, 0);
    Dim count = given > 0 ? dim_of(given) : dim_unknown();
    return (Heads){batch, count, step_dim(step, input, 1),
                   dim_floor_div(step->pool, step_dim(step, input, 2), count)};
}

void infer_attention(InferStep *step) {
    Heads query = heads_of(step, 0, "q_num_heads");
    Heads key = heads_of(step, 1, "kv_num_heads");
    Heads value = heads_of(step, 2, "kv_num_heads");
    Dim past = node_input(step->node, 4) ? step_dim(step, 4, 2) : dim_of(0);
    Dim total = dim_add(step->pool, past, key.length);
    int rank = step_rank(step, 0);
    step_require_rank(step, 0, 3, 4);
    for (size_t i = 1; i < 3 && rank >= 0; i++) {
        step_require_rank(step, i, rank, rank);
        step_require(step, dim_equal(step->pool, step_dim(step, i, 0), query.batch) != NO);
    }
    step_require(step, dim_equal(step->pool, key.length, value.length) != NO);
    if (step_rank(step, 0) == 3)
        STEP_SET_SHAPE(step, 0, query.batch, query.length,
                       dim_mul(step->pool, query.count, value.size));
    else if (step_rank(step, 0) == 4)
        STEP_SET_SHAPE(step, 0, query.batch, query.count, query.length, value.size);
    STEP_SET_SHAPE(step, 1, query.batch, key.count, total, key.size);
    STEP_SET_SHAPE(step, 2, query.batch, value.count, total, value.size);
    STEP_SET_SHAPE(step, 3, query.batch, query.count, query.length, total);
}

void infer_flex_attention(InferStep *step) {
    STEP_SET_SHAPE(step, 0, step_dim(step, 0, 0), step_dim(step, 0, 1), step_dim(step, 0, 2),
                   step_dim(step, 2, 3));
}

void infer_linear_attention(InferStep *step) {
    bool own_count = step_int(step, "v_num_heads", 0) > 0;
    Heads query = heads_of(step, 0, "q_num_heads");
    Heads value = heads_of(step, 2, own_count ? "v_num_heads" : "kv_num_heads");
    Dim width = dim_mul(step->pool, own_count ? value.count : query.count, value.size);
    if (!step_require_rank(step, 0, 3, 3) || !step_require_rank(step, 2, 3, 3))
        return;
    STEP_SET_SHAPE(step, 0, query.batch, query.length, width);
    STEP_SET_SHAPE(step, 1, query.batch, value.count, query.size, value.size);
    STEP_SET_SHAPE(step, 2, query.batch, query.length, value.count, query.size, value.size);
    for (size_t i = 1; i < 3 && !node_input(step->node, 3); i++)
        step_out(step, i)->dtype = step_in(step, 0)->dtype;
}

void infer_causal_conv(InferStep *step) {
    Dim taps = dim_sub(step->pool, step_dim(step, 1, 2), dim_of(1));
    infer_same_shape(step);
    STEP_SET_SHAPE(step, 1, step_dim(step, 0, 0), step_dim(step, 0, 1),
                   dim_mul(step->pool, taps, dim_of(step_int(step, "dilation", 1))));
}

void infer_recurrent(InferStep *step) {
    bool batch_first = step_int(step, "layout", 0) != 0;
    Dim length = step_dim(step, 0, batch_first);
    Dim batch = step_dim(step, 0, !batch_first);
    Dim ways = dim_of(bytes_is(step_string(step, "direction", ""), "bidirectional") ? 2 : 1);
    const Attr *size = step_attr(step, "hidden_size", ATTR_INT);
    Dim hidden = size ? dim_of(size->i) : step_dim(step, 2, 2);
    step_require_rank(step, 0, 3, 3);
    if (batch_first)
        STEP_SET_SHAPE(step, 0, batch, length, ways, hidden);
    else
        STEP_SET_SHAPE(step, 0, length, ways, batch, hidden);
    for (size_t i = 1; i < 3; i++)
        STEP_SET_SHAPE(step, i, batch_first ? batch : ways, batch_first ? ways : batch, hidden);
}

void infer_loss(InferStep *step) {
    if (bytes_is(step_string(step, "reduction", "mean"), "none"))
        step_share_shape(step, 0, 1);
    else
        step_set_rank(step, 0, 0);
    step_share_shape(step, 1, 0);
}

/* After two scalars come tensors, their gradients, and their states. All but the gradients are
 * given back updated. */
void infer_optimizer(InferStep *step) {
    size_t outputs = step->node->output_count;
    size_t tensors = outputs / (step->node->op == OP_Adam ? 3 : 2);
    for (size_t i = 0; i < outputs; i++) {
        size_t input = 2 + (i < tensors ? i : i + tensors);
        step->out[i].dtype = step_in(step, input)->dtype;
        step_share_shape(step, i, input);
    }
}
