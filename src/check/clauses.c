/* Builds the core form of clauses. */
#include "check/resolve.h"

Expr *resolve_root(Resolver *r, const Ast *root, Resolve *resolve) {
    if (root && root->depth >= r->referrer->depth)
        r->referrer->depth = root->depth + 1U;
    return root ? resolve(r, root) : NULL;
}

Expr *resolve_value(Resolver *r, const Ast *root) {
    return resolve_root(r, root, resolve_expr);
}

/* `bind` resolves the name within each. */
static ExprList resolve_targets(Resolver *r, const AstList *targets, Resolve *bind) {
    ExprList list = expr_list_new(r->checker, targets->count);
    for (size_t i = 0; i < list.count; i++) {
        const Ast *name = ast_target_name(targets->items[i]);
        list.items[i] =
            name == targets->items[i] ? bind(r, name) : resolve_shell(r, targets->items[i]);
        if (name != targets->items[i])
            list.items[i]->a = bind(r, name);
    }
    return list;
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
    if (pattern->kind == EXPR_NODE) {
        check_output_count(r->checker, pattern, targets);
    } else if (pattern->kind == EXPR_SHARED) {
        check_outputs(r, pattern->a, targets);
    } else if (pattern->kind == EXPR_TYPED) {
        report_error(r->diagnostics, pattern->span,
                     "give each its type in a clause of its own: match y: float",
                     "one type can't stand for several targets");
    } else if (pattern->kind != EXPR_OPERATOR && pattern->kind != EXPR_ANY_NODE &&
               pattern->kind != EXPR_ERROR) {
        report_error(r->diagnostics, pattern->span, "as in: match a, b = Split(x, **_)",
                     "several targets need a call of an operator");
    }
}

static Expr *bind_for_match_all(Resolver *r, const Ast *name) {
    const Variable *old = name->kind == AST_NAME ? variable_find(r, name->text.data) : NULL;
    if (old && old->state->bound)
        report_error(r->diagnostics, name->span, "'match all' makes a new list: choose a new name",
                     "'%s' is already bound", old->name);
    return resolve_binder(r, name);
}

static bool types_bound_variable(const Resolver *r, const Ast *pattern) {
    const Ast *name = pattern->kind == AST_TYPED ? pattern->a : NULL;
    const Variable *variable = name && name->kind == AST_NAME && !name->domain.size
                                   ? variable_find(r, name->text.data)
                                   : NULL;
    return variable && variable->state->bound;
}

static void resolve_match(Resolver *r, const AstClause *ast, Clause *clause, bool first) {
    size_t errors = r->diagnostics->errors_seen;
    clause->values = expr_list_new(r->checker, ast->values.count);
    bool has_list = ast->values.count > 0;
    if (has_list)
        clause->values.items[0] = resolve_value(r, ast->values.items[0]);
    r->anchor_count = r->trail.count;
    r->anchored = has_list;
    /* In `match y: T = P`, the type goes with the pattern. For a bound `y`, `match y: T` has `_`
     * for P. */
    const Ast *typed = ast->targets.count == 1 && ast->targets.items[0]->kind == AST_TYPED
                           ? ast->targets.items[0]
                           : NULL;
    bool only_types = ast->targets.count == 0 && types_bound_variable(r, ast->value);
    typed = only_types ? ast->value : typed;
    clause->value = only_types ? expr_new(r->checker, EXPR_WILDCARD, typed->span)
                               : resolve_root(r, ast->value, resolve_pattern);
    if (typed)
        clause->value = resolve_type_of(r, clause->value, typed);
    AstList targets = typed ? (AstList){(const Ast **)&typed->a, 1, 1} : ast->targets;
    clause->targets = resolve_targets(
        r, &targets, ast->kind == CLAUSE_MATCH ? resolve_binder : bind_for_match_all);
    clause->extra = resolve_value(r, ast->extra);
    if (ast->values.count > 1)
        clause->values.items[1] = resolve_value(r, ast->values.items[1]);
    check_splats(r, &clause->targets, false);
    if (targets_unpack(&clause->targets))
        check_outputs(r, clause->value, &clause->targets);
    if (!first && !r->anchored && !r->decl->state->faulty && errors == r->diagnostics->errors_seen)
        report_error(r->diagnostics, clause->span,
                     "a later 'match' looks at a bound value, or among the users of one",
                     "this 'match' shares no variable with the clauses above it");
}

static Expr *bind_new(Resolver *r, const Ast *name, const char *help) {
    Variable *variable = variable_find(r, name->text.data);
    if (variable && (variable->state->bound || variable->state->entry))
        report_error(r->diagnostics, name->span, help, "'%s' is already bound", variable->name);
    if (!variable || variable->state->bound || variable->state->entry)
        variable = variable_new(r, name);
    variable_bind(r, variable);
    variable->state->exempt |= r->decl->kind == DECL_TEST; /* It may want a dead node. */
    return variable_mention(r, name, variable);
}

