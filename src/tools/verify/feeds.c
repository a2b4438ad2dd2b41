/* Making inputs that are likely to tell a wrong rewrite from a right one. */
#include "tools/verify/feeds.h"

#include <math.h>

/* A variant with more elements gets only the first few styles. */
#define LARGE_VARIANT 16384
#define THOROUGH_ROUNDS 8

typedef enum FeedStyle {
    STYLE_ORDINARY,
    STYLE_POSITIVE,
    STYLE_OFF_CENTRE, /* Far from 0, and close together. */
    STYLE_PEAK_LAST,  /* The largest is last, where its index is large too. */
    STYLES_WHEN_LARGE,
    STYLE_TIES = STYLES_WHEN_LARGE, /* A few round numbers, 0 among them. */
    STYLE_EDGES, /* The numbers in the model and in the rule, and their neighbours. */
    STYLE_LARGE,
    STYLE_TINY,
    STYLE_NEGATIVE,
    STYLE_ZERO,
    STYLE_MIXED,      /* Any ordinary magnitude next to any other. */
    STYLE_SCALED,     /* One magnitude throughout, from anywhere in the type's range. */
    STYLE_LIMITS,     /* Ordinary numbers, and the limits of types. */
    STYLE_NOT_FINITE, /* Some NaNs and infinities. No other style has any. */
    STYLE_COUNT,
} FeedStyle;

/* What one set of inputs is made from. */
typedef struct Feeder {
    const TestCase *variant;
    const Vocabulary *vocabulary;
    Random *random;
    bool divides; /* The lowest integer has no quotient by -1, and a processor traps on it. */
    bool avoids_limits;
    FeedStyle style;
    double position; /* In (-1, 1): where it lies in the range of magnitudes that its style has. */
} Feeder;

static double either(Random *random, double a, double b) {
    return random_next(random) & 1 ? a : b;
}

static double pick_mentioned(const Feeder *feeder) {
    const TestCase *variant = feeder->variant;
    Random *random = feeder->random;
    int64_t numbers = (int64_t)feeder->vocabulary->numbers.count;
    if (numbers > 0 && random_between(random, 0, 2) == 0)
        return feeder->vocabulary->numbers.items[random_between(random, 0, numbers - 1)];
    for (int tries = 0; tries < 8; tries++) {
        int64_t index = random_between(random, 0, (int64_t)variant->items.count - 1);
        const Tensor *contents = variant->items.items[index].contents;
        if (!contents || contents->count == 0 || contents->dtype == DTYPE_STRING)
            continue;
        int64_t position = random_between(random, 0, (int64_t)contents->count - 1);
        if (isfinite(tensor_float(contents, (size_t)position)))
            return tensor_float(contents, (size_t)position);
    }
    return (double)random_between(random, -10, 10);
}

static double make_float(const Feeder *feeder, DType dtype) {
    Random *random = feeder->random;
    bool narrow = dtype_bits(dtype) <= 16;
    switch (feeder->style) {
    case STYLE_TIES:
        return (double)random_between(random, -3, 3) / 2;
    case STYLE_EDGES:
        return number_near(random, dtype, pick_mentioned(feeder));
    case STYLE_ZERO:
        return 0;
    default:
        break;
    }
    double normal = random_normal(random);
    switch (feeder->style) {
    case STYLE_OFF_CENTRE:
        return normal +
               copysign(10 * pow(narrow ? 30 : 300, fabs(feeder->position)), feeder->position);
    case STYLE_LARGE:
        return normal * (narrow ? 20 : 100);
    case STYLE_TINY:
        return normal * (narrow ? 0.02 : 1e-3);
    case STYLE_POSITIVE:
        return 0.1 + 3 * fabs(normal);
    case STYLE_NEGATIVE:
        return -0.1 - 3 * fabs(normal);
    case STYLE_MIXED:
        return normal * pow(10, (double)random_between(random, narrow ? -2 : -9, narrow ? 2 : 5));
    case STYLE_SCALED:
        return normal * pow(dtype_highest(dtype) < 1e38 ? 4e3 : 1e30, feeder->position);
    default:
        if (feeder->style == STYLE_NOT_FINITE && random_between(random, 0, 3) == 0)
            return either(random, NAN, either(random, INFINITY, -INFINITY));
        return normal * 1.5;
    }
}

