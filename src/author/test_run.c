/* Running a `test` block's rules on its model, and checking what it expects. */
#include "author/tests.h"
#include "graph/edit.h"
#include "vm/fragments.h"

#include <inttypes.h>
#include <string.h>

/* How much of a result is spelled out in a message. */
#define DEEPEST_SHOWN 6
#define LONGEST_SHOWN 600
#define MOST_ELEMENTS_SHOWN 8

typedef struct TestRun {
    Context *context;
    const Decl *test;
    Model *model;
    Term *variables;
    const Decl *first_fired;
} TestRun;

static Value *find_named(const ValueList *values, const char *name) {
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i]->name && strcmp(values->items[i]->name, name) == 0)
            return values->items[i];
    return NULL;
}

/* A constant stands for its contents, since a rewrite may remove it or merge it with another. */
static void bind_sources(TestRun *run) {
    Graph *graph = run->model->graph;
    for (size_t i = 0; i < run->test->clauses.count; i++) {
        const Clause *clause = &run->test->clauses.items[i];
        if (clause->kind != CLAUSE_INPUT && clause->kind != CLAUSE_CONST)
            continue;
        const Variable *variable = clause->targets.items[0]->variable;
        Value *value = find_named(
            clause->kind == CLAUSE_INPUT ? &graph->inputs : &graph->initializers, variable->name);
        if (value && value->constant) {
            value = staged_constant(&run->model->arena, graph, tensor_retain(value->constant));
            value->name = variable->name;
        }
        run->variables[variable->slot] = term_tensor(value);
    }
}

static void note_firing(void *data, const Firing *firing) {
    TestRun *run = data;
    if (!run->first_fired)
        run->first_fired = firing->rule;
}

static void print_constant(Text *text, const Tensor *tensor) {
    Term items[MOST_ELEMENTS_SHOWN];
    for (size_t i = 0; i < tensor->count; i++)
        items[i] = term_element(tensor, i);
    term_print(text, tensor->rank == 0 ? items[0] : term_list(items, tensor->count));
}

static void print_attr(Text *text, const Attr *attr) {
    Term items[MOST_ELEMENTS_SHOWN];
    text_add_printable(text, bytes_of(attr->name));
    text_add(text, "=");
    bool is_list = attr->kind == ATTR_INTS || attr->kind == ATTR_FLOATS;
    for (size_t i = 0; is_list && !attr->reference && i < attr->count && i < MOST_ELEMENTS_SHOWN;
         i++)
        items[i] = attr->kind == ATTR_INTS ? term_int(attr->ints[i])
                                           : term_float(attr->floats[i], DTYPE_FLOAT);
    if (attr->reference || (is_list && attr->count > MOST_ELEMENTS_SHOWN))
        text_add(text, "_");
    else if (is_list)
        term_print(text, term_list(items, attr->count));
    else if (attr->kind == ATTR_INT || attr->kind == ATTR_FLOAT)
        term_print(text,
                   attr->kind == ATTR_INT ? term_int(attr->i) : term_float(attr->f, DTYPE_FLOAT));
    else
        term_print(text, attr->kind == ATTR_STRING ? term_string(attr->s) : term_unknown());
}

static void print_value(Text *text, Ops *ops, const Value *value, int depth) {
    const Tensor *tensor = value ? value->constant : NULL;
    if (!value || depth > DEEPEST_SHOWN || text->size > LONGEST_SHOWN) {
        text_add(text, value ? "_" : "none");
    } else if (tensor && tensor->dtype && tensor->rank <= 1 &&
               tensor->count <= MOST_ELEMENTS_SHOWN) {
        print_constant(text, tensor);
    } else if (tensor) {
        text_add(text, "const ");
        type_print(text, &value->type);
    } else if (!value->producer) {
        text_add_printable(text, bytes_of(value->name ? value->name : "_"));
    } else {
        const Node *view = ops_view(ops, value->producer);
        const Node *node = view ? view : value->producer;
        text_add_printable(text, bytes_of(node->op_type));
        text_add(text, "(");
        for (size_t i = 0; i < node->input_count && text->size <= LONGEST_SHOWN; i++) {
            text_add(text, i ? ", " : "");
            print_value(text, ops, node_input(node, i), depth + 1);
        }
        for (size_t i = 0; i < node->attr_count; i++) {
            text_add(text, i || node->input_count ? ", " : "");
            print_attr(text, &node->attrs[i]);
        }
        text_add(text, ")");
    }
}

static const char *describe_result(const TestRun *run, Ops *ops) {
    Text text = {.context = run->context};
    const Node *results = run->model->graph->results;
    text_add(&text, "the result is ");
    for (size_t i = 0; i < results->input_count && text.size <= LONGEST_SHOWN; i++) {
        text_add(&text, i ? ", " : "");
        print_value(&text, ops, node_input(results, i), 0);
    }
    return text_string(&text);
}

static const Clause *expect_clause(const Decl *test) {
    const Clause *clause = test->clauses.items;
    while (clause->kind != CLAUSE_EXPECT)
        clause++;
    return clause;
}

void test_run(Context *context, const RuleSet *rules, const Decl *test, int64_t opset,
              const Observer *observer) {
    TestRun run = {
        .context = context, .test = test, .model = test_build(context, rules, test, opset)};
    run.variables = NEW_ARRAY(&run.model->arena, Term, test->slot_count);
    bind_sources(&run);
    RewriteOptions options = {
        .rules = &test->test.rules,
        .fold_limit = DEFAULT_FOLD_LIMIT,
        .stop_after = SIZE_MAX,
        .on_firing = note_firing,
        .data = &run,
        .observer = observer,
    };
    Run *rewrite = run_new(rules, run.model, &options);
    run_phases(rewrite);
    run_finish(rewrite);
    vm_observe(run_vm(rewrite), NULL);

    const Clause *expect = expect_clause(test);
    const char *where = test->test.opsets.count > 1
                            ? arena_printf(&run.model->arena, " at opset %" PRId64, opset)
                            : "";
    size_t output_count = run.model->graph->results->input_count;
    if (expect->values.count == 0 && run.first_fired)
        test_fail(context, expect->span, describe_result(&run, run_ops(rewrite)),
                  "test \"%s\" fails%s: '%s' fires", test->name, where, run.first_fired->name);
    if (expect->values.count > 0 && expect->values.count != output_count)
        test_fail(context, expect->span, NULL,
                  "test \"%s\" expects %zu outputs of a model that has %zu", test->name,
                  expect->values.count, output_count);
    if (expect->values.count > 0 && !vm_expect(run_vm(rewrite), test, expect, run.variables))
        test_fail(context, expect->span, describe_result(&run, run_ops(rewrite)),
                  "test \"%s\" fails%s: %s", test->name, where,
                  run.first_fired ? "the result does not match" : "no rule fires");
}
