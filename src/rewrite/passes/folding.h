/* What the files of constant folding share. constant_folding.c folds one node at a time. Where that
 * would grow the file, fold_chains.c looks at what the nodes after it would leave. evaluate_loop.c
 * runs a Loop. */
#ifndef RWC_REWRITE_PASSES_FOLDING_H
#define RWC_REWRITE_PASSES_FOLDING_H

#include "ops/eval/eval.h"
#include "rewrite/passes/passes.h"

/* A constant larger than this is a weight. */
#define WEIGHT_BYTES 1024

typedef struct FoldSize {
    size_t bytes;
    size_t count;
} FoldSize;

/* constant_folding.c */

/* Of a constant, or by a value's type. False if that leaves it open, or it is beyond any memory. */
bool fold_measure(const Value *value, FoldSize *size);
/* The same for all of a node's outputs that are used. */
bool fold_measure_results(const Node *node, FoldSize *size);
bool fold_may_read(const Value *value);
/* The view to evaluate, or NULL for a node that must stay whatever its inputs are. */
const Node *fold_view(Run *run, Node *node);
/* eval_node, with a budget of steps that suits the inputs. */
bool fold_evaluate(Run *run, const Node *view, Tensor *const *inputs, size_t bytes,
                   Tensor **results);
/* How much a fold with results of that size may add to the file. */
size_t fold_allowance(const Run *run, const Node *node, FoldSize results);
/* How much memory the steps toward a constant may take, given the bytes that they start from. */
size_t fold_working_room(const Run *run, size_t source_bytes);
/* The --fold-limit that a node waits for, or 0 if something else holds it back. */
size_t fold_needed_limit(Run *run, Node *node);
/* Whether the node would be folded. False too where finding out would take long. */
bool fold_would_succeed(Run *run, Node *node);

/* fold_chains.c: folds the chains that start at the nodes in Run.oversized, and empties that. */
void fold_chains(Run *run, const Decl *builtin);

/* evaluate_loop.c */

/* Runs a Loop whose inputs and captures are all constant, and sets a new reference for each output.
 * False, with none set, if the evaluator declines or the work is too much. */
bool loop_evaluate(Run *run, Node *loop, Tensor **results);
/* Whether constants alone decide how often a Loop runs, and that is at most `most` times. */
bool loop_count_trips(Run *run, const Node *loop, size_t most, size_t *trips);
/* The body of a Loop that is well formed and holds nothing pinned, or NULL. */
const Graph *loop_body(Run *run, const Node *loop);
/* A new reference to what a Loop gives its body as the counter or, at first, the condition. */
Tensor *loop_control_tensor(Context *context, const Value *input, int64_t number);
/* A new reference to a scan output of no iterations, or NULL if its shape is not certain. */
Tensor *loop_empty_stack(Run *run, const Value *output);

#endif
