/* Runs the lexer and the parser over one source. */
#include "syntax/parser.h"

#include <string.h>

/* Reports text that is not a rule file at all with one message, where the lexer would give many. */
static bool is_text(const Source *source, Diagnostics *diagnostics) {
    Bytes text = source->text;
    bool marked = has_utf16_mark(text);
    if (!marked && !memchr(text.data, 0, text.size))
        return true;
    bool alternates = text.size >= 4 && !text.data[0] != !text.data[1] &&
                      !text.data[0] == !text.data[2] && !text.data[1] == !text.data[3];
    if (marked || alternates)
        report_error(diagnostics, (Span){0}, "save it as UTF-8", "%s is UTF-16 text", source->path);
    else
        report_error(diagnostics, (Span){0}, "rules are UTF-8 text, in files that end in .rw",
                     "%s is not a rule file: it holds zero bytes", source->path);
    return false;
}

/* Any word is a name after `::` or `.`, and as an attribute: `(word=`, `, word:` or `, word?`. */
static void free_reserved_words(TokenList *tokens) {
    for (size_t i = 1; i + 1 < tokens->count; i++) {
        Token *token = &tokens->items[i];
        if (!token_is_reserved(token))
            continue;
        int before = token[-1].kind;
        int after = token[1].kind;
        bool labels = after == TOKEN_ASSIGN || after == TOKEN_COLON ||
                      (after == TOKEN_QUESTION && token[2].kind == TOKEN_COLON);
        if ((before == TOKEN_SCOPE && !token->starts_line) ||
            ((before == TOKEN_LPAREN || before == TOKEN_COMMA) && labels))
            token->kind = TOKEN_NAME;
    }
}

/* `any` is a keyword only before a plain name, or `op(`. Those in a row mean nothing else. */
static void mark_any(const Parser *p, TokenList *tokens) {
    for (Token *token = tokens->items; token + 1 < tokens->items + tokens->count; token++)
        if (token->kind == TOKEN_NAME &&
            (token[1].kind == TOKEN_NAME ||
             (token[1].kind == TOKEN_OP && token[2].kind == TOKEN_LPAREN)) &&
            bytes_is(span_text(token_span(p, token)), "any"))
            token->kind = TOKEN_ANY;
}

static bool is_glob_part(const Token *token) {
    int kind = token->kind;
    return token_is_word(token) || kind == TOKEN_STAR || kind == TOKEN_STARS ||
           kind == TOKEN_QUESTION || kind == TOKEN_OTHERWISE || kind == TOKEN_DOT ||
           kind == TOKEN_INTEGER;
}

/* In the list after `include PACK except`, tokens that touch are one name, as `conv_*` is. */
static void join_globs(TokenList *tokens) {
    Token *kept = tokens->items;
    bool expects_glob = false;
    for (const Token *token = tokens->items; token < tokens->items + tokens->count;
         token++, kept++) {
        *kept = *token;
        bool is_glob = expects_glob && is_glob_part(token);
        while (is_glob && is_glob_part(token + 1) && token[1].start == token->end)
            kept->end = (++token)->end;
        if (is_glob && (kept->start != token->start || !token_is_word(token)))
            kept->kind = TOKEN_NAME;
        bool starts_list = kept->kind == TOKEN_EXCEPT && kept - tokens->items >= 2 &&
                           kept[-2].kind == TOKEN_INCLUDE &&
                           (token_is_name(kept - 1) || kept[-1].kind == TOKEN_STRING);
        if (expects_glob && token[1].kind == TOKEN_COMMA)
            *++kept = *++token;
        else
            expects_glob = starts_list;
    }
    tokens->count = (size_t)(kept - tokens->items);
}

/* `opening` is a token to put before the text, or TOKEN_END. */
static void run(Parser *p, uint16_t opening, bool skip_tests) {
    Context *context = p->arena->context;
    p->file = NEW(p->arena, AstFile);
    p->file->doc = "";
    if (!is_text(p->source, p->diagnostics))
        return;
    TokenList tokens = {0};
    VECTOR_PUSH(context, &tokens, (Token){.kind = opening});
    lex(p->source, skip_tests, p->diagnostics, &tokens, &p->file->comments);
    /* So that any token, the end included, has two more to look ahead at. */
    for (int i = 0; i < 2; i++)
        VECTOR_PUSH(context, &tokens, (Token){.kind = TOKEN_END});
    free_reserved_words(&tokens);
    join_globs(&tokens);
    mark_any(p, &tokens);
    p->first = p->next = tokens.items + (opening == TOKEN_END || tokens.items[1].kind == opening);
    if (opening == TOKEN_MATCH) {
        syntax_begin(p, DECL_RULE, p->first, NULL);
        p->decl->name = "query";
    }
    do {
        p->previous = NULL;
        p->piece = p->next;
        p->stop = STOP_NONE;
        parse_pieces(p);
        if (p->stop != STOP_NONE)
            parse_recover(p);
    } while (p->next->kind != TOKEN_END && !diagnostics_full(p->diagnostics));
    if (!p->decl)
        syntax_doc(p, p->next);
    if (p->kept)
        *p->kept = tokens;
    else
        VECTOR_FREE(context, &tokens);
}

const AstFile *parse_file(const Source *source, ParseMode mode, Diagnostics *diagnostics) {
    Parser parser = {.source = source, .arena = diagnostics->arena, .diagnostics = diagnostics};
    run(&parser, mode == PARSE_QUERY ? TOKEN_MATCH : TOKEN_END, mode == PARSE_FILE_WITHOUT_TESTS);
    return parser.file;
}

const AstFile *parse_with_tokens(const Source *source, Diagnostics *diagnostics,
                                 TokenList *tokens) {
    Parser parser = {
        .source = source, .arena = diagnostics->arena, .diagnostics = diagnostics, .kept = tokens};
    run(&parser, TOKEN_END, false);
    return parser.file;
}

const Ast *parse_value(const Source *source, Diagnostics *diagnostics) {
    Parser parser = {.source = source, .arena = diagnostics->arena, .diagnostics = diagnostics};
    run(&parser, TOKEN_SETTING, false);
    return diagnostics->error_count || parser.file->decls.count ? NULL : parser.setting;
}
