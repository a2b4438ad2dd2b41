/* `stays_finite`: whether ordinary inputs keep a tensor free of NaN and infinities.
 * `whole_range`: between what whole numbers its elements lie.
 *
 * Bounds are worked out on demand, upstream of the tensor that is asked about, and kept by value.
 * A rewrite keeps every value the same, so they stay true, and a new value gets its own when it is
 * first reached. */
#include <math.h>

#include "ops/bounds/bounds.h"
#include "vm/machine.h"

typedef struct KeptBounds {
    Bounds bounds;
    bool known;
} KeptBounds;

/* One search upstream. It lives in the scratch arena. */
typedef struct BoundsWalk {
    Vm *vm;
    Map staged; /* KeptBounds of staged values, which have no id. */
    ValueList pending;
} BoundsWalk;

static Bounds bounds_of(BoundsWalk *walk, Value *value);

static BoundsWalk walk_new(Vm *vm) {
    return (BoundsWalk){.vm = vm, .staged = {.arena = &vm->scratch}};
}

static KeptBounds *entry_of(BoundsWalk *walk, const Value *value) {
    Vm *vm = walk->vm;
    if (!value->staged)
        return &vm->caches.bounds.items[value->id];
    KeptBounds *entry = map_get(&walk->staged, value);
    if (!entry) {
        entry = NEW(&vm->scratch, KeptBounds);
        map_put(vm->context, &walk->staged, value, entry);
    }
    return entry;
}

static void keep(BoundsWalk *walk, const Value *value, Bounds bounds) {
    *entry_of(walk, value) = (KeptBounds){bounds, true};
}

static void require_inputs(BoundsWalk *walk, const Node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        Value *input = node_input(node, i);
        if (input && !entry_of(walk, input)->known)
            ARENA_PUSH(&walk->vm->scratch, &walk->pending, input);
    }
}

/* Queues what a node's bounds depend on. Returns whether all of that is known already. */
static bool is_ready(BoundsWalk *walk, const Node *node) {
    size_t before = walk->pending.count;
    require_inputs(walk, node);
    if (node->op == OP_If)
        FOR_EACH_SUBGRAPH (branch, node)
            require_inputs(walk, branch->results);
    return walk->pending.count == before;
}

static Bounds of_branches(BoundsWalk *walk, const Node *node, const Value *output) {
    Bounds bounds = {.all = interval_empty(), .first = interval_empty()};
    FOR_EACH_SUBGRAPH (branch, node) {
        const Value *result = node_input(branch->results, output->index);
        bounds =
            bounds_join(bounds, result ? entry_of(walk, result)->bounds : bounds_of_type(output));
    }
    bounds.whole = whole_of_value(output);
    return bounds;
}

static void settle_standard(BoundsWalk *walk, const Node *node) {
    Bounds *inputs = NEW_ARRAY(&walk->vm->scratch, Bounds, node->input_count);
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = node_input(node, i)
                        ? entry_of(walk, node_input(node, i))->bounds
                        : (Bounds){.all = interval_empty(), .first = interval_empty()};
    for (size_t i = 0; i < node->output_count; i++) {
        const Value *output = node->outputs[i];
        if (output)
            keep(walk, output,
                 node->op == OP_If ? of_branches(walk, node, output)
                                   : bounds_of_output(node, inputs, output));
    }
}

/* A declared operator has the bounds of its `means`. Each node is staged once, so that work is
 * given back and is not charged to the rule that happened to ask first. */
static void settle_declared(BoundsWalk *walk, const Node *node) {
    Vm *vm = walk->vm;
    Bounds *results = NEW_ARRAY(&vm->scratch, Bounds, node->output_count);
    ArenaMark mark = arena_mark(&vm->scratch);
    size_t steps_left = vm->facts.steps_left;
    Value **meant = NEW_ARRAY(&vm->scratch, Value *, node->output_count);
    bool has_meaning = vm_stage_means(vm, node, meant);
    BoundsWalk inner = walk_new(vm);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            results[i] = has_meaning && meant[i] ? bounds_of(&inner, meant[i])
                                                 : bounds_of_type(node->outputs[i]);
    vm->facts.steps_left = steps_left;
    arena_rewind(&vm->scratch, mark);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            keep(walk, node->outputs[i], results[i]);
}

/* The node that gives the value, as far as it is understood; or NULL. */
static const Node *understood_producer(Vm *vm, const Value *value) {
    const Node *node = value->producer;
    if (!node || value->constant || node->op == OP_NONE)
        return NULL;
    return view_of(vm, node);
}

/* The inputs of a loop body or a function may be anything. */
static bool is_source(const Vm *vm, const Value *value) {
    return value->constant || (!value->producer && value->graph == vm->model->graph);
}

static Bounds bounds_of(BoundsWalk *walk, Value *value) {
    ARENA_PUSH(&walk->vm->scratch, &walk->pending, value);
    while (walk->pending.count > 0) {
        const Value *top = walk->pending.items[walk->pending.count - 1];
        if (entry_of(walk, top)->known) {
            walk->pending.count--;
            continue;
        }
        const Node *node = understood_producer(walk->vm, top);
        if (!node)
            keep(walk, top, is_source(walk->vm, top) ? bounds_of_source(top) : bounds_of_type(top));
        else if (!is_ready(walk, node))
            continue;
        else if (node->op < OP_STANDARD_COUNT)
            settle_standard(walk, node);
        else
            settle_declared(walk, node);
    }
    return entry_of(walk, value)->bounds;
}

static Bounds bounds_of_term(Vm *vm, Term tensor) {
    VECTOR_EXTEND(vm->context, &vm->caches.bounds, (size_t)vm->model->value_count);
    BoundsWalk walk = walk_new(vm);
    return bounds_of(&walk, tensor.value);
}

GRAPH_FUNCTION(stays_finite) {
    if (args[0].kind != TERM_TENSOR)
        return term_unknown();
    return term_bool(interval_is_finite(bounds_of_term(vm, args[0]).all));
}

static Term bound_as_term(double bound) {
    return isfinite(bound) ? term_int((int64_t)bound) : term_float(bound, DTYPE_DOUBLE);
}

GRAPH_FUNCTION(whole_range) {
    WholeRange range =
        args[0].kind == TERM_TENSOR ? bounds_of_term(vm, args[0]).whole : (WholeRange){0};
    if (!range.known)
        return term_unknown();
    Term *ends = new_items(vm, 2);
    ends[0] = bound_as_term(range.low);
    ends[1] = bound_as_term(range.high);
    return term_list(ends, 2);
}
