/* The list of mapped files, and the handler that looks a fault up in it. */
#include "os/mapping.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { FEW_MAPPINGS = 1024, USUAL_LIMIT = 65530, WINDOW_SIZE = 64 * 1024 * 1024 };

/* No mapped byte is touched while the lock is held, so the handler may take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Mapping ring = {.previous = &ring, .next = &ring};
static size_t mapping_count;
static size_t mapping_limit; /* 0 until it is needed. */
static size_t try_count;
static struct sigaction earlier;
static bool is_displaced; /* A handler that was set over on_fault may pass signals back to it. */
static pthread_once_t forks_are_watched = PTHREAD_ONCE_INIT;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void drop_lock(void) {
    pthread_mutex_unlock(&lock);
}

/* A child must not inherit a lock that another thread holds. */
static void watch_forks(void) {
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

bool mapping_open(Mapping *mapping, FileHandle file, uint64_t offset, size_t size, bool populate) {
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE | (populate ? MAP_POPULATE : 0), file,
                      (off_t)offset);
    if (data == MAP_FAILED)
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
    munmap((void *)mapping->bytes.data, mapping->bytes.size);
    mapping->bytes = (Bytes){0};
}

/* The other half is for the heap, libraries, and the regions that input_isolate makes. */
bool mappings_are_scarce(void) {
    take_lock();
    if (mapping_count >= FEW_MAPPINGS && mapping_limit == 0) {
        size_t limit = file_read_number("/proc/sys/vm/max_map_count");
        mapping_limit = limit > 0 ? limit : USUAL_LIMIT;
    }
    bool are_scarce = mapping_count >= FEW_MAPPINGS && mapping_count >= mapping_limit / 2;
    drop_lock();
    return are_scarce;
}

typedef struct Spill {
    FILE *file;
    uint64_t size; /* A whole number of pages. */
    Bytes room;    /* What is left of the latest window, which maps the file from `size` on. */
} Spill;

static void close_file(void *data) {
    const Spill *spill = data;
    if (spill->file)
        fclose(spill->file);
}

static void close_window(void *window) {
    mapping_close(window);
}

static bool open_window(Arena *arena, Spill *spill, size_t size) {
    Mapping *window = NEW(arena, Mapping);
    *window = (Mapping){.context = arena->context, .label = "a temporary file"};
    context_defer(window->context, close_window, window);
    bool opened = mapping_open(window, fileno(spill->file), spill->size, size, false);
    spill->room = window->bytes;
    return opened;
}

static bool append(const Spill *spill, FileHandle file, size_t size) {
    if (lseek(fileno(spill->file), (off_t)spill->size, SEEK_SET) < 0)
        return false;
    for (off_t done = 0; (size_t)done < size;) {
        ssize_t sent = sendfile(fileno(spill->file), file, &done, size - (size_t)done);
        if (sent == 0)
            errno = ENODATA;
        if (sent <= 0 && errno != EINTR)
            return false;
    }
    return true;
}

Bytes spill_add(Arena *arena, Spill **shared, FileHandle file, size_t size) {
    if (!*shared) {
        *shared = NEW(arena, Spill);
        context_defer(arena->context, close_file, *shared);
        (*shared)->file = tmpfile();
    }
    Spill *spill = *shared;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t taken = (size + page - 1) / page * page;
    size_t window = taken > WINDOW_SIZE ? taken : WINDOW_SIZE;
    if (!spill->file || (taken > spill->room.size && !open_window(arena, spill, window)) ||
        !append(spill, file, size))
        return (Bytes){0};
    Bytes copy = {spill->room.data, size};
    spill->room = (Bytes){copy.data + taken, spill->room.size - taken};
    spill->size += taken;
    return copy;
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

/* Does what the system would have done. It restores the mask when on_fault returns. */
static void pass_on(int number, siginfo_t *info, void *state) {
    if (earlier.sa_handler == SIG_IGN && info->si_code <= 0)
        return;
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN ||
        (earlier.sa_flags & SA_RESETHAND))
        signal(number, SIG_DFL);
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
        raise(number);
        return;
    }
    sigset_t mask = earlier.sa_mask;
    if (!(earlier.sa_flags & SA_NODEFER))
        sigaddset(&mask, number);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    if (earlier.sa_flags & SA_SIGINFO)
        earlier.sa_sigaction(number, info, state);
    else
        earlier.sa_handler(number);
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

static void set_handler(void) {
    /* The handler leaves by a jump, which would not unblock the signal. */
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART};
    struct sigaction now;
    sigaction(SIGBUS, NULL, &now);
    bool passes_nothing_back = now.sa_handler == SIG_DFL || now.sa_handler == SIG_IGN ||
                               now.sa_handler == earlier.sa_handler;
    if (now.sa_sigaction == on_fault || (is_displaced && !passes_nothing_back))
        return;
    earlier = now;
    sigaction(SIGBUS, &action, NULL);
}

/* A handler that the host has set meanwhile stays. */
static void restore_handler(void) {
    struct sigaction now;
    sigaction(SIGBUS, NULL, &now);
    is_displaced = now.sa_sigaction != on_fault;
    if (!is_displaced)
        sigaction(SIGBUS, &earlier, NULL);
}

void mappings_forget(void) {
    ring.previous = ring.next = &ring;
    try_count = 0;
    is_displaced = false;
}

Status mappings_try(Context *context, void (*body)(void *data), void *data) {
    pthread_once(&forks_are_watched, watch_forks);
    take_lock();
    if (try_count++ == 0)
        set_handler();
    drop_lock();

    /* A fault kills a thread that blocks its signal, as workers often do. */
    sigset_t bus;
    sigset_t before;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus, &before);
    Status status = context_try(context, body, data);
    if (sigismember(&before, SIGBUS))
        pthread_sigmask(SIG_BLOCK, &bus, NULL);

    take_lock();
    if (--try_count == 0)
        restore_handler();
    drop_lock();
    return status;
}
