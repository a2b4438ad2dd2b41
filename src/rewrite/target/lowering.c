/* The `lower` phase: visits each illegal node, inputs first, and then what replaces it.
 *
 * In that order a pattern of several nodes would find its upstream ones taken apart already. So a
 * first round goes the other way, with only the foremost rules: the user's, and shipped ones of a
 * high priority. */
#include "compile/bytecode.h"
#include "ops/infer/infer.h"
#include "rewrite/passes/unrolling.h"
#include "rewrite/rounding/rounding.h"
#include "rewrite/target/target.h"
#include "vm/budget.h"

#include <stdlib.h>

/* Every route ends, so this limit is only for a result that no memory would hold. */
#define LOWERINGS_AT_LEAST 1000000
#define LOWERINGS_PER_NODE 100
#define LONG_SEARCH 200
/* In units of vm_work. Once much of it has found nothing, the target is out of reach, and the other
 * nodes get a short search, so that the report comes soon. */
#define WORK_PER_NODE 250000000
#define MOST_WORK_IN_VAIN 500000000
#define SHORT_WORK_PER_NODE 2000000
#define FOREMOST_PRIORITY 3
#define MAX_UNROLLED_NODES 100000
#define BYTES_BETWEEN_MERGES ((size_t)32 << 20)

static int by_precedence(const void *left, const void *right) {
    const Lowerer *a = left;
    const Lowerer *b = right;
    if (a->is_shipped != b->is_shipped)
        return a->is_shipped ? 1 : -1;
    if (a->rule->rule.priority != b->rule->rule.priority)
        return a->rule->rule.priority > b->rule->rule.priority ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static bool is_foremost(const Lowerer *lowerer) {
    return !lowerer->is_shipped || lowerer->rule->rule.priority >= FOREMOST_PRIORITY;
}

static LowererList list_lowerers(const Run *run) {
    LowererList all = {0};
    for (size_t i = 0; i < run->options.rules->count; i++) {
        const Decl *rule = run->options.rules->items[i];
        const Compiled *compiled = &run->rules->compiled[rule->index];
        for (size_t j = 0; rule->rule.phase == PHASE_LOWER && j < compiled->instance_count; j++)
            VECTOR_PUSH(run->context, &all,
                        (Lowerer){rule, compiled->instances[j],
                                  rule->file->pack == run->rules->program->lowerings,
                                  (uint32_t)all.count});
    }
    if (all.count > 0)
        qsort(all.items, all.count, sizeof *all.items, by_precedence);
    return all;
}

Lowering *lowering_of(Run *run) {
    if (run->lowering)
        return run->lowering;
    Arena *arena = &run->model->arena;
    size_t op_count = OP_STANDARD_COUNT + run->rules->program->operators.count;
    run->lowering = NEW(arena, Lowering);
    run->lowering->search.arena.context = run->context;
    LowererList *by_op = run->lowering->by_op = NEW_ARRAY(arena, LowererList, op_count);
    LowererList all = list_lowerers(run);
    for (size_t i = 0; i < all.count; i++) {
        const Code *code = all.items[i].code;
        for (size_t j = 0; j < (code->root_op_count ? code->root_op_count : op_count); j++)
            ARENA_PUSH(arena, &by_op[code->root_op_count ? code->root_ops[j] : j], all.items[i]);
    }
    VECTOR_FREE(run->context, &all);
    return run->lowering;
}

void lowering_free(Run *run) {
    Lowering *lowering = run->lowering;
    if (!lowering)
        return;
    VECTOR_FREE(run->context, &lowering->lineages);
    VECTOR_FREE(run->context, &lowering->stuck);
    VECTOR_FREE(run->context, &lowering->pending);
    VECTOR_FREE(run->context, &lowering->search.failures);
    VECTOR_FREE(run->context, &lowering->search.dead_ends);
    table_free(run->context, &lowering->search.goals);
    table_free(run->context, &lowering->hopeless);
    arena_free(&lowering->search.arena);
    run->lowering = NULL;
}

static const Decl *try_lowerers(Run *run, Node *node, const Lowerer *lowerers, size_t count,
                                bool dry_run) {
    for (size_t i = 0; i < count; i++)
        if (run_attempt((CommitRequest){run, lowerers[i].rule, dry_run}, lowerers[i].code,
                        node_first_output(node)))
            return lowerers[i].rule;
    return NULL;
}

/* The shipped rules don't know why a node is illegal. One that takes away a Conv's padding would
 * succeed too where the target only objects to its groups, by way of the rule that splits them. So
 * among those of one priority, the more direct routes come first. */
static const Decl *try_peers(Run *run, Node *node, const Lowerer *peers, size_t count,
                             bool dry_run) {
    RouteSearch *search = &run->lowering->search;
    size_t known_ends = search->dead_ends.count;
    for (Detours detours = peers->is_shipped && count > 1 ? DETOURS_NONE : DETOURS_ANY;;
         detours++) {
        routes_begin(run, node);
        search->detours = detours;
        search->dead_ends.count = known_ends;
        const Decl *fired = try_lowerers(run, node, peers, count, dry_run);
        if (fired || !search->refused_detour)
            return fired;
    }
}

static const Decl *try_rules(Run *run, Node *node, bool dry_run) {
    Lowering *lowering = lowering_of(run);
    RouteSearch *search = &lowering->search;
    const LowererList *all = &lowering->by_op[node->op];
    const Decl *fired = NULL;
    uint64_t started = vm_work(run->vm);
    search->dead_ends.count = search->effort = search->all_failures = 0;
    search->deadline = started + (lowering->work_in_vain < MOST_WORK_IN_VAIN ? WORK_PER_NODE
                                                                             : SHORT_WORK_PER_NODE);
    for (size_t start = 0, end = 0; start < all->count && !fired; start = end) {
        const Lowerer *first = &all->items[start];
        if (run->lowering->is_first_round && !is_foremost(first))
            break;
        while (end < all->count && all->items[end].is_shipped == first->is_shipped &&
               all->items[end].rule->rule.priority == first->rule->rule.priority)
            end++;
        fired = try_peers(run, node, first, end - start, dry_run);
    }
    lowering->work_in_vain += fired ? 0 : vm_work(run->vm) - started;
    return fired;
}

/* Layers repeat, and finding that there is no route can take a second. What lies upstream might
 * give a like node a route after all, but one node without any fails the run either way. */
static const Decl *try_unless_hopeless(Run *run, Node *node, uint64_t key, bool dry_run) {
    Lowering *lowering = lowering_of(run);
    if (table_find(&lowering->hopeless, key, NULL, NULL))
        return NULL;
    const Decl *fired = try_rules(run, node, dry_run);
    if (!fired && lowering->search.effort > LONG_SEARCH)
        table_add(run->context, &lowering->hopeless, key, lowering);
    return fired;
}

const Decl *lowering_probe_once(Run *run, Node *node) {
    return node->kept || !node_first_output(node)
               ? NULL
               : try_unless_hopeless(run, node, routes_key(run, node), true);
}

const Decl *lowering_probe(Run *run, Node *node) {
    return node->kept || !node_first_output(node) ? NULL : try_rules(run, node, true);
}

void lowering_count(Run *run, const Decl *rule, uint32_t nodes_before) {
    size_t chosen = run->options.max_rewrites;
    size_t limit = chosen ? chosen : run->lowering->limit;
    vm_allow_values(run->vm, run->model->node_count - nodes_before);
    reinfer_pending(run, rule);
    if (run->options.tracker)
        run->options.tracker->edited(run->options.tracker->data, run, rule);
    if (++run->lowering->firings > limit)
        context_fail(run->context, STATUS_RULES,
                     "the lower phase passed its limit of %zu rewrites, at '%s'\n"
                     "  help: --max-rewrites raises the limit",
                     limit, rule->name);
}

static void reverse(Node **nodes, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        Node *later = nodes[count - 1 - i];
        nodes[count - 1 - i] = nodes[i];
        nodes[i] = later;
    }
}

