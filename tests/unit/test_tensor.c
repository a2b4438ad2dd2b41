/* Element types and tensors. */
#include "unit.h"

#include "base/random.h"
#include "graph/tensor.h"

#include <math.h>

static Tensor *vector_of(Context *context, DType dtype, int64_t count) {
    return tensor_new(context, dtype, 1, &count);
}

TEST(names_and_codes_round_trip) {
    for (int code = 1; code < DTYPE_COUNT; code++)
        ck_assert_int_eq(dtype_named(bytes_of(dtype_name(dtype_from_code(code)))), code);
    ck_assert_int_eq(dtype_named(bytes_of("unknown")), DTYPE_UNKNOWN);
    ck_assert_int_eq(dtype_from_code(DTYPE_COUNT), DTYPE_UNKNOWN);
    ck_assert_int_eq(dtype_from_code(-1), DTYPE_UNKNOWN);
}

TEST(integer_ranges) {
    static const int64_t cases[][3] = {{DTYPE_BOOL, 0, 1},
                                       {DTYPE_INT2, -2, 1},
                                       {DTYPE_UINT4, 0, 15},
                                       {DTYPE_UINT32, 0, UINT32_MAX},
                                       {DTYPE_INT64, INT64_MIN, INT64_MAX},
                                       {DTYPE_UINT64, 0, INT64_MAX}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t low;
        int64_t high;
        dtype_integer_range((DType)cases[i][0], &low, &high);
        ck_assert(low == cases[i][1] && high == cases[i][2]);
    }
}

TEST(rounding_takes_ties_to_even_and_overflows_to_infinity) {
    ck_assert(dtype_round(DTYPE_FLOAT16, 2049) == 2048);
    ck_assert(dtype_round(DTYPE_FLOAT16, 2051) == 2052);
    ck_assert(dtype_round(DTYPE_FLOAT16, 65519.9) == 65504);
    ck_assert(dtype_round(DTYPE_FLOAT16, -65520) == -INFINITY);
    ck_assert(dtype_round(DTYPE_FLOAT16, 0x1p-25) == 0);
    ck_assert(dtype_round(DTYPE_FLOAT8E4M3FN, 464) == 448);
    ck_assert(dtype_round(DTYPE_FLOAT8E4M3FN, 465) == INFINITY);
    ck_assert(dtype_round(DTYPE_FLOAT4E2M1, 2.5) == 2);
    ck_assert(!signbit(dtype_round(DTYPE_FLOAT8E5M2FNUZ, -1e-30)));
    ck_assert(dtype_step(DTYPE_FLOAT, 1) == 0x1p-23);
    ck_assert(dtype_step(DTYPE_DOUBLE, 0) == 0x1p-1074);
}

TEST(every_small_float_survives_a_round_trip) {
    for (int code = 1; code < DTYPE_COUNT; code++) {
        DType dtype = (DType)code;
        if (!dtype_is_float(dtype) || dtype_bits(dtype) > 16)
            continue;
        Tensor *tensor = vector_of(context, dtype, 2);
        double highest = 0;
        int faults = 0;
        for (uint32_t bits = 0; bits < 1U << dtype_bits(dtype); bits++) {
            double number = dtype_decode(dtype, bits);
            tensor_set_bits(tensor, 0, bits);
            tensor_set_float(tensor, 1, tensor_float(tensor, 0));
            if (isnan(number))
                faults += !isnan(tensor_float(tensor, 1));
            else
                faults += dtype_encode(dtype, number) != bits || tensor_bits(tensor, 1) != bits;
            faults += tensor_is_finite(tensor) != (bool)isfinite(number);
            highest = isfinite(number) ? fmax(highest, number) : highest;
        }
        ck_assert_msg(faults == 0 && highest == dtype_highest(dtype), "%s", dtype_name(dtype));
    }
}

TEST(fast_conversions_to_16_bits_agree_with_plain_rounding) {
    Random random = {1};
    Tensor *floats = vector_of(context, DTYPE_FLOAT, 100000);
    /* Every other number is a tie, or exact. */
    for (size_t i = 0; i < floats->count; i++)
        tensor_set_bits(floats, i, random_next(&random) & (i % 2 ? 0xFFFFF000 : 0xFFFFFFFF));
    for (int pass = 0; pass < 2; pass++) {
        DType dtype = pass ? DTYPE_FLOAT16 : DTYPE_BFLOAT16;
        Tensor *narrow = tensor_convert_floats(context, floats, dtype);
        Tensor *back = tensor_convert_floats(context, narrow, DTYPE_FLOAT);
        int faults = 0;
        for (size_t i = 0; i < floats->count; i++) {
            double number = tensor_float(floats, i);
            if (isnan(number)) {
                faults += !isnan(tensor_float(back, i));
                continue;
            }
            faults += tensor_float(back, i) != dtype_round(dtype, number);
            number *= i % 4 == 1 ? 1 + 0x1p-40 : 1 - 0x1p-40;
            tensor_set_float(narrow, i, number);
            faults += tensor_float(narrow, i) != dtype_round(dtype, number);
        }
        ck_assert_int_eq(faults, 0);
    }
}

