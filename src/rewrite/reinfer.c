/* Infers types again downstream of a lossy rewrite, in topological order. */
#include "rewrite/run.h"

#include "ops/infer/infer.h"
#include "vm/budget.h"

#define STEPS_PER_NODE 16

/* A subgraph is inferred with its owner, as its inputs' types may depend on its results'. */
static void queue_node(Run *run, Node *node) {
    if (node->graph->function)
        run->to_reinfer.everywhere = true;
    else
        VECTOR_PUSH(run->context, &run->to_reinfer.nodes, node_within(node, run->model->graph));
}

void reinfer_queue_users(Run *run, const Value *value) {
    FOR_EACH_USE (use, value)
        queue_node(run, use->node);
}

bool reinfer_is_pending(const Run *run) {
    return run->to_reinfer.nodes.count > 0 || run->to_reinfer.everywhere;
}

/* A model's output must declare a shape, so its rank is kept for when inference finds none. */
static const Type *remnant_of_declaration(Model *model, const Value *value) {
    const Type *declared = value->declared;
    if (!declared || !declared->has_rank || value->output_count == 0 ||
        value->graph != model->graph)
        return NULL;
    Dim *dims = NEW_ARRAY(&model->arena, Dim, (size_t)declared->rank);
    for (int i = 0; i < declared->rank; i++)
        dims[i] = dim_unknown();
    Type remnant = {TYPE_TENSOR, .has_rank = true, .rank = declared->rank, .dims = dims};
    return arena_copy(&model->arena, &remnant, sizeof remnant);
}

static void drop_declaration(Run *run, ValueList *work, Value *value) {
    if (!value || value->retyped)
        return;
    value->retyped = true;
    /* Its type may have come from the declaration, however little changes upstream. */
    if (value->declared && value->producer)
        queue_node(run, value->producer);
    value->declared = remnant_of_declaration(run->model, value);
    ARENA_PUSH(&run->scratch, work, value);
}

void reinfer_drop_declarations(Run *run, Value *value) {
    ValueList work = {0};
    if (value->is_input || value->retyped)
        ARENA_PUSH(&run->scratch, &work, value);
    else
        drop_declaration(run, &work, value);
    while (work.count > 0) {
        FOR_EACH_USE (use, work.items[--work.count]) {
            const Node *user = node_is_results(use->node) ? use->node->graph->owner : use->node;
            for (size_t i = 0; user && i < user->output_count; i++)
                drop_declaration(run, &work, user->outputs[i]);
            FOR_EACH_SUBGRAPH (subgraph, use->node)
                for (size_t i = 0; i < subgraph->inputs.count; i++)
                    drop_declaration(run, &work, subgraph->inputs.items[i]);
        }
    }
}

/* Nodes of the main graph that are to be inferred, as a binary heap with the earliest on top. */
typedef struct InferenceQueue {
    Run *run;
    NodeList heap;
    const Decl *rule;
} InferenceQueue;

static void queue_push(InferenceQueue *queue, Node *node) {
    ARENA_PUSH(&queue->run->scratch, &queue->heap, node);
    Node **nodes = queue->heap.items;
    size_t place = queue->heap.count - 1;
    for (; place > 0 && nodes[(place - 1) / 2]->order > node->order; place = (place - 1) / 2)
        nodes[place] = nodes[(place - 1) / 2];
    nodes[place] = node;
}

static Node *queue_pop(InferenceQueue *queue) {
    Node **nodes = queue->heap.items;
    Node *earliest = nodes[0];
    size_t count = --queue->heap.count;
    size_t place = 0;
    for (size_t child = 1; child < count; place = child, child = 2 * place + 1) {
        child += child + 1 < count && nodes[child + 1]->order < nodes[child]->order;
        if (nodes[count]->order <= nodes[child]->order)
            break;
        nodes[place] = nodes[child];
    }
    nodes[place] = nodes[count];
    return earliest;
}

static void add_users(InferenceQueue *queue, const Value *value) {
    FOR_EACH_USE (use, value)
        queue_push(queue, node_within(use->node, queue->run->model->graph));
}

/* Whether its type holds all that types downstream can have been learnt from. The contents of a
 * short list of integers may have been known once, by a route that has since been rewritten. */
static bool type_is_fully_known(const Type *type) {
    if (type->kind != TYPE_TENSOR || !type->has_rank ||
        (!dtype_is_float(type->dtype) && type_small_count(type) >= 0))
        return false;
    for (int i = 0; i < type->rank; i++)
        if (!dim_is_from_inputs(type->dims[i]))
            return false;
    return true;
}

static void reinfer_node(InferenceQueue *queue, Node *node) {
    Run *run = queue->run;
    type_errors_blame(run, node, queue->rule);
    bool changed = infer_afresh(run->ops, node);
    size_t inferred = 1 + run_touch_subgraphs(run, node);
    vm_charge(run->vm, queue->rule, inferred * STEPS_PER_NODE + node->input_count);
    dirty_mark(&run->dirty, node);
    for (size_t i = 0; i < node->output_count; i++) {
        const Value *output = node->outputs[i];
        if (output && changed)
            run_touch_users(run, output);
        if (output && (changed || !type_is_fully_known(&output->type)))
            add_users(queue, output);
    }
}

/* A function's callers may be anywhere. */
static void infer_everything(Run *run, const Decl *rule) {
    vm_charge(run->vm, rule, (uint64_t)run->model->node_count * STEPS_PER_NODE);
    type_errors_blame(run, NULL, rule);
    infer_model(run->ops);
    dirty_mark_all(&run->dirty);
}

static void infer_downstream(Run *run, const Decl *rule) {
    ArenaMark mark = arena_mark(&run->scratch);
    InferenceQueue queue = {.run = run, .rule = rule};
    for (size_t i = 0; i < run->to_reinfer.nodes.count; i++)
        if (!run->to_reinfer.nodes.items[i]->removed)
            queue_push(&queue, run->to_reinfer.nodes.items[i]);
    for (const Node *latest = NULL; queue.heap.count > 0;) {
        Node *node = queue_pop(&queue);
        if (node != latest && !node_is_results(node))
            reinfer_node(&queue, node);
        latest = node;
    }
    arena_rewind(&run->scratch, mark);
}

void reinfer_pending(Run *run, const Decl *rule) {
    if (run->to_reinfer.everywhere)
        infer_everything(run, rule);
    else if (run->to_reinfer.nodes.count > 0)
        infer_downstream(run, rule);
    run->to_reinfer.everywhere = false;
    run->to_reinfer.nodes.count = 0;
}
