/* Symbolic integers: dimensions, and the elements of computed shapes.
 *
 * An expression is a sum of products of symbols. Expressions are interned, so equal ones have
 * one address. Every symbol is at least 0. A result that would overflow, or grow past a small
 * bound, is unknown. */
#ifndef RWC_GRAPH_DIM_H
#define RWC_GRAPH_DIM_H

#include "base/arena.h"
#include "base/text.h"
#include "base/truth.h"

typedef struct Dim Dim;
typedef struct DimExpr DimExpr;
/* The symbols and expressions of one model. */
typedef struct DimPool DimPool;

struct Dim {
    const DimExpr *expr; /* NULL for a number. */
    int64_t number;
};

/* Both ends are included. INT64_MIN and INT64_MAX also stand for "no bound". */
typedef struct DimRange {
    int64_t low;
    int64_t high;
} DimRange;

typedef enum SymbolKind {
    SYMBOL_NAMED, /* A graph input's axis that has a dim_param. */
    SYMBOL_INPUT, /* A graph input's dimension that has no name. */
    SYMBOL_FRESH, /* A dimension that inference can't derive. */
    SYMBOL_MIN,   /* The rest are functions of `left` and `right`. */
    SYMBOL_MAX,
    SYMBOL_FLOOR_DIV,
    SYMBOL_BROADCAST,
    SYMBOL_OR, /* `left`, or `right` when `left` is 0. */
} SymbolKind;

typedef struct Symbol {
    SymbolKind kind;
    uint32_t id; /* Counts up in order of creation. */
    const char *name;
    Dim left;
    Dim right;
    const struct Value *origin; /* For an input or fresh symbol, the value that first had it. */
    int axis;                   /* For a named symbol, which axis of `origin` it is. */
    /* Of the axes that have its name: which this is, from 1; and, in the first, their number. */
    uint32_t ordinal;
    uint32_t namesakes;
    Dim by_name;         /* What it would be if axes with one name had one size, if that differs. */
    bool stays_nonempty; /* It is above 0 whenever no axis of a graph input is 0. */
    int64_t lowest;      /* Its lower bound by a learned fact, or 0. */
    Dim replacement;     /* What it equals by a learned fact, or unknown. */
    DimRange range;
    uint32_t size;         /* How many symbols it takes to write, itself included. */
    uint32_t newest_fresh; /* One more than the highest id of a fresh symbol in it, or 0. */
} Symbol;

typedef struct DimTerm {
    int64_t coefficient;
    size_t factor_count; /* 0 for the constant term. A power repeats its symbol. */
    const Symbol *const *factors;
} DimTerm;

struct DimExpr {
    size_t term_count; /* 0 only in the unknown dimension. */
    const DimTerm *terms;
    uint64_t hash;       /* Does not depend on addresses. */
    bool stays_nonempty; /* See dim_note_nonempty. */
};

extern const DimExpr dim_unknown_expr;

static inline Dim dim_of(int64_t number) {
    return (Dim){NULL, number};
}
/* Equal to nothing, not even itself. */
static inline Dim dim_unknown(void) {
    return (Dim){&dim_unknown_expr, 0};
}
static inline bool dim_is_number(Dim dim) {
    return dim.expr == NULL;
}
static inline bool dim_is(Dim dim, int64_t number) {
    return dim.expr == NULL && dim.number == number;
}
static inline bool dim_is_known(Dim dim) {
    return dim.expr != &dim_unknown_expr;
}

DimPool *dim_pool_new(Arena *arena);
/* The same name gives the same symbol. Declared types hold these. */
Dim dim_named(DimPool *pool, const char *name);
/* The symbol of one axis of an input, which is declared as `declared`. The first axis that has a
 * name keeps the name's symbol, and every other gets its own. */
Dim dim_of_axis(DimPool *pool, Dim declared, const struct Value *input, int axis);
/* Whether two such axes have one name. */
bool dim_has_namesakes(const DimPool *pool);
/* A new SYMBOL_INPUT or SYMBOL_FRESH. */
Dim dim_fresh(DimPool *pool, SymbolKind kind, const struct Value *origin);
Dim dim_of_symbol(DimPool *pool, const Symbol *symbol);
/* The symbol that is the whole of it, or NULL. */
const Symbol *dim_symbol(Dim dim);
/* The dim_param of a dimension that is just one named symbol, or NULL. */
static inline const char *dim_symbol_name(Dim dim) {
    const Symbol *symbol = dim_symbol(dim);
    return symbol && symbol->kind == SYMBOL_NAMED ? symbol->name : NULL;
}
/* What users call the declared dimension of an input: its dim_param, or as in `?0` if it has none.
 * NULL for a number. */
