/* Reads the value that `--set`, or a test's `set`, gives a `param`. */
#include "check/checker.h"

#include <math.h>

/* The literal that a param's own value is, through any defines; or NULL if it is computed. */
static const Expr *example_of(const Expr *expr) {
    while (expr && expr->kind == EXPR_DEFINE)
        expr = expr->decl->body;
    return expr && (expr->kind < EXPR_NONE || expr->kind == EXPR_DTYPE ||
                    expr->kind == EXPR_OPERATOR || expr->kind == EXPR_LIST)
               ? expr
               : NULL;
}

static const char *describe(const Expr *example) {
    switch (example ? example->kind : EXPR_NONE) {
    case EXPR_INT:
        return "an integer";
    case EXPR_FLOAT:
        return "a number";
    case EXPR_STRING:
        return "a string";
    case EXPR_BOOL:
        return "true or false";
    case EXPR_DTYPE:
        return "an element type, such as float16";
    case EXPR_OPERATOR:
        return "a standard operator, such as Relu";
    case EXPR_LIST:
        return "a list like its default";
    default:
        return "a number, string, boolean, element type or list";
    }
}

static void read_word(Expr *word, const Expr *example) {
    OpId op = op_find("", word->text);
    if (example && example->kind == EXPR_STRING) {
        word->kind = EXPR_STRING;
    } else if (bytes_is(word->text, "inf")) {
        word->kind = EXPR_FLOAT;
        word->real = INFINITY;
    } else if (dtype_named(word->text) != DTYPE_UNKNOWN) {
        word->kind = EXPR_DTYPE;
        word->dtype = dtype_named(word->text);
    } else if (op != OP_NONE) {
        word->kind = EXPR_OPERATOR;
        word->signature = op_newest(op);
    }
}

/* What the item at `index` must be like: in a list of one kind the first, else its own peer. */
static const Expr *item_example(const Expr *list, size_t index) {
    if (!list || list->items.count == 0)
        return NULL;
    const Expr *first = example_of(list->items.items[0]);
    const Expr *peer = index < list->items.count ? example_of(list->items.items[index]) : first;
    return first && peer && expr_is_number(peer) && first->kind == EXPR_FLOAT ? first : peer;
}

/* Resolves the value's words, and says whether it is a literal of the example's kind. */
static bool conform(Expr *value, const Expr *example) {
    if (value->kind == EXPR_NEGATE && bytes_is(value->a->text, "inf") &&
        value->a->kind == EXPR_NAME)
        *value = (Expr){.kind = EXPR_FLOAT, .span = value->span, .real = -INFINITY};
    if (value->kind == EXPR_NAME && value->domain.size == 0)
        read_word(value, example);
    if (value->kind != EXPR_NONE && !example_of(value))
        return false;
    if (example && example->kind == EXPR_FLOAT && value->kind == EXPR_INT)
        *value = (Expr){.kind = EXPR_FLOAT, .span = value->span, .real = (double)value->integer};
    if (example && value->kind != example->kind)
        return false;
    for (size_t i = 0; i < value->items.count; i++)
        if (!conform(value->items.items[i], item_example(example, i)))
            return false;
    return true;
}

Expr *program_read_setting(const Program *program, Arena *arena, const Decl *param, Bytes text) {
    (void)program;
    const Expr *example = example_of(param->body);
    File *file = file_of_text(arena, "--set", text);
    Diagnostics diagnostics = {.arena = arena};
    Expr *value = NULL;
    if (example && example->kind == EXPR_STRING && (text.size == 0 || text.data[0] != '"')) {
        value = NEW(arena, Expr);
        *value = (Expr){.kind = EXPR_STRING, .span = param->name_span, .text = file->source.text};
    } else {
        value = parse_value(file, &diagnostics);
    }
    if (value && conform(value, example))
        return value;
    Text shown = {.context = arena->context};
    text_add_printable(&shown, text);
    context_fail(arena->context, STATUS_USAGE, "param '%s' takes %s, not '%s'", param->name,
                 describe(example), text_string(&shown));
}

static bool names_param(const Expr *name, const Decl *param) {
    return bytes_is(name->text, param->name) &&
           (name->domain.size == 0 || bytes_is(name->domain, param->file->pack->name));
}

/* As with `--set`, a name stands for every loaded param that has it. */
static void resolve_setting(Checker *checker, Decl *test, WrittenSetting written) {
    const DeclList *params = &checker->program->params;
    Suggestion suggestion = {.word = written.name->text};
    bool found = false;
    for (size_t i = 0; i < params->count; i++) {
        const Decl *param = params->items[i];
        suggest(&suggestion, param->name);
        if (!names_param(written.name, param))
            continue;
        found = true;
        if (param->syntax->has_errors)
            continue;
        const Expr *example = example_of(param->body);
        Expr *value = copy_constant(checker, test, written.value, written.value->span);
        if (value && conform(value, example))
            ARENA_PUSH(checker->arena, &test->test.settings, (Setting){param, value});
        else
            report_error(checker->diagnostics, written.value->span, NULL, "param '%s' takes %s",
                         param->name, describe(example));
    }
    if (!found)
        report_error(checker->diagnostics, written.name->span,
                     suggestion_help(checker->arena, &suggestion, NULL), "unknown param '%.*s'",
                     SPAN_ARGS(written.name->span));
}

void resolve_settings(Checker *checker, Decl *test) {
    for (size_t i = 0; i < test->syntax->settings.count; i++)
        resolve_setting(checker, test, test->syntax->settings.items[i]);
}
