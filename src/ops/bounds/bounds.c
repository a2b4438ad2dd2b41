/* The formulas for each operator. One that has none, and no trait that stands for one, may give
 * anything. */
#include "ops/bounds/bounds.h"

#include <math.h>

#include "ops/schema/operands.h"

/* One question: an output of a node, and what is known of the node's inputs. */
typedef struct BoundsQuery {
    const Node *node;
    const Bounds *inputs;
    const Value *output;
} BoundsQuery;

static Bounds uniform(Interval x) {
    return (Bounds){.all = x, .first = x};
}

Bounds bounds_join(Bounds a, Bounds b) {
    return (Bounds){interval_join(a.all, b.all), interval_join(a.first, b.first),
                    a.may_be_mask || b.may_be_mask, a.may_be_flags || b.may_be_flags,
                    whole_join(a.whole, b.whole)};
}

/* Of every `stride`th of the integers that inference follows, such as extents. */
static Interval of_contents(const Value *value, int stride) {
    Interval x = interval_empty();
    for (int i = 0; i < type_small_count(&value->type); i += stride) {
        Dim dim = value->type.contents[i];
        DimRange range = dim_range(dim);
        if (range.low < 1 && dim_stays_nonempty(value->graph->model->dims, dim))
            range.low = 1;
        x = interval_join(x, interval_between((double)range.low, (double)range.high));
    }
    return interval_clamped(x);
}

static Bounds of_type(const Value *value) {
    if (!value->type.contents)
        return uniform(interval_as(interval_anything(), type_innermost_dtype(&value->type)));
    Dim row = operand_dim(value, -1);
    int stride = dim_is_number(row) && row.number > 0 ? (int)row.number : 1;
    return (Bounds){.all = of_contents(value, 1), .first = of_contents(value, stride)};
}

/* The pass that finds the first of each row finds the rest too, so it comes first. */
static Bounds of_tensor(const Tensor *tensor) {
    int64_t row = tensor->rank > 0 ? tensor->dims[tensor->rank - 1] : 1;
    Interval first = interval_of_tensor(tensor, row > 1 ? (size_t)row : 1);
    Bounds bounds = uniform(row > 1 ? interval_of_tensor(tensor, 1) : first);
    bounds.first = first;
    return bounds;
}

static Bounds of_source(const Value *value) {
    if (operand_numbers(value))
        return of_tensor(value->constant);
    DType dtype = type_innermost_dtype(&value->type);
    if (value->constant || !dtype_is_float(dtype)) {
        Bounds typed = of_type(value);
        typed.may_be_flags = dtype_is_integer(dtype);
        return typed;
    }
    Bounds given =
        uniform(interval_clamped(interval_between(dtype_lowest(dtype), dtype_highest(dtype))));
    given.may_be_mask = true;
    return value->initial ? bounds_join(given, of_tensor(value->initial)) : given;
}

static Bounds with_whole(Bounds bounds, WholeRange whole) {
    bounds.whole = whole;
    return bounds;
}

Bounds bounds_of_type(const Value *value) {
    return with_whole(of_type(value), whole_of_value(value));
}

Bounds bounds_of_source(const Value *value) {
    return with_whole(of_source(value), whole_of_value(value));
}

static Interval input_or(const BoundsQuery *query, size_t index, double absent) {
    return node_input(query->node, index) ? query->inputs[index].all : interval_of(absent);
}

/* NaN for a reference, which no comparison passes. */
static double float_attr_or(const BoundsQuery *query, const char *name, double absent) {
    const Attr *attr = node_attr(query->node, name);
    return !attr ? absent : attr->reference ? NAN : attr->f;
}

/* Sums and products of ordinary numbers. They can pass the range of float16. */
static Interval ordinary_if(bool holds) {
    return holds ? interval_between(-ORDINARY, ORDINARY) : interval_anything();
}

static bool has_ordinary_operands(const BoundsQuery *query, size_t but) {
    for (size_t i = 0; i < query->node->input_count; i++) {
        const Value *input = node_input(query->node, i);
        if (i != but && input && !dtype_is_integer(operand_dtype(input)) &&
            !interval_is_ordinary(query->inputs[i].all))
            return false;
    }
    for (size_t i = 0; i < query->node->attr_count; i++) {
        const Attr *attr = &query->node->attrs[i];
        if (attr->kind == ATTR_FLOAT && (attr->reference || !(fabsf(attr->f) <= ORDINARY)))
            return false;
    }
    return true;
}

