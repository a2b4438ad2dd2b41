/* Draws each change for Graphviz, with the first model's nodes on the left and the second's on the
 * right. Identifiers are numbers, so names appear only in labels. */
#include "tools/diff/diff.h"

#include "tools/show/show.h"

/* Labels wrap at a space after this many bytes. */
#define NODE_WIDTH 32
#define TITLE_WIDTH 80

static const char *const fills[] = {"#fbd9d9", "#d6f2d6"};

/* One side of one change. */
typedef struct Panel {
    Diff *diff;
    Text *dot;
    const ChangeWords *words;
    int side;
    const char *prefix; /* Of its identifiers. */
    Map shapes;         /* The line that draws each value. */
} Panel;

/* A list stays on one line for longer. */
static void add_wrapped_label(Text *dot, const char *label, size_t width) {
    Text wrapped = {.context = dot->context};
    size_t column = 0;
    int depth = 0;
    for (const char *c = label; *c; c++) {
        depth += (*c == '[') - (*c == ']');
        bool breaks = *c == '\n' || (*c == ' ' && column >= (depth > 0 ? 2 * width : width));
        text_add_bytes(&wrapped, (Bytes){breaks ? "\n" : c, 1});
        column = breaks ? 0 : column + 1;
    }
    dot_add_label(dot, text_string(&wrapped), false);
    text_free(&wrapped);
}

/* Each change is a component of its own, and `pack` stacks those in the order of their `sortv`. */
void drawing_begin(const Diff *diff, Text *dot, const char *properties) {
    text_add(dot, "digraph diff {\n"
                  "  graph [fontname=Helvetica, fontsize=11, ranksep=0.3, pack=16, "
                  "packmode=array_lu1];\n"
                  "  node [fontname=Helvetica, fontsize=10, shape=box, height=0.3];\n"
                  "  edge [arrowsize=0.7];\n");
    if (!*properties && diff->groups.count > 0)
        return;
    text_add(dot, "  properties [shape=note, ");
    dot_add_label(dot, *properties ? properties : "The models are the same.", true);
    text_add(dot, "];\n");
}

static void add_shape(Panel *panel, char kind, size_t index, const char *style, const char *label) {
    text_printf(panel->dot, "      %s%c%zu [%s, ", panel->prefix, kind, index, style);
    add_wrapped_label(panel->dot, label, NODE_WIDTH);
    text_add(panel->dot, "];\n");
}

/* A constant has no shape, and so no edge. */
static void add_edge(Panel *panel, const Value *from, char kind, size_t index) {
    const ChangeLine *line = from ? map_get(&panel->shapes, from) : NULL;
    if (line)
        text_printf(panel->dot, "      %sn%td -> %s%c%zu;\n", panel->prefix,
                    line - panel->words->lines[panel->side].items, panel->prefix, kind, index);
}

static void add_lines(Panel *panel) {
    Arena *arena = panel->diff->arena;
    const char *style = arena_printf(arena, "style=filled, fillcolor=\"%s\"", fills[panel->side]);
    for (size_t i = 0; i < panel->words->lines[panel->side].count; i++) {
        ChangeLine *line = &panel->words->lines[panel->side].items[i];
        if (line->value) {
            add_shape(panel, 'n', i, "style=rounded", line->label);
            map_put(arena->context, &panel->shapes, line->value, line);
        }
        if (!line->node)
            continue;
        add_shape(panel, 'n', i, style, line->label);
        for (size_t j = 0; j < line->node->view->input_count; j++)
            add_edge(panel, node_input(line->node->view, j), 'n', i);
        for (size_t j = 0; j < line->node->node->output_count; j++)
            if (line->node->node->outputs[j])
                map_put(arena->context, &panel->shapes, line->node->node->outputs[j], line);
    }
}

/* Both sides end in the values that are replaced, under one name. */
static void add_results(Panel *panel) {
    Text label = {.context = panel->diff->context};
    for (size_t i = 0; i < panel->words->results.count; i++) {
        const ChangeResult *result = &panel->words->results.items[i];
        const Value *value = result->replacement.values[panel->side];
        text_clear(&label);
        text_add(&label, stored_contents(value) ? result->spellings[panel->side]
                                                : result->spellings[BEFORE]);
        text_add(&label, ": ");
        type_print(&label, &value->type);
        add_shape(panel, 'r', i, "style=rounded", text_string(&label));
        add_edge(panel, value, 'r', i);
    }
    text_free(&label);
}

static void add_panel(Panel *panel) {
    text_printf(panel->dot, "    subgraph cluster_%s {\n      color=gray; ", panel->prefix);
    add_wrapped_label(panel->dot, panel->diff->settings.labels[panel->side], NODE_WIDTH);
    text_add(panel->dot, ";\n");
    add_lines(panel);
    add_results(panel);
    if (panel->words->lines[panel->side].count + panel->words->results.count == 0)
        add_shape(panel, 'n', 0, "shape=plaintext", "nothing");
    text_add(panel->dot, "    }\n");
}

/* A `replace` of no node has no shape, and comes last. */
static bool draws_lines(const ChangeWords *words, int side) {
    return words->lines[side].count > 0 && words->lines[side].items[0].label;
}

void drawing_add_change(Diff *diff, Text *dot, size_t number, const ChangeWords *words) {
    Text title = {.context = diff->context};
    text_add(&title, words->title);
    for (size_t i = 0; i < words->notes.count; i++)
        text_printf(&title, "\n%s", words->notes.items[i]);
    text_printf(dot, "  subgraph cluster_%zu {\n    sortv=%zu; ", number, number + 1);
    add_wrapped_label(dot, text_string(&title), TITLE_WIDTH);
    text_add(dot, ";\n");
    for (int side = BEFORE; side <= AFTER; side++) {
        const char *prefix = arena_printf(diff->arena, "%c%zu", "ab"[side], number);
        add_panel(&(Panel){diff, dot, words, side, prefix, {.arena = diff->arena}});
    }
    /* Graphviz keeps the two panels in order only if edges from one node lead to them so. */
    text_printf(dot, "    top%zu [shape=point, style=invis, ordering=out];\n", number);
    for (int side = BEFORE; side <= AFTER; side++) {
        bool starts_with_result = words->results.count > 0 && !draws_lines(words, side);
        text_printf(dot, "    top%zu -> %c%zu%c0 [style=invis];\n", number, "ab"[side], number,
                    starts_with_result ? 'r' : 'n');
    }
    text_add(dot, "  }\n");
    text_free(&title);
}

void drawing_end(Text *dot) {
    text_add(dot, "}\n");
}
