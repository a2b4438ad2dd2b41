/* Seeded random numbers that are the same on every machine. */
#ifndef RWC_BASE_RANDOM_H
#define RWC_BASE_RANDOM_H

#include <stdint.h>

/* Any state is a seed. */
typedef struct Random {
    uint64_t state;
} Random;

uint64_t random_next(Random *random);
/* From `low` to `high`, both included. */
int64_t random_between(Random *random, int64_t low, int64_t high);
/* In [0, 1). */
double random_unit(Random *random);
double random_normal(Random *random);

#endif
