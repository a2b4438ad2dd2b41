/* Which attributes and inputs hold axes, and the rank that negative ones count from. */
#include <string.h>

#include "ops/schema/operands.h"

/* No tensor of a real model comes near it; it keeps sums of ranks from overflowing. */
#define RANK_LIMIT (1 << 20)

static int rank_plus(int rank, int64_t added) {
    return rank < 0 || added < 0 || added > RANK_LIMIT ? -1 : rank + (int)added;
}

static int common_rank(const Node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (operand_rank(node_input(node, i)) >= 0)
            return operand_rank(node_input(node, i));
    return -1;
}

static int joined_sequence_rank(const Node *node) {
    const Type *element = node_input(node, 0)->type.element;
    Truth stacks = operand_flag(node, "new_axis");
    if (!element || !element->has_rank || stacks == MAYBE)
        return -1;
    return rank_plus(element->rank, stacks == YES);
}

static int unsqueezed_rank(const Node *node) {
    const Value *axes = node_input(node, 1);
    Dim count = operand_rank(axes) == 0 ? dim_of(1) : operand_dim(axes, 0);
    return dim_is_number(count) ? rank_plus(operand_rank(node_input(node, 0)), count.number) : -1;
}

static int axis_rank(const Node *node) {
    switch (node->op) {
    case OP_Concat:
        return common_rank(node);
    case OP_ConcatFromSequence:
        return joined_sequence_rank(node);
    case OP_OneHot:
        return rank_plus(operand_rank(node_input(node, 0)), 1);
    case OP_Unsqueeze:
        return unsqueezed_rank(node);
    default:
        return operand_rank(node_input(node, 0));
    }
}

static bool names_axes(const char *name) {
    return strcmp(name, "axis") == 0 || strcmp(name, "axes") == 0;
}

int ops_attr_axis_rank(const Node *view, const char *name) {
    if (!op_is_standard(view->op))
        return 0;
    /* Shape has only `start` and `end`. */
    return names_axes(name) || view->op == OP_Shape ? axis_rank(view) : 0;
}

int ops_input_axis_rank(const Node *view, size_t index) {
    const Signature *signature = op_newest(view->op);
    const Formal *formal = signature ? signature_input(signature, index) : NULL;
    return formal && names_axes(formal->name) ? axis_rank(view) : 0;
}
