/* Compares all but the nodes' work: opsets, inputs, outputs, functions, declared types, metadata,
 * and constants that nothing reads. What repeats from node to node is told once, and counted. */
#include "tools/diff/diff.h"

#include "graph/describe.h"
#include "onnx/details.h"
#include "tools/results.h"
#include "tools/runtime/data.h"

#include <stdlib.h>

/* How much of a string is shown, and how much of that comes before the first difference. */
#define SHOWN_BYTES 60
#define LEADING_BYTES 20

typedef struct PropertyLister {
    Diff *diff;
    Arena *arena; /* The result's. */
    rwc_diff_result *result;
    Details details[2]; /* Of the things at hand, in `scratch`. */
    Arena scratch;
    ArenaMark start; /* Of `scratch`. */
    Table repeats;   /* The properties that are counted, by their kind. */
    Text subject;    /* What is being compared. May be empty. */
    Text text;
} PropertyLister;

/* Differences of one `kind` and `label` are counted. With a NULL kind, each is listed. */
static void add_property(PropertyLister *lister, const char *kind, const char *label,
                         const char *before, const char *after) {
    bool is_counted = kind && !lister->diff->settings.each;
    /* A label's key may be a name, which does not repeat. */
    uint64_t hash = hash_bytes(label, strcspn(label, "\""), (before ? 1U : 0U) + (after ? 2U : 0U));
    hash = is_counted ? hash_bytes(kind, strlen(kind), hash) : 0;
    rwc_property_change *property =
        is_counted ? table_find(&lister->repeats, hash, NULL, NULL) : NULL;
    if (!property) {
        Arena *arena = lister->arena;
        const char *subject = text_string(&lister->subject);
        property = NEW(arena, rwc_property_change);
        *property = (rwc_property_change){
            arena_printf(arena, "%s%s%s", label, *label && *subject ? " of " : "", subject),
            result_string(arena, before), result_string(arena, after), 0};
        RESULT_ADD(arena, lister->result->properties, lister->result->property_count, property);
        if (is_counted)
            table_add(lister->diff->context, &lister->repeats, hash, property);
    }
    property->count++;
}

static void add_one_sided(PropertyLister *lister, const char *kind, int side, const char *text) {
    add_property(lister, kind, "", side == BEFORE ? text : NULL, side == AFTER ? text : NULL);
}

static const char *take_text(PropertyLister *lister) {
    return result_text(&lister->scratch, &lister->text);
}

/* Shows a long string from shortly before it departs from the other. Accepts NULL for either. */
static const char *spell_detail(PropertyLister *lister, const Detail *detail, const Detail *other) {
    if (!detail || detail->text)
        return detail ? detail->text : NULL;
    Bytes string = detail->string;
    size_t start = 0;
    while (other && start < string.size && start < other->string.size &&
           string.data[start] == other->string.data[start])
        start++;
    start = start < SHOWN_BYTES ? 0 : start - LEADING_BYTES;
    size_t size = string.size - start < SHOWN_BYTES ? string.size - start : SHOWN_BYTES;
    text_add(&lister->text, start > 0 ? "..." : "");
    text_add_quoted(&lister->text, size ? (Bytes){string.data + start, size} : bytes_of(""));
    text_add(&lister->text, start + size < string.size ? "..." : "");
    return take_text(lister);
}

static int by_label(const void *a, const void *b) {
    const Detail *x = *(const Detail *const *)a;
    const Detail *y = *(const Detail *const *)b;
    int order = strcmp(x->label, y->label);
    return order ? order : (x > y) - (x < y);
}

/* Ends with NULL. */
static const Detail **sort_details(const Details *details) {
    const Detail **sorted = NEW_ARRAY(details->arena, const Detail *, details->list.count + 1);
    for (size_t i = 0; i < details->list.count; i++)
        sorted[i] = &details->list.items[i];
    qsort((void *)sorted, details->list.count, sizeof(const Detail *), by_label);
    return sorted;
}

