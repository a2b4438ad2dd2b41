/* tools.h as an embedder sees it. tests/tools/run_onnx_runtime.c has the tools that run models. */
#include "allocation_sweep.h"
#include "api/api.h"
#include "tools/tests.h"
#include "unit.h"

#include <math.h>

static const char pack[] =
    "param most = 3\n"
    "## Cancels two negations.\n"
    "rule twice exact match Neg(Neg(x)) where rank(x) <= most replace Identity(x)\n"
    "test \"fires\" input x: float[2] output Neg(Neg(x)) expect Identity(x)\n"
    "test \"wrong\" input x: float[2] output Relu(Neg(Neg(x)) * 2) expect unchanged\n"
    "rule never match Abs(Abs(x)) replace Abs(x)\n";
static const char models[] = "rule unused match Abs(Abs(x)) replace Abs(x)\n"
                             "test \"m\" input x: float[N], big: float[1, 1, 1, 1]\n"
                             "let a = Neg(x) named \"first\" let y = Neg(a) named \"second\"\n"
                             "output y, Neg(Neg(big)) expect unchanged\n";

static rwc_sources *sources_of(const Allocator *allocator, const char *text, bool lint) {
    rwc_sources *sources = sources_new_with(allocator);
    rwc_sources_add_text(sources, "acme.rw", text, strlen(text));
    rwc_sources_set_lint(sources, lint);
    return sources;
}

static rwc_rules *compile(rwc_sources *sources, rwc_error **error) {
    rwc_rules *rules = rwc_compile(sources, error);
    rwc_sources_free(sources);
    return rules;
}

static rwc_rules *acme(void) {
    return compile(sources_of(NULL, pack, true), NULL);
}

static Bytes sample(Context *context) {
    rwc_rules *rules = compile(sources_of(NULL, models, true), NULL);
    ck_assert_ptr_nonnull(rules);
    const RuleSet *set = rules->stages.items[0];
    Bytes bytes = onnx_write_memory(
        test_build(context, set, set->program->tests.items[0], TEST_DEFAULT_OPSET));
    rules_retain(rules, context);
    rwc_rules_free(rules);
    return bytes;
}

static rwc_model *read_sample(Context *context) {
    Bytes bytes = sample(context);
    return rwc_model_read_memory(bytes.data, bytes.size, NULL, NULL);
}

static void assert_refused(const void *result, rwc_error **error, rwc_status status,
                           const char *part) {
    ck_assert_ptr_null(result);
    ck_assert_int_eq(rwc_error_status(*error), status);
    ASSERT_CONTAINS(rwc_error_message(*error), part);
    rwc_error_free(*error);
}

/* Here and below, the result is read after all that it came from is freed. */
TEST(test_gives_each_outcome_and_gap) {
    rwc_rules *rules = acme();
    rwc_test_result *result = rwc_test(rules, NULL, true, NULL);
    rwc_rules_free(rules);
    ck_assert_uint_eq(result->test_count, 2);
    ck_assert_uint_eq(result->failed, 1);
    ck_assert(result->tests[0]->passed && !result->tests[1]->passed);
    ck_assert_str_eq(result->tests[1]->test->name, "wrong");
    ck_assert_uint_eq(result->tests[1]->test->line, 5);
    ck_assert_str_eq(result->diagnostics[0]->help, "the result is Relu(Mul(Identity(x), 2))");
    ck_assert_uint_eq(result->gaps, 2);
    ck_assert_uint_eq(result->diagnostics[result->diagnostic_count - 1]->line, 6);
    rwc_result_free(result);
}

TEST(list_gives_declarations) {
    rwc_rules *rules = acme();
    rwc_pack_list *list = rwc_list(rules, NULL);
    rwc_rules_free(rules);
    const rwc_pack *last = list->packs[list->pack_count - 1];
    ck_assert(last->requested && last->runs && !list->packs[0]->requested);
    ck_assert_uint_eq(last->declaration_count, 3);
    ck_assert_str_eq(last->declarations[0]->value, "3");
    const rwc_declaration *rule = last->declarations[1];
    ck_assert_int_eq(rule->kind, RWC_DECLARATION_RULE);
    ck_assert_str_eq(rule->file, "acme.rw");
    ck_assert(rule->line == 3 && rule->column == 6 && rule->modifier_count == 1);
    ck_assert_str_eq(rule->modifiers[0], "exact");
    ASSERT_CONTAINS(rule->doc, "Cancels");
    rwc_result_free(list);
}

