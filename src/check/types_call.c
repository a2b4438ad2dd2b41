/* The kinds that functions and operators take and give. */
#include "check/types.h"

#include <math.h>

#define NUMBER (KIND_NUMBER | KIND_BOOL)

/* A result of 0 follows from the arguments. The last argument that is listed repeats. */
static const struct FunctionKinds {
    Kind result;
    Kind arguments[3];
} function_kinds[FUNCTION_COUNT] = {
    [FUNCTION_RANK] = {KIND_NUMBER, {KIND_TENSOR}},
    [FUNCTION_SHAPE] = {LIST_OF(KIND_NUMBER), {KIND_TENSOR}},
    [FUNCTION_DIM] = {KIND_NUMBER, {KIND_TENSOR, KIND_NUMBER}},
    [FUNCTION_SIZE] = {KIND_NUMBER, {KIND_TENSOR}},
    [FUNCTION_DTYPE] = {KIND_DTYPE, {KIND_TENSOR}},
    [FUNCTION_IS_CONST] = {KIND_BOOL, {KIND_TENSOR}},
    [FUNCTION_IS_INPUT] = {KIND_BOOL, {KIND_TENSOR}},
    [FUNCTION_IS_REWRITTEN] = {KIND_BOOL, {KIND_TENSOR}},
    [FUNCTION_IS_OUTPUT] = {KIND_BOOL, {KIND_TENSOR}},
    [FUNCTION_IS_DISCRETIZED] = {KIND_BOOL, {KIND_TENSOR}},
    [FUNCTION_STAYS_FINITE] = {KIND_BOOL, {KIND_TENSOR}},
    [FUNCTION_USERS] = {KIND_NUMBER, {KIND_TENSOR}},
    [FUNCTION_OPERATOR] = {KIND_OPERATOR, {KIND_TENSOR}},
    [FUNCTION_INPUTS] = {LIST_OF(KIND_TENSOR), {KIND_TENSOR}},
    [FUNCTION_DOWNSTREAM] = {LIST_OF(KIND_TENSOR), {KIND_TENSOR, LIST_OF(KIND_OPERATOR)}},
    [FUNCTION_BUILDS] = {LIST_OF(KIND_OPERATOR), {KIND_TENSOR}},
    [FUNCTION_VALUE] = {LIST_OF(KIND_ELEMENT), {KIND_TENSOR | KIND_NUMBER | KIND_NUMBERS}},
    [FUNCTION_SCALAR] = {KIND_ELEMENT, {KIND_TENSOR | KIND_NUMBER}},
    [FUNCTION_NAME] = {KIND_STRING, {KIND_TENSOR | KIND_OPERATOR | KIND_DTYPE}},
    [FUNCTION_NODE_NAME] = {KIND_STRING, {KIND_TENSOR}},
    [FUNCTION_METADATA] = {KIND_STRING, {KIND_TENSOR, KIND_STRING}},
    [FUNCTION_GLOB] = {KIND_BOOL, {KIND_STRING}},
    [FUNCTION_SPLIT] = {LIST_OF(KIND_STRING), {KIND_STRING}},
    [FUNCTION_LEN] = {KIND_NUMBER, {KIND_ANY_LIST | KIND_STRING}},
    [FUNCTION_RANGE] = {LIST_OF(KIND_NUMBER), {KIND_NUMBER}},
    [FUNCTION_ZIP] = {0, {KIND_ANY_LIST}},
    [FUNCTION_ALL] = {KIND_BOOL, {LIST_OF(KIND_BOOL)}},
    [FUNCTION_ANY] = {KIND_BOOL, {LIST_OF(KIND_BOOL)}},
    [FUNCTION_MIN] = {KIND_NUMBER, {NUMBER}},
    [FUNCTION_MAX] = {KIND_NUMBER, {NUMBER}},
    [FUNCTION_SUM] = {0, {LIST_OF(NUMBER | KIND_TENSOR | KIND_STRING | KIND_ANY_LIST)}},
    [FUNCTION_PRODUCT] = {0, {LIST_OF(NUMBER | KIND_TENSOR)}},
    [FUNCTION_SORTED] = {0, {LIST_OF(NUMBER | KIND_ANY_LIST)}},
    [FUNCTION_INDEX] = {KIND_NUMBER, {KIND_ANY_LIST, KIND_ANY}},
    [FUNCTION_ABS] = {KIND_NUMBER, {KIND_NUMBER}},
    [FUNCTION_SQRT] = {KIND_NUMBER, {KIND_NUMBER}},
    [FUNCTION_BROADCAST] = {LIST_OF(KIND_NUMBER), {KIND_NUMBERS}},
    [FUNCTION_BEYOND] = {LIST_OF(KIND_NUMBER), {KIND_NUMBERS}},
    [FUNCTION_IS_STATIC] = {KIND_BOOL, {KIND_NUMBER | KIND_NUMBERS}},
    [FUNCTION_EQUAL_BY_NAME] = {KIND_BOOL, {KIND_NUMBER, KIND_NUMBER}},
    [FUNCTION_STAYS_NONEMPTY] = {KIND_BOOL, {KIND_NUMBER | KIND_NUMBERS}},
    [FUNCTION_LOWEST] = {KIND_NUMBER, {KIND_DTYPE}},
    [FUNCTION_HIGHEST] = {KIND_NUMBER, {KIND_DTYPE}},
    [FUNCTION_BITS] = {KIND_NUMBER, {KIND_DTYPE}},
    [FUNCTION_KNOWN] = {KIND_BOOL, {KIND_ANY}},
    [FUNCTION_OPSET] = {KIND_NUMBER, {KIND_ANY}},
    [FUNCTION_TENSOR] = {KIND_TENSOR, {KIND_CONTENTS, KIND_DTYPE}},
    [FUNCTION_FILL] = {KIND_TENSOR, {KIND_NUMBERS, NUMBER, KIND_DTYPE}},
    [FUNCTION_PARAMETER] = {KIND_TENSOR, {KIND_STRING, KIND_TENSOR | KIND_CONTENTS}},
};

