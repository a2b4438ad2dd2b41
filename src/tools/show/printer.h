/* Spelling a model's values, types and nodes in the rule language. */
#ifndef RWC_TOOLS_SHOW_PRINTER_H
#define RWC_TOOLS_SHOW_PRINTER_H

#include "graph/graph.h"
#include "ops/ops.h"
#include "tools/tools.h"

/* A pattern shows this many items of an attribute. */
#define PRINTER_LIST_LIMIT 64

/* It lives in the model's arena. */
typedef struct Printer {
    Text *text;
    Ops *ops;
    const Program *program;
    Arena *arena;
    bool for_test;          /* Calls must build these nodes, not just match them. */
    const char **variables; /* By Value.id. */
    Map taken;              /* Each word in use, to the next number to try after it. */
    Map symbols;            /* The word for each named symbol. */
    Map domains;            /* The word for each domain. */
    Map declared_domains;   /* The same, for those that a loaded pack declares. */
} Printer;

/* Gives each value a variable: its own name if that is valid, or else one like it. */
Printer *printer_new(Text *text, Ops *ops, const Program *program, bool for_test);
const char *printer_variable(const Printer *printer, const Value *value);
/* The word that a loaded pack has for a domain, or NULL. */
const char *printer_declared_domain(const Printer *printer, const char *domain);
/* The word before `::`: a loaded pack's, if one has it. */
const char *printer_domain(Printer *printer, const char *domain);

/* The node in its newest form, if it has one, or else as it is. */
const Node *printer_view(const Printer *printer, const Node *node);
/* Whether the node only holds a constant, which is printed where it is read instead. */
bool printer_skips(const Node *node);
/* Whether an input of a view is spelled as a literal, and so needs no variable. */
bool printer_inlines(const Printer *printer, const Node *view, size_t index);
/* Whether a constant is small and plain enough to be written in place. */
bool printer_is_literal(const Tensor *tensor);
/* Whether an attribute of a view holds its default, and so is left out. */
bool printer_omits_attr(const Printer *printer, const Node *view, const Attr *attr);

/* As in `axis=1`. */
void printer_add_attr(Printer *printer, const Node *view, const Attr *attr);
void printer_add_type(Printer *printer, const Type *type);
void printer_add_operator(Printer *printer, const Node *node);
/* As in `y, _, z = Op(x, 0.5, axis=1)`. */
void printer_add_node(Printer *printer, const Node *node);
/* The node's inputs, each as a pattern of all that it is computed from, as in `Relu(Neg(x)), y`.
 * What lies deep, or comes late in a long text, is `_`. */
void printer_add_nested_inputs(Printer *printer, const Node *node);

/* identifiers.c: words of the rule language for a model's names. `taken` is a set, empty at first.
 */

bool identifier_is_valid(const char *name);
void identifiers_reserve(Arena *arena, Map *taken, const char *word);
void identifiers_reserve_keywords(Arena *arena, Map *taken);
/* Takes a word that is not taken yet: the name itself if it will do, or else one like it. */
const char *identifier_for(Arena *arena, Map *taken, const char *name, bool capital);

#endif
