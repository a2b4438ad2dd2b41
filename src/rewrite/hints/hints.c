/* The list of hints, and those that need no probing. */
#include "rewrite/hints/hints.h"

#include "rewrite/passes/folding.h"
#include "rewrite/passes/unrolling.h"
#include "rewrite/rounding/rounding.h"

/* Every model with an open size would gain a little from fixing it. That is worth saying only when
 * one node in so many computes sizes. */
#define NODES_PER_SIZE_NODE 4
#define MAX_HINTED_DIMS 8

/* What a walk over the model finds. */
typedef struct Survey {
    Run *run;
    size_t unroll_limit;
    bool has_call;
    size_t node_count;
    size_t size_node_count;
    StringList dims;
    Map seen_dims; /* By expression. */
} Survey;

static bool note_dim_name(const Symbol *symbol, const void *data) {
    Survey *survey = (Survey *)data;
    Model *model = survey->run->model;
    const char *name = dim_input_name(&model->arena, dim_of_symbol(model->dims, symbol));
    for (size_t i = 0; name && i < survey->dims.count; i++)
        name = names_equal(name, survey->dims.items[i]) ? NULL : name;
    if (name && survey->dims.count <= MAX_HINTED_DIMS)
        ARENA_PUSH(&model->arena, &survey->dims, name);
    return false;
}

/* Counts a node whose result follows from the sizes of the inputs alone. */
static void survey_sizes(Survey *survey, const Node *node) {
    const Value *output = node->output_count == 1 ? node->outputs[0] : NULL;
    if (!output || !output->type.contents || node->kept || !op_is_standard(node->op))
        return;
    const Dim *items = output->type.contents;
    int count = type_small_count(&output->type);
    for (int i = 0; i < count; i++)
        if (!dim_is_from_inputs(items[i]))
            return;
    survey->size_node_count++;
    for (int i = 0; i < count; i++) {
        if (dim_is_number(items[i]) || map_get(&survey->seen_dims, items[i].expr))
            continue;
        map_put(survey->run->context, &survey->seen_dims, items[i].expr, survey);
        dim_mentions(items[i], note_dim_name, survey);
    }
}

static void survey_graph(Survey *survey, const Graph *graph) {
    FOR_EACH_NODE (node, graph) {
        size_t unroll_limit =
            node->op == OP_Loop || node->op == OP_Scan ? unroll_needed_limit(survey->run, node) : 0;
        survey->unroll_limit =
            unroll_limit > survey->unroll_limit ? unroll_limit : survey->unroll_limit;
        survey->has_call = survey->has_call || call_can_be_inlined(node);
        survey->node_count++;
        survey_sizes(survey, node);
        if (graph->model->has_subgraphs)
            FOR_EACH_SUBGRAPH (subgraph, node)
                survey_graph(survey, subgraph);
    }
}

/* The limit under which all that were too large would fold, if one is sure to. */
static size_t needed_fold_limit(Run *run) {
    size_t limit = 0;
    Node *cheapest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < run->unfolded.count; i++) {
        Node *node = run->unfolded.items[i];
        size_t needed = node->removed ? 0 : fold_needed_limit(run, node);
        limit = needed > limit ? needed : limit;
        if (needed > 0 && needed < least) {
            least = needed;
            cheapest = node;
        }
    }
    size_t given = run->options.fold_limit;
    run->options.fold_limit = limit;
    bool is_sure = cheapest && fold_would_succeed(run, cheapest);
    run->options.fold_limit = given;
    return is_sure ? limit : 0;
}

static void add_hint(Run *run, HintList *hints, Hint hint) {
    if (hint.rule)
        ARENA_PUSH(&run->model->arena, hints, hint);
}

static void add_hints_of_passes(Run *run, HintList *hints, const Decl *folding) {
    Survey survey = {.run = run, .seen_dims.arena = &run->scratch};
    survey_graph(&survey, run->model->graph);
    size_t fold_limit = needed_fold_limit(run);
    if (survey.has_call)
        add_hint(run, hints,
                 (Hint){"inline-functions", "rules should see across calls",
                        .rule = &builtin_inline_functions});
    if (fold_limit > 0)
        add_hint(run, hints,
                 (Hint){"fold-limit", "the file may grow", folding, .value = fold_limit});
    if (survey.unroll_limit > 0)
        add_hint(run, hints,
                 (Hint){"unroll-limit", "the model may gain nodes",
                        run_enabled_pass(run, PASS_UNROLL_LOOPS), .value = survey.unroll_limit});
    if (survey.dims.count > 0 && survey.dims.count <= MAX_HINTED_DIMS &&
        survey.size_node_count * NODES_PER_SIZE_NODE >= survey.node_count)
        add_hint(run, hints, (Hint){"dim", "those sizes never vary", folding, .keys = survey.dims});
}

HintList run_find_hints(Run *run) {
    HintList hints = {0};
    if (run_is_stopped(run) || run->options.tracker || run->options.rules->count == 0)
        return hints;
    ArenaMark mark = arena_mark(&run->scratch);
    Prober prober = {.run = run, .folding = run_enabled_pass(run, PASS_FOLD_CONSTANTS)};
    add_hints_of_passes(run, &hints, prober.folding);
    add_hint(run, &hints,
             (Hint){"freeze-initializers", "callers never override an initializer",
                    .rule = probe_frozen_initializers(&prober)});
    add_hint(run, &hints,
             (Hint){"same-dims", "input axes with one name always have one size",
                    .rule = probe_same_dims(&prober)});
    add_hint(run, &hints,
             (Hint){"allow-rounding", "last bits may change where the model magnifies them",
                    .rule = probe_allowed_rounding(&prober)});
    if (prober.has_rules)
        worklist_free(&prober.rules);
    rounding_free(run);
    arena_rewind(&run->scratch, mark);
    return hints;
}
