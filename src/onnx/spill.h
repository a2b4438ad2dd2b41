/* Where data files go once the process can map no more of them: into one nameless temporary file,
 * which is mapped in large windows. */
#ifndef RWC_ONNX_SPILL_H
#define RWC_ONNX_SPILL_H

#include "base/arena.h"
#include "base/text.h"

typedef struct Spill Spill;

/* It lasts until the arena's context is freed. Returns NULL, with errno set, on failure. */
Spill *spill_new(Arena *arena);
/* Copies the first `size` bytes of an open file. Returns the copy, which starts on a page; or NULL
 * data, with errno set. */
Bytes spill_add(Spill *spill, int descriptor, size_t size);

#endif