TEST(format_gives_text_or_diagnostics) {
    /* The text need not be terminated. */
    rwc_formatted *result = rwc_format("a.rw", "define a=1)", 10, NULL);
    ck_assert_str_eq(result->text, "define a = 1\n");
    ck_assert(result->difference->column == 9 && result->diagnostic_count == 0);
    rwc_result_free(result);
    result = rwc_format("a.rw", "define a=1)", 11, NULL);
    ck_assert(!result->text && !result->difference && result->diagnostic_count == 1);
    ck_assert_str_eq(result->diagnostics[0]->file, "a.rw");
    rwc_result_free(result);
    result = rwc_format("a.rw", NULL, 0, NULL);
    ck_assert(!*result->text && !result->difference);
    rwc_result_free(result);
    rwc_error *error = NULL;
    assert_refused(rwc_format_file("absent.rw", true, &error), &error, RWC_ERROR_FILE, "absent.rw");
}

TEST(explain_gives_firings_and_causes) {
    rwc_rules *rules = acme();
    rwc_model *model = read_sample(context);
    rwc_explain_result *result = rwc_explain(rules, "*", model, NULL, NULL);
    rwc_model_free(model);
    rwc_rules_free(rules);
    ck_assert_uint_eq(result->rule_count, 2);
    const rwc_explanation *twice = result->rules[0];
    ck_assert_uint_eq(twice->firing_count, 1);
    ASSERT_CONTAINS(twice->firings[0], "second");
    const rwc_cause *cause = twice->causes[0];
    ck_assert(cause->is_near && cause->place_count == 1 && cause->note->line == 3);
    ck_assert_str_eq(cause->flag, "--set most=VALUE");
    ASSERT_CONTAINS(cause->misses[0]->detail, "`rank(x)` is 4");
    ASSERT_CONTAINS(result->rules[1]->absence, "Abs");
    rwc_result_free(result);
}

TEST(find_gives_nodes_and_bindings) {
    rwc_sources *sources = sources_of(NULL, pack, false);
    rwc_model *model = read_sample(context);
    rwc_error *error = NULL;
    ck_assert_ptr_null(rwc_find(sources, "Ngg(v)", model, RWC_FIND_MATCHES, NULL));
    ck_assert_ptr_null(rwc_find(sources, "Ngg(v)", model, RWC_FIND_MATCHES, &error));
    ck_assert_uint_eq(rwc_error_diagnostic(error, 0)->column, 1);
    rwc_error_free(error);
    rwc_find_result *result = rwc_find(sources, "Neg(Neg(v))", model, RWC_FIND_MATCHES, NULL);
    rwc_model_free(model);
    rwc_sources_free(sources);
    ck_assert_uint_eq(result->match_count, 2);
    const rwc_match *match = result->matches[0];
    ck_assert_str_eq(match->value, "y");
    ck_assert(match->node_count == 2 && match->binding_count == 1 && !match->owner);
    ck_assert_str_eq(match->nodes[1]->name, "first");
    ck_assert_str_eq(match->bindings[0]->variable, "v");
    ck_assert_str_eq(match->bindings[0]->value, "x");
    rwc_result_free(result);
}

TEST(diff_gives_changes_of_a_model_that_was_rewritten_in_memory) {
    rwc_rules *rules = acme();
    rwc_model *before = read_sample(context);
    rwc_model *after = read_sample(context);
    rwc_diff_result *same = rwc_diff(rules, before, before, NULL, NULL);
    rwc_report *report = rwc_apply(rules, after, NULL, NULL);
    rwc_diff_result *result = rwc_diff(rules, before, after, NULL, NULL);
    rwc_report_free(report);
    rwc_model_free(before);
    rwc_model_free(after);
    rwc_rules_free(rules);
    ck_assert(same->same && !*same->text && !same->dot);
    ck_assert(!result->same && result->change_count == 1);
    const rwc_change *change = result->changes[0];
    ck_assert_str_eq(change->before, "match   t1 = Neg(x)\nmatch   y = Neg(t1)\n");
    ck_assert_str_eq(change->after, "replace y with Identity(x)\n");
    ck_assert_str_eq(change->places[0]->value, "y");
    ck_assert_str_eq(change->places[0]->removed[0]->name, "first");
    ck_assert_str_eq(change->places[0]->added[0]->op_type, "Identity");
    rwc_result_free(same);
    rwc_result_free(result);
}

