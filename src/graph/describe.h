/* Naming the parts of a model in messages. Names are made safe to print. */
#ifndef RWC_GRAPH_DESCRIBE_H
#define RWC_GRAPH_DESCRIBE_H

#include "graph/graph.h"

/* As `Add` or `com.acme::Foo`. */
void operator_describe(Text *text, const char *domain, const char *name);
/* As `the Add node "/head/Add"`, or if it has no name, `the Add node that gives "sum"`. */
void node_describe(Text *text, const Node *node);
/* For a list: as `"/head/Add"`, or if it has no name, `Add -> "sum"`. */
void node_describe_briefly(Text *text, const Node *node);
/* As ` in a subgraph of the If node "choose"`, and nothing for the main graph. */
void graph_describe_place(Text *text, const Graph *graph);

#endif
