/* Noise as large as the rounding errors of a runtime's kernels. How far it moves a model's results
 * is how accurate those can be expected to be. Operators that only move, pick or compare elements
 * get none. */
#include "tools/verify/interpreter.h"

#include "ops/schema/operands.h"
#include "ops/schema/schema.h"

#include <math.h>

/* In units of the last place. A 16-bit kernel works in float, and rounds once. */
#define USUAL_STEPS 8
#define NARROW_STEPS 1

typedef struct Noise {
    double steps;
    bool spares_round_numbers;
    double floor;         /* A smaller number gets as much noise as this one would. */
    const double *floors; /* If set, one for each run of `run_length` elements. */
    size_t run_length;
} Noise;

/* Whether it uses under half of its type's digits, so that sums and products of such are exact. */
static bool is_round(DType dtype, double number) {
    int exponent = 0;
    double digits = ldexp(frexp(number, &exponent), dtype_bits(dtype) == 16 ? 4 : 10);
    return digits == floor(digits);
}

/* A node may work in the 16-bit type of its result, though its parameters are wider. A
 * normalization of doubles works in float unless it is told otherwise. */
static DType working_type(const Node *node, DType dtype) {
    DType result = node_first_output(node) ? node_first_output(node)->type.dtype : DTYPE_UNKNOWN;
    if (dtype_is_working(result) && dtype_bits(result) == 16)
        return result;
    const Attr *stash = node_attr(node, "stash_type");
    bool stashes =
        op_is_standard(node->op) && signature_attr(op_newest(node->op), "stash_type") >= 0;
    return dtype == DTYPE_DOUBLE && stashes && !(stash && stash->i == DTYPE_DOUBLE) ? DTYPE_FLOAT
                                                                                    : dtype;
}

static void add_noise(Random *random, Arena *arena, const Node *node, Noise noise, Held *held) {
    const Tensor *exact = held->tensor;
    DType dtype = working_type(node, held->dtype);
    double steps = dtype_bits(dtype) == 16 ? NARROW_STEPS : noise.steps;
    held->tensor = data_new_tensor(arena, DTYPE_DOUBLE, exact->rank, exact->dims);
    double *numbers = tensor_payload(held->tensor);
    for (size_t i = 0; i < exact->count; i++) {
        double number = numbers[i] = tensor_float(exact, i);
        double floor = noise.floors ? noise.floors[i / noise.run_length] : noise.floor;
        bool is_spared = number == 0 || (noise.spares_round_numbers && is_round(dtype, number));
        if (isfinite(number) && isfinite(floor) && (!is_spared || floor > 0))
            numbers[i] += dtype_step(dtype, fabs(number) > floor ? number : floor) * steps *
                          (2 * random_unit(random) - 1);
    }
}

/* Resize's scales are such: they set a shape. */
static bool is_setting(const Node *node, size_t index) {
    return index > 0 && (node->op == OP_Resize || node->op == OP_Upsample);
}

bool node_requantizes(const Node *node) {
    for (const Node *earlier = node; earlier; earlier = earlier->previous)
        if (earlier->op == OP_DequantizeLinear)
            return node->op == OP_QuantizeLinear;
    return false;
}

/* The tolerance allows an output one step. Arithmetic in between may magnify that. */
static bool hands_on_requantized(const Node *node) {
    if (node->op != OP_DequantizeLinear || !node_requantizes(node_input(node, 0)->producer))
        return false;
    FOR_EACH_USE (use, node->outputs[0])
        if (use->node != node->graph->results && !op_has(use->node->op, TRAIT_EXACT))
            return true;
    return false;
}

static void add_steps(Random *random, Arena *arena, Held *held) {
    const Tensor *exact = held->tensor;
    held->tensor = data_new_tensor(arena, exact->dtype, exact->rank, exact->dims);
    for (size_t i = 0; i < exact->count; i++)
        data_set_nearest(held->tensor, i,
                         tensor_float(exact, i) + (double)random_between(random, -1, 1));
}

