/* Building the model that a `test` block describes. */
#include "base/random.h"
#include "graph/edit.h"
#include "graph/names.h"
#include "onnx/onnx.h"
#include "ops/eval/eval.h"
#include "ops/infer/infer.h"
#include "rewrite/builder.h"
#include "tools/tests.h"
#include "vm/observer.h"
#include "vm/test_clauses.h"

#include <inttypes.h>

#define MAX_TEST_ELEMENTS ((size_t)1 << 24)
#define MAX_MESSAGE 2048
/* The first that lets a constant not be an input, and one that every runtime in use can read. */
#define TEST_IR_VERSION 8
/* Random integers lie in [0, this] unless the test says otherwise. */
#define DEFAULT_INTEGER_BOUND 3

typedef struct TestBuild {
    Context *context;
    const Decl *test;
    Model *model;
    Vm *vm;
    Builder builder;
    Term *variables;
    ValueList outputs;
    size_t elements; /* Of its constants so far. */
} TestBuild;

PRINTF_LIKE(4)
static _Noreturn void test_fail(Context *context, Span span, const char *help, const char *format,
                                ...) {
    char message[MAX_MESSAGE];
    FORMAT_ARGUMENTS(message, format);
    Text text = {.context = context};
    diagnostic_print(&text, &(Diagnostic){SEVERITY_ERROR, span, message, help}, false);
    context_fail(context, STATUS_RULES, "%.*s", (int)text.size - 1, text.data);
}

static Term evaluate(TestBuild *build, const Expr *expr) {
    return vm_evaluate(build->vm, build->test, expr, build->variables);
}

static Dim declared_dim(TestBuild *build, const Expr *where, Term extent, const Value *input) {
    Dim dim = term_to_dim(extent);
    if (dim_is_number(dim) && dim.number < 0)
        test_fail(build->context, where->span, NULL, "a dimension can't be negative");
    return dim_is_known(dim) ? dim : dim_fresh(build->model->dims, SYMBOL_INPUT, input);
}

static Type declared_type(TestBuild *build, const Expr *expr, const Value *input) {
    Term term = evaluate(build, expr);
    if (term.kind != TERM_LIST || term.items[0].kind != TERM_DTYPE)
        test_fail(build->context, expr->span, NULL, "this is not a type");
    Term shape = term.items[1];
    Type type = {.kind = TYPE_TENSOR,
                 .dtype = (DType)term.items[0].integer,
                 .has_rank = shape.kind == TERM_LIST};
    Dim *dims = NEW_ARRAY(&build->model->arena, Dim, shape.count);
    for (size_t i = 0; type.has_rank && i < shape.count; i++)
        dims[type.rank++] = declared_dim(build, expr, shape.items[i], input);
    type.dims = dims;
    return type;
}

static Tensor *empty_tensor(TestBuild *build, const Clause *clause, const Type *type) {
    int64_t *dims = NEW_ARRAY(&build->model->arena, int64_t, (size_t)type->rank);
    bool is_static = type->has_rank;
    for (int i = 0; i < type->rank; i++) {
        is_static &= dim_is_number(type->dims[i]);
        dims[i] = type->dims[i].number;
    }
    size_t count = 0;
    size_t size = 0;
    if (!is_static)
        test_fail(build->context, clause->type->span, "a scalar is written as in float[]",
                  "a value with contents needs a shape made of numbers");
    if (!tensor_measure(type->dtype, type->rank, dims, &count, &size) ||
        count > MAX_TEST_ELEMENTS - build->elements)
        test_fail(build->context, clause->type->span, NULL,
                  "a test's constants may have at most %zu elements", MAX_TEST_ELEMENTS);
    build->elements += count;
    return tensor_new(build->context, type->dtype, type->rank, dims);
}

/* Reads `within`, if the clause has it. */
static bool bounds_of(TestBuild *build, const Clause *clause, double *low, double *high) {
    if (!clause->extra)
        return false;
    Term bounds = evaluate(build, clause->extra);
    if (bounds.kind != TERM_LIST || bounds.count != 2 || !term_is_number(bounds.items[0]) ||
        !term_is_number(bounds.items[1]) ||
        !(term_to_real(bounds.items[0]) <= term_to_real(bounds.items[1])))
        test_fail(build->context, clause->extra->span, NULL,
                  "'within' takes a list of the lowest number and the highest");
    *low = term_to_real(bounds.items[0]);
    *high = term_to_real(bounds.items[1]);
    return true;
}

