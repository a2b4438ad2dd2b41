/* Warns of rules that can never fire, and of rules whose result they match again. Each test errs
 * towards silence: a warning must be right. */
#include "check/checker.h"
#include "syntax/limits.h"

#include <string.h>

/* What is known of a rule's variables, by slot. */
typedef struct Lint {
    Checker *checker;
    const Decl *rule;
    const Expr **lets;    /* The value of a single `let` target. */
    const Expr **fixed;   /* While matching a result: what a variable stands for. */
    bool *constant;       /* Matched by `const`. */
    const Variable *root; /* Names the value that the first `match` is at, or is NULL. */
    size_t budget;        /* Of steps, which also bounds the recursion through `let`s. */
} Lint;

enum { LINT_STEPS = 2000, MAX_CONDITIONS = 64 };

static bool step(Lint *lint) {
    return lint->budget > 0 && lint->budget-- > 0;
}

static bool same_tree(const Expr *a, const Expr *b) {
    if (!a || !b)
        return a == b;
    if (a->kind != b->kind || a->op != b->op || a->decl != b->decl ||
        a->items.count != b->items.count || a->kind == EXPR_WILDCARD)
        return false;
    for (size_t i = 0; i < 3 + a->items.count; i++)
        if (!same_tree(expr_part(a, i), expr_part(b, i)))
            return false;
    if (a->kind == EXPR_ATTR)
        return !strcmp(a->name, b->name);
    if (expr_is_literal(a, TERM_STRING) && expr_is_literal(b, TERM_STRING))
        return bytes_equal(term_text(a->value), term_text(b->value));
    return a->kind == EXPR_LITERAL
               ? a->value.kind == b->value.kind && a->value.integer == b->value.integer
               : a->variable == b->variable; /* Or the signature. */
}

/* A condition `subject op literal`. */
typedef struct LiteralComparison {
    const Expr *subject;
    BinaryOp op;
    const Expr *literal;
} LiteralComparison;

typedef struct Comparisons {
    LiteralComparison items[MAX_CONDITIONS];
    size_t count;
} Comparisons;

static bool is_literal(const Expr *expr) {
    return expr_is_literal(expr, TERM_INT) || expr_is_literal(expr, TERM_STRING) ||
           expr_is_literal(expr, TERM_DTYPE);
}

static bool holds(int64_t a, BinaryOp op, int64_t b) {
    const bool results[] = {a == b, a != b, (a < b), a <= b, (a > b), a >= b};
    return results[op - BINARY_EQUAL];
}

static bool is_upper(BinaryOp op) {
    return op == BINARY_LESS || op == BINARY_LESS_EQUAL;
}

static bool is_lower(BinaryOp op) {
    return op == BINARY_GREATER || op == BINARY_GREATER_EQUAL;
}

/* Whether `a` being true leaves no room for `b`. */
static bool excludes(const LiteralComparison *a, const LiteralComparison *b) {
    if (a->literal->value.kind != b->literal->value.kind || !same_tree(a->subject, b->subject))
        return false;
    if (a->literal->value.kind != TERM_INT)
        return a->op == BINARY_EQUAL &&
               same_tree(a->literal, b->literal) != (b->op == BINARY_EQUAL);
    int64_t x = a->literal->value.integer;
    int64_t y = b->literal->value.integer;
    if (a->op == BINARY_EQUAL)
        return !holds(x, b->op, y);
    return is_upper(a->op) && is_lower(b->op) && (!holds(x, b->op, y) || !holds(y, a->op, x));
}

static bool is_count(const Expr *expr) {
    FunctionId function = expr->kind == EXPR_FUNCTION ? expr->function : FUNCTION_COUNT;
    return function == FUNCTION_rank || function == FUNCTION_dim || function == FUNCTION_size ||
           function == FUNCTION_len || function == FUNCTION_users;
}

/* Notes the bound, and returns whether it contradicts what is known. */
static bool contradicts(Comparisons *bounds, LiteralComparison bound) {
    const Expr zero = {.kind = EXPR_LITERAL, .value = term_int(0)};
    LiteralComparison natural = {bound.subject, BINARY_GREATER_EQUAL, &zero};
    bool found = is_count(bound.subject) && excludes(&bound, &natural);
    for (size_t i = 0; i < bounds->count && !found; i++)
        found = excludes(&bound, &bounds->items[i]) || excludes(&bounds->items[i], &bound);
    if (bounds->count < MAX_CONDITIONS)
        bounds->items[bounds->count++] = bound;
    return found;
}

