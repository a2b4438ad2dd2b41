/* Replaces a Loop or a Scan by one copy of its body for each iteration. */
#include "graph/devices.h"
#include "graph/edit.h"
#include "ops/opset/opset.h"
#include "rewrite/builder.h"
#include "rewrite/passes/folding.h"
#include "rewrite/passes/unrolling.h"

#include <assert.h>

/* Where a Loop or a Scan keeps what. Carried values come first among the outputs. */
typedef struct LoopLayout {
    const Graph *body;
    size_t carried;
    size_t scanned;      /* Inputs that a Scan slices. They follow the carried ones. */
    size_t first_input;  /* The first carried value, among the node's inputs and the body's. */
    size_t first_result; /* The same, among the body's results. */
} LoopLayout;

typedef struct Unroller {
    Splice splice;
    LoopLayout layout;
    size_t trips;
    uint32_t first_new_id; /* Of a value. */
    Value **results;       /* For each iteration, all of the body's. */
} Unroller;

static LoopLayout layout_of(const Node *node) {
    const Graph *body = node_subgraph(node, "body");
    assert(body);
    if (node->op == OP_Loop)
        return (LoopLayout){body, body->inputs.count - 2, 0, 2, 1};
    size_t scanned = (size_t)node_attr(node, "num_scan_inputs")->i;
    return (LoopLayout){body, node->input_count - scanned, scanned, 0, 0};
}

/* An item of one of a Scan's lists of axes or directions. A Loop has none, and 0 suits it. */
static int64_t listed(const Node *node, const char *name, size_t index) {
    const Attr *list = node_attr(node, name);
    return list && index < list->count ? list->ints[index] : 0;
}

static bool count_scan_trips(Run *run, const Node *node, size_t most, size_t *trips) {
    const Graph *body = node_subgraph(node, "body");
    if (!body || !ops_view(run->ops, node) || body->inputs.count != node->input_count ||
        body->results->input_count != node->output_count)
        return false;
    for (size_t i = 0; i < node->attr_count; i++)
        if (node->attrs[i].reference)
            return false;
    int64_t scanned = node_attr(node, "num_scan_inputs")->i;
    if (scanned < 1 || scanned > node->input_count ||
        node->input_count - scanned > node->output_count)
        return false;
    size_t first = node->input_count - (size_t)scanned;
    for (size_t i = 0; i < (size_t)scanned; i++) {
        Dim length = operand_dim(node_input(node, first + i), listed(node, "scan_input_axes", i));
        if (!dim_is_number(length) || length.number < 1 || (uint64_t)length.number > most ||
            (i > 0 && (size_t)length.number != *trips))
            return false;
        *trips = (size_t)length.number;
    }
    return true;
}

bool scan_is_unrollable(Run *run, const Node *node, size_t most_trips) {
    size_t trips = 0;
    return node->op == OP_Scan && count_scan_trips(run, node, most_trips, &trips) &&
           splice_is_possible(node, node_subgraph(node, "body"));
}

/* Only a loop may turn a value into an optional one on the way back to its body. */
static bool carries_plain_values(const Node *node, LoopLayout layout) {
    for (size_t i = 0; i < layout.carried; i++) {
        const Value *first = node_input(node, layout.first_input + i);
        const Value *next = node_input(layout.body->results, layout.first_result + i);
        const Type *declared = layout.body->inputs.items[layout.first_input + i]->declared;
        if (!first || !next || first->type.kind == TYPE_OPTIONAL ||
            next->type.kind == TYPE_OPTIONAL || (declared && declared->kind == TYPE_OPTIONAL))
            return false;
    }
    return true;
}

static bool can_give_outputs(Run *run, CountedLoop loop, LoopLayout layout) {
    const Node *node = loop.node;
    for (size_t i = 0; i < node->output_count; i++) {
        const Value *output = node->outputs[i];
        if (!output_is_used(node, i))
            continue;
        if (i >= layout.carried && loop.trips == 0) {
            Tensor *empty = loop_empty_stack(run, output);
            bool fits = empty && graph_takes_constant(node->graph, empty->dtype);
            tensor_release(run->context, empty);
            if (!fits)
                return false;
        }
        if (loop.trips == 0 && value_is_named(output) && !value_fits_identity(output))
            return false;
        if (i >= layout.carried && listed(node, "scan_output_axes", i - layout.carried) < 0 &&
            graph_opset(node->graph, "") < 11)
            return false;
    }
    return true;
}

