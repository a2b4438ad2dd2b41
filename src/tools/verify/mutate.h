/* Ways to vary a test case. Each draws its choices at random, and returns whether it found
 * something to change. The result need not be valid: the search checks that, and tries again. */
#ifndef RWC_TOOLS_VERIFY_MUTATE_H
#define RWC_TOOLS_VERIFY_MUTATE_H

#include "base/random.h"
#include "tools/verify/vocabulary.h"

typedef struct Mutator {
    Arena *arena;
    Random random;
    const Vocabulary *vocabulary;
    TestCase *variant; /* Changed in place. */
    /* When set, the choice that mutate_dtype or mutate_operator must make, everywhere. */
    DType wanted_dtype;
    const Signature *wanted_operator;
    int wanted_rank;     /* For mutate_to_rank. */
    int64_t wanted_size; /* For mutate_to_size, */
    size_t wanted_axis;  /* which counts the data's axes, each leaf's from its last. */
    const void *data;    /* For a mutation that a sweep has of its own. */
    uint64_t target;     /* Stands for the attribute or optional input that was changed last. */
} Mutator;

typedef bool (*Mutation)(Mutator *mutator);

/* Shapes. */
bool mutate_size_everywhere(Mutator *mutator);
bool mutate_one_size(Mutator *mutator);
bool mutate_square(Mutator *mutator);
bool mutate_unit_sizes(Mutator *mutator);
bool mutate_rank_everywhere(Mutator *mutator);
bool mutate_one_rank(Mutator *mutator);
bool mutate_broadcast(Mutator *mutator);
bool mutate_declaration(Mutator *mutator);
bool mutate_open_everything(Mutator *mutator);
bool mutate_open_sizes(Mutator *mutator);
bool mutate_to_rank(Mutator *mutator);
bool mutate_to_size(Mutator *mutator);
/* Guesses at a shape that would make an invalid step valid. */
bool mutate_repair(Mutator *mutator, size_t step);

/* Attributes, and the inputs that do an attribute's job. */
bool mutate_attribute(Mutator *mutator);
bool mutate_integers(Mutator *mutator);
bool mutate_drop_attribute(Mutator *mutator);
bool mutate_attribute_to(Mutator *mutator, double number);

/* Contents and element types. */
bool mutate_constant(Mutator *mutator);
bool mutate_constant_pair(Mutator *mutator);
/* Sets a constant or an attribute near a number in the rule, or a constant at a type's limit. */
bool mutate_to_number(Mutator *mutator);
bool mutate_round_constant(Mutator *mutator);
bool mutate_to_positive(Mutator *mutator);
bool mutate_constness(Mutator *mutator);
/* Makes constants of the inputs that look like weights: no node reads them as its first operand. */
bool mutate_freeze_weights(Mutator *mutator);
bool mutate_dtype(Mutator *mutator);
bool mutate_to_float(Mutator *mutator);
/* Changes one type for another everywhere. */
void mutate_retype(Mutator *mutator, DType from, DType to);

/* Structure. */
bool mutate_optional_input(Mutator *mutator);
bool mutate_users(Mutator *mutator);
bool mutate_operands(Mutator *mutator);
bool mutate_operator(Mutator *mutator);
bool mutate_remove(Mutator *mutator);
bool mutate_opset(Mutator *mutator);

/* The rest is what mutations share. */

/* Below `count`, which is not 0. */
size_t pick_below(Mutator *mutator, size_t count);
#define PICK(mutator, array) ((array)[pick_below(mutator, COUNT_OF(array))])
#define PICK_FROM(mutator, vector) ((vector).items[pick_below(mutator, (vector).count)])
bool one_in(Mutator *mutator, size_t count);
/* These give NO_ITEM or NULL when there is none. `accepts` may be NULL. */
int pick_item(Mutator *mutator, bool (*accepts)(const TestCase *, int));
CaseStep *pick_step(Mutator *mutator);
/* A size that some item has, or else 2. */
int64_t pick_size(Mutator *mutator);
DType pick_dtype(Mutator *mutator);
void note_target(Mutator *mutator, const CaseStep *step, const char *name);

static inline CaseItem *item_at(const Mutator *mutator, int index) {
    return &mutator->variant->items.items[index];
}
/* Whether it is a leaf that nodes compute on, rather than a shape, axes or the like. */
bool item_is_data(const TestCase *variant, int index);
/* Marks the leaves of its main type, which it returns: that of the first float among its data, or
 * else of the first. */
DType test_case_note_types(TestCase *variant);
/* Whether its main type is one of these, as bits, and it has gained no other. 0 allows all. */
bool test_case_has_types(const TestCase *variant, uint64_t types);
/* Gives a leaf another shape, and contents like its old ones. False if it would be too large. */
bool item_reshape(Mutator *mutator, CaseItem *item, CaseShape shape);
/* Gives the item new contents, all zero, to be filled in. */
Tensor *item_new_contents(Mutator *mutator, CaseItem *item);
/* Gives it a copy of its contents, to be changed. */
Tensor *item_edit_contents(Mutator *mutator, CaseItem *item);
/* Gives the item back, or sometimes, for a constant that is read in several places, a copy that one
 * of them now reads. Accepts NO_ITEM. */
int item_for_one_use(Mutator *mutator, int index);
void step_set_input(CaseStep *step, int position, int item);

typedef struct Integers {
    int count;
    int64_t items[2 * CASE_MAX_RANK];
} Integers;

/* These treat alike a step's integer attribute and its constant input of that name. */
bool step_read_integers(const TestCase *variant, const CaseStep *step, const char *name,
                        Integers *list);
void step_write_integers(Mutator *mutator, CaseStep *step, const char *name, const Integers *list);
/* Both do nothing when the position is out of range or the list is full. */
void integers_insert(Integers *list, int position, int64_t number);
void integers_remove(Integers *list, int position);

/* Whether `name` is one of `names`, which has a space before and after each. */
bool name_in(const char *name, const char *names);

#endif
