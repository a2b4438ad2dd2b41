/* Moving each constant as far as it can go while the rule still fires.
 *
 * A rule that takes a number for another within some tolerance is most wrong at the edge of that
 * window, wherever the rule has computed it to be. Finding the edge needs no runtime. */
#include "tools/verify/search.h"

#include <math.h>

/* Offsets are 2 to these powers, times the constant's magnitude or 1. */
#define LEAST_POWER (-40.0)
#define GREATEST_POWER 24.0
#define BISECTIONS 9

/* A constant, or a float attribute, and what to add to it. */
typedef struct Nudge {
    int item; /* Or NO_ITEM. */
    size_t step;
    int attr;
    double sign;
    double power;
} Nudge;

static double nudged(const Nudge *nudge, double number) {
    return number + nudge->sign * exp2(nudge->power) * (number == 0 ? 1 : fabs(number));
}

static bool apply_nudge(Mutator *mutator) {
    const Nudge *nudge = mutator->data;
    if (nudge->item == NO_ITEM) {
        CaseStep *step = &mutator->variant->steps.items[nudge->step];
        Attr attr = step->attrs[nudge->attr];
        attr.f = (float)fmax(fmin(nudged(nudge, attr.f), 1e30), -1e30);
        step_set_attr(mutator->arena, step, attr);
        return true;
    }
    Tensor *contents = item_edit_contents(mutator, item_at(mutator, nudge->item));
    for (size_t i = 0; i < contents->count; i++)
        data_set_nearest(contents, i, nudged(nudge, tensor_float(contents, i)));
    return true;
}

static bool fires_at(VariantSearch *search, const TestCase *base, Nudge *nudge, double power) {
    Mutator *mutator = &search->mutator;
    ArenaMark mark = arena_mark(mutator->arena);
    nudge->power = power;
    mutator->variant = test_case_copy(mutator->arena, base);
    bool fires = apply_nudge(mutator) && trial_fires(&search->verifier, mutator->variant);
    arena_rewind(mutator->arena, mark);
    return fires;
}

static void try_edges(VariantSearch *search, const TestCase *base, Nudge nudge) {
    search->mutator.data = &nudge;
    for (int side = -1; side <= 1; side += 2) {
        double inside = LEAST_POWER;
        double outside = GREATEST_POWER;
        nudge.sign = side;
        if (fires_at(search, base, &nudge, outside))
            continue;
        for (int i = 0; i < BISECTIONS; i++) {
            double middle = (inside + outside) / 2;
            *(fires_at(search, base, &nudge, middle) ? &inside : &outside) = middle;
        }
        nudge.power = inside;
        search_attempt(search, base, apply_nudge, NULL, &(TrialOutcome){0});
    }
    search->mutator.data = NULL;
}

static void try_constants(VariantSearch *search, const TestCase *base, size_t budget) {
    for (int i = 0; i < (int)base->items.count && search_can_spend(search, budget); i++) {
        const CaseItem *item = &base->items.items[i];
        if (item->role == ROLE_CONSTANT && dtype_is_float(item->dtype) &&
            tensor_is_uniform(item->contents))
            try_edges(search, base, (Nudge){.item = i});
    }
    for (size_t i = 0; i < base->steps.count; i++) {
        const CaseStep *step = &base->steps.items[i];
        for (int j = 0; j < step->attr_count && search_can_spend(search, budget); j++)
            if (step->attrs[j].kind == ATTR_FLOAT)
                try_edges(search, base, (Nudge){.item = NO_ITEM, .step = i, .attr = j});
    }
}

void sweep_edges(VariantSearch *search, size_t budget) {
    TestCaseList kinds = search_list_kinds(search);
    for (size_t i = 0; i < kinds.count && i < budget / 8; i++)
        try_constants(search, kinds.items[i], budget);
}
