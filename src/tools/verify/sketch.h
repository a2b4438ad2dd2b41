/* A test's model as plain data, which is cheap to copy and easy to vary. Nodes are in the newest
 * form of their operators, so the opset can vary too. */
#ifndef RWC_TOOLS_VERIFY_SKETCH_H
#define RWC_TOOLS_VERIFY_SKETCH_H

#include "compile/ruleset.h"

#include "ops/ops.h"

#define SKETCH_MAX_RANK 8
#define SKETCH_MAX_OPERANDS 16
#define NO_ITEM (-1)

/* What an input declares of a dimension. A positive number is a symbol. */
enum { DECLARED_SIZE = 0, DECLARED_UNKNOWN = -1 };

/* Every dimension has a size, which is the one that the model is run at. */
typedef struct Shape {
    int rank;
    int64_t dims[SKETCH_MAX_RANK];
    int declared[SKETCH_MAX_RANK];
} Shape;

typedef enum Role { ROLE_INPUT, ROLE_OVERRIDABLE, ROLE_CONSTANT, ROLE_COMPUTED } Role;

/* A value. For a computed one, the type and shape are those that sketch_check last found. */
typedef struct Item {
    const char *name;
    Role role;
    DType dtype;
    Shape shape;
    bool hides_rank;
    Tensor *contents; /* For an input, NULL or what it is usually given. */
    bool bounded;     /* By the test's `within`. */
    double low;
    double high;
} Item;

/* A node. Operands are indices of items, or NO_ITEM. */
typedef struct Step {
    const char *name;
    const Signature *signature;
    int inputs[SKETCH_MAX_OPERANDS];
    int outputs[SKETCH_MAX_OPERANDS];
    int input_count;
    int output_count;
    const Attr *attrs; /* Shared between copies, like an item's contents: never changed. */
    int attr_count;
} Step;

typedef struct Sketch {
    const Decl *test; /* The one that it descends from. */
    int64_t opset;
    VECTOR(Item) items;
    VECTOR(Step) steps; /* In running order. */
    VECTOR(int) outputs;
} Sketch;

static inline bool item_is_leaf(const Item *item) {
    return item->role != ROLE_COMPUTED;
}
int64_t shape_size(const Shape *shape);

/* Describes a test's inferred model, in `arena`. Open dimensions get distinct small sizes. NULL
 * when a sketch can't hold the model, as with subgraphs and functions. */
Sketch *sketch_lift(Arena *arena, Ops *ops, const Decl *test);
/* The same for the model's inputs alone. */
Sketch *sketch_lift_inputs(Arena *arena, const Model *model, const Decl *test);

Sketch *sketch_copy(Arena *arena, const Sketch *sketch);
/* Adds an item under a name that no other has, and returns its index. */
int sketch_add_item(Arena *arena, Sketch *sketch, Item item, const char *stem);
/* Drops the steps and items that no output needs. */
void sketch_prune(Arena *arena, Sketch *sketch);
uint64_t sketch_hash(const Sketch *sketch);

const Attr *step_find_attr(const Step *step, const char *name);
/* Both leave alone the array that other copies share. */
void step_set_attr(Arena *arena, Step *step, Attr attr);
void step_drop_attr(Arena *arena, Step *step, const char *name);

/* Infers the sketch at its sizes, and records the types of its computed items. Returns how many
 * steps, from the first, are not provably invalid. */
size_t sketch_check(Context *context, const RuleSet *rules, Sketch *sketch);
/* NULL when a step is invalid, or can't be spelled at the sketch's opset. The model borrows from
 * the sketch. */
Model *sketch_build(Context *context, const RuleSet *rules, const Sketch *sketch);

#endif
