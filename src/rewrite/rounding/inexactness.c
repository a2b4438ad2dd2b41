/* How far trained weights and inexact functions have taken a value from exact arithmetic. */
#include "rewrite/rounding/rounding.h"

#include <math.h>

/* The search upstream ends here, and takes what lies beyond for exact. */
#define MAX_SEARCH_DEPTH 200

/* In the memo, beside one more than the inexactness: an exact sum upstream may have come to 0,
 * which no product with weights moves. */
#define MAY_BE_CANCELLED 0x80

/* Weights are told by a sample. The stride is odd and short, to leave most of a file unread. */
#define SAMPLES 16
#define MAX_SAMPLE_STRIDE 257
#define LEAST_DISTINCT_SAMPLES 10

static bool is_quantized(DType dtype) {
    return dtype_is_integer(dtype) && dtype_bits(dtype) <= 8;
}

/* A filter or table that someone designed repeats itself, or holds round numbers. */
static bool looks_trained(const Tensor *tensor) {
    if (tensor->count < SAMPLES || !(dtype_is_float(tensor->dtype) || is_quantized(tensor->dtype)))
        return false;
    size_t stride = (tensor->count / SAMPLES - 1) | 1;
    stride = stride < MAX_SAMPLE_STRIDE ? stride : MAX_SAMPLE_STRIDE;
    double distinct[SAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        double size = fabs(tensor_float(tensor, i * stride));
        bool is_plain = !is_quantized(tensor->dtype) && !(size * 256 > floor(size * 256));
        for (size_t j = 0; j < count; j++)
            is_plain |= distinct[j] == size;
        if (!is_plain)
            distinct[count++] = size;
    }
    return count >= LEAST_DISTINCT_SAMPLES;
}

/* The stored tensor that a value is, perhaps converted or turned on its way; or NULL. */
static const Tensor *weights_of(const Value *value) {
    for (int step = 0; value && step < 4; step++) {
        if (value->constant || value->initial)
            return value->constant ? value->constant : value->initial;
        OpId op = value->producer ? value->producer->op : OP_NONE;
        if (op != OP_Cast && op != OP_DequantizeLinear && op != OP_QuantizeLinear &&
            op != OP_Transpose && op != OP_Identity)
            return NULL;
        value = node_input(value->producer, 0);
    }
    return NULL;
}

/* Whether its results are inexact, whatever its inputs were. */
static bool is_inexact(OpId op) {
    return op_has(op, TRAIT_IRRATIONAL) || op == OP_Sqrt || op == OP_DequantizeLinear ||
           op == OP_DynamicQuantizeLinear || op == OP_MatMulInteger || op == OP_ConvInteger ||
           op >= OP_STANDARD_COUNT;
}

static bool restores_exactness(const Node *node) {
    return node->op == OP_Sign || node->op == OP_Hardmax ||
           (node->op != OP_Mod && hazard_of(node, 0) == HAZARD_STEP);
}

/* Whether it gives one number for a whole range of inputs, from which arithmetic is exact again. */
static bool saturates(const Node *node) {
    OpId op = node->op;
    for (size_t i = 0; (op == OP_Min || op == OP_Max || op == OP_Where) && i < node->input_count;
         i++)
        if (may_be_float(node_input(node, i)) && node_input(node, i)->constant)
            return true;
    return op == OP_Clip || op == OP_HardSigmoid || op == OP_Sigmoid || op == OP_Tanh;
}

/* Whether each element of the result is one of an input, which may be the most exact of them. */
static bool chooses(OpId op) {
    return op == OP_Concat || op == OP_Where || op == OP_Min || op == OP_Max;
}

/* Whether weights at this input are added or looked up. Those move even a zero off its place. */
static bool is_offset(const Node *node, size_t index) {
    if (!op_is_standard(node->op))
        return !may_be_float(node_input(node, 0));
    return node->op == OP_Add || node->op == OP_Sub || node->op == OP_Sum ||
           node->op == OP_Gather || index == 2;
}

/* Sizes, indices and masks are exact, whatever they were computed from. */
static bool may_be_inexact(const Value *value) {
    return value && value->type.dtype != DTYPE_INT64 && value->type.dtype != DTYPE_BOOL &&
           !value->constant;
}