static int64_t clamped(double number, int64_t low, int64_t high) {
    return number <= (double)low ? low : number >= (double)high ? high : (int64_t)number;
}

/* The name is the seed, so adding a constant to a test leaves the others as they were. */
static void fill_at_random(TestBuild *build, const Clause *clause, Tensor *tensor) {
    Bytes name = bytes_of(clause->targets.items[0]->variable->name);
    Random random = {hash_bytes(name.data, name.size, 0)};
    double low = 0;
    double high = DEFAULT_INTEGER_BOUND;
    bool bounded = bounds_of(build, clause, &low, &high);
    if (dtype_is_float(tensor->dtype)) {
        for (size_t i = 0; i < tensor->count; i++)
            tensor_set_float(tensor, i,
                             bounded ? low + (high - low) * random_unit(&random)
                                     : random_normal(&random));
        return;
    }
    if (!dtype_is_integer(tensor->dtype) && tensor->dtype != DTYPE_BOOL)
        test_fail(build->context, clause->span, NULL,
                  "a constant of this type needs its contents given");
    int64_t lowest = 0;
    int64_t highest = 0;
    dtype_integer_range(tensor->dtype, &lowest, &highest);
    for (size_t i = 0; i < tensor->count; i++)
        tensor_set_int(
            tensor, i,
            random_between(&random, clamped(low, lowest, highest), clamped(high, lowest, highest)));
}

static void copy_element(Tensor *to, size_t index, const Tensor *from, size_t source) {
    if (to->dtype == DTYPE_STRING)
        ((Bytes *)tensor_payload(to))[index] = tensor_string(from, source);
    else if (dtype_is_float(to->dtype))
        tensor_set_float(to, index, tensor_float(from, source));
    else
        tensor_set_int(to, index, tensor_int(from, source));
}

/* One number fills the tensor, and a list may be flat or nested. */
static void fill_as_given(TestBuild *build, const Clause *clause, Tensor *tensor) {
    Term given = vm_constant(build->vm, evaluate(build, clause->value), tensor->dtype);
    if (given.kind != TERM_TENSOR || vm_compute(build->vm, given.value) != YES ||
        given.value->constant->dtype != tensor->dtype)
        test_fail(build->context, clause->value->span, vm_build_error(build->vm),
                  "these are not contents of type %s", dtype_name(tensor->dtype));
    const Tensor *contents = given.value->constant;
    if (contents->rank > 0 && contents->count != tensor->count)
        test_fail(build->context, clause->value->span, NULL,
                  "the type has %zu elements, and these are %zu", tensor->count, contents->count);
    for (size_t i = 0; i < tensor->count; i++)
        copy_element(tensor, i, contents, contents->rank > 0 ? i : 0);
}

static Tensor *contents_for(TestBuild *build, const Clause *clause, const Type *type) {
    Tensor *tensor = empty_tensor(build, clause, type);
    if (clause->value)
        fill_as_given(build, clause, tensor);
    else
        fill_at_random(build, clause, tensor);
    return tensor;
}

static void add_source(TestBuild *build, const Clause *clause) {
    Arena *arena = &build->model->arena;
    Graph *graph = build->model->graph;
    const Variable *variable = clause->targets.items[0]->variable;
    const char *name = arena_strdup(arena, variable->name);
    Value *value = clause->kind == CLAUSE_INPUT ? graph_add_input(graph, name) : NULL;
    Type type = declared_type(build, clause->type, value);
    if (!value) {
        value = graph_add_constant(graph, name, contents_for(build, clause, &type));
    } else {
        value->type = type;
        value->declared = arena_copy(arena, &type, sizeof type);
        value->initial = clause->value ? contents_for(build, clause, &type) : NULL;
        if (value->initial)
            ARENA_PUSH(arena, &graph->initializers, value);
    }
    build->variables[variable->slot] = term_tensor(value);
}

/* Does for a new node what reading it from a file, and inference, would. */
static void settle_node(Ops *ops, Node *node) {
    const Node *view = node->op == OP_Constant ? ops_view(ops, node) : NULL;
    if (view)
        eval_node(ops, view, NULL, (EvalBudget){SIZE_MAX, UINT64_MAX}, &node->outputs[0]->constant);
    infer_refine(ops, node);
}

