#include "os/thread.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

/* What a main thread usually has. Other threads get as little as 128 KB on some systems. */
enum { STACK_SIZE = 8 << 20 };

struct Thread {
    pthread_t id;
    void (*body)(void *data);
    void *data;
};

static void *run(void *data) {
    const Thread *thread = data;
    thread->body(thread->data);
    return NULL;
}

static bool create(Thread *thread) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool is_created = pthread_create(&thread->id, &attributes, run, thread) == 0;
    pthread_attr_destroy(&attributes);
    return is_created;
}

/* A thread inherits its creator's mask. */
static bool create_deaf(Thread *thread) {
#ifdef _WIN32
    return create(thread);
#else
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV); /* So that a host's crash reporter still sees a fault. */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool is_created = create(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_created;
#endif
}

Thread *thread_start(void (*body)(void *data), void *data) {
    Thread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (Thread){.body = body, .data = data};
    if (create_deaf(thread))
        return thread;
    free(thread);
    return NULL;
}

void thread_join(Thread *thread) {
    pthread_join(thread->id, NULL);
    free(thread);
}