static int inexactness_at(uint8_t *memo, const Value *value, int depth);

static int inexactness_of_inputs(uint8_t *memo, const Node *node, bool least, int depth) {
    int found = -1;
    for (size_t i = 0; i < node->input_count && (least || found < INEXACTNESS_FULL); i++) {
        if (!may_be_inexact(node_input(node, i)) || weights_of(node_input(node, i)))
            continue;
        int inexactness = inexactness_at(memo, node_input(node, i), depth);
        if (found < 0 || (least ? inexactness < found : inexactness > found))
            found = inexactness;
    }
    return found < 0 ? INEXACTNESS_NONE : found;
}

static int inexactness_of_subgraphs(uint8_t *memo, const Node *node, int depth) {
    int least = INEXACTNESS_FULL;
    FOR_EACH_SUBGRAPH (subgraph, node) {
        int inexactness = inexactness_of_inputs(memo, subgraph->results, true, depth);
        least = inexactness < least ? inexactness : least;
    }
    return least;
}

static bool reads_cancelled(const uint8_t *memo, const Node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (may_be_inexact(node_input(node, i)) && memo[node_input(node, i)->id] & MAY_BE_CANCELLED)
            return true;
    return false;
}

static int inexactness_of_node(uint8_t *memo, const Node *node, int depth) {
    if (node_has_subgraphs(node))
        return inexactness_of_subgraphs(memo, node, depth);
    if (restores_exactness(node))
        return INEXACTNESS_NONE;
    int inexactness = inexactness_of_inputs(memo, node, chooses(node->op), depth);
    if (saturates(node) && inexactness > INEXACTNESS_SOME)
        return INEXACTNESS_SOME;
    for (size_t i = 0;
         i < node->input_count && inexactness < INEXACTNESS_FULL && !chooses(node->op); i++) {
        const Tensor *weights = weights_of(node_input(node, i));
        if (!weights || !looks_trained(weights))
            continue;
        if (is_offset(node, i))
            inexactness = INEXACTNESS_FULL;
        else if (inexactness == INEXACTNESS_NONE || !reads_cancelled(memo, node))
            inexactness++;
    }
    return inexactness == INEXACTNESS_NONE && is_inexact(node->op) ? INEXACTNESS_SOME : inexactness;
}

static int inexactness_at(uint8_t *memo, const Value *value, int depth) {
    const Node *node = value->producer;
    if (!node || depth == MAX_SEARCH_DEPTH)
        return INEXACTNESS_NONE;
    if (!memo[value->id]) {
        int inexactness = inexactness_of_node(memo, node, depth + 1);
        bool cancelled = (inexactness == INEXACTNESS_NONE && op_has(node->op, TRAIT_CANCELS)) ||
                         (inexactness < INEXACTNESS_FULL && reads_cancelled(memo, node));
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                memo[node->outputs[i]->id] =
                    (uint8_t)((inexactness + 1) | (cancelled ? MAY_BE_CANCELLED : 0));
    }
    return (memo[value->id] & ~MAY_BE_CANCELLED) - 1;
}

Inexactness inexactness_of(Context *context, InexactnessMemo *memo, const Value *value) {
    VECTOR_EXTEND(context, memo, (size_t)value->graph->model->value_count);
    return (Inexactness)inexactness_at(memo->items, value, 0);
}

static bool holds_whole_numbers(const Value *value) {
    const Tensor *tensor = value ? value->constant : NULL;
    for (size_t i = 0; tensor && dtype_is_float(tensor->dtype) && i < tensor->count; i++)
        if (tensor_float(tensor, i) != floor(tensor_float(tensor, i)))
            return false;
    return true;
}

bool rounding_is_unspecified(const Node *node) {
    for (size_t i = 0; op_has(node->op, TRAIT_SUMS) && i < node->input_count; i++)
        if (!holds_whole_numbers(node_input(node, i)))
            return true;
    return op_has(node->op, TRAIT_FRACTIONAL | TRAIT_IRRATIONAL);
}
