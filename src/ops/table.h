/* The operator table: what rwc knows of each standard operator beyond its signatures. */
#ifndef RWC_OPS_TABLE_H
#define RWC_OPS_TABLE_H

#include "ops/schema/schema.h"

struct EvalCall;
struct InferStep;

typedef struct OpInfo {
    uint8_t version; /* The newest that the row was written for. A later one is OPAQUE. */
    void (*infer)(struct InferStep *step); /* From infer/rules.h, or NULL. */
    void (*eval)(struct EvalCall *call);   /* From eval/kernels.h, or NULL. */
    uint32_t traits;                       /* From schema/traits.h. */
    /* The versions that changed more than the element types allowed; see opset/opset.h. */
    struct {
        uint8_t since;
        uint8_t change;
    } changes[4];
    double (*math)(double x); /* What eval_unary applies to a float. */
} OpInfo;

/* All zeroes for an operator that is not standard. */
const OpInfo *op_info(OpId op);

#endif
