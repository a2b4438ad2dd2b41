/* Varying sizes and ranks. A change made everywhere at once tends to keep a model valid. */
#include "tools/verify/mutate.h"

#include <string.h>

static const int64_t small_sizes[] = {0, 1, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 16};

static void insert_axis(CaseShape *shape, int position, int64_t size) {
    if (shape->rank == CASE_MAX_RANK)
        return;
    for (int axis = shape->rank++; axis > position; axis--) {
        shape->dims[axis] = shape->dims[axis - 1];
        shape->declared[axis] = shape->declared[axis - 1];
    }
    shape->dims[position] = size;
    shape->declared[position] = DECLARED_SIZE;
}

static void remove_axis(CaseShape *shape, int position) {
    shape->rank--;
    for (int axis = position; axis < shape->rank; axis++) {
        shape->dims[axis] = shape->dims[axis + 1];
        shape->declared[axis] = shape->declared[axis + 1];
    }
}

static bool is_data_with_axes(const TestCase *variant, int index) {
    return variant->items.items[index].shape.rank > 0 && item_is_data(variant, index);
}

/* Every dimension of the same symbol follows. */
static bool set_size(Mutator *mutator, int index, int axis, int64_t size) {
    int symbol = item_at(mutator, index)->shape.declared[axis];
    for (int i = 0; i < (int)mutator->variant->items.count; i++) {
        CaseItem *item = item_at(mutator, i);
        CaseShape shape = item->shape;
        for (int j = 0; j < shape.rank; j++)
            if ((i == index && j == axis) || (symbol > 0 && shape.declared[j] == symbol))
                shape.dims[j] = size;
        if (memcmp(shape.dims, item->shape.dims, sizeof shape.dims) != 0 &&
            !item_reshape(mutator, item, shape))
            return false;
    }
    return true;
}

typedef struct Resizing {
    int64_t from; /* -1 for every size above 1. */
    int64_t to;
    bool multiples; /* Also scale the sizes that it may be a factor of. */
    bool some;      /* Skip some places, to tell apart sizes that were equal by chance. */
    int64_t spared; /* A size that -1 does not stand for. */
} Resizing;

static int64_t resized(Mutator *mutator, const Resizing *resizing, int64_t size) {
    const int64_t largest = 1 << 20;
    if (size < 0 || size > largest || (resizing->some && one_in(mutator, 2)))
        return size;
    if (size == resizing->from || (resizing->from < 0 && size > 1 && size != resizing->spared))
        return resizing->to;
    if (resizing->multiples && resizing->from > 1 && size % resizing->from == 0)
        return size / resizing->from * resizing->to;
    return size;
}

static void resize_integers(Mutator *mutator, const Resizing *resizing, CaseStep *step) {
    static const char *const names[] = {
        "shape", "split",      "starts",    "ends",         "sizes",       "kernel_shape",
        "group", "num_groups", "num_heads", "kv_num_heads", "q_num_heads",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Integers list;
        bool changed = false;
        if (!step_read_integers(mutator->variant, step, names[i], &list))
            continue;
        for (int j = 0; j < list.count; j++) {
            int64_t old = list.items[j];
            list.items[j] = resized(mutator, resizing, old);
            changed |= list.items[j] != old;
        }
        if (changed)
            step_write_integers(mutator, step, names[i], &list);
    }
}

static bool resize(Mutator *mutator, const Resizing *resizing, bool integers_too) {
    TestCase *variant = mutator->variant;
    TestCase *old = test_case_copy(mutator->arena, variant);
    for (int i = 0; i < (int)old->items.count; i++) {
        const CaseShape *shape = &old->items.items[i].shape;
        for (int axis = 0; axis < shape->rank && item_is_data(old, i); axis++) {
            int64_t size = resized(mutator, resizing, shape->dims[axis]);
            if (size != shape->dims[axis] && !set_size(mutator, i, axis, size))
                return false;
        }
    }
    for (size_t i = 0; integers_too && i < variant->steps.count; i++)
        resize_integers(mutator, resizing, &variant->steps.items[i]);
    return true;
}

bool mutate_size_everywhere(Mutator *mutator) {
    Resizing resizing = {.from = pick_size(mutator)};
    resizing.to = one_in(mutator, 4) ? pick_size(mutator) : PICK(mutator, small_sizes);
    resizing.multiples = one_in(mutator, 3);
    resizing.some = one_in(mutator, 4);
    return resizing.from != resizing.to && resize(mutator, &resizing, !one_in(mutator, 4));
}

/* Where all sizes are equal, any axis can stand in for any other. */
bool mutate_square(Mutator *mutator) {
    Resizing resizing = {.from = -1};
    resizing.to = one_in(mutator, 2) ? pick_size(mutator) : 2 + (int64_t)pick_below(mutator, 3);
    return resizing.to > 1 && resize(mutator, &resizing, true);
}

