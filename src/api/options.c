/* Options. They are only stored here, and checked when they meet rules and a model. */
#include "api/handles.h"

static const rwc_options defaults = {.fold_limit = DEFAULT_FOLD_LIMIT, .stop_after = SIZE_MAX};
/* NULL would pass for the defaults, and drop what the caller chose. */
static const rwc_options unallocated = {.handle.incomplete = true};

rwc_options *options_new_with(const Allocator *allocator) {
    rwc_options *options = handle_new(allocator, sizeof *options);
    if (!options)
        return (rwc_options *)&unallocated;
    Handle handle = options->handle;
    *options = defaults;
    options->handle = handle;
    return options;
}

rwc_options *rwc_options_new(void) {
    return options_new_with(NULL);
}

void rwc_options_free(rwc_options *options) {
    handle_free((Handle *)options);
}

const rwc_options *options_or_defaults(Context *context, const rwc_options *options) {
    if (options && options->handle.incomplete)
        context_out_of_memory(context);
    return options ? options : &defaults;
}

typedef struct Addition {
    rwc_options *options;
    ChoiceKind kind;
    Choice choice;
} Addition;

static void store_choice(void *data) {
    const Addition *addition = data;
    Arena *arena = &addition->options->handle.arena;
    Choice choice = addition->choice;
    choice.name = arena_strdup(arena, choice.name);
    if (choice.value)
        choice.value = arena_strdup(arena, choice.value);
    ARENA_PUSH(arena, &addition->options->choices[addition->kind], choice);
}

static void add(rwc_options *options, ChoiceKind kind, Choice choice) {
    handle_fill((Handle *)options, store_choice, &(Addition){options, kind, choice});
}

void rwc_options_add_only(rwc_options *options, const char *glob) {
    add(options, CHOICE_ONLY, (Choice){.name = glob});
}

void rwc_options_add_disable(rwc_options *options, const char *glob) {
    add(options, CHOICE_DISABLE, (Choice){.name = glob});
}

void rwc_options_add_param(rwc_options *options, const char *name, const char *value) {
    add(options, CHOICE_PARAM, (Choice){.name = name, .value = value});
}

void rwc_options_add_keep(rwc_options *options, const char *glob) {
    add(options, CHOICE_KEEP, (Choice){.name = glob});
}

void rwc_options_add_expect(rwc_options *options, const char *expectation) {
    add(options, CHOICE_EXPECT, (Choice){.name = expectation});
}

void rwc_options_add_dim(rwc_options *options, const char *name, int64_t size) {
    add(options, CHOICE_DIM, (Choice){.name = name, .size = size});
}

void rwc_options_add_expand(rwc_options *options, const char *domain) {
    add(options, CHOICE_EXPAND, (Choice){.name = domain});
}

void rwc_options_add_functions(rwc_options *options, const char *domain) {
    add(options, CHOICE_FUNCTIONS, (Choice){.name = domain});
}

void rwc_options_set_opset(rwc_options *options, int64_t opset) {
    if (!options->handle.incomplete)
        options->opset = opset;
}

void rwc_options_set_freeze_initializers(rwc_options *options, bool freeze) {
    if (!options->handle.incomplete)
        options->freeze_initializers = freeze;
}

void rwc_options_set_same_dims(rwc_options *options, bool same) {
    if (!options->handle.incomplete)
        options->same_dims = same;
}

void rwc_options_set_allow_rounding(rwc_options *options, bool allow) {
    if (!options->handle.incomplete)
        options->allow_rounding = allow;
}

void rwc_options_set_fold_limit(rwc_options *options, size_t bytes) {
    if (!options->handle.incomplete)
        options->fold_limit = bytes;
}

void rwc_options_set_max_rewrites(rwc_options *options, size_t count) {
    if (!options->handle.incomplete)
        options->max_rewrites = count;
}

void rwc_options_set_stop_after(rwc_options *options, size_t count) {
    if (!options->handle.incomplete)
        options->stop_after = count;
}

void rwc_options_set_brief_report(rwc_options *options, bool brief) {
    if (!options->handle.incomplete)
        options->brief_report = brief;
}

void rwc_options_set_trace(rwc_options *options, rwc_trace_callback trace, void *data) {
    if (!options->handle.incomplete) {
        options->trace = trace;
        options->trace_data = data;
    }
}
