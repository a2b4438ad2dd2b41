/* Defines declared operators as model-local functions, so that any runtime can run them.
 *
 * A `means` may depend on attributes, ranks and types, so each node gets a body of its own, and
 * then equal bodies are shared. An operator's first body needs no overload. */
#include <string.h>

#include "graph/edit.h"
#include "rewrite/decompose.h"
#include "rewrite/passes/passes.h"

/* Bodies are built in a fixed order, so equal ones number their values alike from `first_id`. */
typedef struct FunctionDefinition {
    Function function;
    uint32_t first_id;
} FunctionDefinition;

typedef struct FunctionLibrary {
    Run *run;
    Table definitions;
    Map keys; /* The operator and overload of each function of the domain. */
    Map overload_counts;
} FunctionLibrary;

static uint64_t number_of(const FunctionDefinition *definition, const Value *value) {
    return value ? value->id - definition->first_id : UINT64_MAX;
}

static uint64_t hash_definition(const FunctionDefinition *definition) {
    const Function *function = &definition->function;
    uint64_t hash = hash_bytes(function->name, strlen(function->name), 0);
    FOR_EACH_NODE (node, function->body) {
        hash = hash_mix(hash, node->op);
        for (size_t i = 0; i < node->attr_count; i++)
            hash = hash_mix(hash, attr_hash(&node->attrs[i]));
        for (size_t i = 0; i < node->input_count; i++)
            hash = hash_mix(hash, number_of(definition, node_input(node, i)));
    }
    for (size_t i = 0; i < function->body->initializers.count; i++)
        hash = hash_mix(hash, tensor_full_hash(function->body->initializers.items[i]->constant));
    return hash;
}

static bool same_contents(const Tensor *a, const Tensor *b) {
    return a && b ? tensor_equal(a, b) : a == b;
}

static bool same_node(const FunctionDefinition *left, const Node *a,
                      const FunctionDefinition *right, const Node *b) {
    if (a->op != b->op || a->input_count != b->input_count || a->output_count != b->output_count ||
        !nodes_have_same_attrs(a, b, NULL, NULL) ||
        graph_opset(a->graph, a->domain) != graph_opset(b->graph, b->domain))
        return false;
    for (size_t i = 0; i < a->output_count; i++)
        if (number_of(left, a->outputs[i]) != number_of(right, b->outputs[i]))
            return false;
    for (size_t i = 0; i < a->input_count; i++) {
        const Value *input = node_input(a, i);
        if (number_of(left, input) != number_of(right, node_input(b, i)))
            return false;
        if (input && !same_contents(input->constant, node_input(b, i)->constant))
            return false;
    }
    return true;
}

static bool same_definition(const void *item, const void *key) {
    const FunctionDefinition *left = item;
    const FunctionDefinition *right = key;
    const Graph *a = left->function.body;
    const Graph *b = right->function.body;
    if (strcmp(left->function.name, right->function.name) != 0 ||
        a->inputs.count != b->inputs.count || a->node_count != b->node_count)
        return false;
    for (const Node *x = a->first, *y = b->first; x; x = x->next, y = y->next)
        if (!same_node(left, x, right, y))
            return false;
    return same_node(left, a->results, right, b->results);
}

/* The node with other inputs, which are known as well as its own and become the body's. */
static const Node *stand_in(Decomposer *decomposer, const Signature *signature) {
    Run *run = decomposer->run;
    const Node *node = decomposer->subject;
    Node *copy = staged_copy(&run->scratch, node);
    for (size_t i = 0; i < node->input_count; i++) {
        const Formal *formal = signature_input(signature, i);
        Value *input =
            graph_add_input(decomposer->builder.graph,
                            formal ? arena_strdup(&run->model->arena, formal->name) : NULL);
        if (!node_input(node, i))
            continue;
        Value *staged = staged_value(&run->scratch, node->graph);
        staged->type = node_input(node, i)->type;
        staged->constant = node_input(node, i)->constant;
        staged_set_input(copy, i, staged);
        map_put(run->context, &decomposer->builder.values, staged, input);
    }
    return copy;
}

/* Each result must come from a node of its own. An unused output before a used one still needs a
 * result, so it gets a copy of the last, which the call omits. */
