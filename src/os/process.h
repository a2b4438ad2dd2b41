/* Child processes that exchange messages with their parent.
 *
 * The parent may be any host of the library, with threads. Starting a child changes nothing in it.
 * The child runs none of its signal or exit handlers, flushes none of its streams, and keeps none
 * of its open files but the standard three. */
#ifndef RWC_OS_PROCESS_H
#define RWC_OS_PROCESS_H

#include "base/arena.h"
#include "base/text.h"

/* The other side: a child, or the parent of this process. All zeroes is a child that is stopped. */
typedef struct Process {
    int id;
    int socket;
} Process;

typedef void (*ProcessMain)(Context *context, Process *parent, void *data);

/* The child runs `body` on a copy of this process's memory, with a context of its own, and exits.
 * It is killed if the calling thread ends first. */
Process process_start(Context *context, ProcessMain body, void *data);
/* Kills a child unless it is stopped, and returns how it ended, as in "Segmentation fault"; or
 * NULL if by the user's interrupt. */
const char *process_stop(Process *child);

/* Both return false when the other side is gone. A received message is aligned to 8 bytes. */
bool process_send(const Process *process, const Text *message);
bool process_receive(const Process *process, Arena *arena, Bytes *message);

enum { PROCESS_WAIT_LIMIT = 64 };
/* Waits for one of at most PROCESS_WAIT_LIMIT children to send a message or end, and returns its
 * index. Returns `count` after `seconds`, unless that is 0. Stopped children are skipped. */
size_t process_wait(const Process *children, size_t count, uint64_t seconds);

/* For a child: discards what it prints, and leaves no core file if it crashes. */
void process_silence(void);
/* For a child: allows `bytes` more memory than it has now. 0 lifts that limit. */
void process_limit_memory(uint64_t bytes);

#endif
