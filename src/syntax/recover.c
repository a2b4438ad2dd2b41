/* Explains a syntax error, and finds the clause or declaration at which to go on. */
#include "base/suggest.h"
#include "syntax/limits.h"
#include "syntax/parser.h"

#include <string.h>

/* The piece in which the parser stopped. */
typedef struct ParseFailure {
    Token *start;
    Token *token; /* The one that does not fit. */
    bool in_pattern;
    const Token *open; /* The innermost bracket that is open at `token`, or NULL. */
} ParseFailure;

typedef struct Keyword {
    const char *spelling;
    uint16_t kind;
} Keyword;

static const Keyword keywords[] = {
    {"match", TOKEN_MATCH},       {"where", TOKEN_WHERE},
    {"replace", TOKEN_REPLACE},   {"let", TOKEN_LET},
    {"rule", TOKEN_RULE},         {"test", TOKEN_TEST},
    {"use", TOKEN_USE},           {"include", TOKEN_INCLUDE},
    {"domain", TOKEN_DOMAIN},     {"define", TOKEN_DEFINE},
    {"param", TOKEN_PARAM},       {"fn", TOKEN_FN},
    {"pattern", TOKEN_PATTERN},   {"op", TOKEN_OP},
    {"builtin", TOKEN_BUILTIN},   {"input", TOKEN_INPUT},
    {"const", TOKEN_CONST},       {"output", TOKEN_OUTPUT},
    {"expect", TOKEN_EXPECT},     {"opset", TOKEN_OPSET},
    {"model", TOKEN_MODEL},       {"with", TOKEN_WITH},
    {"requires", TOKEN_REQUIRES}, {"means", TOKEN_MEANS},
    {"returns", TOKEN_RETURNS},   {"tolerance", TOKEN_TOLERANCE},
    {"set", TOKEN_SET},           {"private", TOKEN_PRIVATE},
    {"target", TOKEN_TARGET},     {"accept", TOKEN_ACCEPT},
    {"reject", TOKEN_REJECT},     {"tensors", TOKEN_TENSORS},
    {"because", TOKEN_BECAUSE},
};

static const Keyword foreign_keywords[] = {
    {"import", TOKEN_USE}, {"def", TOKEN_FN},  {"func", TOKEN_FN},         {"function", TOKEN_FN},
    {"when", TOKEN_WHERE}, {"var", TOKEN_LET}, {"rewrite", TOKEN_REPLACE}, {"assert", TOKEN_WHERE},
};

static bool starts_operand(const Token *token) {
    return token_is_name(token) || token->kind == TOKEN_STRING || token->kind == TOKEN_INTEGER ||
           token->kind == TOKEN_REAL || token->kind == TOKEN_UNCHANGED;
}

static bool ends_operand(const Token *token) {
    return starts_operand(token) || token->kind == TOKEN_RPAREN || token->kind == TOKEN_RBRACKET ||
           token->kind == TOKEN_QUESTION ||
           (token->kind >= TOKEN_NONE && token->kind <= TOKEN_FALSE);
}

/* Whether a piece surely starts here. Layout has no meaning, but it is good evidence. */
static bool starts_piece(const Token *token) {
    if (token->kind >= TOKEN_MATCH && token->kind <= TOKEN_REPLACE)
        return token->starts_line || ends_operand(token - 1);
    if (token->kind == TOKEN_CONST)
        return token_is_name(token + 1) && token[2].kind == TOKEN_COLON &&
               (ends_operand(token - 1) || (token->starts_line && token[-1].kind != TOKEN_COMMA));
    if (token->kind == TOKEN_PRIVATE)
        return token->starts_line && token_may_declare(token + 1);
    if (token->kind == TOKEN_END)
        return true;
    return token_may_start_piece(token) && token->kind != TOKEN_WITH && token->starts_line &&
           starts_operand(token + 1) && !token[1].starts_line;
}

