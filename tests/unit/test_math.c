/* The elementary functions, against the C library's long double ones. */
#include "unit.h"

#include "base/random.h"
#include "ops/math/elementary.h"

#include <float.h>
#include <math.h>

enum { SAMPLES = 2000 };

typedef struct Function {
    const char *name;
    double (*ours)(double x);
    long double (*precise)(long double x);
    double most_error; /* In units of the last place. */
} Function;

/* The last lies nearest to a multiple of pi / 2. */
static const double special[] = {
    0,         -0.0, 1,    -1,       2,       -2,           3,
    -3,        0.5,  -0.5, 709.7,    710,     -745,         INFINITY,
    -INFINITY, NAN,  PI,   -DBL_MAX, DBL_MAX, DBL_TRUE_MIN, 0x1.6ac5b262ca1ffp849};

/* Small, of any size, or near 1. */
static double sample(Random *random, size_t index) {
    double unit = 2 * random_unit(random) - 1;
    double other = 2 * random_unit(random) - 1;
    const double kinds[] = {unit, 8 * unit, ldexp(unit, (int)(other * 40)),
                            ldexp(unit, (int)(other * 1020)),
                            1 + ldexp(unit, (int)(other * 25 - 25))};
    return kinds[index % COUNT_OF(kinds)];
}

static bool is_close(double found, long double precise, double most_error) {
    double rounded = (double)precise;
    if (isnan(rounded))
        return isnan(found);
    if (isinf(rounded) || rounded == 0)
        return found == rounded && !signbit(found) == !signbit(rounded);
    long double unit = fmaxl(ldexpl(DBL_EPSILON, ilogb(rounded)), DBL_TRUE_MIN);
    return fabsl(found - precise) <= most_error * unit;
}

static void check_function(const Function *function, double x) {
    double found = function->ours(x);
    if (!is_close(found, function->precise(x), function->most_error))
        ck_abort_msg("%s(%.17g) is not %.17g", function->name, x, found);
}

#define ROW(name, most_error) \
    { #name, math_##name, name##l, most_error }

TEST(each_function_is_accurate) {
    static const Function functions[] = {
        ROW(exp, 1),  ROW(expm1, 1), ROW(log, 1),   ROW(log1p, 1), ROW(sinh, 1), ROW(cosh, 1),
        ROW(tanh, 1), ROW(asinh, 1), ROW(acosh, 1), ROW(atanh, 1), ROW(erf, 6),  ROW(sin, 1),
        ROW(cos, 1),  ROW(tan, 1),   ROW(asin, 1),  ROW(acos, 1),  ROW(atan, 1),
    };
    Random random = {1};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        for (size_t j = 0; j < SAMPLES; j++)
            check_function(&functions[i], j < COUNT_OF(special) ? special[j] : sample(&random, j));
}

static void check_power(double base, double exponent) {
    double found = math_pow(base, exponent);
    if (!is_close(found, powl(base, exponent), 1))
        ck_abort_msg("pow(%.17g, %.17g) is not %.17g", base, exponent, found);
}

TEST(powers_are_accurate) {
    for (size_t i = 0; i < COUNT_OF(special); i++)
        for (size_t j = 0; j < COUNT_OF(special); j++)
            check_power(special[i], special[j]);
    Random random = {1};
    for (size_t i = 0; i < SAMPLES; i++) {
        double base = fabs(sample(&random, i));
        check_power(base, sample(&random, 0) * 700 / log(base));
    }
}

TEST(whole_powers_are_exact) {
    for (int base = -30; base <= 30; base++) {
        double power = 1;
        for (int exponent = 0; exponent < 60 && fabs(power) < 0x1p53; exponent++) {
            ck_assert(math_pow(base, exponent) == power);
            power *= base;
        }
    }
}
