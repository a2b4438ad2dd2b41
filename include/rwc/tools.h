/* rwc's tools: what `rwc test`, `verify`, `compare`, `explain`, `find`, `show`, `diff`, `list` and
 * `disasm` do, as functions. They are in the same library as rwc.h, whose conventions hold here
 * too.
 *
 *     rwc_sources_set_lint(sources, true);
 *     rwc_rules *rules = rwc_compile(sources, &error);
 *     rwc_test_result *result = rules ? rwc_test(rules, NULL, false, &error) : NULL;
 *     if (result)
 *         printf("%zu of %zu failed\n", result->failed, result->test_count);
 *     rwc_result_free(result);
 *
 * Results. Each tool returns a struct to read, which owns all that it points to and outlives the
 * rules and models that it came from. Release it with rwc_result_free. A failed test, a refuted
 * rule or a difference is a result, not an error. Fields named `text` are for people, and their
 * wording may change. A list is an array of pointers with a count, and may be NULL when it is
 * empty.
 *
 * Rules. rwc_test and rwc_verify need rules that were compiled with rwc_sources_set_lint.
 * rwc_explain, rwc_show, rwc_diff, rwc_list and rwc_disassemble need that or
 * rwc_sources_set_keep_syntax. Only rwc_explain, rwc_list and the comparisons take rules of several
 * stages. Other rules are RWC_ERROR_USAGE.
 *
 * Settings. The structs named `_settings` are filled in by the caller. Set `size` to the struct's
 * sizeof, so that later versions can add fields. Zero is the default of each other field, and a
 * NULL struct is all defaults.
 *
 * ONNX Runtime. rwc_verify, rwc_compare and rwc_apply_checked start child processes, which load
 * ONNX Runtime and have ended when the call returns. It is never loaded into the caller's process,
 * so its crash or hang is a result like any other. To find it, the children read the environment as
 * the command does. When there is none, these three fail with RWC_ERROR_FILE. Nothing else needs
 * it. The library carries the children's program, so there is nothing more to install. rwc_verify
 * also runs threads, but calls `progress` only on the caller's. */
#ifndef RWC_TOOLS_H
#define RWC_TOOLS_H

#include "rwc.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Releases the result of any function in this header. Accepts NULL. */
RWC_API void rwc_result_free(void *result);

/* Whether the rules keep their syntax trees, which a shipped pack otherwise loads without. Off by
 * default. */
RWC_API void rwc_sources_set_keep_syntax(rwc_sources *sources, bool keep);

/* The result of a tool that only prints. */
typedef struct rwc_listing {
    const char *text;
} rwc_listing;

/* ---- Packs: list and disasm ---- */

/* The names of the packs that the library holds, in order; NULL past the last. */
RWC_API const char *rwc_shipped_pack(size_t index);

typedef enum rwc_declaration_kind {
    RWC_DECLARATION_RULE = 0,
    RWC_DECLARATION_BUILTIN = 1,
    RWC_DECLARATION_PARAM = 2,
    RWC_DECLARATION_OP = 3,
    RWC_DECLARATION_TEST = 4,
    RWC_DECLARATION_TARGET = 5,
} rwc_declaration_kind;

typedef struct rwc_declaration {
    rwc_declaration_kind kind;
    const char *pack;
    const char *name;   /* A test's title, or an operator's type. */
    const char *domain; /* Of an operator; otherwise NULL. */
    const char *doc;    /* Its `##` lines without their marks, or "". */
    /* The place of its name, as in an rwc_diagnostic. */
    const char *file;
    uint32_t line;
    uint32_t column;
    const char *value; /* A param's default, as it is written; otherwise NULL. */
    /* The rest is for rules and builtins. */
    const char *phase;
    int64_t priority;
    const char *const *modifiers; /* Such as "once" and "exact". */
    size_t modifier_count;
} rwc_declaration;

typedef struct rwc_pack {
    const char *name;
    const char *doc;
    size_t stage;
    bool requested; /* It was added to the sources, and not only imported by another. */
    bool runs;      /* False when only its declarations are used. */
    const rwc_declaration *const *declarations; /* In the order written, without the tests. */
    size_t declaration_count;
} rwc_pack;

typedef struct rwc_pack_list {
    const rwc_pack *const *packs;
    size_t pack_count;
} rwc_pack_list;

