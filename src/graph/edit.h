/* Making and changing graphs. Strings and arrays given here must live as long as the model. */
#ifndef RWC_GRAPH_EDIT_H
#define RWC_GRAPH_EDIT_H

#include "graph/graph.h"

/* A model with an empty main graph and no imports. It lives until its context is freed. */
Model *model_new(Context *context);
/* Gives back most of the memory of one that was never read from a file and has no functions. */
void model_discard(Model *model);
/* A subgraph of `owner`, the body of `function`, or with neither, a main graph. The owner's
 * `graph` must be set. */
Graph *graph_new(Model *model, Node *owner, Function *function);
/* Imports a domain where the graph lies, and in the model too, unless it is there already. */
void graph_import(Graph *graph, const char *domain, int64_t version);

/* A value with no role yet. A NULL name gets one from model_settle_names, if it survives. */
Value *value_new(Graph *graph, const char *name);
Value *graph_add_input(Graph *graph, const char *name);
/* Retains the tensor, and sets the value's type. The writer stores it as a Constant node where
 * the file format allows no initializer. */
Value *graph_add_constant(Graph *graph, const char *name, Tensor *tensor);
/* Sets the outputs, once. */
void graph_set_outputs(Graph *graph, Value *const *values, size_t count);

/* A node with no name and every input and output omitted, not yet in the graph's list. */
Node *node_new(Graph *graph, const char *domain, const char *op_type, size_t input_count,
               size_t output_count);
void node_set_input(Node *node, size_t index, Value *value);
void node_set_output(Node *node, size_t index, Value *value);
/* Gives the node other inputs, all omitted. */
void node_reset_inputs(Node *node, size_t input_count);
/* Lists a new node, or moves a listed one, just after `after`, or first when that is NULL. The
 * caller keeps the order runnable. Amortized time is logarithmic at worst. */
void node_place_after(Node *node, Node *after);
/* Takes a node out of its graph's list, if it is there, with its edges intact. */
void node_unlist(Node *node);
/* Removes a node whose outputs are unused, with its outputs and subgraphs. Its inputs become
 * omitted. Its `next` and `previous` stay, so a loop over the list may go on from it. */
void node_remove(Node *node);
/* Removes an unused initializer, and releases its contents. */
void value_remove(Value *value);
/* Removes a function that nothing calls, with its body. */
void function_remove(Function *function);

/* The node's sharding of the old value, if it has one, goes to the new. */
void use_redirect(Use *use, Value *to);
/* How many nodes read the value. After the first call, edits keep the answer up to date. */
uint32_t value_user_count(Value *value);
/* Moves `from`'s name to `to`, with its pin and what the file declares of it. `from` is left
 * with none. */
void value_take_name(Value *to, Value *from);

/* A node and values that belong to no graph, in any arena. The node's inputs and outputs are
 * omitted until set with staged_set_input and node_set_output. */
Node *staged_node(Arena *arena, Graph *graph, size_t input_count, size_t output_count);
/* A staged node with the same operator, attributes and inputs, and outputs of its own. */
Node *staged_copy(Arena *arena, const Node *node);
void staged_set_input(Node *node, size_t index, Value *value);
Value *staged_value(Arena *arena, Graph *graph);
/* Borrows the tensor. */
Value *staged_constant(Arena *arena, Graph *graph, Tensor *tensor);

/* Copies a subgraph for a new owner, whose model must not outlive the subgraph's. What it reads
 * from outside is looked up in `replacements`, a map from Value to Value that the copy adds to, or
 * else is read as it is. */
Graph *graph_clone(const Graph *graph, Node *owner, Map *replacements);
/* Copies a node in the same way, with its subgraphs, for `graph`. The copy is not listed yet. In
 * both, only constants keep their types: the copy may be given other inputs. */
Node *node_clone(const Node *node, Graph *graph, Map *replacements);
/* An attribute for `owner`, with copies of the subgraphs that it holds. */
Attr attr_clone(const Attr *attr, Node *owner, Map *replacements);

#endif
