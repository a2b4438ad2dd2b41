/* Built-in functions that ask about tensors, or make new ones. */
#include "graph/edit.h"
#include "onnx/onnx.h"
#include "vm/machine.h"

/* A number stands for a scalar, as in `rank(b ?? 0)`. */
static const Type *type_of(Term term) {
    static const Type scalar = {.kind = TYPE_TENSOR, .has_rank = true};
    static const Type unknown = {0};
    if (term.kind == TERM_TENSOR)
        return term.value->type.kind == TYPE_TENSOR ? &term.value->type : &unknown;
    return term_is_number(term) ? &scalar : &unknown;
}

GRAPH_FUNCTION(rank) {
    const Type *type = type_of(args[0]);
    return type->has_rank ? term_int(type->rank) : term_unknown();
}

GRAPH_FUNCTION(shape) {
    const Type *type = type_of(args[0]);
    if (!type->has_rank)
        return term_unknown();
    Term *items = new_items(vm, (size_t)type->rank);
    for (int i = 0; i < type->rank; i++)
        items[i] = term_dim(type->dims[i]);
    return term_list(items, (size_t)type->rank);
}

GRAPH_FUNCTION(dim) {
    const Type *type = type_of(args[0]);
    if (!type->has_rank || !term_is_integer(args[1]))
        return term_unknown();
    int64_t axis = args[1].integer + (args[1].integer < 0 ? type->rank : 0);
    return axis >= 0 && axis < type->rank ? term_dim(type->dims[axis]) : term_unknown();
}

GRAPH_FUNCTION(size) {
    const Type *type = type_of(args[0]);
    return type->has_rank ? term_dim(type_size(vm->model->dims, type)) : term_unknown();
}

GRAPH_FUNCTION(dtype) {
    return term_dtype(type_of(args[0])->dtype);
}

GRAPH_FUNCTION(is_const) {
    Term tensor = args[0];
    if (tensor.kind == TERM_TENSOR)
        return term_bool(contents_of(vm, tensor.value) != NULL);
    return tensor.kind == TERM_UNKNOWN ? tensor : term_bool(term_is_number(tensor));
}

GRAPH_FUNCTION(is_input) {
    Term tensor = args[0];
    if (tensor.kind == TERM_UNKNOWN)
        return tensor;
    return term_bool(tensor.kind == TERM_TENSOR && tensor.value->is_input &&
                     !tensor.value->constant);
}

GRAPH_FUNCTION(is_output) {
    Term tensor = args[0];
    return tensor.kind == TERM_UNKNOWN
               ? tensor
               : term_bool(tensor.kind == TERM_TENSOR && tensor.value->output_count > 0);
}

GRAPH_FUNCTION(is_rewritten) {
    if (args[0].kind != TERM_TENSOR)
        return term_unknown();
    const Node *node = args[0].value->producer;
    return term_bool(node && node->is_rewritten);
}

GRAPH_FUNCTION(users) {
    if (args[0].kind != TERM_TENSOR)
        return term_unknown();
    Value *value = args[0].value;
    return term_int((int64_t)value_user_count(value) + (value->pinned && value->output_count == 0));
}

GRAPH_FUNCTION(operator) {
    Term tensor = args[0];
    if (tensor.kind != TERM_TENSOR)
        return tensor.kind == TERM_NONE ? tensor : term_unknown();
    return tensor.value->producer ? operator_of(vm, tensor.value->producer) : term_none();
}

GRAPH_FUNCTION(inputs) {
    if (args[0].kind != TERM_TENSOR)
        return term_unknown();
    const Node *node = args[0].value->producer;
    if (!node)
        return term_list(new_items(vm, 0), 0);
    const Node *view = view_of(vm, node);
    return view ? inputs_of(vm, view) : term_unknown();
}

GRAPH_FUNCTION(outputs) {
    if (args[0].kind != TERM_TENSOR)
        return term_unknown();
    const Node *node = args[0].value->producer;
    return node ? outputs_of(vm, node) : term_list(new_items(vm, 0), 0);
}

