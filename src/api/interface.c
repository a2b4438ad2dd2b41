/* From the options about inputs and outputs to src/rewrite/interface. */
#include "api/interface.h"

#include "rewrite/interface/interface.h"
#include "vm/declared.h"

static StringList texts_of(Arena *arena, const OptionList *list) {
    StringList texts = {0};
    for (size_t i = 0; i < list->count; i++)
        ARENA_PUSH(arena, &texts, list->items[i].text);
    return texts;
}

static NamedTextList pairs_of(Arena *arena, const OptionList *list) {
    NamedTextList pairs = {0};
    for (size_t i = 0; i < list->count; i++)
        ARENA_PUSH(arena, &pairs, (NamedText){list->items[i].key, list->items[i].text});
    return pairs;
}

static InterfaceEdits edits_of(InterfaceJob job) {
    Arena *arena = &job.model->arena;
    const rwc_options *options = job.options;
    return (InterfaceEdits){.shapes = pairs_of(arena, &options->shapes),
                            .from = texts_of(arena, &options->from),
                            .to = texts_of(arena, &options->to),
                            .added_outputs = texts_of(arena, &options->added_outputs),
                            .dropped_outputs = texts_of(arena, &options->dropped_outputs)};
}

static Ops *link_to_stage(InterfaceJob job, size_t stage) {
    const RewriteOptions *options = job.stages ? &job.stages[stage] : &(RewriteOptions){0};
    return vm_ops(vm_new(job.rules->stages.items[stage], job.model, options->settings,
                         options->setting_count));
}

static size_t count_known_nodes(const Graph *graph) {
    size_t count = 0;
    FOR_EACH_NODE (node, graph)
        count += node->op != OP_NONE;
    return count;
}

/* The operators of the stage that declares the most of the model's. */
static Ops *link_to_rules(InterfaceJob job) {
    if (!job.rules)
        return ops_without_rules(job.model);
    size_t best = 0;
    size_t most = 0;
    for (size_t i = 0; job.rules->stages.count > 1 && i < job.rules->stages.count; i++) {
        link_to_stage(job, i);
        size_t count = count_known_nodes(job.model->graph);
        best = count > most ? i : best;
        most = count > most ? count : most;
    }
    return link_to_stage(job, best);
}

static bool has_cuts(const rwc_options *options) {
    return options->from.count > 0 || options->to.count > 0 || options->added_outputs.count > 0 ||
           options->dropped_outputs.count > 0;
}

bool interface_is_edited(const rwc_options *options) {
    return options->shapes.count > 0 || has_cuts(options) || options->renames.count > 0;
}

void interface_apply_sizes(InterfaceJob job) {
    const OptionList *dims = &job.options->dims;
    if (job.options->shapes.count > 0) {
        InterfaceEdits edits = edits_of(job);
        interface_set_shapes(link_to_rules(job), &edits);
    }
    for (size_t i = 0; i < dims->count; i++)
        prepare_dim(job.model, dims->items[i].key, dims->items[i].number);
}

void interface_apply_cuts(InterfaceJob job) {
    if (has_cuts(job.options)) {
        InterfaceEdits edits = edits_of(job);
        interface_cut(link_to_rules(job), &edits);
    }
}

void interface_apply_names(InterfaceJob job) {
    NamedTextList renames = pairs_of(&job.model->arena, &job.options->renames);
    interface_rename(job.model, &renames);
}

void interface_apply(InterfaceJob job) {
    interface_apply_sizes(job);
    interface_apply_cuts(job);
    interface_apply_names(job);
}

void interface_finish(InterfaceJob job) {
    if (job.options->write_shapes)
        interface_store_types(link_to_rules(job));
}
