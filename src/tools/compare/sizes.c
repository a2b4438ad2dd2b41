/* Sizes for the open axes of a model's inputs: some that it is likely to accept, and then others
 * that a wrong rewrite is likely to trip on. */
#include "tools/compare/inputs.h"

#include "ops/schema/schema.h"

#include <inttypes.h>
#include <string.h>

/* A decoder has hundreds of axes, most of them alike. Only so many names, and so many axes of one
 * name, are varied one by one. */
#define VARIED_NAMES 8
#define VARIED_AXES 6
/* Up to this many axes of one name are split in every way. */
#define FEW_AXES 4
#define USE_DEPTH 4
#define MASK_OPERAND 3

const Type *input_tensor_type(const Value *input) {
    const Type *type = input->declared;
    if (type && type->kind == TYPE_OPTIONAL)
        type = type->element;
    if (type && type->kind == TYPE_SEQUENCE)
        type = type->element;
    return type && type->kind == TYPE_TENSOR && type->dtype != DTYPE_UNKNOWN ? type : NULL;
}

bool input_is_sequence(const Value *input) {
    const Type *type = input->declared;
    if (type && type->kind == TYPE_OPTIONAL)
        type = type->element;
    return type && type->kind == TYPE_SEQUENCE;
}

static bool only_moves(OpId op) {
    return op == OP_Cast || op == OP_Expand || op == OP_Identity || op == OP_Reshape ||
           op == OP_Slice || op == OP_Unsqueeze;
}

/* Whether the value, moved about, is added to what a Softmax reads, or masks an Attention. */
static bool biases_scores(const Value *value, bool was_added, int depth) {
    const Use *use = value->uses;
    for (int followed = 0; use && followed < USE_DEPTH; use = use->next, followed++) {
        const Node *node = use->node;
        if (node->op == OP_Softmax ? was_added
                                   : node->op == OP_Attention && use - node->inputs == MASK_OPERAND)
            return true;
        bool adds = node->op == OP_Add;
        if (depth > 0 && (adds || (only_moves(node->op) && use == node->inputs)) &&
            node_output(node, 0) &&
            biases_scores(node_output(node, 0), was_added || adds, depth - 1))
            return true;
    }
    return false;
}

bool input_is_score_bias(const Value *input) {
    const Type *type = input_tensor_type(input);
    return type && dtype_is_float(type->dtype) && biases_scores(input, false, USE_DEPTH);
}

bool input_is_mask(const Value *input) {
    const char *at = input->name;
    while (*at && !starts_with_any_case(at, "mask"))
        at++;
    return *at != '\0';
}

/* Whether the fusion of an attention may have taken it for a mask. */
static bool may_mask(const Value *input) {
    const Type *type = input_tensor_type(input);
    return input_is_mask(input) || input_is_score_bias(input) || type->dtype == DTYPE_BOOL;
}

/* The number of channels that a Conv after the value takes, or -1. */
static int64_t count_channels(const Value *value, int depth) {
    const Use *use = value->uses;
    for (int followed = 0; use && followed < USE_DEPTH; use = use->next, followed++) {
        const Node *node = use->node;
        const Value *weight = node->op == OP_Conv ? node_input(node, 1) : NULL;
        const Attr *group = node_attr(node, "group");
        if (use != node->inputs)
            continue;
        if (weight && weight->constant && weight->constant->rank > 1 && !(group && group->i != 1))
            return weight->constant->dims[1];
        if (depth > 0 && node_output(node, 0) &&
            (node->op == OP_Cast || op_has(node->op, TRAIT_BROADCASTS)))
            return count_channels(node_output(node, 0), depth - 1);
    }
    return -1;
}

