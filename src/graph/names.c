/* Settles names. Each graph claims the names of all of its values before its subgraphs do, so an
 * inner name never hides an outer one, wherever the outer one is defined. */
#include "graph/names.h"

#include <string.h>

struct Names {
    StringList reserved;
};

typedef struct Namer {
    Model *model;
    Arena scratch;
    Table scope;     /* The values in sight, by name. */
    ValueList stack; /* The values of the graphs that are open, innermost last. */
    Table taken;     /* The hash of every name in the model. A collision only costs a suffix. */
    Map suffixes;    /* The last one tried on each stem. */
    bool knows_taken;
} Namer;

void model_reserve_name(Model *model, const char *name) {
    if (!model->names)
        model->names = NEW(&model->arena, struct Names);
    ARENA_PUSH(&model->arena, &model->names->reserved, arena_strdup(&model->arena, name));
}

static bool is_blank(const char *name) {
    return !name || !*name;
}

static uint64_t hash_name(const char *name) {
    return hash_bytes(name, strlen(name), 0);
}

/* False if it was taken already. */
static bool take(Namer *namer, const char *name) {
    if (is_blank(name))
        return false;
    uint64_t hash = hash_name(name);
    if (table_find(&namer->taken, hash, NULL, NULL))
        return false;
    table_add(namer->model->context, &namer->taken, hash, namer);
    return true;
}

/* Most runs need no new name, so this waits for the first. */
static void learn_taken_names(Namer *namer) {
    Model *model = namer->model;
    for (size_t i = 0; model->names && i < model->names->reserved.count; i++)
        take(namer, model->names->reserved.items[i]);
    GraphList graphs = {0};
    ValueList values = {0};
    model_list_graphs(model, &graphs);
    table_reserve(model->context, &namer->taken, namer->stack.count + model->graph->node_count);
    for (size_t i = 0; i < graphs.count; i++) {
        values.count = 0;
        graph_list_values(graphs.items[i], &values);
        for (size_t k = 0; k < values.count; k++)
            take(namer, values.items[k]->name);
        FOR_EACH_NODE (node, graphs.items[i])
            take(namer, node->name);
    }
    VECTOR_FREE(model->context, &values);
    VECTOR_FREE(model->context, &graphs);
    namer->knows_taken = true;
}

/* The stem itself if it is free, or else the first free one of stem_1, stem_2 and so on. */
static const char *unique_name(Namer *namer, const char *stem) {
    if (!namer->knows_taken)
        learn_taken_names(namer);
    if (take(namer, stem))
        return arena_strdup(&namer->model->arena, stem);
    size_t *suffix = map_get_text(&namer->suffixes, stem);
    if (!suffix) {
        suffix = NEW(&namer->scratch, size_t);
        map_put_text(namer->model->context, &namer->suffixes, arena_strdup(&namer->scratch, stem),
                     suffix);
    }
    ArenaMark mark = arena_mark(&namer->scratch);
    const char *name = NULL;
    do {
        arena_rewind(&namer->scratch, mark);
        name = arena_printf(&namer->scratch, "%s_%zu", stem, ++*suffix);
    } while (!take(namer, name));
    return arena_strdup(&namer->model->arena, name);
}

static const char *node_stem(const Node *node) {
    return is_blank(node->name) ? node->op_type : node->name;
}

/* Every new value comes through here, and printf would take longer than all the rest. */
static const char *joined(Namer *namer, const char *first, const char *second) {
    size_t size = strlen(first);
    char *name = NEW_ARRAY(&namer->scratch, char, size + strlen(second) + 1);
    memcpy(name, first, size + 1);
    memcpy(name + size, second, strlen(second) + 1);
    return name;
}

static const char *value_stem(Namer *namer, const Value *value) {
    if (!is_blank(value->name))
        return value->name;
    if (value->producer)
        return joined(namer, node_stem(value->producer), "_output");
    if (value->is_input)
        return "input";
    if (!value->uses || node_is_results(value->uses->node))
        return "constant";
    return joined(namer, node_stem(value->uses->node), "_constant");
}

