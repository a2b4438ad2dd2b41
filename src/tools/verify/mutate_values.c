/* Varying the contents of constants, and element types. */
#include "tools/verify/mutate.h"

#include "tools/runtime/data.h"

#include <math.h>
#include <string.h>

static bool has_numbers(const TestCase *variant, int index) {
    const CaseItem *item = &variant->items.items[index];
    return item->contents && item->contents->count > 0 && item->dtype != DTYPE_STRING &&
           item_is_data(variant, index);
}

/* Turns `x` into `x * scale + offset`. */
typedef struct ConstantChange {
    double scale;
    double offset;
} ConstantChange;

static ConstantChange pick_change(Mutator *mutator, DType dtype) {
    static const ConstantChange floats[] = {
        {0, 0},   {0, 1},    {0, -1},   {0, 0.5},  {0, 2},     {0, -3},   {-1, 0},   {-1, 0},
        {2, 0},   {0.5, 0},  {10, 0},   {1e3, 0},  {1e-3, 0},  {1, 1},    {1, -1},   {1, 10},
        {1, -10}, {1, 1e-9}, {1, 1e-6}, {1, 5e-4}, {1.005, 0}, {0.97, 0}, {0, 1e-9}, {0, 1e4},
    };
    static const ConstantChange integers[] = {{0, 0},  {0, 1}, {0, -1}, {0, 2},  {0, 3}, {-1, 0},
                                              {-1, 0}, {1, 1}, {1, -1}, {1, 10}, {2, 0}};
    const Vocabulary *vocabulary = mutator->vocabulary;
    if (dtype == DTYPE_BOOL)
        return (ConstantChange){-1, 1};
    if (vocabulary->numbers.count > 0 && one_in(mutator, 6))
        return (ConstantChange){0, PICK_FROM(mutator, vocabulary->numbers)};
    if (dtype_is_float(dtype))
        return PICK(mutator, floats);
    if (dtype_bits(dtype) <= 16 && one_in(mutator, 3)) {
        int64_t low;
        int64_t high;
        dtype_integer_range(dtype, &low, &high);
        const int64_t ends[] = {low, high, (low + high + 1) / 2};
        return (ConstantChange){0, (double)PICK(mutator, ends)};
    }
    return one_in(mutator, 6) ? (ConstantChange){0, (double)pick_size(mutator)}
                              : PICK(mutator, integers);
}

bool mutate_constant(Mutator *mutator) {
    int index = item_for_one_use(mutator, pick_item(mutator, has_numbers));
    if (index == NO_ITEM)
        return false;
    Tensor *contents = item_edit_contents(mutator, item_at(mutator, index));
    ConstantChange change = pick_change(mutator, contents->dtype);
    bool all = !one_in(mutator, 3);
    bool fresh = one_in(mutator, 10);
    size_t position = pick_below(mutator, contents->count);
    for (size_t i = 0; i < contents->count; i++) {
        double scaled = change.scale == 0 ? 0 : tensor_float(contents, i) * change.scale;
        if (fresh)
            data_set_nearest(contents, i, round(200 * random_normal(&mutator->random)) / 100);
        else if (all || i == position)
            data_set_nearest(contents, i, scaled + change.offset);
    }
    return true;
}

bool mutate_to_number(Mutator *mutator) {
    const Vocabulary *vocabulary = mutator->vocabulary;
    bool is_limit = vocabulary->numbers.count == 0 || one_in(mutator, 4);
    double number = is_limit ? 0 : PICK_FROM(mutator, vocabulary->numbers);
    if (!is_limit && one_in(mutator, 3))
        return mutate_attribute_to(mutator, number);
    int index = item_for_one_use(mutator, pick_item(mutator, has_numbers));
    if (index == NO_ITEM)
        return false;
    Tensor *contents = item_edit_contents(mutator, item_at(mutator, index));
    size_t position = pick_below(mutator, contents->count);
    if (is_limit)
        element_set_to_limit(&mutator->random, contents, position);
    else
        data_set_nearest(contents, position,
                         number_near(&mutator->random, contents->dtype, number));
    for (size_t i = 0, all = one_in(mutator, 2); all && i < contents->count; i++)
        tensor_set_bits(contents, i, tensor_bits(contents, position));
    return true;
}