static void set_results(Decomposer *decomposer, Value **results, size_t count) {
    Node *sink = decomposer->builder.graph->results;
    node_reset_inputs(sink, count);
    for (size_t i = count; i-- > 0;) {
        Value *result = results[i] ? results[i] : results[count - 1];
        if (!result->producer || result->output_count > 0)
            result = decomposer_add_identity(decomposer, result);
        node_set_input(sink, i, result);
    }
}

static void omit_unused_outputs(Node *node) {
    for (size_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i] && !value_is_used(node->outputs[i])) {
            value_remove(node->outputs[i]);
            node_set_output(node, i, NULL);
        }
    }
    while (!node->outputs[node->output_count - 1])
        node->output_count--;
}

static FunctionDefinition *define(Run *run, const Node *node) {
    Model *model = run->model;
    const Signature *signature = ops_signature(run->ops, node->op);
    FunctionDefinition *definition = NEW(&model->arena, FunctionDefinition);
    Function *function = &definition->function;
    *function = (Function){.domain = node->domain, .name = node->op_type, .overload = ""};
    function->body = graph_new(model, NULL, function);
    definition->first_id = model->value_count;
    graph_import(function->body, "", ops_target_opset(node->graph, ""));
    for (size_t i = 0; i < signature->attr_count; i++)
        ARENA_PUSH(&model->arena, &function->attrs,
                   (Attr){.name = arena_strdup(&model->arena, signature->attrs[i].name)});
    Decomposer decomposer = {
        .run = run,
        .subject = node,
        .builder = {.ops = run->ops, .graph = function->body, .values.arena = &run->scratch}};
    set_results(&decomposer, decompose_node(&decomposer, stand_in(&decomposer, signature)),
                node->output_count);
    vm_release_staged(run->vm);
    return definition;
}

/* Takes the function's operator and overload, unless another function has them. */
static bool claim_key(FunctionLibrary *library, Function *function) {
    Model *model = library->run->model;
    const char *key = arena_printf(&model->arena, "%s:%s", function->name, function->overload);
    if (map_get_text(&library->keys, key))
        return false;
    map_put_text(model->context, &library->keys, key, function);
    return true;
}

static void publish(FunctionLibrary *library, Function *function) {
    Model *model = library->run->model;
    size_t *count = map_get_text(&library->overload_counts, function->name);
    if (!count) {
        count = NEW(&model->arena, size_t);
        map_put_text(model->context, &library->overload_counts, function->name, count);
    }
    while (!claim_key(library, function))
        function->overload = arena_printf(&model->arena, "form_%zu", ++*count + 1);
    ARENA_PUSH(&model->arena, &model->functions, function);
}

static void make_call(FunctionLibrary *library, Node *node) {
    Run *run = library->run;
    omit_unused_outputs(node);
    graph_import(node->graph, node->domain, ops_signature(run->ops, node->op)->since);
    FunctionDefinition *own = define(run, node);
    uint64_t hash = hash_definition(own);
    FunctionDefinition *shared = table_find(&library->definitions, hash, same_definition, own);
    if (shared) {
        function_remove(&own->function);
    } else {
        table_add(run->context, &library->definitions, hash, own);
        publish(library, &own->function);
    }
    node->function = shared ? &shared->function : &own->function;
    node->overload = node->function->overload;
    node->view = NULL;
    ops_link_node(run->ops, node);
}

void run_add_functions(Run *run, const char *domain) {
    if (!*domain)
        context_fail(run->context, STATUS_USAGE,
                     "a model can't define functions in the default domain; use --expand for it");
    FunctionLibrary library = {.run = run};
    library.keys.arena = library.overload_counts.arena = &run->model->arena;
    for (size_t i = 0; i < run->model->functions.count; i++) {
        Function *function = run->model->functions.items[i];
        if (!function->removed && strcmp(function->domain, domain) == 0)
            claim_key(&library, function);
    }
    NodeList subjects = list_nodes_to_decompose(run, domain);
    for (size_t i = subjects.count; i-- > 0;) {
        if (!subjects.items[i]->removed && !node_is_used(subjects.items[i])) {
            run_remove(run, subjects.items[i]);
            run_end_edit(run);
        }
    }
    for (size_t i = 0; i < subjects.count; i++) {
        ArenaMark mark = arena_mark(&run->scratch);
        if (!subjects.items[i]->removed)
            make_call(&library, subjects.items[i]);
        arena_rewind(&run->scratch, mark);
    }
    run->changed |= subjects.count > 0;
    table_free(run->context, &library.definitions);
}