static void rename_value(Namer *namer, Value *value) {
    value->name = unique_name(namer, value_stem(namer, value));
}

/* How strong a value's hold on its name is. */
static int hold(const Value *value) {
    if (value->graph == value->graph->model->graph && (value->is_input || value->output_count > 0))
        return 2;
    return value->pinned;
}

static bool is_read_within(const Value *value, const Graph *graph) {
    FOR_EACH_USE (use, value)
        if (node_within(use->node, graph))
            return true;
    return false;
}

/* Whether `value` takes the name from `holder`, of the same graph or an enclosing one. */
static bool displaces(const Value *value, const Value *holder) {
    if (hold(value) != hold(holder))
        return hold(value) > hold(holder);
    return value->graph == holder->graph && value->id < holder->id;
}

/* A pinned value may go on hiding an outer one, as it did in the file, while that does no harm. */
static bool may_hide(const Value *value, const Value *holder) {
    return value->pinned && !value->producer && hold(holder) > 0 && value->graph != holder->graph &&
           !is_read_within(holder, value->graph);
}

static bool value_has_name(const void *item, const void *name) {
    return strcmp(((const Value *)item)->name, name) == 0;
}

static void claim_name(Namer *namer, Value *value) {
    if (is_blank(value->name)) {
        rename_value(namer, value);
        return;
    }
    uint64_t hash = hash_name(value->name);
    Value *holder = table_find(&namer->scope, hash, value_has_name, value->name);
    if (holder && may_hide(value, holder))
        return;
    if (holder && !displaces(value, holder)) {
        rename_value(namer, value);
        return;
    }
    if (holder) {
        table_remove(&namer->scope, hash, holder);
        rename_value(namer, holder);
    }
    table_add(namer->model->context, &namer->scope, hash, value);
}

/* Node names clash only within one graph. The older node keeps its name. */
static void settle_node_names(Namer *namer, Graph *graph) {
    Context *context = namer->model->context;
    Map holders = {0};
    FOR_EACH_NODE (node, graph) {
        if (is_blank(node->name))
            continue;
        Node *holder = map_get_text(&holders, node->name);
        bool wins = !holder || (node->kept != holder->kept ? node->kept : node->id < holder->id);
        if (wins)
            map_put_text(context, &holders, node->name, node);
        if (holder)
            (wins ? holder : node)->name = unique_name(namer, node->name);
    }
    map_free(context, &holders);
}

static void settle_graph(Namer *namer, Graph *graph) {
    settle_node_names(namer, graph);
    size_t start = namer->stack.count;
    graph_list_values(graph, &namer->stack);
    table_reserve(namer->model->context, &namer->scope, namer->stack.count);
    for (size_t i = start; i < namer->stack.count; i++)
        claim_name(namer, namer->stack.items[i]);
    FOR_EACH_NODE (node, graph)
        FOR_EACH_SUBGRAPH (subgraph, node)
            settle_graph(namer, subgraph);
    for (size_t i = start; graph->owner && i < namer->stack.count; i++)
        table_remove(&namer->scope, hash_name(namer->stack.items[i]->name), namer->stack.items[i]);
    namer->stack.count = start;
}

/* The main graph and each function's body see nothing of one another. */
static void settle_root(Namer *namer, Graph *graph) {
    settle_graph(namer, graph);
    table_free(namer->model->context, &namer->scope);
    namer->scope = (Table){0};
}

void model_settle_names(Model *model) {
    Namer namer = {.model = model, .scratch = {.context = model->context}};
    settle_root(&namer, model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.items[i]->removed)
            settle_root(&namer, model->functions.items[i]->body);
    VECTOR_FREE(model->context, &namer.stack);
    table_free(model->context, &namer.taken);
    map_free(model->context, &namer.suffixes);
    arena_free(&namer.scratch);
}
