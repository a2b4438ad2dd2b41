/* A graph's list of nodes, and the labels that tell in one comparison which of two comes first.
 *
 * This is the list labelling of Bender, Cole, Demaine, Farach-Colton and Zito. When two neighbours
 * leave no label between them, the smallest aligned range around them that is sparse enough is
 * spread out evenly. Wider ranges must be sparser, which makes the amortized cost logarithmic. */
#include "graph/edit.h"

#define LABEL_BITS 63
#define LABEL_END ((uint64_t)1 << LABEL_BITS)
#define APPEND_GAP ((uint64_t)1 << 32)
/* A range twice as wide may hold this many times the nodes. */
#define CAPACITY_GROWTH 1.4

/* Labels `count` nodes, from `first` on, strictly inside a range. */
static void spread(Node *first, size_t count, uint64_t start, uint64_t width) {
    uint64_t gap = width / (count + 1);
    for (size_t i = 1; i <= count; i++, first = first->next)
        first->order = start + i * gap;
}

/* `node` is listed, and for now has the label of the node before it, or 0. */
static void relabel_around(Node *node) {
    Node *first = node;
    Node *last = node;
    size_t count = 1;
    double capacity = 1;
    for (int bits = 1;; bits++) {
        uint64_t width = (uint64_t)1 << bits;
        uint64_t start = node->order & ~(width - 1);
        for (; first->previous && first->previous->order >= start; first = first->previous)
            count++;
        for (; last->next && last->next->order - start < width; last = last->next)
            count++;
        capacity *= CAPACITY_GROWTH;
        if ((double)count <= capacity || bits == LABEL_BITS) {
            spread(first, count, start, width);
            return;
        }
    }
}

static void label(Node *node) {
    uint64_t low = node->previous ? node->previous->order : 0;
    uint64_t high = node->next ? node->next->order : LABEL_END;
    uint64_t gap = (high - low) / 2;
    node->order = low + (gap < APPEND_GAP ? gap : APPEND_GAP);
    if (gap == 0)
        relabel_around(node);
}

void node_unlist(Node *node) {
    Graph *graph = node->graph;
    Node **link = node->previous ? &node->previous->next : &graph->first;
    if (*link != node)
        return;
    *link = node->next;
    *(node->next ? &node->next->previous : &graph->last) = node->previous;
    graph->node_count--;
}

void node_place_after(Node *node, Node *after) {
    if (node == after)
        return;
    Graph *graph = node->graph;
    node_unlist(node);
    Node **link = after ? &after->next : &graph->first;
    node->previous = after;
    node->next = *link;
    *link = node;
    *(node->next ? &node->next->previous : &graph->last) = node;
    graph->node_count++;
    label(node);
}
