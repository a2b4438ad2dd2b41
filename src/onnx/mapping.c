/* The list of mapped files, and the handler that looks a fault up in it. */
#include "onnx/mapping.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { FEW_MAPPINGS = 1024, USUAL_LIMIT = 65530 };

/* No mapped byte is touched while the lock is held, so the handler may take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Mapping ring = {.previous = &ring, .next = &ring};
static size_t mapping_count;
static size_t mapping_limit; /* 0 until it is needed. */
static size_t try_count;
static struct sigaction earlier;

bool mapping_open(Mapping *mapping, int descriptor, uint64_t offset, size_t size, bool populate) {
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE | (populate ? MAP_POPULATE : 0),
                      descriptor, (off_t)offset);
    if (data == MAP_FAILED)
        return false;
    mapping->bytes = (Bytes){data, size};
    pthread_mutex_lock(&lock);
    mapping->previous = &ring;
    mapping->next = ring.next;
    ring.next = ring.next->previous = mapping;
    mapping_count++;
    pthread_mutex_unlock(&lock);
    return true;
}

void mapping_close(Mapping *mapping) {
    if (!mapping->bytes.data)
        return;
    pthread_mutex_lock(&lock);
    mapping->previous->next = mapping->next;
    mapping->next->previous = mapping->previous;
    mapping_count--;
    pthread_mutex_unlock(&lock);
    munmap((void *)mapping->bytes.data, mapping->bytes.size);
    mapping->bytes = (Bytes){0};
}

static size_t read_limit(void) {
    char digits[24];
    FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
    size_t limit = file && fgets(digits, sizeof digits, file) ? strtoul(digits, NULL, 10) : 0;
    if (file)
        fclose(file);
    return limit > 0 ? limit : USUAL_LIMIT;
}

/* The other half is for the heap, libraries, and the regions that input_set_apart makes. */
bool mappings_are_scarce(void) {
    pthread_mutex_lock(&lock);
    if (mapping_count >= FEW_MAPPINGS && mapping_limit == 0)
        mapping_limit = read_limit();
    bool are_scarce = mapping_count >= FEW_MAPPINGS && mapping_count >= mapping_limit / 2;
    pthread_mutex_unlock(&lock);
    return are_scarce;
}

static const Mapping *mapping_at(const void *address) {
    pthread_mutex_lock(&lock);
    const Mapping *mapping = ring.next;
    while (mapping != &ring &&
           (uintptr_t)address - (uintptr_t)mapping->bytes.data >= mapping->bytes.size)
        mapping = mapping->next;
    pthread_mutex_unlock(&lock);
    return mapping == &ring ? NULL : mapping;
}

static void pass_on(int number, siginfo_t *info, void *state) {
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
        sigaction(number, &earlier, NULL);
        raise(number);
    } else if (earlier.sa_flags & SA_SIGINFO) {
        earlier.sa_sigaction(number, info, state);
    } else {
        earlier.sa_handler(number);
    }
}

/* A fault in a mapping comes from the library's own read of it, never from inside malloc or
 * stdio, so failing here is as safe as failing at an allocation. */
static void on_fault(int number, siginfo_t *info, void *state) {
    const Mapping *mapping = info->si_code == BUS_ADRERR ? mapping_at(info->si_addr) : NULL;
    if (mapping)
        context_fail(mapping->context, STATUS_FILE,
                     "can't read %s: it was cut short while in use, or its disk failed",
                     mapping->label);
    pass_on(number, info, state);
}

Status mappings_try(Context *context, void (*body)(void *data), void *data) {
    /* The handler leaves by a jump, which would not unblock the signal. */
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    pthread_mutex_lock(&lock);
    if (try_count++ == 0)
        sigaction(SIGBUS, &action, &earlier);
    pthread_mutex_unlock(&lock);

    Status status = context_try(context, body, data);

    pthread_mutex_lock(&lock);
    /* A handler that another thread has set meanwhile stays. */
    if (--try_count == 0 && sigaction(SIGBUS, NULL, &action) == 0 &&
        action.sa_sigaction == on_fault)
        sigaction(SIGBUS, &earlier, NULL);
    pthread_mutex_unlock(&lock);
    return status;
}
