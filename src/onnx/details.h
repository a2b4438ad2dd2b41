/* What a file says that the graph does not model, in a form that can be compared: versions,
 * declared types, doc strings, metadata, and fields that rwc does not know. The model must be as it
 * was read. */
#ifndef RWC_ONNX_DETAILS_H
#define RWC_ONNX_DETAILS_H

#include "graph/graph.h"

typedef struct Detail {
    const char *label; /* Printable, as `doc_string` or `metadata_props "author"`. */
    const char *text;  /* Its value, printable; or NULL for a string. */
    Bytes string;
    uint64_t digest; /* Of all of its value, external data included. */
} Detail;

/* All zeroes but for the arena at first. An empty string or a zero counts as absent. */
typedef struct Details {
    Arena *arena;
    VECTOR(Detail) list;
} Details;

void details_of_model(Details *details, const Model *model);
void details_of_function(Details *details, const Function *function);
void details_of_graph(Details *details, const Graph *graph);
void details_of_node(Details *details, const Node *node);
/* The declaration of an input, and of a graph's output. Its type has the label "type". */
void details_of_input(Details *details, const Value *input);
void details_of_output(Details *details, const Graph *graph, size_t index);
/* Its entries in value_info, and how it is stored. */
void details_of_value(Details *details, const Value *value);

/* Digests of contents that tensor_equal and attr_equal can't compare: a tensor of DTYPE_UNKNOWN,
 * such as a sparse one, and an attribute that was read from the file. */
uint64_t onnx_tensor_digest(const Model *model, const Tensor *tensor);
uint64_t onnx_attr_digest(const Model *model, const Attr *attr);

#endif