static bool is_false(Lint *lint, const Expr *condition) {
    Arena scratch = {.context = lint->checker->arena->context};
    Truth truth = term_to_truth(constant_fold(&scratch, lint->rule, condition, LINT_STEPS).value);
    arena_free(&scratch);
    return truth == NO;
}

/* The part of a condition that can't be true along with those before it, or NULL. */
static const Expr *impossible_part(Lint *lint, Comparisons *bounds, const Expr *condition) {
    if (condition->kind == EXPR_AND) {
        const Expr *part = impossible_part(lint, bounds, condition->a);
        return part ? part : impossible_part(lint, bounds, condition->b);
    }
    const Expr *left = condition->a;
    for (size_t i = 0; condition->kind == EXPR_COMPARE && i < condition->items.count; i++) {
        BinaryOp op = condition->items.items[i]->op;
        const Expr *right = condition->items.items[i]->a;
        if (op < BINARY_IN && is_literal(right) &&
            contradicts(bounds, (LiteralComparison){left, op, right}))
            return condition;
        if ((op == BINARY_NOT_EQUAL || op == BINARY_LESS || op == BINARY_GREATER) &&
            same_tree(left, right))
            return condition;
        left = right;
    }
    return is_false(lint, condition) ? condition : NULL;
}

/* A part of the pattern that must match, and that nothing can; or NULL. */
static const Expr *unmatchable_part(const Expr *pattern) {
    if (pattern->kind == EXPR_EITHER || pattern->kind == EXPR_OPTIONAL ||
        pattern->kind == EXPR_SPLAT)
        return NULL;
    if (pattern->kind == EXPR_NOT) {
        const Expr *a = pattern->a;
        bool fresh = a->kind == EXPR_VARIABLE && a->variable->span.start == a->span.start;
        return a->kind == EXPR_WILDCARD || fresh ? pattern : NULL;
    }
    const Expr *found = NULL;
    FOR_EACH_PART (part, pattern)
        found = found ? found : unmatchable_part(part);
    return found;
}

static const Expr *through_lets(Lint *lint, const Expr *expr) {
    while (expr->kind == EXPR_VARIABLE && lint->lets[expr->variable->slot] && step(lint))
        expr = lint->lets[expr->variable->slot];
    return expr;
}

static bool is_root(Lint *lint, const Expr *expr) {
    expr = through_lets(lint, expr);
    return expr->kind == EXPR_VARIABLE && expr->variable == lint->root;
}

/* The operator and arguments of an expression that builds a node. */
typedef struct BuiltNode {
    OpId op;
    size_t count;
    Expr *const *items;
    Expr *operands[2];
} BuiltNode;

static bool view_built(const Expr *expr, BuiltNode *built) {
    *built = (BuiltNode){OP_NONE, expr->b ? 2 : 1, built->operands, {expr->a, expr->b}};
    if (expr->kind == EXPR_NODE) {
        built->op = expr->signature->op;
        built->count = expr->items.count;
        built->items = expr->items.items;
    } else if (expr->kind == EXPR_NEGATE) {
        built->op = OP_Neg;
    } else if (expr->kind == EXPR_BINARY && expr->op <= BINARY_DIV) {
        built->op = binary_operator(expr->op);
    }
    return built->op != OP_NONE;
}

static bool surely_matches(Lint *lint, const Expr *pattern, const Expr *expr);

static bool attr_matches(Lint *lint, const Expr *attr, const BuiltNode *built) {
    for (size_t i = 0; i < built->count; i++)
        if (built->items[i]->kind == EXPR_ATTR && !strcmp(built->items[i]->name, attr->name))
            return surely_matches(lint, attr->a, built->items[i]->a);
    return false;
}

static size_t count_kind(Expr *const *items, size_t count, ExprKind kind) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += items[i]->kind == kind;
    return found;
}

static bool call_matches(Lint *lint, const Expr *call, const BuiltNode *built, bool swapped) {
    Expr *const *items = call->items.items;
    size_t count = call->items.count;
    size_t attrs = count_kind(items, count, EXPR_ATTR);
    size_t rests = count_kind(items, count, EXPR_REST);
    size_t built_attrs = count_kind(built->items, built->count, EXPR_ATTR) +
                         count_kind(built->items, built->count, EXPR_REST);
    size_t inputs = count - attrs - rests;
    if (inputs != built->count - built_attrs || (!rests && attrs != built_attrs) ||
        (swapped && inputs != 2))
        return false;
    for (size_t i = 0; i < count; i++) {
        bool matches = i < inputs
                           ? surely_matches(lint, items[i], built->items[swapped ? 1 - i : i])
                       : items[i]->kind == EXPR_ATTR ? attr_matches(lint, items[i], built)
                                                     : true;
        if (!matches)
            return false;
    }
    return true;
}

