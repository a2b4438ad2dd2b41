/* The functions of rwc/tools.h, but for the comparisons. A result lies behind a ResultHandle, in
 * whose context the tool runs. */
#include "api/tools.h"

#include "api/select.h"
#include "tools/explain/explain.h"
#include "tools/find/find.h"
#include "tools/show/show.h"
#include "tools/tests.h"
#include "tools/verify/verify.h"

#include <math.h>

void rwc_result_free(void *result) {
    if (!result)
        return;
    ResultHandle *owner = (ResultHandle *)result - 1;
    rwc_report_free(owner->report);
    rwc_report_free(owner->partial);
    handle_free(&owner->handle);
}

static void check_and_run(void *data) {
    ToolCall *call = data;
    Context *context = call->arena->context;
    const rwc_rules *rules = call->rules;
    if ((call->tool->needs & NEEDS_TESTS) && !rules->has_tests)
        context_fail(context, STATUS_USAGE, "the rules lack their tests; use rwc_sources_set_lint");
    if ((call->tool->needs & NEEDS_SYNTAX) && !rules->has_syntax)
        context_fail(context, STATUS_USAGE,
                     "the rules lack their syntax trees; use rwc_sources_set_keep_syntax");
    if ((call->tool->needs & NEEDS_ONE_STAGE) && rules->stages.count > 1)
        context_fail(context, STATUS_USAGE, "this tool takes rules of one stage");
    call->options = options_or_defaults(context, call->options);
    if (rules)
        rules_retain(rules, context);
    if (rules && call->model)
        rules_retain(rules, call->model->handle.context);
    call->tool->run(call, call->owner + 1);
}

/* The model's try is the outer one, since it must put the handler of SIGBUS back. */
static void run_within_model(void *data) {
    const ToolCall *call = data;
    context_try_within(call->model->handle.context, call->arena->context, check_and_run, data);
}

void *tool_run(const Tool *tool, ToolCall call, rwc_error **error) {
    const Handle *from = call.model ? &call.model->handle : &call.rules->handle;
    call.tool = tool;
    call.owner = handle_new(&from->allocator, sizeof *call.owner + tool->result_size);
    if (!call.owner) {
        handle_conclude(from, STATUS_MEMORY, error);
        return NULL;
    }
    call.arena = &call.owner->handle.arena;
    Status status = call.model ? model_try(call.model, run_within_model, &call)
                               : context_try(call.arena->context, check_and_run, &call);
    rwc_rules_free(call.compiled);
    if (call.error && error)
        *error = call.error;
    else if (handle_conclude(call.model ? from : &call.owner->handle, status, error))
        return call.owner + 1;
    else
        rwc_error_free(call.error);
    rwc_result_free(call.owner + 1);
    return NULL;
}

void *tool_require(const ToolCall *call, void *returned) {
    if (!returned)
        context_fail(call->arena->context, (Status)rwc_error_status(call->error), "%s", "");
    return returned;
}

void tool_apply(ToolCall *call, rwc_model *model, const rwc_options *options, rwc_report **report) {
    rwc_report_free(*report);
    *report = rwc_apply(call->rules, model, options, &call->error);
    tool_require(call, *report);
}

void tool_read_settings(const ToolCall *call, void *to, size_t size) {
    size_t given = call->settings ? *(const size_t *)call->settings : 0;
    if (call->settings && given < sizeof given)
        context_fail(call->arena->context, STATUS_USAGE, "set the settings' size to their sizeof");
    if (call->settings)
        memcpy(to, call->settings, given < size ? given : size);
}

void tool_check_amount(const ToolCall *call, const char *name, const double *amount) {
    if (amount && !(*amount >= 0 && isfinite(*amount)))
        context_fail(call->arena->context, STATUS_USAGE, "%s must be a finite number, at least 0",
                     name);
}

static void check_form(const ToolCall *call, unsigned last) {
    if ((unsigned)call->form > last)
        context_fail(call->arena->context, STATUS_USAGE, "there is no form %d", (int)call->form);
}

static StringList globs_of(const ToolCall *call, const OptionList *list) {
    StringList globs = {0};
    for (size_t i = 0; i < list->count; i++)
        ARENA_PUSH(call->arena, &globs, list->items[i].text);
    return globs;
}

const char *rwc_shipped_pack(size_t index) {
    return shipped_pack_name(index);
}

