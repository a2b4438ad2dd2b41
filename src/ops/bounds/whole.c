#include "ops/bounds/whole.h"

#include <math.h>

#include "ops/bounds/bounds.h"
#include "ops/schema/operands.h"

/* 2^53. A double holds every whole number below it. */
#define EXACT_IN_DOUBLE 9007199254740992.0
/* Bytes beyond this many are quantized weights or a mask, for which their type's range will do. */
#define MAX_BYTES_READ 4096

/* One question: an output of a node, and what is known of the node's inputs. */
typedef struct WholeQuery {
    const Node *node;
    const Bounds *inputs;
    const Value *output;
} WholeQuery;

static const WholeRange unknown = {0};

/* Rounds both ends outwards, given that `exact` and all whole numbers below it are held exactly. */
static WholeRange widened(WholeRange x, double exact) {
    x.low = x.low <= -exact ? -INFINITY : fmin(x.low, exact - 1);
    x.high = x.high >= exact ? INFINITY : fmax(x.high, 1 - exact);
    return x;
}

static WholeRange between(double low, double high) {
    return widened((WholeRange){true, low, high}, EXACT_IN_DOUBLE);
}

static bool is_bounded(WholeRange x) {
    return x.known && isfinite(x.low) && isfinite(x.high);
}

static double magnitude(WholeRange x) {
    return fmax(fabs(x.low), fabs(x.high));
}

WholeRange whole_join(WholeRange a, WholeRange b) {
    return a.known && b.known ? between(fmin(a.low, b.low), fmax(a.high, b.high)) : unknown;
}

static WholeRange of_dtype(DType dtype) {
    if (dtype != DTYPE_BOOL && !dtype_is_integer(dtype))
        return unknown;
    int64_t low;
    int64_t high;
    dtype_integer_range(dtype, &low, &high);
    return between((double)low, (double)high);
}

/* The power of 2 up to which a float type has every whole number. */
static double exact_limit(DType dtype) {
    return 2 / dtype_step(dtype, 1);
}

/* What is left of a result once it is stored. Integers wrap around, and floats round. */
static WholeRange stored_as(WholeRange x, DType dtype) {
    if (dtype_is_float(dtype))
        return x.known && dtype_bits(dtype) >= 16 ? widened(x, exact_limit(dtype)) : unknown;
    WholeRange all = of_dtype(dtype);
    return all.known && is_bounded(x) && x.low >= all.low && x.high <= all.high ? x : all;
}

static WholeRange of_tensor(const Tensor *tensor) {
    DType dtype = tensor->dtype;
    if (!dtype_is_real(dtype) || (dtype_bits(dtype) <= 8 && tensor->count > MAX_BYTES_READ))
        return of_dtype(dtype);
    double low = 0;
    double high = 0;
    for (size_t i = 0; i < tensor->count; i++) {
        double number = tensor_float(tensor, i);
        if (number != trunc(number))
            return unknown;
        low = i == 0 ? number : fmin(low, number);
        high = i == 0 ? number : fmax(high, number);
    }
    return between(low, high);
}

static WholeRange of_dim(Dim dim) {
    if (!dim_is_known(dim))
        return between(-INFINITY, INFINITY);
    DimRange range = dim_range(dim);
    return between((double)range.low, (double)range.high);
}

WholeRange whole_of_value(const Value *value) {
    if (value->constant)
        return of_tensor(value->constant);
    int count = value->type.contents ? type_small_count(&value->type) : 0;
    WholeRange x = unknown;
    for (int i = 0; i < count; i++) {
        WholeRange element = of_dim(value->type.contents[i]);
        x = i == 0 ? element : whole_join(x, element);
    }
    return stored_as(x, value->type.kind == TYPE_TENSOR ? value->type.dtype : DTYPE_UNKNOWN);
}

/* Arithmetic. An operand without bounds may wrap around, or make a NaN. */

static WholeRange negated(WholeRange x) {
    return (WholeRange){x.known, -x.high, -x.low};
}

