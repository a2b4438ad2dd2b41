/* Telling a wrong result from a differently rounded one.
 *
 * Where the two models differ, the standard is the original computed in doubles. The result may be
 * a few times as far from it as the original is, or as rounding in the original could put it. Its
 * own conditioning excuses nothing. Only if it is that accurate with every node correctly rounded
 * may the runtime's kernels add errors of their own. */
#include "tools/verify/trial.h"

#include <math.h>

/* An error may be this many times the largest that the original was seen to have. */
#define SAFETY_FACTOR 4
/* Noisy runs end as soon as they explain an error. An element at the edge of a jump crosses it in
 * about a quarter of them. */
#define MOST_NOISY_RUNS 64
/* In elements, for one trial. Past it, an error is given the benefit of the doubt. */
#define MOST_WORK (16 * INTERPRETER_LIMIT)
/* With no operand larger than this, a NaN comes from no overflow or underflow. */
#define TAME_MAGNITUDE 50
/* How much wider the tolerance is where no noise can add to it. */
#define PLAIN_FACTOR 10
/* An output's magnitude as a whole. Half of a few elements may well have cancelled. */
#define TYPICAL_QUANTILE 0.75
/* In one sum. */
#define UNDERFLOWING_TERMS 64
/* An original that is off by this share of its magnitude sets no standard. */
#define GROSS_ERROR 0.05

typedef enum Mismatch {
    MISMATCH_NONE,
    MISMATCH_DIFFERENT,   /* In any precision. */
    MISMATCH_UNMEASURED,  /* As far as the runtime alone shows. */
    MISMATCH_INEXACT,     /* In its last bits, under an `exact` rule. */
    MISMATCH_INACCURATE,  /* Once the result's nodes are rounded. */
    MISMATCH_MISCOMPUTED, /* Only in the runtime. */
} Mismatch;

/* One model on the inputs at hand. Its runs are made on first need. */
typedef struct Side {
    Interpreter interpreter;
    bool is_interpreted;
    bool failed;
    Interpretation wide;
    Interpretation rounded;
    int noisy_runs;
    double **movement; /* For each output, how far noise has moved each element of `wide`. */
} Side;

typedef struct ValueCheck {
    VariantTrial *trial;
    const Data *inputs;
    const Data *outputs[2];
    bool exactly;
    Side sides[2];
} ValueCheck;

typedef struct Element {
    size_t output;
    size_t index;
    const Tensor *before;
    const Tensor *after;
    double scale;   /* Its magnitude, and that of the output as a whole. */
    double allowed; /* By its type and by the test. */
} Element;

static bool same_shape(const Tensor *a, const Tensor *b) {
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->dims[axis] == b->dims[axis];
    return same;
}

static bool has_shapes_of(const Interpretation *run, const Data *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->items[i].is_sequence ||
            !same_shape(run->outputs[i].tensor, outputs->items[i].tensors.items[0]))
            return false;
    return true;
}

/* NULL if the model can't be interpreted. */
static Side *side_of(ValueCheck *check, int which) {
    Side *side = &check->sides[which];
    Arena *arena = &check->trial->arena;
    const Data *outputs = check->outputs[which];
    if (side->is_interpreted)
        return side->failed ? NULL : side;
    side->is_interpreted = true;
    side->interpreter = trial_interpreter(check->trial, which);
    side->failed =
        !interpret(&side->interpreter, check->inputs, (Arithmetic){0}, arena, &side->wide) ||
        !has_shapes_of(&side->wide, outputs);
    side->movement = NEW_ARRAY(arena, double *, outputs->count);
    for (size_t i = 0; !side->failed && i < outputs->count; i++)
        side->movement[i] = NEW_ARRAY(arena, double, side->wide.outputs[i].tensor->count);
    return side->failed ? NULL : side;
}

static const Tensor *wide_output(const Side *side, const Element *element) {
    return side->wide.outputs[element->output].tensor;
}

/* With every node correctly rounded. Should that not run, it is the unrounded output. */
static const Tensor *rounded_output(ValueCheck *check, int which, const Element *element) {
    Side *side = &check->sides[which];
    if (!side->rounded.values &&
        !(interpret(&side->interpreter, check->inputs, (Arithmetic){.rounds = true},
                    &check->trial->arena, &side->rounded) &&
          has_shapes_of(&side->rounded, check->outputs[which])))
        side->rounded = side->wide;
    return side->rounded.outputs[element->output].tensor;
}

