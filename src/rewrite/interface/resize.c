/* The walk that follows resized axes through a model. */
#include "rewrite/interface/resize.h"

#include "graph/describe.h"
#include "graph/edit.h"
#include "ops/infer/infer.h"
#include "rewrite/interface/boundary.h"

void resize_refuse(const Node *node, const char *problem) {
    Text text = {.context = node->graph->model->context};
    node_describe(&text, node);
    graph_describe_place(&text, node->graph);
    context_fail(text.context, STATUS_RULES, "--shape: %s %s", text_string(&text), problem);
}

/* A value that is made during the walk has one too. */
ValueTrace *resize_trace(const Resizer *resizer, const Value *value) {
    Resizer *owner = (Resizer *)resizer;
    ValueTrace *trace = map_get(&resizer->traces, value);
    if (!trace) {
        trace = NEW(&owner->arena, ValueTrace);
        trace->old = value->type;
        map_put(resizer->model->context, &owner->traces, value, trace);
    }
    return trace;
}

const FactorList *resize_factors(const Resizer *resizer, const Value *value, int64_t axis) {
    int rank = operand_rank(value);
    const FactorList *axes = value ? resize_trace(resizer, value)->axes : NULL;
    axis = axis_from_front(axis, rank);
    return axes && axis >= 0 && axis < rank && axes[axis].count > 0 ? &axes[axis] : NULL;
}

bool resize_has_changed(const Resizer *resizer, const Value *value) {
    const ValueTrace *trace = value ? resize_trace(resizer, value) : NULL;
    return trace && (trace->axes || (trace->depends && !value->type.has_rank));
}

Dim resize_old_dim(const Resizer *resizer, const Value *value, int64_t axis) {
    const Type *old = &resize_trace(resizer, value)->old;
    axis = axis_from_front(axis, old->rank);
    bool is_known = old->has_rank && old->rank == operand_rank(value);
    return is_known && axis >= 0 && axis < old->rank ? old->dims[axis] : dim_unknown();
}

bool resize_is_old_size(const Resizer *resizer, Dim dim) {
    for (size_t i = 0; i < resizer->old_sizes.count; i++)
        if (dim_is(dim, resizer->old_sizes.items[i]))
            return true;
    return false;
}

/* What inference can't derive may have changed with anything upstream. */
static AxisSet axes_of_symbol(const Resizer *resizer, const Symbol *symbol) {
    for (size_t i = 0; i < resizer->resized.count; i++)
        if (dim_symbol(resizer->resized.items[i].symbol) == symbol)
            return UINT64_C(1) << (i < 63 ? i : 63);
    return symbol->kind == SYMBOL_FRESH ? resize_trace(resizer, symbol->origin)->depends : 0;
}

AxisSet resize_axes_of(const Resizer *resizer, Dim dim) {
    AxisSet axes = 0;
    for (size_t i = 0; dim.expr && i < dim.expr->term_count; i++) {
        for (size_t j = 0; j < dim.expr->terms[i].factor_count; j++) {
            const Symbol *symbol = dim.expr->terms[i].factors[j];
            axes |= symbol->kind <= SYMBOL_FRESH ? axes_of_symbol(resizer, symbol)
                                                 : resize_axes_of(resizer, symbol->left) |
                                                       resize_axes_of(resizer, symbol->right);
        }
    }
    return axes;
}

static bool is_changed(const Symbol *symbol, const void *resizer) {
    return axes_of_symbol(resizer, symbol) != 0;
}

static bool is_resized(const Symbol *symbol, const void *resizer) {
    return symbol->kind != SYMBOL_FRESH && is_changed(symbol, resizer);
}

bool resize_dim_is_derived(const Resizer *resizer, Dim dim) {
    return dim_mentions(dim, is_resized, resizer);
}

bool resize_dim_has_changed(const Resizer *resizer, Dim dim) {
    return dim_mentions(dim, is_changed, resizer);
}

typedef struct Relation {
    const Resizer *resizer;
    Dim other;
} Relation;

static bool is_that(const Symbol *symbol, const void *that) {
    return symbol == that;
}

static bool is_shared(const Symbol *symbol, const void *data) {
    const Relation *relation = data;
    return is_changed(symbol, relation->resizer) && dim_mentions(relation->other, is_that, symbol);
}

bool resize_dims_are_related(const Resizer *resizer, Dim a, Dim b) {
    return dim_mentions(a, is_shared, &(Relation){resizer, b});
}

static bool same_layout(const FactorList *a, const FactorList *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (!dim_same(a->items[i].now, b->items[i].now) ||
            !dim_same(a->items[i].outer, b->items[i].outer))
            return false;
    return a->count == b->count;
}

/* The factors of the operands' axes that have this extent, if they agree. An axis that is known
 * confirms a guess that it is lined up with. */
