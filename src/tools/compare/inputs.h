/* Generating inputs that a real model accepts. */
#ifndef RWC_TOOLS_COMPARE_INPUTS_H
#define RWC_TOOLS_COMPARE_INPUTS_H

#include "base/random.h"
#include "tools/compare/compare.h"

/* sizes.c: sizes for the axes that the inputs leave open. */

/* How many plans sizes_plan has. They go from the most telling to the most likely to run. */
#define SIZE_PLANS 9
/* The rank that is tried for an input that declares none. */
#define GUESSED_RANK 2

typedef struct OpenAxis {
    const Value *input;
    int position;
    const char *name; /* Axes with none are named by their position, as in `axis 1`. */
    bool is_named;
    size_t leader; /* The first axis of this name. Those of one name start out equal. */
    int64_t fixed; /* By the user or by a weight; otherwise negative. */
    /* For a name such as `past + new`, the leaders of those names. */
    VECTOR(size_t) terms;
} OpenAxis;

/* In the order of the inputs, and of the axes of each. */
typedef VECTOR(OpenAxis) OpenAxes;
/* A size for each open axis. */
typedef const int64_t *Sizes;
typedef VECTOR(Sizes) SizesList;

/* The type of the tensors that an input holds, or NULL. */
const Type *input_tensor_type(const Value *input);
bool input_is_sequence(const Value *input);
bool input_is_mask(const Value *input);
/* Whether it holds floats that are added to the scores of an attention. */
bool input_is_score_bias(const Value *input);

/* The model must be inferred. */
OpenAxes sizes_list_axes(Arena *arena, const Model *model, const CompareOptions *options);
Sizes sizes_plan(Arena *arena, const OpenAxes *axes, size_t plan);

/* These add to `list` what is worth trying once a model has run at `base`. */

/* Axes that share a name, at different sizes. With `same_dims`, only those that have no name. */
void sizes_split(Arena *arena, const OpenAxes *axes, Sizes base, bool same_dims, SizesList *list);
/* Each name at 0, at 1, and larger. */
void sizes_vary_names(Arena *arena, const OpenAxes *axes, Sizes base, SizesList *list);
/* Sizes that no block divides, and whose reciprocals round. */
void sizes_make_odd(Arena *arena, const OpenAxes *axes, Sizes base, SizesList *list);

bool sizes_split_a_name(const OpenAxes *axes, Sizes sizes);
/* Whether a mask would broadcast another input up, along axes of one name. */
bool sizes_mask_enlarges(const OpenAxes *axes, Sizes sizes);
/* As in `batch=2, seq=3, axis 0 of image=1`. */
void sizes_print(Text *text, const OpenAxes *axes, Sizes sizes);

/* inputs.c: their contents. */

typedef enum Padding { PADDING_NONE, PADDING_RIGHT, PADDING_LEFT } Padding;

/* What the elements are like. */
typedef struct InputContents {
    const char *name; /* For the report, or NULL for ordinary ones. */
    /* Floats are normal with this mean and deviation. With no deviation, integers and booleans are
     * constant too. */
    double mean;
    double deviation;
    bool is_whole;   /* Floats are bytes, as pixels are. */
    Padding padding; /* Zeroes at one end of the last batch entry: in masks, ids and rows. */
    bool hides_with_infinity; /* Otherwise a bias of scores hides padding with the lowest float. */
} InputContents;

/* How many ranges of integers there are. They go from the most telling to the most likely to run.
 */
#define INTEGER_RANGES 4

typedef struct InputGuess {
    Sizes sizes;
    InputContents contents;
    size_t integers; /* Below INTEGER_RANGES. */
    size_t turn;     /* Chooses the random numbers, and the side that a lone boolean takes. */
} InputGuess;

/* Fails with STATUS_USAGE on a dimension that the model lacks, and on an input that can't be
 * generated. */
void inputs_check(Model *model, const CompareOptions *options);
/* The model must be inferred. */
Data inputs_guess(Arena *arena, const Model *model, const CompareOptions *options,
                  const OpenAxes *axes, InputGuess guess);
/* About how many elements inputs_guess would make at these sizes. */
double inputs_count(const Model *model, const OpenAxes *axes, Sizes sizes);
/* A copy whose floats are a few last bits higher, or with a `sign` of -1, lower. */
Data inputs_nudge(Arena *arena, const Data *inputs, int sign, Random *random);

#endif
