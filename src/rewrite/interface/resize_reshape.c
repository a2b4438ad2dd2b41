/* Finding a changed axis in the target of a Reshape. Elements keep their order, so at the old sizes
 * an extent lies in the axis that has no more outside it, and no more inside. */
#include "rewrite/interface/resize.h"

#include "ops/infer/infer.h"

typedef struct Reshaper {
    Resizer *resizer;
    DimPool *pool;
    Node *node;
    const Value *data;
    const Type *from; /* The old types of the operand and the result. */
    const Type *to;
    SizeList target;
    bool zero_copies;
    bool is_computed; /* The model computes the target from a size that changes. */
    FactorList *axes; /* Of the result. */
} Reshaper;

static Dim product(DimPool *pool, const Type *type, int first, int end) {
    Dim result = dim_of(1);
    for (int i = first; i < end; i++)
        result = dim_mul(pool, result, type->dims[i]);
    return result;
}

static bool divides(DimPool *pool, Dim part, Dim whole) {
    return dim_is_known(dim_exact_div(pool, whole, part));
}

static bool is_open(const Reshaper *work, int axis) {
    Dim item = work->target.items[axis];
    return dim_is(item, -1) || !dim_is_known(item);
}

static bool is_copied(const Reshaper *work, int axis) {
    return work->zero_copies && dim_is(work->target.items[axis], 0);
}

static Dim asked_extent(const Reshaper *work, int axis) {
    return is_copied(work, axis) ? operand_dim(work->data, axis) : work->target.items[axis];
}

static bool follows(const Reshaper *work, int axis) {
    return resize_dim_has_changed(work->resizer, asked_extent(work, axis));
}

/* `factor` counts `outer` and `inner` over the whole operand. A symbolic extent may be spelled in
 * two ways, so either side will do. */
static bool lies_in(const Reshaper *work, const Factor *factor, int axis) {
    DimPool *pool = work->pool;
    Dim sides[][2] = {{product(pool, work->to, 0, axis), factor->outer},
                      {product(pool, work->to, axis + 1, work->to->rank), factor->inner}};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (divides(pool, sides[i][0], sides[i][1]) &&
            divides(pool, dim_mul(pool, sides[i][1], factor->old),
                    dim_mul(pool, sides[i][0], work->to->dims[axis])))
            return true;
    return false;
}

static void put(Reshaper *work, Factor factor, int axis, const Node *guess) {
    DimPool *pool = work->pool;
    Dim rest = dim_exact_div(pool, work->to->dims[axis], factor.old);
    Dim outer = dim_exact_div(pool, factor.outer, product(pool, work->to, 0, axis));
    Dim inner =
        dim_exact_div(pool, factor.inner, product(pool, work->to, axis + 1, work->to->rank));
    factor.outer = dim_is_known(outer) ? outer : dim_exact_div(pool, rest, inner);
    factor.inner = dim_is_known(inner) ? inner : dim_exact_div(pool, rest, outer);
    factor.guess = guess;
    ARENA_PUSH(&work->resizer->arena, &work->axes[axis], factor);
}

static _Noreturn void refuse(const Reshaper *work, const char *problem) {
    Text text = {.context = work->resizer->model->context};
    text_add(&text, "takes ");
    type_print(&text, work->from);
    text_add(&text, " to ");
    type_print(&text, work->to);
    text_printf(&text, " by constant sizes, %s", problem);
    resize_refuse(work->node, text_string(&text));
}

/* Returns whether the model computes the target from this extent, so that nothing is to be freed.
 */
static bool put_if_followed(Reshaper *work, const Factor *factor) {
    bool is_followed = false;
    for (int axis = 0; axis < work->to->rank; axis++) {
        if (!resize_dims_are_related(work->resizer, asked_extent(work, axis), factor->now))
            continue;
        if (lies_in(work, factor, axis) &&
            divides(work->pool, factor->now, asked_extent(work, axis))) {
            put(work, *factor, axis, factor->guess);
            return true;
        }
        is_followed = true;
    }
    /* An item that inference has lost track of may be the one that follows. */
    for (int axis = 0; work->is_computed && axis < work->to->rank; axis++)
        is_followed |= !dim_is_known(work->target.items[axis]) && !dim_is(factor->old, 1);
    if (is_followed && factor->guess)
        resize_refuse_guess(factor->guess, work->node);
    return is_followed;
}

/* A -1 that takes part of an input's own axis is how a model cuts that axis into blocks. */
static bool is_split_by_open_axis(const Reshaper *work, const Factor *factor) {
    DimPool *pool = work->pool;
    for (int axis = 0; axis < work->to->rank; axis++) {
        Dim start = product(pool, work->to, 0, axis);
        Dim end = dim_mul(pool, start, work->to->dims[axis]);
        bool is_apart = dim_less(pool, factor->outer, end) == NO ||
                        dim_less(pool, start, dim_mul(pool, factor->outer, factor->old)) == NO;
        if (is_open(work, axis) && !is_apart &&
            (!dim_is_number(factor->old) || factor->source->is_input))
            return !factor->guess;
    }
    return false;
}