GRAPH_FUNCTION(value) {
    Term tensor = args[0];
    if (term_is_number(tensor)) {
        Term *item = new_items(vm, 1);
        *item = tensor;
        return term_list(item, 1);
    }
    if (tensor.kind == TERM_TENSOR)
        return elements_of(vm, tensor.value);
    /* So that `value(axes) ?? [0]` reads an optional input. */
    return tensor.kind == TERM_NONE || tensor.kind == TERM_LIST ? tensor : term_unknown();
}

GRAPH_FUNCTION(scalar) {
    Term tensor = args[0];
    if (tensor.kind != TERM_TENSOR)
        return tensor.kind == TERM_NONE || term_is_number(tensor) ? tensor : term_unknown();
    const Tensor *contents = contents_of(vm, tensor.value);
    if (contents)
        return contents->count == 1 ? term_element(contents, 0) : term_unknown();
    Term elements = elements_of(vm, tensor.value);
    return elements.kind == TERM_LIST && elements.count == 1 ? elements.items[0] : term_unknown();
}

GRAPH_FUNCTION(node_name) {
    if (args[0].kind != TERM_TENSOR)
        return term_unknown();
    const Node *node = args[0].value->producer;
    return term_string(bytes_of(node && node->name ? node->name : ""));
}

GRAPH_FUNCTION(metadata) {
    if (args[0].kind != TERM_TENSOR || args[1].kind != TERM_STRING)
        return term_unknown();
    const Node *node = args[0].value->producer;
    Bytes found;
    return node && onnx_node_metadata(node, term_text(args[1]), &found) ? term_string(found)
                                                                        : term_none();
}

static bool is_symbolic(Term fact) {
    for (size_t i = 0; fact.kind == TERM_LIST && i < fact.count; i++)
        if (fact.items[i].kind == TERM_DIM)
            return true;
    return fact.kind == TERM_DIM;
}

GRAPH_FUNCTION(tensor) {
    Term fact = args[0];
    if (fact.kind == TERM_NONE)
        return fact;
    if (args[1].kind != TERM_DTYPE)
        return term_unknown();
    DType dtype = (DType)args[1].integer;
    Term tensor = is_symbolic(fact) ? build_dimensions(vm, fact) : constant_of(vm, fact, dtype);
    if (tensor.kind != TERM_TENSOR || tensor.value->type.dtype == dtype)
        return tensor;
    return build_op(vm, OP_Cast, &tensor, 1, &(Attr){.name = "to", .kind = ATTR_INT, .i = dtype},
                    1);
}

GRAPH_FUNCTION(fill) {
    Term shape = args[0];
    if (shape.kind != TERM_LIST || args[2].kind != TERM_DTYPE)
        return term_unknown();
    DType dtype = (DType)args[2].integer;
    if (!is_symbolic(shape))
        return filled_constant(vm, shape, args[1], dtype);
    Term element = constant_of(vm, term_list(&args[1], 1), dtype);
    if (element.kind != TERM_TENSOR)
        return element;
    Attr value = {.name = "value", .kind = ATTR_TENSOR, .tensor = element.value->constant};
    return build_op(vm, OP_ConstantOfShape, (Term[]){build_dimensions(vm, shape)}, 1, &value, 1);
}

GRAPH_FUNCTION(parameter) {
    Term name = args[0];
    Term initial = constant_of(vm, args[1], DTYPE_UNKNOWN);
    Tensor *contents = initial.kind == TERM_TENSOR ? contents_of(vm, initial.value) : NULL;
    if (name.kind != TERM_STRING || name.count == 0 || !contents)
        return cannot_build(vm, "a parameter needs a name and constant contents");
    Value *value = staged_value(&vm->scratch, vm->graph);
    value->name = arena_string(&vm->scratch, name.chars, name.count);
    value->type = type_of_tensor(&vm->scratch, contents);
    value->initial = contents;
    value->is_input = true;
    return term_tensor(value);
}

GRAPH_FUNCTION(source_opset) {
    int64_t opset = graph_opset(vm->graph, "");
    return opset ? term_int(opset) : term_unknown();
}

GRAPH_FUNCTION(opset) {
    int64_t opset = vm_final_opset(vm, vm->graph);
    return opset ? term_int(opset) : term_unknown();
}
