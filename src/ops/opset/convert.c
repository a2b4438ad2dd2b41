/* The conversions that raise a node where no adapter can. */
#include "ops/opset/convert.h"

#include <math.h>
#include <string.h>

#include "graph/edit.h"
#include "ops/opset/opset.h"

#define MAX_CHANNELS (1 << 20)

void convert_drop_unread_mask(Node *node) {
    Value *mask = node->op == OP_Dropout && node->output_count == 2 ? node->outputs[1] : NULL;
    if (mask && !value_is_used(mask)) {
        node->output_count = 1;
        value_remove(mask);
    }
}

/* The shape to reshape to, or NULL: an extent of 0 needs `allowzero`, which opset 13 lacks. */
static Value *add_shape(Raising *raising, NodeEdit *edit, Value *value) {
    int rank = operand_rank(value);
    int64_t *dims = NEW_ARRAY(edit->arena, int64_t, rank > 0 ? (size_t)rank : 0);
    int known = 0;
    for (int i = 0; i < rank; i++) {
        Dim dim = operand_dim(value, i);
        if (dim_is(dim, 0) && raising->opset < 14)
            return NULL;
        dims[i] = dim.number;
        known += dim_is_number(dim);
    }
    if (known == rank)
        return edit_ints(edit, dims, (size_t)rank);
    return convert_add(raising, OP_Shape, value, NULL);
}

/* Before opset 13, the operator works on the rows of its input flattened to a matrix. */
static bool flatten_around(Raising *raising, NodeEdit *edit) {
    Node *node = raising->node;
    Value *input = edit_input(edit, 0);
    Value *result = node->outputs[0];
    Value *shape = add_shape(raising, edit, input);
    NodeEdit flatten = convert_new(raising, OP_Flatten, input, NULL);
    edit_set_attr(&flatten, *edit_attr(edit, "axis"));
    Value *matrix = convert_list(raising, &flatten);
    if (!shape || !matrix)
        return false;
    edit_set_input(edit, 0, matrix);
    edit_set_attr(edit, int_attr("axis", -1));
    node_set_output(node, 0, value_new(node->graph, NULL));

    NodeEdit reshape = convert_new(raising, OP_Reshape, node->outputs[0], shape);
    if (raising->opset >= 14)
        edit_set_attr(&reshape, int_attr("allowzero", 1));
    return convert_list_after(raising, &reshape, node, result) != NULL;
}

/* Before opset 7, `axis` said where the second input's axes start among the first's. */
static bool align_operand(Raising *raising, NodeEdit *edit) {
    const Attr *axis = edit_attr(edit, "axis");
    Value *second = edit_input(edit, 1);
    Truth broadcasts = operand_flag(edit->node, "broadcast");
    if (axis && broadcasts != NO) {
        int rank = operand_rank(second);
        int whole = operand_rank(edit_input(edit, 0));
        if (broadcasts == MAYBE || axis->reference || rank < 0 || axis->i < 0 ||
            axis->i > whole - rank)
            return false;
        second = convert_append_axes(raising, edit, second, (size_t)(whole - rank - axis->i));
    }
    edit_set_input(edit, 1, second);
    edit_drop_attr(edit, "axis");
    edit_drop_attr(edit, "broadcast");
    return true;
}

/* Makes an input of a float attribute where the first input's type is unknown, as in a function. */
static bool cast_attr_to_input(Raising *raising, NodeEdit *edit, const char *name, size_t index) {
    edit_set_input(edit, index, convert_attr_like(raising, edit, name, edit_input(edit, 0)));
    edit_drop_attr(edit, name);
    return true;
}

/* With `spatial=0`, the parameters have an entry for each element of a sample. Early exporters
 * also set it beside vectors, for which it only says how to train. */
static bool convert_batch_norm(Raising *raising, NodeEdit *edit) {
    int rank = operand_rank(edit_input(edit, 1));
    if (rank == 1) {
        edit_drop_attr(edit, "spatial");
        return true;
    }
    if (rank < 0 || edit->node->output_count != 1)
        return false;
    Value *x = edit_input(edit, 0);
    Value *epsilon = convert_attr_like(raising, edit, "epsilon", x);
    Value *variance = convert_add(raising, OP_Add, edit_input(edit, 4), epsilon);
    Value *deviation = convert_add(raising, OP_Sqrt, variance, NULL);
    Value *factor = convert_add(raising, OP_Div, edit_input(edit, 1), deviation);
    Value *moved_mean = convert_add(raising, OP_Mul, edit_input(edit, 3), factor);
    Value *shift = convert_add(raising, OP_Sub, edit_input(edit, 2), moved_mean);
    Value *scaled = convert_add(raising, OP_Mul, x, factor);
    return convert_into(raising, edit, convert_new(raising, OP_Add, scaled, shift));
}

