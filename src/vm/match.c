/* Instructions that look at one term or one node. */
#include "vm/machine.h"

/* No operator that takes an axis as an input has more inputs. */
#define MAX_INPUTS_WITH_AXES 16

INSTRUCTION(copy) {
    slot_set(vm, instr->b, slot_get(vm, instr->a));
    return true;
}

INSTRUCTION(clear) {
    slot_set(vm, instr->a, term_none());
    return true;
}

INSTRUCTION(present) {
    return slot_get(vm, instr->a).kind != TERM_NONE ||
           miss(vm, NO, MISS_OMITTED, term_none(), term_none());
}

INSTRUCTION(if_none) {
    return slot_get(vm, instr->b).kind != TERM_NONE || jump(vm, instr->a);
}

INSTRUCTION(constant) {
    Term subject = slot_get(vm, instr->a);
    if (subject.kind == TERM_TENSOR && contents_of(vm, subject.value))
        return true;
    return miss(vm, subject.kind == TERM_UNKNOWN ? MAYBE : NO, MISS_NOT_CONSTANT, subject,
                term_none());
}

INSTRUCTION(equals) {
    Term wanted = pop(vm);
    Term subject = slot_get(vm, instr->a);
    Truth truth = term_matches(vm, subject, wanted, (Likeness)instr->b);
    return truth == YES || miss(vm, truth, MISS_DIFFERENT, subject, wanted);
}

INSTRUCTION(dtype) {
    Term subject = slot_get(vm, instr->a);
    Term dtype = builtin_dtype(vm, &subject, 1);
    slot_set(vm, instr->b, dtype);
    return dtype.kind == TERM_DTYPE ||
           miss(vm, subject.kind == TERM_NONE ? NO : MAYBE, MISS_DTYPE, subject, term_none());
}

INSTRUCTION(shape) {
    Term subject = slot_get(vm, instr->a);
    Term rank = builtin_rank(vm, &subject, 1);
    bool is_known = rank.kind == TERM_INT;
    if (!is_known || rank.integer < instr->c || rank.integer > instr->d)
        return miss(vm, is_known || subject.kind == TERM_NONE ? NO : MAYBE, MISS_RANK, subject,
                    rank);
    slot_set(vm, instr->b, builtin_shape(vm, &subject, 1));
    return true;
}

/* The node of `subject`, if it runs the operator. A list stands for its first item, as when a
 * bound run names a node's outputs. */
static Node *producer_of(const Attempt *attempt, Term subject, OpId op, NodeFlag flags) {
    bool any_output = flags & NODE_ANY_OUTPUT;
    if (any_output && subject.kind == TERM_LIST && subject.count > 0)
        subject = subject.items[0];
    if (subject.kind != TERM_TENSOR ||
        (subject.value->staged && (attempt->level == 0 || subject.value->constant)))
        return NULL;
    /* A target judges a node by its first output that is not omitted. */
    any_output |= attempt->only_judges && subject.value == attempt->root;
    Node *node = subject.value->producer;
    bool fits = node && (flags & NODE_ANY_OPERATOR ? !node_has_subgraphs(node) : node->op == op);
    return fits && (any_output || subject.value->index == 0) ? node : NULL;
}

/* Whether one of the node's first few inputs comes from the producer. */
static bool reads_directly(const Node *node, const Node *producer) {
    for (size_t i = 0; node && i < node->input_count && i < 4; i++)
        if (node_input(node, i) && node_input(node, i)->producer == producer)
            return true;
    return false;
}

INSTRUCTION(node) {
    Term subject = slot_get(vm, instr->a);
    Node *node = producer_of(&vm->attempt, subject, instr->d, (NodeFlag)instr->c);
    if (!node && instr->c & NODE_BARE && subject.kind == TERM_OPERATOR && subject.count == instr->d)
        return true;
    if (!node)
        return miss(vm, subject.kind == TERM_UNKNOWN ? MAYBE : NO, MISS_OPERATOR, subject,
                    term_none());
    if (vm->attempt.root && vm->attempt.matched.count >= PREFILTER_DEPTH &&
        !reads_directly(vm->attempt.root->producer, node))
        extend_reach(vm, REACH_FAR);
    bool only_judges = vm->attempt.only_judges;
    if (node->graph != vm->graph && !only_judges)
        return miss(vm, MAYBE, MISS_OTHER_GRAPH, subject, term_none());
    if (node->kept && !only_judges)
        return miss(vm, MAYBE, MISS_KEPT, subject, term_none());
    const Node *view = view_of(vm, node);
    if (!view)
        return (only_judges && instr->c & NODE_BARE) ||
               miss(vm, MAYBE, MISS_OPAQUE, subject, term_none());
    VECTOR_PUSH(vm->context, &vm->attempt.matched,
                (MatchedNode){node, instr->c & NODE_SHARED, observed_expr(vm)});
    slot_set(vm, instr->b, (Term){.kind = TERM_NODE, .view = view});
    return true;
}

