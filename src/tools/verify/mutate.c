/* What mutations share: random choices, and small edits of items and steps. */
#include "tools/verify/mutate.h"

#include "tools/runtime/data.h"

#include <math.h>
#include <string.h>

/* No mutation grows a leaf past this many elements, unless a long axis is wanted. */
#define LEAF_LIMIT 4096

size_t pick_below(Mutator *mutator, size_t count) {
    return (size_t)random_between(&mutator->random, 0, (int64_t)count - 1);
}

bool one_in(Mutator *mutator, size_t count) {
    return pick_below(mutator, count) == 0;
}

int pick_item(Mutator *mutator, bool (*accepts)(const TestCase *, int)) {
    int chosen = NO_ITEM;
    size_t seen = 0;
    for (int i = 0; i < (int)mutator->variant->items.count; i++)
        if ((!accepts || accepts(mutator->variant, i)) && one_in(mutator, ++seen))
            chosen = i;
    return chosen;
}

CaseStep *pick_step(Mutator *mutator) {
    return mutator->variant->steps.count ? &PICK_FROM(mutator, mutator->variant->steps) : NULL;
}

static bool has_axes(const TestCase *variant, int index) {
    const CaseItem *item = &variant->items.items[index];
    return item->shape.rank > 0 && (!item_is_leaf(item) || item_is_data(variant, index));
}

int64_t pick_size(Mutator *mutator) {
    int index = pick_item(mutator, has_axes);
    if (index == NO_ITEM)
        return 2;
    const CaseShape *shape = &item_at(mutator, index)->shape;
    return shape->dims[pick_below(mutator, (size_t)shape->rank)];
}

DType pick_dtype(Mutator *mutator) {
    static const DType dtypes[] = {
        DTYPE_FLOAT, DTYPE_FLOAT,  DTYPE_FLOAT16, DTYPE_FLOAT16, DTYPE_DOUBLE, DTYPE_DOUBLE,
        DTYPE_INT32, DTYPE_INT32,  DTYPE_INT64,   DTYPE_INT64,   DTYPE_INT8,   DTYPE_UINT8,
        DTYPE_INT16, DTYPE_UINT16, DTYPE_UINT32,  DTYPE_UINT64,  DTYPE_BOOL,   DTYPE_BFLOAT16,
    };
    return PICK(mutator, dtypes);
}

void note_target(Mutator *mutator, const CaseStep *step, const char *name) {
    mutator->target =
        hash_bytes(name, strlen(name), (uint64_t)(step - mutator->variant->steps.items));
}

bool name_in(const char *name, const char *names) {
    size_t size = strlen(name);
    for (const char *at = size ? strstr(names, name) : NULL; at; at = strstr(at + 1, name))
        if (at > names && at[-1] == ' ' && at[size] == ' ')
            return true;
    return false;
}

bool item_is_data(const TestCase *variant, int index) {
    const CaseItem *item = &variant->items.items[index];
    if (!item_is_leaf(item) || !item->contents || item->dtype != DTYPE_INT64 ||
        item->shape.rank > 1)
        return item_is_leaf(item);
    FOR_EACH_STEP (step, variant) {
        for (int j = 0; j < step->input_count; j++) {
            const Formal *formal = signature_input(step->signature, (size_t)j);
            if (step->inputs[j] == index && formal &&
                name_in(formal->name, " shape axes starts ends steps pads split repeats sizes K "))
                return false;
        }
    }
    return true;
}

DType test_case_note_types(TestCase *variant) {
    DType main = DTYPE_UNKNOWN;
    for (int i = 0; i < (int)variant->items.count; i++) {
        DType dtype = variant->items.items[i].dtype;
        if (item_is_data(variant, i) && (!main || (dtype_is_float(dtype) && !dtype_is_float(main))))
            main = dtype;
    }
    for (int i = 0; i < (int)variant->items.count; i++) {
        CaseItem *item = &variant->items.items[i];
        item->has_main_type = item->dtype == main && item_is_data(variant, i);
        variant->fixed_types |= (uint64_t)(item->dtype != main) << item->dtype;
    }
    return main;
}

bool test_case_has_types(const TestCase *variant, uint64_t types) {
    /* Comparisons give the one, and shapes and axes have the other. */
    uint64_t others =
        variant->fixed_types | 1 << DTYPE_BOOL | 1 << DTYPE_INT64 | 1 << DTYPE_UNKNOWN;
    FOR_EACH_ITEM (item, variant)
        if (types && !((item->has_main_type ? types : types | others) >> item->dtype & 1))
            return false;
    return true;
}

Tensor *item_new_contents(Mutator *mutator, CaseItem *item) {
    item->contents =
        data_new_tensor(mutator->arena, item->dtype, item->shape.rank, item->shape.dims);
    return item->contents;
}

Tensor *item_edit_contents(Mutator *mutator, CaseItem *item) {
    const Tensor *old = item->contents;
    Tensor *copy = item_new_contents(mutator, item);
    if (old->size > 0)
        memcpy(tensor_payload(copy), tensor_data(old), old->size);
    return copy;
}