static void copy_numbers(Tensor *to, const Tensor *from, double scale) {
    for (size_t i = 0; i < to->count; i++)
        data_set_nearest(to, i, 0.0 + scale * tensor_float(from, i % from->count));
}

/* Swaps two constants, makes them equal or opposite, or changes alike all that are equal. */
bool mutate_constant_pair(Mutator *mutator) {
    int first = pick_item(mutator, has_numbers);
    int second = pick_item(mutator, has_numbers);
    if (first == second)
        return false;
    CaseItem *a = item_at(mutator, first);
    CaseItem *b = item_at(mutator, second);
    const Tensor *old = a->contents;
    if (a->dtype != b->dtype)
        return false;
    if (!tensor_equal(old, b->contents)) {
        copy_numbers(item_new_contents(mutator, a), b->contents, one_in(mutator, 4) ? -1 : 1);
        if (one_in(mutator, 2))
            copy_numbers(item_new_contents(mutator, b), old, 1);
        return true;
    }
    ConstantChange change = pick_change(mutator, a->dtype);
    Tensor *contents = item_new_contents(mutator, a);
    for (size_t i = 0; i < old->count; i++)
        data_set_nearest(contents, i,
                         (change.scale ? tensor_float(old, i) * change.scale : 0) + change.offset);
    for (int i = 0; i < (int)mutator->variant->items.count; i++)
        if (has_numbers(mutator->variant, i) && tensor_equal(item_at(mutator, i)->contents, old))
            item_at(mutator, i)->contents = contents;
    return true;
}

/* Makes a constant easier to read. */
bool mutate_round_constant(Mutator *mutator) {
    int index = pick_item(mutator, has_numbers);
    if (index == NO_ITEM)
        return false;
    Tensor *contents = item_edit_contents(mutator, item_at(mutator, index));
    size_t way = pick_below(mutator, 4);
    for (size_t i = 0; i < contents->count; i++) {
        double number = tensor_float(contents, i);
        const double rounded[] = {1, 2, ceil(number), round(number * 10) / 10};
        data_set_nearest(contents, i, rounded[way] + 0.0); /* No negative zero. */
    }
    return true;
}

/* Raises every constant alike, which keeps their order. */
bool mutate_to_positive(Mutator *mutator) {
    const TestCase *variant = mutator->variant;
    double least = 1;
    for (int i = 0; i < (int)variant->items.count; i++)
        for (size_t j = 0; has_numbers(variant, i) && j < item_at(mutator, i)->contents->count; j++)
            least = fmin(least, tensor_float(item_at(mutator, i)->contents, j));
    for (int i = 0; least <= 0 && i < (int)variant->items.count; i++) {
        Tensor *contents =
            has_numbers(variant, i) ? item_edit_contents(mutator, item_at(mutator, i)) : NULL;
        for (size_t j = 0; contents && j < contents->count; j++)
            data_set_nearest(contents, j, tensor_float(contents, j) + 1 - least);
    }
    return least <= 0;
}

static bool is_leaf(const TestCase *variant, int index) {
    return item_is_leaf(&variant->items.items[index]);
}

/* A constant that becomes an input keeps its contents, as what it is usually given. */
static bool make_constant(Mutator *mutator, CaseItem *item) {
    if (item->dtype == DTYPE_STRING || item->bounded)
        return false;
    item->role = ROLE_CONSTANT;
    item->hides_rank = false;
    memset(item->shape.declared, 0, sizeof item->shape.declared);
    if (!item->contents) {
        Tensor *contents = item_new_contents(mutator, item);
        for (size_t i = 0; i < contents->count; i++)
            data_set_nearest(contents, i, (double)random_between(&mutator->random, -16, 16) / 4);
    }
    return true;
}

bool mutate_constness(Mutator *mutator) {
    int index = pick_item(mutator, is_leaf);
    if (index == NO_ITEM)
        return false;
    CaseItem *item = item_at(mutator, index);
    if (item->role != ROLE_CONSTANT)
        return make_constant(mutator, item);
    item->role = ROLE_INPUT;
    return true;
}

