/* Inlining for a target. Rules know little inside a function, where types and attributes come from
 * the caller, so what they can't lower there is lowered at each call. */
#include "rewrite/passes/passes.h"
#include "rewrite/target/target.h"
#include "vm/budget.h"

typedef struct CallSurvey {
    Run *run;
    Map callers;        /* From a function to a FunctionList. */
    Map illegal;        /* The functions that hold an illegal node, or call one that does. */
    FunctionList marks; /* Those whose callers are yet to be marked. */
} CallSurvey;

static void mark_illegal(CallSurvey *survey, Function *function) {
    if (map_get(&survey->illegal, function))
        return;
    map_put(survey->run->context, &survey->illegal, function, function);
    ARENA_PUSH(&survey->run->scratch, &survey->marks, function);
}

static void survey_body(CallSurvey *survey, const Graph *graph) {
    Run *run = survey->run;
    FOR_EACH_NODE (node, graph) {
        if (!vm_is_legal(run->vm, node))
            mark_illegal(survey, graph->function);
        if (!node->function)
            continue;
        FunctionList *callers = map_get(&survey->callers, node->function);
        if (!callers)
            map_put(run->context, &survey->callers, node->function,
                    callers = NEW(&run->scratch, FunctionList));
        ARENA_PUSH(&run->scratch, callers, graph->function);
    }
}

static void find_illegal_functions(CallSurvey *survey) {
    GraphList graphs = {0};
    model_list_graphs(survey->run->model, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        if (graphs.items[i]->function)
            survey_body(survey, graphs.items[i]);
    VECTOR_FREE(survey->run->context, &graphs);
    while (survey->marks.count > 0) {
        const FunctionList *callers =
            map_get(&survey->callers, survey->marks.items[--survey->marks.count]);
        for (size_t i = 0; callers && i < callers->count; i++)
            mark_illegal(survey, callers->items[i]);
    }
}

static void list_calls(const Graph *graph, NodeList *calls) {
    FOR_EACH_NODE (node, graph) {
        if (node->function)
            VECTOR_PUSH(graph->model->context, calls, node);
        FOR_EACH_SUBGRAPH (subgraph, node)
            list_calls(subgraph, calls);
    }
}

static void inline_call(Run *run, Node *call, NodeList *calls) {
    ArenaMark mark = arena_mark(&run->scratch);
    uint32_t nodes_before = run->model->node_count;
    NodeList copies = {0};
    run->added = &copies;
    pass_inline_functions.visit(run, &builtin_inline_functions, call);
    run->added = NULL;
    vm_allow_values(run->vm, run->model->node_count - nodes_before);
    for (size_t i = 0; i < copies.count; i++) {
        if (copies.items[i]->function)
            VECTOR_PUSH(run->context, calls, copies.items[i]);
        FOR_EACH_SUBGRAPH (subgraph, copies.items[i])
            list_calls(subgraph, calls);
    }
    VECTOR_FREE(run->context, &copies);
    arena_rewind(&run->scratch, mark);
}

bool inline_illegal_calls(Run *run, bool for_bodies) {
    if (run->model->functions.count == 0)
        return false;
    size_t before = run->firing_count;
    ArenaMark mark = arena_mark(&run->scratch);
    CallSurvey survey = {run, .callers.arena = &run->scratch, .illegal.arena = &run->scratch};
    NodeList calls = {0};
    if (for_bodies)
        find_illegal_functions(&survey);
    list_calls(run->model->graph, &calls);
    bool is_measured = false;
    for (size_t i = 0; i < calls.count && !run_is_stopped(run); i++) {
        Node *call = calls.items[i];
        if (call->removed ||
            (!map_get(&survey.illegal, call->function) && vm_is_legal(run->vm, call)))
            continue;
        if (!is_measured)
            pass_inline_functions.sweep(run, &builtin_inline_functions);
        is_measured = true;
        inline_call(run, call, &calls);
    }
    VECTOR_FREE(run->context, &calls);
    if (run->firing_count > before || survey.illegal.count > 0)
        run_drop_uncalled_functions(run);
    arena_rewind(&run->scratch, mark);
    return run->firing_count > before;
}
