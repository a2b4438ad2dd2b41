/* Putting what a rule saw into words. */
#ifndef RWC_TOOLS_EXPLAIN_WORDING_H
#define RWC_TOOLS_EXPLAIN_WORDING_H

#include "vm/observer.h"

/* Why an attempt went no further. Any part may be empty. */
typedef struct Wording {
    Text headline; /* What is the same wherever this stops the rule. */
    Text detail;   /* What was seen here. */
    Text help;
    Text flag; /* A flag of the command that would help. */
} Wording;

/* terms.c */

/* As in the language, but a tensor has its type, or its contents if they are few. */
void term_describe(Text *text, Term term);
/* The same, but a node's output is told by its node. */
void term_describe_source(Text *text, Term term);
/* Some of a rule's own text, on one line, between backquotes. */
void span_quote(Text *text, Span span);

/* origins.c: following an unknown upstream. What they add may follow "because". */

typedef enum MissingFact { LACK_SHAPE, LACK_DTYPE, LACK_CONTENTS } MissingFact;

bool value_lacks(const Value *value, MissingFact lack);
/* `called` is the value's name in the rule, or has no source. */
void explain_lack(Wording *wording, Ops *ops, const Value *value, Span called, MissingFact lack);
void explain_symbol(Wording *wording, Ops *ops, Dim dim);
/* Says what would make a constant of a value that the detail has just named, if anything would. */
void help_with_contents(Wording *wording, const Value *value);

/* values.c: what the parts of a condition came to. */

typedef struct NotedValues NotedValues;

NotedValues *values_new(Arena *arena, Ops *ops);
/* Call these from an observer: before each attempt, and at each step. */
void values_reset(NotedValues *values);
void values_note(NotedValues *values, const Instr *instr, const Expr *expr, const Term *top);
/* Call it once a condition has passed or failed, and been explained. */
void values_end_condition(NotedValues *values);
void values_explain_condition(const NotedValues *values, Wording *wording, const Miss *miss);
/* Adds to the detail why the attempt met an unknown, if that is known. */
void values_explain_unknown(const NotedValues *values, Wording *wording);

/* misses.c */

/* Returns the part of the rule that the words are about. */
Span explain_miss(Wording *wording, Ops *ops, const NotedValues *values, const Miss *miss);

#endif
