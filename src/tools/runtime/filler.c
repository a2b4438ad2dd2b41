/* Passes each call on to the source, and fills what that allocates. */
#include "tools/runtime/filler.h"

#include <string.h>

static void *allocate(OrtAllocator *self, size_t size) {
    const Filler *filler = (const Filler *)self;
    void *block = filler->source->allocate(filler->source, size);
    if (block)
        memset(block, filler->byte, size);
    return block;
}

static void release(OrtAllocator *self, void *block) {
    OrtAllocator *source = ((const Filler *)self)->source;
    source->release(source, block);
}

static const void *device(const OrtAllocator *self) {
    const OrtAllocator *source = ((const Filler *)self)->source;
    return source->device(source);
}

Filler filler_over(OrtAllocator *source) {
    return (Filler){{ORT_TABLE_VERSION, allocate, release, device}, source, 0};
}
