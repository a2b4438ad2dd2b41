/* The types of expressions. After a complaint the result is anything, so that none follows from it.
 */
#include "check/types.h"

TypeSet type_as(Typer *t, const Expr *expr, TypeSet wanted, const char *who) {
    TypeSet type = type_expr(t, expr);
    return require(t, expr, type, wanted, who) ? type : T_ANY;
}

TypeSet type_item(Typer *t, const Expr *item) {
    return item->kind == EXPR_SPLAT ? item_type(type_as(t, item->a, T_ANY_LIST, "'*'"))
                                    : type_expr(t, item);
}

static TypeSet type_list(Typer *t, const Expr *list) {
    TypeSet items = 0;
    for (size_t i = 0; i < list->items.count; i++)
        items |= type_item(t, list->items.items[i]);
    return LIST_OF(items);
}

static TypeSet type_comprehension(Typer *t, const Expr *expr) {
    bool several = expr->items.count > 1;
    TypeSet entry =
        item_type(type_as(t, expr->b, several ? LIST_OF(T_ANY_LIST) : T_ANY_LIST, "'for'"));
    for (size_t i = 0; i < expr->items.count; i++)
        set_type(t, expr->items.items[i]->variable, several ? item_type(entry) : entry);
    if (expr->c)
        type_as(t, expr->c, T_BOOL, "'if'");
    return LIST_OF(type_expr(t, expr->a));
}

static TypeSet type_index(Typer *t, const Expr *expr) {
    TypeSet list = type_as(t, expr->a, T_ANY_LIST, "indexing");
    if (expr->b)
        type_as(t, expr->b, T_NUMBER, "an index");
    if (expr->c)
        type_as(t, expr->c, T_NUMBER, "an index");
    return expr->kind == EXPR_INDEX ? item_type(list) : LIST_OF(item_type(list));
}

static bool is_tensor(TypeSet type) {
    return possible(type) == T_TENSOR;
}

/* Every type that `a op b` may give; 0 if none. */
static TypeSet arithmetic_result(BinaryOp op, TypeSet a, TypeSet b) {
    const TypeSet number = T_NUMBER | T_BOOL;
    const TypeSet input = T_TENSOR | number | LIST_OF(number | T_ANY_LIST);
    TypeSet result = a & number && b & number ? T_NUMBER : 0;
    if ((a | b) & T_TENSOR && type_fits(a, input) && type_fits(b, input) && op != BINARY_FLOOR_DIV)
        result |= T_TENSOR;
    if (op == BINARY_ADD)
        result |= (a & b & T_STRING) | (a & b & T_LIST ? LIST_OF(item_type(a | b)) : 0);
    if (op == BINARY_MUL && a & T_LIST && b & number)
        result |= LIST_OF(item_type(a));
    if (op == BINARY_MUL && b & T_LIST && a & number)
        result |= LIST_OF(item_type(b));
    return result;
}

static TypeSet type_arithmetic(Typer *t, const Expr *expr) {
    static const char *const signs[] = {"+", "-", "*", "/", "//", "%"};
    TypeSet a = type_expr(t, expr->a);
    TypeSet b = type_expr(t, expr->b);
    if (possible(a) == 0 || possible(b) == 0)
        return T_ANY;
    TypeSet result = arithmetic_result(expr->op, a, b);
    if (result)
        return result;
    const char *help = NULL;
    if (expr->op == BINARY_FLOOR_DIV && (is_tensor(a) || is_tensor(b)))
        help = "divide tensors with '/'; a comment starts with '#'";
    else if ((a | b) & T_LIST)
        help = "to work on each item, write [... for item in list]";
    complain(t, expr->span, help, "'%s' can't combine %s and %s", signs[expr->op], type_name(t, a),
             type_name(t, b));
    return T_ANY;
}

/* A boolean equals 0 or 1, in lists too. */
static TypeSet loosen(TypeSet type) {
    const TypeSet every_level = 0x0001000100010001;
    return type | (type & T_BOOL * every_level) / T_BOOL * T_NUMBER;
}

static void type_equality(Typer *t, const Expr *left, TypeSet a, const Expr *right, TypeSet b) {
    if (type_fits(loosen(a), loosen(b)))
        return;
    bool blame_left = is_tensor(a) || possible(a) == T_STRING;
    const char *help =
        blame_left ? conversion_help(t, left, a, b) : conversion_help(t, right, b, a);
    complain(t, (Span){left->span.source, left->span.start, right->span.end}, help,
             "this compares %s with %s", type_name(t, a), type_name(t, b));
}