static Value *make_real(TestBuild *build, const Expr *expr, Term term) {
    if (term.kind != TERM_TENSOR || (term.value->staged && term.value->initial))
        test_fail(build->context, expr->span, vm_build_error(build->vm),
                  "the test can't build this");
    Text why = {.context = build->context};
    Node *last = build->builder.after;
    Value *value = builder_add(&build->builder, &build->model->arena, term.value, &why);
    if (!value)
        test_fail(build->context, expr->span, text_string(&why),
                  "the test can't build this at opset %" PRId64,
                  graph_opset(build->model->graph, ""));
    text_free(&why);
    for (Node *node = last ? last->next : build->model->graph->first; node; node = node->next)
        settle_node(vm_ops(build->vm), node);
    return value;
}

/* Makes real the tensors that a variable holds, and names them after it. */
static Term make_variable_real(TestBuild *build, const Clause *let, const char *name, Term term) {
    Arena *arena = &build->model->arena;
    if (term.kind == TERM_LIST) {
        Term *items = arena_copy(arena, term.items, term.count * sizeof(Term));
        for (size_t i = 0; i < term.count; i++)
            if (items[i].kind == TERM_TENSOR)
                items[i] = make_variable_real(build, let, arena_printf(arena, "%s_%zu", name, i),
                                              items[i]);
        return term_list(items, term.count);
    }
    if (term.kind != TERM_TENSOR && term.kind != TERM_UNKNOWN)
        return term;
    Value *value = make_real(build, let->value, term);
    if (!value->name)
        value->name = arena_strdup(arena, name);
    if (let->extra && value->producer)
        value->producer->name = arena_strdup(arena, let->extra->value.chars);
    return term_tensor(value);
}

static void add_let(TestBuild *build, const Clause *let) {
    vm_run_let(build->vm, build->test, let, build->variables);
    for (size_t i = 0; i < let->targets.count; i++) {
        const Expr *target = let->targets.items[i];
        target = target_name(target);
        if (target->kind == EXPR_VARIABLE) {
            Term *term = &build->variables[target->variable->slot];
            *term = make_variable_real(build, let, target->variable->name, *term);
        }
    }
}

static void add_output(TestBuild *build, const Expr *expr) {
    bool is_splat = expr->kind == EXPR_SPLAT;
    Term term = evaluate(build, is_splat ? expr->a : expr);
    Term list = term.kind == TERM_LIST ? term : term_list(&term, 1);
    for (size_t i = 0; i < list.count; i++) {
        Value *value = make_real(build, expr, list.items[i]);
        if (!value->name)
            value->name = arena_printf(&build->model->arena, "output_%zu", build->outputs.count);
        ARENA_PUSH(&build->model->arena, &build->outputs, value);
    }
}

static void add_clause(TestBuild *build, const Clause *clause) {
    if (clause->kind == CLAUSE_INPUT || clause->kind == CLAUSE_CONST)
        add_source(build, clause);
    else if (clause->kind == CLAUSE_LET)
        add_let(build, clause);
    for (size_t i = 0; clause->kind == CLAUSE_OUTPUT && i < clause->values.count; i++)
        add_output(build, clause->values.items[i]);
}

size_t test_opset_count(const Decl *test) {
    return test->test.opsets.count ? test->test.opsets.count : 1;
}

int64_t test_opset(const Decl *test, size_t index) {
    return test->test.opsets.count ? test->test.opsets.items[index] : TEST_DEFAULT_OPSET;
}

Model *test_build(Context *context, const RuleSet *rules, const Decl *test, int64_t opset) {
    if (test->test.model)
        return onnx_read_file(context, test->test.model);
    static const Observer silent = {0}; /* While observed, the VM says why it can't build. */
    TestBuild build = {.context = context, .test = test, .model = model_new(context)};
    Graph *graph = build.model->graph;
    build.model->same_dims = true; /* A name that a test repeats is one size. */
    build.model->ir_version = TEST_IR_VERSION;
    graph_import(graph, "", opset);
    build.vm = vm_new(rules, build.model, test->test.settings.items, test->test.settings.count);
    vm_observe(build.vm, &silent);
    vm_set_fold_limit(build.vm, DEFAULT_FOLD_LIMIT);
    build.builder = (Builder){.ops = vm_ops(build.vm), .graph = graph, .allow_opaque = true};
    build.builder.values.arena = &build.model->arena;
    build.variables = NEW_ARRAY(&build.model->arena, Term, test->slot_count);
    for (size_t i = 0; i < test->clauses.count && test->clauses.items[i].kind != CLAUSE_EXPECT; i++)
        add_clause(&build, &test->clauses.items[i]);
    graph_set_outputs(graph, build.outputs.items, build.outputs.count);
    vm_release_staged(build.vm);
    model_settle_names(build.model);
    return build.model;
}
