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

static void refer(Resolver *r, Expr *name, ExprKind kind, Decl *decl) {
    name->kind = kind;
    name->decl = decl;
    if (r->referrer)
        ARENA_PUSH(r->checker->arena, &r->referrer->references, name);
}

static void put_entry(Resolver *r, Expr *name, const Expr *entry) {
    const Expr *copy = copy_constant(r->checker, r->decl, entry, name->span);
    if (copy)
        *name = *copy;
}

/* Element types and `inf`. */
static bool resolve_built_in(Expr *name) {
    DType dtype = dtype_named(name->text);
    if (dtype != DTYPE_UNKNOWN) {
        name->kind = EXPR_DTYPE;
        name->dtype = dtype;
    } else if (bytes_is(name->text, "inf")) {
        name->kind = EXPR_FLOAT;
        name->real = INFINITY;
    }
    return name->kind != EXPR_NAME;
}

static bool resolve_symbol(Resolver *r, Expr *name) {
    if (name->domain.size || !is_capitalised(name->text) ||
        (!r->in_dims && !map_get_text(&r->symbols, name->text.data)))
        return false;
    name->kind = EXPR_SYMBOL;
    map_put_text(r->checker->arena->context, &r->symbols, name->text.data, name);
    return true;
}

static Suggestion suggest_variables(const Resolver *r, const Expr *name) {
    Suggestion suggestion = {.word = name->text, .best = value_alias(name->text)};
    for (size_t i = 0; i < r->variables.count && !name->domain.size; i++)
        if (r->variables.items[i]->facts->visible)
            suggest(&suggestion, r->variables.items[i]->name);
    return suggestion;
}

/* Whether the name may have been bound by text that a syntax error cost us. */
static bool is_lost(const Resolver *r, const Expr *name) {
    enum { LONGEST_SEARCH = 4096 };
    Bytes lost = span_text(r->decl->syntax->lost);
    return lost.size > LONGEST_SEARCH || bytes_find(lost, name->text);
}

static void resolve_operator(Resolver *r, Expr *name, const char *help_if_plain) {
    if (operator_find(r->checker, r->decl->file, name) ||
        (is_lost(r, name) && !name->domain.size) || diagnostics_full(r->diagnostics))
        return;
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
}

static const char capitals_help[] =
    "a capitalised name is an operator; a variable starts in lower case";

static bool find_function(Expr *name) {
    for (FunctionId function = 0; function < FUNCTION_COUNT; function++) {
        const char *known = function_name(function);
        if (name->text.data[0] == known[0] && !strcmp(name->text.data, known)) {
            name->kind = EXPR_BUILTIN;
            name->function = function;
            return true;
        }
    }
    return false;
}

static Decl *find_decl(Resolver *r, Space space, const Expr *name) {
    return scope_find(r->checker, r->decl->file, (Name){space, name->text.data, NULL}, name->span);
}

static bool is_function(Resolver *r, const Expr *name) {
    Expr copy = *name;
    return find_decl(r, SPACE_FN, name) || find_function(&copy);
}

/* Whether an unknown name is news. Finding what was meant takes time. */
static bool needs_report(const Resolver *r, const Expr *name) {
    r->diagnostics->errors_seen++;
    return !r->decl->file->scope->lacks_imports && !diagnostics_full(r->diagnostics) &&
           !diagnostics_has_error_at(r->diagnostics, name->span);
}

