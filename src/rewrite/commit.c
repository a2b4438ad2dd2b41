/* The legality checks between a rule that has matched and a graph that changes. */
#include "check/bindings.h"
#include "rewrite/builder.h"
#include "rewrite/interface/from_rules.h"
#include "rewrite/passes/passes.h"
#include "rewrite/target/target.h"

#define MAX_REASON 1024

bool plan_decline(RewritePlan *plan, const char *format, ...) {
    if (!plan->why)
        return false;
    char reason[MAX_REASON];
    FORMAT_ARGUMENTS(reason, format);
    text_add(plan->why, reason);
    return false;
}

const char *plan_name(RewritePlan *plan, const char *name) {
    if (!plan->why)
        return "";
    Text text = {.context = plan->run->context};
    text_add_quoted(&text, bytes_of(name ? name : ""));
    const char *copy = arena_strdup(&plan->run->scratch, text_string(&text));
    text_free(&text);
    return copy;
}

const char *plan_value(RewritePlan *plan, const Value *value) {
    if (!plan->why)
        return plan_name(plan, value->name);
    Arena *arena = &plan->run->scratch;
    VariableList variables = decl_list_bindings(arena, plan->match->rule);
    for (size_t i = 0; i < variables.count; i++) {
        Term term = plan->match->variables[variables.items[i]->slot];
        if (term.kind == TERM_TENSOR && term.value == value)
            return arena_printf(arena, "`%s`", variables.items[i]->name);
    }
    return plan_name(plan, value->name);
}

static bool add_change(RewritePlan *plan, const Replacement *replacement) {
    Value *from = replacement->from;
    if (from->staged || from->graph != plan->graph)
        return plan_decline(plan,
                            "the value to replace is new, or lies in another graph than the match");
    const Replacement *earlier = map_get(&plan->replaced, from);
    if (earlier)
        return earlier->to == replacement->to ||
               plan_decline(plan, "it replaces %s twice", plan_value(plan, from));
    map_put(plan->run->context, &plan->replaced, from, (void *)replacement);
    bool movable = from->is_input || from->initial ? from->use_count > from->output_count
                                                   : value_is_used(from);
    if (!movable || replacement->to == from)
        return true;
    if (!replacement->to)
        return plan_decline(plan, "%s is used, and its replacement is none",
                            plan_value(plan, from));
    if (from->kept)
        return plan_decline(plan, "--keep protects %s", plan_value(plan, from));
    if (plan->rule->rule.once && once_is_marked(plan->run, from, plan->rule))
        return plan_decline(plan, "it is a `once` rule, and has already fired on %s",
                            plan_value(plan, from));
    ARENA_PUSH(&plan->run->scratch, &plan->changes, *replacement);
    return true;
}

static bool list_changes(RewritePlan *plan) {
    for (size_t i = 0; i < plan->match->replacement_count; i++)
        if (!add_change(plan, &plan->match->replacements[i]))
            return false;
    for (size_t i = 0; i < plan->changes.count; i++) {
        const Replacement *other = map_get(&plan->replaced, plan->changes.items[i].to);
        if (other && other->to != other->from)
            return plan_decline(plan, "the replacement of %s is %s, which the rule also replaces",
                                plan_value(plan, plan->changes.items[i].from),
                                plan_value(plan, other->from));
    }
    return plan->changes.count > 0 || plan_decline(plan, "it would change nothing that is used");
}

static bool gather(RewritePlan *plan, Value *value, bool compute);

static bool gather_node(RewritePlan *plan, Node *node, bool compute) {
    if (node->id < plan->staged.count && plan->staged.items[node->id] == node)
        return true;
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i) && !gather(plan, node_input(node, i), compute))
            return false;
    node->id = (uint32_t)plan->staged.count;
    ARENA_PUSH(&plan->run->scratch, &plan->staged, node);
    return true;
}

/* Lists what a new value is built from. With `compute`, what is constant ends the search. */
static bool gather(RewritePlan *plan, Value *value, bool compute) {
    bool is_new = vm_has_just_staged(plan->run->vm, value);
    if (!is_new && (!value->staged || value->producer))
        ARENA_PUSH(&plan->run->scratch, &plan->reads, value);
    else if (value->initial)
        ARENA_PUSH(&plan->run->scratch, &plan->parameters, value);
    if (value->staged)
        plan_note_end(plan, value);
    if (!is_new)
        return true;
    Truth computed = compute ? vm_compute(plan->run->vm, value) : MAYBE;
    if (computed == NO)
        return plan_decline(plan, "a new constant overflows its element type");
    return computed == YES || gather_node(plan, value->producer, compute);
}