/* Every pack that was loaded, with what options can name in it. */
RWC_API rwc_pack_list *rwc_list(const rwc_rules *rules, rwc_error **error);
/* The bytecode of the declarations that match a glob, or for NULL, of the requested packs. */
RWC_API rwc_listing *rwc_disassemble(const rwc_rules *rules, const char *glob, rwc_error **error);

/* ---- fmt ---- */

typedef struct rwc_formatted {
    const char *text; /* In the standard layout. NULL if there are diagnostics. */
    /* An error at the first place where the original differs from `text`, or NULL if none does. */
    const rwc_diagnostic *difference;
    const rwc_diagnostic *const *diagnostics; /* Syntax errors. */
    size_t diagnostic_count;
} rwc_formatted;

/* Formats `size` bytes of a rule file. `name` stands for it in messages. Only the space between
 * tokens changes. Imports are not read, and names are not checked. */
RWC_API rwc_formatted *rwc_format(const char *name, const char *text, size_t size,
                                  rwc_error **error);
/* The same for a file. With `replace`, one that differs is replaced, whole or not at all. */
RWC_API rwc_formatted *rwc_format_file(const char *path, bool replace, rwc_error **error);

typedef struct rwc_file_list {
    const char *const *paths;
    size_t path_count;
} rwc_file_list;

/* The files of the pack at a path: the file itself, or a folder's .rw files in order. */
RWC_API rwc_file_list *rwc_rule_files(const char *path, rwc_error **error);

/* ---- test ---- */

typedef struct rwc_test_run {
    const rwc_declaration *test;
    bool passed;
} rwc_test_run;

typedef struct rwc_test_result {
    const rwc_test_run *const *tests;
    size_t test_count;
    size_t failed;
    size_t gaps; /* Rules, alternatives and conditions that no test reaches. */
    /* An error with its notes for each test that failed, and then a warning for each gap. */
    const rwc_diagnostic *const *diagnostics;
    size_t diagnostic_count;
} rwc_test_result;

/* Runs the `test` blocks of the requested packs. Gaps are looked for only with `coverage`. Of the
 * options, which may be NULL, it reads `only`: the globs match rules and the titles of tests. */
RWC_API rwc_test_result *rwc_test(const rwc_rules *rules, const rwc_options *options, bool coverage,
                                  rwc_error **error);

/* ---- verify ---- */

typedef enum rwc_verdict {
    RWC_VERDICT_HOLDS = 0,
    RWC_VERDICT_REFUTED = 1,
    RWC_VERDICT_UNVERIFIED = 2, /* No variant of its tests both fired and ran. */
    RWC_VERDICT_BROKEN = 3,     /* The model of one of its tests can't be built. */
    RWC_VERDICT_PENDING = 4,    /* Seen only by a progress callback. */
} rwc_verdict;

typedef struct rwc_verified {
    /* A rule or a builtin; or a test that runs several, and belongs to none of them. */
    const rwc_declaration *subject;
    const char *label; /* Its name, safe to print. */
    rwc_verdict verdict;
    size_t tried;               /* How many valid variants were made. */
    size_t compared;            /* How many of those fired, and were run before and after. */
    const char *counterexample; /* The first of `counterexamples`, or NULL. */
    const char *text;           /* All that `rwc verify` prints for it. NULL while it is pending. */
    /* For each distinct cause, a `test` block that the rule fails. */
    const char *const *counterexamples;
    size_t counterexample_count;
    /* For an element-wise rule that holds, how many float16 and 8-bit values it was given. */
    size_t exhaustive_values;
} rwc_verified;

typedef struct rwc_verify_result {
    const char *runtime; /* ONNX Runtime's release and the path of its library. */
    const rwc_verified *const *subjects;
    size_t subject_count;
    /* How many have each verdict. */
    size_t held;
    size_t refuted;
    size_t unverified;
    size_t broken;
} rwc_verify_result;

typedef struct rwc_verify_settings {
    size_t size;
    uint64_t seed;
    uint64_t timeout;     /* Seconds before one run of a model counts as hung. The default is 20. */
    size_t jobs;          /* How many processes work. The default is one a processor, up to 8. */
    const double *effort; /* How long to search, as a multiple of the default. */
    bool optimized;       /* Also runs each result with ONNX Runtime's optimizations on. */
    bool if_it_loads;     /* A result that ONNX Runtime can't load is no counterexample. */
    /* The onnxruntime/capi folder of a Python package, to use unless RWC_ONNXRUNTIME is set. */
    const char *onnxruntime;
    /* Called twice for each subject, in order, on the caller's thread: while it is pending, and
     * when it has its verdict. It must return. */
    void (*progress)(void *data, const rwc_verified *subject, size_t index, size_t count);
    void *progress_data;
    const char *types; /* Element types to keep to, as in "float,float16". */
} rwc_verify_settings;

