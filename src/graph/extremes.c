/* With the sign folded in, the bits of floats of any width order as the numbers do, and a compiler
 * can vectorize a search among integers. So a weight is read at the speed of memory. */
#include "graph/recipe.h"
#include "graph/unaligned.h"
#include "graph/vectors.h"

#include <math.h>

/* A float's bits, with those of a negative one flipped so that they order as signed integers. */
typedef struct Keys {
    int32_t low;
    int32_t high;
    uint32_t least; /* One less than the bits of the least magnitude, so that 0 comes last. */
} Keys;

#define DEFINE_SEARCH(name, Int, Unsigned, MAGNITUDE, load)                                     \
    static ALWAYS_INLINE void name(Keys *keys, const void *data, size_t count, size_t stride) { \
        Int low = (Int)keys->low;                                                               \
        Int high = (Int)keys->high;                                                             \
        Unsigned least = (Unsigned)keys->least;                                                 \
        for (size_t i = 0; i < count; i += stride) {                                            \
            Int bits = (Int)load(data, i);                                                      \
            Int key = (Int)(bits ^ (bits < 0 ? (MAGNITUDE) : 0));                               \
            Unsigned below = (Unsigned)((bits & (MAGNITUDE)) - 1);                              \
            low = (Int)(key < low ? key : low);                                                 \
            high = (Int)(key > high ? key : high);                                              \
            least = below < least ? below : least;                                              \
        }                                                                                       \
        *keys = (Keys){low, high, least};                                                       \
    }
DEFINE_SEARCH(search32, int32_t, uint32_t, INT32_MAX, load_u32)
DEFINE_SEARCH(search16, int16_t, uint16_t, INT16_MAX, load_u16)

static ALWAYS_INLINE void search(Keys *keys, DType dtype, const void *data, size_t count,
                                 size_t stride) {
    if (dtype == DTYPE_FLOAT)
        search32(keys, data, count, stride);
    else
        search16(keys, data, count, stride);
}

static WIDE_VECTORS void search_widely(Keys *keys, DType dtype, const void *data, size_t count) {
    search(keys, dtype, data, count, 1);
}

static void search_all(Keys *keys, DType dtype, const TensorPiece *piece) {
    if (has_wide_vectors())
        search_widely(keys, dtype, piece->bytes.data, piece->count);
    else
        search(keys, dtype, piece->bytes.data, piece->count, 1);
}

static void search_strided(Keys *keys, DType dtype, const TensorPiece *piece, size_t stride) {
    size_t skipped = (stride - piece->first % stride) % stride;
    if (skipped < piece->count)
        search(keys, dtype, piece->bytes.data + skipped * (size_t)dtype_bits(dtype) / 8,
               piece->count - skipped, stride);
}

static double number_of(DType dtype, int32_t key) {
    int32_t magnitude = dtype == DTYPE_FLOAT ? INT32_MAX : INT16_MAX;
    int32_t bits = key ^ (key < 0 ? magnitude : 0);
    return dtype == DTYPE_FLOAT ? load_float(&bits, 0) : dtype_decode(dtype, (uint16_t)bits);
}

static FloatRange range_of(DType dtype, Keys keys) {
    return (FloatRange){number_of(dtype, keys.low), number_of(dtype, keys.high)};
}

static Extremes find_extremes(const Tensor *tensor, size_t stride) {
    DType dtype = tensor->dtype;
    const Keys none = dtype == DTYPE_FLOAT ? (Keys){INT32_MAX, INT32_MIN, UINT32_MAX}
                                           : (Keys){INT16_MAX, INT16_MIN, UINT16_MAX};
    Keys all = none;
    Keys strided = none;
    for (TensorPiece piece = {0}; tensor_next_piece(tensor, &piece);) {
        search_all(&all, dtype, &piece);
        if (stride > 1)
            search_strided(&strided, dtype, &piece, stride);
    }
    double least = all.least == none.least ? 0 : number_of(dtype, (int32_t)all.least + 1);
    return (Extremes){range_of(dtype, all), range_of(dtype, stride > 1 ? strided : all), least,
                      stride, dtype};
}

bool dtype_has_extremes(DType dtype) {
    return dtype == DTYPE_FLOAT || dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16;
}

/* A BitCast shares its input's notes, and not its type. */
static bool is_noted(const Tensor *tensor, size_t stride) {
    const Extremes *noted = tensor->notes ? &tensor->notes->extremes : NULL;
    return noted && noted->dtype == tensor->dtype && (stride == 1 || noted->stride == stride);
}

Extremes tensor_extremes(const Tensor *tensor, size_t stride) {
    if (!tensor->notes)
        return find_extremes(tensor, stride);
    if (!is_noted(tensor, stride))
        tensor->notes->extremes = find_extremes(tensor, stride);
    return tensor->notes->extremes;
}

double tensor_ceiling(const Tensor *tensor) {
    TensorRecipe *recipe = tensor->recipe;
    if (!dtype_has_extremes(tensor->dtype))
        return INFINITY;
    if (recipe && recipe->dtype == tensor->dtype && !is_noted(tensor, 1)) {
        /* Rounding keeps the order of numbers. */
        if (recipe->ceiling == 0)
            recipe->ceiling = dtype_round(recipe->dtype, recipe->kind->ceiling(recipe));
        return isfinite(recipe->ceiling) ? recipe->ceiling : INFINITY;
    }
    FloatRange all = tensor_extremes(tensor, 1).all;
    return isnan(all.low) || isnan(all.high) ? INFINITY : fmax(fabs(all.low), fabs(all.high));
}
