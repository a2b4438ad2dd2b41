/* The parser's actions for declarations and clauses. */
#include "base/suggest.h"
#include "syntax/parser.h"

#include <string.h>

const char *decl_keyword(DeclKind kind) {
    static const char *const keywords[] = {"use",     "include", "domain",  "define", "param", "fn",
                                           "pattern", "op",      "builtin", "rule",   "test"};
    return keywords[kind];
}

const char *clause_keyword(ClauseKind kind) {
    static const char *const keywords[] = {
        "match", "match all", "where", "let",   "replace", "replace each", "requires",
        "means", "returns",   "input", "const", "output",  "expect"};
    return keywords[kind];
}

/* Takes the next line from `gap`, without its indent and its ending. */
static Bytes take_line(Bytes *gap) {
    const char *end = gap->data + gap->size;
    const char *start = gap->data;
    while (start < end && (*start == ' ' || *start == '\t'))
        start++;
    const char *stop = start;
    while (stop < end && *stop != '\n' && *stop != '\r')
        stop++;
    const char *next = stop + (stop < end);
    if (next < end && *stop == '\r' && *next == '\n')
        next++;
    *gap = (Bytes){next, (size_t)(end - next)};
    return (Bytes){start, (size_t)(stop - start)};
}

static bool is_doc_line(Bytes line) {
    return line.size >= 2 && !memcmp(line.data, "##", 2) && (line.size == 2 || line.data[2] != '#');
}

static const char *join_doc(Parser *p, Bytes block) {
    char *doc = arena_alloc(p->arena, block.size + 1, 1);
    size_t size = 0;
    while (block.size > 0) {
        Bytes line = take_line(&block);
        if (!is_doc_line(line))
            continue;
        size_t mark = line.size > 2 && line.data[2] == ' ' ? 3 : 2;
        if (size > 0)
            doc[size++] = '\n';
        memcpy(doc + size, line.data + mark, line.size - mark);
        size += line.size - mark;
    }
    return doc;
}

/* The last run of `##` lines between the token and the one before it. */
static const char *read_doc(Parser *p, const Token *keyword) {
    bool at_top = keyword == p->first;
    uint32_t start = at_top ? 0 : keyword[-1].end;
    Bytes gap = {p->file->source.text.data + start, keyword->start - start};
    /* Start at the first comment: the gap may hold whole tests that were skipped. */
    const char *mark = memchr(gap.data, '#', gap.size);
    if (!mark)
        return "";
    const char *line_end = mark;
    while (line_end > gap.data && *line_end != '\n')
        line_end--;
    if (*line_end == '\n')
        gap = (Bytes){line_end + 1, gap.size - (size_t)(line_end + 1 - gap.data)};
    else if (!at_top)
        take_line(&gap);
    Bytes block = {0};
    for (bool open = false; gap.size > 0;) {
        Bytes line = take_line(&gap);
        if (is_doc_line(line)) {
            block.data = open ? block.data : line.data;
            block.size = (size_t)(gap.data - block.data);
            open = true;
        } else if (line.size == 0 && open && at_top && !p->doc) {
            p->doc = join_doc(p, block);
            block.size = 0;
            open = false;
        } else if (line.size == 0 || line.data[0] != '#') {
            open = false;
            /* Text in a gap is a skipped test, which the lines above it described. */
            block.size = line.size ? 0 : block.size;
        }
    }
    return block.size ? join_doc(p, block) : "";
}

void syntax_begin(Parser *p, DeclKind kind, const Token *keyword, const Token *name) {
    Decl *decl = NEW(p->arena, Decl);
    decl->kind = kind;
    decl->name = name ? syntax_text(p, name).data : "";
    decl->name_span = token_span(p, name ? name : keyword);
    decl->span = (Span){&p->file->source, keyword->start, decl->name_span.end};
    decl->doc = read_doc(p, keyword);
    decl->file = p->file;
    decl->rule.phase = kind == DECL_BUILTIN ? PHASE_SIMPLIFY : PHASE_FUSE;
    decl->syntax = NEW(p->arena, DeclSyntax);
    ARENA_PUSH(p->arena, &p->file->decls, decl);
    p->decl = decl;
}

void syntax_lose(Parser *p, Span span) {
    if (!p->decl)
        return;
    DeclSyntax *syntax = p->decl->syntax;
    if (syntax->lost.source && syntax->lost.start < span.start)
        span.start = syntax->lost.start;
    syntax->lost = span;
    syntax->faulty = true;
}

