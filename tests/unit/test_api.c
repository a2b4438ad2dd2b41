/* rwc.h as an embedder sees it: errors, lifetimes, and running out of memory anywhere. */
#include "allocation_sweep.h"
#include "api/api.h"
#include "graph/edit.h"
#include "onnx/onnx.h"
#include "os/path.h"
#include "unit.h"

static const char fusion[] = "domain acme = \"com.acme\" version 1\n"
                             "param mode = \"slow\"\n"
                             "op acme::Keep(x, mode: string) means Identity(x)\n"
                             "rule keep match Neg(Neg(x)) replace acme::Keep(x, mode=mode)\n";

static Value *add_neg(Graph *graph, Value *input, const char *name) {
    Node *node = node_new(graph, "", "Neg", 1, 1);
    node_set_input(node, 0, input);
    node_set_output(node, 0, value_new(graph, name));
    node_place_after(node, graph->last);
    return node->outputs[0];
}

/* y = Neg(Neg(x)) */
static Bytes sample(Context *context) {
    Model *model = model_new(context);
    model->ir_version = 8;
    graph_import(model->graph, "", 18);
    Value *x = graph_add_input(model->graph, "x");
    Value *y = add_neg(model->graph, add_neg(model->graph, x, "a"), "y");
    graph_set_outputs(model->graph, &y, 1);
    return onnx_write_memory(model);
}

static rwc_rules *compile(const Allocator *allocator, const char *text, rwc_error **error) {
    rwc_sources *sources = sources_new_with(allocator);
    rwc_sources_add_text(sources, "acme.rw", text, strlen(text));
    rwc_rules *rules = rwc_compile(sources, error);
    rwc_sources_free(sources);
    return rules;
}

static bool holds(const void *data, size_t size, const char *text) {
    return data && bytes_contain((Bytes){data, size}, text);
}

TEST(diagnostics_come_one_by_one_and_as_text) {
    rwc_error *error = NULL;
    ck_assert_ptr_null(compile(NULL, "rule a\n  match Rleu(x)\n  replace x", &error));
    ck_assert_int_eq(rwc_error_status(error), RWC_ERROR_RULES);
    ASSERT_CONTAINS(rwc_error_message(error), "acme.rw:2:9: error: ");
    const rwc_diagnostic *first = rwc_error_diagnostic(error, 0);
    ck_assert_str_eq(first->file, "acme.rw");
    ck_assert(first->line == 2 && first->column == 9 && first->end_column == 13);
    ASSERT_CONTAINS(first->help, "Relu");
    ck_assert_ptr_null(rwc_error_diagnostic(error, 1));
    rwc_error_free(error);
    ck_assert_ptr_null(compile(NULL, "rule", NULL));
}

TEST(other_failures_have_their_own_status) {
    rwc_error *error = NULL;
    rwc_sources *sources = rwc_sources_new();
    ck_assert_ptr_null(rwc_compile(sources, &error));
    ck_assert_int_eq(rwc_error_status(error), RWC_ERROR_USAGE);
    rwc_sources_free(sources);
    rwc_error_free(error);
    ck_assert_ptr_null(rwc_model_read_memory(NULL, 0, NULL, &error));
    ck_assert_int_eq(rwc_error_status(error), RWC_ERROR_FILE);
    ck_assert_ptr_null(rwc_error_diagnostic(error, 0));
    rwc_error_free(error);
}

TEST(handles_may_be_freed_in_any_order) {
    Bytes bytes = sample(context);
    rwc_rules *rules = compile(NULL, fusion, NULL);
    rwc_model *model = rwc_model_read_memory(bytes.data, bytes.size, NULL, NULL);
    rwc_options *options = rwc_options_new();
    rwc_options_add_param(options, "mode", "quick");
    rwc_report *report = rwc_apply(rules, model, options, NULL);
    rwc_rules_free(rules);
    rwc_options_free(options);
    size_t size = 0;
    const void *result = rwc_model_write_memory(model, &size, NULL);
    ck_assert(holds(result, size, "Keep") && holds(result, size, "quick"));
    rwc_model_free(model);
    ck_assert_uint_eq(rwc_report_totals(report)->bytes_after, size);
    ck_assert_str_eq(rwc_report_firing(report, 0)->built[0]->op_type, "Keep");
    ASSERT_CONTAINS(rwc_report_json(report, NULL), "\"op_type\": \"Keep\"");
    rwc_report_free(report);
}

TEST(a_failed_rewrite_cannot_be_saved) {
    Bytes bytes = sample(context);
    rwc_rules *rules = compile(NULL, fusion, NULL);
    rwc_model *model = rwc_model_read_memory(bytes.data, bytes.size, NULL, NULL);
    rwc_options *options = rwc_options_new();
    rwc_options_add_expect(options, "keep=2");
    ck_assert_ptr_null(rwc_apply(rules, model, options, NULL));
    ck_assert_ptr_null(rwc_apply(rules, model, NULL, NULL));
    size_t size = 0;
    ck_assert_ptr_null(rwc_model_write_memory(model, &size, NULL));
    rwc_error *error = NULL;
    ck_assert(!rwc_model_write_file(model, PATH_NULL_DEVICE, NULL, &error));
    ASSERT_CONTAINS(rwc_error_message(error), "after a failed rewrite");
    rwc_error_free(error);
    rwc_options_free(options);
    rwc_model_free(model);
    rwc_rules_free(rules);
}

