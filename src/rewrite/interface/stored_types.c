/* --write-shapes. */
#include "rewrite/interface/boundary.h"

#include "ops/infer/infer.h"

void interface_store_types(Ops *ops) {
    Model *model = ops->model;
    infer_model(ops);
    ValueList values = {0};
    graph_list_nested_values(model->graph, &values);
    for (size_t i = 0; i < values.count; i++) {
        Value *value = values.items[i];
        /* What the file says of an operator that rwc can't infer is the better description. */
        if (value->producer && value->output_count == 0 &&
            (!value->declared || boundary_type_is_complete(&value->type)))
            value->retyped = true;
    }
    VECTOR_FREE(model->context, &values);
    model->stores_types = model->was_rewritten = true;
}
