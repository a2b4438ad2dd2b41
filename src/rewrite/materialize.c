/* Puts a plan that has passed its checks into the graph. Nothing here can decline. */
#include "graph/edit.h"
#include "onnx/onnx.h"
#include "rewrite/interface/from_rules.h"

#include <stdlib.h>

typedef struct Materializer {
    RewritePlan *plan;
    Run *run;
    Builder builder;
    NodeList built;
    Map counterparts; /* From a staged node to the old one that it stands for. */
    VECTOR(Renaming) replaced;
    ValueList retyped; /* New values of which what was inferred from the old may not hold. */
} Materializer;

/* Pairs the node of each replaced value with a new node of the same operator that gives the
 * replacement, or its first operand. Among many alike, that tells whose name each should take. */
static void pair_counterparts(Materializer *work) {
    for (size_t i = 0; i < work->plan->changes.count; i++) {
        Node *old = work->plan->changes.items[i].from->producer;
        const Node *node = work->plan->changes.items[i].to->producer;
        if (old && node && !nodes_have_same_operator(old, node))
            node = node_input(node, 0) ? node_input(node, 0)->producer : NULL;
        if (old && node && node->staged && nodes_have_same_operator(old, node) &&
            !map_get(&work->counterparts, node))
            map_put(work->run->context, &work->counterparts, node, old);
    }
}

/* The matched node with the same operator, or else the one that the new node replaces. */
static const Node *origin_of(const RewritePlan *plan, const Node *staged, bool *is_helper) {
    const Node *replaced = NULL;
    for (size_t i = 0; i < plan->changes.count && i < staged->output_count && !replaced; i++)
        if (plan->changes.items[i].to->producer == staged && !vm_stand_in(&plan->changes.items[i]))
            replaced = plan->changes.items[i].from->producer;
    if (replaced && nodes_have_same_operator(replaced, staged))
        return replaced;
    /* In a large match, the first few nodes are as good a guess as any. */
    for (size_t i = 0; i < plan->match->node_count && i < 64; i++)
        if (nodes_have_same_operator(plan->match->nodes[i].node, staged))
            return plan->match->nodes[i].node;
    *is_helper = !replaced;
    return replaced ? replaced : plan->changes.items[0].from->producer;
}

static void name_node(const Materializer *work, Node *node, const Node *staged) {
    const RewritePlan *plan = work->plan;
    bool is_helper = false;
    const Node *origin = map_get(&work->counterparts, staged);
    origin = origin ? origin : origin_of(plan, staged, &is_helper);
    if (!origin)
        return;
    node->source = origin->source;
    node->name = origin->name;
    if (is_helper && *node->name)
        node->name = arena_printf(&plan->run->model->arena, "%s/%s", node->name, node->op_type);
    /* ONNX Runtime 1.19 fuses nameless Slices into nodes of one name, and then refuses those. */
    if (!*node->name && plan->rule->rule.phase == PHASE_LOWER)
        node->name = node->op_type;
}

static void mark_built(Materializer *work, Value *value) {
    const RewritePlan *plan = work->plan;
    once_inherit(work->run, value, plan->match->root);
    once_inherit(work->run, value, plan->changes.items[0].from);
    if (plan->rule->rule.once)
        once_mark(work->run, value, plan->rule);
}

/* Lists the new nodes, with no inputs yet, and returns where they start in `built`. */
static size_t place_nodes(Materializer *work, bool move_real) {
    const RewritePlan *plan = work->plan;
    size_t first = work->built.count;
    for (size_t i = 0; i < plan->order.count; i++) {
        Node *next = plan->order.items[i];
        if (next->staged) {
            Node *node = builder_node(&work->builder, plan->lowered[next->id]);
            node->is_rewritten = true;
            name_node(work, node, next);
            plan_pass_devices(plan, node);
            ARENA_PUSH(&work->run->scratch, &work->built, node);
        } else if (move_real) {
            node_place_after(next, work->builder.after);
            work->builder.after = next;
        }
    }
    return first;
}

static void connect_nodes(Materializer *work, size_t first) {
    const RewritePlan *plan = work->plan;
    for (size_t i = 0; i < plan->order.count && work->built.items; i++) {
        if (!plan->order.items[i]->staged)
            continue;
        Node *node = work->built.items[first++];
        builder_connect(&work->builder, node, plan->lowered[plan->order.items[i]->id]);
        for (size_t j = 0; j < node->output_count; j++)
            if (node->outputs[j])
                mark_built(work, node->outputs[j]);
    }
}

/* Whether what was inferred from the old value holds of the new one. */
static bool keeps_type(const RewritePlan *plan, const Replacement *change) {
    if (!plan->rule->rule.lossy || vm_stand_in(change))
        return true;
    const Type *old = &change->from->type;
    const Type *type = &change->to->type;
    return dtype_is_float(old->dtype) && !change->from->constant && old->dtype == type->dtype &&
           type_same_shape(old, type);
}

/* For `restored`: the value before the Cast takes the old one's shape, and its name if that is free
 * to change type. */
static void pass_to_stand_in(Value *from, Value *stand_in, DType dtype) {
    Model *model = from->graph->model;
    stand_in->type = from->type;
    stand_in->type.dtype = dtype;
    stand_in->type.contents = NULL;
    if (from->output_count > 0 || from->is_input || from->initial ||
        (from->pinned && model->has_training_info))
        return;
    value_take_name(stand_in, from);
    onnx_redeclare(stand_in, dtype);
}