/* Searches variants of each rule's tests for one on which the rule fires and is wrong. The same
 * arguments give the same result, for any number of jobs. Of the options, which may be NULL, it
 * reads `only`, `disable` and `param`. */
RWC_API rwc_verify_result *rwc_verify(const rwc_rules *rules, const rwc_options *options,
                                      const rwc_verify_settings *settings, rwc_error **error);

/* ---- compare, and apply --check ---- */

/* One output of the first model, against the same output of the second. */
typedef struct rwc_difference {
    const char *output;
    bool differs; /* By more than the tolerance, and than the first model varies by itself. */
    double largest_error;    /* Infinite for another type or shape, or a missing output. */
    size_t beyond_tolerance; /* How many elements. */
    const char *text;
} rwc_difference;

/* The second model's run on one set of inputs. */
typedef struct rwc_compared_run {
    size_t input_set;   /* From 1. */
    const char *inputs; /* Their sizes and contents, in words. May be empty. */
    bool optimized;     /* ONNX Runtime's optimizations were on. */
    bool differs;
    const char *failure; /* Why it did not run, or which outputs it has too many; or NULL. */
    const rwc_difference *const *outputs;
    size_t output_count;
} rwc_compared_run;

/* Where a difference starts, among the tensors that have one name in both main graphs. */
typedef struct rwc_intermediate {
    /* The run that was looked into: the first that differs, or else the first. */
    size_t input_set;
    bool optimized;
    size_t compared; /* How many tensors. */
    size_t differing;
    /* The first whose difference goes on to an output; or else the first that differs; or NULL. */
    const rwc_difference *tensor;
    bool reaches_output;
    /* What computes it in each model. The second is NULL for an initializer. */
    const rwc_node *first_node;
    const rwc_node *second_node;
} rwc_intermediate;

typedef struct rwc_comparison {
    bool agree;          /* False, with no runs, when the second model does not load. */
    const char *runtime; /* ONNX Runtime's release and the path of its library. */
    const rwc_compared_run *const *runs;
    size_t run_count;
    const char *text;
    /* These three are from rwc_apply_checked alone. */
    rwc_report *report; /* As from rwc_apply. The comparison owns it. */
    /* When the models differ, a firing before which they agreed, and its number from 1. NULL and 0
     * if they differ before any. */
    const rwc_firing *culprit;
    size_t culprit_number;
    /* With the setting `intermediate`, unless the second model does not run; otherwise NULL. */
    const rwc_intermediate *intermediate;
} rwc_comparison;

/* Floats are rounded to the input's own type, and integers converted if they are in its range. */
typedef struct rwc_input_file {
    const char *name; /* NULL for a folder, and for a file that tells which input it is for. */
    const char *path; /* A NumPy .npy file, an ONNX .pb tensor, or a folder of input_N.pb. */
} rwc_input_file;

/* An input in memory, which is converted likewise. Neighbours with one name make a sequence. */
typedef struct rwc_input_array {
    const char *name;
    const char *type; /* Of its elements, as a rule spells it: "float", "int64", "string". */
    const int64_t *dims;
    size_t rank;
    const void *data; /* As ONNX's raw_data. For strings, an array of `const char *`. */
    size_t size;      /* In bytes. */
} rwc_input_array;

typedef struct rwc_compare_settings {
    size_t size;
    uint64_t seed;
    uint64_t timeout; /* Seconds before a load or a run counts as hung. The default is 600. */
    /* The defaults of both depend on each output's type. */
    const double *rtol;
    const double *atol;
    const rwc_input_file *inputs; /* The model's other inputs are generated. */
    size_t input_count;
    bool quick;            /* Tries two ordinary sets of inputs, and no edge cases. */
    const char *labels[2]; /* What `text` and errors call the two models. */
    /* The onnxruntime/capi folder of a Python package, to use unless RWC_ONNXRUNTIME is set. */
    const char *onnxruntime;
    /* Called before each step of rwc_apply_checked's bisection, with the range of firings that is
     * left. It must return. */
    void (*progress)(void *data, size_t first, size_t last);
    void *progress_data;
    const rwc_input_array *arrays; /* Further inputs, borrowed for the call. */
    size_t array_count;
    bool intermediate;   /* Also compares inner tensors. They have no bearing on `agree`. */
    bool strict_float16; /* With optimizations off, float16 is rounded after each node. */
} rwc_compare_settings;

