/* Symbolic dimensions as tensors: each is read from the Shape of the earliest value that has it,
 * so that no value further on has to stay for its shape's sake. */
#include "ops/table.h"
#include "vm/machine.h"

#define MAX_STEPS_AFTER_WINDOW 4
#define MAX_SHAPE_READERS 16
/* Symbolic arithmetic is exact, and a model's is int64. */
#define LARGEST_COEFFICIENT (INT64_MAX / 2)

/* The first value of a graph that had a dimension, when the model was last looked over. */
typedef struct DimSource {
    const Graph *graph;
    const DimExpr *expr;
    Value *value;
} DimSource;

typedef struct DimSources {
    Table table;
    Arena arena;
} DimSources;

/* An axis of a value. */
typedef struct ValueAxis {
    Value *value;
    int axis;
} ValueAxis;

static uint64_t source_hash(const DimSource *source) {
    return hash_mix(source->expr->hash, (uintptr_t)source->graph);
}

static bool same_source(const void *item, const void *key) {
    const DimSource *a = item;
    const DimSource *b = key;
    return a->graph == b->graph && a->expr == b->expr;
}

static void note_value(Vm *vm, Value *value) {
    if (!value || value->removed || value->type.kind != TYPE_TENSOR || !value->type.has_rank)
        return;
    for (int i = 0; i < value->type.rank; i++) {
        Dim dim = value->type.dims[i];
        DimSource source = {value->graph, dim.expr, value};
        if (dim.expr && dim_is_known(dim) &&
            !table_find(&vm->caches.dim_sources->table, source_hash(&source), same_source, &source))
            table_add(vm->context, &vm->caches.dim_sources->table, source_hash(&source),
                      arena_copy(&vm->caches.dim_sources->arena, &source, sizeof source));
    }
}

static void note_sources(Vm *vm) {
    vm->caches.dim_sources = heap_zeroed(vm->context, 1, sizeof(DimSources));
    vm->caches.dim_sources->arena.context = vm->context;
    GraphList graphs = {0};
    model_list_graphs(vm->model, &graphs);
    for (size_t g = 0; g < graphs.count; g++) {
        const Graph *graph = graphs.items[g];
        for (size_t i = 0; i < graph->inputs.count; i++)
            note_value(vm, graph->inputs.items[i]);
        FOR_EACH_NODE (node, graph)
            for (size_t i = 0; i < node->output_count; i++)
                note_value(vm, node->outputs[i]);
    }
    VECTOR_FREE(vm->context, &graphs);
}

void forget_dim_sources(Vm *vm) {
    if (!vm->caches.dim_sources)
        return;
    table_free(vm->context, &vm->caches.dim_sources->table);
    arena_free(&vm->caches.dim_sources->arena);
    heap_free(vm->context, vm->caches.dim_sources);
    vm->caches.dim_sources = NULL;
}

static ValueAxis place_in(Value *value, Dim dim) {
    for (int i = 0; value && !value->removed && value->type.has_rank && i < value->type.rank; i++)
        if (dim_same(value->type.dims[i], dim))
            return (ValueAxis){value, i};
    return (ValueAxis){0};
}

static bool is_being_replaced(const Vm *vm, const Value *value) {
    for (size_t i = 0; value && i < vm->attempt.matched.count; i++)
        if (vm->attempt.matched.items[i].node == value->producer &&
            !vm->attempt.matched.items[i].shared)
            return true;
    return false;
}

/* The one node that reads a value's elements, if it maps each by itself; or NULL. */
static const Node *only_step_after(const Value *value) {
    if (value->use_count > MAX_SHAPE_READERS)
        return NULL;
    const Node *step = NULL;
    FOR_EACH_USE (use, value) {
        if (use->node->op == OP_Shape)
            continue;
        if (step || use->node->graph != value->graph)
            return NULL;
        step = use->node;
    }
    bool maps = step && (op_has(step->op, TRAIT_BROADCASTS) || step->op == OP_BatchNormalization ||
                         step->op == OP_Clip || op_info(step->op)->math);
    return maps ? step : NULL;
}

/* A window makes new extents, and rules merge the steps after it into its node, which a Shape of
 * its result would prevent. So those extents are read after the steps. */
static ValueAxis past_steps(const Vm *vm, ValueAxis place, Dim dim, const Node *before) {
    if (!before || !place.value->producer || !op_has(place.value->producer->op, TRAIT_SLIDES))
        return place;
    for (int i = 0; i < MAX_STEPS_AFTER_WINDOW; i++) {
        const Node *step = only_step_after(place.value);
        ValueAxis next = place_in(step ? node_output(step, 0) : NULL, dim);
        if (!step || !next.value || step->order >= before->order ||
            is_being_replaced(vm, next.value))
            break;
        place = next;
    }
    return place;
}

