/* unroll_loops: replaces a Loop or a Scan that runs a fixed number of times by copies of its body,
 * where the model then has no more nodes than it came with. */
#include "graph/edit.h"
#include "rewrite/passes/unrolling.h"
#include "rewrite/rounding/rounding.h"
#include "rewrite/trial.h"

/* --unroll-limit raises both. */
#define MAX_TRIPS 32
#define MAX_UNROLLED_NODES 1024

/* What was last found out about a loop. Counting its trips and trying it out take time. */
typedef struct LoopFinding {
    uint64_t fingerprint;
    bool is_short;
    CountedLoop loop;
    int64_t growth; /* In nodes. */
} LoopFinding;

typedef struct LoopTrial {
    const Decl *builtin;
    CountedLoop loop;
} LoopTrial;

static uint64_t mix_value(uint64_t hash, const Value *value) {
    if (!value)
        return hash_mix(hash, 0);
    hash = hash_mix(hash, (uint64_t)value->id << 1 | (value->type.contents != NULL));
    for (int i = 0; i < value->type.rank; i++)
        hash = hash_mix(hash, (uint64_t)value->type.dims[i].number);
    return hash;
}

/* Changes when the node or its subgraphs are edited, or more is known of what they read. */
static uint64_t mix_node(uint64_t hash, const Node *node) {
    hash = hash_mix(hash, node->id);
    for (size_t i = 0; i < node->input_count; i++)
        hash = mix_value(hash, node_input(node, i));
    for (size_t i = 0; i < node->output_count; i++)
        hash = hash_mix(hash, output_is_used(node, i));
    FOR_EACH_SUBGRAPH (subgraph, node) {
        FOR_EACH_NODE (inner, subgraph)
            hash = mix_node(hash, inner);
        hash = mix_node(hash, subgraph->results);
    }
    return hash;
}

/* A call stands for nodes that are not counted here. */
static bool calls_function(const Node *node) {
    FOR_EACH_SUBGRAPH (subgraph, node)
        FOR_EACH_NODE (inner, subgraph)
            if (calls_function(inner))
                return true;
    return node->function != NULL;
}

static Node *copy_loop(Trial *trial, const Node *loop) {
    Context *context = trial->outer->context;
    ValueList values = {0};
    node_list_reads(loop, &values);
    /* Folding a weight that has other readers would not free it. */
    for (size_t i = 0; i < values.count; i++)
        trial_add_source(trial, values.items[i])->pinned |=
            values.items[i]->constant && values.items[i]->use_count > 1;
    Node *copy = trial_add_node(trial, loop);
    values.count = 0;
    for (size_t i = 0; i < loop->output_count; i++)
        if (output_is_used(loop, i))
            VECTOR_PUSH(context, &values, copy->outputs[i]);
    graph_set_outputs(copy->graph, values.items, values.count);
    VECTOR_FREE(context, &values);
    return copy;
}

static void unroll_copy(Trial *trial, void *data) {
    const LoopTrial *what = data;
    CountedLoop copy = {copy_loop(trial, what->loop.node), what->loop.trips};
    trial_start(trial);
    unroll(trial->run, what->builtin, copy);
    run_phases(trial->run);
}

/* The copy would not know what lies downstream, which holds back the rules that round. */
static bool feeds_hazard(Run *run, const Node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && rounding_sensitivity(run, node->outputs[i]).hazard != HAZARD_NONE)
            return true;
    return false;
}

/* The nodes that are left once the rules have had the unrolled loop to themselves, or UINT64_MAX.
 */
static uint64_t simplified_size(Run *run, const Decl *builtin, CountedLoop loop) {
    if (loop.node->graph->function || calls_function(loop.node) || feeds_hazard(run, loop.node))
        return UINT64_MAX;
    return trial_count_nodes(run, unroll_copy, &(LoopTrial){builtin, loop});
}

static void examine(Run *run, const Decl *builtin, Node *node, LoopFinding *finding) {
    size_t extra = run->options.unroll_limit;
    finding->is_short = unroll_plan(run, node, MAX_TRIPS + extra, &finding->loop) &&
                        (finding->loop.trips < 2 || !calls_function(node));
    if (!finding->is_short)
        return;
    uint64_t weight = node_weight(node);
    uint64_t size = unroll_size(finding->loop);
    if (size > weight + extra) {
        finding->is_short = size <= MAX_UNROLLED_NODES + (uint64_t)extra;
        uint64_t simplified =
            finding->is_short ? simplified_size(run, builtin, finding->loop) : size;
        size = simplified < size ? simplified : size;
    }
    finding->growth = (int64_t)size - (int64_t)weight;
}

static const LoopFinding *finding_for(Run *run, const Decl *builtin, Node *node) {
    LoopFinding *finding = map_get(&run->loop_findings, node);
    uint64_t fingerprint = mix_node(0, node);
    if (finding && finding->fingerprint == fingerprint)
        return finding;
    if (!finding) {
        finding = NEW(&run->model->arena, LoopFinding);
        map_put(run->context, &run->loop_findings, node, finding);
    }
    finding->fingerprint = fingerprint;
    examine(run, builtin, node, finding);
    return finding;
}

size_t unroll_needed_limit(const Run *run, const Node *node) {
    const LoopFinding *finding = map_get(&run->loop_findings, node);
    return finding && finding->is_short && finding->growth > 0 ? (size_t)finding->growth : 0;
}

static void try_unrolling(Run *run, const Decl *builtin, Node *node) {
    ArenaMark mark = arena_mark(&run->scratch);
    const LoopFinding *finding = finding_for(run, builtin, node);
    if (finding->is_short && (finding->growth <= (int64_t)run->options.unroll_limit ||
                              graph_has_room(node->graph, finding->growth)))
        unroll(run, builtin, finding->loop);
    arena_rewind(&run->scratch, mark);
}

/* Inner loops go first, so that an outer one is judged as it will be. */
static void sweep(Run *run, const Decl *builtin) {
    GraphList graphs = {0};
    NodeList loops = {0};
    if (run->model->has_subgraphs)
        model_list_graphs(run->model, &graphs);
    for (size_t i = graphs.count; i-- > 0;)
        FOR_EACH_NODE (node, graphs.items[i])
            if (node->op == OP_Loop || node->op == OP_Scan)
                ARENA_PUSH(&run->scratch, &loops, node);
    VECTOR_FREE(run->context, &graphs);
    for (size_t i = 0; i < loops.count && !run_is_stopped(run); i++)
        if (!loops.items[i]->removed)
            try_unrolling(run, builtin, loops.items[i]);
}

const Pass pass_unroll_loops = {.sweep = sweep};
