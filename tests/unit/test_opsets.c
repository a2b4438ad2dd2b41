/* Signatures, the table of steps, views, lowering and defaults. tests/cli/test_opsets.py has ONNX
 * Runtime judge the meaning. */
#include "unit.h"

#include <float.h>

#include "graph/edit.h"
#include "ops/opset/opset.h"
#include "ops/schema/window.h"
#include "ops/table.h"

#define LIST(...) (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__}))
#define INPUTS(...) (Value *[]){__VA_ARGS__}, COUNT_OF(((Value *[]){__VA_ARGS__}))
#define SYMBOLIC (-1)

static Ops *model_at(Context *context, int64_t opset) {
    Model *model = model_new(context);
    graph_import(model->graph, "", opset);
    return ops_new(model, NULL);
}

static Value *input(Ops *ops, DType dtype, const int64_t *shape, size_t rank) {
    Value *value = graph_add_input(ops->model->graph, "x");
    Dim *dims = NEW_ARRAY(&ops->model->arena, Dim, rank);
    for (size_t i = 0; i < rank; i++)
        dims[i] = shape[i] == SYMBOLIC ? dim_named(ops->model->dims, "N") : dim_of(shape[i]);
    value->type = (Type){
        .kind = TYPE_TENSOR, .dtype = dtype, .has_rank = shape, .rank = (int)rank, .dims = dims};
    return value;
}

static Value *floats(Ops *ops, const int64_t *shape, size_t rank) {
    return input(ops, DTYPE_FLOAT, shape, rank);
}

static Value *ints(Ops *ops, const int64_t *items, size_t count) {
    return graph_add_constant(ops->model->graph, NULL,
                              tensor_of_ints(ops->model->context, items, count));
}

static Value *scalar(Ops *ops, DType dtype, double number) {
    Tensor *tensor = tensor_new(ops->model->context, dtype, 0, NULL);
    tensor_set_float(tensor, 0, number);
    return graph_add_constant(ops->model->graph, NULL, tensor);
}

static Node *listed(Ops *ops, const char *op_type, Value **inputs, size_t count, size_t outputs) {
    Graph *graph = ops->model->graph;
    Node *node = node_new(graph, "", op_type, count, outputs);
    for (size_t i = 0; i < count; i++)
        node_set_input(node, i, inputs[i]);
    for (size_t i = 0; i < outputs; i++)
        node_set_output(node, i, value_new(graph, "y"));
    node_place_after(node, graph->last);
    ops_link_node(ops, node);
    return node;
}

static Node *staged(Ops *ops, OpId op, Value **inputs, size_t count, size_t outputs) {
    Model *model = ops->model;
    Node *node = staged_node(&model->arena, model->graph, count, outputs);
    node->op = op;
    for (size_t i = 0; i < count; i++)
        staged_set_input(node, i, inputs[i]);
    for (size_t i = 0; i < outputs; i++)
        node_set_output(node, i, staged_value(&model->arena, model->graph));
    return node;
}

static Node *with(Node *node, Attr attr) {
    Arena *arena = &node->graph->model->arena;
    Attr *attrs = NEW_ARRAY(arena, Attr, node->attr_count + 1);
    for (size_t i = 0; i < node->attr_count; i++)
        attrs[i] = node->attrs[i];
    attrs[node->attr_count++] = attr_copy(arena, &attr);
    node->attrs = attrs;
    node->view = NULL;
    return node;
}

static const Node *lowered(Ops *ops, const Node *node) {
    Text why = {.context = ops->model->context};
    const Node *result = ops_lower(ops, &ops->model->arena, node, &why, NULL);
    ck_assert_msg(result, "%s", text_string(&why));
    return result;
}

static void assert_refused(Ops *ops, const Node *node, const char *reason, int64_t opset) {
    Text why = {.context = ops->model->context};
    int64_t needed = -1;
    ck_assert_ptr_null(ops_lower(ops, &ops->model->arena, node, &why, &needed));
    ASSERT_CONTAINS(text_string(&why), reason);
    ck_assert_int_eq(needed, opset);
}

