/* The kinds of expressions. After a complaint the result is anything, so that none follows from it.
 */
#include "check/types.h"

Kind type_as(Typer *t, const Expr *expr, Kind wanted, const char *who) {
    Kind kind = type_expr(t, expr);
    return require(t, expr, kind, wanted, who) ? kind : KIND_ANY;
}

Kind type_item(Typer *t, const Expr *item) {
    return item->kind == EXPR_SPLAT ? item_kind(type_as(t, item->a, KIND_ANY_LIST, "'*'"))
                                    : type_expr(t, item);
}

static Kind type_list(Typer *t, const Expr *list) {
    Kind items = 0;
    for (size_t i = 0; i < list->items.count; i++)
        items |= type_item(t, list->items.items[i]);
    return LIST_OF(items);
}

static Kind type_comprehension(Typer *t, const Expr *expr) {
    bool several = expr->items.count > 1;
    Kind entry =
        item_kind(type_as(t, expr->b, several ? LIST_OF(KIND_ANY_LIST) : KIND_ANY_LIST, "'for'"));
    for (size_t i = 0; i < expr->items.count; i++)
        t->slots[expr->items.items[i]->variable->slot] = several ? item_kind(entry) : entry;
    if (expr->c)
        type_as(t, expr->c, KIND_BOOL, "'if'");
    return LIST_OF(type_expr(t, expr->a));
}

static Kind type_index(Typer *t, const Expr *expr) {
    Kind list = type_as(t, expr->a, KIND_ANY_LIST, "indexing");
    if (expr->b)
        type_as(t, expr->b, KIND_NUMBER, "an index");
    if (expr->c)
        type_as(t, expr->c, KIND_NUMBER, "an index");
    return expr->kind == EXPR_INDEX ? item_kind(list) : LIST_OF(item_kind(list));
}

static bool is_tensor(Kind kind) {
    return kind_set(kind) == KIND_TENSOR;
}

/* Every kind that `a op b` may give; 0 if none. */
static Kind arithmetic_result(BinaryOp op, Kind a, Kind b) {
    const Kind number = KIND_NUMBER | KIND_BOOL;
    const Kind input = KIND_TENSOR | number | LIST_OF(number | KIND_ANY_LIST);
    Kind result = a & number && b & number ? KIND_NUMBER : 0;
    if ((a | b) & KIND_TENSOR && kind_fits(a, input) && kind_fits(b, input) &&
        op != BINARY_FLOOR_DIV)
        result |= KIND_TENSOR;
    if (op == BINARY_ADD)
        result |= (a & b & KIND_STRING) | (a & b & KIND_LIST ? LIST_OF(item_kind(a | b)) : 0);
    if (op == BINARY_MUL && a & KIND_LIST && b & number)
        result |= LIST_OF(item_kind(a));
    if (op == BINARY_MUL && b & KIND_LIST && a & number)
        result |= LIST_OF(item_kind(b));
    return result;
}

static Kind type_arithmetic(Typer *t, const Expr *expr) {
    static const char *const signs[] = {"+", "-", "*", "/", "//", "%"};
    Kind a = type_expr(t, expr->a);
    Kind b = type_expr(t, expr->b);
    if (kind_set(a) == 0 || kind_set(b) == 0)
        return KIND_ANY;
    Kind result = arithmetic_result(expr->op, a, b);
    if (result)
        return result;
    const char *help = NULL;
    if (expr->op == BINARY_FLOOR_DIV && (is_tensor(a) || is_tensor(b)))
        help = "divide tensors with '/'; a comment starts with '#'";
    else if ((a | b) & KIND_LIST)
        help = "to work on each item, write [... for item in list]";
    complain(t, expr->span, help, "'%s' can't combine %s and %s", signs[expr->op], kind_name(t, a),
             kind_name(t, b));
    return KIND_ANY;
}

/* A boolean equals 0 or 1, in lists too. */
static Kind loosen(Kind kind) {
    const Kind every_level = 0x0001000100010001;
    return kind | (kind & KIND_BOOL * every_level) / (KIND_BOOL / KIND_NUMBER);
}

static void type_equality(Typer *t, const Expr *left, Kind a, const Expr *right, Kind b) {
    if (kind_fits(loosen(a), loosen(b)))
        return;
    bool blame_left = is_tensor(a) || kind_set(a) == KIND_STRING;
    const char *help =
        blame_left ? conversion_help(t, left, a, b) : conversion_help(t, right, b, a);
    complain(t, (Span){left->span.source, left->span.start, right->span.end}, help,
             "this compares %s with %s", kind_name(t, a), kind_name(t, b));
}