static Interval arithmetic_if(const BoundsQuery *query, bool holds) {
    return ordinary_if(holds && has_ordinary_operands(query, SIZE_MAX));
}

/* Element-wise operators */

static Interval clamped_if_ordinary(Interval a, Interval b, Interval result) {
    return interval_is_ordinary(a) && interval_is_ordinary(b) ? interval_clamped(result) : result;
}

static Interval sum(Interval a, Interval b) {
    return clamped_if_ordinary(a, b, interval_add(a, b));
}

static Interval product(Interval a, Interval b) {
    return clamped_if_ordinary(a, b, interval_mul(a, b));
}

/* The reciprocal is rounded, so a quotient of integers may lie just past the product. */
static Interval quotient(Interval a, Interval b) {
    Interval slack = interval_between(1 - 1e-15, 1 + 1e-15);
    return product(a, interval_mul(interval_reciprocal(b), slack));
}

/* A small power is a product. Any other overflows as readily as Exp. */
static Interval power(Interval base, Interval exponent) {
    Interval y = interval_pow(base, exponent);
    return exponent.low >= 0 && exponent.high <= 4 ? clamped_if_ordinary(base, exponent, y) : y;
}

/* For a function that stays within two bounds, which a runtime's approximation may reach. */
static Interval squashed(Interval x, double low, double high, bool takes_infinity) {
    Interval y = interval_between(low, high);
    y.nan = x.nan || (!takes_infinity && !interval_is_finite(x));
    return y;
}

/* For x times a factor from 0 to 1. */
static Interval gated(Interval x) {
    return interval_mul(x, interval_between(0, 1));
}

/* Softplus, whose lower tail a runtime may round to 0. */
static Interval of_softplus(Interval x) {
    return interval_join(sum(interval_max(x, interval_of(0)), interval_of(1)), interval_of(0));
}

static Interval of_where(const BoundsQuery *query, Interval condition, Interval yes, Interval no) {
    const Node *test = node_input(query->node, 0)->producer;
    if (test && test->op == OP_IsNaN && node_input(test, 0) == node_input(query->node, 2))
        no.nan = false;
    return condition.low > 0 ? yes : condition.high < 1 ? no : interval_join(yes, no);
}

static Interval equality(Interval a, Interval b) {
    return interval_min(interval_less(a, b, true), interval_less(b, a, true));
}

static Interval operand(const BoundsQuery *query, size_t index, bool first) {
    if (!node_input(query->node, index))
        return interval_empty();
    return first ? query->inputs[index].first : query->inputs[index].all;
}

static Interval factor(const BoundsQuery *query, size_t index, bool first) {
    Interval x = operand(query, index, first);
    bool is_flag = query->inputs[index].may_be_flags && interval_is_ordinary(x) &&
                   !interval_is_ordinary(query->inputs[1 - index].all);
    return is_flag ? interval_min(interval_max(x, interval_of(-1)), interval_of(1)) : x;
}

static Interval of_mul(const BoundsQuery *query, bool first) {
    Interval a = factor(query, 0, first);
    if (node_input(query->node, 0) == node_input(query->node, 1))
        return product(interval_abs(a), interval_abs(a));
    return product(a, factor(query, 1, first));
}

static Interval of_variadic(const BoundsQuery *query, bool first,
                            Interval (*step)(Interval, Interval)) {
    Interval y = operand(query, 0, first);
    for (size_t i = 1; i < query->node->input_count; i++)
        y = step(y, operand(query, i, first));
    return y;
}