static TypeSet type_comparison(Typer *t, const Expr *expr) {
    static const char *const signs[] = {"'<'", "'<='", "'>'", "'>='"};
    const Expr *left = expr->a;
    TypeSet a = type_expr(t, left);
    for (size_t i = 0; i < expr->items.count; i++) {
        BinaryOp op = expr->items.items[i]->op;
        const Expr *right = expr->items.items[i]->a;
        TypeSet b = type_expr(t, right);
        if (op == BINARY_EQUAL || op == BINARY_NOT_EQUAL) {
            type_equality(t, left, a, right, b);
        } else if (op == BINARY_IN || op == BINARY_NOT_IN) {
            if (require(t, right, b, T_ANY_LIST, "'in'"))
                type_equality(t, left, a, right, item_type(b));
        } else {
            require(t, left, loosen(a), T_NUMBER, signs[op - BINARY_LESS]);
            if (!require(t, right, loosen(b), T_NUMBER, signs[op - BINARY_LESS]))
                b = T_ANY;
        }
        left = right;
        a = b;
    }
    return T_BOOL;
}

/* Of `??` and `if`: if one side is a tensor, so is the result. */
static TypeSet type_choice(Typer *t, const Expr *first, const Expr *second) {
    TypeSet a = type_expr(t, first);
    TypeSet b = type_expr(t, second);
    if (!is_tensor(a) && !is_tensor(b))
        return a | b;
    TypeSet wanted = T_TENSOR | T_CONTENTS;
    bool fits = require(t, first, a, wanted, "beside a tensor, this branch") &&
                require(t, second, b, wanted, "beside a tensor, this branch");
    return fits ? T_TENSOR : T_ANY;
}

static TypeSet type_logic(Typer *t, const Expr *expr) {
    const char *who = expr->kind == EXPR_AND ? "'and'" : expr->kind == EXPR_OR ? "'or'" : "'not'";
    type_as(t, expr->a, T_BOOL, who);
    if (expr->b)
        type_as(t, expr->b, T_BOOL, who);
    return T_BOOL;
}

static TypeSet type_negation(Typer *t, const Expr *expr) {
    TypeSet type = type_expr(t, expr->a);
    TypeSet result = loosen(type) & (T_NUMBER | T_TENSOR);
    return require(t, expr->a, result ? T_NUMBER : type, T_NUMBER, "'-'") && result ? result
                                                                                    : T_ANY;
}

static TypeSet type_type(Typer *t, const Expr *type) {
    type_as(t, type->a, T_DTYPE, "a type");
    for (size_t i = 0; i < type->items.count; i++) {
        const Expr *dim = type->items.items[i];
        if (expr_is_number(dim) && (dim->value.kind == TERM_FLOAT || dim->value.integer < 0))
            complain(t, dim->span, "an unknown one is '?', and a symbolic one a name such as N",
                     "a dimension is a whole number, at least 0");
        require(t, dim, type_item(t, dim), T_NUMBER, "a dimension");
    }
    return T_ANY;
}

static TypeSet type_leaf(Typer *t, const Expr *expr) {
    static const TypeSet literals[] = {
        [TERM_NONE] = T_NONE,    [TERM_BOOL] = T_BOOL,     [TERM_INT] = T_NUMBER,
        [TERM_FLOAT] = T_NUMBER, [TERM_STRING] = T_STRING, [TERM_DTYPE] = T_DTYPE};
    static const TypeSet others[] = {
        [EXPR_OPERATOR] = T_OPERATOR, [EXPR_SYMBOL] = T_NUMBER, [EXPR_WILDCARD] = T_ANY};
    TypeSet type = expr->kind == EXPR_VARIABLE  ? t->slots[expr->variable->slot]
                   : expr->kind == EXPR_DEFINE  ? call_type(t, expr, NULL)
                   : expr->kind == EXPR_LITERAL ? literals[expr->value.kind]
                                                : others[expr->kind];
    return type ? type : T_ANY;
}

TypeSet type_expr(Typer *t, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_ERROR:
    case EXPR_NODE:
    case EXPR_ANY_NODE:
    case EXPR_FUNCTION:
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
    case EXPR_COALESCE:
        return type_choice(t, expr->a, expr->b);
    case EXPR_IF:
        type_as(t, expr->a, T_BOOL, "'if'");
        return type_choice(t, expr->b, expr->c);
    case EXPR_TYPE:
        return type_type(t, expr);
    default:
        return expr_is_leaf(expr) ? type_leaf(t, expr) : T_ANY;
    }
}
