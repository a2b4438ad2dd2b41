/* Guesses which node of the first model became which of the second. The surest evidence goes first:
 * the same inputs, then the same weights, the same reader, the same name, and the same place. */
#include "tools/diff/diff.h"

/* Names are trusted while this many agree with the other evidence for each that contradicts it. */
#define AGREEMENTS_PER_CLASH 50

/* For each value of the first list, its index in the second. Those of the main graph are known by
 * name. The rest are known by position, unless some were added or removed. */
static size_t *match_lists(Diff *diff, const ValueList lists[2], bool is_main) {
    size_t *partners = NEW_ARRAY(diff->arena, size_t, lists[BEFORE].count);
    bool *taken = NEW_ARRAY(diff->arena, bool, lists[AFTER].count);
    bool same_count = lists[BEFORE].count == lists[AFTER].count;
    Map names = {.arena = diff->arena};
    for (size_t i = lists[AFTER].count; (is_main || !same_count) && i-- > 0;)
        map_put_text(diff->context, &names, lists[AFTER].items[i]->name, &taken[i]);
    for (size_t i = 0; i < lists[BEFORE].count; i++) {
        bool *namesake = map_get_text(&names, lists[BEFORE].items[i]->name);
        partners[i] = namesake && !*namesake ? (size_t)(namesake - taken) : NO_PARTNER;
        if (namesake)
            *namesake = true;
    }
    for (size_t i = 0; i < lists[BEFORE].count && i < lists[AFTER].count; i++)
        if (partners[i] == NO_PARTNER && !taken[i] && (same_count || !is_main))
            partners[i] = i;
    return partners;
}

static void pair_graphs(Diff *diff, const Graph *a, const Graph *b) {
    bool is_main = a == diff->sides[BEFORE].model->graph;
    const size_t *inputs = match_lists(diff, (ValueList[]){a->inputs, b->inputs}, is_main);
    for (size_t i = 0; i < a->inputs.count; i++) {
        if (inputs[i] == NO_PARTNER)
            continue;
        DiffValue *input = diff_value(diff, BEFORE, a->inputs.items[i]);
        input->image = input->mate = b->inputs.items[inputs[i]];
        diff_value(diff, AFTER, input->mate)->mate = a->inputs.items[i];
    }
    DiffNode *results[] = {diff_node(diff, BEFORE, a->results), diff_node(diff, AFTER, b->results)};
    ValueList outputs[2] = {{0}, {0}};
    for (int side = BEFORE; side <= AFTER; side++) {
        results[side]->pair = results[!side];
        for (size_t i = 0; i < results[side]->node->input_count; i++)
            ARENA_PUSH(diff->arena, &outputs[side], node_input(results[side]->node, i));
    }
    results[BEFORE]->partners = match_lists(diff, outputs, is_main);
    ARENA_PUSH(diff->arena, &diff->graphs, results[BEFORE]);
}

static uint64_t hash_function(const Function *function) {
    const char *parts[] = {function->domain, function->name, function->overload};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = hash_bytes(parts[i], strlen(parts[i]), hash);
    return hash;
}

static void pair_functions(Diff *diff) {
    const Model *first = diff->sides[BEFORE].model;
    const Model *second = diff->sides[AFTER].model;
    Table functions = {0};
    for (size_t i = 0; i < second->functions.count; i++)
        table_add(diff->context, &functions, hash_function(second->functions.items[i]),
                  second->functions.items[i]);
    for (size_t i = 0; i < first->functions.count; i++) {
        const Function *function = first->functions.items[i];
        const Function *other = table_find(&functions, hash_function(function), NULL, NULL);
        if (other)
            pair_graphs(diff, function->body, other->body);
    }
    table_free(diff->context, &functions);
}

static void set_images(Diff *diff, const DiffNode *a, const DiffNode *b) {
    for (size_t i = 0; i < a->node->output_count; i++)
        if (a->node->outputs[i])
            diff_value(diff, BEFORE, a->node->outputs[i])->image = node_output(b->node, i);
}

