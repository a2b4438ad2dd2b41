/* `rwc verify`: a search for a counterexample to a rule, among variants of its tests.
 *
 * Start with jobs.c, which shares the rules out among threads, and verify.c, which verifies
 * one. search.h chooses variants (test_case.h) by mutation (mutate.h), and trial.h runs each before
 * and after the rewrite. accuracy.c judges the results, with the help of interpreter.h. */
#ifndef RWC_TOOLS_VERIFY_VERIFY_H
#define RWC_TOOLS_VERIFY_VERIFY_H

#include "rewrite/rewrite.h"
#include "tools/results.h"
#include "tools/runtime/runtime.h"

/* What is verified: a rule or builtin, or a test that runs several and belongs to none. */
typedef struct Subject {
    const Decl *decl;
    DeclList tests;
} Subject;

typedef VECTOR(Subject *) SubjectList;

typedef struct VerifyOptions {
    rwc_verify_settings given;
    /* verify_rules sets these two. */
    size_t variants; /* About how many random ones to run in ONNX Runtime. */
    uint64_t types;  /* As bits, or 0 for all. */
    const Setting *settings;
    size_t setting_count;
    StringList disabled; /* Globs of the subjects to leave out. */
} VerifyOptions;

/* The work of rwc_verify, on the subjects that the globs choose. */
void verify_rules(Arena *arena, const RuleSet *rules, StringList globs, VerifyOptions options,
                  rwc_verify_result *result);

/* Those of the requested packs that the globs choose and `disabled` does not, in order. */
SubjectList verify_list_subjects(Arena *arena, const Program *program, StringList globs,
                                 StringList disabled);
/* Gives the verdict, the counts, any counterexamples, and a text that lacks the place and the name.
 * The same subject and options always give the same result. */
rwc_verified verify_subject(Arena *arena, const RuleSet *rules, const Subject *subject,
                            const VerifyOptions *options, Runtime *runtime);

#endif
