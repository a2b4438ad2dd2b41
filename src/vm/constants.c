/* Facts as constants, and constants as facts. */
#include "graph/edit.h"
#include "ops/infer/infer.h"
#include "vm/machine.h"

#include <math.h>
#include <string.h>

#define MAX_LITERAL_RANK 16

Tensor *hold_tensor(Vm *vm, Tensor *tensor) {
    VECTOR_PUSH(vm->context, &vm->staging.tensors, tensor);
    check_memory(vm);
    return tensor;
}

Tensor *contents_of(Vm *vm, Value *value) {
    if (!value->constant && value->staged)
        vm_compute(vm, value);
    return value->constant && value->constant->dtype != DTYPE_UNKNOWN ? value->constant : NULL;
}

Term elements_of(Vm *vm, Value *value) {
    const Tensor *tensor = contents_of(vm, value);
    Dim dims[TYPE_MAX_CONTENTS];
    size_t count = tensor ? tensor->count : 0;
    if (tensor ? count > MAX_LIST_ITEMS : !infer_contents(value, dims, &count))
        return term_unknown();
    Term *items = new_items(vm, count);
    for (size_t i = 0; i < count; i++) {
        items[i] = tensor ? term_element(tensor, i) : term_dim(dims[i]);
        if (value->type.dtype == DTYPE_BOOL && items[i].kind == TERM_INT)
            items[i].kind = TERM_BOOL;
    }
    return term_list(items, count);
}

static DType natural_dtype_at(Term fact, int depth) {
    if (fact.kind == TERM_LIST && depth < MAX_LITERAL_RANK) {
        for (size_t i = 0; i < fact.count; i++)
            if (fact.items[i].kind == TERM_FLOAT)
                return DTYPE_FLOAT;
        return fact.count ? natural_dtype_at(fact.items[0], depth + 1) : DTYPE_INT64;
    }
    if (fact.kind == TERM_STRING || fact.kind == TERM_BOOL)
        return fact.kind == TERM_STRING ? DTYPE_STRING : DTYPE_BOOL;
    return fact.kind == TERM_FLOAT ? DTYPE_FLOAT : DTYPE_INT64;
}

DType natural_dtype(Term fact) {
    return natural_dtype_at(fact, 0);
}

static bool set_float(Tensor *tensor, size_t index, Term item) {
    double number = 0;
    if (!term_is_number(item) || !term_round(item, tensor->dtype, &number))
        return false;
    tensor_set_float(tensor, index, number);
    return isnan(number) || tensor_float(tensor, index) == number; /* Some types lack infinities. */
}

static bool set_integer(Tensor *tensor, size_t index, Term item) {
    int64_t number = 0;
    int64_t low = 0;
    int64_t high = 0;
    dtype_integer_range(tensor->dtype, &low, &high);
    if (!term_to_integer(item, &number) || number < low || number > high)
        return false;
    tensor_set_int(tensor, index, number);
    return true;
}

static bool set_element(Vm *vm, Tensor *tensor, size_t index, Term item) {
    if (dtype_is_float(tensor->dtype))
        return set_float(tensor, index, item);
    if (dtype_is_integer(tensor->dtype) || tensor->dtype == DTYPE_BOOL)
        return set_integer(tensor, index, item);
    if (tensor->dtype != DTYPE_STRING || item.kind != TERM_STRING)
        return false;
    spend(vm, item.count / OPERATIONS_PER_STEP);
    const char *copy = arena_string(&vm->model->arena, item.chars, item.count);
    ((Bytes *)tensor_payload(tensor))[index] = (Bytes){copy, item.count};
    return true;
}

static bool set_elements(Vm *vm, Tensor *tensor, int axis, size_t *next, Term fact) {
    spend(vm, 1);
    if (axis == tensor->rank)
        return set_element(vm, tensor, (*next)++, fact);
    if (fact.kind != TERM_LIST || fact.count != tensor->dims[axis])
        return false;
    for (size_t i = 0; i < fact.count; i++)
        if (!set_elements(vm, tensor, axis + 1, next, fact.items[i]))
            return false;
    return true;
}

static Tensor *new_tensor(Vm *vm, DType dtype, int rank, const int64_t *dims) {
    size_t count = 0;
    size_t size = 0;
    if (!tensor_measure(dtype, rank, dims, &count, &size) || size > MAX_NEW_TENSOR_BYTES)
        vm_fail(vm, "makes a constant of more than %zu MiB", MAX_NEW_TENSOR_BYTES >> 20);
    spend(vm, size / OPERATIONS_PER_STEP);
    return hold_tensor(vm, tensor_new(vm->context, dtype, rank, dims));
}

static Term unfit(Vm *vm, Term fact, DType dtype) {
    if (!vm->observer || fact.kind == TERM_UNKNOWN)
        return term_unknown();
    Text text = {.context = vm->context};
    term_print(&text, fact);
    cannot_build(vm, "%s can't be a constant of type %s", text_string(&text), dtype_name(dtype));
    text_free(&text);
    return term_unknown();
}

Term constant_of(Vm *vm, Term fact, DType dtype) {
    if (fact.kind == TERM_TENSOR || fact.kind == TERM_UNKNOWN)
        return fact;
    int64_t dims[MAX_LITERAL_RANK] = {0};
    int rank = 0;
    for (Term part = fact; part.kind == TERM_LIST && rank < MAX_LITERAL_RANK;) {
        dims[rank++] = part.count;
        part = part.count ? part.items[0] : term_none();
    }
    Tensor *tensor =
        new_tensor(vm, dtype == DTYPE_UNKNOWN ? natural_dtype(fact) : dtype, rank, dims);
    size_t next = 0;
    if (!set_elements(vm, tensor, 0, &next, fact))
        return unfit(vm, fact, tensor->dtype);
    return term_tensor(staged_constant(&vm->scratch, vm->graph, tensor));
}

/* Repeats the first element. Eight of any type fill a whole number of bytes. */
static void repeat_first(Vm *vm, Tensor *tensor, Term number) {
    size_t first = tensor->count < 8 || tensor->dtype == DTYPE_STRING ? tensor->count : 8;
    for (size_t i = 1; i < first; i++)
        set_element(vm, tensor, i, number);
    if (first == tensor->count)
        return;
    char *payload = tensor_payload(tensor);
    size_t whole = tensor->count / 8 * (size_t)dtype_bits(tensor->dtype);
    for (size_t done = (size_t)dtype_bits(tensor->dtype); done < whole; done *= 2)
        memcpy(payload + done, payload, done < whole - done ? done : whole - done);
    for (size_t i = tensor->count / 8 * 8; i < tensor->count; i++)
        set_element(vm, tensor, i, number);
}

Term filled_constant(Vm *vm, Term shape, Term number, DType dtype) {
    int64_t *dims = NEW_ARRAY(&vm->scratch, int64_t, shape.count);
    spend(vm, shape.count);
    for (size_t i = 0; i < shape.count; i++)
        if (!term_to_integer(shape.items[i], &dims[i]) || dims[i] < 0)
            return term_unknown();
    Tensor *tensor = new_tensor(vm, dtype, (int)shape.count, dims);
    if (tensor->count > 0 && !set_element(vm, tensor, 0, number))
        return unfit(vm, number, dtype);
    repeat_first(vm, tensor, number);
    return term_tensor(staged_constant(&vm->scratch, vm->graph, tensor));
}
