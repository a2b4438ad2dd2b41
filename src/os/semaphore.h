/* A count by which one thread tells another that something is ready. */
#ifndef RWC_OS_SEMAPHORE_H
#define RWC_OS_SEMAPHORE_H

#include "base/arena.h"

typedef struct Semaphore Semaphore;

/* Starts at 0. It ends with the arena's context, which the arena must last for. */
Semaphore *semaphore_new(Arena *arena);
void semaphore_raise(Semaphore *semaphore);
/* Waits until it is above 0. What was written before it was raised can then be read. */
void semaphore_lower(Semaphore *semaphore);

#endif
