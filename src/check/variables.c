/* The variables of the declaration that is being resolved. */
#include "check/resolve.h"
#include "syntax/limits.h"

Variable *variable_find(const Resolver *r, const char *name) {
    Variable *variable = map_get_text(&r->checker->variables, name);
    return variable && variable->facts->visible ? variable : NULL;
}

Variable *variable_new(Resolver *r, const Expr *name) {
    Checker *checker = r->checker;
    if (r->decl->slot_count == MAX_VARIABLES)
        report_error(r->diagnostics, name->span, NULL, "'%s' has more than %d variables",
                     r->decl->name, MAX_VARIABLES);
    Variable *variable = NEW(checker->arena, Variable);
    *variable = (Variable){name->text.data, name->span, r->decl->slot_count++,
                           NEW(checker->arena, VariableFacts)};
    variable->facts->visible = true;
    variable->facts->exempt = r->in_expect || variable->name[0] == '_';
    variable->facts->hidden = variable_find(r, variable->name);
    map_put_text(checker->arena->context, &checker->variables, variable->name, variable);
    VECTOR_PUSH(checker->arena->context, &r->variables, variable);
    return variable;
}

void variable_hide(Resolver *r, Variable *variable) {
    variable->facts->visible = false;
    if (variable->facts->hidden)
        map_put_text(r->checker->arena->context, &r->checker->variables, variable->name,
                     variable->facts->hidden);
}

void variable_bind(Resolver *r, Variable *variable) {
    if (variable->facts->bound)
        return;
    variable->facts->bound = true;
    variable->facts->trail_index = r->trail.count;
    VECTOR_PUSH(r->checker->arena->context, &r->trail, variable);
}

void variable_mention(Expr *name, Variable *variable) {
    name->kind = EXPR_VARIABLE;
    name->variable = variable;
    variable->facts->mentions++;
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
        variable->facts->visible = false;
        if (warn && !variable->facts->exempt && variable->facts->mentions == 1 &&
            r->diagnostics->warning_count <= MAX_MESSAGES)
            report_warning(r->diagnostics, variable->span, unused_help(r, variable),
                           "'%s' is bound but never used", variable->name);
    }
    VECTOR_FREE(context, &r->variables);
    VECTOR_FREE(context, &r->trail);
    map_free(context, &r->symbols);
}
