/* Bump allocation for things that die together. */
#ifndef RWC_BASE_ARENA_H
#define RWC_BASE_ARENA_H

#include "base/context.h"

#if defined(__has_feature)
#define ARENA_HAS_FEATURE(feature) __has_feature(feature)
#else
#define ARENA_HAS_FEATURE(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || ARENA_HAS_FEATURE(address_sanitizer)
#define ARENA_POISONS 1
#else
#define ARENA_POISONS 0
#endif

/* Ready to use as `(Arena){.context = context}`. */
typedef struct Arena {
    Context *context;
    struct ArenaChunk *chunk;
    struct ArenaChunk *spare; /* Kept by arena_rewind, so that reuse costs no allocation. */
    char *next;               /* From here to `end` all is zero, and both are aligned. */
    char *end;
} Arena;

typedef struct ArenaMark {
    struct ArenaChunk *chunk;
    char *next;
} ArenaMark;

enum { ARENA_ALIGNMENT = 8 };

/* The whole of arena_alloc, which has the usual case inline. */
void *arena_alloc_slowly(Arena *arena, size_t count, size_t size);

/* Zeroed, aligned to 8 bytes, and not NULL even when empty. */
static inline void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t total = 0;
    if (ARENA_POISONS || __builtin_mul_overflow(count, size, &total) ||
        total >= (uintptr_t)arena->end - (uintptr_t)arena->next)
        return arena_alloc_slowly(arena, count, size);
    char *start = arena->next;
    arena->next += (total + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    return start;
}
#define NEW(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

/* `data` may be NULL when `size` is 0. */
void *arena_copy(Arena *arena, const void *data, size_t size);
/* A copy of `size` bytes with a terminator added. */
char *arena_string(Arena *arena, const char *data, size_t size);
char *arena_strdup(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

static inline ArenaMark arena_mark(const Arena *arena) {
    return (ArenaMark){arena->chunk, arena->next};
}
/* The whole of arena_rewind. */
void arena_rewind_slowly(Arena *arena, ArenaMark mark);
/* Frees all that was allocated since the mark. */
static inline void arena_rewind(Arena *arena, ArenaMark mark) {
    if (arena->next != mark.next || arena->chunk != mark.chunk)
        arena_rewind_slowly(arena, mark);
}
/* Gives an empty arena a first chunk that holds what scratch work usually needs, so that rewinding
 * it to a later mark frees nothing. */
void arena_prime(Arena *arena);
/* Frees everything. The arena stays usable. */
void arena_free(Arena *arena);

#endif
