/* The nodes that compute a freed size. They use only operators that every opset spells alike. */
#include "rewrite/interface/resize.h"

#include "graph/edit.h"
#include "ops/infer/infer.h"

Value *resize_constant(const Node *user, const int64_t *items, size_t count) {
    Context *context = user->graph->model->context;
    Tensor *tensor = tensor_new(context, DTYPE_INT64, 1, &(int64_t){(int64_t)count});
    for (size_t i = 0; i < count; i++)
        tensor_set_int(tensor, i, items[i]);
    Value *value = graph_add_constant(user->graph, NULL, tensor);
    tensor_release(context, tensor);
    return value;
}

Value *resize_build(Resizer *resizer, Node *user, const char *op_type, Value *const *inputs,
                    size_t count, int64_t axis) {
    Node *node = node_new(user->graph, "", op_type, count, 1);
    node->is_new = true;
    for (size_t i = 0; i < count; i++)
        node_set_input(node, i, inputs[i]);
    node_set_output(node, 0, value_new(user->graph, NULL));
    if (names_equal(op_type, "Gather") || names_equal(op_type, "Concat")) {
        Attr attr = int_attr("axis", axis);
        node->attrs = arena_copy(&resizer->model->arena, &attr, sizeof attr);
        node->attr_count = 1;
    }
    node_place_after(node, user->previous);
    ops_link_node(resizer->ops, node);
    infer_afresh(resizer->ops, node);
    return node->outputs[0];
}

Value *resize_build_item(Resizer *resizer, Node *user, Value *list, int index) {
    Value *inputs[] = {list, resize_constant(user, &(int64_t){index}, 1)};
    return resize_build(resizer, user, "Gather", inputs, 2, 0);
}

Value *resize_build_extent(Resizer *resizer, Node *user, Value *value, int axis) {
    return resize_build_item(resizer, user, resize_build(resizer, user, "Shape", &value, 1, 0),
                             axis);
}

bool resize_read_list(const Value *value, SizeList *list) {
    *list = (SizeList){0};
    if (!value || infer_contents(value, list->items, &list->count))
        return value != NULL;
    int count = value->type.has_rank ? type_small_count(&value->type) : -1;
    for (int i = 0; i < count; i++)
        list->items[list->count++] = dim_unknown();
    return count >= 0;
}

static bool is_plain(const SizeList *list, size_t index) {
    return !list->computed[index] && dim_is_number(list->items[index]);
}

Value *resize_build_list(Resizer *resizer, Node *user, const SizeList *list, Value *old) {
    Value *pieces[TYPE_MAX_CONTENTS];
    size_t count = 0;
    for (size_t i = 0; i < list->count;) {
        int64_t numbers[TYPE_MAX_CONTENTS];
        size_t run = 0;
        for (; i + run < list->count && is_plain(list, i + run); run++)
            numbers[run] = list->items[i + run].number;
        if (run > 0)
            pieces[count++] = resize_constant(user, numbers, run);
        else if (list->computed[i])
            pieces[count++] = list->computed[i];
        else
            pieces[count++] = resize_build_item(resizer, user, old, (int)i);
        i += run > 0 ? run : 1;
    }
    return count == 1 ? pieces[0] : resize_build(resizer, user, "Concat", pieces, count, 0);
}

void resize_set_input(Resizer *resizer, Node *node, size_t index, Value *value) {
    Value *old = node_input(node, index);
    if (node->kept)
        resize_refuse(node, "holds the old size, and --keep protects it");
    if (!value_is_named(old))
        VECTOR_PUSH(resizer->model->context, &resizer->unread, old);
    node_set_input(node, index, value);
}

void resize_set_list(Resizer *resizer, Node *node, size_t index, const SizeList *list) {
    if (!node_input(node, index))
        resize_refuse(node, "holds the old size in an attribute\n"
                            "  help: raise the model's opset first, with --opset 13");
    resize_set_input(resizer, node, index,
                     resize_build_list(resizer, node, list, node_input(node, index)));
    ARENA_PUSH(&resizer->arena, &resizer->edited, node);
}