static bool gather_all(RewritePlan *plan, bool compute) {
    plan->staged.count = plan->reads.count = plan->parameters.count = 0;
    for (size_t i = 0; i < plan->changes.count; i++)
        if (!gather(plan, plan->changes.items[i].to, compute))
            return false;
    /* An output stays, though a constant that is computed from it has taken its place. */
    for (size_t i = 0; compute && i < plan->ends.count; i++)
        if (!gather(plan, plan->ends.items[i], compute))
            return false;
    return true;
}

static bool has_second_user(const Value *value) {
    FOR_EACH_USE (use, value)
        if (use->node != value->uses->node || (value->pinned && !node_is_results(use->node)))
            return true;
    return false;
}

static bool changes_something(RewritePlan *plan) {
    if (plan->ends.count > 0 && !plan->match->each && plan_adds_output(plan))
        return true;
    if (plan->match->each)
        return has_second_user(plan->changes.items[0].from) ||
               plan_decline(plan, "`each` needs a value with two users or more");
    for (size_t i = 0; i < plan->changes.count; i++)
        if (!plan_is_identity(plan, &plan->changes.items[i]))
            return true;
    return plan_decline(plan, "the replacement equals what it replaces");
}

static bool causes_no_load_error(RewritePlan *plan) {
    for (size_t i = 0; i < plan->changes.count; i++) {
        const Replacement *change = &plan->changes.items[i];
        if (change->to->constant && !change->from->constant &&
            constant_causes_load_error(plan->run, change->from, change->to->constant))
            return plan_decline(
                plan,
                "a user of %s can't run on that constant, and a runtime would refuse to load it",
                plan_value(plan, change->from));
    }
    return true;
}

static bool meets_preconditions(RewritePlan *plan) {
    for (size_t i = 0; i < plan->parameters.count; i++)
        if (!plan_allows_parameter(plan, plan->parameters.items[i]))
            return false;
    for (size_t i = 0; i < plan->staged.count; i++) {
        const Expr *unmet = NULL;
        if (vm_meets_requires(plan->run->vm, plan->staged.items[i], &unmet))
            continue;
        if (plan->why && unmet) {
            text_printf(plan->why, "%s requires `", plan->staged.items[i]->op_type);
            text_add_printable(plan->why, span_text(unmet->span));
            text_add(plan->why, "` (");
            span_print(plan->why, unmet->span);
            text_add(plan->why, "), which is not known to be true");
        } else if (plan->why) {
            text_printf(plan->why, "what %s requires is not known to be true",
                        plan->staged.items[i]->op_type);
        }
        return false;
    }
    return true;
}

/* Comes last of the checks, so that it can tell when the opset is the only obstacle. */
static bool lower_all(RewritePlan *plan) {
    Run *run = plan->run;
    int64_t needed = 0;
    plan->lowered = NEW_ARRAY(&run->scratch, const Node *, plan->staged.count);
    for (size_t i = 0; i < plan->staged.count; i++) {
        int64_t opset = 0;
        plan->lowered[i] = builder_lower(run->ops, &run->scratch, plan->staged.items[i],
                                         needed ? NULL : plan->why, &opset);
        if (!plan->lowered[i] && opset == 0)
            return false;
        if (opset && !needed)
            plan->obstacle.expr = vm_call_of(plan->staged.items[i]);
        needed = opset > needed ? opset : needed;
    }
    plan->obstacle.needed_opset = needed;
    const OpsetMiss *last =
        run->opset_misses.count ? &run->opset_misses.items[run->opset_misses.count - 1] : NULL;
    bool is_noted = last && last->rule == plan->rule && last->root == plan->match->root &&
                    last->opset <= needed;
    if (needed && !is_noted && !plan->match->root->staged)
        VECTOR_PUSH(run->context, &run->opset_misses,
                    (OpsetMiss){plan->rule, plan->match->root, needed});
    return needed == 0;
}

static bool holds_constant(RewritePlan *plan, const Value *value) {
    return !value || !value->staged || !value->constant ||
           graph_takes_constant(plan->graph, value->constant->dtype) ||
           plan_decline(plan, "at this opset, a Constant node can't hold the new %s constant",
                        dtype_name(value->constant->dtype));
}

/* Where a graph can have no initializers, each constant becomes a node. */
static bool holds_constants(RewritePlan *plan) {
    if (graph_takes_initializers(plan->graph))
        return true;
    for (size_t i = 0; i < plan->staged.count; i++)
        for (size_t j = 0; j < plan->lowered[i]->input_count; j++)
            if (!holds_constant(plan, node_input(plan->lowered[i], j)))
                return false;
    for (size_t i = 0; i < plan->changes.count; i++)
        if (!holds_constant(plan, plan->changes.items[i].to))
            return false;
    return true;
}

