/* Staging nodes: what a call of an operator does in `let` and `replace`. */
#include "graph/edit.h"
#include "ops/infer/infer.h"
#include "vm/machine.h"

/* A staged node weighs as much as this many steps. */
#define STEPS_PER_NODE 8
#define MAX_SOURCE_BYTES ((size_t)1 << 32)

static bool allows(const Constraint *constraint, DType dtype) {
    return constraint->tensors >> dtype & 1;
}

/* A tensor among the inputs that must have `formal`'s element type, or NULL. */
static const Value *peer_of(const Signature *signature, const Formal *formal, const Term *inputs,
                            size_t count) {
    const Value *peer = NULL;
    for (size_t i = 0; i < count && !(peer && peer->type.dtype); i++) {
        const Formal *other = signature_input(signature, i);
        if (inputs[i].kind == TERM_TENSOR && other->constraint == formal->constraint &&
            !other->mixed)
            peer = inputs[i].value;
    }
    return peer;
}

/* The element type that a fact takes as an input, or DTYPE_UNKNOWN. */
static DType dtype_for(const Signature *signature, const Term *inputs, size_t count, size_t index) {
    const Formal *formal = signature_input(signature, index);
    DType natural = natural_dtype(inputs[index]);
    if (formal->constraint < 0)
        return natural;
    const Constraint *constraint = &signature->constraints[formal->constraint];
    if (__builtin_popcountll(constraint->tensors) == 1)
        return (DType)__builtin_ctzll(constraint->tensors);
    const Value *peer = peer_of(signature, formal, inputs, count);
    if (peer)
        return peer->type.dtype;
    /* Such as an exponent or a scale, which may differ from the data but usually doesn't. */
    DType first = inputs[0].kind == TERM_TENSOR ? inputs[0].value->type.dtype : DTYPE_UNKNOWN;
    if (dtype_is_float(first) && allows(constraint, first))
        return first;
    for (size_t i = 0; i < count && natural == DTYPE_INT64; i++)
        if (signature_input(signature, i)->constraint == formal->constraint &&
            natural_dtype(inputs[i]) == DTYPE_FLOAT)
            natural = DTYPE_FLOAT;
    if (allows(constraint, natural) || constraint->tensors == 0)
        return natural;
    return allows(constraint, DTYPE_FLOAT) ? DTYPE_FLOAT
                                           : (DType)__builtin_ctzll(constraint->tensors);
}

static bool set_inputs(Vm *vm, Node *node, const Signature *signature, const Term *inputs) {
    for (size_t i = 0; i < node->input_count; i++) {
        Term input = inputs[i];
        if (input.kind == TERM_NONE &&
            (signature->op == OP_NONE || signature_input(signature, i)->arity == ARITY_OPTIONAL))
            continue;
        if (input.kind == TERM_NONE) {
            cannot_build(vm, "input %zu of %s is none", i + 1, signature->name);
            return false;
        }
        DType dtype = input.kind == TERM_TENSOR
                          ? DTYPE_UNKNOWN
                          : dtype_for(signature, inputs, node->input_count, i);
        if (input.kind != TERM_TENSOR)
            input = dtype ? constant_of(vm, input, dtype)
                          : cannot_build(vm, "the element type for input %zu of %s is unknown",
                                         i + 1, signature->name);
        if (input.kind != TERM_TENSOR)
            return false;
        staged_set_input(node, i, input.value);
    }
    return true;
}