static Kind wanted_by(const Expr *call, size_t index) {
    FunctionId function = call->a->function;
    if ((function == FUNCTION_MIN || function == FUNCTION_MAX) && call->items.count == 1 &&
        call->items.items[0]->kind != EXPR_SPLAT)
        return KIND_NUMBERS;
    const Kind *wanted = function_kinds[function].arguments;
    size_t at = index < 2 ? index : 2;
    while (!wanted[at])
        at--;
    return wanted[at];
}

/* Types an argument that may have been reported as out of place. */
static Kind type_argument(Typer *t, const Expr *argument) {
    if (argument->kind != EXPR_ATTR && argument->kind != EXPR_REST)
        return type_item(t, argument);
    type_expr(t, argument->a);
    return KIND_ANY;
}

static Kind type_builtin(Typer *t, const Expr *call) {
    FunctionId function = call->a->function;
    Kind items = 0;
    for (size_t i = 0; i < call->items.count; i++) {
        const Expr *argument = call->items.items[i];
        Kind kind = type_argument(t, argument);
        if (i < function_most(function) && !kind_fits(kind, wanted_by(call, i))) {
            require(t, argument, kind,
                    function == FUNCTION_LEN ? KIND_ANY_LIST : wanted_by(call, i),
                    arena_printf(t->checker->arena, "%s()", function_name(function)));
            return KIND_ANY;
        }
        items |= item_kind(kind);
    }
    if (function_kinds[function].result)
        return function_kinds[function].result;
    if (function == FUNCTION_ZIP || function == FUNCTION_SORTED)
        return function == FUNCTION_ZIP ? LIST_OF(LIST_OF(items)) : LIST_OF(items);
    return kind_set(items) == KIND_TENSOR ? KIND_TENSOR : items | KIND_NUMBER;
}

