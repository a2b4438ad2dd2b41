/* An older version of an operator takes fewer element types, and in a function or after an
 * undeclared operator, a node's types are unknown. Each version lacks some, so supposing any type
 * would let no such node be lowered. They are taken to be among those seen where inference loses
 * track. */
#include "ops/opset/opset.h"

static uint64_t type_bit(const Value *value) {
    if (!value)
        return 0;
    DType dtype = type_innermost_dtype(&value->type);
    if (dtype == DTYPE_UNKNOWN && value->declared)
        dtype = type_innermost_dtype(value->declared);
    return (uint64_t)1 << dtype;
}

/* A type that the caller chooses may be any. */
static uint64_t types_at(const Node *node) {
    uint64_t types = 0;
    for (size_t i = 0; i < node->attr_count && op_is_standard(node->op); i++) {
        const Signature *signature = op_newest(node->op);
        int index = node->attrs[i].reference ? signature_attr(signature, node->attrs[i].name) : -1;
        types |= index >= 0 && (signature->attrs[index].holds_dtype ||
                                signature->attrs[index].kind == ATTR_TENSOR)
                     ? UINT64_MAX
                     : 0;
    }
    for (size_t i = 0; i < node->input_count && !op_is_standard(node->op); i++)
        types |= type_bit(node_input(node, i));
    for (size_t i = 0; i < node->output_count; i++)
        if (!op_is_standard(node->op) || (node->outputs[i] && !node->outputs[i]->type.dtype))
            types |= type_bit(node->outputs[i]);
    return types;
}

static uint64_t possible_types(Ops *ops) {
    if (ops->possible_types)
        return ops->possible_types;
    GraphList graphs = {0};
    model_list_graphs(ops->model, &graphs);
    ops->possible_types = (uint64_t)1 << DTYPE_UNKNOWN;
    for (size_t i = 0; i < graphs.count; i++)
        FOR_EACH_NODE (node, graphs.items[i])
            ops->possible_types |= types_at(node);
    VECTOR_FREE(ops->model->context, &graphs);
    return ops->possible_types;
}

/* Whether some operand or result shows which type a constraint stands for. */
static bool is_settled(const Node *node, const Signature *signature, int constraint) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i) && node_input(node, i)->type.dtype &&
            signature_input(signature, i)->constraint == constraint)
            return true;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->type.dtype && signature_output(signature, i) &&
            signature_output(signature, i)->constraint == constraint)
            return true;
    return false;
}

bool takes_unknown_types(Ops *ops, const Node *node, const Signature *newer, const Signature *older,
                         Text *why) {
    for (size_t i = 0; i < node->input_count && newer && newer != older; i++) {
        const Value *input = node_input(node, i);
        const Formal *was = signature_input(newer, i);
        const Formal *now = signature_input(older, i);
        if (!input || input->type.dtype || input->type.kind > TYPE_TENSOR || !was || !now ||
            was->constraint < 0 || now->constraint < 0)
            continue;
        /* Operands that could differ in type may now have to agree, as those of Pow. */
        uint64_t taken = older->constraints[now->constraint].tensors;
        uint64_t lost = newer->constraints[was->constraint].tensors & ~taken & possible_types(ops);
        bool is_tied = was->constraint != signature_input(newer, 0)->constraint &&
                       now->constraint == signature_input(older, 0)->constraint;
        if (is_tied || (lost && !is_settled(node, older, now->constraint)))
            return misfit(why, older, "may not allow the type of '%s', which is unknown",
                          now->name);
    }
    return true;
}
