/* Making, sharing and releasing tensors. */
#include "graph/recipe.h"

#include "os/os.h"

#include <string.h>

#define PAYLOAD_ALIGNMENT 16
#define LARGE_PAYLOAD (256 * 1024)
/* Far above any real tensor, and low enough that a size in bits can't overflow. */
#define MAX_ELEMENTS (SIZE_MAX >> 8)

bool tensor_measure(DType dtype, int rank, const int64_t *dims, size_t *count, size_t *size) {
    size_t elements = 1;
    bool overflows = false;
    bool empty = false;
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0)
            return false;
        empty |= dims[axis] == 0;
        overflows |= __builtin_mul_overflow(elements, (uint64_t)dims[axis], &elements);
    }
    if (rank < 0 || (!empty && (overflows || elements > MAX_ELEMENTS)))
        return false;
    *count = elements;
    *size = dtype == DTYPE_STRING ? elements * sizeof(Bytes)
                                  : (elements * (size_t)dtype_bits(dtype) + 7) / 8;
    return true;
}

/* One block holds the header, the dimensions and `size` bytes of payload. */
static Tensor *allocate(Context *context, DType dtype, int rank, const int64_t *dims, size_t size) {
    size_t head = sizeof(Tensor) + (size_t)rank * sizeof *dims;
    head = (head + PAYLOAD_ALIGNMENT - 1) / PAYLOAD_ALIGNMENT * PAYLOAD_ALIGNMENT;
    Tensor *tensor = heap_alloc(context, head + size);
    int64_t *own_dims = (int64_t *)(tensor + 1);
    for (int axis = 0; axis < rank; axis++)
        own_dims[axis] = dims[axis];
    *tensor = (Tensor){.dtype = dtype,
                       .rank = rank,
                       .dims = own_dims,
                       .data = (char *)tensor + head,
                       .size = size,
                       .references = 1};
    return tensor;
}

Tensor *tensor_new(Context *context, DType dtype, int rank, const int64_t *dims) {
    size_t count;
    size_t size;
    if (!tensor_measure(dtype, rank, dims, &count, &size))
        context_out_of_memory(context);
    Tensor *tensor = allocate(context, dtype, rank, dims, size);
    tensor->count = count;
    /* It is about to be written from end to end, and page faults would cost more than that. */
    if (size >= LARGE_PAYLOAD)
        os_prefault(tensor_payload(tensor), size);
    if (dtype_bits(dtype) < 8)
        memset(tensor_payload(tensor), 0, size);
    return tensor;
}

Tensor *tensor_alike(Context *context, const Tensor *tensor, int rank, const int64_t *dims) {
    Tensor *alike = allocate(context, tensor->dtype, rank, dims, 0);
    alike->count = tensor->count;
    alike->data = tensor->data;
    alike->size = tensor->size;
    alike->recipe = tensor->recipe;
    alike->notes = tensor->notes;
    return alike;
}

Tensor *tensor_reshaped(Context *context, Tensor *tensor, int rank, const int64_t *dims) {
    Tensor *view = tensor_alike(context, tensor, rank, dims);
    view->owner = tensor_retain(tensor->owner ? tensor->owner : tensor);
    return view;
}

Tensor *tensor_retain(Tensor *tensor) {
    if (tensor && tensor->references)
        tensor->references++;
    return tensor;
}

void tensor_release(Context *context, Tensor *tensor) {
    while (tensor && tensor->references && --tensor->references == 0) {
        Tensor *owner = tensor->owner;
        if (tensor->recipe && !owner)
            recipe_free(tensor->recipe);
        heap_free(context, tensor);
        tensor = owner;
    }
}

void *tensor_payload(Tensor *tensor) {
    return (void *)tensor->data;
}
