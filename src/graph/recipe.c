/* Choosing between a lazy tensor and a computed one, and a recipe's life. */
#include "graph/recipe.h"

#include <math.h>
#include <string.h>

/* Recipes nest, and a read recurses through them. */
#define MAX_DEPTH 16
/* The most elements that may be computed for each one that a lazy tensor gives. */
#define MAX_WORK 40

static const Tensor *holder_of(const Tensor *tensor) {
    return tensor->owner ? tensor->owner : tensor;
}

/* One that is neither counted nor read from a model may lie in a short-lived arena. */
static bool must_be_copied(const Tensor *operand) {
    return operand->references == 0 && !operand->source;
}

static void weigh_operand(TensorRecipe *recipe, const Tensor *operand) {
    const TensorRecipe *inner = operand->recipe;
    if (inner) {
        recipe->depth = inner->depth >= recipe->depth ? inner->depth + 1 : recipe->depth;
        double passes =
            recipe->passes ? recipe->passes : (double)recipe->count / (double)inner->count;
        recipe->work += passes * inner->work;
        size_t size = recipe->count * recipe->width;
        size_t growth = size > operand->size ? size - operand->size : 0;
        recipe->promised = growth < recipe->promised ? growth : recipe->promised;
        recipe->bytes_held += inner->bytes_held + (inner->whole ? operand->size : 0);
    } else if (!holder_of(operand)->source) {
        recipe->bytes_held += operand->size;
    }
}

static bool should_be_lazy(TensorRecipe *recipe) {
    size_t size = recipe->count * recipe->width;
    if (size < LARGE_TENSOR || recipe->operand_count > MAX_RECIPE_OPERANDS)
        return false;
    recipe->work = (double)recipe->count;
    recipe->promised = size;
    for (size_t i = 0; i < recipe->operand_count; i++)
        weigh_operand(recipe, recipe->operands[i]);
    return recipe->bytes_held <= size / 2 && recipe->depth < MAX_DEPTH &&
           recipe->work <= MAX_WORK * (double)recipe->count;
}

static Tensor *keep_operand(Context *context, Tensor *operand) {
    if (!must_be_copied(operand))
        return tensor_retain(operand);
    Tensor *copy = tensor_new(context, operand->dtype, operand->rank, operand->dims);
    if (operand->size > 0)
        memcpy(tensor_payload(copy), tensor_data(operand), operand->size);
    return copy;
}

/* One block holds the kind's struct and the list of operands. */
static TensorRecipe *keep_recipe(Context *context, const TensorRecipe *recipe) {
    size_t size = recipe->kind->size;
    TensorRecipe *kept = heap_alloc(context, size + recipe->operand_count * sizeof(Tensor *));
    memcpy(kept, recipe, size);
    Tensor **operands = (void *)((char *)kept + size);
    for (size_t i = 0; i < recipe->operand_count; i++)
        operands[i] = keep_operand(context, recipe->operands[i]);
    kept->operands = operands;
    context_promise(context, (int64_t)kept->promised);
    return kept;
}

Tensor *tensor_from_recipe(Context *context, TensorRecipe *recipe, int rank, const int64_t *dims) {
    size_t size;
    if (!tensor_measure(recipe->dtype, rank, dims, &recipe->count, &size))
        context_out_of_memory(context);
    recipe->context = context;
    recipe->width = (size_t)dtype_bits(recipe->dtype) / 8;
    if (!should_be_lazy(recipe)) {
        Tensor *tensor = tensor_new(context, recipe->dtype, rank, dims);
        recipe_fill_all(recipe, tensor_payload(tensor));
        return tensor;
    }
    TensorRecipe *kept = keep_recipe(context, recipe);
    Tensor lazy = {.dtype = kept->dtype,
                   .count = kept->count,
                   .size = size,
                   .recipe = kept,
                   .notes = &kept->notes};
    return tensor_alike(context, &lazy, rank, dims);
}

void recipe_free(TensorRecipe *recipe) {
    Context *context = recipe->context;
    for (size_t i = 0; i < recipe->operand_count; i++)
        tensor_release(context, recipe->operands[i]);
    if (recipe->window.capacity > 0)
        heap_free(context, recipe->window.bytes);
    heap_free(context, recipe->whole);
    context_promise(context, -(int64_t)recipe->promised);
    heap_free(context, recipe);
}

double recipe_operands_ceiling(const TensorRecipe *recipe) {
    double ceiling = 0;
    for (size_t i = 0; i < recipe->operand_count; i++)
        if (recipe->operands[i]->count > 0)
            ceiling = fmax(ceiling, tensor_ceiling(recipe->operands[i]));
    return ceiling;
}

bool tensor_cannot_overflow(const Tensor *result, Tensor *const *inputs, size_t input_count) {
    for (size_t i = 0; i < input_count; i++)
        if (inputs[i] && holder_of(inputs[i]) == holder_of(result))
            return inputs[i]->dtype == result->dtype;
    return result->recipe && result->recipe->keeps_finite;
}
