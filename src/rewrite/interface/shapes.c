/* --shape: reading it, trying the model at the new sizes, and dropping the shapes that it outdates.
 */
#include "rewrite/interface/boundary.h"

#include "graph/edit.h"
#include "graph/names.h"
#include "ops/infer/infer.h"
#include "rewrite/interface/resize.h"

#include <stdlib.h>

enum { MOST_DIGITS = 18, SAMPLE_LENGTH = 32 };

typedef struct Reshaping {
    Ops *ops;
    Model *model;
    Map wanted;              /* From an input to the type that it is to have. */
    ValueList inputs;        /* Those inputs. */
    ResizedAxisList resized; /* Their axes that had a number, and get another or none. */
    Map invalid_before;
} Reshaping;

static _Noreturn void refuse(const Value *input, const char *text, const char *problem) {
    Model *model = input->graph->model;
    context_fail(model->context, STATUS_USAGE, "--shape %s=%s: %s",
                 arena_printable(&model->arena, input->name), arena_printable(&model->arena, text),
                 problem);
}

static Dim read_dim(Model *model, const Value *input, const char *text, Bytes item) {
    while (item.size > 0 && item.data[0] == ' ')
        item = (Bytes){item.data + 1, item.size - 1};
    while (item.size > 0 && item.data[item.size - 1] == ' ')
        item.size--;
    const char *word = arena_string(&model->arena, item.data, item.size);
    if (names_equal(word, "?"))
        return dim_fresh(model->dims, SYMBOL_INPUT, input);
    size_t digits = strspn(word, "0123456789");
    if (digits > 0 && digits <= MOST_DIGITS && !word[digits])
        return dim_of(strtoll(word, NULL, 10));
    if (!word[strspn(word, "0123456789+-.")] || strpbrk(word, "[]?"))
        refuse(input, text, "each axis is a whole number, a name or '?', as in N,3,224,224");
    return dim_named(model->dims, word);
}

const Type *shapes_read(Model *model, const Value *input, const Type *old, const char *text) {
    if (!old || old->kind != TYPE_TENSOR)
        refuse(input, text, "that input is not a tensor");
    VECTOR(Dim) dims = {0};
    for (const char *rest = *text ? text : NULL; rest;) {
        size_t size = strcspn(rest, ",");
        Dim dim = read_dim(model, input, text, (Bytes){rest, size});
        ARENA_PUSH(&model->arena, &dims, dim);
        rest = rest[size] ? rest + size + 1 : NULL;
    }
    if (old->has_rank && (size_t)old->rank != dims.count) {
        Text problem = {.context = model->context};
        text_add(&problem, "the input is ");
        type_print(&problem, old);
        text_printf(&problem, ", so it needs %d ax%cs", old->rank, old->rank == 1 ? 'i' : 'e');
        refuse(input, text, text_string(&problem));
    }
    Type type = {TYPE_TENSOR, old->dtype, true, .rank = (int)dims.count, .dims = dims.items};
    return arena_copy(&model->arena, &type, sizeof type);
}

static void read_shape(Reshaping *work, Value *input, const char *text) {
    Model *model = work->model;
    const Type *type = shapes_read(model, input, input->declared, text);
    if (input->initial && input->initial->dtype != DTYPE_UNKNOWN) {
        Type stored = type_of_tensor(&model->arena, input->initial);
        if (type_conflicts(model->dims, &stored, type))
            refuse(input, text, "that does not fit the default that is stored for the input");
    }
    if (!map_get(&work->wanted, input))
        ARENA_PUSH(&model->arena, &work->inputs, input);
    map_put(model->context, &work->wanted, input, (void *)type);
}

static void list_resized_axes(Reshaping *work, Value *input) {
    const Type *wanted = map_get(&work->wanted, input);
    for (int i = 0; i < input->declared->rank; i++) {
        Dim old = input->declared->dims[i];
        if (dim_is_number(old) && !dim_same(old, wanted->dims[i]))
            ARENA_PUSH(&work->model->arena, &work->resized,
                       (ResizedAxis){input, i, old.number, .wanted = wanted->dims[i]});
    }
}

static bool is_invalid(Ops *ops, const Node *node) {
    const Node *view = node_has_subgraphs(node) ? NULL : ops_view(ops, node);
    if (!view)
        return false;
    Arena scratch = {.context = ops->model->context};
    bool runs = infer_staged(ops, &scratch, staged_copy(&scratch, view));
    arena_free(&scratch);
    return !runs;
}

