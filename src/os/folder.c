/* Folders, by POSIX's calls. */
#include "os/folder.h"

#include "os/interrupts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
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
bool folder_make(Arena *arena, const char *path) {
    char *copy = arena_printf(arena, "%s/", path);
    for (char *slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (file_info(copy).kind != FILE_FOLDER && mkdir(copy, S_IRWXU) != 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return true;
}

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

/* No handler runs on SIGKILL, so another process removes a temporary folder: a shell that waits for
 * the end of a pipe which this process holds open. It has a session of its own, out of reach of the
 * signals that a terminal or a job runner sends to a whole group. */
typedef struct Remover {
    pid_t pid; /* 0 until it has started. */
    int pipe;
} Remover;

static void remove_folder(void *data) {
    const Remover *remover = data;
    if (remover->pid == 0)
        return;
    /* A process that was forked since may hold the pipe too, so closing it is not enough. */
    if (write(remover->pipe, "\n", 1) == 1)
        while (waitpid(remover->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    close(remover->pipe);
}

/* Returns 0 or an error number. */
static int start_remover(Remover *remover, char *folder) {
    static char shell[] = "/bin/sh";
    static char flag[] = "-c";
    static char script[] = "trap '' HUP INT TERM; read -r _; command -p rm -rf -- \"$0\"";
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int error = posix_spawn(&remover->pid, shell, &actions, &attributes,
                            (char *[]){shell, flag, script, folder, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    remover->pipe = ends[1];
    if (error) {
        remover->pid = 0;
        close(ends[1]);
    }
    return error;
}

TemporaryFolder temporary_folder_new(Arena *arena) {
    const char *parent = getenv("TMPDIR");
    char *folder = arena_printf(arena, "%s/rwc-XXXXXX", parent && *parent ? parent : "/tmp");
    Remover *remover = NEW(arena, Remover);
    Cleanup *cleanup = context_defer(arena->context, remove_folder, remover);
    if (!mkdtemp(folder))
        context_fail(arena->context, STATUS_FILE, "can't make %s: %s", folder, strerror(errno));
    int error = start_remover(remover, folder);
    if (error) {
        rmdir(folder);
        context_fail(arena->context, STATUS_FILE, "can't start /bin/sh: %s", strerror(error));
    }
    return (TemporaryFolder){folder, cleanup};
}
