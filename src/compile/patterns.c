/* Patterns to bytecode: variables, alternatives, negation and named patterns. */
#include "compile/compiler.h"

static void compile_variable(Compiler *compiler, const Expr *pattern, uint32_t subject) {
    uint32_t slot = pattern->variable->slot;
    if (is_bound(compiler, slot)) {
        emit(compiler, DO_LOAD, pattern, slot, 0, 0);
        emit(compiler, DO_EQUALS, pattern, subject, LIKE_EXACTLY, 0);
        return;
    }
    emit(compiler, DO_COPY, pattern, subject, slot, 0);
    mark_bound(compiler, slot);
}

/* One of several branches through a pattern, each ending in a jump to where they join. */
typedef struct Branch {
    const Expr *expr;
    uint32_t exit;
    SlotList binds;
} Branch;

typedef VECTOR(Branch) BranchList;

static void end_branch(Compiler *compiler, BranchList *branches, const Expr *expr,
                       size_t bound_before) {
    Branch branch = {expr, emit(compiler, DO_JUMP, expr, 0, 0, 0),
                     unbind_since(compiler, bound_before)};
    ARENA_PUSH(&compiler->scratch, branches, branch);
}

static bool branch_binds(const Branch *branch, uint32_t slot) {
    for (size_t i = 0; i < branch->binds.count; i++)
        if (branch->binds.items[i] == slot)
            return true;
    return false;
}

/* Leads each branch through code that sets to none what only the others bind. */
static void join_branches(Compiler *compiler, const BranchList *branches) {
    size_t first = compiler->bound.count;
    for (size_t i = 0; i < branches->count; i++)
        for (size_t j = 0; j < branches->items[i].binds.count; j++)
            mark_bound(compiler, branches->items[i].binds.items[j]);
    for (size_t i = 0; i < branches->count && !compiler->too_large; i++) {
        Branch *branch = &branches->items[i];
        if (branch->binds.count == compiler->bound.count - first)
            continue;
        patch_jump(compiler, branch->exit);
        for (size_t j = first; j < compiler->bound.count; j++)
            if (!branch_binds(branch, compiler->bound.items[j]))
                emit(compiler, DO_CLEAR, branch->expr, compiler->bound.items[j], 0, 0);
        branch->exit = emit(compiler, DO_JUMP, branch->expr, 0, 0, 0);
    }
    for (size_t i = 0; i < branches->count; i++)
        patch_jump(compiler, branches->items[i].exit);
}

static void compile_either(Compiler *compiler, const Expr *pattern, uint32_t subject) {
    BranchList branches = {0};
    size_t bound_before = compiler->bound.count;
    for (size_t i = 0; i < pattern->items.count; i++) {
        const Expr *side = pattern->items.items[i];
        bool last = i + 1 == pattern->items.count;
        uint32_t choice = last ? 0 : emit(compiler, DO_CHOICE, side, 0, 0, 0);
        compile_present(compiler, side, subject);
        emit(compiler, DO_TAKEN, side, 0, 0, 0);
        end_branch(compiler, &branches, side, bound_before);
        if (!last)
            patch_jump(compiler, choice);
    }
    join_branches(compiler, &branches);
}

/* Where the subject is omitted, a variable that was bound earlier must be none too. */
static void compile_omitted(Compiler *compiler, const Expr *pattern, uint32_t subject) {
    if (is_bound_variable(compiler, pattern))
        compile_variable(compiler, pattern, subject);
    else if (pattern->kind == EXPR_CONST || pattern->kind == EXPR_AS ||
             pattern->kind == EXPR_TYPED || pattern->kind == EXPR_SHARED)
        compile_omitted(compiler, pattern->a, subject);
}

static void compile_optional(Compiler *compiler, const Expr *pattern, uint32_t subject) {
    if (pattern->a->kind == EXPR_VARIABLE || pattern->a->kind == EXPR_WILDCARD) {
        compile_pattern(compiler, pattern->a, subject);
        return;
    }
    BranchList branches = {0};
    size_t bound_before = compiler->bound.count;
    uint32_t skip = emit(compiler, DO_IF_NONE, pattern, 0, subject, 0);
    compile_pattern(compiler, pattern->a, subject);
    end_branch(compiler, &branches, pattern, bound_before);
    patch_jump(compiler, skip);
    compile_omitted(compiler, pattern->a, subject);
    end_branch(compiler, &branches, pattern, bound_before);
    join_branches(compiler, &branches);
}

static void compile_not(Compiler *compiler, const Expr *pattern, uint32_t subject) {
    size_t bound_before = compiler->bound.count;
    uint32_t guard = new_slot(compiler);
    uint32_t begin = emit(compiler, DO_NOT_BEGIN, pattern, 0, guard, 0);
    compile_present(compiler, pattern->a, subject);
    emit(compiler, DO_NOT_MATCHED, pattern, guard, subject, 0);
    patch_jump(compiler, begin);
    emit(compiler, DO_NOT_FAILED, pattern, guard, subject, 0);
    unbind_since(compiler, bound_before);
}

/* Only its parameters stay bound, so that no alternative or run spends work on the rest. */
static void compile_definition(Compiler *compiler, const Expr *definition, uint32_t subject) {
    size_t bound_before = compiler->bound.count;
    compile_present(compiler, definition->a, subject);
    for (size_t i = 0; i < definition->decl->clauses.count; i++)
        compile_clause(compiler, &definition->clauses[i]);
    unbind_since(compiler, bound_before);
    for (uint32_t i = 0; i < definition->decl->param_count; i++)
        mark_bound(compiler, definition->first_param + i);
}

