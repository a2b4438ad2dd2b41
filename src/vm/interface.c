/* `input` and `output`. They only stage values, which rewrite/interface/from_rules.c acts on if the
 * replacement reads them, so backtracking leaves no trace. */
#include "graph/edit.h"
#include "vm/machine.h"

static const char *name_of(Vm *vm, Term name) {
    if (name.kind != TERM_STRING || name.count == 0 || memchr(name.chars, 0, name.count))
        return NULL;
    return arena_string(&vm->scratch, name.chars, name.count);
}

/* A string names a new axis, and "?" or `none` leaves one unnamed. */
static bool read_axis(Vm *vm, Term item, Dim *axis) {
    const char *name = name_of(vm, item);
    if (item.kind == TERM_NONE || (name && names_equal(name, "?")))
        *axis = dim_unknown();
    else if (name)
        *axis = dim_named(vm->model->dims, arena_strdup(&vm->model->arena, name));
    else if (item.kind == TERM_DIM || (item.kind == TERM_INT && item.integer >= 0))
        *axis = term_to_dim(item);
    else
        return false;
    return true;
}

GRAPH_FUNCTION(input) {
    const char *name = name_of(vm, args[0]);
    Term shape = args[2];
    if (!name || args[1].kind != TERM_DTYPE || shape.kind != TERM_LIST)
        return cannot_build(vm, "an input needs a name, an element type and a shape");
    Dim *dims = NEW_ARRAY(&vm->scratch, Dim, shape.count);
    for (size_t i = 0; i < shape.count; i++)
        if (!read_axis(vm, shape.items[i], &dims[i]))
            return cannot_build(vm, "an axis of the new input is unknown or negative");
    Value *value = staged_value(&vm->scratch, vm->graph);
    value->name = name;
    value->type =
        (Type){TYPE_TENSOR, (DType)args[1].integer, true, .rank = (int)shape.count, .dims = dims};
    value->is_input = true;
    return term_tensor(value);
}

/* An Identity carries the name, since the value itself may not be the rule's to change. */
GRAPH_FUNCTION(output) {
    const char *name = name_of(vm, args[0]);
    if (!name || args[1].kind != TERM_TENSOR)
        return cannot_build(vm, "an output needs a name and a tensor");
    Term result = build_op(vm, OP_Identity, &args[1], 1, NULL, 0);
    if (result.kind == TERM_TENSOR) {
        result.value->name = name;
        result.value->pinned = true;
    }
    return result;
}