/* Where all sizes are 1, any larger operand broadcasts the rest. */
bool mutate_unit_sizes(Mutator *mutator) {
    return resize(mutator, &(Resizing){.from = -1, .to = 1}, true);
}

/* The other axes may shrink to make room. */
bool mutate_to_size(Mutator *mutator) {
    int index = 0;
    int axis = -1 - (int)mutator->wanted_axis;
    for (; index < (int)mutator->variant->items.count; index++) {
        axis +=
            is_data_with_axes(mutator->variant, index) ? item_at(mutator, index)->shape.rank : 0;
        if (axis >= 0)
            break;
    }
    /* A window that long would take the square of the time. */
    if (axis < 0 || (mutator->wanted_size > 1 << 14 && item_at(mutator, index)->contents))
        return false;
    const CaseShape *shape = &item_at(mutator, index)->shape;
    Resizing resizing = {.from = shape->dims[axis], .to = mutator->wanted_size};
    if ((resizing.to > 1024 || one_in(mutator, 2)) && !one_in(mutator, 4) &&
        !resize(mutator, &(Resizing){.from = -1, .to = 1, .spared = resizing.from}, true))
        return false;
    return resizing.from > 1 && !one_in(mutator, 4) ? resize(mutator, &resizing, true)
                                                    : set_size(mutator, index, axis, resizing.to);
}

bool mutate_one_size(Mutator *mutator) {
    int index = pick_item(mutator, is_data_with_axes);
    if (index == NO_ITEM)
        return false;
    CaseShape *shape = &item_at(mutator, index)->shape;
    int axis = (int)pick_below(mutator, (size_t)shape->rank);
    int64_t size = one_in(mutator, 3) ? pick_size(mutator) : PICK(mutator, small_sizes);
    if (shape->declared[axis] > 0 && one_in(mutator, 3))
        shape->declared[axis] = DECLARED_UNKNOWN;
    return set_size(mutator, index, axis, one_in(mutator, 3) ? 1 : size);
}

/* An axis that comes or goes in every tensor of the highest rank. */
typedef struct AxisChange {
    bool adding;
    bool leading; /* Or else it is the last. */
    int64_t size;
    bool spares_constants; /* Weights often keep their rank. */
    bool spares_axes;      /* `axis` and `axes` keep their numbers. */
} AxisChange;

static void change_entry(Integers *list, const AxisChange *change, int start, int end,
                         int64_t entry) {
    if (change->adding)
        integers_insert(list, change->leading ? start : end, entry);
    else
        integers_remove(list, change->leading ? start : end - 1);
}

static void change_perm(Integers *perm, const AxisChange *change) {
    int64_t axis = change->leading ? 0 : perm->count - !change->adding;
    for (int i = perm->count - 1; !change->adding && i >= 0; i--)
        if (perm->items[i] == axis)
            integers_remove(perm, i);
    for (int i = 0; change->leading && i < perm->count; i++)
        perm->items[i] += change->adding ? 1 : -1;
    if (change->adding)
        integers_insert(perm, (int)axis, axis);
}

static void change_list(const char *name, Integers *list, const AxisChange *change) {
    int half = list->count / 2;
    if (name_in(name, " perm ")) {
        change_perm(list, change);
    } else if (name_in(name, " axis axes ")) {
        for (int i = 0; i < list->count; i++)
            if (change->leading && list->items[i] >= !change->adding &&
                list->items[i] < CASE_MAX_RANK)
                list->items[i] += change->adding ? 1 : -1;
    } else if (name_in(name, " pads ")) {
        change_entry(list, change, half, list->count, 0);
        change_entry(list, change, 0, half, 0);
    } else {
        int64_t entry = name_in(name, " output_padding ") ? 0 : 1;
        change_entry(list, change, 0, list->count,
                     name_in(name, " shape sizes kernel_shape ") ? change->size : entry);
    }
}

static void change_step(Mutator *mutator, CaseStep *step, const AxisChange *change) {
    static const char *const names[] = {"axis",      "axes",         "perm",          "shape",
                                        "sizes",     "repeats",      "pads",          "strides",
                                        "dilations", "kernel_shape", "output_padding"};
    for (size_t i = change->spares_axes ? 2 : 0; i < COUNT_OF(names); i++) {
        Integers list;
        if (step_read_integers(mutator->variant, step, names[i], &list)) {
            change_list(names[i], &list, change);
            step_write_integers(mutator, step, names[i], &list);
        }
    }
}

static int highest_rank(const TestCase *variant) {
    int highest = 0;
    for (int i = 0; i < (int)variant->items.count; i++)
        if (item_is_data(variant, i) && variant->items.items[i].shape.rank > highest)
            highest = variant->items.items[i].shape.rank;
    return highest;
}