static bool is_never_taken(const Node *owner, const Graph *subgraph) {
    Dim condition[TYPE_MAX_CONTENTS];
    size_t count = 0;
    if (owner->op != OP_If || !node_input(owner, 0) ||
        !infer_contents(node_input(owner, 0), condition, &count) || count != 1 ||
        !dim_is_number(condition[0]))
        return false;
    const Attr *skipped = node_attr(owner, condition[0].number ? "else_branch" : "then_branch");
    return skipped && skipped->kind == ATTR_GRAPH && skipped->graph == subgraph;
}

/* Where sizes were open, a subgraph may be meant for other ones, so only new sizes look inside. */
static void list_invalid_nodes(Reshaping *work, const Graph *graph, NodeList *invalid) {
    FOR_EACH_NODE (node, graph) {
        if (!map_get(&work->invalid_before, node) && is_invalid(work->ops, node))
            ARENA_PUSH(&work->model->arena, invalid, node);
        FOR_EACH_SUBGRAPH (subgraph, node)
            if (work->resized.count > 0 && !is_never_taken(node, subgraph))
                list_invalid_nodes(work, subgraph, invalid);
    }
}

static bool changes_only_batches(const Reshaping *work) {
    for (size_t i = 0; i < work->resized.count; i++)
        if (work->resized.items[i].axis != 0)
            return false;
    return work->resized.count > 0;
}

static const Type *with_lengths(Reshaping *work, const Value *input) {
    const Type *wanted = map_get(&work->wanted, input);
    Type *type = arena_copy(&work->model->arena, input->declared, sizeof *type);
    Dim *dims = arena_copy(&work->model->arena, type->dims, (size_t)type->rank * sizeof *dims);
    for (int i = 1; i < type->rank; i++)
        if (!dim_is_number(dims[i]))
            dims[i] =
                wanted && dim_is_number(wanted->dims[i]) ? wanted->dims[i] : dim_of(SAMPLE_LENGTH);
    type->dims = dims;
    return type;
}

/* Few nodes provably fail while a length is open, since it may be 0 or 1. So a batch is tried with
 * a number for each of the other axes. */
static NodeList find_invalid_nodes(Reshaping *work, bool fixes_lengths) {
    const ValueList *inputs = &work->model->graph->inputs;
    const Type **declared = NEW_ARRAY(&work->model->arena, const Type *, inputs->count);
    for (size_t i = 0; i < inputs->count; i++) {
        declared[i] = inputs->items[i]->declared;
        if (declared[i] && fixes_lengths)
            inputs->items[i]->declared = with_lengths(work, inputs->items[i]);
    }
    infer_model(work->ops);
    for (size_t i = 0; i < inputs->count; i++)
        inputs->items[i]->declared = declared[i];
    NodeList invalid = {0};
    list_invalid_nodes(work, work->model->graph, &invalid);
    return invalid;
}

static void excuse_invalid_nodes(Reshaping *work, bool fixes_lengths) {
    NodeList invalid = find_invalid_nodes(work, fixes_lengths);
    for (size_t i = 0; i < invalid.count; i++)
        map_put(work->model->context, &work->invalid_before, invalid.items[i], invalid.items[i]);
}

typedef enum Sample { SAMPLE_NONE, SAMPLE_LARGER, SAMPLE_SMALLER } Sample;

/* A size of 1 would prove little, since it broadcasts. */
static int64_t sample_size(int64_t old, Sample sample) {
    if (old > INT32_MAX || (sample == SAMPLE_SMALLER && old >= 4))
        return old / 2;
    return old > 0 ? 2 * old : 2;
}

/* Declares the wanted shapes, with a number for each freed axis unless `sample` is none. Returns
 * the first node that then can't run, or NULL. */
static const Node *try_shapes(Reshaping *work, Sample sample) {
    Arena *arena = &work->model->arena;
    for (size_t i = 0; i < work->inputs.count; i++) {
        Value *input = work->inputs.items[i];
        Type *type = arena_copy(arena, map_get(&work->wanted, input), sizeof *type);
        Dim *dims = arena_copy(arena, type->dims, (size_t)type->rank * sizeof *dims);
        for (size_t j = 0; sample != SAMPLE_NONE && j < work->resized.count; j++) {
            const ResizedAxis *axis = &work->resized.items[j];
            if (axis->input == input && !dim_is_number(axis->wanted))
                dims[axis->axis] = dim_of(sample_size(axis->old, sample));
        }
        type->dims = dims;
        input->declared = type;
        input->retyped = true;
    }
    NodeList invalid =
        find_invalid_nodes(work, sample != SAMPLE_NONE && changes_only_batches(work));
    return invalid.count > 0 ? invalid.items[0] : NULL;
}

