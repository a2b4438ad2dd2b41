/* Generating inputs that a real model accepts, with contents that suit what each is used for. */
#include "tools/compare/inputs.h"

#include "ops/schema/schema.h"

#include <math.h>
#include <string.h>

#define SEQUENCE_LENGTH 3
#define USE_DEPTH 4
#define USES_FOLLOWED 8

static bool has_symbol(Model *model, const char *name) {
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Type *type = input_tensor_type(model->graph->inputs.items[i]);
        for (int axis = 0; type && axis < type->rank; axis++) {
            const char *own = dim_input_name(&model->arena, type->dims[axis]);
            if (own && strcmp(own, name) == 0)
                return true;
        }
    }
    return false;
}

static _Noreturn void refuse(Model *model, const char *before, const char *name,
                             const char *after) {
    context_fail(model->context, STATUS_USAGE, "%s'%s'%s", before,
                 arena_printable(&model->arena, name), after);
}

void inputs_check(Model *model, const CompareOptions *options) {
    for (size_t i = 0; i < options->dims.count; i++)
        if (!has_symbol(model, options->dims.items[i].name))
            refuse(model, "no input has the dimension ", options->dims.items[i].name, "");
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Value *input = model->graph->inputs.items[i];
        if (!input->initial && !input_tensor_type(input))
            refuse(model, "can't generate the input ", input->name,
                   ": it is neither a tensor nor a sequence of tensors");
    }
}

void compare_adopt_dims(Arena *arena, CompareOptions *options, const Model *first,
                        const Model *second) {
    for (size_t i = 0; i < first->graph->inputs.count; i++) {
        const Value *input = first->graph->inputs.items[i];
        const Value *twin = values_find(&second->graph->inputs, input->name);
        const Type *open = input_tensor_type(input);
        const Type *fixed = twin ? input_tensor_type(twin) : NULL;
        for (int axis = 0; open && fixed && open->rank == fixed->rank && axis < open->rank;
             axis++) {
            const char *name = dim_input_name(arena, open->dims[axis]);
            if (name && dim_is_number(fixed->dims[axis]))
                ARENA_PUSH(arena, &options->dims, (FixedDim){name, fixed->dims[axis].number});
        }
    }
}

/* The length of the shortest table that the value indexes, or INT64_MAX. */
static int64_t index_limit(const Value *value, int depth) {
    int64_t limit = INT64_MAX;
    int followed = 0;
    for (const Use *use = value->uses; use && followed < USES_FOLLOWED;
         use = use->next, followed++) {
        const Node *node = use->node;
        int64_t found = INT64_MAX;
        if (node->op == OP_Gather && use == &node->inputs[1] && node_input(node, 0)) {
            const Type *table = &node_input(node, 0)->type;
            const Attr *axis = node_attr(node, "axis");
            if (table->rank > 0 && (!axis || axis->i == 0) && dim_is_number(table->dims[0]))
                found = table->dims[0].number;
        } else if (depth > 0 && use == node->inputs && node_output(node, 0) &&
                   (node->op == OP_Reshape || node->op == OP_Cast || node->op == OP_Unsqueeze ||
                    node->op == OP_Squeeze || node->op == OP_Identity || node->op == OP_Expand)) {
            found = index_limit(node_output(node, 0), depth - 1);
        }
        limit = found < limit ? found : limit;
    }
    return limit;
}

static void fill_integers(const InputGuess *guess, const Value *input, Tensor *tensor,
                          Random *random) {
    static const int64_t ranges[INTEGER_RANGES][2] = {{0, 9}, {0, 1}, {1, 1}, {0, 0}};
    int64_t low = ranges[guess->integers][0];
    int64_t high = ranges[guess->integers][1];
    int64_t limit = index_limit(input, USE_DEPTH);
    if (guess->integers == 0 && limit > 0 && limit < INT64_MAX)
        high = limit - 1;
    else if (guess->integers == 0 && dtype_bits(tensor->dtype) <= 8)
        dtype_integer_range(tensor->dtype, &low, &high);
    if (guess->contents.deviation == 0)
        low = high = (int64_t)fmin(fmax(guess->contents.mean, (double)low), (double)high);
    for (size_t i = 0; i < tensor->count; i++)
        data_set_nearest(tensor, i, (double)random_between(random, low, high));
}

