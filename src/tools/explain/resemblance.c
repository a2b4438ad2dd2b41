/* A pattern is matched from its end, so one wrong operator there hides that all the rest is in
 * place. This looks past it, by operators alone. */
#include "tools/explain/recorder.h"

#define FEWEST_OPERATORS 3
#define MOST_OPERATORS 64
#define MOST_NODES 24

typedef struct OperatorSet {
    OpId items[MOST_OPERATORS];
    size_t count;
} OperatorSet;

static bool has(const OperatorSet *set, OpId op) {
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i] == op)
            return true;
    return false;
}

static void add(OperatorSet *set, OpId op) {
    if (set->count < MOST_OPERATORS && !has(set, op))
        set->items[set->count++] = op;
}

/* Those of the wanted operators that lie upstream, joined by each other and by one other node. */
static size_t count_found(const OperatorSet *wanted, Node *root) {
    uint32_t visit = root->visit = model_new_visit(root->graph->model);
    Node *nodes[MOST_NODES] = {root};
    bool is_past_other[MOST_NODES] = {false};
    OperatorSet found = {0};
    for (size_t done = 0, count = 1; done < count; done++) {
        const Node *node = nodes[done];
        bool is_other = !has(wanted, node->op);
        if (is_other && is_past_other[done])
            continue;
        if (!is_other)
            add(&found, node->op);
        for (size_t i = 0; i < node->input_count && count < MOST_NODES; i++) {
            const Value *input = node_input(node, i);
            if (!input || input->constant || !input->producer || input->producer->visit == visit)
                continue;
            input->producer->visit = visit;
            is_past_other[count] = is_other || is_past_other[done];
            nodes[count++] = input->producer;
        }
    }
    return found.count;
}

bool pattern_resembles(const Code *rule, Node *root) {
    OperatorSet wanted = {0};
    for (size_t i = 0; i < rule->count && rule->origins[i].clause == rule->decl->clauses.items; i++)
        if (rule->instrs[i].opcode == DO_NODE)
            add(&wanted, rule->instrs[i].d);
    return wanted.count >= FEWEST_OPERATORS && 4 * count_found(&wanted, root) > 3 * wanted.count;
}
