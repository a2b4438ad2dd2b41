/* Copying, editing and hashing sketches. */
#include "tools/verify/sketch.h"

#include <string.h>

/* Far past any size worth running, and far from overflow. */
#define SIZE_CEILING (INT64_C(1) << 30)

int64_t shape_size(const Shape *shape) {
    int64_t size = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        size *= shape->dims[axis] < SIZE_CEILING ? shape->dims[axis] : SIZE_CEILING;
        size = size < SIZE_CEILING ? size : SIZE_CEILING;
    }
    return size;
}

#define COPY_VECTOR(arena, vector)                                                                \
    ((vector).items = arena_copy(arena, (vector).items, (vector).count * sizeof *(vector).items), \
     (vector).capacity = (vector).count)

Sketch *sketch_copy(Arena *arena, const Sketch *sketch) {
    Sketch *copy = arena_copy(arena, sketch, sizeof *sketch);
    COPY_VECTOR(arena, copy->items);
    COPY_VECTOR(arena, copy->steps);
    COPY_VECTOR(arena, copy->outputs);
    return copy;
}

static bool has_name(const Sketch *sketch, const char *name) {
    for (size_t i = 0; i < sketch->items.count; i++)
        if (strcmp(sketch->items.items[i].name, name) == 0)
            return true;
    return false;
}

int sketch_add_item(Arena *arena, Sketch *sketch, Item item, const char *stem) {
    item.name = stem;
    for (int number = 2; has_name(sketch, item.name); number++)
        item.name = arena_printf(arena, "%s%d", stem, number);
    ARENA_PUSH(arena, &sketch->items, item);
    return (int)sketch->items.count - 1;
}

static void mark(bool *needed, const int *operands, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (operands[i] != NO_ITEM)
            needed[operands[i]] = true;
}

static void renumber(const int *numbers, int *operands, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (operands[i] != NO_ITEM)
            operands[i] = numbers[operands[i]];
}

static void prune_steps(Sketch *sketch, bool *needed) {
    Step *steps = sketch->steps.items;
    for (size_t i = sketch->steps.count; i-- > 0;) {
        bool live = false;
        for (int j = 0; j < steps[i].output_count; j++)
            live |= steps[i].outputs[j] != NO_ITEM && needed[steps[i].outputs[j]];
        if (live) {
            mark(needed, steps[i].inputs, (size_t)steps[i].input_count);
            mark(needed, steps[i].outputs, (size_t)steps[i].output_count);
        } else {
            memmove(&steps[i], &steps[i + 1], (--sketch->steps.count - i) * sizeof *steps);
        }
    }
}

void sketch_prune(Arena *arena, Sketch *sketch) {
    bool *needed = NEW_ARRAY(arena, bool, sketch->items.count);
    int *numbers = NEW_ARRAY(arena, int, sketch->items.count);
    mark(needed, sketch->outputs.items, sketch->outputs.count);
    prune_steps(sketch, needed);
    size_t kept = 0;
    for (size_t i = 0; i < sketch->items.count; i++) {
        numbers[i] = (int)kept;
        if (needed[i])
            sketch->items.items[kept++] = sketch->items.items[i];
    }
    sketch->items.count = kept;
    renumber(numbers, sketch->outputs.items, sketch->outputs.count);
    for (size_t i = 0; i < sketch->steps.count; i++) {
        Step *step = &sketch->steps.items[i];
        renumber(numbers, step->inputs, (size_t)step->input_count);
        renumber(numbers, step->outputs, (size_t)step->output_count);
    }
}

static uint64_t hash_text(const char *text, uint64_t hash) {
    return hash_bytes(text, strlen(text), hash);
}

static uint64_t hash_leaf(const Item *item, uint64_t hash) {
    size_t rank = (size_t)item->shape.rank;
    hash = hash_mix(hash_mix(hash_mix(hash, item->role), item->dtype), item->hides_rank);
    hash = hash_bytes(item->shape.dims, rank * sizeof(int64_t), hash);
    hash = hash_bytes(item->shape.declared, rank * sizeof(int), hash);
    return item->contents ? hash_mix(hash, tensor_full_hash(item->contents)) : hash;
}

static uint64_t hash_step(const Step *step, uint64_t hash) {
    hash = hash_mix(hash, step->signature->op);
    hash = hash_bytes(step->inputs, (size_t)step->input_count * sizeof(int), hash);
    hash = hash_bytes(step->outputs, (size_t)step->output_count * sizeof(int), hash);
    uint64_t attrs = 0; /* In any order. */
    for (int i = 0; i < step->attr_count; i++)
        attrs += hash_text(step->attrs[i].name, attr_hash(&step->attrs[i]));
    return hash_mix(hash, attrs);
}

uint64_t sketch_hash(const Sketch *sketch) {
    /* Variants of two tests are the same only if both run just the rule, as it is. */
    const Decl *test = sketch->test;
    bool is_special = test->test.with.count > 0 || test->test.settings.count > 0;
    uint64_t hash = hash_text(is_special ? test->name : "", (uint64_t)sketch->opset);
    for (size_t i = 0; i < sketch->items.count; i++)
        if (item_is_leaf(&sketch->items.items[i]))
            hash = hash_leaf(&sketch->items.items[i], hash);
    for (size_t i = 0; i < sketch->steps.count; i++)
        hash = hash_step(&sketch->steps.items[i], hash);
    return hash_bytes(sketch->outputs.items, sketch->outputs.count * sizeof(int), hash);
}

const Attr *step_find_attr(const Step *step, const char *name) {
    for (int i = 0; i < step->attr_count; i++)
        if (strcmp(step->attrs[i].name, name) == 0)
            return &step->attrs[i];
    return NULL;
}

static void replace_attr(Arena *arena, Step *step, const char *name, const Attr *replacement) {
    Attr *attrs = NEW_ARRAY(arena, Attr, (size_t)step->attr_count + 1);
    int count = 0;
    for (int i = 0; i < step->attr_count; i++)
        if (strcmp(step->attrs[i].name, name) != 0)
            attrs[count++] = step->attrs[i];
    if (replacement)
        attrs[count++] = *replacement;
    step->attrs = attrs;
    step->attr_count = count;
}

void step_set_attr(Arena *arena, Step *step, Attr attr) {
    replace_attr(arena, step, attr.name, &attr);
}

void step_drop_attr(Arena *arena, Step *step, const char *name) {
    replace_attr(arena, step, name, NULL);
}
