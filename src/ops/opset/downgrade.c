/* Lowers a model's opset, once rules have replaced the nodes that the older one can't spell. */
#include "graph/edit.h"
#include "ops/opset/convert.h"

typedef struct Respelling {
    Node *node;
    const Node *form;
} Respelling;

typedef VECTOR(Respelling) RespellingList;

static bool list_respellings(Ops *ops, const GraphList *graphs, int64_t opset,
                             RespellingList *list) {
    for (size_t i = 0; i < graphs->count; i++) {
        FOR_EACH_NODE (node, graphs->items[i]) {
            const Node *form = ops_spell_at(ops, &ops->model->arena, node, opset, NULL);
            if (!form)
                return false;
            if (form != node)
                VECTOR_PUSH(ops->model->context, list, (Respelling){node, form});
        }
    }
    return true;
}

static void respell(Respelling respelling, ValueList *released) {
    Node *node = respelling.node;
    node_list_reads(node, released);
    convert_copy_form(node, respelling.form);
    while (node->output_count > respelling.form->output_count &&
           !node->outputs[node->output_count - 1])
        node->output_count--;
}

static void lower_imports(ImportList *imports, int64_t opset) {
    for (size_t i = 0; i < imports->count; i++)
        if (!*imports->items[i].domain && imports->items[i].version > opset)
            imports->items[i].version = opset;
}

bool ops_downgrade(Ops *ops, int64_t opset, ValueList *released) {
    Model *model = ops->model;
    GraphList graphs = {0};
    RespellingList list = {0};
    model_list_graphs(model, &graphs);
    bool can = list_respellings(ops, &graphs, opset, &list);
    if (can) {
        for (size_t i = 0; i < list.count; i++)
            respell(list.items[i], released);
        lower_imports(&model->imports, opset);
        for (size_t i = 0; i < model->functions.count; i++)
            lower_imports(&model->functions.items[i]->imports, opset);
        for (size_t i = 0; i < graphs.count; i++)
            FOR_EACH_NODE (node, graphs.items[i])
                ops_link_node(ops, node);
    }
    VECTOR_FREE(model->context, &list);
    VECTOR_FREE(model->context, &graphs);
    return can;
}