static void add_detail(PropertyLister *lister, const char *kind, const Detail *a, const Detail *b) {
    const char *before = spell_detail(lister, a, b);
    const char *after = spell_detail(lister, b, a);
    if (before && after && strcmp(before, after) == 0)
        after = arena_printf(&lister->scratch, "%s, with other contents", after);
    add_property(lister, kind, a ? a->label : b->label, before, after);
}

/* Empties both lists, and the subject. */
static void compare_details(PropertyLister *lister, const char *kind) {
    const Detail **a = sort_details(&lister->details[BEFORE]);
    const Detail **b = sort_details(&lister->details[AFTER]);
    while (*a || *b) {
        int order = !*a ? 1 : !*b ? -1 : strcmp((*a)->label, (*b)->label);
        const Detail *x = order <= 0 ? *a++ : NULL;
        const Detail *y = order >= 0 ? *b++ : NULL;
        if (!x || !y || x->digest != y->digest)
            add_detail(lister, kind, x, y);
    }
    lister->details[BEFORE] = lister->details[AFTER] = (Details){.arena = &lister->scratch};
    arena_rewind(&lister->scratch, lister->start);
    text_clear(&lister->subject);
}

static void name_subject(PropertyLister *lister, const char *role, const Value *value,
                         const Graph *graph) {
    text_clear(&lister->subject);
    text_printf(&lister->subject, "%s ", role);
    text_add_quoted(&lister->subject, bytes_of(value->name));
    graph_describe_place(&lister->subject, graph);
}

static void compare_value(PropertyLister *lister, const Value *a, const Value *b) {
    Diff *diff = lister->diff;
    const Value *values[] = {a, b};
    if (a->staged || b->staged ||
        (diff_value(diff, BEFORE, a)->is_compared && diff_value(diff, AFTER, b)->is_compared))
        return;
    for (int side = BEFORE; side <= AFTER; side++) {
        diff_value(diff, side, values[side])->is_compared = true;
        details_of_value(&lister->details[side], values[side]);
        if (a->constant && a->producer && b->producer)
            details_of_node(&lister->details[side], values[side]->producer);
    }
    name_subject(lister, stored_contents(a) ? "constant" : "value", a, a->graph);
    if (stored_contents(a) && !a->producer != !b->producer)
        add_property(lister, "constant", "form", a->producer ? "Constant node" : "initializer",
                     b->producer ? "Constant node" : "initializer");
    compare_details(lister, "value");
}

/* Whether equal nodes are also written alike. */
static bool are_spelled_alike(const Diff *diff, const Node *a, const Node *b) {
    if (!operators_are_equal(a, b) || a->input_count != b->input_count ||
        a->output_count != b->output_count || a->attr_count != b->attr_count)
        return false;
    for (size_t i = 0; i < a->attr_count; i++) {
        const Attr *other = node_attr(b, a->attrs[i].name);
        if (!other || !attrs_are_equal(diff, &a->attrs[i], other))
            return false;
    }
    /* The newest form may lack an input that no longer has an effect. */
    for (size_t i = 0; i < a->input_count; i++) {
        const Value *x = node_input(a, i);
        const Value *y = node_input(b, i);
        if (!x != !y || (x && !are_counterparts(diff, x, y)))
            return false;
    }
    return true;
}

static const char *spell_node(PropertyLister *lister, int side, const Node *node) {
    Printer *printer = lister->diff->sides[side].printer;
    printer->text = &lister->text;
    printer_add_operator(printer, node);
    text_add(&lister->text, "(");
    for (size_t i = 0; i < node->input_count + node->attr_count; i++) {
        text_add(&lister->text, i ? ", " : "");
        if (i < node->input_count)
            text_add(&lister->text, node_input(node, i) ? "_" : "none");
        else
            printer_add_attr(printer, node, &node->attrs[i - node->input_count]);
    }
    text_add(&lister->text, ")");
    return take_text(lister);
}

