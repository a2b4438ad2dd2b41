/* Making staged nodes and values real. */
#include "rewrite/builder.h"

#include "graph/edit.h"
#include "ops/infer/infer.h"
#include "vm/vm.h"

#include <inttypes.h>

Value *builder_value(Builder *builder, Value *value) {
    Value *real = map_get(&builder->values, value);
    if (real || !value->staged)
        return real ? real : value;
    real = value->is_copy ? vm_add_copy(value)
                          : graph_add_constant(builder->graph, NULL, value->constant);
    map_put(builder->graph->model->context, &builder->values, value, real);
    return real;
}

static void copy_attrs(Node *node, const Node *lowered) {
    Model *model = node->graph->model;
    node->attrs = NEW_ARRAY(&model->arena, Attr, lowered->attr_count);
    for (size_t i = 0; i < lowered->attr_count; i++) {
        Attr attr = attr_copy(&model->arena, &lowered->attrs[i]);
        if (attr_graph_count(&attr) > 0) {
            Map clones = {0};
            attr = attr_clone(&attr, node, &clones);
            map_free(model->context, &clones);
        }
        node->attrs[node->attr_count++] = attr;
    }
}

Node *builder_node(Builder *builder, const Node *lowered) {
    Graph *graph = builder->graph;
    Arena *arena = &graph->model->arena;
    bool standard = lowered->op < OP_STANDARD_COUNT;
    /* The model may outlive the rules that declare an operator. */
    const char *domain = standard ? lowered->domain : arena_strdup(arena, lowered->domain);
    const char *op_type = standard ? lowered->op_type : arena_strdup(arena, lowered->op_type);
    /* Only a domain that is new to the graph takes its version from the declaration. */
    bool has_version = standard || !*domain || graph_opset(graph, domain) != 0;
    if (lowered->op != OP_NONE)
        graph_import(graph, domain,
                     has_version ? ops_target_opset(graph, domain)
                                 : vm_declaration_of(lowered)->signature->since);

    Node *node = node_new(graph, domain, op_type, lowered->input_count, lowered->output_count);
    node->is_new = true;
    if (lowered->op == OP_NONE) {
        node->overload = lowered->overload;
        node->function = lowered->function;
    }
    copy_attrs(node, lowered);
    for (size_t i = 0; i < lowered->output_count; i++) {
        if (!lowered->outputs[i])
            continue;
        node_set_output(node, i, value_new(graph, NULL));
        map_put(graph->model->context, &builder->values, lowered->outputs[i], node->outputs[i]);
    }
    node_place_after(node, builder->after);
    return builder->after = node;
}

void builder_connect(Builder *builder, Node *node, const Node *lowered) {
    for (size_t i = 0; i < lowered->input_count; i++)
        if (node_input(lowered, i))
            node_set_input(node, i, builder_value(builder, node_input(lowered, i)));
}

const Node *builder_lower(Ops *ops, Arena *arena, const Node *staged, Text *why,
                          int64_t *needed_opset) {
    /* A function has no signature, but its body may not take the types that it is now given. */
    if (staged->op == OP_NONE)
        return !staged->function ||
                       infer_checking_types(ops, arena, staged_copy(arena, staged), why)
                   ? staged
                   : NULL;
    if (staged->op < OP_STANDARD_COUNT)
        return ops_lower(ops, arena, staged, why, needed_opset);
    int64_t declared = vm_declaration_of(staged)->signature->since;
    int64_t imported = graph_opset(staged->graph, staged->domain);
    if (imported == 0)
        imported = imports_version(&ops->model->imports, staged->domain);
    if (imported == 0 || imported == declared || !*staged->domain)
        return staged;
    if (why)
        text_printf(why,
                    "%s is declared for version %" PRId64
                    " of its domain, and the model imports version %" PRId64,
                    staged->op_type, declared, imported);
    return NULL;
}

/* Whether the graph's version of the operator would read the node as it stands, in its own way. */
static bool is_literally_valid(const Node *staged) {
    const Signature *signature = staged->op < OP_STANDARD_COUNT
                                     ? op_at(staged->op, graph_opset(staged->graph, staged->domain))
                                     : NULL;
    if (!signature || signature == op_newest(staged->op) ||
        staged->input_count < signature->min_inputs)
        return false;
    for (size_t i = 0; i < staged->attr_count; i++)
        if (signature_attr(signature, staged->attrs[i].name) < 0)
            return false;
    return staged->input_count == 0 || signature_input(signature, staged->input_count - 1);
}

Value *builder_add(Builder *builder, Arena *arena, Value *value, Text *why) {
    if (!value->staged || !value->producer || map_get(&builder->values, value))
        return builder_value(builder, value);
    const Node *staged = value->producer;
    const Node *lowered = builder_lower(builder->ops, arena, staged, why, NULL);
    if (!lowered && builder->allow_opaque && is_literally_valid(staged))
        lowered = staged;
    if (!lowered)
        return NULL;
    for (size_t i = 0; i < lowered->input_count; i++)
        if (node_input(lowered, i) && !builder_add(builder, arena, node_input(lowered, i), why))
            return NULL;
    Node *node = builder_node(builder, lowered);
    builder_connect(builder, node, lowered);
    ops_link_node(builder->ops, node);
    return map_get(&builder->values, value);
}
