/* Writing a file in blocks, on two cores. Most of the time that a large model takes goes to the
 * kernel's copying: out of the input's cache, and into the output's. So a block notes which of its
 * bytes are still to be read, and whichever thread is free reads those and writes the block.
 *
 * The second thread only moves bytes between open files and blocks. It touches no Context and no
 * mapped file, so its failures are plain results. */
#ifndef RWC_OS_SPOOL_H
#define RWC_OS_SPOOL_H

#include "os/file.h"

enum {
    /* A system caches whole, aligned blocks in large pieces, which takes a third less time than
     * ragged writes do. */
    SPOOL_BLOCK_SIZE = 256 * 1024,
    SPOOL_MAX_READS = 16,
    SPOOL_INPUT_SHRANK = -1, /* Any other failure is an errno. */
};

/* Bytes of a block that are still in another file, which must stay open until spool_wait. */
typedef struct SpoolRead {
    FileHandle file;
    uint64_t offset;
    size_t place;
    size_t size;
} SpoolRead;

typedef struct SpoolBlock {
    char *bytes;
    size_t size;
    uint64_t offset; /* In the output. */
    SpoolRead reads[SPOOL_MAX_READS];
    size_t read_count;
} SpoolBlock;

typedef struct Spool Spool;

/* A stream gets its blocks in order, from the caller's thread. */
Spool *spool_new(Context *context, FileHandle output, bool is_stream);
/* The block to fill. It changes at each spool_submit. */
SpoolBlock *spool_block(Spool *spool);

/* Both return the first failure so far, or 0. After one, nothing more is written. */
int spool_submit(Spool *spool);
/* Until all that was submitted has been written. */
int spool_wait(Spool *spool);

/* Drops what has not been written. Accepts NULL. */
void spool_free(Spool *spool);

#endif
