/* Turns the staged nodes of a `means` into real ones. */
#include "rewrite/meaning.h"

#include <string.h>

#include "graph/devices.h"
#include "graph/edit.h"
#include "rewrite/passes/common.h"

/* Of a chain of nodes, through all the operators that a `means` uses. It bounds the recursion. */
#define MAX_MEANING_DEPTH 1000

static _Noreturn void fail(Run *run, const Node *subject, const char *reason) {
    Text text = {.context = run->context};
    text_add(&text, "can't express ");
    if (*subject->domain) {
        text_add_printable(&text, bytes_of(subject->domain));
        text_add(&text, "::");
    }
    text_add_printable(&text, bytes_of(subject->op_type));
    const Value *output = node_output(subject, 0);
    const char *name = *subject->name || !output ? subject->name : output->name;
    if (name && *name) {
        text_add(&text, " '");
        text_add_printable(&text, bytes_of(name));
        text_add(&text, "'");
    }
    context_fail(run->context, STATUS_RULES, "%s in standard ONNX: %s", text_string(&text), reason);
}

static _Noreturn void fail_to_stage(const Meaning *meaning, const Node *node) {
    fail(meaning->run, meaning->subject,
         arena_printf(&meaning->run->scratch,
                      "the declaration of %s has no `means` that covers these inputs, outputs and "
                      "attributes with what is known of their types and shapes",
                      node->op_type));
}

static Value **stage(const Meaning *meaning, const Node *node) {
    Value **outputs = NEW_ARRAY(&meaning->run->scratch, Value *, node->output_count);
    if (!vm_stage_means(meaning->run->vm, node, outputs))
        fail_to_stage(meaning, node);
    return outputs;
}

static bool is_in_place(const Meaning *meaning) {
    return meaning->builder.graph == meaning->subject->graph;
}

static Node *add_node(Meaning *meaning, const Node *lowered) {
    const Node *subject = meaning->subject;
    Node *node = builder_node(&meaning->builder, lowered);
    node->op = lowered->op;
    if (is_in_place(meaning)) {
        node->source = subject->source;
        devices_inherit(node, subject);
        if (*subject->name)
            node->name =
                arena_printf(&meaning->run->model->arena, "%s/%s", subject->name, node->op_type);
    }
    VECTOR_PUSH(meaning->run->context, &meaning->built, node);
    return node;
}

static const Node *lower(const Meaning *meaning, const Node *staged) {
    Run *run = meaning->run;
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
        fail(run, meaning->subject, text_string(&why));
    }
    text_free(&why);
    return lowered;
}

static Value *realize(Meaning *meaning, Value *value);

static void realize_node(Meaning *meaning, const Node *staged) {
    Run *run = meaning->run;
    const Node *lowered = lower(meaning, staged);
    Value **inputs = NEW_ARRAY(&run->scratch, Value *, lowered->input_count);
    for (size_t i = 0; i < lowered->input_count; i++)
        inputs[i] = realize(meaning, node_input(lowered, i));
    Node *node = add_node(meaning, lowered);
    for (size_t i = 0; i < lowered->input_count; i++)
        node_set_input(node, i, inputs[i]);
}

/* A function's body serves calls with other weights, so nothing in it is computed ahead. */
static bool becomes_constant(const Meaning *meaning, Value *value) {
    return !value->producer ||
           (is_in_place(meaning) && vm_compute(meaning->run->vm, value) == YES &&
            graph_takes_constant(meaning->builder.graph, value->constant->dtype));
}

static Value *realize_constant(const Meaning *meaning, const Value *value) {
    if (!value->constant)
        fail(meaning->run, meaning->subject, "a `means` can't make a parameter");
    if (!graph_takes_constant(meaning->builder.graph, value->constant->dtype))
        fail(meaning->run, meaning->subject,
             "the Constant of this opset can't hold a type that it needs; try a higher --opset");
    return graph_add_constant(meaning->builder.graph, NULL, value->constant);
}

static Value *realize(Meaning *meaning, Value *value) {
    if (!value || !value->staged)
        return value;
    Value *real = map_get(&meaning->builder.values, value);
    if (real)
        return real;
    if (++meaning->depth > MAX_MEANING_DEPTH)
        fail(meaning->run, meaning->subject,
             arena_printf(&meaning->run->scratch, "its `means` is a chain of more than %d nodes",
                          MAX_MEANING_DEPTH));
    if (becomes_constant(meaning, value)) {
        real = realize_constant(meaning, value);
    } else if (op_is_standard(value->producer->op)) {
        realize_node(meaning, value->producer);
        real = map_get(&meaning->builder.values, value);
    } else {
        real = realize(meaning, stage(meaning, value->producer)[value->index]);
    }
    meaning->depth--;
    if (!real)
        fail_to_stage(meaning, value->producer);
    map_put(meaning->run->context, &meaning->builder.values, value, real);
    return real;
}

Value **meaning_build(Meaning *meaning, const Node *node) {
    Value **outputs = stage(meaning, node);
    for (size_t i = 0; i < node->output_count; i++) {
        const Value *output = meaning->subject->outputs[i];
        bool is_wanted = output && value_is_used(output);
        if (is_wanted && !outputs[i])
            fail_to_stage(meaning, node);
        outputs[i] = is_wanted ? realize(meaning, outputs[i]) : NULL;
    }
    return outputs;
}

Value *meaning_copy(Meaning *meaning, Value *value) {
    Node identity = {.op = OP_Identity,
                     .domain = "",
                     .op_type = "Identity",
                     .input_count = 1,
                     .output_count = 1,
                     .outputs = (Value *[]){NULL}};
    Node *node = add_node(meaning, &identity);
    node_set_input(node, 0, value);
    node_set_output(node, 0, value_new(meaning->builder.graph, NULL));
    return node->outputs[0];
}

void meaning_free(Meaning *meaning) {
    VECTOR_FREE(meaning->run->context, &meaning->built);
    builder_free(&meaning->builder);
    vm_release_staged(meaning->run->vm);
}

void meaning_list_subjects(Run *run, const char *domain, NodeList *subjects) {
    GraphList graphs = {0};
    model_list_graphs(run->model, &graphs);
    for (size_t i = 0; i < graphs.count; i++) {
        FOR_EACH_NODE (node, graphs.items[i]) {
            if (strcmp(node->domain, domain) != 0 || node->function || node->kept ||
                op_is_standard(node->op))
                continue;
            if (node->op != OP_NONE && ops_view(run->ops, node))
                VECTOR_PUSH(run->context, subjects, node);
            else if (node->op != OP_NONE)
                fail(run, node, "its inputs or attributes don't fit its declaration");
            else if (*domain)
                fail(run, node, "no loaded pack declares it for this version of the domain");
        }
    }
    VECTOR_FREE(run->context, &graphs);
}
