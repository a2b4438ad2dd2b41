/* Child processes that exchange messages with their parent.
 *
 * The parent may be any host of the library, with threads, so there is no file that it could count
 * on to start: it gives the bytes of an executable instead. Starting a child changes nothing in the
 * parent. The child has its environment and its current folder, and none of its open files. What
 * the child prints is discarded. */
#ifndef RWC_OS_PROCESS_H
#define RWC_OS_PROCESS_H

#include "base/arena.h"
#include "base/text.h"

/* The other side: a child, or the parent of this process. */
typedef struct Process Process;

/* A child that is stopped. It stops again with the arena's context, which the arena must last for.
 * The executable's main calls process_main. */
Process *process_new(Arena *arena, Bytes executable);
/* Starts a child that is stopped. It is killed if this process ends first, and may be if the
 * calling thread does. */
void process_start(Process *child);
bool process_is_stopped(const Process *child);
/* Kills a child unless it is stopped, and returns how it ended, as in "Segmentation fault"; or
 * NULL if by the user's interrupt. */
const char *process_stop(Process *child);

/* Both return false when the other side is gone. A received message is aligned to 8 bytes. */
bool process_send(Process *process, const Text *message);
bool process_receive(Process *process, Arena *arena, Bytes *message);
/* Waits for a child to send a message or end. Returns false after `seconds`, unless that is 0. */
bool process_wait(Process *child, uint64_t seconds);

/* For a child: runs `body`, and returns the exit status. A crash leaves no core file and opens no
 * window. */
int process_main(int argc, char **argv, void (*body)(Context *context, Process *parent));
/* For a child: allows `bytes` more memory than it has now. 0 lifts that limit. */
void process_limit_memory(uint64_t bytes);

#endif