bool unroll_plan(Run *run, Node *node, size_t most_trips, CountedLoop *loop) {
    *loop = (CountedLoop){.node = node};
    if (node->kept || !node_is_used(node) || (node->devices && node_is_sharded(node)) ||
        !graph_takes_constant(node->graph, DTYPE_INT64))
        return false;
    if (node->op == OP_Loop ? !loop_count_trips(run, node, most_trips, &loop->trips)
                            : !count_scan_trips(run, node, most_trips, &loop->trips))
        return false;
    LoopLayout layout = layout_of(node);
    return splice_is_possible(node, layout.body) && carries_plain_values(node, layout) &&
           can_give_outputs(run, *loop, layout);
}

uint64_t unroll_size(CountedLoop loop) {
    const Node *node = loop.node;
    LoopLayout layout = layout_of(node);
    uint64_t each = node_weight(node) - 1 + layout.scanned;
    uint64_t once = 0;
    for (size_t i = 0; i < node->output_count; i++) {
        bool is_stacked = i >= layout.carried;
        if (!output_is_used(node, i))
            continue;
        each += is_stacked;
        once += is_stacked ? loop.trips > 1 : value_is_named(node->outputs[i]);
    }
    uint64_t size = 0;
    return __builtin_mul_overflow(each, loop.trips, &size) || size > INT64_MAX / 2 ? INT64_MAX / 2
                                                                                   : size + once;
}

/* Takes over the reference. The constant goes again if nothing comes to read it. */
static Value *add_constant(Unroller *unroller, Tensor *tensor) {
    Run *run = unroller->splice.run;
    Value *value = graph_add_constant(unroller->splice.node->graph, NULL, tensor);
    tensor_release(run->context, tensor);
    VECTOR_PUSH(run->context, &run->maybe_dead, value);
    return value;
}

static Value *add_integer(Unroller *unroller, int rank, int64_t number) {
    Tensor *tensor = tensor_new(unroller->splice.run->context, DTYPE_INT64, rank, &(int64_t){1});
    tensor_set_int(tensor, 0, number);
    return add_constant(unroller, tensor);
}

/* Lists a standard node before the loop, spelled for its opset. `axis` may be NULL. */
static Value *add_node(Unroller *unroller, OpId op, Value *const *inputs, size_t count,
                       const int64_t *axis) {
    Run *run = unroller->splice.run;
    Node *loop = unroller->splice.node;
    Node *staged = staged_node(&run->scratch, loop->graph, count, 1);
    Attr attr = int_attr("axis", axis ? *axis : 0);
    staged->op = op;
    staged->domain = "";
    staged->op_type = op_newest(op)->name;
    staged->attrs = &attr;
    staged->attr_count = axis != NULL;
    for (size_t i = 0; i < count; i++)
        staged_set_input(staged, i, inputs[i]);
    node_set_output(staged, 0, staged_value(&run->scratch, loop->graph));
    NodeEdit edit = edit_of(&run->scratch, staged, op_newest(op), NULL);
    steps_lower(&edit, op_at(op, graph_opset(loop->graph, "")));
    Builder builder = {run->ops, loop->graph, loop->previous, .values.arena = &run->scratch};
    Node *node = builder_node(&builder, edit.node);
    builder_connect(&builder, node, edit.node);
    devices_inherit(node, loop);
    ARENA_PUSH(&run->scratch, &unroller->splice.copies, node);
    return node->outputs[0];
}

static Value *result_of(const Unroller *unroller, size_t trip, size_t index) {
    return unroller->results[trip * unroller->layout.body->results->input_count + index];
}

/* What a carried value is before an iteration, or after the last. */
static Value *carried_value(const Unroller *unroller, size_t trip, size_t index) {
    return trip == 0 ? node_input(unroller->splice.node, unroller->layout.first_input + index)
                     : result_of(unroller, trip - 1, unroller->layout.first_result + index);
}

