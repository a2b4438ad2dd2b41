/* Memory and failure. A Context owns every allocation made through it, so a failure may jump
 * straight back to context_try and leak nothing. No allocating function returns NULL. */
#ifndef RWC_BASE_CONTEXT_H
#define RWC_BASE_CONTEXT_H

#include "base/base.h"

/* The first four are also the command's exit statuses. */
typedef enum Status {
    STATUS_OK,
    STATUS_RULES, /* The rules are at fault. */
    STATUS_USAGE,
    STATUS_FILE, /* A file can't be read or written, or is not a valid model. */
    STATUS_MEMORY,
} Status;

/* The one seam under all allocation: realloc, where a size of 0 frees. */
typedef struct Allocator {
    void *(*resize)(void *data, void *block, size_t size);
    void *data;
} Allocator;

typedef struct Context Context;
typedef struct Cleanup Cleanup;

/* Returns NULL when out of memory. A NULL allocator means malloc. */
Context *context_new(const Allocator *allocator);
/* Runs the pending cleanups, newest first, then frees every block. Accepts NULL. */
void context_free(Context *context);

/* Runs `body`, and returns the status that it failed with, if any. Calls may nest. */
Status context_try(Context *context, void (*body)(void *data), void *data);
/* Runs `body` in a context_try of `inner`, and passes its failure on to `outer`. */
void context_try_within(Context *outer, Context *inner, void (*body)(void *data), void *data);
/* Leaves the innermost context_try. An argument may be context_message's own result. */
_Noreturn void context_fail(Context *context, Status status, const char *format, ...)
    PRINTF_LIKE(3);
_Noreturn void context_out_of_memory(Context *context);
/* The text of the latest failure. */
const char *context_message(const Context *context);

/* Arranges for a resource other than memory to be released with the context. Register before
 * acquiring: this call can fail. */
Cleanup *context_defer(Context *context, void (*release)(void *data), void *data);
/* Runs a cleanup now, and forgets it. */
void context_release(Context *context, Cleanup *cleanup);

/* Blocks are aligned for any type. heap_alloc and heap_resize leave new bytes uninitialized. */
void *heap_alloc(Context *context, size_t size);
void *heap_zeroed(Context *context, size_t count, size_t size);
void *heap_resize(Context *context, void *block, size_t size);
void heap_free(Context *context, void *block);
/* The sizes of its blocks, arenas' included. Mapped files don't count. */
size_t context_bytes_held(const Context *context);
/* Counts bytes as held, or no longer, that will only be produced later. Limits then cover them. */
void context_promise(Context *context, int64_t bytes);

/* Arithmetic on sizes. A result that no allocation could have fails as out of memory. */
static inline size_t size_add(Context *context, size_t a, size_t b) {
    size_t sum;
    if (__builtin_add_overflow(a, b, &sum) || sum > PTRDIFF_MAX)
        context_out_of_memory(context);
    return sum;
}
static inline size_t size_multiply(Context *context, size_t a, size_t b) {
    size_t product;
    if (__builtin_mul_overflow(a, b, &product) || product > PTRDIFF_MAX)
        context_out_of_memory(context);
    return product;
}

#endif
