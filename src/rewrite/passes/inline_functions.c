/* inline_functions: replaces calls of model-local functions by their bodies.
 *
 * Calls inside functions are left alone. They come up in the main graph once their callers are
 * inlined, and by then every attribute that they pass on has a value. */
#include <string.h>

#include "graph/edit.h"
#include "rewrite/passes/passes.h"

#define MAX_INLINED_NODES 5000000

/* The value that a call gives an attribute, or NULL if it has none. */
static const Attr *argument(const Node *call, const char *name) {
    const Attr *given = node_attr(call, name);
    for (size_t i = 0; !given && i < call->function->attrs.count; i++) {
        const Attr *formal = &call->function->attrs.items[i];
        if (formal->kind != ATTR_UNDEFINED && strcmp(formal->name, name) == 0)
            return formal;
    }
    return given;
}

/* Whether a node of the function's body means the same under the caller's imports. */
static bool means_the_same(const Node *node, const Graph *target) {
    int64_t own = graph_opset(node->graph, node->domain);
    int64_t there = graph_opset(target, node->domain);
    if (own == there || node->function)
        return true;
    if (there == 0)
        return !target->model->has_training_info;
    return node->op != OP_NONE && node->op < OP_STANDARD_COUNT && own <= OPSET_NEWEST &&
           there <= OPSET_NEWEST && op_at(node->op, own) == op_at(node->op, there);
}

static bool nests_within(const Graph *graph, int room) {
    FOR_EACH_NODE (node, graph)
        FOR_EACH_SUBGRAPH (subgraph, node)
            if (!nests_within(subgraph, room - 1))
                return false;
    return room >= 0;
}

/* Whether the graphs that a call passes for a reference can be copied there. */
static bool argument_fits(const Node *call, const char *name, int room) {
    const Attr *attr = argument(call, name);
    if (!attr || (attr->kind != ATTR_GRAPH && attr->kind != ATTR_GRAPHS))
        return !attr || !attr->reference;
    for (size_t i = 0; i < attr_graph_count(attr); i++)
        if (!nests_within(attr_graph(attr, i), room - 1) || graph_holds_pinned(attr_graph(attr, i)))
            return false;
    return attr == node_attr(call, name);
}

/* `room` is how much deeper subgraphs may nest. */
static bool body_fits(const Node *call, const Graph *graph, int room) {
    FOR_EACH_NODE (node, graph) {
        if (!means_the_same(node, call->graph))
            return false;
        for (size_t i = 0; i < node->attr_count; i++)
            if (node->attrs[i].reference && !argument_fits(call, node->attrs[i].reference, room))
                return false;
        FOR_EACH_SUBGRAPH (subgraph, node)
            if (!body_fits(call, subgraph, room - 1))
                return false;
    }
    return room >= 0;
}

bool call_can_be_inlined(const Node *call) {
    if (!call->function || call->graph->function || call->kept || !node_is_used(call))
        return false;
    const Graph *body = call->function->body;
    if (call->input_count > body->inputs.count)
        return false;
    for (size_t i = 0; i < body->inputs.count; i++)
        if (!node_input(call, i) && body->inputs.items[i]->output_count > 0)
            return false;
    int room = GRAPH_MAX_DEPTH;
    for (const Graph *graph = call->graph; graph->owner; graph = graph->owner->graph)
        room--;
    return body_fits(call, body, room) && splice_is_possible(call, body);
}

static void resolve_references(const Node *call, Node *node) {
    uint32_t count = 0;
    for (size_t i = 0; i < node->attr_count; i++) {
        Attr attr = node->attrs[i];
        const Attr *given = attr.reference ? argument(call, attr.reference) : NULL;
        if (given) {
            Map copies = {0};
            const char *name = attr.name;
            attr = attr_clone(given, node, &copies);
            attr.name = name;
            map_free(node->graph->model->context, &copies);
        }
        if (!attr.reference)
            node->attrs[count++] = attr;
    }
    node->attr_count = count;
}

/* Fits a copied node, and those in its subgraphs, to the call. */
static void bind(const Node *call, Node *node) {
    FOR_EACH_SUBGRAPH (subgraph, node)
        FOR_EACH_NODE (inner, subgraph)
            bind(call, inner);
    resolve_references(call, node);
    while (node->input_count > 0 && !node->inputs[node->input_count - 1].value)
        node->input_count--;
    int64_t version = imports_version(&call->function->imports, node->domain);
    if (version > 0)
        graph_import(node->graph, node->domain, version);
}

static bool visit(Run *run, const Decl *builtin, Node *call) {
    if (!call_can_be_inlined(call))
        return false;
    int64_t saved = run->model->nodes_saved;
    const Graph *body = call->function->body;
    Splice splice = {.run = run, .node = call, .body = body, .replacements.arena = &run->scratch};
    /* Stands for the omitted inputs while the body is copied. */
    Value *omitted = value_new(call->graph, NULL);
    for (size_t i = 0; i < body->inputs.count; i++)
        map_put(run->context, &splice.replacements, body->inputs.items[i],
                node_input(call, i) ? node_input(call, i) : omitted);
    splice_copy(&splice);
    while (omitted->uses)
        use_redirect(omitted->uses, NULL);
    value_remove(omitted);
    for (size_t i = 0; i < splice.copies.count; i++)
        bind(call, splice.copies.items[i]);
    splice_forget_declared_types(&splice);
    splice_finish(&splice, builtin);
    run->model->nodes_saved = saved; /* A call stood for all those nodes. */
    return true;
}

/* How many nodes a graph has once its calls are inlined. A callee whose size is not in `sizes` yet
 * goes on `pending`. */
static double inlined_size(const Graph *graph, const Map *sizes, FunctionList *pending) {
    double size = (double)graph->node_count;
    FOR_EACH_NODE (node, graph) {
        const double *callee = node->function ? map_get(sizes, node->function) : NULL;
        if (callee)
            size += *callee;
        else if (node->function)
            VECTOR_PUSH(graph->model->context, pending, node->function);
        FOR_EACH_SUBGRAPH (subgraph, node)
            size += inlined_size(subgraph, sizes, pending);
    }
    return size;
}

/* A few functions that each call the next twice would fill any memory. */
static void check_inlined_size(Run *run, const Decl *builtin) {
    Map sizes = {.arena = &run->scratch};
    FunctionList pending = {0};
    double own = inlined_size(run->model->graph, &sizes, &pending);
    while (pending.count > 0) {
        size_t count = pending.count;
        const Function *function = pending.items[count - 1];
        if (map_get(&sizes, function)) {
            pending.count--;
            continue;
        }
        double size = inlined_size(function->body, &sizes, &pending);
        if (pending.count == count)
            map_put(run->context, &sizes, function, arena_copy(&run->scratch, &size, sizeof size));
    }
    if (inlined_size(run->model->graph, &sizes, &pending) - own > MAX_INLINED_NODES)
        context_fail(run->context, STATUS_RULES, "%s would add more than %d nodes to this model",
                     builtin->name, MAX_INLINED_NODES);
    VECTOR_FREE(run->context, &pending);
}

const Pass pass_inline_functions = {.visit = visit, .sweep = check_inlined_size};

const Decl builtin_inline_functions = {
    .kind = DECL_BUILTIN,
    .name = "inline_functions",
    .file = (File *)&(const File){.pack = (Pack *)&(const Pack){.name = "rwc"}},
    .rule = {.phase = PHASE_SIMPLIFY, .pass = PASS_INLINE_FUNCTIONS}};
