/* A child is forked, since the library has no executable of its own to start. */
#include "os/process.h"

#include "os/file.h"
#include "os/mapping.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_SOCKET = STDERR_FILENO + 1 };

typedef struct Child {
    Context *context;
    Process parent;
    ProcessMain body;
    void *data;
} Child;

/* As after exec, a signal that was ignored stays so. The child waits for children of its own. */
static void reset_signals(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 &&
            (action.sa_handler != SIG_IGN || number == SIGCHLD))
            signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
}

/* A copy of the host's pipe, socket or lock would keep that open after the host has closed it. */
static void close_from(int first) {
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor-- > first;)
        close((int)descriptor);
}

/* The newest exit handler runs first, so a call of exit never reaches the host's. */
static void exit_at_once(void) {
    _exit(STATUS_FILE);
}

static void call_body(void *data) {
    Child *child = data;
    child->body(child->context, &child->parent, child->data);
}

static _Noreturn void run_child(Child child) {
    /* A child that is busy would not notice that its parent was killed. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != child.parent.id || dup2(child.parent.socket, CHILD_SOCKET) < 0 ||
        atexit(exit_at_once) != 0)
        _exit(STATUS_FILE);
    child.parent.socket = CHILD_SOCKET;
    fcntl(CHILD_SOCKET, F_SETFD, FD_CLOEXEC);
    close_from(CHILD_SOCKET + 1);
    reset_signals();
    mappings_forget();
    /* The parent's context is never freed here: its cleanups are the parent's to run. */
    child.context = context_new(NULL);
    Status status = child.context ? mappings_try(child.context, call_body, &child) : STATUS_MEMORY;
    context_free(child.context);
    _exit((int)status);
}

/* The child starts with every signal blocked, so no handler of the host's can run there. */
static pid_t fork_without_signals(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t id = fork();
    if (id != 0)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return id;
}

Process process_start(Context *context, ProcessMain body, void *data) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        context_fail(context, STATUS_FILE, "can't start a process: %s", strerror(errno));
    Process parent = {getpid(), ends[1]};
    pid_t id = fork_without_signals();
    int cause = errno;
    close(ends[id == 0 ? 0 : 1]);
    if (id == 0)
        run_child((Child){NULL, parent, body, data});
    if (id > 0)
        return (Process){id, ends[0]};
    close(ends[0]);
    context_fail(context, STATUS_FILE, "can't start a process: %s", strerror(cause));
}

const char *process_stop(Process *child) {
    int status = 0;
    /* If the host reaps every child, the id of one that has ended may be another process's. */
    if (child->id != 0 && waitpid(child->id, &status, WNOHANG) == 0) {
        kill(child->id, SIGKILL); /* One that is already dying keeps its own cause of death. */
        TEMP_FAILURE_RETRY(waitpid(child->id, &status, 0));
    }
    if (child->id != 0)
        close(child->socket);
    *child = (Process){0};
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
        return NULL;
    return WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited";
}

static bool transfer(int socket, char *data, size_t size, bool sending) {
    while (size > 0) {
        ssize_t done =
            sending ? send(socket, data, size, MSG_NOSIGNAL) : recv(socket, data, size, 0);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return false;
        data += done;
        size -= (size_t)done;
    }
    return true;
}

bool process_send(const Process *process, const Text *message) {
    size_t size = message->size;
    /* One call where it can be, so that the other side wakes once. */
    struct iovec parts[] = {{&size, sizeof size}, {message->data, size}};
    ssize_t sent =
        sendmsg(process->socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
    size_t done = sent > 0 ? (size_t)sent : 0;
    size_t head = done < sizeof size ? done : sizeof size;
    size_t body = done - head;
    return transfer(process->socket, (char *)&size + head, sizeof size - head, true) &&
           transfer(process->socket, (char *)text_string(message) + body, size - body, true);
}

bool process_receive(const Process *process, Arena *arena, Bytes *message) {
    size_t size = 0;
    if (!transfer(process->socket, (char *)&size, sizeof size, false))
        return false;
    char *data = arena_alloc(arena, size, 1);
    *message = (Bytes){data, size};
    return transfer(process->socket, data, size, false);
}

size_t process_wait(const Process *children, size_t count, uint64_t seconds) {
    struct pollfd sockets[PROCESS_WAIT_LIMIT];
    for (size_t i = 0; i < count; i++)
        sockets[i] = (struct pollfd){children[i].id ? children[i].socket : -1, POLLIN, 0};
    double deadline = seconds ? os_seconds() + (double)seconds : INFINITY;
    for (double left = 1; left > 0;) {
        left = fmax(deadline - os_seconds(), 0);
        int ready = poll(sockets, count, (int)fmin(ceil(left * 1000), INT32_MAX));
        for (size_t i = 0; ready > 0 && i < count; i++)
            if (sockets[i].revents)
                return i;
    }
    return count;
}

void process_silence(void) {
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    if (nowhere > STDERR_FILENO)
        close(nowhere);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

/* The limit is on address space, of which a sanitizer has taken a vast amount already. */
void process_limit_memory(uint64_t bytes) {
    static struct rlimit initial;
    if (initial.rlim_cur == 0)
        getrlimit(RLIMIT_AS, &initial);
    struct rlimit limit = initial;
    rlim_t used = file_read_number("/proc/self/statm") * (uint64_t)sysconf(_SC_PAGESIZE);
    if (bytes > 0 && used > 0 && used + bytes < limit.rlim_cur)
        limit.rlim_cur = used + bytes;
    setrlimit(RLIMIT_AS, &limit);
}
