/* Child processes, by posix_spawn. Messages go through a pair of sockets. */
#include "os/process_system.h"

#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/memfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#else
#include "os/thread.h"
#endif
#ifdef __APPLE__
#include <crt_externs.h>
#include <mach/mach.h>
#define environ (*_NSGetEnviron())
#endif

/* The descriptors that a child starts with, after the standard three. */
enum { CHILD_SOCKET = STDERR_FILENO + 1, CHILD_EXECUTABLE, FIRST_UNRESERVED };
enum { BUSY_TRIES = 100, BUSY_PAUSE_MS = 10 };

struct Process {
    Context *context;
    const char *path; /* Of the executable, as the child sees it. */
    int memory_file;  /* The executable, or negative if that is on the disk. */
    pid_t id;         /* 0 while it is stopped. */
    int socket;
};

/* Moves a descriptor to where the child's own can't overwrite it. Accepts a negative one. */
static int move_aside(int descriptor) {
    if (descriptor < 0)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, FIRST_UNRESERVED);
    close(descriptor);
    return moved;
}

#ifdef __linux__
static void close_memory_file(void *data) {
    const Process *child = data;
    if (child->memory_file >= 0)
        close(child->memory_file);
}

/* A file in memory needs no folder that may be both written and run from. The system may forbid
 * running it, though, or have no /proc to name it by. */
static void keep_in_memory(Arena *arena, Process *child, Bytes executable) {
    const unsigned may_run = 0x10; /* MFD_EXEC, which Linux refuses before 6.3. */
    context_defer(arena->context, close_memory_file, child);
    long file = syscall(SYS_memfd_create, PROCESS_NAME, MFD_CLOEXEC | may_run);
    if (file < 0 && errno == EINVAL)
        file = syscall(SYS_memfd_create, PROCESS_NAME, MFD_CLOEXEC);
    child->memory_file = move_aside((int)file);
    if (access(arena_printf(arena, "/proc/self/fd/%d", child->memory_file), X_OK) == 0 &&
        write(child->memory_file, executable.data, executable.size) == (ssize_t)executable.size)
        child->path = arena_printf(arena, "/proc/self/fd/%d", CHILD_EXECUTABLE);
}
#endif

Process *system_new_process(Arena *arena, Bytes executable) {
    Process *child = NEW(arena, Process);
    *child = (Process){.context = arena->context, .memory_file = -1};
#ifdef __linux__
    keep_in_memory(arena, child, executable);
#endif
    if (!child->path)
        child->path = process_write_executable(arena, PROCESS_NAME, executable);
    return child;
}