static void add_axes(Arena *arena, OpenAxes *axes, const Value *input, const Datum *given) {
    const Type *type = input_tensor_type(input);
    if (!type || (!given && input->initial) || (given && !type->has_rank))
        return;
    for (int i = 0; i < (type->has_rank ? type->rank : GUESSED_RANK); i++) {
        if (type->has_rank && dim_is_number(type->dims[i]))
            continue;
        const char *name = type->has_rank ? dim_symbol_name(type->dims[i]) : NULL;
        ARENA_PUSH(arena, axes,
                   (OpenAxis){.input = input,
                              .position = i,
                              .name = name ? name : arena_printf(arena, "axis %d", i),
                              .is_named = name != NULL,
                              .fixed = given ? given->tensors.items[0]->dims[i] : -1});
    }
}

/* Exporters name a mask's length as the sum of two others. */
static void read_sum(Arena *arena, OpenAxis *axis, const Map *leaders) {
    const char *rest = strchr(axis->name, '+') ? axis->name : "";
    while (*(rest += strspn(rest, "+ "))) {
        const char *term = arena_string(arena, rest, strcspn(rest, "+ "));
        rest += strlen(term);
        const OpenAxis *leader = map_get_text(leaders, term);
        if (!leader) {
            axis->terms.count = 0;
            return;
        }
        ARENA_PUSH(arena, &axis->terms, leader->leader);
    }
}

static const int64_t *size_for(Arena *arena, const Map *fixed, const Type *type, int position) {
    const char *name = position < type->rank ? dim_input_name(arena, type->dims[position]) : NULL;
    return name ? map_get_text(fixed, name) : NULL;
}

/* An unnamed axis is fixed by its own name, or by that of one which the graph forces it to equal.
 */
static void fix_unnamed_axis(Arena *arena, OpenAxis *axis, const Map *fixed) {
    const int64_t *size = size_for(arena, fixed, input_tensor_type(axis->input), axis->position);
    size = size ? size : size_for(arena, fixed, &axis->input->type, axis->position);
    if (size)
        axis->fixed = *size;
}

/* What the user fixes for a name holds for every axis of that name that is not itself given. */
static void fix_axes(Arena *arena, OpenAxes *axes, const CompareOptions *options) {
    Map fixed = {.arena = arena};
    for (size_t i = options->dims.count; i-- > 0;)
        map_put_text(arena->context, &fixed, options->dims.items[i].name,
                     &options->dims.items[i].size);
    for (size_t i = axes->count; i-- > 0;) {
        OpenAxis *axis = &axes->items[i];
        if (axis->fixed < 0 && !axis->is_named)
            fix_unnamed_axis(arena, axis, &fixed);
        if (axis->fixed >= 0)
            map_put_text(arena->context, &fixed, axis->name, &axis->fixed);
    }
    for (size_t i = 0; i < axes->count; i++) {
        OpenAxis *axis = &axes->items[i];
        const int64_t *size = map_get_text(&fixed, axis->name);
        if (axis->fixed < 0 && size)
            axis->fixed = *size;
    }
}

OpenAxes sizes_list_axes(Arena *arena, const Model *model, const CompareOptions *options) {
    OpenAxes axes = {0};
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Value *input = model->graph->inputs.items[i];
        add_axes(arena, &axes, input, data_find(&options->inputs, input->name));
    }
    fix_axes(arena, &axes, options);
    Map leaders = {.arena = arena};
    for (size_t i = 0; i < axes.count; i++) {
        OpenAxis *axis = &axes.items[i];
        const OpenAxis *leader = map_get_text(&leaders, axis->name);
        axis->leader = leader ? leader->leader : i;
        if (!leader)
            map_put_text(arena->context, &leaders, axis->name, axis);
        if (axis->fixed < 0 && axis->position == 1 && !(leader && options->same_dims))
            axis->fixed = count_channels(axis->input, USE_DEPTH);
    }
    for (size_t i = 0; i < axes.count; i++)
        read_sum(arena, &axes.items[i], &leaders);
    return axes;
}

static bool is_free(const OpenAxis *axis) {
    return axis->fixed < 0 && axis->terms.count == 0;
}