static bool node_matches(Lint *lint, const Expr *pattern, const Expr *expr) {
    BuiltNode built;
    if (!view_built(expr, &built) || built.op != pattern->signature->op)
        return false;
    return pattern->kind == EXPR_OPERATOR || call_matches(lint, pattern, &built, false) ||
           (op_has(built.op, TRAIT_COMMUTATIVE) && call_matches(lint, pattern, &built, true));
}

/* Whether the pattern matches what the expression builds, whatever the variables hold. */
static bool surely_matches(Lint *lint, const Expr *pattern, const Expr *expr) {
    expr = through_lets(lint, expr);
    if (!step(lint) || (expr->kind == EXPR_SPLAT) != (pattern->kind == EXPR_SPLAT) ||
        expr_is_literal(expr, TERM_NONE))
        return false;
    switch (pattern->kind) {
    case EXPR_WILDCARD:
        return true;
    case EXPR_VARIABLE:
        if (!lint->fixed[pattern->variable->slot])
            lint->fixed[pattern->variable->slot] = expr;
        return same_tree(lint->fixed[pattern->variable->slot], expr);
    case EXPR_CONST:
        return (expr_is_number(expr) ||
                (expr->kind == EXPR_VARIABLE && lint->constant[expr->variable->slot])) &&
               surely_matches(lint, pattern->a, expr);
    case EXPR_SPLAT:
        return surely_matches(lint, pattern->a, expr->a);
    case EXPR_OPTIONAL:
    case EXPR_SHARED:
        return surely_matches(lint, pattern->a, expr);
    case EXPR_AS:
        return surely_matches(lint, pattern->a, expr) && surely_matches(lint, pattern->b, expr);
    case EXPR_EITHER:
        for (size_t i = 0; i < pattern->items.count; i++)
            if (surely_matches(lint, pattern->items.items[i], expr))
                return true;
        return false;
    case EXPR_NODE:
    case EXPR_OPERATOR:
        return node_matches(lint, pattern, expr);
    default:
        return same_tree(pattern, expr);
    }
}

/* Whether the expression spells the very nodes that the pattern matched. */
static bool rebuilds(Lint *lint, const Expr *pattern, const Expr *expr) {
    BuiltNode built;
    expr = through_lets(lint, expr);
    if (!step(lint))
        return false;
    if (pattern->kind == EXPR_CONST || pattern->kind == EXPR_OPTIONAL ||
        pattern->kind == EXPR_TYPED || pattern->kind == EXPR_SHARED)
        return rebuilds(lint, pattern->a, expr);
    if (pattern->kind == EXPR_AS)
        return same_tree(pattern->a, expr) || rebuilds(lint, pattern->b, expr);
    if (pattern->kind != EXPR_NODE)
        /* A number may match a tensor of any shape, and naming an attribute may respell it. */
        return !expr_is_number(pattern) && pattern->kind != EXPR_ATTR && same_tree(pattern, expr);
    if (!view_built(expr, &built) || built.op != pattern->signature->op ||
        built.count != pattern->items.count)
        return false;
    for (size_t i = 0; i < built.count; i++)
        if (!rebuilds(lint, pattern->items.items[i], built.items[i]))
            return false;
    return true;
}

/* Whether the nodes would be computed rather than built. */
static bool is_folded(Lint *lint, const Expr *expr) {
    BuiltNode built;
    expr = through_lets(lint, expr);
    if (expr->kind == EXPR_VARIABLE)
        return lint->constant[expr->variable->slot];
    if (!step(lint) || !view_built(expr, &built))
        return expr->kind != EXPR_SPLAT;
    for (size_t i = 0; i < built.count; i++)
        if (!is_folded(lint, built.items[i]))
            return false;
    return true;
}

/* Whether the latest match left each variable as it was, so that the result would not change. */
static bool is_settled(const Lint *lint) {
    for (uint32_t slot = 0; slot < lint->rule->variable_count; slot++) {
        const Expr *value = lint->fixed[slot];
        if (value && (value->kind != EXPR_VARIABLE || value->variable->slot != slot))
            return false;
    }
    return true;
}

/* A node of the result that the rule would rewrite again, or NULL. */
static const Expr *matched_again(Lint *lint, const Expr *pattern, const Expr *expr, bool whole) {
    BuiltNode built;
    if (is_root(lint, expr))
        return expr;
    expr = through_lets(lint, expr);
    if (!step(lint) || !view_built(expr, &built) || is_folded(lint, expr))
        return NULL;
    memset((void *)lint->fixed, 0, lint->rule->variable_count * sizeof *lint->fixed);
    if (surely_matches(lint, pattern, expr) && !(whole && is_settled(lint)))
        return expr;
    const Expr *part = NULL;
    for (size_t i = 0; i < built.count && !part; i++)
        part = matched_again(lint, pattern, built.items[i], false);
    return part;
}

