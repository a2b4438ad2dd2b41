/* Holding the elements of one output to a tolerance. */
#include "tools/compare/reference.h"

#include <math.h>

/* On hard inputs, an output that is small throughout may be off by this share of its largest
 * element, and always by what is left of a difference of two numbers near 1. */
#define SMALL_SHARE 0.1
#define SMALLEST_TOLERANCE 1e-6

typedef struct Difference {
    double largest;
    double largest_wrong;
    size_t wrong;
    size_t count;
    /* The element furthest beyond the tolerance. */
    double excess;
    const Tensor *first;
    const Tensor *second;
    size_t index;
} Difference;

static double largest_magnitude(const Datum *datum) {
    double largest = 0;
    for (size_t i = 0; i < datum->tensors.count; i++) {
        const Tensor *tensor = datum->tensors.items[i];
        for (size_t j = 0; dtype_is_float(tensor->dtype) && j < tensor->count; j++)
            if (isfinite(tensor_float(tensor, j)))
                largest = fmax(largest, fabs(tensor_float(tensor, j)));
    }
    return largest;
}

/* What the tolerance of one output or inner tensor depends on. */
typedef struct Leeway {
    /* How many times as large it is as on ordinary inputs, for which the user chose any tolerance.
     */
    double growth;
    bool shrinks; /* For one that is small throughout. */
    bool only_finite;
} Leeway;

static double absolute_tolerance(const Comparison *comparison, Leeway leeway, const Tensor *tensor,
                                 double share, double largest) {
    if (comparison->options->given.atol)
        return *comparison->options->given.atol * leeway.growth;
    double tolerance =
        share * fmax(leeway.growth, data_magnitude_quantile(comparison->context, tensor, 0.5));
    if (!leeway.shrinks || largest == 0)
        return tolerance;
    return fmin(tolerance, fmax(SMALL_SHARE * largest, SMALLEST_TOLERANCE));
}

/* Hard inputs may make the first model overflow, and then it sets no standard. */
static void measure(const Tensor *first, const Tensor *second, double relative, double absolute,
                    bool only_finite, Difference *difference) {
    difference->count += first->count;
    for (size_t i = 0; i < first->count; i++) {
        double distance = data_distance(first, second, i);
        if (distance == 0 ||
            (only_finite && dtype_is_float(first->dtype) && !isfinite(tensor_float(first, i))))
            continue;
        double excess = distance;
        if (isfinite(distance))
            excess -= absolute + relative * fabs(tensor_float(first, i));
        difference->largest = fmax(difference->largest, distance);
        if (excess <= 0)
            continue;
        difference->wrong++;
        difference->largest_wrong = fmax(difference->largest_wrong, distance);
        if (excess > difference->excess) {
            difference->excess = excess;
            difference->first = first;
            difference->second = second;
            difference->index = i;
        }
    }
}

static Difference measure_all(const Comparison *comparison, Leeway leeway, const Datum *first,
                              const Datum *second) {
    const double *rtol = comparison->options->given.rtol;
    double largest = NAN; /* Until it is needed. Most tensors are identical. */
    Difference difference = {0};
    for (size_t i = 0; i < first->tensors.count; i++) {
        const Tensor *tensor = first->tensors.items[i];
        const Tensor *other = second->tensors.items[i];
        if (tensor_equal(tensor, other)) {
            difference.count += tensor->count;
            continue;
        }
        largest = isnan(largest) ? largest_magnitude(first) : largest;
        double share =
            fmax(data_default_tolerance(tensor->dtype), data_default_tolerance(other->dtype));
        measure(tensor, other, rtol ? *rtol : share,
                absolute_tolerance(comparison, leeway, tensor, share, largest), leeway.only_finite,
                &difference);
    }
    return difference;
}

static bool has_numbers(const Datum *datum) {
    for (size_t i = 0; i < datum->tensors.count; i++) {
        const Tensor *tensor = datum->tensors.items[i];
        for (size_t j = 0; j < tensor->count; j++)
            if (!dtype_is_float(tensor->dtype) || !isnan(tensor_float(tensor, j)))
                return true;
    }
    return false;
}

static void describe(const Difference *difference, const Datum *first, Text *line) {
    if (difference->largest == 0)
        text_add(line, difference->count == 0 || has_numbers(first)
                           ? "  identical"
                           : "  all NaN in both, which shows nothing: try --input");
    else
        text_printf(line, "  largest error %.2g", difference->largest);
    if (difference->wrong == 0)
        return;
    text_printf(line, "  DIFFERS in %zu of %zu: ", difference->wrong, difference->count);
    data_print_element(line, difference->first, difference->index);
    text_add(line, " against ");
    data_print_element(line, difference->second, difference->index);
    text_add(line, " at ");
    data_print_position(line, difference->first, difference->index);
}

void difference_start_line(Text *line, const Datum *output) {
    text_add(line, "  ");
    text_add_printable(line, bytes_of(output->name));
    text_add(line, ": ");
    data_print_datum_type(line, output);
}

/* Returns as difference_measure does. */
static double judge(Arena *arena, const Comparison *comparison, Leeway leeway, const Datum *first,
                    const Datum *second, bool is_comparable, rwc_difference *result) {
    Difference difference = {.largest = INFINITY, .largest_wrong = INFINITY};
    Text line = {.context = comparison->context};
    difference_start_line(&line, first);
    if (!second) {
        text_add(&line, "  DIFFERS: the second model has no such output");
    } else if (!is_comparable) {
        text_add(&line, "  DIFFERS: the second model gives ");
        data_print_datum_type(&line, second);
    } else if (comparison->is_random) {
        text_add(&line, "  same shape; values are not compared, since the model is random");
        difference = (Difference){0};
    } else {
        difference = measure_all(comparison, leeway, first, second);
        describe(&difference, first, &line);
    }
    *result = (rwc_difference){.output = result_string(arena, first->name),
                               .largest_error = difference.largest,
                               .beyond_tolerance = difference.wrong,
                               .text = result_text(arena, &line)};
    text_free(&line);
    return difference.largest_wrong;
}

double difference_measure(Arena *arena, const Comparison *comparison, const ReferenceRun *run,
                          size_t output, const Datum *second, rwc_difference *result) {
    const Datum *first = &run->outputs.items[output];
    Leeway leeway = {.growth = 1};
    if (!run->is_ordinary) {
        double usual = largest_magnitude(&comparison->runs.items[0].outputs.items[output]);
        leeway = (Leeway){fmax(1, largest_magnitude(first) / fmax(usual, 1)), true, true};
    }
    return judge(arena, comparison, leeway, first, second, second && data_same_type(first, second),
                 result);
}

static bool differ_at_most_in_precision(const Datum *first, const Datum *second) {
    if (first->tensors.count != 1 || second->tensors.count != 1)
        return data_same_type(first, second);
    Tensor retyped = *second->tensors.items[0];
    const Tensor *tensor = first->tensors.items[0];
    if (dtype_is_float(tensor->dtype) && dtype_is_float(retyped.dtype))
        retyped.dtype = tensor->dtype;
    return tensor_same_type(tensor, &retyped);
}

/* A later node may scale a small tensor up, so its tolerance always shrinks. */
rwc_difference difference_of_intermediate(Arena *arena, const Comparison *comparison,
                                          const ReferenceRun *run, const Datum *first,
                                          const Datum *second) {
    rwc_difference result;
    Leeway leeway = {.growth = 1, .shrinks = true, .only_finite = !run->is_ordinary};
    double error = judge(arena, comparison, leeway, first, second,
                         differ_at_most_in_precision(first, second), &result);
    result.differs = error > 0;
    return result;
}
