/* Finding the tensors that an option names, or saying what the user may have meant. */
#include "rewrite/interface/boundary.h"

#include "base/suggest.h"

enum { MOST_LISTED = 8 };

static const char *const nouns[] = {[AMONG_TENSORS] = "tensor",
                                    [AMONG_INPUTS] = "input",
                                    [AMONG_OUTPUTS] = "output",
                                    [AMONG_ENDS] = "input or output"};

static void add_outputs(Model *model, Among among, ValueList *values) {
    Map listed = {0};
    const Node *results = model->graph->results;
    for (size_t i = 0; i < results->input_count; i++) {
        Value *value = node_input(results, i);
        if (map_get(&listed, value) || (among == AMONG_ENDS && value->is_input))
            continue;
        map_put(model->context, &listed, value, value);
        VECTOR_PUSH(model->context, values, value);
    }
    map_free(model->context, &listed);
}

/* On the heap. */
static ValueList list_candidates(Model *model, Among among) {
    const Graph *graph = model->graph;
    ValueList values = {0};
    if (among == AMONG_TENSORS)
        graph_list_values(graph, &values);
    for (size_t i = 0; (among == AMONG_INPUTS || among == AMONG_ENDS) && i < graph->inputs.count;
         i++)
        VECTOR_PUSH(model->context, &values, graph->inputs.items[i]);
    if (among == AMONG_OUTPUTS || among == AMONG_ENDS)
        add_outputs(model, among, &values);
    return values;
}

static bool matches(const char *glob, const char *name) {
    return name && *name && glob_matches(bytes_of(glob), bytes_of(name));
}

/* Only the matches of the highest grade count. */
static int grade(const Value *value, Among among, const char *glob) {
    if (!matches(glob, value->name))
        return 0;
    if (names_equal(glob, value->name))
        return 3;
    bool is_usual = among == AMONG_TENSORS ? value->producer && !value->constant : !value->initial;
    return is_usual ? 2 : 1;
}

ValueList lookup_values(Model *model, Among among, const char *glob) {
    ValueList candidates = list_candidates(model, among);
    ValueList found = {0};
    int best = 1;
    for (size_t i = 0; i < candidates.count; i++) {
        int own = grade(candidates.items[i], among, glob);
        if (own > best)
            found.count = 0;
        if (own >= best) {
            best = own;
            ARENA_PUSH(&model->arena, &found, candidates.items[i]);
        }
    }
    VECTOR_FREE(model->context, &candidates);
    return found;
}

static bool add_node_help(Text *text, Model *model, const char *glob) {
    FOR_EACH_NODE (node, model->graph) {
        const Value *result = node_first_output(node);
        if (matches(glob, node->name) && result && result->name) {
            text_printf(text, "; that names a node, so did you mean its result '%s'?",
                        arena_printable(&model->arena, result->name));
            return true;
        }
    }
    return false;
}

static bool add_inner_help(Text *text, Model *model, const char *glob) {
    ValueList values = {0};
    model_list_values(model, &values);
    for (size_t i = 0; i < values.count; i++) {
        if (values.items[i]->graph != model->graph && matches(glob, values.items[i]->name)) {
            text_printf(text, " in the main graph; '%s' lies inside a %s",
                        arena_printable(&model->arena, values.items[i]->name),
                        values.items[i]->graph->function ? "function" : "subgraph");
            return true;
        }
    }
    return false;
}

static void add_near_names(Text *text, Model *model, Among among, const char *glob) {
    ValueList candidates = list_candidates(model, among);
    Suggestion suggestion = {.word = bytes_of(glob)};
    for (size_t i = 0; i < candidates.count; i++) {
        /* The right name may be the last of many thousands. */
        suggestion.tried = 0;
        if (candidates.items[i]->name)
            suggest(&suggestion, candidates.items[i]->name);
    }
    if (suggestion.best) {
        text_printf(text, "; did you mean '%s'?", arena_printable(&model->arena, suggestion.best));
    } else if (among == AMONG_TENSORS) {
        text_add(text, "; 'rwc show' prints the model with its names");
    } else {
        for (size_t i = 0; i < candidates.count && i < MOST_LISTED; i++)
            text_printf(text, "%s'%s'", i ? ", " : "; the model has ",
                        arena_printable(&model->arena, candidates.items[i]->name));
        text_add(text, candidates.count > MOST_LISTED ? ", ..." : "");
    }
}

ValueList lookup_or_fail(Model *model, Among among, const char *glob, const char *flag) {
    ValueList found = lookup_values(model, among, glob);
    if (found.count > 0)
        return found;
    Text text = {.context = model->context};
    text_printf(&text, "--%s: no %s matches '%s'", flag, nouns[among],
                arena_printable(&model->arena, glob));
    if (among != AMONG_TENSORS ||
        !(add_node_help(&text, model, glob) || add_inner_help(&text, model, glob)))
        add_near_names(&text, model, among, glob);
    context_fail(model->context, STATUS_USAGE, "%s", text_string(&text));
}