/* A tensor of one element is too short for the processor's own instructions. */
static int count_differences_from_singles(Context *context, Tensor *tensor, DType dtype) {
    Tensor *together = tensor_convert_floats(context, tensor, dtype);
    Tensor *single = vector_of(context, tensor->dtype, 1);
    int differences = 0;
    for (size_t i = 0; i < tensor->count; i++) {
        tensor_set_bits(single, 0, tensor_bits(tensor, i));
        Tensor *alone = tensor_convert_floats(context, single, dtype);
        differences += tensor_bits(alone, 0) != tensor_bits(together, i);
        tensor_release(context, alone);
    }
    return differences;
}

TEST(halves_convert_to_the_same_bits_on_any_processor) {
    Tensor *halves = vector_of(context, DTYPE_FLOAT16, 1 << 16);
    Tensor *floats = vector_of(context, DTYPE_FLOAT, 1 << 16);
    Random random = {2};
    for (size_t i = 0; i < halves->count; i++) {
        tensor_set_bits(halves, i, i);
        tensor_set_bits(floats, i, i << 16 | (random_next(&random) & (i % 2 ? 0xF000 : 0xFFFF)));
    }
    ck_assert_int_eq(count_differences_from_singles(context, halves, DTYPE_FLOAT), 0);
    ck_assert_int_eq(count_differences_from_singles(context, floats, DTYPE_FLOAT16), 0);
}

TEST(narrow_elements_are_packed_low_bits_first) {
    Tensor *nibbles = vector_of(context, DTYPE_INT4, 3);
    tensor_set_int(nibbles, 0, -1);
    tensor_set_int(nibbles, 1, 18);
    tensor_set_int(nibbles, 2, -8);
    ck_assert_mem_eq(nibbles->data, "\x2F\x08", 2);
    ck_assert_int_eq(tensor_int(nibbles, 2), -8);

    Tensor *sixes = vector_of(context, DTYPE_FLOAT6E2M3, 4);
    tensor_set_bits(sixes, 1, 0x3F);
    tensor_set_bits(sixes, 3, 0x21);
    ck_assert_uint_eq(sixes->size, 3);
    ck_assert_mem_eq(sixes->data, "\xC0\x0F\x84", 3);
    ck_assert(tensor_float(sixes, 1) == -7.5);
}

TEST(measuring_refuses_negative_and_overflowing_shapes) {
    size_t count;
    size_t size;
    ck_assert(!tensor_measure(DTYPE_FLOAT, 2, (int64_t[]){0, -1}, &count, &size));
    ck_assert(!tensor_measure(DTYPE_FLOAT, 2, (int64_t[]){1LL << 32, 1LL << 32}, &count, &size));
    ck_assert(!tensor_measure(DTYPE_DOUBLE, 1, (int64_t[]){1LL << 61}, &count, &size));
    ck_assert(tensor_measure(DTYPE_FLOAT, 3, (int64_t[]){INT64_MAX, 7, 0}, &count, &size));
    ck_assert(count == 0 && size == 0);
}

TEST(a_reshaped_tensor_keeps_its_payload_alive) {
    Tensor *first = tensor_of_ints(context, (int64_t[]){1, 2, 3, 4}, 4);
    Tensor *second = tensor_reshaped(context, first, 2, (int64_t[]){2, 2});
    Tensor *third = tensor_reshaped(context, second, 2, (int64_t[]){4, 1});
    ck_assert_ptr_eq(third->data, first->data);
    ck_assert(!tensor_equal(second, third));
    tensor_release(context, first);
    tensor_release(context, second);
    ck_assert_uint_eq(third->owner->references, 1);
    ck_assert_int_eq(tensor_int(third, 3), 4);
    tensor_release(context, third);
}

TEST(comparison_goes_by_bits_and_ignores_padding) {
    int64_t three = 3;
    Tensor a = {DTYPE_UINT4, 1, &three, 3, "\x11\x01", .size = 2};
    Tensor b = {DTYPE_UINT4, 1, &three, 3, "\x11\xF1", .size = 2};
    ck_assert(tensor_equal(&a, &b) && tensor_is_uniform(&b));
    ck_assert(tensor_full_hash(&a) == tensor_full_hash(&b));
    b.data = "\x11\x02";
    ck_assert(!tensor_equal(&a, &b) && !tensor_is_uniform(&b));

    Tensor *zeroes = vector_of(context, DTYPE_FLOAT, 2);
    tensor_set_float(zeroes, 0, 0.0);
    tensor_set_float(zeroes, 1, -0.0);
    ck_assert(!tensor_is_uniform(zeroes));
}

TEST(payloads_may_be_unaligned_or_missing) {
    int64_t two = 2;
    _Alignas(8) static const char bytes[] = "\0\0\0\x80\x3F\0\0\x80\x7F";
    Tensor odd = {DTYPE_FLOAT, 1, &two, 2, bytes + 1, .size = 8};
    ck_assert(tensor_float(&odd, 0) == 1 && !tensor_is_finite(&odd));
    ck_assert_uint_eq(tensor_bits(tensor_convert_floats(context, &odd, DTYPE_FLOAT16), 1), 0x7C00);

    Tensor empty = {DTYPE_FLOAT, 1, &(int64_t){0}, .data = NULL};
    Tensor *other = vector_of(context, DTYPE_FLOAT, 0);
    ck_assert(tensor_equal(&empty, other) && tensor_is_finite(&empty));
    ck_assert(tensor_sample_hash(&empty) == tensor_sample_hash(other));
}