static double make_integer(const Feeder *feeder, DType dtype) {
    Random *random = feeder->random;
    FeedStyle style = feeder->style;
    int64_t low;
    int64_t high;
    dtype_integer_range(dtype, &low, &high);
    if (dtype_bits(dtype) <= 8 && (style == STYLE_ORDINARY || style == STYLE_MIXED))
        return (double)random_between(random, low, high);
    switch (style) {
    case STYLE_TIES:
        return (double)random_between(random, 0, 1);
    case STYLE_EDGES:
        return number_near(random, dtype, pick_mentioned(feeder));
    case STYLE_LARGE:
        return (double)random_between(random, low < 0 ? -300 : 0, 300);
    case STYLE_TINY:
        return (double)random_between(random, -2, 2);
    case STYLE_POSITIVE:
        return (double)random_between(random, 1, 9);
    case STYLE_NEGATIVE:
        return (double)random_between(random, -9, -1);
    case STYLE_ZERO:
        return 0;
    case STYLE_MIXED: /* Past what a narrower type, or a float, holds. */
        return (double)(random_next(random) >> random_between(random, 34, 60));
    default:
        return either(random, 1, -1) * (double)random_between(random, 1, 9);
    }
}

/* Ordinary numbers, until the last few. */
static double make_peak(const Feeder *feeder, size_t remaining) {
    return random_normal(feeder->random) + 20 / (double)remaining;
}

static void keep_within(const CaseItem *item, Tensor *tensor, size_t index, Random *random) {
    double number = tensor_float(tensor, index);
    if (!item->bounded || (number >= item->low && number <= item->high))
        return;
    data_set_nearest(tensor, index,
                     random_between(random, 0, 3) == 0
                         ? either(random, item->low, item->high)
                         : item->low + random_unit(random) * (item->high - item->low));
}

static void fill_element(const Feeder *feeder, const CaseItem *item, Tensor *tensor, size_t index) {
    Random *random = feeder->random;
    if (feeder->style == STYLE_LIMITS && random_between(random, 0, 2) > 0)
        element_set_to_limit(random, tensor, index);
    else if (feeder->style == STYLE_PEAK_LAST)
        data_set_nearest(tensor, index, make_peak(feeder, tensor->count - index));
    else
        data_set_nearest(tensor, index,
                         dtype_is_float(item->dtype) ? make_float(feeder, item->dtype)
                                                     : make_integer(feeder, item->dtype));
    if (feeder->divides && dtype_is_integer(item->dtype) && dtype_bits(item->dtype) >= 32 &&
        tensor_bits(tensor, index) == UINT64_C(1) << (dtype_bits(item->dtype) - 1))
        tensor_set_int(tensor, index, tensor_int(tensor, index) + 1);
    if (feeder->avoids_limits && dtype_is_integer(item->dtype) &&
        fabs(tensor_float(tensor, index)) >= 0x1p31)
        tensor_set_int(tensor, index, tensor_int(tensor, index) % 1000);
    keep_within(item, tensor, index, random);
}

static Tensor *make_tensor(Arena *arena, const Feeder *feeder, const CaseItem *item) {
    static const char *const words[] = {"a", "b", "Cd", "", "1", "-2.5"};
    Random *random = feeder->random;
    Tensor *tensor = data_new_tensor(arena, item->dtype, item->shape.rank, item->shape.dims);
    for (size_t i = 0; i < tensor->count; i++) {
        if (item->dtype == DTYPE_STRING) {
            Bytes *strings = tensor_payload(tensor);
            strings[i] = bytes_of(words[random_between(random, 0, COUNT_OF(words) - 1)]);
        } else if (item->contents) { /* Its sign and scale may be what makes the model sound. */
            data_set_nearest(tensor, i,
                             tensor_float(item->contents, i) * (0.5 + random_unit(random)));
        } else {
            fill_element(feeder, item, tensor, i);
        }
    }
    return tensor;
}