/* Every other run has noise on round numbers too. That may leave a function's domain, which says
 * nothing of how sensitive the model is inside it. */
static void add_noisy_run(ValueCheck *check, int which) {
    Side *side = &check->sides[which];
    Arena *arena = &check->trial->arena;
    ArenaMark mark = arena_mark(arena);
    Arithmetic arithmetic = {.noise = &check->trial->random,
                             .decisions = side->noisy_runs++ % 2 == 0 ? &side->wide : NULL};
    Interpretation noisy;
    bool ran = interpret(&side->interpreter, check->inputs, arithmetic, arena, &noisy) &&
               has_shapes_of(&noisy, check->outputs[which]);
    for (size_t i = 0; ran && i < check->outputs[which]->count; i++) {
        const Tensor *still = side->wide.outputs[i].tensor;
        for (size_t j = 0; j < still->count; j++) {
            double moved = data_distance(still, noisy.outputs[i].tensor, j);
            if (isfinite(moved) || !arithmetic.decisions)
                side->movement[i][j] = fmax(side->movement[i][j], moved);
        }
    }
    check->trial->work += noisy.work;
    arena_rewind(arena, mark);
}

static double movement(const Side *side, const Element *element) {
    return side->movement[element->output][element->index];
}

/* How far a tensor's element is from the standard. */
static double error_of(const ValueCheck *check, const Tensor *tensor, const Element *element) {
    return data_distance(wide_output(&check->sides[SLOT_BEFORE], element), tensor, element->index);
}

/* As far as the noisy runs so far show. */
static double allowed_error(const ValueCheck *check, const Element *element) {
    const Side *original = &check->sides[SLOT_BEFORE];
    /* The runtime's kernels for doubles may have the constants of a float. */
    double allowed = original->wide.used_runtime && element->before->dtype == DTYPE_DOUBLE
                         ? tolerance_at(check->trial, element->output, DTYPE_FLOAT, element->scale)
                         : element->allowed;
    /* A constant that a rule computes from tiny ones may underflow, and then meet large ones. */
    if (original->wide.hazards.near_limit && element->before->dtype == DTYPE_FLOAT)
        allowed += UNDERFLOWING_TERMS * dtype_step(DTYPE_FLOAT, 0) * original->wide.hazards.peak;
    return allowed + SAFETY_FACTOR * fmax(movement(original, element),
                                          error_of(check, element->before, element));
}

/* For a model that can't be interpreted. Rounding can be told from a fault only on tame inputs. */
static Mismatch judge_plainly(const ValueCheck *check, const Element *element) {
    if (check->exactly && !check->trial->rounds_by_layout)
        return MISMATCH_UNMEASURED;
    if (check->sides[SLOT_BEFORE].wide.work > INTERPRETER_LIMIT ||
        check->sides[SLOT_AFTER].wide.work > INTERPRETER_LIMIT)
        return MISMATCH_NONE;
    for (size_t i = 0; i < check->inputs->count; i++) {
        const Tensor *input = check->inputs->items[i].tensors.items[0];
        if (dtype_is_float(input->dtype) && tensor_magnitudes(input).greatest > TAME_MAGNITUDE)
            return MISMATCH_NONE;
    }
    return data_distance(element->before, element->after, element->index) >
                   PLAIN_FACTOR * element->allowed
               ? MISMATCH_UNMEASURED
               : MISMATCH_NONE;
}

/* Finds where the result first leaves the allowed error: in exact arithmetic, with its nodes
 * rounded, or only in the runtime. */
static Mismatch locate_error(ValueCheck *check, const Element *element) {
    const Interpretation *original = &check->sides[SLOT_BEFORE].wide;
    double allowed = allowed_error(check, element);
    if (error_of(check, element->after, element) <= allowed)
        return MISMATCH_NONE;
    const Side *result = side_of(check, SLOT_AFTER);
    if (!result)
        return judge_plainly(check, element);
    /* A kernel of the runtime may overflow inside, and so may a Cast, in any precision. */
    if (original->hazards.near_limit &&
        (original->used_runtime || result->wide.used_runtime || result->wide.hazards.overflows))
        return MISMATCH_NONE;
    /* Nor does it show its own rounding, which is taken to be like the result's. */
    double with_noise = allowed + SAFETY_FACTOR * movement(result, element);
    const Tensor *standard = wide_output(result, element);
    if (error_of(check, standard, element) > (original->used_runtime ? with_noise : allowed))
        return MISMATCH_DIFFERENT;
    if (original->hazards.near_limit)
        return MISMATCH_NONE;
    if (data_distance(standard, rounded_output(check, SLOT_AFTER, element), element->index) >
        allowed)
        return MISMATCH_INACCURATE;
    return data_distance(standard, element->after, element->index) <= with_noise
               ? MISMATCH_NONE
               : MISMATCH_MISCOMPUTED;
}

