/* What child processes have in common on every system. A message goes as its size and its bytes. */
#include "os/process_system.h"

#include "os/folder.h"
#include "os/os.h"
#include "os/path.h"
#include "os/system.h"

#include <errno.h>
#include <math.h>

enum { OWNER_MAY_RUN = 0700, FIRST_PART_SIZE = 32 * 1024 };

const char *process_write_executable(Arena *arena, const char *name, Bytes executable) {
    const char *path = path_join(arena, temporary_folder_new(arena).path, name);
    FileHandle file = system_create(path, OWNER_MAY_RUN);
    int64_t written = 0;
    while (file >= 0 && executable.size > 0 &&
           (written = system_write(file, executable.data, executable.size)) > 0)
        executable = (Bytes){executable.data + written, executable.size - (size_t)written};
    if (file < 0 || !system_close(file) || executable.size > 0)
        context_fail(arena->context, STATUS_FILE, "can't write %s: %s", path, strerror(errno));
    return path;
}

static void stop(void *child) {
    process_stop(child);
}

Process *process_new(Arena *arena, Bytes executable) {
    Process *child = system_new_process(arena, executable);
    context_defer(arena->context, stop, child); /* It runs before the executable is removed. */
    return child;
}

static bool send_all(Process *process, const char *data, size_t size) {
    for (size_t sent = 0; size > 0; data += sent, size -= sent)
        if ((sent = system_send(process, data, size)) == 0)
            return false;
    return true;
}

static bool receive_all(Process *process, char *buffer, size_t size) {
    for (size_t got = 0; size > 0; buffer += got, size -= got)
        if ((got = system_receive(process, buffer, size)) == 0)
            return false;
    return true;
}

/* A small message goes in one part with its size, so that the other side wakes once. */
bool process_send(Process *process, const Text *message) {
    char first[sizeof message->size + FIRST_PART_SIZE];
    size_t size = message->size < FIRST_PART_SIZE ? message->size : FIRST_PART_SIZE;
    memcpy(first, &message->size, sizeof size);
    memcpy(first + sizeof size, text_string(message), size);
    return send_all(process, first, sizeof size + size) &&
           send_all(process, text_string(message) + size, message->size - size);
}

bool process_receive(Process *process, Arena *arena, Bytes *message) {
    size_t size = 0;
    if (!receive_all(process, (char *)&size, sizeof size))
        return false;
    char *data = arena_alloc(arena, size, 1);
    *message = (Bytes){data, size};
    return receive_all(process, data, size);
}

bool process_wait(Process *child, uint64_t seconds) {
    double deadline = seconds ? os_seconds() + (double)seconds : INFINITY;
    for (double left = 1; left > 0;) {
        left = fmax(deadline - os_seconds(), 0);
        if (system_await(child, (int)fmin(ceil(left * 1000), INT32_MAX)))
            return true;
    }
    return false;
}

typedef struct ChildCall {
    void (*body)(Context *context, Process *parent);
    Context *context;
    Process *parent;
} ChildCall;

static void call_body(void *data) {
    const ChildCall *call = data;
    call->body(call->context, call->parent);
}

int process_main(int argc, char **argv, void (*body)(Context *context, Process *parent)) {
    ChildCall call = {body, .parent = system_join_parent(argc, argv)};
    if (!call.parent)
        return STATUS_USAGE;
    call.context = context_new(NULL);
    Status status = call.context ? context_try(call.context, call_body, &call) : STATUS_MEMORY;
    context_free(call.context);
    return (int)status;
}
