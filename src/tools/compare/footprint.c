/* Estimating how much memory the tensors of a run take, before it is run. */
#include "tools/compare/reference.h"

#include <math.h>

/* `sizes` maps the symbol of each open axis of the inputs to its int64_t size. */
static double dim_size(const Map *sizes, Dim dim);

/* NaN where only the run can tell. */
static double symbol_size(const Map *sizes, const Symbol *symbol) {
    const int64_t *size = map_get(sizes, symbol);
    if (size)
        return (double)*size;
    if (symbol->kind <= SYMBOL_FRESH)
        return NAN;
    double left = dim_size(sizes, symbol->left);
    double right = dim_size(sizes, symbol->right);
    if (symbol->kind == SYMBOL_FLOOR_DIV)
        return floor(left / right);
    return symbol->kind == SYMBOL_MIN ? fmin(left, right) : fmax(left, right);
}

static double dim_size(const Map *sizes, Dim dim) {
    if (dim_is_number(dim))
        return (double)dim.number;
    double sum = dim_is_known(dim) ? 0 : NAN;
    for (size_t i = 0; i < dim.expr->term_count; i++) {
        const DimTerm *term = &dim.expr->terms[i];
        double product = (double)term->coefficient;
        for (size_t j = 0; j < term->factor_count; j++)
            product *= symbol_size(sizes, term->factors[j]);
        sum += product;
    }
    return sum;
}

static double type_bytes(const Map *sizes, const Type *type) {
    double bytes = type->has_rank && dtype_bits(type->dtype) ? dtype_bits(type->dtype) / 8.0 : NAN;
    for (int axis = 0; axis < type->rank; axis++)
        bytes *= dim_size(sizes, type->dims[axis]);
    return bytes;
}

static double largest_operand(const Node *node, const double *bytes) {
    double largest = 0;
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i))
            largest = fmax(largest, bytes[node_input(node, i)->id]);
    return largest;
}

const double *footprint_estimate(Arena *arena, const Model *model, const Data *inputs) {
    double *bytes = NEW_ARRAY(arena, double, model->value_count);
    Map sizes = {.arena = arena};
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Value *input = model->graph->inputs.items[i];
        const Datum *datum = data_find(inputs, input->name);
        if (!datum)
            continue;
        const Tensor *tensor = datum->tensors.items[0];
        bytes[input->id] = (double)tensor->size;
        for (int axis = 0; axis < input->type.rank && axis < tensor->rank; axis++)
            if (dim_symbol(input->type.dims[axis]))
                map_put(arena->context, &sizes, dim_symbol(input->type.dims[axis]),
                        (void *)&tensor->dims[axis]);
    }
    FOR_EACH_NODE (node, model->graph) {
        double guess = largest_operand(node, bytes);
        for (size_t i = 0; i < node->output_count; i++) {
            const Value *value = node->outputs[i];
            double known = value ? type_bytes(&sizes, &value->type) : NAN;
            if (value)
                bytes[value->id] = isfinite(known) ? known : guess;
        }
    }
    return bytes;
}
