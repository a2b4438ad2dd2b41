/* Listing the matches of a query, as text or as JSON. */
#include "tools/find/find.h"

#include "api/json.h"
#include "check/bindings.h"
#include "graph/describe.h"
#include "ops/infer/infer.h"
#include "rewrite/rewrite.h"
#include "syntax/limits.h"
#include "tools/explain/words.h"
#include "tools/roots.h"

#include <math.h>

typedef struct Finder {
    Text *text;
    Model *model;
    FindFormat format;
    VariableList variables;
    size_t count;
    NodeList nodes; /* Of the current match, each once. */
    Text spelling;
} Finder;

static void list_nodes(Finder *finder, const Match *match) {
    uint32_t visit = model_new_visit(finder->model);
    finder->nodes.count = 0;
    for (size_t i = 0; i < match->node_count; i++) {
        Node *node = match->nodes[i].node;
        if (node->visit != visit)
            ARENA_PUSH(&finder->model->arena, &finder->nodes, node);
        node->visit = visit;
    }
}

static void print_match(const Finder *finder, const Match *match) {
    Text *text = finder->text;
    for (size_t i = 0; i < finder->nodes.count; i++) {
        text_add(text, i ? ", " : "");
        node_describe_briefly(text, finder->nodes.items[i]);
    }
    if (finder->nodes.count == 0)
        term_print(text, term_tensor(match->root));
    graph_describe_place(text, match->root->graph);
    text_add(text, "\n");
    for (size_t i = 0; i < finder->variables.count; i++) {
        const Variable *variable = finder->variables.items[i];
        text_printf(text, "  %s is ", variable->name);
        term_describe(text, match->variables[variable->slot]);
        text_add(text, "\n");
    }
}

/* JSON is written piece by piece, since nothing may fail while one of Jansson's values is held. */
static void add_spelling(Finder *finder) {
    text_add_json(finder->text, name_to_json(text_string(&finder->spelling)));
    text_clear(&finder->spelling);
}

static void add_tensor(Finder *finder, const Value *value) {
    text_add(finder->text, "{\"name\": ");
    text_add_json(finder->text, name_to_json(value->name));
    text_add(finder->text, ", \"type\": ");
    type_print(&finder->spelling, &value->type);
    add_spelling(finder);
    text_printf(finder->text, ", \"constant\": %s}", value->constant ? "true" : "false");
}

static void add_term(Finder *finder, Term term, int depth) {
    Text *text = finder->text;
    if (term.kind == TERM_TENSOR) {
        add_tensor(finder, term.value);
    } else if (term.kind == TERM_LIST && depth < MAX_NESTING) {
        text_add(text, "[");
        for (size_t i = 0; i < term.count; i++) {
            text_add(text, i ? ", " : "");
            add_term(finder, term.items[i], depth + 1);
        }
        text_add(text, "]");
    } else if (term.kind == TERM_NONE) {
        text_add(text, "null");
    } else if (term_is_integer(term) || (term.kind == TERM_FLOAT && isfinite(term.real))) {
        term_print(text, term);
    } else {
        if (term.kind == TERM_STRING)
            text_add_bytes(&finder->spelling, term_text(term));
        else
            term_describe(&finder->spelling, term);
        add_spelling(finder);
    }
}

static json_t *node_to_json(const Node *node) {
    return json_pack("{so so so}", "name", name_to_json(node->name), "domain",
                     name_to_json(node->domain), "op_type", name_to_json(node->op_type));
}

static void add_json_match(Finder *finder, const Match *match) {
    Text *text = finder->text;
    const Graph *graph = match->root->graph;
    text_add(text, finder->count ? ",\n    {\"value\": " : "\n    {\"value\": ");
    text_add_json(text, name_to_json(match->root->name));
    text_add(text, ", \"owner\": ");
    text_add_json(text, graph->owner ? node_to_json(graph->owner) : json_null());
    text_add(text, ", \"function\": ");
    text_add_json(text, name_to_json(graph->function ? graph->function->name : NULL));
    text_add(text, ", \"nodes\": [");
    for (size_t i = 0; i < finder->nodes.count; i++) {
        text_add(text, i ? ", " : "");
        text_add_json(text, node_to_json(finder->nodes.items[i]));
    }
    text_add(text, "], \"bindings\": {");
    for (size_t i = 0; i < finder->variables.count; i++) {
        const Variable *variable = finder->variables.items[i];
        text_add(text, i ? ", " : "");
        text_add_json(text, name_to_json(variable->name));
        text_add(text, ": ");
        add_term(finder, match->variables[variable->slot], 0);
    }
    text_add(text, "}}");
}

static Verdict on_match(void *data, const Match *match) {
    Finder *finder = data;
    list_nodes(finder, match);
    if (finder->format == FIND_TEXT)
        print_match(finder, match);
    else if (finder->format == FIND_JSON)
        add_json_match(finder, match);
    finder->count++;
    return VERDICT_ACCEPT;
}

/* No rule may match a call of a model-local function, but a search may. */
static void link_calls(const Ops *ops, const ValueList *values) {
    for (size_t i = 0; i < values->count; i++) {
        Node *node = values->items[i]->producer;
        if (node && node->function)
            node->op = ops->declared.find(ops->declared.data, node->domain, node->op_type, 0);
    }
}

void find_matches(Text *text, const RuleSet *rules, const Code *query, Model *model,
                  FindFormat format) {
    Finder finder = {.text = text,
                     .model = model,
                     .format = format,
                     .variables = decl_list_bindings(&model->arena, query->decl),
                     .spelling = {.context = model->context}};
    Vm *vm = vm_new(rules, model, NULL, 0);
    vm_set_fold_limit(vm, DEFAULT_FOLD_LIMIT);
    infer_model(vm_ops(vm));
    ValueList values = {0};
    model_list_values(model, &values);
    link_calls(vm_ops(vm), &values);
    if (format == FIND_JSON)
        text_add(text, "{\n  \"version\": 1,\n  \"matches\": [");
    for (size_t i = 0; i < values.count; i++)
        if (is_worth_trying(query, values.items[i]))
            vm_match(vm, query, values.items[i], on_match, &finder);
    if (format == FIND_JSON)
        text_add(text, "\n  ]\n}\n");
    else if (format == FIND_COUNT)
        text_printf(text, "%zu\n", finder.count);
    else
        text_printf(text, "%zu match%s\n", finder.count, finder.count == 1 ? "" : "es");
    VECTOR_FREE(model->context, &values);
}
