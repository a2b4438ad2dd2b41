/* What inference lets pass because the runtime may, one test for each kind. */
#include "author/verify/undefined.h"

#include "author/verify/mutate.h"

#include <string.h>

/* The first releases that get these right. */
#define SUMS_NOTHING_SINCE 1.20     /* A product with no terms was left unwritten. */
#define ROOTS_INFINITY_SINCE 1.21   /* Its root was NaN. */
#define CHECKS_POSITIONS_SINCE 1.25 /* A rotary embedding read past its table. */
#define REDUCES_EMPTY_SINCE 1.32    /* A negative axis of an empty tensor was ignored. */

/* NULL if the operand is absent, or its rank is not known. */
static const Shape *operand_shape(const Sketch *sketch, const Step *step, int position) {
    if (position >= step->input_count || step->inputs[position] == NO_ITEM)
        return NULL;
    const Item *item = &sketch->items.items[step->inputs[position]];
    return item_is_leaf(item) || !item->hides_rank ? &item->shape : NULL;
}

static bool names_axis_of_scalar(const Sketch *sketch, const Step *step) {
    const Shape *x = operand_shape(sketch, step, 0);
    Integers axes;
    return step->signature->op != OP_Unsqueeze && x && x->rank == 0 &&
           step_read_integers(sketch, step, "axes", &axes) && axes.count > 0;
}

/* Old releases read past the end of a short one. */
static bool has_misshapen_bias(const Sketch *sketch, const Step *step) {
    const Shape *w = operand_shape(sketch, step, 1);
    const Shape *bias = operand_shape(sketch, step, 2);
    if (!w || !bias || w->rank < 2)
        return false;
    const Attr *group = step_find_attr(step, "group");
    int64_t filters =
        step->signature->op == OP_Conv ? w->dims[0] : w->dims[1] * (group ? group->i : 1);
    return bias->rank != 1 || bias->dims[0] != filters;
}

/* Old releases read past the ends of the axis. */
static bool reflects_too_far(const Sketch *sketch, const Step *step) {
    const Shape *x = operand_shape(sketch, step, 0);
    const Attr *mode = step_find_attr(step, "mode");
    Integers pads;
    Integers axes;
    if (!x || !mode || !bytes_is(mode->s, "reflect") ||
        !step_read_integers(sketch, step, "pads", &pads))
        return false;
    bool has_axes = step_read_integers(sketch, step, "axes", &axes);
    int count = pads.count / 2;
    for (int i = 0; i < count && (!has_axes || i < axes.count); i++) {
        int64_t axis = has_axes ? axes.items[i] + (axes.items[i] < 0 ? x->rank : 0) : i;
        bool rises = pads.items[i] < pads.items[i + count];
        int64_t least = pads.items[rises ? i : i + count];
        int64_t most = pads.items[rises ? i + count : i];
        if (axis >= 0 && axis < x->rank && most > 0 &&
            most >= x->dims[axis] + (least < 0 ? least : 0))
            return true;
    }
    return false;
}

/* An empty part is skipped whatever its shape. If it has a length, that much is never written. */
static bool leaves_a_gap(const Sketch *sketch, const Step *step) {
    const Attr *axis = step_find_attr(step, "axis");
    bool skipped = false;
    bool parts_differ = false;
    for (int i = 0; axis && i < step->input_count; i++) {
        const Shape *first = operand_shape(sketch, step, 0);
        const Shape *part = operand_shape(sketch, step, i);
        if (!first || !part || axis->i < -part->rank || axis->i >= part->rank)
            return false;
        int64_t along = axis->i < 0 ? axis->i + part->rank : axis->i;
        skipped |= shape_size(part) == 0 && part->dims[along] > 0;
        for (int j = 0; j < part->rank; j++)
            parts_differ |= j != along && part->dims[j] != first->dims[j];
    }
    return skipped && parts_differ;
}

static bool reduces_empty_by_negative_axis(const Sketch *sketch, const Step *step) {
    const Shape *x = operand_shape(sketch, step, 0);
    Integers axes;
    if (strncmp(step->signature->name, "Reduce", strlen("Reduce")) != 0 || !x ||
        shape_size(x) > 0 || !step_read_integers(sketch, step, "axes", &axes))
        return false;
    for (int i = 0; i < axes.count; i++)
        if (axes.items[i] < 0)
            return true;
    return false;
}

static bool multiplies_nothing(const Sketch *sketch, const Step *step) {
    const Shape *a = operand_shape(sketch, step, 0);
    const Shape *b = operand_shape(sketch, step, 1);
    return strstr(step->signature->name, "MatMul") && a && b && shape_size(a) == 0 &&
           shape_size(b) == 0;
}

/* Whether it is a quantizer with a scale of this sign, which is -1 or 0. */
static bool has_scale_of_sign(const Sketch *sketch, const Step *step, int sign) {
    if (step->signature->op != OP_QuantizeLinear || step->input_count < 2 ||
        step->inputs[1] == NO_ITEM)
        return false;
    const Tensor *scale = sketch->items.items[step->inputs[1]].contents;
    for (size_t i = 0; scale && i < scale->count; i++)
        if (sign < 0 ? tensor_float(scale, i) < 0 : tensor_float(scale, i) == 0)
            return true;
    return false;
}

static bool may_pass_table(const Sketch *sketch, const Step *step) {
    const Shape *table = operand_shape(sketch, step, 1);
    if (!table || table->rank == 0 || !operand_shape(sketch, step, 3))
        return false;
    const Item *positions = &sketch->items.items[step->inputs[3]];
    for (size_t i = 0; positions->contents && i < positions->contents->count; i++) {
        double position = tensor_float(positions->contents, i);
        if (position < 0 || position >= (double)table->dims[0])
            return true;
    }
    return !positions->contents &&
           !(positions->bounded && positions->low >= 0 && positions->high < (double)table->dims[0]);
}

static bool step_is_undefined(const Sketch *sketch, const Step *step, double release) {
    switch (step->signature->op) {
    case OP_Conv:
    case OP_ConvTranspose:
        return has_misshapen_bias(sketch, step);
    case OP_Concat:
        return leaves_a_gap(sketch, step);
    case OP_Pad:
        return names_axis_of_scalar(sketch, step) || reflects_too_far(sketch, step);
    case OP_QuantizeLinear:
        return has_scale_of_sign(sketch, step, 0);
    case OP_RotaryEmbedding:
        return release < CHECKS_POSITIONS_SINCE && may_pass_table(sketch, step);
    default:
        return names_axis_of_scalar(sketch, step) ||
               (release < SUMS_NOTHING_SINCE && multiplies_nothing(sketch, step)) ||
               (release < REDUCES_EMPTY_SINCE && reduces_empty_by_negative_axis(sketch, step));
    }
}

bool sketch_is_undefined(const Sketch *sketch, double release) {
    for (size_t i = 0; i < sketch->steps.count; i++)
        if (step_is_undefined(sketch, &sketch->steps.items[i], release))
            return true;
    return false;
}

bool sketch_mishandles_infinity(const Sketch *sketch, double release) {
    for (size_t i = 0; release < ROOTS_INFINITY_SINCE && i < sketch->steps.count; i++)
        if (sketch->steps.items[i].signature->op == OP_Sqrt)
            return true;
    return false;
}

bool sketch_misleads_optimizations(const Sketch *sketch) {
    for (size_t i = 0; i < sketch->steps.count; i++)
        if (has_scale_of_sign(sketch, &sketch->steps.items[i], -1))
            return true;
    return false;
}
