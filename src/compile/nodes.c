/* Patterns to bytecode: calls of operators, and sequences with runs in them. */
#include "compile/compiler.h"
#include "ops/ops.h"

static void compile_run_items(Compiler *compiler, const Expr *run, uint32_t list) {
    const Expr *pattern = run->a;
    bool is_variable = pattern->kind == EXPR_VARIABLE;
    if (is_variable && is_bound(compiler, pattern->variable->slot)) {
        compile_expr(compiler, pattern);
        emit(compiler, DO_EQUALS, run, list, LIKE_RUN, 0);
    } else if (is_variable || pattern->kind == EXPR_WILDCARD) {
        compile_pattern(compiler, pattern, list);
    } else {
        ListLoop loop = loop_begin(compiler, run, list);
        compile_present(compiler, pattern, loop.item);
        loop_end(compiler, &loop, NO_SLOT);
    }
}

/* Whether each of the patterns takes exactly one item. */
static bool has_fixed_length(Expr *const *patterns, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (patterns[i]->kind == EXPR_SPLAT || patterns[i]->kind == EXPR_OPTIONAL)
            return false;
    return true;
}

void compile_sequence(Compiler *compiler, Expr *const *patterns, size_t count, uint32_t list,
                      SequenceKind kind) {
    for (size_t i = 0; i < count && !compiler->too_large; i++) {
        const Expr *pattern = patterns[i];
        uint32_t part = new_slot(compiler);
        size_t after = count - i - 1;
        if (pattern->kind == EXPR_SPLAT) {
            bool fixed = has_fixed_length(patterns + i + 1, after);
            emit(compiler, fixed ? DO_RUN : DO_ANY_RUN, pattern, list, part,
                 fixed ? (uint32_t)after : 0);
            compile_run_items(compiler, pattern, part);
            continue;
        }
        emit(compiler, DO_TAKE, pattern, list, part, 0);
        if (kind != SEQUENCE_OF_OUTPUTS || pattern->kind != EXPR_WILDCARD)
            compile_present(compiler, pattern, part);
    }
}

/* A new variable, the most common pattern, takes the input straight into its slot. */
static void compile_input(Compiler *compiler, const Expr *pattern, uint32_t node, uint32_t index) {
    bool binds = pattern->kind == EXPR_VARIABLE && !is_bound(compiler, pattern->variable->slot);
    uint32_t input = binds ? pattern->variable->slot : new_slot(compiler);
    emit(compiler, DO_INPUT, pattern, node, input, index);
    if (binds) {
        emit(compiler, DO_PRESENT, pattern, input, 0, 0);
        mark_bound(compiler, input);
    } else {
        compile_present(compiler, pattern, input);
    }
}

static void compile_inputs(Compiler *compiler, const Expr *call, uint32_t node) {
    ExprList inputs = {0};
    bool has_run = false;
    for (size_t i = 0; i < call->items.count; i++) {
        Expr *item = call->items.items[i];
        has_run |= item->kind == EXPR_SPLAT;
        if (!is_attribute(item))
            ARENA_PUSH(&compiler->scratch, &inputs, item);
    }
    if (inputs.count > 1 &&
        (call->kind == EXPR_ANY_NODE || op_has(call->signature->op, TRAIT_COMMUTATIVE)))
        emit(compiler, DO_ORDER, call, node, 0, 0);
    if (has_run) {
        uint32_t list = new_slot(compiler);
        emit(compiler, DO_INPUTS, call, node, list, 0);
        compile_sequence(compiler, inputs.items, inputs.count, list, SEQUENCE_OF_ITEMS);
        emit(compiler, DO_END, call, list, list, 0);
        return;
    }
    for (uint32_t i = 0; i < inputs.count; i++)
        compile_input(compiler, inputs.items[i], node, i);
    emit(compiler, DO_NO_MORE_INPUTS, call, node, (uint32_t)inputs.count, 0);
}