static const FactorList *inherit(const Resizer *resizer, const Node *node, Dim dim) {
    const FactorList *found = NULL;
    for (size_t i = 0; node && i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        for (int axis = 0; axis < operand_rank(input); axis++) {
            const FactorList *factors = resize_factors(resizer, input, axis);
            if (!factors || !dim_same(input->type.dims[axis], dim))
                continue;
            if (!found || same_layout(found, factors))
                found = found && !factors_guess(found) ? found : factors;
            else if (factors_guess(found) || factors_guess(factors))
                resize_refuse_guess(factors_guess(factors_guess(found) ? found : factors), node);
            else
                return NULL;
        }
    }
    return found;
}

/* Fills in the axes that have changed and have no factors yet. `axes` may be NULL. */
static void trace_axes(Resizer *resizer, Value *value, FactorList *axes) {
    ValueTrace *trace = resize_trace(resizer, value);
    trace->axes = NULL;
    for (int i = 0; trace->depends && i < operand_rank(value); i++) {
        Dim dim = value->type.dims[i];
        if (!resize_dim_has_changed(resizer, dim))
            continue;
        axes = axes ? axes : NEW_ARRAY(&resizer->arena, FactorList, (size_t)value->type.rank);
        trace->axes = axes;
        const FactorList *inherited =
            axes[i].count ? &axes[i] : inherit(resizer, value->producer, dim);
        Dim old = resize_old_dim(resizer, value, i);
        if (inherited)
            axes[i] = *inherited;
        else
            ARENA_PUSH(&resizer->arena, &axes[i],
                       (Factor){value, i, old, dim, dim_of(1), dim_of(1), NULL});
        if (!inherited && dim_is_number(old) && !resize_is_old_size(resizer, old))
            ARENA_PUSH(&resizer->arena, &resizer->old_sizes, old.number);
    }
}

/* What the node's results take over from all that it reads. */
static ValueTrace trace_reads(Resizer *resizer, const Node *node) {
    ValueList reads = {0};
    node_list_reads(node, &reads);
    ValueTrace all = {0};
    /* These only move or repeat elements, however their other operands are computed. */
    bool moves = op_has(node->op, TRAIT_RESHAPES) || node->op == OP_Expand || node->op == OP_Tile;
    bool reads_data = false;
    for (size_t i = 0; i < reads.count; i++) {
        const ValueTrace *trace = resize_trace(resizer, reads.items[i]);
        all.depends |= trace->depends;
        all.is_fed |= trace->is_fed;
        all.follows |= moves && i > 0 ? 0 : trace->follows;
        reads_data |= trace->is_fed && !trace->follows && may_be_float(reads.items[i]);
    }
    VECTOR_FREE(resizer->model->context, &reads);
    bool measures = node->op == OP_Shape || node->op == OP_Size;
    all.is_fed &= !measures;
    if (measures || node->op == OP_NonZero || node->op == OP_NonMaxSuppression)
        all.follows = all.depends;
    else if (reads_data || node->op == OP_ConstantOfShape)
        all.follows = 0;
    return all;
}

/* Where inference knows the elements, they say exactly which sizes they follow. */
static void trace_contents(Resizer *resizer, const Value *value) {
    Dim items[TYPE_MAX_CONTENTS];
    size_t count = 0;
    AxisSet follows = 0;
    if (!infer_contents(value, items, &count))
        return;
    for (size_t i = 0; i < count; i++) {
        if (!dim_is_known(items[i]))
            return;
        follows |= resize_axes_of(resizer, items[i]);
    }
    resize_trace(resizer, value)->follows = follows;
}

static void take_over(Resizer *resizer, const Value *value, const ValueTrace *from) {
    ValueTrace *trace = resize_trace(resizer, value);
    trace->depends = from->depends;
    trace->is_fed = from->is_fed;
    trace->follows = from->follows;
}

static void walk_graph(Resizer *resizer, Graph *graph);

/* A state of size 1 broadcasts in the body, but a Scan's state must keep its shape. */
static void check_states(const Resizer *resizer, const Node *scan, const Graph *body) {
    int64_t scanned = 0;
    operand_int_attr(scan, "num_scan_inputs", 0, &scanned);
    for (int64_t i = 0; scanned >= 0 && i < (int64_t)scan->input_count - scanned; i++) {
        const Value *first = node_input(scan, (size_t)i);
        const Value *next = node_input(body->results, (size_t)i);
        for (int axis = 0; axis < operand_rank(first); axis++)
            if (dim_is(operand_dim(first, axis), 1) && resize_factors(resizer, next, axis))
                resize_refuse(scan, "starts from a state that is made for the old size");
    }
}

static void walk_subgraphs(Resizer *resizer, Node *node, const ValueTrace *reads) {
    FOR_EACH_SUBGRAPH (subgraph, node) {
        for (size_t i = 0; i < subgraph->inputs.count; i++)
            take_over(resizer, subgraph->inputs.items[i], reads);
        for (size_t i = 0; i < subgraph->inputs.count; i++)
            trace_axes(resizer, subgraph->inputs.items[i], NULL);
        walk_graph(resizer, subgraph);
        if (node->op == OP_Scan)
            check_states(resizer, node, subgraph);
    }
    infer_afresh(resizer->ops, node);
}

