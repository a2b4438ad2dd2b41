/* The recipe of Add, Sub, Mul and Div on floats, with broadcasting. */
#include "graph/unaligned.h"
#include "graph/vectors.h"
#include "ops/eval/lazy.h"

#include <math.h>

typedef struct ArithmeticRecipe {
    TensorRecipe recipe;
    Operation operation;
    Shape shape;
    Layout layouts[2];
} ArithmeticRecipe;

/* As in tensor_set_float: the sign and payload of a NaN depend on the processor. */
static ALWAYS_INLINE float with_plain_nan(float number) {
    return isnan(number) ? NAN : number;
}

/* A row, in which each input either advances or stands still. New weights spend their time here, so
 * each case is a loop that vectorizes. */
#define DEFINE_ROW(name, operator)                                                   \
    static ALWAYS_INLINE void name(float *restrict out, const void *restrict a,      \
                                   const void *restrict b, const LayoutWalk *walk) { \
        size_t length = (size_t)walk->length;                                        \
        float first_a = load_float(a, 0);                                            \
        float first_b = load_float(b, 0);                                            \
        if (walk->step[2] == 0) {                                                    \
            for (size_t i = 0; i < length; i++)                                      \
                out[i] = with_plain_nan(load_float(a, i) operator first_b);          \
        } else if (walk->step[1] == 0) {                                             \
            for (size_t i = 0; i < length; i++)                                      \
                out[i] = with_plain_nan(first_a operator load_float(b, i));          \
        } else {                                                                     \
            for (size_t i = 0; i < length; i++)                                      \
                out[i] = with_plain_nan(load_float(a, i) operator load_float(b, i)); \
        }                                                                            \
    }

DEFINE_ROW(add_row, +)
DEFINE_ROW(subtract_row, -)
DEFINE_ROW(multiply_row, *)
DEFINE_ROW(divide_row, /)

static ALWAYS_INLINE void combine_rows(Operation operation, float *result,
                                       const char *const data[2], LayoutWalk *walk) {
    for (; walk->more; walk_next(walk)) {
        float *out = result + walk->at[0];
        const char *a = data[0] + (size_t)walk->at[1] * sizeof(float);
        const char *b = data[1] + (size_t)walk->at[2] * sizeof(float);
        if (operation == COMBINE_ADD)
            add_row(out, a, b, walk);
        else if (operation == COMBINE_SUBTRACT)
            subtract_row(out, a, b, walk);
        else if (operation == COMBINE_MULTIPLY)
            multiply_row(out, a, b, walk);
        else
            divide_row(out, a, b, walk);
    }
}

static WIDE_VECTORS void combine_widely(Operation operation, float *result,
                                        const char *const data[2], LayoutWalk *walk) {
    combine_rows(operation, result, data, walk);
}

/* Reads what a box needs of each operand, and gives the layouts of that. */
static void read_operands(const ArithmeticRecipe *arithmetic, const Box *box, Layout layouts[2],
                          const char *data[static 2]) {
    size_t firsts[2];
    size_t counts[2];
    for (int i = 0; i < 2; i++) {
        layouts[i] = layout_in_box(&arithmetic->layouts[i], box);
        LayoutSpan span = layout_span(&layouts[i], &box->shape);
        firsts[i] = (size_t)span.first;
        counts[i] = (size_t)span.count;
        layouts[i].start = 0;
    }
    tensor_read_both((const Tensor *const *)arithmetic->recipe.operands, firsts, counts, data);
}

static void fill(const TensorRecipe *recipe, size_t first, size_t count, char *to) {
    const ArithmeticRecipe *arithmetic = (const ArithmeticRecipe *)recipe;
    for (size_t done = 0; done < count;) {
        Box box = box_at(&arithmetic->shape, first + done, count - done);
        Layout layouts[3] = {layout_dense(&box.shape)};
        const char *data[2];
        read_operands(arithmetic, &box, layouts + 1, data);
        float *out = (float *)(void *)to + done;
        LayoutWalk walk;
        walk_rows(&walk, &box.shape, layouts, 3);
        if (has_wide_vectors())
            combine_widely(arithmetic->operation, out, data, &walk);
        else
            combine_rows(arithmetic->operation, out, data, &walk);
        done += box.count;
    }
}

/* No element's absolute value is below this. */
static double floor_of(const Tensor *tensor) {
    FloatRange all = tensor_extremes(tensor, 1).all;
    if (isnan(all.low) || isnan(all.high))
        return 0;
    return all.low > 0 ? all.low : all.high < 0 ? -all.high : 0;
}

static double ceiling(const TensorRecipe *recipe) {
    Operation operation = ((const ArithmeticRecipe *)recipe)->operation;
    double a = tensor_ceiling(recipe->operands[0]);
    if (operation == COMBINE_DIVIDE) {
        double divisor = floor_of(recipe->operands[1]);
        return divisor > 0 ? a / divisor : INFINITY;
    }
    double b = tensor_ceiling(recipe->operands[1]);
    return operation == COMBINE_MULTIPLY ? a * b : a + b;
}

static const RecipeKind arithmetic_kind = {sizeof(ArithmeticRecipe), fill, ceiling};

/* Whether it scales a large operand down by a small one, which spares a pass over the large one. */
static bool scales_down(Operation operation, const Tensor *a, const Tensor *b) {
    if (a->size < LARGE_TENSOR && b->size < LARGE_TENSOR)
        return false;
    if (operation == COMBINE_DIVIDE)
        return b->count < a->count && floor_of(b) >= 1;
    return operation == COMBINE_MULTIPLY && a->count != b->count &&
           tensor_ceiling(a->count < b->count ? a : b) <= 1;
}

void lazy_arithmetic(EvalCall *call, Operation operation, const Shape *shape) {
    Tensor *const *inputs = call->inputs;
    ArithmeticRecipe arithmetic = {
        {.kind = &arithmetic_kind,
         .dtype = DTYPE_FLOAT,
         .operands = inputs,
         .operand_count = 2,
         .keeps_finite = scales_down(operation, inputs[0], inputs[1])},
        operation,
        *shape,
        {layout_reading(call, inputs[0], shape), layout_reading(call, inputs[1], shape)}};
    eval_recipe(call, 0, &arithmetic.recipe, shape);
}
