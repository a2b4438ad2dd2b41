/* Printing a model, or a part of one. Everything is added to the printer's text. */
#ifndef RWC_TOOLS_SHOW_SHOW_H
#define RWC_TOOLS_SHOW_SHOW_H

#include "tools/show/printer.h"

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

/* Opsets, inputs, outputs, operator counts and size. */
void show_summary(Printer *printer, uint64_t size);
/* As `match` clauses. For the whole main graph, functions follow. */
void show_listing(Printer *printer, const Region *region);
/* As the clauses of a test, from `opset` to `output`. The printer must be `for_test`. Constants of
 * more than `limit` elements are left random. `bounds`, which may be NULL, maps the names of inputs
 * to what follows their `within`. */
void show_test(Printer *printer, const Region *region, size_t limit, const Map *bounds);
void show_dot(Printer *printer, const Region *region);

#endif