static ParseFailure locate(Parser *p) {
    ParseFailure failure = {.start = p->piece, .token = p->next};

    /* The parser may have finished a piece just before a token that was meant to continue it. */
    if (failure.token == failure.start && failure.start > p->first &&
        !(token_is_name(failure.token) && failure.token->starts_line))
        failure.start = p->previous ? p->previous : failure.start;
    /* The keyword of the next piece may have been taken for a missing operand. */
    if (failure.token - failure.start > 1 && starts_piece(failure.token - 1))
        failure.token--;
    if (failure.start->kind == TOKEN_PRIVATE && token_may_declare(failure.start + 1) &&
        failure.token > failure.start)
        failure.start++;
    /* A colon at the end of a line is a habit from Python, not the start of a type. */
    if (failure.token - failure.start > 1 && failure.token[-1].kind == TOKEN_COLON &&
        failure.token->starts_line && failure.start->kind == TOKEN_MATCH)
        failure.token--;
    int kind = failure.start->kind;
    failure.in_pattern = kind == TOKEN_MATCH || kind == TOKEN_EXPECT || kind == TOKEN_PATTERN ||
                         kind == TOKEN_ACCEPT || kind == TOKEN_REJECT;
    size_t closed = 0;
    for (const Token *token = failure.token; token-- > failure.start;) {
        if (token->kind == TOKEN_IF)
            failure.in_pattern = false;
        if (token->kind == TOKEN_RPAREN || token->kind == TOKEN_RBRACKET)
            closed++;
        else if (token->kind != TOKEN_LPAREN && token->kind != TOKEN_LBRACKET)
            continue;
        else if (closed > 0)
            closed--;
        else if (!failure.open)
            failure.open = token;
    }
    return failure;
}

static const Keyword *intended_keyword(const Parser *p, const Token *token) {
    if (!token_is_name(token) || !token->starts_line || token[1].kind == TOKEN_ASSIGN)
        return NULL;
    Suggestion suggestion = {.word = span_text(token_span(p, token))};
    uint16_t kind = TOKEN_END;
    for (size_t i = 0; i < COUNT_OF(foreign_keywords); i++)
        if (bytes_is(suggestion.word, foreign_keywords[i].spelling))
            kind = foreign_keywords[i].kind;
    if (bytes_is(suggestion.word, "return") && p->decl && p->decl->kind == DECL_RULE)
        kind = TOKEN_REPLACE;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        suggest(&suggestion, keywords[i].spelling);
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (kind ? keywords[i].kind == kind : keywords[i].spelling == suggestion.best)
            return &keywords[i];
    return NULL;
}

static bool may_resume(const Parser *p, const Token *token) {
    return starts_piece(token) || (token->kind == TOKEN_NAME && token[1].kind == TOKEN_NAME &&
                                   !token[1].starts_line && intended_keyword(p, token));
}

/* Reads a misspelt keyword as the right one. */
static bool repair_keyword(Parser *p, const ParseFailure *failure) {
    Token *token = failure->token;
    const Keyword *keyword =
        token == p->piece && (token->kind == TOKEN_NAME || token->kind == TOKEN_EXCEPT)
            ? intended_keyword(p, token)
            : NULL;
    if (!keyword)
        return false;
    Span span = token_span(p, token);
    report_error(p->diagnostics, span,
                 arena_printf(p->arena, "did you mean '%s'?", keyword->spelling),
                 "unknown keyword '%.*s'", SPAN_ARGS(span));
    token->kind = keyword->kind;
    p->next = token;
    return true;
}

/* A `//` on the line of the error, at or before it. */
static Token *comment_before(const Parser *p, const ParseFailure *failure) {
    Token *token = failure->token;
    if (token->starts_line && token > failure->start && token[-1].kind == TOKEN_SLASHES)
        token--;
    for (; token >= failure->start; token--) {
        bool prose = token == failure->token || token->starts_line ||
                     (failure->token - token <= 2 && token_is_word(failure->token));
        if (token->kind == TOKEN_SLASHES && prose &&
            (token->starts_line || !failure->open || token[1].kind == TOKEN_NAME))
            return token;
        if (token->starts_line || token == p->first)
            break;
    }
    return NULL;
}

