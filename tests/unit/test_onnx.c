/* What the reader makes of a file, and what the writer makes of a model that was built or edited.
 */
#include "unit.h"

#include "base/random.h"
#include "graph/edit.h"
#include "onnx/onnx.h"
#include "proto/fields.h"

static const Type floats = {.kind = TYPE_TENSOR, .dtype = DTYPE_FLOAT};

static Model *new_model(Context *context, int64_t ir_version) {
    Model *model = model_new(context);
    model->ir_version = ir_version;
    graph_import(model->graph, "", 13);
    graph_add_input(model->graph, "x")->declared = &floats;
    return model;
}

static Value *add_node(Graph *graph, const char *op_type, Value *input, const char *name) {
    Node *node = node_new(graph, "", op_type, input ? 1 : 0, 1);
    if (input)
        node_set_input(node, 0, input);
    node_set_output(node, 0, value_new(graph, name));
    node_place_after(node, graph->last);
    return node->outputs[0];
}

static Value *with_attr(Value *value, Attr attr) {
    value->producer->attrs = arena_copy(&value->graph->model->arena, &attr, sizeof attr);
    value->producer->attr_count = 1;
    return value;
}

static Value *add_ints(Graph *graph, const char *name, int64_t item) {
    return graph_add_constant(graph, name, tensor_of_ints(graph->model->context, &item, 1));
}

static Graph *add_subgraph(Graph *graph, const char *name) {
    Value *value = add_node(graph, "Nest", NULL, name);
    Graph *inner = graph_new(graph->model, value->producer, NULL);
    with_attr(value, (Attr){.name = "body", .kind = ATTR_GRAPH, .graph = inner});
    return inner;
}

static Function *add_function(Model *model, const char *overload) {
    Function *function = NEW(&model->arena, Function);
    *function = (Function){.domain = "local", .name = "F", .overload = overload};
    function->body = graph_new(model, NULL, function);
    ARENA_PUSH(&model->arena, &model->functions, function);
    return function;
}

static Model *read_bytes(Context *context, Bytes bytes) {
    return onnx_read_memory(context, bytes, NULL, "the model");
}

static Model *reread(Model *model) {
    Bytes bytes = onnx_write_memory(model);
    ck_assert_uint_eq(onnx_size_now(model), bytes.size);
    return read_bytes(model->context, bytes);
}

static int count_graph_fields(Model *model, uint32_t tag) {
    int count = 0;
    Bytes graph = wire_find(onnx_write_memory(model), PB_MODEL_GRAPH);
    for (Field field; wire_next(&graph, &field);)
        count += field.tag == tag;
    return count;
}

/* A field with the given parts, each shorter than 128 bytes in all. */
static Bytes nest(Arena *arena, uint32_t tag, Bytes first, Bytes second) {
    Text text = {.context = arena->context};
    if (tag >= 128)
        text_printf(&text, "%c%c", (int)(tag % 128 + 128), (int)(tag / 128));
    else
        text_printf(&text, "%c", (int)tag);
    text_printf(&text, "%c", (int)(first.size + second.size));
    text_add_bytes(&text, first);
    text_add_bytes(&text, second);
    return (Bytes){text.data, text.size};
}

static Bytes leaf(Arena *arena, uint32_t tag, Bytes contents) {
    return nest(arena, tag, contents, bytes_of(""));
}

static Bytes entry(Arena *arena, uint32_t tag, const char *key, const char *value) {
    return nest(arena, tag, leaf(arena, PB_STRING_STRING_ENTRY_KEY, bytes_of(key)),
                leaf(arena, PB_STRING_STRING_ENTRY_VALUE, bytes_of(value)));
}

/* Protobuf merges a field that is added at the end. */
static Model *reread_with(Model *model, Bytes field) {
    Text text = {.context = model->context};
    text_add_bytes(&text, onnx_write_memory(model));
    text_add_bytes(&text, field);
    return read_bytes(model->context, (Bytes){text.data, text.size});
}

