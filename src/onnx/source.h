/* What the reader leaves for the writer: where each part of a model lay in its file, so that all
 * that the graph does not model can be copied from there. Every span here has been validated. */
#ifndef RWC_ONNX_SOURCE_H
#define RWC_ONNX_SOURCE_H

#include "graph/graph.h"
#include "graph/recipe.h"
#include "proto/fields.h"

#include <onnx.pb-c.h>

typedef const ProtobufCMessageDescriptor *Schema;

/* Three messages make one level of subgraph. */
enum { MAX_MESSAGE_DEPTH = 4 * GRAPH_MAX_DEPTH };

/* Names are C strings, and a file's may hold zeroes. So a zero is kept as ESCAPE ESCAPED_ZERO, and
 * ESCAPE itself, which is in no valid UTF-8, as ESCAPE ESCAPED_ESCAPE. */
#define ESCAPE '\xC0'
#define ESCAPED_ZERO '\x80'
#define ESCAPED_ESCAPE '\x81'

/* ONNX Runtime's domain, which it lets a model use without importing it. */
#define IMPLIED_DOMAIN "com.microsoft"

/* The field that holds the value of each AttrKind. */
static const uint32_t attr_value_tags[] = {
    [ATTR_FLOAT] = PB_ATTRIBUTE_F,
    [ATTR_INT] = PB_ATTRIBUTE_I,
    [ATTR_STRING] = PB_ATTRIBUTE_S,
    [ATTR_TENSOR] = PB_ATTRIBUTE_T,
    [ATTR_GRAPH] = PB_ATTRIBUTE_G,
    [ATTR_FLOATS] = PB_ATTRIBUTE_FLOATS,
    [ATTR_INTS] = PB_ATTRIBUTE_INTS,
    [ATTR_STRINGS] = PB_ATTRIBUTE_STRINGS,
    [ATTR_TENSORS] = PB_ATTRIBUTE_TENSORS,
    [ATTR_GRAPHS] = PB_ATTRIBUTE_GRAPHS,
    [ATTR_SPARSE_TENSOR] = PB_ATTRIBUTE_SPARSE_TENSOR,
    [ATTR_SPARSE_TENSORS] = PB_ATTRIBUTE_SPARSE_TENSORS,
    [ATTR_TYPE] = PB_ATTRIBUTE_TP,
    [ATTR_TYPES] = PB_ATTRIBUTE_TYPE_PROTOS,
};

_Static_assert(PB_TYPE_SEQUENCE_ELEM_TYPE == PB_TYPE_OPTIONAL_ELEM_TYPE, "one tag serves for both");

/* The IR versions that first allowed something. */
enum {
    IR_IMPORTS = 3,
    IR_FREE_INITIALIZERS = 4, /* Before it, each is also listed as an input, and is constant. */
    IR_SEQUENCES = 6,
    IR_FUNCTIONS = 8,
    IR_OPTIONALS = 8,
    IR_DEFAULT_ATTRS = 9,
    IR_OVERLOADS = 10,
};

typedef struct TensorSource {
    Bytes message;
    Input *file;         /* The one that an external payload lies in, or NULL. */
    const Value *holder; /* The initializer that it was read as, if any. */
    bool is_external;
    bool is_sparse;   /* `message` is a SparseTensorProto. */
    bool is_unlisted; /* Its holder was not among the inputs. */
} TensorSource;

static inline bool tensor_is_sparse(const Tensor *tensor) {
    return tensor->source && tensor->source->is_sparse;
}

typedef struct AttrSource {
    Bytes message;
} AttrSource;

typedef struct NodeSource {
    Bytes rest;          /* From the first field that is not modelled to the last. */
    uint32_t present;    /* Which of name, domain and overload were given, if only as "". */
    bool is_interleaved; /* `rest` holds modelled fields too. */
    bool spells_ai_onnx; /* Its domain. */
} NodeSource;

/* One ValueInfoProto. */
typedef struct Declaration {
    Bytes message;
    size_t order; /* Grows in the order of reading. */
    const struct ValueSource *owner;
    const struct Declaration *next; /* Another in value_info for the same name. */
} Declaration;

/* Each is NULL where the value's own graph did not declare it so. */
typedef struct ValueSource {
    const Declaration *input;
    const Declaration *output;
    const Declaration *info;
    const Function *function; /* Where it was read. Elsewhere its symbols mean something else. */
} ValueSource;

/* An entry of value_info that names no value of its graph. */
typedef struct OrphanInfo {
    const Declaration *declaration;
    const char *name;
    const Value *outer; /* The value of an enclosing graph that it names, if any. */
} OrphanInfo;

typedef struct GraphSource {
    Bytes rest; /* The fields that are not modelled. */
    const Declaration **outputs;
    size_t output_count;
    VECTOR(OrphanInfo) orphans;
} GraphSource;

typedef struct ImportSource {
    Bytes message; /* NULL data for an import that the file only implies. */
    const char *domain;
    int64_t version;
    struct ImportSource *next; /* In the file, which may repeat a domain. */
} ImportSource;

typedef struct FunctionSource {
    Bytes message;
    const ImportSource *imports;
} FunctionSource;

typedef struct ModelSource {
    Bytes message;
    const ImportSource *imports;
    Input *file; /* NULL for a model that was read from memory. */
    VECTOR(Input *) data_files;
    bool names_data; /* Even if that could not be read. */
    /* By the address of their messages, the tensors inside parts that are not modelled. */
    Map inner_tensors;
    uint64_t size_read;
    WeightSurvey survey;
} ModelSource;

static inline Input *model_source_file(const Model *model) {
    return model->source ? model->source->file : NULL;
}

#endif
