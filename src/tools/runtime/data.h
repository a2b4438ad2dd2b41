/* What a model is given and what it gives back. */
#ifndef RWC_TOOLS_RUNTIME_DATA_H
#define RWC_TOOLS_RUNTIME_DATA_H

#include "base/vector.h"
#include "graph/tensor.h"

/* One input or output. Anything but a tensor is flattened: a sequence to its items, a map to its
 * keys and its values, an empty optional to nothing. */
typedef struct Datum {
    const char *name;
    bool is_sequence;
    VECTOR(Tensor *) tensors;
} Datum;

typedef VECTOR(Datum) Data;

/* A tensor of zeroes or empty strings that lives as long as the arena. */
Tensor *data_new_tensor(Arena *arena, DType dtype, int rank, const int64_t *dims);
/* Stores the nearest value that the tensor's type has. A finite number stays finite. */
void data_set_nearest(Tensor *tensor, size_t index, double number);
void data_add_tensor(Arena *arena, Data *data, const char *name, Tensor *tensor);
/* NULL when there is none of that name. */
const Datum *data_find(const Data *data, const char *name);

/* How far apart two elements are: 0 for two NaNs, and infinite when they differ and one is a
 * string or is not finite. */
double data_distance(const Tensor *a, const Tensor *b, size_t index);
/* Among the finite elements of a float tensor that are not 0; or else 0. */
double data_magnitude_quantile(Context *context, const Tensor *tensor, double share);
/* The relative error that rounding explains in a result of this type. 0 unless it is a float. */
double data_default_tolerance(DType dtype);
/* Whether both have as many tensors, of the same types and shapes. */
bool data_same_type(const Datum *a, const Datum *b);

/* As in `float[2, 3]`. */
void data_print_type(Text *text, const Tensor *tensor);
void data_print_datum_type(Text *text, const Datum *datum);
/* As literals of the rule language: one element, and the first `limit` as a flat list. */
void data_print_element(Text *text, const Tensor *tensor, size_t index);
void data_print_contents(Text *text, const Tensor *tensor, size_t limit);
/* As in `[1, 0, 2]`, for a flat index. */
void data_print_position(Text *text, const Tensor *tensor, size_t index);

#endif
