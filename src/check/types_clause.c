/* The types in patterns and clauses: what each variable is bound to, and what can't match. */
#include "check/types.h"

typedef struct TypedVariable {
    Variable *variable;
    TypeSet type;
} TypedVariable;

static bool is_bound(const Typer *t, const Expr *name) {
    return name->kind == EXPR_VARIABLE && t->slots[name->variable->slot];
}

static void mismatch(Typer *t, const Expr *pattern, TypeSet type, TypeSet subject) {
    const char *help = NULL;
    if (possible(subject) == T_LIST && possible(type) != T_TENSOR)
        help = "a list is matched by a pattern in brackets, such as [1, *_]";
    if (possible(type) == T_STRING && subject & T_DTYPE)
        help = conversion_help(t, pattern, type, subject);
    if (expr_is_literal(pattern, TERM_DTYPE) && !(subject & T_DTYPE))
        help = "this word names an element type: a variable needs another name, and several types "
               "go in brackets, as in x: (float | float16)";
    if (pattern->kind == EXPR_DEFINE)
        help = arena_printf(t->checker->arena, "'%s' is a %s; a variable needs another name",
                            pattern->decl->name, decl_keyword(pattern->decl->kind));
    if (pattern->kind == EXPR_DEFINE && possible(type) == T_LIST && possible(subject) == T_DTYPE)
        help = "write (float | float16) for one of several, or test dtype(...) in a 'where' clause";
    complain(t, pattern->span, help, "%s can never match %s", type_name(t, type),
             type_name(t, subject));
}

/* For a pattern that stands for a known value. */
static void type_comparison(Typer *t, const Expr *pattern, TypeSet subject) {
    TypeSet type = type_expr(t, pattern);
    TypeSet matches =
        subject | (subject & (T_DTYPE | T_BOOL) ? T_NUMBER : 0) | (subject & T_NUMBER ? T_BOOL : 0);
    if (subject & T_TENSOR)
        matches |= T_CONTENTS;
    if (!type_fits(type, matches) && !(type & T_TENSOR && type_fits(subject, T_CONTENTS)))
        mismatch(t, pattern, type, subject);
}

/* Makes lists of the variables that were bound since the mark. */
static void gather(Typer *t, size_t mark) {
    for (size_t i = mark; i < t->trail.count; i++)
        set_type(t, t->trail.items[i], LIST_OF(t->slots[t->trail.items[i]->slot]));
}

static void type_element(Typer *t, const Expr *pattern, TypeSet subject) {
    if (pattern->kind != EXPR_SPLAT) {
        type_pattern(t, pattern, subject);
    } else if (!is_bound(t, pattern->a)) {
        size_t mark = t->trail.count;
        type_pattern(t, pattern->a, subject);
        gather(t, mark);
    }
}

static void type_list(Typer *t, const Expr *pattern, TypeSet subject) {
    TypeSet items =
        (subject & T_LIST ? item_type(subject) : 0) | (subject & T_TENSOR ? T_ELEMENT : 0);
    if (!type_fits(subject, T_ANY_LIST | T_TENSOR))
        mismatch(t, pattern, T_ANY_LIST, subject);
    for (size_t i = 0; i < pattern->items.count; i++)
        type_element(t, pattern->items.items[i], possible(items) ? items : T_ANY);
}

static void type_either(Typer *t, const Expr *pattern, TypeSet subject) {
    Context *context = t->checker->arena->context;
    VECTOR(TypedVariable) bindings = {0};
    size_t mark = t->trail.count;
    for (size_t i = 0; i < pattern->items.count; i++) {
        type_pattern(t, pattern->items.items[i], subject);
        while (t->trail.count > mark) {
            Variable *variable = t->trail.items[--t->trail.count];
            VECTOR_PUSH(context, &bindings, (TypedVariable){variable, t->slots[variable->slot]});
            t->slots[variable->slot] = 0;
        }
    }
    for (size_t i = 0; i < bindings.count; i++) {
        TypedVariable bound = bindings.items[i];
        bind_type(t, bound.variable, t->slots[bound.variable->slot] | bound.type);
    }
    VECTOR_FREE(context, &bindings);
}

static void type_excluded(Typer *t, const Expr *pattern, TypeSet subject) {
    size_t mark = t->trail.count;
    type_pattern(t, pattern, subject);
    while (t->trail.count > mark)
        t->slots[t->trail.items[--t->trail.count]->slot] = 0;
}

