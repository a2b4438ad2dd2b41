/* The values that rules compute with: tensors of the graph, and facts. Terms never change, and
 * what they point to lasts for one attempt of a rule. */
#ifndef RWC_VALUE_TERM_H
#define RWC_VALUE_TERM_H

#include "ops/schema/schema.h"

typedef enum TermKind {
    TERM_UNKNOWN,
    TERM_PARAM, /* `param`, which has no value yet. Only while rules load. */
    TERM_NONE,
    TERM_BOOL,     /* integer */
    TERM_INT,      /* integer */
    TERM_FLOAT,    /* real, and the `dtype` that it was read from, if any */
    TERM_DIM,      /* dim, which is never a plain number */
    TERM_STRING,   /* chars */
    TERM_DTYPE,    /* integer */
    TERM_OPERATOR, /* `count` is the OpId; `declared` is NULL for a standard one */
    TERM_LIST,
    TERM_TENSOR, /* value; `count` is 0, or its place in Staging.broadcast_uses, from 1 */
    TERM_ATTRS,  /* What `**` binds. */
    TERM_OPAQUE, /* An attribute that can only be passed on, such as a subgraph. */

    /* The VM's own, which no variable holds. */
    TERM_NODE,  /* A matched node; `count` is 1 when its two inputs are read swapped. */
    TERM_GAP,   /* An unknown number of items, in a list under construction. */
    TERM_CHAIN, /* The items that a run has collected: the last, then a chain of the others. */
} TermKind;

/* The attributes of a view that its pattern did not name. */
typedef struct OtherAttrs {
    const Node *view;
    const Signature *signature;
    uint64_t named;
} OtherAttrs;

/* Whether an attribute of the view is among those that its pattern did not name. */
bool is_other_attr(const OtherAttrs *others, const char *name);

/* An operator together with one of its nodes: what `any` binds. It is the only description of an
 * operator that nothing declares, whose Signature.op is OP_NONE. */
typedef struct NodeOperator {
    Signature signature;
    const Node *node;
} NodeOperator;

static inline const Node *operator_node(const Signature *signature) {
    return ((const NodeOperator *)signature)->node;
}
static inline bool operators_equal(const Signature *a, const Signature *b) {
    return a->op == b->op &&
           (a->op != OP_NONE || nodes_have_same_operator(operator_node(a), operator_node(b)));
}

/* Two words, so that it is passed and returned in registers. */
typedef struct Term {
    uint8_t kind;
    union {
        uint8_t dtype;
        bool has_node; /* Of an operator: `declared` is that of a NodeOperator. */
    };
    /* If it was read as an axis, or as axes, the rank that negative ones count from, or -1 for an
     * unknown rank. Only patterns look at this. */
    int16_t axis_rank;
    uint32_t count; /* Of a list, a chain or a string's bytes; and see TermKind. */
    union {
        int64_t integer;
        double real;
        const DimExpr *dim;
        const char *chars;
        const Signature *declared;
        const struct Term *items;
        Value *value;
        const OtherAttrs *attrs;
        const Attr *opaque;
        const Node *view;
        const struct Decl *param;
    };
} Term;

static inline Term term_unknown(void) {
    return (Term){.kind = TERM_UNKNOWN};
}
static inline Term term_none(void) {
    return (Term){.kind = TERM_NONE};
}
static inline Term term_bool(bool flag) {
    return (Term){.kind = TERM_BOOL, .integer = flag};
}
static inline Term term_int(int64_t number) {
    return (Term){.kind = TERM_INT, .integer = number};
}
static inline Term term_float(double number, DType dtype) {
    return (Term){.kind = TERM_FLOAT, .dtype = (uint8_t)dtype, .real = number};
}
static inline Term term_string(Bytes text) {
    return text.size > UINT32_MAX
               ? term_unknown()
               : (Term){.kind = TERM_STRING, .count = (uint32_t)text.size, .chars = text.data};
}
static inline Term term_operator(const Signature *signature) {
    return (Term){.kind = TERM_OPERATOR,
                  .count = signature->op,
                  .declared = op_is_standard(signature->op) ? NULL : signature};
}
static inline Term term_list(const Term *items, size_t count) {
    return (Term){.kind = TERM_LIST, .count = (uint32_t)count, .items = items};
}
/* `none` for NULL. */
static inline Term term_tensor(Value *value) {
    return value ? (Term){.kind = TERM_TENSOR, .value = value} : term_none();
}

/* Unknown for DTYPE_UNKNOWN. */
static inline Term term_dtype(DType dtype) {
    return dtype == DTYPE_UNKNOWN ? term_unknown() : (Term){.kind = TERM_DTYPE, .integer = dtype};
}
/* A number, a symbolic dimension or unknown. */
static inline Term term_dim(Dim dim) {
    if (dim_is_number(dim))
        return term_int(dim.number);
    return dim_is_known(dim) ? (Term){.kind = TERM_DIM, .dim = dim.expr} : term_unknown();
}
static inline Term term_truth(Truth truth) {
    return truth == MAYBE ? term_unknown() : term_bool(truth == YES);
}
/* One element of a tensor. */
Term term_element(const Tensor *tensor, size_t index);

/* MAYBE for anything but a boolean. */
static inline Truth term_to_truth(Term term) {
    return term.kind == TERM_BOOL ? truth_of(term.integer) : MAYBE;
}
/* Booleans count as 0 and 1. */
static inline bool term_is_integer(Term term) {
    return term.kind == TERM_INT || term.kind == TERM_BOOL;
}
static inline bool term_is_number(Term term) {
    return term_is_integer(term) || term.kind == TERM_FLOAT;
}
static inline double term_to_real(Term number) {
    return number.kind == TERM_FLOAT ? number.real : (double)number.integer;
}
/* Unknown for anything but an integer or a dimension. */
static inline Dim term_to_dim(Term term) {
    if (term_is_integer(term))
        return dim_of(term.integer);
    return term.kind == TERM_DIM ? (Dim){term.dim, 0} : dim_unknown();
}
static inline Bytes term_text(Term string) {
    return (Bytes){string.chars, string.count};
}
static inline const Signature *term_signature(Term op) {
    return op.declared ? op.declared : op_newest(op.count);
}

/* Whether its value is not known yet, or not at all. */
static inline bool term_is_undecided(Term term) {
    return term.kind == TERM_UNKNOWN || term.kind == TERM_PARAM;
}

/* The integer that a number is exactly, if it is one. */
bool term_to_integer(Term term, int64_t *result);
/* Rounds a number to a float type. False when that takes it to zero or an infinity. */
bool term_round(Term number, DType dtype, double *result);
/* Sets the value of an attribute of numbers or strings, whose kind is set. False if it does not
 * fit. */
bool fact_to_attr(Arena *arena, Term fact, Attr *attr);

/* In the language's own spelling, with long lists cut short. A tensor shows as its name. */
void term_print(Text *text, Term term);

#endif
