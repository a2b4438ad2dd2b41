/* Temporary folders. */
#include "os/folder.h"

#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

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

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS has none. */

static bool open_pipe(int ends[2]) {
#ifdef __APPLE__
    return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
#else
    return pipe2(ends, O_CLOEXEC) == 0;
#endif
}

/* Returns 0 or an error number. */
static int start_remover(Remover *remover, char *folder) {
    static char shell[] = "/bin/sh";
    static char flag[] = "-c";
    static char script[] = "trap '' HUP INT TERM; read -r _; command -p rm -rf -- \"$0\"";
    int ends[2];
    if (!open_pipe(ends))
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
    const char *parent = os_variable(arena, "TMPDIR");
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