/* Sets the axes that are not free. */
static Sizes settle(const OpenAxes *axes, int64_t *sizes) {
    for (size_t i = 0; i < axes->count; i++)
        if (!is_free(&axes->items[i]))
            sizes[i] = axes->items[i].fixed < 0 ? 0 : axes->items[i].fixed;
    for (size_t i = 0; i < axes->count; i++) {
        const OpenAxis *axis = &axes->items[i];
        for (size_t j = 0; axis->fixed < 0 && j < axis->terms.count; j++)
            if (__builtin_add_overflow(sizes[i], sizes[axis->terms.items[j]], &sizes[i]))
                sizes[i] = INT64_MAX;
    }
    return sizes;
}

/* Distinct sizes show mixed-up axes. The later plans suit models that need equal sizes, or room for
 * their strides. */
Sizes sizes_plan(Arena *arena, const OpenAxes *axes, size_t plan) {
    static const int64_t plans[SIZE_PLANS][2] = {{0, 0},  {1, 8},   {2, 2},   {1, 1},   {2, 32},
                                                 {1, 64}, {1, 224}, {2, 256}, {1, 1024}};
    int64_t *sizes = NEW_ARRAY(arena, int64_t, axes->count);
    int64_t invented = 0;
    for (size_t i = 0; i < axes->count; i++) {
        const OpenAxis *axis = &axes->items[i];
        sizes[i] = axis->leader < i ? sizes[axis->leader] : plans[plan][axis->position > 0];
        if (!is_free(axis))
            sizes[i] = axis->fixed;
        else if (axis->leader == i && sizes[i] == 0)
            sizes[i] = 2 + invented++ % 5;
    }
    return settle(axes, sizes);
}

typedef VECTOR(size_t) AxisIndices;

/* The free axes of each of the first names that have any. */
static size_t list_names(Arena *arena, const OpenAxes *axes, AxisIndices names[VARIED_NAMES]) {
    size_t count = 0;
    for (size_t i = 0; i < axes->count; i++) {
        size_t name = 0;
        while (name < count && axes->items[names[name].items[0]].leader != axes->items[i].leader)
            name++;
        if (!is_free(&axes->items[i]) || name == VARIED_NAMES)
            continue;
        count += name == count;
        ARENA_PUSH(arena, &names[name], i);
    }
    return count;
}

static void add_resized(Arena *arena, const OpenAxes *axes, Sizes base, AxisIndices members,
                        int64_t size, SizesList *list) {
    int64_t *sizes = arena_copy(arena, base, axes->count * sizeof *sizes);
    for (size_t i = 0; i < members.count; i++)
        sizes[members.items[i]] = size;
    ARENA_PUSH(arena, list, settle(axes, sizes));
}

/* Some axes of a name at 1, which broadcasts, and at a size that keeps their divisors. */
static void split_off(Arena *arena, const OpenAxes *axes, Sizes base, AxisIndices some,
                      SizesList *list) {
    add_resized(arena, axes, base, some, 1, list);
    add_resized(arena, axes, base, some, 2 * base[some.items[0]], list);
}

static void split_name(Arena *arena, const OpenAxes *axes, Sizes base, AxisIndices name,
                       SizesList *list) {
    for (unsigned bits = 1; name.count <= FEW_AXES && bits + 1 < 1U << name.count; bits++) {
        size_t some[FEW_AXES];
        size_t count = 0;
        for (size_t i = 0; i < name.count; i++)
            if (bits >> i & 1)
                some[count++] = name.items[i];
        split_off(arena, axes, base, (AxisIndices){some, count, 0}, list);
    }
    /* Inputs that belong together are usually listed together. */
    for (size_t i = 1; name.count > FEW_AXES && i < name.count && i <= VARIED_AXES; i++) {
        split_off(arena, axes, base, (AxisIndices){name.items + i, 1, 0}, list);
        split_off(arena, axes, base, (AxisIndices){name.items, i, 0}, list);
        split_off(arena, axes, base, (AxisIndices){name.items + name.count - i, i, 0}, list);
    }
}

