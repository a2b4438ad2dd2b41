/* Listing the matches of a query, as structs or as JSON. */
#include "tools/find/find.h"

#include "base/json.h"
#include "check/bindings.h"
#include "compile/compiler.h"
#include "graph/describe.h"
#include "ops/infer/infer.h"
#include "rewrite/rewrite.h"
#include "syntax/limits.h"
#include "tools/explain/wording.h"

#include <math.h>

typedef struct Finder {
    Arena *arena;
    rwc_find_result *result;
    Model *model;
    rwc_find_form form;
    VariableList variables;
    NodeList nodes; /* Of the current match, each once. */
    JsonWriter json;
    Text spelling; /* Of one description or JSON value. */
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

static const rwc_binding *describe_binding(Finder *finder, const char *variable, Term term) {
    term_describe(&finder->spelling, term);
    rwc_binding binding = {
        result_string(finder->arena, variable),
        result_string(finder->arena, term.kind == TERM_TENSOR ? term.value->name : NULL),
        result_text(finder->arena, &finder->spelling)};
    return arena_copy(finder->arena, &binding, sizeof binding);
}

static const rwc_match *describe_match(Finder *finder, const Match *match) {
    Arena *arena = finder->arena;
    Text *text = &finder->spelling;
    const Graph *graph = match->root->graph;
    rwc_match found = {.value = result_string(arena, match->root->name),
                       .owner = graph->owner ? result_node(arena, graph->owner) : NULL,
                       .function =
                           result_string(arena, graph->function ? graph->function->name : NULL)};
    for (size_t i = 0; i < finder->nodes.count; i++) {
        RESULT_ADD(arena, found.nodes, found.node_count,
                   result_node(arena, finder->nodes.items[i]));
        text_add(text, i ? ", " : "");
        node_describe_briefly(text, finder->nodes.items[i]);
    }
    if (finder->nodes.count == 0)
        term_print(text, term_tensor(match->root));
    graph_describe_place(text, graph);
    found.text = result_text(arena, text);
    for (size_t i = 0; i < finder->variables.count; i++) {
        const Variable *variable = finder->variables.items[i];
        RESULT_ADD(arena, found.bindings, found.binding_count,
                   describe_binding(finder, variable->name, match->variables[variable->slot]));
    }
    return arena_copy(arena, &found, sizeof found);
}

static void add_tensor(Finder *finder, const char *key, const Value *value) {
    JsonWriter *json = &finder->json;
    type_print(&finder->spelling, &value->type);
    json_begin_object(json, key);
    json_add_string(json, "name", value->name);
    json_add_string(json, "type", text_string(&finder->spelling));
    json_add_bool(json, "constant", value->constant);
    json_end_object(json);
}

static void add_term(Finder *finder, const char *key, Term term, int depth) {
    JsonWriter *json = &finder->json;
    Text *spelling = &finder->spelling;
    text_clear(spelling);
    if (term.kind == TERM_TENSOR) {
        add_tensor(finder, key, term.value);
    } else if (term.kind == TERM_LIST && depth < MAX_NESTING) {
        json_begin_array(json, key);
        for (size_t i = 0; i < term.count; i++)
            add_term(finder, NULL, term.items[i], depth + 1);
        json_end_array(json);
    } else if (term.kind == TERM_NONE) {
        json_add_literal(json, key, "null");
    } else if (term_is_integer(term) || (term.kind == TERM_FLOAT && isfinite(term.real))) {
        term_print(spelling, term);
        json_add_literal(json, key, text_string(spelling));
    } else {
        if (term.kind == TERM_STRING)
            text_add_bytes(spelling, term_text(term));
        else
            term_describe(spelling, term);
        json_add_string(json, key, text_string(spelling));
    }
}

static void add_node(JsonWriter *json, const char *key, const Node *node) {
    json_begin_object(json, key);
    json_add_string(json, "name", node->name);
    json_add_string(json, "domain", node->domain);
    json_add_string(json, "op_type", node->op_type);
    json_end_object(json);
}

static void add_json_match(Finder *finder, const Match *match) {
    JsonWriter *json = &finder->json;
    const Graph *graph = match->root->graph;
    json_begin_object(json, NULL);
    json_add_string(json, "value", match->root->name);
    if (graph->owner)
        add_node(json, "owner", graph->owner);
    else
        json_add_literal(json, "owner", "null");
    json_add_string(json, "function", graph->function ? graph->function->name : NULL);
    json_begin_array(json, "nodes");
    for (size_t i = 0; i < finder->nodes.count; i++)
        add_node(json, NULL, finder->nodes.items[i]);
    json_end_array(json);
    json_begin_object(json, "bindings");
    for (size_t i = 0; i < finder->variables.count; i++) {
        const Variable *variable = finder->variables.items[i];
        add_term(finder, variable->name, match->variables[variable->slot], 0);
    }
    json_end_object(json);
    json_end_object(json);
}

static Verdict on_match(void *data, const Match *match) {
    Finder *finder = data;
    list_nodes(finder, match);
    rwc_find_result *result = finder->result;
    if (finder->form == RWC_FIND_JSON)
        add_json_match(finder, match);
    if (finder->form == RWC_FIND_MATCHES)
        RESULT_ADD(finder->arena, result->matches, result->match_count,
                   describe_match(finder, match));
    else
        result->match_count++;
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

void find_matches(Arena *arena, const RuleSet *rules, const Decl *query, Model *model,
                  rwc_find_form form, rwc_find_result *result) {
    const Code *code = compile_rule(&model->arena, query);
    if (!code)
        context_fail(model->context, STATUS_RULES,
                     "the pattern compiles to more than %d instructions", MAX_INSTRUCTIONS);
    Text json = {.context = arena->context};
    Finder finder = {.arena = arena,
                     .result = result,
                     .model = model,
                     .form = form,
                     .variables = decl_list_bindings(&model->arena, query),
                     .json = {.text = &json},
                     .spelling = {.context = arena->context}};
    Vm *vm = vm_new(rules, model, NULL, 0);
    vm_set_fold_limit(vm, DEFAULT_FOLD_LIMIT);
    infer_model(vm_ops(vm));
    ValueList values = {0};
    model_list_values(model, &values);
    link_calls(vm_ops(vm), &values);
    json_begin_object(&finder.json, NULL);
    json_add_unsigned(&finder.json, "version", 1);
    json_begin_array(&finder.json, "matches");
    for (size_t i = 0; i < values.count; i++)
        if (is_worth_trying(code, values.items[i]))
            vm_match(vm, code, values.items[i], on_match, &finder);
    json_end_array(&finder.json);
    json_end_object(&finder.json);
    result->json = form == RWC_FIND_JSON ? text_string(&json) : NULL;
    VECTOR_FREE(model->context, &values);
}
