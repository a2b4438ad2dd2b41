/* Feeding a result whose inputs a lossy rule has changed. Only whether it runs is checked, so the
 * new inputs need the right shapes, and contents that serve as divisors or as indices. */
#include "tools/verify/trial.h"

/* The original's inputs, and what they were given. */
typedef struct Fed {
    const ValueList *inputs;
    const Data *data;
} Fed;

static int64_t size_of_symbol(const Symbol *symbol, const Fed *fed);

static int64_t size_of(Dim dim, const Fed *fed) {
    if (dim_is_number(dim) || !dim_is_known(dim))
        return dim_is_number(dim) ? dim.number : 1;
    double sum = 0;
    for (size_t i = 0; i < dim.expr->term_count; i++) {
        double product = (double)dim.expr->terms[i].coefficient;
        for (size_t j = 0; j < dim.expr->terms[i].factor_count; j++)
            product *= (double)size_of_symbol(dim.expr->terms[i].factors[j], fed);
        sum += product;
    }
    return sum >= -INT32_MAX && sum <= INT32_MAX ? (int64_t)sum : 1;
}

static bool is_axis(const Symbol *symbol, const Value *input, int axis) {
    const Value *origin = symbol->origin;
    if (!origin || !origin->name || !names_equal(origin->name, input->name) || !origin->declared)
        return false;
    if (symbol->kind == SYMBOL_NAMED)
        return axis == symbol->axis;
    /* An axis that is declared without a symbol gets one from inference. */
    return (axis < origin->declared->rank && dim_symbol(origin->declared->dims[axis]) == symbol) ||
           (axis < origin->type.rank && dim_symbol(origin->type.dims[axis]) == symbol);
}

/* The size that this axis of the original's inputs was fed, or one of its name; or else 1, which
 * broadcasts. */
static int64_t size_of_axis(const Symbol *symbol, const Fed *fed) {
    int64_t size = 1;
    for (size_t i = 0; i < fed->inputs->count; i++) {
        const Value *input = fed->inputs->items[i];
        const Datum *datum = data_find(fed->data, input->name);
        const Tensor *tensor = datum && input->declared ? datum->tensors.items[0] : NULL;
        for (int axis = 0; tensor && axis < tensor->rank && axis < input->declared->rank; axis++) {
            const char *name = dim_symbol_name(input->declared->dims[axis]);
            if (is_axis(symbol, input, axis))
                return tensor->dims[axis];
            if (name && symbol->kind == SYMBOL_NAMED && names_equal(name, symbol->name))
                size = tensor->dims[axis];
        }
    }
    return size;
}

static int64_t size_of_symbol(const Symbol *symbol, const Fed *fed) {
    if (symbol->kind <= SYMBOL_FRESH)
        return size_of_axis(symbol, fed);
    int64_t left = size_of(symbol->left, fed);
    int64_t right = size_of(symbol->right, fed);
    if (symbol->kind == SYMBOL_FLOOR_DIV)
        return right > 0 ? left / right : 1;
    if (symbol->kind == SYMBOL_OR)
        return left ? left : right;
    if (symbol->kind == SYMBOL_BROADCAST)
        return left == 1 ? right : left;
    return (left < right) == (symbol->kind == SYMBOL_MIN) ? left : right;
}

static Tensor *make_input(Arena *arena, const Type *type, const Fed *fed, double element) {
    int64_t *dims = NEW_ARRAY(arena, int64_t, (size_t)type->rank);
    for (int i = 0; i < type->rank; i++) {
        int64_t size = size_of(type->dims[i], fed);
        dims[i] = size > 0 ? size : 0;
    }
    Tensor *tensor = data_new_tensor(arena, type->dtype, type->rank, dims);
    for (size_t i = 0; dtype_is_real(type->dtype) && i < tensor->count; i++)
        data_set_nearest(tensor, i, element);
    return tensor;
}

Data feeds_for_result(VariantTrial *trial, const Data *fed, double element) {
    const ValueList *inputs = &trial->models[SLOT_AFTER]->graph->inputs;
    Fed original = {&trial->models[SLOT_BEFORE]->graph->inputs, fed};
    Data feeds = {0};
    for (size_t i = 0; i < inputs->count; i++) {
        const Value *input = inputs->items[i];
        const Datum *old = data_find(fed, input->name);
        if (input->id < trial->first_new_value && old)
            ARENA_PUSH(&trial->arena, &feeds, *old);
        else if (!input->initial)
            data_add_tensor(&trial->arena, &feeds, input->name,
                            make_input(&trial->arena, &trial->input_types[i], &original, element));
    }
    return feeds;
}

void feeds_note_result(VariantTrial *trial) {
    const ValueList *inputs = &trial->models[SLOT_AFTER]->graph->inputs;
    trial->input_types = NEW_ARRAY(&trial->arena, Type, inputs->count);
    for (size_t i = 0; i < inputs->count; i++)
        trial->input_types[i] = inputs->items[i]->type;
}
