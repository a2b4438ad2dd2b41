/* Reading arrays that may not be aligned. Compilers turn these into plain and vector loads. */
#ifndef RWC_GRAPH_UNALIGNED_H
#define RWC_GRAPH_UNALIGNED_H

#include <stdint.h>
#include <string.h>

#define DEFINE_LOAD(name, Item)                                                \
    static inline Item name(const void *array, size_t index) {                 \
        Item item;                                                             \
        memcpy(&item, (const char *)array + index * sizeof item, sizeof item); \
        return item;                                                           \
    }

DEFINE_LOAD(load_u16, uint16_t)
DEFINE_LOAD(load_u32, uint32_t)
DEFINE_LOAD(load_u64, uint64_t)
DEFINE_LOAD(load_float, float)
DEFINE_LOAD(load_double, double)

#undef DEFINE_LOAD

#endif
