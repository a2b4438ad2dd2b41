/* Mapping files, and advice on their pages. */
#include "os/system.h"

#include <sys/mman.h>
#include <unistd.h>

#ifndef MAP_POPULATE
#define MAP_POPULATE 0
#endif

enum { USUAL_MAPPING_LIMIT = 65530 };

size_t system_page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

const char *system_map(FileHandle file, uint64_t offset, size_t size, bool populate) {
    int flags = MAP_PRIVATE | (populate ? MAP_POPULATE : 0);
    void *data = mmap(NULL, size, PROT_READ, flags, file, (off_t)offset);
    return data == MAP_FAILED ? NULL : data;
}

void system_unmap(Bytes mapped) {
    munmap((void *)mapped.data, mapped.size);
}

size_t system_mapping_limit(void) {
    size_t limit = file_read_number("/proc/sys/vm/max_map_count");
    return limit > 0 ? limit : USUAL_MAPPING_LIMIT;
}

void system_release_pages(Bytes pages) {
    madvise((void *)pages.data, pages.size, MADV_DONTNEED);
}

/* A fault may map megabytes around it, but never past the edge of a region, and advice that differs
 * from its surroundings' makes a region. */
bool system_isolate_pages(Bytes pages) {
    return madvise((void *)pages.data, pages.size, MADV_SEQUENTIAL) == 0;
}
