/* Resolves declarations clause by clause. */
#include "check/disk.h"
#include "check/resolve.h"

#include <string.h>

static void note_depth(Resolver *r, const Expr *root) {
    if (root && r->referrer && root->depth >= r->referrer->depth)
        r->referrer->depth = root->depth + 1U;
}

static void resolve_root(Resolver *r, Expr *expr) {
    note_depth(r, expr);
    resolve_expr(r, expr);
}

/* Only what is matched or unpacked has a known length, to let a splat stand in the middle. */
static void check_splats(Resolver *r, const ExprList *targets, bool only_last) {
    bool seen = false;
    for (size_t i = 0; i < targets->count; i++) {
        if (targets->items[i]->kind != EXPR_SPLAT)
            continue;
        if (seen || (only_last && i + 1 < targets->count))
            report_error(r->diagnostics, targets->items[i]->span, NULL,
                         "only %s target can take a '*'", only_last ? "the last" : "one");
        seen = true;
    }
}

/* That a pattern with several targets matches a node that has the outputs. */
static void check_outputs(Resolver *r, const Expr *pattern, const ExprList *targets) {
    if (is_operator_call(pattern)) {
        check_output_count(r->checker, pattern, targets);
    } else if (pattern->kind == EXPR_SHARED) {
        check_outputs(r, pattern->a, targets);
    } else if (pattern->kind != EXPR_OPERATOR && pattern->kind != EXPR_NAME &&
               (pattern->kind != EXPR_CALL || pattern->a->kind != EXPR_NAME)) {
        report_error(r->diagnostics, pattern->span, "as in: match a, b = Split(x, **_)",
                     "several targets need a call of an operator");
    }
}

static void bind_match_targets(Resolver *r, const Clause *clause) {
    for (size_t i = 0; i < clause->targets.count; i++) {
        Expr *name = target_name(clause->targets.items[i]);
        const Variable *old = name->kind == EXPR_NAME ? variable_find(r, name->text.data) : NULL;
        if (clause->kind == CLAUSE_MATCH_ALL && old && old->facts->bound)
            report_error(r->diagnostics, name->span,
                         "'match all' makes a new list: choose a new name", "'%s' is already bound",
                         old->name);
        resolve_binder(r, name);
    }
}

static void resolve_match(Resolver *r, Clause *clause, bool first) {
    size_t errors = r->diagnostics->errors_seen;
    r->anchor_count = r->trail.count;
    r->anchored = false;
    note_depth(r, clause->value);
    resolve_pattern(r, clause->value);
    bind_match_targets(r, clause);
    resolve_root(r, clause->extra);
    check_splats(r, &clause->targets, false);
    if (targets_unpack(&clause->targets))
        check_outputs(r, clause->value, &clause->targets);
    if (!first && !r->anchored && !r->decl->syntax->faulty && errors == r->diagnostics->errors_seen)
        report_error(r->diagnostics, clause->span,
                     "a later 'match' looks at a bound value, or among the users of one",
                     "this 'match' shares no variable with the clauses above it");
}

static Variable *bind_new(Resolver *r, Expr *name, const char *help) {
    Variable *variable = variable_find(r, name->text.data);
    if (variable && (variable->facts->bound || variable->facts->entry))
        report_error(r->diagnostics, name->span, help, "'%s' is already bound", variable->name);
    if (!variable || variable->facts->bound || variable->facts->entry)
        variable = variable_new(r, name);
    variable_mention(name, variable);
    variable_bind(r, variable);
    return variable;
}

static void resolve_let(Resolver *r, Clause *clause) {
    resolve_root(r, clause->value);
    for (size_t i = 0; i < clause->targets.count; i++) {
        Expr *name = target_name(clause->targets.items[i]);
        if (name->kind == EXPR_WILDCARD)
            continue;
        if (is_capitalised(name->text) && r->decl->kind != DECL_TEST)
            report_error(r->diagnostics, name->span, "a capitalised name is an operator",
                         "a variable starts in lower case");
        Variable *variable = bind_new(r, name, "a variable has one value: choose a new name");
        variable->facts->exempt |= r->decl->kind == DECL_TEST; /* It may want a dead node. */
    }
    check_splats(r, &clause->targets, is_operator_call(clause->value));
    if (targets_unpack(&clause->targets) && is_operator_call(clause->value))
        check_output_count(r->checker, clause->value, &clause->targets);
    if (clause->extra && r->decl->kind != DECL_TEST)
        report_error(r->diagnostics, clause->extra->span,
                     "a new node takes its name from the node that it replaces",
                     "only a test can name a node");
}