/* Where to read a dimension before the root is computed. An outer graph's value is the earlier. */
static ValueAxis find_place(Vm *vm, Dim dim) {
    if (!vm->caches.dim_sources)
        note_sources(vm);
    ValueAxis best = {0};
    const Node *before = vm->attempt.root ? vm->attempt.site : NULL;
    for (const Graph *graph = vm->graph; graph; graph = before ? before->graph : NULL) {
        DimSource key = {graph, dim.expr, NULL};
        const DimSource *source =
            table_find(&vm->caches.dim_sources->table, source_hash(&key), same_source, &key);
        ValueAxis place = place_in(source ? source->value : NULL, dim);
        const Node *producer = place.value ? place.value->producer : NULL;
        if (place.value && (!producer || (before && producer->order < before->order)))
            best = past_steps(vm, place, dim, before);
        before = graph->owner;
    }
    return best;
}

/* In `means`, the operator's own inputs are all that there is to read. */
static ValueAxis find_among_inputs(const Vm *vm, Dim dim) {
    for (const Frame *frame = vm->frame; frame; frame = frame->caller) {
        const Decl *decl = frame->code->decl;
        for (size_t i = 0; decl->kind == DECL_OP && i < decl->signature->input_count; i++) {
            Term input = vm->slots.items[frame->slots + i];
            ValueAxis place = place_in(input.kind == TERM_TENSOR ? input.value : NULL, dim);
            if (place.value)
                return place;
        }
    }
    return (ValueAxis){0};
}

static ValueAxis locate(Vm *vm, Term term) {
    if (term.kind != TERM_DIM)
        return (ValueAxis){0};
    Dim dim = term_to_dim(term);
    ValueAxis place = find_among_inputs(vm, dim);
    if (place.value || !vm->attempt.root)
        return place;
    place = find_place(vm, dim);
    /* Computing a broadcast extent is cheaper than keeping the node that broadcasts. */
    const Symbol *symbol = dim_symbol(dim);
    bool is_broadcast = symbol && symbol->kind == SYMBOL_BROADCAST;
    return is_broadcast && is_being_replaced(vm, place.value) ? (ValueAxis){0} : place;
}

static Term build_binary(Vm *vm, OpId op, Term a, Term b) {
    return build_op(vm, op, (Term[]){a, b}, 2, NULL, 0);
}

static Term build_shape(Vm *vm, Value *value, const Attr *attrs, size_t attr_count) {
    return build_op(vm, OP_Shape, (Term[]){term_tensor(value)}, 1, attrs, attr_count);
}

/* `count` neighbouring dimensions of a value. */
static Term build_span(Vm *vm, ValueAxis place, int count) {
    Attr attrs[2];
    size_t attr_count = 0;
    if (place.axis > 0)
        attrs[attr_count++] = (Attr){.name = "start", .kind = ATTR_INT, .i = place.axis};
    if (place.axis + count < place.value->type.rank)
        attrs[attr_count++] = (Attr){.name = "end", .kind = ATTR_INT, .i = place.axis + count};
    const Signature *shape = op_at(OP_Shape, vm_final_opset(vm, vm->graph));
    if (attr_count == 0 || (shape && signature_attr(shape, "start") >= 0))
        return build_shape(vm, place.value, attrs, attr_count);
    Term *axes = new_items(vm, (size_t)count);
    for (int i = 0; i < count; i++)
        axes[i] = term_int(place.axis + i);
    return build_binary(vm, OP_Gather, build_shape(vm, place.value, NULL, 0),
                        term_list(axes, (size_t)count));
}

static Term build_one(Vm *vm, Dim dim, bool scalar);

static Term build_broadcast(Vm *vm, const Symbol *symbol, bool scalar) {
    Term left = build_one(vm, symbol->left, scalar);
    Term right = build_one(vm, symbol->right, scalar);
    Term is_one = build_binary(vm, OP_Equal, left, term_int(1));
    return build_op(vm, OP_Where, (Term[]){is_one, right, left}, 3, NULL, 0);
}

static Term build_symbol(Vm *vm, const Symbol *symbol, bool scalar) {
    DimPool *pool = vm->model->dims;
    Dim dim = dim_of_symbol(pool, symbol);
    if (locate(vm, term_dim(dim)).value)
        return build_one(vm, dim, scalar);
    if (symbol->kind == SYMBOL_BROADCAST)
        return build_broadcast(vm, symbol, scalar);
    /* Div rounds toward zero, which is down only for a quotient that is not negative. */
    bool divides = symbol->kind == SYMBOL_FLOOR_DIV &&
                   dim_less(pool, symbol->left, dim_of(0)) == NO &&
                   dim_less(pool, dim_of(0), symbol->right) == YES;
    if (!divides && symbol->kind != SYMBOL_MIN && symbol->kind != SYMBOL_MAX)
        return cannot_build(vm, "no earlier value has a dimension that the replacement needs");
    Term left = build_one(vm, symbol->left, scalar);
    Term right = build_one(vm, symbol->right, scalar);
    return build_binary(vm,
                        divides                      ? OP_Div
                        : symbol->kind == SYMBOL_MIN ? OP_Min
                                                     : OP_Max,
                        left, right);
}

