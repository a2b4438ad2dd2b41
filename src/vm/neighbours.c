/* `sources` and `readers`: one step upstream or downstream, also into and out of subgraphs. */
#include "vm/machine.h"

/* How a node lines up with its bodies. Its input i is a body's input i, and its output i is a
 * body's result `i + first_result`. The first `state_count` outputs go round: output i starts as
 * input `i + first_state`, and each iteration reads it there. */
typedef struct Ports {
    size_t first_state;
    size_t first_result;
    size_t state_count;
} Ports;

/* False for a node whose use of its subgraphs is not known. */
static bool find_ports(const Node *node, Ports *ports) {
    const Attr *scanned = node_attr(node, "num_scan_inputs");
    if (node->op == OP_If)
        *ports = (Ports){0, 0, 0};
    else if (node->op == OP_Loop)
        *ports = (Ports){2, 1, node->input_count > 2 ? node->input_count - 2 : 0};
    else if (node->op == OP_Scan && graph_opset(node->graph, "") > 8 && scanned &&
             scanned->kind == ATTR_INT && scanned->i >= 0 && scanned->i <= node->input_count)
        *ports = (Ports){0, 0, node->input_count - (size_t)scanned->i};
    else
        return false;
    return true;
}

static bool is_state_input(Ports ports, size_t index) {
    return index >= ports.first_state && index - ports.first_state < ports.state_count;
}

static void add(Vm *vm, ValueList *list, Value *value) {
    if (value)
        ARENA_PUSH(&vm->scratch, list, value);
}

static void add_body_inputs(Vm *vm, ValueList *list, const Node *node, size_t index) {
    FOR_EACH_SUBGRAPH (body, node)
        add(vm, list, index < body->inputs.count ? body->inputs.items[index] : NULL);
}

static bool add_sources_of_input(Vm *vm, ValueList *list, const Value *input) {
    const Graph *body = input->graph;
    Ports ports;
    if (!body->owner)
        return !body->function;
    if (!find_ports(body->owner, &ports))
        return false;
    size_t index = 0;
    while (index < body->inputs.count && body->inputs.items[index] != input)
        index++;
    spend(vm, index / OPERATIONS_PER_STEP);
    if (index >= ports.first_state)
        add(vm, list, node_input(body->owner, index));
    if (is_state_input(ports, index))
        add(vm, list, node_input(body->results, index - ports.first_state + ports.first_result));
    return true;
}

static bool add_sources_of_output(Vm *vm, ValueList *list, const Value *output) {
    const Node *node = output->producer;
    Ports ports;
    if (!node_has_subgraphs(node)) {
        for (size_t i = 0; i < node->input_count; i++)
            add(vm, list, node_input(node, i));
        return !node->function;
    }
    if (!find_ports(node, &ports))
        return false;
    if (output->index < ports.state_count)
        add(vm, list, node_input(node, output->index + ports.first_state));
    FOR_EACH_SUBGRAPH (body, node)
        add(vm, list, node_input(body->results, output->index + ports.first_result));
    return true;
}

GRAPH_FUNCTION(sources) {
    if (args[0].kind != TERM_TENSOR)
        return term_unknown();
    const Value *value = args[0].value;
    ValueList list = {0};
    bool known = value->producer
                     ? add_sources_of_output(vm, &list, value)
                     : !value->is_input || value->staged || add_sources_of_input(vm, &list, value);
    return known ? list_of_tensors(vm, &list) : term_unknown();
}

static bool add_readers_of_result(Vm *vm, ValueList *list, const Graph *body, size_t index) {
    Ports ports;
    if (!body->owner)
        return !body->function;
    if (!find_ports(body->owner, &ports))
        return false;
    if (index < ports.first_result)
        return true;
    size_t output = index - ports.first_result;
    add(vm, list, node_output(body->owner, output));
    if (output < ports.state_count)
        add_body_inputs(vm, list, body->owner, output + ports.first_state);
    return true;
}

static bool add_readers(Vm *vm, ValueList *list, const Use *use, uint32_t visit) {
    Node *node = use->node;
    size_t index = (size_t)(use - node->inputs);
    Ports ports;
    if (node_is_results(node))
        return add_readers_of_result(vm, list, node->graph, index);
    if (!node_has_subgraphs(node)) {
        for (size_t i = 0; node->visit != visit && i < node->output_count; i++)
            add(vm, list, node->outputs[i]);
        node->visit = visit;
        return !node->function;
    }
    if (!find_ports(node, &ports))
        return false;
    if (index >= ports.first_state)
        add_body_inputs(vm, list, node, index);
    if (is_state_input(ports, index))
        add(vm, list, node_output(node, index - ports.first_state));
    return true;
}

GRAPH_FUNCTION(readers) {
    if (args[0].kind != TERM_TENSOR || args[0].value->staged)
        return term_unknown();
    ValueList list = {0};
    uint32_t visit = model_new_visit(vm->model);
    spend(vm, args[0].value->use_count);
    FOR_EACH_USE (use, args[0].value)
        if (!add_readers(vm, &list, use, visit))
            return term_unknown();
    return list_of_tensors(vm, &list);
}
