/* Expressions and `let` to bytecode. */
#include "compile/compiler.h"

static void emit_plain(Compiler *compiler, Opcode opcode, const Expr *expr) {
    emit(compiler, opcode, expr, 0, 0, 0);
}

static uint32_t emit_mark(Compiler *compiler, const Expr *expr) {
    uint32_t mark = new_slot(compiler);
    emit(compiler, DO_MARK, expr, mark, 0, 0);
    return mark;
}

static void compile_literal(Compiler *compiler, const Expr *expr) {
    Term value = expr->value;
    if (expr->kind == EXPR_OPERATOR) {
        emit_for_operator(compiler, DO_OPERATOR, expr, 0, 0, 0);
    } else if (expr->kind == EXPR_SYMBOL) {
        emit_string(compiler, DO_SYMBOL, expr, bytes_of(expr->name));
    } else if (value.kind == TERM_STRING) {
        emit_string(compiler, DO_STRING, expr, term_text(value));
    } else {
        uint64_t bits = (uint64_t)value.integer;
        emit(compiler, DO_LITERAL, expr, value.kind | (uint32_t)value.dtype << 8, (uint32_t)bits,
             (uint32_t)(bits >> 32));
    }
}

/* False, with nothing emitted, unless the items hold no pointers and so can lie in the code's data.
 */
static bool compile_literal_list(Compiler *compiler, const Expr *list) {
    _Static_assert(_Alignof(Term) <= DATA_ALIGNMENT, "lists of terms lie in a code's data");
    Expr *const *items = list->items.items;
    size_t count = list->items.count;
    for (size_t i = 0; i < count; i++)
        if ((items[i]->kind != EXPR_LITERAL && items[i]->kind != EXPR_OPERATOR) || items[i]->decl ||
            expr_is_literal(items[i], TERM_STRING))
            return false;
    uint32_t offset = 0;
    Term *terms = add_data(compiler, count * sizeof *terms, &offset);
    for (size_t i = 0; i < count; i++)
        terms[i] =
            items[i]->kind == EXPR_LITERAL ? items[i]->value : term_operator(items[i]->signature);
    compiler->listed += count;
    emit(compiler, DO_LITERALS, list, offset, (uint32_t)count, 0);
    return true;
}

/* Pushes the items that are not attributes, splats spread out. */
static void compile_items(Compiler *compiler, const ExprList *items) {
    for (size_t i = 0; i < items->count; i++) {
        const Expr *item = items->items[i];
        if (is_attribute(item))
            continue;
        compile_expr(compiler, item->kind == EXPR_SPLAT ? item->a : item);
        if (item->kind == EXPR_SPLAT)
            emit_plain(compiler, DO_SPREAD, item);
    }
}

static void compile_list(Compiler *compiler, const Expr *expr) {
    uint32_t mark = emit_mark(compiler, expr);
    compile_items(compiler, &expr->items);
    emit(compiler, DO_LIST, expr, mark, 0, 0);
}

static uint32_t add_recipe(Compiler *compiler, const Expr *call, const ExprList *targets) {
    uint32_t offset = 0;
    size_t most = targets->count;
    for (size_t i = 0; i < call->items.count; i++)
        most += is_attribute(call->items.items[i]);
    Recipe *recipe = add_data(compiler, sizeof *recipe + most, &offset);
    for (size_t i = 0; i < call->items.count; i++) {
        const Expr *item = call->items.items[i];
        if (is_attribute(item))
            recipe->parts[recipe->attr_count++] =
                item->kind == EXPR_REST ? RECIPE_REST : (uint8_t)item->attr;
    }
    recipe->target_count = (uint32_t)targets->count;
    recipe->is_open = targets->count == 0 || has_splat(targets);
    for (size_t i = 0; i < targets->count; i++)
        recipe->parts[recipe->attr_count + i] = targets->items[i]->kind == EXPR_WILDCARD;
    return offset;
}

static void compile_build(Compiler *compiler, const Expr *call, const ExprList *targets) {
    uint32_t mark = emit_mark(compiler, call);
    compile_items(compiler, &call->items);
    for (size_t i = 0; i < call->items.count; i++)
        if (is_attribute(call->items.items[i]))
            compile_expr(compiler, call->items.items[i]->a);
    if (call->kind == EXPR_NODE) {
        emit_for_operator(compiler, DO_BUILD, call, mark, add_recipe(compiler, call, targets), 0);
        return;
    }
    for (size_t i = 0; i < call->items.count; i++) {
        const Expr *item = call->items.items[i];
        if (item->kind == EXPR_ATTR)
            emit_string(compiler, DO_STRING, item, bytes_of(item->name));
        else if (item->kind == EXPR_REST)
            emit_plain(compiler, DO_NONE, item);
    }
    compile_expr(compiler, call->a);
    emit(compiler, DO_BUILD_ANY, call, mark, add_recipe(compiler, call, targets), 0);
}

