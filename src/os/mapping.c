/* The list of mapped files, in which a fault is looked up. */
#include "os/mapping.h"

#include "os/system.h"

#include <pthread.h>

enum { FEW_MAPPINGS = 1024 };

/* No mapped byte is touched while the lock is held, so the handler may take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Mapping ring = {.previous = &ring, .next = &ring};
static size_t mapping_count;
static size_t mapping_limit; /* 0 until it is needed. */
static size_t try_count;
static pthread_once_t forks_are_watched = PTHREAD_ONCE_INIT;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void drop_lock(void) {
    pthread_mutex_unlock(&lock);
}

/* A child must not inherit a lock that another thread holds. */
static void watch_forks(void) {
    (void)pthread_atfork(take_lock, drop_lock, drop_lock);
}

bool mapping_open(Mapping *mapping, FileHandle file, uint64_t offset, size_t size, bool populate) {
    const char *data = system_map(file, offset, size, populate);
    if (!data)
        return false;
    mapping->bytes = (Bytes){data, size};
    take_lock();
    mapping->previous = &ring;
    mapping->next = ring.next;
    ring.next = ring.next->previous = mapping;
    mapping_count++;
    drop_lock();
    return true;
}

void mapping_close(Mapping *mapping) {
    if (!mapping->bytes.data)
        return;
    take_lock();
    mapping->previous->next = mapping->next;
    mapping->next->previous = mapping->previous;
    mapping_count--;
    drop_lock();
    system_unmap(mapping->bytes);
    mapping->bytes = (Bytes){0};
}

/* The other half is for the heap, libraries, and the regions that input_isolate makes. */
bool mappings_are_scarce(void) {
    take_lock();
    if (mapping_count >= FEW_MAPPINGS && mapping_limit == 0)
        mapping_limit = system_mapping_limit();
    bool are_scarce = mapping_count >= FEW_MAPPINGS && mapping_count >= mapping_limit / 2;
    drop_lock();
    return are_scarce;
}

static const Mapping *mapping_at(const void *address) {
    take_lock();
    const Mapping *mapping = ring.next;
    while (mapping != &ring &&
           (uintptr_t)address - (uintptr_t)mapping->bytes.data >= mapping->bytes.size)
        mapping = mapping->next;
    drop_lock();
    return mapping == &ring ? NULL : mapping;
}

/* A fault in a mapping comes from the library's own read of it, never from inside malloc or
 * stdio, so failing here is as safe as failing at an allocation. */
void mappings_fail_at(const void *address) {
    const Mapping *mapping = mapping_at(address);
    if (mapping)
        context_fail(mapping->context, STATUS_FILE,
                     "can't read %s: it was cut short while in use, or its disk failed",
                     mapping->label);
}

Status mappings_try(Context *context, void (*body)(void *data), void *data) {
    pthread_once(&forks_are_watched, watch_forks);
    take_lock();
    if (try_count++ == 0)
        system_catch_faults();
    drop_lock();

    Status status = system_try_with_faults(context, body, data);

    take_lock();
    if (--try_count == 0)
        system_stop_catching_faults();
    drop_lock();
    return status;
}
