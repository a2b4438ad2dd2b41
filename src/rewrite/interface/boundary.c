/* Declaring, adding and removing the main graph's inputs and outputs. */
#include "rewrite/interface/boundary.h"

#include "graph/edit.h"

static Dim boundary_dim(DimPool *pool, Dim dim, const Value *input) {
    if (dim_is_number(dim))
        return dim;
    const char *name = dim_is_known(dim) ? dim_symbol_name(dim_by_name(pool, dim)) : NULL;
    if (name)
        return dim_named(pool, name);
    return input ? dim_fresh(pool, SYMBOL_INPUT, input) : dim_unknown();
}

const Type *boundary_type(Model *model, const Type *type, const Value *input) {
    Dim *dims = NEW_ARRAY(&model->arena, Dim, (size_t)type->rank);
    for (int i = 0; i < type->rank; i++)
        dims[i] = boundary_dim(model->dims, type->dims[i], input);
    Type declared = {type->kind, type->dtype, type->has_rank, .rank = type->rank, .dims = dims};
    declared.element = type->element ? boundary_type(model, type->element, input) : NULL;
    return arena_copy(&model->arena, &declared, sizeof declared);
}

bool boundary_type_is_complete(const Type *type) {
    return type_innermost_dtype(type) != DTYPE_UNKNOWN &&
           (type->kind != TYPE_TENSOR || type->has_rank);
}

void boundary_add_output(Model *model, Value *value) {
    const Node *results = model->graph->results;
    ValueList outputs = {0};
    node_list_reads(results, &outputs);
    VECTOR_PUSH(model->context, &outputs, value);
    graph_set_outputs(model->graph, outputs.items, outputs.count);
    VECTOR_FREE(model->context, &outputs);
}

void boundary_close_gaps(Model *model) {
    ValueList *inputs = &model->graph->inputs;
    size_t count = 0;
    for (size_t i = 0; i < inputs->count; i++)
        if (!inputs->items[i]->removed)
            inputs->items[count++] = inputs->items[i];
    inputs->count = count;
}

static bool is_read(const Node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->uses)
            return true;
    return false;
}

/* A pin does not hold a node here, since the user has asked for what it leads to to go. A pinned
 * initializer may be the scale that an annotation names. */
void boundary_remove_unread(Model *model, ValueList *values) {
    while (values->count > 0) {
        Value *value = values->items[--values->count];
        if (value->removed || value->uses || value->is_input)
            continue;
        if (!value->producer && (!value->pinned || value->kept)) {
            value_remove(value);
        } else if (value->producer && !is_read(value->producer)) {
            node_list_reads(value->producer, values);
            node_remove(value->producer);
        }
    }
    VECTOR_FREE(model->context, values);
}
