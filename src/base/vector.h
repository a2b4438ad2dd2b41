/* Growable arrays. All zeroes is an empty one. The macros evaluate `vector` more than once. */
#ifndef RWC_BASE_VECTOR_H
#define RWC_BASE_VECTOR_H

#include <string.h>

#include "base/arena.h"

#define VECTOR(Item)     \
    struct {             \
        Item *items;     \
        size_t count;    \
        size_t capacity; \
    }

typedef VECTOR(const char *) StringList;

/* Both return larger storage, for at least `needed` items, with the old ones kept. */
__attribute__((cold)) void *vector_grow(Context *context, void *items, size_t *capacity,
                                        size_t needed, size_t item_size);
void *vector_grow_in(Arena *arena, void *items, size_t *capacity, size_t needed, size_t item_size);

/* A vector lives either on the heap or in an arena, for all its life. */
#define VECTOR_RESERVE(context, vector, needed)                                                  \
    ((needed) > (vector)->capacity                                                               \
         ? (void)((vector)->items =                                                              \
                      vector_grow(context, (void *)(vector)->items, &(vector)->capacity, needed, \
                                  sizeof *(vector)->items))                                      \
         : (void)0)

/* The item must not itself read or grow the vector. */
#define VECTOR_PUSH(context, vector, ...)                     \
    do {                                                      \
        VECTOR_RESERVE(context, vector, (vector)->count + 1); \
        (vector)->items[(vector)->count] = (__VA_ARGS__);     \
        (vector)->count++;                                    \
    } while (0)

/* Adds zeroed items until there are at least `needed`. */
#define VECTOR_EXTEND(context, vector, needed)                              \
    do {                                                                    \
        if ((needed) > (vector)->count) {                                   \
            VECTOR_RESERVE(context, vector, needed);                        \
            memset((vector)->items + (vector)->count, 0,                    \
                   ((needed) - (vector)->count) * sizeof *(vector)->items); \
            (vector)->count = (needed);                                     \
        }                                                                   \
    } while (0)

#define VECTOR_FREE(context, vector)                                      \
    (heap_free(context, (void *)(vector)->items), (vector)->items = NULL, \
     (vector)->count = (vector)->capacity = 0)

#define ARENA_PUSH(arena, vector, ...)                                                            \
    do {                                                                                          \
        if ((vector)->count == (vector)->capacity)                                                \
            (vector)->items = vector_grow_in(arena, (void *)(vector)->items, &(vector)->capacity, \
                                             (vector)->count + 1, sizeof *(vector)->items);       \
        (vector)->items[(vector)->count] = (__VA_ARGS__);                                         \
        (vector)->count++;                                                                        \
    } while (0)

#endif
