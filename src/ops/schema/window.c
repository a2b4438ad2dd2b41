/* Reading a window's attributes, and their defaults where a node leaves them out. */
#include "ops/schema/window.h"

#include <string.h>

#include "ops/schema/operands.h"

AutoPad window_auto_pad(const Node *node) {
    static const char *const words[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"};
    const Attr *mode = node_attr(node, "auto_pad");
    if (mode && (mode->reference || mode->kind != ATTR_STRING))
        return AUTO_PAD_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!mode || mode->s.size == 0 || bytes_is(mode->s, words[i]))
            return (AutoPad)(AUTO_PAD_NOTSET + i);
    return AUTO_PAD_UNKNOWN;
}

/* A list of `count` numbers of at least `least`, or NULL. An invalid one clears `valid`. */
static const int64_t *read_list(const Node *node, const char *name, size_t count, int64_t least,
                                bool *valid) {
    const Attr *attr = node_attr(node, name);
    if (!attr)
        return NULL;
    *valid &= !attr->reference && attr->kind == ATTR_INTS && (!attr->count || attr->count == count);
    for (size_t i = 0; *valid && i < attr->count; i++)
        *valid = attr->ints[i] >= least;
    return *valid && attr->count ? attr->ints : NULL;
}

bool window_read(const Node *node, size_t rank, WindowAxis *axes) {
    bool valid = true;
    const int64_t *kernel = read_list(node, "kernel_shape", rank, 1, &valid);
    const int64_t *strides = read_list(node, "strides", rank, 1, &valid);
    const int64_t *dilations = read_list(node, "dilations", rank, 1, &valid);
    const int64_t *pads = read_list(node, "pads", 2 * rank, 0, &valid);
    const int64_t *extra = read_list(node, "output_padding", rank, 0, &valid);
    for (size_t i = 0; i < rank; i++)
        axes[i] = (WindowAxis){.taps = kernel ? kernel[i] : 0,
                               .stride = strides ? strides[i] : 1,
                               .dilation = dilations ? dilations[i] : 1,
                               .before = pads ? pads[i] : 0,
                               .after = pads ? pads[rank + i] : 0,
                               .output_padding = extra ? extra[i] : 0};
    return valid;
}

bool window_has_empty_list(const Node *node, const char *except) {
    for (const Attr *attr = node->attrs; attr && attr < node->attrs + node->attr_count; attr++)
        if (attr->kind == ATTR_INTS && attr->count == 0 && strcmp(attr->name, except) != 0)
            return true;
    return false;
}

bool window_is_small(const WindowAxis *axis) {
    return axis->taps > 0 && axis->taps < WINDOW_LIMIT && axis->stride < WINDOW_LIMIT &&
           axis->dilation < WINDOW_LIMIT && axis->before < WINDOW_LIMIT &&
           axis->after < WINDOW_LIMIT;
}

int64_t window_same_padding(const WindowAxis *axis, int64_t extent) {
    int64_t total = window_reach(axis) - ((extent - 1) % axis->stride + 1);
    return total == -1 ? 0 : total; /* Half of -1 rounds to 0 everywhere. */
}

void window_pad(WindowAxis *axis, AutoPad mode, int64_t total) {
    axis->before = mode == AUTO_PAD_SAME_UPPER ? total / 2 : total - total / 2;
    axis->after = total - axis->before;
}

static bool is_pool(OpId op) {
    return op == OP_AveragePool || op == OP_LpPool || op == OP_MaxPool || op == OP_MaxUnpool;
}

static const Value *weights_of(const Node *view) {
    bool has_none = is_pool(view->op) || view->op == OP_Col2Im;
    return has_none ? NULL : node_input(view, view->op == OP_QLinearConv ? 3 : 1);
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

/* How many taps the weights have along an axis, or -1. */
static int64_t taps_of_weights(const Node *view, size_t axis) {
    Dim dim = operand_dim(weights_of(view), (int64_t)axis + 2);
    return dim_is_number(dim) && dim.number <= WINDOW_LIMIT ? dim.number : -1;
}

/* The padding that SAME_* adds to an axis. Negative when it is unknown, or runtimes disagree, as
 * they do on a dilated pool. */
static int64_t same_padding(const Node *view, const WindowAxis *axis, Dim extent) {
    if (!window_is_small(axis) || (axis->dilation > 1 && is_pool(view->op)))
        return -1;
    if (view->op == OP_ConvTranspose)
        return axis->output_padding == 0 ? window_reach(axis) - axis->stride : -1;
    if (axis->stride == 1 || (window_reach(axis) == 1 && axis->stride == 2))
        return window_reach(axis) - 1;
    return dim_is_number(extent) && extent.number > 0 ? window_same_padding(axis, extent.number)
                                                      : -1;
}

static Truth same_pads(const Node *view, AutoPad mode, Arena *arena, Attr *result) {
    size_t rank = spatial_rank(view);
    WindowAxis *axes = NEW_ARRAY(arena, WindowAxis, rank);
    int64_t *pads = NEW_ARRAY(arena, int64_t, 2 * rank);
    if (rank == 0 || !window_read(view, rank, axes) || window_has_empty_list(view, "pads"))
        return MAYBE;
    for (size_t i = 0; i < rank; i++) {
        axes[i].taps = axes[i].taps ? axes[i].taps : taps_of_weights(view, i);
        int64_t total =
            same_padding(view, &axes[i], operand_dim(node_input(view, 0), (int64_t)i + 2));
        if (total < 0)
            return MAYBE;
        window_pad(&axes[i], mode, total);
        pads[i] = axes[i].before;
        pads[rank + i] = axes[i].after;
    }
    *result = ints_attr("pads", pads, 2 * rank);
    return YES;
}

Truth window_read_pads(const Node *view, Arena *arena, Attr *result) {
    const Attr *pads = node_attr(view, "pads");
    AutoPad mode = window_auto_pad(view);
    if ((pads && pads->reference) || mode == AUTO_PAD_UNKNOWN || node_attr(view, "output_shape"))
        return MAYBE;
    if (mode != AUTO_PAD_NOTSET &&
        ((pads && !is_filled(pads, 0)) || operand_flag(view, "ceil_mode") != NO))
        return MAYBE;
    if (mode >= AUTO_PAD_SAME_UPPER)
        return same_pads(view, mode, arena, result);
    if (!pads || pads->count == 0)
        return filled("pads", 2 * spatial_rank(view), 0, arena, result);
    *result = *pads;
    return YES;
}

static Truth kernel_of_weights(const Node *view, Arena *arena, Attr *result) {
    size_t rank = spatial_rank(view);
    int64_t *kernel = NEW_ARRAY(arena, int64_t, rank);
    for (size_t axis = 0; axis < rank; axis++) {
        kernel[axis] = taps_of_weights(view, axis);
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
        if (window_auto_pad(view) == AUTO_PAD_NOTSET)
            return YES;
        return window_read_pads(view, arena, &pads) == YES ? truth_of(is_filled(&pads, 0)) : MAYBE;
    }
    int64_t item = default_entry(attr->name);
    return truth_of(item >= 0 && is_filled(attr, item));
}
