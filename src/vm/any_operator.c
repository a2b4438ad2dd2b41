/* Nodes whose operator is known only when the rule runs: `any Op(...)`, and a call of `Op`. Their
 * attributes are found by name, and an operator that nothing declares gets a signature on the spot.
 */
#include "vm/machine.h"

/* It takes any inputs, and has the outputs and attributes of this node, with no defaults. */
static const Signature *describe_undeclared(Vm *vm, const Node *node) {
    static const Formal inputs = {"inputs", ARITY_VARIADIC, -1, true};
    uint32_t attr_count =
        node->attr_count < SIGNATURE_MAX_ATTRS ? node->attr_count : SIGNATURE_MAX_ATTRS;
    spend(vm, (size_t)attr_count + node->output_count);
    AttrSpec *attrs = NEW_ARRAY(&vm->scratch, AttrSpec, attr_count);
    for (size_t i = 0; i < attr_count; i++)
        attrs[i] = (AttrSpec){.name = node->attrs[i].name, .kind = node->attrs[i].kind};
    Formal *outputs = NEW_ARRAY(&vm->scratch, Formal, node->output_count);
    for (size_t i = 0; i < node->output_count; i++)
        outputs[i] = (Formal){"output", ARITY_OPTIONAL, -1, true};
    UndeclaredOp *op = NEW(&vm->scratch, UndeclaredOp);
    op->signature = (Signature){.domain = node->domain,
                                .name = node->op_type,
                                .inputs = &inputs,
                                .outputs = outputs,
                                .attrs = attrs,
                                .input_count = 1,
                                .output_count = node->output_count,
                                .attr_count = attr_count,
                                .min_outputs = node->output_count};
    op->node = node;
    return &op->signature;
}

Term operator_of(Vm *vm, const Node *node) {
    return term_operator(node->op == OP_NONE ? describe_undeclared(vm, node)
                                             : ops_signature(vm->ops, node->op));
}

INSTRUCTION(open_node) {
    const Node *view = slot_get(vm, instr->a).view;
    Term op = operator_of(vm, view);
    OtherAttrs *attrs = NEW(&vm->scratch, OtherAttrs);
    *attrs = (OtherAttrs){view, term_signature(op), 0};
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

/* Where the number of outputs is free, it may be part of the meaning, and no attribute need tell
 * it. So a node that takes another's attributes gets as many. */
static const Signature *with_outputs_of_source(Vm *vm, const Signature *signature,
                                               const Term *values, size_t count) {
    for (size_t i = 0;
         i < count && signature->outputs[signature->output_count - 1].arity == ARITY_VARIADIC;
         i++) {
        if (values[i].kind != TERM_ATTRS || values[i].attrs->view->op != signature->op)
            continue;
        Signature *copy = arena_copy(&vm->scratch, signature, sizeof *signature);
        copy->min_outputs = values[i].attrs->view->output_count;
        return copy;
    }
    return signature;
}

INSTRUCTION(build_any) {
    Term op = pop(vm);
    const Recipe *given = data_at(vm, instr->b);
    Recipe *recipe =
        arena_copy(&vm->scratch, given, sizeof *given + given->attr_count + given->target_count);
    vm->stack.count -= recipe->attr_count;
    const Term *names = vm->stack.items + vm->stack.count;
    const Decl *decl =
        op.kind == TERM_OPERATOR && op.count >= OP_STANDARD_COUNT ? decl_of(vm, op.count) : NULL;
    const Signature *signature = decl                       ? decl->signature
                                 : op.kind == TERM_OPERATOR ? term_signature(op)
                                                            : NULL;
    if (decl && recipe->target_count == 0)
        signature =
            with_outputs_of_source(vm, signature, names - recipe->attr_count, recipe->attr_count);
    if (signature && place_attrs(vm, signature, recipe, names, names - recipe->attr_count))
        return build_call(vm, instr->a, signature, decl, recipe);
    vm->stack.count = (size_t)slot_get(vm, instr->a).integer;
    return push(vm, term_unknown());
}