static AxisChange pick_axis_change(Mutator *mutator, bool adding) {
    AxisChange change = {.adding = adding, .leading = !one_in(mutator, 3)};
    change.size = one_in(mutator, 2) ? pick_size(mutator) : 1 + (int64_t)pick_below(mutator, 3);
    change.spares_constants = change.leading && one_in(mutator, 2);
    change.spares_axes = one_in(mutator, 2);
    return change;
}

static bool change_rank(Mutator *mutator, const AxisChange *change) {
    TestCase *variant = mutator->variant;
    int highest = highest_rank(variant);
    if (highest == (change->adding ? CASE_MAX_RANK : 0))
        return false;
    for (int i = 0; i < (int)variant->items.count; i++) {
        CaseItem *item = item_at(mutator, i);
        CaseShape shape = item->shape;
        if (!item_is_data(variant, i) || shape.rank < highest ||
            (change->spares_constants && item->contents))
            continue;
        if (change->adding)
            insert_axis(&shape, change->leading ? 0 : highest, change->size);
        else
            remove_axis(&shape, change->leading ? 0 : highest - 1);
        if (!item_reshape(mutator, item, shape))
            return false;
    }
    FOR_EACH_STEP (step, variant)
        change_step(mutator, step, change);
    return true;
}

bool mutate_rank_everywhere(Mutator *mutator) {
    AxisChange change = pick_axis_change(mutator, one_in(mutator, 2));
    return change_rank(mutator, &change);
}

/* Most new axes have two elements, so that their order matters. */
bool mutate_to_rank(Mutator *mutator) {
    AxisChange change = pick_axis_change(mutator, true);
    if (one_in(mutator, 2) && !resize(mutator, &(Resizing){.from = -1, .to = 2}, true))
        return false;
    for (int rank = highest_rank(mutator->variant); rank < mutator->wanted_rank; rank++) {
        change.size = one_in(mutator, 8) ? 1 : 2;
        if (!change_rank(mutator, &change))
            return false;
    }
    return true;
}

bool mutate_one_rank(Mutator *mutator) {
    int index = pick_item(mutator, one_in(mutator, 8) ? NULL : item_is_data);
    if (index == NO_ITEM || !item_is_leaf(item_at(mutator, index)))
        return false;
    CaseShape shape = item_at(mutator, index)->shape;
    size_t way = pick_below(mutator, shape.rank > 0 ? 6 : 3);
    if (way == 0) {
        for (size_t added = 1 + pick_below(mutator, 4); added > 0; added--)
            insert_axis(&shape, 0, 1);
    } else if (way == 1) {
        insert_axis(&shape, 0, one_in(mutator, 2) ? pick_size(mutator) : 2);
    } else if (way == 2) {
        insert_axis(&shape, (int)pick_below(mutator, (size_t)shape.rank + 1), 1);
    } else if (way == 5) {
        for (int axis = shape.rank - 1; axis >= 0; axis--)
            if (shape.dims[axis] == 1)
                remove_axis(&shape, axis);
    } else {
        int rank = way == 3 ? shape.rank - 1 : (int)pick_below(mutator, (size_t)shape.rank);
        while (shape.rank > rank)
            remove_axis(&shape,
                        one_in(mutator, 2) ? 0 : (int)pick_below(mutator, (size_t)shape.rank));
    }
    return item_reshape(mutator, item_at(mutator, index), shape);
}

/* Something that the item is used with, or else any item. */
static int pick_neighbour(Mutator *mutator, int index) {
    int chosen = pick_item(mutator, NULL);
    size_t seen = 1;
    FOR_EACH_STEP (step, mutator->variant) {
        for (int j = 0; j < step->input_count; j++) {
            int other = j == 0 && step->input_count > 1 ? step->inputs[1] : step->inputs[0];
            other = one_in(mutator, 2) ? other : step->outputs[0];
            if (step->inputs[j] == index && other != NO_ITEM && pick_below(mutator, seen += 4) < 4)
                chosen = other;
        }
    }
    return chosen;
}

/* Gives a leaf a shape that broadcasts with a neighbour's. */
bool mutate_broadcast(Mutator *mutator) {
    int index = item_for_one_use(mutator, pick_item(mutator, item_is_data));
    if (index == NO_ITEM)
        return false;
    CaseShape shape = item_at(mutator, pick_neighbour(mutator, index))->shape;
    bool single = one_in(mutator, 3);
    int kept = (int)pick_below(mutator, (size_t)shape.rank + 1);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (single ? axis != kept : one_in(mutator, 3)) {
            shape.dims[axis] = 1;
            shape.declared[axis] = DECLARED_SIZE;
        } else if (shape.dims[axis] == 1 && shape.declared[axis] <= 0 && one_in(mutator, 2)) {
            shape.dims[axis] = 2;
        }
    }
    while (shape.rank > 0 && one_in(mutator, 2))
        remove_axis(&shape, 0);
    if (one_in(mutator, 5))
        insert_axis(&shape, 0, 1 + (int64_t)pick_below(mutator, 2));
    return item_reshape(mutator, item_at(mutator, index), shape);
}

