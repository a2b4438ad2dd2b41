/* The parts of the writer. What the graph models is written from the graph, and all else is copied
 * from the source. Fields go out in order of number, as protobuf's own writers put them. */
#ifndef RWC_ONNX_WRITER_H
#define RWC_ONNX_WRITER_H

#include "onnx/encoder.h"
#include "onnx/source.h"

/* Which large tensors go to the data file. */
typedef enum Storage {
    STORE_INLINE,
    STORE_AS_READ, /* Those that were external, and new ones. */
    STORE_EXTERNAL,
} Storage;

/* A payload in the data file. */
typedef struct Placement {
    const Tensor *tensor;
    uint64_t offset;
} Placement;

typedef struct Writer {
    Model *model;
    Arena arena;
    Encoder encoder;
    int64_t ir_version;
    int64_t ir_needed;         /* By what this pass has met that the source did not have. */
    bool needs_implied_import; /* This pass has met a new node of IMPLIED_DOMAIN. */
    bool needs_onnx_import;    /* The function at hand was given a Constant node. */
    Storage storage;
    const char *location; /* Of the data file. */
    VECTOR(Placement *) placements;
    Table placed; /* By payload, so that shared ones stay shared. */
    uint64_t data_size;
    Map axes;           /* By a dimension's expression. See axis_names.c. */
    Map commonest_axes; /* By the symbol of a shared name. */
} Writer;

/* The fields of a source message that are still to be copied. */
typedef struct Rest {
    Schema schema;
    Bytes fields;
    uint32_t modelled; /* These are left out. */
} Rest;

/* write_model.c */
Writer writer_new(Model *model);
void writer_free(Writer *writer);
/* Settles the IR version and the data file's layout, and returns the size of the message. It must
 * come before writer_emit, and again after any change of `storage` or `location`. */
uint64_t writer_measure(Writer *writer);
void writer_emit(Writer *writer, Output *output, char *memory);

static inline void writer_need(Writer *writer, int64_t ir_version) {
    if (writer->ir_needed < ir_version)
        writer->ir_needed = ir_version;
}

/* versions.c: each calls writer_need for something that the source did not have. */
void writer_need_dtype(Writer *writer, DType dtype);
void writer_need_opset(Writer *writer, const Import *import);
void writer_need_node(Writer *writer, const Node *node);

/* write_rest.c */
/* Copies fields up to the first whose number reaches that of `tag`. */
void write_rest_before(Writer *writer, Rest *rest, uint32_t tag);
void write_rest(Writer *writer, Rest *rest);

/* write_tensor.c */
/* A NULL name keeps the source's. Runtimes load only weights from a data file: initializers, and
 * the values of Constant nodes. */
void write_tensor(Writer *writer, uint32_t tag, const Tensor *tensor, const char *name,
                  bool is_weight);
void write_data_file(Writer *writer, Output *output);

/* write_type.c */
void write_type(Writer *writer, uint32_t tag, const Type *type);
/* `declaration` may be NULL. */
void write_declaration(Writer *writer, uint32_t tag, const Value *value,
                       const Declaration *declaration);
/* Whether the type says enough to be written. Accepts NULL. */
bool type_is_writable(const Type *type);

/* axis_names.c. The first comes before the others. */
void writer_count_axes(Writer *writer);
/* Whether the value needs a declaration with the names that writer_name_axis gives. */
bool writer_renames_axes(Writer *writer, const Value *value);
/* What to write for a dimension of a value that is not in the model's interface. */
Dim writer_name_axis(Writer *writer, Dim dim);

/* write_node.c */
void write_attr(Writer *writer, uint32_t tag, const Attr *attr, bool is_weight);
/* First the constants that can't be initializers, then the graph's own nodes. */
void write_nodes(Writer *writer, uint32_t tag, const Graph *graph);

/* write_devices.c */
void write_device_configs(Writer *writer, const Node *node);

/* write_graph.c */
/* The contents of a value that is stored in its graph, or NULL. */
const Tensor *stored_contents(const Graph *graph, const Value *value);
bool writes_as_initializer(const Writer *writer, const Value *value, const Tensor *contents);
const char *writer_name_of(const Writer *writer, const Value *value);
void write_graph(Writer *writer, uint32_t tag, const Graph *graph);
void write_value_infos(Writer *writer, uint32_t tag, const Graph *graph);

#endif
