/* Element types. */
#ifndef RWC_GRAPH_DTYPE_H
#define RWC_GRAPH_DTYPE_H

#include "base/text.h"

/* The numbers are those of ONNX's TensorProto.DataType. */
typedef enum DType {
    DTYPE_UNKNOWN,
    DTYPE_FLOAT,
    DTYPE_UINT8,
    DTYPE_INT8,
    DTYPE_UINT16,
    DTYPE_INT16,
    DTYPE_INT32,
    DTYPE_INT64,
    DTYPE_STRING,
    DTYPE_BOOL,
    DTYPE_FLOAT16,
    DTYPE_DOUBLE,
    DTYPE_UINT32,
    DTYPE_UINT64,
    DTYPE_COMPLEX64,
    DTYPE_COMPLEX128,
    DTYPE_BFLOAT16,
    DTYPE_FLOAT8E4M3FN,
    DTYPE_FLOAT8E4M3FNUZ,
    DTYPE_FLOAT8E5M2,
    DTYPE_FLOAT8E5M2FNUZ,
    DTYPE_UINT4,
    DTYPE_INT4,
    DTYPE_FLOAT4E2M1,
    DTYPE_FLOAT8E8M0,
    DTYPE_UINT2,
    DTYPE_INT2,
    DTYPE_FLOAT6E2M3,
    DTYPE_FLOAT6E3M2,
    DTYPE_COUNT,
} DType;

/* The spelling in rules, which is ONNX's in lower case: "float", "double", "int64". */
const char *dtype_name(DType dtype);
/* DTYPE_UNKNOWN for any other word. */
DType dtype_named(Bytes name);
/* DTYPE_UNKNOWN for a number that names no type. */
DType dtype_from_code(int64_t code);

/* Bits that an element takes in a payload: 8 for bool, 0 for strings and unknown. */
int dtype_bits(DType dtype);
/* Real floating-point types of any width. */
bool dtype_is_float(DType dtype);
/* Not bool. */
bool dtype_is_integer(DType dtype);
/* Floats, integers and bool: the types that tensor_float reads. */
static inline bool dtype_is_real(DType dtype) {
    return dtype_is_float(dtype) || dtype_is_integer(dtype) || dtype == DTYPE_BOOL;
}
/* Integer and float types that hold negative numbers. */
bool dtype_is_signed(DType dtype);

/* The finite range of a float type. */
double dtype_highest(DType dtype);
double dtype_lowest(DType dtype);
/* The range of an integer type or bool. For uint64, `high` stops at INT64_MAX. */
void dtype_integer_range(DType dtype, int64_t *low, int64_t *high);
/* The nearest value of a float type, ties to even. Overflow gives an infinity even in the types
 * that have none. */
double dtype_round(DType dtype, double number);
/* The gap between neighbouring values of a float type at `number`. */
double dtype_step(DType dtype, double number);

/* The bit patterns of a float type of at most 16 bits. Encoding rounds to nearest; an infinity
 * that the type lacks becomes NaN or, lacking that too, the end of the range. */
double dtype_decode(DType dtype, uint32_t bits);
uint32_t dtype_encode(DType dtype, double number);

#endif
