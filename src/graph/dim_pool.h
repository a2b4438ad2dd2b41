/* The inside of a DimPool. For the dim*.c files only. */
#ifndef RWC_GRAPH_DIM_POOL_H
#define RWC_GRAPH_DIM_POOL_H

#include "base/map.h"
#include "base/vector.h"
#include "graph/poly.h"

#define REMEMBERED 256

typedef struct Answer {
    DimOperation operation;
    Dim a;
    Dim b;
    Dim result;
} Answer;

struct DimPool {
    Arena *arena;
    Table expressions;
    Table functions;
    Table axes;
    Map names;
    uint32_t symbol_count;
    VECTOR(Symbol *) learned; /* The symbols that a fact is about. In the arena. */
    uint32_t fact_count;      /* Ever learned. */
    Answer answers[REMEMBERED];
};

/* Only the pool changes a symbol, so everyone else sees it as const. */
static inline Symbol *symbol_to_change(const Symbol *symbol) {
    return (Symbol *)symbol;
}

#endif