/* False for any other operator. Broadcasting pairs first elements with first elements. */
static bool elementwise(const BoundsQuery *query, bool first, Interval *y) {
    Interval a = operand(query, 0, first);
    Interval b = operand(query, 1, first);
    switch (query->node->op) {
        // clang-format off
    case OP_Identity: case OP_Cast: case OP_CastLike: *y = a; break;
    case OP_Add: case OP_Sum: *y = of_variadic(query, first, sum); break;
    case OP_Sub: *y = sum(a, interval_neg(b)); break;
    case OP_Mul: *y = of_mul(query, first); break;
    case OP_Div: *y = quotient(a, b); break;
    case OP_Pow: *y = power(a, b); break;
    case OP_Max: case OP_Or: *y = of_variadic(query, first, interval_max); break;
    case OP_Min: case OP_And: *y = of_variadic(query, first, interval_min); break;
    case OP_Neg: *y = interval_neg(a); break;
    case OP_Abs: *y = interval_abs(a); break;
    case OP_Reciprocal: *y = interval_reciprocal(a); break;
    case OP_Sqrt: *y = interval_rising(a, sqrt, 0); break;
    case OP_Log: *y = interval_rising(a, log, 0); break;
    case OP_Log1p: *y = interval_rising(a, log1p, -1); break;
    case OP_Exp: *y = interval_rising(a, exp, -INFINITY); break;
    case OP_Expm1: *y = interval_rising(a, expm1, -INFINITY); break;
    case OP_Floor: *y = interval_rising(a, floor, -INFINITY); break;
    case OP_Ceil: *y = interval_rising(a, ceil, -INFINITY); break;
    case OP_Round: *y = interval_rising(a, nearbyint, -INFINITY); break;
    case OP_Relu: *y = interval_max(a, interval_of(0)); break;
    case OP_Clip:
        *y = interval_min(interval_max(a, input_or(query, 1, -INFINITY)),
                          input_or(query, 2, INFINITY));
        break;
    case OP_Sigmoid: case OP_HardSigmoid: *y = squashed(a, 0, 1, true); break;
    case OP_Tanh: case OP_Erf: case OP_Sign: *y = squashed(a, -1, 1, true); break;
    case OP_Atan: *y = squashed(a, -2, 2, true); break;
    case OP_Sin: case OP_Cos: case OP_Softsign: *y = squashed(a, -1, 1, false); break;
    case OP_Gelu: case OP_Swish: case OP_HardSwish: case OP_Mish: *y = gated(a); break;
    case OP_Softplus: *y = of_softplus(a); break;
    case OP_Where: *y = of_where(query, a, b, operand(query, 2, first)); break;
    case OP_Not: *y = sum(interval_of(1), interval_neg(a)); break;
    case OP_Less: *y = interval_less(a, b, false); break;
    case OP_LessOrEqual: *y = interval_less(a, b, true); break;
    case OP_Greater: *y = interval_less(b, a, false); break;
    case OP_GreaterOrEqual: *y = interval_less(b, a, true); break;
    case OP_Equal: *y = equality(a, b); break;
    default: return false;
        // clang-format on
    }
    return true;
}

/* Operators that move elements */

static Bounds rearranged(Bounds x) {
    x.first = x.all;
    return x;
}

static Bounds all_inputs(const BoundsQuery *query) {
    Bounds y = uniform(interval_empty());
    for (size_t i = 0; i < query->node->input_count; i++)
        y = bounds_join(y, query->inputs[i]);
    return y;
}

static Bounds of_reshape(const BoundsQuery *query) {
    Dim before = operand_dim(node_input(query->node, 0), -1);
    bool same_rows = dim_same(before, operand_dim(query->output, -1));
    return same_rows ? query->inputs[0] : rearranged(query->inputs[0]);
}

static Dim element(const Value *list, size_t index) {
    const Tensor *numbers = operand_ints(list);
    if (numbers)
        return index < numbers->count ? dim_of(tensor_int(numbers, index)) : dim_unknown();
    bool followed = list->type.contents && (int)index < type_small_count(&list->type);
    return followed ? list->type.contents[index] : dim_unknown();
}

static bool slice_keeps_first(const BoundsQuery *query) {
    const Value *starts = node_input(query->node, 1);
    const Value *axes = node_input(query->node, SLICE_AXES);
    int rank = operand_rank(query->output);
    int count = type_small_count(&starts->type);
    for (int i = 0; i < count; i++) {
        Dim axis = axes ? element(axes, (size_t)i) : dim_of(i);
        bool other = dim_is_number(axis) && axis_from_front(axis.number, rank) != rank - 1;
        if (!other && !dim_is(element(starts, (size_t)i), 0))
            return false;
    }
    return rank > 0 && count >= 0;
}

static Bounds of_trilu(const BoundsQuery *query) {
    Bounds y = bounds_join(query->inputs[0], uniform(interval_of(0)));
    Interval k = input_or(query, 1, 0);
    int64_t upper;
    if (!operand_int_attr(query->node, "upper", 1, &upper))
        return y;
    if (upper ? k.low >= 1 : k.low >= 0)
        y.first = upper ? interval_of(0) : query->inputs[0].first;
    return y;
}

