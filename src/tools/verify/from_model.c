/* From a test's model to its test case. */
#include "tools/verify/test_case.h"

#include <string.h>

typedef struct CaseReader {
    Arena *arena;
    TestCase *variant;
    int *items; /* One more than the index of each value's item, by Value.id. */
    VECTOR(const DimExpr *) symbols;
    int open_dims;
} CaseReader;

/* A copy that no model owns, so that any number of them may borrow it. */
static Tensor *borrow_tensor(Arena *arena, const Tensor *tensor) {
    Tensor copy = {tensor->dtype, tensor->rank,        tensor->dims,
                   tensor->count, tensor_data(tensor), .size = tensor->size};
    return arena_copy(arena, &copy, sizeof copy);
}

static void read_dim(CaseReader *reader, Dim dim, CaseShape *shape, int axis) {
    static const int64_t sizes[] = {2, 3, 5, 4};
    if (dim_is_number(dim)) {
        shape->dims[axis] = dim.number;
        return;
    }
    const DimTerm *term = dim.expr->term_count == 1 ? dim.expr->terms : NULL;
    if (!term || term->factor_count != 1 || term->factors[0]->kind != SYMBOL_NAMED) {
        shape->declared[axis] = DECLARED_UNKNOWN;
        shape->dims[axis] = sizes[(size_t)reader->open_dims++ % COUNT_OF(sizes)];
        return;
    }
    size_t symbol = 0;
    while (symbol < reader->symbols.count && reader->symbols.items[symbol] != dim.expr)
        symbol++;
    if (symbol == reader->symbols.count)
        ARENA_PUSH(reader->arena, &reader->symbols, dim.expr);
    shape->declared[axis] = (int)symbol + 1;
    shape->dims[axis] = sizes[symbol % COUNT_OF(sizes)];
}

static bool read_number(const Expr *expr, double *number) {
    while (expr->kind == EXPR_DEFINE)
        expr = expr->decl->body;
    if (!expr_is_number(expr))
        return false;
    *number = term_to_real(expr->value);
    return true;
}

static void read_bounds(const Decl *test, CaseItem *item) {
    for (size_t i = 0; i < test->clauses.count; i++) {
        const Clause *clause = &test->clauses.items[i];
        if (clause->kind != CLAUSE_INPUT || !clause->extra ||
            strcmp(clause->targets.items[0]->variable->name, item->name) != 0)
            continue;
        const Expr *bounds = clause->extra;
        while (bounds->kind == EXPR_DEFINE)
            bounds = bounds->decl->body;
        item->bounded = bounds->kind == EXPR_LIST && bounds->items.count == 2 &&
                        read_number(bounds->items.items[0], &item->low) &&
                        read_number(bounds->items.items[1], &item->high);
    }
}

static bool read_leaf(CaseReader *reader, const Value *value, CaseItem *item) {
    const Type *type = value->is_input && value->declared ? value->declared : &value->type;
    const Tensor *contents = value->constant ? value->constant : value->initial;
    if (type->kind != TYPE_TENSOR || type->dtype == DTYPE_UNKNOWN || type->rank > CASE_MAX_RANK ||
        (contents && contents->rank > CASE_MAX_RANK))
        return false;
    item->role = value->constant ? ROLE_CONSTANT : contents ? ROLE_OVERRIDABLE : ROLE_INPUT;
    item->dtype = type->dtype;
    if (contents) {
        item->contents = borrow_tensor(reader->arena, contents);
        item->shape.rank = contents->rank;
        for (int axis = 0; axis < contents->rank; axis++)
            item->shape.dims[axis] = contents->dims[axis];
        return true;
    }
    item->hides_rank = !type->has_rank;
    item->shape.rank = type->has_rank ? type->rank : 2;
    for (int axis = 0; axis < item->shape.rank; axis++)
        read_dim(reader, type->has_rank ? type->dims[axis] : dim_unknown(), &item->shape, axis);
    read_bounds(reader->variant->test, item);
    return true;
}

