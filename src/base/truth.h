/* Three-valued logic: unknown is not false. */
#ifndef RWC_BASE_TRUTH_H
#define RWC_BASE_TRUTH_H

#include <stdbool.h>

typedef enum Truth { NO, MAYBE, YES } Truth;

static inline Truth truth_of(bool condition) {
    return condition ? YES : NO;
}
static inline Truth truth_not(Truth a) {
    return (Truth)(YES - a);
}
static inline Truth truth_and(Truth a, Truth b) {
    return a < b ? a : b;
}
static inline Truth truth_or(Truth a, Truth b) {
    return a > b ? a : b;
}

#endif
