/* Evaluating one node: checks it against its signature, runs its kernel, and cleans up. */
#include "ops/eval/call.h"
#include "ops/table.h"

/* Room for the temporaries of even the smallest evaluation. */
#define MIN_SCRATCH 65536

/* Kept between evaluations only for its list of tensors, so that a small one allocates no more
 * than its result. */
struct Evaluator {
    EvalCall call;
    uint64_t steps_taken;
};

bool eval_supports(OpId op) {
    return op_info(op)->eval != NULL;
}

/* `bound` holds the type that each constraint has taken so far. */
static void check_type(EvalCall *call, const Formal *formal, DType dtype, DType *bound) {
    int constraint = formal->constraint;
    need(call, dtype != DTYPE_UNKNOWN && constraint < SIGNATURE_MAX_CONSTRAINTS);
    if (constraint < 0)
        return;
    need(call, call->signature->constraints[constraint].tensors >> dtype & 1);
    need(call, formal->mixed || bound[constraint] == DTYPE_UNKNOWN || bound[constraint] == dtype);
    bound[constraint] = dtype;
}

static void check_inputs(EvalCall *call, DType *bound) {
    need(call, call->node->input_count >= call->signature->min_inputs);
    for (size_t i = 0; i < call->node->input_count; i++) {
        const Formal *formal = signature_input(call->signature, i);
        const Tensor *input = call->inputs[i];
        need(call, formal && (input || formal->arity == ARITY_OPTIONAL));
        if (!input)
            continue;
        check_type(call, formal, input->dtype, bound);
        need(call, input->rank <= EVAL_MAX_RANK);
        if (input->count == 0) {
            Shape shape = shape_of(input);
            eval_spend(call, (uint64_t)shape_extent(call, &shape), 1);
        }
        eval_allow_scratch(call, input->count);
    }
}

static void check_attrs(EvalCall *call) {
    for (size_t i = 0; i < call->node->attr_count; i++) {
        const Attr *attr = &call->node->attrs[i];
        need(call, !attr->reference && signature_attr(call->signature, attr->name) >= 0);
    }
}

/* The characters of strings are shared in memory, but not in a file. */
static void pay_for_characters(EvalCall *call, const Tensor *strings) {
    for (size_t i = 0; i < strings->count; i++) {
        size_t size = tensor_string(strings, i).size;
        need(call, size <= call->budget.bytes);
        call->budget.bytes -= size;
    }
}

static void check_outputs(EvalCall *call, DType *bound) {
    size_t last = call->signature->output_count - 1;
    for (size_t i = 0; i < call->node->output_count; i++) {
        const Tensor *output = call->outputs[i];
        if (!node_output(call->node, i))
            continue;
        need(call, output != NULL);
        check_type(call, &call->signature->outputs[i < last ? i : last], output->dtype, bound);
        if (output->dtype == DTYPE_STRING)
            pay_for_characters(call, output);
    }
}

static void run(EvalCall *call) {
    DType bound[SIGNATURE_MAX_CONSTRAINTS] = {0};
    need(call, call->node->output_count > 0);
    check_attrs(call);
    check_inputs(call, bound);
    op_info(call->op)->eval(call);
    check_outputs(call, bound);
}

static bool try_to_run(EvalCall *call) {
    jmp_buf leave;
    call->leave = &leave;
    if (setjmp(leave))
        return false;
    run(call);
    return true;
}

/* Which of the first inputs are not in memory now, as bits. */
static uint64_t unloaded_inputs(const Node *view, Tensor *const *inputs) {
    uint64_t unloaded = 0;
    for (size_t i = 0; i < view->input_count && i < 64; i++)
        if (inputs[i] && inputs[i]->notes && !tensor_is_loaded(inputs[i]))
            unloaded |= UINT64_C(1) << i;
    return unloaded;
}

static void unload_inputs(Tensor *const *inputs, uint64_t unloaded) {
    for (size_t i = 0; unloaded; i++, unloaded >>= 1)
        if (unloaded & 1)
            tensor_unload(inputs[i]);
}

bool eval_node(Ops *ops, const Node *view, Tensor *const *inputs, EvalBudget budget,
               Tensor **outputs) {
    for (size_t i = 0; i < view->output_count; i++)
        outputs[i] = NULL;
    if (!ops->evaluator)
        ops->evaluator = NEW(&ops->model->arena, struct Evaluator);
    ops->evaluator->steps_taken = 0;
    if (!eval_supports(view->op))
        return false;
    EvalCall *call = &ops->evaluator->call;
    call->context = ops->model->context;
    call->node = view;
    call->op = view->op;
    call->signature = op_newest(view->op);
    call->inputs = inputs;
    call->outputs = outputs;
    call->is_reference = ops->is_reference;
    call->budget = budget;
    call->scratch = MIN_SCRATCH;

    uint64_t unloaded = unloaded_inputs(view, inputs);
    bool done = try_to_run(call);
    unload_inputs(inputs, unloaded);
    ops->evaluator->steps_taken = budget.steps - call->budget.steps;
    for (size_t i = 0; i < view->output_count; i++)
        outputs[i] = done ? tensor_retain(outputs[i]) : NULL;
    while (call->made.count > 0)
        tensor_release(call->context, call->made.items[--call->made.count]);
    return done;
}

uint64_t eval_steps_taken(const Ops *ops) {
    return ops->evaluator->steps_taken;
}
