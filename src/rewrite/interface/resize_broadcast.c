/* Operands that must be as long as an axis that has changed. The node proves that theirs is the
 * same axis, and one that only repeats itself along it can be given any length. */
#include "rewrite/interface/resize.h"

#include "ops/schema/schema.h"

#include <inttypes.h>

enum { MAX_STEPS_BACK = 8, FIRST_OPSET_WITH_EXPAND = 8 };
enum { RECURRENT_LENGTHS = 4, RECURRENT_FIRST_STATE = 5, RECURRENT_LAST_STATE = 6 };

static bool constant_repeats(const Tensor *tensor, int axis) {
    if (!dtype_is_real(tensor->dtype) || dtype_bits(tensor->dtype) < 8 || tensor->count == 0)
        return false;
    size_t block = tensor->size;
    for (int i = 0; i < axis; i++)
        block /= (size_t)tensor->dims[i];
    size_t slice = block / (size_t)tensor->dims[axis];
    const char *data = tensor_data(tensor);
    for (size_t start = 0; start < tensor->size; start += block)
        if (memcmp(data + start, data + start + slice, block - slice) != 0)
            return false;
    return true;
}

/* Whether all of its slices along an axis, counted from the end, are provably the same. */
static bool repeats(const Resizer *resizer, const Value *value, int axis, int steps) {
    int rank = operand_rank(value);
    if (!value || (rank >= 0 && rank < -axis) || dim_is(operand_dim(value, axis), 1))
        return true;
    if (value->constant)
        return constant_repeats(value->constant, rank + axis);
    const Node *node = value->producer;
    if (!node || rank < 0 || rank > TYPE_MAX_CONTENTS || steps == 0)
        return false;
    if (node->op == OP_ConstantOfShape || node->op == OP_Expand || node->op == OP_Tile) {
        resize_trace(resizer, value)->freed |= UINT64_C(1) << (rank + axis);
        return node->op == OP_ConstantOfShape ||
               repeats(resizer, node_input(node, 0), axis, steps - 1);
    }
    for (size_t i = 0; op_is_elementwise(node->op) && i < node->input_count; i++)
        if (!repeats(resizer, node_input(node, i), axis, steps - 1))
            return false;
    return op_is_elementwise(node->op);
}

/* At a size of 1, the positions along an axis are one zero. */
static bool may_be_positions(const Value *value) {
    const Tensor *tensor = value->constant;
    if (!dtype_is_integer(value->type.dtype) || dtype_bits(value->type.dtype) < 32)
        return false;
    if (value->producer && value->producer->op == OP_ConstantOfShape)
        return false;
    return !tensor || tensor->count == 0 || tensor_int(tensor, 0) == 0;
}

static _Noreturn void refuse_operand(const Node *node, const Value *operand, int axis) {
    Text text = {.context = node->graph->model->context};
    text_add(&text, "reads ");
    text_add_quoted(&text, bytes_of(operand->name ? operand->name : ""));
    text_add(&text, ", a ");
    type_print(&text, &operand->type);
    text_printf(&text, ", whose axis %d is made for the old size", operand->type.rank + axis);
    if (operand->is_input)
        text_add(&text, "\n  help: that input needs a --shape too");
    resize_refuse(node, text_string(&text));
}

/* An axis of one of a node's operands, counted from the end. */
typedef struct OperandAxis {
    size_t index;
    int axis;
} OperandAxis;

/* Gives the node an operand that is computed from the old one, and has its other axes. */
static void substitute(Resizer *resizer, Node *node, OperandAxis at, Value *value) {
    const Value *old = node_input(node, at.index);
    ValueTrace *trace = resize_trace(resizer, value);
    *trace = *resize_trace(resizer, old);
    resize_set_input(resizer, node, at.index, value);
}

/* Cuts an operand down to one slice along the axis, where `leader` has changed. Returns false if it
 * needs nothing, since it is not a number there. */
static bool narrow(Resizer *resizer, Node *node, OperandAxis at, OperandAxis leader) {
    Value *operand = node_input(node, at.index);
    Dim extent = operand_dim(operand, at.axis);
    if (!dim_is_number(extent) || dim_is(type_size(resizer->pool, &operand->type), 0))
        return false;
    if (extent.number == 1)
        return true;
    Dim old = resize_old_dim(resizer, node_input(node, leader.index), leader.axis);
    if (!dim_same(extent, old) || !repeats(resizer, operand, at.axis, MAX_STEPS_BACK))
        refuse_operand(node, operand, at.axis);
    Value *inputs[] = {operand, resize_constant(node, &(int64_t){0}, 1)};
    substitute(resizer, node, at,
               resize_build(resizer, node, "Gather", inputs, 2, operand->type.rank + at.axis));
    return true;
}