static Bounds of_scatter(const BoundsQuery *query) {
    if (!node_attr(query->node, "reduction") ||
        operand_attr_is(query->node, "reduction", "none") == YES)
        return rearranged(bounds_join(query->inputs[0], query->inputs[2]));
    return uniform(arithmetic_if(query, true));
}

static Bounds of_constant_of_shape(const BoundsQuery *query) {
    const Attr *value = node_attr(query->node, "value");
    if (!value)
        return uniform(interval_of(0));
    return value->reference ? uniform(interval_anything()) : of_tensor(value->tensor);
}

static Bounds of_range(const BoundsQuery *query) {
    Interval start = query->inputs[0].all;
    Interval step = query->inputs[2].all;
    Bounds y = {.all = interval_join(start, query->inputs[1].all), .first = start};
    if (step.low > 0)
        y.all.low = start.low;
    return y;
}

/* Operators that combine many elements */

static bool is_occupied(const Value *value, int64_t axis) {
    return dim_stays_nonempty(value->graph->model->dims, operand_dim(value, axis));
}

/* Whether each result of a reduction, or of a global pool, has an element to come from. */
static bool reduces_something(const BoundsQuery *query, int first_axis) {
    const Value *x = node_input(query->node, 0);
    const Tensor *axes = operand_ints(node_input(query->node, 1));
    bool listed = axes && axes->count > 0;
    for (size_t i = 0; listed && i < axes->count; i++)
        if (!is_occupied(x, tensor_int(axes, i)))
            return false;
    for (int i = first_axis; !listed && i < operand_rank(x); i++)
        if (!is_occupied(x, i))
            return false;
    return operand_rank(x) >= 0;
}

/* A sum of any number of such terms, none included. */
static Interval total(Interval x) {
    return interval_is_ordinary(x) ? product(x, interval_between(0, ORDINARY))
                                   : interval_anything();
}

/* A fixed number of terms bounds the sum. The margin is for rounding. */
static Interval of_mat_mul(const BoundsQuery *query) {
    Interval term = product(query->inputs[0].all, query->inputs[1].all);
    Dim count = operand_dim(node_input(query->node, 0), -1);
    if (!dim_is_number(count) || !interval_is_ordinary(term))
        return total(term);
    return product(term, interval_between(0, 1.1 * (double)count.number));
}

/* The sum is taken in at least float, and may overflow before it is divided. */
static Interval mean(Interval x, bool of_something) {
    return of_something && interval_is_ordinary(x) ? x : interval_anything();
}

static Interval extreme(Interval x, bool of_something) {
    return of_something ? x : interval_anything();
}

static Interval of_softmax(const BoundsQuery *query) {
    Bounds x = query->inputs[0];
    int rank = operand_rank(query->output);
    int64_t axis;
    bool by_row = operand_int_attr(query->node, "axis", -1, &axis) &&
                  (axis == -1 || (rank > 0 && axis == rank - 1));
    Interval y = interval_between(0, 1);
    y.nan = x.all.nan || x.all.plus_inf || x.may_be_mask || (by_row ? x.first : x.all).minus_inf;
    return y;
}

/* A row that the mask hides gives zeros. */
static Interval of_attention(const BoundsQuery *query) {
    Interval mask = input_or(query, ATTENTION_MASK_INPUT, 0);
    return ordinary_if(query->output->index < 3 && !mask.nan && !mask.plus_inf &&
                       has_ordinary_operands(query, ATTENTION_MASK_INPUT));
}

static Interval of_normalization(const BoundsQuery *query, double least_variance) {
    return arithmetic_if(query, least_variance + float_attr_or(query, "epsilon", 1e-5) > 0);
}

/* No element of a normalized row of n is beyond the root of n. The margin is for rounding. */
static Interval of_row_normalization(const BoundsQuery *query) {
    Interval loose = of_normalization(query, 0);
    int64_t axis;
    bool by_row = operand_int_attr(query->node, "axis", -1, &axis) &&
                  (axis == -1 || axis == operand_rank(query->output) - 1);
    Dim count = operand_dim(query->output, -1);
    if (query->output->index > 0 || !by_row || !dim_is_number(count) || !interval_is_finite(loose))
        return loose;
    double most = 1.1 * sqrt((double)count.number);
    return sum(product(interval_between(-most, most), query->inputs[1].all), input_or(query, 2, 0));
}

