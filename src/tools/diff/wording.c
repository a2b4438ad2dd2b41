/* Spells one change as the clauses of a rule. Variables are made up, since the two models' names
 * need not agree: x for inputs, w for constants, y for what is replaced, and t for the rest. */
#include "tools/diff/diff.h"

#include "graph/describe.h"
#include "tools/results.h"
#include "tools/runtime/data.h"

#define NAMED_PLACES 2

typedef struct Speller {
    Diff *diff;
    const SiteGroup *group;
    const DiffSite *site;
    ChangeWords words;
    Table slots;     /* See count_slots. Empty unless the group varies. */
    Table constants; /* The first model's that have variables, by a sample. */
    Map inputs;      /* The first model's, to the indices of their lines. */
    size_t counts[4];
    Text text;
    Text remark;
} Speller;

static const char letters[] = "xwyt";
enum { INPUT_LETTER, CONSTANT_LETTER, RESULT_LETTER, INNER_LETTER };

static const char *take(Speller *speller, Text *text) {
    return result_text(speller->diff->arena, text);
}

/* NULL if it has none yet. */
static const char *variable_of(const Speller *speller, int side, const Value *value) {
    const DiffValue *known = diff_value(speller->diff, side, value);
    return known->named_in == speller->site ? known->variable : NULL;
}

static const char *set_variable(Speller *speller, int side, const Value *value, const char *name) {
    DiffValue *known = diff_value(speller->diff, side, value);
    known->named_in = speller->site;
    return known->variable = name;
}

static const char *new_variable(Speller *speller, int letter) {
    size_t number = ++speller->counts[letter];
    return number == 1 && letter != INNER_LETTER
               ? arena_printf(speller->diff->arena, "%c", letters[letter])
               : arena_printf(speller->diff->arena, "%c%zu", letters[letter], number);
}

static bool is_inside(const Speller *speller, int side, const Value *value) {
    const DiffNode *producer = diff_producer(speller->diff, side, value);
    return producer && producer->site == speller->site;
}

static void add_line(Speller *speller, int side, ChangeLine line) {
    ARENA_PUSH(speller->diff->arena, &speller->words.lines[side], line);
}

static void declare_input(Speller *speller, int side, const Value *value) {
    if (!value || stored_contents(value) || is_inside(speller, side, value) ||
        variable_of(speller, side, value))
        return;
    const Value *mate = side == AFTER ? diff_value(speller->diff, side, value)->mate : NULL;
    const char *shared =
        mate && !is_inside(speller, BEFORE, mate) ? variable_of(speller, BEFORE, mate) : NULL;
    const char *name =
        set_variable(speller, side, value, shared ? shared : new_variable(speller, INPUT_LETTER));
    text_printf(&speller->text, "%s: ", name);
    type_print(&speller->text, &value->type);
    text_add_quoted(&speller->remark, bytes_of(value->name));
    if (value->producer) {
        text_add(&speller->remark, ", from ");
        operator_describe(&speller->remark, "", value->producer->op_type);
    }
    ChangeLine line = {"input", take(speller, &speller->text), take(speller, &speller->remark),
                       .value = value, .is_in_both = shared != NULL};
    line.label = line.text;
    add_line(speller, side, line);
    if (shared)
        speller->words.lines[BEFORE].items[*(size_t *)map_get(&speller->inputs, mate)].is_in_both =
            true;
    if (side == BEFORE) {
        size_t *index = NEW(speller->diff->arena, size_t);
        *index = speller->words.lines[side].count - 1;
        map_put(speller->diff->context, &speller->inputs, value, index);
    }
}

/* Those that hold sizes, or the others. */
static void declare_inputs(Speller *speller, int side, bool sizes) {
    const DiffSite *site = speller->site;
    for (size_t i = 0; i < site->nodes[side].count; i++) {
        const Node *view = site->nodes[side].items[i]->view;
        for (size_t j = 0; j < view->input_count; j++)
            if (holds_sizes(node_input(view, j)) == sizes)
                declare_input(speller, side, node_input(view, j));
    }
    for (size_t i = 0; i < site->replacements.count; i++)
        declare_input(speller, side, site->replacements.items[i].values[side]);
}

