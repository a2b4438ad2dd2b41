/* The faults and gaps of ONNX Runtime in the common operators that `lower` rules build. */
#include "tools/verify/unreliable.h"

typedef struct LoweringFault {
    RunKind runs;
    double fixed_in; /* The first release that is known to be without it. */
    OpId op;
    DType dtype;                       /* Of its result, or DTYPE_UNKNOWN for any. */
    bool (*applies)(const Node *node); /* NULL for every such node. */
} LoweringFault;

static bool is_before_opset_12(const Node *node) {
    return graph_opset(node->graph, "") < 12;
}

static bool omits_bound(const Node *node) {
    return !node_input(node, 1) || !node_input(node, 2);
}

static bool is_reciprocal(const Node *node) {
    const Tensor *numerator = node_input(node, 0)->constant;
    return numerator && numerator->count == 1 && tensor_float(numerator, 0) == 1;
}

static const LoweringFault faults[] = {
    {RUNS_ALL, NEVER, OP_Clip, DTYPE_DOUBLE, is_before_opset_12}, /* It has no kernel. */
    {RUNS_ALL, 1.20, OP_Clip, DTYPE_FLOAT16, omits_bound},        /* It takes the bound to be 0. */
    {RUNS_ALL, 1.20, OP_Max, DTYPE_FLOAT16, NULL},                /* It may overrun the heap. */
    {RUNS_ALL, 1.20, OP_Min, DTYPE_FLOAT16, NULL},

    {RUNS_NOT_FINITE, 1.21, OP_Sqrt, DTYPE_UNKNOWN, NULL}, /* The root of an infinity is NaN. */

    {RUNS_AT_LIMITS, NEVER, OP_ReduceSum, DTYPE_INT64, NULL}, /* It adds doubles. */
    /* They compare the lower 32 bits as if those had a sign. */
    {RUNS_AT_LIMITS, 1.32, OP_Clip, DTYPE_INT64, NULL},
    {RUNS_AT_LIMITS, 1.32, OP_Max, DTYPE_INT64, NULL},
    {RUNS_AT_LIMITS, 1.32, OP_Min, DTYPE_INT64, NULL},
    {RUNS_AT_LIMITS, 1.32, OP_ReduceMax, DTYPE_INT64, NULL},
    {RUNS_AT_LIMITS, 1.32, OP_ReduceMin, DTYPE_INT64, NULL},
    {RUNS_AT_LIMITS, 1.32, OP_Sign, DTYPE_INT64, NULL},

    /* It becomes one division with a Mul after it, whatever the type and the shape of the 1. */
    {RUNS_OPTIMIZED, NEVER, OP_Div, DTYPE_UNKNOWN, is_reciprocal},
    /* Past a Reshape, the result is quantized again by a kernel that truncates. */
    {RUNS_OPTIMIZED, 1.30, OP_DequantizeLinear, DTYPE_FLOAT16, NULL},
};

bool lowering_is_unreliable(const Graph *result, RunKind runs, double release) {
    FOR_EACH_NODE (node, result)
        for (const LoweringFault *fault = faults; fault < faults + COUNT_OF(faults); fault++)
            if (fault->runs == runs && release < fault->fixed_in && fault->op == node->op &&
                (!fault->dtype ||
                 (node->outputs[0] && node->outputs[0]->type.dtype == fault->dtype)) &&
                (!fault->applies || fault->applies(node)))
                return true;
    return false;
}