static void compare_kept_node(PropertyLister *lister, const DiffNode *node) {
    const Node *a = node->node;
    const Node *b = node->pair->node;
    node_describe(&lister->subject, a);
    if (!are_spelled_alike(lister->diff, a, b)) {
        const char *before = spell_node(lister, BEFORE, a);
        add_property(lister, "node", "spelling", before, spell_node(lister, AFTER, b));
    }
    details_of_node(&lister->details[BEFORE], a);
    details_of_node(&lister->details[AFTER], b);
    compare_details(lister, "node");
    bool is_renamed = !names_equal(a->name, b->name);
    for (size_t i = 0; i < a->output_count; i++) {
        if (!a->outputs[i])
            continue;
        is_renamed |= !names_equal(a->outputs[i]->name, b->outputs[i]->name);
        compare_value(lister, a->outputs[i], b->outputs[i]);
    }
    lister->result->renamed += is_renamed;
}

static void compare_kept_nodes(PropertyLister *lister) {
    const DiffNodeList *order = &lister->diff->sides[BEFORE].order;
    for (size_t i = 0; i < order->count; i++) {
        const DiffNode *node = order->items[i];
        if (node->is_kept && !node_is_results(node->node))
            compare_kept_node(lister, node);
        for (size_t j = 0; node->is_kept && j < node->view->input_count; j++)
            if (constants_are_equal(lister->diff, node_input(node->view, j), paired_input(node, j)))
                compare_value(lister, node_input(node->view, j), paired_input(node, j));
    }
}

static const char *spell_type(PropertyLister *lister, const Value *value) {
    if (value->constant || value->initial)
        data_print_type(&lister->text, value->constant ? value->constant : value->initial);
    else
        type_print(&lister->text, &value->type);
    return take_text(lister);
}

static void compare_defaults(PropertyLister *lister, const Value *a, const Value *b) {
    if (a->initial && b->initial ? contents_are_equal(lister->diff, a->initial, b->initial)
                                 : a->initial == b->initial)
        return;
    const char *before = a->initial ? spell_type(lister, a) : NULL;
    const char *after = b->initial ? spell_type(lister, b) : NULL;
    if (before && after) {
        describe_contents_change(&lister->text, a->initial, b->initial);
        after = take_text(lister);
    }
    add_property(lister, "input", "default", before, after);
}

/* What callers see of an input or an output. A position counts only those that both models have. */
static void compare_port(PropertyLister *lister, const Graph *graph, const Value *const values[2],
                         const size_t positions[2]) {
    const char *texts[2];
    if (graph == graph->model->graph && !names_equal(values[BEFORE]->name, values[AFTER]->name)) {
        for (int side = BEFORE; side <= AFTER; side++) {
            text_add_quoted(&lister->text, bytes_of(values[side]->name));
            texts[side] = take_text(lister);
        }
        add_property(lister, NULL, "name", texts[BEFORE], texts[AFTER]);
    }
    if (positions[BEFORE] != positions[AFTER]) {
        for (int side = BEFORE; side <= AFTER; side++)
            texts[side] = arena_printf(&lister->scratch, "%zu", positions[side] + 1);
        add_property(lister, "port", "position", texts[BEFORE], texts[AFTER]);
    }
}

/* Old exporters list every weight as an input, so those with defaults are counted. */
static const char *kind_of_port(const Graph *graph, const Value *value) {
    return graph != graph->model->graph ? "inner port" : value->initial ? "input" : NULL;
}

static void compare_inputs(PropertyLister *lister, const Graph *const graphs[2]) {
    Diff *diff = lister->diff;
    Map positions = {.arena = diff->arena};
    size_t *numbers = NEW_ARRAY(diff->arena, size_t, graphs[AFTER]->inputs.count);
    for (int side = AFTER; side >= BEFORE; side--) {
        size_t position = 0;
        for (size_t i = 0; i < graphs[side]->inputs.count; i++) {
            const Value *input = graphs[side]->inputs.items[i];
            const Value *mate = diff_value(diff, side, input)->mate;
            name_subject(lister, "input", input, graphs[side]);
            if (!mate) {
                add_one_sided(lister, kind_of_port(graphs[side], input), side,
                              spell_type(lister, input));
            } else if (side == AFTER) {
                numbers[i] = position++;
                map_put(diff->context, &positions, input, &numbers[i]);
            } else {
                compare_port(lister, graphs[side], (const Value *[]){input, mate},
                             (size_t[]){position++, *(size_t *)map_get(&positions, mate)});
                compare_defaults(lister, input, mate);
                details_of_input(&lister->details[BEFORE], input);
                details_of_input(&lister->details[AFTER], mate);
                compare_details(lister, kind_of_port(graphs[side], input));
                compare_value(lister, input, mate);
            }
        }
    }
}

