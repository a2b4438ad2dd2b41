/* remove_unused is dead code elimination (DCE): it drops the nodes, initializers, functions and
 * imports that no output of the model depends on. Graph inputs always stay. */
#include "graph/edit.h"
#include "rewrite/passes/passes.h"

static bool is_dead(const Node *node) {
    /* An unknown operator with no outputs can only be there for some effect. */
    if (node->kept || node_is_used(node) || (node->output_count == 0 && node->op == OP_NONE))
        return false;
    FOR_EACH_SUBGRAPH (subgraph, node)
        if (graph_holds_pinned(subgraph))
            return false;
    return true;
}

static void remove_dead_nodes(Run *run, const Decl *builtin, Graph *graph) {
    for (Node *node = graph->last; node && !run_is_stopped(run); node = node->previous) {
        ArenaMark mark = arena_mark(&run->scratch);
        if (!node->removed && is_dead(node))
            pass_replace_node(run, builtin, node, NULL, NULL);
        arena_rewind(&run->scratch, mark);
    }
}

static void remove_dead_initializers(Run *run, const Decl *builtin, Graph *graph) {
    for (size_t i = 0; i < graph->initializers.count && !run_is_stopped(run); i++) {
        Value *value = graph->initializers.items[i];
        if (value->removed || value->is_input || value_is_used(value))
            continue;
        value_remove(value);
        run_fired(run, &(Firing){.rule = builtin,
                                 .replaced = &(Renaming){value->name, NULL},
                                 .replaced_count = 1});
    }
}

static void reach(Run *run, Function *function, Map *reached, FunctionList *pending) {
    if (function && !map_get(reached, function)) {
        map_put(run->context, reached, function, function);
        ARENA_PUSH(&run->scratch, pending, function);
    }
}

static void reach_callees(Run *run, const Graph *graph, Map *reached, FunctionList *pending) {
    FOR_EACH_NODE (node, graph) {
        reach(run, node->function, reached, pending);
        FOR_EACH_SUBGRAPH (subgraph, node)
            reach_callees(run, subgraph, reached, pending);
    }
}

/* Whether a default of one of its attributes is a graph, whose nodes no pass looks at. */
static bool has_graph_default(const Function *function) {
    for (size_t i = 0; i < function->attrs.count; i++)
        if (function->attrs.items[i].kind == ATTR_GRAPH ||
            function->attrs.items[i].kind == ATTR_GRAPHS)
            return true;
    return false;
}

/* Each counts as a firing of `builtin`, unless that is NULL. */
static void remove_dead_functions(Run *run, const Decl *builtin) {
    Model *model = run->model;
    Map reached = {.arena = &run->scratch};
    FunctionList pending = {0};
    for (size_t i = 0; i < model->functions.count; i++) {
        Function *function = model->functions.items[i];
        if (!function->removed && (function->pinned || graph_holds_pinned(function->body)))
            reach(run, function, &reached, &pending);
    }
    reach_callees(run, model->graph, &reached, &pending);
    bool sees_all_calls = true;
    for (size_t i = 0; i < pending.count; i++) {
        reach_callees(run, pending.items[i]->body, &reached, &pending);
        sees_all_calls &= !has_graph_default(pending.items[i]);
    }
    for (size_t i = 0; sees_all_calls && i < model->functions.count && !run_is_stopped(run); i++) {
        Function *function = model->functions.items[i];
        if (!function->removed && !map_get(&reached, function)) {
            function_remove(function);
            if (builtin)
                run_fired(run, &(Firing){.rule = builtin});
        }
    }
}

static void note_domain(Model *model, Map *domains, const char *domain) {
    if (*domain)
        map_put_text(model->context, domains, domain, model);
}

static void note_domains(Model *model, Map *domains) {
    GraphList graphs = {0};
    model_list_graphs(model, &graphs);
    for (size_t i = 0; i < graphs.count; i++) {
        const Graph *graph = graphs.items[i];
        FOR_EACH_NODE (node, graph)
            note_domain(model, domains, node->domain);
        if (graph->function && !graph->owner) {
            note_domain(model, domains, graph->function->domain);
            for (size_t k = 0; k < graph->function->imports.count; k++)
                note_domain(model, domains, graph->function->imports.items[k].domain);
        }
    }
    VECTOR_FREE(model->context, &graphs);
}

bool remove_unused_imports(Model *model, const char *only) {
    ImportList *imports = &model->imports;
    size_t before = imports->count;
    /* A file needs one import, and those that the reader supplied may not be written. */
    if (imports_version(imports, "") == 0 || model->has_training_info)
        return false;
    Map domains = {0};
    if (before > 1)
        note_domains(model, &domains);
    imports->count = 0;
    for (size_t i = 0; i < before; i++) {
        Import import = imports->items[i];
        if (!*import.domain || (only && strcmp(import.domain, only) != 0) ||
            map_get_text(&domains, import.domain))
            imports->items[imports->count++] = import;
    }
    map_free(model->context, &domains);
    return imports->count < before;
}

void run_drop_uncalled_functions(Run *run) {
    remove_dead_functions(run, NULL);
    remove_unused_imports(run->model, NULL);
}

static void sweep(Run *run, const Decl *builtin) {
    GraphList graphs = {0};
    model_list_graphs(run->model, &graphs);
    /* Inner graphs first: their dead nodes may be all that reads an outer value. */
    for (size_t i = graphs.count; i-- > 0;) {
        remove_dead_nodes(run, builtin, graphs.items[i]);
        remove_dead_initializers(run, builtin, graphs.items[i]);
    }
    if (run->model->functions.count > 0)
        remove_dead_functions(run, builtin);
    if (!run_is_stopped(run) && remove_unused_imports(run->model, NULL))
        run_fired(run, &(Firing){.rule = builtin});
    VECTOR_FREE(run->context, &graphs);
}

static bool drop_trailing_outputs(Run *run, const Decl *builtin, Node *node) {
    if (node->output_count < 2 || !op_has(node->op, TRAIT_SPARE_OUTPUTS) || !node_is_used(node) ||
        !ops_view(run->ops, node))
        return false;
    bool dropped = false;
    for (;; node->output_count--, dropped = true) {
        Value *last = node->outputs[node->output_count - 1];
        if (last && value_is_used(last))
            break;
        if (last)
            value_remove(last);
        node_set_output(node, node->output_count - 1, NULL);
    }
    if (dropped) {
        run_queue(run, node);
        run_fired(run, &(Firing){.rule = builtin, .matched = &node, .matched_count = 1});
    }
    return dropped;
}

const Pass pass_remove_unused = {.visit = drop_trailing_outputs, .sweep = sweep};
