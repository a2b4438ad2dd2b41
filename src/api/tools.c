/* The functions of rwc/tools.h, but for the comparisons. A result lies behind a Handle, in whose
 * context the tool runs. */
#include "api/tools.h"

#include "api/select.h"
#include "tools/explain/explain.h"
#include "tools/find/find.h"
#include "tools/show/show.h"
#include "tools/tests.h"
#include "tools/verify/verify.h"

void rwc_result_free(void *result) {
    handle_free(result ? (Handle *)result - 1 : NULL);
}

static void check_and_run(void *data) {
    ToolCall *call = data;
    Context *context = call->arena->context;
    const rwc_rules *rules = call->rules;
    if ((call->needs & NEEDS_TESTS) && !rules->has_tests)
        context_fail(context, STATUS_USAGE, "the rules lack their tests; use rwc_sources_set_lint");
    if ((call->needs & NEEDS_SYNTAX) && !rules->has_syntax)
        context_fail(context, STATUS_USAGE,
                     "the rules lack their syntax trees; use rwc_sources_set_keep_syntax");
    if ((call->needs & NEEDS_ONE_STAGE) && rules->stages.count > 1)
        context_fail(context, STATUS_USAGE, "this tool takes rules of one stage");
    call->options = options_or_defaults(context, call->options);
    if (rules)
        rules_retain(rules, context);
    if (rules && call->model)
        rules_retain(rules, call->model->handle.context);
    call->body(call);
}

/* The model's try is the outer one, since it must put the handler of SIGBUS back. */
static void run_within_model(void *data) {
    const ToolCall *call = data;
    context_try_within(call->model->handle.context, call->arena->context, check_and_run, data);
}

void *tool_run(ToolCall call, rwc_error **error) {
    Handle *owner = call.model ? &call.model->handle : NULL;
    Handle *handle = handle_new(owner ? &owner->allocator : &call.rules->handle.allocator,
                                sizeof *handle + call.result_size);
    Status status = STATUS_MEMORY;
    if (handle) {
        call.result = handle + 1;
        call.arena = &handle->arena;
        status = owner ? model_try(call.model, run_within_model, &call)
                       : context_try(handle->context, check_and_run, &call);
    }
    if (call.error && error)
        *error = call.error;
    else if (handle_conclude(owner ? owner : handle, status, error))
        return call.result;
    else
        rwc_error_free(call.error);
    handle_free(handle);
    return NULL;
}

void *tool_require(const ToolCall *call, void *returned) {
    if (!returned)
        context_fail(call->arena->context, (Status)rwc_error_status(call->error), "%s", "");
    return returned;
}

void tool_read_settings(void *to, size_t size, const void *given) {
    if (given)
        memcpy(to, given, *(const size_t *)given < size ? *(const size_t *)given : size);
}

static StringList only_globs(const ToolCall *call) {
    StringList globs = {0};
    for (size_t i = 0; i < call->options->only.count; i++)
        ARENA_PUSH(call->arena, &globs, call->options->only.items[i].text);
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
        if (declaration && declaration->kind != RWC_DECLARATION_TEST)
            RESULT_ADD(arena, result.declarations, result.declaration_count, declaration);
    }
    return arena_copy(arena, &result, sizeof result);
}

static void list(ToolCall *call) {
    rwc_pack_list *result = call->result;
    for (size_t stage = 0; stage < call->rules->stages.count; stage++) {
        const Program *program = call->rules->stages.items[stage]->program;
        for (size_t i = 0; i < program->packs.count; i++)
            RESULT_ADD(call->arena, result->packs, result->pack_count,
                       describe_pack(call->arena, program->packs.items[i], stage));
    }
}

rwc_pack_list *rwc_list(const rwc_rules *rules, rwc_error **error) {
    return tool_run((ToolCall){list, sizeof(rwc_pack_list), NEEDS_SYNTAX, .rules = rules}, error);
}

static void disassemble(ToolCall *call) {
    const RuleSet *rules = call->rules->stages.items[0];
    const char *glob = call->arguments;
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
    ((rwc_listing *)call->result)->text = text_string(&text);
}

rwc_listing *rwc_disassemble(const rwc_rules *rules, const char *glob, rwc_error **error) {
    return tool_run((ToolCall){disassemble, sizeof(rwc_listing), NEEDS_SYNTAX | NEEDS_ONE_STAGE,
                               rules, .arguments = (void *)glob},
                    error);
}

static void test(ToolCall *call) {
    tests_run(call->arena, call->rules->stages.items[0], only_globs(call),
              *(const bool *)call->arguments, call->result);
}

rwc_test_result *rwc_test(const rwc_rules *rules, const rwc_options *options, bool coverage,
                          rwc_error **error) {
    return tool_run((ToolCall){test, sizeof(rwc_test_result), NEEDS_TESTS | NEEDS_ONE_STAGE, rules,
                               .options = options, .arguments = &coverage},
                    error);
}

