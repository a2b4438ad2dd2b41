/* One model as `diff` sees it, and when parts of two models are equal. Nodes are compared in their
 * newest form and without default attributes, as they are printed. */
#include "tools/diff/diff.h"

#include "onnx/details.h"
#include "ops/infer/infer.h"
#include "vm/vm.h"

size_t given_input_count(const Node *view) {
    size_t count = view->input_count;
    while (count > 0 && !node_input(view, count - 1))
        count--;
    return count;
}

size_t given_output_count(const Node *node) {
    size_t count = node->output_count;
    while (count > 0 && !node->outputs[count - 1])
        count--;
    return count;
}

static uint64_t hash_name(const char *name, uint64_t seed) {
    return hash_bytes(name, strlen(name), seed);
}

uint64_t named_attr_hash(const Attr *attr) {
    return hash_name(attr->name, attr_hash(attr) + attr_graph_count(attr));
}

/* Of the operators in its subgraphs. Without it, all Ifs on one condition would look alike. */
static uint64_t hash_bodies(const Node *view) {
    uint64_t hash = 0;
    FOR_EACH_SUBGRAPH (subgraph, view) {
        hash = hash_mix(hash, subgraph->results->input_count);
        FOR_EACH_NODE (inner, subgraph)
            hash += stored_contents(node_output(inner, 0)) ? 0 : hash_name(inner->op_type, 0);
    }
    return hash;
}

static uint64_t hash_node(const Printer *printer, const Node *view) {
    uint64_t hash = hash_name(view->op_type, hash_name(view->domain, hash_bodies(view)));
    size_t inputs = given_input_count(view);
    for (size_t i = 0; i < inputs; i++) {
        const Tensor *contents = stored_contents(node_input(view, i));
        hash = hash_mix(hash, contents ? tensor_sample_hash(contents) : !node_input(view, i));
    }
    /* A sum, since their order means nothing. */
    for (size_t i = 0; i < view->attr_count; i++)
        if (!printer_omits_attr(printer, view, &view->attrs[i]))
            hash += named_attr_hash(&view->attrs[i]);
    return hash;
}

static void push_node(Diff *diff, int side, DiffNodeList *stack, const Node *node) {
    DiffNode *entry = diff_node(diff, side, node);
    entry->node = node;
    if (!entry->is_visited)
        ARENA_PUSH(diff->arena, stack, entry);
}

/* Pushes what the node reads, so that its first input is on top. */
static void visit(Diff *diff, int side, DiffNodeList *stack, DiffNode *entry) {
    const Printer *printer = diff->sides[side].printer;
    const Node *node = entry->node;
    entry->is_visited = true;
    entry->view = node_is_results(node) ? node : printer_view(printer, node);
    entry->hash = node_is_results(node) ? 0 : hash_node(printer, entry->view);
    FOR_EACH_SUBGRAPH (subgraph, node)
        push_node(diff, side, stack, subgraph->results);
    for (size_t i = entry->view->input_count; i-- > 0;)
        if (diff_producer(diff, side, node_input(entry->view, i)))
            push_node(diff, side, stack, node_input(entry->view, i)->producer);
}

static void order_from(Diff *diff, int side, DiffNodeList *stack, const Node *root) {
    DiffNodeList *order = &diff->sides[side].order;
    push_node(diff, side, stack, root);
    while (stack->count > 0) {
        DiffNode *top = stack->items[stack->count - 1];
        if (!top->is_visited) {
            visit(diff, side, stack, top);
            continue;
        }
        stack->count--;
        if (!top->position) {
            ARENA_PUSH(diff->arena, order, top);
            top->position = (uint32_t)order->count;
        }
    }
}

void side_prepare(Diff *diff, int side, const RuleSet *rules, Model *model) {
    Ops *ops = vm_ops(vm_new(rules, model, NULL, 0));
    infer_model(ops);
    diff->sides[side] = (DiffSide){
        .model = model,
        .printer = printer_new(NULL, ops, rules->program, false),
        .nodes = NEW_ARRAY(diff->arena, DiffNode, model->node_count),
        .values = NEW_ARRAY(diff->arena, DiffValue, model->value_count),
    };
    DiffNodeList stack = {0};
    order_from(diff, side, &stack, model->graph->results);
    for (size_t i = 0; i < model->functions.count; i++)
        order_from(diff, side, &stack, model->functions.items[i]->body->results);
    NodeList nodes = model_list_nodes(diff->arena, model);
    for (size_t i = 0; i < nodes.count; i++)
        if (!stored_contents(node_output(nodes.items[i], 0)))
            order_from(diff, side, &stack, nodes.items[i]);
}

bool contents_are_equal(const Diff *diff, const Tensor *a, const Tensor *b) {
    if (a->dtype != DTYPE_UNKNOWN || b->dtype != DTYPE_UNKNOWN)
        return tensor_equal(a, b);
    return onnx_tensor_digest(diff->sides[BEFORE].model, a) ==
           onnx_tensor_digest(diff->sides[AFTER].model, b);
}

/* A weight may be large and have many readers, so the answer is kept. */
bool constants_are_equal(const Diff *diff, const Value *a, const Value *b) {
    if (!stored_contents(a) || !stored_contents(b))
        return false;
    DiffValue *known = a->staged ? &(DiffValue){0} : diff_value(diff, BEFORE, a);
    if (known->equal != b && contents_are_equal(diff, stored_contents(a), stored_contents(b)))
        known->equal = b;
    return known->equal == b;
}

bool attrs_are_equal(const Diff *diff, const Attr *a, const Attr *b) {
    if (a->kind == b->kind && attr_graph_count(a) > 0)
        return attr_graph_count(a) == attr_graph_count(b);
    if (attr_equal(a, b))
        return true;
    return a->source && b->source && a->kind == b->kind &&
           onnx_attr_digest(diff->sides[BEFORE].model, a) ==
               onnx_attr_digest(diff->sides[AFTER].model, b);
}

bool operators_are_equal(const Node *a, const Node *b) {
    return names_equal(a->op_type, b->op_type) && names_equal(a->domain, b->domain) &&
           names_equal(a->overload ? a->overload : "", b->overload ? b->overload : "");
}

bool shapes_disagree(const Value *a, const Value *b) {
    if (!a || !b || !a->type.has_rank || !b->type.has_rank)
        return false;
    if (a->type.rank != b->type.rank)
        return true;
    for (int axis = 0; axis < a->type.rank; axis++) {
        Dim x = a->type.dims[axis];
        Dim y = b->type.dims[axis];
        if (dim_is_number(x) && dim_is_number(y) && x.number != y.number)
            return true;
    }
    return false;
}

DiffBucket *bucket_for(Diff *diff, Table *table, uint64_t hash) {
    DiffBucket *bucket = table_find(table, hash, NULL, NULL);
    if (!bucket) {
        bucket = NEW(diff->arena, DiffBucket);
        table_add(diff->context, table, hash, bucket);
    }
    return bucket;
}

void bucket_add(Diff *diff, Table *table, uint64_t hash, int side, const void *item) {
    DiffBucket *bucket = bucket_for(diff, table, hash);
    ARENA_PUSH(diff->arena, &bucket->items[side], (void *)item);
}
