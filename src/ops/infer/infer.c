/* The walk over graphs: choosing each node's rule, and storing what it finds. */
#include "ops/infer/inference.h"
#include "ops/schema/fit.h"
#include "ops/table.h"

/* Calls and loops are inferred by trial, which nesting could make exponential. */
#define TRIAL_BUDGET 100000
#define TRIAL_BUDGET_PER_VALUE 32

bool infer_supports(Ops *ops, OpId op) {
    return op < OP_STANDARD_COUNT ? op_info(op)->infer != NULL : ops->declared.infer != NULL;
}

/* The one type that a constraint allows, or that of an input which shares it. */
static DType implied_dtype(const InferStep *step, const Signature *signature, int constraint) {
    uint64_t allowed = signature->constraints[constraint].tensors;
    if (allowed && !(allowed & (allowed - 1)))
        return (DType)__builtin_ctzll(allowed);
    for (size_t i = 0; i < step->node->input_count; i++) {
        const Formal *formal = signature_input(signature, i);
        if (formal && formal->constraint == constraint && !formal->mixed && step_in(step, i)->dtype)
            return step_in(step, i)->dtype;
    }
    return DTYPE_UNKNOWN;
}

static void apply_signature(InferStep *step, const Signature *signature) {
    for (size_t i = 0; i < step->node->output_count; i++) {
        const Formal *formal = signature_output(signature, i);
        if (!formal || formal->constraint < 0)
            continue;
        const Constraint *constraint = &signature->constraints[formal->constraint];
        if (constraint->tensors && !constraint->sequences && !constraint->optionals)
            step->out[i] =
                (Type){TYPE_TENSOR, .dtype = implied_dtype(step, signature, formal->constraint)};
    }
}

static bool is_number(Dim dim, const void *data) {
    (void)data;
    return dim_is_number(dim) && dim.number >= 0;
}

static Type without_shape(Arena *arena, const Type *type) {
    Type bare = {type->kind, .dtype = type->dtype};
    if (type->element) {
        Type element = without_shape(arena, type->element);
        bare.element = arena_copy(arena, &element, sizeof element);
    }
    return bare;
}

/* The last resort. A runtime holds a stored element type to the operator's, but runs a model whose
 * stored sizes and ranks are stale. */
static void apply_declarations(InferStep *step) {
    for (size_t i = 0; i < step->node->output_count; i++) {
        const Value *value = step->node->outputs[i];
        if (value && value->declared && !value->retyped && !value->graph->function &&
            step->out[i].kind == TYPE_UNKNOWN)
            step->out[i] = without_shape(step->arena, value->declared);
    }
}

static const Attr *argument_for(const CallSite *call, const char *name) {
    const Attr *given = node_attr(call->node, name);
    const Function *function = call->node->function;
    for (size_t i = 0; !given && i < function->attrs.count; i++)
        if (bytes_is(bytes_of(name), function->attrs.items[i].name))
            given = &function->attrs.items[i];
    return given && given->kind != ATTR_UNDEFINED ? given : NULL;
}

/* In a call, a copy of the node with the caller's attributes, and without the inputs that the
 * caller omits. */
static const Node *bind_to_call(Arena *arena, const Node *node, const CallSite *call) {
    Node *bound = arena_copy(arena, node, sizeof *node);
    bound->view = NULL;
    bound->attrs = NEW_ARRAY(arena, Attr, node->attr_count);
    bound->attr_count = 0;
    for (size_t i = 0; i < node->attr_count; i++) {
        const Attr *attr = &node->attrs[i];
        const Attr *source = attr->reference ? argument_for(call, attr->reference) : attr;
        if (source) {
            bound->attrs[bound->attr_count] = *source;
            bound->attrs[bound->attr_count++].name = attr->name;
        }
    }
    bound->inputs = arena_copy(arena, node->inputs, node->input_count * sizeof *node->inputs);
    const Graph *body = call->node->function->body;
    for (size_t i = 0; i < body->inputs.count; i++)
        for (size_t j = 0; !node_input(call->node, i) && j < node->input_count; j++)
            if (bound->inputs[j].value == body->inputs.items[i])
                bound->inputs[j].value = NULL;
    return bound;
}

static bool has_references(const Node *node) {
    for (size_t i = 0; i < node->attr_count; i++)
        if (node->attrs[i].reference)
            return true;
    return false;
}

static void drop_impossible_shapes(InferStep *step) {
    for (size_t i = 0; i < step->node->output_count; i++)
        for (int axis = 0; step->out[i].has_rank && axis < step->out[i].rank; axis++) {
            Dim dim = step->out[i].dims[axis];
            step_require(step, !dim_is_number(dim) || dim.number >= 0);
        }
    for (size_t i = 0; step->invalid && i < step->node->output_count; i++)
        step->out[i] = (Type){step->out[i].kind, .dtype = step->out[i].dtype};
}

typedef struct TypeCheck {
    bool fits;
    Text *why;
} TypeCheck;