TEST(constant_nodes_have_contents_in_every_spelling) {
    Graph *graph = new_model(context, 8)->graph;
    const Attr attrs[] = {
        {"value", ATTR_TENSOR, .tensor = tensor_of_ints(context, (int64_t[]){4, 5}, 2)},
        {"value_int", ATTR_INT, .i = -7},
        {"value_ints", ATTR_INTS, 3, .ints = (int64_t[]){1, 2, INT64_MIN}},
        {"value_float", ATTR_FLOAT, .f = 0.5F},
        {"value_floats", ATTR_FLOATS, 1, .floats = (float[]){2.5F}},
        {"value_string", ATTR_STRING, .s = bytes_of("a")},
        {"value_strings", ATTR_STRINGS, 2, .strings = (Bytes[]){bytes_of("b"), bytes_of("c")}},
        {"value_int", ATTR_INT, .reference = "k"},
    };
    for (size_t i = 0; i < COUNT_OF(attrs); i++)
        with_attr(add_node(graph, "Constant", NULL, arena_printf(arena, "c%zu", i)), attrs[i]);
    const Tensor *found[COUNT_OF(attrs)] = {0};
    size_t count = 0;
    FOR_EACH_NODE (node, reread(graph->model)->graph)
        found[count++] = node->outputs[0]->constant;
    ck_assert(tensor_equal(found[0], attrs[0].tensor));
    ck_assert(found[1]->rank == 0 && tensor_int(found[1], 0) == -7);
    ck_assert(found[2]->dims[0] == 3 && tensor_int(found[2], 2) == INT64_MIN);
    ck_assert(found[3]->rank == 0 && tensor_float(found[3], 0) == 0.5);
    ck_assert(found[4]->rank == 1 && tensor_float(found[4], 0) == 2.5);
    ck_assert(found[5]->rank == 0 && bytes_is(tensor_string(found[5], 0), "a"));
    ck_assert(found[6]->count == 2 && bytes_is(tensor_string(found[6], 1), "c"));
    ck_assert_ptr_null(found[7]);
}

TEST(ir_3_lists_constants_as_inputs_until_the_version_rises) {
    Model *model = new_model(context, 3);
    add_ints(model->graph, "w", 5);
    add_ints(add_subgraph(model->graph, "y"), "own", 6);
    model = reread(model);
    ck_assert_int_eq(model->ir_version, 3);
    ck_assert_int_eq(count_graph_fields(model, PB_GRAPH_INPUT), 2);
    ck_assert_uint_eq(model->graph->inputs.count, 1);
    ck_assert_int_eq(tensor_int(model->graph->initializers.items[0]->constant, 0), 5);
    ck_assert_str_eq(model->graph->first->attrs[0].graph->first->op_type, "Constant");

    Value *parameter = graph_add_input(model->graph, "p");
    parameter->initial = tensor_of_ints(context, (int64_t[]){7}, 1);
    ARENA_PUSH(&model->arena, &model->graph->initializers, parameter);
    model = reread(model);
    ck_assert_int_eq(model->ir_version, 4);
    ck_assert(model->graph->initializers.items[0]->constant);
    parameter = model->graph->initializers.items[1];
    ck_assert(parameter->is_input && parameter->initial && !parameter->constant);
    ck_assert_int_eq(parameter->declared->dtype, DTYPE_INT64);

    parameter->is_input = false;
    ck_assert(reread(model)->graph->initializers.items[1]->constant);
}

TEST(a_functions_constants_become_nodes) {
    Model *model = new_model(context, 7);
    Graph *body = add_function(model, "")->body;
    graph_set_outputs(body, (Value *[]){add_ints(body, "k", 3)}, 1);
    Node *call = add_node(model->graph, "F", NULL, "y")->producer;
    call->domain = "local";
    model = reread(model);
    body = model->graph->first->function->body;
    ck_assert_int_eq(tensor_int(node_input(body->results, 0)->constant, 0), 3);
    ck_assert_int_eq(graph_opset(body, ""), 13);
}