static void fill_floats(const InputContents *contents, Tensor *tensor, Random *random) {
    for (size_t i = 0; i < tensor->count; i++) {
        double number = contents->mean + contents->deviation * random_normal(random);
        data_set_nearest(tensor, i,
                         contents->is_whole ? fmin(fmax(round(number), 0), UINT8_MAX) : number);
    }
}

/* Sets a third of the positions along one axis, in the last batch entry. */
static void pad(Tensor *tensor, int axis, Padding padding, double number) {
    if (padding == PADDING_NONE || axis < 0 || tensor->count == 0)
        return;
    size_t length = (size_t)tensor->dims[axis];
    size_t padded = (length + 1) / 3;
    size_t stride = 1;
    for (int i = axis + 1; i < tensor->rank; i++)
        stride *= (size_t)tensor->dims[i];
    size_t start = axis == 0 ? 0 : tensor->count - tensor->count / (size_t)tensor->dims[0];
    for (size_t i = start; i < tensor->count; i++) {
        size_t position = i / stride % length;
        if (padding == PADDING_LEFT ? position < padded : position + padded >= length)
            data_set_nearest(tensor, i, number);
    }
}

/* Makes a mask of queries by keys causal. With padding on the left, some queries then see no key.
 */
static void hide_later_keys(Tensor *tensor, double hidden) {
    int rank = tensor->rank;
    if (rank < 2 || tensor->dims[rank - 1] != tensor->dims[rank - 2])
        return;
    size_t length = (size_t)tensor->dims[rank - 1];
    for (size_t i = 0; i < tensor->count; i++)
        if (i % length > i / length % length)
            data_set_nearest(tensor, i, hidden);
}

/* Ones, but for its padding. The first guess has some, since most batches do. */
static void fill_mask(const InputGuess *guess, Tensor *tensor) {
    const InputContents *contents = &guess->contents;
    bool is_first = !contents->name && guess->turn == 0 && guess->integers == 0;
    for (size_t i = 0; i < tensor->count; i++)
        data_set_nearest(tensor, i, contents->mean != 0 || contents->deviation != 0);
    pad(tensor, tensor->rank - 1, is_first ? PADDING_RIGHT : contents->padding, 0);
    if (contents->padding == PADDING_LEFT && tensor->rank > 2)
        hide_later_keys(tensor, 0);
}

static void fill_score_bias(const InputContents *contents, Tensor *tensor) {
    double hidden = contents->hides_with_infinity ? -INFINITY : -dtype_highest(tensor->dtype);
    for (size_t i = 0; i < tensor->count; i++)
        data_set_nearest(tensor, i, 0);
    pad(tensor, tensor->rank - 1, contents->padding, hidden);
    if (contents->padding == PADDING_LEFT)
        hide_later_keys(tensor, hidden);
}

static void fill(const InputGuess *guess, const Value *input, Tensor *tensor, Random *random) {
    static const char *const words[] = {"a", "b", "Cd", ""};
    Padding padding = guess->contents.padding;
    if (tensor->dtype == DTYPE_STRING) {
        for (size_t i = 0; i < tensor->count; i++)
            ((Bytes *)tensor_payload(tensor))[i] =
                bytes_of(words[random_between(random, 0, COUNT_OF(words) - 1)]);
    } else if (padding && input_is_score_bias(input)) {
        fill_score_bias(&guess->contents, tensor);
    } else if (input_is_mask(input) ||
               (tensor->dtype == DTYPE_BOOL && tensor->count > 1 && padding)) {
        fill_mask(guess, tensor);
    } else if (dtype_is_float(tensor->dtype)) {
        fill_floats(&guess->contents, tensor, random);
        pad(tensor, tensor->rank - 2, padding, 0);
    } else if (tensor->dtype == DTYPE_BOOL && tensor->count == 1) { /* Takes both sides of an If. */
        tensor_set_int(tensor, 0, (guess->turn + guess->integers) % 2 == 0);
    } else if (tensor->dtype == DTYPE_BOOL || dtype_is_integer(tensor->dtype)) {
        fill_integers(guess, input, tensor, random);
        pad(tensor, tensor->rank - 1, padding, 0);
    }
}

