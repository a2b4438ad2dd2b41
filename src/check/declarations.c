/* Builds the core form of each kind of declaration, and of each entry of a rule's `for`. */
#include "check/resolve.h"
#include "syntax/limits.h"

/* Parameters, or the names of a rule's `for`. */
static Variable *add_name(Resolver *r, const Ast *name) {
    if (name->kind != AST_WILDCARD && variable_find(r, name->text.data))
        report_error(r->diagnostics, name->span, NULL, "'%s' is named twice", name->text.data);
    Variable *variable = variable_new(r, name);
    variable->state->exempt = true;
    return variable;
}

static void resolve_callable(Resolver *r, const AstDecl *ast) {
    Decl *decl = r->decl;
    if (is_capitalised(bytes_of(decl->name)))
        report_error(r->diagnostics, decl->name_span, "a capitalised name is an operator",
                     "the name of a %s starts in lower case", decl_keyword(decl->kind));
    for (size_t i = 0; i < ast->params.count; i++) {
        Variable *param = add_name(r, ast->params.items[i]);
        if (decl->kind == DECL_FN)
            variable_bind(r, param);
    }
    decl->body = resolve_root(r, ast->body, decl->kind == DECL_FN ? resolve_expr : resolve_pattern);
    resolve_clauses(r);
    for (size_t i = 0; i < decl->param_count && !decl->state->faulty; i++)
        if (!r->variables.items[i]->state->bound)
            report_error(r->diagnostics, r->variables.items[i]->span,
                         "a pattern binds its parameters, by matching or by 'let'",
                         "this definition never binds '%s'", r->variables.items[i]->name);
}

static void resolve_op(Resolver *r, const AstDecl *ast) {
    for (size_t i = 0; i < ast->op_params.count; i++)
        variable_bind(r, add_name(r, ast_target_name(ast->op_params.items[i].name)));
    r->decl->state->defaults = expr_list_new(r->checker, ast->op_params.count);
    for (size_t i = 0; i < ast->op_params.count; i++)
        r->decl->state->defaults.items[i] = resolve_value(r, ast->op_params.items[i].fallback);
    resolve_clauses(r);
}

static Resolver start(Checker *checker, Decl *decl) {
    Resolver r = {.checker = checker,
                  .diagnostics = checker->diagnostics,
                  .decl = decl,
                  .referrer = decl->state};
    r.errors_before = checker->diagnostics->errors_seen;
    return r;
}

static void finish(Resolver *r) {
    Decl *decl = r->decl;
    decl->state->has_errors |= decl->state->faulty || decl->file->scope->lacks_imports ||
                               r->diagnostics->errors_seen != r->errors_before;
    variables_finish(r, decl->file->scope->authored && !decl->state->has_errors && !r->is_repeat);
}

/* The entries of a `for`, or unknown after an error. */
static Term fold_entries(Checker *checker, const Decl *rule, const Expr *written) {
    Constant list = constant_value(checker, rule, written);
    if (list.obstacle)
        report_error(checker->diagnostics, written->span,
                     arena_printf(checker->arena, "'%.*s' is unknown while the rules load",
                                  SPAN_ARGS(list.obstacle->span)),
                     "the list of 'for' must be a constant");
    else if (list.value.kind == TERM_PARAM)
        report_error(checker->diagnostics, written->span,
                     "use a 'define', and test the param in a 'where' clause",
                     "the list of 'for' can't be a 'param', which may be set later");
    else if (list.value.kind != TERM_LIST && list.value.kind != TERM_UNKNOWN)
        report_error(checker->diagnostics, written->span, "as in: for Act in [Relu, Tanh]",
                     "'for' needs a list");
    else if (list.value.count > MAX_FOR_ENTRIES)
        report_error(checker->diagnostics, written->span,
                     "compare in a 'where' clause instead of listing every case",
                     "rule '%s' has %u entries in its 'for' list; the limit is %d", rule->name,
                     list.value.count, MAX_FOR_ENTRIES);
    else
        return list.value;
    return term_unknown();
}

/* Resolves the rule once more, with `values` in the place of the names of its `for`. */
static bool add_instance(Checker *checker, Decl *rule, const AstList *names, const Term *values) {
    Decl *instance = arena_copy(checker->arena, rule, sizeof *rule);
    Resolver r = start(checker, instance);
    r.is_repeat = rule->instances.count > 0;
    instance->instances = (DeclList){0};
    for (size_t i = 0; i < names->count; i++)
        add_name(&r, names->items[i])->state->entry = &values[i];
    instance->slot_count = 0;
    size_t parts_before = checker->parts_made;
    resolve_clauses(&r);
    bool affordable = spend_expansion(checker, rule, checker->parts_made - parts_before);
    rule->state->has_errors |= !affordable;
    finish(&r);
    ARENA_PUSH(checker->arena, &rule->instances, instance);
    return affordable && !diagnostics_full(checker->diagnostics);
}

static void expand_for(Checker *checker, Decl *rule, const AstList *names, const Expr *written) {
    Term list = fold_entries(checker, rule, written);
    rule->state->has_errors |= list.kind != TERM_LIST;
    /* The rest of the rule is still checked, with nothing known of the names. */
    if (list.kind != TERM_LIST && !diagnostics_full(checker->diagnostics))
        add_instance(checker, rule, names, NEW_ARRAY(checker->arena, Term, names->count));
    for (size_t i = 0; i < list.count; i++) {
        Term parts = names->count > 1 ? list.items[i] : term_list(&list.items[i], 1);
        if (parts.kind != TERM_LIST || parts.count != names->count) {
            bool is_spelled_out = written->kind == EXPR_LIST && written->items.count == list.count;
            report_error(
                checker->diagnostics, (is_spelled_out ? written->items.items[i] : written)->span,
                NULL, "the 'for' of rule '%s' has %zu names, so each entry must be a list of %zu",
                rule->name, names->count, names->count);
            rule->state->has_errors = true;
        } else if (!add_instance(checker, rule, names, parts.items)) {
            return;
        }
    }
}

void resolve_part(Checker *checker, Decl *decl, const Ast *body) {
    Resolver r = start(checker, decl);
    if (body)
        decl->body = resolve_value(&r, body);
    else
        resolve_clauses(&r);
    finish(&r);
}

void resolve_decl(Checker *checker, Decl *decl) {
    const AstDecl *ast = decl->state->ast;
    const Modifier *loop = ast_modifier(ast, MODIFIER_FOR);
    Resolver r = start(checker, decl);
    const Expr *entries = loop ? resolve_expr(&r, loop->value) : NULL;
    if (decl->kind == DECL_DEFINE || decl->kind == DECL_PARAM)
        decl->body = resolve_value(&r, ast->body);
    else if (decl->kind == DECL_FN || decl->kind == DECL_PATTERN)
        resolve_callable(&r, ast);
    else if (decl->kind == DECL_OP)
        resolve_op(&r, ast);
    else if (!loop)
        resolve_clauses(&r);
    finish(&r);
    if (loop)
        expand_for(checker, decl, &loop->items, entries);
    else if (decl->kind == DECL_RULE || decl->kind == DECL_BUILTIN)
        ARENA_PUSH(checker->arena, &decl->instances, decl);
}
