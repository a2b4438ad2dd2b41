/* Lazy tensors. A large computed weight is kept as its recipe: an operation and its operands. Any
 * range of its elements can be produced from that, so the writer streams it to the file, and a
 * rewrite of every weight takes no more memory than a rewrite of one.
 *
 * A recipe never declines and never fails, but for lack of memory. Its elements are whole bytes. */
#ifndef RWC_GRAPH_RECIPE_H
#define RWC_GRAPH_RECIPE_H

#include "graph/survey.h"

enum {
    LARGE_TENSOR = 16 * 1024,   /* In bytes. A smaller one is never lazy, and has no notes. */
    PIECE_ELEMENTS = 32 * 1024, /* A few pieces fit in a core's own cache. */
    EXACT_ELEMENTS = 64,        /* A read of no more is a peek: nothing else is computed for it. */
    MAX_RECIPE_OPERANDS = 64,
};

/* What is known of a large payload, for all the tensors that share it. */
typedef struct PayloadNotes {
    Extremes extremes;    /* Its dtype is unknown until they have been found. */
    MappedWeight *mapped; /* NULL unless it lies in a large mapped file. */
} PayloadNotes;

typedef struct TensorRecipe TensorRecipe;

typedef struct RecipeKind {
    size_t size; /* Of its struct, which starts with a TensorRecipe. */
    /* Computes a range of elements. It gets its operands' from tensor_read. */
    void (*fill)(const TensorRecipe *recipe, size_t first, size_t count, char *to);
    /* As tensor_ceiling, before rounding to the result's type. */
    double (*ceiling)(const TensorRecipe *recipe);
} RecipeKind;

/* The elements that a lazy tensor has computed last. */
typedef struct RecipeWindow {
    char *bytes;
    size_t capacity;
    size_t first;
    size_t count;
} RecipeWindow;

struct TensorRecipe {
    /* Whoever makes a recipe sets these. */
    const RecipeKind *kind;
    DType dtype;
    Tensor *const *operands;
    size_t operand_count;
    bool keeps_finite; /* Finite operands give finite elements. */
    double passes; /* How many times over the operands are read; 0 for one element per element. */
    /* Where a few elements cost as much as many, as in a transposition: how many to compute at
     * once, and what their first index should be a multiple of. Otherwise 0. */
    size_t batch;
    size_t grain;

    /* The rest is for src/graph. */
    Context *context;
    size_t count;
    size_t width; /* Of an element, in bytes. */
    int depth;
    double work;       /* The elements computed, here and by operands, to produce all of it. */
    size_t bytes_held; /* By the computed operands that it keeps alive. */
    double ceiling;    /* 0 until it is known. */
    PayloadNotes notes;
    RecipeWindow window;
    bool is_busy;  /* It, or an operand, may have a window to free. */
    char *whole;   /* From tensor_data. */
    bool is_cache; /* Nobody has asked for `whole`, so tensor_rest may free it. */
    size_t loads;
    int64_t wasted;  /* What peeks and batches have cost beyond the elements that were read. */
    size_t promised; /* Its size beyond its largest lazy operand; see context_promise. */
    uint64_t peeked[EXACT_ELEMENTS]; /* The window of a peek. */
};

/* The tensor that a recipe describes: a lazy one if that saves memory and costs little time, or
 * else a computed one. It copies the recipe, and returns one reference. */
Tensor *tensor_from_recipe(Context *context, TensorRecipe *recipe, int rank, const int64_t *dims);
/* A new header for the payload of `tensor`, with no reference to it. */
Tensor *tensor_alike(Context *context, const Tensor *tensor, int rank, const int64_t *dims);
/* For tensor_release. */
void recipe_free(TensorRecipe *recipe);
/* Computes all of its elements. */
void recipe_fill_all(const TensorRecipe *recipe, char *to);
/* For a kind that only moves or converts elements. */
double recipe_operands_ceiling(const TensorRecipe *recipe);

/* A range of any tensor's elements, which lasts until the next read of a lazy tensor. `first` must
 * fall on a byte. Call tensor_rest after the last. */
const char *tensor_read(const Tensor *tensor, size_t first, size_t count);
/* A range of each of two tensors. */
void tensor_read_both(const Tensor *const tensors[2], const size_t firsts[2],
                      const size_t counts[2], const char *data[static 2]);
/* One element of a lazy tensor. */
const char *tensor_peek(const Tensor *tensor, size_t index);

#endif
