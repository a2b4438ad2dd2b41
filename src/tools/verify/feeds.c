/* Making inputs that are likely to tell a wrong rewrite from a right one. */
#include "tools/verify/test_case.h"

#include <math.h>

static double either(Random *random, double a, double b) {
    return random_next(random) & 1 ? a : b;
}

static double from_constants(const TestCase *variant, Random *random, double step) {
    for (int tries = 0; tries < 8; tries++) {
        int64_t index = random_between(random, 0, (int64_t)variant->items.count - 1);
        const Tensor *contents = variant->items.items[index].contents;
        if (!contents || contents->count == 0 || contents->dtype == DTYPE_STRING)
            continue;
        int64_t position = random_between(random, 0, (int64_t)contents->count - 1);
        double number = tensor_float(contents, (size_t)position);
        if (!(fabs(number) < 1e6))
            continue;
        const double near[] = {number, number, -number, number + step, number - step, number / 2};
        return near[random_between(random, 0, COUNT_OF(near) - 1)];
    }
    return (double)random_between(random, -10, 10);
}

static double make_float(const TestCase *variant, DType dtype, FeedStyle style, Random *random) {
    bool narrow = dtype_bits(dtype) <= 16;
    double normal = random_normal(random);
    switch (style) {
    case STYLE_TIES:
        return (double)random_between(random, -3, 3) / 2;
    case STYLE_EDGES:
        return from_constants(variant, random, 0.5);
    case STYLE_LARGE:
        return normal * (narrow ? 20 : 100);
    case STYLE_TINY:
        return normal * (narrow ? 0.02 : 1e-3);
    case STYLE_POSITIVE:
        return 0.1 + 3 * fabs(normal);
    case STYLE_NEGATIVE:
        return -0.1 - 3 * fabs(normal);
    case STYLE_ZERO:
        return 0;
    case STYLE_MIXED:
        return normal * pow(10, (double)random_between(random, narrow ? -2 : -9, narrow ? 2 : 5));
    default:
        if (style == STYLE_NOT_FINITE && random_between(random, 0, 3) == 0)
            return either(random, NAN, either(random, INFINITY, -INFINITY));
        return normal * 1.5;
    }
}

static double make_integer(const TestCase *variant, DType dtype, FeedStyle style, Random *random) {
    int64_t low;
    int64_t high;
    dtype_integer_range(dtype, &low, &high);
    if (dtype_bits(dtype) <= 8 && (style == STYLE_ORDINARY || style == STYLE_MIXED))
        return (double)random_between(random, low, high);
    switch (style) {
    case STYLE_TIES:
        return (double)random_between(random, 0, 1);
    case STYLE_EDGES:
        if (dtype_bits(dtype) <= 16 && random_between(random, 0, 2) == 0)
            return either(random, (double)low, (double)high);
        return from_constants(variant, random, 1);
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

static double keep_within(const CaseItem *item, double number, Random *random) {
    if (!item->bounded || (number >= item->low && number <= item->high))
        return number;
    if (random_between(random, 0, 3) == 0)
        return either(random, item->low, item->high);
    return item->low + random_unit(random) * (item->high - item->low);
}

static Tensor *make_tensor(Arena *arena, const TestCase *variant, const CaseItem *item,
                           FeedStyle style, Random *random) {
    static const char *const words[] = {"a", "b", "Cd", "", "1", "-2.5"};
    Tensor *tensor = data_new_tensor(arena, item->dtype, item->shape.rank, item->shape.dims);
    for (size_t i = 0; i < tensor->count; i++) {
        if (item->dtype == DTYPE_STRING) {
            Bytes *strings = tensor_payload(tensor);
            strings[i] = bytes_of(words[random_between(random, 0, COUNT_OF(words) - 1)]);
        } else if (item->contents) { /* Its sign and scale may be what makes the model sound. */
            data_set_nearest(tensor, i,
                             tensor_float(item->contents, i) * (0.5 + random_unit(random)));
        } else {
            double number = dtype_is_float(item->dtype)
                                ? make_float(variant, item->dtype, style, random)
                                : make_integer(variant, item->dtype, style, random);
            data_set_nearest(tensor, i, keep_within(item, number, random));
        }
    }
    return tensor;
}

Data feeds_make(Arena *arena, const TestCase *variant, FeedStyle style, Random *random) {
    Data feeds = {0};
    FOR_EACH_ITEM (item, variant) {
        if (!item_is_fed(item))
            continue;
        bool as_usual = item->contents && (style != STYLE_TIES || !dtype_is_float(item->dtype));
        data_add_tensor(arena, &feeds, item->name,
                        as_usual ? item->contents
                                 : make_tensor(arena, variant, item, style, random));
    }
    return feeds;
}