static const char *piece_form(const Token *keyword) {
    switch (keyword->kind) {
    case TOKEN_PRIVATE:
        return "'private' goes before 'fn', 'pattern' or 'define'";
    case TOKEN_INCLUDE:
        return "write: include PACK [except RULE, ...], where PACK is a word or a path in quotes";
    case TOKEN_USE:
        return "a pack is named by a word, or by a path in quotes: use \"common.rw\"";
    case TOKEN_DOMAIN:
        return "write: domain acme = \"com.acme\" version 1";
    case TOKEN_DEFINE:
    case TOKEN_PARAM:
        return "write the name, '=' and the value";
    case TOKEN_FN:
        return "write: fn NAME(a, b) = EXPRESSION";
    case TOKEN_PATTERN:
        return "write: pattern NAME(a, b) = PATTERN";
    case TOKEN_OP:
        return "write: op acme::Name(x, bias?, alpha: float = 1.0)";
    case TOKEN_RULE:
        return "write: rule NAME [in PHASE] [priority N] [once] [exact | rounds | lossy] [finite] "
               "[nonempty] [for NAME in LIST]";
    case TOKEN_TENSORS:
        return "write: tensors t where CONDITION";
    case TOKEN_BECAUSE:
        return "the reason is a string: because \"it has no 64-bit multiplier\"";
    case TOKEN_TEST:
        return "a test's title is a string: test \"what it shows\"";
    case TOKEN_INPUT:
    case TOKEN_CONST:
        return "write the name and the type: x: float[2, 3]";
    case TOKEN_LET:
        return "write: let NAME = EXPRESSION";
    default:
        return NULL;
    }
}

static const char *pattern_hint(const Token *token) {
    if (token->kind >= TOKEN_EQUAL && token->kind <= TOKEN_GREATER_EQUAL)
        return token->kind == TOKEN_EQUAL
                   ? "an attribute is matched with '='; a comparison goes in a 'where' clause"
                   : "a comparison goes in a 'where' clause";
    switch (token->kind) {
    case TOKEN_OR:
        return "alternatives in a pattern are written 'P | Q'";
    case TOKEN_IF:
    case TOKEN_AND:
    case TOKEN_IN:
        return "a condition goes in a 'where' clause";
    case TOKEN_ARROW:
        return "the result goes in a 'replace' clause";
    case TOKEN_LBRACKET:
    case TOKEN_PERCENT:
    case TOKEN_SLASHES:
    case TOKEN_OTHERWISE:
        return "a pattern computes nothing: bind a variable, and test it in a 'where' clause";
    case TOKEN_QUESTION:
        return "'?' marks a whole argument as optional; '_' matches any dimension";
    default:
        return NULL;
    }
}

static const char *expression_hint(const ParseFailure *failure) {
    switch (failure->token->kind) {
    case TOKEN_BAR:
        return "'|' is for patterns; a condition uses 'or'";
    case TOKEN_COLON:
        return failure->start->kind == TOKEN_WHERE && !failure->open
                   ? "a type is for patterns: write 'match x: float'"
                   : NULL;
    case TOKEN_AT:
        return "'@' names a value in a pattern; a matrix product is MatMul(a, b)";
    case TOKEN_TILDE:
    case TOKEN_ANY:
    case TOKEN_CONST:
    case TOKEN_SHARED:
        return "that is only for patterns, in a 'match' clause";
    case TOKEN_IF:
    case TOKEN_QUESTION:
        return "a choice is written 'if a then b else c'";
    case TOKEN_FOR:
        return "a comprehension has its own brackets and one 'for': all([f(x) for x in xs])";
    case TOKEN_SCOPE:
        return failure->open && failure->open->kind == TOKEN_LBRACKET ? "a slice has no step"
                                                                      : NULL;
    case TOKEN_COMMA:
        if (failure->open)
            return failure->open->kind == TOKEN_LPAREN ? "a list is written [a, b]" : NULL;
        if (failure->start->kind == TOKEN_WHERE)
            return "join conditions with 'and'";
        return failure->start->kind == TOKEN_REPLACE
                   ? "several values are replaced by name: replace y with E, z with F"
                   : NULL;
    default:
        return NULL;
    }
}

