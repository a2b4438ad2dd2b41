/* Copy-on-write changes to a node's inputs and attributes. */
#include "ops/opset/node_edit.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "graph/edit.h"

static Use *copy_inputs(Arena *arena, Node *node, size_t count) {
    Use *inputs = NEW_ARRAY(arena, Use, count);
    for (size_t i = 0; i < count; i++)
        inputs[i] = (Use){.node = node, .value = node_input(node, i)};
    return inputs;
}

Node *edit_writable(NodeEdit *edit) {
    if (edit->node == edit->origin) {
        Node *copy = arena_copy(edit->arena, edit->origin, sizeof *copy);
        copy->staged = true;
        copy->previous = copy->next = NULL;
        copy->view = copy;
        copy->inputs = copy_inputs(edit->arena, copy, copy->input_count);
        copy->attrs = arena_copy(edit->arena, copy->attrs, copy->attr_count * sizeof(Attr));
        edit->node = copy;
    }
    return (Node *)edit->node;
}

static void trim_inputs(Node *node) {
    while (node->input_count > 0 && !node_input(node, node->input_count - 1))
        node->input_count--;
}

void edit_set_input(NodeEdit *edit, size_t index, Value *value) {
    if (edit_input(edit, index) == value)
        return;
    Node *node = edit_writable(edit);
    if (index >= node->input_count) {
        node->inputs = copy_inputs(edit->arena, node, index + 1);
        node->input_count = (uint32_t)index + 1;
    }
    staged_set_input(node, index, value);
    trim_inputs(node);
}

static bool ends_in_omitted_output(const NodeEdit *edit) {
    size_t count = edit->node->output_count;
    if (count <= 1 || edit->node->outputs[count - 1])
        return false;
    const Formal *formal = signature_output(edit->signature, count - 1);
    return !formal || formal->arity == ARITY_OPTIONAL;
}

void edit_trim(NodeEdit *edit) {
    /* Loop counts its two optional inputs even when nothing follows them. */
    while (edit->node->input_count > edit->signature->min_inputs &&
           !edit_input(edit, edit->node->input_count - 1))
        edit_writable(edit)->input_count--;
    while (ends_in_omitted_output(edit))
        edit_writable(edit)->output_count--;
}

void edit_set_attr(NodeEdit *edit, Attr attr) {
    Node *node = edit_writable(edit);
    const Attr *old = node_attr(node, attr.name);
    if (old) {
        node->attrs[old - node->attrs] = attr;
        return;
    }
    Attr *attrs = NEW_ARRAY(edit->arena, Attr, node->attr_count + 1);
    memcpy(attrs, node->attrs, node->attr_count * sizeof *attrs);
    attrs[node->attr_count++] = attr;
    node->attrs = attrs;
}

void edit_drop_attr(NodeEdit *edit, const char *name) {
    if (!edit_attr(edit, name))
        return;
    Node *node = edit_writable(edit);
    size_t index = (size_t)(node_attr(node, name) - node->attrs);
    node->attr_count--;
    memmove(&node->attrs[index], &node->attrs[index + 1],
            (node->attr_count - index) * sizeof(Attr));
}

Value *edit_constant(NodeEdit *edit, DType dtype, bool scalar, size_t count) {
    Graph *graph = edit->node->graph;
    Arena *lasting = &graph->model->arena;
    int64_t *length = NEW(lasting, int64_t);
    *length = (int64_t)count;
    Tensor *tensor = NEW(lasting, Tensor);
    *tensor = (Tensor){.dtype = dtype, .rank = scalar ? 0 : 1, .dims = length};
    if (!tensor_measure(dtype, tensor->rank, length, &tensor->count, &tensor->size))
        context_out_of_memory(lasting->context);
    tensor->data = arena_alloc(lasting, tensor->size, 1);
    return staged_constant(edit->arena, graph, tensor);
}

Value *edit_scalar(NodeEdit *edit, DType dtype, double number) {
    Value *value = edit_constant(edit, dtype, true, 1);
    tensor_set_float(value->constant, 0, number);
    return value;
}

Value *edit_ints(NodeEdit *edit, const int64_t *items, size_t count) {
    Value *value = edit_constant(edit, DTYPE_INT64, false, count);
    for (size_t i = 0; i < count; i++)
        tensor_set_int(value->constant, i, items[i]);
    return value;
}

static Value *constant_of_attr(NodeEdit *edit, const Attr *attr, DType dtype) {
    int64_t length;
    Tensor items = attr_as_tensor(attr, &length);
    if (attr->kind == ATTR_FLOAT)
        return edit_scalar(edit, dtype, attr->f);
    Value *value = edit_constant(edit, items.dtype, items.rank == 0, items.count);
    if (items.size > 0)
        memcpy(tensor_payload(value->constant), items.data, items.size);
    return value;
}

bool edit_attr_to_input(NodeEdit *edit, const char *name, size_t index, DType dtype) {
    const Attr *attr = edit_attr(edit, name);
    if (!attr)
        return true;
    if (attr->reference)
        return EDIT_REFUSE(edit, "takes '%s' from its function's caller", name);
    if (attr->kind == ATTR_FLOAT && !dtype_is_float(dtype))
        return EDIT_REFUSE(edit, "needs an input of a known float type to convert '%s'", name);
    edit_set_input(edit, index, constant_of_attr(edit, attr, dtype));
    edit_drop_attr(edit, name);
    return true;
}

static bool read_floats(const Tensor *tensor, float *floats) {
    for (size_t i = 0; i < tensor->count; i++) {
        double number = tensor_float(tensor, i);
        if (isfinite(number) && (fabs(number) > FLT_MAX || (float)number != number))
            return false;
        floats[i] = (float)number;
    }
    return true;
}

static bool attr_of_constant(Arena *arena, const Tensor *tensor, Attr *attr) {
    bool list = attr->kind == ATTR_INTS || attr->kind == ATTR_FLOATS;
    if (tensor->rank > 1 || (list ? tensor->count > UINT32_MAX : tensor->count != 1))
        return false;
    attr->count = list ? (uint32_t)tensor->count : 0;
    if (attr->kind == ATTR_FLOAT)
        return dtype_is_float(tensor->dtype) && read_floats(tensor, &attr->f);
    if (attr->kind == ATTR_FLOATS) {
        float *floats = NEW_ARRAY(arena, float, tensor->count);
        attr->floats = floats;
        return dtype_is_float(tensor->dtype) && read_floats(tensor, floats);
    }
    if (!dtype_is_integer(tensor->dtype))
        return false;
    int64_t *ints = list ? NEW_ARRAY(arena, int64_t, tensor->count) : &attr->i;
    for (size_t i = 0; i < tensor->count; i++)
        ints[i] = tensor_int(tensor, i);
    if (list)
        attr->ints = ints;
    return true;
}

bool edit_input_to_attr(NodeEdit *edit, size_t index, const char *name, AttrKind kind) {
    const Value *value = edit_input(edit, index);
    if (!value)
        return true;
    if (!value->constant)
        return EDIT_REFUSE(edit, "needs a constant '%s'", name);
    Attr attr = {.name = name, .kind = kind};
    if (!attr_of_constant(edit->arena, value->constant, &attr))
        return EDIT_REFUSE(edit, "takes '%s' as an attribute, which can't hold this value", name);
    edit_set_attr(edit, attr);
    edit_set_input(edit, index, NULL);
    return true;
}