static void assert_list(const Attr *attr, const int64_t *items, size_t count) {
    Attr expected = ints_attr("", items, count);
    ck_assert(attr && attr_equal(attr, &expected));
}

static void assert_constant(const Value *value, const int64_t *items, size_t count) {
    ck_assert(value && value->constant && value->constant->count == count);
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(tensor_int(value->constant, i), items[i]);
}

static Truth read_attr(const Node *view, const char *name, Attr *result) {
    const Signature *signature = op_newest(view->op);
    const AttrSpec *spec = &signature->attrs[signature_attr(signature, name)];
    return ops_read_attr(view, spec, &view->graph->model->arena, result);
}

static void assert_reads(const Node *view, const char *name, const int64_t *items, size_t count) {
    Attr attr;
    ck_assert_int_eq(read_attr(view, name, &attr), YES);
    assert_list(&attr, items, count);
}

static Truth is_default(const Node *view, Attr attr) {
    return ops_attr_is_default(view, op_newest(view->op), &attr, &view->graph->model->arena);
}

TEST(finds_every_operator_in_its_own_domain) {
    for (OpId op = OP_NONE + 1; op < OP_STANDARD_COUNT; op++) {
        const Signature *signature = op_newest(op);
        ck_assert_uint_eq(op_find(signature->domain, bytes_of(signature->name)), op);
        ck_assert_uint_eq(op_find("com.acme", bytes_of(signature->name)), OP_NONE);
        ck_assert_uint_le(signature->attr_count, SIGNATURE_MAX_ATTRS);
        ck_assert_uint_le(signature->constraint_count, SIGNATURE_MAX_CONSTRAINTS);
    }
    ck_assert_uint_eq(op_find("", (Bytes){"Abs\0", 4}), OP_NONE);
    ck_assert_uint_eq(op_find("", bytes_of("Ab")), OP_NONE);
    ck_assert_ptr_null(op_at(OP_Gelu, 19));
    ck_assert_int_eq(op_at(OP_Clip, 10)->since, 6);
}

static bool same_arities(const Formal *a, const Formal *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i].arity != b[i].arity)
            return false;
    return true;
}

TEST(every_operator_has_a_row_for_its_newest_version) {
    for (OpId op = OP_NONE + 1; op < OP_STANDARD_COUNT; op++) {
        const Signature *newest = op_newest(op);
        const OpInfo *info = op_info(op);
        ck_assert_msg(info->version == newest->since, "bring %s up to %d in src/ops/table.c",
                      newest->name, (int)newest->since);
        for (size_t i = 0; i < COUNT_OF(info->changes) && info->changes[i].since; i++) {
            int since = info->changes[i].since;
            ck_assert_msg(since > op_oldest(op)->since && op_at(op, since)->since == since,
                          "%s did not change in %d", newest->name, since);
        }
    }
}

TEST(an_operator_that_is_not_standard_has_an_empty_row) {
    OpId others[] = {OP_NONE, OP_STANDARD_COUNT, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const OpInfo *info = op_info(others[i]);
        ck_assert(!info->infer && !info->eval && !info->traits);
    }
}

TEST(a_version_that_is_newer_than_its_row_is_opaque) {
    Signature future = *op_newest(OP_Relu);
    ck_assert_int_eq(change_at(&future), TYPES);
    future.since++;
    ck_assert_int_eq(change_at(&future), OPAQUE);
}

TEST(a_step_that_no_row_lists_changes_only_types) {
    for (OpId op = OP_NONE + 1; op < OP_STANDARD_COUNT; op++) {
        for (const Signature *older = op_oldest(op); older < op_newest(op); older++) {
            const Signature *newer = older + 1;
            /* The generated table shares equal arrays. */
            bool same_form = older->attrs == newer->attrs &&
                             older->input_count == newer->input_count &&
                             older->output_count == newer->output_count &&
                             same_arities(older->inputs, newer->inputs, newer->input_count) &&
                             same_arities(older->outputs, newer->outputs, newer->output_count);
            ck_assert_msg(same_form || change_at(newer) != TYPES, "%s %d changed more than types",
                          newer->name, (int)newer->since);
        }
    }
}

