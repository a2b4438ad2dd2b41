/* Evaluates the expressions that are needed before any model is: `for` lists and defaults. */
#include "base/truth.h"
#include "check/checker.h"
#include "syntax/limits.h"

#include <math.h>

typedef struct Evaluator {
    Checker *checker;
    const Decl *owner;
    const Expr **slots;
    const Expr *obstacle;
    bool reported;
} Evaluator;

static const Expr *evaluate(Evaluator *e, const Expr *expr);

bool spend_expansion(Checker *checker, const Decl *owner, size_t steps) {
    if (checker->expansion > MAX_EXPANSION)
        return false;
    checker->expansion += steps > MAX_EXPANSION ? MAX_EXPANSION + 1 : steps;
    if (checker->expansion > MAX_EXPANSION)
        report_error(checker->diagnostics, owner->name_span,
                     "compare in a 'where' clause instead of listing every case",
                     "expanding '%s' passes the limit of %d steps", owner->name, MAX_EXPANSION);
    return checker->expansion <= MAX_EXPANSION;
}

static bool spend(Evaluator *e, size_t steps) {
    bool allowed = spend_expansion(e->checker, e->owner, steps);
    e->reported |= !allowed;
    return allowed;
}

static const Expr *give_up(Evaluator *e, const Expr *expr) {
    if (!e->obstacle)
        e->obstacle = expr;
    return NULL;
}

static Expr *make(Evaluator *e, ExprKind kind, const Expr *from, int64_t integer) {
    Expr *value = NEW(e->checker->arena, Expr);
    *value = (Expr){.kind = kind, .span = from->span, .integer = integer};
    return value;
}

static bool push(Evaluator *e, Expr *list, const Expr *item) {
    if (!item || !spend(e, 1))
        return false;
    if (item->depth >= MAX_NESTING)
        return give_up(e, list);
    if (item->depth >= list->depth)
        list->depth = (uint16_t)(item->depth + 1);
    ARENA_PUSH(e->checker->arena, &list->items, (Expr *)item);
    return true;
}

static bool push_all(Evaluator *e, Expr *list, const Expr *other) {
    for (size_t i = 0; other && i < other->items.count; i++)
        if (!push(e, list, other->items.items[i]))
            return false;
    return other != NULL;
}

static const Expr *evaluate_as(Evaluator *e, const Expr *expr, ExprKind kind) {
    const Expr *value = evaluate(e, expr);
    return value && value->kind != kind ? give_up(e, expr) : value;
}

static const Expr *evaluate_list(Evaluator *e, const Expr *expr) {
    Expr *list = make(e, EXPR_LIST, expr, 0);
    for (size_t i = 0; i < expr->items.count; i++) {
        const Expr *item = expr->items.items[i];
        if (!(item->kind == EXPR_SPLAT ? push_all(e, list, evaluate_as(e, item->a, EXPR_LIST))
                                       : push(e, list, evaluate(e, item))))
            return NULL;
    }
    return list;
}

static const Expr *evaluate_comprehension(Evaluator *e, const Expr *expr) {
    const Expr *source = evaluate_as(e, expr->b, EXPR_LIST);
    Expr *list = make(e, EXPR_LIST, expr, 0);
    size_t count = expr->items.count;
    for (size_t i = 0; source && i < source->items.count; i++) {
        const Expr *entry = source->items.items[i];
        if (count > 1 && (entry->kind != EXPR_LIST || entry->items.count != count))
            return give_up(e, expr->b);
        for (size_t j = 0; j < count; j++)
            e->slots[expr->items.items[j]->variable->slot] =
                count > 1 ? entry->items.items[j] : entry;
        const Expr *wanted = expr->c ? evaluate_as(e, expr->c, EXPR_BOOL) : entry;
        if (!wanted || !spend(e, count) ||
            ((!expr->c || wanted->integer) && !push(e, list, evaluate(e, expr->a))))
            return NULL;
    }
    return source ? list : NULL;
}

static double real_of(const Expr *number) {
    return number->kind == EXPR_INT ? (double)number->integer : number->real;
}

