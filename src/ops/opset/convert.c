/* The conversions that raise a node where no adapter can. */
#include "ops/opset/convert.h"

#include <math.h>
#include <string.h>

#include "graph/devices.h"
#include "graph/edit.h"
#include "ops/opset/opset.h"

void convert_copy_form(Node *node, const Node *form) {
    node->op = form->op;
    node->op_type = op_newest(form->op)->name;
    node->attrs = form->attrs;
    node->attr_count = form->attr_count;
    node_reset_inputs(node, form->input_count);
    for (size_t i = 0; i < form->input_count; i++) {
        Value *value = node_input(form, i);
        if (value && value->staged)
            value = graph_add_constant(node->graph, NULL, value->constant);
        node_set_input(node, i, value);
    }
}

void convert_drop_unread_mask(Node *node) {
    Value *mask = node->op == OP_Dropout && node->output_count == 2 ? node->outputs[1] : NULL;
    if (mask && !value_is_used(mask)) {
        node->output_count = 1;
        value_remove(mask);
    }
}

const Signature *convert_adopt(const Raising *raising, Node *node) {
    if (strcmp(node->op_type, "LayerNormalization") != 0 ||
        !op_at(OP_LayerNormalization, raising->opset))
        return NULL;
    node->op = OP_LayerNormalization;
    return op_oldest(node->op);
}

/* A new node in the newest form. `second` may be NULL. */
static NodeEdit edit_new_node(Raising *raising, OpId op, Value *first, Value *second) {
    Arena *arena = &raising->ops->model->arena;
    Node *node = staged_node(arena, raising->node->graph, second ? 2 : 1, 1);
    node->op = op;
    staged_set_input(node, 0, first);
    if (second)
        staged_set_input(node, 1, second);
    return edit_of(arena, node, op_newest(op), &raising->why);
}

/* Spells a new node for the new opset and lists it. Returns its output, or NULL. */
static Value *add_node(Raising *raising, NodeEdit *edit, Node *after, Value *output) {
    Graph *graph = raising->node->graph;
    const Signature *target = op_at(edit->node->op, raising->opset);
    if (!target || !steps_lower(edit, target))
        return NULL;
    Node *node = node_new(graph, "", "", 0, 1);
    node->is_new = true;
    devices_inherit(node, raising->node);
    convert_copy_form(node, edit->node);
    node_set_output(node, 0, output ? output : value_new(graph, NULL));
    node_place_after(node, after);
    return node->outputs[0];
}

static Value *add_before(Raising *raising, NodeEdit *edit) {
    return add_node(raising, edit, raising->node->previous, NULL);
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
    NodeEdit shape = edit_new_node(raising, OP_Shape, value, NULL);
    return add_before(raising, &shape);
}

/* Before opset 13, the operator works on the rows of its input flattened to a matrix. */
static bool flatten_around(Raising *raising, NodeEdit *edit) {
    Node *node = raising->node;
    Value *input = edit_input(edit, 0);
    Value *result = node->outputs[0];
    Value *shape = add_shape(raising, edit, input);
    NodeEdit flatten = edit_new_node(raising, OP_Flatten, input, NULL);
    edit_set_attr(&flatten, *edit_attr(edit, "axis"));
    Value *matrix = add_before(raising, &flatten);
    if (!shape || !matrix)
        return false;
    edit_set_input(edit, 0, matrix);
    edit_set_attr(edit, int_attr("axis", -1));
    node_set_output(node, 0, value_new(node->graph, NULL));

    NodeEdit reshape = edit_new_node(raising, OP_Reshape, node->outputs[0], shape);
    if (raising->opset >= 14)
        edit_set_attr(&reshape, int_attr("allowzero", 1));
    return add_node(raising, &reshape, node, result) != NULL;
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
        size_t count = (size_t)(whole - rank - axis->i);
        int64_t *axes = NEW_ARRAY(edit->arena, int64_t, count);
        for (size_t i = 0; i < count; i++)
            axes[i] = rank + (int64_t)i;
        if (count > 0) {
            NodeEdit unsqueeze =
                edit_new_node(raising, OP_Unsqueeze, second, edit_ints(edit, axes, count));
            second = add_before(raising, &unsqueeze);
        }
    }
    if (!second)
        return false;
    edit_set_input(edit, 1, second);
    edit_drop_attr(edit, "axis");
    edit_drop_attr(edit, "broadcast");
    return true;
}

