/* `--intermediate`: running both models with their inner tensors as outputs, to find where a
 * difference starts. Tensors are paired by name, in the main graphs.
 *
 * Two right models may differ in a tensor and agree again after it, as when a factor has moved. So
 * the search goes upstream from the outputs that differ, and stops at each tensor that agrees. */
#include "tools/compare/reference.h"

#include "graph/describe.h"

/* About how much of each model's tensors is held at once. Each batch takes a run of both. */
#define BATCH_BYTES 0x1p28
#define SHOWN_SOURCES 4

typedef struct TensorPair {
    const Value *values[2];
    bool is_compared;
    rwc_difference difference;
} TensorPair;

typedef struct TensorSearch {
    Comparison *comparison;
    Arena *arena; /* The result's. */
    ComparedModel models[2];
    const DifferingRun *differing;
    VECTOR(TensorPair) pairs; /* In the order of the first model's nodes. */
    TensorPair **pair_of;     /* By the id of the first model's value. */
    const char *problem;      /* Why some batch did not run, or NULL. */
} TensorSearch;

/* One tensor of a type that runtime/server.c can't pass would fail its whole batch. */
static bool can_be_fetched(const Value *value) {
    DType dtype = type_innermost_dtype(&value->type);
    return dtype == DTYPE_UNKNOWN || dtype == DTYPE_STRING ||
           (dtype_is_real(dtype) && dtype <= DTYPE_FLOAT4E2M1);
}

static const char *second_name(const CompareOptions *options, const char *name) {
    for (size_t i = 0; i < options->renamed.count; i++)
        if (names_equal(options->renamed.items[i].first, name))
            return options->renamed.items[i].second;
    return name;
}

static void pair_tensors(TensorSearch *search) {
    Comparison *comparison = search->comparison;
    Arena *arena = &comparison->arena;
    ValueList values = {0};
    Map by_name = {.arena = arena};
    const Model *second = search->models[1].model;
    graph_list_values(second->graph, &values);
    for (size_t i = 0; i < values.count; i++)
        if (!values.items[i]->is_input && values.items[i]->name)
            map_put_text(arena->context, &by_name, values.items[i]->name, values.items[i]);
    VECTOR_FREE(second->context, &values);

    const Model *first = search->models[0].model;
    FOR_EACH_NODE (node, first->graph) {
        for (size_t i = 0; i < node->output_count; i++) {
            const Value *value = node->outputs[i];
            const Value *twin =
                value ? map_get_text(&by_name, second_name(comparison->options, value->name))
                      : NULL;
            if (twin && can_be_fetched(value) && can_be_fetched(twin))
                ARENA_PUSH(arena, &search->pairs, (TensorPair){.values = {value, twin}});
        }
    }
    search->pair_of = NEW_ARRAY(arena, TensorPair *, first->value_count);
    for (size_t i = 0; i < search->pairs.count; i++)
        search->pair_of[search->pairs.items[i].values[0]->id] = &search->pairs.items[i];
}

static void drop_extra_outputs(void *model) {
    ((Model *)model)->extra_outputs = (StringList){0};
}

/* Runs one of the models, and maps the names of its outputs, and of the pairs', to their Datums. */
static bool fetch(TensorSearch *search, int side, const TensorPair *pairs, size_t count,
                  Map *fetched) {
    Comparison *comparison = search->comparison;
    Arena *arena = &comparison->arena;
    const ReferenceRun *run = search->differing->run;
    ComparedModel compared = search->models[side];
    bool optimized = side == 1 && search->differing->optimized;
    Cleanup *cleanup = context_defer(comparison->context, drop_extra_outputs, compared.model);
    for (size_t i = 0; i < count; i++)
        if (pairs[i].values[side]->output_count == 0)
            ARENA_PUSH(arena, &compared.model->extra_outputs, pairs[i].values[side]->name);
    compared.file = NULL;
    bool loaded = comparison_load(comparison, compared, optimized);
    context_release(comparison->context, cleanup);

    Data inputs = side == 0 ? run->inputs : counterpart_inputs(comparison, compared.model, run);
    Data outputs;
    if (!loaded || !comparison_run(comparison, optimized, &inputs, &outputs)) {
        search->problem = arena_printf(search->arena, "%s does not give them: %s", compared.label,
                                       runtime_problem(comparison->runtime));
        return false;
    }
    for (size_t i = 0; i < outputs.count; i++)
        map_put_text(arena->context, fetched, outputs.items[i].name, &outputs.items[i]);
    return true;
}