static void resolve_replace(Resolver *r, Clause *clause) {
    uint32_t stamp = ++r->checker->stamp;
    for (size_t i = 0; i < clause->targets.count; i++) {
        Expr *target = clause->targets.items[i];
        resolve_expr(r, target);
        if (target->kind == EXPR_VARIABLE && target->variable->facts->stamp == stamp)
            report_error(r->diagnostics, target->span, NULL, "'%s' is replaced twice",
                         target->variable->name);
        if (target->kind == EXPR_VARIABLE)
            target->variable->facts->stamp = stamp;
        else if (target->kind != EXPR_NAME)
            report_error(r->diagnostics, target->span, "name the value in its pattern: y @ Relu(x)",
                         "'with' goes after the name of a matched value");
    }
    for (size_t i = 0; i < clause->values.count; i++)
        resolve_expr(r, clause->values.items[i]);
}

static void resolve_tensor(Resolver *r, Clause *clause) {
    resolve_expr(r, clause->type->a);
    r->in_dims = true;
    for (size_t i = 0; i < clause->type->items.count; i++)
        resolve_expr(r, clause->type->items.items[i]);
    r->in_dims = false;
    resolve_expr(r, clause->value);
    resolve_expr(r, clause->extra);
    Expr *name = clause->targets.items[0];
    Variable *variable = bind_new(r, name, "choose a new name");
    variable->facts->exempt = variable->facts->outlives_model = true;
}

static void resolve_expect(Resolver *r, Clause *clause) {
    for (size_t i = 0; i < r->variables.count && !r->in_expect; i++)
        if (!r->variables.items[i]->facts->outlives_model)
            r->variables.items[i]->facts->visible = false;
    r->in_expect = true;
    for (size_t i = 0; i < clause->values.count; i++)
        resolve_pattern(r, clause->values.items[i]);
}

static void resolve_clause(Resolver *r, Clause *clause, bool first) {
    switch (clause->kind) {
    case CLAUSE_MATCH:
    case CLAUSE_MATCH_ALL:
        resolve_match(r, clause, first);
        break;
    case CLAUSE_LET:
        resolve_let(r, clause);
        break;
    case CLAUSE_REPLACE:
    case CLAUSE_REPLACE_EACH:
        resolve_replace(r, clause);
        break;
    case CLAUSE_INPUT:
    case CLAUSE_CONST:
        resolve_tensor(r, clause);
        break;
    case CLAUSE_EXPECT:
        resolve_expect(r, clause);
        break;
    default:
        resolve_root(r, clause->value);
        for (size_t i = 0; i < clause->values.count; i++)
            resolve_root(r, clause->values.items[i]);
    }
}

static void resolve_clauses(Resolver *r) {
    bool first = r->decl->kind == DECL_RULE;
    for (size_t i = 0; i < r->decl->clauses.count; i++) {
        Clause *clause = &r->decl->clauses.items[i];
        resolve_clause(r, clause, first);
        first &= clause->kind != CLAUSE_MATCH && clause->kind != CLAUSE_MATCH_ALL;
    }
}

/* Parameters, or the names of a rule's `for`. */
static Variable *add_name(Resolver *r, const Expr *name) {
    if (name->kind != EXPR_WILDCARD && variable_find(r, name->text.data))
        report_error(r->diagnostics, name->span, NULL, "'%s' is named twice", name->text.data);
    Variable *variable = variable_new(r, name);
    variable->facts->exempt = true;
    return variable;
}

static void add_param(Resolver *r, const Expr *name) {
    Variable *variable = add_name(r, name);
    ARENA_PUSH(r->checker->arena, &r->decl->params, variable);
    if (r->decl->kind != DECL_PATTERN)
        variable_bind(r, variable);
}

static void resolve_callable(Resolver *r) {
    Decl *decl = r->decl;
    if (is_capitalised(bytes_of(decl->name)))
        report_error(r->diagnostics, decl->name_span, "a capitalised name is an operator",
                     "the name of a %s starts in lower case", decl_keyword(decl->kind));
    for (size_t i = 0; i < decl->syntax->params.count; i++)
        add_param(r, decl->syntax->params.items[i]);
    if (decl->kind == DECL_FN) {
        resolve_root(r, decl->body);
        return;
    }
    note_depth(r, decl->body);
    if (decl->body)
        resolve_pattern(r, decl->body);
    resolve_clauses(r);
    for (size_t i = 0; i < decl->params.count && !decl->syntax->faulty; i++)
        if (!decl->params.items[i]->facts->bound)
            report_error(r->diagnostics, decl->params.items[i]->span,
                         "a pattern binds its parameters, by matching or by 'let'",
                         "this definition never binds '%s'", decl->params.items[i]->name);
}

