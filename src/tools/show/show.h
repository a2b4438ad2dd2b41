/* `rwc show`: a model, or a part of one, in the syntax of rules. Start with show_model. printer.h
 * spells nodes and types, and other tools use it too. */
#ifndef RWC_TOOLS_SHOW_SHOW_H
#define RWC_TOOLS_SHOW_SHOW_H

#include "rwc/tools.h"
#include "tools/show/printer.h"

/* The work of rwc_show. */
void show_model(Text *text, const RuleSet *rules, Model *model, rwc_show_form form,
                const char *name, size_t depth);

/* Some nodes of one graph. */
typedef struct Region {
    const Graph *graph;
    const bool *chosen; /* By Node.id; NULL for all of them. */
} Region;

static inline bool region_has(const Region *region, const Node *node) {
    return node && node->graph == region->graph && (!region->chosen || region->chosen[node->id]);
}

/* The nodes up to `depth` steps before and after a value or a node, given by its name, its
 * variable or a glob. Fails with STATUS_USAGE when there is none. */
Region region_around(Printer *printer, const char *name, size_t depth);
/* What the region's nodes read from outside it, apart from literals; and what the rest of the
 * model reads of theirs. Both lists are in the printer's arena. */
ValueList region_inputs(Printer *printer, const Region *region);
ValueList region_outputs(Printer *printer, const Region *region);

/* These add to the printer's text. */

/* Opsets, inputs, outputs, operator counts and size. */
void show_summary(Printer *printer);
/* As the clauses of a test, from `opset` to `expect`. The printer must be `for_test`. Constants of
 * more than `limit` elements are left random. `bounds`, which may be NULL, maps the names of inputs
 * to what follows their `within`. */
void show_test(Printer *printer, const Region *region, size_t limit, const Map *bounds);
/* Breaks the long lines of a whole test as `rwc fmt` would. Text that it refuses, as too large,
 * stays as it is. */
void show_format_test(Text *text);
void show_dot(Printer *printer, const Region *region);

/* Adds `label="..."` to a drawing. The label is printable text, and may have several lines. */
void dot_add_label(Text *dot, const char *label);

#endif
