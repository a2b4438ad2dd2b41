/* CSE for constants. A payload is read whole only when another constant agrees with it in type,
 * shape and a short sample, so most weights stay on disk. */
#include "rewrite/passes/passes.h"

#include "graph/devices.h"

#define SMALL_BYTES 256

typedef struct ConstantCandidate {
    Value *value;
    uint64_t sample;
    bool has_collision;
} ConstantCandidate;

typedef VECTOR(ConstantCandidate) ConstantCandidates;

static bool is_candidate(const Value *value) {
    return value->constant && value->constant->dtype != DTYPE_UNKNOWN && value->uses &&
           !value->pinned && !(value->producer && value->producer->kept);
}

static void add_candidate(Run *run, ConstantCandidates *candidates, Value *value) {
    if (value && is_candidate(value))
        VECTOR_PUSH(run->context, candidates,
                    (ConstantCandidate){value, tensor_sample_hash(value->constant), false});
}

/* Outer graphs come first, and within a graph, what is defined first. */
static void list_candidates(Run *run, ConstantCandidates *candidates) {
    GraphList graphs = {0};
    model_list_graphs(run->model, &graphs);
    for (size_t g = 0; g < graphs.count; g++) {
        const Graph *graph = graphs.items[g];
        for (size_t i = 0; i < graph->initializers.count; i++)
            if (!graph->initializers.items[i]->is_input)
                add_candidate(run, candidates, graph->initializers.items[i]);
        FOR_EACH_NODE (node, graph)
            if (node->op == OP_Constant)
                add_candidate(run, candidates, node_output(node, 0));
    }
    VECTOR_FREE(run->context, &graphs);
}

static void mark_collisions(Run *run, ConstantCandidates *candidates) {
    Table samples = {0};
    table_reserve(run->context, &samples, candidates->count);
    for (size_t i = 0; i < candidates->count; i++) {
        ConstantCandidate *candidate = &candidates->items[i];
        ConstantCandidate *other = table_find(&samples, candidate->sample, NULL, NULL);
        if (other)
            other->has_collision = candidate->has_collision = true;
        else
            table_add(run->context, &samples, candidate->sample, candidate);
    }
    table_free(run->context, &samples);
}

static uint64_t full_hash(Run *run, Map *full_hashes, const Value *value) {
    const uint64_t *known = map_get(full_hashes, value);
    uint64_t hash = known ? *known : tensor_full_hash(value->constant);
    if (!known && value->constant->size > SMALL_BYTES)
        map_put(run->context, full_hashes, value,
                arena_copy(&run->model->arena, &hash, sizeof hash));
    return hash;
}

static bool can_stand_for(const void *item, const void *key) {
    const Value *first = item;
    const Value *value = key;
    if (first->removed || !value_is_visible(first, value->graph))
        return false;
    if (first->producer && first->graph != value->graph &&
        first->producer->order >= node_within(value->graph->owner, first->graph)->order)
        return false;
    return tensor_equal(first->constant, value->constant);
}

/* Each graph's constants are filed apart, so that equal ones in sibling graphs never collide. */
static uint64_t hash_in(uint64_t hash, const Graph *graph) {
    return hash_mix(hash, graph->results->id);
}

static Value *find_equal(const Table *firsts, uint64_t hash, const Value *value) {
    for (const Graph *graph = value->graph;; graph = graph->owner->graph) {
        Value *first = table_find(firsts, hash_in(hash, graph), can_stand_for, value);
        if (first || !graph->owner)
            return first;
    }
}

void merge_constants(Run *run, const Decl *builtin, Map *full_hashes) {
    ConstantCandidates candidates = {0};
    Table firsts = {0};
    list_candidates(run, &candidates);
    mark_collisions(run, &candidates);
    for (size_t i = 0; i < candidates.count && !run_is_stopped(run); i++) {
        Value *value = candidates.items[i].value;
        if (!candidates.items[i].has_collision || value->removed)
            continue;
        uint64_t hash = full_hash(run, full_hashes, value);
        Value *first = find_equal(&firsts, hash, value);
        if (!first) {
            table_add(run->context, &firsts, hash_in(hash, value->graph), value);
        } else if (!value_is_named(value) && devices_can_rebind(value, first)) {
            /* A named one would only become an Identity, which folds back into a constant. */
            Renaming renaming = {value->name, first};
            run_replace(run, value, first);
            run_fired(run, &(Firing){.rule = builtin, .replaced = &renaming, .replaced_count = 1});
        }
    }
    table_free(run->context, &firsts);
    VECTOR_FREE(run->context, &candidates);
}