static Expr *bind_for_let(Resolver *r, const Ast *name) {
    if (name->kind == AST_WILDCARD)
        return resolve_shell(r, name);
    if (is_capitalised(name->text) && r->decl->kind != DECL_TEST)
        report_error(r->diagnostics, name->span, "a capitalised name is an operator",
                     "a variable starts in lower case");
    return bind_new(r, name, "a variable has one value: choose a new name");
}

static Expr *bind_test_tensor(Resolver *r, const Ast *name) {
    Expr *tensor = bind_new(r, name, "choose a new name");
    tensor->variable->state->outlives_model = true;
    return tensor;
}

static void resolve_let(Resolver *r, const AstClause *ast, Clause *clause) {
    clause->value = resolve_value(r, ast->value);
    clause->targets = resolve_targets(r, &ast->targets, bind_for_let);
    clause->extra = resolve_expr(r, ast->extra);
    check_splats(r, &clause->targets, expr_is_node(clause->value));
    if (targets_unpack(&clause->targets) && clause->value->kind == EXPR_NODE)
        check_output_count(r->checker, clause->value, &clause->targets);
    if (clause->extra && r->decl->kind != DECL_TEST)
        report_error(r->diagnostics, clause->extra->span,
                     "a new node takes its name from the node that it replaces",
                     "only a test can name a node");
}

static void resolve_replace(Resolver *r, const AstClause *ast, Clause *clause) {
    uint32_t stamp = ++r->checker->stamp;
    clause->targets = resolve_each(r, &ast->targets, resolve_expr);
    for (size_t i = 0; i < clause->targets.count; i++) {
        Expr *target = clause->targets.items[i];
        if (target->kind == EXPR_VARIABLE && target->variable->state->stamp == stamp)
            report_error(r->diagnostics, target->span, NULL, "'%s' is replaced twice",
                         target->variable->name);
        if (target->kind == EXPR_VARIABLE)
            target->variable->state->stamp = stamp;
        else if (target->kind != EXPR_ERROR)
            report_error(r->diagnostics, target->span, "name the value in its pattern: y @ Relu(x)",
                         "'with' goes after the name of a matched value");
    }
    clause->values = resolve_each(r, &ast->values, resolve_expr);
}

static void resolve_tensor(Resolver *r, const AstClause *ast, Clause *clause) {
    clause->type = resolve_shell(r, ast->type);
    clause->type->a = resolve_expr(r, ast->type->a);
    r->in_dims = true;
    clause->type->items = resolve_each(r, &ast->type->items, resolve_expr);
    r->in_dims = false;
    clause->value = resolve_expr(r, ast->value);
    clause->extra = resolve_expr(r, ast->extra);
    clause->targets = resolve_each(r, &ast->targets, bind_test_tensor);
}

static void resolve_expect(Resolver *r, const AstClause *ast, Clause *clause) {
    for (size_t i = 0; i < r->variables.count && !r->in_expect; i++)
        if (!r->variables.items[i]->state->outlives_model)
            r->variables.items[i]->state->visible = false;
    r->in_expect = true;
    if (r->decl->test.expects_legal)
        return;
    clause->values = resolve_each(r, &ast->values, resolve_pattern);
}

static Clause resolve_clause(Resolver *r, const AstClause *ast, bool first) {
    Clause clause = {.kind = ast->kind, .span = ast->span};
    if (ast->kind == CLAUSE_MATCH || ast->kind == CLAUSE_MATCH_ALL) {
        resolve_match(r, ast, &clause, first);
    } else if (ast->kind == CLAUSE_LET) {
        resolve_let(r, ast, &clause);
    } else if (ast->kind == CLAUSE_REPLACE || ast->kind == CLAUSE_REPLACE_EACH) {
        resolve_replace(r, ast, &clause);
    } else if (ast->kind == CLAUSE_INPUT || ast->kind == CLAUSE_CONST) {
        resolve_tensor(r, ast, &clause);
    } else if (ast->kind == CLAUSE_EXPECT) {
        resolve_expect(r, ast, &clause);
    } else {
        clause.value = resolve_value(r, ast->value);
        clause.values = resolve_each(r, &ast->values, resolve_value);
    }
    return clause;
}

void resolve_clauses(Resolver *r) {
    const AstDecl *ast = r->decl->state->ast;
    Clause *clauses = r->decl->clauses.items =
        NEW_ARRAY(r->checker->arena, Clause, ast->clauses.count);
    r->decl->clauses.count = ast->clauses.count;
    bool first = ast->kind == DECL_RULE;
    for (size_t i = 0; i < ast->clauses.count; i++) {
        clauses[i] = resolve_clause(r, &ast->clauses.items[i], first);
        first &= clauses[i].kind != CLAUSE_MATCH && clauses[i].kind != CLAUSE_MATCH_ALL;
    }
}
