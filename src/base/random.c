/* The SplitMix64 generator, and distributions over it. */
#include "base/random.h"

#include "base/base.h"

#include <math.h>

uint64_t random_next(Random *random) {
    random->state += 0x9e3779b97f4a7c15U;
    uint64_t bits = random->state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

int64_t random_between(Random *random, int64_t low, int64_t high) {
    uint64_t span = (uint64_t)high - (uint64_t)low + 1; /* 0 stands for every int64. */
    uint64_t bits = random_next(random);
    return (int64_t)((uint64_t)low + (span > 0 ? bits % span : bits));
}

double random_unit(Random *random) {
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

/* The Box-Muller transform. Rounding to float hides the last bits, in which C libraries differ. */
double random_normal(Random *random) {
    double radius = sqrt(-2 * log(1 - random_unit(random)));
    return (float)(radius * cos(2 * PI * random_unit(random)));
}
