/* Guessing inputs that a real model accepts: sizes for its dynamic axes, and contents that suit
 * what each input is used for. */
#include "author/compare/inputs.h"

#include "base/random.h"
#include "ops/signature.h"

#include <inttypes.h>
#include <string.h>

#define SEQUENCE_LENGTH 3
#define USE_DEPTH 4
#define USES_FOLLOWED 8

typedef struct Guesser {
    Arena *arena;
    const CompareOptions *options;
    Guess guess;
    VECTOR(FixedDim) dims;
    size_t invented;
    Text *sizes;
} Guesser;

static const Value *find_input(const Model *model, const char *name) {
    const ValueList *inputs = &model->graph->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        if (!inputs->items[i]->removed && strcmp(inputs->items[i]->name, name) == 0)
            return inputs->items[i];
    return NULL;
}

/* The type of the tensors that an input holds, or NULL. */
static const Type *tensor_type(const Value *input) {
    const Type *type = input->declared;
    if (type && type->kind == TYPE_OPTIONAL)
        type = type->element;
    if (type && type->kind == TYPE_SEQUENCE)
        type = type->element;
    return type && type->kind == TYPE_TENSOR && type->dtype != DTYPE_UNKNOWN ? type : NULL;
}

static const char *symbol_name(Dim dim) {
    if (dim_is_number(dim) || dim.expr->term_count != 1 || dim.expr->terms->factor_count != 1)
        return NULL;
    const Symbol *symbol = dim.expr->terms->factors[0];
    return symbol->kind == SYMBOL_NAMED ? symbol->name : NULL;
}

static bool has_symbol(const Model *model, const char *name) {
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Type *type = tensor_type(model->graph->inputs.items[i]);
        for (int axis = 0; type && axis < type->rank; axis++)
            if (symbol_name(type->dims[axis]) && strcmp(symbol_name(type->dims[axis]), name) == 0)
                return true;
    }
    return false;
}

static _Noreturn void refuse(const Model *model, const char *before, const char *name,
                             const char *after) {
    Text text = {.context = model->context};
    text_add_printable(&text, bytes_of(name));
    context_fail(model->context, STATUS_USAGE, "%s'%s'%s", before, text_string(&text), after);
}

static void check_given(const Model *model, const Datum *given) {
    const Value *input = find_input(model, given->name);
    if (!input)
        refuse(model, "the model has no input ", given->name, "");
    const Type *type = tensor_type(input);
    const Tensor *tensor = given->tensors.items[0];
    bool fits =
        type && type->dtype == tensor->dtype && (!type->has_rank || type->rank == tensor->rank);
    for (int axis = 0; fits && axis < type->rank; axis++)
        fits = !dim_is_number(type->dims[axis]) || type->dims[axis].number == tensor->dims[axis];
    if (fits)
        return;
    Text text = {.context = model->context};
    text_add(&text, " is ");
    type_print(&text, input->declared ? input->declared : &input->type);
    text_add(&text, ", but its file holds ");
    data_print_type(&text, tensor);
    refuse(model, "the input ", given->name, text_string(&text));
}

void inputs_check(const Model *model, const CompareOptions *options) {
    for (size_t i = 0; i < options->dims.count; i++)
        if (!has_symbol(model, options->dims.items[i].name))
            refuse(model, "no input has the dimension ", options->dims.items[i].name, "");
    for (size_t i = 0; i < options->inputs.count; i++)
        check_given(model, &options->inputs.items[i]);
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Value *input = model->graph->inputs.items[i];
        if (!input->initial && !tensor_type(input))
            refuse(model, "can't make up the input ", input->name,
                   ": it is neither a tensor nor a sequence of tensors");
    }
}

void compare_adopt_dims(Arena *arena, CompareOptions *options, const Model *first,
                        const Model *second) {
    for (size_t i = 0; i < first->graph->inputs.count; i++) {
        const Value *input = first->graph->inputs.items[i];
        const Value *twin = find_input(second, input->name);
        const Type *open = tensor_type(input);
        const Type *fixed = twin ? tensor_type(twin) : NULL;
        for (int axis = 0; open && fixed && open->rank == fixed->rank && axis < open->rank; axis++)
            if (symbol_name(open->dims[axis]) && dim_is_number(fixed->dims[axis]))
                ARENA_PUSH(arena, &options->dims,
                           (FixedDim){symbol_name(open->dims[axis]), fixed->dims[axis].number});
    }
}

/* Distinct sizes show mixed-up axes. The later guesses suit models that need equal sizes, or room
 * for their strides. */
static int64_t invent_size(Guesser *guesser, int axis) {
    static const int64_t plans[GUESS_SIZES][2] = {{0, 0},  {1, 8},   {2, 2},   {1, 1},   {2, 32},
                                                  {1, 64}, {1, 224}, {2, 256}, {1, 1024}};
    int64_t size = plans[guesser->guess.sizes][axis > 0];
    return size ? size : 2 + (int64_t)(guesser->invented++ % 5);
}

