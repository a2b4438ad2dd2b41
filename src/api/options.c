/* The table of options. The command's flags, its help and Python's keywords all follow from it.
 * Names of rules, params and values are only stored here, and checked when rwc_apply meets them. */
#include <stdlib.h>

#include "api/select.h"

typedef struct OptionRow {
    size_t offset; /* Of its field in rwc_options. */
    rwc_option_info info;
} OptionRow;

/* clang-format off */
#define OPTION(name_, kind_, field, placeholder_, ...) \
    {offsetof(rwc_options, field), \
     {.name = name_, .kind = RWC_OPTION_##kind_, .placeholder = placeholder_, .help = __VA_ARGS__}}

/* In the order of the help. */
static const OptionRow rows[] = {
    OPTION("only", STRINGS, only, "GLOB", "Runs only these rules, named as NAME or PACK.NAME."),
    OPTION("disable", STRINGS, disable, "GLOB", "Does not run these rules."),
    OPTION("set", KEYED_STRINGS, params, "NAME=VALUE", "Sets a param."),
    OPTION("keep", STRINGS, keep, "GLOB", "Leaves these nodes and values untouched."),
    OPTION("dim", KEYED_NUMBERS, dims, "NAME=SIZE", "Fixes a symbolic dimension of the inputs."),
    OPTION("shape", KEYED_STRINGS, shapes, "NAME=N,3,H,W",
           "Gives an input this shape: numbers, names or ?."),
    OPTION("from", STRINGS, from, "TENSOR", "Makes the tensor an input, and drops what fed it."),
    OPTION("to", STRINGS, to, "TENSOR", "Makes these tensors the only outputs."),
    OPTION("add-output", STRINGS, added_outputs, "TENSOR", "Makes the tensor an output too."),
    OPTION("drop-output", STRINGS, dropped_outputs, "NAME", "Removes an output."),
    OPTION("rename", KEYED_STRINGS, renames, "OLD=NEW", "Renames an input or an output."),
    OPTION("write-shapes", SWITCH, write_shapes, NULL,
           "Stores every inferred type in the result.", .apply_only = true),
    OPTION("same-dims", SWITCH, same_dims, NULL,
           "Promises that input axes with one name have one size."),
    OPTION("allow-rounding", SWITCH, rewrite.allow_rounding, NULL,
           "Lets last bits change even where the model magnifies them."),
    OPTION("opset", NUMBER, opset, "N", "Raises the model's opset first, or lowers it last.", .least = 1),
    OPTION("partial", SWITCH, partial, NULL,
           "Keeps a result that the target or the lower opset can't run.", .apply_only = true),
    OPTION("inline-functions", SWITCH, inline_functions, NULL,
           "Replaces calls of the model's own functions by their bodies first."),
    OPTION("freeze-initializers", SWITCH, freeze_initializers, NULL,
           "Treats overridable initializers as constants."),
    OPTION("fold-limit", NUMBER, rewrite.fold_limit, "BYTES",
           "Limits what one constant fold may add to the file."),
    OPTION("unroll-limit", NUMBER, rewrite.unroll_limit, "NODES",
           "Lets unrolling one loop add that many nodes."),
    OPTION("max-rewrites", NUMBER, rewrite.max_rewrites, "N",
           "Fails when one phase fires more often.", .least = 1),
    OPTION("expect", STRINGS, expect, "NAME=N",
           "Requires N firings or remaining nodes; also >=, <=.", .apply_only = true),
    OPTION("expand", STRINGS, expand, "DOMAIN",
           "Decomposes the domain's operators into standard ones.", .apply_only = true),
    OPTION("functions", STRINGS, functions, "DOMAIN",
           "Defines the domain's operators as model-local functions.", .apply_only = true),
    OPTION("stop-after", NUMBER, rewrite.stop_after, "N",
           "Stops cleanly after N firings, for bisecting.", .apply_only = true),
};
/* clang-format on */

static const rwc_options defaults = {
    .rewrite = {.fold_limit = DEFAULT_FOLD_LIMIT, .stop_after = SIZE_MAX}};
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

const rwc_option_info *rwc_option(size_t index) {
    return index < COUNT_OF(rows) ? &rows[index].info : NULL;
}

/* The arguments of a call that sets an option. */
typedef struct OptionChange {
    rwc_options *options;
    const char *name;
    OptionList *list;
    OptionItem item;
} OptionChange;

static void append_item(void *data) {
    const OptionChange *change = data;
    Arena *arena = &change->options->handle.arena;
    OptionItem item = change->item;
    item.key = item.key ? arena_strdup(arena, item.key) : NULL;
    item.text = item.text ? arena_strdup(arena, item.text) : NULL;
    ARENA_PUSH(arena, change->list, item);
}

static const OptionRow *find_row(Context *context, const char *name) {
    Suggestion suggestion = {.word = bytes_of(name)};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (strcmp(rows[i].info.name, name) == 0)
            return &rows[i];
        suggest(&suggestion, rows[i].info.name);
    }
    fail_unknown(context, "option", &suggestion);
}

static size_t read_number(Context *context, const rwc_option_info *option, const char *text) {
    char *end = NULL;
    unsigned long long number = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || number < option->least || number > PTRDIFF_MAX)
        context_fail(context, STATUS_USAGE, "%s takes a whole number from %zu to %td, not '%s'",
                     option->name, option->least, PTRDIFF_MAX, text);
    return (size_t)number;
}

