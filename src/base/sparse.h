/* Arrays of which few items are used. Items start as zeroes, and take memory a page at a time. */
#ifndef RWC_BASE_SPARSE_H
#define RWC_BASE_SPARSE_H

#include "base/arena.h"

enum { SPARSE_PAGE_ITEMS = 32 };

typedef struct SparseArray {
    Arena *arena;
    size_t item_size;
    char **pages;
} SparseArray;

static inline SparseArray sparse_new(Arena *arena, size_t count, size_t item_size) {
    return (SparseArray){arena, item_size, NEW_ARRAY(arena, char *, count / SPARSE_PAGE_ITEMS + 1)};
}

/* For reading. NULL stands for zeroes. */
static inline const void *sparse_find(const SparseArray *array, size_t index) {
    const char *page = array->pages[index / SPARSE_PAGE_ITEMS];
    return page ? page + index % SPARSE_PAGE_ITEMS * array->item_size : NULL;
}

/* For writing. An item never moves. */
static inline void *sparse_at(SparseArray *array, size_t index) {
    char **page = &array->pages[index / SPARSE_PAGE_ITEMS];
    if (!*page)
        *page = arena_alloc(array->arena, SPARSE_PAGE_ITEMS, array->item_size);
    return (void *)sparse_find(array, index);
}

#endif