/* `traced(f(t))` runs `f` itself, as often as it needs. */
static void compile_traced(Compiler *compiler, const Expr *call) {
    const Expr *inner = call->items.items[0];
    compile_items(compiler, &inner->items);
    emit(compiler, DO_NUMBER, inner, inner->decl->index, 0, 0);
    emit(compiler, DO_FUNCTION, call, 2, call->function, 0);
}

static void compile_call(Compiler *compiler, const Expr *call) {
    if (call->kind == EXPR_FUNCTION && call->function == FUNCTION_traced) {
        compile_traced(compiler, call);
        return;
    }
    /* The checker allows a splat only in `min` and `max`, which also take one list. */
    bool as_list = has_splat(&call->items);
    if (as_list)
        compile_list(compiler, call);
    else
        compile_items(compiler, &call->items);
    uint32_t count = as_list ? 1 : (uint32_t)call->items.count;
    if (call->kind == EXPR_FUNCTION)
        emit(compiler, DO_FUNCTION, call, count, call->function, 0);
    else
        emit(compiler, DO_CALL, call, count, call->decl->index, 0);
}

/* Pops a term into a variable, `name?`, `*name` or `_`, and returns the slot. */
static uint32_t store(Compiler *compiler, const Expr *target) {
    target = target_name(target);
    bool named = target->kind == EXPR_VARIABLE;
    uint32_t slot = named ? target->variable->slot : new_slot(compiler);
    emit(compiler, DO_STORE, target, slot, 0, 0);
    return named ? slot : NO_SLOT;
}

static void store_targets(Compiler *compiler, const Expr *source, const ExprList *targets,
                          bool bind) {
    if (targets_unpack(targets)) {
        uint32_t splat = 0;
        for (size_t i = 0; i < targets->count; i++)
            if (targets->items[i]->kind == EXPR_SPLAT)
                splat = (uint32_t)i + 1;
        emit(compiler, DO_UNPACK, source, (uint32_t)targets->count, splat, 0);
    }
    for (size_t i = targets->count; i-- > 0;) {
        uint32_t slot = store(compiler, targets->items[i]);
        if (bind && slot != NO_SLOT)
            mark_bound(compiler, slot);
    }
}

static void compile_for(Compiler *compiler, const Expr *expr) {
    uint32_t mark = emit_mark(compiler, expr);
    uint32_t list = new_slot(compiler);
    compile_expr(compiler, expr->b);
    emit(compiler, DO_STORE, expr->b, list, 0, 0);
    uint32_t next = emit(compiler, DO_ITERATE, expr, 0, list, 0);
    store_targets(compiler, expr, &expr->items, false);
    if (expr->c) {
        compile_expr(compiler, expr->c);
        emit(compiler, DO_FILTER, expr->c, next, 0, 0);
    }
    compile_expr(compiler, expr->a);
    emit(compiler, DO_JUMP, expr, next, 0, 0);
    patch_jump(compiler, next);
    emit(compiler, DO_LIST, expr, mark, 0, 0);
}

/* `a < b < c` is `a < b and b < c`, with `b` evaluated once. */
static void compile_comparisons(Compiler *compiler, const Expr *expr) {
    SlotList exits = {0};
    uint32_t middle = expr->items.count > 1 ? new_slot(compiler) : NO_SLOT;
    compile_expr(compiler, expr->a);
    for (size_t i = 0; i < expr->items.count; i++) {
        const Expr *link = expr->items.items[i];
        if (i > 0) {
            ARENA_PUSH(&compiler->scratch, &exits,
                       emit(compiler, DO_SHORT_CIRCUIT, expr, 0, false, 0));
            emit(compiler, DO_LOAD, expr->items.items[i - 1]->a, middle, 0, 0);
        }
        compile_expr(compiler, link->a);
        if (i + 1 < expr->items.count) {
            emit(compiler, DO_STORE, link->a, middle, 0, 0);
            emit(compiler, DO_LOAD, link->a, middle, 0, 0);
        }
        emit(compiler, DO_COMPARE, link, link->op, 0, 0);
        if (i > 0)
            emit_plain(compiler, DO_AND, expr);
    }
    for (size_t i = 0; i < exits.count; i++)
        patch_jump(compiler, exits.items[i]);
}

