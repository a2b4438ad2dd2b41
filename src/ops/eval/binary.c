/* Operators that combine several inputs element by element, with broadcasting. */
#include "ops/eval/kernels.h"
#include "ops/eval/lazy.h"

#include <math.h>

static Shape broadcast_inputs(EvalCall *call) {
    Shape shape = shape_of(call->inputs[0]);
    for (size_t i = 1; i < call->node->input_count; i++) {
        Shape other = shape_of(call->inputs[i]);
        shape_broadcast(call, &shape, &other);
    }
    return shape;
}

/* The walk's first layout is the result's, and the inputs' follow. */
static Tensor *start_result(EvalCall *call, DType dtype, Shape *shape, Layout *layouts) {
    *shape = broadcast_inputs(call);
    Tensor *result = eval_result(call, 0, dtype, shape);
    layouts[0] = layout_dense(shape);
    for (size_t i = 0; i < call->node->input_count; i++)
        layouts[i + 1] = layout_reading(call, call->inputs[i], shape);
    return result;
}

static ElementRef input_at(const EvalCall *call, const LayoutWalk *walk, size_t input) {
    return (ElementRef){call->inputs[input], (size_t)walk->at[input + 1]};
}

static Operation operation_of(EvalCall *call) {
    static const Operation operations[OP_STANDARD_COUNT] = {
        [OP_Add] = COMBINE_ADD,        [OP_Sum] = COMBINE_ADD,      [OP_Mean] = COMBINE_ADD,
        [OP_Sub] = COMBINE_SUBTRACT,   [OP_Mul] = COMBINE_MULTIPLY, [OP_Div] = COMBINE_DIVIDE,
        [OP_Max] = COMBINE_MAX,        [OP_Min] = COMBINE_MIN,      [OP_Pow] = COMBINE_POWER,
        [OP_PRelu] = COMBINE_PRELU,    [OP_And] = COMBINE_AND,      [OP_BitwiseAnd] = COMBINE_AND,
        [OP_Or] = COMBINE_OR,          [OP_BitwiseOr] = COMBINE_OR, [OP_Xor] = COMBINE_XOR,
        [OP_BitwiseXor] = COMBINE_XOR,
    };
    if (call->op == OP_Mod)
        return eval_flag(call, "fmod") ? COMBINE_REMAINDER : COMBINE_MODULO;
    if (call->op == OP_BitShift)
        return EVAL_CHOICE(call, "direction", "LEFT", "RIGHT") ? COMBINE_SHIFT_RIGHT
                                                               : COMBINE_SHIFT_LEFT;
    return operations[call->op];
}

void eval_binary(EvalCall *call) {
    Operation operation = operation_of(call);
    Shape shape = broadcast_inputs(call);
    if (call->inputs[0]->dtype == DTYPE_FLOAT && operation <= COMBINE_DIVIDE) {
        lazy_arithmetic(call, operation, &shape);
        return;
    }
    Layout layouts[3];
    LayoutWalk walk;
    Tensor *result = start_result(call, call->inputs[0]->dtype, &shape, layouts);
    need(call, operation != COMBINE_PRELU || shape_is(&shape, call->inputs[0]));
    for (walk_elements(&walk, &shape, layouts, 3); walk.more; walk_next(&walk))
        combine(call, operation, result, (size_t)walk.at[0], input_at(call, &walk, 0),
                input_at(call, &walk, 1));
}

static void accumulate(EvalCall *call, Operation operation, Tensor *total, const Tensor *input) {
    Shape shape = shape_of(total);
    Layout layout = layout_reading(call, input, &shape);
    LayoutWalk walk;
    size_t index = 0;
    for (walk_elements(&walk, &shape, &layout, 1); walk.more; walk_next(&walk), index++)
        combine(call, operation, total, index, (ElementRef){total, index},
                (ElementRef){input, (size_t)walk.at[0]});
}

