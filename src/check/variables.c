/* The variables of the declaration that is being resolved. */
#include "check/resolve.h"
#include "syntax/limits.h"

Variable *variable_find(const Resolver *r, const char *name) {
    Variable *variable = map_get_text(&r->checker->variables, name);
    return variable && variable->state->visible ? variable : NULL;
}

Variable *variable_new(Resolver *r, const Ast *name) {
    Checker *checker = r->checker;
    if (r->decl->slot_count == MAX_VARIABLES)
        report_error(r->diagnostics, name->span, NULL, "'%s' has more than %d variables",
                     r->decl->name, MAX_VARIABLES);
    Variable *variable = NEW(checker->arena, Variable);
    *variable = (Variable){.name = name->text.data,
                           .span = name->span,
                           .slot = r->decl->slot_count++,
                           .state = NEW(checker->arena, VariableState)};
    variable->state->visible = true;
    variable->state->exempt = r->in_expect || variable->name[0] == '_';
    variable->state->hidden = variable_find(r, variable->name);
    map_put_text(checker->arena->context, &checker->variables, variable->name, variable);
    VECTOR_PUSH(checker->arena->context, &r->variables, variable);
    return variable;
}

void variable_hide(Resolver *r, Variable *variable) {
    variable->state->visible = false;
    if (variable->state->hidden)
        map_put_text(r->checker->arena->context, &r->checker->variables, variable->name,
                     variable->state->hidden);
}

void variable_bind(Resolver *r, Variable *variable) {
    if (variable->state->bound)
        return;
    variable->state->bound = true;
    variable->state->trail_index = r->trail.count;
    VECTOR_PUSH(r->checker->arena->context, &r->trail, variable);
}

Expr *variable_mention(Resolver *r, const Ast *name, Variable *variable) {
    Expr *mention = expr_new(r->checker, EXPR_VARIABLE, name->span);
    mention->variable = variable;
    variable->state->mentions++;
    return mention;
}

static const char *unused_help(Resolver *r, const Variable *variable) {
    Arena *arena = r->checker->arena;
    Suggestion suggestion = {.word = bytes_of(variable->name)};
    if (dtype_alias(suggestion.word))
        return arena_printf(arena, "here it matches anything; the element type is '%s'",
                            dtype_alias(suggestion.word));
    for (DType dtype = DTYPE_UNKNOWN + 1; dtype < DTYPE_COUNT; dtype++)
        suggest(&suggestion, dtype_name(dtype));
    for (size_t i = 0; i < r->variables.count; i++)
        suggest(&suggestion, r->variables.items[i]->name);
    return suggestion_help(
        arena, &suggestion,
        arena_printf(arena, "write '_' or '_%s' if that is intended", variable->name));
}

void variables_finish(Resolver *r, bool warn) {
    Context *context = r->checker->arena->context;
    for (size_t i = 0; i < r->variables.count; i++) {
        const Variable *variable = r->variables.items[i];
        variable->state->visible = false;
        if (warn && !variable->state->exempt && variable->state->mentions == 1 &&
            r->diagnostics->warning_count <= MAX_MESSAGES)
            report_warning(r->diagnostics, variable->span, unused_help(r, variable),
                           "'%s' is bound but never used", variable->name);
    }
    r->decl->variable_count = r->decl->slot_count;
    VECTOR_FREE(context, &r->variables);
    VECTOR_FREE(context, &r->trail);
    map_free(context, &r->symbols);
}