TEST(the_ir_version_rises_only_as_far_as_needed) {
    Model *model = new_model(context, 7);
    ck_assert_int_eq(reread(model)->ir_version, 7);
    Function *function = add_function(model, "");
    ck_assert_int_eq(reread(model)->ir_version, 8);
    ARENA_PUSH(&model->arena, &function->attrs, (Attr){"k", ATTR_INT, .i = 1});
    ck_assert_int_eq(reread(model)->ir_version, 9);
    add_function(model, "other");
    ck_assert_int_eq(reread(model)->ir_version, 10);
    graph_add_constant(model->graph, "w", tensor_new(context, DTYPE_FLOAT4E2M1, 0, NULL));
    ck_assert_int_eq(reread(model)->ir_version, 11);
    ck_assert_int_eq(model->ir_version, 7);
}

TEST(declarations_follow_names_and_retyping) {
    Model *model = new_model(context, 8);
    Dim dims[] = {dim_named(model->dims, "n"), dim_of(4), dim_unknown()};
    Type shaped = {TYPE_TENSOR, DTYPE_FLOAT, .has_rank = true, .rank = 3, .dims = dims};
    Value *x = model->graph->inputs.items[0];
    x->declared = add_node(model->graph, "Neg", x, "t")->declared = &shaped;
    Graph *graph = reread(model)->graph;
    x = graph->inputs.items[0];
    ck_assert(dim_same(x->declared->dims[0], dim_named(graph->model->dims, "n")));
    ck_assert(dim_is_known(x->declared->dims[2]) && dim_is_from_inputs(x->declared->dims[2]));
    ck_assert(!dim_is_known(graph->first->outputs[0]->declared->dims[0]));

    Value *heir = add_node(graph, "Abs", x, NULL);
    value_take_name(heir, graph->first->outputs[0]);
    node_remove(graph->first);
    ck_assert(dim_is(reread(graph->model)->graph->first->outputs[0]->declared->dims[1], 4));
    heir->type = (Type){.kind = TYPE_TENSOR, .has_rank = true};
    ck_assert_int_eq(count_graph_fields(graph->model, PB_GRAPH_VALUE_INFO), 0);
    heir->type = (Type){0};
    heir->retyped = true;
    ck_assert_int_eq(count_graph_fields(graph->model, PB_GRAPH_VALUE_INFO), 0);
    heir->type = (Type){.kind = TYPE_TENSOR, .dtype = DTYPE_INT8};
    ck_assert_int_eq(reread(graph->model)->graph->first->outputs[0]->declared->dtype, DTYPE_INT8);
}

TEST(a_stale_declaration_never_describes_a_new_value) {
    Bytes info =
        leaf(arena, PB_GRAPH_VALUE_INFO, leaf(arena, PB_VALUE_INFO_NAME, bytes_of("gone")));
    Model *model = reread_with(new_model(context, 8), leaf(arena, PB_MODEL_GRAPH, info));
    ck_assert_int_eq(count_graph_fields(model, PB_GRAPH_VALUE_INFO), 1);
    add_ints(model->graph, "gone", 1);
    ck_assert_int_eq(count_graph_fields(model, PB_GRAPH_VALUE_INFO), 0);
}

TEST(training_and_annotations_pin_values) {
    Model *model = new_model(context, 8);
    add_ints(model->graph, "trained", 1);
    add_ints(model->graph, "scale", 2);
    add_ints(model->graph, "free", 3);
    Bytes binding = entry(arena, PB_TRAINING_INFO_UPDATE_BINDING, "trained", "next");
    model = reread_with(model, leaf(arena, PB_MODEL_TRAINING_INFO, binding));
    Bytes parameter =
        entry(arena, PB_TENSOR_ANNOTATION_QUANT_PARAMETER_TENSOR_NAMES, "SCALE_TENSOR", "scale");
    model = reread_with(model, leaf(arena, PB_MODEL_GRAPH,
                                    leaf(arena, PB_GRAPH_QUANTIZATION_ANNOTATION, parameter)));
    Value **values = model->graph->initializers.items;
    ck_assert(model->has_training_info);
    ck_assert(values[0]->pinned && values[0]->initial && !values[0]->constant);
    ck_assert(values[1]->pinned && values[1]->constant);
    ck_assert(!values[2]->pinned);
}

