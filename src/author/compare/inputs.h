/* Guessing inputs that a real model accepts. */
#ifndef RWC_AUTHOR_COMPARE_INPUTS_H
#define RWC_AUTHOR_COMPARE_INPUTS_H

#include "author/compare/compare.h"

/* Guesses go from the most telling to the most likely to run. */
typedef struct Guess {
    size_t sizes;    /* Below GUESS_SIZES. */
    size_t integers; /* Below GUESS_INTEGERS. */
    size_t run;      /* How many guesses have worked so far. */
} Guess;

#define GUESS_SIZES 9
#define GUESS_INTEGERS 4

/* Fails with STATUS_USAGE on a dimension or input that the model lacks or that does not fit, and on
 * an input that can't be made up. */
void inputs_check(const Model *model, const CompareOptions *options);
/* The model must be inferred. Adds the sizes chosen, as in `batch=2, seq=3`, to `sizes`. */
Data inputs_guess(Arena *arena, const Model *model, const CompareOptions *options, Guess guess,
                  Text *sizes);

#endif
