/* A model's nodes, one a line: as clauses of a pattern, or of a test. */
#include "tools/show/show.h"

#include "ops/infer/infer.h"
#include "syntax/format/format.h"
#include "tools/runtime/data.h"
#include "vm/vm.h"

#include <inttypes.h>
#include <string.h>

#define COMMENT_COLUMN 64
#define TEST_CONTENTS_LIMIT 16

static void add_graph(Printer *printer, const Region *region, int indent);

static void start_comment(Text *text, size_t line_start) {
    size_t width = text->size - line_start;
    text_printf(text, "%*s# ", width + 2 < COMMENT_COLUMN ? COMMENT_COLUMN - (int)width : 2, "");
}

/* The elements of a computed shape, as far as inference knows them. */
static void add_inferred_contents(Text *text, const Value *value) {
    Dim items[TYPE_MAX_CONTENTS];
    size_t count = 0;
    if (value->type.rank > 1 || !infer_contents(value, items, &count))
        return;
    text_add(text, value->type.rank ? " = [" : " = ");
    for (size_t i = 0; i < count; i++) {
        text_add(text, i ? ", " : "");
        dim_print(text, items[i]);
    }
    text_add(text, value->type.rank ? "]" : "");
}

static void add_remarks(Printer *printer, const Node *node) {
    Text *text = printer->text;
    const Node *view = printer_view(printer, node);
    const char *separator = "";
    for (size_t i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        text_add(text, separator);
        printer_add_type(printer, &node->outputs[i]->type);
        add_inferred_contents(text, node->outputs[i]);
        separator = ", ";
    }
    for (size_t i = 0; i < view->input_count; i++) {
        const Value *input = node_input(view, i);
        if (input && input->constant && !printer_inlines(printer, view, i)) {
            text_printf(text, "; %s: ", printer_variable(printer, input));
            data_print_type(text, input->constant);
        }
    }
    if (*node->name) {
        text_add(text, "; node ");
        text_add_quoted(text, bytes_of(node->name));
    }
    if (node->op != OP_NONE && !ops_view(printer->ops, node))
        text_add(text, "; no rule matches this form of the operator");
}

static void add_match(Printer *printer, const Node *node, int indent) {
    Text *text = printer->text;
    size_t line_start = text->size;
    text_printf(text, "%*smatch   ", indent, "");
    printer_add_node(printer, node);
    start_comment(text, line_start);
    add_remarks(printer, node);
    text_add(text, "\n");
    for (size_t i = 0; i < node->attr_count; i++) {
        for (size_t j = 0; j < attr_graph_count(&node->attrs[i]); j++) {
            text_printf(text, "%*s# ", indent + 4, "");
            text_add_printable(text, bytes_of(node->attrs[i].name));
            text_add(text, ":\n");
            add_graph(printer, &(Region){attr_graph(&node->attrs[i], j), NULL}, indent + 4);
        }
    }
}

static void add_declaration(Printer *printer, const Value *value, int indent) {
    text_printf(printer->text, "%*s%s   %s: ", indent, "", value->constant ? "const" : "input",
                printer_variable(printer, value));
    printer_add_type(printer, &value->type);
}

static void add_outputs(Printer *printer, const Region *region, int indent) {
    ValueList outputs = region_outputs(printer, region);
    for (size_t i = 0; i < outputs.count; i++) {
        if (i == 0)
            text_printf(printer->text, "%*soutput  ", indent, "");
        text_printf(printer->text, "%s%s", printer_variable(printer, outputs.items[i]),
                    i + 1 < outputs.count ? ", " : "\n");
    }
}

static void add_graph(Printer *printer, const Region *region, int indent) {
    ValueList inputs = region_inputs(printer, region);
    for (size_t i = 0; i < inputs.count; i++) {
        const Value *input = inputs.items[i];
        bool from_outer_graph = indent > 0 && input->graph != region->graph;
        if ((input->constant && !input->output_count) || from_outer_graph)
            continue;
        size_t line_start = printer->text->size;
        add_declaration(printer, input, indent);
        if (input->name && strcmp(input->name, printer_variable(printer, input)) != 0) {
            start_comment(printer->text, line_start);
            text_add_quoted(printer->text, bytes_of(input->name));
        }
        text_add(printer->text, "\n");
    }
    FOR_EACH_NODE (node, region->graph)
        if (region_has(region, node) && !printer_skips(node))
            add_match(printer, node, indent);
    add_outputs(printer, region, indent);
}