static void compile_inlined(Compiler *compiler, const Expr *use, uint32_t subject) {
    size_t bound_before = compiler->bound.count;
    compile_pattern(compiler, use->body, subject);
    unbind_since(compiler, bound_before);
    /* A parameter that its definition leaves at none is passed on as that. */
    for (uint32_t i = 0; i < use->items.count; i++)
        compile_pattern(compiler, use->items.items[i], use->first_param + i);
}

static void compile_list(Compiler *compiler, const Expr *pattern, uint32_t subject) {
    uint32_t list = new_slot(compiler);
    emit(compiler, DO_ITEMS, pattern, subject, list, 0);
    compile_sequence(compiler, pattern->items.items, pattern->items.count, list, SEQUENCE_OF_ITEMS);
    emit(compiler, DO_END, pattern, list, subject, 0);
}

/* The rank is tested first, so that a wrong one is reported as such. */
static void compile_shape(Compiler *compiler, const Expr *list, uint32_t subject) {
    uint32_t fewest = 0;
    for (size_t i = 0; i < list->items.count; i++)
        fewest +=
            list->items.items[i]->kind != EXPR_SPLAT && list->items.items[i]->kind != EXPR_OPTIONAL;
    uint32_t dims = new_slot(compiler);
    uint32_t place = emit(compiler, DO_SHAPE, list, subject, dims, fewest);
    compiler->instrs.items[place].d =
        has_splat(&list->items) ? UINT32_MAX : (uint32_t)list->items.count;
    compile_sequence(compiler, list->items.items, list->items.count, dims, SEQUENCE_OF_ITEMS);
    if (fewest < list->items.count)
        emit(compiler, DO_END, list, dims, dims, 0);
}

static void compile_typed(Compiler *compiler, const Expr *pattern, uint32_t subject) {
    compile_pattern(compiler, pattern->a, subject);
    if (pattern->function == FUNCTION_shape) {
        compile_shape(compiler, pattern->b, subject);
    } else if (pattern->b->kind != EXPR_WILDCARD) {
        uint32_t dtype = new_slot(compiler);
        emit(compiler, DO_DTYPE, pattern->b, subject, dtype, 0);
        compile_pattern(compiler, pattern->b, dtype);
    }
}

static void compile_shared(Compiler *compiler, const Expr *pattern, uint32_t subject) {
    bool outer = compiler->shared;
    compiler->shared = true;
    compile_pattern(compiler, pattern->a, subject);
    compiler->shared = outer;
}

void compile_pattern(Compiler *compiler, const Expr *pattern, uint32_t subject) {
    if (compiler->too_large)
        return;
    switch (pattern->kind) {
    case EXPR_WILDCARD:
        break;
    case EXPR_VARIABLE:
        compile_variable(compiler, pattern, subject);
        break;
    case EXPR_CONST:
        emit(compiler, DO_CONSTANT, pattern, subject, 0, 0);
        compile_pattern(compiler, pattern->a, subject);
        break;
    case EXPR_OPTIONAL:
        compile_optional(compiler, pattern, subject);
        break;
    case EXPR_AS:
        compile_pattern(compiler, pattern->a, subject);
        compile_pattern(compiler, pattern->b, subject);
        break;
    case EXPR_EITHER:
        compile_either(compiler, pattern, subject);
        break;
    case EXPR_NOT:
        compile_not(compiler, pattern, subject);
        break;
    case EXPR_SHARED:
        compile_shared(compiler, pattern, subject);
        break;
    case EXPR_LIST:
        compile_list(compiler, pattern, subject);
        break;
    case EXPR_OPERATOR:
    case EXPR_NODE:
    case EXPR_ANY_NODE:
        compile_node(compiler, pattern, subject, 0);
        break;
    case EXPR_TYPED:
        compile_typed(compiler, pattern, subject);
        break;
    case EXPR_INLINED:
        compile_inlined(compiler, pattern, subject);
        break;
    case EXPR_DEFINITION:
        compile_definition(compiler, pattern, subject);
        break;
    default:
        compile_expr(compiler, pattern->kind == EXPR_NEAR ? pattern->a : pattern);
        emit(compiler, DO_EQUALS, pattern, subject,
             pattern->kind == EXPR_NEAR ? LIKE_NEARLY : LIKE_EXACTLY, 0);
    }
}

/* Whether the pattern would accept none, were nothing done about it. */
static bool takes_anything(const Compiler *compiler, const Expr *pattern) {
    switch (pattern->kind) {
    case EXPR_VARIABLE:
        return !is_bound(compiler, pattern->variable->slot);
    case EXPR_WILDCARD:
    case EXPR_NOT:
        return true;
    case EXPR_AS:
        return takes_anything(compiler, pattern->b);
    case EXPR_SHARED:
    case EXPR_TYPED:
        return takes_anything(compiler, pattern->a);
    default:
        return false;
    }
}

void compile_present(Compiler *compiler, const Expr *pattern, uint32_t subject) {
    if (takes_anything(compiler, pattern))
        emit(compiler, DO_PRESENT, pattern, subject, 0, 0);
    compile_pattern(compiler, pattern, subject);
}
