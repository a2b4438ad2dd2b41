/* Decides what a name means: a variable, then a declaration, then something built in. */
#include "check/resolve.h"

#include <math.h>
#include <string.h>

typedef struct Alias {
    const char *foreign;
    const char *ours;
} Alias;

static const char *find_alias(const Alias *aliases, size_t count, Bytes name) {
    for (size_t i = 0; i < count; i++)
        if (bytes_is(name, aliases[i].foreign))
            return aliases[i].ours;
    return NULL;
}

const char *dtype_alias(Bytes name) {
    static const Alias aliases[] = {
        {"float32", "float"}, {"fp32", "float"},    {"f32", "float"},    {"float64", "double"},
        {"fp64", "double"},   {"f64", "double"},    {"half", "float16"}, {"fp16", "float16"},
        {"f16", "float16"},   {"bf16", "bfloat16"}, {"int", "int64"},    {"long", "int64"},
        {"i64", "int64"},     {"i32", "int32"},     {"i8", "int8"},      {"u8", "uint8"},
        {"str", "string"},    {"boolean", "bool"},
    };
    return find_alias(aliases, COUNT_OF(aliases), name);
}

static const char *value_alias(Bytes name) {
    static const Alias aliases[] = {
        {"True", "true"}, {"False", "false"},  {"None", "none"},
        {"null", "none"}, {"NULL", "none"},    {"nil", "none"},
        {"Inf", "inf"},   {"infinity", "inf"}, {"NaN", "nan"},
    };
    const char *alias = find_alias(aliases, COUNT_OF(aliases), name);
    return alias ? alias : dtype_alias(name);
}

static const char *function_alias(Bytes name) {
    static const Alias aliases[] = {
        {"ndim", "rank"},  {"numel", "size"},  {"length", "len"},  {"prod", "product"},
        {"type", "dtype"}, {"sort", "sorted"}, {"item", "scalar"}, {"is_constant", "is_const"},
    };
    return find_alias(aliases, COUNT_OF(aliases), name);
}

static Expr *refer(Resolver *r, const Ast *name, ExprKind kind, const Decl *decl) {
    Expr *expr = expr_new(r->checker, kind, name->span);
    expr->decl = decl;
    ARENA_PUSH(r->checker->arena, &r->referrer->references, (Reference){decl, name->span});
    return expr;
}

static Expr *constant(Resolver *r, const Ast *name, Term value) {
    return constant_expr(r->checker, r->decl, value, name->span);
}

Term built_in_value(Bytes name) {
    return bytes_is(name, "inf") ? term_float(INFINITY, DTYPE_UNKNOWN)
                                 : term_dtype(dtype_named(name));
}

static Suggestion suggest_variables(const Resolver *r, const Ast *name) {
    Suggestion suggestion = {.word = name->text, .best = value_alias(name->text)};
    for (size_t i = 0; i < r->variables.count && !name->domain.size; i++)
        if (r->variables.items[i]->state->visible)
            suggest(&suggestion, r->variables.items[i]->name);
    return suggestion;
}

/* Whether the name may have been bound by text that a syntax error cost us. */
static bool is_lost(const Resolver *r, const Ast *name) {
    enum { LONGEST_SEARCH = 4096 };
    Bytes lost = span_text(r->decl->state->ast->lost);
    return lost.size > LONGEST_SEARCH || bytes_find(lost, name->text);
}

static Expr *resolve_operator(Resolver *r, const Ast *name, const char *help_if_plain) {
    Expr *found = operator_find(r->checker, r->decl->file, name);
    if (found || (is_lost(r, name) && !name->domain.size) || diagnostics_full(r->diagnostics))
        return found ? found : expr_error(r, name);
    Suggestion suggestion = suggest_variables(r, name);
    if (help_if_plain && !name->domain.size && suggestion.best)
        report_error(r->diagnostics, name->span,
                     suggestion_help(r->checker->arena, &suggestion, NULL), "unknown name '%s'",
                     name->text.data);
    else if (help_if_plain && !name->domain.size && name->text.size <= 2)
        report_error(r->diagnostics, name->span, help_if_plain, "unknown operator '%s'",
                     name->text.data);
    else
        operator_report_unknown(r->checker, r->decl->file, name, suggestion);
    return expr_error(r, name);
}

/* A dimension of a test, or else an operator. */
static Expr *resolve_capitalised(Resolver *r, const Ast *name) {
    if (!r->in_dims && !map_get_text(&r->symbols, name->text.data))
        return resolve_operator(
            r, name, "a capitalised name is an operator; a variable starts in lower case");
    Expr *symbol = expr_new(r->checker, EXPR_SYMBOL, name->span);
    symbol->name = name->text.data;
    map_put_text(r->checker->arena->context, &r->symbols, symbol->name, symbol);
    return symbol;
}