/* Runs two different handles on the same inputs, with ONNX Runtime's optimizations off and on. It
 * fails if the first does not run. Operators that ONNX Runtime lacks run through their `means` in
 * the rules, which may be NULL. Of the options, which may be NULL, it reads `dim` and `same_dims`.
 */
RWC_API rwc_comparison *rwc_compare(rwc_model *first, rwc_model *second, const rwc_rules *rules,
                                    const rwc_options *options,
                                    const rwc_compare_settings *settings, rwc_error **error);
/* Calls rwc_apply, and compares the result with the model as it was. If they differ, it bisects for
 * the firing that is to blame. The model is rewritten either way. */
RWC_API rwc_comparison *rwc_apply_checked(const rwc_rules *rules, rwc_model *model,
                                          const rwc_options *options,
                                          const rwc_compare_settings *settings, rwc_error **error);

/* ---- explain ---- */

/* The places where a cause has the same details. */
typedef struct rwc_near_miss {
    const char *detail;        /* What was seen there. May be empty. */
    const char *const *places; /* Each names a node, in words. */
    size_t place_count;
} rwc_near_miss;

/* One reason why a rule did not fire. */
typedef struct rwc_cause {
    const rwc_diagnostic *note; /* Says what stopped the rule, and points into it. */
    const char *help;           /* What to change, or NULL. */
    const char *flag;           /* A flag of `rwc apply` that would let it fire, or NULL. */
    bool is_near;               /* False where the nodes have little in common with the pattern. */
    const rwc_near_miss *const *misses;
    size_t miss_count;
    size_t place_count; /* Of all its misses. */
} rwc_cause;

typedef struct rwc_explanation {
    const rwc_declaration *rule;
    const char *const *firings; /* The nodes of each, in words. */
    size_t firing_count;
    const char *absence;            /* Why there was no place to try the rule, or NULL. */
    const rwc_cause *const *causes; /* Those where matching got furthest come first. */
    size_t cause_count;
} rwc_explanation;

typedef struct rwc_explain_result {
    const rwc_explanation *const *rules;
    size_t rule_count;
    /* The glob matched many rules, and the model is not small. So causes are given only for
     * matches, and for the nodes that the run leaves. */
    bool is_brief;
} rwc_explain_result;

/* Says where the rules that match a glob fire, and what stops them elsewhere. It rewrites the model
 * as rwc_apply does, up to the last stage that has such a rule. `options` may be NULL. */
RWC_API rwc_explain_result *rwc_explain(const rwc_rules *rules, const char *glob, rwc_model *model,
                                        const rwc_options *options, rwc_error **error);

/* ---- find and show ----
 *
 * Both infer the model's types, as rwc_apply does, and rewrite nothing. */

typedef struct rwc_binding {
    const char *variable;
    const char *value; /* The name of the tensor that it is bound to; NULL for anything else. */
    const char *text;
} rwc_binding;

typedef struct rwc_match {
    const char *value;     /* The name of the value that the whole pattern matches. */
    const rwc_node *owner; /* The node in whose subgraph it lies, or NULL. */
    const char *function;  /* The model-local function in which it lies, or NULL. */
    const rwc_node *const *nodes;
    size_t node_count;
    const rwc_binding *const *bindings;
    size_t binding_count;
    const char *text; /* Its nodes and its graph, on one line. */
} rwc_match;

typedef struct rwc_find_result {
    const rwc_match *const *matches; /* NULL for RWC_FIND_COUNT and RWC_FIND_JSON. */
    size_t match_count;
    const char *json; /* For RWC_FIND_JSON, what `rwc find --json` prints; otherwise NULL. */
} rwc_find_result;

typedef enum rwc_find_form {
    RWC_FIND_MATCHES = 0,
    RWC_FIND_COUNT = 1,
    RWC_FIND_JSON = 2,
} rwc_find_form;

/* Lists the first match of a pattern at each value. The pattern is spelled as after a rule's
 * `match`, and may go on with `where` and `let`. It is compiled with the sources, whose
 * declarations it sees (add `contrib` for ONNX Runtime's operators), and errors in it come with
 * diagnostics. */