static void note_constants(Lint *lint, const Expr *pattern) {
    if (pattern->kind == EXPR_EITHER || pattern->kind == EXPR_NOT)
        return;
    if (pattern->kind == EXPR_CONST && pattern->a->kind == EXPR_VARIABLE)
        lint->constant[pattern->a->variable->slot] = true;
    FOR_EACH_PART (part, pattern)
        note_constants(lint, part);
}

/* What a look at one instance of a rule found. */
typedef struct LintResult {
    const Expr *obstacle; /* Keeps it from ever firing. */
    const char *reason;
    const Expr *repeat; /* Makes it fire again. */
} LintResult;

static LintResult judge_result(Lint *lint, bool guarded) {
    const Decl *rule = lint->rule;
    const Clause *first = &rule->clauses.items[0];
    const Clause *last = &rule->clauses.items[rule->clauses.count - 1];
    const Expr *named = first->targets.count == 1       ? first->targets.items[0]
                        : first->value->kind == EXPR_AS ? first->value->a
                                                        : first->value;
    const Expr *result = last->values.items[0];
    lint->root = named->kind == EXPR_VARIABLE ? named->variable : NULL;
    if (last->kind != CLAUSE_REPLACE || last->values.count > 1 || targets_unpack(&first->targets) ||
        (last->targets.count == 1 && !is_root(lint, last->targets.items[0])))
        return (LintResult){0};
    if (is_root(lint, result) || rebuilds(lint, first->value, result))
        return (LintResult){result, "its result is what it matched", NULL};
    note_constants(lint, first->value);
    return (LintResult){.repeat = guarded || rule->rule.once
                                      ? NULL
                                      : matched_again(lint, first->value, result, true)};
}

static LintResult judge(Lint *lint) {
    Comparisons bounds;
    bounds.count = 0;
    bool guarded = false;
    for (size_t i = 0; i < lint->rule->clauses.count; i++) {
        const Clause *clause = &lint->rule->clauses.items[i];
        const Expr *part = NULL;
        if (clause->kind == CLAUSE_WHERE && (part = impossible_part(lint, &bounds, clause->value)))
            return (LintResult){part, "this condition is never true here", NULL};
        if (clause->kind == CLAUSE_MATCH && (part = unmatchable_part(clause->value)))
            return (LintResult){part, "nothing matches this", NULL};
        if (clause->kind == CLAUSE_LET && clause->targets.count == 1 &&
            clause->targets.items[0]->kind == EXPR_VARIABLE)
            lint->lets[clause->targets.items[0]->variable->slot] = clause->value;
        guarded |= i > 0 && clause->kind <= CLAUSE_WHERE;
    }
    return judge_result(lint, guarded);
}

static LintResult judge_instance(Checker *checker, const Decl *instance) {
    Context *context = checker->arena->context;
    size_t count = instance->variable_count + 1;
    Lint lint = {.checker = checker, .rule = instance, .budget = LINT_STEPS};
    lint.lets = heap_zeroed(context, 2 * count, sizeof *lint.lets);
    lint.fixed = lint.lets + count;
    lint.constant = heap_zeroed(context, count, sizeof(bool));
    LintResult findings = judge(&lint);
    heap_free(context, (void *)lint.lets);
    heap_free(context, lint.constant);
    return findings;
}

void lint_rule(Checker *checker, const Decl *rule) {
    const DeclList *instances = &rule->instances;
    const Modifier *loop = ast_modifier(rule->state->ast, MODIFIER_FOR);
    LintResult dead = {&(Expr){.span = loop ? loop->value->span : rule->name_span},
                       "its 'for' list is empty", NULL};
    bool fires = diagnostics_full(checker->diagnostics);
    for (size_t i = 0; i < instances->count && !diagnostics_full(checker->diagnostics); i++) {
        dead = judge_instance(checker, instances->items[i]);
        /* A `where` may be there to leave out some entries of a `for`. */
        fires |= !dead.obstacle;
        if (dead.repeat)
            report_warning(checker->diagnostics, dead.repeat->span,
                           "add 'once' after the rule's name, or a 'where' that the result fails",
                           "rule '%s' matches its own result, and would fire for ever", rule->name);
    }
    if (!fires)
        report_warning(checker->diagnostics, dead.obstacle->span, NULL,
                       "rule '%s' can never fire: %s", rule->name, dead.reason);
}
