/* The inside of a DimPool. For the dim*.c files only. */
#ifndef RWC_GRAPH_DIM_POOL_H
#define RWC_GRAPH_DIM_POOL_H

#include "base/map.h"
#include "base/vector.h"
#include "graph/poly.h"

#define DIM_MEMO_SIZE 256

typedef struct DimMemo {
    DimOperation operation;
    Dim a;
    Dim b;
    Dim result;
    size_t era;
} DimMemo;

/* What a symbol was before a fact changed it. */
typedef struct SymbolUndo {
    Symbol *symbol;
    int64_t lowest;
    Dim replacement;
} SymbolUndo;

struct DimPool {
    Arena *arena;
    Table expressions;
    Table functions;
    Table axes;
    Map names;
    uint32_t symbol_count;
    bool has_namesakes;
    VECTOR(Symbol *) function_list; /* Oldest first. Both lists are in the arena. */
    VECTOR(SymbolUndo) changes;
    size_t era; /* Changes with the facts, which outdates every answer. */
    DimMemo memo[DIM_MEMO_SIZE];
};

/* Only the pool changes a symbol, so everyone else sees it as const. */
static inline Symbol *symbol_to_change(const Symbol *symbol) {
    return (Symbol *)symbol;
}

/* Sets Symbol.range from the facts and from the ranges of its operands. */
void symbol_update_range(Symbol *symbol);

#endif
