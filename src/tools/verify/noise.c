/* Noise as large as the rounding errors of a runtime's kernels. How far it moves a model's results
 * is how accurate those can be expected to be. Operators that only move, pick or compare elements
 * get none. */
#include "tools/verify/interpreter.h"

#include "ops/schema/schema.h"

#include <math.h>

/* In units of the last place. A 16-bit kernel works in float, and rounds once. */
#define USUAL_STEPS 8
#define NARROW_STEPS 1

typedef struct Noise {
    double steps;
    bool spares_round_numbers;
    bool is_absolute; /* It does not shrink with a result that is below 1. */
} Noise;

/* Whether it uses under half of its type's digits, so that sums and products of such are exact. */
static bool is_round(DType dtype, double number) {
    int exponent = 0;
    double digits = ldexp(frexp(number, &exponent), dtype_bits(dtype) == 16 ? 4 : 10);
    return digits == floor(digits);
}

static void add_noise(Random *random, Arena *arena, Noise noise, Held *held) {
    const Tensor *exact = held->tensor;
    double steps = dtype_bits(held->dtype) == 16 ? NARROW_STEPS : noise.steps;
    held->tensor = data_new_tensor(arena, DTYPE_DOUBLE, exact->rank, exact->dims);
    double *numbers = tensor_payload(held->tensor);
    for (size_t i = 0; i < exact->count; i++) {
        double number = numbers[i] = tensor_float(exact, i);
        bool is_spared =
            number == 0 || (noise.spares_round_numbers && is_round(held->dtype, number));
        if (!isfinite(number) || (is_spared && !noise.is_absolute))
            continue;
        double step = dtype_step(held->dtype, noise.is_absolute ? fmax(fabs(number), 1) : number);
        numbers[i] += step * steps * (2 * random_unit(random) - 1);
    }
}

/* Resize's scales are such: they set a shape. */
static bool is_setting(const Node *node, size_t index) {
    return index > 0 && (node->op == OP_Resize || node->op == OP_Upsample);
}

void noise_add_to_operands(const Arithmetic *arithmetic, Arena *arena, const Node *node,
                           Held *operands) {
    if (!arithmetic->noise || op_has(node->op, TRAIT_EXACT))
        return;
    for (size_t i = 0; i < node->input_count; i++) {
        /* A negative base has a power only if the exponent stays whole. */
        bool is_exponent = node->op == OP_Pow && i == 1;
        Noise noise = {USUAL_STEPS, .spares_round_numbers = !arithmetic->decisions || is_exponent};
        if (dtype_is_working(operands[i].dtype) && !is_setting(node, i))
            add_noise(arithmetic->noise, arena, noise, &operands[i]);
    }
}

/* The error of a sum grows with its number of terms, which an axis of some operand gives. */
static double count_steps(const Node *node, const Held *operands) {
    double steps = USUAL_STEPS;
    for (size_t i = 0; !op_is_elementwise(node->op) && i < node->input_count; i++)
        for (int axis = 0; operands[i].tensor && axis < operands[i].tensor->rank; axis++)
            steps = fmax(steps, (double)operands[i].tensor->dims[axis] / USUAL_STEPS);
    return steps;
}

void noise_add_to_results(const Arithmetic *arithmetic, Arena *arena, const Node *node,
                          const Held *operands, Held *results) {
    if (!arithmetic->noise || op_has(node->op, TRAIT_EXACT))
        return;
    /* Kernels approximate functions such as Tanh and Sigmoid to an absolute error. */
    Noise noise = {count_steps(node, operands), .spares_round_numbers = !arithmetic->decisions,
                   .is_absolute = !op_has(node->op, TRAIT_ARITHMETIC)};
    for (size_t i = 0; i < node->output_count; i++)
        if (dtype_is_working(results[i].dtype))
            add_noise(arithmetic->noise, arena, noise, &results[i]);
}
