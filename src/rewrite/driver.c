/* The worklist driver: tries rules at nodes, in rounds, until each phase reaches a fixed point. */
#include "compile/bytecode.h"
#include "ops/infer/infer.h"
#include "rewrite/passes/passes.h"
#include "rewrite/rounding/rounding.h"
#include "rewrite/target/target.h"
#include "rewrite/worklist.h"
#include "vm/budget.h"

/* The default limit of a phase's rewrites. */
#define REWRITES_AT_LEAST 1000
#define REWRITES_PER_NODE 20
#define MOST_RULES_NAMED 8
/* Simplifying may open a route for a node that had none, as by making an operand constant. */
#define MAX_LOWERING_TURNS 4

static const Pass *const passes[] = {
#define X(id, name) &pass_##name,
    BUILTIN_PASSES(X)
#undef X
};

typedef struct PhaseRun {
    Run *run;
    Phase phase;
    Worklist worklist;
    size_t first_firing;
    size_t node_count;   /* What the default limit is a multiple of. */
    size_t rule_firings; /* The passes can't loop by themselves, so that limit leaves them out. */
    const Decl *latest[MOST_RULES_NAMED]; /* A ring of the latest to fire. */
    size_t latest_count;
} PhaseRun;

static _Noreturn void fail_on_limit(const PhaseRun *phase, size_t limit) {
    Text names = {.context = phase->run->context};
    for (size_t i = 0; i < phase->run->options.rules->count; i++) {
        const Decl *rule = phase->run->options.rules->items[i];
        bool fired = false;
        for (size_t j = 0; j < MOST_RULES_NAMED; j++)
            fired |= phase->latest[j] == rule;
        if (fired)
            text_printf(&names, "\n  %s", rule->name);
        if (fired && rule->name_span.source) {
            text_add(&names, ", at ");
            span_print(&names, rule->name_span);
        }
    }
    context_fail(phase->run->context, STATUS_RULES,
                 "the %s phase passed its limit of %zu rewrites. These rules were still firing:%s\n"
                 "  help: rules may be undoing each other, or one may need 'once'; --max-rewrites "
                 "raises the limit",
                 phase_names[phase->phase], limit, text_string(&names));
}

static void count_firing(PhaseRun *phase, const Decl *rule) {
    Run *run = phase->run;
    if (run->options.tracker)
        run->options.tracker->edited(run->options.tracker->data, run, rule);
    phase->latest[phase->latest_count++ % MOST_RULES_NAMED] = rule;
    phase->rule_firings += rule->kind == DECL_RULE;
    size_t chosen = run->options.max_rewrites;
    size_t limit = chosen ? chosen : REWRITES_AT_LEAST + REWRITES_PER_NODE * phase->node_count;
    if ((chosen ? run->firing_count - phase->first_firing : phase->rule_firings) > limit)
        fail_on_limit(phase, limit);
}

bool run_attempt(CommitRequest commit, const Code *code, Value *value) {
    if (commit.rule->rule.once && once_is_marked(commit.run, value, commit.rule))
        return false;
    commit.run->lacked_room = false;
    return vm_match(commit.run->vm, code, value, commit_match, &commit);
}

bool run_probe(Run *run, const Decl *rule, const Code *instance, Value *value) {
    return run_attempt((CommitRequest){.run = run, .rule = rule, .dry_run = true}, instance, value);
}

uint32_t run_clock(const Run *run) {
    return run->dirty.edited_at;
}

uint32_t run_changed_at(const Run *run, const Node *node) {
    return dirty_since(&run->dirty, node);
}

static bool try_rule(Run *run, const RuleEntry *entry, Value *value) {
    if (!value || value->removed || run_is_stopped(run))
        return false;
    if (run_attempt((CommitRequest){.run = run, .rule = entry->rule}, entry->code, value))
        return true;
    if (vm_was_declined(run->vm))
        VECTOR_PUSH(run->context, &run->declines, (DeclinedMatch){entry->rule, entry->code, value});
    return false;
}

/* The limits grow with the nodes that a pass has copied from a body. */
static void allow_for_copies(PhaseRun *phase, const Decl *builtin, uint32_t nodes_before) {
    Run *run = phase->run;
    if (builtin->rule.pass != PASS_INLINE_FUNCTIONS && builtin->rule.pass != PASS_UNROLL_LOOPS)
        return;
    if (phase->node_count > 0)
        phase->node_count += run->model->node_count - nodes_before;
    vm_allow_values(run->vm, run->model->node_count - nodes_before);
}

static bool try_pass(PhaseRun *phase, const Decl *builtin, Node *node) {
    Run *run = phase->run;
    const Pass *pass = passes[builtin->rule.pass];
    uint32_t nodes_before = run->model->node_count;
    if (!pass->visit || !pass->visit(run, builtin, node))
        return false;
    allow_for_copies(phase, builtin, nodes_before);
    return true;
}