/* What to write, where the token after an operand shows a known habit. */
static const char *habit_hint(const Parser *p, const ParseFailure *failure) {
    const Token *token = failure->token;
    Span next = token_span(p, token + 1);
    if (token->kind == TOKEN_DOT && token_is_word(token + 1)) {
        Span before = token_span(p, token - 1);
        if (is_capitalised(span_text(next)))
            return arena_printf(p->arena, "an operator of a domain is written %.*s::%.*s",
                                SPAN_ARGS(before), SPAN_ARGS(next));
        if (bytes_is(span_text(next), "ndim"))
            return "write rank(x)";
        if (failure->start->kind > TOKEN_INCLUDE && token_is_name(token - 1))
            return arena_printf(p->arena, "there are no fields or methods: write %.*s(%.*s)",
                                SPAN_ARGS(next), SPAN_ARGS(before));
    }
    if (token->kind == TOKEN_STARS)
        return "'**' is not a power: write Pow(x, y) for tensors, or x * x";
    if (token->kind == TOKEN_COLON && !failure->open && token[1].starts_line)
        return "remove it: a keyword starts each clause";
    if (token->kind == TOKEN_COLON && failure->start[1].kind == TOKEN_ALL)
        return "here the type goes after the pattern: match all v = Relu(x): float";
    if (token->kind == TOKEN_EXCEPT && failure->start->kind == TOKEN_USE)
        return "'use' runs no rules; 'except' goes after 'include'";
    if (token->kind == TOKEN_MINUS && failure->start->kind == TOKEN_RULE)
        return "a name may hold only letters, digits and '_'";
    if (bytes_is(span_text(token_span(p, token)), "is"))
        return "compare with '==' or '!='";
    if (bytes_is(span_text(token_span(p, token)), "elif"))
        return "write 'else if'";
    return failure->in_pattern ? pattern_hint(token) : expression_hint(failure);
}

/* The `then` or `else` that an `if` at this level still needs, or NULL. */
static const char *missing_branch(const ParseFailure *failure) {
    const Token *from = failure->open ? failure->open : failure->start;
    int ifs = 0;
    int thens = 0;
    int elses = 0;
    for (const Token *token = from + 1; token < failure->token; token++) {
        ifs += token->kind == TOKEN_IF && !ends_operand(token - 1);
        thens += token->kind == TOKEN_THEN;
        elses += token->kind == TOKEN_ELSE;
    }
    return ifs > thens ? "then" : thens > elses ? "else" : NULL;
}

/* Reports a piece that stops too soon, at the place where more should have come. */
static void report_unfinished(Parser *p, const ParseFailure *failure) {
    const Token *last = failure->token - 1;
    Span span = token_span(p, last);
    const char *branch = missing_branch(failure);
    bool complete = last > failure->start && ends_operand(last);
    if (branch && complete) {
        report_error(p->diagnostics, span, "a choice is written 'if a then b else c'",
                     "expected '%s' after this", branch);
    } else if (failure->open && (complete || last->kind == TOKEN_COMMA || last == failure->open)) {
        span = token_span(p, failure->open);
        report_error(p->diagnostics, span,
                     failure->open->kind == TOKEN_LPAREN ? "add the ')'" : "add the ']'",
                     "this '%.*s' is never closed", SPAN_ARGS(span));
    } else if (piece_form(failure->start) && (complete || last == failure->start)) {
        Span keyword = token_span(p, failure->start);
        report_error(p->diagnostics, span, piece_form(failure->start),
                     "this '%.*s' is not complete", SPAN_ARGS(keyword));
    } else {
        report_error(p->diagnostics, span, NULL, "expected %s after '%.*s'",
                     complete              ? "'='"
                     : failure->in_pattern ? "a pattern"
                                           : "an expression",
                     SPAN_ARGS(span));
    }
}

static void report_after_operand(Parser *p, const ParseFailure *failure) {
    const Token *token = failure->token;
    Span span = token_span(p, token);
    const char *hint = habit_hint(p, failure);
    const char *branch = missing_branch(failure);
    bool closes = token->kind == TOKEN_RPAREN || token->kind == TOKEN_RBRACKET;
    if (token->kind == TOKEN_ASSIGN && !failure->in_pattern && !token_may_declare(failure->start)) {
        report_error(p->diagnostics, span, "write '==' to compare", "'=' is not a comparison");
    } else if (branch) {
        report_error(p->diagnostics, span, "a choice is written 'if a then b else c'",
                     "expected '%s' before '%.*s'", branch, SPAN_ARGS(span));
    } else if (closes && !failure->open) {
        report_error(p->diagnostics, span, "remove it", "this '%.*s' closes nothing",
                     SPAN_ARGS(span));
    } else if (!hint && failure->open && (closes || starts_operand(token))) {
        report_error(p->diagnostics, span, NULL, "expected ',' or '%c' before '%.*s'",
                     failure->open->kind == TOKEN_LPAREN ? ')' : ']', SPAN_ARGS(span));
    } else {
        report_error(p->diagnostics, span, hint ? hint : piece_form(failure->start),
                     "unexpected '%.*s'", SPAN_ARGS(span));
    }
}

