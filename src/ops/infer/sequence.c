/* Inference for sequences and optionals. A sequence's `element` holds of every item in it, so it
 * says nothing when the sequence is empty. */
#include "ops/infer/inference.h"

/* The longest sequence whose items are followed one by one. */
#define MAX_ITEMS 64

const Type *type_element(const Type *type) {
    static const Type nothing = {0};
    return type->element ? type->element : &nothing;
}

Dim type_length(const Type *type) {
    return type->sequence ? type->sequence->length : dim_unknown();
}

static const Type *items_of(const Type *type) {
    return type->sequence ? type->sequence->items : NULL;
}

Type type_of_sequence(Arena *arena, Type element, Dim length, const Type *items) {
    Type type = {TYPE_SEQUENCE, .element = arena_copy(arena, &element, sizeof element)};
    if (dim_is_known(length))
        type.sequence = arena_copy(arena, &(SequenceFacts){length, items}, sizeof(SequenceFacts));
    return type;
}

static Dim join_dim(Dim a, Dim b) {
    return dim_same(a, b) ? a : dim_unknown();
}

static Dim *join_dims(Arena *arena, const Dim *a, const Dim *b, int count) {
    Dim *dims = NEW_ARRAY(arena, Dim, (size_t)count);
    for (int i = 0; i < count; i++)
        dims[i] = join_dim(a[i], b[i]);
    return dims;
}

static Type join_elements(Arena *arena, const Type *a, const Type *b) {
    if (dim_is(type_length(a), 0))
        return *type_element(b);
    if (dim_is(type_length(b), 0))
        return *type_element(a);
    return type_join(arena, type_element(a), type_element(b));
}

Type type_join(Arena *arena, const Type *a, const Type *b) {
    if (type_identical(a, b))
        return *a;
    /* Where two types meet, ONNX requires one element type, so either may supply it. */
    if (a->kind != b->kind) {
        const Type *known = a->kind == TYPE_UNKNOWN ? b : b->kind == TYPE_UNKNOWN ? a : NULL;
        return known && known->kind == TYPE_TENSOR ? (Type){TYPE_TENSOR, .dtype = known->dtype}
                                                   : (Type){0};
    }
    if (a->kind == TYPE_SEQUENCE)
        return type_of_sequence(arena, join_elements(arena, a, b),
                                join_dim(type_length(a), type_length(b)), NULL);
    Type type = {a->kind, .dtype = a->dtype ? a->dtype : b->dtype};
    if (a->kind == TYPE_OPTIONAL) {
        Type element = join_elements(arena, a, b);
        type.element = arena_copy(arena, &element, sizeof element);
    } else if (a->has_rank && b->has_rank && a->rank == b->rank) {
        type.has_rank = true;
        type.rank = a->rank;
        type.dims = join_dims(arena, a->dims, b->dims, a->rank);
        if (a->contents && b->contents && type_small_count(&type) >= 0)
            type.contents = join_dims(arena, a->contents, b->contents, type_small_count(&type));
    }
    return type;
}

/* A sequence of exactly these items. `element` serves when there are none. */
static void set_items(InferStep *step, const Type *items, size_t count, Type element) {
    for (size_t i = 0; i < count; i++)
        element = i == 0 ? items[0] : type_join(step->arena, &element, &items[i]);
    *step_out(step, 0) = type_of_sequence(step->arena, element, dim_of((int64_t)count),
                                          count <= MAX_ITEMS ? items : NULL);
}

void infer_sequence_empty(InferStep *step) {
    step_set_dtype(step, "dtype", DTYPE_FLOAT);
    set_items(step, NEW(step->arena, Type), 0,
              (Type){TYPE_TENSOR, .dtype = step_out(step, 0)->dtype});
}

void infer_sequence_construct(InferStep *step) {
    Type *items = NEW_ARRAY(step->arena, Type, step->node->input_count);
    for (size_t i = 0; i < step->node->input_count; i++)
        items[i] = step_type_of(step, node_input(step->node, i));
    set_items(step, items, step->node->input_count, (Type){0});
}

/* The place that an input names among the first input's items, from 0 to `last`; or else -1. */
static int64_t position_in_items(InferStep *step, size_t input, int64_t last) {
    const Type *sequence = step_in(step, 0);
    Dim position = node_input(step->node, input) ? step_scalar(step, input) : dim_of(last);
    if (!items_of(sequence) || !dim_is_number(position))
        return -1;
    int64_t at = position.number + (position.number < 0 ? type_length(sequence).number : 0);
    return step_require(step, at >= 0 && at <= last) ? at : -1;
}

void infer_sequence_insert(InferStep *step) {
    const Type *sequence = step_in(step, 0);
    Type added = step_type_of(step, node_input(step->node, 1));
    Dim length = type_length(sequence);
    int64_t at = position_in_items(step, 2, length.number);
    if (at < 0) {
        Type element =
            dim_is(length, 0) ? added : type_join(step->arena, type_element(sequence), &added);
        *step_out(step, 0) =
            type_of_sequence(step->arena, element, dim_add(step->pool, length, dim_of(1)), NULL);
        return;
    }
    Type *items = NEW_ARRAY(step->arena, Type, (size_t)length.number + 1);
    for (int64_t i = 0; i <= length.number; i++)
        items[i] = i == at ? added : items_of(sequence)[i - (i > at)];
    set_items(step, items, (size_t)length.number + 1, added);
}

