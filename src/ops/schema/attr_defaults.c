/* Attributes with their defaults filled in, and whether one may be left out. */
#include <string.h>

#include "ops/schema/operands.h"
#include "ops/schema/window.h"

static const int64_t one_element[] = {1};
static const float zero = 0;
/* With no count of references, it is never written to. */
static const Tensor float_zero = {
    .dtype = DTYPE_FLOAT,
    .rank = 1,
    .dims = one_element,
    .count = 1,
    .data = &zero,
    .size = sizeof zero,
};

static Truth every_axis(const Node *view, const char *name, bool reversed, Arena *arena,
                        Attr *result) {
    int rank = operand_rank(node_input(view, 0));
    if (rank < 0)
        return MAYBE;
    int64_t *axes = NEW_ARRAY(arena, int64_t, (size_t)rank);
    for (int i = 0; i < rank; i++)
        axes[i] = reversed ? rank - 1 - i : i;
    *result = ints_attr(name, axes, (size_t)rank);
    return YES;
}

static Truth number_if(bool known, const char *name, int64_t number, Attr *result) {
    *result = int_attr(name, number);
    return known ? YES : MAYBE;
}

/* The default of an attribute that has none in the signature. NO when there is none at all. */
static Truth computed_default(const Node *view, const char *name, Arena *arena, Attr *result) {
    const Value *first = node_input(view, 0);
    switch (view->op) {
    case OP_Transpose:
        return every_axis(view, name, true, arena, result);
    case OP_CenterCropPad:
    case OP_Resize:
        return every_axis(view, name, false, arena, result);
    case OP_Shape:
        return number_if(operand_rank(first) >= 0, name, operand_rank(first), result);
    case OP_Split:
        return node_input(view, 1) ? NO : number_if(true, name, view->output_count, result);
    case OP_Bernoulli:
    case OP_EyeLike:
    case OP_RandomNormalLike:
    case OP_RandomUniformLike:
        if (strcmp(name, "dtype") != 0)
            return NO;
        return number_if(operand_dtype(first) != DTYPE_UNKNOWN, name, operand_dtype(first), result);
    case OP_SequenceEmpty:
        return number_if(true, name, DTYPE_FLOAT, result);
    case OP_ConstantOfShape:
        *result = (Attr){.name = name, .kind = ATTR_TENSOR, .tensor = (Tensor *)&float_zero};
        return YES;
    default:
        return op_has(view->op, TRAIT_SLIDES) ? window_default(view, name, arena, result) : NO;
    }
}

static Truth default_of(const Node *view, const AttrSpec *spec, Arena *arena, Attr *result) {
    if (spec->fallback) {
        *result = *spec->fallback;
        return YES;
    }
    const Signature *own = op_newest(view->op);
    if (spec->required || !own || signature_attr(own, spec->name) < 0)
        return NO;
    return computed_default(view, spec->name, arena, result);
}

Truth ops_read_attr(const Node *view, const AttrSpec *spec, Arena *arena, Attr *result) {
    if (op_has(view->op, TRAIT_SLIDES) && strcmp(spec->name, "pads") == 0)
        return window_read_pads(view, arena, result);
    const Attr *attr = node_attr(view, spec->name);
    if (!attr)
        return default_of(view, spec, arena, result);
    *result = *attr;
    return attr->reference ? MAYBE : YES;
}

const Node *ops_with_defaults(const Node *view, Arena *arena) {
    const Signature *signature = op_newest(view->op);
    bool slides = op_has(view->op, TRAIT_SLIDES);
    Attr pads;
    bool has_pads = slides && signature_attr(signature, "pads") >= 0 &&
                    window_read_pads(view, arena, &pads) == YES;
    Node *copy = arena_copy(arena, view, sizeof *view);
    copy->attrs = NEW_ARRAY(arena, Attr, signature->attr_count);
    copy->attr_count = 0;
    for (size_t i = 0; i < signature->attr_count; i++) {
        const AttrSpec *spec = &signature->attrs[i];
        const Attr *given = node_attr(view, spec->name);
        Attr *attr = &copy->attrs[copy->attr_count];
        if (has_pads && strcmp(spec->name, "auto_pad") == 0)
            continue;
        if (given)
            *attr = *given;
        else if (!(spec->fallback || slides || view->op == OP_Transpose) ||
                 ops_read_attr(view, spec, arena, attr) != YES)
            continue;
        if (has_pads && strcmp(spec->name, "pads") == 0)
            *attr = pads;
        attr->name = spec->name;
        copy->attr_count++;
    }
    return copy;
}

