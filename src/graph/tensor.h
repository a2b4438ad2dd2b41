/* Tensors with known contents. They never change once filled, so they are freely shared.
 *
 * A large computed one may be lazy: it holds the recipe for its elements (recipe.h) and not the
 * elements. Every function here takes both kinds. */
#ifndef RWC_GRAPH_TENSOR_H
#define RWC_GRAPH_TENSOR_H

#include "graph/dtype.h"

typedef struct Tensor {
    DType dtype; /* DTYPE_UNKNOWN for one that only passes through: its payload is never read. */
    int rank;
    const int64_t *dims;
    size_t count;
    /* Laid out as ONNX's raw_data, and not aligned: it may lie in a mapped file. For strings, an
     * array of Bytes whose characters live as long as the model. NULL in a lazy tensor, so read it
     * through tensor_data or tensor_next_piece. */
    const void *data;
    size_t size;
    struct TensorRecipe *recipe;       /* Of a lazy tensor. */
    struct PayloadNotes *notes;        /* Of a large one that is lazy, or was read from a model. */
    size_t references;                 /* 0 for a tensor that lives as long as its model. */
    struct Tensor *owner;              /* The tensor whose payload this one shares. */
    const struct TensorSource *source; /* Where it was read from; see onnx/. NULL if computed. */
} Tensor;

/* The element count and payload size, or false when a dimension is negative or they overflow. */
bool tensor_measure(DType dtype, int rank, const int64_t *dims, size_t *count, size_t *size);

/* These return one reference. A new payload is aligned, and uninitialized unless its elements
 * are narrower than a byte or are strings. The dimensions must pass tensor_measure. */
Tensor *tensor_new(Context *context, DType dtype, int rank, const int64_t *dims);
/* Shares the payload. The element count must be the same. */
Tensor *tensor_reshaped(Context *context, Tensor *tensor, int rank, const int64_t *dims);
/* Between float types, by dtype_round. The result may be lazy. */
Tensor *tensor_convert_floats(Context *context, Tensor *tensor, DType dtype);

/* Both accept NULL. */
Tensor *tensor_retain(Tensor *tensor);
void tensor_release(Context *context, Tensor *tensor);

/* The whole payload. A lazy tensor computes it, and keeps it until tensor_unload. */
const void *tensor_data(const Tensor *tensor);
/* Whether its payload is in memory, and is to stay there. */
bool tensor_is_loaded(const Tensor *tensor);
/* For whoever has just read a tensor whole: gives back the memory that this took. */
void tensor_unload(const Tensor *tensor);

/* Reading a tensor of any size in little memory:
 *
 *     for (TensorPiece piece = {0}; tensor_next_piece(tensor, &piece);)
 *
 * The bytes last until the next read of any lazy tensor. The pieces depend only on the element
 * count, and each starts on a byte. A loop that leaves early calls tensor_rest. */
typedef struct TensorPiece {
    size_t first;
    size_t count;
    Bytes bytes;
} TensorPiece;

bool tensor_next_piece(const Tensor *tensor, TensorPiece *piece);
/* Frees the buffers that reading it took. */
void tensor_rest(const Tensor *tensor);

/* Any real type, bool included. */
double tensor_float(const Tensor *tensor, size_t index);
/* Integer types and bool. A uint64 keeps its bit pattern. */
int64_t tensor_int(const Tensor *tensor, size_t index);
Bytes tensor_string(const Tensor *tensor, size_t index);

/* For filling a new tensor. Floats round to nearest, and integers wrap. */
void *tensor_payload(Tensor *tensor);
void tensor_set_float(Tensor *tensor, size_t index, double number);
void tensor_set_int(Tensor *tensor, size_t index, int64_t number);

/* An element's stored bits, in a type of at most 64. Setting drops the bits that don't fit. */
uint64_t tensor_bits(const Tensor *tensor, size_t index);
void tensor_set_bits(Tensor *tensor, size_t index, uint64_t bits);

/* Same element type and shape. */
bool tensor_same_type(const Tensor *a, const Tensor *b);
/* Same type, shape and bits: 0.0 differs from -0.0, and a NaN equals itself. */
bool tensor_equal(const Tensor *a, const Tensor *b);
/* Of the type, shape and a short sample, so that large payloads stay on disk. */
uint64_t tensor_sample_hash(const Tensor *tensor);
uint64_t tensor_full_hash(const Tensor *tensor);
/* Whether every element has the bits of the first. Stops at the first that differs. */
bool tensor_is_uniform(const Tensor *tensor);
/* True for every type that is not a float. */
bool tensor_is_finite(const Tensor *tensor);

/* The ends of the absolute values that are neither 0 nor NaN. Both are 0 when there is none. */
typedef struct Magnitudes {
    double least;
    double greatest;
} Magnitudes;

/* Of any real type. */
Magnitudes tensor_magnitudes(const Tensor *tensor);
/* Whether a result is sure to be finite if `inputs` are, without a look at any large payload. */
bool tensor_cannot_overflow(const Tensor *result, Tensor *const *inputs, size_t input_count);

#endif
