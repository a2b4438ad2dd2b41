/* Making ONNX Runtime round float16 after each node, as an accelerator does.
 *
 * Its CPU kernels compute most float16 operators in float, and it drops the conversions between two
 * of them, so an intermediate result neither overflows nor loses digits. It does the same for one
 * node of any kind that lies between two such operators, but not for two Identity nodes in a row.
 */
#include "tools/runtime/models.h"

#include "graph/edit.h"
#include "graph/names.h"
#include "ops/schema/schema.h"
#include "tools/tools.h"

static bool computes(const Node *node) {
    return op_has(node->op, TRAIT_ARITHMETIC | TRAIT_IRRATIONAL);
}

/* Where the type is unknown, as in a function, an operator that computes shows it to be a tensor.
 */
static bool may_be_float16_tensor(const Value *value) {
    if (value->type.dtype != DTYPE_UNKNOWN)
        return value->type.dtype == DTYPE_FLOAT16 && value->type.kind == TYPE_TENSOR;
    FOR_EACH_USE (use, value)
        if (computes(use->node))
            return true;
    return computes(value->producer);
}

/* Whether it reaches nodes only through two Identity nodes, or not at all. */
static bool is_rounded(const Value *value) {
    FOR_EACH_USE (use, value) {
        const Value *copy = use->node->op == OP_Identity ? use->node->outputs[0] : NULL;
        if (use->node != value->graph->results &&
            !(copy && copy->use_count == 1 && copy->uses->node->op == OP_Identity))
            return false;
    }
    return true;
}

static bool needs_rounding(const Value *value) {
    OpId op = value->producer->op;
    bool rounds = !op_has(op, TRAIT_EXACT) || op == OP_Cast || op == OP_CastLike;
    return rounds && !is_rounded(value) && may_be_float16_tensor(value);
}

static Value *add_identity(Value *value) {
    Node *node = node_new(value->graph, "", "Identity", 1, 1);
    node->op = OP_Identity;
    Value *copy = value_new(value->graph, NULL);
    copy->type = value->type;
    node_set_input(node, 0, value);
    node_set_output(node, 0, copy);
    node_place_after(node, value->producer);
    return copy;
}

static void round_value(Value *value) {
    Value *copy = add_identity(value);
    Value *rounded = add_identity(copy);
    for (Use *use = value->uses, *next; use; use = next) {
        next = use->next;
        if (use->node != copy->producer && use->node != value->graph->results)
            use_redirect(use, rounded);
    }
}

bool model_round_float16(Model *model) {
    NodeList nodes = model_list_nodes(&model->arena, model);
    bool changed = false;
    for (size_t i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        for (size_t j = 0; graph_opset(node->graph, "") && j < node->output_count; j++) {
            if (node->outputs[j] && needs_rounding(node->outputs[j])) {
                round_value(node->outputs[j]);
                changed = true;
            }
        }
    }
    if (changed)
        model_settle_names(model);
    return changed;
}
