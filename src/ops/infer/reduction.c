/* Inference for operators that sum over axes: reductions, matrix products and Einsum. */
#include "ops/infer/rules.h"

#define LETTER_COUNT ('z' + 1)

/* Runtimes differ on a flag that is neither 0 nor 1. */
static bool flags_are_plain(InferStep *step) {
    return (uint64_t)step_int(step, "keepdims", 1) <= 1 &&
           (uint64_t)step_int(step, "noop_with_empty_axes", 0) <= 1;
}

static void reduce_axes(InferStep *step, uint64_t reduced) {
    if (!flags_are_plain(step))
        return;
    bool keep = step_int(step, "keepdims", 1) != 0;
    Dim dims[INFER_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < step_rank(step, 0); i++) {
        if (!(reduced >> i & 1))
            dims[rank++] = step_dim(step, 0, i);
        else if (keep)
            dims[rank++] = dim_of(1);
    }
    step_set_dims(step, 0, rank, dims);
}

/* Follows a reduction of all the elements to one. */
static void reduce_contents(InferStep *step) {
    OpId op = step->node->op;
    Dim (*combine)(DimPool *, Dim, Dim) = op == OP_ReduceProd  ? dim_mul
                                          : op == OP_ReduceSum ? dim_add
                                          : op == OP_ReduceMin ? dim_min
                                          : op == OP_ReduceMax ? dim_max
                                                               : NULL;
    const Dim *source = combine ? step_contents(step, 0) : NULL;
    int size = type_small_count(step_in(step, 0));
    int count = 0;
    Dim *items = source && size > 0 ? step_new_contents(step, 0, &count) : NULL;
    if (count != 1)
        return;
    Dim result = source[0];
    for (int i = 1; i < size; i++)
        result = fit_to_dtype(combine(step->pool, result, source[i]), step_out(step, 0)->dtype);
    /* ONNX Runtime may accumulate integers in doubles. */
    bool exact = !dim_is_number(result) ||
                 (result.number < INT64_C(1) << 53 && result.number > -(INT64_C(1) << 53));
    items[0] = exact ? result : dim_unknown();
}

void infer_reduce(InferStep *step) {
    if (!flags_are_plain(step))
        return;
    int rank = step_rank(step, 0);
    DimList listed = step_ints_or_input(step, "axes", 1);
    bool keep = step_int(step, "keepdims", 1) != 0;
    uint64_t reduced = listed.count == 0 ? UINT64_MAX : 0;
    if (listed.count == 0 && step_int(step, "noop_with_empty_axes", 0) != 0) {
        infer_same_shape(step);
    } else if (step_axis_set(step, listed, rank, &reduced)) {
        reduce_axes(step, reduced);
        reduce_contents(step);
    } else if (keep && rank >= 0) {
        Dim *dims = step_set_rank(step, 0, rank);
        for (int i = 0; i < rank; i++)
            if (dim_is(step_dim(step, 0, i), 1))
                dims[i] = dim_of(1);
    } else if (!keep && (listed.count == 0 || (listed.count == 1 && rank > 0))) {
        step_set_rank(step, 0, listed.count == 0 ? 0 : rank - 1);
    }
}

void infer_arg_extreme(InferStep *step) {
    int axis = step_axis(step, step_int(step, "axis", 0), step_rank(step, 0));
    if (axis >= 0)
        reduce_axes(step, UINT64_C(1) << axis);
}

void infer_mat_mul(InferStep *step) {
    size_t second = step->node->op == OP_QLinearMatMul ? 3 : 1;
    int rank_a = step_rank(step, 0);
    int rank_b = step_rank(step, second);
    if (!step_require(step, rank_a != 0 && rank_b != 0) || rank_a < 0 || rank_b < 0)
        return;
    step_agree(step, step_dim(step, 0, -1), step_dim(step, second, rank_b == 1 ? 0 : -2));
    int batch_a = rank_a > 2 ? rank_a - 2 : 0;
    int batch_b = rank_b > 2 ? rank_b - 2 : 0;
    int rank = batch_a > batch_b ? batch_a : batch_b;
    Dim dims[INFER_MAX_RANK];
    for (int i = 0; i < rank; i++)
        dims[i] = dim_of(1);
    step_broadcast_into(step, dims + rank, step_in(step, 0)->dims, batch_a);
    step_broadcast_into(step, dims + rank, step_in(step, second)->dims, batch_b);
    if (rank_a > 1)
        dims[rank++] = step_dim(step, 0, -2);
    if (rank_b > 1)
        dims[rank++] = step_dim(step, second, -1);
    step_set_dims(step, 0, rank, dims);
}

void infer_gemm(InferStep *step) {
    int flip_a = step_int(step, "transA", 0) != 0;
    int flip_b = step_int(step, "transB", 0) != 0;
    int rank = step->version >= 29 ? step_rank(step, 0) : 2;
    step_require_rank(step, 1, 2, 2);
    if (rank < 0 || !step_require(step, rank > 0) || !step_require_rank(step, 0, rank, rank))
        return;
    step_require_rank(step, 2, 0, rank);
    Dim *dims = step_set_rank(step, 0, rank);
    for (int i = 0; i < rank; i++)
        dims[i] = step_dim(step, 0, flip_a && rank > 1 && i >= rank - 2 ? 2 * rank - 3 - i : i);
    step_agree(step, dims[rank - 1], step_dim(step, 1, flip_b));
    dims[rank - 1] = step_dim(step, 1, !flip_b);
    for (int i = 0; i < rank; i++) {
        Dim bias = step_dim(step, 2, i - rank);
        if (dim_equal(step->pool, bias, dim_of(1)) == NO)
            dims[i] = step_agree(step, dims[i], bias);
    }
}

