/* Names for axes that the inputs call the same, though they may differ.
 *
 * ONNX Runtime carries a dim_param from the inputs to the values, and lets two values share a
 * buffer when their names agree. A run fails if the later one turns out larger. Which values share
 * depends on the graph, so the original may run where a rewritten one would not. A stored name
 * overrides a carried one. So of the dimensions behind one name, the commonest keeps it, and the
 * others get their own in value_info. */
#include "onnx/writer.h"

#include <inttypes.h>

#include "ops/ops.h"

typedef struct NamedAxis {
    const Symbol *shared; /* The name that the runtime would give it, or NULL for none. */
    size_t count;         /* Of the computed values that have it. */
} NamedAxis;

static const Symbol *shared_name(DimPool *pool, Dim dim) {
    const Symbol *symbol = dim_symbol(dim_by_name(pool, dim));
    return symbol && symbol->namesakes > 1 ? symbol : NULL;
}

static NamedAxis *axis_of(Writer *writer, Dim dim) {
    if (dim_is_number(dim) || !dim_is_known(dim))
        return NULL;
    NamedAxis *axis = map_get(&writer->axes, dim.expr);
    if (!axis) {
        axis = NEW(&writer->arena, NamedAxis);
        axis->shared = shared_name(writer->model->dims, dim);
        map_put(writer->model->context, &writer->axes, dim.expr, axis);
    }
    return axis->shared ? axis : NULL;
}

static void count_axes(Writer *writer, const Type *type) {
    for (int i = 0; i < type->rank; i++) {
        NamedAxis *axis = axis_of(writer, type->dims[i]);
        if (!axis)
            continue;
        axis->count++;
        const NamedAxis *commonest = map_get(&writer->commonest_axes, axis->shared);
        if (!commonest || axis->count > commonest->count)
            map_put(writer->model->context, &writer->commonest_axes, axis->shared, axis);
    }
}

void writer_count_axes(Writer *writer) {
    Model *model = writer->model;
    if (!model->was_rewritten || !dim_has_namesakes(model->dims))
        return;
    ValueList values = {0};
    graph_list_nested_values(model->graph, &values);
    for (size_t i = 0; i < values.count; i++)
        if (values.items[i]->producer)
            count_axes(writer, &values.items[i]->type);
    VECTOR_FREE(model->context, &values);
}

static bool keeps_name(const Writer *writer, const NamedAxis *axis) {
    return axis == map_get(&writer->commonest_axes, axis->shared);
}

static bool has_renamed_axis(Writer *writer, const Value *value) {
    for (int i = 0; i < value->type.rank; i++) {
        const NamedAxis *axis = axis_of(writer, value->type.dims[i]);
        if (axis && !keeps_name(writer, axis))
            return true;
    }
    return false;
}

/* Only a branch's results may be declared afresh: a loop body's give an empty stack its shape. */
static bool keeps_declaration(const Value *value) {
    const Node *owner = value->graph->owner;
    return !value->producer || (value->output_count > 0 && !(owner && owner->op == OP_If));
}

bool writer_renames_axes(Writer *writer, const Value *value) {
    if (writer->commonest_axes.count == 0 || keeps_declaration(value) ||
        !type_is_writable(&value->type))
        return false;
    /* The runtime carries the new names on from there. Storing them on more values would tell it
     * shapes that it did not know, and change which kernels it picks. */
    for (size_t i = 0; i < value->producer->input_count; i++) {
        const Value *input = node_input(value->producer, i);
        if (input && keeps_declaration(input) && has_renamed_axis(writer, input))
            return !dim_is_number(type_size(writer->model->dims, &value->type));
    }
    return value->declared && has_renamed_axis(writer, value);
}

Dim writer_name_axis(Writer *writer, Dim dim) {
    DimPool *pool = writer->model->dims;
    const NamedAxis *axis = axis_of(writer, dim);
    if (!axis)
        return dim;
    if (writer->commonest_axes.count == 0)
        return dim_unknown();
    if (keeps_name(writer, axis))
        return dim_of_symbol(pool, axis->shared);
    /* A hash, unlike a count, gives an input's axis the same name when the result is rewritten. */
    return dim_named(pool, arena_printf(&writer->arena, "%s#%08" PRIx32, axis->shared->name,
                                        (uint32_t)dim.expr->hash));
}
