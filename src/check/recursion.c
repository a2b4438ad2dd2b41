/* Finds declarations that refer to themselves, and bounds how deep the others nest. */
#include "check/checker.h"
#include "syntax/limits.h"

static void visit(Checker *checker, const Decl *decl, uint32_t above);

/* Returns the depth of what the mention names. */
static uint32_t follow(Checker *checker, const Decl *from, Reference mention, uint32_t above) {
    const Decl *to = mention.decl;
    if (to->state->visit == VISIT_OPEN) {
        report_error(checker->diagnostics, mention.span,
                     to == from ? "the language has no recursion"
                                : arena_printf(checker->arena,
                                               "'%s' leads to '%s', which comes back to it here",
                                               to->name, from->name),
                     "%s '%s' is defined in terms of itself", decl_keyword(to->kind), to->name);
        from->state->faulty = true;
        return 0;
    }
    if (above <= MAX_TOTAL_NESTING)
        visit(checker, to, above);
    if (to->state->visit == VISIT_NEW)
        return MAX_TOTAL_NESTING;
    from->state->faulty |= to->state->faulty && to->kind != DECL_OP;
    return to->state->depth;
}

/* `above` is the depth of the declarations on the way here, which bounds this recursion too. */
static void visit(Checker *checker, const Decl *decl, uint32_t above) {
    DeclState *state = decl->state;
    if (state->visit != VISIT_NEW)
        return;
    state->visit = VISIT_OPEN;
    uint32_t deepest = 0;
    for (const Decl *part = decl; part; part = part->state->next_definition) {
        uint32_t own = part->state->depth;
        state->faulty |= part->state->faulty;
        deepest = own > deepest ? own : deepest;
        for (size_t i = 0; i < part->state->references.count; i++) {
            uint32_t depth =
                own + follow(checker, decl, part->state->references.items[i], above + own);
            deepest = depth > deepest ? depth : deepest;
        }
        if (part != decl)
            part->state->visit = VISIT_DONE;
    }
    if (deepest > MAX_TOTAL_NESTING && !state->faulty) {
        report_error(checker->diagnostics, decl->name_span, NULL,
                     "with all that it refers to, '%s' nests more than %d levels deep", decl->name,
                     MAX_TOTAL_NESTING);
        state->faulty = true;
    }
    /* Looking inside one definition leads on to those after it. */
    for (const Decl *part = decl; part; part = part->state->next_definition)
        part->state->faulty |= state->faulty;
    state->depth = state->faulty ? 0 : deepest;
    state->visit = VISIT_DONE;
}

void check_recursion(Checker *checker, Decl *decl) {
    visit(checker, decl, 0);
}
