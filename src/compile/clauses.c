/* Clauses and whole rules to bytecode. */
#include "compile/compiler.h"

/* Past this, a pattern's users are not searched for. */
#define MAX_PATTERN_HEIGHT 32

/* Matches a whole `match` clause, its targets too, at one value. */
static void compile_match_at(Compiler *compiler, const Clause *clause, uint32_t subject) {
    if (targets_unpack(&clause->targets)) {
        compile_outputs(compiler, &clause->targets, clause->value, subject);
        return;
    }
    if (clause->targets.count == 1)
        compile_pattern(compiler, clause->targets.items[0], subject);
    compile_pattern(compiler, clause->value, subject);
}

/* How many nodes lie between a pattern's subject and its parts, at most. */
static uint32_t own_height(const Expr *pattern) {
    return pattern->kind == EXPR_INLINED ? pattern_height(pattern->body) : expr_is_node(pattern);
}

uint32_t pattern_height(const Expr *pattern) {
    uint32_t height = 0;
    FOR_EACH_PART (part, pattern) {
        uint32_t below = pattern_height(part);
        height = below > height ? below : height;
    }
    height += own_height(pattern);
    for (size_t i = 0; pattern->kind == EXPR_DEFINITION && i < pattern->decl->clauses.count; i++)
        if (pattern->clauses[i].kind == CLAUSE_MATCH)
            height += pattern_height(pattern->clauses[i].value);
    return height < MAX_PATTERN_HEIGHT ? height : MAX_PATTERN_HEIGHT;
}

/* Pushes each bound variable that the pattern reads as an input, and then how many nodes lie
 * above it at most. Returns how many variables that was. */
static uint32_t push_anchors(Compiler *compiler, const Expr *pattern, uint32_t depth) {
    if (pattern->kind == EXPR_NOT || is_attribute(pattern))
        return 0;
    if (is_bound_variable(compiler, pattern)) {
        compile_expr(compiler, pattern);
        emit(compiler, DO_NUMBER, pattern, depth, 0, 0);
        return 1;
    }
    depth += own_height(pattern);
    uint32_t count = 0;
    FOR_EACH_PART (part, pattern)
        count += push_anchors(compiler, part, depth);
    return count;
}

/* Where a clause looks for a parameter of a named pattern, and the caller has passed a bound
 * variable for it, that variable. Only its value can match in the end. */
static const Expr *expected_value(const Compiler *compiler, const Clause *clause) {
    const Expr *target = clause->kind == CLAUSE_MATCH && clause->targets.count == 1
                             ? clause->targets.items[0]
                             : NULL;
    const Expr *argument =
        target && target->kind == EXPR_VARIABLE ? target->variable->argument : NULL;
    return argument && is_bound_variable(compiler, argument) ? argument : NULL;
}

static uint32_t compile_candidates(Compiler *compiler, const Clause *clause) {
    const Expr *pattern = clause->value;
    uint32_t candidates = new_slot(compiler);
    uint32_t anchors = push_anchors(compiler, pattern, 0);
    const Expr *expected = expected_value(compiler, clause);
    emit(compiler, expected ? DO_LOAD : DO_NONE, pattern, expected ? expected->variable->slot : 0,
         0, 0);
    const Expr *node = pattern;
    while (node->kind == EXPR_TYPED)
        node = node->a;
    const Signature *wanted = expr_operator(node);
    emit(compiler, DO_USERS, pattern, candidates, anchors, wanted ? wanted->op : OP_NONE);
    return candidates;
}

/* The first target that is bound already, or NULL. */
static const Expr *bound_target(const Compiler *compiler, const ExprList *targets) {
    for (size_t i = 0; i < targets->count; i++)
        if (is_bound_variable(compiler, target_name(targets->items[i])))
            return target_name(targets->items[i]);
    return NULL;
}

static void compile_match(Compiler *compiler, const Clause *clause) {
    const Expr *target = bound_target(compiler, &clause->targets);
    if (target && !targets_unpack(&clause->targets)) {
        compile_pattern(compiler, clause->value, target->variable->slot);
    } else if (target) {
        compile_match_at(compiler, clause, target->variable->slot);
    } else {
        uint32_t candidates = compile_candidates(compiler, clause);
        uint32_t subject = new_slot(compiler);
        emit(compiler, DO_PICK, clause->value, candidates, subject, 0);
        compile_match_at(compiler, clause, subject);
    }
}

static void compile_condition(Compiler *compiler, const Expr *condition) {
    compile_expr(compiler, condition);
    emit(compiler, DO_WHERE, condition, 0, 0, 0);
}

/* The list that a `match all` goes through: the one that it names, or else some value's users. */
static uint32_t compile_subjects(Compiler *compiler, const Clause *clause) {
    if (clause->values.count == 0)
        return compile_candidates(compiler, clause);
    const Expr *list = clause->values.items[0];
    uint32_t subjects = new_slot(compiler);
    compile_expr(compiler, list);
    emit(compiler, DO_SUBJECTS, list, subjects, 0, 0);
    return subjects;
}

