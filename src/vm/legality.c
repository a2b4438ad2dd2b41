/* Judging nodes and tensors by the clauses of a target. */
#include "vm/machine.h"

void vm_set_target(Vm *vm, Target target) {
    const Code *code = target.decl ? vm->rules->compiled[target.decl->index].body : NULL;
    if (code) {
        begin_attempt(vm, vm->model->graph);
        Term own = call_code(vm, code, 0);
        if (own.kind != TERM_INT || own.integer < 1)
            vm_fail_in(vm, target.decl, "has an opset that is not a whole number from 1 on");
        if (target.opset == 0 || own.integer < target.opset)
            target.opset = own.integer;
        vm_release_staged(vm);
    }
    for (size_t i = 0; target.decl && i < target.decl->instances.count; i++) {
        const Decl *instance = target.decl->instances.items[i];
        uint32_t depth = 0;
        for (size_t j = 0; j < instance->clauses.count; j++)
            if (instance->clauses.items[j].kind == CLAUSE_MATCH)
                depth += pattern_height(instance->clauses.items[j].value);
        target.depth = depth > target.depth ? depth : target.depth;
    }
    vm->target = target;
}

const Target *vm_target(const Vm *vm) {
    return &vm->target;
}

int64_t vm_final_opset(const Vm *vm, const Graph *graph) {
    int64_t opset = graph_opset(graph, "");
    return vm->target.opset && vm->target.opset < opset ? vm->target.opset : opset;
}

static const Compiled *clauses_of(const Vm *vm) {
    static const Compiled none = {0};
    return vm->target.decl ? &vm->rules->compiled[vm->target.decl->index] : &none;
}

static bool may_match(const Code *clause, ClauseKind kind, const Node *node) {
    bool is_rooted = clause->root_op_count == 0;
    for (size_t i = 0; i < clause->root_op_count && !is_rooted; i++)
        is_rooted = clause->root_ops[i] == node->op;
    return is_rooted && clause->decl->target.kind == kind;
}

static Truth is_true_of(Vm *vm, const Code *clause, const Node *node) {
    Value *root = node_first_output(node);
    return root ? judge_clause(vm, clause, root) : MAYBE;
}

/* Of several clauses that fail, one that names the operator tells the most. */
static Legality judge_by_accepts(Vm *vm, const Node *node) {
    const Compiled *clauses = clauses_of(vm);
    Legality legality = {.flaw = vm->target.decl ? FLAW_OPERATOR : FLAW_NONE};
    for (size_t i = 0; i < clauses->instance_count; i++) {
        const Code *clause = clauses->instances[i];
        if (!may_match(clause, CLAUSE_ACCEPT, node))
            continue;
        Truth truth = is_true_of(vm, clause, node);
        if (truth == YES)
            return (Legality){0};
        if (!legality.clause || clause->root_op_count > 0)
            legality = (Legality){FLAW_FORM, truth == MAYBE, clause->decl, NULL};
    }
    return legality;
}

static Legality judge_by_rejects(Vm *vm, const Node *node) {
    const Compiled *clauses = clauses_of(vm);
    for (size_t i = 0; i < clauses->instance_count; i++) {
        const Code *clause = clauses->instances[i];
        Truth truth = may_match(clause, CLAUSE_REJECT, node) ? is_true_of(vm, clause, node) : NO;
        if (truth != NO)
            return (Legality){FLAW_REJECTED, truth == MAYBE, clause->decl, NULL};
    }
    return (Legality){0};
}

Legality vm_judge_tensor(Vm *vm, Value *value) {
    const Compiled *clauses = clauses_of(vm);
    for (size_t i = 0; value && !value->constant && i < clauses->instance_count; i++) {
        const Code *clause = clauses->instances[i];
        Truth truth =
            clause->decl->target.kind == CLAUSE_TENSORS ? judge_clause(vm, clause, value) : YES;
        if (truth != YES)
            return (Legality){FLAW_TENSOR, truth == MAYBE, clause->decl, value};
    }
    return (Legality){0};
}

Legality vm_judge_tensors_of(Vm *vm, const Node *node) {
    Legality legality = {0};
    for (size_t i = 0; i < node->input_count && !legality.flaw; i++)
        legality = vm_judge_tensor(vm, node_input(node, i));
    for (size_t i = 0; i < node->output_count && !legality.flaw; i++)
        legality = vm_judge_tensor(vm, node->outputs[i]);
    return legality;
}

static Legality judge_by_opset(Vm *vm, const Node *node) {
    if (vm->target.opset == 0)
        return (Legality){0};
    ArenaMark mark = arena_mark(&vm->scratch);
    bool is_spelled = ops_spell_at(vm->ops, &vm->scratch, node, vm->target.opset, NULL) != NULL;
    arena_rewind(&vm->scratch, mark);
    return (Legality){.flaw = is_spelled ? FLAW_NONE : FLAW_OPSET};
}

Legality vm_judge_node(Vm *vm, const Node *node) {
    static Legality (*const judges[])(Vm *, const Node *) = {judge_by_accepts, judge_by_rejects,
                                                             vm_judge_tensors_of};
    Legality legality = {0};
    if (vm->target.is_stand_in && !node->staged && !node->is_rewritten && node->op != OP_Constant)
        legality.flaw = FLAW_OPERATOR;
    for (size_t i = 0; i < COUNT_OF(judges) && !legality.flaw && node->op != OP_Constant; i++)
        legality = judges[i](vm, node);
    return legality.flaw ? legality : judge_by_opset(vm, node);
}

GRAPH_FUNCTION(is_legal) {
    /* A target that asked this would ask it for ever. */
    if (args[0].kind != TERM_TENSOR || vm->attempt.only_judges)
        return term_unknown();
    Value *value = args[0].value;
    if (contents_of(vm, value))
        return term_bool(true);
    if (!value->producer)
        return term_bool(vm_judge_tensor(vm, value).flaw == FLAW_NONE);
    /* The operands that the commit will compute are constants to the target. */
    for (size_t i = 0; value->staged && i < value->producer->input_count; i++)
        if (node_input(value->producer, i))
            contents_of(vm, node_input(value->producer, i));
    return term_bool(vm_is_legal(vm, value->producer));
}