/* The pair of the node's graph, as its results; or NULL. */
static const DiffNode *paired_graph(const Diff *diff, const DiffNode *a) {
    return diff_node(diff, BEFORE, a->node->graph->results)->pair;
}

void pair_nodes(Diff *diff, DiffNode *a, DiffNode *b) {
    if (!a || !b || a->pair || b->pair || !operators_are_equal(a->view, b->view) ||
        paired_graph(diff, a) != diff_node(diff, AFTER, b->node->graph->results))
        return;
    a->pair = b;
    b->pair = a;
    set_images(diff, a, b);
    for (size_t i = 0; i < a->node->attr_count; i++) {
        const Attr *attr = &a->node->attrs[i];
        const Attr *other = attr_graph_count(attr) ? node_attr(b->node, attr->name) : NULL;
        for (size_t j = 0; other && j < attr_graph_count(attr) && j < attr_graph_count(other); j++)
            pair_graphs(diff, attr_graph(attr, j), attr_graph(other, j));
    }
}

static bool is_free(const DiffNode *node) {
    return !node->pair && !node_is_results(node->node);
}

/* Of a node and the very values that it reads, as the second model knows them. */
static uint64_t hash_with_inputs(const Diff *diff, int side, const DiffNode *node,
                                 const Node *results) {
    uint64_t hash = hash_mix(node->hash, results->id);
    for (size_t i = 0; i < node->view->input_count; i++) {
        const Value *input = node_input(node->view, i);
        if (!input || stored_contents(input))
            continue;
        input = side == BEFORE ? diff_value(diff, BEFORE, input)->image : input;
        hash = hash_mix(hash, input ? input->id : UINT64_MAX);
    }
    return hash;
}

/* Duplicates pair in order. Those left over were merged, so their readers can still pair. */
static void pair_by_inputs(Diff *diff, const Table *by_inputs) {
    const DiffNodeList *order = &diff->sides[BEFORE].order;
    for (size_t i = 0; i < order->count; i++) {
        DiffNode *node = order->items[i];
        if (!is_free(node) || !paired_graph(diff, node))
            continue;
        uint64_t hash = hash_with_inputs(diff, BEFORE, node, paired_graph(diff, node)->node);
        DiffBucket *bucket = table_find(by_inputs, hash, NULL, NULL);
        while (bucket && !node->pair && bucket->taken < bucket->items[AFTER].count)
            pair_nodes(diff, node, bucket->items[AFTER].items[bucket->taken++]);
        if (bucket && !node->pair)
            set_images(diff, node, bucket->items[AFTER].items[0]);
    }
}

/* Shapes and axes say little about where a node lies. */
static bool reads_weight(const DiffNode *node) {
    for (size_t i = 0; i < node->view->input_count; i++) {
        const Tensor *contents = stored_contents(node_input(node->view, i));
        if (contents && contents->dtype != DTYPE_INT64)
            return true;
    }
    return false;
}

static void pair_by_weights(Diff *diff) {
    Table table = {0};
    for (int side = AFTER; side >= BEFORE; side--) {
        const DiffNodeList *order = &diff->sides[side].order;
        for (size_t i = 0; i < order->count; i++)
            if (is_free(order->items[i]) && reads_weight(order->items[i]))
                bucket_add(diff, &table, order->items[i]->hash, side, order->items[i]);
    }
    const DiffNodeList *order = &diff->sides[BEFORE].order;
    for (size_t i = 0; i < order->count; i++) {
        const DiffBucket *bucket = table_find(&table, order->items[i]->hash, NULL, NULL);
        if (bucket && bucket->items[BEFORE].count == 1 && bucket->items[AFTER].count == 1)
            pair_nodes(diff, bucket->items[BEFORE].items[0], bucket->items[AFTER].items[0]);
    }
    table_free(diff->context, &table);
}