static void compare_batch(TensorSearch *search, TensorPair *pairs, size_t count) {
    Comparison *comparison = search->comparison;
    ArenaMark mark = arena_mark(&comparison->arena);
    Map first = {.arena = &comparison->arena};
    Map second = {.arena = &comparison->arena};
    bool ran = fetch(search, 0, pairs, count, &first) && fetch(search, 1, pairs, count, &second);
    for (TensorPair *pair = pairs; ran && pair < pairs + count; pair++) {
        const Datum *wanted = map_get_text(&first, pair->values[0]->name);
        const Datum *found = map_get_text(&second, pair->values[1]->name);
        pair->is_compared = wanted && found;
        if (pair->is_compared)
            pair->difference = difference_of_intermediate(search->arena, comparison,
                                                          search->differing->run, wanted, found);
    }
    arena_rewind(&comparison->arena, mark);
}

static void compare_pairs(TensorSearch *search) {
    const double *bytes = footprint_estimate(&search->comparison->arena, search->models[0].model,
                                             &search->differing->run->inputs);
    for (size_t start = 0, end = 0; start < search->pairs.count; start = end) {
        for (double held = 0; end < search->pairs.count && held < BATCH_BYTES; end++)
            held += bytes[search->pairs.items[end].values[0]->id];
        compare_batch(search, search->pairs.items + start, end - start);
    }
}

static const TensorPair *compared_pair(const TensorSearch *search, const Value *value) {
    const TensorPair *pair = search->pair_of[value->id];
    return pair && pair->is_compared ? pair : NULL;
}

/* Marks, by id, all that the marked values of the first model are computed from, up to tensors that
 * agree. Nodes are in order, so one pass backwards does it. */
static void mark_upstream(const TensorSearch *search, bool *marked) {
    const Model *model = search->models[0].model;
    ValueList reads = {0};
    for (const Node *node = model->graph->last; node; node = node->previous) {
        bool is_suspect = false;
        for (size_t i = 0; i < node->output_count; i++) {
            const Value *value = node->outputs[i];
            const TensorPair *pair = value ? compared_pair(search, value) : NULL;
            is_suspect |= value && marked[value->id] && (!pair || pair->difference.differs);
        }
        reads.count = 0;
        if (is_suspect)
            node_list_reads(node, &reads);
        for (size_t i = 0; i < reads.count; i++)
            marked[reads.items[i]->id] = true;
    }
    VECTOR_FREE(model->context, &reads);
}

static bool *new_marks(const TensorSearch *search) {
    return NEW_ARRAY(&search->comparison->arena, bool, search->models[0].model->value_count);
}

/* With no `marked`, among all pairs. */
static const TensorPair *first_differing(const TensorSearch *search, const bool *marked) {
    for (size_t i = 0; i < search->pairs.count; i++) {
        const TensorPair *pair = &search->pairs.items[i];
        if (pair->difference.differs && (!marked || marked[pair->values[0]->id]))
            return pair;
    }
    return NULL;
}

/* The first tensor whose difference goes on to an output, or NULL. */
static const TensorPair *find_origin(const TensorSearch *search) {
    const DifferingRun *differing = search->differing;
    const Node *results = search->models[0].model->graph->results;
    bool *marked = new_marks(search);
    for (size_t i = 0; i < differing->run->outputs.count && i < results->input_count; i++)
        marked[node_input(results, i)->id] |= differing->outputs[i];
    mark_upstream(search, marked);
    return first_differing(search, marked);
}

static void print_producers(const TensorSearch *search, const TensorPair *pair, Text *report) {
    for (int side = 0; side < 2; side++) {
        text_printf(report, "    in %s, it ", search->models[side].label);
        const Node *producer = pair->values[side]->producer;
        text_add(report, producer ? "comes from " : "is an initializer");
        if (producer)
            node_describe(report, producer);
        text_add(report, "\n");
    }
}