/* Makes an input of a float attribute where the first input's type is unknown, as in a function. */
static bool cast_attr_to_input(Raising *raising, NodeEdit *edit, const char *name, size_t index) {
    const Attr *attr = edit_attr(edit, name);
    if (!attr)
        attr = edit->signature->attrs[signature_attr(edit->signature, name)].fallback;
    if (attr->reference)
        return false;
    Value *number = edit_scalar(edit, DTYPE_FLOAT, attr->f);
    NodeEdit cast = edit_new_node(raising, OP_CastLike, number, edit_input(edit, 0));
    Value *typed = add_before(raising, &cast);
    edit_set_input(edit, index, typed);
    edit_drop_attr(edit, name);
    return typed != NULL;
}

/* ONNX Runtime's old Resize rounds up along an axis that shrinks, and down along the others. */
static const char *nearest_rounding(const NodeEdit *edit) {
    const Tensor *scales = operand_numbers(edit_input(edit, 1));
    bool shrinks = false;
    bool grows = false;
    for (size_t i = 0; scales && i < scales->count; i++) {
        shrinks |= tensor_float(scales, i) < 1;
        grows |= tensor_float(scales, i) > 1;
    }
    return !scales || (shrinks && grows) ? NULL : shrinks ? "ceil" : "floor";
}

/* Upsample only grows. Both it and Resize 10 measure from the first element's corner. */
static bool modernize_resize(NodeEdit *edit, bool only_grows) {
    Truth linear = operand_attr_is(edit->node, "mode", "linear");
    const char *rounding = only_grows ? "floor" : nearest_rounding(edit);
    if (linear != YES && !rounding)
        return false;
    if (linear != YES)
        edit_set_attr(edit, string_attr("nearest_mode", rounding));
    edit_set_attr(edit, string_attr("coordinate_transformation_mode", "asymmetric"));
    edit_set_input(edit, RESIZE_SCALES, edit_input(edit, 1));
    edit_set_input(edit, RESIZE_ROI, edit_constant(edit, DTYPE_FLOAT, false, 0));
    return true;
}

static bool become(NodeEdit *edit, OpId op, int64_t opset) {
    edit_writable(edit)->op = op;
    edit->signature = op_at(op, opset);
    return true;
}

static bool convert_upsample(const Raising *raising, NodeEdit *edit) {
    if (!edit->signature->deprecated)
        return false;
    if (raising->opset == 10)
        return become(edit, OP_Resize, 10);
    return modernize_resize(edit, true) && become(edit, OP_Resize, 11);
}

/* Scale and bias had an entry for each group, and now have one for each channel. */
static bool spread_over_channels(NodeEdit *edit) {
    Dim channels = operand_dim(edit_input(edit, 0), 1);
    for (size_t i = 1; i <= 2; i++) {
        const Tensor *groups = operand_numbers(edit_input(edit, i));
        if (!groups || groups->count == 0 || !dim_is_number(channels) ||
            channels.number > INT32_MAX || (size_t)channels.number % groups->count != 0)
            return false;
        size_t count = (size_t)channels.number;
        Value *spread = edit_constant(edit, groups->dtype, false, count);
        for (size_t k = 0; k < count; k++)
            tensor_set_bits(spread->constant, k, tensor_bits(groups, k / (count / groups->count)));
        edit_set_input(edit, i, spread);
    }
    return true;
}

/* Respells the node for the next version of the same operator. */
static bool bridge(Raising *raising, NodeEdit *edit) {
    int64_t since = edit->signature[1].since;
    switch (edit->node->op) {
    case OP_Clip:
        return cast_attr_to_input(raising, edit, "min", 1) &&
               cast_attr_to_input(raising, edit, "max", 2);
    case OP_GroupNormalization:
        return spread_over_channels(edit);
    case OP_GRU:
    case OP_LSTM:
    case OP_RNN:
        edit_drop_attr(edit, "output_sequence");
        return since == 7;
    case OP_Hardmax:
    case OP_LogSoftmax:
    case OP_Softmax:
        return flatten_around(raising, edit);
    case OP_Pad:
        return since == 11 && cast_attr_to_input(raising, edit, "value", PAD_VALUE) &&
               edit_attr_to_input(edit, "pads", PAD_PADS, DTYPE_INT64);
    case OP_PRelu:
        return operand_is_single(edit_input(edit, 1));
    case OP_Resize:
        return since == 11 && modernize_resize(edit, false);
    default:
        return signature_attr(edit->signature, "broadcast") >= 0 && align_operand(raising, edit);
    }
}

bool convert_step(Raising *raising, NodeEdit *edit) {
    OpId op = edit->node->op;
    if (op == OP_Upsample)
        return convert_upsample(raising, edit);
    if (op == OP_Scatter)
        return become(edit, OP_ScatterElements, 11);
    if (edit->signature == op_at(op, raising->opset) || !bridge(raising, edit))
        return false;
    edit->signature++;
    return true;
}