static void add_run(Arena *arena, RunList *runs, Feeder *feeder, FeedStyle style) {
    RuntimeRun run = {0};
    feeder->style = style;
    feeder->position = 2 * random_unit(feeder->random) - 1;
    FOR_EACH_ITEM (item, feeder->variant) {
        bool as_usual = item->contents && (style != STYLE_TIES || !dtype_is_float(item->dtype));
        if (item_is_fed(item))
            data_add_tensor(arena, &run.inputs, item->name,
                            as_usual ? item->contents : make_tensor(arena, feeder, item));
    }
    ARENA_PUSH(arena, runs, run);
}

size_t feeds_count_values(DType dtype) {
    if (dtype == DTYPE_FLOAT16 || dtype == DTYPE_FLOAT)
        return 1 << 16;
    return dtype == DTYPE_INT8 || dtype == DTYPE_UINT8 ? 1 << 8 : 0;
}

static void add_every_value(Arena *arena, RunList *runs, const Feeder *feeder, const CaseItem *item,
                            bool finite) {
    size_t count = feeds_count_values(item->dtype);
    Tensor *tensor = NULL;
    size_t filled = 0;
    for (uint32_t bits = 0; bits < count; bits++) {
        double number = dtype_is_float(item->dtype) ? dtype_decode(DTYPE_FLOAT16, bits)
                        : item->dtype == DTYPE_INT8 ? (double)bits - 128
                                                    : bits;
        if ((isfinite(number) != 0) != finite)
            continue;
        if (!tensor || filled == tensor->count) {
            RuntimeRun run = {0};
            tensor = data_new_tensor(arena, item->dtype, item->shape.rank, item->shape.dims);
            data_add_tensor(arena, &run.inputs, item->name, tensor);
            ARENA_PUSH(arena, runs, run);
            filled = 0;
        }
        data_set_nearest(tensor, filled, number);
        keep_within(item, tensor, filled++, feeder->random);
    }
    for (; tensor && filled < tensor->count; filled++)
        data_set_nearest(tensor, filled, tensor_float(tensor, 0));
}

static size_t count_styles(const TestCase *variant) {
    bool has_input = false;
    FOR_EACH_ITEM (item, variant)
        has_input |= item_is_fed(item);
    if (!has_input)
        return 1;
    return test_case_size(variant) > LARGE_VARIANT ? STYLES_WHEN_LARGE : STYLE_COUNT;
}

/* A few elements may all miss what a style is there for. */
static int count_rounds(const TestCase *variant) {
    int64_t fewest = LARGE_VARIANT;
    FOR_EACH_ITEM (item, variant)
        if (item_is_fed(item) && shape_size(&item->shape) < fewest)
            fewest = shape_size(&item->shape);
    return fewest > 32 || count_styles(variant) < STYLE_COUNT ? 1 : THOROUGH_ROUNDS;
}

RunList feeds_make(Arena *arena, const TestCase *variant, FeedOptions options, Random *random) {
    Feeder feeder = {.variant = variant,
                     .vocabulary = options.vocabulary,
                     .avoids_limits = options.avoids_limits,
                     .random = random};
    RunList runs = {0};
    FOR_EACH_STEP (step, variant)
        feeder.divides |= step->signature->op == OP_Div || step->signature->op == OP_Mod;
    FOR_EACH_ITEM (item, variant) {
        if (variant->is_exhaustive && item_is_fed(item)) {
            add_every_value(arena, &runs, &feeder, item, true);
            if (!options.only_finite)
                add_every_value(arena, &runs, &feeder, item, false);
            return runs;
        }
    }
    int rounds = options.is_thorough ? count_rounds(variant) : 1;
    for (size_t style = 0; style < count_styles(variant); style++) {
        bool is_left_out = style == STYLE_NOT_FINITE && options.only_finite;
        for (int i = 0; i < rounds && !is_left_out; i++)
            add_run(arena, &runs, &feeder, (FeedStyle)style);
    }
    return runs;
}

int64_t feeds_cost(const TestCase *variant) {
    return test_case_size(variant) * (int64_t)count_styles(variant);
}

bool feeds_are_finite(const Data *inputs) {
    for (size_t i = 0; i < inputs->count; i++)
        if (!tensor_is_finite(inputs->items[i].tensors.items[0]))
            return false;
    return true;
}
