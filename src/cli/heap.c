/* On a small model, taking the heap's pages one fault at a time is a third of the whole run. So the
 * first stretch of it is reserved at once, and backed by huge pages as it is touched. */
#include "cli/heap.h"

#include <stdint.h>
#include <stdlib.h>

#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, STRETCH = 64 << 20, OWN_MAPPING_FROM = 4 << 20, USUAL_PAD = 1 << 20 };

void heap_prepare(void) {
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_FROM);
    mallopt(M_TRIM_THRESHOLD, 2 * STRETCH);
    mallopt(M_TOP_PAD, STRETCH);
    char *start = sbrk(0);
    /* This block is never touched or freed. It fills the heap up to the first huge page. */
    static void *volatile filler;
    size_t skipped = -(uintptr_t)start % HUGE_PAGE;
    filler = malloc(skipped);
    char *end = sbrk(0);
    if (filler && end > start + skipped)
        madvise(start + skipped, (size_t)(end - start) - skipped, MADV_HUGEPAGE);
    mallopt(M_TOP_PAD, USUAL_PAD);
}
#else
void heap_prepare(void) {}
#endif
