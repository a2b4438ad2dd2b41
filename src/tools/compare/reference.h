/* What the first model of a comparison does: the inputs that it accepts, its outputs for them, and
 * how stable those are. */
#ifndef RWC_TOOLS_COMPARE_REFERENCE_H
#define RWC_TOOLS_COMPARE_REFERENCE_H

#include "tools/compare/compare.h"

/* One run of the first model, with ONNX Runtime's optimizations off. */
typedef struct ReferenceRun {
    const char *description; /* Its sizes and contents, or "". */
    bool is_ordinary;        /* Otherwise it was chosen to be hard on a model. */
    bool splits_name;        /* Axes that share a name have different sizes. */
    Data inputs;
    Data outputs;
    Data computed; /* Those, and then the tensors that a cut model takes as inputs. */
    /* For each output, its largest change. NULL until measured, and infinite for another shape or a
     * failure to run. */
    double *optimized; /* With ONNX Runtime's optimizations on. */
    double *nudged;    /* With the last bits of the inputs changed. */
    bool is_erratic;   /* The same inputs gave other outputs. Measured with `nudged`. */
} ReferenceRun;

struct Comparison {
    Context *context;
    Arena arena;
    const CompareOptions *options;
    Runtime *runtime;
    ComparedModel first;
    bool is_random;
    bool has_attention;
    VECTOR(ReferenceRun) runs; /* The ordinary ones come first. */
    bool is_cut_short;         /* Time or memory ran out before every hard input was tried. */
    /* Where the latest model that differed did so first, and whether only that is still tried. */
    size_t failed_run;
    bool failed_optimized;
    bool is_narrowed;
};

/* Loads a model in place of whichever was loaded, so that only one takes memory. */
bool comparison_load(Comparison *comparison, ComparedModel compared, bool optimized);
/* False after a crash or a hang too. */
bool comparison_is_loaded(const Comparison *comparison, bool optimized);
/* Runs the model that was loaded last with the same `optimized`. Outputs go in the arena. */
bool comparison_run(Comparison *comparison, bool optimized, const Data *inputs, Data *outputs);

typedef VECTOR(ReferenceRun *) ReferenceList;

/* Fills in ReferenceRun.optimized, or else ReferenceRun.nudged, where it is NULL. It may replace
 * the loaded model. */
void references_measure(Comparison *comparison, ReferenceList runs, bool optimized);

/* counterparts.c. Lists are in the comparison's arena. */

/* What to feed the second model. Fails with STATUS_USAGE if nothing will do for some input. */
Data counterpart_inputs(Comparison *comparison, const Model *second, const ReferenceRun *run);
/* Those of its outputs that are to be compared, under the first model's names. */
Data counterpart_outputs(Comparison *comparison, const Model *second, const ReferenceRun *run,
                         Data outputs);

/* difference.c */

/* Measures one output of a run against `second`, which may be NULL, and fills in all but `differs`.
 * Returns the largest error among the elements that are beyond the tolerance: 0 if there are none,
 * and infinity for another type or shape. */
double difference_measure(Arena *arena, const Comparison *comparison, const ReferenceRun *run,
                          size_t output, const Datum *second, rwc_difference *result);
/* The same for a tensor inside the models, with `differs`. Floats of two types are held to the
 * coarser one's tolerance. */
rwc_difference difference_of_intermediate(Arena *arena, const Comparison *comparison,
                                          const ReferenceRun *run, const Datum *first,
                                          const Datum *second);
/* As in `  logits: float[2, 3]`. */
void difference_start_line(Text *line, const Datum *output);

/* intermediate.c */

typedef struct DifferingRun {
    const ReferenceRun *run;
    bool optimized;
    const bool *outputs; /* Whether each differs. Perhaps none does. */
} DifferingRun;

/* Adds what it finds to the report too. It replaces the loaded model. */
const rwc_intermediate *intermediate_find(Comparison *comparison, ComparedModel second,
                                          const DifferingRun *differing, Arena *arena,
                                          Text *report);

/* footprint.c: by the id of each value that the main graph computes, about how many bytes it takes
 * for these inputs. The model must be inferred. */
const double *footprint_estimate(Arena *arena, const Model *model, const Data *inputs);

#endif
