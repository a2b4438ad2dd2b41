/* Nodes whose operator is known only when the rule runs: `any Op(...)`, and a call of `Op`. Their
 * attributes are found by name, and an operator that nothing declares gets a signature on the spot.
 */
#include "vm/machine.h"

/* It takes any inputs and outputs, and has the attributes of this node, with no defaults. */
static Signature describe_undeclared(Vm *vm, const Node *node) {
    static const Formal any = {"values", ARITY_VARIADIC, -1, true, 0};
    uint32_t count =
        node->attr_count < SIGNATURE_MAX_ATTRS ? node->attr_count : SIGNATURE_MAX_ATTRS;
    AttrSpec *attrs = NEW_ARRAY(&vm->scratch, AttrSpec, count);
    spend(vm, count);
    for (size_t i = 0; i < count; i++)
        attrs[i] = (AttrSpec){.name = node->attrs[i].name, .kind = node->attrs[i].kind};
    return (Signature){.domain = node->domain,
                       .name = node->op_type,
                       .inputs = &any,
                       .outputs = &any,
                       .attrs = attrs,
                       .input_count = 1,
                       .output_count = 1,
                       .attr_count = count};
}

static Term operator_with_node(Vm *vm, const Node *node) {
    NodeOperator *op = NEW(&vm->scratch, NodeOperator);
    op->signature =
        node->op == OP_NONE ? describe_undeclared(vm, node) : *ops_signature(vm->ops, node->op);
    op->node = node;
    return (Term){
        .kind = TERM_OPERATOR, .has_node = true, .count = node->op, .declared = &op->signature};
}

Term operator_of(Vm *vm, const Node *node) {
    return node->op == OP_NONE ? operator_with_node(vm, node)
                               : term_operator(ops_signature(vm->ops, node->op));
}

bool runs_one_of(const Node *node, Term operators) {
    for (size_t i = 0; i < operators.count; i++)
        if (operators.items[i].count == node->op &&
            (node->op != OP_NONE ||
             nodes_have_same_operator(node, operator_node(operators.items[i].declared))))
            return true;
    return false;
}

/* The signature that the rest of the VM knows the operator by. */
static const Signature *signature_of_term(const Vm *vm, Term op) {
    return op.count == OP_NONE ? op.declared : ops_signature(vm->ops, op.count);
}

INSTRUCTION(open_node) {
    const Node *view = slot_get(vm, instr->a).view;
    Term op = operator_with_node(vm, view);
    OtherAttrs *attrs = NEW(&vm->scratch, OtherAttrs);
    *attrs = (OtherAttrs){view, signature_of_term(vm, op), 0};
    slot_set(vm, instr->b, op);
    slot_set(vm, instr->c, (Term){.kind = TERM_ATTRS, .attrs = attrs});
    return true;
}

/* An attribute that the operator lacks is omitted. One that a node has past its signature is
 * unknown. */
INSTRUCTION(take_attr) {
    const char *name = pop(vm).chars;
    OtherAttrs *rest = arena_copy(&vm->scratch, slot_get(vm, instr->a).attrs, sizeof *rest);
    int index = signature_attr(rest->signature, name);
    if (index < 0) {
        slot_set(vm, instr->b, node_attr(rest->view, name) ? term_unknown() : term_none());
        return true;
    }
    rest->named |= ops_attrs_covered(rest->signature, index);
    slot_set(vm, instr->a, (Term){.kind = TERM_ATTRS, .attrs = rest});
    slot_set(vm, instr->b, attr_term(vm, rest->view, &rest->signature->attrs[index]));
    return true;
}

INSTRUCTION(no_attrs_left) {
    return are_at_defaults(vm, slot_get(vm, instr->a).attrs);
}

/* Gives each named attribute its place in the signature. `names` and `values` have one for each. */
static bool place_attrs(Vm *vm, const Signature *signature, Recipe *recipe, const Term *names,
                        const Term *values) {
    for (size_t i = 0; i < recipe->attr_count; i++) {
        int index = names[i].kind == TERM_STRING ? signature_attr(signature, names[i].chars) : -1;
        if (index < 0 && names[i].kind == TERM_STRING && values[i].kind != TERM_NONE) {
            cannot_build(vm, "%s has no attribute '%s'", signature->name, names[i].chars);
            return false;
        }
        recipe->parts[i] = index < 0 ? RECIPE_REST : (uint8_t)index;
    }
    return true;
}

INSTRUCTION(build_any) {
    Term op = pop(vm);
    const Recipe *given = data_at(vm, instr->b);
    Recipe *recipe =
        arena_copy(&vm->scratch, given, sizeof *given + given->attr_count + given->target_count);
    vm->stack.count -= recipe->attr_count;
    const Term *names = vm->stack.items + vm->stack.count;
    const Signature *signature = op.kind == TERM_OPERATOR ? signature_of_term(vm, op) : NULL;
    if (signature && place_attrs(vm, signature, recipe, names, names - recipe->attr_count))
        return build_call(
            vm, instr->a,
            &(NodeForm){signature,
                        op.count >= OP_STANDARD_COUNT ? first_declaration(vm, op.count) : NULL,
                        recipe, op.has_node ? operator_node(op.declared) : NULL});
    vm->stack.count = (size_t)slot_get(vm, instr->a).integer;
    return push(vm, term_unknown());
}
