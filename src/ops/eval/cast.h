/* Rounding into the float types of 8 bits or fewer, which casts and quantization share. */
#ifndef RWC_OPS_EVAL_CAST_H
#define RWC_OPS_EVAL_CAST_H

#include "ops/eval/call.h"

void store_small_float(EvalCall *call, Tensor *result, size_t index, double number, bool saturate);

#endif