static void resolve_op(Resolver *r) {
    const DeclSyntax *syntax = r->decl->syntax;
    for (size_t i = 0; i < syntax->op_params.count; i++)
        add_param(r, target_name(syntax->op_params.items[i].name));
    for (size_t i = 0; i < syntax->op_params.count; i++)
        resolve_root(r, syntax->op_params.items[i].fallback);
    resolve_clauses(r);
}

static void resolve_model_path(Resolver *r) {
    const Expr *path = r->decl->syntax->subject;
    if (!path)
        return;
    if (path->text.size == 0 || strlen(path->text.data) != path->text.size)
        report_error(r->diagnostics, path->span, NULL, "a path can't be empty or hold a zero byte");
    r->decl->test.model =
        path_join(r->checker->arena, r->decl->file->scope->folder, path->text.data);
}

static void resolve_builtin(Resolver *r) {
    static const char *const passes[] = {
#define X(id, name) #name,
        BUILTIN_PASSES(X)
#undef X
    };
    Decl *decl = r->decl;
    Suggestion suggestion = {.word = bytes_of(decl->name)};
    const char *help = "the passes are";
    ARENA_PUSH(r->checker->arena, &decl->rule.instances, decl);
    for (PassId pass = 0; pass < PASS_COUNT; pass++) {
        decl->rule.pass = pass;
        if (!strcmp(passes[pass], decl->name) || decl->syntax->faulty)
            return;
    }
    for (PassId pass = 0; pass < PASS_COUNT; pass++) {
        suggest(&suggestion, passes[pass]);
        help = arena_printf(r->checker->arena, "%s%s %s", help, pass ? "," : "", passes[pass]);
    }
    report_error(r->diagnostics, decl->name_span,
                 suggestion_help(r->checker->arena, &suggestion, help), "unknown builtin '%s'",
                 decl->name);
}

static Resolver start(Checker *checker, Decl *decl) {
    Resolver r = {.checker = checker, .diagnostics = checker->diagnostics, .decl = decl};
    r.errors_before = checker->diagnostics->errors_seen;
    return r;
}

static void finish(Resolver *r) {
    Decl *decl = r->decl;
    decl->syntax->has_errors |= decl->syntax->faulty || decl->file->scope->lacks_imports ||
                                r->diagnostics->errors_seen != r->errors_before;
    variables_finish(r, decl->file->scope->authored && !decl->syntax->has_errors && !r->is_repeat);
}

static void resolve_instance(Checker *checker, Decl *instance, Expr *entry, bool is_repeat) {
    Resolver r = start(checker, instance);
    r.is_repeat = is_repeat;
    const ExprList *names = &instance->rule.for_names;
    for (size_t i = 0; i < names->count; i++) {
        Variable *variable = add_name(&r, names->items[i]);
        variable->facts->entry = names->count == 1 ? entry : entry->items.items[i];
    }
    instance->slot_count = 0;
    resolve_clauses(&r);
    finish(&r);
}

static void resolve_rule(Checker *checker, Decl *rule) {
    Resolver r = start(checker, rule);
    if (!rule->rule.for_list) {
        ARENA_PUSH(checker->arena, &rule->rule.instances, rule);
        resolve_clauses(&r);
        finish(&r);
        return;
    }
    resolve_expr(&r, rule->rule.for_list);
    finish(&r);
    ExprList entries = expand_rule(checker, rule);
    for (size_t i = 0; i < entries.count && !diagnostics_full(checker->diagnostics); i++)
        resolve_instance(checker, rule->rule.instances.items[i], entries.items[i], i > 0);
}

void resolve_decl(Checker *checker, Decl *decl) {
    if (decl->kind == DECL_RULE) {
        resolve_rule(checker, decl);
        return;
    }
    Resolver r = start(checker, decl);
    r.referrer = decl->kind == DECL_TEST ? NULL : decl->syntax;
    if (decl->kind == DECL_DEFINE || decl->kind == DECL_PARAM) {
        resolve_root(&r, decl->body);
    } else if (decl->kind == DECL_FN || decl->kind == DECL_PATTERN) {
        resolve_callable(&r);
    } else if (decl->kind == DECL_OP) {
        resolve_op(&r);
    } else if (decl->kind == DECL_BUILTIN) {
        resolve_builtin(&r);
    } else if (decl->kind == DECL_TEST) {
        resolve_model_path(&r);
        resolve_clauses(&r);
    }
    finish(&r);
}
