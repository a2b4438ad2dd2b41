/* Copying, comparing, combining and printing types. */
#include "graph/type.h"

static bool has_items(const Type *type) {
    return type->sequence && type->sequence->items;
}

/* Only of a type that has items. */
static size_t item_count(const Type *type) {
    return (size_t)type->sequence->length.number;
}

Type type_of_tensor(Arena *arena, const Tensor *tensor) {
    Dim *dims = NEW_ARRAY(arena, Dim, (size_t)tensor->rank);
    for (int i = 0; i < tensor->rank; i++)
        dims[i] = dim_of(tensor->dims[i]);
    return (Type){TYPE_TENSOR, tensor->dtype, true, .rank = tensor->rank, .dims = dims};
}

int type_small_count(const Type *type) {
    if (!type->has_rank)
        return -1;
    int64_t count = 1;
    for (int i = 0; i < type->rank; i++) {
        Dim dim = type->dims[i];
        if (!dim_is_number(dim) || dim.number < 0 || dim.number > TYPE_MAX_CONTENTS)
            return -1;
        count *= dim.number;
        if (count > TYPE_MAX_CONTENTS)
            return -1;
    }
    return (int)count;
}

static Dim *copy_dims(Arena *arena, const Dim *dims, int count) {
    return dims && count >= 0 ? arena_copy(arena, dims, (size_t)count * sizeof *dims) : NULL;
}

static const Type *copy_types(Arena *arena, const Type *types, size_t count) {
    Type *copies = NEW_ARRAY(arena, Type, count);
    for (size_t i = 0; i < count; i++)
        copies[i] = type_copy(arena, types[i]);
    return copies;
}

Type type_copy(Arena *arena, Type type) {
    type.dims = copy_dims(arena, type.dims, type.rank);
    if (type.contents)
        type.contents = copy_dims(arena, type.contents, type_small_count(&type));
    if (type.element)
        type.element = copy_types(arena, type.element, 1);
    if (type.sequence) {
        SequenceFacts *facts = arena_copy(arena, type.sequence, sizeof *facts);
        if (facts->items)
            facts->items = copy_types(arena, facts->items, item_count(&type));
        type.sequence = facts;
    }
    return type;
}

Dim type_size(DimPool *pool, const Type *type) {
    if (!type->has_rank)
        return dim_unknown();
    Dim size = dim_of(1);
    for (int i = 0; i < type->rank; i++)
        size = dim_mul(pool, size, type->dims[i]);
    return size;
}

DType type_innermost_dtype(const Type *type) {
    return type->element ? type_innermost_dtype(type->element) : type->dtype;
}

bool type_same_shape(const Type *a, const Type *b) {
    bool same = a->has_rank && b->has_rank && a->rank == b->rank;
    for (int i = 0; same && i < a->rank; i++)
        same = dim_same(a->dims[i], b->dims[i]);
    return same;
}

static bool dims_identical(const Dim *a, const Dim *b, int count) {
    for (int i = 0; i < count; i++)
        if (a[i].expr != b[i].expr || a[i].number != b[i].number)
            return false;
    return true;
}

static bool sequences_identical(const Type *a, const Type *b) {
    if (!a->sequence || !b->sequence)
        return a->sequence == b->sequence;
    if (!dims_identical(&a->sequence->length, &b->sequence->length, 1) ||
        has_items(a) != has_items(b))
        return false;
    for (size_t i = 0; has_items(a) && i < item_count(a); i++)
        if (!type_identical(&a->sequence->items[i], &b->sequence->items[i]))
            return false;
    return true;
}

bool type_identical(const Type *a, const Type *b) {
    if (a->kind != b->kind || a->dtype != b->dtype || a->has_rank != b->has_rank ||
        !a->contents != !b->contents || !a->element != !b->element)
        return false;
    if (a->has_rank && (a->rank != b->rank || !dims_identical(a->dims, b->dims, a->rank)))
        return false;
    if (a->contents && !dims_identical(a->contents, b->contents, type_small_count(a)))
        return false;
    return (!a->element || type_identical(a->element, b->element)) && sequences_identical(a, b);
}

/* What can be seen without comparing dimensions. */
static bool outlines_conflict(const Type *a, const Type *b) {
    return (a->kind && b->kind && a->kind != b->kind) ||
           (a->dtype && b->dtype && a->dtype != b->dtype) ||
           (a->has_rank && b->has_rank && a->rank != b->rank);
}

