/* Choosing where to try a rule. */
#include "tools/roots.h"

#include "graph/graph.h"

bool is_worth_trying(const Code *rule, const Value *value) {
    const Node *node = value->producer;
    for (size_t i = 0; node && i < rule->root_op_count; i++)
        if (rule->root_ops[i] == node->op)
            return value == node_first_output(node);
    return rule->root_op_count == 0;
}
