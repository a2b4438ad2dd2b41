/* What the word at a site names, in the order of check/names.c. */
#include "tools/lsp/site.h"

static bool holds(Span span, const Token *token) {
    return span.start <= token->start && token->end <= span.end;
}

Meaning decl_meaning(const Decl *decl) {
    if (!decl)
        return (Meaning){0};
    if (decl->signature)
        return (Meaning){MEANS_OPERATOR, decl, .signature = decl->signature};
    return (Meaning){MEANS_DECL, .decl = decl};
}

static Meaning pack_meaning(const Unit *unit) {
    return (Meaning){unit ? MEANS_PACK : MEANS_NOTHING, .unit = unit};
}

static Meaning declared(const Site *site, Space space, const char *word) {
    return decl_meaning(
        scope_find(site->checker, site->file, (Name){space, word, NULL}, (Span){0}));
}

static Meaning find_operator(const Site *site, const Ast *name) {
    const Expr *found = operator_find(site->checker, site->file, name);
    return found ? (Meaning){MEANS_OPERATOR, found->decl, .signature = found->signature}
                 : (Meaning){0};
}

/* Of a name that may have a domain before it. */
static Meaning operator_meaning(const Site *site, const Token *name) {
    Ast ast = {.kind = AST_NAME, .span = {&site->file->source, name->start, name->end}};
    ast.text = bytes_of(site_text(site, name));
    if (name->kind == TOKEN_STRING)
        ast.text = bytes_of(arena_string(site->arena, ast.text.data + 1, ast.text.size - 2));
    if (name[-1].kind == TOKEN_SCOPE && token_is_name(name - 2)) {
        ast.domain = bytes_of(site_text(site, name - 2));
        ast.span.start = name[-2].start;
    }
    return find_operator(site, &ast);
}

/* The operator that a list starts with, or a `define` of one. It may be a list of pairs. */
static Meaning first_operator(const Site *site, const Ast *list) {
    const Decl *define =
        list->kind == AST_NAME ? declared(site, SPACE_VALUE, list->text.data).decl : NULL;
    if (define && define->state->ast->body)
        list = define->state->ast->body;
    while (list->kind == AST_LIST && list->items.count > 0)
        list = list->items.items[0];
    return list->kind == AST_NAME ? find_operator(site, list) : (Meaning){0};
}

Meaning called_operator(const Site *site, const Token *callee) {
    const Modifier *loop = site->decl ? ast_modifier(site->decl->state->ast, MODIFIER_FOR) : NULL;
    if (loop && bytes_is(loop->items.items[0]->text, site_text(site, callee)))
        return first_operator(site, loop->value);
    return operator_meaning(site, callee);
}

static Meaning attribute_meaning(const Site *site, const Token *callee, const char *word) {
    Meaning meaning = called_operator(site, callee);
    int index = meaning.signature ? signature_attr(meaning.signature, word) : -1;
    if (index < 0)
        return (Meaning){0};
    meaning.kind = MEANS_ATTRIBUTE;
    meaning.attr = &meaning.signature->attrs[index];
    return meaning;
}

/* The variable that the checker found at a token, or NULL. */
static const Variable *variable_in(const Expr *expr, const Token *token) {
    if (!expr || expr->kind == EXPR_VARIABLE)
        return expr && holds(expr->span, token) ? expr->variable : NULL;
    FOR_EACH_PART (part, expr) {
        const Variable *variable = variable_in(part, token);
        if (variable)
            return variable;
    }
    return NULL;
}

static const Variable *variable_among(const ExprList *exprs, const Token *token) {
    const Variable *variable = NULL;
    for (size_t i = 0; !variable && i < exprs->count; i++)
        variable = variable_in(exprs->items[i], token);
    return variable;
}

static const Variable *variable_of_decl(const Decl *decl, const Token *token) {
    const Variable *variable = variable_in(decl->body, token);
    for (size_t i = 0; !variable && i < decl->clauses.count; i++) {
        const Clause *clause = &decl->clauses.items[i];
        Expr *single[] = {clause->value, clause->extra, clause->type};
        variable = variable_among(&(ExprList){single, COUNT_OF(single), 0}, token);
        variable = variable ? variable : variable_among(&clause->targets, token);
        variable = variable ? variable : variable_among(&clause->values, token);
    }
    for (size_t i = 0; !variable && i < decl->instances.count; i++)
        if (decl->instances.items[i] != decl)
            variable = variable_of_decl(decl->instances.items[i], token);
    return variable;
}

