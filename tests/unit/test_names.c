/* Settling the names of values and nodes. */
#include "unit.h"

#include "graph/names.h"
#include "graph_builder.h"

static Value *add_value(Graph *graph, const char *name) {
    return add_node(graph, NULL, name)->outputs[0];
}

TEST(new_names_are_unique_in_the_whole_model) {
    Model *model = model_new(context);
    Value *first = add_value(model->graph, NULL);
    Value *second = add_value(model->graph, NULL);
    Value *inner = add_value(add_subgraph(add_node(model->graph, NULL, "y")), "Neg_output");
    model_reserve_name(model, "Neg_output_1");
    model_settle_names(model);
    ck_assert_str_eq(inner->name, "Neg_output");
    ck_assert_str_eq(first->name, "Neg_output_2");
    ck_assert_str_eq(second->name, "Neg_output_3");
}

TEST(an_output_keeps_its_name_against_an_older_value) {
    Model *model = model_new(context);
    Value *older = add_value(model->graph, "y");
    Value *output = add_value(model->graph, "y");
    graph_set_outputs(model->graph, &output, 1);
    model_settle_names(model);
    ck_assert_str_eq(output->name, "y");
    ck_assert_str_eq(older->name, "y_1");
}

TEST(inner_names_do_not_hide_outer_ones) {
    Model *model = model_new(context);
    Value *x = graph_add_input(model->graph, "x");
    Graph *body = add_subgraph(add_node(model->graph, NULL, "y"));
    Value *inner_x = graph_add_input(body, "x");
    Value *inner_late = add_node(body, x, "late")->outputs[0];
    Value *late = add_value(model->graph, "late");
    model_settle_names(model);
    ck_assert_str_eq(x->name, "x");
    ck_assert_str_eq(inner_x->name, "x_1");
    ck_assert_str_eq(late->name, "late");
    ck_assert_str_eq(inner_late->name, "late_1");
}

TEST(a_pinned_inner_value_renames_the_outer_one) {
    Model *model = model_new(context);
    Value *outer = add_value(model->graph, "t");
    Value *inner = add_value(add_subgraph(add_node(model->graph, NULL, "y")), "t");
    inner->pinned = true;
    model_settle_names(model);
    ck_assert_str_eq(inner->name, "t");
    ck_assert_str_eq(outer->name, "t_1");
}

TEST(sibling_graphs_may_share_a_name) {
    Model *model = model_new(context);
    Value *first = add_value(add_subgraph(add_node(model->graph, NULL, "a")), "t");
    Value *second = add_value(add_subgraph(add_node(model->graph, NULL, "b")), "t");
    model_settle_names(model);
    ck_assert_str_eq(first->name, "t");
    ck_assert_str_eq(second->name, "t");
}

TEST(the_older_node_keeps_its_name) {
    Model *model = model_new(context);
    Node *older = add_node(model->graph, NULL, "a");
    Node *newer = add_node(model->graph, NULL, "b");
    Node *nameless = add_node(model->graph, NULL, "c");
    node_place_after(newer, NULL);
    older->name = newer->name = "step";
    model_settle_names(model);
    ck_assert_str_eq(older->name, "step");
    ck_assert_str_eq(newer->name, "step_1");
    ck_assert_str_eq(nameless->name, "");
}