/* FUNCTION_COUNT if there is none. */
static FunctionId find_function(const Ast *name) {
    FunctionId function = 0;
    while (function < FUNCTION_COUNT && !names_equal(name->text.data, builtins[function].name))
        function++;
    return function;
}

static Decl *find_decl(Resolver *r, Space space, const Ast *name) {
    return scope_find(r->checker, r->decl->file, (Name){space, name->text.data, NULL}, name->span);
}

static bool is_function(Resolver *r, const Ast *name) {
    return find_decl(r, SPACE_FN, name) || find_function(name) < FUNCTION_COUNT;
}

/* Counts an unknown name as an error, and says whether to report it. Finding what was meant takes
 * time. */
static bool needs_report(const Resolver *r, const Ast *name) {
    r->diagnostics->errors_seen++;
    return !r->decl->file->scope->lacks_imports && !diagnostics_full(r->diagnostics) &&
           !diagnostics_has_error_at(r->diagnostics, name->span);
}

static const char *unknown_variable_help(Resolver *r, const Ast *name) {
    if (name->span.start >= 3 && !memcmp(span_text(name->span).data - 3, "// ", 3))
        return "'//' divides; comments start with '#'";
    if (r->in_dims)
        return "a symbolic dimension starts with a capital, as in float[N, 4]";
    if (is_function(r, name))
        return arena_printf(r->checker->arena, "the function is called as %s(...)",
                            name->text.data);
    if (r->in_expect)
        return "'expect' sees the test's inputs and constants, and what its own patterns bind";
    return r->decl->kind == DECL_RULE || r->decl->kind == DECL_PATTERN
               ? "a variable is bound by a 'match' or 'let' above its use"
               : NULL;
}

static void report_unknown_variable(Resolver *r, const Ast *name) {
    if (!needs_report(r, name) || is_lost(r, name))
        return;
    Suggestion suggestion = suggest_variables(r, name);
    for (DType dtype = DTYPE_UNKNOWN + 1; dtype < DTYPE_COUNT; dtype++)
        suggest(&suggestion, dtype_name(dtype));
    scope_report_unknown(r->checker, r->decl->file, (Name){SPACE_VALUE, name->text.data, NULL},
                         name->span, dtype_alias(name->text) ? "element type" : "variable",
                         suggestion, unknown_variable_help(r, name));
}

static Expr *read_variable(Resolver *r, const Ast *name, Variable *variable) {
    if (variable->state->entry)
        return constant(r, name, *variable->state->entry);
    if (variable->state->bound)
        return variable_mention(r, name, variable);
    if (!is_lost(r, name))
        report_error(r->diagnostics, name->span,
                     variable->slot < r->decl->param_count
                         ? "a pattern binds its parameters, by matching or by 'let'"
                         : "'not' binds nothing",
                     "'%s' is not bound here", variable->name);
    return expr_error(r, name);
}

Expr *resolve_value_name(Resolver *r, const Ast *name) {
    if (name->domain.size)
        return resolve_operator(r, name, NULL);
    Variable *variable = variable_find(r, name->text.data);
    if (variable)
        return read_variable(r, name, variable);
    const Decl *define = find_decl(r, SPACE_VALUE, name);
    if (define)
        return refer(r, name, EXPR_DEFINE, define);
    if (is_capitalised(name->text))
        return resolve_capitalised(r, name);
    Term value =
        bytes_is(name->text, "nan") ? term_float(NAN, DTYPE_UNKNOWN) : built_in_value(name->text);
    if (value.kind != TERM_UNKNOWN)
        return constant(r, name, value);
    report_unknown_variable(r, name);
    return expr_error(r, name);
}

Expr *resolve_pattern_name(Resolver *r, const Ast *name) {
    if (name->domain.size)
        return resolve_operator(r, name, NULL);
    const Variable *variable = variable_find(r, name->text.data);
    if (variable)
        return variable->state->entry ? constant(r, name, *variable->state->entry)
                                      : resolve_binder(r, name);
    Name key = {SPACE_VALUE, name->text.data, NULL};
    const Decl *define = scope_find_declared(r->checker, r->decl->file, key, name->span);
    if (define)
        return refer(r, name, EXPR_DEFINE, define);
    if (is_capitalised(name->text))
        return resolve_capitalised(r, name);
    /* As a variable, `float32` would match every type. `half` is a fair name for one. */
    if (strpbrk(name->text.data, "123468") && dtype_alias(name->text)) {
        report_error(r->diagnostics, name->span,
                     arena_printf(r->checker->arena, "did you mean '%s'?", dtype_alias(name->text)),
                     "unknown element type '%s'", name->text.data);
        return expr_error(r, name);
    }
    Term value = built_in_value(name->text);
    return value.kind == TERM_UNKNOWN ? resolve_binder(r, name) : constant(r, name, value);
}

