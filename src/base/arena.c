/* Bump allocation from chunks that grow. Under AddressSanitizer, free space is poisoned and a gap
 * follows each allocation, so that an overrun or a use after a rewind is caught as on the heap. */
#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ARENA_POISONS
#endif
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(ARENA_POISONS)
#include <sanitizer/asan_interface.h>
#define GAP 8
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define GAP 0
#endif

enum { ALIGNMENT = 8, FIRST_CHUNK = 2048, LARGEST_CHUNK = 256 * 1024 };

/* The storage follows this header. */
typedef struct ArenaChunk {
    struct ArenaChunk *older;
    size_t size;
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

__attribute__((noinline)) static void add_chunk(Arena *arena, size_t needed) {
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
        chunk = heap_alloc(arena->context, size + sizeof *chunk);
        chunk->size = size;
    }
    chunk->older = arena->chunk;
    arena->chunk = chunk;
    arena->next = chunk_start(chunk);
    arena->end = arena->next + chunk->size;
    ASAN_POISON_MEMORY_REGION(arena->next, chunk->size);
}

static inline void *take(Arena *arena, size_t size) {
    size_t padded = size_add(arena->context, size, GAP + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (__builtin_expect(!arena->chunk || padded > (size_t)(arena->end - arena->next), 0))
        add_chunk(arena, padded);
    char *start = arena->next;
    arena->next += padded;
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    return start;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t total = size_multiply(arena->context, count, size);
    return memset(take(arena, total), 0, total);
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = take(arena, size);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

char *arena_string(Arena *arena, const char *data, size_t size) {
    char *copy = take(arena, size_add(arena->context, size, 1));
    if (size > 0)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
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
    char *text = take(arena, (size_t)length + 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

ArenaMark arena_mark(const Arena *arena) {
    return (ArenaMark){arena->chunk, arena->next};
}

/* The larger of the newest chunk and the spare becomes the spare, unless it is outsized. */
static void retire_chunk(Arena *arena) {
    ArenaChunk *chunk = arena->chunk;
    arena->chunk = chunk->older;
    if (chunk->size > LARGEST_CHUNK || (arena->spare && arena->spare->size >= chunk->size)) {
        free_chunk(arena, chunk);
        return;
    }
    free_chunk(arena, arena->spare);
    arena->spare = chunk;
    ASAN_POISON_MEMORY_REGION(chunk_start(chunk), chunk->size);
}

void arena_rewind(Arena *arena, ArenaMark mark) {
    while (arena->chunk != mark.chunk)
        retire_chunk(arena);
    arena->next = mark.next;
    arena->end = NULL;
    if (mark.chunk) {
        arena->end = chunk_start(mark.chunk) + mark.chunk->size;
        ASAN_POISON_MEMORY_REGION(arena->next, (size_t)(arena->end - arena->next));
    }
}

void arena_free(Arena *arena) {
    arena_rewind(arena, (ArenaMark){0});
    free_chunk(arena, arena->spare);
    arena->spare = NULL;
}
