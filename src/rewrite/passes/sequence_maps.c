/* sequence_map_as_loop: spells a SequenceMap as the Loop that defines it. A rule can't, since it
 * builds no subgraphs. The pass runs only in the `lower` phase. */
#include "graph/edit.h"
#include "ops/schema/operands.h"
#include "rewrite/passes/passes.h"

/* The counter and the condition come before what a Loop carries. */
#define CONTROL_INPUTS 2

static bool has_known_types(const Node *map, const Graph *body) {
    if (!body || body->inputs.count != map->input_count ||
        body->results->input_count != map->output_count)
        return false;
    for (size_t i = 0; i < map->input_count; i++) {
        TypeKind kind = node_input(map, i) ? node_input(map, i)->type.kind : TYPE_UNKNOWN;
        if (kind != TYPE_SEQUENCE && (kind != TYPE_TENSOR || i == 0))
            return false;
    }
    for (size_t i = 0; i < map->output_count; i++)
        if (!map->outputs[i] || !node_input(body->results, i) ||
            !node_input(body->results, i)->type.dtype)
            return false;
    for (size_t i = 0; i < body->initializers.count; i++)
        if (!body->initializers.items[i]->removed && !body->initializers.items[i]->constant)
            return false;
    return !graph_holds_pinned(body);
}

/* Lists a node of one result. Either operand may be NULL. */
static Node *add_node(Graph *graph, Node *after, const char *op_type, Value *first, Value *second) {
    Node *node = node_new(graph, "", op_type, (size_t)(first != NULL) + (second != NULL), 1);
    node->is_new = true;
    for (size_t i = 0; i < node->input_count; i++)
        node_set_input(node, i, i == 0 ? first : second);
    node_set_output(node, 0, value_new(graph, NULL));
    node_place_after(node, after);
    return node;
}

static Value *append(Graph *graph, const char *op_type, Value *first, Value *second) {
    return add_node(graph, graph->last, op_type, first, second)->outputs[0];
}

static Value *add_input(Graph *body, const char *name, Type type) {
    Value *input = graph_add_input(body, name);
    input->declared = arena_copy(&body->model->arena, &type, sizeof type);
    return input;
}

/* Copies the map's body into the loop's, to work on the items at the counter. */
static void copy_step(Run *run, const Node *map, Graph *body, Value *counter, Map *copies) {
    const Graph *step = node_subgraph(map, "body");
    for (size_t i = 0; i < map->input_count; i++) {
        Value *input = node_input(map, i);
        map_put(run->context, copies, step->inputs.items[i],
                input->type.kind == TYPE_SEQUENCE ? append(body, "SequenceAt", input, counter)
                                                  : input);
    }
    for (size_t i = 0; i < step->initializers.count; i++) {
        Value *stored = step->initializers.items[i];
        if (!stored->removed)
            map_put(run->context, copies, stored,
                    graph_add_constant(body, stored->name, stored->constant));
    }
    FOR_EACH_NODE (node, step) {
        Node *last = body->last;
        node_place_after(node_clone(node, body, copies), last);
    }
}

static Graph *new_body(Run *run, const Node *map, Node *loop) {
    const Node *items = node_subgraph(map, "body")->results;
    Graph *body = graph_new(run->model, loop, NULL);
    Map copies = {.arena = &run->scratch};
    Value **results = NEW_ARRAY(&run->scratch, Value *, 1 + map->output_count);
    Value *counter = add_input(body, "place", (Type){TYPE_TENSOR, DTYPE_INT64, .has_rank = true});
    Value *goes_on = add_input(body, "goes_on", (Type){TYPE_TENSOR, DTYPE_BOOL, .has_rank = true});
    results[0] = append(body, "Identity", goes_on, NULL);
    copy_step(run, map, body, counter, &copies);
    for (size_t i = 0; i < map->output_count; i++) {
        Value *item = node_input(items, i);
        Value *copy = map_get(&copies, item);
        Type element = {.kind = TYPE_TENSOR, .dtype = item->type.dtype};
        Type list = {.kind = TYPE_SEQUENCE,
                     .element = arena_copy(&run->model->arena, &element, sizeof element)};
        results[1 + i] =
            append(body, "SequenceInsert", add_input(body, "so_far", list), copy ? copy : item);
    }
    graph_set_outputs(body, results, 1 + map->output_count);
    return body;
}

static void set_attr(Node *node, Attr attr) {
    node->attrs = arena_copy(&node->graph->model->arena, &attr, sizeof attr);
    node->attr_count = 1;
}

bool sequence_map_to_loop(Run *run, const Decl *builtin, Node *map) {
    const Graph *step = node_subgraph(map, "body");
    if (map->op != OP_SequenceMap || map->devices || !has_known_types(map, step))
        return false;
    Graph *graph = map->graph;
    NodeList built = {0};
    Node *loop = node_new(graph, "", "Loop", CONTROL_INPUTS + map->output_count, map->output_count);
    Node *length = add_node(graph, map->previous, "SequenceLength", node_input(map, 0), NULL);
    ARENA_PUSH(&run->scratch, &built, length);
    node_set_input(loop, 0, length->outputs[0]);
    for (size_t i = 0; i < map->output_count; i++) {
        Node *empty = add_node(graph, map->previous, "SequenceEmpty", NULL, NULL);
        set_attr(empty, int_attr("dtype", node_input(step->results, i)->type.dtype));
        ARENA_PUSH(&run->scratch, &built, empty);
        node_set_input(loop, CONTROL_INPUTS + i, empty->outputs[0]);
        node_set_output(loop, i, value_new(graph, NULL));
    }
    loop->name = map->name;
    loop->is_new = true;
    set_attr(loop, (Attr){.name = "body", .kind = ATTR_GRAPH, .graph = new_body(run, map, loop)});
    node_place_after(loop, map->previous);
    ARENA_PUSH(&run->scratch, &built, loop);
    for (size_t i = 0; i < built.count; i++)
        run_added(run, built.items[i]);
    pass_replace_node(run, builtin, map, loop->outputs, &built);
    return true;
}

const Pass pass_sequence_map_as_loop = {0};
