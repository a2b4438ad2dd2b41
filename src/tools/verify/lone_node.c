/* Running one node in ONNX Runtime, as a model of its own whose inputs are the node's operands. */
#include "tools/verify/interpreter.h"

#include "graph/edit.h"
#include "graph/names.h"
#include "ops/infer/infer.h"
#include "vm/vm.h"

typedef struct LoneLoad {
    LoneNodes *lone;
    const Node *node;
    Data feeds;
    int slot;
    bool loaded;
} LoneLoad;

/* Axes, shapes and the like get no noise, and the runtime may need them to load the node. */
static bool stays_constant(const Node *node, size_t index) {
    const Tensor *constant = node_input(node, index)->constant;
    return constant && !dtype_is_working(constant->dtype);
}

static Value *add_input(Graph *graph, const Datum *fed) {
    Arena *arena = &graph->model->arena;
    const Tensor *tensor = fed->tensors.items[0];
    Dim *dims = NEW_ARRAY(arena, Dim, (size_t)tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++)
        dims[axis] = dim_of(tensor->dims[axis]);
    Value *input = graph_add_input(graph, arena_strdup(arena, fed->name));
    input->type = (Type){.kind = TYPE_TENSOR,
                         .dtype = tensor->dtype,
                         .has_rank = true,
                         .rank = tensor->rank,
                         .dims = dims};
    input->declared = arena_copy(arena, &input->type, sizeof(Type));
    return input;
}

static Model *model_of(const Node *original, const Data *feeds) {
    const Model *whole = original->graph->model;
    Model *model = model_new(whole->context);
    Graph *graph = model->graph;
    model->ir_version = whole->ir_version;
    for (size_t i = 0; i < whole->imports.count; i++)
        graph_import(graph, whole->imports.items[i].domain, whole->imports.items[i].version);
    Node *node = node_new(graph, original->domain, original->op_type, original->input_count,
                          original->output_count);
    node->attrs = original->attrs;
    node->attr_count = original->attr_count;
    for (size_t i = 0, fed = 0; i < node->input_count; i++)
        if (node_input(original, i))
            node_set_input(node, i,
                           stays_constant(original, i)
                               ? graph_add_constant(graph, NULL, node_input(original, i)->constant)
                               : add_input(graph, &feeds->items[fed++]));
    ValueList outputs = {0};
    for (size_t i = 0; i < node->output_count; i++) {
        if (original->outputs[i]) {
            node_set_output(node, i, value_new(graph, NULL));
            ARENA_PUSH(&model->arena, &outputs, node->outputs[i]);
        }
    }
    node_place_after(node, NULL);
    graph_set_outputs(graph, outputs.items, outputs.count);
    model_settle_names(model);
    return model;
}

static void load(void *data) {
    LoneLoad *loading = data;
    Expander *expander = loading->lone->expander;
    Model *model = model_of(loading->node, &loading->feeds);
    infer_model(
        vm_ops(vm_new(expander->rules, model, expander->settings, expander->setting_count)));
    loading->loaded = expander_load(expander, loading->lone->runtime, loading->slot, model);
}

/* With `widens`, 16-bit floats are given as floats. */
static Data make_feeds(Arena *arena, const Node *node, const Held *operands, bool widens) {
    Data feeds = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        Tensor *tensor = operands[i].tensor;
        DType dtype = operands[i].dtype;
        if (dtype_is_working(dtype))
            tensor = tensor_as_floats(arena, tensor,
                                      widens && dtype != DTYPE_DOUBLE ? DTYPE_FLOAT : dtype);
        if (tensor && !stays_constant(node, i))
            data_add_tensor(arena, &feeds, arena_printf(arena, "x%zu", i), tensor);
    }
    return feeds;
}

static uint64_t hash_shapes(const Node *node, const Held *operands) {
    uint64_t hash = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const Tensor *tensor = operands[i].tensor;
        if (tensor)
            hash = hash_bytes(tensor->dims, (size_t)tensor->rank * sizeof *tensor->dims, hash);
    }
    return hash;
}

/* The slot that has the node, which is loaded in place of the oldest if need be; or -1. */
static int slot_for(LoneNodes *lone, const Node *node, const Held *operands, Arena *arena) {
    uint64_t shapes = hash_shapes(node, operands);
    for (int slot = lone->first_slot; slot < RUNTIME_SLOTS; slot++)
        if (lone->slots[slot].node == node && lone->slots[slot].shapes == shapes &&
            runtime_is_loaded(lone->runtime, slot))
            return slot;
    int slot = lone->first_slot + lone->turn++ % (RUNTIME_SLOTS - lone->first_slot);
    lone->slots[slot].node = NULL;
    for (int widens = !node_decides(node); widens >= 0; widens--) {
        LoneLoad loading = {lone, node, make_feeds(arena, node, operands, widens), slot, false};
        if (context_try(arena->context, load, &loading) == STATUS_OK && loading.loaded) {
            lone->slots[slot] = (LoneSlot){node, shapes, widens};
            return slot;
        }
    }
    return -1;
}

bool lone_node_run(LoneNodes *lone, const Node *node, const Held *operands, Arena *arena,
                   Tensor **results) {
    int slot = slot_for(lone, node, operands, arena);
    if (slot < 0)
        return false;
    Data feeds = make_feeds(arena, node, operands, lone->slots[slot].widens);
    Data outputs;
    if (!runtime_run(lone->runtime, slot, &feeds, arena, &outputs))
        return false;
    const Datum *output = outputs.items;
    for (size_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i] && output->is_sequence)
            return false;
        results[i] = node->outputs[i] ? output++->tensors.items[0] : NULL;
    }
    return true;
}