static bool integer_arithmetic(BinaryOp op, int64_t a, int64_t b, int64_t *result) {
    if (op == BINARY_ADD)
        return !__builtin_add_overflow(a, b, result);
    if (op == BINARY_SUB)
        return !__builtin_sub_overflow(a, b, result);
    if (op == BINARY_MUL)
        return !__builtin_mul_overflow(a, b, result);
    if (b == 0 || (a == INT64_MIN && b == -1))
        return false;
    bool rounds_down = a % b != 0 && (a < 0) != (b < 0);
    *result = op == BINARY_MOD ? a % b + (rounds_down ? b : 0) : a / b - rounds_down;
    return true;
}

static const Expr *arithmetic(Evaluator *e, const Expr *expr, BinaryOp op, const Expr *a,
                              const Expr *b) {
    if (!a || !b)
        return NULL;
    Expr *result = make(e, a->kind, expr, 0);
    if (op == BINARY_ADD && a->kind == EXPR_LIST && b->kind == EXPR_LIST)
        return push_all(e, result, a) && push_all(e, result, b) ? result : NULL;
    bool whole = a->kind == EXPR_INT && b->kind == EXPR_INT;
    if (whole &&
        (op != BINARY_DIV || b->integer == -1 || b->integer == 0 || a->integer % b->integer == 0))
        return integer_arithmetic(op, a->integer, b->integer, &result->integer) ? result
                                                                                : give_up(e, expr);
    if (!expr_is_number(a) || !expr_is_number(b) || op > BINARY_DIV ||
        (op == BINARY_DIV && real_of(b) == 0))
        return give_up(e, expr);
    double x = real_of(a);
    double y = real_of(b);
    result->kind = EXPR_FLOAT;
    result->real = op == BINARY_ADD   ? x + y
                   : op == BINARY_SUB ? x - y
                   : op == BINARY_MUL ? x * y
                                      : x / y;
    return isfinite(result->real) || !isfinite(x) || !isfinite(y) ? result : give_up(e, expr);
}

/* A `param` may be set to anything. */
static Truth equal(Evaluator *e, const Expr *a, const Expr *b) {
    if (a->kind == EXPR_DEFINE || b->kind == EXPR_DEFINE || !spend(e, 1))
        return MAYBE;
    if ((a->kind == EXPR_FLOAT || b->kind == EXPR_FLOAT) && expr_is_number(a) && expr_is_number(b))
        return truth_of(real_of(a) == real_of(b));
    if (a->kind != b->kind || a->items.count != b->items.count)
        return a->kind == EXPR_BOOL || b->kind == EXPR_BOOL ? MAYBE : NO;
    if (a->kind == EXPR_OPERATOR)
        return truth_of(a->signature->op == b->signature->op);
    if (a->kind == EXPR_STRING)
        return truth_of(bytes_equal(a->text, b->text));
    if (a->kind == EXPR_DTYPE)
        return truth_of(a->dtype == b->dtype);
    Truth same = truth_of(a->integer == b->integer);
    for (size_t i = 0; i < a->items.count && same == YES; i++)
        same = equal(e, a->items.items[i], b->items.items[i]);
    return same;
}

static Truth compare(Evaluator *e, const Expr *a, BinaryOp op, const Expr *b) {
    if (op == BINARY_EQUAL || op == BINARY_NOT_EQUAL)
        return op == BINARY_EQUAL ? equal(e, a, b) : truth_not(equal(e, a, b));
    if (op == BINARY_IN || op == BINARY_NOT_IN) {
        Truth found = b->kind == EXPR_LIST ? NO : MAYBE;
        for (size_t i = 0; i < b->items.count && found == NO; i++)
            found = equal(e, a, b->items.items[i]);
        return op == BINARY_IN ? found : truth_not(found);
    }
    if (!expr_is_number(a) || !expr_is_number(b) || isnan(real_of(a)) || isnan(real_of(b)))
        return MAYBE;
    bool whole = a->kind == EXPR_INT && b->kind == EXPR_INT;
    bool less = whole ? a->integer < b->integer : real_of(a) < real_of(b);
    bool greater = whole ? a->integer > b->integer : real_of(a) > real_of(b);
    if (op == BINARY_LESS || op == BINARY_GREATER_EQUAL)
        return truth_of(less == (op == BINARY_LESS));
    return truth_of(greater == (op == BINARY_GREATER));
}