static WholeRange sum(WholeRange a, WholeRange b) {
    return is_bounded(a) && is_bounded(b) ? between(a.low + b.low, a.high + b.high) : unknown;
}

static WholeRange product(WholeRange a, WholeRange b) {
    if (!is_bounded(a) || !is_bounded(b))
        return unknown;
    double corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    return between(fmin(fmin(corners[0], corners[1]), fmin(corners[2], corners[3])),
                   fmax(fmax(corners[0], corners[1]), fmax(corners[2], corners[3])));
}

static WholeRange larger(WholeRange a, WholeRange b) {
    return (WholeRange){a.known && b.known, fmax(a.low, b.low), fmax(a.high, b.high)};
}

static WholeRange smaller(WholeRange a, WholeRange b) {
    return negated(larger(negated(a), negated(b)));
}

static WholeRange absolute(WholeRange x) {
    return (WholeRange){x.known, fmax(fmax(x.low, -x.high), 0), magnitude(x)};
}

/* The formulas */

static WholeRange operand(const WholeQuery *query, size_t index) {
    return node_input(query->node, index) ? query->inputs[index].whole : unknown;
}

static WholeRange operand_or(const WholeQuery *query, size_t index, double absent) {
    return node_input(query->node, index) ? operand(query, index)
                                          : (WholeRange){true, absent, absent};
}

static WholeRange of_all(const WholeQuery *query, WholeRange (*step)(WholeRange, WholeRange)) {
    WholeRange y = operand(query, 0);
    for (size_t i = 1; i < query->node->input_count; i++)
        y = step(y, operand(query, i));
    return y;
}

static WholeRange of_mul(const WholeQuery *query) {
    WholeRange a = operand(query, 0);
    if (node_input(query->node, 0) == node_input(query->node, 1))
        return product(absolute(a), absolute(a));
    return product(a, operand(query, 1));
}

static bool divides_integers(const WholeQuery *query) {
    WholeRange divisor = operand(query, 1);
    return dtype_is_integer(operand_dtype(query->output)) && is_bounded(divisor) && divisor.low > 0;
}

static WholeRange of_div(const WholeQuery *query) {
    WholeRange a = operand(query, 0);
    if (!divides_integers(query) || !is_bounded(a))
        return unknown;
    double least = operand(query, 1).low;
    return between(fmin(trunc(a.low / least), 0), fmax(trunc(a.high / least), 0));
}

static WholeRange of_mod(const WholeQuery *query) {
    if (!divides_integers(query))
        return unknown;
    double most = operand(query, 1).high - 1;
    bool may_be_negative = operand_flag(query->node, "fmod") != NO && operand(query, 0).low < 0;
    return between(may_be_negative ? -most : 0, most);
}

/* A sum of up to `count` terms. It bounds every partial sum too, so none of them rounds. */
static WholeRange total(const WholeQuery *query, WholeRange term, Dim count) {
    WholeRange y = product(term, between(0, of_dim(count).high));
    return is_bounded(stored_as(y, operand_dtype(query->output))) ? y : unknown;
}

/* How many elements lie along the axes that the second input lists, or along all of them. */
static Dim elements_along_axes(const WholeQuery *query) {
    const Value *x = node_input(query->node, 0);
    const Tensor *axes = operand_ints(node_input(query->node, 1));
    DimPool *pool = x->graph->model->dims;
    if (!axes || axes->count == 0)
        return x->type.has_rank ? dim_max(pool, type_size(pool, &x->type), dim_of(1))
                                : dim_unknown();
    Dim count = dim_of(1);
    for (size_t i = 0; i < axes->count; i++)
        count = dim_mul(pool, count, operand_dim(x, tensor_int(axes, i)));
    return count;
}

/* The extreme of no elements is the end of the type's range. */
static WholeRange of_extreme(const WholeQuery *query) {
    const Value *x = node_input(query->node, 0);
    bool is_occupied =
        x->type.has_rank && of_dim(type_size(x->graph->model->dims, &x->type)).low > 0;
    return is_occupied ? operand(query, 0) : unknown;
}