/* Whether a reserved word stands where only a name would make sense. */
static bool is_meant_as_name(const Token *token) {
    int next = token[1].kind;
    return token_is_reserved(token) &&
           (next == TOKEN_ASSIGN || next == TOKEN_COMMA || next == TOKEN_RPAREN ||
            next == TOKEN_COLON || token_may_declare(token - 1));
}

static void report_syntax(Parser *p, const ParseFailure *failure) {
    const Token *token = failure->token;
    Span span = token_span(p, token);
    bool first = token == failure->start;
    if (!first && token - 1 > failure->start && is_meant_as_name(token - 1) &&
        !ends_operand(token - 1) && !ends_operand(token - 2))
        span = token_span(p, --token);
    if (first) {
        report_error(p->diagnostics, span,
                     token_is_name(token) && token[1].kind == TOKEN_ASSIGN
                         ? "a name is given a value by 'let', or for the whole file by 'define'"
                         : "each starts with a keyword, such as 'rule', 'match' or 'test'",
                     "expected a declaration or a clause, not '%.*s'", SPAN_ARGS(span));
    } else if (is_meant_as_name(token) && !token->starts_line &&
               (!ends_operand(token - 1) || token - 1 == failure->start)) {
        report_error(p->diagnostics, span, "choose another name", "'%.*s' is a reserved word",
                     SPAN_ARGS(span));
    } else if (starts_piece(token)) {
        report_unfinished(p, failure);
    } else if (token - 1 > failure->start && ends_operand(token - 1)) {
        report_after_operand(p, failure);
    } else {
        const char *hint = failure->in_pattern ? pattern_hint(token) : expression_hint(failure);
        if (token->kind == TOKEN_COMMA || !hint)
            hint = failure->open ? NULL : piece_form(failure->start);
        report_error(p->diagnostics, span, hint, "unexpected '%.*s'", SPAN_ARGS(span));
    }
}

/* Drops what the parser made of the start of a piece that turned out wrong. */
static void discard_piece(Parser *p, const ParseFailure *failure) {
    const Token *start = failure->start;
    if (token_may_declare(start) && (!p->decl || p->decl->name_span.start < start->start))
        syntax_begin(p, (DeclKind)(DECL_USE + start->kind - TOKEN_USE), start, NULL);
    if (!p->decl && !token_may_declare(p->next))
        syntax_begin(p, DECL_RULE, start, NULL);
    AstDecl *decl = p->decl;
    if (!decl)
        return;
    while (decl->clauses.count > 0 &&
           decl->clauses.items[decl->clauses.count - 1].span.start >= start->start)
        decl->clauses.count--;
    while (decl->modifiers.count > 0 &&
           decl->modifiers.items[decl->modifiers.count - 1].keyword.start >= start->start)
        decl->modifiers.count--;
    if (token_may_declare(start)) {
        decl->body = NULL;
        if (decl->kind == DECL_USE || decl->kind == DECL_INCLUDE)
            decl->subject = NULL;
    }
    syntax_lose(p, (Span){p->source, start->start, p->next->start});
}

void parse_recover(Parser *p) {
    ParseFailure failure = locate(p);
    Token *comment = comment_before(p, &failure);
    Token *resume = failure.token;
    if (p->stop == STOP_DEPTH) {
        failure.start = p->next == p->piece && p->previous ? p->previous : p->piece;
        report_error(p->diagnostics, token_span(p, failure.start),
                     "name its parts with 'let', 'fn' or 'pattern'",
                     "this nests more than %d levels deep", MAX_NESTING);
    } else if (comment) {
        report_error(p->diagnostics, token_span(p, comment), "comments start with '#'",
                     "'//' divides, and does not start a comment");
        for (resume = comment + 1; !resume->starts_line && resume->kind != TOKEN_END;)
            resume++;
    } else if (failure.token == failure.start && p->piece->kind == TOKEN_PRIVATE &&
               failure.token > p->piece) {
        report_error(p->diagnostics, token_span(p, p->piece), "remove it",
                     "only a 'fn', 'pattern' or 'define' can be private");
        p->next = failure.token;
        return;
    } else if (repair_keyword(p, &failure)) {
        return;
    } else if (failure.token->kind != TOKEN_INVALID) {
        report_syntax(p, &failure);
    }
    while (resume->kind != TOKEN_END && (resume <= failure.start || !may_resume(p, resume)))
        resume++;
    p->next = resume;
    discard_piece(p, &failure);
}