static void check_operand_types(TypeCheck *check, const Node *node, const Signature *signature) {
    if (check->fits && fit_form(node, signature, NULL))
        check->fits = fit_types(node, signature, check->why);
}

static void run_rule(InferStep *step) {
    const Node *node = step->node;
    Ops *ops = step->ops;
    bool readable = !has_references(node);
    InferRule *rule = readable ? op_info(node->op)->infer : NULL;
    const Signature *signature = rule ? op_version_of(node) : NULL;
    /* The rules of control flow infer their own subgraphs. */
    if (!node->staged && !(signature && op_has(node->op, TRAIT_CONTROL_FLOW)))
        FOR_EACH_SUBGRAPH (subgraph, node)
            if (subgraph->function == node->graph->function)
                infer_graph(ops, subgraph, NULL);
    if (signature) {
        if (ops->type_check)
            check_operand_types(ops->type_check, node, signature);
        step->version = signature->since;
        apply_signature(step, signature);
        rule(step);
    } else if (node->function) {
        if (readable)
            infer_call(step);
    } else {
        if (readable && !op_is_standard(node->op) && ops->declared.infer)
            ops->declared.infer(ops->declared.data, node, step->arena, step->out);
        apply_declarations(step);
    }
    drop_impossible_shapes(step);
}

static InferStep take_step(Ops *ops, const Node *node) {
    Inference *inference = ops->inference;
    InferStep step = {ops, ops->model->dims, &inference->scratch, .node = node};
    step.learns = inference->learning_from && infer_learns_from(ops, node);
    if (inference->call && !node->staged)
        step.node = bind_to_call(step.arena, node, inference->call);
    step.out = NEW_ARRAY(step.arena, Type, node->output_count);
    run_rule(&step);
    /* What a branch reads from outside is not in the normal form of the branch's own facts. */
    if (inference->learning_depth > 1)
        step_apply_facts(&step);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->constant)
            step.out[i] = type_of_tensor(step.arena, node->outputs[i]->constant);
    return step;
}

/* A copy of a type that shares the dimensions of one of the node's first inputs if it can, and
 * has no contents if none is known. */
static Type lasting_copy(Arena *arena, const Node *node, Type type) {
    bool informative = false;
    for (int i = 0, count = type.contents ? type_small_count(&type) : 0; i < count; i++)
        informative |= dim_is_known(type.contents[i]);
    if (!informative)
        type.contents = NULL;
    for (size_t i = 0; node && !type.contents && i < 2; i++) {
        const Value *input = node_input(node, i);
        if (input && !input->staged && type_same_shape(&input->type, &type)) {
            type.dims = input->type.dims;
            return type;
        }
    }
    return type_copy(arena, type);
}

/* Stores a type that lies in the scratch arena. Returns whether the value's type changed. */
static bool store(Ops *ops, const Node *node, Value *value, Type type) {
    Inference *inference = ops->inference;
    if (inference->mode == INFER_REFINE) {
        Type refined = value->type;
        type_refine(&inference->scratch, &refined, &type);
        type = refined;
    }
    infer_name_unknowns(ops, node, value, &type);
    if (type_identical(&value->type, &type))
        return false;
    Arena *arena = inference->mode == INFER_TRIAL ? &inference->trial_types : &ops->model->arena;
    ArenaMark mark = arena_mark(arena);
    type = lasting_copy(arena, node, type);
    if (type_identical(&value->type, &type)) {
        arena_rewind(arena, mark);
        return false;
    }
    value->type = type;
    return true;
}

typedef struct NodeResult {
    bool changed;
    bool may_learn_more;
} NodeResult;

static NodeResult infer_node(Ops *ops, Node *node) {
    Inference *inference = ops->inference;
    ArenaMark mark = arena_mark(&inference->scratch);
    if (inference->mode == INFER_REPLACE)
        node->view = NULL; /* It may rest on the types that are being dropped. */
    InferStep step = take_step(ops, node);
    bool changed = false;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            changed |= store(ops, node, node->outputs[i], step.out[i]);
    arena_rewind(&inference->scratch, mark);
    return (NodeResult){changed, step.may_learn_more};
}

bool infer_learning(Ops *ops, Node *node) {
    return infer_node(ops, node).may_learn_more;
}

static bool is_plausible(Dim dim, const void *data) {
    (void)data;
    return !dim_is_number(dim) || dim.number >= 0;
}

/* Exporters give one name to axes that differ, so a name alone proves nothing. */
static Type type_of_input(Ops *ops, const Value *input) {
    Model *model = ops->model;
    Arena *scratch = &ops->inference->scratch;
    const Type *declared = input->declared;
    /* The items of a sequence may differ in a dimension that has one name. */
    Type type = type_filter(scratch, *declared, declared->element ? is_number : is_plausible, NULL);
    Dim *dims = NEW_ARRAY(scratch, Dim, (size_t)type.rank);
    for (int i = 0; i < type.rank; i++) {
        dims[i] =
            model->same_dims ? type.dims[i] : dim_of_axis(model->dims, type.dims[i], input, i);
        dims[i] = dim_apply_facts(model->dims, dims[i]);
    }
    type.dims = dims;
    return type;
}

