/* Changes to a draft's inputs and attributes. */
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

Node *draft_edit(Draft *draft) {
    if (draft->node == draft->origin) {
        Node *copy = arena_copy(draft->arena, draft->origin, sizeof *copy);
        copy->staged = true;
        copy->previous = copy->next = NULL;
        copy->view = copy;
        copy->inputs = copy_inputs(draft->arena, copy, copy->input_count);
        copy->attrs = arena_copy(draft->arena, copy->attrs, copy->attr_count * sizeof(Attr));
        draft->node = copy;
    }
    return (Node *)draft->node;
}

static void trim_inputs(Node *node) {
    while (node->input_count > 0 && !node_input(node, node->input_count - 1))
        node->input_count--;
}

void draft_set_input(Draft *draft, size_t index, Value *value) {
    if (draft_input(draft, index) == value)
        return;
    Node *node = draft_edit(draft);
    if (index >= node->input_count) {
        node->inputs = copy_inputs(draft->arena, node, index + 1);
        node->input_count = (uint32_t)index + 1;
    }
    staged_set_input(node, index, value);
    trim_inputs(node);
}

static bool ends_in_omitted_output(const Draft *draft) {
    size_t count = draft->node->output_count;
    if (count <= 1 || draft->node->outputs[count - 1])
        return false;
    const Formal *formal = signature_output(draft->signature, count - 1);
    return !formal || formal->arity == ARITY_OPTIONAL;
}

void draft_trim(Draft *draft) {
    /* Loop counts its two optional inputs even when nothing follows them. */
    while (draft->node->input_count > draft->signature->min_inputs &&
           !draft_input(draft, draft->node->input_count - 1))
        draft_edit(draft)->input_count--;
    while (ends_in_omitted_output(draft))
        draft_edit(draft)->output_count--;
}

void draft_set_attr(Draft *draft, Attr attr) {
    Node *node = draft_edit(draft);
    const Attr *old = node_attr(node, attr.name);
    if (old) {
        node->attrs[old - node->attrs] = attr;
        return;
    }
    Attr *attrs = NEW_ARRAY(draft->arena, Attr, node->attr_count + 1);
    memcpy(attrs, node->attrs, node->attr_count * sizeof *attrs);
    attrs[node->attr_count++] = attr;
    node->attrs = attrs;
}

void draft_drop_attr(Draft *draft, const char *name) {
    if (!draft_attr(draft, name))
        return;
    Node *node = draft_edit(draft);
    size_t index = (size_t)(node_attr(node, name) - node->attrs);
    node->attr_count--;
    memmove(&node->attrs[index], &node->attrs[index + 1],
            (node->attr_count - index) * sizeof(Attr));
}

Value *draft_constant(Draft *draft, DType dtype, bool scalar, size_t count) {
    Graph *graph = draft->node->graph;
    Arena *lasting = &graph->model->arena;
    int64_t *length = NEW(lasting, int64_t);
    *length = (int64_t)count;
    Tensor *tensor = NEW(lasting, Tensor);
    *tensor = (Tensor){.dtype = dtype, .rank = scalar ? 0 : 1, .dims = length};
    if (!tensor_measure(dtype, tensor->rank, length, &tensor->count, &tensor->size))
        context_out_of_memory(lasting->context);
    tensor->data = arena_alloc(lasting, tensor->size, 1);
    return staged_constant(draft->arena, graph, tensor);
}

Value *draft_scalar(Draft *draft, DType dtype, double number) {
    Value *value = draft_constant(draft, dtype, true, 1);
    tensor_set_float(value->constant, 0, number);
    return value;
}

Value *draft_ints(Draft *draft, const int64_t *items, size_t count) {
    Value *value = draft_constant(draft, DTYPE_INT64, false, count);
    for (size_t i = 0; i < count; i++)
        tensor_set_int(value->constant, i, items[i]);
    return value;
}

static Value *constant_of_attr(Draft *draft, const Attr *attr, DType dtype) {
    if (attr->kind == ATTR_INTS)
        return draft_ints(draft, attr->ints, attr->count);
    if (attr->kind == ATTR_FLOAT)
        return draft_scalar(draft, dtype, attr->f);
    Value *value = draft_constant(draft, dtype, attr->kind == ATTR_INT, attr->count);
    if (attr->kind == ATTR_INT)
        tensor_set_int(value->constant, 0, attr->i);
    else
        for (size_t i = 0; i < attr->count; i++)
            tensor_set_float(value->constant, i, attr->floats[i]);
    return value;
}

bool draft_attr_to_input(Draft *draft, const char *name, size_t index, DType dtype) {
    const Attr *attr = draft_attr(draft, name);
    if (!attr)
        return true;
    if (attr->reference)
        return DRAFT_REFUSE(draft, "takes '%s' from its function's caller", name);
    if (attr->kind == ATTR_FLOAT && !dtype_is_float(dtype))
        return DRAFT_REFUSE(draft, "needs an input of a known float type to convert '%s'", name);
    draft_set_input(draft, index, constant_of_attr(draft, attr, dtype));
    draft_drop_attr(draft, name);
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

bool draft_input_to_attr(Draft *draft, size_t index, const char *name, AttrKind kind) {
    const Value *value = draft_input(draft, index);
    if (!value)
        return true;
    if (!value->constant)
        return DRAFT_REFUSE(draft, "needs a constant '%s'", name);
    Attr attr = {.name = name, .kind = kind};
    if (!attr_of_constant(draft->arena, value->constant, &attr))
        return DRAFT_REFUSE(draft, "can't hold this '%s' in an attribute", name);
    draft_set_attr(draft, attr);
    draft_set_input(draft, index, NULL);
    return true;
}
