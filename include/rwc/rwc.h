/* rwc: rewrites ONNX models by rules. This header compiles and applies rules, and tools.h has
 * the tools that test, verify and inspect them.
 *
 *     rwc_error *error = NULL;
 *     rwc_sources *sources = rwc_sources_new();
 *     rwc_sources_add(sources, "default");
 *     rwc_rules *rules = rwc_compile(sources, &error);
 *     rwc_model *model = rules ? rwc_model_read_file("in.onnx", &error) : NULL;
 *     rwc_report *report = model ? rwc_apply(rules, model, NULL, &error) : NULL;
 *     if (!report || !rwc_model_write_file(model, "out.onnx", NULL, &error))
 *         fprintf(stderr, "%s\n", rwc_error_message(error));
 *
 * Link with `pkg-config --cflags --libs rwc`, or with rwc::rwc from CMake's find_package(rwc).
 *
 * Ownership. Release each handle with its own `_free`, which accepts NULL, in any order. A `const`
 * pointer that a handle gives out lives as long as that handle. Arguments are copied unless the
 * function says otherwise, and are never NULL unless it says so.
 *
 * Errors. A function that takes `rwc_error **error` returns NULL or false when it fails, and then
 * stores an error for the caller to free. It stores nothing on success, and `error` may be NULL.
 * Making and filling in sources and options needs no checks: if memory runs out there, the call
 * that uses the handle fails instead. The library never prints or exits, and nothing in this
 * header reads the environment.
 *
 * Threads. Any number of threads may use a handle through `const` pointers, so one rwc_rules can
 * rewrite many models at once. Any other use must be exclusive.
 *
 * Signals. While a call reads, rewrites or writes a model, the library handles SIGBUS, so that a
 * mapped file which shrinks gives an error. It passes any other SIGBUS to the handler that was set,
 * and puts that one back when it returns.
 *
 * Growth. The structs here are made only by the library, and later versions may add fields at
 * their ends. Enums may gain values. Names from a model are bytes, and may not be valid UTF-8. */
#ifndef RWC_RWC_H
#define RWC_RWC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The version of this header. */
#define RWC_VERSION_MAJOR 0
#define RWC_VERSION_MINOR 2
#define RWC_VERSION_PATCH 0

#if defined(__GNUC__) && !defined(_WIN32)
#define RWC_API __attribute__((visibility("default")))
#else
#define RWC_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rwc_error rwc_error;
typedef struct rwc_sources rwc_sources;
typedef struct rwc_rules rwc_rules;
typedef struct rwc_model rwc_model;
typedef struct rwc_options rwc_options;
typedef struct rwc_report rwc_report;

/* The version of the library that is running, such as "1.2.3". */
RWC_API const char *rwc_version(void);

/* ---- Errors and diagnostics ---- */

typedef enum rwc_status {
    RWC_OK = 0,
    RWC_ERROR_RULES = 1, /* An error in the rules, an unmet expectation, or an illegal result. */
    RWC_ERROR_USAGE = 2, /* A wrong argument or option. */
    RWC_ERROR_FILE = 3,  /* A file can't be read or written, or is not a valid model. */
    RWC_ERROR_MEMORY = 4,
} rwc_status;

typedef enum rwc_severity {
    RWC_SEVERITY_ERROR = 0,
    RWC_SEVERITY_WARNING = 1,
    RWC_SEVERITY_NOTE = 2, /* Adds to the diagnostic before it. */
} rwc_severity;

/* A message about a rule file. */
typedef struct rwc_diagnostic {
    rwc_severity severity;
    const char *file; /* NULL, with a place of zeroes, when it is about no file. */
    /* From 1, with columns in characters. The end is the first character that is not meant. */
    uint32_t line;
    uint32_t column;
    uint32_t end_line;
    uint32_t end_column;
    const char *message;
    const char *help;       /* What to do about it, or NULL. */
    const char *text;       /* All of it, with the source line and a caret, ending in a newline. */
    const char *color_text; /* The same, with a terminal's escape codes. */
} rwc_diagnostic;

RWC_API rwc_status rwc_error_status(const rwc_error *error);
/* For people, with no last newline. After rwc_compile, it holds the text of every diagnostic. */
RWC_API const char *rwc_error_message(const rwc_error *error);
/* The errors and warnings of a failed rwc_compile, in order; NULL past the last. */
RWC_API const rwc_diagnostic *rwc_error_diagnostic(const rwc_error *error, size_t index);
RWC_API void rwc_error_free(rwc_error *error);

/* ---- Rules ---- */

