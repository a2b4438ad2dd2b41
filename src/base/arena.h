/* Bump allocation for things that die together. */
#ifndef RWC_BASE_ARENA_H
#define RWC_BASE_ARENA_H

#include "base/context.h"

/* Ready to use as `(Arena){.context = context}`. */
typedef struct Arena {
    Context *context;
    struct ArenaChunk *chunk;
    struct ArenaChunk *spare; /* Kept by arena_rewind, so that reuse costs no allocation. */
    char *next;
    char *end;
} Arena;

typedef struct ArenaMark {
    struct ArenaChunk *chunk;
    char *next;
} ArenaMark;

/* Zeroed, aligned to 8 bytes, and not NULL even when empty. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
#define NEW(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

/* `data` may be NULL when `size` is 0. */
void *arena_copy(Arena *arena, const void *data, size_t size);
/* A copy of `size` bytes with a terminator added. */
char *arena_string(Arena *arena, const char *data, size_t size);
char *arena_strdup(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

ArenaMark arena_mark(const Arena *arena);
/* Frees all that was allocated since the mark. */
void arena_rewind(Arena *arena, ArenaMark mark);
/* Frees everything. The arena stays usable. */
void arena_free(Arena *arena);

#endif