static _Noreturn void fail_at(const Reshaping *work, const Node *node, bool is_sample) {
    Text text = {.context = work->model->context};
    text_add(&text, is_sample ? "runs only at the old size. At another it would get "
                              : "can't take the new size. It would get ");
    for (size_t i = 0, shown = 0; i < node->input_count && shown < 4; i++) {
        if (!node_input(node, i))
            continue;
        text_add(&text, shown++ ? ", " : "");
        type_print(&text, &node_input(node, i)->type);
    }
    if (work->inputs.count < work->model->graph->inputs.count)
        text_add(&text, "\n  help: an input that has the same axis needs a --shape too");
    resize_refuse(node, text_string(&text));
}

/* A freed axis must work at some other size. A table of positions may rule out the larger ones. */
static void require_valid(Reshaping *work) {
    bool frees = false;
    for (size_t i = 0; i < work->resized.count; i++)
        frees |= !dim_is_number(work->resized.items[i].wanted);
    const Node *node = NULL;
    if (frees && try_shapes(work, SAMPLE_SMALLER) && (node = try_shapes(work, SAMPLE_LARGER)))
        fail_at(work, node, true);
    if (!frees && changes_only_batches(work) && (node = try_shapes(work, SAMPLE_LARGER)))
        fail_at(work, node, false);
    if ((node = try_shapes(work, SAMPLE_NONE)))
        fail_at(work, node, false);
}

/* Whether inference has every number that is declared, and one more or a name. */
static bool knows_better(const Value *value) {
    const Type *declared = value->declared;
    if (!value->type.has_rank || !declared->has_rank || value->type.rank != declared->rank)
        return false;
    bool gains = false;
    for (int i = 0; i < declared->rank; i++) {
        Dim dim = value->type.dims[i];
        if (dim_is_number(declared->dims[i]) && !dim_is_number(dim))
            return false;
        gains |= !dim_is_number(declared->dims[i]) && (dim_is_number(dim) || dim_symbol_name(dim));
    }
    return gains;
}

/* Only the stored element type says what an unknown operator gives, and an output needs a rank. */
static void forget_sizes(Model *model, Value *value) {
    Type bare = *value->declared;
    Dim *dims = NEW_ARRAY(&model->arena, Dim, (size_t)bare.rank);
    for (int i = 0; i < bare.rank; i++)
        dims[i] = dim_unknown();
    bare.dims = dims;
    value->declared = arena_copy(&model->arena, &bare, sizeof bare);
    value->source = NULL;
    value->retyped = false;
}

static void update_declarations(Model *model, const Resizer *resizer) {
    ValueList values = {0};
    model_list_values(model, &values);
    for (size_t i = 0; i < values.count; i++) {
        Value *value = values.items[i];
        if (!value->declared || value->constant ||
            (value->is_input && value->graph == model->graph))
            continue;
        if (value->graph->function)
            value->retyped |= resizer != NULL;
        else if (!resizer || !resize_trace(resizer, value)->depends)
            value->retyped |= knows_better(value);
        else if (value->type.has_rank || value->declared->kind != TYPE_TENSOR)
            value->retyped = true;
        else
            forget_sizes(model, value);
    }
    VECTOR_FREE(model->context, &values);
}

static void change_shapes(Reshaping *work) {
    Model *model = work->model;
    for (size_t i = 0; i < work->inputs.count; i++)
        list_resized_axes(work, work->inputs.items[i]);
    if (changes_only_batches(work))
        excuse_invalid_nodes(work, true);
    excuse_invalid_nodes(work, false);
    Resizer *resizer = work->resized.count > 0 ? resize_model(work->ops, work->resized) : NULL;
    require_valid(work);
    update_declarations(model, resizer);
    if (resizer)
        resize_finish(resizer);
    model->was_rewritten = model->has_fixed_dims = true;
    model_settle_names(model);
}

void interface_set_shapes(Ops *ops, const InterfaceEdits *edits) {
    Model *model = ops->model;
    Reshaping work = {ops, model, .wanted.arena = &model->arena,
                      .invalid_before.arena = &model->arena};
    for (size_t i = 0; i < edits->shapes.count; i++) {
        const NamedText *shape = &edits->shapes.items[i];
        ValueList inputs = edits->from.count > 0
                               ? lookup_values(model, AMONG_INPUTS, shape->name)
                               : lookup_or_fail(model, AMONG_INPUTS, shape->name, "shape");
        for (size_t j = 0; j < inputs.count; j++)
            read_shape(&work, inputs.items[j], shape->text);
    }
    if (work.inputs.count == 0)
        return;
    bool is_cut = edits->to.count > 0 && !model->has_training_info;
    ValueList outputs = is_cut ? cut_ahead(model, edits) : (ValueList){0};
    change_shapes(&work);
    if (is_cut)
        graph_set_outputs(model->graph, outputs.items, outputs.count);
}