/* An empty list of packs to compile. Never NULL. */
RWC_API rwc_sources *rwc_sources_new(void);
/* A path to a `.rw` file or a folder; or a name, looked for on the search path and then among the
 * packs that the library holds, such as "default". */
RWC_API void rwc_sources_add(rwc_sources *sources, const char *pack);
/* A pack given as `size` bytes of text. `name` stands for its file in messages. */
RWC_API void rwc_sources_add_text(rwc_sources *sources, const char *name, const char *text,
                                  size_t size);
/* Names the pack that declares what the model has to run on, as `--target` does. No stage then
 * makes a legal node illegal. The last one also gets that pack's rules and the pack "lower", and
 * "default" if no pack was added. */
RWC_API void rwc_sources_set_target(rwc_sources *sources, const char *pack);
/* The same for a pack that is given as text. */
RWC_API void rwc_sources_set_target_text(rwc_sources *sources, const char *name, const char *text,
                                         size_t size);
/* Starts a new stage: packs added from now on run after the earlier ones have finished. */
RWC_API void rwc_sources_then(rwc_sources *sources);
/* Folders between colons (semicolons on Windows), or NULL for none, which is the default. */
RWC_API void rwc_sources_set_search_path(rwc_sources *sources, const char *folders);
/* Whether to also check `test` blocks and look for what deserves a warning. Off by default. */
RWC_API void rwc_sources_set_lint(rwc_sources *sources, bool lint);
RWC_API void rwc_sources_free(rwc_sources *sources);

/* Reads and compiles the packs. Each stage needs at least one, or the only stage a target. */
RWC_API rwc_rules *rwc_compile(const rwc_sources *sources, rwc_error **error);
/* The warnings, in order; NULL past the last. */
RWC_API const rwc_diagnostic *rwc_rules_diagnostic(const rwc_rules *rules, size_t index);
RWC_API void rwc_rules_free(rwc_rules *rules);

/* ---- Options ----
 *
 * Each is the flag of `rwc apply` that has its name. A glob's `*` is any run of characters, and its
 * `?` any one. Rules and params are named as `name` or `pack.name`. A name or glob that matches
 * nothing makes rwc_apply fail. */

/* The defaults. Never NULL. */
RWC_API rwc_options *rwc_options_new(void);
RWC_API void rwc_options_free(rwc_options *options);

/* What an option holds. The last three are lists, to which each rwc_options_set adds an item. */
typedef enum rwc_option_kind {
    RWC_OPTION_SWITCH = 0,        /* "true" or "false". */
    RWC_OPTION_NUMBER = 1,        /* A whole number, in decimal. */
    RWC_OPTION_STRINGS = 2,       /* Such as globs. */
    RWC_OPTION_KEYED_STRINGS = 3, /* Each has a key, as in the flag's NAME=VALUE. */
    RWC_OPTION_KEYED_NUMBERS = 4,
} rwc_option_kind;

typedef struct rwc_option_info {
    const char *name; /* The flag without its dashes, such as "fold-limit". */
    rwc_option_kind kind;
    const char *placeholder; /* What the help calls the value. NULL for a switch. */
    const char *help;        /* One sentence. */
    size_t least;            /* The smallest number that it takes. */
    bool apply_only;         /* It has no bearing on where a rule fires, so `explain` lacks it. */
} rwc_option_info;

/* The options that rwc_options_set takes; NULL past the last. They live as long as the library. */
RWC_API const rwc_option_info *rwc_option(size_t index);
/* Sets an option by name, as in ("opset", NULL, "18") or ("dim", "batch", "1"). `key` is NULL
 * unless the kind is keyed. An unknown name or a malformed value is RWC_ERROR_USAGE, and changes
 * nothing. */
RWC_API bool rwc_options_set(rwc_options *options, const char *name, const char *key,
                             const char *value, rwc_error **error);

/* The functions below take typed values, and leave all checks to rwc_apply. Those named `add` may
 * be called many times. `param` is the option "set". */

/* Runs only the rules that match one of these globs. */
RWC_API void rwc_options_add_only(rwc_options *options, const char *glob);
/* Does not run these rules, even if rwc_options_add_only names them. */
RWC_API void rwc_options_add_disable(rwc_options *options, const char *glob);
/* Overrides a `param`. The value is spelled as in a rule file; a string needs no quotes. */
RWC_API void rwc_options_add_param(rwc_options *options, const char *name, const char *value);
/* Leaves alone the nodes and values whose names match. */
RWC_API void rwc_options_add_keep(rwc_options *options, const char *glob);
/* Fails unless `NAME=N`, `NAME>=N` or `NAME<=N` holds at the end. NAME is a glob of rules, for
 * their firings; or else `Op` or `domain::Op`, for the nodes that remain. */