TEST(a_new_node_inherits_only_doc_and_metadata) {
    Text fields = {.context = context};
    text_add_bytes(&fields, entry(arena, PB_NODE_METADATA_PROPS, "scope", "head"));
    text_add_bytes(&fields, leaf(arena, TAG(99, WIRE_BYTES), bytes_of("unknown")));
    Bytes node = nest(arena, PB_GRAPH_NODE, leaf(arena, PB_NODE_OP_TYPE, bytes_of("Odd")),
                      (Bytes){fields.data, fields.size});
    Model *model = reread_with(new_model(context, 10), leaf(arena, PB_MODEL_GRAPH, node));
    model->graph->first->is_new = true;
    Bytes written = onnx_write_memory(model);
    ck_assert(!bytes_contain(written, "unknown"));
    Bytes value;
    ck_assert(onnx_node_metadata(reread(model)->graph->first, bytes_of("scope"), &value));
    ck_assert(bytes_is(value, "head"));
    ck_assert(!onnx_node_metadata(model->graph->first, bytes_of("other"), &value));
}

TEST(the_last_import_counts_and_a_change_reaches_every_copy) {
    Bytes domain = leaf(arena, PB_OPERATOR_SET_ID_DOMAIN, bytes_of("ai.onnx"));
    Model *model = reread_with(new_model(context, 8),
                               nest(arena, PB_MODEL_OPSET_IMPORT, domain, bytes_of("\x10\x0B")));
    ck_assert_uint_eq(model->imports.count, 1);
    ck_assert_int_eq(graph_opset(model->graph, ""), 11);
    model->imports.items[0].version = 17;
    Bytes written = onnx_write_memory(model);
    for (Field field; wire_next(&written, &field);)
        if (field.tag == PB_MODEL_OPSET_IMPORT)
            ck_assert(bytes_is(wire_find(field.bytes, PB_OPERATOR_SET_ID_VERSION), "\x11"));
}

TEST(an_implied_import_is_written_for_a_new_node) {
    Model *model = new_model(context, 8);
    add_node(model->graph, "Gelu", NULL, "y")->producer->domain = "com.microsoft";
    uint64_t size = onnx_size_now(model);
    model = reread(model);
    ck_assert_int_eq(graph_opset(model->graph, "com.microsoft"), 1);
    ck_assert_uint_eq(onnx_size_now(model), size);
    model->graph->first->is_new = true;
    ck_assert(bytes_is(wire_find(wire_find(onnx_write_memory(model), PB_MODEL_OPSET_IMPORT),
                                 PB_OPERATOR_SET_ID_DOMAIN),
                       "com.microsoft"));
}

typedef struct Trial {
    Context *context;
    Bytes bytes;
    bool was_read;
} Trial;

static void read_and_write(void *data) {
    Trial *trial = data;
    Model *model = read_bytes(trial->context, trial->bytes);
    trial->was_read = true;
    ck_assert(bytes_equal(onnx_write_memory(model), onnx_write_memory(reread(model))));
}

TEST(a_damaged_file_is_refused_or_written_back_steadily) {
    Model *model = new_model(context, 8);
    Graph *inner = add_subgraph(model->graph, "y");
    Value *sum = add_node(inner, "Neg", add_ints(model->graph, "w", 1), "t");
    graph_set_outputs(inner, &sum, 1);
    add_ints(add_function(model, "")->body, "k", 3);
    Bytes whole = onnx_write_memory(model);
    Random random = {1};
    int refused = 0;
    for (int round = 0; round < 3000; round++) {
        char *bytes = arena_copy(arena, whole.data, whole.size);
        bytes[random_next(&random) % whole.size] = (char)random_next(&random);
        Trial trial = {context_new(NULL), {bytes, whole.size}, false};
        Status status = context_try(trial.context, read_and_write, &trial);
        ck_assert_int_eq(status, trial.was_read ? STATUS_OK : STATUS_FILE);
        refused += !trial.was_read;
        context_free(trial.context);
    }
    ck_assert(refused > 0 && refused < 3000);
}