static const char *unknown_variable_help(Resolver *r, const Expr *name) {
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

static void report_unknown_variable(Resolver *r, const Expr *name) {
    if (!needs_report(r, name) || is_lost(r, name))
        return;
    Suggestion suggestion = suggest_variables(r, name);
    for (DType dtype = DTYPE_UNKNOWN + 1; dtype < DTYPE_COUNT; dtype++)
        suggest(&suggestion, dtype_name(dtype));
    scope_report_unknown(r->checker, r->decl->file, (Name){SPACE_VALUE, name->text.data, NULL},
                         name->span, dtype_alias(name->text) ? "element type" : "variable",
                         suggestion, unknown_variable_help(r, name));
}

static void read_variable(Resolver *r, Expr *name, Variable *variable) {
    if (variable->facts->entry) {
        put_entry(r, name, variable->facts->entry);
    } else if (variable->facts->bound) {
        variable_mention(name, variable);
    } else if (!is_lost(r, name)) {
        report_error(r->diagnostics, name->span,
                     variable->slot < r->decl->params.count
                         ? "a pattern binds its parameters, by matching or by 'let'"
                         : "'not' binds nothing",
                     "'%s' is not bound here", variable->name);
    }
}

void resolve_value_name(Resolver *r, Expr *name) {
    if (name->domain.size) {
        resolve_operator(r, name, NULL);
        return;
    }
    Variable *variable = variable_find(r, name->text.data);
    Decl *define = variable ? NULL : find_decl(r, SPACE_VALUE, name);
    if (variable) {
        read_variable(r, name, variable);
    } else if (define) {
        refer(r, name, EXPR_DEFINE, define);
    } else if (is_capitalised(name->text)) {
        if (!resolve_symbol(r, name))
            resolve_operator(r, name, capitals_help);
    } else if (bytes_is(name->text, "nan")) {
        name->kind = EXPR_FLOAT;
        name->real = NAN;
    } else if (!resolve_built_in(name)) {
        report_unknown_variable(r, name);
    }
}

void resolve_pattern_name(Resolver *r, Expr *name) {
    if (name->domain.size) {
        resolve_operator(r, name, NULL);
        return;
    }
    const Variable *variable = variable_find(r, name->text.data);
    Name key = {SPACE_VALUE, name->text.data, NULL};
    Decl *define =
        variable ? NULL : scope_find_declared(r->checker, r->decl->file, key, name->span);
    if (variable && variable->facts->entry) {
        put_entry(r, name, variable->facts->entry);
    } else if (define) {
        refer(r, name, EXPR_DEFINE, define);
    } else if (!variable && is_capitalised(name->text)) {
        if (!resolve_symbol(r, name))
            resolve_operator(r, name, capitals_help);
    } else if (!variable && strpbrk(name->text.data, "123468") && dtype_alias(name->text)) {
        /* As a variable, `float32` would match every type. `half` is a fair name for one. */
        report_error(r->diagnostics, name->span,
                     arena_printf(r->checker->arena, "did you mean '%s'?", dtype_alias(name->text)),
                     "unknown element type '%s'", name->text.data);
    } else if (variable || !resolve_built_in(name)) {
        resolve_binder(r, name);
    }
}

static void report_unknown_callee(Resolver *r, const Expr *callee, bool in_pattern) {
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
            suggest(&suggestion, function_name(function));
        for (OpId op = OP_NONE + 1; op < OP_STANDARD_COUNT; op++)
            suggest(&suggestion, op_newest(op)->name);
        scope_report_unknown(checker, r->decl->file,
                             (Name){in_pattern ? SPACE_PATTERN : SPACE_FN, word, NULL},
                             callee->span, in_pattern ? "pattern" : "function", suggestion, NULL);
    }
}

/* Calls what a name of the rule's `for` holds. */
static void call_entry(Resolver *r, Expr *callee, const Expr *entry) {
    if (entry->kind == EXPR_OPERATOR)
        put_entry(r, callee, entry);
    else
        report_error(r->diagnostics, callee->span, NULL,
                     "'%s' is called, but an entry of its 'for' list is not an operator",
                     callee->text.data);
}

void resolve_callee(Resolver *r, Expr *callee, bool in_pattern) {
    const Variable *variable = callee->domain.size ? NULL : variable_find(r, callee->text.data);
    const Expr *entry = variable ? variable->facts->entry : NULL;
    if (entry && (entry->kind == EXPR_OPERATOR || is_capitalised(callee->text))) {
        call_entry(r, callee, entry);
    } else if (callee->domain.size || is_capitalised(callee->text)) {
        resolve_operator(r, callee, NULL);
        if (callee->decl && !in_pattern)
            refer(r, callee, EXPR_OPERATOR, callee->decl);
    } else {
        Decl *decl = find_decl(r, in_pattern ? SPACE_PATTERN : SPACE_FN, callee);
        if (decl)
            refer(r, callee, EXPR_DECL, decl);
        else if (in_pattern || !find_function(callee))
            report_unknown_callee(r, callee, in_pattern);
    }
}