static bool try_entry(PhaseRun *phase, const RuleEntry *entry, Node *node) {
    if (!entry->code)
        return try_pass(phase, entry->rule, node);
    if (entry->code->root_op_count > 0)
        return try_rule(phase->run, entry, node_first_output(node));
    for (size_t i = 0; i < node->output_count; i++)
        if (try_rule(phase->run, entry, node->outputs[i]))
            return true;
    return false;
}

/* What is known during one visit of a node. */
typedef struct NodeVisit {
    Node *node;
    bool tries_all;      /* An observer wants to see every miss. */
    DirtyRules dirty[2]; /* By RuleEntry.carried. */
    bool has_features;
    Features features;
} NodeVisit;

static bool may_fire(Run *run, NodeVisit *visit, const RuleEntry *entry) {
    if (!entry->code || visit->tries_all)
        return true;
    if (!(visit->dirty[entry->carried].to_try & entry->bit))
        return false;
    if (entry->code->prefilter.count > 0 && !visit->has_features) {
        visit->features = features_of(run->ops, visit->node);
        visit->has_features = true;
    }
    return prefilter_passes(&entry->code->prefilter, &visit->features);
}

static void note_reach(const Run *run, NodeVisit *visit, const RuleEntry *entry) {
    bool tried_several = !entry->code->root_op_count && visit->node->output_count > 1;
    Reach reach = tried_several || run->lacked_room ? REACH_FAR : vm_reach(run->vm);
    FailedVisit *failure = &visit->dirty[entry->carried].failure;
    failure->around |= reach == REACH_AROUND ? entry->bit : 0;
    failure->far |= reach == REACH_FAR ? entry->bit : 0;
}

/* Tries the level's rules in the order loaded, up to the first that fires, which it returns. */
static const Decl *try_entries(PhaseRun *phase, const PriorityLevel *level, NodeVisit *visit) {
    const RuleEntryList *own = &level->by_op[visit->node->op];
    const RuleEntryList *any = &level->anywhere;
    bool is_clean = !visit->tries_all && !visit->dirty[0].to_try && !visit->dirty[1].to_try;
    for (size_t i = is_clean ? own->count : 0, j = 0; i < own->count || j < any->count;) {
        bool own_first =
            j == any->count || (i < own->count && own->items[i].sequence < any->items[j].sequence);
        const RuleEntry *entry = own_first ? &own->items[i++] : &any->items[j++];
        if (!may_fire(phase->run, visit, entry))
            continue;
        if (try_entry(phase, entry, visit->node))
            return entry->rule;
        if (entry->code)
            note_reach(phase->run, visit, entry);
    }
    return NULL;
}

static void visit_node(PhaseRun *phase, const PriorityLevel *level, Node *node) {
    Run *run = phase->run;
    if (!level_has_rules_for(level, node->op))
        return;
    NodeVisit visit = {.node = node, .tries_all = run->options.observer != NULL};
    uint32_t changed_at = dirty_since(&run->dirty, node);
    for (size_t i = 0; i < COUNT_OF(level->groups); i++)
        if (level->groups[i])
            visit.dirty[i] = dirty_rules_at(&run->dirty, level->groups[i], node, changed_at);
    const Decl *fired = try_entries(phase, level, &visit);
    if (fired) {
        reinfer_pending(run, fired);
        count_firing(phase, fired);
        run_queue(run, node);
    }
    for (size_t i = 0; !fired && i < COUNT_OF(level->groups); i++)
        if (visit.dirty[i].to_try)
            dirty_note_failure(&run->dirty, level->groups[i], node, visit.dirty[i].failure);
}

/* A lossy rule may replace every weight. While it looks at no other value, the types downstream
 * can wait, and are inferred once for all. A tracker looks at the model after each firing. */
static void try_on_sources(PhaseRun *phase, const RuleEntry *entry, const ValueList *values) {
    Run *run = phase->run;
    for (size_t i = 0, count = values->count; i < count; i++) {
        bool fired = try_rule(run, entry, values->items[i]);
        if (vm_reach(run->vm) == REACH_FAR || run->options.tracker)
            reinfer_pending(run, entry->rule);
        if (fired)
            count_firing(phase, entry->rule);
    }
    reinfer_pending(run, entry->rule);
}

/* Tries the rules that match any value on a graph's inputs or initializers. */
static void visit_sources(PhaseRun *phase, const PriorityLevel *level, const ValueList *values) {
    for (size_t i = 0; i < level->anywhere.count; i++)
        if (level->anywhere.items[i].code)
            try_on_sources(phase, &level->anywhere.items[i], values);
}

static void refresh_types(Run *run, Node *node) {
    if (!worklist_take_stale(run->worklist, node))
        return;
    bool refined = infer_refine(run->ops, node);
    run_touch_subgraphs(run, node);
    if (!refined)
        return;
    run_note_refined(run, node);
    worklist_flush(run->worklist);
}

