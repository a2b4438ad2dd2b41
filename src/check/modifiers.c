/* Starts the core form of a declaration: its name, and what its modifiers say. */
#include "check/checker.h"
#include "check/disk.h"

#include <string.h>

const char *const phase_names[] = {"prepare", "simplify", "fuse", "lower", "finish"};

static Phase read_phase(Diagnostics *diagnostics, const Ast *name) {
    size_t phase =
        find_word(diagnostics, name->span, name->text, "phase", phase_names, PHASE_COUNT);
    return phase < PHASE_COUNT ? (Phase)phase : PHASE_FUSE;
}

static void read_opsets(Diagnostics *diagnostics, TestHead *test, const AstList *opsets) {
    for (size_t i = 0; i < opsets->count; i++) {
        int64_t opset = opsets->items[i]->value.integer;
        if (opsets->items[i]->kind != AST_LITERAL || opsets->items[i]->value.kind != TERM_INT)
            report_error(diagnostics, opsets->items[i]->span, "as in: opset 11, 18",
                         "a test's opset is a whole number");
        else if (opset < 1 || opset > INT32_MAX)
            report_error(diagnostics, opsets->items[i]->span, NULL,
                         "opsets count from 1; the newest known is %d", OPSET_NEWEST);
        ARENA_PUSH(diagnostics->arena, &test->opsets, opset);
    }
}

static void read_modifier(Diagnostics *diagnostics, Decl *decl, const Modifier *modifier) {
    const Ast *value = modifier->value;
    if (modifier->kind == MODIFIER_PHASE) {
        decl->rule.phase = read_phase(diagnostics, value);
    } else if (modifier->kind == MODIFIER_PRIORITY) {
        decl->rule.priority = value->value.integer;
    } else if (modifier->kind == MODIFIER_WITH) {
        decl->test.with = modifier->items;
    } else if (modifier->kind == MODIFIER_OPSET && decl->kind == DECL_TEST) {
        read_opsets(diagnostics, &decl->test, &modifier->items);
    } else if (modifier->kind == MODIFIER_MODEL) {
        if (value->text.size == 0 || strlen(value->text.data) != value->text.size)
            report_error(diagnostics, value->span, NULL,
                         "a path can't be empty or hold a zero byte");
        decl->test.model =
            path_join(diagnostics->arena, decl->file->scope->folder, value->text.data);
    } else if (modifier->kind == MODIFIER_TOLERANCE) {
        decl->test.tolerance = term_to_real(value->value);
        if (decl->test.tolerance <= 0)
            report_error(diagnostics, value->span, NULL, "a tolerance must be above 0");
    } else if (modifier->kind == MODIFIER_VERSION) {
        decl->state->version = value->value.integer;
        if (decl->state->version < 1 || decl->state->version > INT32_MAX)
            report_error(diagnostics, value->span, NULL, "a version is from 1 to %d", INT32_MAX);
    }
}

static void read_modifiers(Diagnostics *diagnostics, Decl *decl, const AstDecl *ast) {
    const unsigned promises = 1U << MODIFIER_EXACT | 1U << MODIFIER_ROUNDS | 1U << MODIFIER_LOSSY;
    unsigned given = 0;
    for (size_t i = 0; i < ast->modifiers.count; i++) {
        const Modifier *modifier = &ast->modifiers.items[i];
        unsigned bit = 1U << modifier->kind;
        if (given & bit && modifier->kind != MODIFIER_SET)
            report_error(diagnostics, modifier->keyword, NULL, "'%.*s' is given twice",
                         SPAN_ARGS(modifier->keyword));
        else if (bit & promises && given & promises)
            report_error(diagnostics, modifier->keyword, "keep the one that the rule promises",
                         "a rule is only one of exact, rounds and lossy");
        given |= bit;
        read_modifier(diagnostics, decl, modifier);
    }
    decl->rule.once = given >> MODIFIER_ONCE & 1;
    decl->rule.exact = given >> MODIFIER_EXACT & 1;
    decl->rule.rounds = given >> MODIFIER_ROUNDS & 1;
    decl->rule.lossy = given >> MODIFIER_LOSSY & 1;
    decl->rule.finite = given >> MODIFIER_FINITE & 1;
    decl->rule.nonempty = given >> MODIFIER_NONEMPTY & 1;
}

static Expr *read_domain(Diagnostics *diagnostics, const Ast *string) {
    if (strlen(string->text.data) != string->text.size)
        report_error(diagnostics, string->span, NULL, "a domain can't hold a zero byte");
    Expr literal = {.kind = EXPR_LITERAL, .span = string->span};
    literal.value = bytes_is(string->text, "ai.onnx") ? term_string(bytes_of("")) : string->value;
    return arena_copy(diagnostics->arena, &literal, sizeof literal);
}

static PassId read_pass(Diagnostics *diagnostics, const Decl *decl) {
    static const char *const passes[] = {
#define X(id, name) #name,
        BUILTIN_PASSES(X)
#undef X
    };
    return (PassId)(find_word(diagnostics, decl->name_span, bytes_of(decl->name), "builtin", passes,
                              PASS_COUNT) %
                    PASS_COUNT);
}

void declare_all(Diagnostics *diagnostics, File *file) {
    for (size_t i = 0; i < file->syntax->decls.count; i++) {
        const AstDecl *ast = file->syntax->decls.items[i];
        Decl *decl = NEW(diagnostics->arena, Decl);
        *decl = (Decl){.kind = ast->kind,
                       .name = ast->name,
                       .span = ast->span,
                       .name_span = ast->name_span,
                       .doc = ast->doc,
                       .file = file,
                       .param_count = (uint32_t)(ast->params.count + ast->op_params.count),
                       .rule = {.phase = ast->kind == DECL_BUILTIN ? PHASE_SIMPLIFY : PHASE_FUSE},
                       .state = NEW(diagnostics->arena, DeclState)};
        *decl->state = (DeclState){.ast = ast, .faulty = ast->lost.source != NULL, .version = 1};
        read_modifiers(diagnostics, decl, ast);
        if (ast->kind == DECL_DOMAIN && ast->body)
            decl->body = read_domain(diagnostics, ast->body);
        if (ast->kind == DECL_BUILTIN && !decl->state->faulty)
            decl->rule.pass = read_pass(diagnostics, decl);
        ARENA_PUSH(diagnostics->arena, &file->decls, decl);
    }
}
