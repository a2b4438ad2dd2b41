/* Evaluating one node: checks it against its signature, runs its kernel, and cleans up. */
#include "ops/eval/kernels.h"

/* Room for the temporaries of even the smallest evaluation. */
#define MIN_SCRATCH 65536
#define MAX_CONSTRAINTS 16

/* Kept between evaluations only for its list of tensors, so that a small one allocates no more
 * than its result. */
struct Evaluator {
    EvalCall call;
    uint64_t steps_taken;
};

typedef void Kernel(EvalCall *call);

static Kernel *const kernels[OP_STANDARD_COUNT] = {
    [OP_Abs] = eval_unary,
    [OP_Acos] = eval_unary,
    [OP_Acosh] = eval_unary,
    [OP_Add] = eval_binary,
    [OP_And] = eval_binary,
    [OP_ArgMax] = eval_arg_extreme,
    [OP_ArgMin] = eval_arg_extreme,
    [OP_Asin] = eval_unary,
    [OP_Asinh] = eval_unary,
    [OP_Atan] = eval_unary,
    [OP_Atanh] = eval_unary,
    [OP_AveragePool] = eval_pool,
    [OP_BatchNormalization] = eval_batch_normalization,
    [OP_BitCast] = eval_bit_cast,
    [OP_BitShift] = eval_binary,
    [OP_BitwiseAnd] = eval_binary,
    [OP_BitwiseNot] = eval_unary,
    [OP_BitwiseOr] = eval_binary,
    [OP_BitwiseXor] = eval_binary,
    [OP_BlackmanWindow] = eval_window,
    [OP_Cast] = eval_cast,
    [OP_CastLike] = eval_cast,
    [OP_Ceil] = eval_unary,
    [OP_Celu] = eval_activation,
    [OP_CenterCropPad] = eval_center_crop_pad,
    [OP_Clip] = eval_clip,
    [OP_Compress] = eval_compress,
    [OP_Concat] = eval_concat,
    [OP_Constant] = eval_constant,
    [OP_ConstantOfShape] = eval_constant_of_shape,
    [OP_Conv] = eval_conv,
    [OP_ConvInteger] = eval_conv_integer,
    [OP_ConvTranspose] = eval_conv,
    [OP_Cos] = eval_unary,
    [OP_Cosh] = eval_unary,
    [OP_CumProd] = eval_cumulative,
    [OP_CumSum] = eval_cumulative,
    [OP_DepthToSpace] = eval_move_blocks,
    [OP_DequantizeLinear] = eval_dequantize_linear,
    [OP_Div] = eval_binary,
    [OP_Dropout] = eval_dropout,
    [OP_DynamicQuantizeLinear] = eval_dynamic_quantize_linear,
    [OP_Einsum] = eval_einsum,
    [OP_Elu] = eval_activation,
    [OP_Equal] = eval_compare,
    [OP_Erf] = eval_unary,
    [OP_Exp] = eval_unary,
    [OP_Expand] = eval_expand,
    [OP_Expm1] = eval_unary,
    [OP_EyeLike] = eval_eye_like,
    [OP_Flatten] = eval_flatten,
    [OP_Floor] = eval_unary,
    [OP_Gather] = eval_gather,
    [OP_GatherElements] = eval_gather_runs,
    [OP_GatherND] = eval_gather_runs,
    [OP_GeGLU] = eval_activation,
    [OP_Gelu] = eval_activation,
    [OP_Gemm] = eval_gemm,
    [OP_GlobalAveragePool] = eval_global_pool,
    [OP_GlobalLpPool] = eval_global_pool,
    [OP_GlobalMaxPool] = eval_global_pool,
    [OP_Greater] = eval_compare,
    [OP_GreaterOrEqual] = eval_compare,
    [OP_GroupNormalization] = eval_group_normalization,
    [OP_HammingWindow] = eval_window,
    [OP_HannWindow] = eval_window,
    [OP_HardSigmoid] = eval_activation,
    [OP_HardSwish] = eval_unary,
    [OP_Hardmax] = eval_hardmax,
    [OP_Identity] = eval_identity,
    [OP_InstanceNormalization] = eval_group_normalization,
    [OP_IsInf] = eval_classify,
    [OP_IsNaN] = eval_classify,
    [OP_LRN] = eval_lrn,
    [OP_LayerNormalization] = eval_layer_normalization,
    [OP_LeakyRelu] = eval_activation,
    [OP_Less] = eval_compare,
    [OP_LessOrEqual] = eval_compare,
    [OP_Log] = eval_unary,
    [OP_Log1p] = eval_unary,
    [OP_LogCumSumExp] = eval_log_cum_sum_exp,
    [OP_LogSoftmax] = eval_softmax,
    [OP_LpNormalization] = eval_lp_normalization,
    [OP_LpPool] = eval_pool,
    [OP_MatMul] = eval_mat_mul,
    [OP_MatMulInteger] = eval_mat_mul_integer,
    [OP_Max] = eval_variadic,
    [OP_MaxPool] = eval_pool,
    [OP_Mean] = eval_variadic,
    [OP_Min] = eval_variadic,
    [OP_Mish] = eval_unary,
    [OP_Mod] = eval_binary,
    [OP_Mul] = eval_binary,
    [OP_Neg] = eval_unary,
    [OP_NegativeLogLikelihoodLoss] = eval_loss,
    [OP_NonZero] = eval_non_zero,
    [OP_Not] = eval_unary,
    [OP_OneHot] = eval_one_hot,
    [OP_Or] = eval_binary,
    [OP_PRelu] = eval_binary,
    [OP_Pad] = eval_pad,
    [OP_Pow] = eval_binary,
    [OP_QLinearConv] = eval_q_linear_conv,
    [OP_QLinearMatMul] = eval_q_linear_mat_mul,
    [OP_QuantizeLinear] = eval_quantize_linear,
    [OP_RMSNormalization] = eval_layer_normalization,
    [OP_Range] = eval_range,
    [OP_Reciprocal] = eval_unary,
    [OP_ReduceL1] = eval_reduce,
    [OP_ReduceL2] = eval_reduce,
    [OP_ReduceLogSum] = eval_reduce,
    [OP_ReduceLogSumExp] = eval_reduce,
    [OP_ReduceMax] = eval_reduce,
    [OP_ReduceMean] = eval_reduce,
    [OP_ReduceMin] = eval_reduce,
    [OP_ReduceProd] = eval_reduce,
    [OP_ReduceSum] = eval_reduce,
    [OP_ReduceSumSquare] = eval_reduce,
    [OP_Relu] = eval_unary,
    [OP_Reshape] = eval_reshape,
    [OP_Resize] = eval_resize,
    [OP_ReverseSequence] = eval_reverse_sequence,
    [OP_Round] = eval_unary,
    [OP_ScatterElements] = eval_scatter,
    [OP_ScatterND] = eval_scatter,
    [OP_Selu] = eval_activation,
    [OP_Shape] = eval_shape,
    [OP_Shrink] = eval_activation,
    [OP_Sigmoid] = eval_unary,
    [OP_Sign] = eval_unary,
    [OP_Sin] = eval_unary,
    [OP_Sinh] = eval_unary,
    [OP_Size] = eval_size,
    [OP_Slice] = eval_slice,
    [OP_Softmax] = eval_softmax,
    [OP_SoftmaxCrossEntropyLoss] = eval_loss,
    [OP_Softplus] = eval_unary,
    [OP_Softsign] = eval_unary,
    [OP_SpaceToDepth] = eval_move_blocks,
    [OP_Split] = eval_split,
    [OP_Sqrt] = eval_unary,
    [OP_Squeeze] = eval_squeeze,
    [OP_Sub] = eval_binary,
    [OP_Sum] = eval_variadic,
    [OP_SwiGLU] = eval_activation,
    [OP_Swish] = eval_activation,
    [OP_Tan] = eval_unary,
    [OP_Tanh] = eval_unary,
    [OP_ThresholdedRelu] = eval_activation,
    [OP_Tile] = eval_tile,
    [OP_TopK] = eval_top_k,
    [OP_Transpose] = eval_transpose,
    [OP_Trilu] = eval_trilu,
    [OP_Unsqueeze] = eval_unsqueeze,
    [OP_Where] = eval_where,
    [OP_Xor] = eval_binary,
};