TEST(a_node_in_the_newest_form_is_its_own_view) {
    Ops *ops = model_at(context, 11);
    Value *x = floats(ops, LIST(1, 2, 4, 4));
    Node *conv = listed(ops, "Conv", INPUTS(x, x), 1);
    ck_assert_ptr_eq(ops_view(ops, conv), conv);
    Node *reshape = listed(ops, "Reshape", INPUTS(x, ints(ops, LIST(-1))), 1);
    ck_assert_ptr_eq(ops_view(ops, reshape), reshape);
}

TEST(a_node_that_misfits_its_signature_is_opaque) {
    Ops *ops = model_at(context, 13);
    Value *x = floats(ops, LIST(2, 2));
    Node *misfits[] = {
        listed(ops, "Add", INPUTS(x), 1),
        listed(ops, "Add", INPUTS(x, NULL), 1),
        listed(ops, "Add", INPUTS(x, x, x), 1),
        listed(ops, "Add", INPUTS(x, x), 2),
        listed(ops, "Add", INPUTS(x, x), 0),
        listed(ops, "Sum", INPUTS(x, NULL, x), 1),
        listed(ops, "Concat", INPUTS(x, x), 1),
        with(listed(ops, "Concat", INPUTS(x, x), 1), float_attr("axis", 0)),
        with(with(listed(ops, "Flatten", INPUTS(x), 1), int_attr("axis", 0)), int_attr("axis", 1)),
        with(listed(ops, "Squeeze", INPUTS(x), 1), ints_attr("axes", LIST(0))),
        listed(ops, "Gelu", INPUTS(x), 1),
        listed(ops, "Upsample", INPUTS(x, x), 1),
    };
    for (size_t i = 0; i < COUNT_OF(misfits); i++)
        ck_assert_msg(!ops_view(ops, misfits[i]), "node %zu has a view", i);
}

TEST(an_unknown_opset_is_opaque) {
    Ops *ops = model_at(context, OPSET_NEWEST + 1);
    Value *x = floats(ops, LIST(2));
    Node *relu = listed(ops, "Relu", INPUTS(x), 1);
    ck_assert_ptr_null(ops_view(ops, relu));
    ck_assert(!ops_is_deterministic(ops, relu));
    assert_refused(ops, staged(ops, OP_Relu, INPUTS(x), 1), "not known", 0);
}

TEST(old_clip_bounds_take_the_type_of_the_input) {
    Ops *ops = model_at(context, 9);
    Value *x = input(ops, DTYPE_UNKNOWN, NULL, 0);
    Node *clip = with(listed(ops, "Clip", INPUTS(x), 1), float_attr("max", 6));
    ck_assert_ptr_null(ops_view(ops, clip));
    x->type.dtype = DTYPE_DOUBLE;
    const Node *view = ops_view(ops, clip);
    ck_assert_int_eq(node_input(view, 2)->constant->dtype, DTYPE_DOUBLE);
    ck_assert(tensor_float(node_input(view, 1)->constant, 0) == -FLT_MAX);
    ck_assert_int_eq(ops_input_is_default(view, 1), NO);
    ck_assert_ptr_eq(view->outputs[0], clip->outputs[0]);
    ck_assert_uint_eq(clip->attr_count, 1);
}

TEST(lowering_clip_needs_bounds_that_floats_hold) {
    Ops *ops = model_at(context, 9);
    Value *x = floats(ops, LIST(2));
    Value *wide = input(ops, DTYPE_DOUBLE, LIST(2));
    Value *tenth = scalar(ops, DTYPE_DOUBLE, 0.1);
    const Node *clip =
        lowered(ops, staged(ops, OP_Clip, INPUTS(x, NULL, scalar(ops, DTYPE_FLOAT, 6)), 1));
    ck_assert(clip->input_count == 1 && clip->attr_count == 1 && node_attr(clip, "max")->f == 6);
    assert_refused(ops, staged(ops, OP_Clip, INPUTS(x, x), 1), "needs a constant 'min'", 11);
    assert_refused(ops, staged(ops, OP_Clip, INPUTS(wide, tenth, tenth), 1), "can't hold", 11);
    assert_refused(ops, staged(ops, OP_Clip, INPUTS(input(ops, DTYPE_INT32, LIST(2))), 1),
                   "does not allow int32", 12);
}