/* Whether it is a multiple of an axis of size 1, as after a Concat along that axis. Which of the
 * target's axes then stood for the 1 is not known. */
static bool hides_unit(const Reshaper *work, const Factor *factor) {
    const ResizedAxisList *resized = &work->resizer->resized;
    for (size_t i = 0; i < resized->count; i++)
        if (resized->items[i].old == 1 && !dim_same(factor->now, resized->items[i].symbol) &&
            divides(work->pool, resized->items[i].symbol, factor->now))
            return true;
    return false;
}

static void place_wide(Reshaper *work, const Factor *factor) {
    for (int axis = 0; axis < work->to->rank; axis++) {
        if (!lies_in(work, factor, axis))
            continue;
        bool is_guess = !is_open(work, axis) && hides_unit(work, factor);
        put(work, *factor, axis, is_guess && !factor->guess ? work->node : factor->guess);
        return;
    }
    if (!is_split_by_open_axis(work, factor))
        refuse(work, "which split an axis that changes, so it is unknown which of them follows it");
}

/* Axes that are next to one another. */
typedef struct AxisRun {
    int first;
    int count;
} AxisRun;

static AxisRun ones_around(const Type *type, int axis) {
    AxisRun run = {axis, 0};
    if (!dim_is(type->dims[axis], 1))
        return run;
    while (run.first > 0 && dim_is(type->dims[run.first - 1], 1))
        run.first--;
    while (run.first + run.count < type->rank && dim_is(type->dims[run.first + run.count], 1))
        run.count++;
    return run;
}

/* An extent of 1 that came from the operand's axis `from`, among the result's axes of size 1. */
static void place_among_ones(Reshaper *work, const Factor *factor, int from, AxisRun ones) {
    AxisRun before = ones_around(work->from, from);
    bool stays_first = from == 0 && ones.first == 0 && before.count > ones.count;
    if ((before.count == ones.count || stays_first) && ones.count > 1) {
        put(work, *factor, ones.first + from - before.first, factor->guess);
        return;
    }
    for (int axis = ones.first; ones.count > 1 && axis < ones.first + ones.count; axis++) {
        if (is_open(work, axis)) {
            put(work, *factor, axis, factor->guess);
            return;
        }
    }
    bool is_sure =
        ones.count == 1 && (work->axes[ones.first].count == 0 || is_open(work, ones.first));
    put(work, *factor, ones.first, is_sure ? NULL : work->node);
}

/* Between two axes, an extent of 1 is taken for the outer part of the later one, as a batch is of
 * the heads. The last axis seldom has one, since that is where weights apply. */
static void place_unit(Reshaper *work, const Factor *factor, int from) {
    int chosen = -1;
    for (int axis = 0; axis < work->to->rank; axis++) {
        if (!lies_in(work, factor, axis))
            continue;
        if (dim_is(work->to->dims[axis], 1)) {
            place_among_ones(work, factor, from, ones_around(work->to, axis));
            return;
        }
        if (chosen < 0 || is_open(work, axis) ||
            (!is_open(work, chosen) && axis < work->to->rank - 1))
            chosen = axis;
    }
    if (chosen < 0)
        refuse(work, "and none of them is provably the axis that changes");
    put(work, *factor, chosen, factor->guess || is_open(work, chosen) ? factor->guess : work->node);
}

static void place_factors(Reshaper *work) {
    DimPool *pool = work->pool;
    for (int axis = 0; axis < work->from->rank; axis++) {
        const FactorList *factors = resize_factors(work->resizer, work->data, axis);
        for (size_t i = 0; factors && i < factors->count; i++) {
            Factor factor = factors->items[i];
            factor.outer = dim_mul(pool, factor.outer, product(pool, work->from, 0, axis));
            factor.inner =
                dim_mul(pool, factor.inner, product(pool, work->from, axis + 1, work->from->rank));
            if (put_if_followed(work, &factor))
                continue;
            if (dim_is(factor.old, 1))
                place_unit(work, &factor, axis);
            else
                place_wide(work, &factor);
        }
    }
}

/* Of one axis of the result: the factors that its item of the target does not follow yet. */
typedef struct Shortfall {
    FactorList factors;
    Dim old;
    Dim now;
} Shortfall;

static Shortfall shortfall_at(const Reshaper *work, int axis) {
    Shortfall missing = {.old = dim_of(1), .now = dim_of(1)};
    for (size_t i = 0; !is_open(work, axis) && i < work->axes[axis].count; i++) {
        Factor factor = work->axes[axis].items[i];
        if (resize_dims_are_related(work->resizer, asked_extent(work, axis), factor.now))
            continue;
        ARENA_PUSH(&work->resizer->arena, &missing.factors, factor);
        missing.old = dim_mul(work->pool, missing.old, factor.old);
        missing.now = dim_mul(work->pool, missing.now, factor.now);
    }
    return missing;
}

static Value *build_arithmetic(const Reshaper *work, const char *op_type, Value *a, Value *b) {
    return a ? resize_build(work->resizer, work->node, op_type, (Value *[]){a, b}, 2, 0) : b;
}

