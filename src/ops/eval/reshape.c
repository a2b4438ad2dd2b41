/* Operators that keep a tensor's bytes, and so share its payload, or that read only its shape. */
#include "ops/eval/kernels.h"
#include "ops/eval/walk.h"

void eval_identity(EvalCall *call) {
    Shape shape = shape_of(call->inputs[0]);
    eval_share(call, 0, call->inputs[0], &shape);
}

void eval_dropout(EvalCall *call) {
    const Tensor *training = eval_optional(call, 2);
    need(call, !training || (training->count == 1 && !tensor_int(training, 0)));
    eval_identity(call);
    if (!node_output(call->node, 1))
        return;
    /* Before opset 12, ONNX Runtime's mask is all false. */
    need(call, call->node->graph && graph_opset(call->node->graph, "") >= 12);
    Shape shape = shape_of(call->inputs[0]);
    Tensor *mask = eval_result(call, 1, DTYPE_BOOL, &shape);
    for (size_t i = 0; i < mask->count; i++)
        tensor_set_int(mask, i, true);
}

void eval_reshape(EvalCall *call) {
    Tensor *x = call->inputs[0];
    Shape shape = eval_list(call, call->inputs[1]);
    bool allow_zero = eval_flag(call, "allowzero");
    int open = -1;
    int64_t known = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] == 0 && !allow_zero) {
            need(call, axis < x->rank);
            shape.dims[axis] = x->dims[axis];
        }
        if (shape.dims[axis] == -1 && open < 0)
            open = axis;
        else
            known = eval_times(call, known, shape.dims[axis]);
    }
    if (open >= 0) {
        need(call, known > 0);
        shape.dims[open] = (int64_t)x->count / known;
    }
    eval_share(call, 0, x, &shape);
}

void eval_flatten(EvalCall *call) {
    Tensor *x = call->inputs[0];
    int64_t given = eval_int(call, "axis");
    int axis = given == x->rank ? x->rank : eval_axis(call, given, x->rank);
    eval_share(call, 0, x, &(Shape){2, {eval_span(x, 0, axis), eval_span(x, axis, x->rank)}});
}

void eval_squeeze(EvalCall *call) {
    Tensor *x = call->inputs[0];
    const Tensor *given = eval_optional(call, 1);
    Shape list = eval_list(call, given);
    Axes axes = eval_axes(call, &list, x->rank);
    Shape shape = {0};
    for (int axis = 0; axis < x->rank; axis++) {
        /* Given an empty list, ONNX Runtime drops every 1 and the specification none. */
        need(call, !(given && !axes && x->dims[axis] == 1));
        if (given ? axes >> axis & 1 : x->dims[axis] == 1)
            need(call, x->dims[axis] == 1);
        else
            shape_add(call, &shape, x->dims[axis]);
    }
    eval_share(call, 0, x, &shape);
}

void eval_unsqueeze(EvalCall *call) {
    Tensor *x = call->inputs[0];
    const Tensor *given = call->inputs[1];
    Shape list = given->rank ? eval_list(call, given) : (Shape){1, {eval_scalar(call, given)}};
    Shape shape = {.rank = x->rank + list.rank};
    Axes axes = eval_axes(call, &list, shape.rank);
    for (int axis = 0, source = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axes >> axis & 1 ? 1 : x->dims[source++];
    eval_share(call, 0, x, &shape);
}

void eval_shape(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    const Attr *last = eval_attr(call, "end", ATTR_INT);
    int64_t start = position_clamped(eval_int(call, "start"), x->rank, 0, x->rank);
    int64_t end = position_clamped(last ? last->i : x->rank, x->rank, start, x->rank);
    Tensor *result = eval_result(call, 0, DTYPE_INT64, &(Shape){1, {end - start}});
    for (int64_t axis = start; axis < end; axis++)
        tensor_set_int(result, (size_t)(axis - start), x->dims[axis]);
}

void eval_size(EvalCall *call) {
    Tensor *result = eval_result(call, 0, DTYPE_INT64, &(Shape){0});
    tensor_set_int(result, 0, (int64_t)call->inputs[0]->count);
}