RWC_API void rwc_options_add_expect(rwc_options *options, const char *expectation);
/* Fixes a symbolic dimension of the graph inputs. */
RWC_API void rwc_options_add_dim(rwc_options *options, const char *name, int64_t size);
/* After the rules have run, replaces a domain's declared operators by their `means`. */
RWC_API void rwc_options_add_expand(rwc_options *options, const char *domain);
/* The same, but keeps the nodes and adds each `means` as a model-local function. */
RWC_API void rwc_options_add_functions(rwc_options *options, const char *domain);

/* Runs no rule, for a caller whose list of rules to run is empty. This one is no flag. */
RWC_API void rwc_options_set_no_rules(rwc_options *options, bool none);
/* Raises the model's opset first, or lowers it last. 0, the default, leaves it. */
RWC_API void rwc_options_set_opset(rwc_options *options, int64_t opset);
/* Treats the initializers that callers may override as constants. */
RWC_API void rwc_options_set_freeze_initializers(rwc_options *options, bool freeze);
/* Promises that input axes with the same name always have the same size. */
RWC_API void rwc_options_set_same_dims(rwc_options *options, bool same);
/* Lets last bits change even where the model magnifies them, as ahead of a Floor. */
RWC_API void rwc_options_set_allow_rounding(rwc_options *options, bool allow);
/* How many bytes one constant fold may add to the model. The default is 65536. */
RWC_API void rwc_options_set_fold_limit(rwc_options *options, size_t bytes);
/* Fails when one phase fires more often. 0, the default, is a multiple of the node count. */
RWC_API void rwc_options_set_max_rewrites(rwc_options *options, size_t count);
/* Stops without an error after that many firings. The default is SIZE_MAX. */
RWC_API void rwc_options_set_stop_after(rwc_options *options, size_t count);
/* Saves time and memory: the report lists no firings and does not measure the result's size. */
RWC_API void rwc_options_set_brief_report(rwc_options *options, bool brief);

typedef struct rwc_node {
    const char *name;   /* May be empty. */
    const char *domain; /* Empty for standard ONNX. */
    const char *op_type;
} rwc_node;

/* A value, and the one that took its place. Either is NULL if it never had a name. */
typedef struct rwc_renaming {
    const char *from;
    const char *to;
} rwc_renaming;

/* One rewrite. */
typedef struct rwc_firing {
    const char *pack;
    const char *rule;
    const rwc_node *const *matched;
    size_t matched_count;
    const rwc_node *const *built;
    size_t built_count;
    const rwc_renaming *const *replaced;
    size_t replaced_count;
} rwc_firing;

/* Called after each firing, on rwc_apply's thread. The firing lives only during the call, and new
 * nodes and values may have no names yet. It must return, and must not use the model. */
typedef void (*rwc_trace_callback)(void *data, const rwc_firing *firing);
/* `trace` may be NULL. `data` is borrowed. */
RWC_API void rwc_options_set_trace(rwc_options *options, rwc_trace_callback trace, void *data);

/* ---- Models ---- */

/* "-" is standard input. Weights stay in the files, which may be replaced or removed while the
 * model lives. If one is changed in place, each later call that uses the model fails. */
RWC_API rwc_model *rwc_model_read_file(const char *path, rwc_error **error);
/* Borrows the bytes until the model is freed. External data is looked for in `folder`, and is
 * refused when that is NULL. */
RWC_API rwc_model *rwc_model_read_memory(const void *data, size_t size, const char *folder,
                                         rwc_error **error);
/* Writes the file whole or not at all, so `path` may name the input. "-" is standard output.
 * Large tensors go in a file named `external_data`, beside the model. When that is NULL they stay
 * inline, unless the input had external data or the result passes 2 GB.
 *
 * No other model in the folder loses its data: the data file takes a numbered name instead. A
 * `path` that holds a model's data, or rules that were applied to this one, is RWC_ERROR_USAGE. So
 * is one whose extension promises text, such as ".json". */
RWC_API bool rwc_model_write_file(rwc_model *model, const char *path, const char *external_data,
                                  rwc_error **error);
/* The name of the data file that the last rwc_model_write_file made beside the model, or NULL. */
RWC_API const char *rwc_model_data_file(const rwc_model *model);
/* The bytes of a model file with every tensor inline, which must fit in 2 GB. The model owns them:
 * they live until the next such call, or until it is freed. */
RWC_API const void *rwc_model_write_memory(rwc_model *model, size_t *size, rwc_error **error);
/* How many bytes were last read or written, external data included. */
RWC_API uint64_t rwc_model_size(const rwc_model *model);
RWC_API void rwc_model_free(rwc_model *model);