RWC_API rwc_find_result *rwc_find(const rwc_sources *sources, const char *pattern, rwc_model *model,
                                  rwc_find_form form, rwc_error **error);

typedef enum rwc_show_form {
    RWC_SHOW_PATTERNS = 0, /* A `match` clause for each node. */
    RWC_SHOW_TEST = 1,     /* A `test` block that builds the nodes. */
    RWC_SHOW_DOT = 2,      /* A drawing for Graphviz. */
    RWC_SHOW_SUMMARY = 3,  /* The whole model's opsets, inputs, outputs, operators and size. */
} rwc_show_form;

/* Prints the nodes up to `depth` steps from the values or nodes that a name or glob matches, or for
 * NULL, the whole model. The rules give the declarations of domains and operators. */
RWC_API rwc_listing *rwc_show(const rwc_rules *rules, rwc_model *model, rwc_show_form form,
                              const char *name, size_t depth, rwc_error **error);

/* ---- diff ---- */

/* One place where the first model has some nodes, and the second has others. */
typedef struct rwc_change_place {
    const char *value; /* The name of a value that it gives, in the first model if that has one. */
    const rwc_node *const *removed; /* Of the first model. */
    size_t removed_count;
    const rwc_node *const *added; /* Of the second. */
    size_t added_count;
} rwc_change_place;

/* The places that changed in the same way. */
typedef struct rwc_change {
    /* The first place in the syntax of rules, a clause a line: `match` for the first model, and
     * `let` and `replace` for the second. Either may be empty. */
    const char *before;
    const char *after;
    const rwc_change_place *const *places;
    size_t place_count;
    const char *text; /* All that `rwc diff` prints for it. */
} rwc_change;

/* A difference outside the nodes: in an opset, an input, an output, a function or metadata. */
typedef struct rwc_property_change {
    const char *subject; /* In words, as `opset` or `input "x"`. */
    const char *before;  /* NULL where the first model lacks it. */
    const char *after;   /* NULL where the second does. */
    size_t count;        /* How many differ in this way. The rest describes the first. */
} rwc_property_change;

typedef struct rwc_diff_result {
    bool same; /* Both lists are empty. */
    const rwc_property_change *const *properties;
    size_t property_count;
    const rwc_change *const *changes; /* In the order of the report. */
    size_t change_count;
    size_t renamed;   /* Unchanged nodes with another name, or an output that has one. */
    const char *text; /* What `rwc diff` prints. Empty when they are the same. */
    const char *dot;  /* What `rwc diff --dot` prints, if the settings ask for it; or NULL. */
} rwc_diff_result;

typedef struct rwc_diff_settings {
    size_t size;
    bool dot;              /* Also draws the changes. */
    bool each;             /* Makes each place a change of its own, and counts no repeats. */
    const char *labels[2]; /* What `text` and `dot` call the two models. */
} rwc_diff_settings;

/* Says what changed from one model to another. They are the same if they differ only in the names
 * of nodes and inner values, the order of nodes, and how tensors are encoded or where they are
 * stored. It infers both models' types, and rewrites nothing. The rules are as for rwc_show. */
RWC_API rwc_diff_result *rwc_diff(const rwc_rules *rules, rwc_model *first, rwc_model *second,
                                  const rwc_diff_settings *settings, rwc_error **error);

/* ---- Saving, as `rwc apply` does ---- */

/* Fails with RWC_ERROR_USAGE, as a write would, if the name promises one of ONNX's text forms, as
 * `model.json` does. Call it before a long rewrite. */
RWC_API bool rwc_model_check_name(rwc_model *model, const char *path, rwc_error **error);
/* Makes each later write of the model fail with RWC_ERROR_USAGE rather than replace this file. The
 * message calls the file `role`, as in "a calibration input". */
RWC_API bool rwc_model_protect(rwc_model *model, const char *path, const char *role,
                               rwc_error **error);
/* rwc_model_write_file, and rwc_report_json written to `report_path`. If either fails, neither file
 * appears. With a NULL `path`, only the report is written. */
RWC_API bool rwc_model_write_with_report(rwc_model *model, const char *path,
                                         const char *external_data, rwc_report *report,
                                         const char *report_path, rwc_error **error);

#ifdef __cplusplus
}
#endif

#endif