void infer_grouped_mat_mul(InferStep *step) {
    STEP_SET_SHAPE(step, 0, step_agree(step, step_dim(step, 0, 0), step_dim(step, 2, 0)),
                   step_dim(step, 2, 1), step_dim(step, 1, step_int(step, "transB", 0) ? 1 : 2));
}

void infer_det(InferStep *step) {
    if (step_require_rank(step, 0, 2, INFER_MAX_RANK) && step_rank(step, 0) >= 0)
        step_set_dims(step, 0, step_rank(step, 0) - 2, step_in(step, 0)->dims);
}

/* One operand's or the result's part of an equation. */
typedef struct Subscripts {
    unsigned char letters[INFER_MAX_RANK];
    int count;
    int ellipsis; /* How many letters come before it, or -1 if there is none. */
} Subscripts;

typedef struct Einsum {
    Bytes rest; /* Of the equation. */
    Dim extents[LETTER_COUNT];
    int uses[LETTER_COUNT];
    Dim batch[INFER_MAX_RANK]; /* What the ellipses stand for, at the end of the array. */
    int batch_rank;
} Einsum;

/* Consumes `token`, if it comes next, and the spaces before it. */
static bool accept(Bytes *rest, const char *token) {
    while (rest->size > 0 && rest->data[0] == ' ')
        *rest = (Bytes){rest->data + 1, rest->size - 1};
    Bytes wanted = bytes_of(token);
    if (rest->size < wanted.size || !bytes_equal((Bytes){rest->data, wanted.size}, wanted))
        return false;
    *rest = (Bytes){rest->data + wanted.size, rest->size - wanted.size};
    return true;
}

static Subscripts read_subscripts(Bytes *rest) {
    Subscripts term = {.ellipsis = -1};
    while (term.count < INFER_MAX_RANK) {
        if (term.ellipsis < 0 && accept(rest, "..."))
            term.ellipsis = term.count;
        accept(rest, "");
        unsigned char letter = rest->size > 0 ? (unsigned char)rest->data[0] : 0;
        if ((letter | 0x20) < 'a' || (letter | 0x20) > 'z')
            break;
        term.letters[term.count++] = letter;
        *rest = (Bytes){rest->data + 1, rest->size - 1};
    }
    return term;
}

static bool read_operand(InferStep *step, Einsum *einsum, size_t input) {
    Subscripts term = read_subscripts(&einsum->rest);
    int rank = step_rank(step, input);
    int spare = rank - term.count;
    if (term.ellipsis < 0)
        step_require_rank(step, input, term.count, term.count);
    else if (rank < 0 || !step_require(step, spare >= 0))
        return false;
    for (int i = 0; i < term.count; i++) {
        Dim extent =
            step_dim(step, input, term.ellipsis >= 0 && i >= term.ellipsis ? i + spare : i);
        step_broadcast_into(step, einsum->extents + term.letters[i] + 1, &extent, 1);
        einsum->uses[term.letters[i]]++;
    }
    if (term.ellipsis >= 0 && spare > 0) {
        step_broadcast_into(step, einsum->batch + INFER_MAX_RANK,
                            step_in(step, input)->dims + term.ellipsis, spare);
        einsum->batch_rank = spare > einsum->batch_rank ? spare : einsum->batch_rank;
    }
    return true;
}

/* With no arrow, the result has the ellipsis and then the letters used once, in order. False if
 * they mix cases, which runtimes order differently. */
static bool implied_result(const Einsum *einsum, Subscripts *result) {
    *result = (Subscripts){0};
    for (int letter = 'A'; letter <= 'z'; letter++)
        if (einsum->uses[letter] == 1)
            result->letters[result->count++] = (unsigned char)letter;
    return result->count == 0 ||
           (result->letters[0] < 'a') == (result->letters[result->count - 1] < 'a');
}

void infer_einsum(InferStep *step) {
    Einsum *einsum = NEW(step->arena, Einsum);
    einsum->rest = step_string(step, "equation", "");
    for (int i = 0; i < LETTER_COUNT; i++)
        einsum->extents[i] = dim_of(1);
    for (int i = 0; i < INFER_MAX_RANK; i++)
        einsum->batch[i] = dim_of(1);
    for (size_t i = 0; i < step->node->input_count; i++)
        if ((i > 0 && !accept(&einsum->rest, ",")) || !read_operand(step, einsum, i))
            return;
    Subscripts result;
    if (accept(&einsum->rest, "->"))
        result = read_subscripts(&einsum->rest);
    else if (!implied_result(einsum, &result))
        return;
    if (einsum->rest.size > 0)
        return;
    int batch = result.ellipsis < 0 ? 0 : einsum->batch_rank;
    Dim *dims = step_set_rank(step, 0, result.count + batch);
    for (int i = 0; i < batch; i++)
        dims[result.ellipsis + i] = einsum->batch[INFER_MAX_RANK - batch + i];
    for (int i = 0; i < result.count; i++) {
        step_require(step, einsum->uses[result.letters[i]] > 0);
        dims[i < result.ellipsis ? i : i + batch] = einsum->extents[result.letters[i]];
    }
}
