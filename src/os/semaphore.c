/* Semaphores, from a lock and a condition, since macOS has no sem_init. */
#include "os/semaphore.h"

#include <pthread.h>

struct Semaphore {
    pthread_mutex_t lock;
    pthread_cond_t raised;
    size_t count;
};

static void destroy(void *data) {
    Semaphore *semaphore = data;
    pthread_cond_destroy(&semaphore->raised);
    pthread_mutex_destroy(&semaphore->lock);
}

Semaphore *semaphore_new(Arena *arena) {
    Semaphore *semaphore = NEW(arena, Semaphore);
    *semaphore = (Semaphore){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
    context_defer(arena->context, destroy, semaphore);
    return semaphore;
}

void semaphore_raise(Semaphore *semaphore) {
    pthread_mutex_lock(&semaphore->lock);
    semaphore->count++;
    pthread_cond_signal(&semaphore->raised);
    pthread_mutex_unlock(&semaphore->lock);
}

void semaphore_lower(Semaphore *semaphore) {
    pthread_mutex_lock(&semaphore->lock);
    while (semaphore->count == 0)
        pthread_cond_wait(&semaphore->raised, &semaphore->lock);
    semaphore->count--;
    pthread_mutex_unlock(&semaphore->lock);
}
