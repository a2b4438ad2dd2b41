/* Running two models on the same inputs. */
#ifndef RWC_TOOLS_COMPARE_COMPARE_H
#define RWC_TOOLS_COMPARE_COMPARE_H

#include "tools/runtime/models.h"

typedef struct FixedDim {
    const char *name;
    int64_t size;
} FixedDim;

typedef struct CompareOptions {
    VECTOR(FixedDim) dims;
    Data inputs;    /* Given by the user. */
    bool same_dims; /* Axes that share a name always get one size. */
    bool quick;     /* Tries only the ordinary inputs. */
    uint64_t seed;
    uint64_t seconds; /* For one load or run. */
    /* Negative for the default of each output's type. */
    double relative_tolerance;
    double absolute_tolerance;
    /* Their `means` stand in for the operators that ONNX Runtime lacks. */
    const RuleSet *const *rules;
    size_t rules_count;
} CompareOptions;

typedef VECTOR(const char *) OpTypeList;

/* A model to run. With no `file` that holds it, it is written out for the purpose. */
typedef struct ComparedModel {
    Model *model;
    const char *file;
    const char *label; /* For messages. */
    /* An error for an empty batch is no difference if it comes from one of these operators. */
    const OpTypeList *may_refuse_empty; /* NULL allows every operator. */
} ComparedModel;

typedef struct Comparison Comparison;

/* Chooses inputs and runs the first model on them. The result lives in that model's context,
 * and borrows the options. Fails with STATUS_FILE when the model does not run. */
Comparison *comparison_new(ComparedModel first, const CompareOptions *options);
/* Whether another model agrees with the first, with ONNX Runtime's optimizations off and on. Adds
 * what was found to `report`. */
bool comparison_check(Comparison *comparison, ComparedModel second, Text *report);
/* From here on, judges models only on the first run in which the latest one differed. */
void comparison_narrow(Comparison *comparison);

/* Fixes the symbols of the first model's inputs that are numbers in the second's. */
void compare_adopt_dims(Arena *arena, CompareOptions *options, const Model *first,
                        const Model *second);

/* Reads a NumPy array file. Fails with STATUS_FILE. */
Tensor *npy_read(Arena *arena, const char *path);

#endif