TEST(old_softmax_agrees_where_one_axis_is_long) {
    Ops *ops = model_at(context, 11);
    ck_assert_ptr_null(
        ops_view(ops, listed(ops, "Softmax", INPUTS(floats(ops, LIST(2, 3, 4))), 1)));
    ck_assert_ptr_null(ops_view(ops, listed(ops, "Softmax", INPUTS(floats(ops, NULL, 0)), 1)));
    Value *column = floats(ops, LIST(2, 3, 1, 1));
    Value *row = floats(ops, LIST(2, 1, 4));
    ck_assert_int_eq(node_attr(ops_view(ops, listed(ops, "Softmax", INPUTS(column), 1)), "axis")->i,
                     1);
    ck_assert_int_eq(node_attr(ops_view(ops, listed(ops, "Softmax", INPUTS(row), 1)), "axis")->i,
                     2);
    ck_assert_int_eq(node_attr(lowered(ops, staged(ops, OP_Softmax, INPUTS(row), 1)), "axis")->i,
                     -1);
    assert_refused(ops, with(staged(ops, OP_Softmax, INPUTS(row), 1), int_attr("axis", 1)),
                   "all later axes as one", 13);
}

TEST(old_opsets_get_no_negative_axes) {
    Ops *ops = model_at(context, 9);
    Value *x = floats(ops, LIST(2, 3));
    Value *last = ints(ops, LIST(-1));
    const Node *node =
        lowered(ops, staged(ops, OP_Unsqueeze, INPUTS(x, ints(ops, LIST(0, -1))), 1));
    assert_list(node_attr(node, "axes"), LIST(0, 3));
    node = lowered(ops, staged(ops, OP_Slice, INPUTS(x, last, last, last, ints(ops, LIST(1))), 1));
    assert_list(node_attr(node, "axes"), LIST(1));
    assert_refused(ops, staged(ops, OP_ReduceSum, INPUTS(floats(ops, NULL, 0), last), 1),
                   "the rank is unknown", 11);
    assert_refused(ops, staged(ops, OP_Slice, INPUTS(x, last, last, last, last), 1),
                   "has no input 'steps'", 10);
}

TEST(lowering_leaves_out_only_what_has_no_effect) {
    Ops *ops = model_at(context, 13);
    Value *x = floats(ops, LIST(2, 3));
    Attr allow = int_attr("allowzero", 1);
    Node *node = with(staged(ops, OP_Reshape, INPUTS(x, ints(ops, LIST(6))), 1), allow);
    ck_assert_uint_eq(lowered(ops, node)->attr_count, 0);
    node = with(staged(ops, OP_Reshape, INPUTS(x, ints(ops, LIST(0, 3))), 1), allow);
    assert_refused(ops, node, "has no attribute 'allowzero'", 14);
    node = staged(ops, OP_Pad, INPUTS(x, ints(ops, LIST(1, 2)), NULL, ints(ops, LIST(-1))), 1);
    assert_constant(node_input(lowered(ops, node), 1), LIST(0, 1, 0, 2));
    assert_refused(ops, with(node, string_attr("mode", "wrap")), "has no mode \"wrap\"", 19);
    node = staged(ops, OP_ReduceMean, INPUTS(x), 1);
    assert_refused(ops, with(node, int_attr("noop_with_empty_axes", 1)), "has no attribute", 18);
}

