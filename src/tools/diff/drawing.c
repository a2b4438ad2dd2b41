/* Draws each change for Graphviz, with the first model's nodes on the left and the second's on the
 * right. Identifiers are numbers, so names appear only in labels. */
#include "tools/diff/diff.h"

#include "tools/show/show.h"

/* Labels wrap at a space after this many bytes. */
#define NODE_WIDTH 32
#define TITLE_WIDTH 56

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

static bool follows_keyword(const char *label, const char *space) {
    size_t size = strlen("const");
    return (size_t)(space - label) >= size && memcmp(space - size, "const", size) == 0;
}

/* A list stays on one line for longer. */
static void add_wrapped_label(Text *dot, const char *label, size_t width) {
    Text wrapped = {.context = dot->context};
    size_t column = 0;
    int depth = 0;
    for (const char *c = label; *c; c++) {
        depth += (*c == '[') - (*c == ']');
        bool breaks = *c == '\n' || (*c == ' ' && column >= width + (depth > 0 ? NODE_WIDTH : 0) &&
                                     !follows_keyword(label, c));
        text_add_bytes(&wrapped, (Bytes){breaks ? "\n" : c, 1});
        column = breaks ? 0 : column + 1;
    }
    dot_add_label(dot, text_string(&wrapped));
    text_free(&wrapped);
}

/* Each panel is a cluster with no edge to another. `pack` puts those in two columns, in the order
 * of their `sortv`. Edges alone would not keep the two sides of a change in order. */
static void begin_panel(Text *dot, size_t row, int side, const char *label) {
    text_printf(dot, "  subgraph cluster_%c%zu {\n    sortv=%zu; color=gray; ", "ab"[side], row,
                2 * row + (size_t)side + 1);
    add_wrapped_label(dot, label, TITLE_WIDTH);
    text_add(dot, ";\n");
}

/* The first row names the models, and has their properties. */
static void add_heading(const Diff *diff, Text *dot, const rwc_diff_result *result, int side) {
    Text lines = {.context = diff->context};
    for (size_t i = 0; i < result->property_count; i++) {
        const rwc_property_change *property = result->properties[i];
        const char *value = side == BEFORE ? property->before : property->after;
        if (!value)
            continue;
        text_printf(&lines, "%s%s: %s", lines.size ? "\n" : "", property->subject, value);
        if (property->count > 1)
            text_printf(&lines, " (and %zu more like it)", property->count - 1);
    }
    begin_panel(dot, 0, side,
                side == BEFORE ? "before"
                : result->same ? "after, the same"
                               : "after");
    text_printf(dot, "    model%d [shape=plaintext, fontsize=14, ", side);
    add_wrapped_label(dot, diff->settings.labels[side], TITLE_WIDTH);
    text_add(dot, "];\n");
    if (lines.size > 0) {
        text_printf(dot, "    model%d -> properties%d [style=invis];\n", side, side);
        text_printf(dot, "    properties%d [shape=note, style=filled, fillcolor=\"%s\", ", side,
                    fills[side]);
        add_wrapped_label(dot, text_string(&lines), TITLE_WIDTH);
        text_add(dot, "];\n");
    }
    text_add(dot, "  }\n");
    text_free(&lines);
}

void drawing_begin(const Diff *diff, Text *dot, const rwc_diff_result *result) {
    text_add(dot, "digraph diff {\n"
                  "  graph [fontname=Helvetica, fontsize=11, ranksep=0.3, pack=12, "
                  "packmode=array_ut2];\n"
                  "  node [fontname=Helvetica, fontsize=10, shape=box, height=0.3];\n"
                  "  edge [arrowsize=0.7];\n");
    add_heading(diff, dot, result, BEFORE);
    add_heading(diff, dot, result, AFTER);
}

static void add_shape(Panel *panel, char kind, size_t index, const char *style, const char *label) {
    text_printf(panel->dot, "    %s%c%zu [%s, ", panel->prefix, kind, index, style);
    add_wrapped_label(panel->dot, label, NODE_WIDTH);
    text_add(panel->dot, "];\n");
}

/* A constant has no shape, and so no edge. */
static void add_edge(Panel *panel, const Value *from, char kind, size_t index) {
    const ChangeLine *line = from ? map_get(&panel->shapes, from) : NULL;
    if (line)
        text_printf(panel->dot, "    %sn%td -> %s%c%zu;\n", panel->prefix,
                    line - panel->words->lines[panel->side].items, panel->prefix, kind, index);
}

static void add_lines(Panel *panel) {
    Arena *arena = panel->diff->arena;
    const char *style = arena_printf(arena, "style=filled, fillcolor=\"%s\"", fills[panel->side]);
    for (size_t i = 0; i < panel->words->lines[panel->side].count; i++) {
        ChangeLine *line = &panel->words->lines[panel->side].items[i];
        if (line->value) {
            /* One that the other side lacks can't be known by its variable. */
            add_shape(panel, 'n', i, "style=rounded",
                      line->is_in_both ? line->label
                                       : arena_printf(arena, "%s\n%s", line->label, line->remark));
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

static void add_panel(Panel *panel, size_t row, const char *label) {
    begin_panel(panel->dot, row, panel->side, label);
    add_lines(panel);
    add_results(panel);
    if (panel->words->lines[panel->side].count + panel->words->results.count == 0)
        add_shape(panel, 'n', 0, "shape=plaintext", "nothing");
    text_add(panel->dot, "  }\n");
}

/* The title is on the left, and the notes are on the right. */
void drawing_add_change(Diff *diff, Text *dot, size_t number, const ChangeWords *words) {
    Text notes = {.context = diff->context};
    text_add(&notes, "becomes");
    for (size_t i = 0; i < words->notes.count; i++)
        text_printf(&notes, "\n%s", words->notes.items[i]);
    for (int side = BEFORE; side <= AFTER; side++) {
        const char *prefix = arena_printf(diff->arena, "%c%zu", "ab"[side], number + 1);
        add_panel(&(Panel){diff, dot, words, side, prefix, {.arena = diff->arena}}, number + 1,
                  side == BEFORE ? words->title : text_string(&notes));
    }
    text_free(&notes);
}

void drawing_end(Text *dot) {
    text_add(dot, "}\n");
}
