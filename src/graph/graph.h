/* A model in memory: graphs of nodes, joined by values. Start here, then at edit.h to change one.
 * type.h, dim.h and tensor.h describe what a value holds.
 *
 * Edges are pointers. Names matter only in the file, and model_settle_names makes them resolve
 * to the same edges. A graph's nodes are always listed in an order that they can run in, where
 * what a subgraph reads counts as an input of its owner. Removed nodes and values stay allocated,
 * so a stale pointer can be asked whether it is `removed`.
 *
 * A `source` is opaque here: it belongs to onnx/, and edits and copies only carry it along. */
#ifndef RWC_GRAPH_GRAPH_H
#define RWC_GRAPH_GRAPH_H

#include "base/map.h"
#include "base/vector.h"
#include "graph/attr.h"

#define GRAPH_MAX_DEPTH 100

typedef struct Function Function;
typedef struct Graph Graph;
typedef struct Model Model;
typedef struct Node Node;
typedef struct Use Use;
typedef struct Value Value;

/* An operator's number; see ops/. 0 is one that the engine does not know. */
typedef uint32_t OpId;

typedef VECTOR(Value *) ValueList;
typedef VECTOR(Node *) NodeList;
typedef VECTOR(Graph *) GraphList;

/* One input of a node, and a link in its value's list of uses. */
struct Use {
    Node *node;
    Value *value; /* NULL for an omitted input. */
    Use *next;
    Use *previous; /* The first use's is the last one. */
};

struct Value {
    const char *name;
    Graph *graph;
    Node *producer; /* NULL for an input or an initializer. */
    Use *uses;      /* From any graph, in the order made. Graph outputs are among them. */
    uint32_t use_count;
    uint32_t output_count; /* How many of those are graph outputs. */
    uint32_t index;        /* Among the producer's outputs. */
    uint32_t id;           /* Below Model.value_count. */
    Type type;             /* Inferred. */
    /* Contents that hold on every run: an initializer that nothing overrides or trains, or the
     * result of a Constant node. One reference. */
    Tensor *constant;
    /* The stored contents of an input or trained value, which are not constant. One reference. */
    Tensor *initial;
    /* The type that the file gives this name as an input, an output or in value_info; or NULL.
     * Only a main graph's inputs have symbols here. */
    const Type *declared;
    const struct ValueSource *source; /* See onnx/. Goes with the name, like `declared`. */
    const struct OnceMark *marks;     /* See rewrite/. */
    uint32_t user_count;              /* Kept for value_user_count, or 0 until that has counted. */
    bool is_input : 1;
    bool pinned : 1;  /* Something outside the graph reads it by name. */
    bool kept : 1;    /* The user asked that it be left alone. Implies `pinned`. */
    bool retyped : 1; /* What the file declares may no longer hold: write `type` instead. */
    bool staged : 1;  /* In no graph yet. */
    bool is_copy : 1; /* A staged constant that is a real one in another type; see vm_add_copy. */
    bool removed : 1;
};

struct Node {
    const char *name;   /* May be empty. */
    const char *domain; /* "" for standard ONNX, however the file spells it. */
    const char *op_type;
    const char *overload; /* Usually empty. */
    OpId op;
    uint32_t id;        /* Below Model.node_count. */
    Function *function; /* The model-local function that it calls, if any. */
    Graph *graph;
    Node *previous;
    Node *next;
    uint64_t order; /* Grows along the list. Only comparisons within one graph mean anything. */
    Use *inputs;
    Value **outputs; /* An omitted one is NULL. */
    Attr *attrs;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t attr_count;
    uint32_t visit;                  /* Scratch for a traversal; see model_new_visit. */
    const Node *view;                /* Cached by ops_view. An edit of the inputs clears it. */
    const struct NodeSource *source; /* See onnx/. */
    struct DeviceConfig *devices;    /* See devices.h. Usually NULL. */
    bool is_new;                     /* Only the doc string and metadata of `source` apply to it. */
    bool is_rewritten;               /* A rule built it. */
    bool kept;                       /* The user asked that it be left alone. */
    /* In the newest form of its operator, and in no list: its inputs are not linked uses. */
    bool staged;
    bool removed;
    bool edges_listed; /* See vm/edges.c. An edit of the inputs or outputs clears it. */
};

typedef struct Import {
    const char *domain; /* "" for standard ONNX, however the file spells it. */
    int64_t version;
    const struct ImportSource *source; /* See onnx/. */
} Import;

typedef VECTOR(Import) ImportList; /* In the model's arena. */

struct Graph {
    Model *model;
    Node *owner;        /* The node that holds this subgraph, or NULL. */
    Function *function; /* The function that it lies in, at any depth, or NULL. */
    Node *first;
    Node *last;
    size_t node_count;
    /* These two lists are in the model's arena, and may hold removed values. An input with
     * stored contents is in both. */
    ValueList inputs;
    ValueList initializers;
    /* Its inputs are the graph's outputs. It is in no list, and has the highest order. */
    Node *results;
    const struct GraphSource *source; /* See onnx/. */
};

struct Function {
    const char *domain;
    const char *name;
    const char *overload;
    Graph *body;
    ImportList imports;
    /* Its attributes, in the model's arena. One with no default has the kind ATTR_UNDEFINED. */
    VECTOR(Attr) attrs;
    const struct FunctionSource *source; /* See onnx/. */
    bool pinned; /* Something that is not modelled, such as training info, may call it. */
    bool removed;
};

