/* A lossy rule may change a value's type, and so leave a user of it with mismatched operands. Later
 * firings may mend that, so nodes are only checked when the phases are over. */
#include "rewrite/run.h"

#include "graph/edit.h"
#include "ops/infer/infer.h"
#include "ops/schema/fit.h"

#define MAX_OPERANDS_SHOWN 4

struct TypeErrors {
    Map invalid_before;
    Map culprits; /* From a node to the latest rule that changed a type upstream of it. */
    const Decl *changed_rank; /* The latest rule that did, or NULL. */
    const Decl *latest_culprit;
};

static bool dtypes_differ(const Value *a, const Value *b) {
    return a && b && a->type.dtype != DTYPE_UNKNOWN && b->type.dtype != DTYPE_UNKNOWN &&
           a->type.dtype != b->type.dtype;
}

/* Whether `count` inputs of one node, from `first_a`, have the types of another's. */
static bool inputs_agree(const Node *a, size_t first_a, const Node *b, size_t first_b,
                         size_t count) {
    for (size_t i = 0; i < count; i++)
        if (dtypes_differ(node_input(a, first_a + i), node_input(b, first_b + i)))
            return false;
    return true;
}

/* Both branches give one type, and a loop gives back the types that it carries. */
static bool subgraphs_agree(const Node *node) {
    const Graph *then_branch = node_subgraph(node, "then_branch");
    const Graph *else_branch = node_subgraph(node, "else_branch");
    const Graph *body = node_subgraph(node, "body");
    const Attr *scanned = node_attr(node, "num_scan_inputs");
    if (node->op == OP_If && then_branch && else_branch)
        return inputs_agree(then_branch->results, 0, else_branch->results, 0, node->output_count);
    if (node->op == OP_Loop && body && node->input_count > 0)
        return inputs_agree(node, 1, body->results, 0, node->input_count - 1);
    if (node->op == OP_Scan && body && scanned && scanned->kind == ATTR_INT && scanned->i >= 0 &&
        scanned->i <= node->input_count && graph_opset(node->graph, "") > 8)
        return inputs_agree(node, 0, body->results, 0, node->input_count - (size_t)scanned->i);
    return true;
}

/* A subgraph may hold a node that can't run, as long as it is not reached. */
static bool shapes_agree(Run *run, const Node *node) {
    const Node *view = node->graph == run->model->graph ? ops_view(run->ops, node) : NULL;
    if (!view || node_has_subgraphs(node))
        return true;
    return infer_staged(run->ops, &run->scratch, staged_copy(&run->scratch, view));
}

static bool fits_its_sequence(const Node *node) {
    const Type *item = node->op == OP_SequenceInsert ? node_input(node, 0)->type.element : NULL;
    DType added = item ? node_input(node, 1)->type.dtype : DTYPE_UNKNOWN;
    return added == DTYPE_UNKNOWN || item->dtype == DTYPE_UNKNOWN || item->dtype == added;
}

static bool has_mixed_floats(const Node *node) {
    const Value *first = NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (!input || !dtype_is_float(input->type.dtype))
            continue;
        if (dtypes_differ(first, input))
            return true;
        first = input;
    }
    return false;
}

/* A `means` may be written for one float type, where a kernel takes any. So it is only asked about
 * operands that differ. */
static bool insides_agree(Run *run, const Node *node, Text *why) {
    if (node_has_subgraphs(node) || !(node->function || has_mixed_floats(node)))
        return true;
    return infer_checking_types(run->ops, &run->scratch, staged_copy(&run->scratch, node), why);
}

static bool is_valid(Run *run, const Node *node, Text *why) {
    if (!op_is_standard(node->op))
        return insides_agree(run, node, why);
    const Signature *signature = op_at(node->op, graph_opset(node->graph, node->domain));
    if (!signature || !fit_form(node, signature, NULL))
        return true; /* No rule is to blame for its form. */
    return fit_types(node, signature, why) &&
           (fits_its_sequence(node) || misfit(why, signature, "needs the sequence's type")) &&
           (subgraphs_agree(node) ||
            misfit(why, signature, "has a subgraph whose results have the wrong types")) &&
           (shapes_agree(run, node) || misfit(why, signature, "can't take those shapes"));
}

static void for_each_invalid_node(Run *run, void (*found)(Run *, Node *)) {
    GraphList graphs = {0};
    model_list_graphs(run->model, &graphs);
    ArenaMark mark = arena_mark(&run->scratch);
    for (size_t i = 0; i < graphs.count; i++) {
        FOR_EACH_NODE (node, graphs.items[i]) {
            if (!is_valid(run, node, NULL))
                found(run, node);
            arena_rewind(&run->scratch, mark);
        }
    }
    VECTOR_FREE(run->context, &graphs);
}

static void excuse(Run *run, Node *node) {
    map_put(run->context, &run->type_errors->invalid_before, node, node);
}

void type_errors_prepare(Run *run) {
    if (run->type_errors)
        return;
    Arena *arena = &run->model->arena;
    run->type_errors = NEW(arena, TypeErrors);
    run->type_errors->invalid_before.arena = run->type_errors->culprits.arena = arena;
    for_each_invalid_node(run, excuse);
}

void type_errors_blame(Run *run, const Node *node, const Decl *rule) {
    run->type_errors->latest_culprit = rule;
    if (node)
        map_put(run->context, &run->type_errors->culprits, node, (void *)rule);
}

static void fail_unless_excused(Run *run, Node *node) {
    if (map_get(&run->type_errors->invalid_before, node))
        return;
    Text text = {.context = run->context};
    const Value *result = node_first_output(node);
    text_add(&text, "the node that computes ");
    text_add_quoted(&text, bytes_of(result && result->name ? result->name : ""));
    for (size_t i = 0; i < node->input_count && i < MAX_OPERANDS_SHOWN; i++) {
        text_add(&text, i ? ", " : " from ");
        type_print(&text, node_input(node, i) ? &node_input(node, i)->type : &(Type){0});
    }
    text_add(&text, node->input_count > MAX_OPERANDS_SHOWN ? ", ...: " : ": ");
    is_valid(run, node, &text);
    const Node *outermost = node_within(node, run->model->graph);
    const Decl *rule = outermost ? map_get(&run->type_errors->culprits, outermost) : NULL;
    vm_fail_in(run->vm, rule ? rule : run->type_errors->latest_culprit,
               "changes a type, and leaves mismatched types at %s", text_string(&text));
}

void type_errors_note_change(Run *run, const Decl *rule, const Type *before, const Type *after) {
    if (before->has_rank && after->has_rank && before->rank != after->rank)
        run->type_errors->changed_rank = rule;
}

/* An output whose rank is not inferred keeps the one that it had, unless that is now in doubt. */
static void check_output_ranks(Run *run, const Decl *rule) {
    const Node *results = run->model->graph->results;
    for (size_t i = 0; i < results->input_count; i++) {
        const Value *output = node_input(results, i);
        if (!output || !output->retyped || output->type.has_rank || !output->declared ||
            !output->declared->has_rank)
            continue;
        vm_fail_in(run->vm, rule,
                   "changes a rank, and that of the output '%s' is then unknown, though a model "
                   "must declare it; give the operators before it a `returns`, or a constant shape",
                   arena_printable(&run->scratch, output->name));
    }
}

void type_errors_check(Run *run) {
    if (run->type_errors && run->type_errors->latest_culprit)
        for_each_invalid_node(run, fail_unless_excused);
    if (run->type_errors && run->type_errors->changed_rank)
        check_output_ranks(run, run->type_errors->changed_rank);
}
