/* Strides, dilations, kernel shapes and pads where a node leaves them out. */
#include "ops/schema/window.h"

#include <string.h>

#include "ops/schema/operands.h"

/* Keeps the arithmetic on a window far from overflow. */
#define EXTENT_LIMIT (INT64_C(1) << 30)

static const Value *weights_of(const Node *view) {
    switch (view->op) {
    case OP_Conv:
    case OP_ConvInteger:
    case OP_ConvTranspose:
    case OP_DeformConv:
        return node_input(view, 1);
    case OP_QLinearConv:
        return node_input(view, 3);
    default:
        return NULL;
    }
}

static bool is_pool(OpId op) {
    return op == OP_AveragePool || op == OP_LpPool || op == OP_MaxPool || op == OP_MaxUnpool;
}

/* How many axes the window has, or 0 when that is unknown. */
static size_t spatial_rank(const Node *view) {
    static const char *const lists[] = {"kernel_shape", "strides", "dilations"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const Attr *attr = node_attr(view, lists[i]);
        if (attr && !attr->reference && attr->count > 0)
            return attr->count;
    }
    if (view->op == OP_Col2Im) {
        const Tensor *image_shape = operand_ints(node_input(view, 1));
        return image_shape ? image_shape->count : 0;
    }
    int rank = operand_rank(weights_of(view));
    if (rank < 0)
        rank = operand_rank(node_input(view, 0));
    return rank > 2 ? (size_t)rank - 2 : 0;
}

static Truth filled(const char *name, size_t count, int64_t item, Arena *arena, Attr *result) {
    if (count == 0)
        return MAYBE;
    int64_t *items = NEW_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        items[i] = item;
    *result = ints_attr(name, items, count);
    return YES;
}

static bool is_filled(const Attr *attr, int64_t item) {
    for (size_t i = 0; i < attr->count; i++)
        if (attr->ints[i] != item)
            return false;
    return true;
}

/* One axis's entry of a list that is `absent` by default. -1 when unknown or out of range. */
static int64_t entry(const Node *view, const char *name, size_t axis, int64_t absent) {
    const Attr *attr = node_attr(view, name);
    int64_t item = !attr ? absent : !attr->reference && axis < attr->count ? attr->ints[axis] : -1;
    return item >= 0 && item <= EXTENT_LIMIT ? item : -1;
}

static int64_t kernel_extent(const Node *view, size_t axis) {
    Dim dim = operand_dim(weights_of(view), (int64_t)axis + 2);
    return entry(view, "kernel_shape", axis, dim_is_number(dim) ? dim.number : -1);
}

/* The padding that SAME_UPPER and SAME_LOWER add to an axis, or -1. Where the formula gives less
 * than nothing, or a pool is dilated, runtimes disagree. */
static int64_t same_padding(const Node *view, size_t axis) {
    int64_t kernel = kernel_extent(view, axis);
    int64_t stride = entry(view, "strides", axis, 1);
    int64_t dilation = entry(view, "dilations", axis, 1);
    if (kernel < 1 || stride < 1 || dilation < 1 || (dilation > 1 && is_pool(view->op)))
        return -1;
    int64_t span = (kernel - 1) * dilation + 1;
    if (view->op == OP_ConvTranspose)
        return entry(view, "output_padding", axis, 0) == 0 && span >= stride ? span - stride : -1;
    if (stride == 1 || (span == 1 && stride == 2))
        return span - 1;
    Dim extent = operand_dim(node_input(view, 0), (int64_t)axis + 2);
    if (!dim_is_number(extent) || extent.number < 1)
        return -1;
    int64_t total = span - ((extent.number - 1) % stride + 1);
    /* Half of -1 rounds to 0 everywhere. */
    return total == -1 ? 0 : total < 0 ? -1 : total;
}

static Truth same_pads(const Node *view, bool upper, Arena *arena, Attr *result) {
    size_t rank = spatial_rank(view);
    int64_t *pads = NEW_ARRAY(arena, int64_t, 2 * rank);
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t total = same_padding(view, axis);
        if (total < 0)
            return MAYBE;
        pads[axis] = upper ? total / 2 : total - total / 2;
        pads[rank + axis] = total - pads[axis];
    }
    *result = ints_attr("pads", pads, 2 * rank);
    return rank > 0 ? YES : MAYBE;
}

Truth window_read_pads(const Node *view, Arena *arena, Attr *result) {
    const Attr *pads = node_attr(view, "pads");
    const Attr *mode = node_attr(view, "auto_pad");
    if ((pads && pads->reference) || (mode && mode->reference) || node_attr(view, "output_shape"))
        return MAYBE;
    if (mode && mode->s.size > 0 && !bytes_is(mode->s, "NOTSET")) {
        if ((pads && !is_filled(pads, 0)) || operand_flag(view, "ceil_mode") != NO)
            return MAYBE;
        bool upper = bytes_is(mode->s, "SAME_UPPER");
        if (upper || bytes_is(mode->s, "SAME_LOWER"))
            return same_pads(view, upper, arena, result);
        if (!bytes_is(mode->s, "VALID"))
            return MAYBE;
    }
    if (!pads || pads->count == 0)
        return filled("pads", 2 * spatial_rank(view), 0, arena, result);
    *result = *pads;
    return YES;
}

static Truth kernel_of_weights(const Node *view, Arena *arena, Attr *result) {
    size_t rank = spatial_rank(view);
    int64_t *kernel = NEW_ARRAY(arena, int64_t, rank);
    for (size_t axis = 0; axis < rank; axis++) {
        kernel[axis] = kernel_extent(view, axis);
        if (kernel[axis] < 0)
            return MAYBE;
    }
    *result = ints_attr("kernel_shape", kernel, rank);
    return rank > 0 ? YES : MAYBE;
}

/* The number that fills a list by default, or -1. */
static int64_t default_entry(const char *name) {
    if (strcmp(name, "strides") == 0 || strcmp(name, "dilations") == 0)
        return 1;
    return strcmp(name, "pads") == 0 || strcmp(name, "output_padding") == 0 ? 0 : -1;
}

Truth window_default(const Node *view, const char *name, Arena *arena, Attr *result) {
    if (strcmp(name, "kernel_shape") == 0)
        return kernel_of_weights(view, arena, result);
    int64_t item = default_entry(name);
    return item < 0 ? NO : filled(name, spatial_rank(view), item, arena, result);
}

Truth window_attr_is_default(const Node *view, const Attr *attr, Arena *arena) {
    if (strcmp(attr->name, "kernel_shape") == 0)
        return truth_of(!is_pool(view->op)); /* It can only repeat the weights' shape. */
    if (strcmp(attr->name, "auto_pad") == 0) {
        Attr pads;
        if (attr->s.size == 0 || bytes_is(attr->s, "NOTSET"))
            return YES;
        return window_read_pads(view, arena, &pads) == YES ? truth_of(is_filled(&pads, 0)) : MAYBE;
    }
    int64_t item = default_entry(attr->name);
    return truth_of(item >= 0 && is_filled(attr, item));
}
