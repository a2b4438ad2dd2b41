/* The error that needs no explaining, and how far `exact` can be held to. */
#include "tools/verify/trial.h"

#include <math.h>
#include <string.h>

/* How many nodes upstream to look for constants. */
#define CONSTANT_DEPTH 3

static double largest_scale(const VariantTrial *trial, const Value *scale) {
    const Tensor *contents = scale->constant;
    double largest = 0;
    for (size_t i = 0; !contents && i < trial->variant->items.count; i++)
        if (bytes_is(bytes_of(scale->name), trial->variant->items.items[i].name))
            contents = trial->variant->items.items[i].contents;
    for (size_t i = 0; contents && i < contents->count; i++)
        largest = fmax(largest, fabs(tensor_float(contents, i)));
    return scale->constant ? largest : 2 * largest; /* Feeds vary what is not constant. */
}

/* Integer kernels round a requantized result their own way. */
static double requantization_step(const VariantTrial *trial, const Value *value) {
    double step = 1;
    for (; value && value->producer; value = node_input(value->producer, 0)) {
        const Node *node = value->producer;
        if (node->op == OP_QuantizeLinear)
            return node_requantizes(node) ? step : 0;
        if (node->op == OP_DequantizeLinear)
            step *= largest_scale(trial, node_input(node, 1));
        else if (!op_has(node->op, TRAIT_EXACT))
            break;
    }
    return 0;
}

/* Whether a node reads only constants, or what up to `depth` further nodes make of them. */
static bool reads_constants(const Node *node, int depth) {
    for (size_t i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (input && !input->constant &&
            !(depth > 0 && input->producer && reads_constants(input->producer, depth - 1)))
            return false;
    }
    return true;
}

/* rwc's evaluator, which computes such a node when a rule builds it, rounds its own way. */
static bool rounds_constants(const Graph *graph) {
    FOR_EACH_NODE (node, graph)
        if (!op_has(node->op, TRAIT_EXACT) && reads_constants(node, CONSTANT_DEPTH))
            return true;
    return false;
}

/* Whether it only computes a shape, as the arithmetic that a rule adds for a Reshape does. */
static bool computes_shape(const Node *node) {
    const Value *result = node_first_output(node);
    return result && result->type.contents && result->type.dtype == DTYPE_INT64;
}

/* The same for two graphs that have the same rounding operators, in any order. */
static uint64_t hash_rounding(const Graph *graph) {
    uint64_t hash = 0;
    FOR_EACH_NODE (node, graph)
        if (!op_has(node->op, TRAIT_EXACT) && !computes_shape(node))
            hash += hash_bytes(node->op_type, strlen(node->op_type), 0);
    return hash;
}

/* Past the arithmetic that IEEE 754 defines, a kernel's last bit depends on the layout of its
 * operands, which sets the order of a sum and which elements are vectorized. */
static bool depends_on_layout(const Graph *graph) {
    FOR_EACH_NODE (node, graph)
        if (!op_has(node->op, TRAIT_EXACT) && node->op != OP_Add && node->op != OP_Sub &&
            node->op != OP_Mul && node->op != OP_Div && node->op != OP_Sum)
            return true;
    return false;
}

void tolerance_prepare(VariantTrial *trial) {
    const Graph *before = trial->models[SLOT_BEFORE]->graph;
    bool has_same_kernels =
        hash_rounding(before) == hash_rounding(trial->models[SLOT_AFTER]->graph);
    trial->rounds_by_layout =
        rounds_constants(before) || (has_same_kernels && depends_on_layout(before));
    const Node *results = before->results;
    trial->steps = NEW_ARRAY(&trial->arena, double, results->input_count);
    for (size_t i = 0; i < results->input_count; i++)
        trial->steps[i] = requantization_step(trial, node_input(results, i));
}

/* That for float has room for a constant that a pattern matches with `~`. */
static double share_for(DType dtype) {
    switch (dtype) {
    case DTYPE_DOUBLE:
        return 1e-9;
    case DTYPE_FLOAT:
        return 2e-5;
    case DTYPE_FLOAT16:
        return 2e-3;
    case DTYPE_BFLOAT16:
        return 2e-2;
    default:
        return 0;
    }
}

double tolerance_at(const VariantTrial *trial, size_t output, DType dtype, double scale) {
    double least = dtype_is_working(dtype) ? dtype_step(dtype, 0) : 0;
    return share_for(dtype) * scale + least +
           trial->variant->test->test.tolerance * fmax(scale, 1) + trial->steps[output];
}
