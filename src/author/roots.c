/* Choosing where to try a rule. */
#include "author/roots.h"

#include "graph/graph.h"

void model_list_values(Model *model, ValueList *values) {
    GraphList graphs = {0};
    model_list_graphs(model, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        graph_list_values(graphs.items[i], values);
    VECTOR_FREE(model->context, &graphs);
}

bool is_worth_trying(const Code *rule, const Value *value) {
    const Node *node = value->producer;
    for (size_t i = 0; node && i < rule->root_op_count; i++)
        if (rule->root_ops[i] == node->op)
            return value == node_first_output(node);
    return rule->root_op_count == 0;
}
