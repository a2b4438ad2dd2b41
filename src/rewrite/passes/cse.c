/* merge_duplicates is common subexpression elimination (CSE): of two nodes that compute the same,
 * it keeps one, where the first ran.
 *
 * A node's duplicate reads the same values, so where one of them has few users, those are searched.
 * Only nodes whose inputs are all widely used are hashed. */
#include <string.h>

#include "graph/devices.h"
#include "graph/edit.h"
#include "rewrite/passes/passes.h"
#include "rewrite/target/target.h"

#define FEW_USES 8
/* Constants up to this size compare by contents, without waiting to be merged themselves. */
#define SMALL_BYTES 64

typedef struct CseState {
    /* The latest node seen with each hash. It may have changed since, so it is only a hint. */
    Table nodes;
    Map full_hashes;
} CseState;

/* A node as it is compared: its view where it has one, with defaults left out. */
typedef struct CanonicalNode {
    const Node *node;
    const Signature *signature; /* NULL for an opaque node. */
    Arena *scratch;
} CanonicalNode;

static CseState *cse_state(Run *run) {
    if (!run->cse)
        run->cse = NEW(&run->model->arena, CseState);
    return run->cse;
}

static CanonicalNode canonicalize(Run *run, const Node *node) {
    const Node *view = ops_view(run->ops, node);
    return (CanonicalNode){view ? view : node, view ? ops_signature(run->ops, view->op) : NULL,
                           &run->scratch};
}

static const Value *form_input(const CanonicalNode *form, size_t index) {
    const Value *input = node_input(form->node, index);
    bool is_default = input && input->constant && form->signature &&
                      ops_input_is_default(form->node, index) == YES;
    return is_default ? NULL : input;
}

static bool form_omits(const CanonicalNode *form, const Attr *attr) {
    return form->signature &&
           ops_attr_is_default(form->node, form->signature, attr, form->scratch) == YES;
}

static bool form_commutes(const CanonicalNode *form) {
    return form->signature && form->node->input_count == 2 &&
           op_has(form->node->op, TRAIT_COMMUTATIVE);
}

static bool compares_by_contents(const Value *value) {
    return value->constant && !value->pinned && value->constant->dtype != DTYPE_UNKNOWN &&
           (value->staged || value->constant->size <= SMALL_BYTES);
}

static uint64_t hash_form(const CanonicalNode *form) {
    /* A sum, since attributes come in any order, and some inputs do. */
    uint64_t sum = 0;
    for (size_t i = 0; i < form->node->input_count; i++) {
        const Value *input = form_input(form, i);
        if (input)
            sum += hash_mix(hash_mix(1, form_commutes(form) ? 0 : i),
                            compares_by_contents(input) ? tensor_full_hash(input->constant)
                                                        : input->id);
    }
    for (size_t i = 0; i < form->node->attr_count; i++) {
        const Attr *attr = &form->node->attrs[i];
        if (!form_omits(form, attr))
            sum += hash_bytes(attr->name, strlen(attr->name), attr_hash(attr));
    }
    for (size_t i = 0; i < form->node->output_count; i++)
        sum += form->node->outputs[i] ? hash_mix(2, i) : 0;
    return hash_bytes(form->node->op_type, strlen(form->node->op_type), sum);
}

static bool same_input(const Value *a, const Value *b) {
    return a == b || (a && b && compares_by_contents(a) && compares_by_contents(b) &&
                      tensor_equal(a->constant, b->constant));
}

static bool same_inputs(const CanonicalNode *a, const CanonicalNode *b) {
    if (form_commutes(a) && form_commutes(b) && same_input(form_input(a, 0), form_input(b, 1)) &&
        same_input(form_input(a, 1), form_input(b, 0)))
        return true;
    for (size_t i = 0; i < a->node->input_count || i < b->node->input_count; i++)
        if (!same_input(form_input(a, i), form_input(b, i)))
            return false;
    return true;
}

/* Whether `b` has each of `a`'s attributes, or would mean the same if it had. */
static bool has_attrs_of(const Node *b, const CanonicalNode *a) {
    for (size_t i = 0; i < a->node->attr_count; i++) {
        const Attr *attr = &a->node->attrs[i];
        const Attr *other = node_attr(b, attr->name);
        if (other ? !attr_equal(attr, other) : !form_omits(a, attr))
            return false;
    }
    return true;
}

bool nodes_have_same_attrs(const Node *a, const Node *b, const Signature *signature,
                           Arena *scratch) {
    return has_attrs_of(b, &(CanonicalNode){a, signature, scratch}) &&
           has_attrs_of(a, &(CanonicalNode){b, signature, scratch});
}

static bool same_operator_and_outputs(const Node *a, const Node *b) {
    if (a->op != b->op || a->function != b->function || a->output_count != b->output_count)
        return false;
    for (size_t i = 0; i < a->output_count; i++)
        if (!a->outputs[i] != !b->outputs[i])
            return false;
    return true;
}

