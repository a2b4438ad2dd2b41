/* Operators that rule files declare: their preconditions, meanings and types. */
#include "vm/declared.h"

#include "vm/machine.h"

#include <string.h>

/* The shipped pack that declares ONNX Runtime's own operators, some of them in the standard domain.
 */
#define RUNTIME_PACK "contrib"
#define RUNTIME_DOMAIN "com.microsoft"

typedef struct Declarations {
    Vm *vm;
    /* Infers what the loaded rules don't declare. It has names and operator numbers of its own, so
     * no rule sees it, and it is made only for a model that has such a node. */
    Vm *runtime;
} Declarations;

/* A declaration describes one version of its domain. A model that imports another may mean
 * something else by the name. The standard domain's number says nothing of a runtime's own. */
static OpId find(void *data, const char *domain, const char *name, int64_t version) {
    const DeclList *operators = &((const Declarations *)data)->vm->rules->program->operators;
    for (size_t i = 0; i < operators->count; i++) {
        const Signature *signature = operators->items[i]->signature;
        if (strcmp(signature->name, name) == 0 && strcmp(signature->domain, domain) == 0)
            return version == 0 || version == signature->since || !*domain ? signature->op
                                                                           : OP_NONE;
    }
    return OP_NONE;
}

static const Signature *signature_for(void *data, OpId op) {
    return first_declaration(((const Declarations *)data)->vm, op)->signature;
}

static Term variadic_inputs(Vm *vm, const Node *node, size_t first) {
    size_t count = node->input_count > first ? node->input_count - first : 0;
    Term *items = new_items(vm, count);
    for (size_t i = 0; i < count; i++)
        items[i] = term_tensor(node_input(node, first + i));
    return term_list(items, count);
}

/* Runs one of an operator's clauses, with the node's inputs and attributes as its parameters. */
static Term call_with_node(Vm *vm, const Code *code, const Node *node) {
    const Signature *signature = code->decl->signature;
    Graph *outer = vm->graph;
    begin_attempt(vm, node->graph);
    for (size_t i = 0; i < signature->input_count; i++) {
        bool variadic = signature->inputs[i].arity == ARITY_VARIADIC;
        push(vm, variadic ? variadic_inputs(vm, node, i) : term_tensor(node_input(node, i)));
    }
    for (size_t i = 0; i < signature->attr_count; i++)
        push(vm, attr_term(vm, node, &signature->attrs[i]));
    Term result = call_code(vm, code, signature->input_count + signature->attr_count);
    vm->graph = outer;
    return result;
}

/* Stands between the VM and its own observer, if it has one, while a `requires` runs. */
typedef struct Relay {
    const Observer *outer;
    const Expr **unmet;
} Relay;

static void relay_step(void *data, const Code *code, const Instr *instr, const Term *top) {
    const Observer *outer = ((const Relay *)data)->outer;
    if (outer && outer->step)
        outer->step(outer->data, code, instr, top);
}

static void relay_miss(void *data, const Miss *miss) {
    const Relay *relay = data;
    *relay->unmet = miss->origin.expr;
    if (relay->outer && relay->outer->miss)
        relay->outer->miss(relay->outer->data, miss);
}

bool vm_meets_requires(Vm *vm, const Node *staged, const Expr **unmet) {
    if (staged->op < OP_STANDARD_COUNT)
        return true;
    const Code *code = vm->rules->compiled[vm_declaration_of(staged)->index].precondition;
    if (!code)
        return true;
    const Observer *outer = vm->observer;
    vm->observer =
        &(Observer){.data = &(Relay){outer, unmet}, .step = relay_step, .miss = relay_miss};
    bool met = call_with_node(vm, code, staged).kind == TERM_NONE;
    vm->observer = outer;
    return met;
}

/* Whether the declaration accounts for all of the node. If not, it says nothing about it. */
static bool fits_signature(const Node *node, const Signature *signature) {
    for (size_t i = 0; i < node->attr_count; i++)
        if (signature_attr(signature, node->attrs[i].name) < 0)
            return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i) && !signature_input(signature, i))
            return false;
    return true;
}

static void note_false(void *data, const Miss *miss) {
    *(bool *)data = !miss->unsure;
}

/* A model may hold a form of the operator that `requires` excludes, and that `means` gets wrong. */
static bool breaks_requires(Vm *vm, const Node *node) {
    const Code *code = vm->rules->compiled[first_declaration(vm, node->op)->index].precondition;
    bool broken = false;
    const Observer *outer = vm->observer;
    vm->observer = &(Observer){.data = &broken, .miss = note_false};
    bool met = !code || call_with_node(vm, code, node).kind == TERM_NONE;
    vm->observer = outer;
    return !met && broken;
}

/* The list of the results of `means` or `returns`, or unknown. */
static Term results_of(Vm *vm, const Code *code, const Node *node) {
    if (!code || !fits_signature(node, code->decl->signature))
        return term_unknown();
    const Observer *outer = vm->observer;
    vm->observer = NULL;
    Term results = call_with_node(vm, code, node);
    vm->observer = outer;
    return results;
}

static Term means_of(Vm *vm, const Node *node) {
    Term results =
        results_of(vm, vm->rules->compiled[first_declaration(vm, node->op)->index].means, node);
    bool one_list =
        results.kind == TERM_LIST && results.count == 1 && results.items[0].kind == TERM_LIST;
    return one_list ? results.items[0] : results;
}