/* The type of an input or initializer, given what its graph's owner says of it. */
static Type type_of_source(Ops *ops, const Value *value, const Type *given) {
    Arena *scratch = &ops->inference->scratch;
    const Type *declared = value->declared;
    if (value->constant)
        return type_of_tensor(scratch, value->constant);
    if (given && given->kind != TYPE_UNKNOWN)
        return *given;
    if (value->initial && value->initial->dtype && !value->is_input)
        return type_of_tensor(scratch, value->initial);
    if (!declared || value->graph->function)
        return (Type){0};
    if (value->graph != ops->model->graph)
        return (Type){declared->kind, .dtype = declared->dtype};
    return type_of_input(ops, value);
}

static void infer_source(Ops *ops, Value *value, const Type *given) {
    if (value->removed)
        return;
    ArenaMark mark = arena_mark(&ops->inference->scratch);
    store(ops, NULL, value, type_of_source(ops, value, given));
    arena_rewind(&ops->inference->scratch, mark);
}

void infer_sources(Ops *ops, Graph *graph, const Type *inputs) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        infer_source(ops, graph->inputs.items[i], inputs ? &inputs[i] : NULL);
    for (size_t i = 0; i < graph->initializers.count; i++)
        if (!graph->initializers.items[i]->is_input)
            infer_source(ops, graph->initializers.items[i], NULL);
}

void infer_graph(Ops *ops, Graph *graph, const Type *inputs) {
    infer_sources(ops, graph, inputs);
    FOR_EACH_NODE (node, graph)
        infer_node(ops, node);
}

/* What an entry into inference interrupts. */
typedef struct SavedMode {
    InferMode mode;
    const CallSite *call;
} SavedMode;

static SavedMode enter(Ops *ops, InferMode mode) {
    Model *model = ops->model;
    if (!ops->inference) {
        ops->inference = NEW(&model->arena, Inference);
        ops->inference->scratch.context = model->context;
        arena_prime(&ops->inference->scratch);
        ops->inference->trial_types.context = model->context;
        ops->inference->key.context = model->context;
    }
    Inference *inference = ops->inference;
    SavedMode entry = {inference->mode, inference->call};
    if (inference->entries++ == 0)
        inference->budget = TRIAL_BUDGET + (int64_t)model->value_count * TRIAL_BUDGET_PER_VALUE;
    inference->mode = mode;
    inference->call = NULL;
    return entry;
}

static void leave(Ops *ops, SavedMode entry) {
    ops->inference->entries--;
    ops->inference->mode = entry.mode;
    ops->inference->call = entry.call;
}

void infer_model(Ops *ops) {
    Model *model = ops->model;
    SavedMode entry = enter(ops, INFER_REPLACE);
    dim_forget_facts(model->dims, 0);
    infer_and_learn(ops, model->graph);
    ops->inference->symbols_have_facts = dim_has_fresh_facts(model->dims);
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.items[i]->removed)
            infer_graph(ops, model->functions.items[i]->body, NULL);
    leave(ops, entry);
}

void infer_discard(Ops *ops) {
    Inference *inference = ops->inference;
    if (!inference)
        return;
    arena_free(&inference->scratch);
    arena_free(&inference->trial_types);
    table_free(ops->model->context, &inference->symbols);
    text_free(&inference->key);
}

static bool infer_again(Ops *ops, Node *node, InferMode mode) {
    SavedMode entry = enter(ops, mode);
    bool changed = infer_node(ops, node).changed;
    leave(ops, entry);
    return changed;
}

bool infer_refine(Ops *ops, Node *node) {
    return infer_again(ops, node, INFER_REFINE);
}

bool infer_afresh(Ops *ops, Node *node) {
    /* What was learned of a computed dimension need not hold of the one that takes its place. */
    Inference *inference = ops->inference;
    if (inference && inference->symbols_have_facts) {
        table_free(ops->model->context, &inference->symbols);
        inference->symbols = (Table){0};
        inference->symbols_have_facts = false;
    }
    return infer_again(ops, node, INFER_REPLACE);
}

bool infer_staged(Ops *ops, Arena *arena, Node *node) {
    SavedMode entry = enter(ops, INFER_TRIAL);
    Arena *scratch = &ops->inference->scratch;
    ArenaMark mark = arena_mark(scratch);
    InferStep step = take_step(ops, node);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->type = lasting_copy(arena, node, step.out[i]);
    /* A declared operator's inference may hand back the arena that it was given. */
    if (arena != scratch)
        arena_rewind(scratch, mark);
    leave(ops, entry);
    return !step.invalid;
}

bool infer_checking_types(Ops *ops, Arena *arena, Node *node, Text *why) {
    TypeCheck check = {true, why};
    ops->type_check = &check;
    infer_staged(ops, arena, node);
    ops->type_check = NULL;
    return check.fits;
}
