/* An allocator for ONNX Runtime that fills each new block with a chosen byte. A result that changes
 * with that byte has elements that no kernel wrote. */
#ifndef RWC_TOOLS_RUNTIME_FILLER_H
#define RWC_TOOLS_RUNTIME_FILLER_H

#include "tools/runtime/ort_api.h"

typedef struct Filler {
    OrtAllocator allocator; /* Comes first, since ONNX Runtime passes its address back. */
    OrtAllocator *source;
    uint8_t byte;
} Filler;

/* Takes its blocks from `source`. */
Filler filler_over(OrtAllocator *source);

#endif