bool vm_stage_means(Vm *vm, const Node *node, Value **outputs) {
    vm->staging.is_held = true;
    Term results = node->op >= OP_STANDARD_COUNT ? means_of(vm, node) : term_unknown();
    if (results.kind == TERM_LIST && !vm->frame)
        charge_attempt(vm, first_declaration(vm, node->op));
    if (results.kind != TERM_LIST || breaks_requires(vm, node))
        return false;
    for (size_t i = 0; i < node->output_count; i++) {
        outputs[i] = i < results.count && results.items[i].kind == TERM_TENSOR
                         ? results.items[i].value
                         : NULL;
        if (!outputs[i] && node->outputs[i] && value_is_used(node->outputs[i]))
            return false;
    }
    return true;
}

/* From a list of an element type and dimensions. */
static Type type_from_term(Arena *arena, Term term) {
    if (term.kind != TERM_LIST)
        return (Type){0};
    Type type = {.kind = TYPE_TENSOR};
    if (term.items[0].kind == TERM_DTYPE)
        type.dtype = (DType)term.items[0].integer;
    Term shape = term.items[1];
    if (shape.kind != TERM_LIST)
        return type;
    Dim *dims = NEW_ARRAY(arena, Dim, shape.count);
    for (size_t i = 0; i < shape.count; i++) {
        dims[i] = term_to_dim(shape.items[i]);
        if (dim_is_number(dims[i]) && dims[i].number < 0)
            dims[i] = dim_unknown();
    }
    type.has_rank = true;
    type.rank = (int)shape.count;
    type.dims = dims;
    return type;
}

static void infer_declared(Vm *vm, const Node *node, Arena *arena, Type *types) {
    begin_attempt(vm, vm->graph); /* So that an operator with neither clause is charged nothing. */
    Term declared =
        results_of(vm, vm->rules->compiled[first_declaration(vm, node->op)->index].returns, node);
    for (size_t i = 0; declared.kind == TERM_LIST && i < declared.count && i < node->output_count;
         i++)
        types[i] = type_from_term(arena, declared.items[i]);
    Term meant = declared.kind == TERM_LIST ? term_unknown() : means_of(vm, node);
    if (meant.kind == TERM_LIST && !node->staged && breaks_requires(vm, node))
        meant = term_unknown();
    for (size_t i = 0; meant.kind == TERM_LIST && i < meant.count && i < node->output_count; i++)
        if (meant.items[i].kind == TERM_TENSOR)
            types[i] = type_copy(arena, meant.items[i].value->type);
    if (vm->frame)
        return;
    if (!vm->staging.is_held)
        vm_release_staged(vm);
    charge_attempt(vm, first_declaration(vm, node->op));
}

static Vm *vm_for_runtime_operators(Model *model) {
    Program *program = program_load(model->context, &(PackRequest){.name = RUNTIME_PACK}, 1, NULL);
    RuleSet *rules = program->diagnostics.error_count ? NULL : ruleset_compile(program);
    if (!rules || program->diagnostics.error_count)
        context_fail(model->context, STATUS_RULES, "the shipped pack '%s' has errors",
                     RUNTIME_PACK);
    return vm_new(rules, model, NULL, 0);
}

/* A new VM links every node to its own operators, so the links of the first are put back. */
static Vm *second_vm(Vm *first) {
    Vm *second = vm_for_runtime_operators(first->model);
    GraphList graphs = {0};
    model_list_graphs(first->model, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        FOR_EACH_NODE (node, graphs.items[i])
            ops_link_node(first->ops, node);
    VECTOR_FREE(first->context, &graphs);
    return second;
}

static void infer(void *data, const Node *node, Arena *arena, Type *types) {
    Declarations *declarations = data;
    if (node->op != OP_NONE) {
        infer_declared(declarations->vm, node, arena, types);
        return;
    }
    if (*node->domain && strcmp(node->domain, RUNTIME_DOMAIN) != 0)
        return;
    if (!declarations->runtime)
        declarations->runtime = second_vm(declarations->vm);
    Node linked = *node;
    ops_link_node(declarations->runtime->ops, &linked);
    declarations->runtime->ops->type_check = declarations->vm->ops->type_check;
    /* It may turn out to be standard, if inlining has added an import that the model lacked. */
    if (!op_is_standard(linked.op) && ops_view(declarations->runtime->ops, &linked))
        infer_declared(declarations->runtime, &linked, arena, types);
}

DeclaredOps declared_ops(Vm *vm) {
    Declarations *declarations = NEW(&vm->model->arena, Declarations);
    declarations->vm = vm;
    return (DeclaredOps){declarations, find, signature_for, infer};
}

Ops *ops_without_rules(Model *model) {
    return vm_ops(vm_new(ruleset_compile(program_new(model->context)), model, NULL, 0));
}

GRAPH_FUNCTION(meaning) {
    const Node *node = args[0].kind == TERM_TENSOR ? args[0].value->producer : NULL;
    if (!node || node->op < OP_STANDARD_COUNT || !view_of(vm, node))
        return term_unknown();
    Value **outputs = NEW_ARRAY(&vm->scratch, Value *, node->output_count);
    if (!vm_stage_means(vm, node, outputs))
        return term_unknown();
    return list_of_tensors(vm, &(ValueList){outputs, node->output_count, node->output_count});
}
