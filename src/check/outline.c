/* Checks that a declaration has the clauses that it needs, in a valid order. */
#include "check/checker.h"

static bool is_replace(const AstClause *clause) {
    return clause->kind == CLAUSE_REPLACE || clause->kind == CLAUSE_REPLACE_EACH;
}

static Span keyword_span(const AstClause *clause) {
    Span span = clause->span;
    Bytes text = span_text(span);
    uint32_t size = 0;
    while (size < text.size && text.data[size] >= 'a' && text.data[size] <= 'z')
        size++;
    span.end = span.start + size;
    return span;
}

static void check_rule(Diagnostics *diagnostics, const Decl *rule) {
    size_t count = rule->state->ast->clauses.count;
    const AstClause *clauses = rule->state->ast->clauses.items;
    if (count == 0 || clauses[0].kind != CLAUSE_MATCH)
        report_error(
            diagnostics, count ? keyword_span(clauses) : rule->name_span,
            count && clauses[0].kind == CLAUSE_MATCH_ALL
                ? "'match all' searches the users of a value that an earlier 'match' bound"
                : "a rule is 'match PATTERN', any 'where' and 'let', then 'replace RESULT'",
            "rule '%s' must start with a plain 'match'", rule->name);
    size_t replace = 0;
    while (replace < count && !is_replace(&clauses[replace]))
        replace++;
    if (count > 0 && replace == count)
        report_error(diagnostics, rule->name_span, "end it with 'replace RESULT'",
                     "rule '%s' has no 'replace'", rule->name);
    if (replace + 1 < count)
        report_error(diagnostics, keyword_span(&clauses[replace + 1]),
                     is_replace(&clauses[replace + 1])
                         ? "several values are replaced together: replace y with E, z with F"
                         : "move it above, or start a new rule with 'rule NAME'",
                     "'replace' must be the last clause of a rule");
}

static void check_results(Diagnostics *diagnostics, const Decl *op, const AstClause *clause) {
    const Signature *signature = op->signature;
    size_t count = clause->values.count;
    bool variadic = signature->outputs[signature->output_count - 1].arity == ARITY_VARIADIC;
    if ((count > signature->output_count && !variadic) || count < signature->min_outputs)
        report_error(
            diagnostics, keyword_span(clause), "outputs are listed after '->': -> y, mean?",
            "'%s' gives %zu result%s, but %s has %u output%s", clause_keyword(clause->kind), count,
            plural(count), op->name, signature->output_count, plural(signature->output_count));
}

static void check_op(Diagnostics *diagnostics, const Decl *op) {
    unsigned seen = 0;
    for (size_t i = 0; i < op->state->ast->clauses.count; i++) {
        const AstClause *clause = &op->state->ast->clauses.items[i];
        if (clause->kind != CLAUSE_MEANS && clause->kind != CLAUSE_RETURNS)
            continue;
        if (seen & 1U << clause->kind)
            report_error(diagnostics, keyword_span(clause), "separate several outputs by commas",
                         "'%s' is given twice", clause_keyword(clause->kind));
        seen |= 1U << clause->kind;
        check_results(diagnostics, op, clause);
    }
}

/* What a test has said so far. */
typedef struct Outline {
    const AstClause *expect;
    size_t outputs;
    bool counted; /* No splat hides the number of outputs. */
} Outline;

static void check_test_clause(Diagnostics *diagnostics, const Decl *test, const AstClause *clause,
                              Outline *outline) {
    const char *keyword = clause_keyword(clause->kind);
    bool judges = clause->kind <= CLAUSE_WHERE;
    if (outline->expect && (outline->expect->values.count == 0 || test->test.expects_legal))
        report_error(diagnostics, keyword_span(clause), NULL, "nothing can follow 'expect %s'",
                     test->test.expects_legal ? "legal" : "unchanged");
    else if (outline->expect && !judges && clause->kind != CLAUSE_LET)
        report_error(diagnostics, keyword_span(clause),
                     clause->kind == CLAUSE_EXPECT ? "list one pattern for each output, with commas"
                                                   : NULL,
                     "'%s' can't follow 'expect'", keyword);
    else if (!outline->expect && judges)
        report_error(diagnostics, keyword_span(clause), "a rule starts with 'rule NAME'",
                     "in a test, '%s' comes after 'expect'", keyword);
    else if (!outline->expect && test->test.model && clause->kind != CLAUSE_EXPECT)
        report_error(diagnostics, keyword_span(clause), NULL,
                     "a test with a 'model' has no '%s' of its own", keyword);
    if (clause->kind == CLAUSE_EXPECT && !outline->expect)
        outline->expect = clause;
    for (size_t i = 0; clause->kind == CLAUSE_OUTPUT && i < clause->values.count; i++) {
        outline->outputs++;
        outline->counted &= clause->values.items[i]->kind != AST_SPLAT;
    }
}

