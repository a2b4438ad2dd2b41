/* Walks the tokens of a declaration up to the cursor. It takes any tokens at all. */
#include "tools/lsp/site.h"

#include "check/resolve.h"
#include "syntax/limits.h"

const char *site_text(const Site *site, const Token *token) {
    return arena_string(site->arena, site->file->source.text.data + token->start,
                        token->end - token->start);
}

static bool opens(const Token *token) {
    return token->kind == TOKEN_LPAREN || token->kind == TOKEN_LBRACKET;
}

static bool closes(const Token *token) {
    return token->kind == TOKEN_RPAREN || token->kind == TOKEN_RBRACKET;
}

/* Layout has no meaning, but after a clause that is not finished, it is the only evidence. */
static bool surely_starts_piece(const Token *token) {
    if (token->kind == TOKEN_END || (token->kind >= TOKEN_MATCH && token->kind <= TOKEN_REPLACE))
        return true;
    bool is_named = token_is_name(token + 1) || token[1].kind == TOKEN_STRING;
    if (token->kind == TOKEN_CONST)
        return token->starts_line && is_named && token[2].kind == TOKEN_COLON &&
               token[3].kind != TOKEN_LBRACKET && token[-1].kind != TOKEN_COMMA;
    return (token_may_start_piece(token) || token->kind == TOKEN_PRIVATE) &&
           token->kind != TOKEN_WITH && token->starts_line && is_named && !token[1].starts_line;
}

const Token *next_in_bracket(const Token *token) {
    for (size_t depth = 0; !surely_starts_piece(token); token++) {
        if (opens(token))
            depth++;
        else if (depth == 0)
            return closes(token) ? NULL : token;
        else if (closes(token))
            depth--;
    }
    return NULL;
}

/* Two operands never follow each other, so a word that may be a keyword is one after an operand. */
static bool is_keyword(const Site *site, const Token *token) {
    if (token->kind == TOKEN_ALL)
        return token[-1].kind == TOKEN_MATCH && token[1].kind != TOKEN_LPAREN;
    if (token_is_reserved(token) || token->kind == TOKEN_ANY)
        return true;
    return token_is_word(token) && token->kind != TOKEN_NAME &&
           (site->after_operand || surely_starts_piece(token));
}

bool site_is_keyword(const Site *site) {
    return is_keyword(site, site->token);
}

const Token *site_callee(const Site *site) {
    const Token *open =
        site->brackets.count ? site->brackets.items[site->brackets.count - 1] : NULL;
    return open && open->kind == TOKEN_LPAREN && open - 1 != site->keyword &&
                   (token_is_name(open - 1) || open[-2].kind == TOKEN_SCOPE)
               ? open - 1
               : NULL;
}

static void add_variable(Site *site, const Token *token, bool hides) {
    const char *name = site_text(site, token);
    if (names_equal(name, "_") || (!hides && map_get_text(&site->variables_by_name, name)))
        return;
    map_put_text(site->arena->context, &site->variables_by_name, name, (void *)token);
    ARENA_PUSH(site->arena, &site->variables, token);
    if (site->piece == TOKEN_INPUT || site->piece == TOKEN_CONST)
        ARENA_PUSH(site->arena, &site->test_inputs, token);
}

static void forget_variables(Site *site) {
    site->variables.count = 0;
    site->variables_by_name = (Map){.arena = site->arena};
}

static bool binds_in_pattern(const Site *site, const Token *token) {
    const char *name = site_text(site, token);
    return !is_capitalised(bytes_of(name)) && built_in_value(bytes_of(name)).kind == TERM_UNKNOWN &&
           !scope_find_declared(site->checker, site->file, (Name){SPACE_VALUE, name, NULL},
                                (Span){0});
}

/* Whether a name is bound here, unless it is already. */
static bool binds(const Site *site, const Token *token) {
    int before = token[-1].kind;
    int after = token[1].kind;
    size_t depth = site->brackets.count;
    if (before == TOKEN_ANY || site->in_loop_names)
        return true;
    if (before == TOKEN_SCOPE || after == TOKEN_SCOPE || after == TOKEN_LPAREN)
        return false;
    if (site->in_pattern)
        return !(after == TOKEN_ASSIGN && depth > 0) && binds_in_pattern(site, token);
    switch (site->piece) {
    case TOKEN_FN:
    case TOKEN_PATTERN:
    case TOKEN_OP:
        return !site->after_assign && depth == 1 &&
               (before == TOKEN_LPAREN || before == TOKEN_COMMA || before == TOKEN_STAR);
    case TOKEN_LET:
        return !site->after_assign;
    case TOKEN_INPUT:
    case TOKEN_CONST:
        return depth == 0 ? after == TOKEN_COLON : is_capitalised(bytes_of(site_text(site, token)));
    default:
        return false;
    }
}

static void start_piece(Site *site, const Token *token) {
    int kind = token->kind;
    site->piece = kind;
    site->brackets.count = 0;
    site->after_assign = site->in_loop_names = false;
    bool starts_condition = kind == TOKEN_ACCEPT || kind == TOKEN_REJECT || kind == TOKEN_TENSORS;
    site->in_pattern = starts_condition || kind == TOKEN_MATCH || kind == TOKEN_EXPECT;
    if (token_may_declare(token))
        site->head = kind;
    if (token_may_declare(token) || starts_condition || kind == TOKEN_EXPECT)
        forget_variables(site);
    for (size_t i = 0; kind == TOKEN_EXPECT && i < site->test_inputs.count; i++)
        add_variable(site, site->test_inputs.items[i], false);
}

