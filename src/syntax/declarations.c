/* The parser's actions for declarations and clauses. */
#include "syntax/parser.h"

#include <string.h>

const char *decl_keyword(DeclKind kind) {
    static const char *const keywords[] = {"use",     "include", "domain",  "define",
                                           "param",   "fn",      "pattern", "op",
                                           "builtin", "rule",    "target",  "test"};
    return keywords[kind];
}

const char *clause_keyword(ClauseKind kind) {
    static const char *const keywords[] = {
        "match",    "match all", "where",   "let",     "replace", "replace each",
        "requires", "means",     "returns", "input",   "const",   "output",
        "expect",   "accept",    "reject",  "tensors", "because"};
    return keywords[kind];
}

const Modifier *ast_modifier(const AstDecl *decl, ModifierKind kind) {
    for (size_t i = 0; i < decl->modifiers.count; i++)
        if (decl->modifiers.items[i].kind == kind)
            return &decl->modifiers.items[i];
    return NULL;
}

Bytes comment_text(const Comment *comment) {
    Bytes text = span_text(comment->span);
    while (strchr(" \t\f", text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool is_doc_line(const Comment *comment) {
    Bytes line = span_text(comment->span);
    return comment->starts_line && line.data[1] == '#' && line.data[2] != '#';
}

static bool has_blank_line_after(const Comment *comment) {
    const char *at = comment->span.source->text.data + comment->span.end;
    at += at[0] == '\r' && at[1] == '\n' ? 2 : at[0] != 0;
    at += strspn(at, " \t\f");
    return *at == '\r' || *at == '\n' || *at == 0;
}

const char *syntax_doc(Parser *p, const Token *keyword) {
    const CommentList *comments = &p->file->comments;
    uint32_t start = keyword == p->first ? 0 : keyword[-1].end;
    const char *doc = NULL;
    Text run = {.context = p->arena->context};
    for (; p->comments_read < comments->count; p->comments_read++) {
        const Comment *comment = &comments->items[p->comments_read];
        if (comment->span.start > keyword->start)
            break;
        if (comment->span.start >= start && is_doc_line(comment)) {
            Bytes line = comment_text(comment);
            size_t mark = line.size > 2 && line.data[2] == ' ' ? 3 : 2;
            text_printf(&run, "%s%.*s", run.size ? "\n" : "", (int)(line.size - mark),
                        line.data + mark);
        }
        if (run.size > 0 && has_blank_line_after(comment)) {
            *(start == 0 && !*p->file->doc ? &p->file->doc : &doc) =
                arena_strdup(p->arena, run.data);
            text_clear(&run);
        }
    }
    doc = run.size ? arena_strdup(p->arena, run.data) : doc;
    text_free(&run);
    return doc ? doc : "";
}

void syntax_begin(Parser *p, DeclKind kind, const Token *keyword, const Token *name) {
    AstDecl *decl = NEW(p->arena, AstDecl);
    decl->kind = kind;
    decl->name = name ? syntax_text(p, name).data : "";
    decl->name_span = token_span(p, name ? name : keyword);
    decl->span = (Span){p->source, keyword->start, decl->name_span.end};
    decl->is_private = keyword->kind == TOKEN_PRIVATE;
    decl->doc = syntax_doc(p, keyword);
    ARENA_PUSH(p->arena, &p->file->decls, decl);
    p->decl = decl;
}

void syntax_lose(Parser *p, Span span) {
    if (p->decl && p->decl->lost.source && p->decl->lost.start < span.start)
        span.start = p->decl->lost.start;
    if (p->decl)
        p->decl->lost = span;
}

/* The text from a token to the last one that was read. */
static Span span_since(const Parser *p, const Token *first) {
    return (Span){p->source, first->start, p->next[-1].end};
}

void syntax_import(Parser *p, DeclKind kind, const Token *keyword, Ast *subject) {
    syntax_begin(p, kind, keyword, NULL);
    p->decl->name = subject->text.data;
    p->decl->name_span = subject->span;
    p->decl->span.end = subject->span.end;
    p->decl->subject = subject;
}

/* After a tree has grown too deep, the rest of its piece may still be reduced. None is kept. */
void syntax_body(Parser *p, Ast *body) {
    if (p->stop != STOP_NONE)
        return;
    p->decl->body = body;
    p->decl->span.end = p->next[-1].end;
}

void syntax_op_param(Parser *p, Ast *name, Ast *type, Ast *fallback) {
    if (p->stop == STOP_NONE)
        ARENA_PUSH(p->arena, &p->decl->op_params, (OpParam){name, type, fallback});
}

void syntax_op_output(Parser *p, Ast *name, Ast *needed_by) {
    if (p->stop == STOP_NONE)
        ARENA_PUSH(p->arena, &p->decl->outputs, (OpOutput){name, needed_by});
}

enum {
    IN_RULE = 1 << DECL_RULE,
    IN_PATTERN = 1 << DECL_PATTERN,
    IN_OP = 1 << DECL_OP,
    IN_TARGET = 1 << DECL_TARGET,
    IN_TEST = 1 << DECL_TEST,
};

static unsigned clause_homes(ClauseKind kind) {
    switch (kind) {
    case CLAUSE_MATCH:
    case CLAUSE_MATCH_ALL:
    case CLAUSE_WHERE:
        return IN_RULE | IN_PATTERN | IN_TARGET | IN_TEST;
    case CLAUSE_LET:
        return IN_RULE | IN_PATTERN | IN_TARGET | IN_TEST | IN_OP;
    case CLAUSE_REPLACE:
    case CLAUSE_REPLACE_EACH:
        return IN_RULE;
    case CLAUSE_REQUIRES:
    case CLAUSE_MEANS:
    case CLAUSE_RETURNS:
        return IN_OP;
    case CLAUSE_ACCEPT:
    case CLAUSE_REJECT:
    case CLAUSE_TENSORS:
    case CLAUSE_BECAUSE:
        return IN_TARGET;
    default:
        return IN_TEST;
    }
}

static const char *misplaced_help(const Parser *p, const Token *keyword, unsigned homes) {
    if (p->decl && p->decl->kind == DECL_OP && keyword->kind == TOKEN_WHERE)
        return "an op's condition is written 'requires'";
    if (p->decl && p->decl->kind == DECL_RULE && keyword->kind == TOKEN_REQUIRES)
        return "a rule's condition is written 'where'";
    if (keyword->kind == TOKEN_LET)
        return "a constant for the whole file is written 'define NAME = ...'";
    if (homes & IN_RULE)
        return "a rule starts with 'rule NAME'";
    if (homes == IN_TARGET)
        return "a target starts with 'target NAME'";
    return homes & IN_OP ? "it belongs to an 'op'" : "a test starts with 'test \"title\"'";
}

/* Whether the current declaration takes the clause. Only the first that it can't is reported. */
static bool takes_clause(Parser *p, const Token *keyword, unsigned homes) {
    if (p->stop != STOP_NONE)
        return false;
    if (p->decl && homes & 1U << p->decl->kind) {
        p->decl->span.end = p->next[-1].end;
        return true;
    }
    Span span = token_span(p, keyword);
    const char *help = misplaced_help(p, keyword, homes);
    if (!p->decl) {
        report_error(p->diagnostics, span, help, "'%.*s' is outside any declaration",
                     SPAN_ARGS(span));
        DeclKind home = homes == IN_TARGET ? DECL_TARGET : DECL_TEST;
        syntax_begin(p, homes & IN_RULE ? DECL_RULE : home, keyword, NULL);
    } else if (!p->decl->lost.source) {
        report_error(p->diagnostics, span, help, "'%.*s' can't be part of the '%s' above it",
                     SPAN_ARGS(span), decl_keyword(p->decl->kind));
    }
    syntax_lose(p, span_since(p, keyword));
    return false;
}

static void add_clause(Parser *p, const Token *keyword, AstClause clause) {
    clause.span = span_since(p, keyword);
    if (clause.type && keyword[1].start != clause.targets.items[0]->span.start)
        clause.span.start = clause.targets.items[0]->span.start;
    if (takes_clause(p, keyword, clause_homes(clause.kind)))
        ARENA_PUSH(p->arena, &p->decl->clauses, clause);
}

void syntax_clause(Parser *p, ClauseKind kind, const Token *keyword, AstList targets, Ast *value,
                   Ast *extra) {
    add_clause(p, keyword,
               (AstClause){.kind = kind, .targets = targets, .value = value, .extra = extra});
}

void syntax_match_in(Parser *p, const Token *keyword, Ast *name, Ast *list, Ast *pattern,
                     Ast *filter, Ast *carry) {
    AstList values = syntax_one(p, list);
    add_clause(p, keyword,
               (AstClause){.kind = CLAUSE_MATCH_ALL,
                           .targets = syntax_one(p, name),
                           .values = carry ? syntax_add(p, values, carry) : values,
                           .value = pattern,
                           .extra = filter});
}

void syntax_values(Parser *p, ClauseKind kind, const Token *keyword, AstList values) {
    add_clause(p, keyword, (AstClause){.kind = kind, .values = values});
}

void syntax_replace(Parser *p, const Token *keyword, AstList pairs) {
    AstClause clause = {.kind = CLAUSE_REPLACE};
    for (size_t i = 0; i < pairs.count; i += 2) {
        clause.targets = syntax_add(p, clause.targets, pairs.items[i]);
        clause.values = syntax_add(p, clause.values, pairs.items[i + 1]);
    }
    add_clause(p, keyword, clause);
}

void syntax_tensor(Parser *p, const Token *keyword, Ast *name, Ast *type, Ast *contents,
                   Ast *bounds) {
    add_clause(p, keyword,
               (AstClause){.kind = keyword->kind == TOKEN_INPUT ? CLAUSE_INPUT : CLAUSE_CONST,
                           .targets = syntax_one(p, name),
                           .value = contents,
                           .extra = bounds,
                           .type = type});
}

void syntax_modifier(Parser *p, ModifierKind kind, const Token *keyword, AstList items,
                     const Ast *value) {
    unsigned homes = kind == MODIFIER_OPSET ? IN_TEST | IN_TARGET : IN_TEST;
    if (p->stop != STOP_NONE || (kind >= MODIFIER_WITH && !takes_clause(p, keyword, homes)))
        return;
    /* In `for A in list in simplify`, the phase was read as a comparison. */
    const Ast *link = kind == MODIFIER_FOR && value->kind == AST_COMPARE && value->items.count == 1
                          ? value->items.items[0]
                          : NULL;
    bool has_phase = link && link->op == BINARY_IN && link->a->kind == AST_NAME;
    ARENA_PUSH(p->arena, &p->decl->modifiers,
               (Modifier){kind, token_span(p, keyword), items, has_phase ? value->a : value});
    if (has_phase)
        syntax_modifier(p, MODIFIER_PHASE,
                        &(Token){TOKEN_IN, false, link->span.start, link->span.start + 2},
                        (AstList){0}, link->a);
}