/* Places along one of the input's axes, which is `absent` by default. */
static WholeRange of_places(const WholeQuery *query, int64_t absent) {
    int64_t axis;
    if (!operand_int_attr(query->node, "axis", absent, &axis))
        return unknown;
    double length = of_dim(operand_dim(node_input(query->node, 0), axis)).high;
    return length > 0 ? between(0, length - 1) : unknown;
}

static WholeRange of_fill(const WholeQuery *query) {
    const Attr *value = node_attr(query->node, "value");
    if (!value)
        return between(0, 0);
    return value->reference || !value->tensor ? unknown : of_tensor(value->tensor);
}

static WholeRange of_range(const WholeQuery *query) {
    WholeRange ends = whole_join(operand(query, 0), operand(query, 1));
    return dtype_is_integer(operand_dtype(query->output)) ? ends : unknown;
}

static WholeRange of_scatter(const WholeQuery *query) {
    bool overwrites = !node_attr(query->node, "reduction") ||
                      operand_attr_is(query->node, "reduction", "none") == YES;
    return overwrites ? whole_join(operand(query, 0), operand(query, 2)) : unknown;
}

static WholeRange of_formula(const WholeQuery *query) {
    WholeRange a = operand(query, 0);
    WholeRange b = operand(query, 1);
    WholeRange zero = between(0, 0);
    if (op_has(query->node->op, TRAIT_RESHAPES | TRAIT_REARRANGES))
        return a;
    switch (query->node->op) {
        // clang-format off
    case OP_Identity: case OP_Cast: case OP_CastLike: case OP_Floor: case OP_Ceil: case OP_Round:
    case OP_Slice: case OP_Expand: case OP_Tile: case OP_GatherElements:
        return a;
    case OP_Add: return sum(a, b);
    case OP_Sub: return sum(a, negated(b));
    case OP_Mul: return of_mul(query);
    case OP_Div: return of_div(query);
    case OP_Mod: return of_mod(query);
    case OP_Neg: return negated(a);
    case OP_Abs: return absolute(a);
    case OP_Sign: return larger(smaller(a, between(1, 1)), between(-1, -1));
    case OP_Relu: return larger(a, zero);
    case OP_Max: return of_all(query, larger);
    case OP_Min: return of_all(query, smaller);
    case OP_Clip:
        return smaller(larger(a, operand_or(query, 1, -INFINITY)), operand_or(query, 2, INFINITY));
    case OP_Where: return whole_join(b, operand(query, 2));
    case OP_Concat: return of_all(query, whole_join);
    case OP_Pad: return whole_join(a, operand_or(query, PAD_VALUE, 0));
    case OP_Trilu: return whole_join(a, zero);
    case OP_OneHot: return operand(query, 2);
    case OP_ScatterElements: case OP_ScatterND: return of_scatter(query);
    case OP_ConstantOfShape: return of_fill(query);
    case OP_Range: return of_range(query);
    case OP_ReduceSum: case OP_CumSum: return total(query, a, elements_along_axes(query));
    case OP_MatMul: return total(query, product(a, b), operand_dim(node_input(query->node, 0), -1));
    case OP_ReduceMax: case OP_ReduceMin: return of_extreme(query);
    case OP_ArgMax: case OP_ArgMin: return of_places(query, 0);
    case OP_TopK: return query->output->index == 0 ? a : of_places(query, -1);
    default: return unknown;
        // clang-format on
    }
}

WholeRange whole_of_output(const Node *view, const Bounds *inputs, const Value *output) {
    if (output->type.kind != TYPE_TENSOR)
        return unknown;
    WholeRange given = whole_of_value(output);
    WholeRange y = stored_as(of_formula(&(WholeQuery){view, inputs, output}), output->type.dtype);
    if (!given.known || !y.known)
        return given.known ? given : y;
    return between(fmax(given.low, y.low), fmin(given.high, y.high));
}