/* A constant that both sides have gets one variable. Its type goes in the remark. */
static const char *name_constant(Speller *speller, int side, const Value *value) {
    if (variable_of(speller, side, value))
        return variable_of(speller, side, value);
    uint64_t hash = tensor_sample_hash(stored_contents(value));
    const Value *first = side == AFTER ? table_find(&speller->constants, hash, NULL, NULL) : NULL;
    if (first && constants_are_equal(speller->diff, first, value))
        return set_variable(speller, side, value, variable_of(speller, BEFORE, first));
    if (side == BEFORE && !table_find(&speller->constants, hash, NULL, NULL))
        table_add(speller->diff->context, &speller->constants, hash, (void *)value);
    const char *name = set_variable(speller, side, value, new_variable(speller, CONSTANT_LETTER));
    text_printf(&speller->remark, "%s%s: ", speller->remark.size ? "; " : "", name);
    data_print_type(&speller->remark, stored_contents(value));
    return name;
}

static bool is_in_all_sites(const Speller *speller, uint64_t slot) {
    const DiffBucket *bucket = table_find(&speller->slots, slot, NULL, NULL);
    return !bucket || bucket->taken == speller->group->sites.count;
}

/* `node` and `index` give its slot. */
static void add_operand(Speller *speller, int side, size_t node, size_t index, const Value *value) {
    Text *text = &speller->text;
    if (!value)
        text_add(text, "none");
    else if (is_diff_literal(value) &&
             is_in_all_sites(speller, literal_slot(side, node, index, value)))
        data_print_contents(text, value->constant, SIZE_MAX);
    else if (value->staged)
        text_add(text, "const _");
    else if (stored_contents(value))
        text_printf(text, "const %s", name_constant(speller, side, value));
    else
        text_add(text, variable_of(speller, side, value));
}

static const char *spell_call(Speller *speller, int side, size_t index) {
    const Node *view = speller->site->nodes[side].items[index]->view;
    Printer *printer = speller->diff->sides[side].printer;
    size_t number = speller->site->nodes[side].items[index]->number;
    printer->text = &speller->text;
    printer_add_operator(printer, view);
    text_add(&speller->text, "(");
    const char *separator = "";
    for (size_t i = 0, count = given_input_count(view); i < count; i++, separator = ", ") {
        text_add(&speller->text, separator);
        add_operand(speller, side, number, i, node_input(view, i));
    }
    for (size_t i = 0; i < view->attr_count; i++) {
        const Attr *attr = &view->attrs[i];
        if (printer_omits_attr(printer, view, attr))
            continue;
        text_add(&speller->text, separator);
        separator = ", ";
        bool is_shown = is_in_all_sites(speller, attr_slot(side, number, attr));
        printer_add_attr(printer, view, is_shown ? attr : &(Attr){.name = attr->name});
    }
    text_add(&speller->text, ")");
    return take(speller, &speller->text);
}

static const char *spell_outputs(Speller *speller, int side, const Node *node) {
    size_t count = given_output_count(node);
    text_add(&speller->text, count ? "" : "_");
    for (size_t i = 0; i < count; i++) {
        const Value *output = node->outputs[i];
        if (output && !variable_of(speller, side, output))
            set_variable(speller, side, output, new_variable(speller, INNER_LETTER));
        text_printf(&speller->text, "%s%s", i ? ", " : "",
                    output ? variable_of(speller, side, output) : "_");
    }
    return take(speller, &speller->text);
}

/* Gives the types of those that other nodes read. */
static void remark_on_outputs(Speller *speller, int side, const Node *node) {
    for (size_t i = 0; i < node->output_count; i++) {
        const DiffValue *known =
            node->outputs[i] ? diff_value(speller->diff, side, node->outputs[i]) : NULL;
        if (!known || (!known->mate && !known->alias))
            continue;
        text_add(&speller->remark, speller->remark.size ? ", " : "");
        type_print(&speller->remark, &node->outputs[i]->type);
    }
}

static void remark_on_subgraphs(Speller *speller, const Node *node) {
    for (size_t i = 0; i < node->attr_count; i++) {
        for (size_t j = 0; j < attr_graph_count(&node->attrs[i]); j++) {
            size_t count = graph_weight(attr_graph(&node->attrs[i], j));
            text_add(&speller->remark, speller->remark.size ? "; " : "");
            text_add_printable(&speller->remark, bytes_of(node->attrs[i].name));
            text_printf(&speller->remark, ": %zu node%s", count, plural(count));
        }
    }
}