static int64_t choose_size(Guesser *guesser, Dim dim, int axis) {
    if (dim_is_number(dim))
        return dim.number;
    const char *symbol = symbol_name(dim);
    /* Axes with no name are taken to be equal where they have the same position. */
    const char *name = symbol ? symbol : arena_printf(guesser->arena, "axis %d", axis);
    for (size_t i = 0; i < guesser->dims.count; i++)
        if (strcmp(guesser->dims.items[i].name, name) == 0)
            return guesser->dims.items[i].size;
    FixedDim chosen = {name, invent_size(guesser, axis)};
    ARENA_PUSH(guesser->arena, &guesser->dims, chosen);
    return chosen.size;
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

static void fill_integers(const Guesser *guesser, const Value *input, Tensor *tensor,
                          Random *random) {
    static const int64_t ranges[GUESS_INTEGERS][2] = {{0, 9}, {0, 1}, {1, 1}, {0, 0}};
    int64_t low = ranges[guesser->guess.integers][0];
    int64_t high = ranges[guesser->guess.integers][1];
    int64_t limit = index_limit(input, USE_DEPTH);
    if (guesser->guess.integers == 0 && limit > 0 && limit < INT64_MAX)
        high = limit - 1;
    else if (guesser->guess.integers == 0 && dtype_bits(tensor->dtype) <= 8)
        dtype_integer_range(tensor->dtype, &low, &high);
    for (size_t i = 0; i < tensor->count; i++)
        data_set_nearest(tensor, i, (double)random_between(random, low, high));
}

/* Ones, apart from some padding at the end of the last row in the first run. */
static void fill_mask(const Guesser *guesser, Tensor *tensor) {
    size_t row = tensor->rank > 0 ? (size_t)tensor->dims[tensor->rank - 1] : 1;
    size_t padding = guesser->guess.run == 0 && guesser->guess.integers == 0 ? (row + 1) / 3 : 0;
    for (size_t i = 0; i < tensor->count; i++)
        data_set_nearest(tensor, i, i + padding < tensor->count);
}

static void fill(const Guesser *guesser, const Value *input, Tensor *tensor, Random *random) {
    static const char *const words[] = {"a", "b", "Cd", ""};
    if (tensor->dtype == DTYPE_STRING) {
        for (size_t i = 0; i < tensor->count; i++)
            ((Bytes *)tensor_payload(tensor))[i] =
                bytes_of(words[random_between(random, 0, COUNT_OF(words) - 1)]);
    } else if (strcasestr(input->name, "mask")) {
        fill_mask(guesser, tensor);
    } else if (dtype_is_float(tensor->dtype)) {
        for (size_t i = 0; i < tensor->count; i++)
            tensor_set_float(tensor, i, random_normal(random));
    } else if (tensor->dtype == DTYPE_BOOL && tensor->count == 1) { /* Takes both sides of an If. */
        tensor_set_int(tensor, 0, (guesser->guess.run + guesser->guess.integers) % 2 == 0);
    } else if (tensor->dtype == DTYPE_BOOL || dtype_is_integer(tensor->dtype)) {
        fill_integers(guesser, input, tensor, random);
    }
}

static Datum make_input(Guesser *guesser, const Value *input) {
    const Type *type = tensor_type(input);
    const Type *outer = input->declared;
    Random random = {hash_bytes(input->name, strlen(input->name),
                                hash_mix(guesser->options->seed, guesser->guess.run))};
    Datum datum = {.name = input->name};
    datum.is_sequence = (outer->kind == TYPE_OPTIONAL ? outer->element : outer) != type;
    int rank = type->has_rank ? type->rank : 2;
    int64_t *dims = NEW_ARRAY(guesser->arena, int64_t, (size_t)rank);
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = choose_size(guesser, type->has_rank ? type->dims[axis] : dim_unknown(), axis);
    for (int i = 0; i < (datum.is_sequence ? SEQUENCE_LENGTH : 1); i++) {
        Tensor *tensor = data_new_tensor(guesser->arena, type->dtype, rank, dims);
        fill(guesser, input, tensor, &random);
        ARENA_PUSH(guesser->arena, &datum.tensors, tensor);
    }
    return datum;
}

static void adopt_given(Guesser *guesser, const Model *model, const Datum *given) {
    const Type *type = tensor_type(find_input(model, given->name));
    for (int axis = 0; axis < type->rank; axis++)
        if (symbol_name(type->dims[axis]))
            ARENA_PUSH(
                guesser->arena, &guesser->dims,
                (FixedDim){symbol_name(type->dims[axis]), given->tensors.items[0]->dims[axis]});
}

static void print_sizes(const Guesser *guesser) {
    for (size_t i = 0; i < guesser->dims.count; i++) {
        const FixedDim *dim = &guesser->dims.items[i];
        size_t first = 0;
        while (strcmp(guesser->dims.items[first].name, dim->name) != 0)
            first++;
        if (first < i)
            continue;
        text_add(guesser->sizes, i ? ", " : "");
        text_add_printable(guesser->sizes, bytes_of(dim->name));
        text_printf(guesser->sizes, "=%" PRId64, dim->size);
    }
}

Data inputs_guess(Arena *arena, const Model *model, const CompareOptions *options, Guess guess,
                  Text *sizes) {
    Guesser guesser = {.arena = arena, .options = options, .guess = guess, .sizes = sizes};
    Data inputs = {0};
    for (size_t i = 0; i < options->inputs.count; i++) {
        adopt_given(&guesser, model, &options->inputs.items[i]);
        ARENA_PUSH(arena, &inputs, options->inputs.items[i]);
    }
    for (size_t i = 0; i < options->dims.count; i++)
        ARENA_PUSH(arena, &guesser.dims, options->dims.items[i]);
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Value *input = model->graph->inputs.items[i];
        if (!input->initial && !data_find(&options->inputs, input->name))
            ARENA_PUSH(arena, &inputs, make_input(&guesser, input));
    }
    print_sizes(&guesser);
    return inputs;
}