/* A node with its inputs and attributes, and no outputs yet; or NULL. */
static Node *stage(Vm *vm, const Signature *signature, const Term *inputs, size_t count,
                   const AttrList *attrs) {
    spend(vm, STEPS_PER_NODE + count);
    for (size_t i = 0; i < count; i++)
        if (inputs[i].kind == TERM_UNKNOWN || inputs[i].kind == TERM_GAP)
            return NULL;
    while (count > signature->min_inputs && inputs[count - 1].kind == TERM_NONE)
        count--;
    if (count < signature->min_inputs || (count > 0 && !signature_input(signature, count - 1))) {
        cannot_build(vm, "%s can't take %zu input%s", signature->name, count, plural(count));
        return NULL;
    }
    Node *node = staged_node(&vm->scratch, vm->graph, count, 0);
    node->op = signature->op;
    node->domain = signature->domain;
    node->op_type = signature->name;
    if (signature->op == OP_NONE) {
        node->overload = operator_node(signature)->overload;
        node->function = operator_node(signature)->function;
    }
    node->attrs = attrs->items;
    node->attr_count = (uint32_t)attrs->count;
    for (size_t i = 0; i < signature->attr_count; i++) {
        if (signature->attrs[i].required && !node_attr(node, signature->attrs[i].name)) {
            cannot_build(vm, "%s needs the attribute '%s'", signature->name,
                         signature->attrs[i].name);
            return NULL;
        }
    }
    return set_inputs(vm, node, signature, inputs) ? node : NULL;
}

static uint32_t depth_of(Vm *vm, const Node *node) {
    uint32_t depth = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (input && input->staged && input->producer &&
            ((const StagedValue *)input)->depth > depth)
            depth = ((const StagedValue *)input)->depth;
    }
    if (depth >= MAX_BUILT_DEPTH)
        vm_fail(vm, "builds a chain of more than %d nodes", MAX_BUILT_DEPTH);
    return depth + 1;
}

/* A value that is read twice in a row, as in `w * w`, counts once. The sum stops at a bound, since
 * others that are read twice count twice. */
static size_t source_bytes_of(const Node *node) {
    size_t total = 0;
    for (size_t i = 0; i < node->input_count && total < MAX_SOURCE_BYTES; i++) {
        const Value *input = node_input(node, i);
        if (!input || (i > 0 && input == node_input(node, i - 1)))
            continue;
        if (input->staged && input->producer)
            total += ((const StagedValue *)input)->source_bytes;
        else if (input->constant)
            total += input->constant->size * (dtype_bits(input->constant->dtype) == 16 ? 2 : 1);
    }
    return total < MAX_SOURCE_BYTES ? total : MAX_SOURCE_BYTES;
}

static size_t output_count(const Node *node, const NodeForm *form) {
    const Signature *signature = form->signature;
    const Recipe *recipe = form->recipe;
    /* Subgraphs give as many results as they did for the node that they are taken from. */
    for (size_t i = 0; i < node->attr_count; i++)
        if (attr_graph_count(&node->attrs[i]) > 0)
            return attr_graph(&node->attrs[i], 0)->owner->output_count;
    bool is_variadic = signature->outputs[signature->output_count - 1].arity == ARITY_VARIADIC;
    bool takes_all = recipe->is_open && recipe->target_count > 0;
    size_t implied = op_is_standard(node->op) ? ops_implied_output_count(node) : 0;
    if (is_variadic && recipe->is_open && implied)
        return implied;
    if (takes_all && !form->like)
        return is_variadic ? 0 : signature->output_count;
    size_t named = recipe->target_count ? recipe->target_count - takes_all : 1;
    size_t fewest = form->like ? form->like->output_count : signature->min_outputs;
    fewest = !is_variadic && implied > fewest ? implied : fewest;
    for (size_t i = fewest; i < signature->output_count; i++)
        fewest = output_is_called_for(node, signature, i) ? i + 1 : fewest;
    return named > fewest ? named : fewest;
}

static bool is_skipped(const NodeForm *form, size_t count, size_t index) {
    const Recipe *recipe = form->recipe;
    bool is_named = recipe->target_count ? index + recipe->is_open < recipe->target_count &&
                                               !recipe->parts[recipe->attr_count + index]
                                         : index == 0;
    if (form->like)
        return !is_named && index < form->like->output_count && !form->like->outputs[index];
    if (index >= form->signature->output_count ||
        form->signature->outputs[index].arity != ARITY_OPTIONAL)
        return false;
    return recipe->target_count == count && recipe->parts[recipe->attr_count + index];
}