static void report_unknown_callee(Resolver *r, const Ast *callee, bool in_pattern) {
    Checker *checker = r->checker;
    const char *word = callee->text.data;
    if (in_pattern && is_function(r, callee)) {
        report_error(r->diagnostics, callee->span,
                     "bind a variable here, and compare it in a 'where' clause",
                     "'%s' is a function, which a pattern can't call", word);
    } else if (!in_pattern && find_decl(r, SPACE_PATTERN, callee)) {
        report_error(r->diagnostics, callee->span, "a function is declared by 'fn'",
                     "'%s' is a pattern, which only 'match' and 'expect' can use", word);
    } else if (needs_report(r, callee)) {
        Suggestion suggestion = {.word = callee->text,
                                 .best = in_pattern ? NULL : function_alias(callee->text)};
        for (FunctionId function = 0; function < FUNCTION_COUNT && !in_pattern; function++)
            suggest(&suggestion, builtins[function].name);
        for (OpId op = OP_NONE + 1; op < OP_STANDARD_COUNT; op++)
            suggest(&suggestion, op_newest(op)->name);
        scope_report_unknown(checker, r->decl->file,
                             (Name){in_pattern ? SPACE_PATTERN : SPACE_FN, word, NULL},
                             callee->span, in_pattern ? "pattern" : "function", suggestion, NULL);
    }
}

/* `entry` is what the name holds, if it is one of the rule's `for`. */
static Expr *resolve_node(Resolver *r, const Ast *callee, const Term *entry, bool in_pattern) {
    if (entry && entry->kind != TERM_OPERATOR && entry->kind != TERM_UNKNOWN) {
        report_error(r->diagnostics, callee->span, NULL,
                     "'%s' is called, but an entry of its 'for' list is not an operator",
                     callee->text.data);
        return expr_error(r, callee);
    }
    Expr *node = entry ? constant(r, callee, *entry) : resolve_operator(r, callee, NULL);
    if (node->kind == EXPR_OPERATOR)
        node->kind = EXPR_NODE;
    if (node->decl && !in_pattern)
        ARENA_PUSH(r->checker->arena, &r->referrer->references,
                   (Reference){node->decl, callee->span});
    return node;
}

/* A parameter or a test's tensor may have the name of an operator, and a call still means that one.
 */
static bool calls_variable(const Resolver *r, const Ast *callee, const Variable *variable) {
    bool is_param = variable->slot < r->decl->param_count && r->decl->kind != DECL_OP;
    return variable->state->holds_operator || (is_param && is_capitalised(callee->text) &&
                                               !operator_find(r->checker, r->decl->file, callee));
}

Expr *resolve_callee(Resolver *r, const Ast *callee, bool in_pattern) {
    Variable *variable = callee->domain.size ? NULL : variable_find(r, callee->text.data);
    const Term *entry = variable ? variable->state->entry : NULL;
    if (variable && !entry && calls_variable(r, callee, variable)) {
        Expr *node = expr_new(r->checker, EXPR_ANY_NODE, callee->span);
        node->a = read_variable(r, callee, variable);
        return node->a->kind == EXPR_ERROR ? node->a : node;
    }
    if (callee->domain.size || is_capitalised(callee->text) ||
        (entry && (entry->kind == TERM_OPERATOR || entry->kind == TERM_UNKNOWN)))
        return resolve_node(r, callee, entry, in_pattern);
    const Decl *decl = find_decl(r, in_pattern ? SPACE_PATTERN : SPACE_FN, callee);
    if (decl)
        return refer(r, callee, in_pattern ? EXPR_INLINED : EXPR_CALL, decl);
    FunctionId function = in_pattern ? FUNCTION_COUNT : find_function(callee);
    if (function == FUNCTION_COUNT) {
        report_unknown_callee(r, callee, in_pattern);
        return expr_error(r, callee);
    }
    Expr *call = expr_new(r->checker, EXPR_FUNCTION, callee->span);
    call->function = function;
    if ((function == FUNCTION_input || function == FUNCTION_output) &&
        !r->referrer->interface_call.source)
        r->referrer->interface_call = callee->span;
    return call;
}