void noise_add_to_operands(const Arithmetic *arithmetic, Arena *arena, const Node *node,
                           Held *operands) {
    if (arithmetic->noise && hands_on_requantized(node) && dtype_is_integer(operands[0].dtype))
        add_steps(arithmetic->noise, arena, &operands[0]);
    if (!arithmetic->noise || op_has(node->op, TRAIT_EXACT))
        return;
    for (size_t i = 0; i < node->input_count; i++) {
        /* A negative base has a power only if the exponent stays whole. */
        bool is_exponent = node->op == OP_Pow && i == 1;
        Noise noise = {USUAL_STEPS, .spares_round_numbers = !arithmetic->decisions || is_exponent};
        if (dtype_is_working(operands[i].dtype) && !is_setting(node, i))
            add_noise(arithmetic->noise, arena, node, noise, &operands[i]);
    }
}

/* The error of a sum grows with its number of terms. */
static double count_steps(const Node *node, const Held *operands) {
    double terms = op_is_elementwise(node->op) ? 1 : (double)longest_axis(node, operands);
    return fmax(USUAL_STEPS, terms / USUAL_STEPS);
}

/* Kernels approximate functions such as Tanh and Sigmoid to an absolute error. Those that
 * interpolate or transform weigh every element of their data by rounded factors. */
static double floor_of(const Node *node, const Held *operands) {
    static const OpId weighing[] = {OP_DFT,      OP_GridSample, OP_Resize,
                                    OP_RoiAlign, OP_STFT,       OP_Upsample};
    for (size_t i = 0; i < COUNT_OF(weighing); i++)
        if (node->op == weighing[i] && dtype_is_working(operands[0].dtype))
            return tensor_magnitudes(operands[0].tensor).greatest;
    return op_has(node->op, TRAIT_ARITHMETIC) ? 0 : 1;
}

/* How many elements in a row have one mean subtracted, or 0. */
static size_t centred_length(const Node *node, const Tensor *x) {
    const Attr *axis = node_attr(node, "axis");
    const Attr *groups = node_attr(node, "num_groups");
    if (!op_has(node->op, TRAIT_NORMALIZES) || node->op == OP_RMSNormalization)
        return 0;
    int64_t first = node->op == OP_LayerNormalization
                        ? axis_from_front(axis ? axis->i : -1, x->rank)
                    : groups ? 1
                             : 2;
    int64_t length = 1;
    for (int64_t i = first; i >= 0 && i < x->rank; i++)
        length *= x->dims[i];
    return (size_t)(groups && groups->i > 0 ? length / groups->i : length);
}

/* A normalization rounds the mean, and then scales that error up by the deviation. Noise on its
 * operand does not show this where there are only a few elements. */
static double *floors_of_centring(Arena *arena, const Node *node, const Held *operands,
                                  size_t length) {
    const Tensor *x = operands[0].tensor;
    const Attr *epsilon = node_attr(node, "epsilon");
    double gain = tensor_magnitudes(operands[1].tensor).greatest;
    double *floors = NEW_ARRAY(arena, double, x->count / length + 1);
    for (size_t run = 0; run < x->count / length; run++) {
        double mean = 0;
        double variance = epsilon ? epsilon->f : 1e-5;
        for (size_t i = 0; i < length; i++)
            mean += tensor_float(x, run * length + i) / (double)length;
        for (size_t i = 0; i < length; i++)
            variance += pow(tensor_float(x, run * length + i) - mean, 2) / (double)length;
        floors[run] = fmax(gain * fabs(mean) / sqrt(variance), 1);
    }
    return floors;
}

void noise_add_to_results(const Arithmetic *arithmetic, Arena *arena, const Node *node,
                          const Held *operands, Held *results) {
    if (!arithmetic->noise || op_has(node->op, TRAIT_EXACT) || node->input_count == 0)
        return;
    Noise noise = {count_steps(node, operands), .spares_round_numbers = !arithmetic->decisions,
                   .floor = floor_of(node, operands),
                   .run_length = centred_length(node, operands[0].tensor)};
    for (size_t i = 0; i < node->output_count; i++) {
        bool centres = i == 0 && noise.run_length > 0;
        noise.floors = centres ? floors_of_centring(arena, node, operands, noise.run_length) : NULL;
        if (dtype_is_working(results[i].dtype))
            add_noise(arithmetic->noise, arena, node, noise, &results[i]);
    }
}