/* For a node that provably can't run. The types are spelled out only if someone will read them. */
static Term report_misfit(Vm *vm, const Node *node, const Signature *signature) {
    if (!vm->observer)
        return term_unknown();
    Text types = {.context = vm->scratch.context};
    for (size_t i = 0; i < node->input_count; i++) {
        text_add(&types, i ? ", " : "");
        const Value *input = node_input(node, i);
        if (input)
            type_print(&types, &input->type);
        else
            text_add(&types, "none");
    }
    Term unknown = cannot_build(vm, "the inputs and attributes of %s(%s) don't fit together",
                                signature->name, text_string(&types));
    text_free(&types);
    return unknown;
}

/* Gives the node its outputs and their types, and returns the list of them. */
static Term finish(Vm *vm, Node *node, const NodeForm *form) {
    const Signature *signature = form->signature;
    const Recipe *recipe = form->recipe;
    size_t count = output_count(node, form);
    if (count == 0)
        return cannot_build(vm, "the number of outputs of %s is unknown", signature->name);
    Term *items = new_items(vm, count);
    spend(vm, count * STEPS_PER_NODE);
    check_memory(vm);
    node->outputs = NEW_ARRAY(&vm->scratch, Value *, count);
    uint32_t depth = depth_of(vm, node);
    size_t source_bytes = source_bytes_of(node);
    for (size_t i = 0; i < count; i++) {
        if (!is_skipped(form, count, i) || output_is_called_for(node, signature, i)) {
            StagedValue *built = NEW(&vm->scratch, StagedValue);
            *built = (StagedValue){.value = {.graph = vm->graph, .staged = true},
                                   .declaration = form->declaration,
                                   .call = observed_expr(vm),
                                   .depth = depth,
                                   .level = vm->attempt.level,
                                   .source_bytes = source_bytes};
            node->output_count = (uint32_t)i + 1;
            node_set_output(node, i, &built->value);
        }
        items[i] = term_tensor(node->outputs[i]);
    }
    if (node->output_count == 0 || !infer_staged(vm->ops, &vm->scratch, node))
        return report_misfit(vm, node, signature);
    return term_list(items, recipe->is_open || recipe->target_count > count ? count
                                                                            : recipe->target_count);
}

static Term first_of(Term outputs) {
    return outputs.kind == TERM_LIST ? outputs.items[0] : outputs;
}

Term build_op(Vm *vm, OpId op, const Term *inputs, size_t input_count, const Attr *attrs,
              size_t attr_count) {
    AttrList list = {arena_copy(&vm->scratch, attrs, attr_count * sizeof *attrs), attr_count,
                     attr_count};
    Node *node = stage(vm, op_newest(op), inputs, input_count, &list);
    return node ? first_of(finish(
                      vm, node, &(NodeForm){op_newest(op), NULL, &(Recipe){.is_open = true}, NULL}))
                : term_unknown();
}

bool build_call(Vm *vm, uint32_t mark_slot, const NodeForm *form) {
    const Signature *signature = form->signature;
    const Recipe *recipe = form->recipe;
    size_t mark = (size_t)slot_get(vm, mark_slot).integer;
    size_t input_count = vm->stack.count - mark - recipe->attr_count;
    const Term *terms = vm->stack.items + mark;
    AttrList attrs = {0};
    Node *node = NULL;
    if (gather_attrs(vm, signature, recipe, terms + input_count, &attrs))
        node = stage(vm, signature, terms, input_count, &attrs);
    vm->stack.count = mark;
    if (!node)
        return push(vm, term_unknown());
    Term outputs = finish(vm, node, form);
    return push(vm, recipe->target_count ? outputs : first_of(outputs));
}

INSTRUCTION(build) {
    return build_call(vm, instr->a,
                      &(NodeForm){operand_signature(vm, instr->d),
                                  operand_declaration(vm, instr->d), data_at(vm, instr->b), NULL});
}

Value *vm_new_output(Arena *arena, Graph *graph) {
    StagedValue *output = NEW(arena, StagedValue);
    *output =
        (StagedValue){.value = {.graph = graph, .staged = true}, .tried = true, .computed = MAYBE};
    return &output->value;
}

const Decl *vm_declaration_of(const Node *staged) {
    return ((const StagedValue *)node_first_output(staged))->declaration;
}

const Expr *vm_call_of(const Node *staged) {
    return ((const StagedValue *)node_first_output(staged))->call;
}