static Kind type_comparison(Typer *t, const Expr *expr) {
    static const char *const signs[] = {"'<'", "'<='", "'>'", "'>='"};
    const Expr *left = expr->a;
    Kind a = type_expr(t, left);
    for (size_t i = 0; i < expr->items.count; i++) {
        BinaryOp op = expr->items.items[i]->op;
        const Expr *right = expr->items.items[i]->a;
        Kind b = type_expr(t, right);
        if (op == BINARY_EQUAL || op == BINARY_NOT_EQUAL) {
            type_equality(t, left, a, right, b);
        } else if (op == BINARY_IN || op == BINARY_NOT_IN) {
            if (require(t, right, b, KIND_ANY_LIST, "'in'"))
                type_equality(t, left, a, right, item_kind(b));
        } else {
            require(t, left, loosen(a), KIND_NUMBER, signs[op - BINARY_LESS]);
            if (!require(t, right, loosen(b), KIND_NUMBER, signs[op - BINARY_LESS]))
                b = KIND_ANY;
        }
        left = right;
        a = b;
    }
    return KIND_BOOL;
}

/* Of `??` and `if`: if one side is a tensor, so is the result. */
static Kind type_choice(Typer *t, const Expr *first, const Expr *second) {
    Kind a = type_expr(t, first);
    Kind b = type_expr(t, second);
    if (!is_tensor(a) && !is_tensor(b))
        return a | b;
    Kind wanted = KIND_TENSOR | KIND_CONTENTS;
    bool fits = require(t, first, a, wanted, "a choice with a tensor") &&
                require(t, second, b, wanted, "a choice with a tensor");
    return fits ? KIND_TENSOR : KIND_ANY;
}

static Kind type_logic(Typer *t, const Expr *expr) {
    const char *who = expr->kind == EXPR_AND ? "'and'" : expr->kind == EXPR_OR ? "'or'" : "'not'";
    type_as(t, expr->a, KIND_BOOL, who);
    if (expr->b)
        type_as(t, expr->b, KIND_BOOL, who);
    return KIND_BOOL;
}

static Kind type_negation(Typer *t, const Expr *expr) {
    Kind kind = type_expr(t, expr->a);
    Kind result = loosen(kind) & (KIND_NUMBER | KIND_TENSOR);
    return require(t, expr->a, result ? KIND_NUMBER : kind, KIND_NUMBER, "'-'") && result
               ? result
               : KIND_ANY;
}

static Kind type_type(Typer *t, const Expr *type) {
    type_as(t, type->a, KIND_DTYPE, "a type");
    for (size_t i = 0; i < type->items.count; i++) {
        const Expr *dim = type->items.items[i];
        if (dim->kind == EXPR_FLOAT || (dim->kind == EXPR_INT && dim->integer < 0))
            complain(t, dim->span, "an unknown one is '?', and a symbolic one a name such as N",
                     "a dimension is a whole number, at least 0");
        require(t, dim, type_item(t, dim), KIND_NUMBER, "a dimension");
    }
    return KIND_ANY;
}

static Kind type_leaf(Typer *t, const Expr *expr) {
    static const Kind kinds[] = {
        [EXPR_INT] = KIND_NUMBER,        [EXPR_FLOAT] = KIND_NUMBER,  [EXPR_STRING] = KIND_STRING,
        [EXPR_BOOL] = KIND_BOOL,         [EXPR_NONE] = KIND_NONE,     [EXPR_DTYPE] = KIND_DTYPE,
        [EXPR_OPERATOR] = KIND_OPERATOR, [EXPR_SYMBOL] = KIND_NUMBER,
    };
    Kind kind = kinds[expr->kind];
    if (expr->kind == EXPR_VARIABLE) {
        kind = t->slots[expr->variable->slot];
    } else if (expr->kind == EXPR_DEFINE) {
        const Kind *result = call_kinds(t, expr, expr->span, NULL);
        kind = result ? *result : KIND_ANY;
    }
    return kind ? kind : KIND_ANY;
}

Kind type_expr(Typer *t, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_CALL:
        return type_call(t, expr);
    case EXPR_LIST:
        return type_list(t, expr);
    case EXPR_FOR:
        return type_comprehension(t, expr);
    case EXPR_INDEX:
    case EXPR_SLICE:
        return type_index(t, expr);
    case EXPR_NEGATE:
        return type_negation(t, expr);
    case EXPR_BINARY:
        return type_arithmetic(t, expr);
    case EXPR_COMPARE:
        return type_comparison(t, expr);
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_NOT:
        return type_logic(t, expr);
    case EXPR_ELSE:
        return type_choice(t, expr->a, expr->b);
    case EXPR_IF:
        type_as(t, expr->a, KIND_BOOL, "'if'");
        return type_choice(t, expr->b, expr->c);
    case EXPR_TYPE:
        return type_type(t, expr);
    default:
        return type_leaf(t, expr);
    }
}
