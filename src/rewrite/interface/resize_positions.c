/* Constants that pick or count along a changed axis. Such a node runs at any size, and nothing says
 * whether `x[127]` was "the last" of 128, so these are refused and never freed. */
#include "rewrite/interface/resize.h"

#include <inttypes.h>

enum { SLICE_STARTS = 1, SLICE_ENDS = 2, RECURRENT_LENGTHS = 4, MAX_CALL_DEPTH = 8 };

static _Noreturn void refuse_number(const Node *node, const char *what, int64_t number, Dim old) {
    resize_refuse(node, arena_printf(&node->graph->model->arena,
                                     "has the constant %s %" PRId64
                                     ", which may have been computed from the old size %" PRId64,
                                     what, number, old.number));
}

static int64_t int_or(const Node *node, const char *name, int64_t absent) {
    int64_t number = absent;
    operand_int_attr(node, name, absent, &number);
    return number;
}

/* The old extent of an axis that has changed, or else unknown. */
static Dim changed_size(const Resizer *resizer, const Value *value, int64_t axis) {
    return resize_factors(resizer, value, axis) ? resize_old_dim(resizer, value, axis)
                                                : dim_unknown();
}

/* A bound near its own end of the axis is an offset. One that reaches the middle or the other end
 * is what `n // 2`, `n - 1` and `n` become. */
static bool reaches_far(int64_t bound, Dim old) {
    if (!dim_is_number(old) || bound == 0 || bound == -1 || bound > old.number ||
        bound < -old.number)
        return false;
    return (bound < 0 ? -bound : bound) >= old.number - old.number / 2 - old.number % 2;
}

static void check_slice(const Resizer *resizer, const Node *view, const Node *node) {
    const Value *data = node_input(view, 0);
    SizeList axes;
    SizeList bounds;
    bool has_axes = resize_read_list(node_input(view, SLICE_AXES), &axes);
    for (size_t side = SLICE_STARTS; side <= SLICE_ENDS; side++) {
        resize_read_list(node_input(view, side), &bounds);
        for (size_t i = 0; i < bounds.count; i++) {
            Dim axis = has_axes && i < axes.count ? axes.items[i] : dim_of((int64_t)i);
            Dim bound = bounds.items[i];
            if (!dim_is_number(bound))
                continue;
            Dim old =
                dim_is_number(axis) ? changed_size(resizer, data, axis.number) : dim_unknown();
            if (!data->type.has_rank && resize_is_old_size(resizer, bound))
                old = bound;
            if (reaches_far(bound.number, old))
                refuse_number(node, "bound", bound.number, old);
        }
    }
}

static _Noreturn void refuse_indices(const Node *node) {
    resize_refuse(node, "picks along an axis that changes, by indices that don't follow its size");
}

/* Whether the node's indices are computed from every size that the data's axis is. */
static bool follow_axis(const Resizer *resizer, const Node *node, int64_t axis) {
    AxisSet sizes = resize_axes_of(resizer, operand_dim(node_input(node, 0), axis));
    return (resize_trace(resizer, node_input(node, 1))->follows & sizes) == sizes;
}

static void check_index(const Node *node, int64_t index, Dim old) {
    if (index < 0 ? reaches_far(index, old) : index >= old.number / 2)
        refuse_number(node, "index", index, old);
}

/* Indices that the caller's data gives are good at any size, unless offsets of an axis that was 1,
 * or that is merged, may have been added to them. */