static bool is_plain_input(const TestCase *variant, int index) {
    return variant->items.items[index].role == ROLE_INPUT;
}

static int unused_symbol(const TestCase *variant) {
    int highest = 0;
    FOR_EACH_ITEM (item, variant)
        for (int axis = 0; axis < item->shape.rank; axis++)
            if (item->shape.declared[axis] > highest)
                highest = item->shape.declared[axis];
    return highest + 1;
}

/* Changes what the inputs say of their shapes, and not the shapes themselves. */
bool mutate_declaration(Mutator *mutator) {
    int index = pick_item(mutator, is_plain_input);
    if (index == NO_ITEM)
        return false;
    CaseItem *chosen = item_at(mutator, index);
    if (chosen->shape.rank == 0 || one_in(mutator, 6)) {
        chosen->hides_rank = !chosen->hides_rank;
        return true;
    }
    int axis = (int)pick_below(mutator, (size_t)chosen->shape.rank);
    int symbol = unused_symbol(mutator->variant);
    const int declarations[] = {symbol, symbol, DECLARED_UNKNOWN, DECLARED_SIZE};
    int declared = PICK(mutator, declarations);
    bool everywhere = one_in(mutator, 2);
    chosen->shape.declared[axis] = declared;
    for (int i = 0; everywhere && i < (int)mutator->variant->items.count; i++) {
        CaseShape *shape = &item_at(mutator, i)->shape;
        for (int j = 0; j < shape->rank && is_plain_input(mutator->variant, i); j++)
            if (shape->dims[j] == chosen->shape.dims[axis])
                shape->declared[j] = declared;
    }
    return !one_in(mutator, 2) || mutate_open_sizes(mutator);
}

/* The engine declines what it can prove invalid, and now it can prove little. */
bool mutate_open_everything(Mutator *mutator) {
    bool named = one_in(mutator, 2);
    int hidden = one_in(mutator, 3) ? pick_item(mutator, is_plain_input) : NO_ITEM;
    if (hidden != NO_ITEM) {
        item_at(mutator, hidden)->hides_rank = true;
        return true;
    }
    for (int i = 0; i < (int)mutator->variant->items.count; i++) {
        CaseShape *shape = &item_at(mutator, i)->shape;
        for (int axis = 0; axis < shape->rank && is_plain_input(mutator->variant, i); axis++)
            shape->declared[axis] = named ? (int)shape->dims[axis] : DECLARED_UNKNOWN;
    }
    return true;
}

/* Runs the same model at other sizes. */
bool mutate_open_sizes(Mutator *mutator) {
    bool changed = false;
    for (int i = 0; i < (int)mutator->variant->items.count; i++) {
        CaseItem *item = item_at(mutator, i);
        if (item->role != ROLE_INPUT || item->contents)
            continue;
        if (item->hides_rank && one_in(mutator, 2)) {
            item->shape = (CaseShape){.rank = (int)pick_below(mutator, 5)};
            for (int axis = 0; axis < item->shape.rank; axis++)
                item->shape.dims[axis] = 2 + (int64_t)pick_below(mutator, 3);
            changed = true;
        }
        for (int axis = 0; axis < item->shape.rank; axis++) {
            int64_t size = one_in(mutator, 3) ? pick_size(mutator) : PICK(mutator, small_sizes);
            if ((item->hides_rank || item->shape.declared[axis]) && one_in(mutator, 2))
                changed |= set_size(mutator, i, axis, size);
        }
    }
    return changed;
}

bool mutate_repair(Mutator *mutator, size_t step) {
    const CaseStep *invalid = &mutator->variant->steps.items[step];
    int index = invalid->input_count > 0
                    ? invalid->inputs[pick_below(mutator, (size_t)invalid->input_count)]
                    : NO_ITEM;
    if (index == NO_ITEM || !is_data_with_axes(mutator->variant, index))
        index = pick_item(mutator, is_data_with_axes);
    if (index == NO_ITEM)
        return false;
    CaseShape shape = item_at(mutator, index)->shape;
    int axis = (int)pick_below(mutator, (size_t)shape.rank);
    int64_t size = shape.dims[axis];
    if (shape.rank > 1 && one_in(mutator, 4)) {
        int other = (axis + 1) % shape.rank;
        return set_size(mutator, index, axis, shape.dims[other]) &&
               set_size(mutator, index, other, size);
    }
    const int64_t guesses[] = {1, size / 2, size * 2};
    size = one_in(mutator, 3) ? PICK(mutator, guesses) : pick_size(mutator);
    return size > 0 && set_size(mutator, index, axis, size);
}
