/* Starting and ending a run, and counting what it does. */
#include "rewrite/target/target.h"
#include "vm/budget.h"

#include "graph/names.h"
#include "ops/infer/infer.h"
#include "rewrite/interface/boundary.h"

Run *run_new(const RuleSet *rules, Model *model, const RewriteOptions *options) {
    Run *run = NEW(&model->arena, Run);
    run->context = model->context;
    run->model = model;
    run->rules = rules;
    run->options = *options;
    run->scratch = (Arena){.context = model->context};
    arena_prime(&run->scratch);
    run->dirty.context = model->context;
    run->limits_growth = growth_is_limited(options->rules);
    run->costly_loops.arena = run->loop_findings.arena = &model->arena;
    run->tallies =
        sparse_new(&model->arena, rules->program->decl_count + PASS_COUNT, sizeof(RuleTally));
    run->vm = vm_new(rules, model, options->settings, options->setting_count);
    run->ops = vm_ops(run->vm);
    vm_set_fold_limit(run->vm, options->fold_limit);
    vm_allow_values(run->vm, options->max_rewrites);
    infer_model(run->ops);
    vm_set_target(run->vm, options->target);
    vm_observe(run->vm, options->observer);
    return run;
}

/* Whether onnx.checker would find the declared shape at odds with the one that it infers. It takes
 * a negative dimension for a number. */
static bool is_misdeclared(const Value *value) {
    const Type *declared = value->declared;
    const Type *type = &value->type;
    if (type_conflicts(value->graph->model->dims, declared, type))
        return true;
    for (int i = 0; declared->has_negative && i < type->rank; i++)
        if (!dim_is_number(declared->dims[i]) && dim_is_number(type->dims[i]))
            return true;
    return false;
}

/* Whether it declares a number that inference can't confirm. A runtime plans memory and folds
 * shapes by such a number, and the rewritten graph may trip over one that the original did not. */
static bool may_be_stale(const Value *value) {
    const Type *declared = value->declared;
    const Type *type = &value->type;
    const Node *owner = value->graph->owner;
    if (declared->rank != type->rank)
        return false;
    /* The results of a body give a loop that never runs its shapes. */
    if (value->output_count > 0 && owner && owner->op != OP_If)
        return false;
    /* An interface changes only where a node reads it, and the size follows from the inputs. */
    bool is_interface = value->output_count > 0 && !owner;
    if (is_interface && value->use_count == value->output_count)
        return false;
    for (int i = 0; i < type->rank; i++)
        if (dim_is_number(declared->dims[i]) && !dim_is_number(type->dims[i]) &&
            (!is_interface || dim_is_from_inputs(type->dims[i])))
            return true;
    return false;
}

/* A wrong declaration passes while the shape is hard to infer, and rewriting makes it easy. */
static void correct_declarations(Model *model) {
    ValueList values = {0};
    graph_list_nested_values(model->graph, &values);
    for (size_t i = 0; i < values.count; i++) {
        Value *value = values.items[i];
        if (value->declared && !value->is_input && value->declared->has_rank &&
            value->type.has_rank && value->declared->dtype == value->type.dtype)
            value->retyped |=
                is_misdeclared(value) || may_be_stale(value) ||
                (model->has_fixed_dims && type_is_more_static(&value->type, value->declared));
    }
    VECTOR_FREE(model->context, &values);
}

void run_finish(Run *run) {
    vm_refresh(run->vm);
    vm_release_staged(run->vm);
    arena_free(&run->scratch);
    dirty_free(&run->dirty);
    lowering_free(run);
    VECTOR_FREE(run->context, &run->maybe_dead);
    VECTOR_FREE(run->context, &run->oversized);
    VECTOR_FREE(run->context, &run->unfolded);
    VECTOR_FREE(run->context, &run->held_by_rounding);
    VECTOR_FREE(run->context, &run->opset_misses);
    VECTOR_FREE(run->context, &run->declines);
    VECTOR_FREE(run->context, &run->to_reinfer.nodes);
    if (run->changed) {
        boundary_close_gaps(run->model);
        run->model->was_rewritten = true;
        model_settle_names(run->model);
        correct_declarations(run->model);
    }
}

void run_fired(Run *run, const Firing *firing) {
    run->changed = true;
    run->firing_count++;
    dirty_note_edit(&run->dirty);
    /* One that stays may have lost an output. */
    for (size_t i = 0; i < firing->matched_count; i++)
        dirty_mark(&run->dirty, firing->matched[i]);
    tally_of(run, firing->rule)->fired++;
    if (run->options.on_firing)
        run->options.on_firing(run->options.data, firing);
    run_end_edit(run);
}

void run_speculate(Run *run, void (*work)(void *data), void *data) {
    Status status = context_try(run->context, work, data);
    if (status == STATUS_MEMORY)
        context_out_of_memory(run->context);
    if (status != STATUS_OK && status != STATUS_RULES)
        context_fail(run->context, status, "%s", context_message(run->context));
}

const Decl *run_enabled_pass(const Run *run, PassId pass) {
    for (size_t i = 0; i < run->options.rules->count; i++) {
        const Decl *rule = run->options.rules->items[i];
        if (rule->kind == DECL_BUILTIN && rule->rule.pass == pass)
            return rule;
    }
    return NULL;
}

bool run_is_stopped(const Run *run) {
    return run->firing_count >= run->options.stop_after;
}

Ops *run_ops(const Run *run) {
    return run->ops;
}

Vm *run_vm(const Run *run) {
    return run->vm;
}

size_t run_firing_count(const Run *run) {
    return run->firing_count;
}

RuleTally run_tally(const Run *run, const Decl *rule) {
    const RuleTally *tally = sparse_find(&run->tallies, tally_index(rule));
    return tally ? *tally : (RuleTally){0};
}
