/* Bump allocation from chunks that grow. Free space is kept zeroed, which takes one memset for
 * many allocations. Under AddressSanitizer, free space is poisoned and a gap
 * follows each allocation, so that an overrun or a use after a rewind is caught as on the heap. */
#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#if ARENA_POISONS
#include <sanitizer/asan_interface.h>
#define GAP 8
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define GAP 0
#endif

enum { FIRST_CHUNK = 2048, PRIMED_CHUNK = 16 * 1024, LARGEST_CHUNK = 128 * 1024 };

/* The storage follows this header. */
typedef struct ArenaChunk {
    struct ArenaChunk *older;
    size_t size;
    char *left_at; /* How far it was used when a newer one was added. */
} ArenaChunk;

static char *chunk_start(ArenaChunk *chunk) {
    return (char *)(chunk + 1);
}

static void free_chunk(Arena *arena, ArenaChunk *chunk) {
    if (!chunk)
        return;
    ASAN_UNPOISON_MEMORY_REGION(chunk_start(chunk), chunk->size);
    heap_free(arena->context, chunk);
}

static void add_chunk(Arena *arena, size_t needed) {
    ArenaChunk *chunk = arena->spare;
    if (chunk && chunk->size >= needed) {
        arena->spare = NULL;
    } else {
        size_t size = arena->chunk ? arena->chunk->size * 2 : FIRST_CHUNK;
        /* The rest of the old chunk is lost, so stay small after one outsized request. */
        if (size > LARGEST_CHUNK)
            size = size > (size_t)2 * LARGEST_CHUNK ? FIRST_CHUNK : LARGEST_CHUNK;
        if (size < needed)
            size = needed;
        chunk = heap_zeroed(arena->context, 1, size + sizeof *chunk);
        chunk->size = size;
    }
    if (arena->chunk)
        arena->chunk->left_at = arena->next;
    chunk->older = arena->chunk;
    arena->chunk = chunk;
    arena->next = chunk_start(chunk);
    arena->end = arena->next + chunk->size;
    ASAN_POISON_MEMORY_REGION(arena->next, chunk->size);
}

void *arena_alloc_slowly(Arena *arena, size_t count, size_t size) {
    size_t total = size_multiply(arena->context, count, size);
    size_t padded =
        size_add(arena->context, total, GAP + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    if (!arena->chunk || padded > (size_t)(arena->end - arena->next))
        add_chunk(arena, padded);
    char *start = arena->next;
    arena->next += padded;
    ASAN_UNPOISON_MEMORY_REGION(start, total);
    return start;
}

void arena_prime(Arena *arena) {
    if (!arena->chunk)
        add_chunk(arena, PRIMED_CHUNK);
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, 1, size);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

char *arena_string(Arena *arena, const char *data, size_t size) {
    char *copy = arena_alloc(arena, 1, size_add(arena->context, size, 1));
    return size > 0 ? memcpy(copy, data, size) : copy;
}

char *arena_strdup(Arena *arena, const char *text) {
    return arena_string(arena, text, strlen(text));
}

char *arena_printf(Arena *arena, const char *format, ...) {
    char small[128];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (length < 0)
        context_out_of_memory(arena->context);
    if ((size_t)length < sizeof small)
        return arena_string(arena, small, (size_t)length);
    char *text = arena_alloc(arena, 1, (size_t)length + 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

/* Makes the newest chunk free from `start` on. */
static void clear_from(Arena *arena, char *start) {
    size_t used = (size_t)(arena->next - start);
    ASAN_UNPOISON_MEMORY_REGION(start, used);
    memset(start, 0, used);
    ASAN_POISON_MEMORY_REGION(start, used);
    arena->next = start;
}

/* The larger of the newest chunk and the spare becomes the spare, if it may and is not outsized. */
static void retire_chunk(Arena *arena, bool may_keep) {
    ArenaChunk *chunk = arena->chunk;
    ArenaChunk *older = chunk->older;
    if (!may_keep || chunk->size > LARGEST_CHUNK ||
        (arena->spare && arena->spare->size >= chunk->size)) {
        free_chunk(arena, chunk);
    } else {
        clear_from(arena, chunk_start(chunk));
        free_chunk(arena, arena->spare);
        arena->spare = chunk;
    }
    arena->chunk = older;
    arena->next = older ? older->left_at : NULL;
    arena->end = older ? chunk_start(older) + older->size : NULL;
}

void arena_rewind_slowly(Arena *arena, ArenaMark mark) {
    while (arena->chunk != mark.chunk)
        retire_chunk(arena, true);
    if (mark.chunk)
        clear_from(arena, mark.next);
}

void arena_free(Arena *arena) {
    while (arena->chunk)
        retire_chunk(arena, false);
    free_chunk(arena, arena->spare);
    arena->spare = NULL;
}