static Kind type_fn(Typer *t, const Expr *call) {
    Context *context = t->checker->arena->context;
    Kind *arguments = heap_zeroed(context, call->items.count + 1, sizeof(Kind));
    for (size_t i = 0; i < call->items.count; i++)
        arguments[i] = type_argument(t, call->items.items[i]);
    const Kind *result = call->items.count == call->a->decl->params.count
                             ? call_kinds(t, call->a, call->span, arguments)
                             : NULL;
    heap_free(context, arguments);
    return result ? *result : KIND_ANY;
}

Kind attr_kind(const AttrSpec *spec) {
    switch (spec->kind) {
    case ATTR_INT:
        /* Where a type is optional, 0 stands for none. */
        return !spec->holds_dtype ? NUMBER : spec->required ? KIND_DTYPE : KIND_DTYPE | KIND_NUMBER;
    case ATTR_FLOAT:
        return KIND_NUMBER;
    case ATTR_STRING:
        return KIND_STRING;
    case ATTR_TENSOR:
        return KIND_TENSOR;
    case ATTR_INTS:
    case ATTR_FLOATS:
        return KIND_NUMBERS;
    case ATTR_STRINGS:
        return LIST_OF(KIND_STRING);
    default:
        return KIND_ANY;
    }
}

Kind attr_kinds_taken(const AttrSpec *spec) {
    if (spec->kind == ATTR_INT)
        return NUMBER | KIND_DTYPE;
    return attr_kind(spec) | (spec->kind == ATTR_TENSOR ? KIND_CONTENTS : 0);
}

void check_integers(Typer *t, const AttrSpec *spec, const Expr *value) {
    if (spec->kind != ATTR_INT && spec->kind != ATTR_INTS)
        return;
    if (value->kind == EXPR_FLOAT && (value->real != floor(value->real) || isinf(value->real)))
        complain(t, value->span, NULL, "the attribute '%s' holds integers", spec->name);
    for (size_t i = 0; value->kind == EXPR_LIST && i < value->items.count; i++)
        check_integers(t, spec, value->items.items[i]);
}

static void type_attr(Typer *t, const Signature *signature, const Expr *attr) {
    Kind kind = type_expr(t, attr->a);
    int index = signature_attr(signature, attr->text.data);
    if (index < 0)
        return;
    const AttrSpec *spec = &signature->attrs[index];
    check_integers(t, spec, attr->a);
    if (!kind_fits(kind, attr_kinds_taken(spec)))
        require(t, attr->a, kind, spec->holds_dtype ? KIND_DTYPE : attr_kind(spec),
                arena_printf(t->checker->arena, "the attribute '%s'", spec->name));
}

static void type_input(Typer *t, const Expr *callee, const Expr *input) {
    Kind kind = type_item(t, input);
    /* Only a standard operator says what type a number should take. */
    if (!kind_fits(kind, callee->decl ? KIND_TENSOR : KIND_TENSOR | KIND_CONTENTS))
        require(t, input, kind, KIND_TENSOR,
                arena_printf(t->checker->arena, "an input of %s", callee->signature->name));
}

static Kind type_operator(Typer *t, const Expr *call) {
    for (size_t i = 0; i < call->items.count; i++) {
        const Expr *item = call->items.items[i];
        if (item->kind == EXPR_ATTR)
            type_attr(t, call->a->signature, item);
        else if (item->kind == EXPR_REST)
            type_as(t, item->a, KIND_ATTRS, "'**'");
        else
            type_input(t, call->a, item);
    }
    return KIND_TENSOR;
}

Kind type_call(Typer *t, const Expr *call) {
    if (call->a->kind == EXPR_OPERATOR)
        return type_operator(t, call);
    if (call->a->kind == EXPR_BUILTIN)
        return type_builtin(t, call);
    if (call->a->kind == EXPR_DECL)
        return type_fn(t, call);
    for (size_t i = 0; i < call->items.count; i++)
        type_argument(t, call->items.items[i]);
    return KIND_ANY;
}