/* With `replaced`, the node gives the value for that, and needs no variable. */
static void add_node(Speller *speller, int side, size_t index, const char *replaced) {
    const DiffNode *node = speller->site->nodes[side].items[index];
    Arena *arena = speller->diff->arena;
    remark_on_outputs(speller, side, node->node);
    const char *call = spell_call(speller, side, index);
    remark_on_subgraphs(speller, node->node);
    const char *outputs = replaced ? replaced : spell_outputs(speller, side, node->node);
    ChangeLine line = {
        .keyword = replaced         ? "replace"
                   : side == BEFORE ? "match"
                                    : "let",
        .text = arena_printf(arena, "%s %s %s", outputs, replaced ? "with" : "=", call),
        .remark = take(speller, &speller->remark),
        .label = replaced ? call : arena_printf(arena, "%s = %s", outputs, call),
        .node = node,
    };
    add_line(speller, side, line);
}

static const char *spell_replaced(Speller *speller, int side, size_t index) {
    add_operand(speller, side, NO_NODE, index,
                speller->site->replacements.items[index].values[side]);
    return take(speller, &speller->text);
}

static void add_results(Speller *speller, bool is_direct) {
    for (size_t i = 0; i < speller->site->replacements.count; i++) {
        ChangeResult result = {.replacement = speller->site->replacements.items[i]};
        result.spellings[BEFORE] = spell_replaced(speller, BEFORE, i);
        result.spellings[AFTER] = is_direct ? "" : spell_replaced(speller, AFTER, i);
        ARENA_PUSH(speller->diff->arena, &speller->words.results, result);
    }
}

static void add_replace_line(Speller *speller) {
    for (size_t i = 0; i < speller->words.results.count; i++) {
        const char *const *spellings = speller->words.results.items[i].spellings;
        text_printf(&speller->text, "%s%s with %s", i ? ", " : "", spellings[BEFORE],
                    spellings[AFTER]);
    }
    add_line(speller, AFTER,
             (ChangeLine){"replace", take(speller, &speller->text),
                          .remark = take(speller, &speller->remark)});
}

/* The last new node goes in the `replace` itself, if that is all that it is for. */
static void add_second_side(Speller *speller) {
    const DiffSite *site = speller->site;
    const DiffNodeList *nodes = &site->nodes[AFTER];
    const Node *last = nodes->count ? nodes->items[nodes->count - 1]->node : NULL;
    bool is_direct = last && site->replacements.count == 1 && given_output_count(last) == 1 &&
                     site->replacements.items[0].values[AFTER] == last->outputs[0];
    for (size_t i = 0; i + is_direct < nodes->count; i++)
        add_node(speller, AFTER, i, NULL);
    add_results(speller, is_direct);
    if (is_direct)
        add_node(speller, AFTER, nodes->count - 1,
                 speller->words.results.items[0].spellings[BEFORE]);
    else if (site->replacements.count > 0)
        add_replace_line(speller);
}

static void add_note(Speller *speller) {
    const char *note = take(speller, &speller->text);
    ARENA_PUSH(speller->diff->arena, &speller->words.notes, note);
}

/* Two literals of one type show their difference themselves. */
static void note_constants(Speller *speller, const Value *a, const Value *b) {
    const Tensor *x = stored_contents(a);
    const Tensor *y = stored_contents(b);
    if (!x || !y || a->staged || b->staged || constants_are_equal(speller->diff, a, b) ||
        (!variable_of(speller, BEFORE, a) && !variable_of(speller, AFTER, b) &&
         x->dtype == y->dtype))
        return;
    text_add_quoted(&speller->text, bytes_of(a->name));
    text_add(&speller->text, ": ");
    describe_contents_change(&speller->text, x, y);
    add_note(speller);
}