/* A tensor of rank 0 or 1; or the number itself. One that no value has is computed. */
static Term build_one(Vm *vm, Dim dim, bool scalar) {
    ValueAxis place = locate(vm, term_dim(dim));
    if (place.value && scalar)
        return build_binary(vm, OP_Gather, build_shape(vm, place.value, NULL, 0),
                            term_int(place.axis));
    if (place.value || dim_is_number(dim) || !dim_is_known(dim))
        return place.value ? build_span(vm, place, 1) : term_dim(dim);
    Term sum = term_none();
    for (size_t t = 0; t < dim.expr->term_count; t++) {
        const DimTerm *term = &dim.expr->terms[t];
        if (term->coefficient > LARGEST_COEFFICIENT || term->coefficient < -LARGEST_COEFFICIENT)
            return cannot_build(vm,
                                "computing a dimension that the replacement needs may overflow");
        Term product = term->factor_count ? build_symbol(vm, term->factors[0], scalar)
                                          : term_int(term->coefficient);
        for (size_t f = 1; f < term->factor_count; f++)
            product = build_binary(vm, OP_Mul, product, build_symbol(vm, term->factors[f], scalar));
        if (term->factor_count && term->coefficient != 1)
            product = build_binary(vm, OP_Mul, product, term_int(term->coefficient));
        sum = t == 0 ? product : build_binary(vm, OP_Add, sum, product);
    }
    return sum;
}

/* How many of the items are the dimensions of a value, in order, from a place on. */
static int span_length(ValueAxis place, const Term *items, size_t count) {
    const Type *type = &place.value->type;
    int length = 0;
    while ((size_t)length < count && place.axis + length < type->rank &&
           dim_same(type->dims[place.axis + length], term_to_dim(items[length])))
        length++;
    return length;
}

/* Builds the longest piece that starts the items, and says how many it took. */
static Term build_piece(Vm *vm, const Term *items, size_t count, size_t *taken) {
    *taken = 1;
    if (items[0].kind != TERM_DIM) {
        while (*taken < count && items[*taken].kind != TERM_DIM)
            ++*taken;
        return constant_of(vm, term_list(items, *taken), DTYPE_INT64);
    }
    ValueAxis place = locate(vm, items[0]);
    if (!place.value)
        return build_one(vm, term_to_dim(items[0]), false);
    /* Trailing numbers are better left as constants, unless they complete the whole shape. */
    int length = span_length(place, items, count);
    while (length < place.value->type.rank && items[length - 1].kind != TERM_DIM)
        length--;
    *taken = (size_t)length;
    return build_span(vm, place, length);
}

/* The whole list from one value's shape, or none. This is tried first, so that the Shape of an
 * earliest value, and a Gather from it, are built again as they are. */
static Term build_from_one(Vm *vm, Value *value, Term dims) {
    for (int axis = 0; axis < value->type.rank; axis++)
        if ((size_t)span_length((ValueAxis){value, axis}, dims.items, dims.count) == dims.count)
            return build_span(vm, (ValueAxis){value, axis}, (int)dims.count);
    Term *axes = new_items(vm, dims.count);
    for (size_t i = 0; i < dims.count; i++) {
        ValueAxis place = place_in(value, term_to_dim(dims.items[i]));
        if (!place.value)
            return term_none();
        axes[i] = term_int(place.axis);
    }
    return build_binary(vm, OP_Gather, build_shape(vm, value, NULL, 0),
                        term_list(axes, dims.count));
}

Term build_dimensions(Vm *vm, Term dims) {
    extend_reach(vm, REACH_AROUND);
    vm->caches.root_reads++;
    if (dims.kind == TERM_DIM)
        return build_one(vm, term_to_dim(dims), true);
    for (size_t i = 0; i < dims.count && dims.count <= TYPE_MAX_CONTENTS; i++) {
        ValueAxis place = locate(vm, dims.items[i]);
        Term whole = place.value ? build_from_one(vm, place.value, dims) : term_none();
        if (whole.kind != TERM_NONE)
            return whole;
    }
    Term *pieces = new_items(vm, dims.count);
    size_t count = 0;
    for (size_t i = 0, taken = 0; i < dims.count; i += taken)
        pieces[count++] = build_piece(vm, dims.items + i, dims.count - i, &taken);
    Attr axis = {.name = "axis", .kind = ATTR_INT, .i = 0};
    return count == 1 ? pieces[0] : build_op(vm, OP_Concat, pieces, count, &axis, 1);
}