static bool lower_by_rule(Run *run, Node *node) {
    Lowering *lowering = run->lowering;
    uint32_t nodes_before = run->model->node_count;
    uint64_t key = routes_key(run, node);
    size_t first = lowering->pending.count;
    run->added = &lowering->pending;
    const Decl *fired = try_unless_hopeless(run, node, key, false);
    run->added = NULL;
    if (!fired)
        return false;
    Node **built = lowering->pending.items + first;
    size_t count = lowering->pending.count - first;
    routes_note_firing(run, fired, node, key, built, count);
    reverse(built, count);
    lowering_count(run, fired, nodes_before);
    return true;
}

static bool unroll_regardless(Run *run, Node *node) {
    const Decl *builtin = run_enabled_pass(run, PASS_UNROLL_LOOPS);
    uint32_t nodes_before = run->model->node_count;
    size_t most = MAX_UNROLLED_NODES + run->options.unroll_limit;
    CountedLoop loop;
    if (!builtin || (node->op != OP_Loop && node->op != OP_Scan) ||
        !unroll_plan(run, node, most, &loop) || unroll_size(loop) > most)
        return false;
    unroll(run, builtin, loop);
    lowering_count(run, builtin, nodes_before);
    return true;
}

static bool lower_sequence_map(Run *run, Node *node) {
    const Decl *builtin = run_enabled_pass(run, PASS_SEQUENCE_MAP_AS_LOOP);
    uint32_t nodes_before = run->model->node_count;
    if (!builtin || !sequence_map_to_loop(run, builtin, node))
        return false;
    lowering_count(run, builtin, nodes_before);
    return true;
}

