/* With the sign folded in, the bits of floats of any width order as the numbers do, and a compiler
 * can vectorize a search among integers. So a weight is read at the speed of memory. */
#include "graph/recipe.h"
#include "graph/unaligned.h"
#include "graph/vectors.h"

#include <math.h>

/* A core reads memory a quarter quicker at several places than at one. */
enum { STREAMS = 4 };

/* Searches `streams` runs of `count` elements, which follow each other. */
#define DEFINE_SEARCH(name, Int, Unsigned, MAGNITUDE, load)                                        \
    static ALWAYS_INLINE void name(FloatKeys *keys, const void *data, size_t count, size_t stride, \
                                   size_t streams) {                                               \
        Int low = (Int)keys->low;                                                                  \
        Int high = (Int)keys->high;                                                                \
        Unsigned least = (Unsigned)keys->least;                                                    \
        for (size_t i = 0; i < count; i += stride) {                                               \
            for (size_t stream = 0; stream < streams; stream++) {                                  \
                Int bits = (Int)load(data, stream * count + i);                                    \
                Int key = (Int)(bits ^ (bits < 0 ? (MAGNITUDE) : 0));                              \
                Unsigned below = (Unsigned)((bits & (MAGNITUDE)) - 1);                             \
                low = (Int)(key < low ? key : low);                                                \
                high = (Int)(key > high ? key : high);                                             \
                least = below < least ? below : least;                                             \
            }                                                                                      \
        }                                                                                          \
        *keys = (FloatKeys){low, high, least};                                                     \
    }
DEFINE_SEARCH(search32, int32_t, uint32_t, INT32_MAX, load_u32)
DEFINE_SEARCH(search16, int16_t, uint16_t, INT16_MAX, load_u16)

/* From the element `skipped` on. */
static void search_rest(FloatKeys *keys, DType dtype, const TensorPiece *piece, size_t skipped,
                        size_t stride) {
    if (skipped >= piece->count)
        return;
    if (dtype == DTYPE_FLOAT)
        search32(keys, piece->bytes.data + skipped * 4, piece->count - skipped, stride, 1);
    else
        search16(keys, piece->bytes.data + skipped * 2, piece->count - skipped, stride, 1);
}

static ALWAYS_INLINE void search_streams(FloatKeys *keys, DType dtype, const TensorPiece *piece) {
    if (dtype == DTYPE_FLOAT)
        search32(keys, piece->bytes.data, piece->count / STREAMS, 1, STREAMS);
    else
        search16(keys, piece->bytes.data, piece->count / STREAMS, 1, STREAMS);
}

static WIDE_VECTORS void search_widely(FloatKeys *keys, DType dtype, const TensorPiece *piece) {
    search_streams(keys, dtype, piece);
}

static FloatKeys no_keys(DType dtype) {
    return dtype == DTYPE_FLOAT ? (FloatKeys){INT32_MAX, INT32_MIN, UINT32_MAX}
                                : (FloatKeys){INT16_MAX, INT16_MIN, UINT16_MAX};
}

ExtremesSearch extremes_start(DType dtype, size_t stride) {
    return (ExtremesSearch){dtype, stride, no_keys(dtype), no_keys(dtype)};
}

void extremes_add(ExtremesSearch *search, const TensorPiece *piece) {
    size_t stride = search->stride;
    if (has_wide_vectors())
        search_widely(&search->all, search->dtype, piece);
    else
        search_streams(&search->all, search->dtype, piece);
    search_rest(&search->all, search->dtype, piece, piece->count / STREAMS * STREAMS, 1);
    if (stride > 1)
        search_rest(&search->strided, search->dtype, piece,
                    (stride - piece->first % stride) % stride, stride);
}

static double number_of(DType dtype, int32_t key) {
    int32_t magnitude = dtype == DTYPE_FLOAT ? INT32_MAX : INT16_MAX;
    int32_t bits = key ^ (key < 0 ? magnitude : 0);
    return dtype == DTYPE_FLOAT ? load_float(&bits, 0) : dtype_decode(dtype, (uint16_t)bits);
}

static FloatRange range_of(DType dtype, FloatKeys keys) {
    return (FloatRange){number_of(dtype, keys.low), number_of(dtype, keys.high)};
}

Extremes extremes_finish(const ExtremesSearch *search) {
    DType dtype = search->dtype;
    FloatKeys all = search->all;
    double least = all.least == no_keys(dtype).least ? 0 : number_of(dtype, (int32_t)all.least + 1);
    return (Extremes){range_of(dtype, all),
                      range_of(dtype, search->stride > 1 ? search->strided : all), least,
                      search->stride, dtype};
}

static Extremes find_extremes(const Tensor *tensor, size_t stride) {
    ExtremesSearch search = extremes_start(tensor->dtype, stride);
    for (TensorPiece piece = {0}; tensor_next_piece(tensor, &piece);)
        extremes_add(&search, &piece);
    return extremes_finish(&search);
}

bool dtype_has_extremes(DType dtype) {
    return dtype == DTYPE_FLOAT || dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16;
}

/* A BitCast shares its input's notes, and not its type. */
static bool answers(const Extremes *known, const Tensor *tensor, size_t stride) {
    return known && known->dtype == tensor->dtype && (stride == 1 || known->stride == stride);
}

Extremes tensor_extremes(const Tensor *tensor, size_t stride) {
    PayloadNotes *notes = tensor->notes;
    if (!notes)
        return find_extremes(tensor, stride);
    if (!answers(&notes->extremes, tensor, stride)) {
        const Extremes *found = notes->mapped ? survey_claim(notes->mapped) : NULL;
        notes->extremes = answers(found, tensor, stride) ? *found : find_extremes(tensor, stride);
    }
    return notes->extremes;
}

double tensor_ceiling(const Tensor *tensor) {
    TensorRecipe *recipe = tensor->recipe;
    if (!dtype_has_extremes(tensor->dtype))
        return INFINITY;
    if (recipe && recipe->dtype == tensor->dtype && !answers(&recipe->notes.extremes, tensor, 1)) {
        /* Rounding keeps the order of numbers. */
        if (recipe->ceiling == 0)
            recipe->ceiling = dtype_round(recipe->dtype, recipe->kind->ceiling(recipe));
        return isfinite(recipe->ceiling) ? recipe->ceiling : INFINITY;
    }
    FloatRange all = tensor_extremes(tensor, 1).all;
    return isnan(all.low) || isnan(all.high) ? INFINITY : fmax(fabs(all.low), fabs(all.high));
}
