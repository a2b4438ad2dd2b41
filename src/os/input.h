/* Files that a model is read from. They are mapped, and stay so until the context is freed. */
#ifndef RWC_OS_INPUT_H
#define RWC_OS_INPUT_H

#include "os/mapping.h"

typedef struct Input {
    Bytes bytes;
    const char *path;      /* NULL for standard input. */
    FileHandle descriptor; /* Open for a model's regular file, and for a few data files; or -1. */
    bool is_mapped; /* The file itself, or a copy by spill_add. Otherwise it is on the heap. */
    bool is_data;
    Cleanup *cleanup;
    Mapping mapping; /* Of the file itself. */
    FileInfo info;   /* When it was opened. */
    /* Since its pages were last released: how much was skipped, and between which offsets. */
    size_t skipped;
    size_t skipped_from;
    size_t skipped_to;
} Input;

/* What the data files of one model have used up. All zeroes at first. */
typedef struct DataBudget {
    size_t descriptors;
    size_t heap_bytes;
    struct Spill *spill;
} DataBudget;

/* Any file, or standard input for "-". Fails with STATUS_FILE. */
Input *input_open(Arena *arena, const char *path);
/* Only a regular file. Returns NULL on failure. */
Input *input_open_data(Arena *arena, const char *path, DataBudget *budget);
/* Copies a file, or standard input for NULL, to the heap, with a terminator. It may stop once it
 * has more than `limit` bytes. */
bool input_read_whole(Arena *arena, const char *path, size_t limit, Bytes *bytes);
/* Waits for standard input, and takes all that has arrived, up to the buffer's size. `*size` is 0
 * at its end. */
bool input_read_arrived(char *buffer, size_t capacity, size_t *size);

/* Reads from the open file, and not from its mapping. Any thread may. */
bool input_read_part(const Input *input, uint64_t offset, char *buffer, size_t size);

/* Gives up the file before the context is freed. Its bytes must not be read after that. */
void input_close(Input *input);

/* Whether `info` describes the file that was opened. */
bool input_is_file(const Input *input, FileInfo info);
/* Whether its path has come to lead to another file. */
bool input_was_replaced(const Input *input);
/* Fails with STATUS_FILE if the bytes may not be those that were read. Accepts NULL. */
void input_require_unchanged(const Input *input);

/* Accepts NULL. */
bool input_holds(const Input *input, Bytes bytes);
/* Whether it is so small that all of it stays in memory. */
bool input_is_resident(const Input *input);
/* Notes that a payload was skipped. Touching the bytes beside a payload maps much
 * of it as well, so now and then this releases the pages. Accepts NULL. */
void input_skip(Input *input, Bytes payload);

/* Keeps a look at the start of a large payload, or at its neighbours, from mapping the rest of it.
 * Returns whether that used up any of the process's mappings. Accepts NULL. */
bool input_isolate(Input *input, Bytes payload);

#endif