/* Returns whether the node is worth another visit. A rule comes before a fold that may be large. */
static bool lower_node(Run *run, Node *node, Flaw flaw) {
    if (node_has_known_results(node) && fold_regardless(run, node))
        return false;
    if ((flaw == FLAW_FORM || flaw == FLAW_REJECTED) && fold_operands(run, node))
        return true;
    if (lower_by_rule(run, node) || run->lowering->is_first_round)
        return false;
    if (unroll_regardless(run, node) || lower_sequence_map(run, node) || fold_regardless(run, node))
        return false;
    return fold_operands(run, node);
}

static void visit(Run *run, Node *node) {
    const LowererList *lowerers = &run->lowering->by_op[node->op];
    if (run->lowering->is_first_round && !(lowerers->count > 0 && is_foremost(lowerers->items)))
        return;
    if (infer_refine(run->ops, node))
        run_note_refined(run, node);
    Flaw flaw = vm_judge_node(run->vm, node).flaw;
    if (flaw == FLAW_NONE || node->kept || !node_first_output(node))
        return;
    if (vm_target(run->vm)->is_stand_in)
        lower_by_rule(run, node);
    else if (lower_node(run, node, flaw))
        VECTOR_PUSH(run->context, &run->lowering->pending, node);
}

static void list_pending(Run *run) {
    GraphList graphs = {0};
    model_list_graphs(run->model, &graphs);
    for (size_t i = graphs.count; i-- > 0;)
        for (Node *node = graphs.items[i]->last; node; node = node->previous)
            VECTOR_PUSH(run->context, &run->lowering->pending, node);
    VECTOR_FREE(run->context, &graphs);
    if (run->lowering->is_first_round)
        reverse(run->lowering->pending.items, run->lowering->pending.count);
}

/* Each step of an unrolled recurrence computes the same new weights. Left to the end of the phase,
 * the copies would fill the memory. */
static void merge_new_constants(Run *run) {
    const Decl *builtin = run_enabled_pass(run, PASS_MERGE_DUPLICATES);
    if (!builtin ||
        context_bytes_held(run->context) < run->lowering->held_at_merge + BYTES_BETWEEN_MERGES)
        return;
    pass_merge_duplicates.sweep(run, builtin);
    run->lowering->held_at_merge = context_bytes_held(run->context);
}

static void run_round(Run *run) {
    NodeList *pending = &run->lowering->pending;
    ArenaMark mark = arena_mark(&run->scratch);
    if (run->options.tracker)
        run->options.tracker->round(run->options.tracker->data, run, PHASE_LOWER);
    vm_refresh(run->vm);
    rounding_begin_round(run);
    bridges_find_stuck(run);
    for (list_pending(run); pending->count > 0 && !run_is_stopped(run);) {
        Node *node = pending->items[--pending->count];
        if (!node->removed)
            visit(run, node);
        merge_new_constants(run);
        arena_rewind(&run->scratch, mark);
    }
    pending->count = 0;
}

static void forget_hopeless(Run *run) {
    table_free(run->context, &run->lowering->hopeless);
    run->lowering->hopeless = (Table){0};
}

static void run_first_round(Run *run) {
    forget_hopeless(run);
    run->lowering->is_first_round = true;
    run_round(run);
    run->lowering->is_first_round = false;
    forget_hopeless(run);
}

bool run_lowering(Run *run) {
    size_t at_first = run->firing_count;
    size_t before = 0;
    Lowering *lowering = lowering_of(run);
    lowering->firings = 0;
    lowering->held_at_merge = context_bytes_held(run->context);
    lowering->limit = LOWERINGS_AT_LEAST + (size_t)LOWERINGS_PER_NODE * run->model->node_count;
    run_first_round(run);
    do {
        before = run->firing_count;
        run_round(run);
    } while (run->firing_count > before && !run_is_stopped(run));
    return run->firing_count > at_first;
}
