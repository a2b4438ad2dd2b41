#include "os/spool.h"

#include "os/os.h"
#include "os/system.h"
#include "os/thread.h"

#include <errno.h>
#include <pthread.h>

enum {
    BLOCK_COUNT = 4,
    /* A shorter file is written before a thread has earned its start. */
    BLOCKS_BEFORE_THREAD = 8,
};

typedef enum BlockState { BLOCK_FREE, BLOCK_QUEUED, BLOCK_TAKEN } BlockState;

struct Spool {
    Context *context;
    FileHandle output;
    bool is_stream;
    size_t submitted;
    size_t filling; /* The caller's block, which counts as taken. */
    Thread *thread;
    char *more_bytes; /* For all but the first block. */
    SpoolBlock blocks[BLOCK_COUNT];

    pthread_mutex_t lock; /* For the rest. */
    pthread_cond_t changed;
    BlockState states[BLOCK_COUNT];
    int failure;
    bool is_ending;

    char first_bytes[];
};

static int read_part(const SpoolRead *read, char *to) {
    for (size_t done = 0; done < read->size;) {
        int64_t got = system_read_at(read->file, to + done, read->size - done, read->offset + done);
        if (got <= 0)
            return got < 0 ? errno : SPOOL_INPUT_SHRANK;
        done += (size_t)got;
    }
    return 0;
}

static int write_block(const Spool *spool, const SpoolBlock *block) {
    for (size_t i = 0; i < block->read_count; i++) {
        int failure = read_part(&block->reads[i], block->bytes + block->reads[i].place);
        if (failure)
            return failure;
    }
    for (size_t done = 0; done < block->size;) {
        const char *rest = block->bytes + done;
        size_t size = block->size - done;
        int64_t written = spool->is_stream
                              ? system_write(spool->output, rest, size)
                              : system_write_at(spool->output, rest, size, block->offset + done);
        if (written < 0)
            return errno;
        done += (size_t)written;
    }
    return 0;
}

/* The functions from here to `help` are called with the lock held. */

/* The earliest block in that state, or BLOCK_COUNT. */
static size_t find_block(const Spool *spool, BlockState state) {
    size_t found = BLOCK_COUNT;
    for (size_t i = 0; i < (spool->thread ? BLOCK_COUNT : 1); i++)
        if (spool->states[i] == state &&
            (found == BLOCK_COUNT || spool->blocks[i].offset < spool->blocks[found].offset))
            found = i;
    return found;
}

/* Returns false if none is queued. */
static bool write_one(Spool *spool) {
    size_t index = find_block(spool, BLOCK_QUEUED);
    if (index == BLOCK_COUNT)
        return false;
    spool->states[index] = BLOCK_TAKEN;
    int failure = spool->failure;
    pthread_mutex_unlock(&spool->lock);
    failure = failure ? failure : write_block(spool, &spool->blocks[index]);
    pthread_mutex_lock(&spool->lock);
    spool->failure = spool->failure ? spool->failure : failure;
    spool->states[index] = BLOCK_FREE;
    pthread_cond_broadcast(&spool->changed);
    return true;
}

static bool is_written(const Spool *spool) {
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        if (i != spool->filling && spool->states[i] != BLOCK_FREE)
            return false;
    return true;
}

static void work_or_wait(Spool *spool) {
    if (!write_one(spool))
        pthread_cond_wait(&spool->changed, &spool->lock);
}

static void help(void *data) {
    Spool *spool = data;
    pthread_mutex_lock(&spool->lock);
    while (!spool->is_ending)
        work_or_wait(spool);
    pthread_mutex_unlock(&spool->lock);
}

static void start_thread(Spool *spool) {
    spool->more_bytes = heap_alloc(spool->context, (size_t)(BLOCK_COUNT - 1) * SPOOL_BLOCK_SIZE);
    for (size_t i = 1; i < BLOCK_COUNT; i++)
        spool->blocks[i].bytes = spool->more_bytes + (i - 1) * SPOOL_BLOCK_SIZE;
    pthread_mutex_lock(&spool->lock);
    spool->thread = thread_start(help, spool);
    pthread_mutex_unlock(&spool->lock);
}

Spool *spool_new(Context *context, FileHandle output, bool is_stream) {
    Spool *spool = heap_alloc(context, sizeof *spool + SPOOL_BLOCK_SIZE);
    *spool = (Spool){.context = context,
                     .output = output,
                     .is_stream = is_stream,
                     .blocks = {{.bytes = spool->first_bytes}},
                     .states = {BLOCK_TAKEN}};
    pthread_mutex_init(&spool->lock, NULL);
    pthread_cond_init(&spool->changed, NULL);
    return spool;
}

SpoolBlock *spool_block(Spool *spool) {
    return &spool->blocks[spool->filling];
}

int spool_submit(Spool *spool) {
    if (++spool->submitted == BLOCKS_BEFORE_THREAD && !spool->is_stream && os_processor_count() > 1)
        start_thread(spool);
    pthread_mutex_lock(&spool->lock);
    spool->states[spool->filling] = BLOCK_QUEUED;
    pthread_cond_broadcast(&spool->changed);
    while ((spool->filling = find_block(spool, BLOCK_FREE)) == BLOCK_COUNT)
        work_or_wait(spool);
    spool->states[spool->filling] = BLOCK_TAKEN;
    int failure = spool->failure;
    pthread_mutex_unlock(&spool->lock);
    SpoolBlock *block = spool_block(spool);
    block->size = block->read_count = 0;
    return failure;
}

int spool_wait(Spool *spool) {
    pthread_mutex_lock(&spool->lock);
    while (!is_written(spool))
        work_or_wait(spool);
    int failure = spool->failure;
    pthread_mutex_unlock(&spool->lock);
    return failure;
}

void spool_free(Spool *spool) {
    if (!spool)
        return;
    pthread_mutex_lock(&spool->lock);
    spool->is_ending = true;
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    if (spool->thread)
        thread_join(spool->thread);
    pthread_cond_destroy(&spool->changed);
    pthread_mutex_destroy(&spool->lock);
    heap_free(spool->context, spool->more_bytes);
    heap_free(spool->context, spool);
}
