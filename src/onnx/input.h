/* Files that a model is read from. They are mapped, and stay so until the context is freed. */
#ifndef RWC_ONNX_INPUT_H
#define RWC_ONNX_INPUT_H

#include "base/arena.h"
#include "base/text.h"

typedef struct Input {
    Bytes bytes;
    const char *path; /* NULL for standard input. */
    int descriptor;   /* Open only for a mapped file, and not for every one; or -1. */
    bool is_mapped;
    bool is_data;
    /* Since its pages were last given back: how much was passed, and between which offsets. */
    size_t passed;
    size_t passed_from;
    size_t passed_to;
} Input;

/* Both return NULL, with errno set, when the file can't be read. */

/* Any file, or standard input for "-". */
Input *input_open(Arena *arena, const char *path);
/* Only a regular file. With `keep_open` false it uses up no descriptor. */
Input *input_open_data(Arena *arena, const char *path, bool keep_open);

/* Accepts NULL. */
bool input_holds(const Input *input, Bytes bytes);
/* Whether it is so small that all of it stays in memory. */
bool input_is_resident(const Input *input);
/* Notes that a payload was passed over. Touching the bytes beside a payload maps much
 * of it as well, so now and then this gives the pages back. Accepts NULL. */
void input_pass(Input *input, Bytes payload);

/* Keeps a look at the start of a large payload, or at its neighbours, from mapping the rest of it.
 * Returns whether that used up any of the process's mappings. Accepts NULL. */
bool input_set_apart(Input *input, Bytes payload);

bool input_is_lfs_pointer(Bytes bytes);
/* Says what a file is when it is plainly something other than an ONNX model; or NULL. */
const char *input_other_format(Bytes bytes);

#endif
