/* An allocator that refuses one chosen request, and counts the blocks that are still out. */
#ifndef RWC_TESTS_FAULTY_HEAP_H
#define RWC_TESTS_FAULTY_HEAP_H

#include <stdlib.h>

typedef struct FaultyHeap {
    int until_failure; /* Negative once it has happened. */
    int live;
} FaultyHeap;

static inline void *faulty_resize(void *data, void *block, size_t size) {
    FaultyHeap *heap = data;
    if (size == 0) {
        heap->live--;
        free(block);
        return NULL;
    }
    if (heap->until_failure-- == 0)
        return NULL;
    heap->live += !block;
    return realloc(block, size);
}

#endif
