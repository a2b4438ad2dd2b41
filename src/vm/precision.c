/* `magnitudes`, `converted` and `restored`: what a rule needs to run one node in another float
 * type.
 */
#include "graph/edit.h"
#include "vm/machine.h"

/* How many of a value's newest uses `converted` searches for a Cast. One that it has built is among
 * them, since the nodes that came to read the Cast no longer read the value. */
#define MAX_SEARCHED_USES 8

/* What has been worked out of one stored tensor. In the model's arena. */
typedef struct WeightNotes {
    Value *original;
    const Tensor *measured; /* Only compared: the contents that `magnitudes` describes. */
    Magnitudes magnitudes;
    Value *copy; /* In another type, once a rewrite has put that in the graph. */
} WeightNotes;

/* A staged constant whose Value.is_copy is set. */
typedef struct StagedCopy {
    Value value;
    WeightNotes *notes;
} StagedCopy;

static WeightNotes *notes_of(Vm *vm, Value *value) {
    WeightNotes *notes = map_get(&vm->caches.weights, value);
    if (!notes) {
        notes = NEW(&vm->model->arena, WeightNotes);
        notes->original = value;
        vm->caches.weights.arena = &vm->model->arena;
        map_put(vm->context, &vm->caches.weights, value, notes);
    }
    return notes;
}

GRAPH_FUNCTION(magnitudes) {
    if (args[0].kind != TERM_TENSOR)
        return args[0].kind == TERM_NONE ? args[0] : term_unknown();
    Value *value = args[0].value;
    const Tensor *contents = value->initial ? value->initial : contents_of(vm, value);
    if (!contents)
        return term_none();
    if (!dtype_is_real(contents->dtype))
        return term_unknown();
    WeightNotes *notes = value->staged ? NEW(&vm->scratch, WeightNotes) : notes_of(vm, value);
    if (notes->measured != contents) {
        spend_on_tensors(vm, contents->count);
        notes->magnitudes = tensor_magnitudes(contents);
        notes->measured = contents;
    }
    Term *items = new_items(vm, 2);
    items[0] = term_float(notes->magnitudes.least, DTYPE_UNKNOWN);
    items[1] = term_float(notes->magnitudes.greatest, DTYPE_UNKNOWN);
    return term_list(items, 2);
}

static Term build_cast(Vm *vm, Term tensor, DType dtype) {
    return build_op(vm, OP_Cast, &tensor, 1, &(Attr){.name = "to", .kind = ATTR_INT, .i = dtype},
                    1);
}

static bool is_usable(const Value *copy, DType dtype) {
    return copy && !copy->removed && copy->constant && copy->constant->dtype == dtype;
}

static Term stage_copy(Vm *vm, Value *original, DType dtype) {
    WeightNotes *notes = notes_of(vm, original);
    Tensor *contents = is_usable(notes->copy, dtype) ? notes->copy->constant : NULL;
    if (!contents) {
        spend_on_tensors(vm, original->constant->count);
        contents = hold_tensor(vm, tensor_convert_floats(vm->context, original->constant, dtype));
        if (!tensor_is_finite(contents) && tensor_is_finite(original->constant))
            return cannot_build(vm, "a constant overflows %s", dtype_name(dtype));
    }
    StagedCopy *copy = NEW(&vm->scratch, StagedCopy);
    *copy = (StagedCopy){*staged_constant(&vm->scratch, vm->graph, contents), notes};
    copy->value.is_copy = true;
    return term_tensor(&copy->value);
}

Value *vm_add_copy(const Value *staged) {
    WeightNotes *notes = ((const StagedCopy *)staged)->notes;
    /* While both are read, the older one keeps the name. */
    if (!is_usable(notes->copy, staged->constant->dtype))
        notes->copy =
            graph_add_constant(notes->original->graph, notes->original->name, staged->constant);
    return notes->copy;
}

static Value *existing_cast(const Vm *vm, const Value *value, DType dtype) {
    const Use *use = value->uses;
    for (size_t i = 0; i < value->use_count && i < MAX_SEARCHED_USES; i++) {
        use = use->previous;
        Value *output = use->node->op == OP_Cast ? node_output(use->node, 0) : NULL;
        if (output && output->graph == vm->graph && output->type.dtype == dtype &&
            output != vm->attempt.root)
            return output;
    }
    return NULL;
}

/* The tensor of that type from which a Cast has widened the value, or NULL. */
static Value *before_widening(const Value *value, DType dtype) {
    const Node *cast = value->producer;
    Value *input = cast && cast->op == OP_Cast ? node_input(cast, 0) : NULL;
    return input && input->type.dtype == dtype && dtype_bits(dtype) < dtype_bits(value->type.dtype)
               ? input
               : NULL;
}

static bool is_plain_float(DType dtype) {
    return dtype_is_float(dtype) && dtype_bits(dtype) >= 16;
}

GRAPH_FUNCTION(converted) {
    if (args[0].kind != TERM_TENSOR || args[1].kind != TERM_DTYPE)
        return args[0].kind == TERM_NONE ? args[0] : term_unknown();
    Value *value = args[0].value;
    DType dtype = (DType)args[1].integer;
    if (value->type.dtype == dtype)
        return args[0];
    if (!is_plain_float(value->type.dtype) || !is_plain_float(dtype))
        return cannot_build(vm, "`converted` takes floats of 16 bits or more");
    if (!value->staged && contents_of(vm, value))
        return stage_copy(vm, value, dtype);
    Value *found = before_widening(value, dtype);
    found = found ? found : existing_cast(vm, value, dtype);
    return found ? term_tensor(found) : build_cast(vm, args[0], dtype);
}

/* A node stays one though its inputs are constant. Computing the Transpose of a shared weight, for
 * one, would store that weight twice. */
static void leave_uncomputed(const Node *staged) {
    for (size_t i = 0; i < staged->output_count; i++) {
        StagedValue *output = (StagedValue *)staged->outputs[i];
        if (output && !output->tried) {
            output->tried = true;
            output->computed = MAYBE;
        }
    }
}

GRAPH_FUNCTION(restored) {
    if (args[0].kind != TERM_TENSOR || args[1].kind != TERM_TENSOR)
        return args[1].kind == TERM_NONE ? args[1] : term_unknown();
    Value *made = args[0].value;
    const Value *old = args[1].value;
    if (!made->staged || !made->producer || old->type.dtype == DTYPE_UNKNOWN ||
        made->type.dtype == DTYPE_UNKNOWN)
        return cannot_build(vm, "`restored` takes a new node's result, and known element types");
    leave_uncomputed(made->producer);
    Term result =
        made->type.dtype == old->type.dtype ? args[0] : build_cast(vm, args[0], old->type.dtype);
    if (result.kind != TERM_TENSOR ||
        type_conflicts(vm->model->dims, &result.value->type, &old->type))
        return cannot_build(vm, "`restored` takes two tensors of one shape");
    leave_uncomputed(result.value->producer);
    ((StagedValue *)result.value)->restores = (Replacement){args[1].value, made};
    return result;
}

Value *vm_stand_in(const Replacement *replacement) {
    const Value *to = replacement->to;
    if (!to->staged || !to->producer)
        return NULL;
    const Replacement *restores = &((const StagedValue *)to)->restores;
    return restores->from == replacement->from ? restores->to : NULL;
}