static void compile_match_all(Compiler *compiler, const Clause *clause) {
    const Expr *carry = clause->values.count > 1 ? clause->values.items[1] : NULL;
    uint32_t subjects = compile_subjects(compiler, clause);
    if (carry)
        emit(compiler, DO_BEGIN_CARRYING, carry, 0, 0, 0);
    ListLoop loop = loop_begin(compiler, clause->value, subjects);
    uint32_t guard = new_slot(compiler);
    emit(compiler, DO_GUARD, clause->value, loop.next, guard, 0);
    compile_match_at(compiler, clause, loop.item);
    if (clause->extra)
        compile_condition(compiler, clause->extra);
    if (carry) {
        compile_expr(compiler, carry);
        emit(compiler, DO_CARRY, carry, loop.item, 0, 0);
    }
    loop_end(compiler, &loop, guard);
    if (carry)
        emit(compiler, DO_END_CARRYING, carry, 0, 0, 0);
}

void compile_clause(Compiler *compiler, const Clause *clause) {
    if (clause->kind == CLAUSE_MATCH)
        compile_match(compiler, clause);
    else if (clause->kind == CLAUSE_MATCH_ALL)
        compile_match_all(compiler, clause);
    else if (clause->kind == CLAUSE_LET)
        compile_let(compiler, clause);
    else
        compile_condition(compiler, clause->value);
}

/* What `replace E` replaces: the first `match`'s value, or the first output that it names. */
static void push_root(Compiler *compiler, const Clause *first, uint32_t root) {
    bool by_name = first->targets.count > 1 && first->targets.items[0]->kind != EXPR_SPLAT;
    const Expr *target = by_name ? bound_target(compiler, &first->targets) : NULL;
    if (target)
        compile_expr(compiler, target);
    else
        emit(compiler, DO_LOAD, first->value, root, 0, 0);
}

static void compile_replace(Compiler *compiler, const Clause *clause, uint32_t root) {
    for (size_t i = 0; i < clause->values.count; i++) {
        if (clause->targets.count)
            compile_expr(compiler, clause->targets.items[i]);
        else
            push_root(compiler, &compiler->decl->clauses.items[0], root);
        compile_expr(compiler, clause->values.items[i]);
    }
    emit(compiler, DO_REPLACE, clause->values.items[0], (uint32_t)clause->values.count,
         clause->kind == CLAUSE_REPLACE_EACH, 0);
}

/* Pushes each variable that the expression reads and that is bound already, and counts them. */
static uint32_t push_bound(Compiler *compiler, const Expr *expr) {
    uint32_t count = is_bound_variable(compiler, expr);
    if (count)
        compile_expr(compiler, expr);
    FOR_EACH_PART (part, expr)
        count += push_bound(compiler, part);
    return count;
}

/* Goes before a rule's first `match all`, with all that the clauses from there on start from. */
static void compile_memo(Compiler *compiler, const Clause *from) {
    const Decl *rule = compiler->decl;
    uint32_t count = 0;
    for (const Clause *clause = from; clause < rule->clauses.items + rule->clauses.count;
         clause++) {
        Expr parts = {
            .kind = EXPR_LIST, .a = clause->value, .b = clause->extra, .items = clause->values};
        count += push_bound(compiler, &parts);
        count += push_bound(compiler, &(Expr){.kind = EXPR_LIST, .items = clause->targets});
    }
    emit(compiler, DO_MEMO, from->value, new_slot(compiler), count, 0);
}

typedef VECTOR(OpId) OpList;

/* Adds the operators that may produce what the pattern matches. False when any value may do. */
static bool list_root_ops(Arena *arena, const Expr *pattern, OpList *ops) {
    const Signature *signature = expr_operator(pattern);
    if (signature) {
        for (size_t i = 0; i < ops->count; i++)
            if (ops->items[i] == signature->op)
                return true;
        ARENA_PUSH(arena, ops, signature->op);
        return true;
    }
    if (pattern_within(pattern))
        return list_root_ops(arena, pattern_within(pattern), ops);
    bool listed = pattern->kind == EXPR_EITHER;
    FOR_EACH_PART (part, pattern)
        listed = listed && list_root_ops(arena, part, ops);
    return listed;
}

Code *compile_rule(Arena *arena, const Decl *rule) {
    Compiler compiler = compiler_start(arena->context, rule);
    const Clause *first = &rule->clauses.items[0];
    uint32_t root = new_slot(&compiler);
    bool replaces = false;
    bool has_memo = false;
    for (size_t i = 0; i < rule->clauses.count; i++) {
        const Clause *clause = compiler.clause = &rule->clauses.items[i];
        replaces = clause->kind == CLAUSE_REPLACE || clause->kind == CLAUSE_REPLACE_EACH;
        if (clause->kind == CLAUSE_MATCH_ALL && !has_memo) {
            compile_memo(&compiler, clause);
            has_memo = true;
        }
        if (clause == first)
            compile_match_at(&compiler, clause, root);
        else if (replaces)
            compile_replace(&compiler, clause, root);
        else
            compile_clause(&compiler, clause);
    }
    if (!replaces)
        emit(&compiler, DO_REPLACE, first->value, 0, false, 0);

    Code *code = compiler_finish(&compiler, arena);
    OpList ops = {0};
    if (code) {
        code->root_slot = root;
        code->root_op_count = list_root_ops(arena, first->value, &ops) ? (uint32_t)ops.count : 0;
        code->root_ops = ops.items;
        code->prefilter = prefilter_for(first->value);
    }
    return code;
}
