/* The F16C instructions of x86-64. */
#include "graph/f16c.h"

#include "graph/vectors.h"

#ifdef __x86_64__
#include <immintrin.h>

enum { LANES = 8 };

static WIDE_VECTORS void widen(const char *from, float *to, size_t count) {
    for (size_t i = 0; i < count; i += LANES)
        _mm256_storeu_ps(
            to + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + i * sizeof(uint16_t)))));
}

static WIDE_VECTORS void narrow(const char *from, uint16_t *to, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        __m256i bits = _mm256_loadu_si256((const void *)(from + i * sizeof(float)));
        _mm_storeu_si128((void *)(to + i),
                         _mm256_cvtps_ph(_mm256_castsi256_ps(bits), _MM_FROUND_TO_NEAREST_INT));
    }
}

static size_t convertible(size_t count) {
    return has_wide_vectors() ? count / LANES * LANES : 0;
}

size_t f16c_widen(const void *from, float *to, size_t count) {
    count = convertible(count);
    if (count > 0)
        widen(from, to, count);
    return count;
}

size_t f16c_narrow(const void *from, uint16_t *to, size_t count) {
    count = convertible(count);
    if (count > 0)
        narrow(from, to, count);
    return count;
}
#else
size_t f16c_widen(const void *from, float *to, size_t count) {
    (void)from, (void)to, (void)count;
    return 0;
}

size_t f16c_narrow(const void *from, uint16_t *to, size_t count) {
    (void)from, (void)to, (void)count;
    return 0;
}
#endif
