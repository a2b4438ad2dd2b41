/* Computing staged nodes whose inputs are all constant: how a rule makes new weights.
 *
 * 16-bit floats are carried as float from node to node, and rounded only where one is needed as
 * a constant. */
#include "ops/eval/eval.h"
#include "ops/infer/infer.h"
#include "vm/machine.h"

#include <math.h>

/* Roughly ten seconds of arithmetic. */
#define MAX_COMPUTE_STEPS 20000000000ULL
/* New weights, and each step toward them, may be this many times the size of all the constants
 * that they are made from, plus the fold limit. */
#define GROWTH_FACTOR 2
#define LEAST_NORMAL_FLOAT16 0x1p-14

static bool is_half(DType dtype) {
    return dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16;
}

/* Whether a node gives the same results on wider inputs, but for rounding. */
static bool can_widen(const Node *node) {
    if (node->op == OP_Cast || node->op == OP_CastLike || node->op == OP_BitCast)
        return false;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !is_half(node->outputs[i]->type.dtype))
            return false;
    return true;
}

static Truth compute_wide(Vm *vm, Value *value, size_t room);
static Truth compute_rounded(Vm *vm, Value *value, size_t room);

static Tensor *operand_of(Vm *vm, Value *input, bool widen) {
    if (!widen)
        return input->constant;
    Tensor *tensor =
        input->staged && input->producer ? ((StagedValue *)input)->wide : input->constant;
    return is_half(tensor->dtype)
               ? hold_tensor(vm, tensor_convert_floats(vm->context, tensor, DTYPE_FLOAT))
               : tensor;
}

static bool overflowed(const Node *node, Tensor *const *inputs, const Tensor *output) {
    if (tensor_cannot_overflow(output, inputs, node->input_count) || tensor_is_finite(output))
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (inputs[i] && !tensor_is_finite(inputs[i]))
            return false;
    return node->op != OP_ConstantOfShape && node->op != OP_Constant;
}

static Truth evaluate(Vm *vm, const Node *node, bool widen, size_t room) {
    Tensor **inputs = NEW_ARRAY(&vm->scratch, Tensor *, node->input_count);
    Tensor **outputs = NEW_ARRAY(&vm->scratch, Tensor *, node->output_count);
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = node_input(node, i) ? operand_of(vm, node_input(node, i), widen) : NULL;
    EvalBudget budget = {.bytes = room, .steps = MAX_COMPUTE_STEPS};
    bool done = eval_node(vm->ops, node, inputs, budget, outputs);
    spend_on_tensors(vm, eval_steps_taken(vm->ops));
    if (!done)
        return MAYBE;
    Truth truth = YES;
    for (size_t i = 0; i < node->output_count; i++) {
        if (!outputs[i])
            continue;
        ((StagedValue *)node->outputs[i])->wide = hold_tensor(vm, outputs[i]);
        spend(vm, outputs[i]->size / 1024);
        truth = overflowed(node, inputs, outputs[i]) ? NO : truth;
    }
    return truth;
}

static Truth compute_node(Vm *vm, const Node *node, size_t room) {
    if (!op_is_standard(node->op) || op_has(node->op, TRAIT_MARKS_QUANTIZED) ||
        !ops_is_deterministic(vm->ops, node))
        return MAYBE;
    for (size_t i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (input && !input->constant && !(input->staged && input->producer))
            return MAYBE;
    }
    bool widen = can_widen(node);
    for (size_t i = 0; i < node->input_count; i++) {
        Value *input = node_input(node, i);
        Truth truth = !input  ? YES
                      : widen ? compute_wide(vm, input, room)
                              : compute_rounded(vm, input, room);
        if (truth != YES)
            return truth;
    }
    return evaluate(vm, node, widen, room);
}

/* A target may lack Shape, so there a result that inference knows can't wait for constant folding.
 */
static Truth take_inferred(Vm *vm, const Node *node) {
    Value *output = node->output_count == 1 ? node->outputs[0] : NULL;
    Tensor *contents = target_is_real(&vm->target) && output && output->type.contents
                           ? infer_constant(vm->context, output)
                           : NULL;
    if (contents)
        ((StagedValue *)output)->wide = hold_tensor(vm, contents);
    return contents ? YES : MAYBE;
}

static Truth compute_wide(Vm *vm, Value *value, size_t room) {
    if (!value->staged || !value->producer)
        return value->constant ? YES : MAYBE;
    if (!((StagedValue *)value)->tried) {
        const Node *node = value->producer;
        Truth truth = compute_node(vm, node, room);
        truth = truth == MAYBE ? take_inferred(vm, node) : truth;
        for (size_t i = 0; i < node->output_count; i++) {
            StagedValue *output = (StagedValue *)node->outputs[i];
            if (output) {
                output->tried = true;
                output->computed = truth;
            }
        }
    }
    return ((StagedValue *)value)->computed;
}

static Truth compute_rounded(Vm *vm, Value *value, size_t room) {
    if (value->constant)
        return YES;
    Truth truth = compute_wide(vm, value, room);
    if (truth != YES)
        return truth;
    Tensor *wide = ((StagedValue *)value)->wide;
    Tensor *rounded = wide;
    if (is_half(value->type.dtype) && wide->dtype != value->type.dtype)
        rounded = hold_tensor(vm, tensor_convert_floats(vm->context, wide, value->type.dtype));
    if (rounded != wide && !tensor_is_finite(rounded) && tensor_is_finite(wide))
        return NO;
    value->constant = rounded;
    return YES;
}

Truth vm_compute(Vm *vm, Value *value) {
    size_t sources = value->staged && value->producer ? ((StagedValue *)value)->source_bytes : 0;
    size_t room = 0;
    if (__builtin_add_overflow(sources * GROWTH_FACTOR, vm->fold_limit, &room))
        room = SIZE_MAX;
    return compute_rounded(vm, value, room);
}

/* Of the elements at one place of an axis that is `extent` long and `stride` elements apart. The
 * first of ordinary size ends the search, so most weights are hardly read. */
static bool slice_underflowed(const StagedValue *built, size_t place, size_t extent,
                              size_t stride) {
    bool changed = false;
    for (size_t start = place * stride; start < built->wide->count; start += extent * stride) {
        for (size_t i = start; i < start + stride; i++) {
            double exact = tensor_float(built->wide, i);
            if (!(fabs(exact) < LEAST_NORMAL_FLOAT16))
                return false;
            changed |= exact != tensor_float(built->value.constant, i);
        }
    }
    return changed;
}

static bool any_slice_underflowed(const StagedValue *built) {
    size_t count = built->wide->count;
    if (count == 0 || slice_underflowed(built, 0, 1, count))
        return count > 0;
    size_t stride = count;
    for (int axis = 0; axis < built->wide->rank; axis++) {
        size_t extent = (size_t)built->wide->dims[axis];
        stride /= extent;
        /* One tiny element, as in a bias, is no loss beside the others. */
        for (size_t place = 0; extent < count && place < extent; place++)
            if (slice_underflowed(built, place, extent, stride))
                return true;
    }
    return false;
}

bool vm_underflowed(const Value *value) {
    if (!value->staged || !value->producer || !value->constant ||
        value->constant->dtype != DTYPE_FLOAT16)
        return false;
    const StagedValue *built = (const StagedValue *)value;
    bool underflowed = any_slice_underflowed(built);
    tensor_rest(built->wide);
    tensor_rest(value->constant);
    return underflowed;
}
