/* Einsum. */
#include "ops/eval/combine.h"
#include "ops/eval/kernels.h"
#include "ops/eval/product.h"

#include <math.h>

#define MAX_OPERANDS (WALK_MAX_LAYOUTS - 1)
/* A label is a letter, or a number below EVAL_MAX_RANK for an axis under the ellipsis. */
#define LABEL_COUNT 128

typedef struct Equation {
    Shape inputs[MAX_OPERANDS]; /* The label of each axis. */
    Shape output;
    int ellipsis_rank; /* -1 until an input has one. */
    int uses[LABEL_COUNT];
    int64_t sizes[LABEL_COUNT];
} Equation;

typedef struct EquationReader {
    const char *next;
    const char *end;
} EquationReader;

/* The next character that is not a space, or 0 at the end. */
static char peek(EquationReader *reader) {
    while (reader->next < reader->end && *reader->next == ' ')
        reader->next++;
    return reader->next < reader->end ? *reader->next : '\0';
}

static bool accept(EquationReader *reader, char wanted) {
    bool found = peek(reader) == wanted;
    reader->next += found;
    return found;
}

static void read_letters(EvalCall *call, EquationReader *reader, Shape *labels) {
    for (char c; c = peek(reader), (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); reader->next++)
        shape_add(call, labels, c);
}

/* Reads the labels of an input of that rank, or of the output for a rank of -1. */
static Shape read_term(EvalCall *call, EquationReader *reader, Equation *equation, int rank) {
    Shape labels = {0};
    read_letters(call, reader, &labels);
    if (!accept(reader, '.')) {
        /* Runtimes differ on summing over an ellipsis. */
        need(call, rank >= 0 || equation->ellipsis_rank <= 0);
        return labels;
    }
    for (int dots = 1; dots < 3; dots++)
        need(call, accept(reader, '.'));
    Shape after = {0};
    read_letters(call, reader, &after);
    int hidden = rank < 0 ? equation->ellipsis_rank : rank - labels.rank - after.rank;
    need(call, hidden >= 0 && (equation->ellipsis_rank < 0 || equation->ellipsis_rank == hidden));
    equation->ellipsis_rank = hidden;
    for (int label = 0; label < hidden; label++)
        shape_add(call, &labels, label);
    for (int i = 0; i < after.rank; i++)
        shape_add(call, &labels, after.dims[i]);
    return labels;
}

static void note_sizes(EvalCall *call, Equation *equation, const Shape *labels,
                       const Tensor *input) {
    need(call, labels->rank == input->rank && input->count > 0);
    for (int axis = 0; axis < input->rank; axis++) {
        int64_t label = labels->dims[axis];
        int64_t *size = &equation->sizes[label];
        bool broadcasts = label < EVAL_MAX_RANK && (*size == 1 || input->dims[axis] == 1);
        need(call, equation->uses[label]++ == 0 || *size == input->dims[axis] || broadcasts);
        *size = input->dims[axis] > *size ? input->dims[axis] : *size;
    }
}

static void read_equation(EvalCall *call, Equation *equation) {
    const Attr *text = eval_attr(call, "equation", ATTR_STRING);
    need(call, text && text->s.size > 0 && call->node->input_count <= MAX_OPERANDS);
    EquationReader reader = {text->s.data, text->s.data + text->s.size};
    for (size_t i = 0; i < call->node->input_count; i++) {
        need(call, i == 0 || accept(&reader, ','));
        equation->inputs[i] = read_term(call, &reader, equation, call->inputs[i]->rank);
        note_sizes(call, equation, &equation->inputs[i], call->inputs[i]);
    }
    if (accept(&reader, '-')) {
        need(call, accept(&reader, '>'));
        equation->output = read_term(call, &reader, equation, -1);
    } else {

        for (int label = 0; label < LABEL_COUNT; label++) {
            if (label >= equation->ellipsis_rank && equation->uses[label] != 1)
                continue;
            /* ONNX Runtime can't imply an upper-case label. */
            need(call, label < 'A' || label > 'Z');
            shape_add(call, &equation->output, label);
        }
    }
    need(call, peek(&reader) == '\0' && reader.next == reader.end);
}

/* `axes` gives each label's axis in the space that is walked. */
static Layout layout_of_labels(const Shape *labels, const Tensor *tensor, const int *axes) {
    Layout dense = layout_of(tensor);
    Layout layout = {0};
    for (int axis = 0; axis < labels->rank; axis++)
        if (tensor->dims[axis] > 1)
            layout.strides[axes[labels->dims[axis]]] += dense.strides[axis];
    return layout;
}

static Shape output_shape(EvalCall *call, const Equation *equation) {
    Shape shape = {0};
    bool taken[LABEL_COUNT] = {0};
    for (int axis = 0; axis < equation->output.rank; axis++) {
        int64_t label = equation->output.dims[axis];
        need(call, equation->uses[label] > 0 && !taken[label]);
        taken[label] = true;
        shape_add(call, &shape, equation->sizes[label]);
    }
    return shape;
}

void eval_einsum(EvalCall *call) {
    Equation equation = {.ellipsis_rank = -1};
    read_equation(call, &equation);
    DType dtype = call->inputs[0]->dtype;
    Shape shape = output_shape(call, &equation);
    eval_plan_result(call, dtype, &shape);
    Shape space = {0};
    int axes[LABEL_COUNT];
    for (int label = 0; label < LABEL_COUNT; label++) {
        axes[label] = space.rank;
        if (equation.uses[label])
            shape_add(call, &space, equation.sizes[label]);
    }
    int count = (int)call->node->input_count;
    int64_t points = shape_extent(call, &space);
    eval_spend(call, (uint64_t)points, (uint64_t)count);

    Tensor *sums = eval_temporary(call, dtype_is_float(dtype) ? DTYPE_DOUBLE : DTYPE_INT64, &shape);
    const Tensor *operands[MAX_OPERANDS];
    Layout layouts[WALK_MAX_LAYOUTS] = {layout_of_labels(&equation.output, sums, axes)};
    for (int i = 0; i < count; i++) {
        operands[i] = eval_widen(call, call->inputs[i]);
        layouts[i + 1] = layout_of_labels(&equation.inputs[i], operands[i], axes);
    }
    double terms = (double)points / (double)sums->count;
    product_need_in_range(call, dtype, operands, count, terms);
    if (dtype_is_integer(dtype)) {
        /* ONNX Runtime sums some labels as ReduceSum does, which saturates. */
        for (int i = 0; i < count; i++)
            terms *= fmax(1, eval_magnitude(call, operands[i]));
        need(call, terms < (double)EVAL_EXACT_LIMIT);
        need_exact(call, dtype, (int64_t)terms);
    }
    product_add(sums, operands, count, &space, layouts);
    eval_narrow(call, sums, dtype);
}