void sizes_split(Arena *arena, const OpenAxes *axes, Sizes base, bool same_dims, SizesList *list) {
    AxisIndices names[VARIED_NAMES] = {0};
    size_t count = list_names(arena, axes, names);
    for (size_t i = 0; i < count; i++)
        if (!same_dims || !axes->items[names[i].items[0]].is_named)
            split_name(arena, axes, base, names[i], list);
}

void sizes_vary_names(Arena *arena, const OpenAxes *axes, Sizes base, SizesList *list) {
    AxisIndices names[VARIED_NAMES] = {0};
    size_t count = list_names(arena, axes, names);
    for (size_t i = 0; i < count; i++) {
        add_resized(arena, axes, base, names[i], 0, list);
        split_off(arena, axes, base, names[i], list);
    }
    for (int64_t size = 0; size <= 1; size++) {
        int64_t *sizes = NEW_ARRAY(arena, int64_t, axes->count);
        for (size_t i = 0; i < axes->count; i++)
            sizes[i] = size;
        ARENA_PUSH(arena, list, settle(axes, sizes));
    }
}

void sizes_make_odd(Arena *arena, const OpenAxes *axes, Sizes base, SizesList *list) {
    static const int64_t odd[] = {7, 41, 13, 23, 55, 17, 47, 33};
    for (size_t round = 0; round < COUNT_OF(odd); round++) {
        int64_t *sizes = NEW_ARRAY(arena, int64_t, axes->count);
        for (size_t i = 0; i < axes->count; i++) {
            const OpenAxis *axis = &axes->items[i];
            if (!is_free(axis))
                sizes[i] = base[i];
            else if (axis->leader < i)
                sizes[i] = sizes[axis->leader];
            else if (axis->position == 0 && axes->count > 1) /* A large batch only costs time. */
                sizes[i] = round % 2 ? 1 : 3;
            else /* Axes that the model may need equal stay so. */
                sizes[i] =
                    odd[(round + 2 * (size_t)base[i] + (size_t)axis->position) % COUNT_OF(odd)];
        }
        ARENA_PUSH(arena, list, settle(axes, sizes));
    }
}

bool sizes_split_a_name(const OpenAxes *axes, Sizes sizes) {
    for (size_t i = 0; i < axes->count; i++)
        if (axes->items[i].is_named && sizes[i] != sizes[axes->items[i].leader])
            return true;
    return false;
}

bool sizes_mask_enlarges(const OpenAxes *axes, Sizes sizes) {
    for (size_t i = 0; i < axes->count; i++) {
        const OpenAxis *mask = &axes->items[i];
        if (!may_mask(mask->input))
            continue;
        for (size_t j = mask->leader; j < axes->count; j++)
            if (axes->items[j].leader == mask->leader && sizes[j] == 1 && sizes[i] > 1 &&
                !may_mask(axes->items[j].input))
                return true;
    }
    return false;
}

void sizes_print(Text *text, const OpenAxes *axes, Sizes sizes) {
    const size_t most_exceptions = 4;
    size_t exceptions = 0;
    for (size_t i = 0; i < axes->count; i++) {
        const OpenAxis *axis = &axes->items[i];
        if (axis->leader < i &&
            (sizes[i] == sizes[axis->leader] || exceptions++ >= most_exceptions))
            continue;
        text_add(text, i ? ", " : "");
        if (axis->leader < i)
            text_printf(text, "axis %d of ", axis->position);
        text_add_printable(text, bytes_of(axis->leader < i ? axis->input->name : axis->name));
        text_printf(text, "=%" PRId64, sizes[i]);
    }
    if (exceptions > most_exceptions)
        text_printf(text, " and %zu more", exceptions - most_exceptions);
}
