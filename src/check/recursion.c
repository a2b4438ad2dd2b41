/* Finds declarations that refer to themselves, and bounds how deep the others nest. */
#include "check/checker.h"
#include "syntax/limits.h"

static void visit(Checker *checker, Decl *decl, uint32_t above);

/* Returns the depth of what the mention names. */
static uint32_t follow(Checker *checker, Decl *from, const Expr *mention, uint32_t above) {
    Decl *to = mention->decl;
    if (to->syntax->visit == VISIT_OPEN) {
        report_error(checker->diagnostics, mention->span,
                     to == from ? "the language has no recursion"
                                : arena_printf(checker->arena,
                                               "'%s' leads to '%s', which comes back to it here",
                                               to->name, from->name),
                     "%s '%s' is defined in terms of itself", decl_keyword(to->kind), to->name);
        from->syntax->faulty = true;
        return 0;
    }
    if (above <= MAX_TOTAL_NESTING)
        visit(checker, to, above);
    if (to->syntax->visit == VISIT_NEW)
        return MAX_TOTAL_NESTING;
    from->syntax->faulty |= to->syntax->faulty && to->kind != DECL_OP;
    return to->syntax->depth;
}

/* `above` is the depth of the declarations on the way here, which bounds this recursion too. */
static void visit(Checker *checker, Decl *decl, uint32_t above) {
    DeclSyntax *syntax = decl->syntax;
    if (syntax->visit != VISIT_NEW)
        return;
    syntax->visit = VISIT_OPEN;
    uint32_t deepest = 0;
    for (const Decl *part = decl; part; part = part->next_definition) {
        const ExprList *references = &part->syntax->references;
        uint32_t own = part->syntax->depth;
        syntax->faulty |= part->syntax->faulty;
        deepest = own > deepest ? own : deepest;
        for (size_t i = 0; i < references->count; i++) {
            uint32_t depth = own + follow(checker, decl, references->items[i], above + own);
            deepest = depth > deepest ? depth : deepest;
        }
        if (part != decl)
            part->syntax->visit = VISIT_DONE;
    }
    if (deepest > MAX_TOTAL_NESTING && !syntax->faulty) {
        report_error(checker->diagnostics, decl->name_span, NULL,
                     "with all that it refers to, '%s' nests more than %d levels deep", decl->name,
                     MAX_TOTAL_NESTING);
        syntax->faulty = true;
    }
    /* Looking inside one definition leads on to those after it. */
    for (const Decl *part = decl; part; part = part->next_definition)
        part->syntax->faulty |= syntax->faulty;
    syntax->depth = syntax->faulty ? 0 : deepest;
    syntax->visit = VISIT_DONE;
}

void check_recursion(Checker *checker, Decl *decl) {
    visit(checker, decl, 0);
}
