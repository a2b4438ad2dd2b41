/* The functions of the public headers, include/rwc/rwc.h and tools.h. The library ends here.
 *
 * Start at apply.c. rules.c compiles packs, options.c has one row for each option, and tools.c is
 * the door to src/tools. This header has what lies behind the handles. Each one lives in a context
 * of its own, so freeing that context frees the handle. */
#ifndef RWC_API_API_H
#define RWC_API_API_H

#include <stdatomic.h>

#include "onnx/onnx.h"
#include "rewrite/rewrite.h"
#include "rwc/lsp.h"
#include "rwc/tools.h"

/* The first member of every handle. */
typedef struct Handle {
    Context *context;
    Arena arena;
    Allocator allocator; /* For the handles that are made from this one. May be all zeroes. */
    /* A call that can't report an error ran out of memory. If that was the constructor, the handle
     * is a shared constant with no context. Nothing writes to an incomplete handle. */
    bool incomplete;
} Handle;

struct rwc_rules {
    Handle handle;
    atomic_size_t references; /* Models and errors hold some, since they point into it. */
    VECTOR(const RuleSet *) stages;
    VECTOR(rwc_diagnostic) diagnostics;
    StringList files;  /* The real paths of those that were read. */
    bool has_tests;    /* They were compiled with lint. */
    bool has_syntax;   /* No stage came from an image. */
    const Decl *query; /* From compile_with_query. */
};

struct rwc_model {
    Handle handle;
    Model *model;
    uint64_t size;
    const char *data_file; /* Of the latest rwc_model_write_file. */
    WriteOptions writing;  /* Its list of spared files is in the handle's arena. */
    Bytes written;         /* By rwc_model_write_memory. */
    bool rewritten;
    bool spoiled; /* An apply failed, perhaps in the middle of an edit. */
};

/* An item of an option that is a list. */
typedef struct OptionItem {
    const char *key; /* Only in a keyed list. */
    const char *text;
    int64_t number; /* In a list of numbers, where `text` may be NULL. */
} OptionItem;

typedef VECTOR(OptionItem) OptionList;

/* A field that is set by name has a row in options.c, and is a bool, a size_t or an OptionList. */
struct rwc_options {
    Handle handle;
    RewriteOptions rewrite; /* What all stages have in common. */
    OptionList only;
    OptionList disable;
    OptionList params;
    OptionList keep;
    OptionList expect;
    OptionList dims;
    OptionList shapes;
    OptionList from;
    OptionList to;
    OptionList added_outputs;
    OptionList dropped_outputs;
    OptionList renames;
    OptionList expand;
    OptionList functions;
    size_t opset;
    bool partial;
    bool no_rules;
    bool freeze_initializers;
    bool inline_functions;
    bool same_dims;
    bool write_shapes;
    bool brief_report;
    /* May be NULL. Lets a tool change what each stage runs, before the first. Gets `trace_data`. */
    void (*plan_stages)(void *data, RewriteOptions *stages);
    rwc_trace_callback trace;
    void *trace_data;
};

/* A zeroed handle of `size` bytes, or NULL when out of memory. `allocator` may be NULL. */
void *handle_new(const Allocator *allocator, size_t size);
/* Runs `body` in the handle's context, and stores any failure in `error`, which may be NULL. A
 * handle that is NULL or incomplete fails as out of memory. */
bool handle_try(const Handle *handle, void (*body)(void *data), void *data, rwc_error **error);
/* Stores the failure, if `status` is one, that the handle's context had last. */
bool handle_conclude(const Handle *handle, Status status, rwc_error **error);
/* Like handle_try, for a call that can't report an error: a failure marks the handle incomplete. */
void handle_fill(Handle *handle, void (*body)(void *data), void *data);
void handle_free(Handle *handle);

/* rwc_compile, with a pack of `declarations` and a query added to the last stage. Either may have
 * no data. */
rwc_rules *compile_with_query(const rwc_sources *sources, Bytes declarations, Bytes query,
                              rwc_error **error);
/* The shipped pack `lower` as a stage, which lives in that context. */
const RuleSet *rules_load_lowerings(Context *context);
/* Gives an error the diagnostics of rules that failed to compile, and the caller's reference. */
void error_adopt_rules(rwc_error **error, rwc_rules *rules);
/* Keeps the rules alive until the context is freed. */
void rules_retain(const rwc_rules *rules, Context *context);
/* The defaults for NULL. Fails in `context` when the options are incomplete. */
const rwc_options *options_or_defaults(Context *context, const rwc_options *options);
/* context_try in the model's context, for a body that uses the model. It fails if the model is
 * spoiled, and names the cause if the model's files were changed, before or meanwhile. */
Status model_try(rwc_model *model, void (*body)(void *data), void *data);
/* Fails in an rwc_model's context if it is spoiled, or its files were changed. */
void model_require_sound(void *data);
/* Keeps every later write of the model off a file. Fails in the model's context. */
void model_spare(rwc_model *model, const char *path, const char *role);

/* The public constructors, with another allocator. Rules, reports and errors use that of the handle
 * that they are made from. */
rwc_sources *sources_new_with(const Allocator *allocator);
rwc_options *options_new_with(const Allocator *allocator);
/* Reads the file when `text` has no data. */
rwc_formatted *format_with(const Allocator *allocator, const char *path, Bytes text, bool replace,
                           rwc_error **error);
rwc_lsp *lsp_new_with(const Allocator *allocator, const char *search_path, const char *cache_folder,
                      rwc_error **error);
/* Reads `bytes` when `path` is NULL. */
rwc_model *model_read_with(const Allocator *allocator, const char *path, Bytes bytes,
                           const char *folder, rwc_error **error);

#endif
