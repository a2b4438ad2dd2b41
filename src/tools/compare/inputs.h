/* Making up inputs that a real model accepts. */
#ifndef RWC_TOOLS_COMPARE_INPUTS_H
#define RWC_TOOLS_COMPARE_INPUTS_H

#include "base/random.h"
#include "tools/compare/sizes.h"

typedef enum Padding { PADDING_NONE, PADDING_RIGHT, PADDING_LEFT } Padding;

/* What the elements are like. */
typedef struct Contents {
    const char *name; /* For the report, or NULL for ordinary ones. */
    /* Floats are normal with this mean and deviation. With no deviation, integers and booleans are
     * constant too. */
    double mean;
    double deviation;
    bool is_whole;   /* Floats are bytes, as pixels are. */
    Padding padding; /* Zeroes at one end of the last batch entry: in masks, ids and rows. */
    bool hides_with_infinity; /* Otherwise a bias of scores hides padding with the lowest float. */
} Contents;

/* How many ranges of integers there are. They go from the most telling to the most likely to run.
 */
#define INTEGER_RANGES 4

typedef struct Guess {
    Sizes sizes;
    Contents contents;
    size_t integers; /* Below INTEGER_RANGES. */
    size_t turn;     /* Chooses the random numbers, and the side that a lone boolean takes. */
} Guess;

/* Fails with STATUS_USAGE on a dimension or input that the model lacks or that does not fit, and on
 * an input that can't be made up. */
void inputs_check(const Model *model, const CompareOptions *options);
/* The model must be inferred. */
Data inputs_guess(Arena *arena, const Model *model, const CompareOptions *options,
                  const OpenAxes *axes, Guess guess);
/* About how many elements inputs_guess would make at these sizes. */
double inputs_count(const Model *model, const OpenAxes *axes, Sizes sizes);
/* A copy whose floats are a few last bits higher, or with a `sign` of -1, lower. */
Data inputs_nudge(Arena *arena, const Data *inputs, int sign, Random *random);

#endif