static void verify(ToolCall *call) {
    const RewriteOptions *stage =
        select_stages(call->arena, call->rules, &(rwc_options){.params = call->options->params});
    VerifyOptions options = {.settings = stage->settings, .setting_count = stage->setting_count};
    tool_read_settings(&options.given, sizeof options.given, call->arguments);
    verify_rules(call->arena, call->rules->stages.items[0], only_globs(call), options,
                 call->result);
}

rwc_verify_result *rwc_verify(const rwc_rules *rules, const rwc_options *options,
                              const rwc_verify_settings *settings, rwc_error **error) {
    return tool_run((ToolCall){verify, sizeof(rwc_verify_result), NEEDS_TESTS | NEEDS_ONE_STAGE,
                               rules, .options = options, .arguments = (void *)settings},
                    error);
}

typedef struct ExplainCall {
    const char *glob;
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
            if (decl_matches(model->context, explaining->glob, stages[i].rules->items[j]))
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

static void explain(ToolCall *call) {
    ExplainCall explaining = {call->arguments, call, {0}};
    Suggestion suggestion = {.word = bytes_of(explaining.glob)};
    if (!rule_exists(call->arena->context, call->rules, explaining.glob, &suggestion))
        fail_unknown(call->arena->context, "loaded rule", &suggestion);
    rwc_options options = *call->options;
    options.expect.count = 0;
    options.brief_report = true;
    options.trace = NULL;
    options.plan_stages = attach_explainers;
    options.trace_data = &explaining;
    rwc_report_free(
        tool_require(call, rwc_apply(call->rules, call->model, &options, &call->error)));
    rwc_explain_result *result = call->result;
    for (size_t i = 0; i < explaining.explanations.count; i++)
        RESULT_ADD(call->arena, result->rules, result->rule_count,
                   explanation_export(call->arena, explaining.explanations.items[i]));
}

rwc_explain_result *rwc_explain(const rwc_rules *rules, const char *glob, rwc_model *model,
                                const rwc_options *options, rwc_error **error) {
    return tool_run((ToolCall){explain, sizeof(rwc_explain_result), NEEDS_SYNTAX, rules, model,
                               options, .arguments = (void *)glob},
                    error);
}

typedef struct FindCall {
    const rwc_sources *sources;
    Bytes pattern;
    rwc_find_form form;
} FindCall;

static void release_owned_rules(void *owned) {
    rwc_rules_free(*(rwc_rules **)owned);
}

/* Both the model and the result come to point into the rules. */
static const rwc_rules *compile_to_find(ToolCall *call, Bytes declarations, Bytes pattern) {
    const FindCall *finding = call->arguments;
    rwc_rules **owned = NEW(call->arena, rwc_rules *);
    context_defer(call->arena->context, release_owned_rules, (void *)owned);
    *owned = tool_require(
        call, compile_with_query(finding->sources, declarations, pattern, &call->error));
    rules_retain(*owned, call->model->handle.context);
    return *owned;
}

static void find(ToolCall *call) {
    const FindCall *finding = call->arguments;
    Model *model = call->model->model;
    const rwc_rules *rules = compile_to_find(call, (Bytes){0}, (Bytes){0});
    size_t last = rules->stages.count - 1;
    Bytes declarations = find_declarations(rules->stages.items[last], model, finding->pattern);
    rules = compile_to_find(call, declarations, finding->pattern);
    find_matches(call->arena, rules->stages.items[last], rules->query, model, finding->form,
                 call->result);
}

rwc_find_result *rwc_find(const rwc_sources *sources, const char *pattern, rwc_model *model,
                          rwc_find_form form, rwc_error **error) {
    FindCall finding = {sources, bytes_of(pattern), form};
    return tool_run(
        (ToolCall){find, sizeof(rwc_find_result), .model = model, .arguments = &finding}, error);
}

typedef struct ShowCall {
    rwc_show_form form;
    const char *name;
    size_t depth;
} ShowCall;

static void show(ToolCall *call) {
    const ShowCall *showing = call->arguments;
    Text text = {.context = call->arena->context};
    show_model(&text, call->rules->stages.items[0], call->model->model, showing->form,
               showing->name, showing->depth);
    ((rwc_listing *)call->result)->text = text_string(&text);
}

rwc_listing *rwc_show(const rwc_rules *rules, rwc_model *model, rwc_show_form form,
                      const char *name, size_t depth, rwc_error **error) {
    return tool_run((ToolCall){show, sizeof(rwc_listing), NEEDS_SYNTAX | NEEDS_ONE_STAGE, rules,
                               model, .arguments = &(ShowCall){form, name, depth}},
                    error);
}