/* Sum, Mean, Max and Min. */
void eval_variadic(EvalCall *call) {
    size_t count = call->node->input_count;
    DType dtype = call->inputs[0]->dtype;
    Shape shape = broadcast_inputs(call);
    eval_plan_result(call, dtype, &shape);
    eval_spend(call, (uint64_t)shape_extent(call, &shape), count);
    bool is_half = dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16;
    Tensor *total = eval_temporary(call, is_half ? DTYPE_FLOAT : dtype, &shape);
    if (is_half) {
        /* Adding to -0.0 changes no number, not even the sign of a zero. */
        for (size_t i = 0; i < total->count; i++)
            tensor_set_float(total, i, -0.0);
        accumulate(call, COMBINE_ADD, total, call->inputs[0]);
    } else {
        Layout layout = layout_reading(call, call->inputs[0], &shape);
        copy_gathered(total, call->inputs[0], &layout, &shape);
    }
    for (size_t i = 1; i < count; i++)
        accumulate(call, operation_of(call), total, call->inputs[i]);
    for (size_t i = 0; call->op == OP_Mean && i < total->count; i++)
        tensor_set_float(total, i, tensor_float(total, i) / (double)count);
    eval_narrow(call, total, dtype);
}

void eval_compare(EvalCall *call) {
    static const uint8_t accepted[OP_STANDARD_COUNT] = {
        [OP_Equal] = ORDER_EQUAL,
        [OP_Less] = ORDER_LESS,
        [OP_Greater] = ORDER_GREATER,
        [OP_LessOrEqual] = ORDER_LESS | ORDER_EQUAL,
        [OP_GreaterOrEqual] = ORDER_GREATER | ORDER_EQUAL,
    };
    Shape shape;
    Layout layouts[3];
    LayoutWalk walk;
    uint8_t *out = tensor_payload(start_result(call, DTYPE_BOOL, &shape, layouts));
    for (walk_elements(&walk, &shape, layouts, 3); walk.more; walk_next(&walk)) {
        ElementRef a = input_at(call, &walk, 0);
        ElementRef b = input_at(call, &walk, 1);
        if (a.tensor->dtype == DTYPE_STRING) {
            Bytes text = tensor_string(a.tensor, a.index);
            eval_spend(call, text.size, 1);
            *out++ = bytes_equal(text, tensor_string(b.tensor, b.index));
        } else {
            *out++ = (order_of(a, b) & accepted[call->op]) != 0;
        }
    }
}

static bool is_negative_zero(ElementRef element) {
    if (!dtype_is_float(element.tensor->dtype))
        return false;
    double number = tensor_float(element.tensor, element.index);
    return number == 0 && signbit(number);
}

void eval_where(EvalCall *call) {
    Shape shape;
    Layout layouts[4];
    LayoutWalk walk;
    Tensor *result = start_result(call, call->inputs[1]->dtype, &shape, layouts);
    for (walk_elements(&walk, &shape, layouts, 4); walk.more; walk_next(&walk)) {
        bool condition = tensor_int(call->inputs[0], (size_t)walk.at[1]);
        ElementRef chosen = input_at(call, &walk, condition ? 1 : 2);
        /* ONNX Runtime merges the two sides in a way that can lose the sign of a zero. */
        need(call, !condition || !is_negative_zero(chosen));
        copy_run(result, walk.at[0], chosen.tensor, (int64_t)chosen.index, 1);
    }
}

static ElementRef clip_to(EvalCall *call, ElementRef number, const Tensor *bound, Ordering beyond) {
    if (!bound) {
        /* ONNX Runtime clips an infinity to the last finite value, and ONNX's reference keeps it.
         */
        need(call, tensor_float(number.tensor, number.index) !=
                       (beyond == ORDER_LESS ? -INFINITY : INFINITY));
        return number;
    }
    ElementRef limit = {bound, 0};
    return order_of(number, limit) == beyond ? limit : number;
}

void eval_clip(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    for (size_t i = 1; i <= 2; i++) {
        const Tensor *bound = eval_optional(call, i);
        need(call,
             !bound || (bound->count == 1 && bound->rank <= 1 && !isnan(tensor_float(bound, 0))));
    }
    Tensor *result = eval_result_like(call, x);
    for (size_t i = 0; i < x->count; i++) {
        ElementRef number = clip_to(call, (ElementRef){x, i}, eval_optional(call, 1), ORDER_LESS);
        number = clip_to(call, number, eval_optional(call, 2), ORDER_GREATER);
        copy_run(result, (int64_t)i, number.tensor, (int64_t)number.index, 1);
    }
}