/* The item, divided by the old sizes that it holds, and multiplied by the new. */
static Value *build_item(const Reshaper *work, int axis, const Shortfall *missing) {
    Resizer *resizer = work->resizer;
    Node *node = work->node;
    Dim item = asked_extent(work, axis);
    Value *result = NULL;
    if (!dim_is_number(item)) {
        result = is_copied(work, axis)
                     ? resize_build_extent(resizer, node, node_input(node, 0), axis)
                     : resize_build_item(resizer, node, node_input(node, 1), axis);
        if (!dim_is(missing->old, 1))
            result = build_arithmetic(work, "Div", result,
                                      resize_constant(node, &missing->old.number, 1));
    } else if (item.number != missing->old.number) {
        result = resize_constant(node, &(int64_t){item.number / missing->old.number}, 1);
    }
    for (size_t i = 0; i < missing->factors.count; i++) {
        const Factor *factor = &missing->factors.items[i];
        result = build_arithmetic(work, "Mul", result,
                                  resize_build_extent(resizer, node, factor->source, factor->axis));
    }
    return result;
}

/* Whether a 0 would give the axis its new extent. */
static bool can_copy(const Reshaper *work, int axis, const Shortfall *missing) {
    Dim rest = dim_exact_div(work->pool, asked_extent(work, axis), missing->old);
    return work->zero_copies &&
           dim_same(operand_dim(work->data, axis), dim_mul(work->pool, rest, missing->now));
}

/* A 0 or a -1 keeps the target a constant, so those come first. */
static void free_target(Reshaper *work) {
    SizeList freed = work->target;
    bool may_open = true;
    bool is_edited = false;
    for (int axis = 0; axis < work->to->rank; axis++)
        may_open &= dim_is_number(freed.items[axis]) && !is_open(work, axis);
    for (int axis = work->to->rank; axis-- > 0;) {
        Shortfall missing = shortfall_at(work, axis);
        if (missing.factors.count == 0)
            continue;
        if (!dim_is_number(missing.old) || missing.old.number == 0)
            refuse(work, "and none of them is provably the axis that changes");
        is_edited = true;
        if (can_copy(work, axis, &missing)) {
            freed.items[axis] = dim_of(0);
        } else if (may_open && !follows(work, axis)) {
            freed.items[axis] = dim_of(-1);
            may_open = false;
        } else {
            freed.computed[axis] = build_item(work, axis, &missing);
        }
    }
    if (!is_edited)
        return;
    resize_set_list(work->resizer, work->node, 1, &freed);
    infer_afresh(work->resizer->ops, work->node);
}

/* Without the shapes, a target is safe only if it leaves a size open and has none of the old. */
static void check_blindly(const Reshaper *work) {
    bool has_open = false;
    bool holds_size = false;
    for (size_t i = 0; i < work->target.count; i++) {
        Dim item = work->target.items[i];
        has_open |= !dim_is_number(item) || item.number <= 0;
        holds_size |= resize_is_old_size(work->resizer, item);
    }
    if (!has_open || (holds_size && !work->is_computed))
        resize_refuse(work->node, "has a constant target that may hold the old size, and the shape "
                                  "of its input is unknown");
    for (int axis = 0; axis < operand_rank(work->data); axis++)
        if (factors_guess(resize_factors(work->resizer, work->data, axis)))
            resize_refuse_guess(factors_guess(resize_factors(work->resizer, work->data, axis)),
                                work->node);
}

/* A Flatten is a Reshape to the sizes that it is inferred to give. */
static void read_target(Reshaper *work) {
    const Node *view = ops_view(work->resizer->ops, work->node);
    const Value *result = node_output(work->node, 0);
    const Value *list = node_input(view ? view : work->node, 1);
    work->zero_copies = list && operand_flag(work->node, "allowzero") == NO;
    if (list && list->initial)
        resize_refuse(work->node, "takes its target from an initializer that callers may override\n"
                                  "  help: if they never do, add --freeze-initializers");
    if (!resize_read_list(list, &work->target))
        work->target.items[work->target.count++] = dim_unknown();
    if (work->node->op == OP_Flatten && operand_rank(result) == 2)
        work->target = (SizeList){2, {result->type.dims[0], result->type.dims[1]}, {0}};
    work->is_computed = list && resize_trace(work->resizer, list)->follows;
}

FactorList *resize_reshape(Resizer *resizer, Node *node) {
    const Value *result = node_output(node, 0);
    Reshaper work = {resizer, resizer->pool, node, .data = node_input(node, 0)};
    if (!result || !resize_has_changed(resizer, work.data))
        return NULL;
    work.from = &resize_trace(resizer, work.data)->old;
    work.to = &resize_trace(resizer, result)->old;
    read_target(&work);
    if (!work.from->has_rank || work.from->rank != operand_rank(work.data) || !work.to->has_rank ||
        (size_t)work.to->rank != work.target.count) {
        check_blindly(&work);
        return NULL;
    }
    work.axes = NEW_ARRAY(&resizer->arena, FactorList, (size_t)work.to->rank);
    place_factors(&work);
    free_target(&work);
    return operand_rank(result) == work.to->rank ? work.axes : NULL;
}
