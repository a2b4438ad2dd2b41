/* Trying the settings of attributes two at a time, since some matter only beside another.
 *
 * A setting is a mutation with the state of the random numbers that it drew on. From that state it
 * makes the same choices in any variant that has the same steps. */
#include "tools/verify/search.h"

#define MOST_SETTINGS 64
#define SETTINGS_PER_TARGET 4
#define SAMPLES 1024
/* One variant covers every pair among its settings. */
#define SETTINGS_PER_VARIANT 5

typedef struct AttrSetting {
    Mutation mutation;
    Random random;
    uint64_t target;
    bool agrees;       /* On its own, the rule fires and is right. */
    uint64_t partners; /* As bits: the settings that it has been tried with. */
} AttrSetting;

typedef struct Pairing {
    VariantSearch *search;
    const TestCase *base;
    AttrSetting settings[MOST_SETTINGS];
    size_t count;
    uint64_t chosen; /* As bits: those of the variant at hand. */
} Pairing;

static bool apply_setting(Mutator *mutator, const AttrSetting *setting) {
    Random kept = mutator->random;
    mutator->random = setting->random;
    bool changed = setting->mutation(mutator);
    mutator->random = kept;
    return changed;
}

static bool apply_chosen(Mutator *mutator) {
    const Pairing *pairing = mutator->data;
    for (size_t i = 0; i < pairing->count; i++)
        if (pairing->chosen >> i & 1)
            apply_setting(mutator, &pairing->settings[i]);
    return true;
}

static size_t count_with_target(const Pairing *pairing, uint64_t target) {
    size_t count = 0;
    for (size_t i = 0; i < pairing->count; i++)
        count += pairing->settings[i].target == target;
    return count;
}

/* Keeps a few that differ for each attribute, list and optional input. */
static void sample_settings(Pairing *pairing) {
    static const Mutation kinds[] = {mutate_attribute, mutate_attribute, mutate_integers,
                                     mutate_attribute, mutate_optional_input};
    Mutator *mutator = &pairing->search->mutator;
    Arena *arena = mutator->arena;
    Table seen = {0};
    hash_is_new(arena->context, &seen, test_case_hash(pairing->base));
    for (size_t i = 0; i < SAMPLES && pairing->count < MOST_SETTINGS; i++) {
        ArenaMark mark = arena_mark(arena);
        AttrSetting setting = {.mutation = kinds[i % COUNT_OF(kinds)],
                               .random = {random_next(&mutator->random)}};
        mutator->variant = test_case_copy(arena, pairing->base);
        bool changed = apply_setting(mutator, &setting);
        setting.target = mutator->target;
        if (changed && count_with_target(pairing, setting.target) < SETTINGS_PER_TARGET &&
            hash_is_new(arena->context, &seen, test_case_hash(mutator->variant)))
            pairing->settings[pairing->count++] = setting;
        arena_rewind(arena, mark);
    }
    table_free(arena->context, &seen);
}

static TrialOutcome try_chosen(Pairing *pairing, uint64_t chosen) {
    TrialOutcome outcome = OUTCOME_INVALID;
    pairing->chosen = chosen;
    search_attempt(pairing->search, pairing->base, apply_chosen, NULL, &outcome);
    bool is_settled = outcome == OUTCOME_AGREED || __builtin_popcountll(chosen) <= 2;
    for (size_t i = 0; is_settled && i < pairing->count; i++)
        if (chosen >> i & 1)
            pairing->settings[i].partners |= chosen;
    return outcome;
}

static bool is_untried_pair(const Pairing *pairing, size_t first, size_t second) {
    return pairing->settings[first].target != pairing->settings[second].target &&
           !(pairing->settings[first].partners >> second & 1);
}

/* Adds settings that agree on their own, and that make new pairs. */
static uint64_t add_company(Pairing *pairing, uint64_t chosen) {
    size_t start = pick_below(&pairing->search->mutator, pairing->count);
    for (size_t i = 0; i < pairing->count && __builtin_popcountll(chosen) < SETTINGS_PER_VARIANT;
         i++) {
        size_t index = (start + i) % pairing->count;
        const AttrSetting *setting = &pairing->settings[index];
        bool fits = setting->agrees && (chosen & ~setting->partners) != 0;
        for (size_t j = 0; j < pairing->count; j++)
            fits &= !(chosen >> j & 1) || pairing->settings[j].target != setting->target;
        chosen |= (uint64_t)fits << index;
    }
    return chosen;
}

static void try_pair(Pairing *pairing, size_t first, size_t second) {
    uint64_t pair = UINT64_C(1) << first | UINT64_C(1) << second;
    if (pairing->settings[first].agrees && pairing->settings[second].agrees) {
        uint64_t chosen = add_company(pairing, pair);
        if (try_chosen(pairing, chosen) != OUTCOME_AGREED && chosen != pair)
            try_chosen(pairing, pair);
        return;
    }
    /* One that fires or runs only beside the other has yet to meet the rest. */
    if (try_chosen(pairing, pair) == OUTCOME_AGREED)
        for (int i = 0; i < 2; i++)
            try_chosen(pairing, add_company(pairing, pair));
}

/* Attributes come before lists and inputs, and settings that agree alone before others, since
 * several of those fit one variant. */
static int turn_of(const AttrSetting *first, const AttrSetting *second) {
    if (first->agrees && second->agrees)
        return 0;
    if (first->mutation == mutate_attribute && second->mutation == mutate_attribute)
        return first->agrees || second->agrees ? 1 : 2;
    return 3;
}

/* Takes the pairs in a scattered order, so that a small budget spreads over all the attributes. */
static void try_pairs(Pairing *pairing, size_t budget) {
    const size_t stride = 4099; /* A prime, above the number of pairs. */
    size_t count = pairing->count;
    for (int turn = 0; turn <= 3; turn++) {
        /* The last turn has the most pairs, and the fewest that run. */
        size_t end = turn < 3 ? budget : (3 * pairing->search->spent + budget) / 4;
        for (size_t i = 0; i < count * count && search_can_spend(pairing->search, end); i++) {
            size_t first = i * stride % (count * count) / count;
            size_t second = i * stride % count;
            if (turn_of(&pairing->settings[first], &pairing->settings[second]) == turn &&
                is_untried_pair(pairing, first, second))
                try_pair(pairing, first, second);
        }
    }
}

void sweep_pairs(VariantSearch *search, size_t budget) {
    TestCaseList kinds = search_list_kinds(search);
    Pairing *pairing = NEW(search->verifier.arena, Pairing);
    search->mutator.data = pairing;
    for (size_t i = 0; i < kinds.count && search_can_spend(search, i ? budget / 2 : budget); i++) {
        *pairing = (Pairing){.search = search, .base = kinds.items[i]};
        /* The first test may take all of it, and the rest share what it leaves of a half. */
        size_t share = i == 0 ? budget : budget / 2;
        sample_settings(pairing);
        for (size_t j = 0; j < pairing->count && search_can_spend(search, share); j++)
            pairing->settings[j].agrees = try_chosen(pairing, UINT64_C(1) << j) == OUTCOME_AGREED;
        try_pairs(pairing, share);
    }
}
