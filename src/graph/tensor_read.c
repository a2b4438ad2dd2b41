/* Reading payloads, stored or lazy: whole, by pieces, or an element at a time. */
#include "graph/recipe.h"

/* A peek costs about as much as this many elements of a long read. */
#define PEEK_COST 256
/* A lazy tensor that is needed whole more often than this stays loaded. */
#define MAX_LOADS 3

static size_t round_down(size_t number, size_t multiple) {
    return number / multiple * multiple;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t bytes_of_elements(const Tensor *tensor, size_t count) {
    return tensor->dtype == DTYPE_STRING ? count * sizeof(Bytes)
                                         : count * (size_t)dtype_bits(tensor->dtype) / 8;
}

/* By parts, so that the operands' windows stay small. */
static void fill(const TensorRecipe *recipe, size_t first, size_t count, char *to) {
    size_t step = recipe->batch ? count : PIECE_ELEMENTS;
    for (size_t done = 0; done < count; done += step)
        recipe->kind->fill(recipe, first + done, least(step, count - done),
                           to + done * recipe->width);
}

static void rest_operands(const TensorRecipe *recipe) {
    for (size_t i = 0; i < recipe->operand_count; i++)
        tensor_rest(recipe->operands[i]);
}

void recipe_fill_all(const TensorRecipe *recipe, char *to) {
    fill(recipe, 0, recipe->count, to);
    rest_operands(recipe);
}

static void close_window(TensorRecipe *recipe) {
    if (recipe->window.capacity > 0)
        heap_free(recipe->context, recipe->window.bytes);
    recipe->window = (RecipeWindow){0};
}

/* Widens a range to a batch. A reader that goes backwards gets one that ends where it reads. */
static void read_ahead(const TensorRecipe *recipe, size_t *first, size_t *count) {
    size_t end = round_down(*first + *count + recipe->grain - 1, recipe->grain);
    bool goes_back = recipe->window.count > 0 && *first < recipe->window.first;
    *first = round_down(*first, recipe->grain);
    if (goes_back)
        *first = least(*first, end - least(end, recipe->batch));
    end = end > *first + recipe->batch ? end : *first + recipe->batch;
    *count = least(end, recipe->count) - *first;
}

static void move_window(TensorRecipe *recipe, size_t first, size_t count) {
    RecipeWindow *window = &recipe->window;
    if (recipe->batch && count > EXACT_ELEMENTS) {
        read_ahead(recipe, &first, &count);
        recipe->wasted += (int64_t)count;
    }
    size_t size = count * recipe->width;
    if (size > window->capacity) {
        close_window(recipe);
        bool is_peek = size <= sizeof recipe->peeked;
        window->bytes = is_peek ? (char *)recipe->peeked : heap_alloc(recipe->context, size);
        window->capacity = is_peek ? 0 : size;
    }
    recipe->is_busy = true;
    window->count = 0; /* In case filling it fails. */
    fill(recipe, first, count, window->bytes);
    window->first = first;
    window->count = count;
}

static void load(TensorRecipe *recipe) {
    char *whole = heap_alloc(recipe->context, recipe->count * recipe->width);
    recipe_fill_all(recipe, whole);
    recipe->whole = whole;
    recipe->is_cache = recipe->is_busy = true;
    recipe->loads++;
}

static void unload(TensorRecipe *recipe) {
    if (!recipe->whole || recipe->loads > MAX_LOADS)
        return;
    heap_free(recipe->context, recipe->whole);
    recipe->whole = NULL;
    recipe->wasted = 0;
}

/* Readers that jump about, or take turns, would have the same elements computed again and again.
 * Once that has cost twice what computing all of them does, they are all computed. */
static const char *read_lazy(TensorRecipe *recipe, size_t first, size_t count) {
    const RecipeWindow *window = &recipe->window;
    bool misses = first < window->first || first + count > window->first + window->count;
    if (!recipe->whole && misses && recipe->wasted > 2 * (int64_t)recipe->count)
        load(recipe);
    if (recipe->whole)
        return recipe->whole + first * recipe->width;
    if (misses)
        move_window(recipe, first, count);
    if (recipe->batch && recipe->wasted > 0)
        recipe->wasted -= (int64_t)count;
    return window->bytes + (first - window->first) * recipe->width;
}

static void note_pages(const Tensor *tensor, Bytes bytes) {
    if (tensor->notes && tensor->notes->mapped)
        survey_note_read(tensor->notes->mapped, bytes);
}

const char *tensor_read(const Tensor *tensor, size_t first, size_t count) {
    if (count == 0)
        return "";
    if (tensor->recipe)
        return read_lazy(tensor->recipe, first, count);
    const char *start = (const char *)tensor->data + bytes_of_elements(tensor, first);
    if (tensor->notes)
        note_pages(tensor, (Bytes){start, bytes_of_elements(tensor, count)});
    return start;
}

/* If one is an operand of the other, reading the outer one moves the inner one's window. Two views
 * of one recipe have only one window. */
void tensor_read_both(const Tensor *const tensors[2], const size_t firsts[2],
                      const size_t counts[2], const char *data[static 2]) {
    if (tensors[0]->recipe == tensors[1]->recipe &&
        (firsts[0] != firsts[1] || counts[0] != counts[1]))
        tensor_data(tensors[0]);
    data[1] = tensor_read(tensors[1], firsts[1], counts[1]);
    data[0] = tensor_read(tensors[0], firsts[0], counts[0]);
    if (tensors[0]->recipe && tensors[1]->recipe)
        data[1] = tensor_read(tensors[1], firsts[1], counts[1]);
}

const char *tensor_peek(const Tensor *tensor, size_t index) {
    TensorRecipe *recipe = tensor->recipe;
    recipe->wasted += PEEK_COST;
    const char *element = read_lazy(recipe, index, 1);
    if (!recipe->whole)
        rest_operands(recipe);
    return element;
}

/* The first piece is short, since many a search ends there. */
bool tensor_next_piece(const Tensor *tensor, TensorPiece *piece) {
    size_t first = piece->first + piece->count;
    if (first == tensor->count) {
        tensor_rest(tensor);
        return false;
    }
    size_t end = first == 0 ? EXACT_ELEMENTS : round_down(first, PIECE_ELEMENTS) + PIECE_ELEMENTS;
    size_t count = least(end, tensor->count) - first;
    size_t size = first + count == tensor->count ? tensor->size - bytes_of_elements(tensor, first)
                                                 : bytes_of_elements(tensor, count);
    *piece = (TensorPiece){first, count, {tensor_read(tensor, first, count), size}};
    return true;
}

void tensor_rest(const Tensor *tensor) {
    TensorRecipe *recipe = tensor->recipe;
    if (!recipe || !recipe->is_busy)
        return;
    recipe->is_busy = false;
    close_window(recipe);
    if (recipe->is_cache)
        unload(recipe);
    rest_operands(recipe);
}

const void *tensor_data(const Tensor *tensor) {
    TensorRecipe *recipe = tensor->recipe;
    if (!recipe)
        return tensor->data;
    if (!recipe->whole)
        load(recipe);
    recipe->is_cache = false;
    return recipe->whole;
}

bool tensor_is_loaded(const Tensor *tensor) {
    return tensor->recipe ? tensor->recipe->whole && !tensor->recipe->is_cache
                          : !tensor->notes || !tensor->notes->mapped;
}

void tensor_unload(const Tensor *tensor) {
    if (tensor->recipe)
        unload(tensor->recipe);
    else
        note_pages(tensor, (Bytes){tensor->data, tensor->size});
}
