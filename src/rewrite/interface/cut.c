/* --from, --to, --add-output, --drop-output and --rename. */
#include "rewrite/interface/boundary.h"

#include "graph/devices.h"
#include "graph/edit.h"
#include "graph/names.h"
#include "ops/infer/infer.h"

static _Noreturn void refuse(const Value *value, const char *flag, const char *problem) {
    Model *model = value->graph->model;
    context_fail(model->context, STATUS_USAGE, "--%s: '%s' %s", flag,
                 arena_printable(&model->arena, value->name), problem);
}

/* A stored shape may be stale, so it serves only where inference has none. */
static Type best_type(const Value *value) {
    const Type *stored = value->retyped ? NULL : value->declared;
    bool use_stored =
        !boundary_type_is_complete(&value->type) && stored && boundary_type_is_complete(stored);
    return use_stored ? *stored : value->type;
}

/* Such a model is already beyond what onnx.checker accepts, though runtimes load it. */
static bool has_input_without_rank(const Graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Type *declared = graph->inputs.items[i]->declared;
        if (declared && declared->kind == TYPE_TENSOR && !declared->has_rank)
            return true;
    }
    return false;
}

static void require_type(const Value *value, const Type *type, const char *flag) {
    if (type->kind == TYPE_OTHER)
        refuse(value, flag, "is not a tensor or a sequence of tensors");
    if (type_innermost_dtype(type) == DTYPE_UNKNOWN)
        refuse(value, flag,
               "has an unknown type, and a model must declare that of each input and output\n"
               "  help: load a pack that declares the operators before it, with -r PACK");
    if (boundary_type_is_complete(type) || has_input_without_rank(value->graph))
        return;
    refuse(value, flag,
           names_equal(flag, "from")
               ? "has an unknown rank, and a model must declare that of each input\n"
                 "  help: give its shape too, with --shape NAME=N,3,H,W"
               : "has an unknown rank, and a model must declare that of each output\n"
                 "  help: fix the inputs' sizes with --dim, or load a pack that declares the "
                 "operators before it");
}

static Type type_as_input(Model *model, const Value *value, const NamedTextList *shapes) {
    Type type = best_type(value);
    for (size_t i = 0; i < shapes->count; i++) {
        const NamedText *shape = &shapes->items[i];
        if (glob_matches(bytes_of(shape->name), bytes_of(value->name)) && type.dtype)
            type = *shapes_read(model, value, &type, shape->text);
    }
    require_type(value, &type, "from");
    return type;
}

/* The value stays, with its uses, and its producer gets another in its place. */
static void make_input(Model *model, Value *value, const Type *type, ValueList *unread) {
    Node *producer = value->producer;
    if (producer) {
        Value *stub = value_new(model->graph, NULL);
        devices_rebind(producer, value, stub);
        node_set_output(producer, value->index, stub);
        VECTOR_PUSH(model->context, unread, stub);
    }
    tensor_release(model->context, value->constant);
    tensor_release(model->context, value->initial);
    value->constant = value->initial = NULL;
    value->producer = NULL;
    value->source = NULL;
    value->retyped = false;
    value->is_input = true;
    value->declared = boundary_type(model, type, value);
    ARENA_PUSH(&model->arena, &model->graph->inputs, value);
}

static void unlist_emptied_initializers(Graph *graph) {
    size_t count = 0;
    for (size_t i = 0; i < graph->initializers.count; i++) {
        Value *value = graph->initializers.items[i];
        if (value->constant || value->initial)
            graph->initializers.items[count++] = value;
    }
    graph->initializers.count = count;
}

/* The values that the globs give, each once, in the model's arena. */
static ValueList choose(Model *model, Among among, const StringList *globs, const char *flag) {
    ValueList chosen = {0};
    Map listed = {0};
    for (size_t i = 0; i < globs->count; i++) {
        ValueList found = lookup_or_fail(model, among, globs->items[i], flag);
        for (size_t j = 0; j < found.count; j++) {
            if (!map_get(&listed, found.items[j]))
                ARENA_PUSH(&model->arena, &chosen, found.items[j]);
            map_put(model->context, &listed, found.items[j], found.items[j]);
        }
    }
    map_free(model->context, &listed);
    return chosen;
}