/* ---- Rewriting ---- */

/* Rewrites the model in place. `options` may be NULL, for the defaults. After a failure the model
 * can only be freed: it refuses to be written or rewritten. */
RWC_API rwc_report *rwc_apply(const rwc_rules *rules, rwc_model *model, const rwc_options *options,
                              rwc_error **error);
/* Lists what the rules' target can't run of the model, in a report with no firings. An illegal node
 * is no error here. No rule runs, but options that prepare a model, such as "dim", do change it. */
RWC_API rwc_report *rwc_audit(const rwc_rules *rules, rwc_model *model, const rwc_options *options,
                              rwc_error **error);

/* A pack that was loaded. */
typedef struct rwc_pack_info {
    const char *name;
    const char *path; /* NULL for one that the library holds, or that was given as text. */
    const char *hash; /* Of its files' contents: "xxh3:" and 16 hex digits. */
    size_t stage;     /* From 0. */
    bool runs;        /* False when only its declarations were used. */
} rwc_pack_info;

/* A rule that was enabled. */
typedef struct rwc_rule_info {
    const char *pack;
    const char *name;
    size_t stage;
    size_t fired;
    /* Where only the model's opset stopped the rule, the lowest that would not have; or 0. */
    int64_t needed_opset;
    /* At how many values it still matched when its stage ended, and the engine declined it.
     * rwc_explain gives the reasons. 0 after `stop_after` has ended the run. */
    size_t declined;
} rwc_rule_info;

/* The nodes of one operator. Each counts once, in whichever graph or function it lies. */
typedef struct rwc_operator_info {
    const char *domain;
    const char *op_type;
    size_t before;
    size_t after;
} rwc_operator_info;

/* An option that would let a rule fire where it did not. The opset has `needed_opset` instead. */
typedef struct rwc_hint {
    const char *option;      /* As rwc_options_set names it. */
    uint64_t value;          /* To give an option that takes a number, or else 0. */
    const char *const *keys; /* For "dim", the dimensions to fix. */
    size_t key_count;
    const char *pack; /* One rule that could then fire in the result. There may be more. */
    const char *rule;
    const char *condition; /* What has to be true to give the option, in words. */
} rwc_hint;

/* The nodes of one operator that the target can't run for one cause, or such graph inputs. */
typedef struct rwc_illegal {
    const char *domain;
    const char *op_type; /* Empty for graph inputs. */
    /* "operator": no clause accepts it. "form": none accepts it with these inputs and attributes.
     * "rejected", "tensor" and "opset": by a clause of that kind. */
    const char *cause;
    size_t count;
    const char *const *names; /* The first few. A node without one goes by its first output. */
    size_t name_count;
    /* All of that in words, with the clause's place and what would help. */
    const rwc_diagnostic *diagnostic;
} rwc_illegal;

typedef struct rwc_totals {
    size_t firings;
    size_t nodes_before;
    size_t nodes_after;
    uint64_t bytes_before; /* External data included. */
    uint64_t bytes_after;  /* With every tensor inline. 0 in a brief report. */
    bool stopped;          /* The limit of rwc_options_set_stop_after was reached. */
    int64_t opset;         /* The standard opset that the model now has, or 0 for none. */
    int64_t target_opset;  /* The newest that the target loads, or 0 for any. */
} rwc_totals;

RWC_API const rwc_totals *rwc_report_totals(const rwc_report *report);
/* Each of these four returns NULL past the last. Packs and enabled rules come in the order loaded,
 * operators by domain and name, and firings as they happened. What a firing built has the name
 * that it has in the result, if it is still there. */
RWC_API const rwc_pack_info *rwc_report_pack(const rwc_report *report, size_t index);
RWC_API const rwc_rule_info *rwc_report_rule(const rwc_report *report, size_t index);
RWC_API const rwc_operator_info *rwc_report_operator(const rwc_report *report, size_t index);
RWC_API const rwc_firing *rwc_report_firing(const rwc_report *report, size_t index);
/* Each option comes once at most. NULL past the last. */
RWC_API const rwc_hint *rwc_report_hint(const rwc_report *report, size_t index);
/* Of rwc_audit, or of rwc_apply with the option "partial". NULL past the last. */
RWC_API const rwc_illegal *rwc_report_illegal(const rwc_report *report, size_t index);
/* The whole report as JSON, in the versioned form that the manual gives for `--report`. The text
 * lives as long as the report. */
RWC_API const char *rwc_report_json(rwc_report *report, rwc_error **error);
RWC_API void rwc_report_free(rwc_report *report);

#ifdef __cplusplus
}
#endif

#endif
