/* Where a Reshape merges an axis of size 1 into another, its place is a guess. The guess makes no
 * difference if every node treats the positions along that axis alike and apart, until another
 * Reshape gives the extent an axis of its own again. Anything else is refused. */
#include "rewrite/interface/resize.h"

#include "graph/describe.h"

const Node *factors_guess(const FactorList *factors) {
    for (size_t i = 0; factors && i < factors->count; i++)
        if (factors->items[i].guess)
            return factors->items[i].guess;
    return NULL;
}

void resize_refuse_guess(const Node *guess, const Node *user) {
    Text text = {.context = guess->graph->model->context};
    text_add(&text,
             "has a constant target in which no axis is provably the one that changes, and ");
    if (node_is_results(user))
        text_add(&text, "an output");
    else
        node_describe(&text, user);
    text_add(&text, " depends on which it is");
    resize_refuse(guess, text_string(&text));
}

static bool is_one_of(OpId op, const OpId *ops, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (ops[i] == op)
            return true;
    return false;
}

/* These change the length of any axis that they work along, or take it away. */
static bool shows_its_axes(OpId op) {
    static const OpId ops[] = {
        OP_ArgMax,    OP_ArgMin,     OP_CastLike,  OP_Concat,        OP_DequantizeLinear,
        OP_Dropout,   OP_Expand,     OP_Gather,    OP_Gemm,          OP_DynamicQuantizeLinear,
        OP_MatMul,    OP_ReduceL1,   OP_ReduceL2,  OP_MatMulInteger, OP_QLinearMatMul,
        OP_ReduceMax, OP_ReduceMean, OP_ReduceMin, OP_ReduceProd,    OP_QuantizeLinear,
        OP_ReduceSum, OP_Split,      OP_Squeeze,   OP_Tile,          OP_ReduceSumSquare,
        OP_Transpose, OP_Unsqueeze,  OP_Einsum};
    return op_is_elementwise(op) || is_one_of(op, ops, COUNT_OF(ops));
}

static bool has_batch_first(OpId op) {
    static const OpId ops[] = {OP_Attention,
                               OP_BatchNormalization,
                               OP_DepthToSpace,
                               OP_GlobalAveragePool,
                               OP_GlobalMaxPool,
                               OP_GridSample,
                               OP_Resize,
                               OP_GroupNormalization,
                               OP_InstanceNormalization,
                               OP_SpaceToDepth,
                               OP_RotaryEmbedding};
    return op_has(op, TRAIT_SLIDES) || is_one_of(op, ops, COUNT_OF(ops));
}

static bool slice_spares(const Node *view, int axis) {
    SizeList axes;
    if (!resize_read_list(node_input(view, SLICE_AXES), &axes))
        return false;
    for (size_t i = 0; i < axes.count; i++)
        if (!dim_is_number(axes.items[i]) ||
            axis_from_front(axes.items[i].number, operand_rank(node_input(view, 0))) == axis)
            return false;
    return true;
}

/* Whether the node keeps the positions along an operand's axis apart, given that it keeps the axis.
 * A node that has no view may work along all the axes from its own on. */
static bool keeps_apart(Ops *ops, const Node *node, const Value *operand, int axis) {
    const Node *view = ops_view(ops, node);
    OpId op = node->op;
    int64_t own = 0;
    operand_int_attr(view ? view : node, "axis", view ? -1 : 1, &own);
    own = axis_from_front(own, operand->type.rank);
    if (op == OP_Softmax || op == OP_LogSoftmax || op == OP_LpNormalization || op == OP_TopK)
        return view ? axis != own : axis < own;
    if (op == OP_LayerNormalization || op == OP_RMSNormalization)
        return view && axis < own;
    if (op == OP_Slice)
        return view && slice_spares(view, axis);
    return shows_its_axes(op) || op == OP_Pad || (has_batch_first(op) && axis == 0);
}

/* Whether the result has that extent along one axis, and nothing of it along another. */
static bool keeps_axis(const Resizer *resizer, const Value *result, Dim extent) {
    int same = 0;
    int related = 0;
    for (int i = 0; i < operand_rank(result); i++) {
        same += dim_same(result->type.dims[i], extent);
        related += resize_dims_are_related(resizer, result->type.dims[i], extent);
    }
    return same == 1 && related == 1;
}

void resize_check_guesses(const Resizer *resizer, const Node *node) {
    for (size_t i = 0; node->op != OP_Shape && i < node->input_count; i++) {
        const Value *operand = node_input(node, i);
        for (int axis = 0; axis < operand_rank(operand); axis++) {
            const Node *guess = factors_guess(resize_factors(resizer, operand, axis));
            if (guess &&
                (node_is_results(node) || !keeps_apart(resizer->ops, node, operand, axis) ||
                 !keeps_axis(resizer, node_output(node, 0), operand->type.dims[axis])))
                resize_refuse_guess(guess, node);
        }
    }
}