/* The shapes that interface_set_shapes has left, since no input had their names. */
static NamedTextList list_later_shapes(Model *model, const NamedTextList *shapes) {
    NamedTextList later = {0};
    for (size_t i = 0; i < shapes->count; i++)
        if (lookup_values(model, AMONG_INPUTS, shapes->items[i].name).count == 0)
            ARENA_PUSH(&model->arena, &later, shapes->items[i]);
    return later;
}

static void cut_from(Model *model, const InterfaceEdits *edits) {
    NamedTextList shapes = list_later_shapes(model, &edits->shapes);
    ValueList chosen = choose(model, AMONG_TENSORS, &edits->from, "from");
    ValueList unread = {0};
    for (size_t i = 0; i < chosen.count; i++) {
        Value *value = chosen.items[i];
        if (value->is_input)
            continue;
        Type type = best_type(value);
        if (!boundary_type_is_complete(&type))
            type = type_as_input(model, value, &shapes);
        make_input(model, value, &type, &unread);
    }
    unlist_emptied_initializers(model->graph);
    boundary_remove_unread(model, &unread);
    boundary_close_gaps(model);
}

static void declare_output(Model *model, Value *value, const char *flag) {
    if (value->output_count > 0 || value->is_input)
        return;
    Type type = best_type(value);
    require_type(value, &type, flag);
    value->declared = boundary_type(model, &type, NULL);
    value->source = NULL;
    value->retyped = false;
}

void interface_keep_only(Model *model, const ValueList *outputs) {
    graph_set_outputs(model->graph, outputs->items, outputs->count);
    ValueList values = {0};
    graph_list_values(model->graph, &values);
    boundary_remove_unread(model, &values);
}

ValueList cut_ahead(Model *model, const InterfaceEdits *edits) {
    ValueList named[] = {choose(model, AMONG_TENSORS, &edits->from, "from"),
                         choose(model, AMONG_TENSORS, &edits->to, "to"),
                         choose(model, AMONG_TENSORS, &edits->added_outputs, "add-output")};
    for (size_t i = 1; i < COUNT_OF(named); i++)
        for (size_t j = 0; j < named[i].count; j++)
            ARENA_PUSH(&model->arena, &named[0], named[i].items[j]);
    ValueList left = {0};
    for (size_t i = 0; i < named[0].count; i++)
        if (named[0].items[i]->output_count > 0)
            ARENA_PUSH(&model->arena, &left, named[0].items[i]);
    interface_keep_only(model, &named[0]);
    return left;
}

static void cut_to(Model *model, const StringList *globs) {
    ValueList chosen = choose(model, AMONG_TENSORS, globs, "to");
    for (size_t i = 0; i < chosen.count; i++)
        declare_output(model, chosen.items[i], "to");
    graph_set_outputs(model->graph, chosen.items, chosen.count);
}

static void add_outputs(Model *model, const StringList *globs) {
    ValueList chosen = choose(model, AMONG_TENSORS, globs, "add-output");
    ValueList outputs = {0};
    node_list_reads(model->graph->results, &outputs);
    for (size_t i = 0; i < chosen.count; i++) {
        declare_output(model, chosen.items[i], "add-output");
        if (chosen.items[i]->output_count == 0)
            VECTOR_PUSH(model->context, &outputs, chosen.items[i]);
    }
    graph_set_outputs(model->graph, outputs.items, outputs.count);
    VECTOR_FREE(model->context, &outputs);
}

static void drop_outputs(Model *model, const StringList *globs, ValueList *unread) {
    ValueList chosen = choose(model, AMONG_OUTPUTS, globs, "drop-output");
    Map dropped = {.arena = &model->arena};
    for (size_t i = 0; i < chosen.count; i++) {
        map_put(model->context, &dropped, chosen.items[i], chosen.items[i]);
        VECTOR_PUSH(model->context, unread, chosen.items[i]);
    }
    ValueList outputs = {0};
    const Node *results = model->graph->results;
    for (size_t i = 0; i < results->input_count; i++)
        if (!map_get(&dropped, node_input(results, i)))
            ARENA_PUSH(&model->arena, &outputs, node_input(results, i));
    if (outputs.count == 0)
        context_fail(model->context, STATUS_USAGE,
                     "--drop-output leaves the model with no output; add one with --add-output");
    graph_set_outputs(model->graph, outputs.items, outputs.count);
}