static const rwc_pack *describe_pack(Arena *arena, const Pack *pack, size_t stage) {
    rwc_pack result = {
        pack->name, pack->doc ? pack->doc : "", stage, pack->requested, pack->runs, NULL, 0};
    DeclList decls = pack_list_decls(arena, pack);
    for (size_t i = 0; i < decls.count; i++) {
        const rwc_declaration *declaration = result_declaration(arena, decls.items[i]);
        if (declaration && declaration->kind != RWC_DECLARATION_TEST &&
            !decls.items[i]->is_excepted)
            RESULT_ADD(arena, result.declarations, result.declaration_count, declaration);
    }
    return arena_copy(arena, &result, sizeof result);
}

static void list(ToolCall *call, void *out) {
    rwc_pack_list *result = out;
    for (size_t stage = 0; stage < call->rules->stages.count; stage++) {
        const Program *program = call->rules->stages.items[stage]->program;
        for (size_t i = 0; i < program->packs.count; i++)
            RESULT_ADD(call->arena, result->packs, result->pack_count,
                       describe_pack(call->arena, program->packs.items[i], stage));
    }
}

rwc_pack_list *rwc_list(const rwc_rules *rules, rwc_error **error) {
    static const Tool tool = {list, sizeof(rwc_pack_list), NEEDS_SYNTAX};
    return tool_run(&tool, (ToolCall){.rules = rules}, error);
}

static void disassemble(ToolCall *call, void *out) {
    const RuleSet *rules = call->rules->stages.items[0];
    const char *glob = call->text;
    Suggestion suggestion = {.word = bytes_of(glob ? glob : "")};
    Text text = {.context = call->arena->context};
    for (size_t i = 0; i < rules->program->packs.count; i++) {
        const Pack *pack = rules->program->packs.items[i];
        DeclList decls = pack_list_decls(call->arena, pack);
        for (size_t j = 0; j < decls.count && (glob || pack->requested); j++) {
            const Decl *decl = decls.items[j];
            size_t start = text.size;
            if (!decl->name || decl->kind == DECL_TEST)
                continue;
            if (!glob || decl_matches(text.context, glob, decl))
                ruleset_disassemble(rules, decl, &text);
            else
                suggest(&suggestion, decl->name);
            text_add(&text, text.size > start ? "\n" : "");
        }
    }
    if (glob && text.size == 0)
        fail_unknown(text.context, "declaration with bytecode", &suggestion);
    ((rwc_listing *)out)->text = text_string(&text);
}

rwc_listing *rwc_disassemble(const rwc_rules *rules, const char *glob, rwc_error **error) {
    static const Tool tool = {disassemble, sizeof(rwc_listing), NEEDS_SYNTAX | NEEDS_ONE_STAGE};
    return tool_run(&tool, (ToolCall){rules, .text = glob}, error);
}

static void test(ToolCall *call, void *out) {
    tests_run(call->arena, call->rules->stages.items[0], globs_of(call, &call->options->only),
              call->coverage, out);
}

rwc_test_result *rwc_test(const rwc_rules *rules, const rwc_options *options, bool coverage,
                          rwc_error **error) {
    static const Tool tool = {test, sizeof(rwc_test_result), NEEDS_TESTS | NEEDS_ONE_STAGE};
    return tool_run(&tool, (ToolCall){rules, .options = options, .coverage = coverage}, error);
}

static void verify(ToolCall *call, void *out) {
    const RewriteOptions *stage =
        select_stages(call->arena, call->rules, &(rwc_options){.params = call->options->params});
    VerifyOptions options = {.settings = stage->settings,
                             .setting_count = stage->setting_count,
                             .disabled = globs_of(call, &call->options->disable)};
    tool_read_settings(call, &options.given, sizeof options.given);
    tool_check_amount(call, "effort", options.given.effort);
    verify_rules(call->arena, call->rules->stages.items[0], globs_of(call, &call->options->only),
                 options, out);
}

rwc_verify_result *rwc_verify(const rwc_rules *rules, const rwc_options *options,
                              const rwc_verify_settings *settings, rwc_error **error) {
    static const Tool tool = {verify, sizeof(rwc_verify_result), NEEDS_TESTS | NEEDS_ONE_STAGE};
    return tool_run(&tool, (ToolCall){rules, .options = options, .settings = settings}, error);
}

typedef struct ExplainCall {
    const ToolCall *call;
    VECTOR(const Explanation *) explanations; /* In the model's arena. */
} ExplainCall;

