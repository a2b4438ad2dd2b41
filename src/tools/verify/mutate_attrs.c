/* Varying attributes, and the inputs that do an attribute's job. A signature does not say which
 * values make sense, so that is guessed from names, which ONNX uses consistently. */
#include "tools/verify/mutate.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *attr;
    const char *values[6];
} choices[] = {
    {"auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}},
    {"approximate", {"none", "tanh"}},
    {"direction", {"LEFT", "RIGHT"}},
    {"direction", {"forward", "reverse", "bidirectional"}},
    {"mode", {"constant", "reflect", "edge", "wrap"}},
    {"mode", {"nearest", "linear", "cubic"}},
    {"mode", {"DCR", "CRD"}},
    {"mode", {"avg", "max"}},
    {"nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}},
    {"padding_mode", {"zeros", "border", "reflection"}},
    {"reduction", {"none", "add", "mul", "max", "min"}},
    {"keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}},
    {"coordinate_transformation_mode",
     {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"}},
};

/* Another value from the row that has the current one, if any does. */
static bool pick_choice(Mutator *mutator, const char *name, Bytes *value) {
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        size_t count = 0;
        bool has_current = !value->data;
        for (; count < COUNT_OF(choices[i].values) && choices[i].values[count]; count++)
            has_current = has_current || bytes_is(*value, choices[i].values[count]);
        if (has_current && strcmp(choices[i].attr, name) == 0) {
            *value = bytes_of(choices[i].values[pick_below(mutator, count)]);
            return true;
        }
    }
    return false;
}

static bool vary_string(Mutator *mutator, const char *name, Bytes *value) {
    const Vocabulary *vocabulary = mutator->vocabulary;
    if (pick_choice(mutator, name, value))
        return true;
    if (value->size > 1 && name_in(name, " equation ") && !one_in(mutator, 4)) {
        char *letters = arena_string(mutator->arena, value->data, value->size);
        size_t first = pick_below(mutator, value->size);
        size_t second = pick_below(mutator, value->size);
        letters[first] = value->data[second];
        letters[second] = value->data[first];
        value->data = letters;
        return letters[first] >= 'A' && letters[second] >= 'A';
    }
    if (vocabulary->strings.count > 0)
        *value = PICK_FROM(mutator, vocabulary->strings);
    return vocabulary->strings.count > 0;
}

static float vary_float(Mutator *mutator, const char *name, float current) {
    const float epsilons[] = {1e-12F, 1e-6F, 1e-3F, 0.1F};
    const float numbers[] = {0, 1, -1, 0.5F, 2, -0.25F, 0.3F, 1.7F, current * 2, current * 1.01F};
    return name_in(name, " epsilon ") ? PICK(mutator, epsilons) : PICK(mutator, numbers);
}

static int input_rank(const Mutator *mutator, const CaseStep *step) {
    return step_input(step, 0) != NO_ITEM ? item_at(mutator, step->inputs[0])->shape.rank : 0;
}

/* Often one that some step already has, in either spelling. */
static int64_t pick_axis(Mutator *mutator, int rank) {
    const CaseStep *other = pick_step(mutator);
    Integers axes;
    bool has_axes = step_read_integers(mutator->variant, other, "axes", &axes) ||
                    step_read_integers(mutator->variant, other, "axis", &axes);
    if (!has_axes || axes.count == 0 || one_in(mutator, 2))
        return random_between(&mutator->random, -rank, rank);
    int64_t axis = axes.items[pick_below(mutator, (size_t)axes.count)];
    return one_in(mutator, 3) ? axis : axis + (axis < 0 ? rank : -rank);
}

static bool counts_something(const char *name) {
    return strstr(name, "group") || strstr(name, "size") || strstr(name, "num_") ||
           strstr(name, "_dim") || name_in(name, " p ");
}

static int64_t vary_integer(Mutator *mutator, const CaseStep *step, const AttrSpec *spec,
                            int64_t current) {
    const char *name = spec->name;
    if (spec->holds_dtype)
        return pick_dtype(mutator);
    if (strstr(name, "axis") || name_in(name, " start end "))
        return pick_axis(mutator, input_rank(mutator, step));
    if (!counts_something(name) && (current == 0 || current == 1))
        return !current;
    const int64_t numbers[] = {0, 1, 2, 2, 3, 4, pick_size(mutator)};
    return PICK(mutator, numbers);
}

/* With more groups, either the weights take fewer channels or the data has more. */
static void regroup(Mutator *mutator, const CaseStep *step, int64_t from, int64_t to) {
    bool weights = one_in(mutator, 2);
    int index = step->input_count > 1 ? step->inputs[weights] : NO_ITEM;
    if (index == NO_ITEM || from <= 0 || to <= 0 || !item_is_leaf(item_at(mutator, index)))
        return;
    CaseShape shape = item_at(mutator, index)->shape;
    shape.dims[1] = weights ? shape.dims[1] * from / to : shape.dims[1] * to / from;
    if (shape.dims[1] > 0 && shape.declared[1] == DECLARED_SIZE)
        item_reshape(mutator, item_at(mutator, index), shape);
}

static bool vary_attr(Mutator *mutator, const CaseStep *step, const AttrSpec *spec, Attr *attr) {
    /* It only means something for 8-bit floats. For other types ONNX Runtime refuses it, but not
     * in a Cast that it removes, so a rule would be blamed for keeping one. */
    if (name_in(spec->name, " saturate "))
        return false;
    if (attr->kind == ATTR_STRING)
        return vary_string(mutator, spec->name, &attr->s);
    if (attr->kind == ATTR_FLOAT) {
        attr->f = vary_float(mutator, spec->name, attr->f);
    } else if (attr->kind == ATTR_INT) {
        int64_t old = attr->i;
        attr->i = vary_integer(mutator, step, spec, old);
        if (name_in(spec->name, " group "))
            regroup(mutator, step, old, attr->i);
    } else if (attr->kind == ATTR_FLOATS && attr->count > 0) {
        float *floats = arena_copy(mutator->arena, attr->floats, attr->count * sizeof(float));
        size_t position = pick_below(mutator, attr->count);
        floats[position] = vary_float(mutator, spec->name, floats[position]);
        attr->floats = floats;
    } else {
        return false;
    }
    return true;
}

static bool takes_attr(const CaseStep *step, const Attr *attr) {
    int position = signature_attr(step->signature, attr->name);
    return position >= 0 && step->signature->attrs[position].kind == attr->kind;
}

bool mutate_attribute(Mutator *mutator) {
    CaseStep *step = pick_step(mutator);
    if (!step || step->signature->attr_count == 0)
        return false;
    const AttrSpec *spec =
        &step->signature->attrs[pick_below(mutator, step->signature->attr_count)];
    const Attr *current = step_find_attr(step, spec->name);
    current = current ? current : spec->fallback;
    Attr attr = current ? *current : (Attr){.kind = spec->kind};
    attr.name = spec->name;
    note_target(mutator, step, spec->name);
    if (!vary_attr(mutator, step, spec, &attr))
        return false;
    bool everywhere = one_in(mutator, 4);
    FOR_EACH_STEP (other, mutator->variant) {
        if (other != step && !(everywhere && takes_attr(other, &attr)))
            continue;
        step_set_attr(mutator->arena, other, attr);
        if (name_in(attr.name, " auto_pad "))
            step_drop_attr(mutator->arena, other, "pads");
    }
    return true;
}

bool mutate_drop_attribute(Mutator *mutator) {
    CaseStep *step = pick_step(mutator);
    if (!step || step->attr_count == 0)
        return false;
    const char *name = step->attrs[pick_below(mutator, (size_t)step->attr_count)].name;
    step_drop_attr(mutator->arena, step, name);
    return true;
}

static void swap_two(Mutator *mutator, Integers *list) {
    size_t first = pick_below(mutator, (size_t)list->count);
    size_t second = pick_below(mutator, (size_t)list->count);
    int64_t held = list->items[first];
    list->items[first] = list->items[second];
    list->items[second] = held;
}

static void swap_at_an_end(Mutator *mutator, Integers *list) {
    int64_t *pair = &list->items[one_in(mutator, 3) ? 0 : list->count - 2];
    int64_t held = pair[0];
    pair[0] = pair[1];
    pair[1] = held;
}

static void vary_axes(Mutator *mutator, Integers *axes, int rank) {
    int position = (int)pick_below(mutator, (size_t)axes->count + (axes->count == 0));
    size_t way = axes->count > 0 ? pick_below(mutator, 6) : 0;
    if (way == 0)
        integers_insert(axes, axes->count, pick_axis(mutator, rank));
    else if (way == 1)
        integers_remove(axes, position);
    else if (way == 2)
        swap_two(mutator, axes);
    else if (way == 3)
        axes->items[position] += axes->items[position] < 0 ? rank : -rank;
    else
        axes->items[position] = pick_axis(mutator, rank);
}

/* Most of these keep the number of elements, as Reshape needs. */
static void vary_shape(Mutator *mutator, Integers *shape) {
    const int64_t largest = 1 << 20;
    int at = (int)pick_below(mutator, (size_t)shape->count);
    int64_t *size = &shape->items[at];
    size_t way = pick_below(mutator, 8);
    if (way == 0) {
        swap_two(mutator, shape);
    } else if (way == 1) {
        integers_insert(shape, (int)pick_below(mutator, (size_t)shape->count + 1), 1);
    } else if (way == 2 && at > 0 && *size > 0 && *size < largest && size[-1] > -largest &&
               size[-1] < largest) {
        size[-1] = size[-1] > 0 ? size[-1] * *size : -1;
        integers_remove(shape, at);
    } else if (way == 3 && *size > 2 && *size % 2 == 0) {
        *size /= 2;
        integers_insert(shape, at + (int)pick_below(mutator, 2), 2);
    } else if (way <= 5 && shape->count > 1) { /* Valid whatever the 0 turns out to copy. */
        shape->items[(at + 1) % shape->count] = -1;
        *size = 0;
    } else {
        const int64_t sizes[] = {0, -1, 1, 2, pick_size(mutator)};
        int64_t chosen = PICK(mutator, sizes);
        if (one_in(mutator, 2))
            shape->items[pick_below(mutator, (size_t)shape->count)] = -1;
        *size = chosen;
    }
}

static void vary_entries(Mutator *mutator, const char *name, Integers *list) {
    int64_t size = pick_size(mutator);
    const int64_t bounds[] = {0,     1,        2,        -1,        -2,       size,
                              -size, size - 1, size + 1, INT64_MAX, INT32_MAX};
    const int64_t pads[] = {0, 1, 1, 2, 3, -1};
    const int64_t steps[] = {1, 2, 3, -1, -1, -2};
    const int64_t counts[] = {0, 1, 1, 2, 2, 3, size};
    int64_t entry = name_in(name, " starts ends indices ") ? PICK(mutator, bounds)
                    : name_in(name, " pads ")              ? PICK(mutator, pads)
                    : name_in(name, " steps ")             ? PICK(mutator, steps)
                                                           : PICK(mutator, counts);
    size_t position = pick_below(mutator, (size_t)list->count);
    bool all = one_in(mutator, 3);
    if (name_in(name, " split ") && list->count > 1 && list->items[position] > 0) {
        list->items[position]--;
        list->items[(position + 1) % (size_t)list->count]++;
        return;
    }
    for (int i = 0; i < list->count; i++)
        if (all || (size_t)i == position)
            list->items[i] = entry;
}

/* What an absent list stands for. */
static Integers implied_list(const Mutator *mutator, const CaseStep *step, const char *name) {
    int rank = input_rank(mutator, step);
    int count = name_in(name, " strides dilations output_padding ") ? rank - 2
                : name_in(name, " pads ")                           ? 2 * (rank - 2)
                : name_in(name, " perm ")                           ? rank
                                                                    : 0;
    Integers list = {0};
    if (name_in(name, " steps axes ") &&
        step_read_integers(mutator->variant, step, "starts", &list))
        count = list.count;
    list.count = 0;
    for (int i = 0; i < count; i++)
        integers_insert(&list, i,
                        name_in(name, " perm axes ") ? i : !name_in(name, " pads output_padding "));
    return list;
}

/* A negative step takes nothing unless the bounds are reversed too. */
static void reverse_bounds(Mutator *mutator, CaseStep *step, const Integers *steps) {
    Integers starts;
    Integers ends;
    if (!step_read_integers(mutator->variant, step, "starts", &starts) ||
        !step_read_integers(mutator->variant, step, "ends", &ends))
        return;
    for (int i = 0; i < steps->count; i++) {
        if (steps->items[i] < 0) {
            starts.items[i] = one_in(mutator, 2) ? -1 : ends.items[i];
            ends.items[i] = one_in(mutator, 4) ? 0 : -INT64_MAX;
        }
    }
    step_write_integers(mutator, step, "starts", &starts);
    step_write_integers(mutator, step, "ends", &ends);
}

/* Moves the end of a slice as far as its start has moved, so that its shape stays. */
static void follow_starts(Mutator *mutator, CaseStep *step, const Integers *from,
                          const Integers *to) {
    const int64_t largest = 1 << 20;
    Integers ends;
    if (!step_read_integers(mutator->variant, step, "ends", &ends))
        return;
    for (int i = 0; i < ends.count; i++) {
        const int64_t terms[] = {ends.items[i], from->items[i], to->items[i]};
        bool small = true;
        for (size_t j = 0; j < COUNT_OF(terms); j++)
            small &= terms[j] > -largest && terms[j] < largest;
        ends.items[i] += small ? to->items[i] - from->items[i] : 0;
    }
    step_write_integers(mutator, step, "ends", &ends);
}

static const char *pick_list(Mutator *mutator, const Signature *signature) {
    const char *name = NULL;
    size_t seen = 0;
    for (size_t i = 0; i < signature->attr_count; i++)
        if (signature->attrs[i].kind == ATTR_INTS && one_in(mutator, ++seen))
            name = signature->attrs[i].name;
    for (size_t i = 0; i < signature->input_count; i++)
        if (name_in(signature->inputs[i].name,
                    " shape axes starts ends steps pads split repeats sizes indices K ") &&
            one_in(mutator, ++seen))
            name = signature->inputs[i].name;
    return name;
}

static bool vary_list(Mutator *mutator, const CaseStep *step, const char *name, Integers *list) {
    if (name_in(name, " axes "))
        vary_axes(mutator, list, input_rank(mutator, step));
    else if (list->count == 0)
        return false;
    else if (name_in(name, " perm ") && list->count > 1 && one_in(mutator, 3))
        swap_at_an_end(mutator, list);
    else if (name_in(name, " perm "))
        for (size_t swaps = 1 + pick_below(mutator, 3); swaps > 0; swaps--)
            swap_two(mutator, list);
    else if (name_in(name, " shape "))
        vary_shape(mutator, list);
    else
        vary_entries(mutator, name, list);
    return true;
}

static Integers inverse_of(const Integers *perm) {
    Integers inverse = *perm;
    for (int i = 0; i < perm->count; i++)
        if (perm->items[i] >= 0 && perm->items[i] < perm->count)
            inverse.items[perm->items[i]] = i;
    return inverse;
}

static void replace_everywhere(Mutator *mutator, const char *name, const Integers *from,
                               const Integers *to) {
    FOR_EACH_STEP (step, mutator->variant) {
        Integers list;
        if (step_read_integers(mutator->variant, step, name, &list) && list.count == from->count &&
            memcmp(list.items, from->items, (size_t)list.count * sizeof(int64_t)) == 0)
            step_write_integers(mutator, step, name, to);
    }
}

bool mutate_integers(Mutator *mutator) {
    TestCase *variant = mutator->variant;
    CaseStep *step = pick_step(mutator);
    const char *name = step ? pick_list(mutator, step->signature) : NULL;
    Integers list;
    if (!name)
        return false;
    if (one_in(mutator, 3) && step_read_integers(variant, step, "axes", &list))
        name = "axes"; /* More rules go wrong over these than over any other list. */
    note_target(mutator, step, name);
    if (!step_read_integers(variant, step, name, &list))
        list = implied_list(mutator, step, name);
    const Integers old = list;
    if (!vary_list(mutator, step, name, &list))
        return false;
    if (name_in(name, " perm ") && one_in(mutator, 3)) {
        Integers undid = inverse_of(&old);
        Integers undoes = inverse_of(&list);
        replace_everywhere(mutator, name, &undid, &undoes);
    } else if (one_in(mutator, 3)) {
        replace_everywhere(mutator, name, &old, &list);
    }
    step_write_integers(mutator, step, name, &list);
    if (name_in(name, " starts ") && one_in(mutator, 2))
        follow_starts(mutator, step, &old, &list);
    if (name_in(name, " steps ") && !one_in(mutator, 4))
        reverse_bounds(mutator, step, &list);
    return true;
}

static bool set_entry(Mutator *mutator, CaseStep *step, const char *name, double number) {
    const double largest = name_in(name, " starts ends ") ? 0x1p62 : 0x1p17;
    Integers list;
    if (!step_read_integers(mutator->variant, step, name, &list))
        list = implied_list(mutator, step, name);
    if (list.count == 0 || !(fabs(number) <= largest) || name_in(name, " perm "))
        return false;
    list.items[pick_below(mutator, (size_t)list.count)] = llround(number);
    step_write_integers(mutator, step, name, &list);
    return true;
}

bool mutate_attribute_to(Mutator *mutator, double number) {
    CaseStep *step = pick_step(mutator);
    if (!step)
        return false;
    const Signature *signature = step->signature;
    bool has_attrs = signature->attr_count > 0;
    const AttrSpec *spec =
        has_attrs ? &signature->attrs[pick_below(mutator, signature->attr_count)] : NULL;
    if (has_attrs && spec->kind == ATTR_FLOAT) {
        number = dtype_round(DTYPE_FLOAT, number_near(&mutator->random, DTYPE_FLOAT, number));
        step_set_attr(mutator->arena, step,
                      (Attr){.name = spec->name, .kind = ATTR_FLOAT, .f = (float)number});
        return isfinite(number) && (number > 0 || !name_in(spec->name, " epsilon "));
    }
    const char *name = has_attrs && spec->kind == ATTR_INT && counts_something(spec->name)
                           ? spec->name
                           : pick_list(mutator, signature);
    return name &&
           set_entry(mutator, step, name, number_near(&mutator->random, DTYPE_INT64, number));
}
