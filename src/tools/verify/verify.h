/* Hunting for a counterexample to a rule, among variants of its tests. */
#ifndef RWC_TOOLS_VERIFY_VERIFY_H
#define RWC_TOOLS_VERIFY_VERIFY_H

#include "rewrite/rewrite.h"
#include "tools/runtime/runtime.h"

#define VERIFY_DEFAULT_VARIANTS 400
#define VERIFY_DEFAULT_SECONDS 20

/* What is verified: a rule or builtin, or a test that runs several and belongs to none. */
typedef struct Subject {
    const Decl *decl;
    DeclList tests;
} Subject;

typedef VECTOR(Subject) SubjectList;

/* Those of the requested packs, in order, in the program's arena. */
SubjectList verify_list_subjects(Program *program);

typedef struct VerifyOptions {
    uint64_t seed;
    size_t variants;  /* About how many to run in ONNX Runtime. */
    uint64_t seconds; /* For one run of one model. */
    bool optimized;   /* Also runs each result with ONNX Runtime's optimizations on. */
    bool if_it_loads; /* A result that ONNX Runtime can't load is no counterexample. */
    const Setting *settings;
    size_t setting_count;
} VerifyOptions;

typedef enum Finding {
    FINDING_HOLDS,
    FINDING_VACUOUS, /* No variant both fired and ran. */
    FINDING_REFUTED,
    FINDING_BROKEN, /* A test's model can't be built. */
} Finding;

/* Starts ONNX Runtime with limits that suit small models. */
Runtime *verify_start_runtime(Context *context, const VerifyOptions *options);
/* Adds to `report` one line of counts for a rule that holds, or else the cause and any
 * counterexample. The same subject and options always give the same report. */
Finding verify_subject(const RuleSet *rules, const Subject *subject, const VerifyOptions *options,
                       Runtime *runtime, Text *report);

#endif
