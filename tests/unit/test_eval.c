/* The evaluator's contract with its callers. tests/cli/test_folding.py checks its values. */
#include "unit.h"

#include "graph/edit.h"
#include "ops/eval/eval.h"

static const EvalBudget ample = {1 << 20, 1 << 20};

typedef struct Trial {
    OpId op;
    Tensor *inputs[3];
    Attr attr; /* Left out when it has no name. */
} Trial;

static Tensor *evaluate(Context *context, Trial trial, EvalBudget budget) {
    Model *model = model_new(context);
    size_t count = 0;
    while (count < COUNT_OF(trial.inputs) && trial.inputs[count])
        count++;
    Node *node = staged_node(&model->arena, model->graph, count, 1);
    node->op = trial.op;
    node->attrs = &trial.attr;
    node->attr_count = trial.attr.name != NULL;
    node_set_output(node, 0, staged_value(&model->arena, model->graph));
    Tensor *result = trial.inputs[0];
    bool done = eval_node(ops_new(model, NULL), node, trial.inputs, budget, &result);
    ck_assert(done == (result != NULL));
    return result;
}

/* The numbers from 0 up. */
static Tensor *counting(Context *context, DType dtype, int rank, const int64_t *dims) {
    Tensor *tensor = tensor_new(context, dtype, rank, dims);
    for (size_t i = 0; i < tensor->count; i++)
        tensor_set_int(tensor, i, (int64_t)i);
    return tensor;
}

TEST(the_budget_bounds_bytes_and_steps) {
    Tensor *x = counting(context, DTYPE_FLOAT, 2, (int64_t[]){10, 10});
    Trial product = {OP_MatMul, .inputs = {x, x}};
    ck_assert_ptr_null(evaluate(context, product, (EvalBudget){399, ample.steps}));
    ck_assert_ptr_null(evaluate(context, product, (EvalBudget){ample.bytes, 999}));
    Tensor *result = evaluate(context, product, (EvalBudget){400, 2000});
    ck_assert(result && tensor_float(result, 0) == 2850);
    ck_assert_uint_eq(result->references, 1);
}

TEST(results_that_keep_the_bytes_share_them) {
    Tensor *x = counting(context, DTYPE_INT4, 3, (int64_t[]){1, 5, 1});
    Tensor *shape = tensor_of_ints(context, (int64_t[]){-1}, 1);
    Trial trials[] = {{OP_Reshape, .inputs = {x, shape}}, {OP_Transpose, .inputs = {x}}};
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        Tensor *result = evaluate(context, trials[i], ample);
        ck_assert(result && result->data == x->data);
        tensor_release(context, result);
        ck_assert_uint_eq(x->references, 1);
    }
}

TEST(nodes_that_misfit_their_signature_stay) {
    Tensor *floats = counting(context, DTYPE_FLOAT, 1, (int64_t[]){2});
    Tensor *ints = counting(context, DTYPE_INT64, 1, (int64_t[]){2});
    Trial trials[] = {
        {OP_Add, .inputs = {floats, ints}},
        {OP_Add, .inputs = {floats}},
        {OP_Neg, .inputs = {floats, floats}},
        {OP_Sqrt, .inputs = {ints}},
        {OP_Cast, .inputs = {ints}},
        {OP_Softmax, {floats}, {"axis", ATTR_INT, .reference = "outer"}},
        {OP_Softmax, {floats}, {"axis", ATTR_FLOAT, .f = 0}},
        {OP_Softmax, {floats}, {"axes", ATTR_INT, .i = 0}},
        {OP_RandomNormalLike, .inputs = {floats}},
    };
    for (size_t i = 0; i < COUNT_OF(trials); i++)
        ck_assert_msg(!evaluate(context, trials[i], ample), "trial %zu", i);
}

TEST(float_arithmetic_reads_unaligned_payloads) {
    Tensor odd = *counting(context, DTYPE_FLOAT, 2, (int64_t[]){3, 37});
    odd.data = memcpy((char *)arena_alloc(arena, odd.size + 1, 1) + 1, odd.data, odd.size);
    Tensor *column = counting(context, DTYPE_FLOAT, 2, (int64_t[]){3, 1});
    Tensor *scaled = evaluate(context, (Trial){OP_Mul, .inputs = {&odd, column}}, ample);
    Tensor *flipped = evaluate(context, (Trial){OP_Transpose, .inputs = {&odd}}, ample);
    for (size_t row = 0; row < 3; row++) {
        for (size_t i = 0; i < 37; i++) {
            ck_assert(tensor_float(scaled, row * 37 + i) == (double)((row * 37 + i) * row));
            ck_assert(tensor_float(flipped, i * 3 + row) == (double)(row * 37 + i));
        }
    }
}

/* Folding never reaches this operator, but conditions do. */
TEST(dequantizes_in_blocks) {
    Tensor *x = counting(context, DTYPE_INT4, 2, (int64_t[]){2, 3});
    Tensor *scale = counting(context, DTYPE_FLOAT16, 2, (int64_t[]){2, 2});
    Tensor *zero = counting(context, DTYPE_INT4, 2, (int64_t[]){2, 2});
    Trial trial = {OP_DequantizeLinear, {x, scale, zero}, {"block_size", ATTR_INT, .i = 2}};
    Tensor *result = evaluate(context, trial, ample);
    static const double expected[] = {0, 0, 1, 2, 4, 6};
    ck_assert(result && result->dtype == DTYPE_FLOAT16);
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert(tensor_float(result, i) == expected[i]);
}
