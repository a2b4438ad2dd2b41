/* Converting a tensor from one float type to another. */
#include "graph/f16c.h"
#include "graph/half.h"
#include "graph/recipe.h"

static bool is_16_bit_float(DType dtype) {
    return dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16;
}

static void widen(DType dtype, const void *restrict from, float *restrict to, size_t count) {
    if (dtype == DTYPE_FLOAT16) {
        for (size_t i = f16c_widen(from, to, count); i < count; i++)
            to[i] = float_of_half(load_u16(from, i));
    } else {
        for (size_t i = 0; i < count; i++)
            to[i] = float_of_bits((uint32_t)load_u16(from, i) << 16);
    }
}

static void narrow(DType dtype, const void *restrict from, uint16_t *restrict to, size_t count) {
    if (dtype == DTYPE_FLOAT16) {
        for (size_t i = f16c_narrow(from, to, count); i < count; i++)
            to[i] = half_of_float(load_u32(from, i));
    } else {
        for (size_t i = 0; i < count; i++)
            to[i] = bfloat_of_float(load_u32(from, i));
    }
}

static void convert_each(const Tensor *from, Tensor *to) {
    for (size_t i = 0; i < from->count; i++)
        tensor_set_float(to, i, tensor_float(from, i));
}

static void fill(const TensorRecipe *recipe, size_t first, size_t count, char *to) {
    DType dtype = recipe->operands[0]->dtype;
    const char *from = tensor_read(recipe->operands[0], first, count);
    if (recipe->dtype == DTYPE_FLOAT && is_16_bit_float(dtype))
        widen(dtype, from, (void *)to, count);
    else if (dtype == DTYPE_FLOAT && is_16_bit_float(recipe->dtype))
        narrow(recipe->dtype, from, (void *)to, count);
    else
        convert_each(&(Tensor){.dtype = dtype, .count = count, .data = from},
                     &(Tensor){.dtype = recipe->dtype, .count = count, .data = to});
}

static const RecipeKind conversion = {sizeof(TensorRecipe), fill, recipe_operands_ceiling};

Tensor *tensor_convert_floats(Context *context, Tensor *tensor, DType dtype) {
    if (dtype_bits(dtype) < 8 || dtype_bits(tensor->dtype) < 8) {
        Tensor *result = tensor_new(context, dtype, tensor->rank, tensor->dims);
        convert_each(tensor, result);
        return result;
    }
    TensorRecipe recipe = {.kind = &conversion,
                           .dtype = dtype,
                           .operands = &tensor,
                           .operand_count = 1,
                           .keeps_finite = dtype == DTYPE_FLOAT && is_16_bit_float(tensor->dtype)};
    return tensor_from_recipe(context, &recipe, tensor->rank, tensor->dims);
}
