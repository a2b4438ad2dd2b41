/* The child that test_process.c starts. It does what each message says, and then sends it back. */
#include "os/folder.h"
#include "os/process.h"

#include <signal.h>
#include <stdlib.h>

enum { MEGABYTE = 1 << 20 };

static const char *argument(const char *request, const char *verb) {
    return strncmp(request, verb, strlen(verb)) == 0 ? request + strlen(verb) : NULL;
}

static bool send_bytes(Context *context, Process *process, Bytes bytes) {
    Text message = {.context = context};
    text_add_bytes(&message, bytes);
    return process_send(process, &message);
}

static void allocate(size_t size) {
    void *volatile block = malloc(size);
    if (!block)
        _Exit(EXIT_FAILURE);
    free(block);
}

/* The next message is its executable. It locks a folder and then reads no more. */
static void start_grandchild(Arena *arena, Process *parent, const char *folder) {
    Bytes executable;
    if (!process_receive(parent, arena, &executable))
        return;
    Process *child = process_new(arena, executable);
    process_start(child);
    send_bytes(arena->context, child, bytes_of(arena_printf(arena, "lock %s", folder)));
    send_bytes(arena->context, child, bytes_of("hang"));
    process_receive(child, arena, &(Bytes){0});
}

static void obey(Arena *arena, Process *parent, const char *request) {
    static int *volatile nowhere;
    static volatile bool forever = true;
    const char *rest = NULL;
    if (argument(request, "exit"))
        _Exit(EXIT_SUCCESS);
    if (argument(request, "crash"))
        *nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
    while (argument(request, "hang") && forever)
        continue;
    if ((rest = argument(request, "raise ")))
        raise((int)strtol(rest, NULL, 10));
    else if ((rest = argument(request, "limit ")))
        process_limit_memory(strtoul(rest, NULL, 10) * MEGABYTE);
    else if ((rest = argument(request, "allocate ")))
        allocate(strtoul(rest, NULL, 10) * MEGABYTE);
    else if ((rest = argument(request, "lock ")))
        folder_lock(arena, NEW(arena, FolderLock), rest);
    else if (argument(request, "temporary"))
        temporary_folder_new(arena);
    else if ((rest = argument(request, "grandchild ")))
        start_grandchild(arena, parent, rest);
}

static void serve(Context *context, Process *parent) {
    Arena *arena = heap_alloc(context, sizeof *arena);
    *arena = (Arena){.context = context};
    for (Bytes message; process_receive(parent, arena, &message);) {
        obey(arena, parent, arena_string(arena, message.data, message.size));
        send_bytes(context, parent, message);
    }
}

int main(int argc, char **argv) {
    return process_main(argc, argv, serve);
}
