/* Which operator a node is, its view in the newest form, and whether it is deterministic. */
#include "ops/ops.h"

#include "ops/opset/opset.h"
#include "ops/schema/fit.h"

/* Nodes of one operator mostly share its name, so the name's address gives a good guess. */
static OpId standard_operator(Ops *ops, const Node *node) {
    OpId *guess = &ops->guesses[hash_mix(0, (uintptr_t)node->op_type) % COUNT_OF(ops->guesses)];
    const Signature *guessed = op_newest(*guess);
    if (!guessed || !names_equal(guessed->name, node->op_type) ||
        !names_equal(guessed->domain, node->domain))
        *guess = op_find(node->domain, bytes_of(node->op_type));
    return *guess;
}

void ops_link_node(Ops *ops, Node *node) {
    node->view = NULL;
    node->op = OP_NONE;
    if (node->function)
        return;
    /* A runtime may have had an operator before ONNX gave one the same name. */
    int64_t opset = graph_opset(node->graph, node->domain);
    OpId standard = standard_operator(ops, node);
    if (op_at(standard, opset))
        node->op = standard;
    else if (ops->declared.find)
        node->op = ops->declared.find(ops->declared.data, node->domain, node->op_type, opset);
}

Ops *ops_new(Model *model, const DeclaredOps *declared) {
    Ops *ops = NEW(&model->arena, Ops);
    ops->model = model;
    if (declared)
        ops->declared = *declared;
    GraphList graphs = {0};
    model_list_graphs(model, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        FOR_EACH_NODE (node, graphs.items[i])
            ops_link_node(ops, node);
    VECTOR_FREE(model->context, &graphs);
    return ops;
}

const Signature *ops_signature(const Ops *ops, OpId op) {
    if (op < OP_STANDARD_COUNT)
        return op_newest(op);
    return ops->declared.signature ? ops->declared.signature(ops->declared.data, op) : NULL;
}

int64_t ops_target_opset(const Graph *graph, const char *domain) {
    int64_t opset = graph_opset(graph, domain);
    if (opset == 0)
        opset = imports_version(&graph->model->imports, domain);
    return opset == 0 && *domain ? domain_newest(domain) : opset;
}

static const Node *make_view(Ops *ops, const Node *node) {
    if (!op_is_standard(node->op)) {
        const Signature *declared = ops_signature(ops, node->op);
        return declared && fit_form(node, declared, NULL) ? node : NULL;
    }
    const Signature *signature = op_version_of(node);
    if (!signature || signature->deprecated || !fit_form(node, signature, NULL))
        return NULL;
    Arena *arena = &ops->model->arena;
    ArenaMark mark = arena_mark(arena);
    NodeEdit edit = edit_of(arena, node, signature, NULL);
    if (steps_raise(&edit, op_newest(node->op)))
        return edit.node;
    arena_rewind(arena, mark);
    return NULL;
}

const Node *ops_view(Ops *ops, const Node *node) {
    if (node->view)
        return node->view;
    if (node->op == OP_NONE)
        return NULL;
    if (node->staged) {
        /* Its builder may not have named every output yet. */
        const Signature *signature = op_newest(node->op);
        return !signature || fit_arguments(node, signature, NULL) ? node : NULL;
    }
    ((Node *)node)->view = make_view(ops, node);
    return node->view;
}

bool ops_lacks_called_for_output(const Ops *ops, const Node *node) {
    const Signature *signature = node->op == OP_NONE ? NULL : ops_signature(ops, node->op);
    for (size_t i = 0; signature && i < signature->output_count; i++)
        if (output_is_called_for(node, signature, i) && !node_output(node, i))
            return true;
    return false;
}

static bool operator_is_deterministic(Ops *ops, const Node *node) {
    if (!op_version_of(node))
        return false;
    if (node->op != OP_Dropout)
        return !op_has(node->op, TRAIT_RANDOM);
    const Node *view = ops_view(ops, node);
    return view && ops_input_is_default(view, DROPOUT_TRAINING_MODE) == YES;
}

/* The graphs that a node leads to and that are still to be searched. */
typedef struct Reached {
    GraphList pending;
    Map functions;
} Reached;

static bool visit_node(Ops *ops, Reached *reached, const Node *node) {
    Context *context = ops->model->context;
    Function *function = node->function;
    if (!function && !operator_is_deterministic(ops, node))
        return false;
    if (function && !map_get(&reached->functions, function)) {
        map_put(context, &reached->functions, function, function);
        VECTOR_PUSH(context, &reached->pending, function->body);
    }
    for (size_t i = 0; i < node->attr_count; i++) {
        const Attr *attr = &node->attrs[i];
        if (attr->reference && (attr->kind == ATTR_GRAPH || attr->kind == ATTR_GRAPHS))
            return false;
    }
    FOR_EACH_SUBGRAPH (subgraph, node)
        VECTOR_PUSH(context, &reached->pending, subgraph);
    return true;
}

bool ops_is_deterministic(Ops *ops, const Node *node) {
    Reached reached = {0};
    bool deterministic = visit_node(ops, &reached, node);
    while (deterministic && reached.pending.count > 0) {
        const Graph *graph = reached.pending.items[--reached.pending.count];
        for (const Node *inner = graph->first; inner && deterministic; inner = inner->next)
            deterministic = visit_node(ops, &reached, inner);
    }
    VECTOR_FREE(ops->model->context, &reached.pending);
    map_free(ops->model->context, &reached.functions);
    return deterministic;
}

size_t node_weight(const Node *node) {
    size_t weight = node->op != OP_Constant;
    if (node->graph->model->has_subgraphs)
        FOR_EACH_SUBGRAPH (subgraph, node)
            weight += graph_weight(subgraph);
    return weight;
}

size_t graph_weight(const Graph *graph) {
    size_t weight = 0;
    FOR_EACH_NODE (node, graph)
        weight += node_weight(node);
    return weight;
}