TEST(looking_at_a_model_does_not_change_its_rewrite) {
    rwc_sources *sources = sources_of(NULL, pack, true);
    rwc_rules *rules = rwc_compile(sources, NULL);
    rwc_model *both[] = {read_sample(context), read_sample(context)};
    rwc_listing *listing = rwc_show(rules, both[0], RWC_SHOW_PATTERNS, "second", 0, NULL);
    ASSERT_CONTAINS(listing->text, "y = Neg(a)");
    rwc_result_free(listing);
    rwc_result_free(rwc_find(sources, "Neg(v)", both[0], RWC_FIND_COUNT, NULL));
    rwc_options *options = rwc_options_new();
    rwc_options_add_dim(options, "N", 5);
    Bytes written[2];
    for (size_t i = 0; i < 2; i++) {
        rwc_report_free(rwc_apply(rules, both[i], options, NULL));
        written[i].data = rwc_model_write_memory(both[i], &written[i].size, NULL);
        ck_assert_ptr_nonnull(written[i].data);
    }
    ck_assert(bytes_equal(written[0], written[1]));
    rwc_model_free(both[0]);
    rwc_model_free(both[1]);
    rwc_options_free(options);
    rwc_rules_free(rules);
    rwc_sources_free(sources);
}

TEST(unsuitable_arguments_are_refused) {
    rwc_error *error = NULL;
    rwc_sources *sources = rwc_sources_new();
    rwc_sources_add(sources, "default");
    rwc_rules *plain = rwc_compile(sources, NULL);
    rwc_sources_then(sources);
    rwc_sources_add(sources, "default");
    rwc_sources_set_lint(sources, true);
    rwc_rules *staged = compile(sources, NULL);
    rwc_model *model = read_sample(context);
    assert_refused(rwc_test(plain, NULL, false, &error), &error, RWC_ERROR_USAGE, "set_lint");
    assert_refused(rwc_list(plain, &error), &error, RWC_ERROR_USAGE, "keep_syntax");
    assert_refused(rwc_verify(staged, NULL, NULL, &error), &error, RWC_ERROR_USAGE, "one stage");
    assert_refused(rwc_explain(staged, "nope", model, NULL, &error), &error, RWC_ERROR_USAGE,
                   "nope");
    assert_refused(rwc_compare(model, model, NULL, NULL, NULL, &error), &error, RWC_ERROR_USAGE,
                   "different");
    rwc_model *other = read_sample(context);
    rwc_compare_settings settings = {.atol = &(double){NAN}};
    assert_refused(rwc_compare(model, other, NULL, NULL, &settings, &error), &error,
                   RWC_ERROR_USAGE, "sizeof");
    settings.size = sizeof settings;
    assert_refused(rwc_compare(model, other, NULL, NULL, &settings, &error), &error,
                   RWC_ERROR_USAGE, "atol");
    rwc_model_free(other);
    rwc_model_free(model);
    rwc_rules_free(staged);
    rwc_rules_free(plain);
}

static bool kept(void *result) {
    bool is_result = result != NULL;
    rwc_result_free(result);
    return is_result;
}

static rwc_status run_every_tool(const Allocator *allocator, Bytes bytes) {
    rwc_error *error = NULL;
    rwc_sources *sources = sources_of(allocator, pack, true);
    rwc_rules *rules = rwc_compile(sources, &error);
    rwc_model *model = rules ? model_read_with(allocator, NULL, bytes, NULL, &error) : NULL;
    rwc_model *other = NULL;
    bool done =
        model && kept(rwc_list(rules, &error)) &&
        kept(format_with(allocator, "acme.rw", bytes_of(pack), false, &error)) &&
        kept(rwc_disassemble(rules, NULL, &error)) && kept(rwc_test(rules, NULL, true, &error)) &&
        kept(rwc_show(rules, model, RWC_SHOW_SUMMARY, NULL, 0, &error)) &&
        kept(rwc_find(sources, "Neg(v)", model, RWC_FIND_MATCHES, &error)) &&
        (other = model_read_with(allocator, NULL, bytes, NULL, &error)) &&
        kept(rwc_explain(rules, "*", model, NULL, &error)) &&
        kept(rwc_diff(rules, other, model,
                      &(rwc_diff_settings){sizeof(rwc_diff_settings), .dot = true}, &error));
    rwc_status status = done ? RWC_OK : rwc_error_status(error);
    rwc_error_free(error);
    rwc_model_free(other);
    rwc_model_free(model);
    rwc_rules_free(rules);
    rwc_sources_free(sources);
    return status;
}

TEST(any_allocation_may_fail) {
    refuse_each_allocation(run_every_tool, sample(context));
}
