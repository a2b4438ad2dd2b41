/* Element types: their names, ranges and bit patterns. */
#include "graph/dtype.h"

#include <float.h>
#include <math.h>

typedef enum Kind { KIND_OTHER, KIND_BOOL, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT } Kind;

/* Which bit patterns of a float type are not finite numbers. */
typedef enum Specials {
    SPECIALS_IEEE,         /* The highest exponent holds the infinities and NaNs. */
    SPECIALS_NAN_ON_TOP,   /* All ones, whatever the sign, is NaN. */
    SPECIALS_NAN_FOR_ZERO, /* What would be -0.0 is NaN. */
    SPECIALS_NONE,
} Specials;

typedef struct Facts {
    const char *name;
    Kind kind;
    int bits;
    int mantissa;     /* Stored bits. */
    int min_exponent; /* Of a normal number. */
    double highest;
    Specials specials;
} Facts;

#define FLOAT_FACTS(name, bits, mantissa, min_exponent, highest, specials) \
    { name, KIND_FLOAT, bits, mantissa, min_exponent, highest, SPECIALS_##specials }

static const Facts facts[DTYPE_COUNT] = {
    [DTYPE_UNKNOWN] = {"unknown", .kind = KIND_OTHER},
    [DTYPE_STRING] = {"string", .kind = KIND_OTHER},
    [DTYPE_COMPLEX64] = {"complex64", KIND_OTHER, .bits = 64},
    [DTYPE_COMPLEX128] = {"complex128", KIND_OTHER, .bits = 128},
    [DTYPE_BOOL] = {"bool", KIND_BOOL, .bits = 8},
    [DTYPE_UINT2] = {"uint2", KIND_UNSIGNED, .bits = 2},
    [DTYPE_UINT4] = {"uint4", KIND_UNSIGNED, .bits = 4},
    [DTYPE_UINT8] = {"uint8", KIND_UNSIGNED, .bits = 8},
    [DTYPE_UINT16] = {"uint16", KIND_UNSIGNED, .bits = 16},
    [DTYPE_UINT32] = {"uint32", KIND_UNSIGNED, .bits = 32},
    [DTYPE_UINT64] = {"uint64", KIND_UNSIGNED, .bits = 64},
    [DTYPE_INT2] = {"int2", KIND_SIGNED, .bits = 2},
    [DTYPE_INT4] = {"int4", KIND_SIGNED, .bits = 4},
    [DTYPE_INT8] = {"int8", KIND_SIGNED, .bits = 8},
    [DTYPE_INT16] = {"int16", KIND_SIGNED, .bits = 16},
    [DTYPE_INT32] = {"int32", KIND_SIGNED, .bits = 32},
    [DTYPE_INT64] = {"int64", KIND_SIGNED, .bits = 64},
    [DTYPE_DOUBLE] = FLOAT_FACTS("double", 64, 52, -1022, DBL_MAX, IEEE),
    [DTYPE_FLOAT] = FLOAT_FACTS("float", 32, 23, -126, FLT_MAX, IEEE),
    [DTYPE_FLOAT16] = FLOAT_FACTS("float16", 16, 10, -14, 65504, IEEE),
    [DTYPE_BFLOAT16] = FLOAT_FACTS("bfloat16", 16, 7, -126, 0x1.FEp127, IEEE),
    [DTYPE_FLOAT8E4M3FN] = FLOAT_FACTS("float8e4m3fn", 8, 3, -6, 448, NAN_ON_TOP),
    [DTYPE_FLOAT8E4M3FNUZ] = FLOAT_FACTS("float8e4m3fnuz", 8, 3, -7, 240, NAN_FOR_ZERO),
    [DTYPE_FLOAT8E5M2] = FLOAT_FACTS("float8e5m2", 8, 2, -14, 57344, IEEE),
    [DTYPE_FLOAT8E5M2FNUZ] = FLOAT_FACTS("float8e5m2fnuz", 8, 2, -15, 57344, NAN_FOR_ZERO),
    [DTYPE_FLOAT8E8M0] = FLOAT_FACTS("float8e8m0", 8, 0, -127, 0x1p127, NAN_ON_TOP),
    [DTYPE_FLOAT6E2M3] = FLOAT_FACTS("float6e2m3", 6, 3, 0, 7.5, NONE),
    [DTYPE_FLOAT6E3M2] = FLOAT_FACTS("float6e3m2", 6, 2, -2, 28, NONE),
    [DTYPE_FLOAT4E2M1] = FLOAT_FACTS("float4e2m1", 4, 1, 0, 6, NONE),
};

/* float8e8m0 is a bare exponent: it has no sign, no zero and no subnormal numbers. */
#define E8M0_BIAS 127
#define E8M0_NAN 0xFF
#define E8M0_LOWEST 0x1p-127

const char *dtype_name(DType dtype) {
    return facts[dtype].name;
}

DType dtype_named(Bytes name) {
    for (int code = DTYPE_FLOAT; code < DTYPE_COUNT; code++)
        if (name.size > 0 && name.data[0] == facts[code].name[0] &&
            bytes_is(name, facts[code].name))
            return (DType)code;
    return DTYPE_UNKNOWN;
}

DType dtype_from_code(int64_t code) {
    return code > 0 && code < DTYPE_COUNT ? (DType)code : DTYPE_UNKNOWN;
}

int dtype_bits(DType dtype) {
    return facts[dtype].bits;
}

bool dtype_is_float(DType dtype) {
    return facts[dtype].kind == KIND_FLOAT;
}

bool dtype_is_integer(DType dtype) {
    return facts[dtype].kind == KIND_SIGNED || facts[dtype].kind == KIND_UNSIGNED;
}

bool dtype_is_signed(DType dtype) {
    return facts[dtype].kind == KIND_SIGNED || (dtype_is_float(dtype) && dtype != DTYPE_FLOAT8E8M0);
}

double dtype_highest(DType dtype) {
    return facts[dtype].highest;
}

double dtype_lowest(DType dtype) {
    return dtype == DTYPE_FLOAT8E8M0 ? E8M0_LOWEST : -facts[dtype].highest;
}

void dtype_integer_range(DType dtype, int64_t *low, int64_t *high) {
    bool is_signed = facts[dtype].kind == KIND_SIGNED;
    int bits = dtype == DTYPE_BOOL ? 1 : facts[dtype].bits - is_signed;
    *high = bits >= 63 ? INT64_MAX : (INT64_C(1) << bits) - 1;
    *low = is_signed ? -*high - 1 : 0;
}

/* The exponent that a finite number is stored with; subnormal numbers share the lowest. */
static int stored_exponent(const Facts *type, double number) {
    int exponent = number == 0 ? type->min_exponent : ilogb(number);
    return exponent < type->min_exponent ? type->min_exponent : exponent;
}

double dtype_step(DType dtype, double number) {
    const Facts *type = &facts[dtype];
    if (!isfinite(number))
        return fabs(number);
    return ldexp(1, stored_exponent(type, number) - type->mantissa);
}

double dtype_round(DType dtype, double number) {
    if (dtype == DTYPE_FLOAT)
        return (float)number;
    if (dtype == DTYPE_DOUBLE || !isfinite(number))
        return number;
    if (dtype == DTYPE_FLOAT8E8M0 && number < E8M0_LOWEST)
        return E8M0_LOWEST;
    double step = dtype_step(dtype, number);
    double rounded = rint(number / step) * step;
    if (fabs(rounded) > facts[dtype].highest)
        return copysign(INFINITY, number);
    return rounded == 0 && facts[dtype].specials == SPECIALS_NAN_FOR_ZERO ? 0 : rounded;
}

/* Leaving out the sign, the exponent field with every bit set. */
static uint32_t top_exponent(const Facts *type) {
    return (1U << (type->bits - 1)) - (1U << type->mantissa);
}

double dtype_decode(DType dtype, uint32_t bits) {
    if (dtype == DTYPE_FLOAT8E8M0)
        return bits == E8M0_NAN ? NAN : ldexp(1, (int)bits - E8M0_BIAS);
    const Facts *type = &facts[dtype];
    uint32_t sign = 1U << (type->bits - 1);
    uint32_t rest = bits & (sign - 1);
    uint32_t one = 1U << type->mantissa;
    int field = (int)(rest >> type->mantissa);
    double size = ldexp(field ? one | (rest & (one - 1)) : rest,
                        type->min_exponent + (field ? field - 1 : 0) - type->mantissa);
    if (type->specials == SPECIALS_IEEE && rest >= top_exponent(type))
        size = rest == top_exponent(type) ? INFINITY : NAN;
    else if (size > type->highest || (type->specials == SPECIALS_NAN_FOR_ZERO && bits == sign))
        size = NAN;
    return bits & sign ? -size : size;
}

uint32_t dtype_encode(DType dtype, double number) {
    number = dtype_round(dtype, number);
    if (dtype == DTYPE_FLOAT8E8M0)
        return isfinite(number) ? (uint32_t)(ilogb(number) + E8M0_BIAS) : E8M0_NAN;
    const Facts *type = &facts[dtype];
    uint32_t sign_bit = 1U << (type->bits - 1);
    uint32_t sign = signbit(number) ? sign_bit : 0;
    if (isfinite(number)) {
        int exponent = stored_exponent(type, number);
        /* A normal number's leading one carries into the exponent field. */
        uint32_t significand = (uint32_t)ldexp(fabs(number), type->mantissa - exponent);
        return sign | (((uint32_t)(exponent - type->min_exponent) << type->mantissa) + significand);
    }
    if (type->specials == SPECIALS_NAN_FOR_ZERO)
        return sign_bit;
    if (type->specials != SPECIALS_IEEE)
        return sign | (sign_bit - 1);
    return sign | top_exponent(type) | (isnan(number) ? 1U << (type->mantissa - 1) : 0);
}
