/* Operators that pick elements by their order: ArgMax, ArgMin, Hardmax and TopK. */
#include "ops/eval/combine.h"
#include "ops/eval/kernels.h"
#include "ops/eval/reduce.h"

#include <math.h>
#include <stdlib.h>

void eval_arg_extreme(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    bool last = eval_flag(call, "select_last_index");
    need(call, x->count > 0);
    Groups line;
    Axes axes = start_lines(call, &line, x, eval_int(call, "axis"));
    Shape shape = reduced_shape(call, x, axes, eval_flag(call, "keepdims"));
    int64_t *out = tensor_payload(eval_result(call, 0, DTYPE_INT64, &shape));
    while (groups_next(&line))
        out[line.index] = (int64_t)group_extreme(call, x, &line, call->op == OP_ArgMax, last);
}

void eval_hardmax(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Tensor *result = eval_result_like(call, x);
    copy_fill(call, result, NULL, 0);
    Groups line;
    start_lines(call, &line, x, eval_int(call, "axis"));
    while (groups_next(&line))
        tensor_set_float(result, line.members[group_extreme(call, x, &line, true, false)], 1);
}

typedef struct Ranked {
    uint64_t key;
    size_t index;
} Ranked;

/* An unsigned number that sorts as the element does. */
static uint64_t sort_key(EvalCall *call, const Tensor *x, size_t index) {
    const uint64_t sign = UINT64_C(1) << 63;
    if (!dtype_is_float(x->dtype))
        return (uint64_t)tensor_int(x, index) ^ (x->dtype == DTYPE_UINT64 ? 0 : sign);
    union {
        double number;
        uint64_t bits;
    } value = {tensor_float(x, index)};
    need(call, !isnan(value.number));
    return value.number < 0 ? ~value.bits : value.bits | sign;
}

static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left;
    const Ranked *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void eval_top_k(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    int axis = eval_axis(call, eval_int(call, "axis"), x->rank);
    int64_t k = eval_scalar(call, call->inputs[1]);
    uint64_t flip = eval_flag(call, "largest") ? UINT64_MAX : 0;
    /* Unsorted results come in whichever order the runtime likes. */
    need(call, k >= 0 && k <= x->dims[axis] && (k <= 1 || eval_flag(call, "sorted")));
    eval_spend(call, x->count, (uint64_t)log2((double)x->dims[axis] + 1));
    Shape shape = shape_of(x);
    shape.dims[axis] = k;
    Tensor *values = eval_result(call, 0, x->dtype, &shape);
    int64_t *indices = tensor_payload(eval_result(call, 1, DTYPE_INT64, &shape));
    Groups line;
    Groups out;
    start_lines(call, &line, x, axis);
    start_lines(call, &out, values, axis);
    Ranked *ranked = eval_scratch(call, line.length, sizeof *ranked);
    while (groups_next(&line) && groups_next(&out)) {
        for (size_t i = 0; i < line.length; i++)
            ranked[i] = (Ranked){sort_key(call, x, line.members[i]) ^ flip, i};
        qsort(ranked, line.length, sizeof *ranked, compare_ranked);
        for (size_t i = 0; i < out.length; i++) {
            copy_run(values, (int64_t)out.members[i], x, (int64_t)line.members[ranked[i].index], 1);
            indices[out.members[i]] = (int64_t)ranked[i].index;
        }
    }
}