/* Stages after the last that has a rule to explain run nothing. */
static void attach_explainers(void *data, RewriteOptions *stages) {
    ExplainCall *explaining = data;
    const rwc_rules *rules = explaining->call->rules;
    Model *model = explaining->call->model->model;
    size_t needed = 0;
    for (size_t i = 0; i < rules->stages.count; i++) {
        DeclList subjects = {0};
        for (size_t j = 0; j < stages[i].rules->count; j++)
            if (decl_matches(model->context, explaining->call->text, stages[i].rules->items[j]))
                ARENA_PUSH(&model->arena, &subjects, stages[i].rules->items[j]);
        if (subjects.count == 0)
            continue;
        needed = i + 1;
        const Explanation *each =
            explain_attach(&stages[i], rules->stages.items[i], model, &subjects);
        for (size_t j = 0; j < subjects.count; j++)
            ARENA_PUSH(&model->arena, &explaining->explanations, &each[j]);
    }
    if (needed == 0)
        context_fail(model->context, STATUS_USAGE,
                     "--only or --disable turns off the rule to explain");
    for (size_t i = needed; i < rules->stages.count; i++)
        stages[i].rules = NEW(&model->arena, DeclList);
}

static void explain(ToolCall *call, void *out) {
    ExplainCall explaining = {call, {0}};
    Suggestion suggestion = {.word = bytes_of(call->text)};
    if (!rule_exists(call->arena->context, call->rules, call->text, &suggestion))
        fail_unknown(call->arena->context, "loaded rule", &suggestion);
    rwc_options options = *call->options;
    options.expect.count = 0;
    options.partial = true;
    options.brief_report = true;
    options.trace = NULL;
    options.plan_stages = attach_explainers;
    options.trace_data = &explaining;
    tool_apply(call, call->model, &options, &call->owner->report);
    rwc_explain_result *result = out;
    for (size_t i = 0; i < explaining.explanations.count; i++)
        RESULT_ADD(call->arena, result->rules, result->rule_count,
                   explanation_export(call->arena, explaining.explanations.items[i]));
    for (size_t i = 0; i < explaining.explanations.count; i++)
        result->is_brief |= explaining.explanations.items[i]->is_brief;
}

rwc_explain_result *rwc_explain(const rwc_rules *rules, const char *glob, rwc_model *model,
                                const rwc_options *options, rwc_error **error) {
    static const Tool tool = {explain, sizeof(rwc_explain_result), NEEDS_SYNTAX};
    return tool_run(&tool, (ToolCall){rules, model, options, .text = glob}, error);
}

/* Returns the last stage. The model comes to point into it. */
static const RuleSet *compile_to_find(ToolCall *call, Bytes declarations, Bytes pattern) {
    rwc_rules_free(call->compiled);
    call->compiled = compile_with_query(call->sources, declarations, pattern, &call->error);
    rules_retain(tool_require(call, call->compiled), call->model->handle.context);
    return call->compiled->stages.items[call->compiled->stages.count - 1];
}

/* A line from `rwc show` starts with the keyword. Spaces in its place keep the columns right. */
static Bytes without_keyword(Arena *arena, const char *text) {
    static const char keyword[] = "match";
    static const char spaces[] = " \t\r\n";
    char *pattern = arena_strdup(arena, text);
    char *start = pattern + strspn(pattern, spaces);
    size_t size = strlen(keyword);
    if (strncmp(start, keyword, size) == 0 && start[size] && strchr(spaces, start[size]))
        memset(start, ' ', size);
    return bytes_of(pattern);
}

static void find(ToolCall *call, void *out) {
    check_form(call, RWC_FIND_JSON);
    Model *model = call->model->model;
    Bytes pattern = without_keyword(call->arena, call->text);
    const RuleSet *rules = compile_to_find(call, (Bytes){0}, (Bytes){0});
    rules = compile_to_find(call, find_declarations(rules, model, pattern), pattern);
    find_matches(call->arena, rules, call->compiled->query, model, (rwc_find_form)call->form, out);
}

rwc_find_result *rwc_find(const rwc_sources *sources, const char *pattern, rwc_model *model,
                          rwc_find_form form, rwc_error **error) {
    static const Tool tool = {find, sizeof(rwc_find_result), 0};
    return tool_run(&tool,
                    (ToolCall){.model = model, .sources = sources, .text = pattern, .form = form},
                    error);
}

static void show(ToolCall *call, void *out) {
    check_form(call, RWC_SHOW_SUMMARY);
    Text text = {.context = call->arena->context};
    show_model(&text, call->rules->stages.items[0], call->model->model, (rwc_show_form)call->form,
               call->text, call->depth);
    ((rwc_listing *)out)->text = text_string(&text);
}

rwc_listing *rwc_show(const rwc_rules *rules, rwc_model *model, rwc_show_form form,
                      const char *name, size_t depth, rwc_error **error) {
    static const Tool tool = {show, sizeof(rwc_listing), NEEDS_SYNTAX | NEEDS_ONE_STAGE};
    return tool_run(&tool, (ToolCall){rules, model, .text = name, .form = form, .depth = depth},
                    error);
}
