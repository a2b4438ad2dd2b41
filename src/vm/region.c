/* `region` and `lead_to`: connected parts of the graph, for a rule that rewrites one as a whole. */
#include "vm/machine.h"

#include <stdlib.h>

/* How many uses of one value are followed, for each node that a region may have. */
#define USES_PER_NODE 4
#define FEW_USES 4

typedef struct RegionSearch {
    Vm *vm;
    Term operators;
    bool takes[OP_STANDARD_COUNT]; /* The standard ones among those. */
    uint32_t visit;
    size_t most_nodes;
    NodeList nodes;
    Map followed; /* The much-used values whose producer and users have been looked at. */
} RegionSearch;

static void enter(RegionSearch *search, Node *node) {
    if (!node || node->visit == search->visit || node->graph != search->vm->graph ||
        node_is_results(node) || search->nodes.count == search->most_nodes)
        return;
    node->visit = search->visit;
    if (!node->kept &&
        (op_is_standard(node->op) ? search->takes[node->op] : runs_one_of(node, search->operators)))
        ARENA_PUSH(&search->vm->scratch, &search->nodes, node);
}

/* Constants, sizes and scales are shared by parts of a model that have nothing else in common. */
static bool connects(const Value *value) {
    return value && !value->constant && value->type.has_rank && value->type.rank > 1;
}

/* A few uses are quicker to follow again than to look up. */
static bool was_followed(RegionSearch *search, Value *value) {
    if (value->use_count <= FEW_USES)
        return false;
    if (map_get(&search->followed, value))
        return true;
    map_put(search->vm->context, &search->followed, value, value);
    return false;
}

static void follow(RegionSearch *search, Value *value) {
    if (!connects(value) || was_followed(search, value))
        return;
    enter(search, value->producer);
    size_t uses_left = USES_PER_NODE * search->most_nodes;
    for (const Use *use = value->uses; use && uses_left > 0; use = use->next, uses_left--) {
        spend(search->vm, 1);
        enter(search, use->node);
    }
}

static void follow_edges(RegionSearch *search, const Node *node) {
    for (size_t i = 0; i < node->input_count && search->nodes.count < search->most_nodes; i++)
        follow(search, node_input(node, i));
    for (size_t i = 0; i < node->output_count && search->nodes.count < search->most_nodes; i++)
        follow(search, node->outputs[i]);
}

static int by_graph_order(const void *a, const void *b) {
    uint64_t left = (*(Node *const *)a)->order;
    uint64_t right = (*(Node *const *)b)->order;
    return (left > right) - (left < right);
}

GRAPH_FUNCTION(region) {
    Term start = args[0];
    if (start.kind != TERM_TENSOR || start.value->staged ||
        !is_list_of(vm, args[1], TERM_OPERATOR) || args[2].kind != TERM_INT || args[2].integer < 0)
        return term_unknown();
    RegionSearch search = {.vm = vm,
                           .operators = args[1],
                           .visit = model_new_visit(vm->model),
                           .most_nodes = args[2].integer < vm->model->node_count
                                             ? (size_t)args[2].integer
                                             : vm->model->node_count,
                           .followed.arena = &vm->scratch};
    for (size_t i = 0; i < args[1].count; i++)
        if (op_is_standard(args[1].items[i].count))
            search.takes[args[1].items[i].count] = true;
    follow(&search, start.value);
    for (size_t i = 0; i < search.nodes.count; i++)
        follow_edges(&search, search.nodes.items[i]);
    if (search.nodes.count > 1)
        qsort((void *)search.nodes.items, search.nodes.count, sizeof(Node *), by_graph_order);
    ValueList outputs = {0};
    for (size_t i = 0; i < search.nodes.count; i++)
        for (size_t j = 0; j < search.nodes.items[i]->output_count; j++)
            if (search.nodes.items[i]->outputs[j])
                ARENA_PUSH(&vm->scratch, &outputs, search.nodes.items[i]->outputs[j]);
    return list_of_tensors(vm, &outputs);
}

/* Values of Node.visit. */
typedef struct UpstreamMarks {
    uint32_t allowed;
    uint32_t reached;
} UpstreamMarks;

static void reach(Vm *vm, NodeList *work, const Value *value, UpstreamMarks marks) {
    if (value && value->producer && value->producer->visit == marks.allowed) {
        value->producer->visit = marks.reached;
        ARENA_PUSH(&vm->scratch, work, value->producer);
    }
}

GRAPH_FUNCTION(lead_to) {
    Term ends = args[1];
    Term among = args[0];
    if (!is_list_of(vm, ends, TERM_TENSOR) || !is_list_of(vm, among, TERM_TENSOR))
        return term_unknown();
    UpstreamMarks marks;
    marks.allowed = model_new_visit(vm->model);
    marks.reached = model_new_visit(vm->model);
    for (size_t i = 0; i < among.count; i++)
        if (among.items[i].value->producer)
            among.items[i].value->producer->visit = marks.allowed;
    NodeList work = {0};
    for (size_t i = 0; i < ends.count; i++)
        reach(vm, &work, ends.items[i].value, marks);
    while (work.count > 0) {
        const Node *node = work.items[--work.count];
        spend(vm, node->input_count);
        for (size_t i = 0; i < node->input_count; i++)
            reach(vm, &work, node_input(node, i), marks);
    }
    Term *items = new_items(vm, among.count);
    for (size_t i = 0; i < among.count; i++) {
        const Node *producer = among.items[i].value->producer;
        items[i] = term_bool(producer && producer->visit == marks.reached);
    }
    return term_list(items, among.count);
}