/* The printer writes `_` for a large value, and no tensor's type. */
static void note_attrs(Speller *speller, const Attr *a, const Attr *b) {
    if (!b || attrs_are_equal(speller->diff, a, b))
        return;
    bool has_values = !a->reference && !b->reference && a->kind == b->kind;
    if (has_values && a->kind != ATTR_TENSOR && a->kind <= ATTR_STRINGS &&
        a->count <= PRINTER_LIST_LIMIT)
        return;
    text_add_printable(&speller->text, bytes_of(a->name));
    text_add(&speller->text, ": ");
    int64_t lengths[2];
    Tensor x = attr_as_tensor(a, &lengths[BEFORE]);
    Tensor y = attr_as_tensor(b, &lengths[AFTER]);
    if (has_values && a->kind == ATTR_TENSOR)
        describe_contents_change(&speller->text, a->tensor, b->tensor);
    else if (has_values)
        describe_contents_change(&speller->text, &x, &y);
    else
        text_add(&speller->text, "it is of another kind, or refers to another attribute");
    add_note(speller);
}

static void add_notes(Speller *speller) {
    const DiffSite *site = speller->site;
    for (size_t i = 0; i < site->nodes[BEFORE].count; i++) {
        const DiffNode *node = site->nodes[BEFORE].items[i];
        if (!node->pair || node->pair->site != site)
            continue;
        for (size_t j = 0; j < node->view->input_count; j++)
            note_constants(speller, node_input(node->view, j), paired_input(node, j));
        for (size_t j = 0; j < node->view->attr_count; j++)
            note_attrs(speller, &node->view->attrs[j],
                       node_attr(node->pair->view, node->view->attrs[j].name));
    }
    for (size_t i = 0; i < site->replacements.count; i++)
        note_constants(speller, site->replacements.items[i].values[BEFORE],
                       site->replacements.items[i].values[AFTER]);
}

static void add_caveats(Speller *speller) {
    const SiteGroup *group = speller->group;
    if (speller->site->replacements.count == 0) {
        text_add(&speller->text, "no unchanged node reads this");
        add_note(speller);
    }
    if (group->varies || group->helpers_vary) {
        text_printf(&speller->text, "%s vary from place to place; --each shows them",
                    group->varies ? "attributes or small constants"
                                  : "the nodes that compute shapes");
        add_note(speller);
    }
}

const Value *site_value(const DiffSite *site) {
    if (site->replacements.count > 0) {
        const Value *const *values = site->replacements.items[site->replacements.count - 1].values;
        return values[BEFORE]->staged ? values[AFTER] : values[BEFORE];
    }
    const DiffNodeList *nodes = &site->nodes[site->nodes[BEFORE].count ? BEFORE : AFTER];
    return node_first_output(nodes->items[nodes->count - 1]->node);
}

static void add_title(Speller *speller) {
    const SiteList *sites = &speller->group->sites;
    Text *text = &speller->text;
    text_printf(text, "%zu time%s", sites->count, plural(sites->count));
    for (size_t i = 0; i < sites->count && i < NAMED_PLACES; i++) {
        const Value *value = site_value(sites->items[i]);
        text_add(text, i ? ", " : ", at ");
        text_add_quoted(text, bytes_of(value ? value->name : ""));
        if (value && i == 0)
            graph_describe_place(text, value->graph);
    }
    if (sites->count > NAMED_PLACES)
        text_printf(text, " and %zu more", sites->count - NAMED_PLACES);
    speller->words.title = take(speller, text);
}

ChangeWords word_change(Diff *diff, const SiteGroup *group) {
    const DiffSite *site = group->sites.items[0];
    Speller speller = {.diff = diff,
                       .group = group,
                       .site = site,
                       .inputs = {.arena = diff->arena},
                       .text = {.context = diff->context},
                       .remark = {.context = diff->context}};
    if (group->varies)
        count_slots(diff, group, &speller.slots);
    add_title(&speller);
    for (int side = BEFORE; side <= AFTER; side++) {
        declare_inputs(&speller, side, false);
        declare_inputs(&speller, side, true);
    }
    for (size_t i = 0; i < site->replacements.count; i++) {
        const Value *value = site->replacements.items[i].values[BEFORE];
        if (is_inside(&speller, BEFORE, value) && !variable_of(&speller, BEFORE, value))
            set_variable(&speller, BEFORE, value, new_variable(&speller, RESULT_LETTER));
    }
    for (size_t i = 0; i < site->nodes[BEFORE].count; i++)
        add_node(&speller, BEFORE, i, NULL);
    add_second_side(&speller);
    add_notes(&speller);
    add_caveats(&speller);
    table_free(diff->context, &speller.slots);
    table_free(diff->context, &speller.constants);
    text_free(&speller.text);
    text_free(&speller.remark);
    return speller.words;
}
