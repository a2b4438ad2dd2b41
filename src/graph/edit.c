/* Making and removing nodes and values, and keeping use lists true. */
#include "graph/edit.h"

#include "graph/devices.h"

#define MAX_RECOUNTED_INPUTS 64

static uint32_t next_id(Model *model, uint32_t *count) {
    if (*count == UINT32_MAX)
        context_out_of_memory(model->context);
    return (*count)++;
}

Model *model_new(Context *context) {
    Model *model = heap_zeroed(context, 1, sizeof *model);
    model->context = context;
    model->arena = (Arena){.context = context};
    model->dims = dim_pool_new(&model->arena);
    model->graph = graph_new(model, NULL, NULL);
    return model;
}

Graph *graph_new(Model *model, Node *owner, Function *function) {
    Graph *graph = NEW(&model->arena, Graph);
    graph->model = model;
    graph->owner = owner;
    model->has_subgraphs |= owner != NULL;
    graph->function = owner ? owner->graph->function : function;
    graph->results = node_new(graph, "", "", 0, 0);
    graph->results->order = UINT64_MAX;
    return graph;
}

static void add_import(Model *model, ImportList *imports, const char *domain, int64_t version) {
    if (imports_version(imports, domain) == 0)
        ARENA_PUSH(&model->arena, imports,
                   (Import){.domain = arena_strdup(&model->arena, domain), .version = version});
}

void graph_import(Graph *graph, const char *domain, int64_t version) {
    add_import(graph->model, graph_imports(graph), domain, version);
    add_import(graph->model, &graph->model->imports, domain, version);
}

Value *value_new(Graph *graph, const char *name) {
    Value *value = NEW(&graph->model->arena, Value);
    value->name = name;
    value->graph = graph;
    value->id = next_id(graph->model, &graph->model->value_count);
    return value;
}

Value *graph_add_input(Graph *graph, const char *name) {
    Value *value = value_new(graph, name);
    value->is_input = true;
    ARENA_PUSH(&graph->model->arena, &graph->inputs, value);
    return value;
}

Value *graph_add_constant(Graph *graph, const char *name, Tensor *tensor) {
    Value *value = value_new(graph, name);
    value->constant = tensor_retain(tensor);
    value->type = type_of_tensor(&graph->model->arena, tensor);
    ARENA_PUSH(&graph->model->arena, &graph->initializers, value);
    return value;
}

void graph_set_outputs(Graph *graph, Value *const *values, size_t count) {
    node_reset_inputs(graph->results, count);
    for (size_t i = 0; i < count; i++)
        node_set_input(graph->results, i, values[i]);
}

static void allocate_inputs(Arena *arena, Node *node, size_t count) {
    node->inputs = NEW_ARRAY(arena, Use, count);
    node->input_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        node->inputs[i].node = node;
}

static Node *allocate_node(Arena *arena, Graph *graph, size_t input_count, size_t output_count) {
    Node *node = NEW(arena, Node);
    node->name = node->domain = node->op_type = node->overload = "";
    node->graph = graph;
    allocate_inputs(arena, node, input_count);
    node->outputs = NEW_ARRAY(arena, Value *, output_count);
    node->output_count = (uint32_t)output_count;
    return node;
}

Node *node_new(Graph *graph, const char *domain, const char *op_type, size_t input_count,
               size_t output_count) {
    Node *node = allocate_node(&graph->model->arena, graph, input_count, output_count);
    node->domain = domain;
    node->op_type = op_type;
    node->id = next_id(graph->model, &graph->model->node_count);
    return node;
}

uint32_t value_user_count(Value *value) {
    if (value->user_count > 0 || !value->uses)
        return value->user_count;
    uint32_t visit = model_new_visit(value->graph->model);
    FOR_EACH_USE (use, value) {
        value->user_count += use->node->visit != visit;
        use->node->visit = visit;
    }
    return value->user_count;
}

/* Keeps a count of users true as a use comes or goes, or drops it where that would take long. */
static void recount_users(Value *value, const Use *use, int change) {
    const Node *node = use->node;
    if (value->user_count == 0 || node->input_count > MAX_RECOUNTED_INPUTS) {
        value->user_count = 0;
        return;
    }
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i].value == value && &node->inputs[i] != use)
            return;
    value->user_count += (uint32_t)change;
}