/* With `exactly`, only producers that look equal. */
static void pair_by_readers(Diff *diff, bool exactly) {
    const DiffNodeList *order = &diff->sides[BEFORE].order;
    for (size_t i = order->count; i-- > 0;) {
        const DiffNode *reader = order->items[i];
        for (size_t j = 0; reader->pair && j < reader->view->input_count; j++) {
            DiffNode *a = diff_producer(diff, BEFORE, node_input(reader->view, j));
            DiffNode *b = diff_producer(diff, AFTER, paired_input(reader, j));
            if (a && b && (a->hash == b->hash || !exactly))
                pair_nodes(diff, a, b);
        }
    }
}

static void index_names(Diff *diff) {
    const DiffNodeList *order = &diff->sides[AFTER].order;
    diff->names.arena = diff->arena;
    for (size_t i = 0; i < order->count; i++) {
        const Node *node = order->items[i]->node;
        for (size_t j = 0; j < node->output_count; j++)
            if (node->outputs[j])
                map_put_text(diff->context, &diff->names, node->outputs[j]->name, node->outputs[j]);
    }
}

/* A tool that numbers its values afresh reuses the old names for other values. */
static void judge_names(Diff *diff) {
    const DiffNodeList *order = &diff->sides[BEFORE].order;
    size_t agreements = 0;
    size_t clashes = 0;
    for (size_t i = 0; i < order->count; i++) {
        const DiffNode *node = order->items[i];
        const Value *a = node_output(node->node, 0);
        const Value *b = node->pair ? node_output(node->pair->node, 0) : NULL;
        if (a && b && names_equal(a->name, b->name))
            agreements++;
        else if (a && b && !b->output_count && map_get_text(&diff->names, a->name))
            clashes++;
    }
    diff->trusts_names = clashes * AGREEMENTS_PER_CLASH <= agreements;
}

const Value *namesake_of(const Diff *diff, const Value *value) {
    const Value *other =
        value && diff->trusts_names ? map_get_text(&diff->names, value->name) : NULL;
    return shapes_disagree(value, other) ? NULL : other;
}

static void pair_by_names(Diff *diff) {
    const DiffNodeList *order = &diff->sides[BEFORE].order;
    for (size_t i = 0; i < order->count; i++) {
        DiffNode *node = order->items[i];
        if (is_free(node))
            pair_nodes(
                diff, node,
                diff_producer(diff, AFTER, namesake_of(diff, node_first_output(node->node))));
    }
}

static void spread(Diff *diff, const Table *by_inputs) {
    pair_by_inputs(diff, by_inputs);
    pair_by_readers(diff, true);
}

void pair_models(Diff *diff) {
    Table by_inputs = {0};
    const DiffNodeList *order = &diff->sides[AFTER].order;
    for (size_t i = 0; i < order->count; i++) {
        const DiffNode *node = order->items[i];
        if (is_free(node))
            bucket_add(diff, &by_inputs,
                       hash_with_inputs(diff, AFTER, node, node->node->graph->results), AFTER,
                       node);
    }
    index_names(diff);
    anchor_weights(diff);
    pair_graphs(diff, diff->sides[BEFORE].model->graph, diff->sides[AFTER].model->graph);
    pair_functions(diff);
    /* The nodes of a subgraph can pair once its owner has. */
    for (size_t graphs = 0; graphs < diff->graphs.count;) {
        graphs = diff->graphs.count;
        pair_by_inputs(diff, &by_inputs);
        if (graphs < diff->graphs.count)
            continue;
        pair_by_weights(diff);
        spread(diff, &by_inputs);
        if (graphs < diff->graphs.count)
            continue;
        judge_names(diff);
        pair_by_names(diff);
        spread(diff, &by_inputs);
        align_nodes(diff);
        spread(diff, &by_inputs);
        pair_by_readers(diff, false);
    }
    table_free(diff->context, &by_inputs);
}
