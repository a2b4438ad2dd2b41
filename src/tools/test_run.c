/* Running a `test` block's rules on its model, and checking what it expects. */
#include "graph/edit.h"
#include "tools/explain/explain.h"
#include "tools/tests.h"
#include "vm/fragments.h"

#include <inttypes.h>
#include <string.h>

/* How much of a result is spelled out in a message. */
#define DEEPEST_SHOWN 6
#define LONGEST_SHOWN 600
#define MOST_ELEMENTS_SHOWN 8
#define MOST_CAUSES_SHOWN 3
/* In a test of more rules than this, it is no news that some never fire. */
#define FEW_RULES 4

typedef struct TestRun {
    Context *context;
    const RuleSet *rules;
    const Decl *test;
    int64_t opset;
    Coverage *coverage;
    Findings *findings;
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
    if (run->coverage)
        coverage_note_firing(run->coverage, firing->rule);
}

static void print_constant(Text *text, const Tensor *tensor) {
    Term items[MOST_ELEMENTS_SHOWN] = {0};
    for (size_t i = 0; i < tensor->count; i++)
        items[i] = term_element(tensor, i);
    term_print(text, tensor->rank == 0 ? items[0] : term_list(items, tensor->count));
}

static void print_attr(Text *text, const Attr *attr) {
    Term items[MOST_ELEMENTS_SHOWN] = {0};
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

static const char *title_of(const TestRun *run) {
    Text title = {.context = run->context};
    text_add(&title, "test ");
    text_add_quoted(&title, bytes_of(run->test->name));
    text_add(&title, " fails");
    if (run->test->test.opsets.count > 1)
        text_printf(&title, " at opset %" PRId64, run->opset);
    return text_string(&title);
}

static RewriteOptions options_for(const Decl *test) {
    return (RewriteOptions){
        .rules = &test->test.rules,
        .settings = test->test.settings.items,
        .setting_count = test->test.settings.count,
        .fold_limit = DEFAULT_FOLD_LIMIT,
        .stop_after = SIZE_MAX,
    };
}

/* Runs the test again, to see what stops the rules that never fire. */
static void explain_rules(const TestRun *run) {
    const DeclList *rules = &run->test->test.rules;
    Model *model = test_build(run->context, run->rules, run->test, run->opset);
    explanations_add_notes(run->findings,
                           explain_run(run->rules, model, options_for(run->test), rules),
                           rules->count, run->first_fired ? 1 : MOST_CAUSES_SHOWN);
}

static void check_patterns(TestRun *run, Run *rewrite, const Clause *expect) {
    Recorder *recorder = recorder_new(&run->model->arena, run_ops(rewrite));
    vm_observe(run_vm(rewrite), recorder_start(recorder));
    if (vm_expect(run_vm(rewrite), run->test, expect, run->variables))
        return;
    findings_add(run->findings, SEVERITY_ERROR, expect->span,
                 describe_result(run, run_ops(rewrite)), "%s: %s", title_of(run),
                 run->first_fired ? "the result does not match" : "no rule fires");
    Cause cause;
    if (run->first_fired && recorder_cause(recorder, &cause))
        cause_add_note(run->findings, "", &cause);
    if (!run->first_fired || run->test->test.rules.count <= FEW_RULES)
        explain_rules(run);
}

static void check_expectation(TestRun *run, Run *rewrite) {
    const Clause *expect = expect_clause(run->test);
    size_t output_count = run->model->graph->results->input_count;
    if (expect->values.count == 0) {
        if (run->first_fired)
            findings_add(run->findings, SEVERITY_ERROR, expect->span,
                         describe_result(run, run_ops(rewrite)), "%s: '%s' fires", title_of(run),
                         run->first_fired->name);
    } else if (expect->values.count != output_count) {
        findings_add(run->findings, SEVERITY_ERROR, expect->span, NULL,
                     "%s: it expects %zu outputs of a model that has %zu", title_of(run),
                     expect->values.count, output_count);
    } else {
        check_patterns(run, rewrite, expect);
    }
}

static void run_test(void *data) {
    TestRun *run = data;
    run->model = test_build(run->context, run->rules, run->test, run->opset);
    run->variables = NEW_ARRAY(&run->model->arena, Term, run->test->slot_count);
    bind_sources(run);
    RewriteOptions options = options_for(run->test);
    options.on_firing = note_firing;
    options.data = run;
    options.observer = run->coverage ? coverage_observer(run->coverage) : NULL;
    Run *rewrite = run_new(run->rules, run->model, &options);
    run_phases(rewrite);
    run_finish(rewrite);
    check_expectation(run, rewrite);
}

static void free_context(void *context) {
    context_free(*(Context **)context);
}

static void run_apart(TestRun run) {
    Findings *findings = run.findings;
    Context *outer = findings->arena->context;
    Context **inner = NEW(findings->arena, Context *);
    Cleanup *cleanup = context_defer(outer, free_context, (void *)inner);
    run.context = *inner = context_new(NULL);
    if (!run.context)
        context_out_of_memory(outer);
    Status status = context_try(run.context, run_test, &run);
    if (status == STATUS_MEMORY)
        context_out_of_memory(outer);
    if (status != STATUS_OK)
        findings_add_failure(findings, run.test, context_message(run.context));
    context_release(outer, cleanup);
}

bool test_passes(const RuleSet *rules, const Decl *test, Coverage *coverage, Findings *findings) {
    size_t before = findings->list.count;
    TestRun run = {.rules = rules, .test = test, .coverage = coverage, .findings = findings};
    size_t opset_count = test->test.opsets.count;
    for (size_t i = 0; (i == 0 || i < opset_count) && findings->list.count == before; i++) {
        run.opset = opset_count ? test->test.opsets.items[i] : TEST_DEFAULT_OPSET;
        run_apart(run);
    }
    return findings->list.count == before;
}
