/* Element types: their names, ranges and bit patterns. */
#include "graph/dtype.h"

#include <float.h>
#include <math.h>

typedef enum DTypeClass {
    CLASS_OTHER,
    CLASS_BOOL,
    CLASS_UNSIGNED,
    CLASS_SIGNED,
    CLASS_FLOAT
} DTypeClass;

/* Which bit patterns of a float type are not finite numbers. */
typedef enum Specials {
    SPECIALS_IEEE,         /* The highest exponent holds the infinities and NaNs. */
    SPECIALS_NAN_ON_TOP,   /* All ones, whatever the sign, is NaN. */
    SPECIALS_NAN_FOR_ZERO, /* What would be -0.0 is NaN. */
    SPECIALS_NONE,
} Specials;

typedef struct DTypeInfo {
    const char *name;
    DTypeClass kind;
    int bits;
    int mantissa;     /* Stored bits. */
    int min_exponent; /* Of a normal number. */
    double highest;
    Specials specials;
} DTypeInfo;

#define FLOAT_INFO(name, bits, mantissa, min_exponent, highest, specials) \
    { name, CLASS_FLOAT, bits, mantissa, min_exponent, highest, SPECIALS_##specials }

static const DTypeInfo dtypes[DTYPE_COUNT] = {
    [DTYPE_UNKNOWN] = {"unknown", .kind = CLASS_OTHER},
    [DTYPE_STRING] = {"string", .kind = CLASS_OTHER},
    [DTYPE_COMPLEX64] = {"complex64", CLASS_OTHER, .bits = 64},
    [DTYPE_COMPLEX128] = {"complex128", CLASS_OTHER, .bits = 128},
    [DTYPE_BOOL] = {"bool", CLASS_BOOL, .bits = 8},
    [DTYPE_UINT2] = {"uint2", CLASS_UNSIGNED, .bits = 2},
    [DTYPE_UINT4] = {"uint4", CLASS_UNSIGNED, .bits = 4},
    [DTYPE_UINT8] = {"uint8", CLASS_UNSIGNED, .bits = 8},
    [DTYPE_UINT16] = {"uint16", CLASS_UNSIGNED, .bits = 16},
    [DTYPE_UINT32] = {"uint32", CLASS_UNSIGNED, .bits = 32},
    [DTYPE_UINT64] = {"uint64", CLASS_UNSIGNED, .bits = 64},
    [DTYPE_INT2] = {"int2", CLASS_SIGNED, .bits = 2},
    [DTYPE_INT4] = {"int4", CLASS_SIGNED, .bits = 4},
    [DTYPE_INT8] = {"int8", CLASS_SIGNED, .bits = 8},
    [DTYPE_INT16] = {"int16", CLASS_SIGNED, .bits = 16},
    [DTYPE_INT32] = {"int32", CLASS_SIGNED, .bits = 32},
    [DTYPE_INT64] = {"int64", CLASS_SIGNED, .bits = 64},
    [DTYPE_DOUBLE] = FLOAT_INFO("double", 64, 52, -1022, DBL_MAX, IEEE),
    [DTYPE_FLOAT] = FLOAT_INFO("float", 32, 23, -126, FLT_MAX, IEEE),
    [DTYPE_FLOAT16] = FLOAT_INFO("float16", 16, 10, -14, 65504, IEEE),
    [DTYPE_BFLOAT16] = FLOAT_INFO("bfloat16", 16, 7, -126, 0x1.FEp127, IEEE),
    [DTYPE_FLOAT8E4M3FN] = FLOAT_INFO("float8e4m3fn", 8, 3, -6, 448, NAN_ON_TOP),
    [DTYPE_FLOAT8E4M3FNUZ] = FLOAT_INFO("float8e4m3fnuz", 8, 3, -7, 240, NAN_FOR_ZERO),
    [DTYPE_FLOAT8E5M2] = FLOAT_INFO("float8e5m2", 8, 2, -14, 57344, IEEE),
    [DTYPE_FLOAT8E5M2FNUZ] = FLOAT_INFO("float8e5m2fnuz", 8, 2, -15, 57344, NAN_FOR_ZERO),
    [DTYPE_FLOAT8E8M0] = FLOAT_INFO("float8e8m0", 8, 0, -127, 0x1p127, NAN_ON_TOP),
    [DTYPE_FLOAT6E2M3] = FLOAT_INFO("float6e2m3", 6, 3, 0, 7.5, NONE),
    [DTYPE_FLOAT6E3M2] = FLOAT_INFO("float6e3m2", 6, 2, -2, 28, NONE),
    [DTYPE_FLOAT4E2M1] = FLOAT_INFO("float4e2m1", 4, 1, 0, 6, NONE),
};

/* float8e8m0 is a bare exponent: it has no sign, no zero and no subnormal numbers. */
#define E8M0_BIAS 127
#define E8M0_NAN 0xFF
#define E8M0_LOWEST 0x1p-127

const char *dtype_name(DType dtype) {
    return dtypes[dtype].name;
}

DType dtype_named(Bytes name) {
    for (int code = DTYPE_FLOAT; code < DTYPE_COUNT; code++)
        if (name.size > 0 && name.data[0] == dtypes[code].name[0] &&
            bytes_is(name, dtypes[code].name))
            return (DType)code;
    return DTYPE_UNKNOWN;
}

DType dtype_from_code(int64_t code) {
    return code > 0 && code < DTYPE_COUNT ? (DType)code : DTYPE_UNKNOWN;
}

int dtype_bits(DType dtype) {
    return dtypes[dtype].bits;
}

bool dtype_is_float(DType dtype) {
    return dtypes[dtype].kind == CLASS_FLOAT;
}

bool dtype_is_integer(DType dtype) {
    return dtypes[dtype].kind == CLASS_SIGNED || dtypes[dtype].kind == CLASS_UNSIGNED;
}

bool dtype_is_signed(DType dtype) {
    return dtypes[dtype].kind == CLASS_SIGNED ||
           (dtype_is_float(dtype) && dtype != DTYPE_FLOAT8E8M0);
}

double dtype_highest(DType dtype) {
    return dtypes[dtype].highest;
}

double dtype_lowest(DType dtype) {
    return dtype == DTYPE_FLOAT8E8M0 ? E8M0_LOWEST : -dtypes[dtype].highest;
}

void dtype_integer_range(DType dtype, int64_t *low, int64_t *high) {
    bool is_signed = dtypes[dtype].kind == CLASS_SIGNED;
    int bits = dtype == DTYPE_BOOL ? 1 : dtypes[dtype].bits - is_signed;
    *high = bits >= 63 ? INT64_MAX : (INT64_C(1) << bits) - 1;
    *low = is_signed ? -*high - 1 : 0;
}

/* The exponent that a finite number is stored with; subnormal numbers share the lowest. */
static int stored_exponent(const DTypeInfo *type, double number) {
    int exponent = number == 0 ? type->min_exponent : ilogb(number);
    return exponent < type->min_exponent ? type->min_exponent : exponent;
}

double dtype_step(DType dtype, double number) {
    const DTypeInfo *type = &dtypes[dtype];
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
    if (fabs(rounded) > dtypes[dtype].highest)
        return copysign(INFINITY, number);
    return rounded == 0 && dtypes[dtype].specials == SPECIALS_NAN_FOR_ZERO ? 0 : rounded;
}

/* Leaving out the sign, the exponent field with every bit set. */
static uint32_t top_exponent(const DTypeInfo *type) {
    return (1U << (type->bits - 1)) - (1U << type->mantissa);
}

double dtype_decode(DType dtype, uint32_t bits) {
    if (dtype == DTYPE_FLOAT8E8M0)
        return bits == E8M0_NAN ? NAN : ldexp(1, (int)bits - E8M0_BIAS);
    const DTypeInfo *type = &dtypes[dtype];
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
    const DTypeInfo *type = &dtypes[dtype];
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