/* New elements keep the signs and scale of the old, which may be what lets the model run. */
static void resample(Mutator *mutator, CaseItem *item) {
    const Tensor *old = item->contents;
    Tensor *contents = item_new_contents(mutator, item);
    if (old->count == contents->count && old->count > 0) {
        memcpy(tensor_payload(contents), tensor_data(old), old->size);
        return;
    }
    bool varied = old->count > 0 && (!tensor_is_uniform(old) || one_in(mutator, 2));
    for (size_t i = 0; i < contents->count; i++) {
        double number = old->count ? tensor_float(old, pick_below(mutator, old->count)) : 1;
        if (varied && dtype_is_float(item->dtype))
            number *= (double)(4 + pick_below(mutator, 9)) / 8;
        else if (varied && old->count == 1)
            number += (double)pick_below(mutator, 3);
        data_set_nearest(contents, i, number);
    }
}

bool item_reshape(Mutator *mutator, CaseItem *item, CaseShape shape) {
    int64_t size = shape_size(&shape);
    if ((size > LEAF_LIMIT + 4 * mutator->wanted_size && size > shape_size(&item->shape)) ||
        (item->contents && item->dtype == DTYPE_STRING))
        return false;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] < 0 || (size == 0 && shape.dims[axis] > LEAF_LIMIT))
            return false;
    if (item->role != ROLE_INPUT)
        memset(shape.declared, 0, sizeof shape.declared);
    item->shape = shape;
    if (item->contents)
        resample(mutator, item);
    return true;
}

int item_for_one_use(Mutator *mutator, int index) {
    TestCase *variant = mutator->variant;
    int *chosen = NULL;
    size_t uses = 0;
    FOR_EACH_STEP (step, variant)
        for (int j = 0; j < step->input_count; j++)
            if (step->inputs[j] == index && one_in(mutator, ++uses))
                chosen = &step->inputs[j];
    if (index == NO_ITEM || !chosen || uses < 2 || !item_at(mutator, index)->contents ||
        one_in(mutator, 2))
        return index;
    *chosen = test_case_add_item(mutator->arena, variant, *item_at(mutator, index), "c");
    return *chosen;
}

void step_set_input(CaseStep *step, int position, int item) {
    while (step->input_count <= position)
        step->inputs[step->input_count++] = NO_ITEM;
    step->inputs[position] = item;
    while (step->input_count > 0 && step->inputs[step->input_count - 1] == NO_ITEM)
        step->input_count--;
}

static int input_position(const CaseStep *step, const char *name) {
    for (int i = 0; i < (int)step->signature->input_count && i < CASE_MAX_OPERANDS; i++)
        if (strcmp(step->signature->inputs[i].name, name) == 0)
            return i;
    return -1;
}

bool step_read_integers(const TestCase *variant, const CaseStep *step, const char *name,
                        Integers *list) {
    const Attr *attr = step_find_attr(step, name);
    int position = input_position(step, name);
    *list = (Integers){0};
    if (attr && attr->kind == ATTR_INT) {
        integers_insert(list, 0, attr->i);
        return true;
    }
    if (attr && attr->kind == ATTR_INTS && attr->count <= COUNT_OF(list->items)) {
        for (size_t i = 0; i < attr->count; i++)
            integers_insert(list, list->count, attr->ints[i]);
        return true;
    }
    if (step_input(step, position) == NO_ITEM)
        return false;
    const Tensor *contents = variant->items.items[step->inputs[position]].contents;
    if (!contents || !dtype_is_integer(contents->dtype) || contents->rank > 1 ||
        contents->count > COUNT_OF(list->items))
        return false;
    for (size_t i = 0; i < contents->count; i++)
        integers_insert(list, list->count, tensor_int(contents, i));
    return true;
}

/* The constant is a new one, since other steps may read the old. */
static void write_input(Mutator *mutator, CaseStep *step, int position, const Integers *list) {
    int old = step_input(step, position);
    CaseItem item = {.role = ROLE_CONSTANT, .dtype = DTYPE_INT64, .shape = {1, {list->count}, {0}}};
    if (old != NO_ITEM && item_at(mutator, old)->contents) {
        item.role = item_at(mutator, old)->role;
        item.dtype = item_at(mutator, old)->dtype;
        item.shape.rank = item_at(mutator, old)->shape.rank > 0 || list->count != 1;
    }
    Tensor *contents = item_new_contents(mutator, &item);
    for (int i = 0; i < list->count; i++)
        tensor_set_int(contents, (size_t)i, list->items[i]);
    step_set_input(step, position, test_case_add_item(mutator->arena, mutator->variant, item, "c"));
}

void step_write_integers(Mutator *mutator, CaseStep *step, const char *name, const Integers *list) {
    int position = signature_attr(step->signature, name);
    if (position < 0) {
        if (input_position(step, name) >= 0)
            write_input(mutator, step, input_position(step, name), list);
        return;
    }
    Attr attr = {.name = name, .kind = step->signature->attrs[position].kind};
    if (attr.kind == ATTR_INT) {
        attr.i = list->items[0];
    } else {
        attr.count = (uint32_t)list->count;
        attr.ints = arena_copy(mutator->arena, list->items, attr.count * sizeof(int64_t));
    }
    if (attr.kind == ATTR_INT || attr.kind == ATTR_INTS)
        step_set_attr(mutator->arena, step, attr);
}

void integers_insert(Integers *list, int position, int64_t number) {
    if (position < 0 || position > list->count || list->count == (int)COUNT_OF(list->items))
        return;
    for (int i = list->count++; i > position; i--)
        list->items[i] = list->items[i - 1];
    list->items[position] = number;
}

void integers_remove(Integers *list, int position) {
    if (position < 0 || position >= list->count)
        return;
    list->count--;
    for (int i = position; i < list->count; i++)
        list->items[i] = list->items[i + 1];
}