static void check_indices(const Resizer *resizer, const Node *node, int64_t axis) {
    const Value *indices = node_input(node, 1);
    const FactorList *factors = resize_factors(resizer, node_input(node, 0), axis);
    Dim old = changed_size(resizer, node_input(node, 0), axis);
    const Tensor *constant = operand_ints(indices);
    if (!factors || !indices || follow_axis(resizer, node, axis))
        return;
    SizeList list;
    bool is_listed = !constant && resize_read_list(indices, &list);
    for (size_t i = 0; is_listed && i < list.count; i++)
        is_listed = dim_is_number(list.items[i]);
    for (size_t i = 0; constant && dim_is_number(old) && i < constant->count; i++)
        check_index(node, tensor_int(constant, i), old);
    for (size_t i = 0; is_listed && dim_is_number(old) && i < list.count; i++)
        check_index(node, list.items[i].number, old);
    bool is_whole = factors->count == 1 && dim_same(factors->items[0].old, old) && !dim_is(old, 1);
    if (!constant && !is_listed && !(is_whole && resize_trace(resizer, indices)->is_fed))
        refuse_indices(node);
}

/* The indices of these operators may be shorter than the data, and then leave the rest out. */
static void check_elements(const Resizer *resizer, const Node *node) {
    const Value *data = node_input(node, 0);
    int64_t along = axis_from_front(int_or(node, "axis", 0), operand_rank(data));
    check_indices(resizer, node, along);
    for (int axis = 0; axis < operand_rank(data); axis++)
        if (axis != along && resize_factors(resizer, data, axis) &&
            dim_is_number(operand_dim(node_input(node, 1), axis)))
            refuse_indices(node);
}

static void check_tuples(const Resizer *resizer, const Node *node) {
    const Value *data = node_input(node, 0);
    const Value *indices = node_input(node, 1);
    int64_t first = int_or(node, "batch_dims", 0);
    Dim length = operand_dim(indices, -1);
    for (int axis = 0; axis < operand_rank(data); axis++) {
        if (axis < first || (dim_is_number(length) && axis - first >= length.number) ||
            !resize_factors(resizer, data, axis))
            continue;
        if (!follow_axis(resizer, node, axis) && !indices->is_input)
            refuse_indices(node);
    }
}

static void check_count(const Node *node, const Value *count, const char *what, Dim old) {
    SizeList list;
    if (resize_read_list(count, &list) && list.count > 0 && dim_is_number(old) &&
        dim_same(list.items[0], old))
        refuse_number(node, what, old.number, old);
}

/* An adaptive pool is exported with a window that is computed from the size. */
static void check_window(const Resizer *resizer, const Node *node) {
    const Attr *kernel = node_attr(node, "kernel_shape");
    for (uint32_t i = 0; kernel && kernel->kind == ATTR_INTS && i < kernel->count; i++) {
        Dim old = changed_size(resizer, node_input(node, 0), 2 + i);
        if (kernel->ints[i] > 1 && dim_is(old, kernel->ints[i]) &&
            dim_is(resize_old_dim(resizer, node_output(node, 0), 2 + i), 1))
            refuse_number(node, "window", kernel->ints[i], old);
    }
}

/* A mean that is written as a sum and a division. */
static void check_mean(const Resizer *resizer, const Node *node) {
    for (size_t side = 0; side < (node->op == OP_Mul ? 2 : 1); side++) {
        const Node *sum = node_input(node, side)->producer;
        const Tensor *scale = operand_numbers(node_input(node, 1 - side));
        if (!sum || sum->op != OP_ReduceSum || !ops_view(resizer->ops, sum) || !scale ||
            scale->count != 1)
            continue;
        const Value *terms = node_input(sum, 0);
        const Value *total = node_output(sum, 0);
        DimPool *pool = resizer->pool;
        Dim now = dim_exact_div(pool, type_size(pool, &terms->type), type_size(pool, &total->type));
        Dim old = dim_exact_div(pool, type_size(pool, &resize_trace(resizer, terms)->old),
                                type_size(pool, &resize_trace(resizer, total)->old));
        double divisor = node->op == OP_Mul ? 1 / tensor_float(scale, 0) : tensor_float(scale, 0);
        double ratio = dim_is_number(old) && old.number > 1 ? divisor / (double)old.number : 0;
        if (resize_dim_has_changed(resizer, now) && ratio > 0.999 && ratio < 1.001)
            refuse_number(node, "divisor", old.number, old);
    }
}