static const Expr *evaluate_chain(Evaluator *e, const Expr *expr) {
    const Expr *left = evaluate(e, expr->a);
    Truth holds = YES;
    for (size_t i = 0; i < expr->items.count && holds == YES; i++) {
        const Expr *right = left ? evaluate(e, expr->items.items[i]->a) : NULL;
        if (!right)
            return NULL;
        holds = compare(e, left, expr->items.items[i]->op, right);
        left = right;
    }
    return holds == MAYBE ? give_up(e, expr) : make(e, EXPR_BOOL, expr, holds == YES);
}

static const Expr *evaluate_logic(Evaluator *e, const Expr *expr) {
    const Expr *a = evaluate_as(e, expr->a, EXPR_BOOL);
    if (!a)
        return NULL;
    if (expr->kind == EXPR_NOT)
        return make(e, EXPR_BOOL, expr, !a->integer);
    if (expr->kind == EXPR_IF)
        return evaluate(e, a->integer ? expr->b : expr->c);
    return a->integer == (expr->kind == EXPR_OR) ? a : evaluate_as(e, expr->b, EXPR_BOOL);
}

/* An index, counted from the end if it is negative; `fallback` for none. */
static int64_t evaluate_place(Evaluator *e, const Expr *expr, int64_t count, int64_t fallback) {
    const Expr *place = expr ? evaluate_as(e, expr, EXPR_INT) : NULL;
    return !place ? fallback : place->integer < 0 ? place->integer + count : place->integer;
}

static const Expr *evaluate_index(Evaluator *e, const Expr *expr) {
    const Expr *list = evaluate_as(e, expr->a, EXPR_LIST);
    if (!list)
        return NULL;
    int64_t count = (int64_t)list->items.count;
    int64_t from = evaluate_place(e, expr->b, count, 0);
    int64_t to = evaluate_place(e, expr->c, count, count);
    if (e->obstacle || e->reported)
        return NULL;
    if (expr->kind == EXPR_INDEX)
        return from >= 0 && from < count ? list->items.items[from] : give_up(e, expr);
    Expr *part = make(e, EXPR_LIST, expr, 0);
    for (int64_t i = from < 0 ? 0 : from; i < to && i < count; i++)
        if (!push(e, part, list->items.items[i]))
            return NULL;
    return part;
}

static const Expr *range_of(Evaluator *e, const Expr *call, const ExprList *arguments) {
    int64_t bounds[3] = {0, 0, 1};
    for (size_t i = 0; i < arguments->count; i++) {
        if (arguments->items[i]->kind != EXPR_INT || i >= COUNT_OF(bounds))
            return give_up(e, call);
        bounds[arguments->count == 1 ? 1 : i] = arguments->items[i]->integer;
    }
    if (bounds[2] == 0)
        return give_up(e, call);
    Expr *list = make(e, EXPR_LIST, call, 0);
    for (int64_t at = bounds[0]; bounds[2] > 0 ? at < bounds[1] : at > bounds[1];) {
        if (list->items.count > 16 * MAX_FOR_ENTRIES)
            spend(e, SIZE_MAX);
        if (!push(e, list, make(e, EXPR_INT, call, at)))
            return NULL;
        if (__builtin_add_overflow(at, bounds[2], &at))
            break;
    }
    return list;
}

static const Expr *zip_of(Evaluator *e, const Expr *call, const ExprList *lists) {
    size_t count = lists->items[0]->items.count;
    for (size_t j = 0; j < lists->count; j++)
        if (lists->items[j]->kind != EXPR_LIST || lists->items[j]->items.count != count)
            return give_up(e, call);
    Expr *rows = make(e, EXPR_LIST, call, 0);
    for (size_t i = 0; i < count; i++) {
        Expr *row = make(e, EXPR_LIST, call, 0);
        for (size_t j = 0; j < lists->count; j++)
            if (!push(e, row, lists->items[j]->items.items[i]))
                return NULL;
        if (!push(e, rows, row))
            return NULL;
    }
    return rows;
}