static Interval of_combining(const BoundsQuery *query) {
    Interval x = operand(query, 0, false);
    if (query->node->op == OP_LayerNormalization || query->node->op == OP_RMSNormalization)
        return of_row_normalization(query);
    if (op_has(query->node->op, TRAIT_NORMALIZES))
        return of_normalization(query, 0);
    switch (query->node->op) {
        // clang-format off
    case OP_MatMul: return of_mat_mul(query);
    case OP_ReduceSum: case OP_CumSum: return total(x);
    case OP_ReduceL1: return total(interval_abs(x));
    case OP_ReduceL2: case OP_ReduceSumSquare:
        return total(product(interval_abs(x), interval_abs(x)));
    case OP_ReduceMean: return mean(x, reduces_something(query, 0));
    case OP_GlobalAveragePool: return mean(x, reduces_something(query, 2));
    case OP_AveragePool: return mean(interval_join(x, interval_of(0)), true);
    case OP_ReduceMax: case OP_ReduceMin: return extreme(x, reduces_something(query, 0));
    case OP_GlobalMaxPool: return extreme(x, reduces_something(query, 2));
    case OP_ReduceLogSumExp: return arithmetic_if(query, reduces_something(query, 0));
    case OP_Softmax: return of_softmax(query);
    case OP_LogSoftmax: return arithmetic_if(query, !query->inputs[0].may_be_mask);
    case OP_Hardmax: case OP_EyeLike: return interval_between(0, 1);
    case OP_Shape: case OP_Size: return interval_between(0, ORDINARY);
    case OP_Attention: return of_attention(query);
    case OP_BatchNormalization: return of_normalization(query, query->inputs[4].all.low);
    case OP_Dropout: return arithmetic_if(query, input_or(query, DROPOUT_RATIO, 0).high < 1);
    case OP_Celu: return arithmetic_if(query, float_attr_or(query, "alpha", 1) > 0);
    case OP_Mod: return arithmetic_if(query, !interval_has(query->inputs[1].all, 0));
    default: return arithmetic_if(query, op_has(query->node->op, TRAIT_FINITE));
        // clang-format on
    }
}

static Bounds of_moving(const BoundsQuery *query) {
    const Bounds *inputs = query->inputs;
    if (op_has(query->node->op, TRAIT_RESHAPES))
        return of_reshape(query);
    if (op_has(query->node->op, TRAIT_REARRANGES))
        return rearranged(inputs[0]);
    switch (query->node->op) {
        // clang-format off
    case OP_Expand: case OP_Tile: return inputs[0];
    case OP_Slice: return slice_keeps_first(query) ? inputs[0] : rearranged(inputs[0]);
    case OP_Concat: case OP_SequenceConstruct: return all_inputs(query);
    case OP_Trilu: return of_trilu(query);
    case OP_ConstantOfShape: return of_constant_of_shape(query);
    case OP_Range: return of_range(query);
    case OP_MaxPool: case OP_TopK: case OP_Unique:
        return query->output->index == 0 ? rearranged(inputs[0]) : uniform(interval_anything());
    case OP_Pad: return rearranged(bounds_join(inputs[0], uniform(input_or(query, PAD_VALUE, 0))));
    case OP_ScatterElements: case OP_ScatterND: return of_scatter(query);
    case OP_TensorScatter: return rearranged(bounds_join(inputs[0], inputs[1]));
    case OP_OneHot: return rearranged(inputs[2]);
    default: return uniform(of_combining(query));
        // clang-format on
    }
}

Bounds bounds_of_output(const Node *view, const Bounds *inputs, const Value *output) {
    if (output->type.contents)
        return with_whole(of_type(output), whole_of_output(view, inputs, output));
    BoundsQuery query = {view, inputs, output};
    Interval all;
    Interval first;
    Bounds y;
    if (elementwise(&query, false, &all) && elementwise(&query, true, &first)) {
        y = all_inputs(&query);
        y.all = all;
        y.first = first;
    } else {
        y = of_moving(&query);
    }
    DType dtype = type_innermost_dtype(&output->type);
    y.all = interval_as(y.all, dtype);
    y.first = interval_as(y.first, dtype);
    y.may_be_mask &= dtype_is_float(dtype);
    y.may_be_flags &= dtype != DTYPE_BOOL;
    return with_whole(y, whole_of_output(view, inputs, output));
}
