/* Listing and locking folders. */
#include "os/folder.h"

#include "os/interrupts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

/* A run holds the lock only while it changes names, but another program may hold it for good. */
enum { MAX_WAIT_MS = 120 * 1000, MAX_PAUSE_MS = 32 };

static void close_folder(void *data) {
    DIR **folder = data;
    if (*folder)
        closedir(*folder);
}

FolderStatus folder_list(Arena *arena, const char *path, FolderEntries *entries) {
    DIR **folder = heap_zeroed(arena->context, 1, sizeof *folder);
    Cleanup *cleanup = context_defer(arena->context, close_folder, (void *)folder);
    *folder = opendir(path);
    while (*folder) {
        errno = 0;
        const struct dirent *entry = readdir(*folder);
        if (!entry)
            break;
        FileKind kind = entry->d_type == DT_REG   ? FILE_REGULAR
                        : entry->d_type == DT_DIR ? FILE_FOLDER
                                                  : FILE_OTHER;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            ARENA_PUSH(arena, entries, (FolderEntry){arena_strdup(arena, entry->d_name), kind});
    }
    int cause = errno;
    FolderStatus status = !*folder ? FOLDER_NOT_OPENED : cause ? FOLDER_READ_FAILED : FOLDER_LISTED;
    context_release(arena->context, cleanup);
    heap_free(arena->context, (void *)folder);
    errno = cause;
    return status;
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const FolderEntry *)a)->name, ((const FolderEntry *)b)->name);
}

void folder_sort(FolderEntries *entries) {
    if (entries->count > 1)
        qsort(entries->items, entries->count, sizeof *entries->items, compare_entries);
}

/* The folder itself is locked, so a kill leaves no lock file behind. A file system that has no
 * locks gives another error, and is written without one. */
bool folder_lock(Arena *arena, FolderLock *lock, const char *path) {
    lock->handle = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    lock->is_open = lock->handle >= 0;
    int pause = 1;
    for (int waited = 0;
         lock->is_open && flock(lock->handle, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         waited += pause) {
        bool is_interrupted = interrupts_pending();
        if (is_interrupted || waited > MAX_WAIT_MS)
            context_fail(arena->context, STATUS_FILE, "can't write in the folder %s: %s",
                         arena_printable(arena, path),
                         is_interrupted ? "interrupted" : "another program keeps it locked");
        poll(NULL, 0, pause);
        pause += pause < MAX_PAUSE_MS;
    }
    return lock->is_open;
}

void folder_sync(const FolderLock *lock) {
    fsync(lock->handle);
}

void folder_unlock(FolderLock *lock) {
    if (!lock->is_open)
        return;
    /* Closing is not enough if another thread has forked. */
    flock(lock->handle, LOCK_UN);
    close(lock->handle);
    lock->is_open = false;
}
