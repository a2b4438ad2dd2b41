/* What the two tables behind test_case_is_unreliable share. */
#ifndef RWC_TOOLS_VERIFY_UNRELIABLE_H
#define RWC_TOOLS_VERIFY_UNRELIABLE_H

#include "ops/schema/operands.h"
#include "tools/verify/mutate.h"

#include <math.h>

typedef struct KnownFault {
    RunKind runs;
    double fixed_in; /* The first release without it. */
    OpId op;         /* Or ANY_OP. */
    bool (*applies)(const TestCase *variant, const CaseStep *step); /* NULL for every such node. */
} KnownFault;

#define ANY_OP OP_NONE
#define NEVER INFINITY

typedef struct FaultTable {
    const KnownFault *items;
    size_t count;
} FaultTable;

extern const FaultTable undefined_steps; /* undefined.c */
extern const FaultTable runtime_faults;  /* runtime_faults.c */

const CaseItem *step_operand(const TestCase *variant, const CaseStep *step, int position);
/* NULL if the operand is absent, or its rank is not known. */
const CaseShape *step_operand_shape(const TestCase *variant, const CaseStep *step, int position);
bool step_is_reduction(const CaseStep *step);
int64_t step_spacing(const TestCase *variant, const CaseStep *step, const char *name, int axis);
/* Whether an axis gains as many elements at one end as cropping leaves it, or more. */
bool step_pads_beyond(const TestCase *variant, const CaseStep *step, bool only_if_none_left);
bool step_is_product(const CaseStep *step);
/* `sign` is -1 or 0. */
bool step_has_scale_of_sign(const TestCase *variant, const CaseStep *step, int sign);

#endif