static _Noreturn void fail_on_type(const Run *run, const Value *from, const Type *type) {
    Text text = {.context = run->context};
    text_add_quoted(&text, bytes_of(from->name ? from->name : ""));
    text_add(&text, ", a ");
    type_print(&text, &from->type);
    text_add(&text, ", by a ");
    type_print(&text, type);
    vm_fail(run->vm, "replaces %s", text_string(&text));
}

static bool keeps_types(RewritePlan *plan) {
    for (size_t i = 0; i < plan->changes.count; i++) {
        const Value *from = plan->changes.items[i].from;
        const Value *to = plan->changes.items[i].to;
        Type type = to->constant ? type_of_tensor(&plan->run->scratch, to->constant) : to->type;
        if (!type_conflicts(plan->run->model->dims, &from->type, &type))
            continue;
        if (!plan->rule->rule.lossy)
            fail_on_type(plan->run, from, &type);
        if (plan->graph->function)
            return plan_decline(plan, "it would change a type inside a function");
    }
    return true;
}

void plan_pass_types(RewritePlan *plan) {
    for (size_t i = 0; i < plan->changes.count && !plan->rule->rule.lossy; i++) {
        Value *to = plan->changes.items[i].to;
        const Type *type = &plan->changes.items[i].from->type;
        if (vm_has_just_staged(plan->run->vm, to) && !to->constant)
            type_refine(&plan->run->model->arena, &to->type, type);
    }
}

bool plan_look_ahead(RewritePlan *plan) {
    const Match *match = plan->match;
    bool replaces_root = false;
    for (size_t i = 0; i < match->replacement_count; i++) {
        Replacement change = match->replacements[i];
        if (change.to && change.to != change.from)
            ARENA_PUSH(&plan->run->scratch, &plan->changes, change);
        replaces_root |= change.from == match->root && change.to != change.from;
    }
    if (!replaces_root || !gather_all(plan, true) ||
        plan_reads_result_of(plan, match->root->producer))
        return false;
    plan_pass_types(plan);
    return (!plan->rule->rule.rounds || plan_avoids_underflow(plan)) && meets_preconditions(plan) &&
           lower_all(plan) && holds_constants(plan);
}

bool plan_reads_result_of(const RewritePlan *plan, const Node *node) {
    for (size_t i = 0; i < plan->reads.count; i++)
        if (plan->reads.items[i]->producer == node)
            return true;
    return false;
}

static Verdict check_legality(RewritePlan *plan) {
    /* It may have read a type that is out of date. The next round tries again. */
    if (reinfer_is_pending(plan->run) && vm_reach(plan->run->vm) == REACH_FAR)
        return VERDICT_STOP;
    bool rounds = plan->rule->rule.rounds;
    /* What can be settled without them comes before any weights are computed. */
    if (!list_changes(plan) || !gather_all(plan, false) ||
        !(plan_only_exposes(plan) || plan_has_no_external_uses(plan)) || !plan_allows_ends(plan) ||
        (rounds && !plan_may_round(plan)))
        return VERDICT_DECLINE;
    if (!gather_all(plan, true) || (rounds && !plan_avoids_underflow(plan)))
        return VERDICT_DECLINE;
    if (!changes_something(plan))
        return VERDICT_STOP;
    return plan_keeps_devices(plan) && causes_no_load_error(plan) && meets_preconditions(plan) &&
                   plan_has_room(plan) && plan_order(plan) && lower_all(plan) &&
                   holds_constants(plan) && keeps_types(plan) && plan_suits_target(plan)
               ? VERDICT_ACCEPT
               : VERDICT_DECLINE;
}

Verdict commit_match(void *commit, const Match *match) {
    const CommitRequest *request = commit;
    Run *run = request->run;
    ArenaMark mark = arena_mark(&run->scratch);
    Text why = {.context = run->context};
    RewritePlan plan = {
        .run = run, .rule = request->rule, .match = match, .graph = match->root->graph};
    plan.replaced.arena = &run->scratch;
    plan.why = vm_is_observed(run->vm) ? &why : NULL;
    Verdict verdict = check_legality(&plan);
    if (verdict == VERDICT_ACCEPT && !request->dry_run) {
        if (plan.rule->rule.lossy)
            type_errors_prepare(run);
        plan_materialize(&plan);
    } else if (verdict != VERDICT_ACCEPT && plan.why) {
        vm_note_declined(run->vm, text_string(plan.why), plan.obstacle);
    }
    text_free(&why);
    arena_rewind(&run->scratch, mark);
    return verdict;
}