/* `sizes` are those of the input's own open axes. */
static Datum make_input(Arena *arena, const Value *input, Sizes sizes, const InputGuess *guess,
                        uint64_t seed) {
    const Type *type = input_tensor_type(input);
    Random random = {hash_bytes(input->name, strlen(input->name), hash_mix(seed, guess->turn))};
    Datum datum = {.name = input->name, .is_sequence = input_is_sequence(input)};
    int rank = type->has_rank ? type->rank : GUESSED_RANK;
    int64_t *dims = NEW_ARRAY(arena, int64_t, (size_t)rank);
    for (int axis = 0; axis < rank; axis++)
        dims[axis] =
            type->has_rank && dim_is_number(type->dims[axis]) ? type->dims[axis].number : *sizes++;
    for (int i = 0; i < (datum.is_sequence ? SEQUENCE_LENGTH : 1); i++) {
        Tensor *tensor = data_new_tensor(arena, type->dtype, rank, dims);
        fill(guess, input, tensor, &random);
        ARENA_PUSH(arena, &datum.tensors, tensor);
    }
    return datum;
}

Data inputs_guess(Arena *arena, const Model *model, const CompareOptions *options,
                  const OpenAxes *axes, InputGuess guess) {
    Data inputs = {0};
    size_t next = 0;
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Value *input = model->graph->inputs.items[i];
        const Datum *given = data_find(&options->inputs, input->name);
        if (given)
            ARENA_PUSH(arena, &inputs, *given);
        else if (!input->initial)
            ARENA_PUSH(arena, &inputs,
                       make_input(arena, input, guess.sizes + next, &guess, options->given.seed));
        while (next < axes->count && axes->items[next].input == input)
            next++;
    }
    return inputs;
}

double inputs_count(const Model *model, const OpenAxes *axes, Sizes sizes) {
    double total = 0;
    size_t next = 0;
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Value *input = model->graph->inputs.items[i];
        const Type *type = input_tensor_type(input);
        double count = input->initial ? 0 : 1;
        for (int axis = 0; type && axis < type->rank; axis++)
            count *= dim_is_number(type->dims[axis]) ? (double)type->dims[axis].number : 1;
        for (; next < axes->count && axes->items[next].input == input; next++)
            count *= (double)sizes[next];
        total += count;
    }
    return total;
}

/* Small numbers move as far as 1 does, since they are often differences of larger ones. */
static Tensor *nudge(Arena *arena, Tensor *tensor, int sign, Random *random) {
    DType dtype = tensor->dtype;
    if (!dtype_is_float(dtype) || dtype_bits(dtype) < 16)
        return tensor;
    Tensor *nudged = data_new_tensor(arena, dtype, tensor->rank, tensor->dims);
    for (size_t i = 0; i < tensor->count; i++) {
        double number = tensor_float(tensor, i);
        int64_t steps = random_between(random, 0, dtype_bits(dtype) == 16 ? 1 : 8);
        double step = isfinite(number) ? dtype_step(dtype, fmax(fabs(number), 1)) : 0;
        data_set_nearest(nudged, i, number + (double)(sign * steps) * step);
    }
    return nudged;
}

Data inputs_nudge(Arena *arena, const Data *inputs, int sign, Random *random) {
    Data nudged = {0};
    for (size_t i = 0; i < inputs->count; i++) {
        const Datum *input = &inputs->items[i];
        Datum datum = {.name = input->name, .is_sequence = input->is_sequence};
        for (size_t j = 0; j < input->tensors.count; j++)
            ARENA_PUSH(arena, &datum.tensors, nudge(arena, input->tensors.items[j], sign, random));
        ARENA_PUSH(arena, &nudged, datum);
    }
    return nudged;
}