static void type_attr(Typer *t, const Expr *call, const Expr *attr) {
    if (attr->attr < 0) {
        type_pattern(t, attr->a, T_ANY);
        return;
    }
    const AttrSpec *spec = &call->signature->attrs[attr->attr];
    check_integers(t, spec, attr->a);
    /* A declared operator may keep an element type in a plain int. */
    type_pattern(t, attr->a,
                 call->decl && spec->kind == ATTR_INT ? attr_types_taken(spec) : attr_type(spec));
}

/* Types the definitions of a named pattern. False if they say nothing of its parameters. */
static bool type_inlined(Typer *t, const Expr *use, TypeSet subject) {
    const Expr *body = use->kind == EXPR_INLINED ? use->body : NULL;
    bool sound = body && is_well_typed(t->checker, use->decl);
    for (size_t i = 0; sound && i < body->items.count; i++)
        sound = is_well_typed(t->checker, body->items.items[i]->decl);
    if (!sound)
        return false;
    Complaint complaint = {0};
    Complaint *outer = t->complaint;
    t->complaint = &complaint;
    type_pattern(t, body, subject);
    t->complaint = outer;
    complain_of_use(t, use->decl, use->span, complaint);
    return !complaint.message;
}

static void type_pattern_call(Typer *t, const Expr *call, TypeSet subject) {
    bool has_params = type_inlined(t, call, subject);
    if (call->a)
        type_pattern(t, call->a, T_OPERATOR);
    if (expr_is_node(call) && !type_fits(subject, T_TENSOR))
        complain(t, call->span, "bind a variable here, and compute with it in a 'where' clause",
                 "a node's output can never match %s", type_name(t, subject));
    for (size_t i = 0; i < call->items.count; i++) {
        const Expr *item = call->items.items[i];
        if (item->kind == EXPR_ATTR)
            type_attr(t, call, item);
        else if (item->kind == EXPR_REST)
            type_pattern(t, item->a, T_ATTRS);
        else
            type_element(t, item,
                         has_params           ? t->slots[call->first_param + i]
                         : expr_is_node(call) ? T_TENSOR
                                              : T_ANY);
    }
}

void type_pattern(Typer *t, const Expr *pattern, TypeSet subject) {
    switch (pattern->kind) {
    case EXPR_ERROR:
    case EXPR_NODE:
    case EXPR_ANY_NODE:
    case EXPR_INLINED:
        type_pattern_call(t, pattern, subject);
        break;
    case EXPR_DEFINITION:
        type_pattern(t, pattern->a, subject);
        type_clauses(t, pattern->clauses, pattern->decl->clauses.count);
        break;
    case EXPR_LIST:
        type_list(t, pattern, subject);
        break;
    case EXPR_EITHER:
        type_either(t, pattern, subject);
        break;
    case EXPR_NOT:
        type_excluded(t, pattern->a, subject);
        break;
    case EXPR_AS:
        type_pattern(t, pattern->a, subject);
        type_pattern(t, pattern->b, subject);
        break;
    case EXPR_CONST:
        if (!type_fits(subject, T_TENSOR))
            complain(t, pattern->span, "remove 'const': an attribute or other fact is always known",
                     "'const' matches a tensor, not %s", type_name(t, subject));
        type_pattern(t, pattern->a, subject);
        break;
    case EXPR_TYPED:
        if (!type_fits(subject, T_TENSOR))
            complain(t, pattern->span, "only a tensor has an element type and a shape",
                     "a type can never match %s", type_name(t, subject));
        type_pattern(t, pattern->a, subject);
        type_pattern(t, pattern->b, builtins[pattern->function].result);
        break;
    case EXPR_NEAR:
        if (possible(type_as(t, pattern->a, T_NUMBER | T_NUMBERS, "'~'")) != possible(T_ANY))
            type_comparison(t, pattern->a, subject);
        break;
    case EXPR_OPTIONAL:
    case EXPR_SHARED:
        type_pattern(t, pattern->a, subject);
        break;
    case EXPR_OPERATOR:
        if (!type_fits(subject, T_TENSOR | T_OPERATOR))
            mismatch(t, pattern, T_OPERATOR, subject);
        break;
    default:
        if (pattern->kind == EXPR_VARIABLE && !is_bound(t, pattern))
            bind_type(t, pattern->variable, subject);
        else
            type_comparison(t, pattern, subject);
    }
}