const char *dim_input_name(Arena *arena, Dim declared);
/* Notes that a fresh symbol equals one of `choices`, unless something is empty. */
void dim_note_choices(DimPool *pool, Dim fresh, const Dim *choices, size_t count);

Dim dim_add(DimPool *pool, Dim a, Dim b);
Dim dim_sub(DimPool *pool, Dim a, Dim b);
Dim dim_mul(DimPool *pool, Dim a, Dim b);
/* The quotient where `b` divides `a` as polynomials, or else unknown. It holds only when `b` is
 * not 0 at run time. */
Dim dim_exact_div(DimPool *pool, Dim a, Dim b);
/* Rounds down. Like dim_exact_div, it takes `b` not to be 0. */
Dim dim_floor_div(DimPool *pool, Dim a, Dim b);
/* Rounds up, for a positive `b`. */
Dim dim_ceil_div(DimPool *pool, Dim a, Dim b);
Dim dim_mod(DimPool *pool, Dim a, Dim b);
Dim dim_min(DimPool *pool, Dim a, Dim b);
Dim dim_max(DimPool *pool, Dim a, Dim b);
/* The result of broadcasting two extents, given that they do broadcast. Unknown if they can't. */
Dim dim_broadcast(DimPool *pool, Dim a, Dim b);
/* Whether `part` is provably 1 or `whole`, as when `whole` came of broadcasting it. */
bool dim_absorbs(DimPool *pool, Dim whole, Dim part);
/* The least that must be broadcast against `given` to get what `wanted` would give. */
Dim dim_beyond(DimPool *pool, Dim wanted, Dim given);
/* Whether they can't be broadcast together if `extent` is 0. */
bool dim_broadcast_rules_out_zero(Dim extent, Dim other);
/* `a`, or `b` when `a` is 0. Both are at least 0. */
Dim dim_or(DimPool *pool, Dim a, Dim b);

/* Whether they are provably equal: the quick form of dim_equal(...) == YES. */
static inline bool dim_same(Dim a, Dim b) {
    return a.expr == b.expr && a.number == b.number && dim_is_known(a);
}
Truth dim_equal(DimPool *pool, Dim a, Dim b);
Truth dim_less(DimPool *pool, Dim a, Dim b);
/* Bounds that it provably keeps, though not always the tightest. */
DimRange dim_range(Dim dim);
/* Whether it is provably at least `bound`. */
bool dim_at_least(DimPool *pool, Dim dim, int64_t bound);

/* Adds a fact. One that can't be used is ignored. */
void dim_learn_equal(DimPool *pool, Dim a, Dim b);
/* For two that are equal and not 0, without making the latter a fact. */
void dim_learn_equal_nonzero(DimPool *pool, Dim a, Dim b);
/* For one that is at least 1. */
void dim_learn_nonzero(DimPool *pool, Dim dim);
/* Grows with each fact. */
size_t dim_fact_count(const DimPool *pool);
/* Goes back to an earlier count. What was derived since then holds only where those facts do. */
void dim_forget_facts(DimPool *pool, size_t kept);
/* Whether a fact is about a fresh symbol, and so about more than what the caller feeds. */
bool dim_has_fresh_facts(const DimPool *pool);
/* The same quantity, in the normal form that the facts give it. */
Dim dim_apply_facts(DimPool *pool, Dim dim);
/* Whether the facts can't improve on it: it is a sum of products of axes that none replaces. */
bool dim_is_settled(Dim dim);

/* The dimension with what `mapping` gives in the place of each input or fresh symbol. */
typedef Dim (*DimMapping)(DimPool *pool, const Symbol *symbol);
Dim dim_substitute(DimPool *pool, Dim dim, DimMapping mapping);
/* What it would be if input axes with one name had one size. */
Dim dim_by_name(DimPool *pool, Dim dim);
/* Whether they would be equal if input axes with one name had one size. */
Truth dim_equal_by_name(DimPool *pool, Dim a, Dim b);
/* Whether it is provably above 0 whenever no axis of a graph input is 0. */
bool dim_stays_nonempty(DimPool *pool, Dim dim);
/* Notes that it is, where that follows from how it came about and not from its form. */
void dim_note_nonempty(Dim dim);

/* Whether it is made only of numbers and the graph inputs' own symbols. */
bool dim_is_from_inputs(Dim dim);
/* Of two descriptions of one quantity, whether `a` is the better: a number, then one made of
 * input symbols, then older fresh symbols. There is no endless chain of ever better ones. */
bool dim_is_simpler(Dim a, Dim b);
/* Whether `test` holds for some symbol in it, at any depth. */
bool dim_mentions(Dim dim, bool (*test)(const Symbol *symbol, const void *data), const void *data);
/* As in `4 * batch + 1`, `batch * (past + seq)`, `min(seq, 512)`, or `?`. */
void dim_print(Text *text, Dim dim);

#endif
