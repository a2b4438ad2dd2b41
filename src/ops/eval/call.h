/* What a kernel works with: its node's inputs and attributes, the budget, and new tensors.
 *
 * A kernel states what it relies on with `need`. When that is false the evaluation is abandoned,
 * every tensor made so far is released, and the node stays. The other functions here do the same
 * when they can't deliver, so none of them returns a failure. */
#ifndef RWC_OPS_EVAL_CALL_H
#define RWC_OPS_EVAL_CALL_H

#include "ops/eval/eval.h"
#include "ops/schema/operands.h"

#include <setjmp.h>

#define EVAL_MAX_RANK 16
/* Up to here a double holds every integer. */
#define EVAL_EXACT_LIMIT (INT64_C(1) << 53)

typedef struct Shape {
    int rank;
    int64_t dims[EVAL_MAX_RANK];
} Shape;

/* A set of axes, as bits. */
typedef uint32_t Axes;

/* By the time that a kernel runs, the inputs' number and types fit the signature, their ranks fit
 * a Shape, and no product of one tensor's dimensions can overflow. */
typedef struct EvalCall {
    Context *context;
    const Node *node;
    const Signature *signature;
    OpId op;
    Tensor *const *inputs;
    Tensor **outputs;
    bool is_reference; /* As in Ops. */
    EvalBudget budget; /* What is left. */
    size_t scratch;    /* Bytes left for temporaries, in proportion to the inputs and results. */
    VECTOR(Tensor *) made;
    jmp_buf *leave; /* On the stack: Windows needs it aligned further than an arena does. */
} EvalCall;

_Noreturn void eval_leave(EvalCall *call);

static inline void need(EvalCall *call, bool condition) {
    if (!condition)
        eval_leave(call);
}

/* Arithmetic on sizes and positions, which must not overflow. */
int64_t eval_plus(EvalCall *call, int64_t a, int64_t b);
int64_t eval_times(EvalCall *call, int64_t a, int64_t b);

/* Takes `count * each` steps from the budget. Making a tensor costs one for each element. */
void eval_spend(EvalCall *call, uint64_t count, uint64_t each);
/* Makes room for temporaries as large as wide copies of an input or a result. */
void eval_allow_scratch(EvalCall *call, size_t elements);

/* NULL when omitted. */
Tensor *eval_optional(const EvalCall *call, size_t index);
/* An element of an integer tensor, which must fit an int64. */
int64_t eval_int_at(EvalCall *call, const Tensor *tensor, size_t index);
/* The one element of an integer tensor of rank 0 or 1. */
int64_t eval_scalar(EvalCall *call, const Tensor *tensor);
/* The elements of a one-dimensional integer tensor; none for NULL. */
Shape eval_list(EvalCall *call, const Tensor *tensor);

/* The node's own attribute, or NULL. */
const Attr *eval_attr(EvalCall *call, const char *name, AttrKind kind);
/* These fall back on the signature's default, and need one or the other. */
int64_t eval_int(EvalCall *call, const char *name);
bool eval_flag(EvalCall *call, const char *name);
double eval_float(EvalCall *call, const char *name);
DType eval_dtype(EvalCall *call, const char *name);
/* The position of a string attribute's value among `words`, which end in NULL. */
int eval_choice(EvalCall *call, const char *name, const char *const *words);
#define EVAL_CHOICE(call, name, ...) \
    eval_choice(call, name, (const char *const[]){__VA_ARGS__, NULL})
/* Empty when absent. */
Shape eval_ints(EvalCall *call, const char *name);

/* An axis, or an index along one: in [0, size), with a negative one counted from the end. */
int64_t eval_position(EvalCall *call, int64_t position, int64_t size);
int eval_axis(EvalCall *call, int64_t axis, int rank);
/* Makes each axis of the list positive. None may repeat. */
Axes eval_axes(EvalCall *call, Shape *list, int rank);
/* The same for the first input's axes, which are all meant if the list is not given. */
Shape eval_axes_or_all(EvalCall *call, Shape list, bool given);

Shape shape_of(const Tensor *tensor);
void shape_add(EvalCall *call, Shape *shape, int64_t dim);
/* Adds the tensor's dimensions from `first` up to `end`. */
void shape_add_dims(EvalCall *call, Shape *shape, const Tensor *tensor, int first, int end);
bool shape_is(const Shape *shape, const Tensor *tensor);
/* The product of dimensions with each 0 taken as 1, which bounds the loops over a shape. */
int64_t shape_extent(EvalCall *call, const Shape *shape);
/* Widens `shape` to what it and `other` broadcast to. */
void shape_broadcast(EvalCall *call, Shape *shape, const Shape *other);
/* The product of the tensor's dimensions from `first` up to `end`. */
int64_t eval_span(const Tensor *tensor, int first, int end);

/* Tensors belong to the call. A new one is uninitialized. */
Tensor *eval_result(EvalCall *call, size_t index, DType dtype, const Shape *shape);
Tensor *eval_result_like(EvalCall *call, const Tensor *tensor);
/* Makes a result from another tensor's payload, without copying it. */
Tensor *eval_share(EvalCall *call, size_t index, Tensor *tensor, const Shape *shape);
/* Makes the first result by rounding a float tensor, or wrapping an integer one. */
void eval_narrow(EvalCall *call, Tensor *wide, DType dtype);
/* Checks that a first result would be within the budget, ahead of the work that leads to it. */
void eval_plan_result(EvalCall *call, DType dtype, const Shape *shape);
/* Zeroed. */
Tensor *eval_temporary(EvalCall *call, DType dtype, const Shape *shape);
void *eval_scratch(EvalCall *call, size_t count, size_t size);
/* An aligned copy, in doubles or in int64s. */
Tensor *eval_widen(EvalCall *call, const Tensor *tensor);

/* The highest number that a runtime's intermediate results can hold for this type of input. */
double eval_working_limit(DType dtype);
/* The largest absolute value in a tensor, whose elements must all be finite. */
double eval_magnitude(EvalCall *call, const Tensor *tensor);

#endif