/* A write to either end raises no SIGPIPE: by an option here, or else by a flag of each send. */
static bool open_sockets(int ends[2]) {
    int type = SOCK_STREAM;
#ifdef SOCK_CLOEXEC
    type |= SOCK_CLOEXEC;
#endif
    if (socketpair(AF_UNIX, type, 0, ends) != 0)
        return false;
    for (int i = 0; i < 2; i++) {
#ifdef SO_NOSIGPIPE
        setsockopt(ends[i], SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
#endif
        ends[i] = move_aside(ends[i]);
    }
    if ((ends[0] < 0) != (ends[1] < 0))
        close(ends[ends[0] < 0]);
    return ends[0] >= 0 && ends[1] >= 0;
}

/* These three return 0 or an error number. */

static int choose_files(posix_spawn_file_actions_t *actions, const Process *child, int socket) {
    int error = posix_spawn_file_actions_adddup2(actions, socket, CHILD_SOCKET);
    if (!error && child->memory_file >= 0)
        error = posix_spawn_file_actions_adddup2(actions, child->memory_file, CHILD_EXECUTABLE);
    for (int standard = 0; !error && standard < CHILD_SOCKET; standard++)
        error = posix_spawn_file_actions_addopen(actions, standard, "/dev/null", O_RDWR, 0);
    return error;
}

/* A signal that the host ignores stays so, as under nohup; but the child waits for children. */
static int choose_signals(posix_spawnattr_t *attributes) {
    short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
#ifdef POSIX_SPAWN_CLOEXEC_DEFAULT
    flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#endif
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigaddset(&signals, SIGCHLD);
    posix_spawnattr_setsigdefault(attributes, &signals);
    return posix_spawnattr_setflags(attributes, flags);
}

static int spawn(const Process *child, int socket, pid_t *id) {
    char name[] = PROCESS_NAME;
    char parent[32];
    snprintf(parent, sizeof parent, "%ld", (long)getpid());
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int error = choose_files(&actions, child, socket);
    error = error ? error : choose_signals(&attributes);
    if (!error)
        error = posix_spawn(id, child->path, &actions, &attributes, (char *[]){name, parent, NULL},
                            environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

void process_start(Process *child) {
    int ends[2];
    if (!open_sockets(ends))
        context_fail(child->context, STATUS_FILE, "can't start a process: %s", strerror(errno));
    pid_t id = 0;
    int error = spawn(child, ends[1], &id);
    /* Another thread's child, made while the file was being written, holds it until its exec. */
    for (int tries = 1; error == ETXTBSY && tries < BUSY_TRIES; tries++) {
        system_sleep(BUSY_PAUSE_MS);
        error = spawn(child, ends[1], &id);
    }
    close(ends[1]);
    if (error) {
        close(ends[0]);
        context_fail(child->context, STATUS_FILE, "can't start a process: %s%s", strerror(error),
                     error == EACCES ? "\n  help: set TMPDIR to a folder where programs may run"
                                     : "");
    }
    child->id = id;
    child->socket = ends[0];
}

bool process_is_stopped(const Process *child) {
    return child->id == 0;
}

const char *process_stop(Process *child) {
    int status = 0;
    /* If the host reaps every child, the id of one that has ended may be another process's. */
    if (child->id != 0 && waitpid(child->id, &status, WNOHANG) == 0) {
        kill(child->id, SIGKILL); /* One that is already dying keeps its own cause of death. */
        while (waitpid(child->id, &status, 0) < 0 && errno == EINTR)
            continue;
    }
    if (child->id != 0)
        close(child->socket);
    child->id = 0;
    child->socket = -1;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
        return NULL;
    return WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited";
}

/* macOS refuses to move more at once. */
static size_t one_transfer(size_t size) {
    return size < INT32_MAX ? size : INT32_MAX;
}

size_t system_send(Process *process, const char *data, size_t size) {
#ifdef SO_NOSIGPIPE
    const int flags = 0;
#else
    const int flags = MSG_NOSIGNAL;
#endif
    ssize_t sent;
    while ((sent = send(process->socket, data, one_transfer(size), flags)) < 0 && errno == EINTR)
        continue;
    return sent > 0 ? (size_t)sent : 0;
}

size_t system_receive(Process *process, char *buffer, size_t size) {
    int64_t got = system_read(process->socket, buffer, one_transfer(size));
    return got > 0 ? (size_t)got : 0;
}

bool system_await(Process *child, int milliseconds) {
    return poll(&(struct pollfd){.fd = child->socket, .events = POLLIN}, 1, milliseconds) > 0;
}

/* A copy of the host's pipe, socket or lock would keep that open after the host has closed it. */
static void close_inherited(void) {
#ifdef SYS_close_range
    if (syscall(SYS_close_range, CHILD_EXECUTABLE, ~0U, 0) == 0)
        return;
#endif
#ifndef POSIX_SPAWN_CLOEXEC_DEFAULT
    for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor-- > CHILD_EXECUTABLE;)
        close((int)descriptor);
#endif
}

/* A child that is busy would not notice that its parent was killed. */
#ifdef __linux__
static bool end_with(const Process *parent) {
    prctl(PR_SET_NAME, PROCESS_NAME);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return getppid() == parent->id;
}
#else
static void watch_parent(void *data) {
    enum { PAUSE_MS = 100 };
    const Process *parent = data;
    while (getppid() == parent->id)
        system_sleep(PAUSE_MS);
    _exit(STATUS_FILE);
}

static bool end_with(Process *parent) {
    return thread_start(watch_parent, parent) != NULL;
}
#endif

Process *system_join_parent(int argc, char **argv) {
    static Process parent = {.socket = CHILD_SOCKET};
    if (argc != 2 || fcntl(CHILD_SOCKET, F_SETFD, FD_CLOEXEC) != 0)
        return NULL;
    parent.id = (pid_t)strtol(argv[1], NULL, 10);
    close_inherited();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    return end_with(&parent) ? &parent : NULL;
}

/* 0 if it is not known. */
static uint64_t address_space_used(void) {
#ifdef __APPLE__
    struct mach_task_basic_info info = {0};
    mach_msg_type_number_t count = MACH_TASK_BASIC_INFO_COUNT;
    task_info(mach_task_self(), MACH_TASK_BASIC_INFO, (task_info_t)&info, &count);
    return info.virtual_size;
#else
    return file_read_number("/proc/self/statm") * (uint64_t)sysconf(_SC_PAGESIZE);
#endif
}

/* The limit is on address space, of which a sanitizer has taken a vast amount already. */
void process_limit_memory(uint64_t bytes) {
    static struct rlimit initial;
    if (initial.rlim_cur == 0)
        getrlimit(RLIMIT_AS, &initial);
    struct rlimit limit = initial;
    rlim_t used = address_space_used();
    if (bytes > 0 && used > 0 && used + bytes < limit.rlim_cur)
        limit.rlim_cur = used + bytes;
    setrlimit(RLIMIT_AS, &limit);
}