static void add_lone_output(PropertyLister *lister, int side, const Graph *graph, size_t index) {
    const Value *output = node_input(graph->results, index);
    name_subject(lister, "output", output, graph);
    add_one_sided(lister, kind_of_port(graph, output), side, spell_type(lister, output));
}

static void compare_outputs(PropertyLister *lister, const Graph *const graphs[2],
                            const size_t *partners) {
    const Node *first = graphs[BEFORE]->results;
    const Node *second = graphs[AFTER]->results;
    bool *is_shared = NEW_ARRAY(lister->diff->arena, bool, second->input_count);
    size_t *positions = NEW_ARRAY(lister->diff->arena, size_t, second->input_count);
    for (size_t i = 0; i < first->input_count; i++)
        if (partners[i] != NO_PARTNER)
            is_shared[partners[i]] = true;
    for (size_t i = 1; i < second->input_count; i++)
        positions[i] = positions[i - 1] + is_shared[i - 1];
    for (size_t i = 0, position = 0; i < first->input_count; i++) {
        if (partners[i] == NO_PARTNER) {
            add_lone_output(lister, BEFORE, graphs[BEFORE], i);
            continue;
        }
        const Value *values[] = {first->inputs[i].value, second->inputs[partners[i]].value};
        name_subject(lister, "output", values[BEFORE], graphs[BEFORE]);
        compare_port(lister, graphs[BEFORE], values,
                     (size_t[]){position++, positions[partners[i]]});
        details_of_output(&lister->details[BEFORE], graphs[BEFORE], i);
        details_of_output(&lister->details[AFTER], graphs[AFTER], partners[i]);
        compare_details(lister, kind_of_port(graphs[BEFORE], values[BEFORE]));
    }
    for (size_t i = 0; i < second->input_count; i++)
        if (!is_shared[i])
            add_lone_output(lister, AFTER, graphs[AFTER], i);
}

static uint64_t hash_contents(const Value *value) {
    const Tensor *contents = stored_contents(value);
    return contents->dtype == DTYPE_UNKNOWN ? onnx_tensor_digest(value->graph->model, contents)
                                            : tensor_full_hash(contents);
}

static ValueList list_constants(Diff *diff, const Graph *graph) {
    ValueList values = {0};
    ValueList constants = {0};
    graph_list_values(graph, &values);
    for (size_t i = 0; i < values.count; i++)
        if (stored_contents(values.items[i]))
            ARENA_PUSH(diff->arena, &constants, values.items[i]);
    VECTOR_FREE(graph->model->context, &values);
    return constants;
}