/* The checker knows best, and knows the type, but only of clauses that it could read. */
static Meaning variable_meaning(const Site *site, const char *word) {
    const Variable *variable = site->decl ? variable_of_decl(site->decl, site->token) : NULL;
    if (variable)
        return (Meaning){MEANS_VARIABLE, .span = variable->span, .type = variable->type};
    const Token *first = map_get_text(&site->variables_by_name, word);
    return first
               ? (Meaning){MEANS_VARIABLE, .span = {&site->file->source, first->start, first->end}}
               : (Meaning){0};
}

static Meaning function_meaning(const Site *site, const char *word) {
    Meaning meaning = declared(site, SPACE_FN, word);
    for (FunctionId function = 0; !meaning.kind && function < FUNCTION_COUNT; function++)
        if (names_equal(word, builtins[function].name))
            meaning = (Meaning){MEANS_FUNCTION, .function = function};
    return meaning;
}

static Meaning callee_meaning(const Site *site, const char *word) {
    Meaning meaning = is_capitalised(bytes_of(word)) ? operator_meaning(site, site->token)
                      : site->in_pattern             ? declared(site, SPACE_PATTERN, word)
                                                     : function_meaning(site, word);
    return meaning.kind && site->token[-1].kind != TOKEN_ANY ? meaning
                                                             : variable_meaning(site, word);
}

/* A name with no bracket after it may also be a call that is not typed yet. */
static Meaning name_meaning(const Site *site, const char *word) {
    Meaning meaning = variable_meaning(site, word);
    if (!meaning.kind)
        meaning = declared(site, SPACE_VALUE, word);
    if (!meaning.kind && dtype_named(bytes_of(word)) != DTYPE_UNKNOWN)
        meaning = (Meaning){MEANS_DTYPE, .dtype = dtype_named(bytes_of(word))};
    return meaning.kind ? meaning : callee_meaning(site, word);
}

static const Decl *named_in(const DeclList *decls, const char *word) {
    for (size_t i = 0; i < decls->count; i++)
        if (names_equal(decls->items[i]->name, word))
            return decls->items[i];
    return NULL;
}

/* A name in a test's `with`: a target, a rule, a pack, or either half of `pack.rule`. */
static Meaning runnable_meaning(const Site *site, const char *word) {
    const Decl *test = site->decl;
    for (size_t i = 0; i < test->test.with.count && i < test->state->with.count; i++) {
        if (!holds(test->test.with.items[i]->span, site->token))
            continue;
        Unit *unit = test->state->with.items[i];
        if (site->token[-1].kind == TOKEN_DOT)
            return decl_meaning(unit_find(site->checker, unit, (Name){SPACE_RULE, word, NULL}));
        if (test->test.target && names_equal(test->test.target->name, word))
            return decl_meaning(test->test.target);
        return unit ? pack_meaning(unit) : decl_meaning(named_in(&test->test.rules, word));
    }
    return (Meaning){0};
}

/* A name after `except`. Its rule may come from a pack that the included one includes. */
static Meaning excepted_meaning(const Site *site, const char *glob) {
    const FileList *files = &site->checker->loader.files;
    for (size_t i = 0; i < files->count; i++) {
        const DeclList *decls = &files->items[i]->decls;
        for (size_t j = 0; files->items[i] != site->file && j < decls->count; j++) {
            const Decl *rule = decls->items[j];
            if ((rule->kind == DECL_RULE || rule->kind == DECL_BUILTIN) &&
                name_matches(site->arena->context, glob, rule->file->pack->name, rule->name))
                return decl_meaning(rule);
        }
    }
    return (Meaning){0};
}

Meaning site_meaning(const Site *site) {
    const Token *token = site->token;
    const Decl *decl = site->decl;
    bool is_string = token->kind == TOKEN_STRING;
    if (!site->is_on_token || !decl || site_is_keyword(site) ||
        !(token_is_word(token) || is_string))
        return (Meaning){0};
    const char *word = site_text(site, token);
    if (token[1].kind == TOKEN_SCOPE)
        return declared(site, SPACE_DOMAIN, word);
    if (holds(decl->name_span, token))
        return decl->kind <= DECL_INCLUDE ? pack_meaning(decl->state->unit) : decl_meaning(decl);
    if (token[-1].kind == TOKEN_SCOPE)
        return operator_meaning(site, token);
    if (site->piece == TOKEN_WITH)
        return runnable_meaning(site, word);
    if (site->piece == TOKEN_INCLUDE)
        return excepted_meaning(site, word);
    if (is_string)
        return (Meaning){0};
    if (site->piece == TOKEN_SET && !site->after_assign)
        return decl_meaning(named_in(&site->checker->program->params, word));
    if (token[1].kind == TOKEN_ASSIGN && site_callee(site) && site->piece != TOKEN_OP)
        return attribute_meaning(site, site_callee(site), word);
    return token[1].kind == TOKEN_LPAREN ? callee_meaning(site, word) : name_meaning(site, word);
}