bool type_conflicts(DimPool *pool, const Type *a, const Type *b) {
    if (outlines_conflict(a, b))
        return true;
    for (int i = 0; a->has_rank && b->has_rank && i < a->rank; i++)
        if (dim_equal(pool, a->dims[i], b->dims[i]) == NO)
            return true;
    if (a->sequence && b->sequence &&
        dim_equal(pool, a->sequence->length, b->sequence->length) == NO)
        return true;
    /* An empty sequence or optional fits any shape of element, so only the element types count. */
    return a->element && b->element &&
           outlines_conflict(&(Type){a->element->kind, .dtype = a->element->dtype}, b->element);
}

/* Replaces the array by a better one, if `other` improves any of it. */
static bool refine_dims(Arena *arena, const Dim **dims, const Dim *other, int count) {
    Dim *better = NULL;
    for (int i = 0; i < count; i++) {
        if (dim_is_simpler(other[i], (*dims)[i])) {
            better = better ? better : copy_dims(arena, *dims, count);
            better[i] = other[i];
        }
    }
    if (better)
        *dims = better;
    return better != NULL;
}

static bool refine_tensor(Arena *arena, Type *type, const Type *other) {
    bool changed = !type->has_rank;
    if (changed) {
        type->has_rank = true;
        type->rank = other->rank;
        type->dims = copy_dims(arena, other->dims, other->rank);
    }
    changed |= refine_dims(arena, &type->dims, other->dims, type->rank);
    int count = other->contents ? type_small_count(other) : -1;
    if (count < 0 || count != type_small_count(type))
        return changed;
    if (type->contents)
        return refine_dims(arena, &type->contents, other->contents, count) || changed;
    type->contents = copy_dims(arena, other->contents, count);
    return true;
}

static bool refine_types(Arena *arena, const Type **types, const Type *other, size_t count) {
    if (!*types) {
        *types = copy_types(arena, other, count);
        return true;
    }
    Type *better = NULL;
    for (size_t i = 0; i < count; i++) {
        Type type = (*types)[i];
        if (type_refine(arena, &type, &other[i])) {
            better = better ? better : arena_copy(arena, *types, count * sizeof *better);
            better[i] = type;
        }
    }
    if (better)
        *types = better;
    return better != NULL;
}

static bool refine_sequence(Arena *arena, Type *type, const Type *other) {
    SequenceFacts facts = type->sequence ? *type->sequence : (SequenceFacts){dim_unknown(), NULL};
    bool changed = dim_is_simpler(other->sequence->length, facts.length);
    if (changed)
        facts.length = other->sequence->length;
    if (has_items(other) && dim_same(facts.length, other->sequence->length))
        changed |= refine_types(arena, &facts.items, other->sequence->items, item_count(other));
    if (changed)
        type->sequence = arena_copy(arena, &facts, sizeof facts);
    return changed;
}

bool type_is_more_static(const Type *inferred, const Type *declared) {
    if (inferred->element && declared->element)
        return type_is_more_static(inferred->element, declared->element);
    if (!inferred->has_rank || !declared->has_rank || inferred->rank != declared->rank ||
        inferred->dtype != declared->dtype)
        return false;
    bool gains = false;
    for (int i = 0; i < declared->rank; i++) {
        if (dim_is_number(declared->dims[i]) && !dim_is_number(inferred->dims[i]))
            return false;
        gains |= !dim_is_number(declared->dims[i]) && dim_is_number(inferred->dims[i]);
    }
    return gains;
}

bool type_refine(Arena *arena, Type *type, const Type *other) {
    if (outlines_conflict(type, other))
        return false;
    bool changed = (!type->kind && other->kind) || (!type->dtype && other->dtype);
    type->kind = type->kind ? type->kind : other->kind;
    type->dtype = type->dtype ? type->dtype : other->dtype;
    if (other->has_rank)
        changed |= refine_tensor(arena, type, other);
    if (other->element)
        changed |= refine_types(arena, &type->element, other->element, 1);
    if (other->sequence)
        changed |= refine_sequence(arena, type, other);
    return changed;
}

void type_print(Text *text, const Type *type) {
    if (type->kind == TYPE_SEQUENCE || type->kind == TYPE_OPTIONAL) {
        text_add(text, type->kind == TYPE_SEQUENCE ? "seq(" : "optional(");
        type_print(text, type->element ? type->element : &(Type){0});
        text_add(text, ")");
        return;
    }
    text_add(text, type->dtype ? dtype_name(type->dtype) : "?");
    if (!type->has_rank)
        return;
    text_add(text, "[");
    for (int i = 0; i < type->rank; i++) {
        text_add(text, i > 0 ? ", " : "");
        dim_print(text, type->dims[i]);
    }
    text_add(text, "]");
}