/* What is unread after a cut goes. Without one, an input that was unread before stays. */
static ValueList list_inputs_at_stake(Model *model, bool is_cut) {
    ValueList inputs = {0};
    for (size_t i = 0; i < model->graph->inputs.count; i++)
        if (is_cut || model->graph->inputs.items[i]->uses)
            ARENA_PUSH(&model->arena, &inputs, model->graph->inputs.items[i]);
    return inputs;
}

static void require_no_training(Model *model) {
    if (model->has_training_info)
        context_fail(model->context, STATUS_USAGE,
                     "the model's training info reads its values by name, so its inputs and "
                     "outputs can't be cut or renamed");
}

void interface_cut(Ops *ops, const InterfaceEdits *edits) {
    Model *model = ops->model;
    bool is_cut = edits->from.count > 0 || edits->to.count > 0;
    if (!is_cut && edits->added_outputs.count == 0 && edits->dropped_outputs.count == 0)
        return;
    if (is_cut || edits->dropped_outputs.count > 0)
        require_no_training(model);
    infer_model(ops);
    if (edits->from.count > 0) {
        NamedTextList later = list_later_shapes(model, &edits->shapes);
        cut_from(model, edits);
        model_settle_names(model);
        interface_set_shapes(ops, &(InterfaceEdits){.shapes = later});
        infer_model(ops);
    }
    ValueList inputs = list_inputs_at_stake(model, is_cut);
    ValueList unread = {0};
    if (edits->to.count > 0) {
        cut_to(model, &edits->to);
        graph_list_values(model->graph, &unread);
    }
    add_outputs(model, &edits->added_outputs);
    if (edits->dropped_outputs.count > 0)
        drop_outputs(model, &edits->dropped_outputs, &unread);
    boundary_remove_unread(model, &unread);
    for (size_t i = 0; i < inputs.count; i++)
        if (!inputs.items[i]->uses)
            value_remove(inputs.items[i]);
    boundary_close_gaps(model);
    model->was_rewritten = true;
    model_settle_names(model);
}

static bool is_annotated(const Value *value) {
    return value->pinned && !value->kept && !(value->producer && value->producer->kept);
}

static Value *find_renamed(Model *model, const NamedText *rename) {
    ValueList found = lookup_or_fail(model, AMONG_ENDS, rename->name, "rename");
    if (found.count > 1)
        context_fail(model->context, STATUS_USAGE,
                     "--rename: '%s' matches %zu inputs and outputs, which can't all have one name",
                     arena_printable(&model->arena, rename->name), found.count);
    if (!*rename->text)
        refuse(found.items[0], "rename", "needs a new name after the '='");
    if (is_annotated(found.items[0]))
        refuse(found.items[0], "rename",
               "is named in an annotation, which would no longer find it");
    return found.items[0];
}

static void require_own_name(Model *model, const Value *renamed) {
    ValueList values = {0};
    graph_list_values(model->graph, &values);
    for (size_t i = 0; i < values.count; i++) {
        const Value *other = values.items[i];
        if (other != renamed && (other->is_input || value_is_named(other)) &&
            names_equal(other->name, renamed->name))
            refuse(other, "rename",
                   other->is_input || other->output_count > 0
                       ? "would name two inputs or outputs"
                       : "is the name of a tensor that must keep it");
    }
    VECTOR_FREE(model->context, &values);
}

/* All are looked up first, so that two names can be swapped. */
void interface_rename(Model *model, const NamedTextList *renames) {
    if (renames->count == 0)
        return;
    require_no_training(model);
    Value **values = NEW_ARRAY(&model->arena, Value *, renames->count);
    for (size_t i = 0; i < renames->count; i++) {
        values[i] = find_renamed(model, &renames->items[i]);
        for (size_t j = 0; j < i; j++)
            if (values[j] == values[i])
                refuse(values[i], "rename", "is renamed twice");
    }
    for (size_t i = 0; i < renames->count; i++)
        values[i]->name = arena_strdup(&model->arena, renames->items[i].text);
    for (size_t i = 0; i < renames->count; i++)
        require_own_name(model, values[i]);
    model_settle_names(model);
}
