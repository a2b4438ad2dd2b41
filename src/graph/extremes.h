/* The least and greatest elements of float tensors. One pass over a weight finds them all, and its
 * notes keep them, so that no later question reads the weight again. */
#ifndef RWC_GRAPH_EXTREMES_H
#define RWC_GRAPH_EXTREMES_H

#include "graph/tensor.h"

/* An end is NaN if an element of its sign is, and both are when there are no elements. */
typedef struct FloatRange {
    double low;
    double high;
} FloatRange;

typedef struct Extremes {
    FloatRange all;
    FloatRange strided; /* Of the elements whose index is a multiple of `stride`. */
    double least;       /* Of the absolute values that are not 0; or 0 if there is none. */
    size_t stride;
    DType dtype;
} Extremes;

/* Floats' bits, with those of a negative one flipped so that they order as signed integers. */
typedef struct FloatKeys {
    int32_t low;
    int32_t high;
    uint32_t least; /* One less than the bits of the least magnitude, so that 0 comes last. */
} FloatKeys;

/* For whoever reads the pieces itself. */
typedef struct ExtremesSearch {
    DType dtype;
    size_t stride;
    FloatKeys all;
    FloatKeys strided;
} ExtremesSearch;

ExtremesSearch extremes_start(DType dtype, size_t stride);
void extremes_add(ExtremesSearch *search, const TensorPiece *piece);
Extremes extremes_finish(const ExtremesSearch *search);

/* True for float, float16 and bfloat16. */
bool dtype_has_extremes(DType dtype);
/* With a `stride` of 1, the result may have any. */
Extremes tensor_extremes(const Tensor *tensor, size_t stride);
/* No element's absolute value is above this, and none is NaN; or else it is infinite. A lazy
 * tensor works it out from its operands', without computing itself. */
double tensor_ceiling(const Tensor *tensor);

#endif