static void set_by_name(void *data) {
    OptionChange *change = data;
    Context *context = change->options->handle.context;
    const OptionRow *row = find_row(context, change->name);
    rwc_option_kind kind = row->info.kind;
    void *field = (char *)change->options + row->offset;
    const char *text = change->item.text;
    bool keyed = kind == RWC_OPTION_KEYED_STRINGS || kind == RWC_OPTION_KEYED_NUMBERS;
    if (keyed != (change->item.key != NULL))
        context_fail(context, STATUS_USAGE, "%s takes %s key", change->name, keyed ? "a" : "no");
    if (kind == RWC_OPTION_SWITCH) {
        if (strcmp(text, "true") != 0 && strcmp(text, "false") != 0)
            context_fail(context, STATUS_USAGE, "%s is true or false, not '%s'", change->name,
                         text);
        *(bool *)field = strcmp(text, "true") == 0;
    } else if (kind == RWC_OPTION_NUMBER) {
        *(size_t *)field = read_number(context, &row->info, text);
    } else {
        if (kind == RWC_OPTION_KEYED_NUMBERS)
            change->item.number = (int64_t)read_number(context, &row->info, text);
        change->list = field;
        append_item(change);
    }
}

bool rwc_options_set(rwc_options *options, const char *name, const char *key, const char *value,
                     rwc_error **error) {
    OptionChange change = {.options = options, .name = name, .item = {.key = key, .text = value}};
    return handle_try(&options->handle, set_by_name, &change, error);
}

static void add(rwc_options *options, OptionList *list, OptionItem item) {
    handle_fill(&options->handle, append_item, &(OptionChange){options, NULL, list, item});
}

/* The typed functions of rwc.h. A new option needs none. */

#define DEFINE_ADDER(function, field)                              \
    void function(rwc_options *options, const char *text) {        \
        add(options, &options->field, (OptionItem){.text = text}); \
    }
#define DEFINE_SETTER(function, Type, field)          \
    void function(rwc_options *options, Type value) { \
        if (!options->handle.incomplete)              \
            options->field = value;                   \
    }

DEFINE_ADDER(rwc_options_add_only, only)
DEFINE_ADDER(rwc_options_add_disable, disable)
DEFINE_ADDER(rwc_options_add_keep, keep)
DEFINE_ADDER(rwc_options_add_expect, expect)
DEFINE_ADDER(rwc_options_add_expand, expand)
DEFINE_ADDER(rwc_options_add_functions, functions)
DEFINE_SETTER(rwc_options_set_no_rules, bool, no_rules)
DEFINE_SETTER(rwc_options_set_opset, int64_t, opset)
DEFINE_SETTER(rwc_options_set_freeze_initializers, bool, freeze_initializers)
DEFINE_SETTER(rwc_options_set_same_dims, bool, same_dims)
DEFINE_SETTER(rwc_options_set_allow_rounding, bool, rewrite.allow_rounding)
DEFINE_SETTER(rwc_options_set_fold_limit, size_t, rewrite.fold_limit)
DEFINE_SETTER(rwc_options_set_max_rewrites, size_t, rewrite.max_rewrites)
DEFINE_SETTER(rwc_options_set_stop_after, size_t, rewrite.stop_after)
DEFINE_SETTER(rwc_options_set_brief_report, bool, brief_report)

void rwc_options_add_param(rwc_options *options, const char *name, const char *value) {
    add(options, &options->params, (OptionItem){.key = name, .text = value});
}

void rwc_options_add_dim(rwc_options *options, const char *name, int64_t size) {
    add(options, &options->dims, (OptionItem){.key = name, .number = size});
}

void rwc_options_set_trace(rwc_options *options, rwc_trace_callback trace, void *data) {
    if (!options->handle.incomplete) {
        options->trace = trace;
        options->trace_data = data;
    }
}
