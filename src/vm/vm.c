/* Starting and ending attempts, and reporting what goes wrong in them. */
#include "ops/infer/infer.h"
#include "vm/machine.h"

#define MAX_MESSAGE 1024

Vm *vm_new(const RuleSet *rules, Model *model, const Setting *settings, size_t setting_count) {
    Vm *vm = NEW(&model->arena, Vm);
    vm->facts = (FactContext){.arena = &vm->scratch,
                              .dims = model->dims,
                              .tensor_arithmetic = tensor_arithmetic,
                              .graph_equal = graph_equal};
    vm->context = model->context;
    vm->model = model;
    vm->rules = rules;
    vm->scratch = (Arena){.context = model->context};
    arena_prime(&vm->scratch);
    vm->staging.scratch_start = arena_mark(&vm->scratch);
    /* An instruction with no operands points into the stack too. */
    VECTOR_RESERVE(vm->context, &vm->stack, 1);
    vm->settings = sparse_new(&model->arena, rules->program->decl_count, sizeof(Term));
    for (size_t i = 0; i < setting_count; i++)
        vm_exchange_setting(vm, settings[i].param, settings[i].value);
    budget_init(vm);
    DeclaredOps declared = declared_ops(vm);
    vm->ops = ops_new(model, &declared);
    return vm;
}

void vm_discard(Vm *vm) {
    vm_refresh(vm);
    vm_release_staged(vm);
    infer_discard(vm->ops);
    arena_free(&vm->scratch);
    VECTOR_FREE(vm->context, &vm->slots);
    VECTOR_FREE(vm->context, &vm->stack);
    VECTOR_FREE(vm->context, &vm->choices);
    VECTOR_FREE(vm->context, &vm->trail);
    VECTOR_FREE(vm->context, &vm->attempt.matched);
    VECTOR_FREE(vm->context, &vm->staging.tensors);
    VECTOR_FREE(vm->context, &vm->staging.broadcast_uses);
}

Ops *vm_ops(const Vm *vm) {
    return vm->ops;
}

void vm_observe(Vm *vm, const Observer *observer) {
    vm->observer = observer;
}

bool vm_is_observed(const Vm *vm) {
    return vm->observer != NULL;
}

void vm_set_fold_limit(Vm *vm, size_t bytes) {
    vm->fold_limit = bytes;
}

void vm_refresh(Vm *vm) {
    vm->caches.bounds.count = 0;
    table_free(vm->context, &vm->caches.failures);
    vm->caches.failures = (Table){0};
    vm->caches.discretized.count = 0;
    forget_dim_sources(vm);
    forget_traces(vm);
}

void vm_release_staged(Vm *vm) {
    while (vm->staging.tensors.count > 0)
        tensor_release(vm->context, vm->staging.tensors.items[--vm->staging.tensors.count]);
    arena_rewind(&vm->scratch, vm->staging.scratch_start);
    vm->staging.broadcast_uses.count = 0;
    vm->staging.is_held = false;
}

void begin_attempt(Vm *vm, Graph *graph) {
    vm->graph = graph;
    if (vm->frame)
        return;
    budget_begin_attempt(vm);
    vm->attempt.root = NULL;
    vm->attempt.matched.count = vm->attempt.taken.count = vm->attempt.negations =
        vm->attempt.passed = 0;
    vm->attempt.carrying = NULL;
    vm->attempt.tracing = NULL;
    vm->attempt.unsure = false;
    vm->attempt.build_error = NULL;
}

bool vm_match(Vm *vm, const Code *rule, Value *root, OnMatch on_match, void *data) {
    begin_attempt(vm, root->graph);
    vm->attempt.root = root;
    vm->attempt.site = root->producer;
    vm->attempt.reach = REACH_NEAR;
    vm->attempt.was_declined = false;
    vm->attempt.on_match = on_match;
    vm->attempt.on_match_data = data;
    if (vm->observer && vm->observer->attempt)
        vm->observer->attempt(vm->observer->data, rule, root);
    Frame frame;
    frame_enter(vm, &frame, rule);
    slot_set(vm, rule->root_slot, term_tensor(root));
    bool accepted = frame_run(vm);
    frame_leave(vm);
    if (accepted && rule->decl->rule.lossy)
        vm->caches.bounds.count = 0;
    vm_release_staged(vm);
    charge_attempt(vm, rule->decl);
    return accepted;
}

