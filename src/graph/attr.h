/* Attributes of nodes. */
#ifndef RWC_GRAPH_ATTR_H
#define RWC_GRAPH_ATTR_H

#include "graph/type.h"

/* The numbers are those of ONNX's AttributeProto.AttributeType. */
typedef enum AttrKind {
    ATTR_UNDEFINED,
    ATTR_FLOAT,
    ATTR_INT,
    ATTR_STRING,
    ATTR_TENSOR,
    ATTR_GRAPH,
    ATTR_FLOATS,
    ATTR_INTS,
    ATTR_STRINGS,
    ATTR_TENSORS,
    ATTR_GRAPHS,
    ATTR_SPARSE_TENSOR,
    ATTR_SPARSE_TENSORS,
    ATTR_TYPE,
    ATTR_TYPES,
} AttrKind;

typedef struct Attr {
    const char *name;
    AttrKind kind;
    uint32_t count; /* Of a list. */
    /* In a function, the caller's attribute that gives the value. The union is then empty. */
    const char *reference;
    union {
        float f;
        int64_t i;
        Bytes s;
        Tensor *tensor;
        struct Graph *graph;
        const float *floats;
        const int64_t *ints;
        const Bytes *strings;
        Tensor **tensors;
        struct Graph **graphs;
        const Type *type; /* ATTR_TYPE, with no symbols. */
    };
    /* Where it was read from; see onnx/. It alone holds the value of the kinds that the union
     * lacks. A copy may take another name; whoever changes the value clears this. */
    const struct AttrSource *source;
} Attr;

/* Compares values, not names, and floats by their bits. Graphs, and kinds that the union lacks,
 * equal only themselves. */
bool attr_equal(const Attr *a, const Attr *b);
uint64_t attr_hash(const Attr *attr);
/* The value of a number, a list of numbers or a string. Empty for any other kind. */
Bytes attr_bytes(const Attr *attr);
/* A number, a string or a list of either, as a tensor that borrows its elements from the attribute
 * and its dimension from `length`. For any other kind, the element type is DTYPE_UNKNOWN. */
Tensor attr_as_tensor(const Attr *attr, int64_t *length);
/* Copies the name and arrays into `arena` and retains the tensors. Graphs stay shared. */
Attr attr_copy(Arena *arena, const Attr *attr);
/* How many graphs it holds, and each of them. */
size_t attr_graph_count(const Attr *attr);
struct Graph *attr_graph(const Attr *attr, size_t index);

#endif
