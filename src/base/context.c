/* Memory and failure: a ring of owned blocks, a list of cleanups and a stack of jump targets. */
#include "base/context.h"

#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OUT_OF_MEMORY "out of memory"

/* Precedes every allocation. */
typedef struct Block {
    alignas(max_align_t) struct Block *previous;
    struct Block *next;
    size_t size;
} Block;

struct Cleanup {
    Cleanup *older;
    void (*release)(void *data);
    void *data;
};

struct Context {
    Block blocks; /* The ring's sentinel. */
    size_t held;
    Allocator allocator;
    Cleanup *cleanups;
    jmp_buf *handler;
    Status status;
    char *message; /* NULL when there was no failure, or no memory to describe it. */
};

static void *system_resize(void *data, void *block, size_t size) {
    (void)data;
    if (size > 0)
        return realloc(block, size);
    free(block);
    return NULL;
}

static void *resize(const Context *context, void *block, size_t size) {
    return context->allocator.resize(context->allocator.data, block, size);
}

static void set_message(Context *context, char *message) {
    if (context->message)
        resize(context, context->message, 0);
    context->message = message;
}

Context *context_new(const Allocator *allocator) {
    Allocator chosen = allocator ? *allocator : (Allocator){.resize = system_resize};
    Context *context = chosen.resize(chosen.data, NULL, sizeof *context);
    if (context)
        *context =
            (Context){.blocks = {&context->blocks, &context->blocks, 0}, .allocator = chosen};
    return context;
}

void context_free(Context *context) {
    if (!context)
        return;
    while (context->cleanups)
        context_release(context, context->cleanups);
    for (Block *block = context->blocks.next, *next; block != &context->blocks; block = next) {
        next = block->next;
        resize(context, block, 0);
    }
    set_message(context, NULL);
    resize(context, context, 0);
}

Status context_try(Context *context, void (*body)(void *data), void *data) {
    jmp_buf handler;
    jmp_buf *outer = context->handler;
    context->handler = &handler;
    if (setjmp(handler) != 0) {
        context->handler = outer;
        return context->status;
    }
    body(data);
    context->handler = outer;
    return STATUS_OK;
}

void context_try_within(Context *outer, Context *inner, void (*body)(void *data), void *data) {
    jmp_buf *handler = outer->handler;
    Status status = context_try(inner, body, data);
    outer->handler = handler; /* The failure may have jumped out of a later try of `outer`. */
    if (status != STATUS_OK)
        context_fail(outer, status, "%s", context_message(inner));
}

_Noreturn static void leave(Context *context, Status status, char *message) {
    set_message(context, message);
    context->status = status;
    if (!context->handler)
        abort(); /* A bug in the caller: all work happens inside context_try. */
    longjmp(*context->handler, 1);
}

void context_fail(Context *context, Status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *message = length < 0 ? NULL : resize(context, NULL, (size_t)length + 1);
    if (!message)
        context_out_of_memory(context);
    va_start(arguments, format);
    vsnprintf(message, (size_t)length + 1, format, arguments);
    va_end(arguments);
    leave(context, status, message);
}

void context_out_of_memory(Context *context) {
    leave(context, STATUS_MEMORY, NULL);
}

const char *context_message(const Context *context) {
    if (context->message)
        return context->message;
    return context->status == STATUS_MEMORY ? OUT_OF_MEMORY : "";
}

Cleanup *context_defer(Context *context, void (*release)(void *data), void *data) {
    Cleanup *cleanup = heap_alloc(context, sizeof *cleanup);
    *cleanup = (Cleanup){context->cleanups, release, data};
    context->cleanups = cleanup;
    return cleanup;
}

void context_release(Context *context, Cleanup *cleanup) {
    Cleanup **link = &context->cleanups;
    while (*link != cleanup)
        link = &(*link)->older;
    *link = cleanup->older;
    cleanup->release(cleanup->data);
    heap_free(context, cleanup);
}

void *heap_alloc(Context *context, size_t size) {
    return heap_resize(context, NULL, size);
}

void *heap_zeroed(Context *context, size_t count, size_t size) {
    size_t total = size_multiply(context, count, size);
    return memset(heap_alloc(context, total), 0, total);
}

void *heap_resize(Context *context, void *block, size_t size) {
    Block *old = block ? (Block *)block - 1 : NULL;
    Block *moved = resize(context, old, size_add(context, size, sizeof(Block)));
    if (!moved)
        context_out_of_memory(context);
    if (!block)
        *moved = (Block){&context->blocks, context->blocks.next, 0};
    context->held += size - moved->size;
    moved->size = size;
    moved->previous->next = moved;
    moved->next->previous = moved;
    return moved + 1;
}

void heap_free(Context *context, void *block) {
    if (!block)
        return;
    Block *header = (Block *)block - 1;
    header->previous->next = header->next;
    header->next->previous = header->previous;
    context->held -= header->size;
    resize(context, header, 0);
}

size_t context_bytes_held(const Context *context) {
    return context->held;
}

void context_promise(Context *context, int64_t bytes) {
    context->held += (size_t)bytes;
}
