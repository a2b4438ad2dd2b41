/* Between process.c and the process.c of each system, which also has the rest of process.h. */
#ifndef RWC_OS_PROCESS_SYSTEM_H
#define RWC_OS_PROCESS_SYSTEM_H

#include "os/process.h"

/* What lists of processes show. */
#define PROCESS_NAME "rwc-worker"

/* Writes an executable into a temporary folder that lasts as long as the arena's context. Returns
 * its path. */
const char *process_write_executable(Arena *arena, const char *name, Bytes executable);

/* Each system supplies these. */

Process *system_new_process(Arena *arena, Bytes executable);
/* In a child. NULL if process_start did not start it, or the parent is gone. */
Process *system_join_parent(int argc, char **argv);
/* Both move at least one byte and return how many, or 0 when the other side is gone. */
size_t system_send(Process *process, const char *data, size_t size);
size_t system_receive(Process *process, char *buffer, size_t size);
/* Whether system_receive would return at once. It may wait less long than it is asked to. */
bool system_await(Process *child, int milliseconds);

#endif
