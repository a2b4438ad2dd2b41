/* Vector instructions that are chosen at run time. A loop is written once, as ALWAYS_INLINE, and
 * called from a plain function and from a WIDE_VECTORS one. Both give the same bits. */
#ifndef RWC_GRAPH_VECTORS_H
#define RWC_GRAPH_VECTORS_H

#include <stdbool.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

#ifdef __x86_64__
/* Every processor with AVX2 has F16C. */
#define WIDE_VECTORS __attribute__((target("avx2,f16c")))

static inline bool has_wide_vectors(void) {
    return __builtin_cpu_supports("avx2");
}
#else
#define WIDE_VECTORS

static inline bool has_wide_vectors(void) {
    return false;
}
#endif

#endif
