/* A test's model as plain data, which is cheap to copy and easy to vary. Nodes are in the newest
 * form of their operators, so the opset can vary too. */
#ifndef RWC_TOOLS_VERIFY_TEST_CASE_H
#define RWC_TOOLS_VERIFY_TEST_CASE_H

#include "base/random.h"
#include "compile/compile.h"
#include "tools/runtime/data.h"

#include "ops/ops.h"

#define CASE_MAX_RANK 8
#define CASE_MAX_OPERANDS 16
#define NO_ITEM (-1)

/* What an input declares of a dimension. A positive number is a symbol. */
enum { DECLARED_SIZE = 0, DECLARED_UNKNOWN = -1 };

/* Every dimension has a size, which is the one that the model is run at. */
typedef struct CaseShape {
    int rank;
    int64_t dims[CASE_MAX_RANK];
    int declared[CASE_MAX_RANK];
} CaseShape;

typedef enum CaseRole { ROLE_INPUT, ROLE_OVERRIDABLE, ROLE_CONSTANT, ROLE_COMPUTED } CaseRole;

/* A value. For a computed one, the type and shape are those that test_case_check last found. */
typedef struct CaseItem {
    const char *name;
    CaseRole role;
    DType dtype;
    CaseShape shape;
    bool hides_rank;
    bool has_main_type; /* It had that in the test; see test_case_note_types. */
    Tensor *contents;   /* For an input, NULL or what it is usually given. */
    bool bounded;       /* By the test's `within`. */
    double low;
    double high;
} CaseItem;

/* A node. Operands are indices of items, or NO_ITEM. */
typedef struct CaseStep {
    const char *name;
    const Signature *signature;
    int inputs[CASE_MAX_OPERANDS];
    int outputs[CASE_MAX_OPERANDS];
    int input_count;
    int output_count;
    const Attr *attrs; /* Shared between copies, like an item's contents: never changed. */
    int attr_count;
} CaseStep;

typedef struct TestCase {
    const Decl *test; /* The one that it descends from. */
    int64_t opset;
    VECTOR(CaseItem) items;
    VECTOR(CaseStep) steps; /* In running order. */
    VECTOR(int) outputs;
    uint64_t fixed_types; /* As bits: those that its test uses beside its main one. */
    bool is_exhaustive;   /* Its one input is fed every value in turn; see feeds.h. */
} TestCase;

/* The body must not add to the list. An empty one may have no array, so it gets no arithmetic. */
#define FOR_EACH_IN(Type, each, list) \
    for (Type *each = (list).items; each && each < (list).items + (list).count; each++)
#define FOR_EACH_STEP(step, variant) FOR_EACH_IN(CaseStep, step, (variant)->steps)
#define FOR_EACH_ITEM(item, variant) FOR_EACH_IN(CaseItem, item, (variant)->items)

/* NO_ITEM past the last. */
static inline int step_input(const CaseStep *step, int position) {
    return position >= 0 && position < step->input_count ? step->inputs[position] : NO_ITEM;
}
static inline bool item_is_fed(const CaseItem *item) {
    return item->role == ROLE_INPUT || item->role == ROLE_OVERRIDABLE;
}
static inline bool item_is_leaf(const CaseItem *item) {
    return item->role != ROLE_COMPUTED;
}
int64_t shape_size(const CaseShape *shape);
/* The elements of all its values. */
int64_t test_case_size(const TestCase *variant);

/* Describes a test's inferred model, in `arena`. Open dimensions get distinct small sizes. NULL
 * when a test case can't hold the model, as with subgraphs and functions. */
TestCase *test_case_from_model(Arena *arena, Ops *ops, const Decl *test);
/* The same for the model's inputs alone. */
TestCase *test_case_from_inputs(Arena *arena, const Model *model, const Decl *test);

TestCase *test_case_copy(Arena *arena, const TestCase *variant);
/* Adds an item under a name that no other has, and returns its index. */
int test_case_add_item(Arena *arena, TestCase *variant, CaseItem item, const char *stem);
/* Drops the steps and items that no output needs. */
void test_case_prune(Arena *arena, TestCase *variant);
uint64_t test_case_hash(const TestCase *variant);

const Attr *step_find_attr(const CaseStep *step, const char *name);
int64_t step_int_attr(const CaseStep *step, const char *name, int64_t fallback);
/* Both leave alone the array that other copies share. */
void step_set_attr(Arena *arena, CaseStep *step, Attr attr);
void step_drop_attr(Arena *arena, CaseStep *step, const char *name);

/* Infers the test case at its sizes, and records the types of its computed items. Returns how many
 * steps, from the first, are not provably invalid. */
size_t test_case_check(Context *context, const RuleSet *rules, TestCase *variant);
/* NULL when a step is invalid, or can't be spelled at the test case's opset. The model borrows from
 * the test case. */
Model *test_case_to_model(Context *context, const RuleSet *rules, const TestCase *variant);

/* unreliable.c: variants that ONNX Runtime runs, though what it gives for them sets no standard. */

/* Which runs of a variant are in doubt. */
typedef enum RunKind {
    RUNS_ALL,
    RUNS_NOT_FINITE, /* Those on NaN and infinities. */
    RUNS_AT_LIMITS,  /* Those on integers of more than 31 bits. */
    RUNS_OPTIMIZED,  /* Those with the runtime's optimizations on. */
} RunKind;

/* Whether ONNX gives a checked test case no meaning, or this release is known to give it a wrong
 * one. No rule should have to guard against either. */
bool test_case_is_unreliable(const TestCase *variant, RunKind runs, double release);
/* The same for the result of a `lower` rule, by the faults and gaps that common operators
 * have. Such a rule builds what its target says that it runs, which need not be this runtime. */
bool lowering_is_unreliable(const Graph *result, RunKind runs, double release);

#endif