static void add_domains(Printer *printer, const ImportList *imports) {
    for (size_t i = 0; i < imports->count; i++) {
        const Import *import = &imports->items[i];
        if (!*import->domain) {
            text_printf(printer->text, "opset   %" PRId64 "\n", import->version);
            continue;
        }
        text_printf(printer->text, "domain  %s = ", printer_domain(printer, import->domain));
        text_add_quoted(printer->text, bytes_of(import->domain));
        text_printf(printer->text, " version %" PRId64 "\n", import->version);
    }
}

/* For the whole main graph, functions follow. */
static void show_patterns(Printer *printer, const Region *region) {
    Model *model = printer->ops->model;
    add_domains(printer, graph_imports(region->graph));
    add_graph(printer, region, 0);
    for (size_t i = 0; !region->chosen && i < model->functions.count; i++) {
        const Function *function = model->functions.items[i];
        text_add(printer->text, "\n# function ");
        printer_add_operator(printer,
                             &(Node){.domain = function->domain, .op_type = function->name});
        if (*function->overload) {
            text_add(printer->text, ", overload ");
            text_add_quoted(printer->text, bytes_of(function->overload));
        }
        text_add(printer->text, ":\n");
        add_graph(printer, &(Region){function->body, NULL}, 4);
    }
}

static void add_test_input(Printer *printer, const Value *input, size_t limit, const Map *bounds) {
    const Tensor *contents = input->constant ? input->constant : input->initial;
    const char *within = bounds ? map_get_text(bounds, input->name) : NULL;
    add_declaration(printer, input, 2);
    if (contents && contents->dtype != DTYPE_UNKNOWN && contents->count <= limit &&
        (contents->count > 0 || input->initial)) {
        text_add(printer->text, " = ");
        if (contents->count > 0 && tensor_is_uniform(contents))
            data_print_element(printer->text, contents, 0);
        else
            data_print_contents(printer->text, contents, SIZE_MAX);
    } else if (within) {
        text_printf(printer->text, " within %s", within);
    }
    text_add(printer->text, "\n");
}

void show_test(Printer *printer, const Region *region, size_t limit, const Map *bounds) {
    Text *text = printer->text;
    text_printf(text, "  opset   %" PRId64 "\n", graph_opset(region->graph, ""));
    ValueList inputs = region_inputs(printer, region);
    for (size_t i = 0; i < inputs.count; i++)
        add_test_input(printer, inputs.items[i], limit, bounds);
    FOR_EACH_NODE (node, region->graph) {
        if (!region_has(region, node) || printer_skips(node))
            continue;
        if (node_has_subgraphs(node))
            context_fail(
                text->context, STATUS_USAGE,
                "a test block can't contain a subgraph; load the file with `model` instead");
        text_add(text, "  let     ");
        printer_add_node(printer, node);
        if (*node->name) {
            text_add(text, " named ");
            text_add_quoted(text, bytes_of(node->name));
        }
        text_add(text, "\n");
    }
    add_outputs(printer, region, 2);
    text_add(text, "  expect  unchanged\n");
}

void show_format_test(Text *text) {
    Arena arena = {.context = text->context};
    Source source = {.path = "the test", .text = {text_string(text), text->size}};
    Bytes formatted = format_text(&source, &(Diagnostics){.arena = &arena});
    if (formatted.data) {
        text_clear(text);
        text_add_bytes(text, formatted);
    }
    arena_free(&arena);
}

void show_model(Text *text, const RuleSet *rules, Model *model, rwc_show_form form,
                const char *name, size_t depth) {
    Ops *ops = vm_ops(vm_new(rules, model, NULL, 0));
    infer_model(ops);
    Printer *printer = printer_new(text, ops, rules->program, form == RWC_SHOW_TEST);
    Region region = name ? region_around(printer, name, depth) : (Region){model->graph, NULL};
    if (form == RWC_SHOW_SUMMARY) {
        show_summary(printer);
    } else if (form == RWC_SHOW_DOT) {
        show_dot(printer, &region);
    } else if (form == RWC_SHOW_TEST) {
        text_add(text, "test \"as exported\"\n");
        show_test(printer, &region, TEST_CONTENTS_LIMIT, NULL);
        show_format_test(text);
    } else {
        show_patterns(printer, &region);
    }
}
