/* Fixes dimensions, freezes initializers, marks what is kept, and raises the opset. */
#include "rewrite/rewrite.h"

#include <inttypes.h>

#include "graph/names.h"
#include "ops/infer/infer.h"
#include "ops/schema/operands.h"
#include "vm/declared.h"

enum { MAX_INPUTS_SHOWN = 4 };

static const char *printable(Model *model, const char *name) {
    Text text = {.context = model->context};
    text_add_printable(&text, bytes_of(name));
    return text_string(&text);
}

static bool is_unnamed(Dim dim) {
    const Symbol *symbol = dim_symbol(dim);
    return symbol && symbol->kind == SYMBOL_INPUT;
}

static bool has_unnamed_axis(const Graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Type *declared = graph->inputs.items[i]->declared;
        for (int axis = 0; declared && axis < declared->rank; axis++)
            if (is_unnamed(declared->dims[axis]))
                return true;
    }
    return false;
}

static bool is_called(Arena *arena, Dim dim, const char *name) {
    const char *own = dim_input_name(arena, dim);
    return own && names_equal(own, name);
}

/* An input's declared type with `size` for the dimension `name`, or NULL if it has no such one.
 * `show` gives an unnamed axis the name of another that the graph forces it to equal. */
static const Type *with_size(Arena *arena, const Value *input, const char *name, int64_t size) {
    if (!input->declared)
        return NULL;
    Type fixed = *input->declared;
    Dim *dims = arena_copy(arena, fixed.dims, (size_t)fixed.rank * sizeof(Dim));
    bool found = false;
    for (int i = 0; i < fixed.rank; i++) {
        if (is_called(arena, dims[i], name) ||
            (is_unnamed(dims[i]) && is_called(arena, operand_dim(input, i), name))) {
            dims[i] = dim_of(size);
            found = true;
        }
    }
    fixed.dims = dims;
    return found ? arena_copy(arena, &fixed, sizeof fixed) : NULL;
}

/* Elsewhere than on the inputs, a dimension's name proves nothing, so inference decides which of
 * the declared shapes are now fixed too. */
static void retype_downstream(Model *model) {
    infer_model(ops_without_rules(model));
    ValueList values = {0};
    graph_list_nested_values(model->graph, &values);
    for (size_t i = 0; i < values.count; i++) {
        Value *value = values.items[i];
        if (value->declared && type_is_more_static(&value->type, value->declared))
            value->retyped = true;
    }
    VECTOR_FREE(model->context, &values);
}

static void check_default_fits(Model *model, const Value *input, const Type *fixed) {
    Type stored = type_of_tensor(&model->arena, input->initial);
    if (type_conflicts(model->dims, &stored, fixed))
        context_fail(model->context, STATUS_USAGE,
                     "that size does not fit the default that is stored for the input '%s'",
                     printable(model, input->name));
}

static _Noreturn void fail_unknown_dim(Model *model, const char *name) {
    Text inputs = {.context = model->context};
    const ValueList *list = &model->graph->inputs;
    for (size_t i = 0; i < list->count && i < MAX_INPUTS_SHOWN; i++) {
        text_add(&inputs, i ? ", " : "; the inputs are ");
        const Type *declared = list->items[i]->declared;
        type_print(&inputs, declared ? declared : &(Type){0});
    }
    context_fail(model->context, STATUS_USAGE,
                 "no input of the model has a dimension named '%s'%s%s", printable(model, name),
                 text_string(&inputs), list->count > MAX_INPUTS_SHOWN ? ", ..." : "");
}

void prepare_dim(Model *model, const char *name, int64_t size) {
    if (size < 0)
        context_fail(model->context, STATUS_USAGE, "the dimension '%s' can't have size %" PRId64,
                     printable(model, name), size);
    if (has_unnamed_axis(model->graph))
        infer_model(ops_without_rules(model));
    bool found = false;
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        Value *input = model->graph->inputs.items[i];
        const Type *fixed = with_size(&model->arena, input, name, size);
        if (!fixed)
            continue;
        if (input->initial && input->initial->dtype != DTYPE_UNKNOWN)
            check_default_fits(model, input, fixed);
        input->declared = fixed;
        input->retyped = found = true;
    }
    if (!found)
        fail_unknown_dim(model, name);
    model->has_fixed_dims = true;
    retype_downstream(model);
}

bool prepare_would_freeze(const Value *input) {
    bool may_be_trained = input->pinned && input->graph->model->has_training_info;
    bool is_readable = input->initial && input->initial->dtype != DTYPE_UNKNOWN;
    return is_readable && !input->kept && !may_be_trained;
}

void prepare_freeze_initializers(Model *model) {
    ValueList *inputs = &model->graph->inputs;
    size_t count = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        Value *input = inputs->items[i];
        if (!prepare_would_freeze(input)) {
            inputs->items[count++] = input;
            continue;
        }
        input->constant = input->initial;
        input->initial = NULL;
        input->is_input = false;
        input->declared = NULL;
        input->type = type_of_tensor(&model->arena, input->constant);
    }
    inputs->count = count;
}

static void keep_node(Node *node) {
    if (node->kept)
        return;
    node->kept = true;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->pinned = true;
    FOR_EACH_SUBGRAPH (subgraph, node)
        FOR_EACH_NODE (inner, subgraph)
            keep_node(inner);
}

static bool is_named(const char *glob, const char *name) {
    return name && *name && glob_matches(bytes_of(glob), bytes_of(name));
}

void prepare_keep(Model *model, const char *glob) {
    GraphList graphs = {0};
    ValueList values = {0};
    bool found = false;
    model_list_graphs(model, &graphs);
    for (size_t i = 0; i < graphs.count; i++) {
        graph_list_values(graphs.items[i], &values);
        FOR_EACH_NODE (node, graphs.items[i]) {
            if (is_named(glob, node->name)) {
                keep_node(node);
                found = true;
            }
        }
    }
    for (size_t i = 0; i < values.count; i++) {
        Value *value = values.items[i];
        if (!is_named(glob, value->name))
            continue;
        value->kept = value->pinned = found = true;
        if (value->producer)
            keep_node(value->producer);
    }
    VECTOR_FREE(model->context, &values);
    VECTOR_FREE(model->context, &graphs);
    if (!found)
        context_fail(model->context, STATUS_USAGE, "no node or value of the model matches '%s'",
                     printable(model, glob));
}

static void raise_inferred(Ops *ops, int64_t opset) {
    ops_raise_opset(ops, opset);
    model_settle_names(ops->model);
}

void prepare_opset(Model *model, int64_t opset) {
    Ops *ops = ops_without_rules(model);
    infer_model(ops);
    raise_inferred(ops, opset);
}

bool prepare_opset_by_respelling(Model *model, int64_t opset) {
    Ops *ops = ops_without_rules(model);
    infer_model(ops);
    if (ops_raising_converts(ops, opset))
        return false;
    raise_inferred(ops, opset);
    return true;
}
