/* rwc_compare, and rwc_apply_checked, which bisects on a difference. */
#include "api/tools.h"

#include "api/interface.h"
#include "api/reference_model.h"
#include "tools/compare/given.h"

enum { DEFAULT_SECONDS = 600 };

typedef struct CompareCall {
    ToolCall *call;
    rwc_comparison *result;
    /* These last only as long as the call, and ONNX Runtime ends with them. */
    Context *context;
    Arena arena;
    CompareOptions options;
    Comparison *comparison;
    rwc_model *compared;  /* The model that is being held to the first, */
    rwc_comparison found; /* and how it did. */
    /* The rest is for rwc_apply_checked. */
    const char *file; /* The input; or NULL, and then `copy` holds it. */
    Bytes copy;
    StringList may_refuse_empty;
    rwc_model *partial; /* The latest rewrite that stopped early. */
} CompareCall;

static void read_options(CompareCall *check) {
    const ToolCall *call = check->call;
    CompareOptions *options = &check->options;
    rwc_compare_settings *given = &options->given;
    tool_read_settings(call, given, sizeof *given);
    tool_check_amount(call, "rtol", given->rtol);
    tool_check_amount(call, "atol", given->atol);
    given->timeout = given->timeout ? given->timeout : DEFAULT_SECONDS;
    if (!given->labels[0] || !given->labels[1]) {
        given->labels[0] = call->second ? "the first model" : "the input";
        given->labels[1] = call->second ? "the second model" : "the result";
    }
    options->same_dims = call->options->same_dims;
    options->rules = call->rules ? call->rules->stages.items : NULL;
    options->rules_count = call->rules ? call->rules->stages.count : 0;
    for (size_t i = 0; i < call->options->dims.count; i++) {
        OptionItem dim = call->options->dims.items[i];
        ARENA_PUSH(&check->arena, &options->dims, (FixedDim){dim.key, dim.number});
    }
    given_read(&check->arena, call->model->model, options);
}

/* A file that holds the model as it is now, or NULL. */
static const char *file_of(const rwc_model *model) {
    return model->rewritten ? NULL : onnx_source_path(model->model);
}

/* What a step of the bisection finds is not kept. */
static void run_compared(void *data) {
    CompareCall *check = data;
    rwc_model *model = check->compared;
    model_require_sound(model);
    ComparedModel second = {model->model, file_of(model), check->options.given.labels[1],
                            check->call->second ? NULL : &check->may_refuse_empty};
    check->found = comparison_check(check->comparison, second,
                                    check->partial ? &check->arena : check->call->arena);
}

/* Reading the model can fail, and does so in the model's own context. */
static rwc_comparison compare_with(CompareCall *check, rwc_model *model) {
    check->compared = model;
    context_try_within(check->context, model->handle.context, run_compared, check);
    return check->found;
}

static void rewrite_partly(CompareCall *check, size_t firings) {
    ToolCall *call = check->call;
    rwc_options options = *call->options;
    options.rewrite.stop_after = firings;
    options.partial = true;
    options.brief_report = false;
    options.trace = NULL;
    options.expect.count = 0;
    rwc_model_free(check->partial);
    check->partial = model_read_with(&call->model->handle.allocator, check->file, check->copy, NULL,
                                     &call->error);
    tool_apply(call, tool_require(call, check->partial), &options, &call->owner->partial);
}

/* A number of firings after which the models differ, though they agree with one fewer. */
static size_t bisect(CompareCall *check, size_t firings) {
    const rwc_compare_settings *given = &check->options.given;
    size_t low = 0;
    size_t high = firings;
    comparison_narrow(check->comparison);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (given->progress)
            given->progress(given->progress_data, low, high);
        rewrite_partly(check, middle);
        if (compare_with(check, check->partial).agree)
            low = middle + 1;
        else
            high = middle;
    }
    return high;
}

static bool is_nonempty(const rwc_rules *rules, const rwc_firing *firing) {
    for (size_t stage = 0; stage < rules->stages.count; stage++) {
        const DeclList *list = &rules->stages.items[stage]->program->rules;
        for (size_t i = 0; i < list->count; i++)
            if (list->items[i]->rule.nonempty && strcmp(list->items[i]->name, firing->rule) == 0 &&
                strcmp(list->items[i]->file->pack->name, firing->pack) == 0)
                return true;
    }
    return false;
}

static bool rules_are_lossy(const rwc_rules *rules) {
    for (size_t stage = 0; stage < rules->stages.count; stage++) {
        const DeclList *list = &rules->stages.items[stage]->program->rules;
        for (size_t i = 0; i < list->count; i++)
            if (list->items[i]->rule.lossy)
                return true;
    }
    return false;
}

static bool may_refuse(const CompareCall *check, const rwc_node *node) {
    for (size_t i = 0; i < check->may_refuse_empty.count; i++)
        if (strcmp(check->may_refuse_empty.items[i], node->op_type) == 0)
            return true;
    return false;
}

