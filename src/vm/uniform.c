/* `uniform`: the one element that fills a tensor, whatever its shape turns out to be. */
#include "graph/edit.h"
#include "ops/eval/kernels.h"
#include "ops/schema/operands.h"
#include "ops/table.h"
#include "vm/machine.h"

/* Past this many values the search gives up, so that a rule which asks everywhere stays linear. */
#define MAX_FOLLOWED_VALUES 64

typedef struct UniformSearch {
    Vm *vm;
    int values_left;
} UniformSearch;

/* Each of these gives a constant of rank 0, or NULL. */
static Value *element_of(UniformSearch *search, Value *value);

static Value *element_of_tensor(Vm *vm, const Tensor *tensor) {
    if (tensor->count == 0 || !dtype_is_real(tensor->dtype) || !tensor_is_uniform(tensor))
        return NULL;
    spend(vm, tensor->size / 1024);
    Tensor *element = hold_tensor(vm, tensor_new(vm->context, tensor->dtype, 0, NULL));
    tensor_set_bits(element, 0, tensor_bits(tensor, 0));
    return staged_constant(&vm->scratch, vm->graph, element);
}

static Value *element_of_fill(Vm *vm, const Node *node) {
    const Attr *fill = node_attr(node, "value");
    if (!fill)
        return constant_of(vm, term_int(0), DTYPE_FLOAT).value;
    return !fill->reference && fill->kind == ATTR_TENSOR ? element_of_tensor(vm, fill->tensor)
                                                         : NULL;
}

static Value *element_of_parts(UniformSearch *search, const Node *node) {
    Value *first = element_of(search, node_input(node, 0));
    for (size_t i = 1; first && i < node->input_count; i++) {
        const Value *other = element_of(search, node_input(node, i));
        if (!other || !tensor_equal(first->constant, other->constant))
            return NULL;
    }
    return first;
}

static Value *computed_element(UniformSearch *search, const Node *node) {
    if (node->input_count > MAX_FOLLOWED_VALUES)
        return NULL;
    Vm *vm = search->vm;
    Term operands[MAX_FOLLOWED_VALUES];
    for (size_t i = 0; i < node->input_count; i++) {
        Value *element = element_of(search, node_input(node, i));
        if (!element && node_input(node, i))
            return NULL;
        operands[i] = element ? term_tensor(element) : term_none();
    }
    for (size_t i = 0; i < node->attr_count; i++)
        if (node->attrs[i].reference)
            return NULL;
    Term result =
        build_op(vm, node->op, operands, node->input_count, node->attrs, node->attr_count);
    const Tensor *contents = result.kind == TERM_TENSOR ? contents_of(vm, result.value) : NULL;
    return contents ? element_of_tensor(vm, contents) : NULL;
}

/* Whether each element of its results is one of its first input's. */
static bool only_picks(const Node *node) {
    if (node->op == OP_Resize)
        return (!node_attr(node, "mode") || operand_attr_is(node, "mode", "nearest") == YES) &&
               operand_attr_is(node, "coordinate_transformation_mode", "tf_crop_and_resize") == NO;
    return op_has(node->op, TRAIT_RESHAPES | TRAIT_REARRANGES) || node->op == OP_Identity ||
           node->op == OP_Slice || node->op == OP_Expand || node->op == OP_Tile;
}

/* Whether it works element by element, and every runtime rounds it alike. */
static bool maps_exactly(OpId op) {
    bool maps = op_has(op, TRAIT_BROADCASTS) || op_info(op)->eval == eval_unary ||
                op_info(op)->eval == eval_classify || op == OP_Cast || op == OP_Clip;
    return maps && op != OP_Pow && !op_has(op, TRAIT_IRRATIONAL | TRAIT_FRACTIONAL);
}

static Value *element_of(UniformSearch *search, Value *value) {
    Vm *vm = search->vm;
    if (!value || search->values_left-- <= 0)
        return NULL;
    spend(vm, 1);
    const Tensor *contents = contents_of(vm, value);
    if (contents)
        return element_of_tensor(vm, contents);
    const Node *node = value->producer ? view_of(vm, value->producer) : NULL;
    if (!node)
        return NULL;
    if (node->op == OP_ConstantOfShape)
        return element_of_fill(vm, node);
    if (node->op == OP_Concat)
        return element_of_parts(search, node);
    if (only_picks(node))
        return element_of(search, node_input(node, 0));
    return maps_exactly(node->op) ? computed_element(search, node) : NULL;
}

GRAPH_FUNCTION(uniform) {
    if (args[0].kind != TERM_TENSOR)
        return args[0].kind == TERM_NONE ? args[0] : term_unknown();
    Value *element = element_of(&(UniformSearch){vm, MAX_FOLLOWED_VALUES}, args[0].value);
    return element ? term_tensor(element) : term_unknown();
}
