/* Turns the staged nodes of a `means` into real ones, and `--expand`, which does so in place. */
#include "rewrite/decompose.h"

#include <string.h>

#include "graph/describe.h"
#include "graph/devices.h"
#include "graph/edit.h"
#include "rewrite/passes/passes.h"

/* Of a chain of nodes, through all the operators that a `means` uses. It bounds the recursion. */
#define MAX_MEANS_DEPTH 1000

static _Noreturn void fail(Run *run, const Node *subject, const char *reason) {
    Text text = {.context = run->context};
    text_add(&text, "can't express ");
    operator_describe(&text, subject->domain, subject->op_type);
    const Value *output = node_output(subject, 0);
    const char *name = *subject->name || !output ? subject->name : output->name;
    if (name && *name) {
        text_add(&text, " '");
        text_add_printable(&text, bytes_of(name));
        text_add(&text, "'");
    }
    context_fail(run->context, STATUS_RULES, "%s in standard ONNX: %s", text_string(&text), reason);
}

static _Noreturn void fail_to_stage(const Decomposer *decomposer, const Node *node) {
    fail(decomposer->run, decomposer->subject,
         arena_printf(&decomposer->run->scratch,
                      "the declaration of %s has no `means` that covers these inputs, outputs and "
                      "attributes with what is known of their types and shapes",
                      node->op_type));
}

static Value **stage(const Decomposer *decomposer, const Node *node) {
    Value **outputs = NEW_ARRAY(&decomposer->run->scratch, Value *, node->output_count);
    if (!vm_stage_means(decomposer->run->vm, node, outputs))
        fail_to_stage(decomposer, node);
    return outputs;
}

static bool is_in_place(const Decomposer *decomposer) {
    return decomposer->builder.graph == decomposer->subject->graph;
}

static Node *add_node(Decomposer *decomposer, const Node *lowered) {
    const Node *subject = decomposer->subject;
    Node *node = builder_node(&decomposer->builder, lowered);
    node->op = lowered->op;
    if (is_in_place(decomposer)) {
        node->source = subject->source;
        devices_inherit(node, subject);
        if (*subject->name)
            node->name =
                arena_printf(&decomposer->run->model->arena, "%s/%s", subject->name, node->op_type);
    }
    ARENA_PUSH(&decomposer->run->scratch, &decomposer->built, node);
    return node;
}

static const Node *lower(const Decomposer *decomposer, const Node *staged) {
    Run *run = decomposer->run;
    const Node *lowered = ops_lower(run->ops, &run->scratch, staged, NULL, NULL);
    if (lowered)
        return lowered;
    /* An older opset may take as an attribute what is still a computation. */
    for (size_t i = 0; i < staged->input_count; i++)
        if (node_input(staged, i))
            vm_compute(run->vm, node_input(staged, i));
    Text why = {.context = run->context};
    int64_t opset = 0;
    lowered = ops_lower(run->ops, &run->scratch, staged, &why, &opset);
    if (!lowered) {
        if (opset)
            text_printf(&why, "; --opset %d would allow it", (int)opset);
        fail(run, decomposer->subject, text_string(&why));
    }
    text_free(&why);
    return lowered;
}

static Value *materialize(Decomposer *decomposer, Value *value);

static void materialize_node(Decomposer *decomposer, const Node *staged) {
    Run *run = decomposer->run;
    const Node *lowered = lower(decomposer, staged);
    Value **inputs = NEW_ARRAY(&run->scratch, Value *, lowered->input_count);
    for (size_t i = 0; i < lowered->input_count; i++)
        inputs[i] = materialize(decomposer, node_input(lowered, i));
    Node *node = add_node(decomposer, lowered);
    for (size_t i = 0; i < lowered->input_count; i++)
        node_set_input(node, i, inputs[i]);
}

/* A function's body serves calls with other weights, so nothing in it is computed ahead. */
static bool becomes_constant(const Decomposer *decomposer, Value *value) {
    return !value->producer ||
           (is_in_place(decomposer) && vm_compute(decomposer->run->vm, value) == YES &&
            graph_takes_constant(decomposer->builder.graph, value->constant->dtype));
}

