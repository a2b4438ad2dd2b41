/* What is known of a value without running the model. All zeroes is "nothing". */
#ifndef RWC_GRAPH_TYPE_H
#define RWC_GRAPH_TYPE_H

#include "graph/dim.h"
#include "graph/tensor.h"

/* The most elements of an integer or bool tensor that are followed symbolically. */
#define TYPE_MAX_CONTENTS 64

typedef enum TypeKind {
    TYPE_UNKNOWN,
    TYPE_TENSOR,
    TYPE_SEQUENCE,
    TYPE_OPTIONAL,
    TYPE_OTHER, /* A map, a sparse tensor or an opaque value. */
} TypeKind;

/* Its arrays never change, so types are copied by assignment. */
typedef struct Type {
    TypeKind kind;
    DType dtype;
    bool has_rank;
    bool has_negative; /* A file spelled one of its unknown dimensions as a negative number. */
    int rank;
    const Dim *dims;
    /* The elements of a small computed tensor of static shape, some of which may be unknown; or
     * NULL. A constant's elements are in its Tensor instead. */
    const Dim *contents;
    const struct Type *element;           /* Of a sequence or an optional. May be NULL. */
    const struct SequenceFacts *sequence; /* A sequence's length and items, or NULL. */
} Type;

typedef struct SequenceFacts {
    Dim length;
    const Type *items; /* One each, if the length is a small number; or NULL. */
} SequenceFacts;

Type type_of_tensor(Arena *arena, const Tensor *tensor);
/* A deep copy. */
Type type_copy(Arena *arena, Type type);
/* The product of the dimensions. */
Dim type_size(DimPool *pool, const Type *type);
/* The number of elements, if it is a number of at most TYPE_MAX_CONTENTS; or else -1. */
int type_small_count(const Type *type);
/* The element type of a tensor, or of the tensors that a sequence or an optional holds. */
DType type_innermost_dtype(const Type *type);
/* Whether both have a rank, and provably the same dimensions. */
bool type_same_shape(const Type *a, const Type *b);
/* Whether they say the same, what they leave unknown included. */
bool type_identical(const Type *a, const Type *b);
/* Whether one value provably can't have both types. */
bool type_conflicts(DimPool *pool, const Type *a, const Type *b);
/* Whether the first has a number wherever the second does, and somewhere else too. */
bool type_is_more_static(const Type *inferred, const Type *declared);
/* Adds to `type` whatever `other`, a second description of the same value, says better, copying
 * it into `arena`. Returns whether that changed anything. */
bool type_refine(Arena *arena, Type *type, const Type *other);
/* As in `float[batch, 4, ?]`. */
void type_print(Text *text, const Type *type);

#endif