static void check_loop(const Resizer *resizer, const Node *node) {
    const Value *result = node_first_output(node);
    SizeList count;
    if (result && resize_trace(resizer, result)->depends &&
        resize_read_list(node_input(node, 0), &count) && count.count == 1 &&
        resize_is_old_size(resizer, count.items[0]))
        refuse_number(node, "trip count", count.items[0].number, count.items[0]);
}

/* Whether a body is made only of operators that take no sizes, and of scalars. */
static bool holds_no_size(const Graph *body, int depth) {
    static const OpId plain[] = {
        OP_CastLike,          OP_Conv,       OP_Gemm,    OP_LayerNormalization, OP_MatMul,
        OP_ReduceMax,         OP_ReduceMean, OP_Softmax, OP_Transpose,          OP_Unsqueeze,
        OP_BatchNormalization};
    FOR_EACH_NODE (node, body) {
        const Value *result = node_output(node, 0);
        bool is_plain =
            op_is_elementwise(node->op) ||
            (node->op == OP_Constant && result &&
             (!result->constant || result->constant->count == 1)) ||
            (node->function && depth > 0 && holds_no_size(node->function->body, depth - 1));
        for (size_t i = 0; i < COUNT_OF(plain); i++)
            is_plain |= node->op == plain[i];
        if (!is_plain)
            return false;
    }
    return true;
}

static void check_call(const Resizer *resizer, const Node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (resize_has_changed(resizer, node_input(node, i)) &&
            !holds_no_size(node->function->body, MAX_CALL_DEPTH))
            resize_refuse(node, "calls a function that may hold the old size\n"
                                "  help: add --inline-functions");
}

static void check_squeeze(const Resizer *resizer, const Node *view, const Node *node) {
    SizeList axes;
    if (!node_input(view, 1))
        resize_refuse(node, "removes every axis of size 1, so its rank depends on the size");
    resize_read_list(node_input(view, 1), &axes);
    for (size_t i = 0; i < axes.count; i++)
        if (dim_is_number(axes.items[i]) && !node->graph->owner &&
            dim_is(changed_size(resizer, node_input(view, 0), axes.items[i].number), 1))
            resize_refuse(node, "removes an axis that changes, which works only at a size of 1");
}

static void check_operator(const Resizer *resizer, const Node *view, const Node *node) {
    const Value *data = node_input(view, 0);
    OpId op = node->op;
    if (op == OP_Slice)
        check_slice(resizer, view, node);
    else if (op == OP_Squeeze)
        check_squeeze(resizer, view, node);
    else if (op == OP_Gather)
        check_indices(resizer, node, int_or(node, "axis", 0));
    else if (op == OP_GatherElements || op == OP_ScatterElements || op == OP_Scatter)
        check_elements(resizer, node);
    else if (op == OP_GatherND || op == OP_ScatterND)
        check_tuples(resizer, node);
    else if (op == OP_TopK)
        check_count(node, node_input(view, 1), "count",
                    changed_size(resizer, data, int_or(node, "axis", -1)));
    else if (op == OP_LSTM || op == OP_GRU || op == OP_RNN)
        check_count(node, node_input(view, RECURRENT_LENGTHS), "length",
                    changed_size(resizer, data, int_or(node, "layout", 0)));
    else if (op == OP_AveragePool || op == OP_MaxPool || op == OP_LpPool)
        check_window(resizer, node);
}

void resize_check_positions(const Resizer *resizer, const Node *node) {
    const Node *view = ops_view(resizer->ops, node);
    if (node->function)
        check_call(resizer, node);
    else if (node->op == OP_Loop)
        check_loop(resizer, node);
    else if (view && (node->op == OP_Div || node->op == OP_Mul))
        check_mean(resizer, node);
    else if (node_output(node, 0) && node_input(node, 0) &&
             resize_has_changed(resizer, node_input(node, 0)) && (view || node_input(node, 1)))
        check_operator(resizer, view ? view : node, node);
}
