/* The types that functions and operators take and give. */
#include "check/types.h"

#include <math.h>

static TypeSet wanted_by(const Expr *call, size_t index) {
    const TypeSet *wanted = builtins[call->function].arguments;
    if (takes_list_or_items(call) && call->items.count == 1 &&
        call->items.items[0]->kind != EXPR_SPLAT)
        return LIST_OF(wanted[0]);
    size_t at = index < 2 ? index : 2;
    while (!wanted[at])
        at--;
    return wanted[at];
}

/* Types an argument that may have been reported as out of place. */
static TypeSet type_argument(Typer *t, const Expr *argument) {
    if (!is_attribute(argument))
        return type_item(t, argument);
    type_expr(t, argument->a);
    return T_ANY;
}

/* A built-in's result, with `items` for T_ITEM. What is made of tensors alone is a tensor. */
static TypeSet fill_in(TypeSet result, TypeSet items) {
    if (result & T_ITEM)
        return possible(items) == T_TENSOR ? T_TENSOR : items | (result & ~(TypeSet)T_ITEM);
    return result & T_LIST ? LIST_OF(fill_in(result >> TYPE_SET_BITS, items)) : result;
}

static TypeSet type_builtin(Typer *t, const Expr *call) {
    const Builtin *builtin = &builtins[call->function];
    TypeSet items = 0;
    for (size_t i = 0; i < call->items.count; i++) {
        const Expr *argument = call->items.items[i];
        TypeSet type = type_argument(t, argument);
        if (i < builtin->most && !type_fits(type, wanted_by(call, i))) {
            require(t, argument, type,
                    call->function == FUNCTION_len ? T_ANY_LIST : wanted_by(call, i),
                    arena_printf(t->checker->arena, "%s()", builtin->name));
            return T_ANY;
        }
        items |= item_type(type);
    }
    return fill_in(builtin->result, items);
}

/* Also a call of something unknown. */
static TypeSet type_fn(Typer *t, const Expr *call) {
    Context *context = t->checker->arena->context;
    TypeSet *arguments = heap_zeroed(context, call->items.count + 1, sizeof(TypeSet));
    for (size_t i = 0; i < call->items.count; i++)
        arguments[i] = type_argument(t, call->items.items[i]);
    TypeSet result = call->decl ? call_type(t, call, arguments) : T_ANY;
    heap_free(context, arguments);
    return result;
}

TypeSet attr_type(const AttrSpec *spec) {
    switch (spec->kind) {
    case ATTR_INT:
        /* Where a type is optional, 0 stands for none. */
        return !spec->holds_dtype ? T_NUMERIC : spec->required ? T_DTYPE : T_DTYPE | T_NUMBER;
    case ATTR_FLOAT:
        return T_NUMBER;
    case ATTR_STRING:
        return T_STRING;
    case ATTR_TENSOR:
        return T_TENSOR;
    case ATTR_INTS:
    case ATTR_FLOATS:
        return T_NUMBERS;
    case ATTR_STRINGS:
        return LIST_OF(T_STRING);
    default:
        return T_ANY;
    }
}

TypeSet attr_types_taken(const AttrSpec *spec) {
    if (spec->kind == ATTR_INT)
        return T_NUMERIC | T_DTYPE;
    return attr_type(spec) | (spec->kind == ATTR_TENSOR ? T_CONTENTS : 0);
}

void check_integers(Typer *t, const AttrSpec *spec, const Expr *value) {
    if (spec->kind != ATTR_INT && spec->kind != ATTR_INTS)
        return;
    if (expr_is_literal(value, TERM_FLOAT) &&
        (value->value.real != floor(value->value.real) || isinf(value->value.real)))
        complain(t, value->span, NULL, "the attribute '%s' holds integers", spec->name);
    for (size_t i = 0; value->kind == EXPR_LIST && i < value->items.count; i++)
        check_integers(t, spec, value->items.items[i]);
}

static void type_attr(Typer *t, const Signature *signature, const Expr *attr) {
    TypeSet type = type_expr(t, attr->a);
    if (attr->attr < 0)
        return;
    const AttrSpec *spec = &signature->attrs[attr->attr];
    check_integers(t, spec, attr->a);
    if (!type_fits(type, attr_types_taken(spec)))
        require(t, attr->a, type, spec->holds_dtype ? T_DTYPE : attr_type(spec),
                arena_printf(t->checker->arena, "the attribute '%s'", spec->name));
}

static void type_input(Typer *t, const Expr *call, const Expr *input) {
    TypeSet type = type_item(t, input);
    /* Only a standard operator says what type a number should take. */
    if (!type_fits(type, call->decl ? T_TENSOR : T_TENSOR | T_CONTENTS))
        require(t, input, type, T_TENSOR,
                arena_printf(t->checker->arena, "an input of %s",
                             call->a ? call->a->variable->name : call->signature->name));
}

static TypeSet type_operator(Typer *t, const Expr *call) {
    if (call->a)
        type_as(t, call->a, T_OPERATOR, "a call");
    for (size_t i = 0; i < call->items.count; i++) {
        const Expr *item = call->items.items[i];
        if (item->kind == EXPR_ATTR)
            type_attr(t, call->signature, item);
        else if (item->kind == EXPR_REST)
            type_as(t, item->a, T_ATTRS, "'**'");
        else
            type_input(t, call, item);
    }
    return T_TENSOR;
}

TypeSet type_call(Typer *t, const Expr *call) {
    return expr_is_node(call)            ? type_operator(t, call)
           : call->kind == EXPR_FUNCTION ? type_builtin(t, call)
                                         : type_fn(t, call);
}
