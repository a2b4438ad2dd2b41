/* Only a `lossy` rule may call `input` or `output`, itself or through what it refers to. */
#include "check/checker.h"

/* check_recursion has bounded the depth, and marked what is circular as faulty. */
static bool changes_interface(const Decl *decl) {
    DeclState *state = decl->state;
    if (state->faulty || state->has_interface_verdict)
        return state->changes_interface;
    state->has_interface_verdict = true;
    for (const Decl *part = decl; part; part = part->state->next_definition) {
        state->changes_interface |= part->state->interface_call.source != NULL;
        for (size_t i = 0; i < part->state->references.count; i++)
            state->changes_interface |= changes_interface(part->state->references.items[i].decl);
    }
    return state->changes_interface;
}

void check_interface_calls(Checker *checker, Decl *decl) {
    const DeclState *state = decl->state;
    if (decl->kind == DECL_FN || decl->kind == DECL_PATTERN ||
        (decl->kind == DECL_RULE && decl->rule.lossy))
        return;
    const char *help = decl->kind == DECL_RULE ? "mark the rule 'lossy'" : NULL;
    Span call = state->interface_call;
    if (call.source)
        report_error(
            checker->diagnostics, call, help,
            "'%.*s' changes the model's inputs or outputs, so only a 'lossy' rule can call it",
            SPAN_ARGS(call));
    for (size_t i = 0; !call.source && i < state->references.count; i++) {
        Reference mention = state->references.items[i];
        if (mention.decl->kind != DECL_OP && changes_interface(mention.decl)) {
            report_error(checker->diagnostics, mention.span, help,
                         "'%s' calls 'input' or 'output', so only a 'lossy' rule can use it",
                         mention.decl->name);
            return;
        }
    }
}
