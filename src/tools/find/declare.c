/* Declaring a model's unknown operators from their nodes, so that a query can name them. */
#include "tools/find/find.h"
#include "tools/show/printer.h"

#include <inttypes.h>
#include <string.h>

/* What the nodes of one operator have between them. */
typedef struct OperatorUsage {
    const Node *node;
    uint32_t inputs;
    uint32_t outputs;
    VECTOR(const Attr *) attrs;
    Map attr_names;
} OperatorUsage;

typedef struct UnknownOps {
    Printer *printer;
    Bytes query;
    Map by_spelling;
    VECTOR(OperatorUsage *) usages;
    Map domains; /* The word that this pack has for each. */
} UnknownOps;

static bool is_known(const Program *program, const Node *node) {
    for (size_t i = 0; i < program->operators.count; i++) {
        const Signature *signature = program->operators.items[i]->signature;
        if (!strcmp(signature->domain, node->domain) && !strcmp(signature->name, node->op_type))
            return true;
    }
    return op_find(node->domain, bytes_of(node->op_type)) != OP_NONE;
}

static bool is_mentioned(UnknownOps *unknown, const Node *node) {
    Text *spelling = unknown->printer->text;
    text_clear(spelling);
    printer_add_operator(unknown->printer, node);
    return bytes_find(unknown->query, (Bytes){spelling->data, spelling->size}) != NULL;
}

static void note_node(UnknownOps *unknown, const Node *node) {
    Arena *arena = unknown->printer->arena;
    if (node->op != OP_NONE || is_known(unknown->printer->program, node) ||
        !is_mentioned(unknown, node))
        return;
    const char *spelling = text_string(unknown->printer->text);
    OperatorUsage *usage = map_get_text(&unknown->by_spelling, spelling);
    if (!usage) {
        usage = NEW(arena, OperatorUsage);
        usage->node = node;
        map_put_text(arena->context, &unknown->by_spelling, arena_strdup(arena, spelling), usage);
        ARENA_PUSH(arena, &unknown->usages, usage);
    }
    usage->inputs = node->input_count > usage->inputs ? node->input_count : usage->inputs;
    usage->outputs = node->output_count > usage->outputs ? node->output_count : usage->outputs;
    for (size_t i = 0; i < node->attr_count; i++) {
        const Attr *attr = &node->attrs[i];
        if (!identifier_is_valid(attr->name) || map_get_text(&usage->attr_names, attr->name))
            continue;
        map_put_text(arena->context, &usage->attr_names, attr->name, usage);
        ARENA_PUSH(arena, &usage->attrs, attr);
    }
}

/* The language has no type for the other kinds. An attribute of the wrong one reads as unknown. */
static const char *type_word(AttrKind kind) {
    static const char *const words[] = {
        [ATTR_INT] = "int",   [ATTR_FLOAT] = "float",   [ATTR_STRING] = "string",
        [ATTR_INTS] = "ints", [ATTR_FLOATS] = "floats", [ATTR_STRINGS] = "strings"};
    return kind < COUNT_OF(words) && words[kind] ? words[kind] : "tensor";
}

/* A word that a loaded pack has for the domain is left to that pack. */
static const char *declare_domain(UnknownOps *unknown, Text *text, const Node *node) {
    Printer *printer = unknown->printer;
    const char *word = map_get_text(&unknown->domains, node->domain);
    if (word)
        return word;
    word = printer_declared_domain(printer, node->domain)
               ? identifier_for(printer->arena, &printer->taken, "undeclared", false)
               : printer_domain(printer, node->domain);
    map_put_text(text->context, &unknown->domains, node->domain, (void *)word);
    int64_t version = graph_opset(node->graph, node->domain);
    text_printf(text, "domain %s = ", word);
    text_add_quoted(text, bytes_of(node->domain));
    text_printf(text, " version %" PRId64 "\n", version > 0 ? version : 1);
    return word;
}

static void declare(UnknownOps *unknown, Text *text, const OperatorUsage *usage) {
    const char *word = declare_domain(unknown, text, usage->node);
    text_printf(text, "op %s::", word);
    text_add_quoted(text, bytes_of(usage->node->op_type));
    text_add(text, "(");
    for (uint32_t i = 0; i < usage->inputs; i++)
        text_printf(text, "input_%u?, ", i + 1);
    for (size_t i = 0; i < usage->attrs.count; i++)
        text_printf(text, "%s: %s?, ", usage->attrs.items[i]->name,
                    type_word(usage->attrs.items[i]->kind));
    text_add(text, ") -> output_1");
    for (uint32_t i = 1; i < usage->outputs; i++)
        text_printf(text, ", output_%u?", i + 1);
    text_add(text, "\n");
}

Bytes find_declarations(const RuleSet *rules, Model *model, Bytes query) {
    Text spelling = {.context = model->context};
    Ops *ops = vm_ops(vm_new(rules, model, NULL, 0));
    UnknownOps unknown = {.printer = printer_new(&spelling, ops, rules->program, false),
                          .query = query};
    /* Words for domains are given out in order, so this must be the order of a listing. */
    for (size_t i = 0; i < model->imports.count; i++)
        if (*model->imports.items[i].domain)
            printer_domain(unknown.printer, model->imports.items[i].domain);
    NodeList nodes = model_list_nodes(&model->arena, model);
    for (size_t i = 0; i < nodes.count; i++)
        note_node(&unknown, nodes.items[i]);
    Text text = {.context = model->context};
    for (size_t i = 0; i < unknown.usages.count; i++)
        declare(&unknown, &text, unknown.usages.items[i]);
    return (Bytes){text.data, text.size};
}