static Value *add_slice(Unroller *unroller, size_t trip, size_t index) {
    const Node *scan = unroller->splice.node;
    Value *whole = node_input(scan, unroller->layout.carried + index);
    int64_t axis = axis_from_front(listed(scan, "scan_input_axes", index), operand_rank(whole));
    size_t place = listed(scan, "scan_input_directions", index) ? unroller->trips - 1 - trip : trip;
    Value *inputs[] = {whole, add_integer(unroller, 0, (int64_t)place)};
    return add_node(unroller, OP_Gather, inputs, 2, &axis);
}

static Value *body_input(Unroller *unroller, size_t trip, size_t index) {
    LoopLayout layout = unroller->layout;
    Context *context = unroller->splice.run->context;
    const Value *input = layout.body->inputs.items[index];
    if (index >= layout.first_input + layout.carried)
        return add_slice(unroller, trip, index - layout.carried);
    if (index >= layout.first_input)
        return carried_value(unroller, trip, index - layout.first_input);
    if (index == 1 && trip > 0)
        return result_of(unroller, trip - 1, 0);
    return add_constant(unroller, loop_control_tensor(context, input, index ? 1 : (int64_t)trip));
}

static void add_iteration(Unroller *unroller, size_t trip) {
    Splice *splice = &unroller->splice;
    const Graph *body = splice->body;
    for (size_t i = 0; i < body->inputs.count; i++)
        map_put(splice->run->context, &splice->replacements, body->inputs.items[i],
                body_input(unroller, trip, i));
    splice_copy(splice);
    for (size_t i = 0; i < body->results->input_count; i++) {
        Value *result = node_input(body->results, i);
        Value *copy = result ? map_get(&splice->replacements, result) : NULL;
        unroller->results[trip * body->results->input_count + i] = copy ? copy : result;
    }
}

static Value *add_stack(Unroller *unroller, size_t index) {
    Run *run = unroller->splice.run;
    const Node *loop = unroller->splice.node;
    size_t trips = unroller->trips;
    if (trips == 0)
        return add_constant(unroller, loop_empty_stack(run, loop->outputs[index]));
    int64_t axis = listed(loop, "scan_output_axes", index - unroller->layout.carried);
    bool is_reversed = listed(loop, "scan_output_directions", index - unroller->layout.carried);
    Value *axes = add_integer(unroller, 1, axis);
    Value **parts = NEW_ARRAY(&run->scratch, Value *, trips);
    for (size_t trip = 0; trip < trips; trip++) {
        Value *inputs[] = {result_of(unroller, trip, unroller->layout.first_result + index), axes};
        parts[is_reversed ? trips - 1 - trip : trip] =
            add_node(unroller, OP_Unsqueeze, inputs, 2, NULL);
    }
    return trips == 1 ? parts[0] : add_node(unroller, OP_Concat, parts, trips, &axis);
}

static Value *add_output(Unroller *unroller, size_t index) {
    if (index >= unroller->layout.carried)
        return add_stack(unroller, index);
    Value *last = carried_value(unroller, unroller->trips, index);
    if (last->id >= unroller->first_new_id)
        last->name = NULL; /* It takes the output's. */
    return last;
}

void unroll(Run *run, const Decl *builtin, CountedLoop loop) {
    Node *node = loop.node;
    LoopLayout layout = layout_of(node);
    size_t result_count =
        size_multiply(run->context, loop.trips, layout.body->results->input_count);
    Unroller unroller = {.splice = {run, node, layout.body, .replacements.arena = &run->scratch},
                         .layout = layout,
                         .trips = loop.trips,
                         .first_new_id = run->model->value_count,
                         .results = NEW_ARRAY(&run->scratch, Value *, result_count)};
    for (size_t trip = 0; trip < loop.trips; trip++)
        add_iteration(&unroller, trip);
    splice_forget_declared_types(&unroller.splice);
    Value **outputs = NEW_ARRAY(&run->scratch, Value *, node->output_count);
    for (size_t i = 0; i < node->output_count; i++)
        if (output_is_used(node, i))
            outputs[i] = add_output(&unroller, i);
    for (size_t i = 0; i < unroller.splice.copies.count; i++)
        run_added(run, unroller.splice.copies.items[i]);
    for (size_t i = 0; i < result_count; i++)
        if (unroller.results[i])
            VECTOR_PUSH(run->context, &run->maybe_dead, unroller.results[i]);
    pass_replace_node(run, builtin, node, outputs, &unroller.splice.copies);
}