/* The text from a token to the last one that was read. */
static Span span_since(const Parser *p, const Token *first) {
    return (Span){&p->file->source, first->start, p->next[-1].end};
}

void syntax_import(Parser *p, DeclKind kind, const Token *keyword, Expr *subject) {
    syntax_begin(p, kind, keyword, NULL);
    p->decl->name = subject->text.data;
    p->decl->name_span = subject->span;
    p->decl->span.end = subject->span.end;
    p->decl->syntax->subject = subject;
}

void syntax_domain(Parser *p, Expr *name, const Expr *version) {
    if (bytes_is(name->text, "ai.onnx"))
        name->text = bytes_of("");
    if (strlen(name->text.data) != name->text.size)
        report_error(p->diagnostics, name->span, NULL, "a domain can't hold a zero byte");
    if (version && (version->integer < 1 || version->integer > INT32_MAX))
        report_error(p->diagnostics, version->span, NULL, "a version is from 1 to %d", INT32_MAX);
    p->decl->body = name;
    p->decl->syntax->version = version ? version->integer : 1;
    p->decl->span.end = p->next[-1].end;
}

/* After a tree has grown too deep, the rest of its piece may still be reduced. None is kept. */
void syntax_body(Parser *p, Expr *body) {
    if (p->stop != STOP_NONE)
        return;
    p->decl->body = body;
    p->decl->span.end = body->span.end;
}

void syntax_op_param(Parser *p, Expr *name, Expr *type, Expr *fallback) {
    if (p->stop == STOP_NONE)
        ARENA_PUSH(p->arena, &p->decl->syntax->op_params, (OpParam){name, type, fallback});
}

static void note_option(Parser *p, const Token *keyword) {
    uint64_t bit = UINT64_C(1) << (keyword->kind - TOKEN_WITH);
    Span span = token_span(p, keyword);
    if (p->decl->syntax->options & bit)
        report_error(p->diagnostics, span, NULL, "'%.*s' is given twice", SPAN_ARGS(span));
    p->decl->syntax->options |= bit;
}

static Phase read_phase(Parser *p, const Expr *name) {
    static const char *const phases[] = {"prepare", "simplify", "fuse", "finish"};
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (bytes_is(name->text, phases[phase]))
            return phase;
    Suggestion suggestion = {.word = name->text};
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        suggest(&suggestion, phases[phase]);
    report_error(
        p->diagnostics, name->span,
        suggestion_help(p->arena, &suggestion, "the phases are prepare, simplify, fuse and finish"),
        "unknown phase '%s'", name->text.data);
    return PHASE_FUSE;
}

static void set_promise(Parser *p, RuleHead *rule, const Token *keyword) {
    rule->exact |= keyword->kind == TOKEN_EXACT;
    rule->rounds |= keyword->kind == TOKEN_ROUNDS;
    rule->lossy |= keyword->kind == TOKEN_LOSSY;
    if (rule->exact + rule->rounds + rule->lossy > 1)
        report_error(p->diagnostics, token_span(p, keyword), "keep the one that the rule promises",
                     "a rule is only one of exact, rounds and lossy");
}

void syntax_modifier(Parser *p, const Token *keyword, const Expr *value) {
    RuleHead *rule = &p->decl->rule;
    note_option(p, keyword);
    if (keyword->kind == TOKEN_IN)
        rule->phase = read_phase(p, value);
    else if (keyword->kind == TOKEN_PRIORITY)
        rule->priority = value->integer;
    else if (keyword->kind == TOKEN_ONCE)
        rule->once = true;
    else if (keyword->kind == TOKEN_NONEMPTY)
        rule->nonempty = true;
    else if (keyword->kind == TOKEN_FINITE)
        rule->finite = true;
    else
        set_promise(p, rule, keyword);
}

void syntax_rule_for(Parser *p, const Token *keyword, ExprList names, Expr *list) {
    if (p->stop != STOP_NONE)
        return;
    note_option(p, keyword);
    /* In `for A in list in simplify`, the phase was read as a comparison. */
    const Expr *link = list->kind == EXPR_COMPARE ? list->items.items[0] : NULL;
    if (link && list->items.count == 1 && link->op == BINARY_IN && link->a->kind == EXPR_NAME) {
        syntax_modifier(p, &(Token){TOKEN_IN, false, link->span.start, link->span.start + 2},
                        link->a);
        list = list->a;
    }
    p->decl->rule.for_names = names;
    p->decl->rule.for_list = list;
}