/* The same, and then repeats that slice as often as `leader` is long. */
static void stretch(Resizer *resizer, Node *node, OperandAxis at, OperandAxis leader) {
    const Value *operand = node_input(node, at.index);
    if (dim_is(operand_dim(operand, at.axis), 1) &&
        (resize_trace(resizer, operand)->is_fed || may_be_positions(operand)))
        refuse_operand(node, operand, at.axis);
    if (!narrow(resizer, node, at, leader))
        return;
    if (graph_opset(node->graph, "") < FIRST_OPSET_WITH_EXPAND || -at.axis > TYPE_MAX_CONTENTS)
        refuse_operand(node, operand, at.axis);
    SizeList list = {.count = (size_t)-at.axis};
    for (size_t i = 0; i < list.count; i++)
        list.items[i] = dim_of(1);
    Value *source = node_input(node, leader.index);
    list.computed[0] = resize_build_extent(resizer, node, source, source->type.rank + leader.axis);
    Value *inputs[] = {node_input(node, at.index), resize_build_list(resizer, node, &list, NULL)};
    substitute(resizer, node, at, resize_build(resizer, node, "Expand", inputs, 2, 0));
}

/* An extent that inference has lost may not have changed at all. If it has, trying the model at
 * another size shows that. */
static bool leads(const Resizer *resizer, const Value *operand, int axis) {
    return resize_factors(resizer, operand, axis) &&
           resize_dim_is_derived(resizer, operand_dim(operand, axis));
}

typedef void Adjust(Resizer *resizer, Node *node, OperandAxis at, OperandAxis leader);

static void broadcast(Resizer *resizer, Node *node, OperandAxis at, OperandAxis leader) {
    narrow(resizer, node, at, leader);
}

/* Adjusts all operands along each axis, other than `skipped`, in which one has changed. */
static void align_operands(Resizer *resizer, Node *node, int64_t skipped, Adjust *adjust) {
    int rank = 0;
    for (size_t i = 0; i < node->input_count; i++)
        rank = operand_rank(node_input(node, i)) > rank ? operand_rank(node_input(node, i)) : rank;
    for (int axis = -rank; axis < 0; axis++) {
        size_t leader = 0;
        while (leader < node->input_count && !leads(resizer, node_input(node, leader), axis))
            leader++;
        if (leader == node->input_count || axis == skipped || axis + rank == skipped)
            continue;
        for (size_t i = 0; i < node->input_count; i++)
            adjust(resizer, node, (OperandAxis){i, axis}, (OperandAxis){leader, axis});
    }
}

static void conform_states(Resizer *resizer, Node *node) {
    int batch = operand_flag(node, "layout") == YES ? -3 : -2;
    if (!leads(resizer, node_input(node, 0), batch))
        return;
    stretch(resizer, node, (OperandAxis){RECURRENT_LENGTHS, -1}, (OperandAxis){0, batch});
    for (size_t i = RECURRENT_FIRST_STATE; i <= RECURRENT_LAST_STATE; i++)
        stretch(resizer, node, (OperandAxis){i, batch}, (OperandAxis){0, batch});
}

/* A 1 in the target of an Expand leaves the axis as it comes. */
static void conform_expand(Resizer *resizer, Node *node) {
    const Value *data = node_input(node, 0);
    SizeList target;
    if (!resize_read_list(node_input(node, 1), &target))
        return;
    bool is_edited = false;
    for (size_t i = 0; i < target.count; i++) {
        int axis = (int)i - (int)target.count;
        Dim item = target.items[i];
        if (!dim_is_number(item) || item.number == 1 || !resize_factors(resizer, data, axis))
            continue;
        if (!dim_same(item, resize_old_dim(resizer, data, axis)))
            resize_refuse(node, "repeats an axis that changes, which works only at a size of 1");
        target.items[i] = dim_of(1);
        is_edited = true;
    }
    if (is_edited)
        resize_set_list(resizer, node, 1, &target);
}

/* A size that equals the operand's is the same axis only for the batch: a model may also resize an
 * image to the size that it happened to be exported with. */