static Value *new_value_for(Materializer *work, const Replacement *change) {
    Value *to = builder_value(&work->builder, change->to);
    if (change->to->staged && to->producer && keeps_type(work->plan, change))
        to->type = change->from->type;
    if (work->plan->rule->rule.once) {
        once_mark(work->run, change->from, work->plan->rule);
        once_mark(work->run, to, work->plan->rule);
    }
    ARENA_PUSH(&work->run->scratch, &work->replaced, (Renaming){change->from->name, to});
    Value *stand_in = vm_stand_in(change);
    if (stand_in && stand_in != change->to && !work->plan->match->each)
        pass_to_stand_in(change->from, builder_value(&work->builder, stand_in),
                         stand_in->type.dtype);
    if (!keeps_type(work->plan, change)) {
        type_errors_note_change(work->run, work->plan->rule, &change->from->type,
                                &change->to->type);
        reinfer_drop_declarations(work->run, change->from);
        ARENA_PUSH(&work->run->scratch, &work->retyped, to);
    }
    return to;
}

/* The new nodes get their inputs last, so that those which read an old value go on reading it. */
static void replace_all(Materializer *work) {
    place_nodes(work, true);
    plan_add_outputs(work->plan, &work->builder);
    for (size_t i = 0; i < work->plan->changes.count; i++) {
        const Replacement *change = &work->plan->changes.items[i];
        run_replace(work->run, change->from, new_value_for(work, change));
    }
    connect_nodes(work, 0);
}

/* Orders the uses of one value by when their nodes run in its graph. */
static int by_time(const void *a, const void *b) {
    const Use *left = *(Use *const *)a;
    const Use *right = *(Use *const *)b;
    uint64_t left_order = node_within(left->node, left->value->graph)->order;
    uint64_t right_order = node_within(right->node, right->value->graph)->order;
    if (left_order != right_order)
        return left_order < right_order ? -1 : 1;
    return (left->node->id > right->node->id) - (left->node->id < right->node->id);
}

static void replace_each(Materializer *work) {
    const Replacement *change = &work->plan->changes.items[0];
    Use **uses = NEW_ARRAY(&work->run->scratch, Use *, change->from->use_count);
    size_t count = 0;
    FOR_EACH_USE (use, change->from)
        if (!node_is_results(use->node))
            uses[count++] = use;
    qsort((void *)uses, count, sizeof *uses, by_time);
    const Node *keeper = value_is_named(change->from) ? NULL : uses[0]->node;
    const Node *user = NULL;
    Value *copy = NULL;
    for (size_t i = 0; i < count; i++) {
        if (uses[i]->node == keeper)
            continue;
        if (uses[i]->node != user) {
            connect_nodes(work, place_nodes(work, !user));
            copy = new_value_for(work, change);
            user = uses[i]->node;
        }
        run_redirect(work->run, uses[i], copy);
    }
}

static void report(Materializer *work) {
    const RewritePlan *plan = work->plan;
    NodeList matched = {0};
    uint32_t visit = model_new_visit(work->run->model);
    for (size_t i = 0; i < plan->match->node_count; i++) {
        Node *node = plan->match->nodes[i].node;
        if (node->visit != visit)
            ARENA_PUSH(&work->run->scratch, &matched, node);
        node->visit = visit;
    }
    run_fired(work->run, &(Firing){plan->rule, matched.items, matched.count, work->built.items,
                                   work->built.count, work->replaced.items, work->replaced.count});
}

void plan_materialize(RewritePlan *plan) {
    Run *run = plan->run;
    Materializer work = {.plan = plan,
                         .run = run,
                         .counterparts.arena = &run->scratch,
                         .builder = {.ops = run->ops,
                                     .graph = plan->graph,
                                     .after = plan->anchor,
                                     .values.arena = &run->scratch}};
    for (size_t i = 0; i < plan->parameters.count; i++)
        map_put(run->context, &work.builder.values, plan->parameters.items[i],
                plan_add_parameter(plan, plan->parameters.items[i]));
    InputsBefore inputs = plan_add_inputs(plan, &work.builder);
    if (plan->rule->rule.once)
        once_mark(run, plan->match->root, plan->rule);
    if (plan->changes.count > 1)
        pair_counterparts(&work);
    if (plan->match->each)
        replace_each(&work);
    else
        replace_all(&work);
    for (size_t i = 0; i < work.built.count; i++)
        run_added(run, work.built.items[i]);
    for (size_t i = 0; i < work.retyped.count; i++)
        reinfer_queue_users(run, work.retyped.items[i]);
    plan_settle_outputs(plan, &work.builder, &work.built);
    /* A matched node that nothing read to begin with goes too, and so does a new one that only
     * served an input which lowering left out. */
    for (size_t i = 0; i < plan->match->node_count; i++)
        if (!plan->match->nodes[i].shared)
            VECTOR_PUSH(run->context, &run->maybe_dead,
                        node_first_output(plan->match->nodes[i].node));
    for (size_t i = 0; i < work.built.count; i++)
        VECTOR_PUSH(run->context, &run->maybe_dead, node_first_output(work.built.items[i]));
    report(&work);
    plan_drop_inputs(plan, &inputs);
}
