/* Copying, editing and hashing test cases. */
#include "tools/verify/test_case.h"

#include <string.h>

/* Far past any size worth running, and far from overflow. */
#define SIZE_CEILING (INT64_C(1) << 30)

int64_t shape_size(const CaseShape *shape) {
    int64_t size = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        size *= shape->dims[axis] < SIZE_CEILING ? shape->dims[axis] : SIZE_CEILING;
        size = size < SIZE_CEILING ? size : SIZE_CEILING;
    }
    return size;
}

int64_t test_case_size(const TestCase *variant) {
    int64_t count = 0;
    FOR_EACH_ITEM (item, variant)
        count += shape_size(&item->shape);
    return count;
}

#define COPY_VECTOR(arena, vector)                                                                \
    ((vector).items = arena_copy(arena, (vector).items, (vector).count * sizeof *(vector).items), \
     (vector).capacity = (vector).count)

TestCase *test_case_copy(Arena *arena, const TestCase *variant) {
    TestCase *copy = arena_copy(arena, variant, sizeof *variant);
    COPY_VECTOR(arena, copy->items);
    COPY_VECTOR(arena, copy->steps);
    COPY_VECTOR(arena, copy->outputs);
    return copy;
}

static bool has_name(const TestCase *variant, const char *name) {
    FOR_EACH_ITEM (item, variant)
        if (strcmp(item->name, name) == 0)
            return true;
    return false;
}

int test_case_add_item(Arena *arena, TestCase *variant, CaseItem item, const char *stem) {
    item.name = stem;
    for (int number = 2; has_name(variant, item.name); number++)
        item.name = arena_printf(arena, "%s%d", stem, number);
    ARENA_PUSH(arena, &variant->items, item);
    return (int)variant->items.count - 1;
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

static void prune_steps(TestCase *variant, bool *needed) {
    CaseStep *steps = variant->steps.items;
    for (size_t i = variant->steps.count; i-- > 0;) {
        bool live = false;
        for (int j = 0; j < steps[i].output_count; j++)
            live |= steps[i].outputs[j] != NO_ITEM && needed[steps[i].outputs[j]];
        if (live) {
            mark(needed, steps[i].inputs, (size_t)steps[i].input_count);
            mark(needed, steps[i].outputs, (size_t)steps[i].output_count);
        } else {
            memmove(&steps[i], &steps[i + 1], (--variant->steps.count - i) * sizeof *steps);
        }
    }
}

void test_case_prune(Arena *arena, TestCase *variant) {
    bool *needed = NEW_ARRAY(arena, bool, variant->items.count);
    int *numbers = NEW_ARRAY(arena, int, variant->items.count);
    mark(needed, variant->outputs.items, variant->outputs.count);
    prune_steps(variant, needed);
    size_t kept = 0;
    for (size_t i = 0; i < variant->items.count; i++) {
        numbers[i] = (int)kept;
        if (needed[i])
            variant->items.items[kept++] = variant->items.items[i];
    }
    variant->items.count = kept;
    renumber(numbers, variant->outputs.items, variant->outputs.count);
    FOR_EACH_STEP (step, variant) {
        renumber(numbers, step->inputs, (size_t)step->input_count);
        renumber(numbers, step->outputs, (size_t)step->output_count);
    }
}

static uint64_t hash_text(const char *text, uint64_t hash) {
    return hash_bytes(text, strlen(text), hash);
}

static uint64_t hash_leaf(const CaseItem *item, uint64_t hash) {
    size_t rank = (size_t)item->shape.rank;
    hash = hash_mix(hash_mix(hash_mix(hash, item->role), item->dtype), item->hides_rank);
    hash = hash_bytes(item->shape.dims, rank * sizeof(int64_t), hash);
    hash = hash_bytes(item->shape.declared, rank * sizeof(int), hash);
    return item->contents ? hash_mix(hash, tensor_full_hash(item->contents)) : hash;
}

static uint64_t hash_step(const CaseStep *step, uint64_t hash) {
    hash = hash_mix(hash, step->signature->op);
    hash = hash_bytes(step->inputs, (size_t)step->input_count * sizeof(int), hash);
    hash = hash_bytes(step->outputs, (size_t)step->output_count * sizeof(int), hash);
    uint64_t attrs = 0; /* In any order. */
    for (int i = 0; i < step->attr_count; i++)
        attrs += hash_text(step->attrs[i].name, attr_hash(&step->attrs[i]));
    return hash_mix(hash, attrs);
}

uint64_t test_case_hash(const TestCase *variant) {
    /* Variants of two tests are the same only if both run just the rule, as it is. */
    const Decl *test = variant->test;
    bool is_special = test->test.with.count > 0 || test->test.settings.count > 0;
    uint64_t hash = hash_text(is_special ? test->name : "",
                              (uint64_t)variant->opset * 2 + variant->is_exhaustive);
    FOR_EACH_ITEM (item, variant)
        if (item_is_leaf(item))
            hash = hash_leaf(item, hash);
    FOR_EACH_STEP (step, variant)
        hash = hash_step(step, hash);
    return hash_bytes(variant->outputs.items, variant->outputs.count * sizeof(int), hash);
}

const Attr *step_find_attr(const CaseStep *step, const char *name) {
    for (int i = 0; i < step->attr_count; i++)
        if (strcmp(step->attrs[i].name, name) == 0)
            return &step->attrs[i];
    return NULL;
}

int64_t step_int_attr(const CaseStep *step, const char *name, int64_t fallback) {
    const Attr *attr = step_find_attr(step, name);
    return attr ? attr->i : fallback;
}

static void replace_attr(Arena *arena, CaseStep *step, const char *name, const Attr *replacement) {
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

void step_set_attr(Arena *arena, CaseStep *step, Attr attr) {
    replace_attr(arena, step, attr.name, &attr);
}

void step_drop_attr(Arena *arena, CaseStep *step, const char *name) {
    replace_attr(arena, step, name, NULL);
}