static bool original_is_lost(const ValueCheck *check, const Element *element) {
    if (error_of(check, element->before, element) > element->allowed + GROSS_ERROR * element->scale)
        return true;
    if (isfinite(tensor_float(element->before, element->index)))
        return false;
    /* The order of a kernel's own operations decides between NaN and an infinity. */
    if (check->sides[SLOT_BEFORE].wide.used_runtime &&
        !isfinite(tensor_float(element->after, element->index)))
        return true;
    return check->sides[SLOT_BEFORE].wide.hazards.peak > TAME_MAGNITUDE &&
           feeds_are_finite(check->inputs);
}

static Mismatch judge_accuracy(ValueCheck *check, const Element *element) {
    if (original_is_lost(check, element))
        return MISMATCH_NONE;
    while (check->trial->work < MOST_WORK) {
        Mismatch mismatch = locate_error(check, element);
        bool needs_result =
            mismatch == MISMATCH_MISCOMPUTED ||
            (mismatch == MISMATCH_DIFFERENT && check->sides[SLOT_BEFORE].wide.used_runtime);
        bool probes_result = needs_result && check->sides[SLOT_AFTER].noisy_runs < MOST_NOISY_RUNS;
        bool probes_original =
            mismatch != MISMATCH_NONE && check->sides[SLOT_BEFORE].noisy_runs < MOST_NOISY_RUNS;
        if (!probes_result && !probes_original)
            return mismatch;
        if (probes_result)
            add_noisy_run(check, SLOT_AFTER);
        if (probes_original)
            add_noisy_run(check, SLOT_BEFORE);
    }
    return MISMATCH_NONE;
}

/* Whether a difference under an `exact` rule may be the runtime's doing: it is the original that
 * it gets wrong, or its kernels round by the layout of their operands while the rule changes no
 * bit. */
static bool runtime_may_differ(ValueCheck *check, const Element *element) {
    const Tensor *original = rounded_output(check, SLOT_BEFORE, element);
    if (data_distance(original, element->before, element->index) > element->allowed ||
        data_distance(original, element->after, element->index) == 0)
        return true;
    if (!check->trial->rounds_by_layout || !side_of(check, SLOT_AFTER))
        return check->trial->rounds_by_layout;
    const Tensor *result = rounded_output(check, SLOT_AFTER, element);
    bool is_correctly_rounded = element->before->dtype != DTYPE_DOUBLE &&
                                !check->sides[SLOT_BEFORE].rounded.used_runtime &&
                                !check->sides[SLOT_AFTER].rounded.used_runtime;
    return !is_correctly_rounded || data_distance(original, result, element->index) == 0;
}

static bool holds_non_finite(const Side *side, const Value *value) {
    const Held *held = &side->wide.values[value->id];
    return held->tensor && dtype_is_working(held->dtype) && !tensor_is_finite(held->tensor);
}

/* Whether a node that both models have hands on a NaN or an infinity. What the rule matched may
 * then read one, though the inputs are finite. */
static bool shares_non_finite(ValueCheck *check) {
    const Side *result = side_of(check, SLOT_AFTER);
    FOR_EACH_NODE (node, check->trial->models[SLOT_AFTER]->graph) {
        for (size_t i = 0; result && i < node->input_count; i++) {
            const Value *value = node_input(node, i);
            if (value && value->id < check->trial->first_new_value &&
                holds_non_finite(result, value) &&
                holds_non_finite(&check->sides[SLOT_BEFORE], value))
                return true;
        }
    }
    return false;
}

