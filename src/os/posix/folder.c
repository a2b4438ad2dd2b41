/* Listing, making and locking folders. */
#include "os/folder.h"

#include "os/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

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

bool system_make_folder(const char *path) {
    return mkdir(path, S_IRWXU) == 0;
}

FileHandle system_open_folder(const char *path) {
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* The folder itself is locked, so a kill leaves no lock file behind. */
bool system_try_lock(FolderLock *lock) {
    return flock(lock->handle, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* Closing is not enough if another thread has forked. */
void system_unlock(FolderLock *lock) {
    flock(lock->handle, LOCK_UN);
}