bool eval_supports(Ops *ops, OpId op) {
    (void)ops;
    return op < OP_STANDARD_COUNT && kernels[op];
}

/* `bound` holds the type that each constraint has taken so far. */
static void check_type(EvalCall *call, const Formal *formal, DType dtype, DType *bound) {
    int constraint = formal->constraint;
    need(call, dtype != DTYPE_UNKNOWN && constraint < MAX_CONSTRAINTS);
    if (constraint < 0)
        return;
    need(call, call->signature->constraints[constraint].tensors >> dtype & 1);
    need(call, formal->mixed || bound[constraint] == DTYPE_UNKNOWN || bound[constraint] == dtype);
    bound[constraint] = dtype;
}

static void check_inputs(EvalCall *call, DType *bound) {
    need(call, call->node->input_count >= call->signature->min_inputs);
    for (size_t i = 0; i < call->node->input_count; i++) {
        const Formal *formal = signature_input(call->signature, i);
        const Tensor *input = call->inputs[i];
        need(call, formal && (input || formal->arity == ARITY_OPTIONAL));
        if (!input)
            continue;
        check_type(call, formal, input->dtype, bound);
        need(call, input->rank <= EVAL_MAX_RANK);
        if (input->count == 0) {
            Shape shape = shape_of(input);
            eval_spend(call, (uint64_t)shape_extent(call, &shape), 1);
        }
        eval_allow_scratch(call, input->count);
    }
}