TEST(lowering_checks_existence_and_types) {
    Ops *ops = model_at(context, 18);
    Value *x = floats(ops, LIST(2, 3));
    Value *cube = floats(ops, LIST(2, 2, 2));
    assert_refused(ops, staged(ops, OP_Gelu, INPUTS(x), 1), "Gelu does not exist (at opset 18)",
                   20);
    assert_refused(ops, staged(ops, OP_Upsample, INPUTS(x, x), 1), "deprecated", 0);
    assert_refused(ops, staged(ops, OP_Gemm, INPUTS(cube, x), 1), "rank 2", 29);
    assert_refused(ops, staged(ops, OP_Add, INPUTS(x, ints(ops, LIST(1))), 1),
                   "needs float for 'B', not int64", 0);
    assert_refused(ops, with(staged(ops, OP_Cast, INPUTS(x), 1), int_attr("to", 99)),
                   "needs an element type", 0);
    ck_assert_ptr_nonnull(lowered(ops, staged(ops, OP_Binarizer, INPUTS(x), 1)));
}

TEST(an_uneven_split_gets_its_lengths) {
    Ops *ops = model_at(context, 13);
    const Node *node = lowered(ops, staged(ops, OP_Split, INPUTS(floats(ops, LIST(7))), 3));
    assert_constant(node_input(node, 1), LIST(3, 3, 1));
    node = lowered(ops, staged(ops, OP_Split, INPUTS(floats(ops, LIST(6))), 3));
    ck_assert(node->input_count == 1 && node->attr_count == 0);
    assert_refused(ops, staged(ops, OP_Split, INPUTS(floats(ops, LIST(SYMBOLIC))), 2), "evenly",
                   18);
    node = staged(ops, OP_Split, INPUTS(floats(ops, LIST(6)), ints(ops, LIST(2, 4))), 3);
    ck_assert_uint_eq(ops_implied_output_count(node), 2);
    assert_refused(ops, node, "another number of parts", 0);
}

TEST(window_defaults_follow_the_node) {
    Ops *ops = model_at(context, 18);
    Value *x = floats(ops, LIST(1, 2, 8, SYMBOLIC));
    Value *w = floats(ops, LIST(4, 2, 3, 2));
    Node *conv = listed(ops, "Conv", INPUTS(x, w), 1);
    assert_reads(conv, "kernel_shape", LIST(3, 2));
    assert_reads(conv, "strides", LIST(1, 1));
    assert_reads(conv, "pads", LIST(0, 0, 0, 0));
    assert_reads(with(conv, string_attr("auto_pad", "SAME_LOWER")), "pads", LIST(1, 1, 1, 0));
    ck_assert_int_eq(is_default(conv, conv->attrs[0]), NO);

    conv = with(listed(ops, "Conv", INPUTS(x, w), 1), string_attr("auto_pad", "SAME_UPPER"));
    assert_reads(with(conv, ints_attr("strides", LIST(2, 1))), "pads", LIST(0, 0, 1, 1));
    conv->attrs[1] = ints_attr("strides", LIST(2, 2));
    Attr pads;
    ck_assert_int_eq(read_attr(conv, "pads", &pads), MAYBE);
    conv->attrs[1] = ints_attr("strides", NULL, 0);
    ck_assert_int_eq(read_attr(conv, "pads", &pads), MAYBE);
}

TEST(a_window_is_read_with_its_defaults_and_checked) {
    Ops *ops = model_at(context, 18);
    Value *x = floats(ops, LIST(1, 2, 8, 8));
    Node *conv = with(listed(ops, "Conv", INPUTS(x, x), 1), ints_attr("pads", LIST(1, 2, 3, 4)));
    with(conv, ints_attr("strides", NULL, 0));
    WindowAxis axes[3];
    ck_assert(window_read(conv, 2, axes));
    ck_assert(axes[1].taps == 0 && axes[1].stride == 1 && axes[1].dilation == 1);
    ck_assert(axes[1].before == 2 && axes[1].after == 4);
    ck_assert(!window_read(conv, 3, axes));
    Attr invalid[] = {ints_attr("strides", LIST(1, 0)),
                      int_attr("strides", 1),
                      {.name = "strides", .kind = ATTR_INTS, .reference = "s"}};
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        conv->attrs[1] = invalid[i];
        ck_assert(!window_read(conv, 2, axes));
    }

    ck_assert_int_eq(window_auto_pad(conv), AUTO_PAD_NOTSET);
    conv->attrs[1] = string_attr("auto_pad", "");
    ck_assert_int_eq(window_auto_pad(conv), AUTO_PAD_NOTSET);
    conv->attrs[1] = string_attr("auto_pad", "SAME_LOWER");
    ck_assert_int_eq(window_auto_pad(conv), AUTO_PAD_SAME_LOWER);
    conv->attrs[1] = string_attr("auto_pad", "SAME");
    ck_assert_int_eq(window_auto_pad(conv), AUTO_PAD_UNKNOWN);
}

