/* The inputs that the user gives to a comparison. */
#ifndef RWC_TOOLS_COMPARE_GIVEN_H
#define RWC_TOOLS_COMPARE_GIVEN_H

#include "os/input.h"
#include "tools/compare/compare.h"

/* Reads the files and arrays of `options->given` into `options->inputs`. A file that comes without
 * a name is matched to an input of the model. */
void given_read(Arena *arena, const Model *first, CompareOptions *options);
/* In the input's own element type: floats are rounded, and integers must be in range. Fails with
 * STATUS_USAGE if it does not fit. */
Datum given_fit(Arena *arena, const Datum *given, const Value *input);
/* Does that to each of `options->inputs`. */
void given_fit_all(Arena *arena, const Model *first, CompareOptions *options);

/* npy.c. The file must pass file_is_npy. Fails with STATUS_FILE. */
Tensor *npy_read(Arena *arena, const Input *file);

#endif