static bool test_names(const Decl *test, const char *name) {
    for (size_t i = 0; i < test->clauses.count; i++) {
        const ExprList *targets = &test->clauses.items[i].targets;
        for (size_t j = 0; j < targets->count; j++)
            if (targets->items[j]->kind == EXPR_VARIABLE &&
                strcmp(targets->items[j]->variable->name, name) == 0)
                return true;
    }
    return false;
}

/* A rule may look at the names that a test chose. The rest become short. */
static const char *name_for(const Decl *test, const Value *value) {
    if (value->name && (test->test.model || test_names(test, value->name)))
        return value->name;
    return value->constant ? "c" : value->output_count > 0 ? "y" : "t";
}

static bool read_value(CaseReader *reader, const Value *value, int *index) {
    if (!value || (!value->staged && reader->items[value->id])) {
        *index = value ? reader->items[value->id] - 1 : NO_ITEM;
        return true;
    }
    bool is_leaf = value->constant || !value->producer;
    CaseItem item = {.name = name_for(reader->variant->test, value),
                     .role = ROLE_COMPUTED,
                     .dtype = value->type.dtype};
    if (is_leaf && !read_leaf(reader, value, &item))
        return false;
    *index = test_case_add_item(reader->arena, reader->variant, item, item.name);
    if (!value->staged)
        reader->items[value->id] = *index + 1;
    return true;
}

static bool read_node(CaseReader *reader, Ops *ops, const Node *node) {
    const Node *view = ops_view(ops, node);
    if (!view || node_has_subgraphs(node) || view->input_count > CASE_MAX_OPERANDS ||
        view->output_count > CASE_MAX_OPERANDS)
        return false;
    CaseStep step = {.name = node->name,
                     .signature = ops_signature(ops, view->op),
                     .input_count = (int)view->input_count,
                     .output_count = (int)view->output_count};
    for (size_t i = 0; i < view->input_count; i++)
        if (!read_value(reader, node_input(view, i), &step.inputs[i]))
            return false;
    for (size_t i = 0; i < view->output_count; i++)
        if (!read_value(reader, node_output(view, i), &step.outputs[i]))
            return false;
    for (size_t i = 0; i < view->attr_count; i++) {
        Attr attr = view->attrs[i];
        if (attr.kind > ATTR_STRINGS)
            return false;
        if (attr.kind == ATTR_TENSOR)
            attr.tensor = borrow_tensor(reader->arena, attr.tensor);
        attr.source = NULL;
        step_set_attr(reader->arena, &step, attr);
    }
    ARENA_PUSH(reader->arena, &reader->variant->steps, step);
    return true;
}

static bool read_inputs(CaseReader *reader, Arena *arena, const Model *model, const Decl *test) {
    *reader = (CaseReader){.arena = arena,
                           .variant = NEW(arena, TestCase),
                           .items = NEW_ARRAY(arena, int, model->value_count)};
    reader->variant->test = test;
    reader->variant->opset = graph_opset(model->graph, "");
    int index = 0;
    for (size_t i = 0; i < model->graph->inputs.count; i++)
        if (!read_value(reader, model->graph->inputs.items[i], &index))
            return false;
    return true;
}

TestCase *test_case_from_inputs(Arena *arena, const Model *model, const Decl *test) {
    CaseReader reader;
    return read_inputs(&reader, arena, model, test) ? reader.variant : NULL;
}

TestCase *test_case_from_model(Arena *arena, Ops *ops, const Decl *test) {
    const Graph *graph = ops->model->graph;
    CaseReader reader;
    if (!read_inputs(&reader, arena, ops->model, test))
        return NULL;
    FOR_EACH_NODE (node, graph) {
        bool is_constant = node->op == OP_Constant && node->outputs[0]->constant;
        if (!is_constant && !read_node(&reader, ops, node))
            return NULL;
    }
    for (size_t i = 0; i < graph->results->input_count; i++) {
        int index = 0;
        if (!read_value(&reader, node_input(graph->results, i), &index))
            return NULL;
        ARENA_PUSH(arena, &reader.variant->outputs, index);
    }
    return reader.variant;
}
