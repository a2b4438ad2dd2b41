/* Adding noise to a model, and watching what it does to the results. */
#include "tools/verify/probe.h"

#include "graph/edit.h"
#include "graph/names.h"
#include "onnx/onnx.h"
#include "ops/schema/schema.h"

#include <math.h>

/* An element at the edge of a jump crosses it in about half of the runs. */
#define NOISY_RUNS 24

typedef enum TapKind {
    TAP_OPERAND,
    TAP_RESULT,
    TAP_APPROXIMATION, /* The result of a function whose kernel has an absolute error. */
    TAP_WATCHED,       /* An operand that may make the result undefined. It gets no noise. */
} TapKind;

typedef struct Tap {
    TapKind kind;
    const Node *node;
    Value *seen;  /* A graph output, with the value before noise. */
    Value *noise; /* A graph input, or NULL. */
} Tap;

struct Probe {
    Runtime *runtime;
    int slot;
    Model *model;
    size_t output_count; /* The model's own. The taps' outputs follow. */
    VECTOR(Tap) taps;
};

static bool is_float(const Value *value) {
    if (!value || value->type.kind != TYPE_TENSOR)
        return false;
    DType dtype = value->type.dtype;
    return dtype == DTYPE_FLOAT || dtype == DTYPE_FLOAT16 || dtype == DTYPE_DOUBLE;
}

static Value *add_node(Graph *graph, Node *after, const char *op_type, Value *a, Value *b) {
    Node *node = node_new(graph, "", op_type, b ? 2 : 1, 1);
    Value *result = value_new(graph, NULL);
    result->type = (Type){.kind = TYPE_TENSOR, .dtype = a->type.dtype};
    node_set_input(node, 0, a);
    if (b)
        node_set_input(node, 1, b);
    node_set_output(node, 0, result);
    node_place_after(node, after);
    return result;
}

/* Returns the value with noise added, computed just after `after`. */
static Value *add_tap(Probe *probe, TapKind kind, Node *node, Value *value, Node *after) {
    Graph *graph = node->graph;
    Arena *arena = &probe->model->arena;
    Tap tap = {kind, node, add_node(graph, after, "Identity", value, NULL), NULL};
    tap.seen->name = arena_printf(arena, "probe.seen.%zu", probe->taps.count);
    if (kind != TAP_WATCHED) {
        tap.noise =
            graph_add_input(graph, arena_printf(arena, "probe.noise.%zu", probe->taps.count));
        tap.noise->type = tap.seen->type;
        tap.noise->declared = &tap.noise->type;
        value = add_node(graph, after, "Add", value, tap.noise);
    }
    ARENA_PUSH(arena, &probe->taps, tap);
    return value;
}

static void tap_result(Probe *probe, Node *node, Value *result) {
    size_t uses = result->use_count; /* The tap's own come after these. */
    TapKind kind = op_has(node->op, TRAIT_ARITHMETIC) ? TAP_RESULT : TAP_APPROXIMATION;
    Value *noisy = add_tap(probe, kind, node, result, node);
    for (; uses > 0; uses--)
        use_redirect(result->uses, noisy);
}

/* bfloat16 gets no noise, as ONNX Runtime has little arithmetic for it, but it can overflow what it
 * is converted to. */
static bool converts_float(const Node *node) {
    if (node->op != OP_Cast && node->op != OP_CastLike)
        return false;
    return is_float(node_input(node, 0)) || node_input(node, 0)->type.dtype == DTYPE_BFLOAT16;
}

/* ONNX does not say where a NaN ranks, and in the kernels it depends on its position. */
static bool ranks_floats(const Node *node) {
    return op_has(node->op, TRAIT_RANKS) && is_float(node_input(node, 0));
}

static void tap_node(Probe *probe, Node *node) {
    if (converts_float(node) || ranks_floats(node))
        add_tap(probe, TAP_WATCHED, node, node_input(node, 0), node->previous);
    if (op_has(node->op, TRAIT_EXACT))
        return;
    for (size_t i = 0; i < node->input_count; i++)
        if (is_float(node_input(node, i)))
            node_set_input(node, i,
                           add_tap(probe, TAP_OPERAND, node, node_input(node, i), node->previous));
    for (size_t i = 0; i < node->output_count; i++)
        if (is_float(node->outputs[i]))
            tap_result(probe, node, node->outputs[i]);
}

Probe *probe_new(Runtime *runtime, int slot, Model *model) {
    Graph *graph = model->graph;
    Probe *probe = NEW(&model->arena, Probe);
    *probe = (Probe){runtime, slot, model, graph->results->input_count, {0}};
    for (Node *node = graph->first, *next; node; node = next) {
        next = node->next;
        tap_node(probe, node);
    }
    ValueList outputs = {0};
    for (size_t i = 0; i < probe->output_count; i++)
        ARENA_PUSH(&model->arena, &outputs, node_input(graph->results, i));
    for (size_t i = 0; i < probe->taps.count; i++)
        ARENA_PUSH(&model->arena, &outputs, probe->taps.items[i].seen);
    graph_set_outputs(graph, outputs.items, outputs.count);
    model_settle_names(model);
    runtime_load(runtime, slot, onnx_write_memory(model));
    return probe;
}

/* Whether it uses under half of its type's digits, so that sums and products of such are exact. */
static bool is_round(DType dtype, double number) {
    int exponent = 0;
    double digits = ldexp(frexp(number, &exponent), dtype == DTYPE_FLOAT16 ? 4 : 10);
    bool may_have_underflowed = dtype_step(dtype, number) == dtype_step(dtype, 0);
    if (number == 0)
        return dtype != DTYPE_FLOAT16;
    return digits == floor(digits) && !may_have_underflowed;
}