/* Whether the node does the same whatever the attribute's default is swapped for this value. */
static bool has_no_effect(const Node *view, const Attr *attr) {
    const Value *second = node_input(view, 1);
    const Tensor *ints = operand_ints(second);
    switch (view->op) {
    case OP_DequantizeLinear:
    case OP_QuantizeLinear:
        if (strcmp(attr->name, "output_dtype") == 0 && view->op == OP_DequantizeLinear)
            return attr->i == operand_dtype(second);
        return strcmp(attr->name, "axis") == 0 && operand_is_single(second) &&
               operand_flag(view, "block_size") == NO;
    case OP_Dropout:
        return ops_input_is_default(view, DROPOUT_TRAINING_MODE) == YES;
    case OP_Reshape:
        for (size_t i = 0; ints && i < ints->count; i++)
            if (tensor_int(ints, i) == 0)
                return false;
        return ints != NULL;
    case OP_Shape:
        return strcmp(attr->name, "end") == 0 && operand_rank(node_input(view, 0)) >= 0 &&
               attr->i >= operand_rank(node_input(view, 0));
    default:
        return ints && ints->count > 0 && strcmp(attr->name, "noop_with_empty_axes") == 0;
    }
}

static Truth same_axis(int64_t a, int64_t b, int rank) {
    if (rank < 0 && (a < 0) != (b < 0))
        return MAYBE;
    return truth_of(axis_from_front(a, rank) == axis_from_front(b, rank));
}

static Truth same_meaning(const Node *view, const Attr *a, const Attr *b) {
    if (attr_equal(a, b))
        return YES;
    int rank = ops_attr_axis_rank(view, a->name);
    if (rank != 0 && a->kind == ATTR_INT)
        return same_axis(a->i, b->i, rank);
    if (rank == 0 || a->kind != ATTR_INTS || a->count != b->count)
        return NO;
    Truth same = YES;
    for (size_t i = 0; i < a->count; i++)
        same = truth_and(same, same_axis(a->ints[i], b->ints[i], rank));
    return same;
}

/* A permutation has an entry for each axis, so it tells the rank by itself. */
static bool reverses(const Attr *perm) {
    for (size_t i = 0; i < perm->count; i++)
        if (perm->ints[i] != (int64_t)(perm->count - 1 - i))
            return false;
    return true;
}

Truth ops_attr_is_default(const Node *view, const Signature *signature, const Attr *attr,
                          Arena *arena) {
    int position = signature_attr(signature, attr->name);
    if (position < 0 || signature->attrs[position].required ||
        signature->attrs[position].kind != attr->kind)
        return NO;
    if (attr->reference)
        return MAYBE;
    const AttrSpec *spec = &signature->attrs[position];
    if (view->op == OP_Transpose)
        return truth_of(reverses(attr));
    if (op_has(view->op, TRAIT_SLIDES) && attr->kind != ATTR_INT)
        return window_attr_is_default(view, attr, arena);
    if (op_is_standard(view->op) && has_no_effect(view, attr))
        return YES;
    Attr fallback;
    Truth found = default_of(view, spec, arena, &fallback);
    return found == YES ? same_meaning(view, attr, &fallback) : found;
}

uint64_t ops_attrs_covered(const Signature *signature, int attr) {
    uint64_t covered = UINT64_C(1) << attr;
    if (op_has(signature->op, TRAIT_SLIDES) && strcmp(signature->attrs[attr].name, "pads") == 0) {
        int auto_pad = signature_attr(signature, "auto_pad");
        if (auto_pad >= 0)
            covered |= UINT64_C(1) << auto_pad;
    }
    return covered;
}

size_t ops_implied_output_count(const Node *view) {
    enum { WITH_STATE = 3 };
    if ((view->op == OP_BatchNormalization && operand_flag(view, "training_mode") == YES) ||
        (view->op == OP_Attention && node_input(view, ATTENTION_PAST_KEY)))
        return WITH_STATE;
    if (view->op != OP_Split)
        return 0;
    int64_t count = 0;
    Dim length = operand_dim(node_input(view, 1), 0);
    if (dim_is_number(length))
        count = length.number;
    else if (!operand_int_attr(view, "num_outputs", 0, &count))
        return 0;
    return count > 0 && count <= INT32_MAX ? (size_t)count : 0;
}
