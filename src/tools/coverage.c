/* Counting what tests reach, and listing what they don't. */
#include "tools/tests.h"

#include "base/map.h"
#include "vm/observer.h"

#include <stdlib.h>

/* A rule's name, an alternative or a condition. */
typedef struct Part {
    Span span;
    bool is_condition;
} Part;

struct Coverage {
    Arena *arena;
    Observer observer;
    Table reached;                /* Of Part. Those that have been reported go in too. */
    VECTOR(const Expr *) offered; /* The alternatives of the latest match, which may yet fire. */
    size_t negations;             /* How many `not` patterns are open. */
    Map listed;                   /* The named patterns whose gaps are listed. */
    Findings *gaps;
};

static bool is_same_part(const void *item, const void *key) {
    const Part *a = item;
    const Part *b = key;
    return a->span.source == b->span.source && a->span.start == b->span.start &&
           a->span.end == b->span.end && a->is_condition == b->is_condition;
}

/* Returns whether this is the first time. */
static bool reach(Coverage *coverage, Part part) {
    uint64_t hash = hash_mix(hash_mix(part.span.source->order, part.span.start), part.span.end);
    if (table_find(&coverage->reached, hash, is_same_part, &part))
        return false;
    table_add(coverage->arena->context, &coverage->reached, hash,
              arena_copy(coverage->arena, &part, sizeof part));
    return true;
}

static void on_attempt(void *data, const Code *rule, Value *root) {
    (void)rule;
    (void)root;
    ((Coverage *)data)->negations = 0;
}

/* No match that fires takes an alternative under `not`: one counts when it stops a match. */
static void on_step(void *data, const Code *code, const Instr *instr, const Term *top) {
    (void)top;
    Coverage *coverage = data;
    const Expr *taken = instr->opcode == DO_TAKEN ? code_origin(code, instr).expr : NULL;
    if (instr->opcode == DO_NOT_BEGIN)
        coverage->negations++;
    else if (instr->opcode == DO_NOT_FAILED)
        coverage->negations--;
    else if (taken && coverage->negations > 0)
        reach(coverage, (Part){taken->span, false});
}

static void on_miss(void *data, const Miss *miss) {
    Coverage *coverage = data;
    if (miss->kind == MISS_NEGATED)
        coverage->negations--;
    else if (miss->kind == MISS_CONDITION)
        reach(coverage, (Part){miss->origin.expr->span, true});
}

static void on_match(void *data, const Match *match, const Expr *const *taken, size_t taken_count) {
    (void)match;
    Coverage *coverage = data;
    coverage->offered.count = 0;
    for (size_t i = 0; i < taken_count; i++)
        ARENA_PUSH(coverage->arena, &coverage->offered, taken[i]);
}

Coverage *coverage_new(Arena *arena) {
    Coverage *coverage = NEW(arena, Coverage);
    coverage->arena = arena;
    coverage->observer = (Observer){.data = coverage,
                                    .attempt = on_attempt,
                                    .step = on_step,
                                    .miss = on_miss,
                                    .match = on_match};
    return coverage;
}

const Observer *coverage_observer(const Coverage *coverage) {
    return &coverage->observer;
}

void coverage_note_firing(Coverage *coverage, const Decl *rule) {
    reach(coverage, (Part){rule->name_span, false});
    for (size_t i = 0; rule->kind == DECL_RULE && i < coverage->offered.count; i++)
        reach(coverage, (Part){coverage->offered.items[i]->span, false});
}

static void list_clauses(Coverage *coverage, const Decl *decl, const Clause *clauses);

static void list_pattern(Coverage *coverage, const Decl *owner, const Expr *pattern) {
    if (pattern->kind == EXPR_INLINED && pattern->decl->file->pack->requested &&
        !map_get(&coverage->listed, pattern->decl)) {
        map_put(coverage->arena->context, &coverage->listed, pattern->decl, coverage);
        list_pattern(coverage, owner, pattern->body);
    }
    FOR_EACH_PART (part, pattern) {
        if (pattern->kind != EXPR_EITHER || !reach(coverage, (Part){part->span, false}))
            list_pattern(coverage, pattern->kind == EXPR_DEFINITION ? pattern->decl : owner, part);
        else if (part->kind == EXPR_DEFINITION)
            findings_add(coverage->gaps, SEVERITY_WARNING, part->decl->name_span, NULL,
                         "no test fires through this definition of '%s'", part->decl->name);
        else
            findings_add(coverage->gaps, SEVERITY_WARNING, part->span, NULL,
                         "no test fires through this alternative of '%s'", owner->name);
    }
    if (pattern->kind == EXPR_DEFINITION)
        list_clauses(coverage, pattern->decl, pattern->clauses);
}

/* Only a target can make such a condition fail, and a rule's own tests need none. */
static bool asks_target(const Expr *condition, bool into_calls) {
    bool asks = condition->kind == EXPR_FUNCTION && condition->function == FUNCTION_is_legal;
    if (into_calls && condition->kind == EXPR_CALL)
        asks = asks_target(condition->decl->body, false);
    FOR_EACH_PART (part, condition)
        asks |= asks_target(part, into_calls);
    return asks;
}

static void list_clauses(Coverage *coverage, const Decl *decl, const Clause *clauses) {
    for (size_t i = 0; i < decl->clauses.count; i++) {
        const Clause *clause = &clauses[i];
        if (clause->kind == CLAUSE_MATCH || clause->kind == CLAUSE_MATCH_ALL)
            list_pattern(coverage, decl, clause->value);
        else if (clause->kind == CLAUSE_WHERE && !asks_target(clause->value, true) &&
                 reach(coverage, (Part){clause->value->span, true}))
            findings_add(coverage->gaps, SEVERITY_WARNING, clause->value->span, NULL,
                         "no test makes this condition of '%s' fail", decl->name);
    }
}

static int by_place(const void *a, const void *b) {
    Span left = ((const Diagnostic *)a)->span;
    Span right = ((const Diagnostic *)b)->span;
    if (left.source->order != right.source->order)
        return left.source->order < right.source->order ? -1 : 1;
    if (left.start != right.start)
        return left.start < right.start ? -1 : 1;
    return (left.end < right.end) - (left.end > right.end);
}

bool needs_model_file(const Decl *rule) {
    return rule->kind == DECL_BUILTIN &&
           (rule->rule.pass == PASS_INLINE_BRANCHES || rule->rule.pass == PASS_INLINE_FUNCTIONS ||
            rule->rule.pass == PASS_UNROLL_LOOPS || rule->rule.pass == PASS_LIMIT_GROWTH ||
            rule->rule.pass == PASS_SEQUENCE_MAP_AS_LOOP);
}

void coverage_list_gaps(Coverage *coverage, const DeclList *rules, Findings *gaps) {
    coverage->gaps = gaps;
    size_t first = gaps->list.count;
    for (size_t i = 0; i < rules->count; i++) {
        const Decl *rule = rules->items[i];
        if (!needs_model_file(rule) && reach(coverage, (Part){rule->name_span, false})) {
            findings_add(gaps, SEVERITY_WARNING, rule->name_span, NULL, "no test makes '%s' fire",
                         rule->name);
            continue;
        }
        for (size_t j = 0; j < rule->instances.count; j++)
            list_clauses(coverage, rule->instances.items[j],
                         rule->instances.items[j]->clauses.items);
    }
    if (gaps->list.count > first)
        qsort(gaps->list.items + first, gaps->list.count - first, sizeof(Diagnostic), by_place);
}
