/* Mapped files. A page that its file has lost raises SIGBUS when it is touched, and under
 * mappings_try that is an ordinary failure of the context which owns the mapping.
 *
 * Signal handlers and the limit on mappings belong to the process, so mapping.c and the
 * handler under it hold the library's only global state. */
#ifndef RWC_OS_MAPPING_H
#define RWC_OS_MAPPING_H

#include "base/arena.h"
#include "os/file.h"

typedef struct Mapping {
    Context *context;
    const char *label; /* Stands for the file in messages. */
    Bytes bytes;       /* NULL data while it is closed. */
    struct Mapping *previous;
    struct Mapping *next;
} Mapping;

/* The caller sets `context` and `label`. Returns false, with errno set, on failure. */
bool mapping_open(Mapping *mapping, FileHandle file, uint64_t offset, size_t size, bool populate);
/* Accepts one that is closed. */
void mapping_close(Mapping *mapping);
/* Whether files have taken their share of the mappings that the system gives a process. */
bool mappings_are_scarce(void);
/* For when they are: copies the first `size` bytes of a file into one nameless temporary file,
 * which is mapped in large windows. `*shared` is NULL at first, and lasts as long as the arena's
 * context. Returns the copy, which starts on a page; or NULL data, after which it must not be used
 * again. */
struct Spill;
Bytes spill_add(Arena *arena, struct Spill **shared, FileHandle file, size_t size);

/* context_try, with SIGBUS handled meanwhile. Any other SIGBUS goes to the earlier handler. */
Status mappings_try(Context *context, void (*body)(void *data), void *data);
/* Fails the context that has mapped this address. Returns if none has. */
void mappings_fail_at(const void *address);

#endif