TEST(options_are_set_by_name) {
    Bytes bytes = sample(context);
    rwc_rules *rules = compile(NULL, fusion, NULL);
    rwc_model *model = rwc_model_read_memory(bytes.data, bytes.size, NULL, NULL);
    rwc_options *options = rwc_options_new();
    ck_assert(rwc_options_set(options, "set", "mode", "quick", NULL));
    ck_assert(rwc_options_set(options, "stop-after", NULL, "1", NULL));
    ck_assert(rwc_options_set(options, "expect", NULL, "keep=1", NULL));
    rwc_report *report = rwc_apply(rules, model, options, NULL);
    ck_assert(rwc_report_totals(report)->stopped);
    size_t size = 0;
    const void *result = rwc_model_write_memory(model, &size, NULL);
    ck_assert(holds(result, size, "quick"));
    ck_assert(rwc_options_set(options, "same-dims", NULL, "true", NULL) && options->same_dims);
    ck_assert(rwc_options_set(options, "same-dims", NULL, "false", NULL) && !options->same_dims);
    rwc_report_free(report);
    rwc_options_free(options);
    rwc_model_free(model);
    rwc_rules_free(rules);
}

TEST(a_wrong_option_is_refused_and_changes_nothing) {
    static const char *const cases[][4] = {
        {"fold_limit", NULL, "1", "no option matches 'fold_limit'; did you mean 'fold-limit'?"},
        {"same-dims", NULL, "yes", "same-dims is true or false, not 'yes'"},
        {"opset", NULL, "0", "opset takes a whole number from 1 to"},
        {"opset", NULL, "", "whole number"},
        {"opset", NULL, "18x", "whole number"},
        {"fold-limit", NULL, "99999999999999999999", "whole number"},
        {"dim", "batch", "-1", "dim takes a whole number from 0 to"},
        {"dim", NULL, "batch=1", "dim takes a key"},
        {"only", "a", "b", "only takes no key"},
    };
    rwc_options *options = rwc_options_new();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rwc_error *error = NULL;
        ck_assert(!rwc_options_set(options, cases[i][0], cases[i][1], cases[i][2], &error));
        ck_assert_int_eq(rwc_error_status(error), RWC_ERROR_USAGE);
        ASSERT_CONTAINS(rwc_error_message(error), cases[i][3]);
        rwc_error_free(error);
    }
    ck_assert(!options->handle.incomplete && !options->same_dims && options->opset == 0);
    ck_assert(options->dims.count == 0 && options->only.count == 0);
    ck_assert_uint_eq(options->rewrite.fold_limit, DEFAULT_FOLD_LIMIT);
    rwc_options_free(options);
}

TEST(each_option_has_a_field_of_its_own) {
    unsigned char taken[sizeof(rwc_options)] = {0};
    for (size_t i = 0; rwc_option(i); i++) {
        rwc_option_kind kind = rwc_option(i)->kind;
        bool keyed = kind == RWC_OPTION_KEYED_STRINGS || kind == RWC_OPTION_KEYED_NUMBERS;
        ck_assert((kind == RWC_OPTION_SWITCH) == !rwc_option(i)->placeholder);
        rwc_options *options = rwc_options_new();
        unsigned char before[sizeof *options];
        memcpy(before, options, sizeof before);
        ck_assert(rwc_options_set(options, rwc_option(i)->name, keyed ? "key" : NULL,
                                  kind == RWC_OPTION_SWITCH ? "true" : "7", NULL));
        size_t changed = 0;
        for (size_t at = sizeof(Handle); at < sizeof before; at++) {
            if (before[at] == ((const unsigned char *)options)[at])
                continue;
            ck_assert_msg(!taken[at]++, "%s shares its field", rwc_option(i)->name);
            changed++;
        }
        ck_assert_uint_gt(changed, 0);
        rwc_options_free(options);
    }
}

static rwc_status run_whole_job(const Allocator *allocator, Bytes bytes) {
    rwc_options *options = options_new_with(allocator);
    rwc_options_add_param(options, "mode", "quick");
    rwc_options_add_expect(options, "acme::Keep=1");
    rwc_options_add_functions(options, "acme");
    rwc_error *error = NULL;
    bool is_set = rwc_options_set(options, "only", NULL, "keep", &error);
    rwc_rules *rules = is_set ? compile(allocator, fusion, &error) : NULL;
    rwc_model *model = rules ? model_read_with(allocator, NULL, bytes, NULL, &error) : NULL;
    rwc_report *report = model ? rwc_apply(rules, model, options, &error) : NULL;
    if (report && rwc_report_json(report, &error)) {
        size_t size = 0;
        const void *result = rwc_model_write_memory(model, &size, &error);
        ck_assert(error || holds(result, size, "quick"));
    }
    rwc_status status = error ? rwc_error_status(error) : RWC_OK;
    ck_assert_msg(!error || status == RWC_ERROR_MEMORY, "%s", rwc_error_message(error));
    rwc_error_free(error);
    rwc_report_free(report);
    rwc_model_free(model);
    rwc_rules_free(rules);
    rwc_options_free(options);
    return status;
}

TEST(any_allocation_may_fail) {
    refuse_each_allocation(run_whole_job, sample(context));
}
