/* `downstream`: the tensors that are computed from one, so that a rule can tell what would become
 * of a small change in it. */
#include "vm/machine.h"

/* Past this many uses the answer is unknown, so that a rule which asks everywhere stays linear. */
#define MAX_FOLLOWED_USES 256

typedef struct DownstreamSearch {
    Vm *vm;
    Term stops;
    uint32_t visit;
    size_t uses_left;
    ValueList found;
} DownstreamSearch;

/* False where the value leaves its graph for a caller, or goes into a node that hides its work. */
static bool follow(DownstreamSearch *search, Node *user) {
    if (node_is_results(user))
        return !user->graph->owner && !user->graph->function;
    if (user->visit == search->visit || runs_one_of(user, search->stops))
        return true;
    if (user->op == OP_NONE || node_has_subgraphs(user) || user->output_count > MAX_FOLLOWED_USES)
        return false;
    user->visit = search->visit;
    for (size_t i = 0; i < user->output_count; i++)
        if (user->outputs[i])
            ARENA_PUSH(&search->vm->scratch, &search->found, user->outputs[i]);
    return true;
}

static bool follow_uses(DownstreamSearch *search, const Value *value) {
    if (value->use_count > search->uses_left)
        return false;
    search->uses_left -= value->use_count;
    spend(search->vm, value->use_count * ((size_t)search->stops.count + 1));
    FOR_EACH_USE (use, value)
        if (!follow(search, use->node))
            return false;
    return true;
}

GRAPH_FUNCTION(downstream) {
    Term start = args[0];
    if (start.kind != TERM_TENSOR || start.value->staged || !is_list_of(vm, args[1], TERM_OPERATOR))
        return term_unknown();
    DownstreamSearch search = {vm, args[1], model_new_visit(vm->model), MAX_FOLLOWED_USES, {0}};
    if (!follow_uses(&search, start.value))
        return term_unknown();
    for (size_t i = 0; i < search.found.count; i++)
        if (!follow_uses(&search, search.found.items[i]))
            return term_unknown();
    return list_of_tensors(vm, &search.found);
}