static void compile_lazy(Compiler *compiler, const Expr *expr) {
    compile_expr(compiler, expr->a);
    Opcode test = expr->kind == EXPR_COALESCE ? DO_IF_SOME : DO_SHORT_CIRCUIT;
    uint32_t skip = emit(compiler, test, expr, 0, expr->kind == EXPR_OR, 0);
    compile_expr(compiler, expr->b);
    if (expr->kind != EXPR_COALESCE)
        emit_plain(compiler, expr->kind == EXPR_OR ? DO_OR : DO_AND, expr);
    patch_jump(compiler, skip);
}

static void compile_if(Compiler *compiler, const Expr *expr) {
    compile_expr(compiler, expr->a);
    uint32_t branch = emit(compiler, DO_BRANCH, expr, 0, 0, 0);
    compile_expr(compiler, expr->b);
    uint32_t skip = emit(compiler, DO_JUMP, expr, 0, 0, 0);
    patch_jump(compiler, branch);
    compile_expr(compiler, expr->c);
    patch_jump(compiler, skip);
    compiler->instrs.items[branch].b = here(compiler);
}

static void compile_slice(Compiler *compiler, const Expr *expr) {
    compile_expr(compiler, expr->a);
    if (expr->b)
        compile_expr(compiler, expr->b);
    if (expr->c)
        compile_expr(compiler, expr->c);
    emit(compiler, DO_SLICE, expr, expr->b != NULL, expr->c != NULL, 0);
}

static void compile_strict(Compiler *compiler, const Expr *expr, Opcode opcode) {
    compile_expr(compiler, expr->a);
    if (expr->b)
        compile_expr(compiler, expr->b);
    emit(compiler, opcode, expr, opcode == DO_ARITHMETIC ? expr->op : 0, 0, 0);
}

/* A type is the list of its element type and its dimensions, which may be none. */
static void compile_type(Compiler *compiler, const Expr *expr) {
    uint32_t mark = emit_mark(compiler, expr);
    compile_expr(compiler, expr->a);
    if (expr->has_dims)
        compile_list(compiler, expr);
    else
        emit_plain(compiler, DO_NONE, expr);
    emit(compiler, DO_LIST, expr, mark, 0, 0);
}

void compile_expr(Compiler *compiler, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_VARIABLE:
        emit(compiler, DO_LOAD, expr, expr->variable->slot, 0, 0);
        break;
    case EXPR_DEFINE:
        emit(compiler, DO_DEFINE, expr, expr->decl->index, 0, 0);
        break;
    case EXPR_NODE:
    case EXPR_ANY_NODE:
        compile_build(compiler, expr, &(ExprList){0});
        break;
    case EXPR_FUNCTION:
    case EXPR_CALL:
        compile_call(compiler, expr);
        break;
    case EXPR_LIST:
        if (!compile_literal_list(compiler, expr))
            compile_list(compiler, expr);
        break;
    case EXPR_FOR:
        compile_for(compiler, expr);
        break;
    case EXPR_INDEX:
        compile_strict(compiler, expr, DO_INDEX);
        break;
    case EXPR_SLICE:
        compile_slice(compiler, expr);
        break;
    case EXPR_NEGATE:
        compile_strict(compiler, expr, DO_NEGATE);
        break;
    case EXPR_NOT:
        compile_strict(compiler, expr, DO_NOT);
        break;
    case EXPR_BINARY:
        compile_strict(compiler, expr, DO_ARITHMETIC);
        break;
    case EXPR_COMPARE:
        compile_comparisons(compiler, expr);
        break;
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_COALESCE:
        compile_lazy(compiler, expr);
        break;
    case EXPR_IF:
        compile_if(compiler, expr);
        break;
    case EXPR_TYPE:
        compile_type(compiler, expr);
        break;
    default:
        compile_literal(compiler, expr);
    }
}

void compile_let(Compiler *compiler, const Clause *clause) {
    const Expr *value = clause->value;
    if (expr_is_node(value) && targets_unpack(&clause->targets))
        compile_build(compiler, value, &clause->targets);
    else
        compile_expr(compiler, value);
    store_targets(compiler, value, &clause->targets, true);
}