static bool is_first_operand(const TestCase *variant, int index) {
    FOR_EACH_STEP (step, variant)
        if (step->input_count > 0 && step->inputs[0] == index)
            return true;
    return false;
}

bool mutate_freeze_weights(Mutator *mutator) {
    bool changed = false;
    for (int i = 0; i < (int)mutator->variant->items.count; i++)
        if (item_at(mutator, i)->role == ROLE_INPUT && !is_first_operand(mutator->variant, i))
            changed |= make_constant(mutator, item_at(mutator, i));
    return changed;
}

static Tensor *convert(Mutator *mutator, const Tensor *old, DType dtype) {
    Tensor *tensor = data_new_tensor(mutator->arena, dtype, old->rank, old->dims);
    /* Random weights would round mostly to zero. */
    bool spread = !dtype_is_float(dtype) && dtype_is_float(old->dtype) && !tensor_is_uniform(old);
    if (old->count > 0)
        copy_numbers(tensor, old, spread ? 3 : 1);
    return tensor;
}

static void retype_attrs(Mutator *mutator, CaseStep *step, DType from, DType to) {
    for (size_t i = 0; i < step->signature->attr_count; i++) {
        const AttrSpec *spec = &step->signature->attrs[i];
        const Attr *old = step_find_attr(step, spec->name);
        Attr attr = old ? *old : (Attr){0};
        if (attr.kind == ATTR_TENSOR && attr.tensor->dtype == from)
            attr.tensor = convert(mutator, attr.tensor, to);
        else if (attr.kind == ATTR_INT && spec->holds_dtype && attr.i == from)
            attr.i = to;
        else
            continue;
        step_set_attr(mutator->arena, step, attr);
    }
}

/* Whether a step takes it as a setting that can't have that type, as Resize takes its scales. */
static bool is_bound_to_type(const TestCase *variant, int index, DType dtype) {
    FOR_EACH_STEP (step, variant) {
        for (int i = 1; i < step->input_count; i++) {
            const Formal *formal = signature_input(step->signature, (size_t)i);
            if (step->inputs[i] == index && formal && formal->constraint >= 0 &&
                !(step->signature->constraints[formal->constraint].tensors >> dtype & 1))
                return true;
        }
    }
    return false;
}

static void retype_item(Mutator *mutator, CaseItem *item, DType to) {
    item->dtype = to;
    item->contents = item->contents ? convert(mutator, item->contents, to) : NULL;
}

void mutate_retype(Mutator *mutator, DType from, DType to) {
    TestCase *variant = mutator->variant;
    for (int i = 0; from != DTYPE_STRING && i < (int)variant->items.count; i++)
        if (item_at(mutator, i)->dtype == from && item_is_data(variant, i) &&
            !is_bound_to_type(variant, i, to))
            retype_item(mutator, item_at(mutator, i), to);
    FOR_EACH_STEP (step, variant)
        retype_attrs(mutator, step, from, to);
}

bool mutate_to_float(Mutator *mutator) {
    int index = pick_item(mutator, item_is_data);
    if (index != NO_ITEM)
        mutate_retype(mutator, item_at(mutator, index)->dtype, DTYPE_FLOAT);
    return index != NO_ITEM;
}

bool mutate_dtype(Mutator *mutator) {
    TestCase *variant = mutator->variant;
    int chosen = item_for_one_use(mutator, pick_item(mutator, item_is_data));
    if (chosen == NO_ITEM)
        return false;
    DType from = item_at(mutator, chosen)->dtype;
    DType to = mutator->wanted_dtype ? mutator->wanted_dtype : pick_dtype(mutator);
    if (from == to || from == DTYPE_STRING)
        return false;
    bool everywhere = mutator->wanted_dtype || !one_in(mutator, 4);
    for (int i = 0; i < (int)variant->items.count; i++)
        if (item_at(mutator, i)->dtype == from && item_is_data(variant, i) &&
            !is_bound_to_type(variant, i, to) && (everywhere || i == chosen || one_in(mutator, 3)))
            retype_item(mutator, item_at(mutator, i), to);
    bool attrs_too = !one_in(mutator, 3);
    for (size_t i = 0; attrs_too && i < variant->steps.count; i++)
        retype_attrs(mutator, &variant->steps.items[i], from, to);
    return true;
}
