/* Growth of arrays, by doubling. */
#include "base/vector.h"

#include <string.h>

static size_t grown_capacity(size_t capacity, size_t needed, size_t least) {
    size_t doubled = capacity > 0 ? capacity * 2 : least;
    return doubled > needed ? doubled : needed;
}

void *vector_grow(Context *context, void *items, size_t *capacity, size_t needed,
                  size_t item_size) {
    size_t grown = grown_capacity(*capacity, needed, 8);
    void *moved = heap_resize(context, items, size_multiply(context, grown, item_size));
    *capacity = grown;
    return moved;
}

void *vector_grow_in(Arena *arena, void *items, size_t *capacity, size_t needed, size_t item_size) {
    size_t grown = grown_capacity(*capacity, needed, 2);
    void *moved = arena_alloc(arena, grown, item_size);
    if (*capacity > 0)
        memcpy(moved, items, *capacity * item_size);
    *capacity = grown;
    return moved;
}