static void unlink_use(Use *use) {
    Value *value = use->value;
    recount_users(value, use, -1);
    Use *first = value->uses;
    (use->next ? use->next : first)->previous = use->previous;
    if (use == first)
        value->uses = use->next;
    else
        use->previous->next = use->next;
    value->use_count--;
    value->output_count -= node_is_results(use->node);
    *use = (Use){.node = use->node};
}

static void link_use(Use *use, Value *value) {
    Use *first = value->uses;
    use->value = value;
    recount_users(value, use, 1);
    if (first) {
        use->previous = first->previous;
        first->previous->next = use;
        first->previous = use;
    } else {
        value->uses = use->previous = use;
    }
    value->use_count++;
    value->output_count += node_is_results(use->node);
}

static void drop_caches(Node *node) {
    node->view = NULL;
    node->edges_listed = false;
}

void use_redirect(Use *use, Value *to) {
    drop_caches(use->node);
    if (use->value == to)
        return;
    if (use->node->devices && use->value && to)
        devices_rebind(use->node, use->value, to);
    if (use->value)
        unlink_use(use);
    if (to)
        link_use(use, to);
}

void node_set_input(Node *node, size_t index, Value *value) {
    use_redirect(&node->inputs[index], value);
}

void node_set_output(Node *node, size_t index, Value *value) {
    node->outputs[index] = value;
    drop_caches(node);
    /* A view shares the outputs of the node that it stands for, and does not produce them. */
    if (value && (value->staged || !node->staged)) {
        value->producer = node;
        value->index = (uint32_t)index;
    }
}

static void omit_inputs(Node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        node_set_input(node, i, NULL);
}

void node_reset_inputs(Node *node, size_t input_count) {
    omit_inputs(node);
    allocate_inputs(&node->graph->model->arena, node, input_count);
    drop_caches(node);
}

void value_remove(Value *value) {
    Context *context = value->graph->model->context;
    tensor_release(context, value->constant);
    tensor_release(context, value->initial);
    value->constant = value->initial = NULL;
    value->removed = true;
}

/* Leaves alone the values that have moved to another graph. */
static void remove_values(const Graph *graph, const ValueList *values) {
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i]->graph == graph)
            value_remove(values->items[i]);
}

static void remove_graph(Graph *graph) {
    omit_inputs(graph->results);
    graph->results->removed = true;
    while (graph->last)
        node_remove(graph->last);
    remove_values(graph, &graph->inputs);
    remove_values(graph, &graph->initializers);
}

void node_remove(Node *node) {
    if (node->removed)
        return;
    node_unlist(node);
    omit_inputs(node);
    FOR_EACH_SUBGRAPH (subgraph, node)
        if (subgraph->owner == node)
            remove_graph(subgraph);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->producer == node)
            value_remove(node->outputs[i]);
    node->removed = true;
}

void model_discard(Model *model) {
    remove_graph(model->graph);
    arena_free(&model->arena);
    heap_free(model->context, model);
}

void function_remove(Function *function) {
    remove_graph(function->body);
    function->removed = true;
}

void value_take_name(Value *to, Value *from) {
    to->name = from->name;
    to->declared = from->declared;
    to->source = from->source;
    to->pinned |= from->pinned;
    to->kept |= from->kept;
    to->retyped |= from->retyped;
    from->name = NULL;
    from->declared = NULL;
    from->source = NULL;
    from->pinned = from->kept = from->retyped = false;
}

Node *staged_node(Arena *arena, Graph *graph, size_t input_count, size_t output_count) {
    Node *node = allocate_node(arena, graph, input_count, output_count);
    node->staged = true;
    return node;
}

Node *staged_copy(Arena *arena, const Node *node) {
    Node *copy = staged_node(arena, node->graph, node->input_count, node->output_count);
    copy->domain = node->domain;
    copy->op_type = node->op_type;
    copy->op = node->op;
    copy->function = node->function;
    copy->attrs = node->attrs;
    copy->attr_count = node->attr_count;
    for (size_t i = 0; i < node->input_count; i++)
        staged_set_input(copy, i, node->inputs[i].value);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node_set_output(copy, i, staged_value(arena, node->graph));
    return copy;
}

void staged_set_input(Node *node, size_t index, Value *value) {
    node->inputs[index].value = value;
}

Value *staged_value(Arena *arena, Graph *graph) {
    Value *value = NEW(arena, Value);
    value->graph = graph;
    value->staged = true;
    return value;
}

Value *staged_constant(Arena *arena, Graph *graph, Tensor *tensor) {
    Value *value = staged_value(arena, graph);
    value->constant = tensor;
    value->type = type_of_tensor(arena, tensor);
    return value;
}