enum {
    IN_RULE = 1 << DECL_RULE,
    IN_PATTERN = 1 << DECL_PATTERN,
    IN_OP = 1 << DECL_OP,
    IN_TEST = 1 << DECL_TEST,
};

static unsigned clause_homes(ClauseKind kind) {
    switch (kind) {
    case CLAUSE_MATCH:
    case CLAUSE_MATCH_ALL:
    case CLAUSE_WHERE:
        return IN_RULE | IN_PATTERN | IN_TEST;
    case CLAUSE_LET:
        return IN_RULE | IN_PATTERN | IN_TEST | IN_OP;
    case CLAUSE_REPLACE:
    case CLAUSE_REPLACE_EACH:
        return IN_RULE;
    case CLAUSE_REQUIRES:
    case CLAUSE_MEANS:
    case CLAUSE_RETURNS:
        return IN_OP;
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
        syntax_begin(p, homes & IN_RULE ? DECL_RULE : DECL_TEST, keyword, NULL);
    } else if (!p->decl->syntax->lost.source) {
        report_error(p->diagnostics, span, help, "'%.*s' can't be part of the '%s' above it",
                     SPAN_ARGS(span), decl_keyword(p->decl->kind));
    }
    syntax_lose(p, span_since(p, keyword));
    return false;
}

static void add_clause(Parser *p, const Token *keyword, Clause clause) {
    clause.span = span_since(p, keyword);
    if (clause.type && keyword[1].start != clause.targets.items[0]->span.start)
        clause.span.start = clause.targets.items[0]->span.start;
    if (takes_clause(p, keyword, clause_homes(clause.kind)))
        ARENA_PUSH(p->arena, &p->decl->clauses, clause);
}

void syntax_clause(Parser *p, ClauseKind kind, const Token *keyword, ExprList targets, Expr *value,
                   Expr *extra) {
    add_clause(p, keyword,
               (Clause){.kind = kind, .targets = targets, .value = value, .extra = extra});
}

void syntax_values(Parser *p, ClauseKind kind, const Token *keyword, ExprList values) {
    add_clause(p, keyword, (Clause){.kind = kind, .values = values});
}

void syntax_replace(Parser *p, const Token *keyword, ExprList pairs) {
    Clause clause = {.kind = CLAUSE_REPLACE};
    for (size_t i = 0; i < pairs.count; i += 2) {
        clause.targets = syntax_add(p, clause.targets, pairs.items[i]);
        clause.values = syntax_add(p, clause.values, pairs.items[i + 1]);
    }
    add_clause(p, keyword, clause);
}

void syntax_tensor(Parser *p, const Token *keyword, Expr *name, Expr *type, Expr *contents,
                   Expr *bounds) {
    add_clause(p, keyword,
               (Clause){.kind = keyword->kind == TOKEN_INPUT ? CLAUSE_INPUT : CLAUSE_CONST,
                        .targets = syntax_one(p, name),
                        .value = contents,
                        .extra = bounds,
                        .type = type});
}

static void add_opset(Parser *p, const Expr *opset) {
    if (opset->integer < 1 || opset->integer > INT32_MAX)
        report_error(p->diagnostics, opset->span, NULL,
                     "opsets count from 1; the newest known is %d", OPSET_NEWEST);
    ARENA_PUSH(p->arena, &p->decl->test.opsets, opset->integer);
}

void syntax_test_option(Parser *p, const Token *keyword, ExprList values) {
    if (!takes_clause(p, keyword, IN_TEST))
        return;
    note_option(p, keyword);
    TestHead *test = &p->decl->test;
    Expr *first = values.items[0];
    if (keyword->kind == TOKEN_WITH) {
        test->with = values;
    } else if (keyword->kind == TOKEN_MODEL) {
        p->decl->syntax->subject = first;
    } else if (keyword->kind == TOKEN_OPSET) {
        for (size_t i = 0; i < values.count; i++)
            add_opset(p, values.items[i]);
    } else {
        test->tolerance = first->kind == EXPR_INT ? (double)first->integer : first->real;
        if (test->tolerance <= 0)
            report_error(p->diagnostics, first->span, NULL, "a tolerance must be above 0");
    }
}

void syntax_test_setting(Parser *p, const Token *keyword, Expr *name, Expr *value) {
    if (takes_clause(p, keyword, IN_TEST))
        ARENA_PUSH(p->arena, &p->decl->syntax->settings, (WrittenSetting){name, value});
}