/* Those that nodes read are compared there. That leaves their number, and the unread ones. */
static void compare_constants(PropertyLister *lister, const Graph *const graphs[2]) {
    Diff *diff = lister->diff;
    Table table = {0};
    ValueList unread[2] = {{0}, {0}};
    size_t counts[2];
    for (int side = BEFORE; side <= AFTER; side++) {
        ValueList constants = list_constants(diff, graphs[side]);
        for (size_t i = 0; i < constants.count; i++) {
            if (constants.items[i]->uses)
                continue;
            ARENA_PUSH(diff->arena, &unread[side], constants.items[i]);
            bucket_add(diff, &table, hash_contents(constants.items[i]), side, constants.items[i]);
        }
        counts[side] = constants.count - unread[side].count;
    }
    for (int side = BEFORE; side <= AFTER; side++) {
        for (size_t i = 0; i < unread[side].count; i++) {
            const Value *value = unread[side].items[i];
            if (diff_value(diff, side, value)->is_compared)
                continue;
            DiffBucket *bucket = bucket_for(diff, &table, hash_contents(value));
            name_subject(lister, "unused constant", value, graphs[side]);
            if (side == BEFORE && bucket->taken < bucket->items[AFTER].count)
                compare_value(lister, value, bucket->items[AFTER].items[bucket->taken++]);
            else
                add_one_sided(lister, "constant", side, spell_type(lister, value));
        }
    }
    table_free(diff->context, &table);
    /* Equal constants were merged. Where nodes changed, the number says nothing new. */
    if (counts[BEFORE] != counts[AFTER] && diff->sites.count == 0) {
        text_clear(&lister->subject);
        text_add(&lister->subject, "constants");
        graph_describe_place(&lister->subject, graphs[BEFORE]);
        add_property(lister, "graph", "number", arena_printf(diff->arena, "%zu", counts[BEFORE]),
                     arena_printf(diff->arena, "%zu", counts[AFTER]));
    }
}

static void name_function(PropertyLister *lister, const Function *function) {
    text_clear(&lister->subject);
    text_add(&lister->subject, "function ");
    operator_describe(&lister->subject, function->domain, function->name);
    text_add(&lister->subject, *function->overload ? ", overload " : "");
    text_add_printable(&lister->subject, bytes_of(function->overload));
}

static void compare_graphs(PropertyLister *lister, const DiffNode *results) {
    const Graph *const graphs[] = {results->node->graph, results->pair->node->graph};
    const Graph *graph = graphs[BEFORE];
    if (graph->function && !graph->owner) {
        name_function(lister, graph->function);
        details_of_function(&lister->details[BEFORE], graph->function);
        details_of_function(&lister->details[AFTER], graphs[AFTER]->function);
        compare_details(lister, "function");
    }
    compare_inputs(lister, graphs);
    compare_outputs(lister, graphs, results->partners);
    text_clear(&lister->subject);
    text_add(&lister->subject, graph->owner ? "a subgraph of " : "the graph");
    if (graph->owner)
        node_describe(&lister->subject, graph->owner);
    details_of_graph(&lister->details[BEFORE], graph);
    details_of_graph(&lister->details[AFTER], graphs[AFTER]);
    compare_details(lister, "graph");
    compare_constants(lister, graphs);
}

static void add_lone_functions(PropertyLister *lister, int side) {
    const Model *model = lister->diff->sides[side].model;
    for (size_t i = 0; i < model->functions.count; i++) {
        const Graph *body = model->functions.items[i]->body;
        if (graph_is_paired(lister->diff, side, body))
            continue;
        name_function(lister, body->function);
        add_one_sided(lister, NULL, side,
                      arena_printf(&lister->scratch, "%zu node%s", body->node_count,
                                   plural(body->node_count)));
    }
}

void compare_properties(Diff *diff, Arena *arena, rwc_diff_result *result) {
    Context *context = diff->context;
    PropertyLister lister = {.diff = diff,
                             .arena = arena,
                             .result = result,
                             .scratch = {.context = context},
                             .subject = {.context = context},
                             .text = {.context = context}};
    arena_prime(&lister.scratch);
    lister.start = arena_mark(&lister.scratch);
    for (int side = BEFORE; side <= AFTER; side++) {
        lister.details[side].arena = &lister.scratch;
        details_of_model(&lister.details[side], diff->sides[side].model);
    }
    compare_details(&lister, NULL);
    for (size_t i = 0; i < diff->graphs.count; i++)
        compare_graphs(&lister, diff->graphs.items[i]);
    add_lone_functions(&lister, BEFORE);
    add_lone_functions(&lister, AFTER);
    text_clear(&lister.subject);
    compare_kept_nodes(&lister);
    table_free(context, &lister.repeats);
    text_free(&lister.subject);
    text_free(&lister.text);
    arena_free(&lister.scratch);
}
