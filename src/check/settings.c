/* Reads the value that `--set`, or a test's `set`, gives a `param`. */
#include "check/resolve.h"

/* A value must be of the kind of the param's own. That is known only of a literal, through any
 * defines. Returns the literal, or NULL. */
static const Expr *example_of(const Expr *expr) {
    while (expr && expr->kind == EXPR_DEFINE)
        expr = expr->decl->body;
    bool is_literal = expr && (expr->kind == EXPR_LITERAL || expr->kind == EXPR_OPERATOR ||
                               expr->kind == EXPR_LIST);
    return is_literal && !expr_is_literal(expr, TERM_NONE) ? expr : NULL;
}

static TermKind kind_of(const Expr *example) {
    if (!example)
        return TERM_UNKNOWN;
    return example->kind == EXPR_LITERAL ? example->value.kind
           : example->kind == EXPR_LIST  ? TERM_LIST
                                         : TERM_OPERATOR;
}

static const char *describe(const Expr *example) {
    static const char *const phrases[] = {
        [TERM_UNKNOWN] = "a number, string, boolean, element type or list",
        [TERM_BOOL] = "true or false",
        [TERM_INT] = "an integer",
        [TERM_FLOAT] = "a number",
        [TERM_STRING] = "a string",
        [TERM_DTYPE] = "an element type, such as float16",
        [TERM_OPERATOR] = "a standard operator, such as Relu",
        [TERM_LIST] = "a list like its default",
    };
    return phrases[kind_of(example)];
}

/* What the item at `index` must be like: in a list of one kind the first, else its own peer. */
static const Expr *item_example(const Expr *list, size_t index) {
    if (!list || list->items.count == 0)
        return NULL;
    const Expr *first = example_of(list->items.items[0]);
    const Expr *peer = index < list->items.count ? example_of(list->items.items[index]) : first;
    return peer && expr_is_number(peer) && kind_of(first) == TERM_FLOAT ? first : peer;
}

static Term read_single(const Ast *ast, TermKind wanted) {
    if (ast->kind == AST_NEGATE && ast->a->kind == AST_NAME && bytes_is(ast->a->text, "inf"))
        return term_negate(NULL, built_in_value(ast->a->text));
    if (ast->kind == AST_LITERAL)
        return wanted == TERM_FLOAT && ast->value.kind == TERM_INT
                   ? term_float(term_to_real(ast->value), DTYPE_UNKNOWN)
                   : ast->value;
    if (ast->kind != AST_NAME || ast->domain.size)
        return term_unknown();
    if (wanted == TERM_STRING)
        return term_string(ast->text);
    OpId op = op_find("", ast->text);
    return op != OP_NONE ? term_operator(op_newest(op)) : built_in_value(ast->text);
}

/* Unknown unless it is a literal of the example's kind. */
static Term read_literal(Arena *arena, const Ast *ast, const Expr *example) {
    Term *items = NEW_ARRAY(arena, Term, ast->items.count);
    Term value = ast->kind == AST_LIST ? term_list(items, ast->items.count)
                                       : read_single(ast, kind_of(example));
    bool fits = !example || value.kind == kind_of(example);
    for (size_t i = 0; fits && value.kind == TERM_LIST && i < value.count; i++) {
        items[i] = read_literal(arena, ast->items.items[i], item_example(example, i));
        fits = items[i].kind != TERM_UNKNOWN;
    }
    return fits ? value : term_unknown();
}

Term param_read_setting(Arena *arena, const Decl *param, Bytes text) {
    const Expr *example = example_of(param->body);
    const Source *source = &file_of_text(arena, "--set", text)->source;
    if (kind_of(example) == TERM_STRING && (text.size == 0 || text.data[0] != '"'))
        return term_string(source->text);
    const Ast *ast = parse_value(source, &(Diagnostics){.arena = arena});
    Term value = ast ? read_literal(arena, ast, example) : term_unknown();
    if (value.kind != TERM_UNKNOWN)
        return value;
    Text shown = {.context = arena->context};
    text_add_printable(&shown, text);
    context_fail(arena->context, STATUS_USAGE, "param '%s' takes %s, not '%s'", param->name,
                 describe(example), text_string(&shown));
}

static bool names_param(const Ast *name, const Decl *param) {
    return bytes_is(name->text, param->name) &&
           (name->domain.size == 0 || bytes_is(name->domain, param->file->pack->name));
}

/* As with `--set`, a name stands for every loaded param that has it. */
static void resolve_setting(Checker *checker, Decl *test, const Ast *name, const Ast *written) {
    const DeclList *params = &checker->program->params;
    Suggestion suggestion = {.word = name->text};
    bool found = false;
    for (size_t i = 0; i < params->count; i++) {
        const Decl *param = params->items[i];
        suggest(&suggestion, param->name);
        if (!names_param(name, param))
            continue;
        found = true;
        if (param->state->has_errors || param->state->faulty)
            continue;
        const Expr *example = example_of(param->body);
        Term value = read_literal(checker->arena, written, example);
        if (value.kind != TERM_UNKNOWN &&
            spend_expansion(checker, test, written->span.end - written->span.start))
            ARENA_PUSH(checker->arena, &test->test.settings,
                       (Setting){param, value, written->span});
        else
            report_error(checker->diagnostics, written->span, NULL, "param '%s' takes %s",
                         param->name, describe(example));
    }
    if (!found)
        report_error(checker->diagnostics, name->span,
                     suggestion_help(checker->arena, &suggestion, NULL), "unknown param '%.*s'",
                     SPAN_ARGS(name->span));
}

void resolve_settings(Checker *checker, Decl *test) {
    for (size_t i = 0; i < test->state->ast->modifiers.count; i++) {
        const Modifier *set = &test->state->ast->modifiers.items[i];
        if (set->kind == MODIFIER_SET)
            resolve_setting(checker, test, set->items.items[0], set->value);
    }
}
