/* Copies a branch or a function's body into the graph of the node that runs it. Names may clash
 * afterwards, which model_settle_names puts right. */
#include "graph/devices.h"
#include "graph/edit.h"
#include "rewrite/passes/passes.h"

static bool results_fit(const Node *node, const Graph *body) {
    size_t first = node->op == OP_Loop; /* Its body gives the condition first. */
    if (first + node->output_count > body->results->input_count)
        return false;
    for (size_t i = 0; i < node->output_count; i++) {
        const Value *output = node->outputs[i];
        const Value *result = node_input(body->results, first + i);
        if (!output_is_used(node, i))
            continue;
        if (!result)
            return false;
        bool takes_name = result->graph == body && !result->is_input && result->output_count == 1;
        if (value_is_named(output) && !takes_name && !value_fits_identity(output))
            return false;
    }
    return true;
}

bool splice_is_possible(const Node *node, const Graph *body) {
    for (size_t i = 0; i < body->initializers.count; i++) {
        const Value *value = body->initializers.items[i];
        if (!value->removed &&
            (!value->constant || !graph_takes_constant(node->graph, value->constant->dtype)))
            return false;
    }
    return results_fit(node, body) && !graph_holds_pinned(body);
}

static void copy_constants(Splice *splice) {
    Context *context = splice->run->context;
    Graph *graph = splice->node->graph;
    for (size_t i = 0; i < splice->body->initializers.count; i++) {
        Value *value = splice->body->initializers.items[i];
        if (!value->removed && value->uses)
            map_put(context, &splice->replacements, value,
                    graph_add_constant(graph, value->name, value->constant));
    }
}

void splice_copy(Splice *splice) {
    Graph *graph = splice->node->graph;
    if (!splice->has_constants)
        copy_constants(splice);
    splice->has_constants = true;
    FOR_EACH_NODE (node, splice->body) {
        Node *copy = node_clone(node, graph, &splice->replacements);
        devices_inherit(copy, splice->node);
        node_place_after(copy, splice->node->previous);
        ARENA_PUSH(&splice->run->scratch, &splice->copies, copy);
    }
}

void splice_forget_declared_types(const Splice *splice) {
    for (size_t i = 0; i < splice->copies.count; i++) {
        const Node *node = splice->copies.items[i];
        for (size_t j = 0; j < node->output_count; j++) {
            if (node->outputs[j]) {
                node->outputs[j]->declared = NULL;
                node->outputs[j]->source = NULL;
            }
        }
    }
}

/* What stands for one of the body's results. A copy gives up its name, to take the output's. */
static Value *claim_result(Splice *splice, Value *result) {
    Value *copy = result ? map_get(&splice->replacements, result) : NULL;
    if (!copy)
        return result;
    if (!result->is_input) {
        copy->name = NULL;
        copy->declared = NULL;
        copy->source = NULL;
    }
    /* It goes again if the node's output was unused. */
    VECTOR_PUSH(splice->run->context, &splice->run->maybe_dead, copy);
    return copy;
}

void splice_finish(Splice *splice, const Decl *builtin) {
    Run *run = splice->run;
    for (size_t i = 0; i < splice->copies.count; i++)
        run_added(run, splice->copies.items[i]);
    const Node *results = splice->body->results;
    Value **with = NEW_ARRAY(&run->scratch, Value *, results->input_count);
    for (size_t i = 0; i < results->input_count; i++)
        with[i] = claim_result(splice, results->inputs[i].value);
    pass_replace_node(run, builtin, splice->node, with, &splice->copies);
}