static Value *materialize_constant(const Decomposer *decomposer, const Value *value) {
    if (!value->constant)
        fail(decomposer->run, decomposer->subject, "a `means` can't make a parameter");
    if (!graph_takes_constant(decomposer->builder.graph, value->constant->dtype))
        fail(decomposer->run, decomposer->subject,
             "its `means` needs a constant of a type that this opset's Constant can't hold; try a "
             "higher --opset");
    return graph_add_constant(decomposer->builder.graph, NULL, value->constant);
}

static Value *materialize(Decomposer *decomposer, Value *value) {
    if (!value || !value->staged)
        return value;
    Value *real = map_get(&decomposer->builder.values, value);
    if (real)
        return real;
    if (++decomposer->depth > MAX_MEANS_DEPTH)
        fail(decomposer->run, decomposer->subject,
             arena_printf(&decomposer->run->scratch, "its `means` is a chain of more than %d nodes",
                          MAX_MEANS_DEPTH));
    if (becomes_constant(decomposer, value)) {
        real = materialize_constant(decomposer, value);
    } else if (op_is_standard(value->producer->op)) {
        materialize_node(decomposer, value->producer);
        real = map_get(&decomposer->builder.values, value);
    } else {
        real = materialize(decomposer, stage(decomposer, value->producer)[value->index]);
    }
    decomposer->depth--;
    if (!real)
        fail_to_stage(decomposer, value->producer);
    map_put(decomposer->run->context, &decomposer->builder.values, value, real);
    return real;
}

Value **decompose_node(Decomposer *decomposer, const Node *node) {
    Value **outputs = stage(decomposer, node);
    for (size_t i = 0; i < node->output_count; i++) {
        bool is_wanted = output_is_used(decomposer->subject, i);
        if (is_wanted && !outputs[i])
            fail_to_stage(decomposer, node);
        outputs[i] = is_wanted ? materialize(decomposer, outputs[i]) : NULL;
    }
    return outputs;
}

Value *decomposer_add_identity(Decomposer *decomposer, Value *value) {
    Node identity = {.op = OP_Identity,
                     .domain = "",
                     .op_type = "Identity",
                     .input_count = 1,
                     .output_count = 1,
                     .outputs = (Value *[]){NULL}};
    Node *node = add_node(decomposer, &identity);
    node_set_input(node, 0, value);
    node_set_output(node, 0, value_new(decomposer->builder.graph, NULL));
    return node->outputs[0];
}

NodeList list_nodes_to_decompose(Run *run, const char *domain) {
    NodeList subjects = {0};
    GraphList graphs = {0};
    model_list_graphs(run->model, &graphs);
    for (size_t i = 0; i < graphs.count; i++) {
        FOR_EACH_NODE (node, graphs.items[i]) {
            if (strcmp(node->domain, domain) != 0 || node->function || node->kept ||
                op_is_standard(node->op))
                continue;
            if (node->op != OP_NONE && ops_view(run->ops, node))
                ARENA_PUSH(&run->model->arena, &subjects, node);
            else if (node->op != OP_NONE)
                fail(run, node, "its inputs or attributes don't fit its declaration");
            else if (*domain)
                fail(run, node, "no loaded pack declares it for this version of the domain");
        }
    }
    VECTOR_FREE(run->context, &graphs);
    return subjects;
}

static void expand(Run *run, Node *node) {
    Decomposer decomposer = {
        .run = run,
        .subject = node,
        .builder = {.ops = run->ops, .graph = node->graph, .after = node->previous}};
    decomposer.builder.values.arena = &run->scratch;
    Value **outputs = decompose_node(&decomposer, node);
    for (size_t i = 0; i < decomposer.built.count; i++)
        run_added(run, decomposer.built.items[i]);
    vm_release_staged(run->vm);
    for (size_t i = 0; i < node->output_count; i++)
        if (outputs[i])
            run_replace(run, node->outputs[i], outputs[i]);
    run_remove(run, node);
    run_end_edit(run);
}

void run_expand(Run *run, const char *domain) {
    NodeList subjects = list_nodes_to_decompose(run, domain);
    for (size_t i = 0; i < subjects.count; i++) {
        ArenaMark mark = arena_mark(&run->scratch);
        if (!subjects.items[i]->removed)
            expand(run, subjects.items[i]);
        arena_rewind(&run->scratch, mark);
    }
    if (subjects.count > 0)
        remove_unused_imports(run->model, domain);
}
