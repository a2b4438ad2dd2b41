/* Running a `test` block's rules on its model, and checking what it expects. */
#include "graph/edit.h"
#include "tools/explain/explain.h"
#include "tools/show/printer.h"
#include "tools/tests.h"
#include "vm/test_clauses.h"

#include <inttypes.h>
#include <string.h>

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
    IllegalityList illegal;
} TestRun;

/* A constant stands for its contents, since a rewrite may remove it or merge it with another. */
static void bind_sources(TestRun *run) {
    Graph *graph = run->model->graph;
    for (size_t i = 0; i < run->test->clauses.count; i++) {
        const Clause *clause = &run->test->clauses.items[i];
        if (clause->kind != CLAUSE_INPUT && clause->kind != CLAUSE_CONST)
            continue;
        const Variable *variable = clause->targets.items[0]->variable;
        Value *value = values_find(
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

static const char *describe_result(const TestRun *run, Ops *ops) {
    Text text = {.context = run->context};
    text_add(&text, "the result is ");
    printer_add_nested_inputs(printer_new(&text, ops, run->rules->program, false),
                              run->model->graph->results);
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

RewriteOptions test_options(const Decl *test) {
    return (RewriteOptions){
        .rules = &test->test.rules,
        .settings = test->test.settings.items,
        .setting_count = test->test.settings.count,
        .target = {.decl = test->test.target, .is_stand_in = !test->test.target},
        .fold_limit = DEFAULT_FOLD_LIMIT,
        .stop_after = SIZE_MAX,
    };
}

void test_rewrite(Run *run) {
    run_phases(run);
    run_downgrade(run);
}

/* Runs the test again, to see what stops the rules that never fire. */
static void explain_rules(const TestRun *run) {
    const DeclList *rules = &run->test->test.rules;
    Model *model = test_build(run->context, run->rules, run->test, run->opset);
    RewriteOptions options = test_options(run->test);
    const Explanation *explanations = explain_attach(&options, run->rules, model, rules);
    run_phases(run_new(run->rules, model, &options));
    explanations_add_notes(run->findings, explanations, rules->count,
                           run->first_fired ? 1 : MOST_CAUSES_SHOWN);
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

static void check_legal(TestRun *run, Run *rewrite, const Clause *expect) {
    if (run->illegal.count > 0)
        findings_add(run->findings, SEVERITY_ERROR, expect->span,
                     describe_result(run, run_ops(rewrite)), "%s: the target can't run the result",
                     title_of(run));
    for (size_t i = 0; i < run->illegal.count; i++)
        findings_add(run->findings, SEVERITY_NOTE, run->illegal.items[i].span,
                     run->illegal.items[i].help, "%s", run->illegal.items[i].message);
}

static void check_expectation(TestRun *run, Run *rewrite) {
    const Clause *expect = expect_clause(run->test);
    size_t output_count = run->model->graph->results->input_count;
    if (run->test->test.expects_legal) {
        check_legal(run, rewrite, expect);
    } else if (expect->values.count == 0) {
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
    RewriteOptions options = test_options(run->test);
    options.on_firing = note_firing;
    options.data = run;
    options.observer = run->coverage ? coverage_observer(run->coverage) : NULL;
    Run *rewrite = run_new(run->rules, run->model, &options);
    test_rewrite(rewrite);
    run->illegal = run->test->test.expects_legal ? run_audit(rewrite) : (IllegalityList){0};
    run_finish(rewrite);
    check_expectation(run, rewrite);
}

/* Runs a test at each of its opsets, up to the first where it fails. */
static bool test_passes(TestRun run) {
    Findings *findings = run.findings;
    size_t before = findings->list.count;
    for (size_t i = 0; i < test_opset_count(run.test) && findings->list.count == before; i++) {
        const char *failure = NULL;
        run.opset = test_opset(run.test, i);
        run.first_fired = NULL;
        if (try_apart(findings->arena, &run.context, run_test, &run, &failure) == STATUS_MEMORY)
            context_out_of_memory(findings->arena->context);
        if (failure)
            findings_add(findings, SEVERITY_ERROR, run.test->name_span, NULL,
                         "this test stops on an error:\n%s", failure);
    }
    return findings->list.count == before;
}

/* The rules of the requested packs, and then their tests. */
static DeclList list_rules_and_tests(Arena *arena, const Program *program) {
    DeclList decls = {0};
    for (size_t i = 0; i < program->rules.count; i++)
        if (program->rules.items[i]->file->pack->requested)
            ARENA_PUSH(arena, &decls, program->rules.items[i]);
    for (size_t i = 0; i < program->tests.count; i++)
        ARENA_PUSH(arena, &decls, program->tests.items[i]);
    return decls;
}

void tests_run(Arena *arena, const RuleSet *rules, StringList globs, bool with_coverage,
               rwc_test_result *result) {
    DeclList chosen = decls_choose(arena, list_rules_and_tests(arena, rules->program), globs, true);
    DeclList to_cover = {0};
    Findings findings = {.arena = arena};
    TestRun run = {.rules = rules,
                   .coverage = with_coverage ? coverage_new(arena) : NULL,
                   .findings = &findings};
    for (size_t i = 0; i < chosen.count; i++) {
        if (chosen.items[i]->kind != DECL_TEST) {
            ARENA_PUSH(arena, &to_cover, chosen.items[i]);
            continue;
        }
        run.test = chosen.items[i];
        rwc_test_run *outcome = NEW(arena, rwc_test_run);
        *outcome = (rwc_test_run){result_declaration(arena, run.test), test_passes(run)};
        RESULT_ADD(arena, result->tests, result->test_count, outcome);
        result->failed += !outcome->passed;
    }
    size_t before = findings.list.count;
    if (with_coverage)
        coverage_list_gaps(run.coverage, &to_cover, &findings);
    result->gaps = findings.list.count - before;
    for (size_t i = 0; i < findings.list.count; i++)
        RESULT_ADD(arena, result->diagnostics, result->diagnostic_count,
                   result_diagnostic(arena, &findings.list.items[i]));
}
