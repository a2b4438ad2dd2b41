/* Starting and ending attempts, and reporting what goes wrong in them. */
#include "vm/machine.h"

#define MAX_MESSAGE 1024

static void fail_on_steps(FactContext *facts) {
    vm_fail(vm_of(facts), "takes more than %d steps at one value: it backtracks or loops too much",
            MAX_STEPS);
}

static void check_length(FactContext *facts, size_t count) {
    if (count > MAX_LIST_ITEMS + vm_of(facts)->model->value_count)
        vm_fail(vm_of(facts), "makes a list of more than %zu items", MAX_LIST_ITEMS);
}

Vm *vm_new(const RuleSet *rules, Model *model, const Setting *settings, size_t setting_count) {
    Vm *vm = NEW(&model->arena, Vm);
    vm->facts = (FactContext){&vm->scratch, model->dims,       0,          fail_on_steps,
                              check_length, tensor_arithmetic, graph_equal};
    vm->context = model->context;
    vm->model = model;
    vm->rules = rules;
    vm->scratch = vm->dim_arena = (Arena){.context = model->context};
    arena_prime(&vm->scratch);
    vm->scratch_start = arena_mark(&vm->scratch);
    /* An instruction with no operands points into the stack too. */
    VECTOR_RESERVE(vm->context, &vm->stack, 1);
    vm->settings = NEW_ARRAY(&model->arena, Term, rules->program->decl_count);
    for (size_t i = 0; i < setting_count; i++)
        vm->settings[settings[i].param->index] = settings[i].value;
    accounts_open(vm);
    DeclaredOps declared = declared_ops(vm);
    vm->ops = ops_new(model, &declared);
    return vm;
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
    vm->bounds.count = 0;
    table_free(vm->context, &vm->failures);
    vm->failures = (Table){0};
    vm->discretized.count = 0;
    table_free(vm->context, &vm->dim_sources);
    vm->dim_sources = (Table){0};
    arena_free(&vm->dim_arena);
    vm->has_dim_sources = false;
}

void vm_release_staged(Vm *vm) {
    while (vm->tensors.count > 0)
        tensor_release(vm->context, vm->tensors.items[--vm->tensors.count]);
    arena_rewind(&vm->scratch, vm->scratch_start);
    vm->broadcast_uses.count = 0;
    vm->holds_staged = false;
}

void begin_work(Vm *vm, Graph *graph) {
    vm->graph = graph;
    if (vm->frame)
        return;
    vm->facts.steps_left = MAX_STEPS + (size_t)STEPS_PER_VALUE * vm->model->value_count;
    vm->steps_given = vm->facts.steps_left;
    vm->held_before = context_bytes_held(vm->context);
    vm->root = NULL;
    vm->matched.count = vm->taken.count = vm->negations = vm->passed = 0;
    vm->unsure = false;
    vm->trouble = NULL;
}

bool vm_match(Vm *vm, const Code *rule, Value *root, OnMatch on_match, void *data) {
    begin_work(vm, root->graph);
    vm->root = root;
    vm->looked_far = vm->looked_around = false;
    vm->on_match = on_match;
    vm->on_match_data = data;
    if (vm->observer && vm->observer->attempt)
        vm->observer->attempt(vm->observer->data, rule, root);
    Frame frame;
    frame_enter(vm, &frame, rule);
    slot_set(vm, rule->root_slot, term_tensor(root));
    bool accepted = frame_run(vm);
    frame_leave(vm);
    if (accepted && rule->decl->rule.lossy)
        vm->bounds.count = 0;
    vm_release_staged(vm);
    account_for_work(vm, rule->decl);
    return accepted;
}

Reach vm_reach(const Vm *vm) {
    return vm->looked_far ? REACH_FAR : vm->looked_around ? REACH_AROUND : REACH_NEAR;
}

void report_miss(Vm *vm, Miss miss) {
    if (!vm->observer->miss || !vm->frame)
        return;
    miss.code = vm->frame->code;
    miss.at = vm->frame->at;
    miss.origin = code_origin(miss.code, miss.at);
    miss.nodes = vm->matched.items;
    miss.matched = vm->matched.count;
    miss.passed = vm->passed;
    miss.negated = vm->negations > 0;
    vm->observer->miss(vm->observer->data, &miss);
}

void vm_note_declined(Vm *vm, const char *reason, Obstacle obstacle) {
    if (vm->observer)
        report_miss(vm, (Miss){.kind = MISS_DECLINED, .detail = reason, .obstacle = obstacle});
}

Term trouble(Vm *vm, const char *format, ...) {
    if (!vm->observer)
        return term_unknown();
    char message[MAX_MESSAGE];
    FORMAT_ARGUMENTS(message, format);
    vm->trouble = arena_strdup(&vm->scratch, message);
    return term_unknown();
}

static const char *keyword_of(const Decl *decl) {
    return decl->kind == DECL_RULE ? "rule" : decl->kind == DECL_TEST ? "test" : "operator";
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
