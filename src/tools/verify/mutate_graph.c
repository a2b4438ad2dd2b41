/* Varying which nodes there are, and how they are joined. */
#include "tools/verify/mutate.h"

#include "tools/runtime/data.h"
#include "tools/tests.h"

#include <string.h>

/* Older opsets broadcast differently, and are never rewritten. */
#define OLDEST_OPSET 7

static int add_computed(Mutator *mutator) {
    return test_case_add_item(mutator->arena, mutator->variant, (CaseItem){.role = ROLE_COMPUTED},
                              "t");
}

/* The type that the step's other operands impose on an input, or else one that it allows. */
static DType dtype_for(Mutator *mutator, const CaseStep *step, const Formal *formal) {
    for (int i = 0; i < step->input_count + step->output_count; i++) {
        int output = i - step->input_count;
        int index = output < 0 ? step->inputs[i] : step->outputs[output];
        const Formal *other = output < 0 ? signature_input(step->signature, (size_t)i)
                                         : signature_output(step->signature, (size_t)output);
        if (index != NO_ITEM && other && other->constraint == formal->constraint &&
            (formal->constraint >= 0 || !one_in(mutator, 4)))
            return item_at(mutator, index)->dtype;
    }
    DType dtype = pick_dtype(mutator);
    for (int tries = 0; formal->constraint >= 0 && tries < 64; tries++)
        if (!(step->signature->constraints[formal->constraint].tensors >> dtype & 1))
            dtype = pick_dtype(mutator);
    return dtype;
}

static int add_operand(Mutator *mutator, const CaseStep *step, int position) {
    const Formal *formal = signature_input(step->signature, (size_t)position);
    CaseItem item = {.role = ROLE_CONSTANT, .dtype = dtype_for(mutator, step, formal)};
    int previous = step_input(step, position - 1);
    size_t way = pick_below(mutator, 4);
    if (way == 0)
        item.shape = (CaseShape){1, {pick_size(mutator)}, {0}};
    else if (way == 1 && previous != NO_ITEM)
        item.shape = item_at(mutator, previous)->shape;
    else if (way == 2 && step->outputs[0] != NO_ITEM && one_in(mutator, 2))
        item.shape = item_at(mutator, step->outputs[0])->shape;
    memset(item.shape.declared, 0, sizeof item.shape.declared);
    if (item.dtype == DTYPE_UNKNOWN || item.dtype == DTYPE_STRING)
        return NO_ITEM;
    Tensor *contents = item_new_contents(mutator, &item);
    for (size_t i = 0; i < contents->count; i++) {
        double number = (double)random_between(&mutator->random, -3, 6);
        data_set_nearest(contents, i, dtype_is_float(item.dtype) ? number / 4 : number);
    }
    return test_case_add_item(mutator->arena, mutator->variant, item, "c");
}

static bool vary_variadic(Mutator *mutator, CaseStep *step) {
    if (step->input_count == 0 || step->input_count == CASE_MAX_OPERANDS)
        return false;
    int last = step->inputs[step->input_count - 1];
    if (one_in(mutator, 3)) {
        step_set_input(step, step->input_count - 1, NO_ITEM);
        return true;
    }
    int added = one_in(mutator, 2) ? last : add_operand(mutator, step, step->input_count);
    step_set_input(step, step->input_count, added);
    return true;
}

bool mutate_optional_input(Mutator *mutator) {
    CaseStep *step = pick_step(mutator);
    if (!step || step->signature->input_count == 0)
        return false;
    int position = (int)pick_below(mutator, step->signature->input_count);
    Arity arity = step->signature->inputs[position].arity;
    if (arity == ARITY_VARIADIC)
        return vary_variadic(mutator, step);
    if (arity != ARITY_OPTIONAL || position >= CASE_MAX_OPERANDS)
        return false;
    note_target(mutator, step, step->signature->inputs[position].name);
    bool present = step_input(step, position) != NO_ITEM;
    step_set_input(step, position, present ? NO_ITEM : add_operand(mutator, step, position));
    /* Some optional inputs only matter together. */
    int next = position + 1;
    if (!present && next >= step->input_count && next < (int)step->signature->input_count &&
        next < CASE_MAX_OPERANDS && one_in(mutator, 2))
        step_set_input(step, next, add_operand(mutator, step, next));
    return true;
}