static void conform_resize(Resizer *resizer, Node *node) {
    Value *data = node_input(node, 0);
    SizeList sizes;
    if (!resize_has_changed(resizer, data) ||
        !resize_read_list(node_input(node, RESIZE_SIZES), &sizes))
        return;
    const Attr *axes = node_attr(node, "axes");
    for (size_t i = 0; i < sizes.count; i++) {
        int64_t axis =
            axes && axes->kind == ATTR_INTS && i < axes->count ? axes->ints[i] : (int64_t)i;
        if (!dim_is_number(sizes.items[i]) ||
            (data->type.has_rank && !resize_factors(resizer, data, axis)))
            continue;
        if (axes || axis != 0 || sizes.count < 3 ||
            !dim_same(sizes.items[i], resize_old_dim(resizer, data, 0)))
            resize_refuse(node, arena_printf(&resizer->arena,
                                             "gives its axis %" PRId64 " the constant size %" PRId64
                                             ", which may or may not be meant to follow the input",
                                             axis, sizes.items[i].number));
        sizes.computed[0] = resize_build_extent(resizer, node, data, 0);
    }
    if (sizes.computed[0])
        resize_set_list(resizer, node, RESIZE_SIZES, &sizes);
}

void resize_conform(Resizer *resizer, Node *node) {
    int64_t axis = 0;
    if (node->op == OP_Expand || node->op == OP_ConstantOfShape || node->op == OP_Tile)
        ARENA_PUSH(&resizer->arena, &resizer->repeaters, node);
    if (node->op == OP_Expand)
        conform_expand(resizer, node);
    else if (node->op == OP_Resize)
        conform_resize(resizer, node);
    else if (node->op == OP_LSTM || node->op == OP_GRU || node->op == OP_RNN)
        conform_states(resizer, node);
    else if (node->op == OP_Concat && operand_int_attr(node, "axis", 1, &axis))
        align_operands(resizer, node, axis, stretch);
    else if (op_is_elementwise(node->op) && ops_view(resizer->ops, node))
        align_operands(resizer, node, INT64_MAX, broadcast);
}

/* Whether the size is that of a batch which the value already has along another axis. */
static bool has_that_batch(const Resizer *resizer, const Value *value, Dim size) {
    for (size_t i = 0; i < resizer->resized.count; i++) {
        const ResizedAxis *resized = &resizer->resized.items[i];
        for (int axis = 0; resized->axis == 0 && axis < value->type.rank; axis++)
            if (dim_is(size, resized->old) &&
                resize_dims_are_related(resizer, value->type.dims[axis], resized->symbol))
                return true;
    }
    return false;
}

/* Exporters build lists of sizes with these operators too, and those are as long as a rank. */
static bool is_list_of_sizes(const Value *value) {
    return value->type.dtype == DTYPE_INT64 && value->type.rank == 1 && value->output_count == 0 &&
           type_small_count(&value->type) >= 0;
}

static int count_axes(const Value *value, Dim extent) {
    int count = 0;
    for (int i = 0; i < operand_rank(value); i++)
        count += dim_same(value->type.dims[i], extent);
    return count;
}

/* A simplifier may spell any 1 as the size of a batch of 1, since the two were equal. */
void resize_check_batch_is_single(const Resizer *resizer, const Node *node) {
    const Value *result = node_output(node, 0);
    if (node->op != OP_Expand && node->op != OP_ConstantOfShape && node->op != OP_Reshape)
        return;
    const Value *data = node->op == OP_ConstantOfShape ? NULL : node_input(node, 0);
    for (size_t i = 0; i < resizer->resized.count; i++) {
        const ResizedAxis *batch = &resizer->resized.items[i];
        if (batch->axis != 0 || batch->old != 1)
            continue;
        int count = count_axes(result, batch->symbol);
        if (count > 1 && count > count_axes(data, batch->symbol))
            resize_refuse(node,
                          "gives several axes the size of the batch, which may stand for a 1");
    }
}

void resize_check_repeaters(const Resizer *resizer) {
    for (size_t i = 0; i < resizer->repeaters.count; i++) {
        const Node *node = resizer->repeaters.items[i];
        const Value *result = node_output(node, 0);
        const Value *data = node->op == OP_ConstantOfShape ? NULL : node_input(node, 0);
        int rank = result && result->uses && !is_list_of_sizes(result) ? operand_rank(result) : 0;
        for (int axis = 0; axis < rank && axis < TYPE_MAX_CONTENTS; axis++) {
            Dim size = result->type.dims[axis];
            const Value *list = node_input(node, data ? 1 : 0);
            if (!list || dim_is(size, 1) || !resize_is_old_size(resizer, size) ||
                dim_same(size, operand_dim(data, axis - rank)) ||
                resize_trace(resizer, result)->freed >> axis & 1 ||
                resize_trace(resizer, list)->follows || has_that_batch(resizer, result, size))
                continue;
            resize_refuse(node,
                          arena_printf(&resizer->model->arena,
                                       "gives its axis %d the constant size %" PRId64
                                       ", which may be the old size, though nothing proves it",
                                       axis, size.number));
        }
    }
}
