/* Use lists, the order of nodes, copies and attributes. */
#include "unit.h"

#include "base/random.h"
#include "graph_builder.h"

static size_t count_uses(const Value *value) {
    size_t count = 0;
    const Use *last = NULL;
    FOR_EACH_USE (use, value) {
        ck_assert_ptr_eq(use->value, value);
        ck_assert(!last || use->previous == last);
        last = use;
        count++;
    }
    ck_assert(!last || value->uses->previous == last);
    ck_assert_uint_eq(count, value->use_count);
    return count;
}

static bool is_ordered(const Graph *graph) {
    size_t count = 0;
    FOR_EACH_NODE (node, graph) {
        if (node->order >= (node->next ? node->next : graph->results)->order)
            return false;
        count++;
    }
    return count == graph->node_count;
}

TEST(redirecting_keeps_use_lists_and_counts) {
    Graph *graph = model_new(context)->graph;
    Value *x = graph_add_input(graph, "x");
    Value *y = graph_add_input(graph, "y");
    Node *users[] = {add_node(graph, x, "a"), add_node(graph, x, "b"), add_node(graph, x, "c")};
    graph_set_outputs(graph, &x, 1);
    ck_assert_uint_eq(count_uses(x), 4);
    ck_assert_uint_eq(x->output_count, 1);

    users[1]->view = users[1];
    node_set_input(users[1], 0, y);
    ck_assert_ptr_null(users[1]->view);
    node_set_input(graph->results, 0, y);
    node_set_input(users[0], 0, y);
    ck_assert_uint_eq(count_uses(x), 1);
    ck_assert_uint_eq(count_uses(y), 3);
    ck_assert_uint_eq(x->output_count, 0);
    ck_assert_uint_eq(y->output_count, 1);
    ck_assert_ptr_eq(y->uses->node, users[1]);
}

static uint32_t count_readers(Node *const *nodes, size_t count, const Value *value) {
    uint32_t readers = 0;
    for (size_t i = 0; i < count; i++) {
        bool reads = false;
        for (size_t j = 0; j < nodes[i]->input_count; j++)
            reads |= node_input(nodes[i], j) == value;
        readers += reads;
    }
    return readers;
}

TEST(counts_of_users_survive_random_edits) {
    Graph *graph = model_new(context)->graph;
    Value *values[] = {graph_add_input(graph, "x"), graph_add_input(graph, "y"), NULL};
    Node *nodes[6];
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        nodes[i] = node_new(graph, "", "Sum", i == 0 ? 100 : i, 1);
    Random random = {1};
    for (int edit = 0; edit < 5000; edit++) {
        Node *node = nodes[random_next(&random) % COUNT_OF(nodes)];
        size_t input = random_next(&random) % (node->input_count < 3 ? node->input_count : 3);
        node_set_input(node, input, values[random_next(&random) % COUNT_OF(values)]);
        Value *asked = values[random_next(&random) % 2];
        ck_assert_uint_eq(value_user_count(asked), count_readers(nodes, COUNT_OF(nodes), asked));
    }
}

TEST(order_survives_insertions_at_one_spot) {
    Graph *graph = model_new(context)->graph;
    Node *first = add_node(graph, NULL, "first");
    Node *last = add_node(graph, NULL, "last");
    for (int i = 0; i < 30000; i++) {
        node_place_after(node_new(graph, "", "Neg", 0, 0), first);
        node_place_after(node_new(graph, "", "Neg", 0, 0), last->previous);
        node_place_after(node_new(graph, "", "Neg", 0, 0), NULL);
    }
    ck_assert_uint_eq(graph->node_count, 90002);
    ck_assert(is_ordered(graph));
}

TEST(order_survives_random_moves) {
    Graph *graph = model_new(context)->graph;
    Node *nodes[40];
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        nodes[i] = add_node(graph, NULL, NULL);
    Random random = {1};
    for (int i = 0; i < 20000; i++) {
        Node *after = nodes[random_between(&random, 0, 1)];
        Node *node = nodes[random_between(&random, 2, COUNT_OF(nodes) - 1)];
        node_place_after(node, after);
        ck_assert(after->next == node && is_ordered(graph));
    }
}

TEST(removing_a_node_frees_what_its_subgraphs_read) {
    Graph *graph = model_new(context)->graph;
    Value *x = graph_add_input(graph, "x");
    Node *owner = add_node(graph, NULL, "y");
    Graph *body = add_subgraph(owner);
    Node *inner = add_node(body, x, "t");
    add_node(add_subgraph(add_node(body, NULL, "u")), inner->outputs[0], "v");
    graph_set_outputs(body, &x, 1);

    ValueList captures = {0};
    node_list_captures(owner, &captures);
    ck_assert_uint_eq(captures.count, 2);
    ck_assert(captures.items[0] == x && captures.items[1] == x);
    ck_assert_ptr_eq(node_within(inner, graph), owner);
    ck_assert(value_is_visible(x, body) && !value_is_visible(inner->outputs[0], graph));

    node_remove(owner);
    ck_assert(inner->removed && inner->outputs[0]->removed && !graph->first);
    ck_assert_uint_eq(count_uses(x), 0);
    ck_assert_uint_eq(x->output_count, 0);
}

TEST(a_clone_reads_replacements_and_its_own_values) {
    Graph *graph = model_new(context)->graph;
    Value *x = graph_add_input(graph, "x");
    Value *z = graph_add_input(graph, "z");
    Node *owner = add_node(graph, NULL, "y");
    Graph *body = add_subgraph(owner);
    Node *last = add_node(body, add_node(body, x, "t")->outputs[0], "u");
    graph_set_outputs(body, last->outputs, 1);

    Map replacements = {0};
    map_put(context, &replacements, x, z);
    Node *copy = node_clone(owner, graph, &replacements);
    const Graph *copied = copy->attrs[0].graph;
    ck_assert(copied != body && copied->owner == copy);
    ck_assert_ptr_eq(node_input(copied->first, 0), z);
    ck_assert_ptr_eq(node_input(copied->last, 0), copied->first->outputs[0]);
    ck_assert_ptr_eq(node_input(copied->results, 0), copied->last->outputs[0]);
    ck_assert_uint_eq(count_uses(x), 1);
}

TEST(attributes_compare_by_bits) {
    Attr zero = {.name = "a", .kind = ATTR_FLOAT, .f = 0.0F};
    Attr minus_zero = {.name = "a", .kind = ATTR_FLOAT, .f = -0.0F};
    Attr reference = {.name = "a", .kind = ATTR_FLOAT, .reference = "b"};
    ck_assert(!attr_equal(&zero, &minus_zero) && !attr_equal(&zero, &reference));

    int64_t items[] = {1, 2};
    Attr list = {.name = "a", .kind = ATTR_INTS, .count = 2, .ints = items};
    Attr copy = attr_copy(arena, &list);
    ck_assert(attr_equal(&list, &copy) && attr_hash(&list) == attr_hash(&copy));
    items[1] = 3;
    ck_assert(!attr_equal(&list, &copy));
}