/* MAYBE: it failed for want of knowledge. */
static Truth run_within(Vm *vm, const Code *code, Attempt inner) {
    Attempt outer = vm->attempt;
    Allowance allowance = budget_suspend(vm);
    const Observer *observer = vm->observer;
    Graph *graph = vm->graph;
    size_t trail_count = vm->trail.count;
    inner.level = outer.level + 1;
    inner.site = inner.root->staged ? outer.site : inner.root->producer;
    vm->attempt = inner;
    vm->observer = NULL;
    vm->graph = inner.root->graph;

    Frame frame;
    frame_enter(vm, &frame, code);
    slot_set(vm, code->root_slot, term_tensor(inner.root));
    Truth matched = frame_run(vm) ? YES : vm->attempt.unsure ? MAYBE : NO;
    frame_leave(vm);

    VECTOR_FREE(vm->context, &vm->attempt.matched);
    vm->trail.count = trail_count;
    vm->graph = graph;
    vm->observer = observer;
    budget_resume(vm, allowance);
    vm->attempt = outer;
    return matched;
}

bool vm_match_within(Vm *vm, const Code *rule, Value *root, OnMatch on_match, void *data) {
    return run_within(vm, rule,
                      (Attempt){.root = root, .on_match = on_match, .on_match_data = data}) == YES;
}

static Verdict accept_any(MAYBE_UNUSED void *data, MAYBE_UNUSED const Match *match) {
    return VERDICT_ACCEPT;
}

Truth judge_clause(Vm *vm, const Code *clause, Value *root) {
    Truth truth = run_within(vm, clause,
                             (Attempt){.root = root, .only_judges = true, .on_match = accept_any});
    if (!vm->frame && !vm->staging.is_held)
        vm_release_staged(vm);
    return truth;
}

bool vm_has_just_staged(const Vm *vm, const Value *value) {
    return value->staged && value->producer &&
           ((const StagedValue *)value)->level == vm->attempt.level;
}

Term vm_exchange_setting(Vm *vm, const Decl *param, Term value) {
    Term *setting = sparse_at(&vm->settings, param->index);
    Term before = *setting;
    *setting = value;
    return before;
}

Reach vm_reach(const Vm *vm) {
    return vm->attempt.reach;
}

bool vm_was_declined(const Vm *vm) {
    return vm->attempt.was_declined;
}

void report_miss(Vm *vm, Miss miss) {
    if (!vm->observer->miss || !vm->frame)
        return;
    miss.code = vm->frame->code;
    miss.at = vm->frame->at;
    miss.origin = code_origin(miss.code, miss.at);
    miss.nodes = vm->attempt.matched.items;
    miss.matched = vm->attempt.matched.count;
    miss.passed = vm->attempt.passed;
    miss.negated = vm->attempt.negations > 0;
    vm->observer->miss(vm->observer->data, &miss);
}

void vm_note_declined(Vm *vm, const char *reason, Obstacle obstacle) {
    if (vm->observer)
        report_miss(vm, (Miss){.kind = MISS_DECLINED, .detail = reason, .obstacle = obstacle});
}

Term cannot_build(Vm *vm, const char *format, ...) {
    if (!vm->observer)
        return term_unknown();
    char message[MAX_MESSAGE];
    FORMAT_ARGUMENTS(message, format);
    vm->attempt.build_error = arena_strdup(&vm->scratch, message);
    return term_unknown();
}

static const char *keyword_of(const Decl *decl) {
    return decl->kind >= DECL_RULE ? decl_keyword(decl->kind) : "operator";
}

static _Noreturn void fail_because(Vm *vm, const Decl *decl, const char *cause) {
    Span span = decl ? decl->name_span : (Span){0};
    for (const Frame *frame = vm->frame; frame; frame = frame->caller) {
        decl = frame->code->decl;
        const Expr *expr = code_origin(frame->code, frame->at).expr;
        span = expr ? expr->span : decl->name_span;
    }
    if (!decl)
        context_fail(vm->context, STATUS_RULES, "%s", cause);
    Text message = {.context = vm->context};
    text_printf(&message, "%s '", keyword_of(decl));
    text_add_printable(&message, bytes_of(decl->name));
    text_printf(&message, "' %s", cause);
    Text text = {.context = vm->context};
    diagnostic_print(&text, &(Diagnostic){SEVERITY_ERROR, span, message.data, NULL}, false);
    context_fail(vm->context, STATUS_RULES, "%.*s", (int)text.size - 1, text.data);
}

void vm_fail_in(Vm *vm, const Decl *decl, const char *format, ...) {
    char cause[MAX_MESSAGE];
    FORMAT_ARGUMENTS(cause, format);
    fail_because(vm, decl, cause);
}

void vm_fail(Vm *vm, const char *format, ...) {
    char cause[MAX_MESSAGE];
    FORMAT_ARGUMENTS(cause, format);
    fail_because(vm, NULL, cause);
}
