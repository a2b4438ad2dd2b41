/* Which operators magnify a change in the last bit of an input. */
#include "rewrite/rounding/rounding.h"

#include <math.h>

#include "ops/bounds/interval.h"

/* A divisor or a logarithm of at least this keeps a float's last bit well below 1e-3. */
#define CLEAR_OF_ZERO 1e-3
/* A normalization with a smaller epsilon blows up what rounding leaves of a flat row. */
#define LEAST_SAFE_EPSILON 0.99e-7
/* An angle that is an ordinary value times more than this has a last bit of 1e-5 or so. */
#define LARGEST_SAFE_FREQUENCY 100
/* How many nodes upstream, and how many elements of a constant, a bound is looked for in. */
#define MAX_BOUND_DEPTH 8
#define MAX_BOUND_ELEMENTS 4096

/* The only element of a constant, or else NaN. */
static double scalar_of(const Value *value) {
    const Tensor *tensor = value ? value->constant : NULL;
    bool is_real = tensor && (dtype_is_float(tensor->dtype) || dtype_is_integer(tensor->dtype));
    return is_real && tensor->count == 1 ? tensor_float(tensor, 0) : NAN;
}

/* Whether it is a constant of floats that is small enough to look through. */
static bool is_small_constant(const Value *value) {
    const Tensor *tensor = value ? value->constant : NULL;
    return tensor && dtype_is_float(tensor->dtype) && tensor->count <= MAX_BOUND_ELEMENTS;
}

/* Whether a lower bound of the first input, if it is not negative, holds of the result. */
static bool keeps_bound(OpId op) {
    return op == OP_ReduceMean || op == OP_ReduceSum || op == OP_ReduceMax || op == OP_ReduceMin ||
           op == OP_GlobalAveragePool || op_has(op, TRAIT_RESHAPES) || op == OP_Transpose ||
           op == OP_Expand || op == OP_Identity || op == OP_Cast;
}

static bool squares(const Node *node) {
    return node->op == OP_ReduceSumSquare ||
           (node->op == OP_Mul && node_input(node, 0) == node_input(node, 1)) ||
           (node->op == OP_Pow && scalar_of(node_input(node, 1)) == 2);
}

/* Whether it is a sum of squares and positive numbers, whose root is a norm and has no pole. */
static bool is_sum_of_squares(const Value *value, int depth) {
    const Node *node = value ? value->producer : NULL;
    if (scalar_of(value) > 0 || (node && squares(node)))
        return true;
    if (!node || depth == MAX_BOUND_DEPTH)
        return false;
    bool joins = node->op == OP_Add || node->op == OP_Mul || node->op == OP_Div ||
                 (node->op == OP_Max && node->input_count == 2);
    return (joins || keeps_bound(node->op)) && is_sum_of_squares(node_input(node, 0), depth + 1) &&
           (!joins || is_sum_of_squares(node_input(node, 1), depth + 1));
}

/* How far above 0 a value counts as staying. It is no true bound, unlike those of
 * ops/bounds/bounds.h: one whose relative error stays small counts as clear of 0, however small it
 * gets. */
static double margin(const Value *value, int depth);

/* The epsilon of a normalization is there to make its root a safe divisor, and counts as such. */
static double margin_of_root(const Value *operand, int depth) {
    double least = margin(operand, depth);
    if (is_sum_of_squares(operand, depth) && least >= LEAST_SAFE_EPSILON)
        return fmax(sqrt(least), CLEAR_OF_ZERO);
    return sqrt(fmax(least, 0));
}

static double margin_of_node(const Node *node, int depth) {
    const Value *first = node_input(node, 0);
    switch (node->op) {
    case OP_Exp: /* However small these get, their relative error stays small too. */
    case OP_Sigmoid:
    case OP_Softmax:
    case OP_Softplus:
        return CLEAR_OF_ZERO;
    case OP_Abs:
    case OP_Relu:
    case OP_ReduceL1:
    case OP_ReduceL2:
        return 0;
    case OP_Sqrt:
        return margin_of_root(first, depth);
    case OP_Add:
        return margin(first, depth) + margin(node_input(node, 1), depth);
    case OP_Max:
    case OP_Clip:
        return fmax(margin(first, depth), margin(node_input(node, 1), depth));
    default: {
        double least = keeps_bound(node->op) ? margin(first, depth) : -INFINITY;
        return least >= 0 ? least : -INFINITY;
    }
    }
}

