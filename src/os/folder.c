/* Sorting, making and locking folders. */
#include "os/folder.h"

#include "os/interrupts.h"
#include "os/path.h"
#include "os/system.h"

#include <errno.h>
#include <stdlib.h>

/* A run holds the lock only while it changes names, but another program may hold it for good. */
enum { MAX_WAIT_MS = 120 * 1000, MAX_PAUSE_MS = 32 };

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const FolderEntry *)a)->name, ((const FolderEntry *)b)->name);
}

void folder_sort(FolderEntries *entries) {
    if (entries->count > 1)
        qsort(entries->items, entries->count, sizeof *entries->items, compare_entries);
}

bool folder_make(Arena *arena, const char *path) {
    if (file_info(path).kind == FILE_FOLDER)
        return true;
    const char *parent = path_parent(arena, path);
    return (strcmp(parent, path) == 0 || folder_make(arena, parent)) &&
           (system_make_folder(path) || errno == EEXIST);
}

bool folder_lock(Arena *arena, FolderLock *lock, const char *path) {
    lock->handle = system_open_folder(path);
    lock->is_open = lock->handle >= 0;
    int pause = 1;
    for (int waited = 0; lock->is_open && !system_try_lock(lock); waited += pause) {
        bool is_interrupted = interrupts_pending();
        if (is_interrupted || waited > MAX_WAIT_MS)
            context_fail(arena->context, STATUS_FILE, "can't write in the folder %s: %s",
                         arena_printable(arena, path),
                         is_interrupted ? "interrupted" : "another program keeps it locked");
        system_sleep(pause);
        pause += pause < MAX_PAUSE_MS;
    }
    return lock->is_open;
}

void folder_sync(const FolderLock *lock) {
    system_sync(lock->handle);
}

void folder_unlock(FolderLock *lock) {
    if (!lock->is_open)
        return;
    system_unlock(lock);
    system_close(lock->handle);
    lock->is_open = false;
}
