/* Running a model node by node, with control over its rounding.
 *
 * ONNX Runtime says what a model gives in practice. This says what it should give, and how far
 * rounding can move that. A node runs in rwc's evaluator, on doubles. Where that has no kernel or
 * declines, the node runs alone in ONNX Runtime (lone_node.c), in float at least. */
#ifndef RWC_TOOLS_VERIFY_INTERPRETER_H
#define RWC_TOOLS_VERIFY_INTERPRETER_H

#include "base/random.h"
#include "tools/runtime/models.h"

#define INTERPRETER_LIMIT ((size_t)1 << 21)

/* A value's contents. Those of a working type are held as doubles. */
typedef struct Held {
    Tensor *tensor;
    DType dtype; /* The type that the model gives it. */
} Held;

/* The float types that models compute in. */
static inline bool dtype_is_working(DType dtype) {
    return dtype_is_float(dtype) && dtype_bits(dtype) >= 16;
}

typedef struct Hazards {
    bool undefined;  /* The results mean little, as after a division by 0 or a cast out of range. */
    bool is_invalid; /* Nor do their shapes: the runtime ran a node that has no right answer. */
    bool overflows;  /* A node made a number that its type can't hold, */
    bool near_limit; /* or met one that leaves little room, large or small. */
    bool is_doubtful; /* The evaluator has a kernel for some node, and declines it. */
    bool meets_nan;   /* Or an infinity. */
    double peak;      /* The largest magnitude that any float arithmetic met. */
} Hazards;

/* All that one run computed. */
typedef struct Interpretation {
    Held *values; /* By Value.id. */
    Held *outputs;
    bool used_runtime;
    size_t work;     /* How many elements it has computed. It gives up past INTERPRETER_LIMIT. */
    Hazards hazards; /* Only of a run with neither rounding nor noise. */
} Interpretation;

/* With all of it zero, no result is rounded but that of a Cast. */
typedef struct Arithmetic {
    bool rounds;   /* Each result is rounded to its type. */
    Random *noise; /* Operators that round get noise of that size on their operands and results. */
    /* Round numbers get no noise, so that a wrong answer at a tie is not put down to rounding. With
     * this earlier run they do, and each comparison or step gives what it gave there. */
    const Interpretation *decisions;
} Arithmetic;

typedef struct LoneSlot {
    const Node *node;
    uint64_t shapes; /* A hash of those that it was loaded for. */
    bool widens;     /* It takes 16-bit floats as floats. */
} LoneSlot;

/* What the interpreters of one trial share. It has the slots from `first_slot` on. */
typedef struct LoneNodes {
    Runtime *runtime;
    Expander *expander;
    int first_slot;
    int turn;
    LoneSlot slots[RUNTIME_SLOTS];
} LoneNodes;

typedef struct Interpreter {
    Ops *ops; /* Of an inferred model. */
    LoneNodes *lone_nodes;
} Interpreter;

/* False if a node fails, has a subgraph, calls a function, or reads or gives a sequence; or if
 * there is too much to compute. */
bool interpret(const Interpreter *interpreter, const Data *inputs, Arithmetic arithmetic,
               Arena *arena, Interpretation *result);

/* What its files share. */

/* The tensor itself if it has that type, or else a rounded copy. Both types are floats. */
Tensor *tensor_as_floats(Arena *arena, Tensor *tensor, DType dtype);
/* Whether it compares, or makes whole numbers, so that a last bit can change its result by much. */
bool node_decides(const Node *node);
/* Among the operands, and at least 1. It bounds the number of terms in most sums. */
int64_t longest_axis(const Node *node, const Held *operands);

/* lone_node.c. Gives a tensor for each output that the node has. */
bool lone_node_run(LoneNodes *lone, const Node *node, const Held *operands, Arena *arena,
                   Tensor **results);

/* hazards.c */
void hazards_note(Hazards *hazards, const Node *node, const Held *operands, const Held *results,
                  bool in_runtime);

/* noise.c */

/* Whether it quantizes what was dequantized. An integer kernel rounds that its own way. */
bool node_requantizes(const Node *node);
void noise_add_to_operands(const Arithmetic *arithmetic, Arena *arena, const Node *node,
                           Held *operands);
void noise_add_to_results(const Arithmetic *arithmetic, Arena *arena, const Node *node,
                          const Held *operands, Held *results);

#endif