/* What a `nonempty` rule builds may refuse an empty input, and so may whatever a later rule makes
 * of that. It goes by operator, since ONNX Runtime's errors may have no name for a node. */
static void list_refusers(CompareCall *check, const rwc_report *report) {
    const rwc_firing *firing = NULL;
    for (size_t i = 0; (firing = rwc_report_firing(report, i)); i++) {
        bool refuses = is_nonempty(check->call->rules, firing);
        for (size_t j = 0; j < firing->matched_count; j++)
            refuses |= may_refuse(check, firing->matched[j]);
        for (size_t j = 0; refuses && j < firing->built_count; j++)
            if (!may_refuse(check, firing->built[j]))
                ARENA_PUSH(&check->arena, &check->may_refuse_empty, firing->built[j]->op_type);
    }
}

static void free_partial(void *data) {
    rwc_model_free(((CompareCall *)data)->partial);
}

static void find_culprit(CompareCall *check, rwc_comparison *result) {
    context_defer(check->context, free_partial, check);
    result->culprit_number = bisect(check, rwc_report_totals(result->report)->firings);
    if (result->culprit_number == 0)
        return;
    rewrite_partly(check, result->culprit_number);
    result->culprit = rwc_report_firing(check->call->owner->partial, result->culprit_number - 1);
}

static Model *copy_input(void *data) {
    const CompareCall *check = data;
    return check->file ? onnx_read_file(check->context, check->file)
                       : onnx_read_memory(check->context, check->copy, NULL,
                                          check->options.given.labels[0]);
}

static void keep_input(CompareCall *check) {
    check->file = file_of(check->call->model);
    if (!check->file)
        check->copy = onnx_write_memory(check->call->model->model);
}

/* Runs the first model, or what stands for it when the options change its inputs or outputs. */
static void start_comparison(CompareCall *check, Model *first, const char *file) {
    const ToolCall *call = check->call;
    if (interface_is_edited(call->options)) {
        first = reference_model_new(&check->arena, (ModelCopier){copy_input, check}, call->rules,
                                    call->options, &check->options);
        file = NULL;
    }
    if (call->second ? call->second->model->has_new_interface : rules_are_lossy(call->rules))
        reference_set_aside_inputs(&check->arena, first, &check->options);
    given_fit_all(&check->arena, first, &check->options);
    check->comparison = comparison_new(
        check->context, (ComparedModel){first, file, check->options.given.labels[0], NULL},
        &check->options);
}

/* The input runs first, from a copy, so that one which can't be checked fails before the work. */
static void apply_and_check(CompareCall *check) {
    ToolCall *call = check->call;
    const StringList *files = &check->options.input_files;
    keep_input(check);
    start_comparison(check, copy_input(check), check->file);
    for (size_t i = 0; i < files->count; i++)
        model_spare(call->model, files->items[i], "an input of --check");

    rwc_options options = *call->options;
    options.brief_report = false;
    tool_apply(call, call->model, &options, &call->owner->report);
    list_refusers(check, call->owner->report);
    *check->result = compare_with(check, call->model);
    check->result->report = call->owner->report;
    if (!check->result->agree)
        find_culprit(check, check->result);
    heap_free(call->model->handle.context, (void *)check->copy.data);
}

static void run_comparison(void *data) {
    CompareCall *check = data;
    check->arena.context = check->context;
    read_options(check);
    if (!check->call->second) {
        apply_and_check(check);
        return;
    }
    const ToolCall *call = check->call;
    if (interface_is_edited(call->options))
        keep_input(check);
    else
        compare_adopt_dims(&check->arena, &check->options, call->model->model, call->second->model);
    start_comparison(check, call->model->model, file_of(call->model));
    *check->result = compare_with(check, call->second);
    heap_free(call->model->handle.context, (void *)check->copy.data);
}

static void compare(ToolCall *call, void *out) {
    CompareCall *check = NEW(call->arena, CompareCall);
    *check = (CompareCall){.call = call, .result = out};
    const char *failure = NULL;
    if (call->second == call->model)
        context_fail(call->arena->context, STATUS_USAGE,
                     "the two models must be different handles");
    Status status = try_apart(call->arena, &check->context, run_comparison, check, &failure);
    if (status != STATUS_OK)
        context_fail(call->arena->context, status, "%s", failure);
}

rwc_comparison *rwc_compare(rwc_model *first, rwc_model *second, const rwc_rules *rules,
                            const rwc_options *options, const rwc_compare_settings *settings,
                            rwc_error **error) {
    static const Tool tool = {compare, sizeof(rwc_comparison), 0};
    return tool_run(&tool, (ToolCall){rules, first, options, settings, .second = second}, error);
}

rwc_comparison *rwc_apply_checked(const rwc_rules *rules, rwc_model *model,
                                  const rwc_options *options, const rwc_compare_settings *settings,
                                  rwc_error **error) {
    return rwc_compare(model, NULL, rules, options, settings, error);
}