static const Expr *call_builtin(Evaluator *e, const Expr *call, const ExprList *arguments) {
    FunctionId function = call->a->function;
    if (arguments->count == 0)
        return give_up(e, call);
    const Expr *first = arguments->items[0];
    if (function == FUNCTION_RANGE)
        return range_of(e, call, arguments);
    if (function == FUNCTION_ZIP)
        return zip_of(e, call, arguments);
    if (function == FUNCTION_LEN && first->kind == EXPR_LIST)
        return make(e, EXPR_INT, call, (int64_t)first->items.count);
    Expr *result = make(e, EXPR_STRING, call, 0);
    if (function == FUNCTION_NAME && first->kind == EXPR_OPERATOR) {
        result->text = bytes_of(first->signature->name);
    } else if (function == FUNCTION_SQRT && expr_is_number(first) && real_of(first) >= 0) {
        result->kind = EXPR_FLOAT;
        result->real = sqrt(real_of(first));
    } else {
        return give_up(e, call);
    }
    return result;
}

static const Expr *enter(Evaluator *e, const Decl *decl, const ExprList *arguments) {
    e->reported |=
        decl->syntax->faulty || decl->syntax->has_errors || arguments->count != decl->params.count;
    if (e->reported || !spend(e, decl->slot_count))
        return NULL;
    const Expr **outer = e->slots;
    e->slots = NEW_ARRAY(e->checker->arena, const Expr *, decl->slot_count);
    for (size_t i = 0; i < arguments->count; i++)
        e->slots[i] = arguments->items[i];
    const Expr *value = evaluate(e, decl->body);
    e->slots = outer;
    return value;
}

static const Expr *evaluate_call(Evaluator *e, const Expr *call) {
    if (call->a->kind == EXPR_NAME)
        return evaluate(e, call->a);
    if (call->a->kind == EXPR_OPERATOR)
        return give_up(e, call);
    const Expr *arguments = evaluate_list(e, call);
    if (!arguments)
        return NULL;
    return call->a->kind == EXPR_DECL ? enter(e, call->a->decl, &arguments->items)
                                      : call_builtin(e, call, &arguments->items);
}

static const Expr *evaluate(Evaluator *e, const Expr *expr) {
    if (!spend(e, 1))
        return NULL;
    switch (expr->kind) {
    case EXPR_NAME:
        e->reported = true;
        return NULL;
    case EXPR_VARIABLE:
        return e->slots[expr->variable->slot] ? e->slots[expr->variable->slot] : give_up(e, expr);
    case EXPR_DEFINE:
        return expr->decl->kind == DECL_PARAM ? expr : enter(e, expr->decl, &(ExprList){0});
    case EXPR_CALL:
        return evaluate_call(e, expr);
    case EXPR_LIST:
        return evaluate_list(e, expr);
    case EXPR_FOR:
        return evaluate_comprehension(e, expr);
    case EXPR_INDEX:
    case EXPR_SLICE:
        return evaluate_index(e, expr);
    case EXPR_NEGATE:
        return arithmetic(e, expr, BINARY_MUL, make(e, EXPR_INT, expr, -1), evaluate(e, expr->a));
    case EXPR_BINARY: {
        const Expr *a = evaluate(e, expr->a);
        return arithmetic(e, expr, expr->op, a, a ? evaluate(e, expr->b) : NULL);
    }
    case EXPR_COMPARE:
        return evaluate_chain(e, expr);
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_IF:
    case EXPR_NOT:
        return evaluate_logic(e, expr);
    default:
        return expr->kind <= EXPR_OPERATOR ? expr : give_up(e, expr);
    }
}

const Expr *constant_value(Checker *checker, const Decl *owner, const Expr *expr,
                           const Expr **obstacle) {
    Evaluator e = {.checker = checker, .owner = owner};
    e.slots = heap_zeroed(checker->arena->context, owner->slot_count + 1, sizeof *e.slots);
    const Expr *value = evaluate(&e, expr);
    heap_free(checker->arena->context, (void *)e.slots);
    *obstacle = value || e.reported ? NULL : e.obstacle;
    return value;
}