/* Runs the passes that look at the whole model at once. */
static void sweep(PhaseRun *phase) {
    Run *run = phase->run;
    if (run->options.tracker)
        run->options.tracker->round(run->options.tracker->data, run, phase->phase);
    for (size_t i = 0; i < run->options.rules->count && !run_is_stopped(run); i++) {
        const Decl *rule = run->options.rules->items[i];
        if (rule->kind != DECL_BUILTIN || !runs_in_phase(rule, phase->phase) ||
            !passes[rule->rule.pass]->sweep)
            continue;
        size_t before = run->firing_count;
        if (run->swept_at[rule->rule.pass] == before + 1)
            continue;
        ArenaMark mark = arena_mark(&run->scratch);
        uint32_t nodes_before = run->model->node_count;
        passes[rule->rule.pass]->sweep(run, rule);
        allow_for_copies(phase, rule, nodes_before);
        arena_rewind(&run->scratch, mark);
        run->swept_at[rule->rule.pass] = before + 1;
        if (run->firing_count > before)
            count_firing(phase, rule);
    }
}

static void run_round(PhaseRun *phase) {
    Run *run = phase->run;
    ArenaMark mark = arena_mark(&run->scratch);
    dirty_begin_round(&run->dirty);
    vm_refresh(run->vm);
    rounding_begin_round(run);
    worklist_begin_round(&phase->worklist, run->model);
    if (phase->node_count == 0)
        phase->node_count = phase->worklist.round.count + run->model->graph->inputs.count +
                            run->model->graph->initializers.count;
    const PriorityLevel *level = NULL;
    for (Node *node; !run_is_stopped(run) && (node = worklist_next(&phase->worklist, &level));) {
        if (node->removed)
            continue;
        refresh_types(run, node);
        if (node_is_results(node)) {
            visit_sources(phase, level, &node->graph->inputs);
            visit_sources(phase, level, &node->graph->initializers);
        } else if (!node->kept) {
            visit_node(phase, level, node);
        }
        worklist_flush(&phase->worklist);
        arena_rewind(&run->scratch, mark);
    }
}

static bool has_own_rules(const Run *run, Phase phase) {
    for (size_t i = 0; i < run->options.rules->count; i++)
        if (run->options.rules->items[i]->rule.phase == phase)
            return true;
    return false;
}

/* Whether no `simplify` rule runs after it. */
static bool ends_simplifying(const Run *run, Phase phase) {
    return phase == PHASE_FUSE || (phase == PHASE_SIMPLIFY && !has_own_rules(run, PHASE_FUSE));
}

void run_phase(Run *run, Phase which) {
    PhaseRun phase = {.run = run, .phase = which, .first_firing = run->firing_count};
    worklist_start(&phase.worklist, run, which);
    run->worklist = &phase.worklist;
    /* The phase is over when neither a round nor the sweep after it has found anything. */
    size_t before = 0;
    sweep(&phase);
    do {
        before = run->firing_count;
        run_round(&phase);
        sweep(&phase);
    } while (!run_is_stopped(run) &&
             (run->firing_count > before ||
              (ends_simplifying(run, which) && growth_try_lifting(run, which))));
    run->worklist = NULL;
    worklist_free(&phase.worklist);
}

/* A match that another rule went on to take is not reported. */
static void tally_opset_misses(Run *run) {
    for (size_t i = 0; i < run->opset_misses.count; i++) {
        const OpsetMiss *match = &run->opset_misses.items[i];
        int64_t *lowest = &tally_of(run, match->rule)->needed_opset;
        int64_t most = vm_target(run->vm)->opset;
        if (!match->root->removed && (most == 0 || match->opset <= most) &&
            (*lowest == 0 || match->opset < *lowest))
            *lowest = match->opset;
    }
}

static void run_if_it_has_rules(Run *run, Phase phase) {
    if (has_own_rules(run, phase) && !run_is_stopped(run))
        run_phase(run, phase);
}

static void simplify_and_fuse(Run *run) {
    run_if_it_has_rules(run, PHASE_SIMPLIFY);
    run_if_it_has_rules(run, PHASE_FUSE);
}

/* Only a run that has the shipped lowerings knows that a function's body can't be lowered. */
static bool may_inline(const Run *run) {
    return target_is_real(vm_target(run->vm)) && run->rules->program->lowerings;
}

static bool lower(Run *run) {
    const Target *target = vm_target(run->vm);
    if (!target_is_real(target) && !target->is_stand_in)
        return false;
    bool fired = run_lowering(run);
    return (may_inline(run) && inline_illegal_calls(run, true)) || fired;
}

void run_phases(Run *run) {
    const Tracker *tracker = run->options.tracker;
    if (tracker)
        tracker->started(tracker->data, run);
    run_if_it_has_rules(run, PHASE_PREPARE);
    if (may_inline(run))
        inline_illegal_calls(run, vm_target(run->vm)->decl != NULL);
    simplify_and_fuse(run);
    int turns = 0;
    for (; turns < MAX_LOWERING_TURNS && lower(run); turns++)
        simplify_and_fuse(run);
    size_t before_finish = run->firing_count;
    run_if_it_has_rules(run, PHASE_FINISH);
    if (turns == MAX_LOWERING_TURNS || run->firing_count > before_finish)
        lower(run);
    tally_opset_misses(run);
    rounding_free(run);
    type_errors_check(run);
    if (tracker)
        tracker->finished(tracker->data, run);
}