static Mismatch judge_element(ValueCheck *check, const Element *element) {
    bool is_close =
        data_distance(element->before, element->after, element->index) <= element->allowed;
    if (is_close && !check->exactly)
        return MISMATCH_NONE;
    const Side *original = side_of(check, SLOT_BEFORE);
    if (!original)
        return judge_plainly(check, element);
    const Hazards *hazards = &original->wide.hazards;
    /* Near a limit, what a `finite` rule promises ends, and a kernel may be wrong unseen. */
    bool exactly = check->exactly &&
                   !(hazards->near_limit && (check->trial->finite || original->wide.used_runtime));
    if (hazards->undefined || hazards->is_invalid ||
        ((hazards->meets_nan || hazards->overflows) && check->trial->mishandles_nan))
        return MISMATCH_NONE;
    if (exactly && !runtime_may_differ(check, element))
        return is_close ? MISMATCH_INEXACT : MISMATCH_DIFFERENT;
    return is_close || hazards->overflows ? MISMATCH_NONE : judge_accuracy(check, element);
}

static void describe(const ValueCheck *check, const Element *element, Mismatch mismatch) {
    static const char *const notes[] = {
        [MISMATCH_DIFFERENT] = "",
        [MISMATCH_UNMEASURED] = "rwc can't compute these models in higher precision\n",
        [MISMATCH_INEXACT] = "an `exact` rule may not change a last bit\n",
        [MISMATCH_INACCURATE] = "the two agree in higher precision, but the replacement overflows "
                                "or loses digits\n",
        [MISMATCH_MISCOMPUTED] = "the two agree when each node is correctly rounded, which ONNX "
                                 "Runtime's kernels are not\n",
    };
    Text *reason = check->trial->reason;
    text_add(reason, "the results differ: ");
    text_add_printable(reason, bytes_of(check->outputs[SLOT_BEFORE]->items[element->output].name));
    if (element->before->rank > 0)
        data_print_position(reason, element->before, element->index);
    text_add(reason, " was ");
    data_print_element(reason, element->before, element->index);
    text_add(reason, " and becomes ");
    data_print_element(reason, element->after, element->index);
    text_printf(reason, "\n%s", notes[mismatch]);
}

/* Stops at the first element that is wrong. */
static Mismatch judge_tensor(ValueCheck *check, Element *element) {
    const Tensor *before = element->before;
    double typical = -1;
    for (; element->index < before->count; element->index++) {
        if (data_distance(before, element->after, element->index) == 0)
            continue;
        if (before->dtype == DTYPE_STRING)
            return MISMATCH_DIFFERENT;
        typical = typical < 0
                      ? data_magnitude_quantile(check->trial->context, before, TYPICAL_QUANTILE)
                      : typical;
        double number = tensor_float(before, element->index);
        element->scale = typical + (isfinite(number) ? fabs(number) : 0);
        element->allowed =
            tolerance_at(check->trial, element->output, before->dtype, element->scale);
        Mismatch mismatch = judge_element(check, element);
        if (mismatch != MISMATCH_NONE)
            return mismatch;
    }
    return MISMATCH_NONE;
}

bool values_agree(VariantTrial *trial, const Data *inputs, const Data *before, const Data *after,
                  bool exactly) {
    ValueCheck check = {
        .trial = trial, .inputs = inputs, .outputs = {before, after}, .exactly = exactly};
    for (size_t i = 0; i < before->count; i++) {
        for (size_t j = 0; j < before->items[i].tensors.count; j++) {
            Element element = {.output = i,
                               .before = before->items[i].tensors.items[j],
                               .after = after->items[i].tensors.items[j]};
            Mismatch mismatch = tensor_equal(element.before, element.after)
                                    ? MISMATCH_NONE
                                    : judge_tensor(&check, &element);
            if (mismatch != MISMATCH_NONE && trial->finite && side_of(&check, SLOT_BEFORE) &&
                shares_non_finite(&check))
                return true;
            if (mismatch != MISMATCH_NONE) {
                describe(&check, &element, mismatch);
                trial->verifier->wrong_element = element.index;
                return false;
            }
        }
    }
    return true;
}

bool original_has_wrong_shapes(VariantTrial *trial, const Data *inputs, const Data *before) {
    Interpreter interpreter = trial_interpreter(trial, SLOT_BEFORE);
    Interpretation run;
    return interpret(&interpreter, inputs, (Arithmetic){.rounds = true}, &trial->arena, &run) &&
           !has_shapes_of(&run, before);
}

bool original_is_doubtful(VariantTrial *trial, const Data *inputs) {
    Interpreter interpreter = trial_interpreter(trial, SLOT_BEFORE);
    Interpretation run;
    interpret(&interpreter, inputs, (Arithmetic){0}, &trial->arena, &run);
    return run.hazards.is_invalid ||
           (run.hazards.is_doubtful && !run.hazards.meets_nan && !run.hazards.undefined);
}
