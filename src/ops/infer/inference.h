/* The state of inference, and what the walk over graphs offers to the rules of control flow. */
#ifndef RWC_OPS_INFER_INFERENCE_H
#define RWC_OPS_INFER_INFERENCE_H

#include "ops/infer/rules.h"

/* What becomes of the types that a step finds. */
typedef enum InferMode {
    INFER_REPLACE,
    INFER_REFINE,
    /* They replace the old ones until infer_trial_end. No symbol is made meanwhile. */
    INFER_TRIAL,
} InferMode;

/* The call of a model-local function whose body is being inferred. */
typedef struct CallSite {
    const Node *node; /* With its own references resolved. */
    int depth;
    bool always_runs;
} CallSite;

typedef struct Inference {
    Arena scratch;     /* Rewound after each step. */
    Arena trial_types; /* Rewound after each trial. */
    Table symbols;     /* Fresh symbols, by the computation that they stand for. */
    Text key;          /* Scratch for describing a computation. */
    InferMode mode;
    const CallSite *call;
    /* Facts are learned only while the whole model is inferred. */
    const Graph *learning_from; /* The graph whose nodes are being learned from, or NULL. */
    int learning_depth;         /* How many graphs are being learned from, one inside another. */
    bool symbols_have_facts;
    int64_t budget; /* How many more values trials may infer. */
    int entries;    /* Above 1 when a declared operator has re-entered inference. */
} Inference;

/* What a trial must put back. */
typedef struct InferTrial {
    ValueList values;
    Type *types;
    ArenaMark mark;
    InferMode mode;
} InferTrial;

/* Starts inferring a graph speculatively, under assumptions that must not stay in it: one call's
 * arguments, or a guess at what a loop keeps. Returns false, having started nothing, if the budget
 * is spent. */
bool infer_trial_begin(InferStep *step, Graph *graph, InferTrial *trial);
/* Types that are wanted after this must have been copied. */
void infer_trial_end(InferStep *step, InferTrial *trial);

/* Infers a graph, given one type for each of its inputs, or NULL if nothing is known of them. */
void infer_graph(Ops *ops, Graph *graph, const Type *inputs);
/* Its first part: the inputs and initializers. */
void infer_sources(Ops *ops, Graph *graph, const Type *inputs);
/* Infers one node of it, and returns InferStep.may_learn_more. */
bool infer_learning(Ops *ops, Node *node);

/* learn.c */

/* Infers a graph that has no inputs but the model's, and learns the facts that its nodes force.
 * They hold only where the graph runs, so the caller must forget those of a branch. */
void infer_and_learn(Ops *ops, Graph *graph);
/* Whether a branch that is about to be inferred may be learned from. */
bool infer_may_learn(const Ops *ops, const Graph *branch);
/* Whether the node runs whenever the graph that is being learned from does. */
bool infer_learns_from(const Ops *ops, const Node *node);
/* Gives the dimensions and contents of a step's outputs the normal form of the facts. */
void step_apply_facts(InferStep *step);

/* The type of a value in the step's arena, with a constant's elements as its contents. */
Type step_type_of(InferStep *step, const Value *value);
/* The same for an output of a graph just inferred, less the symbols that mean nothing outside. */
Type step_result(InferStep *step, const Graph *graph, size_t index);
/* A copy in which each dimension and element that fails `keep` is unknown. */
Type type_filter(Arena *arena, Type type, bool (*keep)(Dim dim, const void *data),
                 const void *data);

void infer_call(InferStep *step);

/* Gives each unknown dimension of a listed value a symbol. `node` is its producer, or NULL for
 * a graph's input. `type` gets new dimensions in the scratch arena. */
void infer_name_unknowns(Ops *ops, const Node *node, const Value *value, Type *type);

#endif
