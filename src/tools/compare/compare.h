/* `rwc compare`: running two models on the same inputs.
 *
 * Start with reference.c, which finds inputs (inputs.h) besides the user's (given.h), and runs the
 * first model. compare.c runs the second, and difference.c holds each output to a tolerance.
 * intermediate.c then looks inside the two. */
#ifndef RWC_TOOLS_COMPARE_COMPARE_H
#define RWC_TOOLS_COMPARE_COMPARE_H

#include "tools/results.h"
#include "tools/runtime/models.h"

typedef struct FixedDim {
    const char *name;
    int64_t size;
} FixedDim;

/* An input or output, by its name in each model. */
typedef struct RenamedEnd {
    const char *first;
    const char *second;
} RenamedEnd;

typedef struct CompareOptions {
    rwc_compare_settings given; /* With a timeout. */
    VECTOR(FixedDim) dims;
    Data inputs;            /* Given by the user. */
    StringList input_files; /* Those that they were read from. */
    bool same_dims;         /* Axes that share a name always get one size. */
    /* Their `means` stand in for the operators that ONNX Runtime lacks. */
    const RuleSet *const *rules;
    size_t rules_count;
    /* The second model was given other inputs or outputs on purpose. See counterparts.c. */
    bool is_edited;
    VECTOR(RenamedEnd) renamed;
    size_t feed_count;  /* The first model's last outputs are only there to be fed to the second. */
    Data second_inputs; /* Given by the user, for inputs that a rule may add. */
} CompareOptions;

/* A model to run. With no `file` that holds it, it is written out for the purpose. */
typedef struct ComparedModel {
    Model *model;
    const char *file;
    const char *label; /* For messages. */
    /* An error for an empty batch is no difference if it comes from one of these operators. */
    const StringList *may_refuse_empty; /* NULL allows every operator. */
} ComparedModel;

typedef struct Comparison Comparison;

/* Chooses inputs and runs the first model on them. It borrows the options, and ends its ONNX
 * Runtime with the context. Fails with STATUS_FILE when the model does not run. */
Comparison *comparison_new(Context *context, ComparedModel first, const CompareOptions *options);
/* Holds another model to the first, with ONNX Runtime's optimizations off and on. */
rwc_comparison comparison_check(Comparison *comparison, ComparedModel second, Arena *arena);
/* From here on, judges models only on the first run in which the latest one differed. */
void comparison_narrow(Comparison *comparison);

/* Fixes the symbols of the first model's inputs that are numbers in the second's. */
void compare_adopt_dims(Arena *arena, CompareOptions *options, const Model *first,
                        const Model *second);

#endif
