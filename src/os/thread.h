/* Threads. One takes no signal that is sent to the process, so it is invisible to the host. */
#ifndef RWC_OS_THREAD_H
#define RWC_OS_THREAD_H

typedef struct Thread Thread;

/* NULL if the system has no thread to give. `body` must not use another thread's Context. */
Thread *thread_start(void (*body)(void *data), void *data);
/* Waits for its end, and frees it. */
void thread_join(Thread *thread);

#endif