void infer_sequence_erase(InferStep *step) {
    const Type *sequence = step_in(step, 0);
    Dim length = dim_sub(step->pool, type_length(sequence), dim_of(1));
    int64_t at = position_in_items(step, 1, length.number);
    if (at < 0) {
        *step_out(step, 0) = type_of_sequence(step->arena, *type_element(sequence), length, NULL);
        return;
    }
    Type *items = NEW_ARRAY(step->arena, Type, (size_t)length.number);
    for (int64_t i = 0; i < length.number; i++)
        items[i] = items_of(sequence)[i + (i >= at)];
    set_items(step, items, (size_t)length.number, *type_element(sequence));
}

void infer_sequence_at(InferStep *step) {
    const Type *sequence = step_in(step, 0);
    int64_t at = position_in_items(step, 1, type_length(sequence).number - 1);
    *step_out(step, 0) = at < 0 ? *type_element(sequence) : items_of(sequence)[at];
}

void infer_sequence_length(InferStep *step) {
    step_set_scalar(step, type_length(step_in(step, 0)));
}

Type step_part(InferStep *step, size_t input, int axis, Dim extent, bool keep_axis) {
    const Type *whole = step_in(step, input);
    if (axis < 0)
        return (Type){TYPE_TENSOR, .dtype = whole->dtype};
    int rank = whole->rank - !keep_axis;
    Dim *dims = NEW_ARRAY(step->arena, Dim, (size_t)rank);
    for (int i = 0; i < rank; i++)
        dims[i] = keep_axis && i == axis ? extent : whole->dims[i + (!keep_axis && i >= axis)];
    return (Type){TYPE_TENSOR, whole->dtype, true, .rank = rank, .dims = dims};
}

void infer_split_to_sequence(InferStep *step) {
    DimPool *pool = step->pool;
    int axis = step_axis(step, step_int(step, "axis", 0), step_rank(step, 0));
    Dim whole = axis < 0 ? dim_unknown() : step_dim(step, 0, axis);
    DimList split = step_elements(step, 1);
    bool keep_axis = step_int(step, "keepdims", 1) != 0;
    bool listed = step_rank(step, 1) == 1;
    /* The specification ignores keepdims when given a split, but ONNX Runtime may not. */
    if (split.given && !keep_axis && !listed)
        axis = -1;
    keep_axis |= split.given;
    Dim chunk = !split.given ? dim_of(1) : step_rank(step, 1) == 0 ? split.items[0] : dim_unknown();
    if (!dim_at_least(pool, chunk, 1))
        chunk = dim_unknown();
    Dim length = listed ? step_dim(step, 1, 0) : dim_ceil_div(pool, whole, chunk);
    Dim common = dim_is(dim_mod(pool, whole, chunk), 0) ? chunk : dim_unknown();
    Type element = step_part(step, 0, axis, common, keep_axis);
    if (!dim_is_number(length) || length.number > MAX_ITEMS) {
        *step_out(step, 0) = type_of_sequence(step->arena, element, length, NULL);
        return;
    }
    Type *items = NEW_ARRAY(step->arena, Type, (size_t)length.number);
    for (int i = 0; i < length.number; i++) {
        Dim rest = dim_sub(pool, whole, dim_mul(pool, chunk, dim_of(i)));
        Dim extent = listed ? list_item(split, i, 0) : dim_min(pool, chunk, rest);
        step_require(step, dim_range(extent).high >= 0);
        items[i] = step_part(step, 0, axis, extent, keep_axis);
    }
    set_items(step, items, (size_t)length.number, element);
}

void infer_concat_from_sequence(InferStep *step) {
    const Type *sequence = step_in(step, 0);
    const Type *element = type_element(sequence);
    Dim length = type_length(sequence);
    bool stacks = step_int(step, "new_axis", 0) != 0;
    step_out(step, 0)->dtype = element->dtype;
    if (!element->has_rank)
        return;
    int axis = step_axis(step, step_int(step, "axis", 0), element->rank + stacks);
    if (axis < 0)
        return;
    Dim *dims = step_set_rank(step, 0, element->rank + stacks);
    for (int i = 0; i < element->rank; i++)
        dims[i + (stacks && i >= axis)] = element->dims[i];
    dims[axis] = stacks ? length : dim_mul(step->pool, length, element->dims[axis]);
    if (stacks || !items_of(sequence))
        return;
    dims[axis] = dim_of(0);
    for (int64_t i = 0; i < length.number; i++) {
        const Type *item = &items_of(sequence)[i];
        bool fits = item->has_rank && item->rank == element->rank;
        dims[axis] = dim_add(step->pool, dims[axis], fits ? item->dims[axis] : dim_unknown());
    }
}

void infer_optional(InferStep *step) {
    const Attr *declared = step_attr(step, "type", ATTR_TYPE);
    const Type *element = node_input(step->node, 0) ? step_in(step, 0)
                          : declared                ? declared->type
                                                    : NULL;
    *step_out(step, 0) = (Type){TYPE_OPTIONAL, .element = element};
}

void infer_optional_get_element(InferStep *step) {
    const Type *input = step_in(step, 0);
    *step_out(step, 0) = input->kind == TYPE_OPTIONAL ? *type_element(input) : *input;
}

void infer_optional_has_element(InferStep *step) {
    step_set_scalar(step, dim_unknown());
}
