/* Advice to the system on how the heap is used. Any of it may fail, and none of it is needed. */
#include "os/os.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE_MULTIPLE = 65536 }; /* Of every page size. */

void os_prefault(char *block, size_t size) {
#if defined(MADV_HUGEPAGE) && defined(MADV_POPULATE_WRITE)
    size_t skipped = -(uintptr_t)block % PAGE_MULTIPLE;
    size_t length = (size - skipped) / PAGE_MULTIPLE * PAGE_MULTIPLE;
    madvise(block + skipped, length, MADV_HUGEPAGE);
    madvise(block + skipped, length, MADV_POPULATE_WRITE);
#else
    (void)block;
    (void)size;
#endif
}

#ifdef __GLIBC__
#include <malloc.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, STRETCH = 64 << 20, OWN_MAPPING_FROM = 4 << 20, USUAL_PAD = 1 << 20 };
/* Between these two, faults are a small part of the time, and the unused end of a huge page would
 * be a large part of the memory. */
enum { SMALL_HEAP = 8 << 20, LARGE_HEAP = 16 << 20 };

/* On a small model, taking the heap's pages one fault at a time is a third of the whole run. So the
 * first stretch of it is reserved at once, and backed by huge pages as it is touched. */
void os_tune_heap(void) {
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_FROM);
    mallopt(M_TRIM_THRESHOLD, 2 * STRETCH);
    mallopt(M_TOP_PAD, STRETCH);
    /* Never touched or freed: the first makes the heap grow, and the second fills it up to its
     * first huge page, which has to be asked for before malloc writes to it. */
    static void *volatile fillers[2];
    char *start = sbrk(0);
    fillers[0] = malloc(1);
    size_t skipped = -(uintptr_t)start % HUGE_PAGE;
    size_t size = (size_t)((char *)sbrk(0) - start);
    if (fillers[0] && size > skipped + LARGE_HEAP &&
        madvise(start + skipped, SMALL_HEAP, MADV_HUGEPAGE) == 0) {
        madvise(start + skipped + LARGE_HEAP, size - skipped - LARGE_HEAP, MADV_HUGEPAGE);
        fillers[1] = malloc(skipped);
    }
    mallopt(M_TOP_PAD, USUAL_PAD);
}
#else
void os_tune_heap(void) {}
#endif