static void type_match(Typer *t, const Clause *clause) {
    const ExprList *targets = &clause->targets;
    if (clause->values.count > 0)
        type_as(t, clause->values.items[0], LIST_OF(T_TENSOR), "'match all'");
    size_t mark = t->trail.count;
    const Expr *only =
        targets->count == 1 && !targets_unpack(targets) ? target_name(targets->items[0]) : NULL;
    if (only && is_bound(t, only)) {
        type_pattern(t, clause->value, t->slots[only->variable->slot]);
        return;
    }
    /* A variable that a syntax error left unbound may be a fact. */
    TypeSet subject = only && t->incomplete ? T_ANY : T_TENSOR;
    for (size_t i = 0; i < targets->count; i++)
        type_element(t, targets->items[i], subject);
    type_pattern(t, clause->value, subject);
    if (clause->extra)
        type_as(t, clause->extra, T_BOOL, "'if'");
    if (clause->values.count > 1)
        type_expr(t, clause->values.items[1]);
    if (clause->kind == CLAUSE_MATCH_ALL)
        gather(t, mark);
}

static void type_let(Typer *t, const Clause *clause) {
    TypeSet type = type_expr(t, clause->value);
    if (targets_unpack(&clause->targets) && !expr_is_node(clause->value)) {
        bool fits = type_fits(type, T_ANY_LIST);
        if (!fits)
            complain(t, clause->value->span, NULL,
                     "several targets need a call of an operator, or a list, not %s",
                     type_name(t, type));
        type = fits ? item_type(type) : T_ANY;
    }
    for (size_t i = 0; i < clause->targets.count; i++) {
        Expr *target = clause->targets.items[i];
        if (target_name(target)->kind == EXPR_VARIABLE)
            bind_type(t, target_name(target)->variable,
                      target->kind == EXPR_SPLAT ? LIST_OF(type) : type);
    }
}

static void type_replace(Typer *t, const Clause *clause) {
    const TypeSet tensors = T_TENSOR | LIST_OF(T_TENSOR);
    for (size_t i = 0; i < clause->values.count; i++) {
        const Expr *value = clause->values.items[i];
        TypeSet old = clause->targets.count
                          ? type_as(t, clause->targets.items[i], tensors, "'replace'")
                          : T_TENSOR;
        if (expr_is_literal(value, TERM_NONE) && !clause->targets.count)
            complain(t, value->span, NULL, "'replace' needs a tensor, not none");
        type_as(t, value, possible(old) ? old & tensors : tensors, "'replace'");
    }
}

static void type_tensor(Typer *t, const Clause *clause) {
    type_expr(t, clause->type);
    if (clause->value)
        type_as(t, clause->value, T_CONTENTS, "a tensor's contents");
    if (clause->extra && clause->extra->kind == EXPR_LIST && clause->extra->items.count != 2)
        complain(t, clause->extra->span, "as in: within [0, 63]", "'within' needs two bounds");
    if (clause->extra)
        type_as(t, clause->extra, T_NUMBERS, "'within'");
    bind_type(t, clause->targets.items[0]->variable, T_TENSOR);
}

static void type_values(Typer *t, const Clause *clause) {
    const char *who = clause->kind == CLAUSE_MEANS ? "'means'" : "'output'";
    for (size_t i = 0; i < clause->values.count; i++) {
        const Expr *value = clause->values.items[i];
        if (clause->kind == CLAUSE_EXPECT)
            type_pattern(t, value, T_TENSOR);
        else if (clause->kind == CLAUSE_RETURNS)
            type_expr(t, value);
        else
            require(t, value, type_item(t, value), T_TENSOR | LIST_OF(T_TENSOR), who);
    }
}

void type_clauses(Typer *t, const Clause *clauses, size_t count) {
    for (const Clause *clause = clauses; count > 0 && clause < clauses + count; clause++) {
        if (clause->kind == CLAUSE_MATCH || clause->kind == CLAUSE_MATCH_ALL)
            type_match(t, clause);
        else if (clause->kind == CLAUSE_WHERE || clause->kind == CLAUSE_REQUIRES)
            type_as(t, clause->value, T_BOOL,
                    clause->kind == CLAUSE_WHERE ? "'where'" : "'requires'");
        else if (clause->kind == CLAUSE_LET)
            type_let(t, clause);
        else if (clause->kind == CLAUSE_REPLACE || clause->kind == CLAUSE_REPLACE_EACH)
            type_replace(t, clause);
        else if (clause->kind == CLAUSE_INPUT || clause->kind == CLAUSE_CONST)
            type_tensor(t, clause);
        else
            type_values(t, clause);
    }
}
