/* Telling a wrong result from a differently rounded one. */
#include "tools/verify/trial.h"

#include "tools/verify/probe.h"

#include <math.h>
#include <string.h>

/* An error may be this many times the largest that noise was seen to cause. */
#define SAFETY_FACTOR 4
/* With no operand larger than this, a NaN comes from no overflow or underflow. */
#define TAME_MAGNITUDE 50
/* A result that noise moves by this share of itself has few digits left to be right about. */
#define ILL_CONDITIONED 1e-3
/* How many nodes upstream to look for constants. */
#define CONSTANT_DEPTH 3

static bool follows_dequantization(const Node *node) {
    for (; node; node = node->previous)
        if (node->op == OP_DequantizeLinear)
            return true;
    return false;
}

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
            return follows_dequantization(node) ? step : 0;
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
            node->op != OP_Mul && node->op != OP_Div)
            return true;
    return false;
}

/* ONNX Runtime keeps a float16 result in float for the next node that computes, but rounds it for a
 * Reshape between the two. */
static bool chains_float16(const Graph *graph) {
    FOR_EACH_NODE (node, graph)
        for (size_t i = 0; !op_has(node->op, TRAIT_EXACT) && i < node->input_count; i++) {
            const Value *input = node_input(node, i);
            if (input && input->type.dtype == DTYPE_FLOAT16 && input->producer &&
                !op_has(input->producer->op, TRAIT_EXACT))
                return true;
        }
    return false;
}

void tolerance_prepare(VariantTrial *trial) {
    const Graph *before = trial->before->graph;
    bool same_kernels = hash_rounding(before) == hash_rounding(trial->after->graph);
    bool may_round_between = same_kernels && chains_float16(before);
    trial->exact &= !rounds_constants(before) && !may_round_between &&
                    !(same_kernels && depends_on_layout(before));
    const Node *results = before->results;
    trial->steps = NEW_ARRAY(&trial->arena, double, results->input_count);
    for (size_t i = 0; i < results->input_count; i++) {
        const Value *result = node_input(results, i);
        trial->steps[i] = requantization_step(trial, result);
        /* Among the subnormal numbers, that rounding is more than any share of the result. */
        if (may_round_between && result && result->type.dtype == DTYPE_FLOAT16)
            trial->steps[i] += ldexp(1, -24);
    }
}

typedef struct ValueCheck {
    VariantTrial *trial;
    const Data *inputs;
    bool exactly;
    bool has_reading[2];
    ProbeReading readings[2]; /* Before and after. */
} ValueCheck;

static const ProbeReading *reading_of(ValueCheck *check, int side) {
    VariantTrial *trial = check->trial;
    if (!trial->probes[side])
        trial->probes[side] = probe_new(trial->verifier->runtime, SLOT_PROBE_BEFORE + side,
                                        side ? trial->after : trial->before);
    if (!check->has_reading[side])
        check->readings[side] = probe_read(trial->probes[side], check->inputs, &trial->random);
    check->has_reading[side] = true;
    return &check->readings[side];
}

typedef struct OutputElement {
    size_t output;
    size_t index;
    double before;
    double distance;
    double scale;   /* Its magnitude, and that of the output as a whole. */
    double allowed; /* Before any probing. */
} OutputElement;

static double movement(ValueCheck *check, int side, const OutputElement *element) {
    const double *moved = reading_of(check, side)->movement[element->output];
    return moved ? moved[element->index] : 0;
}

static bool rounding_explains(ValueCheck *check, const OutputElement *element) {
    const ProbeReading *original = reading_of(check, 0);
    double moved = movement(check, 0, element);
    if (check->exactly)
        return original->undefined;
    if (original->undefined || isinf(moved))
        return true;
    /* Rounding decides which side of a domain's edge the result is on, as in the root of a 0. */
    if (isinf(element->distance) && isinf(movement(check, 1, element)))
        return true;
    if (!isfinite(element->before))
        return original->peak > TAME_MAGNITUDE;
    if (isinf(element->distance))
        return original->near_overflow || moved > ILL_CONDITIONED * element->scale;
    double allowed = element->allowed + SAFETY_FACTOR * moved;
    if (element->distance <= allowed)
        return true;
    if (original->near_overflow && reading_of(check, 1)->undefined)
        return true;
    return element->distance <= allowed + SAFETY_FACTOR * movement(check, 1, element);
}

static void describe(VariantTrial *trial, const char *name, const Tensor *before,
                     const Tensor *after, size_t index) {
    Text *reason = trial->reason;
    text_add(reason, "the results differ: ");
    text_add_printable(reason, bytes_of(name));
    if (before->rank > 0)
        data_print_position(reason, before, index);
    text_add(reason, " was ");
    data_print_element(reason, before, index);
    text_add(reason, " and becomes ");
    data_print_element(reason, after, index);
    text_add(reason, "\n");
}

/* The first element that is wrong, or the count. */
static size_t find_wrong(ValueCheck *check, size_t output, const Tensor *before,
                         const Tensor *after) {
    VariantTrial *trial = check->trial;
    double tolerance = data_default_tolerance(before->dtype);
    double granted = trial->variant->test->test.tolerance;
    double typical = -1;
    for (size_t i = 0; i < before->count; i++) {
        OutputElement element = {.output = output, .index = i};
        element.distance = data_distance(before, after, i);
        if (element.distance == 0)
            continue;
        if (before->dtype == DTYPE_STRING)
            return i;
        typical = typical < 0 ? data_typical_magnitude(trial->context, before) : typical;
        element.before = tensor_float(before, i);
        element.scale = typical + (isfinite(element.before) ? fabs(element.before) : 0);
        element.allowed =
            tolerance * element.scale + granted * fmax(element.scale, 1) + trial->steps[output];
        if ((check->exactly || element.distance > element.allowed) &&
            !rounding_explains(check, &element))
            return i;
    }
    return before->count;
}

bool values_agree(VariantTrial *trial, const Data *inputs, const Data *before, const Data *after,
                  bool exactly) {
    ValueCheck check = {.trial = trial, .inputs = inputs, .exactly = exactly};
    for (size_t i = 0; i < before->count; i++) {
        for (size_t j = 0; j < before->items[i].tensors.count; j++) {
            const Tensor *old = before->items[i].tensors.items[j];
            const Tensor *new = after->items[i].tensors.items[j];
            size_t wrong = find_wrong(&check, i, old, new);
            if (wrong < old->count) {
                describe(trial, before->items[i].name, old, new, wrong);
                return false;
            }
        }
    }
    return true;
}