static double margin(const Value *value, int depth) {
    if (is_small_constant(value))
        return interval_least(interval_of_tensor(value->constant, 1));
    if (!value || value->constant || !value->producer || depth == MAX_BOUND_DEPTH)
        return -INFINITY;
    double least = margin_of_node(value->producer, depth + 1);
    return least >= 0 || !is_sum_of_squares(value, depth) ? least : 0;
}

static Hazard threshold_if(bool condition) {
    return condition ? HAZARD_THRESHOLD : HAZARD_NONE;
}

static Hazard pole_at_zero(const Value *value) {
    return threshold_if(!(margin(value, 0) >= CLEAR_OF_ZERO));
}

static Hazard hazard_of_power(const Value *base, double exponent) {
    if (exponent >= 0 && exponent == floor(exponent))
        return HAZARD_NONE;
    if (exponent >= 0.5 && is_sum_of_squares(base, 0))
        return HAZARD_NONE;
    return exponent == -0.5 ? threshold_if(!(margin_of_root(base, 0) >= CLEAR_OF_ZERO))
                            : pole_at_zero(base);
}

/* Adding a number whose neighbours are 1 apart is a way to round. */
static bool rounds_by_adding(const Value *addend) {
    double number = scalar_of(addend);
    return isfinite(number) && dtype_is_float(addend->constant->dtype) &&
           dtype_step(addend->constant->dtype, number) == 1;
}

static bool comes_of_a_sum(const Value *value, int depth) {
    const Node *node = value && depth < MAX_BOUND_DEPTH ? value->producer : NULL;
    if (!node)
        return false;
    if (op_has(node->op, TRAIT_CANCELS))
        return true;
    for (size_t i = 0; i < 2; i++)
        if (may_be_float(node_input(node, i)) && comes_of_a_sum(node_input(node, i), depth + 1))
            return true;
    return false;
}

/* Whether a large factor blows up what is left of a difference, as in a steep ramp. */
static bool magnifies_difference(const Value *value, double factor) {
    return fabs(factor) > 1 / CLEAR_OF_ZERO && comes_of_a_sum(value, 0);
}

/* The largest magnitude in a small constant, or else NaN. */
static double magnitude_of(const Value *value) {
    if (!is_small_constant(value))
        return NAN;
    return interval_abs(interval_of_tensor(value->constant, 1)).high;
}

/* Whether the value times `factor` is a phase that accumulates, or has a high frequency. */
static bool is_large_angle(const Value *value, double factor, int depth) {
    if (factor > LARGEST_SAFE_FREQUENCY)
        return true;
    const Node *node = value && depth < MAX_BOUND_DEPTH ? value->producer : NULL;
    if (!node || isnan(factor))
        return false;
    const Value *a = node_input(node, 0);
    const Value *b = node_input(node, 1);
    switch (node->op) {
    case OP_CumSum:
        return true;
    case OP_Mul:
        return is_large_angle(a, factor * magnitude_of(b), depth + 1) ||
               is_large_angle(b, factor * magnitude_of(a), depth + 1);
    case OP_Div:
        return is_large_angle(a, factor / fabs(scalar_of(b)), depth + 1);
    case OP_Add:
    case OP_Sub:
    case OP_Concat:
        return is_large_angle(a, factor, depth + 1) || is_large_angle(b, factor, depth + 1);
    default: {
        bool passes_on = op_has(node->op, TRAIT_RESHAPES | TRAIT_REARRANGES) ||
                         node->op == OP_Resize || node->op == OP_Upsample || node->op == OP_Neg ||
                         node->op == OP_Identity || node->op == OP_Cast;
        return passes_on && may_be_float(a) && is_large_angle(a, factor, depth + 1);
    }
    }
}

static bool has_tiny_epsilon(const Node *node) {
    const Attr *epsilon = node_attr(node, "epsilon");
    return epsilon && !(epsilon->kind == ATTR_FLOAT && epsilon->f >= LEAST_SAFE_EPSILON);
}

static Hazard hazard_of_cast(const Value *result) {
    DType dtype = result ? result->type.dtype : DTYPE_FLOAT;
    if (dtype == DTYPE_UNKNOWN || dtype_is_integer(dtype))
        return HAZARD_STEP;
    return threshold_if(!dtype_is_float(dtype));
}

/* Comparisons, ArgMax, TopK, NonZero, classifiers and the like all give something else. */
static bool gives_only_floats(const Node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (output_is_used(node, i) && !may_be_float(node->outputs[i]))
            return false;
    return true;
}

