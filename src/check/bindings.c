/* Listing the variables that a rule binds. */
#include "check/bindings.h"

typedef struct Lister {
    Arena *arena;
    bool *listed; /* By slot. */
    VariableList variables;
} Lister;

static void list_pattern(Lister *lister, const Expr *pattern) {
    if (pattern->kind == EXPR_NOT)
        return;
    if (pattern->kind == EXPR_VARIABLE && !lister->listed[pattern->variable->slot]) {
        lister->listed[pattern->variable->slot] = true;
        ARENA_PUSH(lister->arena, &lister->variables, pattern->variable);
    }
    FOR_EACH_PART (part, pattern)
        list_pattern(lister, part);
}

VariableList decl_list_bindings(Arena *arena, const Decl *decl) {
    Lister lister = {.arena = arena, .listed = NEW_ARRAY(arena, bool, decl->variable_count)};
    for (size_t i = 0; i < decl->clauses.count; i++) {
        const Clause *clause = &decl->clauses.items[i];
        bool matches = clause->kind == CLAUSE_MATCH || clause->kind == CLAUSE_MATCH_ALL;
        for (size_t j = 0; (matches || clause->kind == CLAUSE_LET) && j < clause->targets.count;
             j++)
            list_pattern(&lister, clause->targets.items[j]);
        if (matches)
            list_pattern(&lister, clause->value);
    }
    return lister.variables;
}
