/* Says how the contents of two tensors differ. */
#include "tools/diff/diff.h"

#include "tools/runtime/data.h"

#include <math.h>

/* Equal stretches of this many elements are passed over at once. */
#define BLOCK 4096

static bool elements_differ(const Tensor *a, const Tensor *b, size_t index) {
    if (a->dtype == DTYPE_STRING)
        return !bytes_equal(tensor_string(a, index), tensor_string(b, index));
    return tensor_bits(a, index) != tensor_bits(b, index);
}

static bool blocks_are_equal(const Tensor *a, const Tensor *b, size_t start) {
    size_t bits = (size_t)dtype_bits(a->dtype);
    return bits > 0 && start + BLOCK <= a->count &&
           memcmp((const char *)tensor_data(a) + start / 8 * bits,
                  (const char *)tensor_data(b) + start / 8 * bits, BLOCK / 8 * bits) == 0;
}

static void describe_elements(Text *text, const Tensor *a, const Tensor *b) {
    size_t count = 0;
    size_t worst = 0;
    double largest = -1;
    for (size_t start = 0; start < a->count; start += BLOCK) {
        if (blocks_are_equal(a, b, start))
            continue;
        for (size_t i = start; i < start + BLOCK && i < a->count; i++) {
            if (!elements_differ(a, b, i))
                continue;
            double distance = data_distance(a, b, i);
            worst = distance > largest ? i : worst;
            largest = fmax(largest, distance);
            count++;
        }
    }
    text_printf(text, "%zu of %zu element%s differ%s at ", count, a->count, plural(a->count),
                count == 1 ? "s," : ", most");
    data_print_position(text, a, worst);
    text_add(text, ": ");
    data_print_element(text, a, worst);
    text_add(text, " -> ");
    data_print_element(text, b, worst);
}

void describe_contents_change(Text *text, const Tensor *a, const Tensor *b) {
    if (!tensor_same_type(a, b)) {
        data_print_type(text, a);
        text_add(text, " -> ");
        data_print_type(text, b);
    } else if (a->count > 0 && (dtype_is_real(a->dtype) || a->dtype == DTYPE_STRING)) {
        describe_elements(text, a, b);
    } else {
        text_add(text, "the contents differ");
    }
}
