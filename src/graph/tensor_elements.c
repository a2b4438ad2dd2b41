/* Reading, writing and converting the elements of tensors. */
#include "graph/f16c.h"
#include "graph/tensor.h"
#include "graph/unaligned.h"

#include <math.h>

#define FLOAT_SIGN 0x80000000U
#define FLOAT_INFINITY 0x7F800000U
#define FLOAT_QUIET 0x00400000U /* The bit that a converted NaN always has. */
#define HALF_INFINITY 0x7C00U
#define HALF_NAN 0x7E00U
#define HALF_MIN_NORMAL 0x0400U
#define HALF_SHIFT 13               /* The mantissa bits that a float has and a half lacks. */
#define HALF_REBIAS (112U << 23)    /* The difference of their exponent biases. */
#define HALF_TINY (113U << 23)      /* 2^-14 as a float: halves below it are subnormal. */
#define HALF_OVERFLOWS (143U << 23) /* 2^16 as a float. */

static inline float float_of_bits(uint32_t bits) {
    return load_float(&bits, 0);
}

static inline uint32_t bits_of_float(float number) {
    return load_u32(&number, 0);
}

/* A choice with no branch, so that the loops around it vectorize. */
static inline uint32_t choose(bool condition, uint32_t yes, uint32_t no) {
    uint32_t mask = 0U - condition;
    return (yes & mask) | (no & ~mask);
}

static inline float float_of_half(uint32_t half) {
    uint32_t rest = half & 0x7FFF;
    uint32_t normal = (rest << HALF_SHIFT) + HALF_REBIAS;
    uint32_t bits = choose(rest >= HALF_INFINITY, normal | FLOAT_INFINITY, normal);
    bits |= choose(rest > HALF_INFINITY, FLOAT_QUIET, 0);
    bits = choose(rest < HALF_MIN_NORMAL, bits_of_float((float)(int32_t)rest * 0x1p-24F), bits);
    return float_of_bits(bits | (half & 0x8000) << 16);
}

static inline uint16_t half_of_float(uint32_t bits) {
    uint32_t rest = bits & ~FLOAT_SIGN;
    uint32_t half = (rest - HALF_REBIAS + 0xFFF + (rest >> HALF_SHIFT & 1)) >> HALF_SHIFT;
    /* Floats near 0.5 are spaced like subnormal halves, so the addition does the rounding. */
    uint32_t subnormal = bits_of_float(float_of_bits(rest) + 0.5F) - bits_of_float(0.5F);
    half = choose(rest < HALF_TINY, subnormal, half);
    half = choose(rest >= HALF_OVERFLOWS, HALF_INFINITY, half);
    half = choose(rest > FLOAT_INFINITY, HALF_NAN | (rest >> HALF_SHIFT & 0x3FF), half);
    return (uint16_t)(half | (bits & FLOAT_SIGN) >> 16);
}

static inline uint16_t bfloat_of_float(uint32_t bits) {
    uint32_t rounded = bits + 0x7FFF + (bits >> 16 & 1);
    uint32_t quiet_nan = bits | FLOAT_QUIET;
    return (uint16_t)(choose((bits & ~FLOAT_SIGN) > FLOAT_INFINITY, quiet_nan, rounded) >> 16);
}

/* The float next to a number, with its last bit set unless it is exact. Rounding that further
 * gives what rounding the number itself would. */
static uint32_t round_to_odd(double number) {
    float nearest = (float)number;
    return (bits_of_float(nearest) - (fabs((double)nearest) > fabs(number))) | (nearest != number);
}

uint64_t tensor_bits(const Tensor *tensor, size_t index) {
    const uint8_t *bytes = tensor->data;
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
    if (tensor->dtype == DTYPE_INT64)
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
    switch (tensor->dtype) {
    case DTYPE_FLOAT:
        return load_float(tensor->data, index);
    case DTYPE_DOUBLE:
        return load_double(tensor->data, index);
    case DTYPE_FLOAT16:
        return float_of_half(load_u16(tensor->data, index));
    case DTYPE_BFLOAT16:
        return float_of_bits((uint32_t)load_u16(tensor->data, index) << 16);
    case DTYPE_UINT64:
        return (double)load_u64(tensor->data, index);
    default:
        if (dtype_is_float(tensor->dtype))
            return dtype_decode(tensor->dtype, (uint32_t)tensor_bits(tensor, index));
        return (double)tensor_int(tensor, index);
    }
}

Bytes tensor_string(const Tensor *tensor, size_t index) {
    return ((const Bytes *)tensor->data)[index];
}

void tensor_set_float(Tensor *tensor, size_t index, double number) {
    char *bytes = tensor_payload(tensor);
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

static bool is_16_bit_float(DType dtype) {
    return dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16;
}

static void widen(DType dtype, const void *restrict from, float *restrict to, size_t count) {
    if (dtype == DTYPE_FLOAT16) {
        for (size_t i = f16c_widen(from, to, count); i < count; i++)
            to[i] = float_of_half(load_u16(from, i));
    } else {
        for (size_t i = 0; i < count; i++)
            to[i] = float_of_bits((uint32_t)load_u16(from, i) << 16);
    }
}

static void narrow(DType dtype, const void *restrict from, uint16_t *restrict to, size_t count) {
    if (dtype == DTYPE_FLOAT16) {
        for (size_t i = f16c_narrow(from, to, count); i < count; i++)
            to[i] = half_of_float(load_u32(from, i));
    } else {
        for (size_t i = 0; i < count; i++)
            to[i] = bfloat_of_float(load_u32(from, i));
    }
}

Tensor *tensor_convert_floats(Context *context, const Tensor *tensor, DType dtype) {
    Tensor *result = tensor_new(context, dtype, tensor->rank, tensor->dims);
    if (dtype == DTYPE_FLOAT && is_16_bit_float(tensor->dtype)) {
        widen(tensor->dtype, tensor->data, tensor_payload(result), tensor->count);
    } else if (tensor->dtype == DTYPE_FLOAT && is_16_bit_float(dtype)) {
        narrow(dtype, tensor->data, tensor_payload(result), tensor->count);
    } else {
        for (size_t i = 0; i < tensor->count; i++)
            tensor_set_float(result, i, tensor_float(tensor, i));
    }
    return result;
}
