/* Operator schemas: what each operator takes and gives, in each of its versions. Start at
 * Signature. The table of them is generated from the onnx package, and fit.h checks a node against
 * one. The other files hold what ONNX says only in prose: traits, axes, and defaults that depend on
 * the node.
 */
#ifndef RWC_OPS_SCHEMA_SCHEMA_H
#define RWC_OPS_SCHEMA_SCHEMA_H

#include "ops/schema/op_ids.h" /* OP_NONE, OP_Abs, ..., OP_STANDARD_COUNT; OPSET_NEWEST */
#include "ops/schema/traits.h"

/* No signature has more, so a set of attributes fits in a uint64_t. */
#define SIGNATURE_MAX_ATTRS 64
#define SIGNATURE_MAX_CONSTRAINTS 16

typedef enum Arity { ARITY_ONE, ARITY_OPTIONAL, ARITY_VARIADIC } Arity;

/* The types that a group of inputs and outputs may share, as sets of `1 << DType`. */
typedef struct Constraint {
    uint64_t tensors;
    uint64_t sequences;
    uint64_t optionals;
} Constraint;

/* An input or an output. */
typedef struct Formal {
    const char *name;
    Arity arity;
    int constraint; /* An index into Signature.constraints, or -1 for any type. */
    bool mixed;     /* The values of a variadic one need not share a type. */
    /* For an optional output of a declared operator: one more than the index of an input that the
     * node can't be given without it, or 0. */
    uint32_t needed_by;
} Formal;

typedef struct AttrSpec {
    const char *name;
    AttrKind kind;
    bool required;
    bool holds_dtype;     /* An int that names an element type. */
    const Attr *fallback; /* The default, or NULL where there is none or the node decides it. */
} AttrSpec;

typedef struct Signature {
    OpId op;
    bool deprecated;
    const char *domain;
    const char *name;
    int64_t since; /* The domain's version. */
    const Formal *inputs;
    const Formal *outputs;
    const AttrSpec *attrs;
    const Constraint *constraints;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t attr_count;
    uint32_t constraint_count;
    uint32_t min_inputs;
    uint32_t min_outputs;
} Signature;

/* An operator of "", "ai.onnx.ml" and ONNX's other own domains; or OP_NONE. */
OpId op_find(const char *domain, Bytes name);
static inline bool op_is_standard(OpId op) {
    return op != OP_NONE && op < OP_STANDARD_COUNT;
}
/* The form that rules are written against. NULL for any operator that is not standard. */
const Signature *op_newest(OpId op);
/* The versions from this one to the newest lie in one array. */
const Signature *op_oldest(OpId op);
/* The version in force at an opset, or NULL when the operator does not exist yet. Where it has
 * been withdrawn, that version is `deprecated`. */
const Signature *op_at(OpId op, int64_t opset);
/* The same where a node lies, or the newest for a staged one. Also NULL at an opset that is not
 * known yet. */
const Signature *op_version_of(const Node *node);
/* The newest known version of one of ONNX's own domains, or 0 for any other. */
int64_t domain_newest(const char *domain);

/* The attribute's position in Signature.attrs, or -1. */
int signature_attr(const Signature *signature, const char *name);
/* The formal that takes an input, or NULL when there are too many. */
const Formal *signature_input(const Signature *signature, size_t index);
const Formal *signature_output(const Signature *signature, size_t index);

/* Whether one of the node's inputs makes an optional output a required one. */
static inline bool output_is_called_for(const Node *node, const Signature *signature,
                                        size_t index) {
    uint32_t needed_by = index < signature->output_count ? signature->outputs[index].needed_by : 0;
    return needed_by > 0 && node_input(node, needed_by - 1);
}

#endif