INSTRUCTION(order) {
    Term node = slot_get(vm, instr->a);
    if (take_turn(vm) == 1) {
        node.count = 1;
        slot_set(vm, instr->a, node);
    } else if (node.view->input_count == 2 && op_has(node.view->op, TRAIT_COMMUTATIVE) &&
               node_input(node.view, 0) != node_input(node.view, 1)) {
        choose_again(vm, 1);
    }
    return true;
}

static Term input_of(Vm *vm, Term node, size_t position) {
    size_t index = node.count && position < 2 ? 1 - position : position;
    Term input = term_tensor(node_input(node.view, index));
    if (input.kind == TERM_NONE || !input.value->constant)
        return input;
    if (input.value->constant->rank > 0 && op_has(node.view->op, TRAIT_BROADCASTS)) {
        VECTOR_PUSH(vm->context, &vm->staging.broadcast_uses, &node.view->inputs[index]);
        input.count = (uint32_t)vm->staging.broadcast_uses.count;
    }
    if (index > 0)
        input.axis_rank = (int16_t)ops_input_axis_rank(node.view, index);
    return input;
}

INSTRUCTION(input) {
    slot_set(vm, instr->b, input_of(vm, slot_get(vm, instr->a), instr->c));
    return true;
}

INSTRUCTION(inputs) {
    Term node = slot_get(vm, instr->a);
    size_t count = node.view->input_count;
    while (count > 0 && !node_input(node.view, count - 1))
        count--;
    /* With no axes and no broadcasting, input_of has nothing to add. */
    if (count > MAX_INPUTS_WITH_AXES && !op_has(node.view->op, TRAIT_BROADCASTS)) {
        slot_set(vm, instr->b, term_list(inputs_of(vm, node.view).items, count));
        return true;
    }
    Term *items = new_items(vm, count);
    for (size_t i = 0; i < count; i++)
        items[i] = input_of(vm, node, i);
    slot_set(vm, instr->b, term_list(items, count));
    return true;
}

INSTRUCTION(outputs) {
    slot_set(vm, instr->b, outputs_of(vm, slot_get(vm, instr->a).view));
    return true;
}

INSTRUCTION(no_more_inputs) {
    const Node *view = slot_get(vm, instr->a).view;
    for (size_t i = instr->b; i < view->input_count; i++) {
        Value *input = node_input(view, i);
        Truth truth = !input ? YES : op_is_standard(view->op) ? ops_input_is_default(view, i) : NO;
        if (truth != YES)
            return miss(vm, truth, MISS_EXTRA_INPUT, term_tensor(input), term_int((int64_t)i));
    }
    return true;
}

INSTRUCTION(attr) {
    const Node *view = slot_get(vm, instr->a).view;
    const AttrSpec *spec = &operand_signature(vm, instr->d)->attrs[instr->c];
    slot_set(vm, instr->b, attr_term(vm, view, spec));
    return true;
}

static OtherAttrs other_attrs(const Vm *vm, const Instr *instr) {
    return (OtherAttrs){slot_get(vm, instr->a).view, operand_signature(vm, instr->d),
                        instr->b | (uint64_t)instr->c << 32};
}

bool are_at_defaults(Vm *vm, const OtherAttrs *others) {
    for (size_t i = 0; i < others->view->attr_count; i++) {
        const Attr *attr = &others->view->attrs[i];
        if (!is_other_attr(others, attr->name))
            continue;
        Truth truth = ops_attr_is_default(others->view, others->signature, attr, &vm->scratch);
        if (truth == YES)
            continue;
        vm->attempt.unsure |= truth == MAYBE;
        if (vm->observer)
            report_miss(vm, (Miss){.kind = MISS_EXTRA_ATTR,
                                   .unsure = truth == MAYBE,
                                   .seen = attr_to_term(vm, attr, false),
                                   .detail = attr->name});
        return false;
    }
    return true;
}

INSTRUCTION(no_more_attrs) {
    if (slot_get(vm, instr->a).view->attr_count == 0)
        return true;
    OtherAttrs others = other_attrs(vm, instr);
    return are_at_defaults(vm, &others);
}

INSTRUCTION(other_attrs) {
    OtherAttrs *others = NEW(&vm->scratch, OtherAttrs);
    *others = other_attrs(vm, instr);
    return push(vm, (Term){.kind = TERM_ATTRS, .attrs = others});
}