struct Model {
    Context *context;
    Arena arena;
    DimPool *dims;
    int64_t ir_version; /* As read. The writer raises it as far as the contents need. */
    ImportList imports;
    Graph *graph;
    VECTOR(Function *) functions; /* In the arena. May hold removed ones. */
    uint32_t node_count;          /* Ever made. */
    uint32_t value_count;
    uint32_t visit;
    int64_t nodes_saved;    /* By rewrites so far, outside functions, as node_weight counts. */
    bool has_subgraphs;     /* Or ever had. Without them, no walk has to look for any. */
    bool has_devices;       /* Some node has, or had, a device configuration. */
    bool has_training_info; /* It shares the model's imports, which must then stay as they are. */
    bool same_dims;         /* The user promises that input axes with one name have one size. */
    bool has_fixed_dims;    /* The user has given a size to an axis that the file only names. */
    bool was_rewritten;     /* A rule or a pass has changed it. */
    bool stores_types;      /* Every computed value that is `retyped` goes in value_info. */
    bool has_new_interface; /* A rule has added an input or an output. */
    bool has_retyped_input; /* Such a rule has replaced an input by a value of another type. */
    /* Names that the writer lists as further outputs, with no type, for a runtime to fetch. */
    StringList extra_outputs;
    struct Names *names;        /* See names.h. */
    struct ModelSource *source; /* See onnx/. */
};

#define FOR_EACH_NODE(node, graph) for (Node *node = (graph)->first; node; node = node->next)
#define FOR_EACH_USE(use, value) for (Use *use = (value)->uses; use; use = use->next)

/* Also tells apart operators that nothing declares, which all have the OpId 0. */
static inline bool nodes_have_same_operator(const Node *a, const Node *b) {
    return a->op == b->op &&
           (a->op || (names_equal(a->op_type, b->op_type) && names_equal(a->domain, b->domain) &&
                      names_equal(a->overload, b->overload)));
}

/* NULL when omitted or out of range. */
static inline Value *node_input(const Node *node, size_t index) {
    return index < node->input_count ? node->inputs[index].value : NULL;
}
static inline Value *node_output(const Node *node, size_t index) {
    return index < node->output_count ? node->outputs[index] : NULL;
}
/* The first that is not omitted, or NULL. */
static inline Value *node_first_output(const Node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            return node->outputs[i];
    return NULL;
}
static inline bool node_is_results(const Node *node) {
    return node == node->graph->results;
}
/* Whether its name is part of an interface. */
static inline bool value_is_named(const Value *value) {
    return value->output_count > 0 || value->pinned;
}
static inline bool may_be_float(const Value *value) {
    return value && (value->type.dtype == DTYPE_UNKNOWN || dtype_is_float(value->type.dtype));
}
static inline bool value_is_used(const Value *value) {
    return value->uses || value->pinned;
}

const Attr *node_attr(const Node *node, const char *name);

/* Steps through a node's subgraphs, in all of its attributes. Gives NULL after the last. */
typedef struct SubgraphCursor {
    size_t attr;
    size_t graph;
} SubgraphCursor;
Graph *node_next_subgraph(const Node *node, SubgraphCursor *cursor);
/* Two loops in one, so `break` does not leave it. */
#define FOR_EACH_SUBGRAPH(subgraph, node)                                                 \
    for (SubgraphCursor subgraph##_at = {0, 0}; subgraph##_at.attr < (node)->attr_count;) \
        for (Graph * subgraph; (subgraph = node_next_subgraph(node, &subgraph##_at));)
bool node_has_subgraphs(const Node *node);
/* Adds, to a heap vector, the values from outside the node that its subgraphs read. May repeat. */
void node_list_captures(const Node *node, ValueList *captures);
/* The same for all that it reads: its inputs, and then its captures. */
void node_list_reads(const Node *node, ValueList *reads);
/* The node of `graph` that is `node` or holds it at some depth, or NULL. */
Node *node_within(Node *node, const Graph *graph);
/* Whether nodes of `graph` may read the value: it is that graph's or an enclosing one's. */
bool value_is_visible(const Value *value, const Graph *graph);

/* Whether the graph can gain that many nodes, and its model still have no more than it came with.
 * A function may have many callers, so it never can gain any. */
static inline bool graph_has_room(const Graph *graph, int64_t count) {
    return count <= 0 || (!graph->function && count <= graph->model->nodes_saved);
}

/* The function's imports, or the model's. */
ImportList *graph_imports(const Graph *graph);
/* The version of a domain where this graph lies, or 0 when it is not imported. */
int64_t graph_opset(const Graph *graph, const char *domain);
int64_t imports_version(const ImportList *imports, const char *domain);
/* Adds, to a heap vector, each value that the graph itself defines, once. */
void graph_list_values(const Graph *graph, ValueList *values);
/* Adds, to a heap vector, a graph and those nested in it, each before its subgraphs. */
void graph_list_nested(Graph *graph, GraphList *graphs);
/* Adds, to a heap vector, every graph: the main one, then function bodies, each before its
 * subgraphs. */
void model_list_graphs(Model *model, GraphList *graphs);
/* Add, to a heap vector, the values of the graphs that those two list, in that order. */
void graph_list_nested_values(Graph *graph, ValueList *values);
void model_list_values(Model *model, ValueList *values);
/* A number that no Node.visit holds yet. */
uint32_t model_new_visit(Model *model);

#endif
