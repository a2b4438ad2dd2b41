/* The edits that rules and the engine's passes share. Each keeps the worklists up to date. */
#include "graph/devices.h"
#include "graph/edit.h"
#include "ops/infer/infer.h"
#include "rewrite/rounding/rounding.h"
#include "rewrite/worklist.h"

/* How many users of a value count as being near an edit. The next round finds the rest. */
#define NEAR_USERS 4

void run_queue(Run *run, Node *node) {
    if (run->worklist && !node->removed)
        worklist_add(run->worklist, node);
}

static void queue_some_users(Run *run, const Value *value) {
    const Use *use = value ? value->uses : NULL;
    for (size_t i = 0; use && i < NEAR_USERS; i++, use = use->next)
        run_queue(run, use->node);
}

/* Notes that one of the node's inputs changed. The owner of a subgraph is costly to infer, so it
 * waits for its turn. */
static void touch(Run *run, Node *node) {
    node->view = NULL;
    dirty_mark(&run->dirty, node);
    if (!run->worklist)
        return;
    if (!node_is_results(node))
        worklist_mark_stale(run->worklist, node);
    else if (node->graph->owner)
        worklist_mark_stale(run->worklist, node->graph->owner);
    worklist_add(run->worklist, node);
}

void run_touch_users(Run *run, const Value *value) {
    FOR_EACH_USE (use, value)
        touch(run, use->node);
}

void run_note_refined(Run *run, Node *node) {
    dirty_mark(&run->dirty, node);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            run_touch_users(run, node->outputs[i]);
}

size_t run_touch_subgraphs(Run *run, const Node *node) {
    size_t count = 0;
    FOR_EACH_SUBGRAPH (subgraph, node) {
        FOR_EACH_NODE (inner, subgraph) {
            dirty_mark(&run->dirty, inner);
            count += 1 + run_touch_subgraphs(run, inner);
        }
    }
    return count;
}

void run_redirect(Run *run, Use *use, Value *to) {
    use_redirect(use, to);
    rounding_note_input(run, use->node, (size_t)(use - use->node->inputs));
    touch(run, use->node);
    queue_some_users(run, node_output(use->node, 0));
    run->changed = true;
}

/* An input's name can't move, so it stays the graph's output if it is one. */
static bool must_pass_name(const Value *from) {
    return value_is_named(from) && !from->is_input && !from->initial;
}

bool run_needs_identity(const Value *from, const Value *to) {
    return must_pass_name(from) &&
           (to->graph != from->graph || to->is_input || to->initial || value_is_named(to));
}

static Node *later_producer(const Value *from, const Value *to) {
    Node *first = from->producer && !from->producer->removed ? from->producer : NULL;
    Node *second = to->graph == from->graph ? to->producer : NULL;
    return !first || (second && second->order > first->order) ? second : first;
}

static Value *add_identity(Run *run, const Value *from, Value *to) {
    Graph *graph = from->graph;
    graph_import(graph, "", ops_target_opset(graph, ""));
    Node *node = node_new(graph, "", "Identity", 1, 1);
    node_set_input(node, 0, to);
    node_set_output(node, 0, value_new(graph, NULL));
    if (from->producer)
        devices_inherit(node, from->producer);
    node_place_after(node, later_producer(from, to));
    run_added(run, node);
    return node->outputs[0];
}

void run_replace(Run *run, Value *from, Value *to) {
    Value *successor = run_needs_identity(from, to) ? add_identity(run, from, to) : to;
    bool stays = from->is_input || from->initial;
    if (must_pass_name(from) || (!to->name && !stays && !value_is_named(to)))
        value_take_name(successor, from);
    once_inherit(run, to, from);
    /* A node that took over from the old producer has inherited its shardings. */
    if (to->producer && to->producer->devices && !node_has_operand(to->producer, from))
        devices_rebind(to->producer, from, to);
    for (Use *use = from->uses, *next = NULL; use; use = next) {
        next = use->next;
        if (!node_is_results(use->node))
            run_redirect(run, use, to);
        else if (!stays)
            run_redirect(run, use, successor);
    }
    VECTOR_PUSH(run->context, &run->maybe_dead, from);
    VECTOR_PUSH(run->context, &run->maybe_dead, to);
    run->changed = true;
}

static void link_and_queue(Run *run, Node *node) {
    ops_link_node(run->ops, node);
    for (size_t i = 0; i < node->input_count; i++)
        rounding_note_input(run, node, i);
    FOR_EACH_SUBGRAPH (subgraph, node)
        FOR_EACH_NODE (inner, subgraph)
            link_and_queue(run, inner);
    run_queue(run, node);
}

void run_added(Run *run, Node *node) {
    link_and_queue(run, node);
    if (run->added)
        VECTOR_PUSH(run->context, run->added, node);
    if (!node->graph->function)
        run->model->nodes_saved -= (int64_t)node_weight(node);
    infer_refine(run->ops, node);
    run->changed = true;
}

void run_remove(Run *run, Node *node) {
    if (run->options.tracker)
        run->options.tracker->removing(run->options.tracker->data, node);
    node_list_reads(node, &run->maybe_dead);
    if (!node->graph->function)
        run->model->nodes_saved += (int64_t)node_weight(node);
    node_remove(node);
    run->changed = true;
}

/* A value that lost a use goes if that was its last. If not, a match may now own it. */
static void remove_if_dead(Run *run, Value *value) {
    if (value->removed)
        return;
    if (value_is_used(value)) {
        if (value->use_count <= NEAR_USERS && !value->constant)
            queue_some_users(run, value);
    } else if (!value->producer) {
        if (value->constant && !value->is_input)
            value_remove(value);
    } else if (!value->producer->kept && !node_is_used(value->producer)) {
        run_remove(run, value->producer);
    }
}

void run_end_edit(Run *run) {
    while (run->maybe_dead.count > 0)
        remove_if_dead(run, run->maybe_dead.items[--run->maybe_dead.count]);
    if (run->worklist)
        worklist_flush(run->worklist);
}