static void walk_node(Resizer *resizer, Node *node) {
    ValueTrace reads = trace_reads(resizer, node);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            take_over(resizer, node->outputs[i], &reads);
    node->view = NULL;
    resize_check_positions(resizer, node);
    resize_conform(resizer, node);
    infer_afresh(resizer->ops, node);
    bool reshapes = node->op == OP_Reshape || node->op == OP_Flatten;
    FactorList *axes = reshapes ? resize_reshape(resizer, node) : NULL;
    if (!reshapes)
        resize_check_guesses(resizer, node);
    resize_check_batch_is_single(resizer, node);
    if (node_has_subgraphs(node))
        walk_subgraphs(resizer, node, &reads);
    for (size_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i]) {
            trace_axes(resizer, node->outputs[i], i == 0 ? axes : NULL);
            trace_contents(resizer, node->outputs[i]);
        }
    }
}

static void walk_graph(Resizer *resizer, Graph *graph) {
    FOR_EACH_NODE (node, graph)
        walk_node(resizer, node);
    resize_check_guesses(resizer, graph->results);
}

/* Height and width may happen to change alike, so numbers share a symbol only at one position. */
static bool change_alike(const ResizedAxis *a, const ResizedAxis *b) {
    return a->old == b->old && dim_same(a->wanted, b->wanted) &&
           (!dim_is_number(a->wanted) || a->axis == b->axis);
}

static void choose_symbols(Resizer *resizer) {
    for (size_t i = 0; i < resizer->resized.count; i++) {
        ResizedAxis *axis = &resizer->resized.items[i];
        const ResizedAxis *first = resizer->resized.items;
        while (!change_alike(first, axis))
            first++;
        axis->symbol =
            first == axis ? dim_fresh(resizer->pool, SYMBOL_INPUT, axis->input) : first->symbol;
    }
}

/* What was learned from the constants must not fix an axis again, so types come from the file. */
static void start_at(Resizer *resizer, Value *input) {
    ValueTrace *trace = resize_trace(resizer, input);
    trace->is_fed = !input->initial;
    if (!input->declared || !input->declared->has_rank)
        return;
    Dim *dims = arena_copy(&resizer->model->arena, input->declared->dims,
                           (size_t)input->declared->rank * sizeof *dims);
    for (size_t i = 0; i < resizer->resized.count; i++) {
        if (resizer->resized.items[i].input == input) {
            dims[resizer->resized.items[i].axis] = resizer->resized.items[i].symbol;
            trace->depends |= axes_of_symbol(resizer, dim_symbol(resizer->resized.items[i].symbol));
        }
    }
    input->type.dims = dims;
    trace_axes(resizer, input, NULL);
}

Resizer *resize_model(Ops *ops, ResizedAxisList resized) {
    Model *model = ops->model;
    Resizer *resizer = NEW(&model->arena, Resizer);
    *resizer =
        (Resizer){ops, model, model->dims, {.context = model->context}, resized, .traces = {0}};
    resizer->traces.arena = &resizer->arena;
    ValueList values = {0};
    graph_list_nested_values(model->graph, &values);
    for (size_t i = 0; i < values.count; i++)
        resize_trace(resizer, values.items[i]);
    VECTOR_FREE(model->context, &values);
    dim_forget_facts(model->dims, 0);
    choose_symbols(resizer);
    for (size_t i = 0; i < model->graph->inputs.count; i++)
        start_at(resizer, model->graph->inputs.items[i]);
    walk_graph(resizer, model->graph);
    resize_check_repeaters(resizer);
    return resizer;
}

/* The list of a Reshape or a Resize that was edited is the shape of its result. */
static void fix_list(Resizer *resizer, Node *node) {
    const Type *type = &node_output(node, 0)->type;
    size_t index = node->op == OP_Reshape ? 1 : RESIZE_SIZES;
    int64_t dims[TYPE_MAX_CONTENTS];
    if (!type->has_rank || type->rank > TYPE_MAX_CONTENTS || node->op == OP_Expand)
        return;
    for (int i = 0; i < type->rank; i++) {
        if (!dim_is_number(type->dims[i]) || type->dims[i].number == 0)
            return;
        dims[i] = type->dims[i].number;
    }
    resize_set_input(resizer, node, index, resize_constant(node, dims, (size_t)type->rank));
}

void resize_finish(Resizer *resizer) {
    for (size_t i = 0; i < resizer->edited.count; i++)
        fix_list(resizer, resizer->edited.items[i]);
    boundary_remove_unread(resizer->model, &resizer->unread);
    arena_free(&resizer->arena);
}