static void check_attrs(EvalCall *call) {
    for (size_t i = 0; i < call->node->attr_count; i++) {
        const Attr *attr = &call->node->attrs[i];
        need(call, !attr->reference && signature_attr(call->signature, attr->name) >= 0);
    }
}

/* The characters of strings are shared in memory, but not in a file. */
static void pay_for_characters(EvalCall *call, const Tensor *strings) {
    for (size_t i = 0; i < strings->count; i++) {
        size_t size = tensor_string(strings, i).size;
        need(call, size <= call->budget.bytes);
        call->budget.bytes -= size;
    }
}

static void check_outputs(EvalCall *call, DType *bound) {
    size_t last = call->signature->output_count - 1;
    for (size_t i = 0; i < call->node->output_count; i++) {
        const Tensor *output = call->outputs[i];
        if (!node_output(call->node, i))
            continue;
        need(call, output != NULL);
        check_type(call, &call->signature->outputs[i < last ? i : last], output->dtype, bound);
        if (output->dtype == DTYPE_STRING)
            pay_for_characters(call, output);
    }
}

static void run(EvalCall *call) {
    DType bound[MAX_CONSTRAINTS] = {0};
    need(call, call->node->output_count > 0);
    check_attrs(call);
    check_inputs(call, bound);
    kernels[call->op](call);
    check_outputs(call, bound);
}

static bool try_to_run(EvalCall *call) {
    if (setjmp(call->leave))
        return false;
    run(call);
    return true;
}

bool eval_node(Ops *ops, const Node *view, Tensor *const *inputs, EvalBudget budget,
               Tensor **outputs) {
    for (size_t i = 0; i < view->output_count; i++)
        outputs[i] = NULL;
    if (!ops->evaluator)
        ops->evaluator = NEW(&ops->model->arena, struct Evaluator);
    ops->evaluator->steps_taken = 0;
    if (!eval_supports(ops, view->op))
        return false;
    EvalCall *call = &ops->evaluator->call;
    call->context = ops->model->context;
    call->node = view;
    call->op = view->op;
    call->signature = op_newest(view->op);
    call->inputs = inputs;
    call->outputs = outputs;
    call->budget = budget;
    call->scratch = MIN_SCRATCH;

    bool done = try_to_run(call);
    ops->evaluator->steps_taken = budget.steps - call->budget.steps;
    for (size_t i = 0; i < view->output_count; i++)
        outputs[i] = done ? tensor_retain(outputs[i]) : NULL;
    while (call->made.count > 0)
        tensor_release(call->context, call->made.items[--call->made.count]);
    return done;
}

uint64_t eval_steps_taken(const Ops *ops) {
    return ops->evaluator->steps_taken;
}
