/* Reading and writing single elements of tensors. */
#include "graph/half.h"
#include "graph/recipe.h"

#include <math.h>

/* The float next to a number, with its last bit set unless it is exact. Rounding that further
 * gives what rounding the number itself would. */
static uint32_t round_to_odd(double number) {
    float nearest = (float)number;
    return (bits_of_float(nearest) - (fabs((double)nearest) > fabs(number))) | (nearest != number);
}

/* An array that holds the element, whose place in it becomes `*index`. */
static inline const void *array_of(const Tensor *tensor, size_t *index) {
    if (!tensor->recipe)
        return tensor->data;
    if (tensor->recipe->whole)
        return tensor->recipe->whole;
    const void *element = tensor_peek(tensor, *index);
    *index = 0;
    return element;
}

uint64_t tensor_bits(const Tensor *tensor, size_t index) {
    const uint8_t *bytes = array_of(tensor, &index);
    size_t width = (size_t)dtype_bits(tensor->dtype);
    switch (width) {
    case 64:
        return load_u64(bytes, index);
    case 32:
        return load_u32(bytes, index);
    case 16:
        return load_u16(bytes, index);
    case 8:
        return bytes[index];
    default:
        break;
    }
    /* Packed with the low bits first. Only a 6-bit element can straddle two bytes. */
    size_t byte = index * width / 8;
    size_t shift = index * width % 8;
    uint32_t pair = bytes[byte] | (shift + width > 8 ? (uint32_t)bytes[byte + 1] << 8 : 0);
    return pair >> shift & ((1U << width) - 1);
}

void tensor_set_bits(Tensor *tensor, size_t index, uint64_t bits) {
    uint8_t *bytes = tensor_payload(tensor);
    size_t width = (size_t)dtype_bits(tensor->dtype);
    switch (width) {
    case 64:
        memcpy(bytes + index * 8, &bits, 8);
        return;
    case 32:
        memcpy(bytes + index * 4, &(uint32_t){(uint32_t)bits}, 4);
        return;
    case 16:
        memcpy(bytes + index * 2, &(uint16_t){(uint16_t)bits}, 2);
        return;
    case 8:
        bytes[index] = (uint8_t)bits;
        return;
    default:
        break;
    }
    size_t byte = index * width / 8;
    size_t shift = index * width % 8;
    uint32_t mask = ((1U << width) - 1) << shift;
    uint32_t pair = (uint32_t)bits << shift & mask;
    bytes[byte] = (uint8_t)((bytes[byte] & ~mask) | pair);
    if (shift + width > 8)
        bytes[byte + 1] = (uint8_t)((bytes[byte + 1] & ~(mask >> 8)) | pair >> 8);
}

int64_t tensor_int(const Tensor *tensor, size_t index) {
    if (tensor->dtype == DTYPE_INT64 && !tensor->recipe)
        return (int64_t)load_u64(tensor->data, index);
    uint64_t bits = tensor_bits(tensor, index);
    if (tensor->dtype == DTYPE_BOOL)
        return bits != 0;
    if (!dtype_is_signed(tensor->dtype))
        return (int64_t)bits;
    uint64_t sign = UINT64_C(1) << (dtype_bits(tensor->dtype) - 1);
    return (int64_t)((bits ^ sign) - sign);
}

double tensor_float(const Tensor *tensor, size_t index) {
    DType dtype = tensor->dtype;
    if (dtype == DTYPE_FLOAT || dtype == DTYPE_DOUBLE) {
        const void *array = array_of(tensor, &index);
        return dtype == DTYPE_FLOAT ? load_float(array, index) : load_double(array, index);
    }
    if (dtype == DTYPE_FLOAT16)
        return float_of_half((uint32_t)tensor_bits(tensor, index));
    if (dtype == DTYPE_BFLOAT16)
        return float_of_bits((uint32_t)tensor_bits(tensor, index) << 16);
    if (dtype == DTYPE_UINT64)
        return (double)tensor_bits(tensor, index);
    if (dtype_is_float(dtype))
        return dtype_decode(dtype, (uint32_t)tensor_bits(tensor, index));
    return (double)tensor_int(tensor, index);
}

Bytes tensor_string(const Tensor *tensor, size_t index) {
    return ((const Bytes *)tensor->data)[index];
}

void tensor_set_float(Tensor *tensor, size_t index, double number) {
    char *bytes = tensor_payload(tensor);
    number = isnan(number) ? NAN : number; /* Its sign and payload depend on the processor. */
    if (tensor->dtype == DTYPE_FLOAT) {
        memcpy(bytes + index * sizeof(float), &(float){(float)number}, sizeof(float));
    } else if (tensor->dtype == DTYPE_DOUBLE) {
        memcpy(bytes + index * sizeof number, &number, sizeof number);
    } else if (tensor->dtype == DTYPE_FLOAT16) {
        tensor_set_bits(tensor, index, half_of_float(round_to_odd(number)));
    } else if (tensor->dtype == DTYPE_BFLOAT16) {
        tensor_set_bits(tensor, index, bfloat_of_float(round_to_odd(number)));
    } else if (dtype_is_float(tensor->dtype)) {
        tensor_set_bits(tensor, index, dtype_encode(tensor->dtype, number));
    } else if (tensor->dtype == DTYPE_BOOL) {
        tensor_set_bits(tensor, index, number != 0);
    } else if (number >= 0 && number < 0x1p64) {
        tensor_set_bits(tensor, index, (uint64_t)number);
    } else {
        tensor_set_int(tensor, index, number < 0 && number >= -0x1p63 ? (int64_t)number : 0);
    }
}

void tensor_set_int(Tensor *tensor, size_t index, int64_t number) {
    if (dtype_is_float(tensor->dtype))
        tensor_set_float(tensor, index, (double)number);
    else
        tensor_set_bits(tensor, index,
                        tensor->dtype == DTYPE_BOOL ? number != 0 : (uint64_t)number);
}