static bool is_not_output(const TestCase *variant, int index) {
    for (size_t i = 0; i < variant->outputs.count; i++)
        if (variant->outputs.items[i] == index)
            return false;
    return true;
}

static bool add_optional_output(Mutator *mutator) {
    CaseStep *step = pick_step(mutator);
    if (!step || step->output_count >= (int)step->signature->output_count ||
        step->output_count == CASE_MAX_OPERANDS)
        return false;
    int output = add_computed(mutator);
    step->outputs[step->output_count++] = output;
    ARENA_PUSH(mutator->arena, &mutator->variant->outputs, output);
    return true;
}

/* Lets something outside the match see a value. */
bool mutate_users(Mutator *mutator) {
    TestCase *variant = mutator->variant;
    if (one_in(mutator, 3))
        return add_optional_output(mutator);
    int index = pick_item(mutator, is_not_output);
    if (index == NO_ITEM)
        return false;
    if (item_is_leaf(item_at(mutator, index)) || one_in(mutator, 2)) {
        CaseStep user = {.name = "",
                         .signature = op_newest(OP_Identity),
                         .inputs = {index},
                         .outputs = {add_computed(mutator)},
                         .input_count = 1,
                         .output_count = 1};
        ARENA_PUSH(mutator->arena, &variant->steps, user);
        index = user.outputs[0];
    }
    ARENA_PUSH(mutator->arena, &variant->outputs, index);
    return true;
}

static bool is_defined_before(const TestCase *variant, int index, const CaseStep *step) {
    for (const CaseStep *earlier = variant->steps.items; earlier < step; earlier++)
        for (int i = 0; i < earlier->output_count; i++)
            if (earlier->outputs[i] == index)
                return true;
    return item_is_leaf(&variant->items.items[index]);
}

static bool is_bounded(const TestCase *variant, int index) {
    return variant->items.items[index].bounded;
}

/* Swaps two operands, makes two places read one value, or gives one a value of its own. */
bool mutate_operands(Mutator *mutator) {
    CaseStep *step = pick_step(mutator);
    if (!step || step->input_count == 0)
        return false;
    int *first = &step->inputs[pick_below(mutator, (size_t)step->input_count)];
    int *second = &step->inputs[pick_below(mutator, (size_t)step->input_count)];
    int old = *first;
    if (old == NO_ITEM || *second == NO_ITEM)
        return false;
    if (first != second) {
        *first = *second;
        *second = old;
        return true;
    }
    CaseItem twin = *item_at(mutator, old);
    if (one_in(mutator, 2)) {
        *first = pick_item(mutator, NULL);
        return item_at(mutator, *first)->dtype == twin.dtype &&
               is_defined_before(mutator->variant, *first, step) &&
               item_at(mutator, *first)->bounded == twin.bounded;
    }
    /* A new input in place of a computed value would escape the bounds that held for that. */
    if (!item_is_leaf(&twin) &&
        (!dtype_is_float(twin.dtype) || pick_item(mutator, is_bounded) != NO_ITEM))
        return false;
    twin.role = item_is_leaf(&twin) ? twin.role : ROLE_INPUT;
    *first = test_case_add_item(mutator->arena, mutator->variant, twin, twin.contents ? "c" : "x");
    return true;
}

