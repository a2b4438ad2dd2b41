/* Making, measuring and printing the inputs and outputs of models. */
#include "tools/runtime/data.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define QUANTILE_SAMPLE 4096

Tensor *data_new_tensor(Arena *arena, DType dtype, int rank, const int64_t *dims) {
    Tensor *tensor = NEW(arena, Tensor);
    if (!tensor_measure(dtype, rank, dims, &tensor->count, &tensor->size))
        context_fail(arena->context, STATUS_USAGE, "a tensor of that shape is too large");
    if (dtype == DTYPE_STRING)
        tensor->size = tensor->count * sizeof(Bytes);
    tensor->dtype = dtype;
    tensor->rank = rank;
    tensor->dims = arena_copy(arena, dims, (size_t)rank * sizeof *dims);
    tensor->data = arena_alloc(arena, tensor->size, 1);
    return tensor;
}

void data_set_nearest(Tensor *tensor, size_t index, double number) {
    DType dtype = tensor->dtype;
    if (dtype_is_float(dtype)) {
        if (isfinite(number))
            number = fmin(fmax(number, dtype_lowest(dtype)), dtype_highest(dtype));
        tensor_set_float(tensor, index, number);
        return;
    }
    int64_t low;
    int64_t high;
    dtype_integer_range(dtype, &low, &high);
    if (number >= (double)high)
        tensor_set_int(tensor, index, high);
    else
        tensor_set_int(tensor, index, number > (double)low ? llround(number) : low);
}

void data_add_tensor(Arena *arena, Data *data, const char *name, Tensor *tensor) {
    Datum datum = {.name = name};
    ARENA_PUSH(arena, &datum.tensors, tensor);
    ARENA_PUSH(arena, data, datum);
}

const Datum *data_find(const Data *data, const char *name) {
    for (size_t i = 0; i < data->count; i++)
        if (strcmp(data->items[i].name, name) == 0)
            return &data->items[i];
    return NULL;
}

double data_distance(const Tensor *a, const Tensor *b, size_t index) {
    if (a->dtype == DTYPE_STRING)
        return bytes_equal(tensor_string(a, index), tensor_string(b, index)) ? 0 : INFINITY;
    double x = tensor_float(a, index);
    double y = tensor_float(b, index);
    if (!dtype_is_float(a->dtype)) /* Two large integers may round to one double. */
        return tensor_int(a, index) == tensor_int(b, index) ? 0 : fmax(1, fabs(x - y));
    if (x == y || (isnan(x) && isnan(y)))
        return 0;
    return isfinite(x) && isfinite(y) ? fabs(x - y) : INFINITY;
}

static int compare_numbers(const void *a, const void *b) {
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

double data_magnitude_quantile(Context *context, const Tensor *tensor, double share) {
    if (!dtype_is_float(tensor->dtype))
        return 0;
    size_t stride = (tensor->count / QUANTILE_SAMPLE + 1) | 1;
    double *sample = heap_alloc(context, (tensor->count / stride + 1) * sizeof *sample);
    size_t count = 0;
    for (size_t i = 0; i < tensor->count; i += stride) {
        double magnitude = fabs(tensor_float(tensor, i));
        if (isfinite(magnitude) && magnitude > 0)
            sample[count++] = magnitude;
    }
    qsort(sample, count, sizeof *sample, compare_numbers);
    double quantile = count ? sample[(size_t)((double)(count - 1) * share)] : 0;
    heap_free(context, sample);
    return quantile;
}

double data_default_tolerance(DType dtype) {
    switch (dtype) {
    case DTYPE_DOUBLE:
        return 1e-9;
    case DTYPE_FLOAT:
        return 1e-4;
    case DTYPE_FLOAT16:
        return 1e-2;
    case DTYPE_BFLOAT16:
        return 5e-2;
    default:
        return 0;
    }
}

bool data_same_type(const Datum *a, const Datum *b) {
    if (a->is_sequence != b->is_sequence || a->tensors.count != b->tensors.count)
        return false;
    for (size_t i = 0; i < a->tensors.count; i++) {
        const Tensor *x = a->tensors.items[i];
        const Tensor *y = b->tensors.items[i];
        if (x->dtype != y->dtype || x->rank != y->rank ||
            memcmp(x->dims, y->dims, (size_t)x->rank * sizeof *x->dims) != 0)
            return false;
    }
    return true;
}

void data_print_type(Text *text, const Tensor *tensor) {
    text_printf(text, "%s[", dtype_name(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++)
        text_printf(text, "%s%" PRId64, axis ? ", " : "", tensor->dims[axis]);
    text_add(text, "]");
}

void data_print_datum_type(Text *text, const Datum *datum) {
    const size_t shown = 4;
    text_add(text, datum->is_sequence ? "sequence(" : "");
    for (size_t i = 0; i < datum->tensors.count && i < shown; i++) {
        text_add(text, i ? ", " : "");
        data_print_type(text, datum->tensors.items[i]);
    }
    if (datum->tensors.count > shown)
        text_printf(text, " and %zu more", datum->tensors.count - shown);
    text_add(text, datum->is_sequence ? ")" : "");
}

void data_print_element(Text *text, const Tensor *tensor, size_t index) {
    if (tensor->dtype == DTYPE_STRING)
        text_add_quoted(text, tensor_string(tensor, index));
    else if (tensor->dtype == DTYPE_BOOL)
        text_add(text, tensor_int(tensor, index) ? "true" : "false");
    else if (tensor->dtype == DTYPE_UINT64)
        text_printf(text, "%" PRIu64, (uint64_t)tensor_int(tensor, index));
    else if (dtype_is_integer(tensor->dtype))
        text_printf(text, "%" PRId64, tensor_int(tensor, index));
    else if (tensor_float(tensor, index) == 0 && signbit(tensor_float(tensor, index)))
        text_add(text, "-0.0"); /* As an integer, it would lose its sign. */
    else
        text_add_number(text, tensor_float(tensor, index), tensor->dtype != DTYPE_DOUBLE);
}

void data_print_contents(Text *text, const Tensor *tensor, size_t limit) {
    text_add(text, tensor->rank ? "[" : "");
    for (size_t i = 0; i < tensor->count && i < limit; i++) {
        text_add(text, i ? ", " : "");
        data_print_element(text, tensor, i);
    }
    text_add(text, tensor->count > limit ? ", ..." : "");
    text_add(text, tensor->rank ? "]" : "");
}

void data_print_position(Text *text, const Tensor *tensor, size_t index) {
    size_t stride = tensor->count;
    text_add(text, "[");
    for (int axis = 0; axis < tensor->rank; axis++) {
        stride /= (size_t)tensor->dims[axis];
        text_printf(text, "%s%zu", axis ? ", " : "", index / stride);
        index %= stride;
    }
    text_add(text, "]");
}