TEST(defaults_compare_axes_in_either_spelling) {
    Ops *ops = model_at(context, 18);
    Value *x = floats(ops, LIST(2, 3, 4));
    Value *unranked = floats(ops, NULL, 0);
    ck_assert_int_eq(is_default(listed(ops, "Softmax", INPUTS(x), 1), int_attr("axis", 2)), YES);
    ck_assert_int_eq(is_default(listed(ops, "Softmax", INPUTS(x), 1), int_attr("axis", 1)), NO);
    ck_assert_int_eq(is_default(listed(ops, "Softmax", INPUTS(unranked), 1), int_attr("axis", 2)),
                     MAYBE);
    assert_reads(listed(ops, "Transpose", INPUTS(x), 1), "perm", LIST(2, 1, 0));
    Value *axes = ints(ops, LIST(0, -2));
    Node *slice = listed(ops, "Slice", INPUTS(x, axes, axes, axes), 1);
    ck_assert_int_eq(ops_input_is_default(slice, 3), YES);
    ck_assert_int_eq(ops_input_is_default(slice, 2), NO);
    ck_assert_int_eq(ops_input_is_default(listed(ops, "ReduceSum", INPUTS(x, axes), 1), 1), NO);
    ck_assert_int_eq(ops_input_axis_rank(listed(ops, "Unsqueeze", INPUTS(x, axes), 1), 1), 5);
    ck_assert_int_eq(ops_input_axis_rank(slice, 1), 0);
}

TEST(a_zero_point_is_a_default_only_if_its_type_is) {
    Ops *ops = model_at(context, 21);
    Value *x = floats(ops, LIST(2));
    Value *scale = scalar(ops, DTYPE_FLOAT, 1);
    Value *zero = scalar(ops, DTYPE_INT8, 0);
    Node *quantize = listed(ops, "QuantizeLinear", INPUTS(x, scale, zero), 1);
    ck_assert_int_eq(ops_input_is_default(quantize, 2), NO);
    with(quantize, int_attr("output_dtype", DTYPE_INT8));
    ck_assert_int_eq(ops_input_is_default(quantize, 2), YES);
    ck_assert_int_eq(is_default(quantize, quantize->attrs[0]), NO);
}

TEST(dropout_is_random_only_in_training) {
    Ops *ops = model_at(context, 13);
    Value *x = floats(ops, LIST(2));
    Value *modes[] = {NULL, scalar(ops, DTYPE_BOOL, 0), scalar(ops, DTYPE_BOOL, 1),
                      input(ops, DTYPE_BOOL, NULL, 0)};
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        ck_assert_int_eq(
            ops_is_deterministic(ops, listed(ops, "Dropout", INPUTS(x, NULL, modes[i]), 1)), i < 2);
    ck_assert(!ops_is_deterministic(ops, listed(ops, "Mystery", INPUTS(x), 1)));
}

TEST(a_subgraph_can_make_its_owner_random) {
    Ops *ops = model_at(context, 13);
    Node *owner = listed(ops, "If", INPUTS(scalar(ops, DTYPE_BOOL, 1)), 1);
    Graph *branch = graph_new(ops->model, owner, NULL);
    with(owner, (Attr){.name = "then_branch", .kind = ATTR_GRAPH, .graph = branch});
    ck_assert(ops_is_deterministic(ops, owner));
    Node *random = node_new(branch, "", "RandomNormal", 0, 1);
    node_place_after(random, NULL);
    ops_link_node(ops, random);
    ck_assert(!ops_is_deterministic(ops, owner));
}
