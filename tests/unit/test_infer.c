/* Inference as the rewriter uses it: again after edits, and on staged nodes. */
#include "unit.h"

#include "graph/edit.h"
#include "ops/infer/infer.h"

#define ASSERT_TYPE(value, expected)                    \
    do {                                                \
        Text text = {.context = context};               \
        type_print(&text, &(value)->type);              \
        ck_assert_str_eq(text_string(&text), expected); \
    } while (0)

static Model *empty_model(Context *context) {
    Model *model = model_new(context);
    graph_import(model->graph, "", 18);
    graph_import(model->graph, "acme", 1);
    return model;
}

static Value *add_matrix(Model *model, Dim rows, Dim columns) {
    Value *input = graph_add_input(model->graph, "x");
    Type type = {TYPE_TENSOR, DTYPE_FLOAT, true, .rank = 2, .dims = (Dim[]){rows, columns}};
    type = type_copy(&model->arena, type);
    input->declared = arena_copy(&model->arena, &type, sizeof type);
    return input;
}

static Value *apply(Graph *graph, const char *domain, const char *op_type, Value *input) {
    Node *node = node_new(graph, domain, op_type, 1, 1);
    node_set_input(node, 0, input);
    node_set_output(node, 0, value_new(graph, NULL));
    node_place_after(node, graph->last);
    return node->outputs[0];
}

/* NULL if the node provably can't run. */
static Value *stage(Ops *ops, Arena *arena, OpId op, Value *a, Value *b) {
    Node *node = staged_node(arena, ops->model->graph, 2, 1);
    node->op = op;
    staged_set_input(node, 0, a);
    staged_set_input(node, 1, b);
    node_set_output(node, 0, staged_value(arena, ops->model->graph));
    return infer_staged(ops, arena, node) ? node->outputs[0] : NULL;
}

TEST(every_standard_operator_is_inferred) {
    Ops *ops = ops_new(empty_model(context), NULL);
    for (OpId op = OP_NONE + 1; op < OP_STANDARD_COUNT; op++)
        ck_assert_msg(infer_supports(ops, op) || op_newest(op)->domain[0], "%s",
                      op_newest(op)->name);
    ck_assert(!infer_supports(ops, OP_NONE));
}

TEST(refining_keeps_what_was_known_and_afresh_drops_it) {
    Model *model = empty_model(context);
    Value *x = add_matrix(model, dim_named(model->dims, "N"), dim_of(4));
    Value *opaque = apply(model->graph, "acme", "Op", x);
    Value *y = apply(model->graph, "", "Relu", x);
    Value *found = apply(model->graph, "", "NonZero", x);
    Ops *ops = ops_new(model, NULL);
    infer_model(ops);
    ck_assert_ptr_eq(y->type.dims, x->type.dims);

    const char *free_space = model->arena.next;
    node_set_input(y->producer, 0, opaque);
    ck_assert(!infer_refine(ops, y->producer));
    ck_assert(!infer_refine(ops, found->producer));
    ck_assert(!infer_afresh(ops, found->producer));
    ck_assert(model->arena.next == free_space);
    ASSERT_TYPE(y, "float[N, 4]");
    ck_assert(infer_afresh(ops, y->producer));
    ASSERT_TYPE(y, "?");
}

TEST(contents_become_a_constant_when_all_are_numbers) {
    Model *model = empty_model(context);
    Value *fixed = apply(model->graph, "", "Shape", add_matrix(model, dim_of(3), dim_of(4)));
    Value *open = apply(model->graph, "", "Shape", add_matrix(model, dim_unknown(), dim_of(4)));
    infer_model(ops_new(model, NULL));
    ck_assert(tensor_equal(infer_constant(context, fixed),
                           tensor_of_ints(context, (int64_t[]){3, 4}, 2)));
    ck_assert_ptr_null(infer_constant(context, open));
    Dim items[TYPE_MAX_CONTENTS];
    size_t count;
    ck_assert(infer_contents(open, items, &count));
    ck_assert(count == 2 && dim_is_from_inputs(items[0]) && dim_is(items[1], 4));
}

TEST(a_staged_node_that_cannot_run_is_refused) {
    Model *model = empty_model(context);
    Value *x = add_matrix(model, dim_named(model->dims, "N"), dim_of(4));
    Value *w = add_matrix(model, dim_of(4), dim_of(5));
    Ops *ops = ops_new(model, NULL);
    infer_model(ops);
    Value *axes = staged_constant(arena, model->graph, tensor_of_ints(context, (int64_t[]){3}, 1));
    ASSERT_TYPE(stage(ops, arena, OP_MatMul, x, w), "float[N, 5]");
    ck_assert_ptr_null(stage(ops, arena, OP_MatMul, w, w));
    ck_assert_ptr_null(stage(ops, arena, OP_Add, x, w));
    ck_assert_ptr_null(stage(ops, arena, OP_Unsqueeze, x, axes));
    ck_assert_ptr_null(stage(ops, arena, OP_Reshape, w, axes));
}

static OpId find_any(void *data, const char *domain, const char *name, int64_t version) {
    (void)data, (void)domain, (void)name, (void)version;
    return OP_STANDARD_COUNT;
}

/* Defines the operator as x * x, in the arena that inference lends. */
static void infer_square(void *data, const Node *node, Arena *arena, Type *types) {
    Ops **ops = data;
    types[0] = stage(*ops, arena, OP_MatMul, node_input(node, 0), node_input(node, 0))->type;
}

TEST(a_declared_operator_may_reenter) {
    Model *model = empty_model(context);
    Value *x = add_matrix(model, dim_named(model->dims, "N"), dim_of(4));
    Value *y = apply(model->graph, "", "Transpose", apply(model->graph, "acme", "Square", x));
    Ops *ops = ops_new(model, &(DeclaredOps){(void *)&ops, find_any, NULL, infer_square});
    infer_model(ops);
    ASSERT_TYPE(y, "float[4, N]");
}