static void compile_rest(Compiler *compiler, const Expr *call, const Expr *rest, uint32_t node,
                         uint64_t named) {
    if (rest && rest->a->kind == EXPR_WILDCARD)
        return;
    Opcode opcode = rest ? DO_OTHER_ATTRS : DO_NO_MORE_ATTRS;
    emit_for_operator(compiler, opcode, call, node, (uint32_t)named, (uint32_t)(named >> 32));
    if (rest) {
        uint32_t others = new_slot(compiler);
        emit(compiler, DO_STORE, rest, others, 0, 0);
        compile_pattern(compiler, rest->a, others);
    }
}

static void compile_attrs(Compiler *compiler, const Expr *call, uint32_t node) {
    const Signature *signature = call->signature;
    const Expr *rest = NULL;
    uint64_t named = 0;
    for (size_t i = 0; i < call->items.count; i++) {
        const Expr *item = call->items.items[i];
        if (item->kind == EXPR_REST)
            rest = item;
        if (item->kind != EXPR_ATTR)
            continue;
        uint32_t attr = new_slot(compiler);
        named |= ops_attrs_covered(signature, item->attr);
        emit_for_operator(compiler, DO_ATTR, call, node, attr, (uint32_t)item->attr);
        compile_present(compiler, item->a, attr);
    }
    compile_rest(compiler, call, rest, node, named);
}

static void compile_any_node(Compiler *compiler, const Expr *call, uint32_t node) {
    uint32_t op = new_slot(compiler);
    uint32_t attrs = new_slot(compiler);
    const Expr *rest = NULL;
    emit(compiler, DO_OPEN_NODE, call, node, op, attrs);
    compile_pattern(compiler, call->a, op);
    compile_inputs(compiler, call, node);
    for (size_t i = 0; i < call->items.count; i++) {
        const Expr *item = call->items.items[i];
        rest = item->kind == EXPR_REST ? item : rest;
        if (item->kind != EXPR_ATTR)
            continue;
        uint32_t attr = new_slot(compiler);
        emit_string(compiler, DO_STRING, item, bytes_of(item->name));
        emit(compiler, DO_TAKE_ATTR, call, attrs, attr, 0);
        compile_present(compiler, item->a, attr);
    }
    if (rest)
        compile_pattern(compiler, rest->a, attrs);
    else
        emit(compiler, DO_NO_ATTRS_LEFT, call, attrs, 0, 0);
}

uint32_t compile_node(Compiler *compiler, const Expr *pattern, uint32_t subject, NodeFlag flags) {
    uint32_t node = new_slot(compiler);
    bool is_any = pattern->kind == EXPR_ANY_NODE;
    flags |= pattern->kind == EXPR_OPERATOR && !(flags & NODE_ANY_OUTPUT) ? NODE_BARE : 0;
    uint32_t place =
        emit(compiler, DO_NODE, pattern, subject, node,
             flags | (compiler->shared ? NODE_SHARED : 0) | (is_any ? NODE_ANY_OPERATOR : 0));
    compiler->instrs.items[place].d = is_any ? OP_NONE : pattern->signature->op;
    if (is_any) {
        compile_any_node(compiler, pattern, node);
    } else if (pattern->kind == EXPR_NODE) {
        compile_inputs(compiler, pattern, node);
        compile_attrs(compiler, pattern, node);
    }
    return node;
}

void compile_outputs(Compiler *compiler, const ExprList *targets, const Expr *pattern,
                     uint32_t subject) {
    bool outer = compiler->shared;
    for (; pattern->kind == EXPR_SHARED; pattern = pattern->a)
        compiler->shared = true;
    uint32_t node = compile_node(compiler, pattern, subject, NODE_ANY_OUTPUT);
    compiler->shared = outer;

    uint32_t list = new_slot(compiler);
    emit(compiler, DO_OUTPUTS, pattern, node, list, 0);
    compile_sequence(compiler, targets->items, targets->count, list, SEQUENCE_OF_OUTPUTS);
    /* Where the number of outputs is part of the meaning, as in Split, or may be, all must be
     * named. */
    const Signature *signature = expr_operator(pattern);
    if (!signature || signature->outputs[signature->output_count - 1].arity == ARITY_VARIADIC)
        emit(compiler, DO_END, pattern, list, list, 0);
}
