/* Looks a variant's steps up in the tables of those whose results set no standard. */
#include "tools/verify/unreliable.h"

#include <string.h>

const CaseItem *step_operand(const TestCase *variant, const CaseStep *step, int position) {
    return step_input(step, position) != NO_ITEM ? &variant->items.items[step->inputs[position]]
                                                 : NULL;
}

const CaseShape *step_operand_shape(const TestCase *variant, const CaseStep *step, int position) {
    const CaseItem *item = step_operand(variant, step, position);
    return item && (item_is_leaf(item) || !item->hides_rank) ? &item->shape : NULL;
}

bool step_is_reduction(const CaseStep *step) {
    return strncmp(step->signature->name, "Reduce", strlen("Reduce")) == 0;
}

int64_t step_spacing(const TestCase *variant, const CaseStep *step, const char *name, int axis) {
    Integers given;
    bool is_given = step_read_integers(variant, step, name, &given) && axis < given.count;
    return is_given ? given.items[axis] : 1;
}

bool step_pads_beyond(const TestCase *variant, const CaseStep *step, bool only_if_none_left) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    Integers pads;
    Integers axes;
    if (!x || !step_read_integers(variant, step, "pads", &pads))
        return false;
    bool has_axes = step_read_integers(variant, step, "axes", &axes);
    int count = pads.count / 2;
    for (int i = 0; i < count && (!has_axes || i < axes.count); i++) {
        int64_t axis = has_axes ? axis_from_front(axes.items[i], x->rank) : i;
        bool rises = pads.items[i] < pads.items[i + count];
        int64_t least = pads.items[rises ? i : i + count];
        int64_t most = pads.items[rises ? i + count : i];
        if (axis < 0 || axis >= x->rank || most <= 0)
            continue;
        int64_t left = x->dims[axis] + (least < 0 ? least : 0);
        if (only_if_none_left ? least < 0 && left <= 0 : most >= left)
            return true;
    }
    return false;
}

bool step_is_product(const CaseStep *step) {
    return step->signature->op == OP_Gemm || strstr(step->signature->name, "MatMul");
}

bool step_has_scale_of_sign(const TestCase *variant, const CaseStep *step, int sign) {
    const Tensor *scale =
        step_operand(variant, step, 1) ? step_operand(variant, step, 1)->contents : NULL;
    for (size_t i = 0; scale && i < scale->count; i++)
        if (sign < 0 ? tensor_float(scale, i) < 0 : tensor_float(scale, i) == 0)
            return true;
    return false;
}

/* A model is built with one size for each symbol. */
static bool gives_symbol_two_sizes(const TestCase *variant, const CaseShape *shape) {
    FOR_EACH_ITEM (item, variant)
        for (int a = 0; item_is_fed(item) && a < item->shape.rank; a++)
            for (int b = 0; b < shape->rank; b++)
                if (shape->declared[b] > 0 && shape->declared[b] == item->shape.declared[a] &&
                    shape->dims[b] != item->shape.dims[a])
                    return true;
    return false;
}

static bool is_listed(FaultTable table, const TestCase *variant, RunKind runs, double release) {
    FOR_EACH_STEP (step, variant)
        for (const KnownFault *fault = table.items; fault < table.items + table.count; fault++)
            if (fault->runs == runs && release < fault->fixed_in &&
                (fault->op == ANY_OP || fault->op == step->signature->op) &&
                (!fault->applies || fault->applies(variant, step)))
                return true;
    return false;
}

bool test_case_is_unreliable(const TestCase *variant, RunKind runs, double release) {
    for (size_t i = 0; runs == RUNS_ALL && i < variant->items.count; i++)
        if (item_is_fed(&variant->items.items[i]) &&
            gives_symbol_two_sizes(variant, &variant->items.items[i].shape))
            return true;
    return is_listed(undefined_steps, variant, runs, release) ||
           is_listed(runtime_faults, variant, runs, release);
}
