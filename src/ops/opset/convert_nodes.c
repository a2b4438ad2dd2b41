/* Making the nodes that a conversion adds. */
#include "graph/devices.h"
#include "graph/edit.h"
#include "ops/opset/convert.h"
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

NodeEdit convert_new(Raising *raising, OpId op, Value *first, Value *second) {
    Arena *arena = &raising->ops->model->arena;
    Node *node = staged_node(arena, raising->node->graph, second ? 2 : 1, 1);
    node->op = op;
    staged_set_input(node, 0, first);
    if (second)
        staged_set_input(node, 1, second);
    node->outputs[0] = node_output(raising->node, 0);
    return edit_of(arena, node, op_newest(op), &raising->why);
}

static bool spell(Raising *raising, NodeEdit *edit) {
    const Signature *target = op_at(edit->node->op, raising->opset);
    raising->failed = raising->failed || !target || !steps_lower(edit, target);
    return !raising->failed;
}

Value *convert_list_after(Raising *raising, NodeEdit *edit, Node *after, Value *output) {
    Graph *graph = raising->node->graph;
    if (!spell(raising, edit))
        return NULL;
    Node *node = node_new(graph, "", "", 0, 1);
    node->is_new = true;
    devices_inherit(node, raising->node);
    convert_copy_form(node, edit->node);
    node_set_output(node, 0, output ? output : value_new(graph, NULL));
    node_place_after(node, after);
    return node->outputs[0];
}

Value *convert_list(Raising *raising, NodeEdit *edit) {
    return convert_list_after(raising, edit, raising->node->previous, NULL);
}

Value *convert_add(Raising *raising, OpId op, Value *first, Value *second) {
    NodeEdit edit = convert_new(raising, op, first, second);
    return convert_list(raising, &edit);
}

bool convert_into(Raising *raising, NodeEdit *edit, NodeEdit form) {
    *edit = form;
    return spell(raising, edit);
}

bool convert_rename(NodeEdit *edit, OpId op, int64_t opset) {
    edit_writable(edit)->op = op;
    edit->signature = op_at(op, opset);
    return true;
}

Value *convert_cast_like(Raising *raising, Value *floats, Value *like) {
    DType dtype = operand_dtype(like);
    if (dtype == DTYPE_FLOAT)
        return floats;
    if (!dtype_is_float(dtype))
        return convert_add(raising, OP_CastLike, floats, like);
    NodeEdit cast = convert_new(raising, OP_Cast, floats, NULL);
    edit_set_attr(&cast, int_attr("to", dtype));
    return convert_list(raising, &cast);
}

Value *convert_attr_like(Raising *raising, NodeEdit *edit, const char *name, Value *like) {
    const Attr *attr = edit_attr(edit, name);
    if (!attr)
        attr = edit->signature->attrs[signature_attr(edit->signature, name)].fallback;
    if (attr->reference) {
        raising->failed = true;
        return NULL;
    }
    return convert_cast_like(raising, edit_scalar(edit, DTYPE_FLOAT, attr->f), like);
}

Value *convert_append_axes(Raising *raising, NodeEdit *edit, Value *value, size_t count) {
    if (count == 0)
        return value;
    Value *axes = edit_constant(edit, DTYPE_INT64, false, count);
    for (size_t i = 0; i < count; i++)
        tensor_set_int(axes->constant, i, operand_rank(value) + (int64_t)i);
    return convert_add(raising, OP_Unsqueeze, value, axes);
}
