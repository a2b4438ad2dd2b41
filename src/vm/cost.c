/* `builds` and `saves`: what a replacement would add to the graph, and what would go. */
#include "vm/machine.h"

/* No more nodes than this are counted as going, so that a rule which asks everywhere stays
 * linear. */
#define MAX_FREED_NODES 256

/* The nodes that a new tensor adds, and the graph's values that they read. */
typedef struct Addition {
    NodeList nodes;
    ValueList reads;
} Addition;

static void list_staged(Vm *vm, Value *value, uint32_t visit, Addition *addition) {
    if (value && !value->staged)
        ARENA_PUSH(&vm->scratch, &addition->reads, value);
    if (!value || !value->staged || !value->producer || value->producer->visit == visit ||
        contents_of(vm, value))
        return;
    Node *node = value->producer;
    node->visit = visit;
    for (size_t i = 0; i < node->input_count; i++)
        list_staged(vm, node_input(node, i), visit, addition);
    ARENA_PUSH(&vm->scratch, &addition->nodes, node);
}

static Addition addition_of(Vm *vm, Value *value) {
    Addition addition = {0};
    list_staged(vm, value, model_new_visit(vm->model), &addition);
    return addition;
}

GRAPH_FUNCTION(builds) {
    if (args[0].kind != TERM_TENSOR)
        return term_unknown();
    NodeList nodes = addition_of(vm, args[0].value).nodes;
    Term *items = new_items(vm, nodes.count);
    for (size_t i = 0; i < nodes.count; i++)
        items[i] = operator_of(vm, nodes.items[i]);
    return term_list(items, nodes.count);
}

typedef struct Removal {
    Vm *vm;
    const Value *replaced;
    uint32_t stays; /* Marks the nodes that the replacement reads. */
    uint32_t goes;
    NodeList nodes;
} Removal;

static bool is_still_read(const Removal *removal, const Value *value) {
    if (!value || value == removal->replaced)
        return false;
    FOR_EACH_USE (use, value) {
        spend(removal->vm, 1);
        if (use->node->visit != removal->goes)
            return true;
    }
    return value->pinned;
}

static void remove_if_unread(Removal *removal, const Value *value) {
    Node *node = value && !value->constant ? value->producer : NULL;
    if (!node || node->visit == removal->stays || node->visit == removal->goes ||
        removal->nodes.count == MAX_FREED_NODES)
        return;
    for (size_t i = 0; i < node->output_count; i++)
        if (is_still_read(removal, node->outputs[i]))
            return;
    node->visit = removal->goes;
    ARENA_PUSH(&removal->vm->scratch, &removal->nodes, node);
}

GRAPH_FUNCTION(saves) {
    if (args[0].kind != TERM_TENSOR || args[0].value->staged || args[1].kind != TERM_TENSOR)
        return term_unknown();
    Addition addition = addition_of(vm, args[1].value);
    Removal removal = {.vm = vm, .replaced = args[0].value, .stays = model_new_visit(vm->model)};
    removal.goes = model_new_visit(vm->model);
    for (size_t i = 0; i < addition.reads.count; i++)
        if (addition.reads.items[i]->producer)
            addition.reads.items[i]->producer->visit = removal.stays;
    remove_if_unread(&removal, removal.replaced);
    for (size_t n = 0; n < removal.nodes.count; n++)
        for (size_t i = 0; i < removal.nodes.items[n]->input_count; i++)
            remove_if_unread(&removal, node_input(removal.nodes.items[n], i));
    return term_int((int64_t)removal.nodes.count - (int64_t)addition.nodes.count);
}