static void check_test(Diagnostics *diagnostics, const Decl *test) {
    Outline outline = {.counted = true};
    for (size_t i = 0; i < test->state->ast->clauses.count; i++)
        check_test_clause(diagnostics, test, &test->state->ast->clauses.items[i], &outline);
    if (outline.outputs == 0 && !test->test.model)
        report_error(diagnostics, test->name_span,
                     "add 'output EXPRESSION', or 'model \"file.onnx\"'",
                     "this test has no output");
    if (!outline.expect)
        report_error(diagnostics, test->name_span,
                     "end it with 'expect PATTERN' or 'expect unchanged'",
                     "this test expects nothing");
    else if (outline.counted && outline.outputs > outline.expect->values.count &&
             outline.expect->values.count > 0 && !test->test.expects_legal)
        report_error(diagnostics, keyword_span(outline.expect), "'_' matches anything",
                     "the test has %zu outputs, and 'expect' needs a pattern for each",
                     outline.outputs);
}

/* What may follow which, among a target's clauses. */
static const char *misplacement(const AstClause *clause, const AstClause *start) {
    if (clause_starts_condition(clause->kind))
        return NULL;
    if (!start)
        return "belongs after an 'accept', a 'reject' or a 'tensors'";
    if (clause[-1].kind == CLAUSE_BECAUSE)
        return "can't follow 'because'";
    return clause->kind == CLAUSE_BECAUSE && start->kind == CLAUSE_ACCEPT
               ? "explains a 'reject' or a 'tensors', not an 'accept'"
               : NULL;
}

static void check_target(Diagnostics *diagnostics, const Decl *target) {
    const AstClause *start = NULL;
    bool accepts = false;
    size_t count = target->state->ast->clauses.count;
    for (size_t i = 0; i < count; i++) {
        const AstClause *clause = &target->state->ast->clauses.items[i];
        const char *fault = misplacement(clause, start);
        if (fault)
            report_error(diagnostics, keyword_span(clause), NULL, "'%s' %s",
                         clause_keyword(clause->kind), fault);
        if (clause->kind == CLAUSE_TENSORS && (i + 1 == count || clause[1].kind > CLAUSE_LET))
            report_error(diagnostics, clause->span, "as in: tensors t where rank(t) <= 4",
                         "'tensors' needs a condition");
        start = clause_starts_condition(clause->kind) ? clause : start;
        accepts |= clause->kind == CLAUSE_ACCEPT;
    }
    if (!accepts)
        report_error(diagnostics, target->name_span,
                     "list its operators, as in 'accept Relu | Add', or write 'accept _' for all",
                     "target '%s' accepts no node", target->name);
}

void check_outline(Checker *checker, const Decl *decl) {
    if (decl->state->faulty)
        return;
    size_t errors = checker->diagnostics->errors_seen;
    if (decl->kind == DECL_RULE)
        check_rule(checker->diagnostics, decl);
    else if (decl->kind == DECL_OP)
        check_op(checker->diagnostics, decl);
    else if (decl->kind == DECL_TARGET)
        check_target(checker->diagnostics, decl);
    else if (decl->kind == DECL_TEST)
        check_test(checker->diagnostics, decl);
    decl->state->has_errors |= errors != checker->diagnostics->errors_seen;
}

void check_query_outline(Checker *checker, const Decl *query) {
    static const char help[] = "a query is a pattern, then any 'match', 'where' and 'let'";
    const DeclList *decls = &query->file->decls;
    if (decls->count > 1)
        report_error(checker->diagnostics, decls->items[1]->span, help,
                     "a query can't declare anything");
    for (size_t i = 0; i < query->state->ast->clauses.count; i++) {
        const AstClause *clause = &query->state->ast->clauses.items[i];
        if (is_replace(clause) || (i == 0 && clause->kind == CLAUSE_MATCH_ALL))
            report_error(checker->diagnostics, clause->span, help, "a query can't have '%s' here",
                         clause_keyword(clause->kind));
    }
}