static Hazard hazard_of_other(const Node *node, size_t index) {
    if (op_has(node->op, TRAIT_DISCRETIZES))
        return HAZARD_STEP;
    if (op_has(node->op, TRAIT_QUANTIZES))
        return HAZARD_QUANTIZER;
    if (op_has(node->op, TRAIT_NORMALIZES))
        return threshold_if(index == 0 && has_tiny_epsilon(node));
    if (op_has(node->op, TRAIT_MAGNIFIES | TRAIT_IGNORES_ROUNDING))
        return threshold_if(op_has(node->op, TRAIT_MAGNIFIES));
    if (node->function || node_is_results(node) || node_has_subgraphs(node))
        return HAZARD_NONE; /* Their bodies tell. */
    if (node->op == OP_NONE || (!op_is_standard(node->op) && has_tiny_epsilon(node)))
        return HAZARD_THRESHOLD;
    if (!op_is_standard(node->op))
        return may_be_float(node_output(node, 0)) ? HAZARD_NONE : HAZARD_QUANTIZER;
    return threshold_if(!gives_only_floats(node));
}

Hazard hazard_of(const Node *node, size_t index) {
    const Value *input = node_input(node, index);
    const Value *other = index < 2 ? node_input(node, 1 - index) : NULL; /* Of two operands. */
    switch (node->op) {
    case OP_BitCast:
        return HAZARD_STEP;
    case OP_Cast:
    case OP_CastLike:
        return index == 0 ? hazard_of_cast(node_output(node, 0)) : HAZARD_NONE;
    case OP_Resize:
    case OP_Upsample:
        return index > 0 ? HAZARD_STEP : HAZARD_NONE;
    case OP_OneHot:
        return index < 2 ? HAZARD_STEP : HAZARD_NONE;
    case OP_Add:
    case OP_Sub:
        return rounds_by_adding(other) ? HAZARD_STEP : HAZARD_NONE;
    case OP_Mul:
        return threshold_if(magnifies_difference(input, scalar_of(other)));
    case OP_Div:
        return index == 1 ? pole_at_zero(input)
                          : threshold_if(magnifies_difference(input, 1 / scalar_of(other)));
    case OP_Log:
    case OP_Reciprocal:
    case OP_ReduceLogSum:
        return pole_at_zero(input);
    case OP_Sqrt:
        return hazard_of_power(input, 0.5);
    case OP_Pow:
        /* A negative base has a power only while the exponent is whole. */
        return index == 0 ? hazard_of_power(input, scalar_of(other))
                          : threshold_if(!is_sum_of_squares(node_input(node, 0), 0));
    case OP_Sin:
    case OP_Cos:
    case OP_Tan: /* A large angle turns its last bit into a large error, whatever its value. */
        return is_large_angle(input, 1, 0) ? HAZARD_STEP : hazard_of_other(node, index);
    case OP_GridSample:
    case OP_MaxRoiPool:
    case OP_RoiAlign:
        return threshold_if(index == 1);
    default:
        return hazard_of_other(node, index);
    }
}

/* A walk back through the staged nodes of a `means`. */
typedef struct MeansWalk {
    Context *context;
    Map seen;
    Map sensitive; /* The values that a step lies downstream of. */
} MeansWalk;

/* The depth is that of a staged expression, which the VM limits. */
static void walk_back(MeansWalk *walk, Value *value, bool is_sensitive) {
    is_sensitive = is_sensitive && may_be_float(value);
    Map *visited = is_sensitive ? &walk->sensitive : &walk->seen;
    if (!value || map_get(visited, value))
        return;
    map_put(walk->context, visited, value, value);
    const Node *node = value->staged ? value->producer : NULL;
    for (size_t i = 0; node && i < node->input_count; i++)
        walk_back(walk, node_input(node, i), is_sensitive || hazard_of(node, i) == HAZARD_STEP);
}

uint64_t hazard_steps_within(Run *run, const Node *node) {
    Value **outputs = NEW_ARRAY(&run->scratch, Value *, node->output_count);
    if (!vm_stage_means(run->vm, node, outputs))
        return 0;
    MeansWalk walk = {run->context, {.arena = &run->scratch}, {.arena = &run->scratch}};
    for (size_t i = 0; i < node->output_count; i++)
        walk_back(&walk, outputs[i], false);
    uint64_t inputs = 0;
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i) && map_get(&walk.sensitive, node_input(node, i)))
            inputs |= UINT64_C(1) << i % 64;
    return inputs;
}