static Tensor *make_noise(Arena *arena, const Tap *tap, const Tensor *seen, Random *random) {
    DType dtype = seen->dtype;
    Tensor *noise = data_new_tensor(arena, dtype, seen->rank, seen->dims);
    int steps = dtype == DTYPE_FLOAT16 ? 1 : 8;
    for (size_t i = 0; i < seen->count; i++) {
        double number = tensor_float(seen, i);
        if (!isfinite(number) || (tap->kind != TAP_APPROXIMATION && is_round(dtype, number)))
            continue;
        double scale = tap->kind == TAP_APPROXIMATION ? fmax(fabs(number), 1) : number;
        double step = dtype_step(dtype, scale);
        double change = step * (double)random_between(random, -steps, steps);
        /* At the end of the range, noise goes inward. */
        tensor_set_float(noise, i, fabs(number + change) > dtype_highest(dtype) ? -change : change);
    }
    return noise;
}

static const Tensor *seen_by(const Probe *probe, const Data *trace, size_t tap) {
    return trace->items[probe->output_count + tap].tensors.items[0];
}

/* With no `trace`, the noise is zero. */
static bool run(Probe *probe, const Data *inputs, const Data *trace, Random *random,
                Data *outputs) {
    Arena *arena = &probe->model->arena;
    Data feeds = {0};
    for (size_t i = 0; i < inputs->count; i++)
        ARENA_PUSH(arena, &feeds, inputs->items[i]);
    for (size_t i = 0; i < probe->taps.count; i++) {
        const Tap *tap = &probe->taps.items[i];
        if (tap->noise)
            data_add_tensor(arena, &feeds, tap->noise->name,
                            trace ? make_noise(arena, tap, seen_by(probe, trace, i), random)
                                  : data_new_tensor(arena, tap->noise->type.dtype, 0, NULL));
    }
    return runtime_run(probe->runtime, probe->slot, &feeds, arena, outputs);
}

static bool cast_is_undefined(const Node *cast, double number) {
    DType to = cast->outputs[0] ? cast->outputs[0]->type.dtype : DTYPE_UNKNOWN;
    if (!dtype_is_integer(to))
        return dtype_is_float(to) && isfinite(number) && fabs(number) > dtype_highest(to);
    int64_t low;
    int64_t high;
    dtype_integer_range(to, &low, &high);
    return !(number > (double)low - 1 && number < (double)high + 1);
}

/* The kernel adds the bias to the scaled mean before it subtracts that, and so can lose it. With
 * more than one element, noise shows how much is lost. */
static bool normalizes_one_element(const Node *node, const Tensor *operand) {
    return node->op == OP_InstanceNormalization && operand->rank > 2 &&
           operand->count == (size_t)(operand->dims[0] * operand->dims[1]);
}

static void read_trace(const Probe *probe, const Data *trace, ProbeReading *reading) {
    const Node *given_infinity = NULL;
    for (size_t i = 0; i < probe->taps.count; i++) {
        const Tap *tap = &probe->taps.items[i];
        const Tensor *seen = seen_by(probe, trace, i);
        reading->undefined |= normalizes_one_element(tap->node, seen);
        for (size_t j = 0; j < seen->count; j++) {
            double number = tensor_float(seen, j);
            if (tap->kind == TAP_WATCHED) {
                reading->undefined |=
                    ranks_floats(tap->node) ? isnan(number) : cast_is_undefined(tap->node, number);
                continue;
            }
            /* This kernel has no epsilon, and so divides 0 by 0 where nothing varies. */
            reading->undefined |= isnan(number) && tap->node->op == OP_MeanVarianceNormalization;
            if (isinf(number) && tap->kind == TAP_OPERAND)
                given_infinity = tap->node;
            reading->undefined |= isinf(number) && given_infinity != tap->node;
            if (!isfinite(number))
                continue;
            reading->near_overflow |= number * number > dtype_highest(seen->dtype);
            reading->peak = fmax(reading->peak, fabs(number));
        }
    }
}

static void add_movement(const Datum *still, const Datum *moved, double *movement) {
    bool same_form = data_same_type(still, moved);
    const Tensor *tensor = still->tensors.items[0];
    for (size_t i = 0; same_form && i < tensor->count; i++)
        movement[i] = fmax(movement[i], data_distance(tensor, moved->tensors.items[0], i));
}

ProbeReading probe_read(Probe *probe, const Data *inputs, Random *random) {
    Arena *arena = &probe->model->arena;
    ProbeReading reading = {.movement = NEW_ARRAY(arena, double *, probe->output_count)};
    Data trace;
    if (!run(probe, inputs, NULL, random, &trace))
        return reading;
    read_trace(probe, &trace, &reading);
    for (size_t i = 0; i < probe->output_count; i++)
        if (!trace.items[i].is_sequence)
            reading.movement[i] = NEW_ARRAY(arena, double, trace.items[i].tensors.items[0]->count);
    for (int round = 0; round < NOISY_RUNS && !reading.undefined; round++) {
        ArenaMark mark = arena_mark(arena);
        Data moved;
        bool ran = run(probe, inputs, &trace, random, &moved);
        for (size_t i = 0; ran && i < probe->output_count; i++)
            if (reading.movement[i])
                add_movement(&trace.items[i], &moved.items[i], reading.movement[i]);
        arena_rewind(arena, mark);
    }
    return reading;
}