/* Before opset 7, a vector of slopes lay along the channels. */
static bool align_slopes(Raising *raising, NodeEdit *edit) {
    Value *slopes = edit_input(edit, 1);
    int rank = operand_rank(edit_input(edit, 0));
    if (operand_is_single(slopes) || (rank >= 0 && operand_rank(slopes) == rank))
        return true;
    if (rank < 2 || operand_rank(slopes) != 1)
        return false;
    edit_set_input(edit, 1, convert_append_axes(raising, edit, slopes, (size_t)rank - 2));
    return true;
}

/* The first Cast named its type, as in "FLOAT". */
static bool number_cast_type(NodeEdit *edit) {
    const Attr *to = edit_attr(edit, "to");
    for (int dtype = DTYPE_FLOAT; !to->reference && dtype <= DTYPE_UINT64; dtype++) {
        const char *name = dtype_name((DType)dtype);
        if (to->s.size == strlen(name) &&
            starts_with_any_case(arena_string(edit->arena, to->s.data, to->s.size), name)) {
            edit_set_attr(edit, int_attr("to", dtype));
            return true;
        }
    }
    return false;
}

/* The first pools took their order as a float. */
static bool round_order(NodeEdit *edit) {
    const Attr *p = edit_attr(edit, "p");
    if (p && (p->reference || !(p->f >= 1 && p->f <= INT16_MAX) || p->f != floorf(p->f)))
        return false;
    if (p)
        edit_set_attr(edit, int_attr("p", (int64_t)p->f));
    return true;
}

/* Scale and bias had an entry for each group, and now have one for each channel. */
static bool spread_over_channels(Raising *raising, NodeEdit *edit) {
    Dim channels = operand_dim(edit_input(edit, 0), 1);
    int64_t groups = 0;
    if (!operand_int_attr(edit->node, "num_groups", 0, &groups) || groups <= 0 ||
        !dim_is_number(channels) || channels.number > MAX_CHANNELS || channels.number % groups != 0)
        return false;
    Value *group_of = edit_constant(edit, DTYPE_INT64, false, (size_t)channels.number);
    for (int64_t i = 0; i < channels.number; i++)
        tensor_set_int(group_of->constant, (size_t)i, i / (channels.number / groups));
    for (size_t i = 1; i <= 2; i++)
        edit_set_input(edit, i, convert_add(raising, OP_Gather, edit_input(edit, i), group_of));
    return true;
}

/* Respells the node for the next version of the same operator. */
static bool bridge(Raising *raising, NodeEdit *edit) {
    int64_t since = edit->signature[1].since;
    switch (edit->node->op) {
    case OP_Cast:
        return since == 6 && number_cast_type(edit);
    case OP_Concat:
        if (!edit_attr(edit, "axis"))
            edit_set_attr(edit, int_attr("axis", 1));
        return since == 4;
    case OP_GlobalLpPool:
    case OP_LpPool:
        return since == 2 && round_order(edit);
    case OP_Split:
        return since == 2 && !edit_input(edit, 1) && edit_attr(edit, "axis");
    case OP_Clip:
        return cast_attr_to_input(raising, edit, "min", 1) &&
               cast_attr_to_input(raising, edit, "max", 2);
    case OP_GroupNormalization:
        return spread_over_channels(raising, edit);
    case OP_GRU:
    case OP_LSTM:
    case OP_RNN:
        edit_drop_attr(edit, "output_sequence");
        return since <= 7;
    case OP_Hardmax:
    case OP_LogSoftmax:
    case OP_Softmax:
        return flatten_around(raising, edit);
    case OP_Pad:
        return since == 11 && cast_attr_to_input(raising, edit, "value", PAD_VALUE) &&
               edit_attr_to_input(edit, "pads", PAD_PADS, DTYPE_INT64);
    case OP_PRelu:
        return align_slopes(raising, edit);
    default:
        return signature_attr(edit->signature, "broadcast") >= 0 && align_operand(raising, edit);
    }
}

bool convert_step(Raising *raising, NodeEdit *edit) {
    OpId op = edit->node->op;
    if (op == OP_Scatter)
        return convert_rename(edit, OP_ScatterElements, 11);
    if (op == OP_Upsample || op == OP_Resize)
        return convert_resize(raising, edit);
    if (op == OP_BatchNormalization)
        return edit->signature->since == 7 && edit_attr(edit, "spatial") &&
               convert_batch_norm(raising, edit);
    if (edit->signature == op_at(op, raising->opset) || !bridge(raising, edit))
        return false;
    edit->signature++;
    return true;
}