/* Two devices may each compute a value on purpose. */
static bool same_devices(const Node *a, const Node *b) {
    return (!a->devices && !b->devices) ||
           (a->devices && b->devices && !devices_conflict(a->devices, b->devices) &&
            !node_is_sharded(a) && !node_is_sharded(b));
}

static bool are_duplicates(Run *run, const Node *a, const Node *b) {
    if (a == b || b->removed || b->kept || !same_operator_and_outputs(a, b) || !same_devices(a, b))
        return false;
    CanonicalNode first = canonicalize(run, a);
    CanonicalNode second = canonicalize(run, b);
    return !first.signature == !second.signature && same_inputs(&first, &second) &&
           nodes_have_same_attrs(first.node, second.node, first.signature, &run->scratch) &&
           ops_is_deterministic(run->ops, a);
}

static bool runs_before(const Node *first, Node *second) {
    const Node *holder = node_within(second, first->graph);
    return holder && first->order < holder->order;
}

static bool can_replace(Run *run, const Node *first, const Node *second) {
    int64_t identities = 0;
    for (size_t i = 0; i < second->output_count; i++) {
        const Value *output = second->outputs[i];
        if (output && !devices_can_rebind(output, first->outputs[i]))
            return false;
        if (!output || !run_needs_identity(output, first->outputs[i]))
            continue;
        if (second->op == OP_Identity || !value_fits_identity(output) ||
            !target_takes_identity(run, first->outputs[i]))
            return false;
        identities++;
    }
    return graph_has_room(second->graph, identities - 1);
}

static size_t use_count_of(const Node *node) {
    size_t count = 0;
    for (size_t i = 0; i < node->output_count; i++)
        count += node->outputs[i] ? node->outputs[i]->use_count : 0;
    return count;
}

/* Whether the later duplicate had better move up and take the earlier one's place. Otherwise each
 * of a row of ever earlier duplicates would have to take over the uses of all the others. */
static bool should_move_up(Run *run, const Node *first, const Node *second) {
    if (first->graph != second->graph || use_count_of(second) <= use_count_of(first) + FEW_USES)
        return false;
    for (size_t i = 0; i < second->input_count; i++) {
        const Node *producer = node_input(second, i) ? node_input(second, i)->producer : NULL;
        if (producer && producer->graph == first->graph && producer->order >= first->order)
            return false;
    }
    return node_is_used(first) && can_replace(run, second, first);
}

/* Removes one of two nodes, if they are duplicates and the earlier one is in scope of the later. */
static bool try_merge(Run *run, const Decl *builtin, Node *node, Node *other) {
    if (!are_duplicates(run, node, other))
        return false;
    Node *first = runs_before(other, node) ? other : node;
    Node *second = first == node ? other : node;
    if (!runs_before(first, second) || !node_is_used(second) || !can_replace(run, first, second))
        return false;
    if (should_move_up(run, first, second)) {
        node_place_after(second, first);
        pass_replace_node(run, builtin, first, second->outputs, NULL);
    } else {
        pass_replace_node(run, builtin, second, first->outputs, NULL);
    }
    if (!node->removed)
        run_queue(run, node); /* It may have more duplicates. */
    return true;
}

static bool merge_by_hash(Run *run, const Decl *builtin, Node *node) {
    Table *nodes = &cse_state(run)->nodes;
    CanonicalNode form = canonicalize(run, node);
    uint64_t hash = hash_form(&form);
    /* Each graph's nodes are filed apart, so that those of sibling graphs don't evict another. */
    for (const Node *holder = node; holder; holder = holder->graph->owner) {
        const Graph *graph = holder->graph;
        Node *other = table_find(nodes, hash_mix(hash, graph->results->id), NULL, NULL);
        if (other && try_merge(run, builtin, node, other))
            return true;
    }
    hash = hash_mix(hash, node->graph->results->id);
    const Node *evicted = table_find(nodes, hash, NULL, NULL);
    if (evicted)
        table_remove(nodes, hash, evicted);
    table_add(run->context, nodes, hash, node);
    return false;
}

/* The input with the fewest uses among those that every duplicate reads too, or NULL. */
static const Value *rarest_input(const Node *node) {
    const Value *rarest = NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        const Value *input = node->inputs[i].value;
        if (input && !input->constant && (!rarest || input->use_count < rarest->use_count))
            rarest = input;
    }
    return rarest;
}

static bool visit(Run *run, const Decl *builtin, Node *node) {
    const Value *rarest = rarest_input(node);
    if ((rarest && rarest->use_count == 1) || (node->op == OP_NONE && !node->function) ||
        node->op == OP_Constant || op_has(node->op, TRAIT_MARKS_QUANTIZED) ||
        node_has_subgraphs(node))
        return false;
    if (!rarest || rarest->use_count > FEW_USES)
        return merge_by_hash(run, builtin, node);
    FOR_EACH_USE (use, rarest)
        if (try_merge(run, builtin, node, use->node))
            return true;
    return false;
}

static void sweep(Run *run, const Decl *builtin) {
    merge_constants(run, builtin, &cse_state(run)->full_hashes);
}

const Pass pass_merge_duplicates = {.visit = visit, .sweep = sweep};
