/* Sorting counterexamples into distinct causes.
 *
 * Shrinking takes away whatever a counterexample does not need in order to fail. What is still
 * unusual about it then, such as an integer type, a negative constant or an attribute, is its
 * cause. Two have the same cause if they fail in the same way and have the same such features. */
#include "tools/verify/search.h"

#include <math.h>
#include <string.h>

#define MOST_FOUND 64
#define MOST_SHRUNK 8

enum {
    FEATURE_HALF = 1 << 0,
    FEATURE_DOUBLE = 1 << 1,
    FEATURE_INTEGER = 1 << 2,
    TYPE_FEATURES = (1 << 3) - 1,
    FEATURE_EMPTY = 1 << 3,
    FEATURE_HIGH_RANK = 1 << 4,
    FEATURE_LONG_AXIS = 1 << 5,
    /* Those above show in a variant that has not been shrunk, too. */
    PLAIN_FEATURES = (1 << 6) - 1,
    FEATURE_NEGATIVE = 1 << 6,
    FEATURE_ZERO = 1 << 7,
    FEATURE_FIRST_ATTR = 8, /* Each further bit stands for the attributes whose names hash to it. */
};

static uint64_t features_of_leaf(const CaseItem *item) {
    uint64_t features = 0;
    if (item->has_main_type && item->dtype != DTYPE_FLOAT)
        features = item->dtype == DTYPE_DOUBLE   ? FEATURE_DOUBLE
                   : dtype_is_float(item->dtype) ? FEATURE_HALF
                                                 : FEATURE_INTEGER;
    features |= item->shape.rank > 5 ? FEATURE_HIGH_RANK : 0;
    for (int axis = 0; axis < item->shape.rank; axis++)
        features |= item->shape.dims[axis] > 64 ? FEATURE_LONG_AXIS : 0;
    for (size_t i = 0; item->contents && item->dtype != DTYPE_STRING && i < item->contents->count;
         i++) {
        double number = tensor_float(item->contents, i);
        features |= number < 0 ? FEATURE_NEGATIVE : number == 0 ? FEATURE_ZERO : 0;
    }
    return features;
}

static uint64_t list_features(const TestCase *variant) {
    uint64_t features = test_case_has_empty_data(variant) ? FEATURE_EMPTY : 0;
    for (int i = 0; i < (int)variant->items.count; i++)
        if (item_is_data(variant, i))
            features |= features_of_leaf(&variant->items.items[i]);
    FOR_EACH_STEP (step, variant) {
        for (const Attr *attr = step->attrs; attr && attr < step->attrs + step->attr_count;
             attr++) {
            uint64_t hash = hash_bytes(attr->name, strlen(attr->name), 0);
            features |= UINT64_C(1) << (FEATURE_FIRST_ATTR + hash % (64 - FEATURE_FIRST_ATTR));
        }
    }
    return features;
}

static TrialOutcome symptom_of(const Counterexample *found) {
    return outcome_is_misshapen(found->outcome) ? OUTCOME_OTHER_TYPE : found->outcome;
}

static bool look_alike(const Counterexample *a, const Counterexample *b, uint64_t features) {
    /* Which types lack a kernel is one matter. */
    if (a->outcome == OUTCOME_RESULT_REFUSED && b->outcome == OUTCOME_RESULT_REFUSED)
        return !(list_features(a->variant) & TYPE_FEATURES) ==
               !(list_features(b->variant) & TYPE_FEATURES);
    return symptom_of(a) == symptom_of(b) &&
           ((list_features(a->variant) ^ list_features(b->variant)) & features) == 0;
}

static bool has_like(const CounterexampleList *list, const Counterexample *found,
                     uint64_t features) {
    for (size_t i = 0; i < list->count; i++)
        if (look_alike(&list->items[i], found, features))
            return true;
    return false;
}

void search_note_failure(VariantSearch *search, Counterexample failure) {
    /* Each further hang would take as long, and a rule that always fails has no more to show. */
    search->must_stop = runtime_timed_out(search->verifier.runtime) ||
                        ++search->failures > search->verifier.options->variants / 2;
    for (size_t i = 0; i < search->found.count; i++)
        if (search->found.items[i].trigger == failure.trigger &&
            look_alike(&search->found.items[i], &failure, PLAIN_FEATURES))
            return;
    if (search->found.count < MOST_FOUND)
        VECTOR_PUSH(search->verifier.arena->context, &search->found, failure);
}

/* Whether it has all that some known cause needs. One that needs nothing explains nothing. */
static bool is_explained(const CounterexampleList *causes, const Counterexample *found) {
    for (size_t i = 0; i < causes->count; i++) {
        uint64_t needed = list_features(causes->items[i].variant);
        if (needed && look_alike(&causes->items[i], found, needed))
            return true;
    }
    return false;
}

CounterexampleList search_list_causes(VariantSearch *search) {
    Arena *arena = search->verifier.arena;
    CounterexampleList causes = {0};
    CounterexampleList taken = {0};
    bool *is_taken = NEW_ARRAY(arena, bool, search->found.count);
    /* Those that look unlike all that have been shrunk go first. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < search->found.count && taken.count < MOST_SHRUNK; i++) {
            const Counterexample *found = &search->found.items[i];
            if (is_taken[i] || is_explained(&causes, found) ||
                (pass == 0 && has_like(&taken, found, PLAIN_FEATURES)))
                continue;
            is_taken[i] = true;
            ARENA_PUSH(arena, &taken, *found);
            Counterexample shrunk = search_shrink(search, *found);
            if (!is_explained(&causes, &shrunk) && !has_like(&causes, &shrunk, UINT64_MAX))
                ARENA_PUSH(arena, &causes, shrunk);
        }
    }
    return causes;
}