static void change_operator(Mutator *mutator, CaseStep *step, const Signature *signature) {
    const CaseStep old = *step;
    step->signature = signature;
    for (int i = 0; i < old.attr_count; i++) {
        int position = signature_attr(signature, old.attrs[i].name);
        if (position < 0 || signature->attrs[position].kind != old.attrs[i].kind)
            step_drop_attr(mutator->arena, step, old.attrs[i].name);
    }
    while (step->input_count > 0 && !signature_input(signature, (size_t)step->input_count - 1))
        step->input_count--;
    while (step->input_count < (int)signature->min_inputs &&
           step->input_count < CASE_MAX_OPERANDS) {
        int operand = add_operand(mutator, step, step->input_count);
        step->inputs[step->input_count++] = operand;
    }
}

static bool insert_before(Mutator *mutator, size_t place, const Signature *signature) {
    TestCase *variant = mutator->variant;
    CaseStep *user = &variant->steps.items[place];
    if (user->input_count == 0)
        return false;
    int *operand = &user->inputs[pick_below(mutator, (size_t)user->input_count)];
    /* The new node's result would escape the bounds that its user relies on. */
    if (*operand == NO_ITEM || is_bounded(variant, *operand))
        return false;
    CaseStep step = {.name = "", .inputs = {*operand}, .input_count = 1, .output_count = 1};
    step.outputs[0] = add_computed(mutator);
    *operand = step.outputs[0];
    change_operator(mutator, &step, signature);
    ARENA_PUSH(mutator->arena, &variant->steps, step);
    CaseStep *steps = variant->steps.items;
    memmove(&steps[place + 1], &steps[place], (variant->steps.count - 1 - place) * sizeof step);
    steps[place] = step;
    return true;
}

/* Reaches the alternatives, and the entries of a `for`, that no test takes. */
bool mutate_operator(Mutator *mutator) {
    const Vocabulary *vocabulary = mutator->vocabulary;
    TestCase *variant = mutator->variant;
    CaseStep *step = pick_step(mutator);
    if (!step || vocabulary->operators.count == 0)
        return false;
    const Signature *to = PICK_FROM(mutator, vocabulary->operators);
    to = mutator->wanted_operator ? mutator->wanted_operator : to;
    const Signature *from = step->signature;
    if (one_in(mutator, 4))
        return insert_before(mutator, (size_t)(step - variant->steps.items), to);
    bool everywhere = one_in(mutator, 2);
    FOR_EACH_STEP (other, variant)
        if (other == step || (everywhere && other->signature == from))
            change_operator(mutator, other, to);
    return from != to;
}

static void redirect(int *operands, size_t count, int from, int to) {
    for (size_t i = 0; i < count; i++)
        if (operands[i] == from)
            operands[i] = to;
}

/* Drops an output, or lets a step's users read its input instead. */
bool mutate_remove(Mutator *mutator) {
    TestCase *variant = mutator->variant;
    if (variant->outputs.count > 1 && one_in(mutator, 2)) {
        size_t position = pick_below(mutator, variant->outputs.count);
        variant->outputs.items[position] = variant->outputs.items[--variant->outputs.count];
        return true;
    }
    const CaseStep *step = pick_step(mutator);
    if (!step || step->input_count == 0)
        return false;
    int from = step->outputs[0];
    int to = step->inputs[pick_below(mutator, (size_t)step->input_count)];
    if (from == NO_ITEM || to == NO_ITEM ||
        (!is_not_output(variant, from) &&
         (item_is_leaf(item_at(mutator, to)) || !is_not_output(variant, to))))
        return false;
    for (size_t i = 0; i < variant->steps.count; i++)
        redirect(variant->steps.items[i].inputs, (size_t)variant->steps.items[i].input_count, from,
                 to);
    redirect(variant->outputs.items, variant->outputs.count, from, to);
    return true;
}

bool mutate_opset(Mutator *mutator) {
    mutator->variant->opset = one_in(mutator, 8)
                                  ? TEST_DEFAULT_OPSET
                                  : random_between(&mutator->random, OLDEST_OPSET, OPSET_NEWEST);
    return true;
}
