/* The parts of the reader. It walks the wire format in place, so that payloads, doc strings and
 * metadata are never copied, and checks what it does not model against protobuf-c's descriptors. */
#ifndef RWC_ONNX_READER_H
#define RWC_ONNX_READER_H

#include "graph/edit.h"
#include "onnx/other_formats.h"
#include "onnx/source.h"

typedef VECTOR(Bytes) BytesList;

/* The items of a graph's or a function's repeated fields, by field number. */
typedef struct FieldLists {
    BytesList lists[16];
} FieldLists;

static inline BytesList *field_list(FieldLists *fields, uint32_t tag) {
    return &fields->lists[TAG_NUMBER(tag)];
}

/* The names of one graph that is being read. */
typedef struct Scope {
    struct Scope *parent;
    Graph *graph;
    Table values;
    int depth;
    Node *current;  /* The node whose inputs and subgraphs are being read. */
    bool unsorted;  /* Some node reads the result of a later one. */
    NodeList calls; /* In an outermost scope, the nodes at any depth that call functions. */
} Scope;

typedef struct Reader {
    Context *context;
    Model *model;
    Arena *arena;
    Arena scratch; /* Rewound by whoever uses it. */
    const char *label;
    const char *subject; /* What the file should hold: "model" or "tensor". */
    const char *folder;  /* Of external data, or NULL. */
    Map data_files;      /* By location, and by real path. */
    DataBudget budget;
    Table interned;      /* Operator types, domains and attribute names, each stored once. */
    Table functions;     /* By domain, name and overload. */
    BytesList mentions;  /* Names that parts which are not modelled refer to, yet to be pinned. */
    BytesList outputs;   /* Of the node at hand. */
    Text escaped;        /* Holds the result of reader_key. */
    size_t declarations; /* How many were read. */
    size_t isolated;     /* How many payloads were. */
    int pass_depth;
    bool has_opaque_nodes;
    bool has_implied_domain;
} Reader;

/* reader.c */
Reader reader_new(Model *model, const char *label, const char *subject, const char *folder);
void reader_free(Reader *reader);
_Noreturn void reader_fail(Reader *reader, const char *format, ...) PRINTF_LIKE(2);
/* A name in quotes, fit for a message. */
const char *reader_quote(Reader *reader, Bytes name);
const char *reader_describe_node(Reader *reader, const Node *node);
_Noreturn void reader_fail_at(Reader *reader, const char *damage);
/* The value of a field that holds one message. Protobuf merges repeats of it. */
Bytes reader_submessage(Reader *reader, Bytes message, uint32_t tag);
/* A name as the model spells it. The key lasts until the next call, and the others for good. */
Bytes reader_key(Reader *reader, Bytes name);
const char *reader_name(Reader *reader, Bytes name);
const char *reader_intern(Reader *reader, Bytes name);
const char *reader_domain(Reader *reader, Bytes name);
void field_lists_free(Context *context, FieldLists *fields);
/* Decodes a small message with protobuf-c, into the scratch arena. */
void *reader_unpack(Reader *reader, Schema schema, Bytes message);

/* Like wire_next, but damage is a failure. */
static inline bool reader_next(Reader *reader, Bytes *rest, Field *field) {
    if (wire_next(rest, field))
        return true;
    if (rest->size > 0)
        reader_fail_at(reader, rest->data);
    return false;
}

/* read_opaque.c */
/* Checks a field of a `schema` message that is only passed through, and notes the tensors and the
 * names inside it. */
void reader_pass_through(Reader *reader, Schema schema, const Field *field);
void reader_pass_through_all(Reader *reader, Schema schema, Bytes message);

/* read_numbers.c */
/* The items of a list field, in whatever mix of packed and single ones they are stored. */
typedef struct NumberList {
    Reader *reader;
    uint32_t tag; /* Of one item. */
    Bytes rest;   /* Of the message. */
    Bytes run;
} NumberList;
size_t numbers_count(NumberList numbers);
/* The next varint. There must be one. */
uint64_t numbers_next(NumberList *numbers);
const int64_t *numbers_as_ints(NumberList numbers, size_t count);
/* Copies items of fixed width. */
void numbers_copy(NumberList numbers, void *to);
const Bytes *reader_strings(Reader *reader, Bytes message, uint32_t tag, size_t *count);

/* scope.c */
/* Looks in this scope alone. */
Value *scope_lookup(Reader *reader, const Scope *scope, Bytes name);
Value *scope_find_outward(Reader *reader, const Scope *scope, Bytes name);
/* The same for a name that a node or an output reads, which must be defined. */
Value *scope_resolve(Reader *reader, Scope *scope, Bytes name);
Value *scope_define(Reader *reader, Scope *scope, Bytes name);
/* Pins the mentions from index `mark` on, sorts the nodes, and frees the table of names. */
void scope_close(Reader *reader, Scope *scope, size_t mark);

/* read_tensor.c */
/* `name` may be NULL. */
Tensor *read_tensor(Reader *reader, Bytes message, Bytes *name);
/* A tensor of unknown type that stands for a sparse one. */
Tensor *read_sparse_tensor(Reader *reader, Bytes message, Bytes *name);

/* read_external.c */
/* Finds a payload, of `size` bytes unless that is SIZE_MAX. */
Bytes read_external(Reader *reader, TensorSource *source, Bytes name, size_t size);

/* text_forms.c */
/* Fails, saying how to convert it, if this is a model in one of the onnx package's text forms. */
void refuse_text_model(Reader *reader, Bytes bytes);

/* read_type.c */
/* `input` is the main graph's input that has this type, and whose dimensions get symbols; or NULL.
 */
const Type *read_type(Reader *reader, Bytes message, const Value *input);

/* read_attr.c */
/* With no scope, it is a function's default. */
Attr read_attr(Reader *reader, Scope *scope, Bytes message);

/* read_devices.c */
/* Adds one to the scope's current node, whose inputs must have been joined. */
void read_device_config(Reader *reader, const Scope *scope, Bytes message);

/* read_node.c */
/* Defines the outputs of all the nodes, then joins their inputs and reads their attributes. */
void read_nodes(Reader *reader, Scope *scope, const BytesList *messages);

/* read_graph.c */
void read_main_graph(Reader *reader, Bytes message, const BytesList *trained);
Graph *read_subgraph(Reader *reader, Scope *parent, Bytes message);
void read_value_infos(Reader *reader, Scope *scope, GraphSource *source, const BytesList *messages);

/* read_function.c */
void read_functions(Reader *reader, const BytesList *messages);
Function *reader_find_function(const Reader *reader, const Node *node);

/* read_model.c */
const ImportSource *read_imports(Reader *reader, const BytesList *messages, ImportList *imports);

#endif