/* The search pairs only what nodes compute, so a changed weight shows in its reader. */
static void print_changed_constants(const TensorPair *origin, Text *report) {
    const Node *first = origin->values[0]->producer;
    const Node *second = origin->values[1]->producer;
    if (!second || !names_equal(first->op_type, second->op_type))
        return;
    for (size_t i = 0; i < first->input_count; i++) {
        const Value *value = node_input(first, i);
        const Value *twin = node_input(second, i);
        if (!value || !twin || !value->constant || !twin->constant ||
            !names_equal(value->name, twin->name) || tensor_equal(value->constant, twin->constant))
            continue;
        text_add(report, "    both read the constant ");
        text_add_quoted(report, bytes_of(value->name));
        text_add(report, ", which differs\n");
    }
}

/* The fault lies between these and the tensor. */
static void print_sources(const TensorSearch *search, const TensorPair *origin, Text *report) {
    bool *marked = new_marks(search);
    marked[origin->values[0]->id] = true;
    mark_upstream(search, marked);
    size_t shown = 0;
    for (const TensorPair *pair = origin; pair > search->pairs.items && shown < SHOWN_SOURCES;) {
        const Value *value = (--pair)->values[0];
        if (!marked[value->id] || !pair->is_compared || pair->difference.differs || value->constant)
            continue;
        text_add(report,
                 shown++ == 0 ? "The nearest tensors that it is computed from agree:\n" : "");
        text_printf(report, "%s\n", pair->difference.text);
    }
}

static void print_findings(const TensorSearch *search, const TensorPair *origin,
                           const rwc_intermediate *found, Text *report) {
    const TensorPair *earliest = first_differing(search, NULL);
    text_printf(report, "In run %zu%s, %zu of %zu tensor%s that both models name differ%s.\n",
                found->input_set, found->optimized ? " with optimizations on" : "",
                found->differing, found->compared, plural(found->compared),
                found->differing == 1 ? "s" : "");
    if (search->problem)
        text_printf(report, "%zu more could not be compared, since %s\n",
                    search->pairs.count - found->compared, search->problem);
    if (origin) {
        text_printf(report, "The first tensor that differs:\n%s\n", origin->difference.text);
        print_producers(search, origin, report);
        print_changed_constants(origin, report);
        print_sources(search, origin, report);
    }
    if (earliest && earliest != origin) {
        text_printf(report, "%s, though later ones agree again:\n%s\n",
                    origin ? "An earlier tensor differs too" : "The first tensor that differs",
                    earliest->difference.text);
        print_producers(search, earliest, report);
    }
    if (!origin && found->optimized && !search->problem)
        text_add(report, "The difference goes once they are outputs, which ONNX Runtime can't fuse "
                         "away. So it comes from the runtime's optimizations.\n");
}

const rwc_intermediate *intermediate_find(Comparison *comparison, ComparedModel second,
                                          const DifferingRun *differing, Arena *arena,
                                          Text *report) {
    TensorSearch search = {comparison, arena, {comparison->first, second}, .differing = differing};
    pair_tensors(&search);
    compare_pairs(&search);
    rwc_intermediate found = {.input_set = (size_t)(differing->run - comparison->runs.items) + 1,
                              .optimized = differing->optimized};
    for (size_t i = 0; i < search.pairs.count; i++) {
        found.compared += search.pairs.items[i].is_compared;
        found.differing += search.pairs.items[i].difference.differs;
    }
    const TensorPair *origin = find_origin(&search);
    const TensorPair *named = origin ? origin : first_differing(&search, NULL);
    if (named) {
        const Node *twin = named->values[1]->producer;
        found.tensor = arena_copy(arena, &named->difference, sizeof named->difference);
        found.reaches_output = origin != NULL;
        found.first_node = result_node(arena, named->values[0]->producer);
        found.second_node = twin ? result_node(arena, twin) : NULL;
    }
    print_findings(&search, origin, &found, report);
    return arena_copy(arena, &found, sizeof found);
}
