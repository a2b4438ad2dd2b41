/* A node's inputs or outputs as a list. A wide node's lists are kept from one attempt to the next,
 * since each of its many users may be the root of a rule that asks for them. */
#include "vm/machine.h"

#define MAX_RELISTED 64

/* In the model's arena, so that a term which an edit outdates still points at something. */
typedef struct KeptEdges {
    Term *inputs;
    Term *outputs;
    size_t input_room; /* Only a node's inputs can change in number. */
} KeptEdges;

static Term list_inputs(const Node *node, Term *items) {
    for (size_t i = 0; i < node->input_count; i++)
        items[i] = term_tensor(node->inputs[i].value);
    return term_list(items, node->input_count);
}

static Term list_outputs(const Node *node, Term *items) {
    for (size_t i = 0; i < node->output_count; i++)
        items[i] = term_tensor(node->outputs[i]);
    return term_list(items, node->output_count);
}

static const KeptEdges *kept_edges(Vm *vm, const Node *node) {
    Arena *arena = &vm->model->arena;
    KeptEdges *kept = map_get(&vm->caches.edges, node);
    if (kept && node->edges_listed)
        return kept;
    if (!kept || kept->input_room < node->input_count) {
        kept = NEW(arena, KeptEdges);
        *kept = (KeptEdges){NEW_ARRAY(arena, Term, node->input_count),
                            NEW_ARRAY(arena, Term, node->output_count), node->input_count};
        map_put(vm->context, &vm->caches.edges, node, kept);
    }
    spend(vm, (size_t)node->input_count + node->output_count);
    list_inputs(node, kept->inputs);
    list_outputs(node, kept->outputs);
    ((Node *)node)->edges_listed = true;
    return kept;
}

Term inputs_of(Vm *vm, const Node *node) {
    if (node->staged || node->input_count <= MAX_RELISTED)
        return list_inputs(node, new_items(vm, node->input_count));
    return term_list(kept_edges(vm, node)->inputs, node->input_count);
}

/* A view has the outputs of the node that it stands for. */
static const Node *owner_of_outputs(const Node *node) {
    const Value *first = node_first_output(node);
    const Node *owner = first ? first->producer : NULL;
    return owner && owner->view == node && owner->output_count == node->output_count ? owner : node;
}

Term outputs_of(Vm *vm, const Node *node) {
    node = owner_of_outputs(node);
    if (node->staged || node->output_count <= MAX_RELISTED)
        return list_outputs(node, new_items(vm, node->output_count));
    return term_list(kept_edges(vm, node)->outputs, node->output_count);
}