static void pass_keyword(Site *site, const Token *token) {
    int kind = token->kind;
    bool starts_piece = kind == TOKEN_CONST  ? site->after_operand || surely_starts_piece(token)
                        : kind == TOKEN_WITH ? site->piece != TOKEN_REPLACE
                                             : token_may_start_piece(token) ||
                                                   (kind >= TOKEN_MATCH && kind <= TOKEN_REPLACE);
    if (starts_piece)
        start_piece(site, token);
    if (kind == TOKEN_FOR || kind == TOKEN_IN)
        site->in_loop_names = kind == TOKEN_FOR && site->brackets.count == 0;
    if (kind == TOKEN_IF || kind == TOKEN_CARRY || kind == TOKEN_IN)
        site->in_pattern = false;
    site->keyword = token;
    /* These are whole by themselves, so only another keyword can follow. */
    site->after_operand = (kind >= TOKEN_ONCE && kind <= TOKEN_NONEMPTY) || kind == TOKEN_PRIVATE ||
                          (kind >= TOKEN_UNCHANGED && kind <= TOKEN_FALSE);
}

static void pass(Site *site, const Token *token) {
    int kind = token->kind;
    if (is_keyword(site, token)) {
        pass_keyword(site, token);
        return;
    }
    if (token_is_name(token) && binds(site, token))
        add_variable(site, token, false);
    if (opens(token))
        ARENA_PUSH(site->arena, &site->brackets, token);
    if (closes(token) && site->brackets.count > 0)
        site->brackets.count--;
    if (kind == TOKEN_ASSIGN && site->brackets.count == 0 && !site->after_assign) {
        site->after_assign = true;
        site->in_pattern |= site->piece == TOKEN_PATTERN || site->piece == TOKEN_MATCH;
    }
    site->after_operand = token_is_word(token) || closes(token) || kind == TOKEN_STRING ||
                          kind == TOKEN_INTEGER || kind == TOKEN_REAL || kind == TOKEN_QUESTION;
}

/* The names of a comprehension are in scope from its bracket on, before they are written. */
static void add_loop_names(Site *site, const Token *open) {
    const Token *token = next_in_bracket(open + 1);
    while (token && token->kind != TOKEN_FOR)
        token = next_in_bracket(token + 1);
    for (; token && token->kind != TOKEN_IN && !closes(token) && !surely_starts_piece(token);
         token++)
        if (token_is_name(token))
            add_variable(site, token, true);
}

static const Token *find_token(Site *site, const TokenList *tokens) {
    const Token *token = tokens->items + 1;
    for (; token->kind != TOKEN_END && token->start <= site->offset; token++) {
        bool is_text = token_is_word(token) || token->kind == TOKEN_ANY ||
                       token->kind == TOKEN_STRING || token->kind == TOKEN_INVALID ||
                       token->kind == TOKEN_INTEGER || token->kind == TOKEN_REAL;
        site->is_on_token = is_text && site->offset <= token->end;
        if (site->is_on_token || site->offset < token->end)
            break;
    }
    return token;
}

static void walk(Site *site, const TokenList *tokens) {
    const DeclList *decls = &site->file->decls;
    uint32_t start = site->is_on_token ? site->token->start : site->offset;
    for (size_t i = 0; i < decls->count && decls->items[i]->span.start < start; i++)
        site->decl = decls->items[i];
    const Token *token = tokens->items + 1;
    while (token < site->token && (!site->decl || token->start < site->decl->span.start))
        token++;
    for (; token < site->token; token++)
        pass(site, token);
    for (size_t i = 0; i < site->brackets.count && i < MAX_NESTING; i++)
        if (site->brackets.items[i]->kind == TOKEN_LBRACKET)
            add_loop_names(site, site->brackets.items[i]);
    if (site->is_on_token && token_is_name(token) && !is_keyword(site, token) && binds(site, token))
        add_variable(site, token, false);
}

Site *site_of_call(const LspCall *call) {
    size_t offset = ruler_read(document_ruler(call->document), call, call->params, "position");
    Analysis *analysis = analysis_new(call->server, call->arena, call->document);
    TokenList tokens = {0};
    if (analysis->file)
        parse_with_tokens(&analysis->file->source, &(Diagnostics){.arena = call->arena}, &tokens);
    if (tokens.count == 0)
        return NULL;
    Site *site = NEW(call->arena, Site);
    *site = (Site){analysis,
                   call->arena,
                   analysis->program->checker,
                   analysis->file,
                   .offset = (uint32_t)offset,
                   .after_operand = true};
    forget_variables(site);
    const CommentList *comments = &site->file->syntax->comments;
    for (size_t i = 0; i < comments->count; i++)
        site->is_in_comment |=
            comments->items[i].span.start < offset && offset <= comments->items[i].span.end;
    site->token = find_token(site, &tokens);
    walk(site, &tokens);
    return site;
}
