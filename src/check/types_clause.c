/* The kinds in patterns and clauses: what each variable is bound to, and what can't match. */
#include "check/types.h"

typedef struct Binding {
    uint32_t slot;
    Kind kind;
} Binding;

static bool is_bound(const Typer *t, const Expr *name) {
    return name->kind == EXPR_VARIABLE && t->slots[name->variable->slot];
}

static void mismatch(Typer *t, const Expr *pattern, Kind kind, Kind subject) {
    const char *help = NULL;
    if (kind_set(subject) == KIND_LIST && kind_set(kind) != KIND_TENSOR)
        help = "a list is matched by a pattern in brackets, such as [1, *_]";
    if (kind_set(kind) == KIND_STRING && subject & KIND_DTYPE)
        help = conversion_help(t, pattern, kind, subject);
    if (pattern->kind == EXPR_DTYPE && !(subject & KIND_DTYPE))
        help = "this word names an element type; a variable needs another name";
    if (pattern->kind == EXPR_DEFINE)
        help = arena_printf(t->checker->arena, "'%s' is a %s; a variable needs another name",
                            pattern->decl->name, decl_keyword(pattern->decl->kind));
    complain(t, pattern->span, help, "%s can never match %s", kind_name(t, kind),
             kind_name(t, subject));
}

/* For a pattern that stands for a known value. */
static void type_comparison(Typer *t, const Expr *pattern, Kind subject) {
    Kind kind = type_expr(t, pattern);
    Kind matches = subject | (subject & (KIND_DTYPE | KIND_BOOL) ? KIND_NUMBER : 0) |
                   (subject & KIND_NUMBER ? KIND_BOOL : 0);
    if (subject & KIND_TENSOR)
        matches |= KIND_CONTENTS;
    if (!kind_fits(kind, matches) && !(kind & KIND_TENSOR && kind_fits(subject, KIND_CONTENTS)))
        mismatch(t, pattern, kind, subject);
}

/* Makes lists of the variables that were bound since the mark. */
static void gather(Typer *t, size_t mark) {
    for (size_t i = mark; i < t->trail.count; i++)
        t->slots[t->trail.items[i]] = LIST_OF(t->slots[t->trail.items[i]]);
}

static void type_element(Typer *t, const Expr *pattern, Kind subject) {
    if (pattern->kind != EXPR_SPLAT) {
        type_pattern(t, pattern, subject);
    } else if (!is_bound(t, pattern->a)) {
        size_t mark = t->trail.count;
        type_pattern(t, pattern->a, subject);
        gather(t, mark);
    }
}

static void type_list(Typer *t, const Expr *pattern, Kind subject) {
    Kind items =
        (subject & KIND_LIST ? item_kind(subject) : 0) | (subject & KIND_TENSOR ? KIND_ELEMENT : 0);
    if (!kind_fits(subject, KIND_ANY_LIST | KIND_TENSOR))
        mismatch(t, pattern, KIND_ANY_LIST, subject);
    for (size_t i = 0; i < pattern->items.count; i++)
        type_element(t, pattern->items.items[i], kind_set(items) ? items : KIND_ANY);
}

static void type_either(Typer *t, const Expr *pattern, Kind subject) {
    Context *context = t->checker->arena->context;
    VECTOR(Binding) bindings = {0};
    size_t mark = t->trail.count;
    for (size_t i = 0; i < pattern->items.count; i++) {
        type_pattern(t, pattern->items.items[i], subject);
        while (t->trail.count > mark) {
            uint32_t slot = t->trail.items[--t->trail.count];
            VECTOR_PUSH(context, &bindings, (Binding){slot, t->slots[slot]});
            t->slots[slot] = 0;
        }
    }
    for (size_t i = 0; i < bindings.count; i++)
        bind_kind(t, bindings.items[i].slot,
                  t->slots[bindings.items[i].slot] | bindings.items[i].kind);
    VECTOR_FREE(context, &bindings);
}

static void type_excluded(Typer *t, const Expr *pattern, Kind subject) {
    size_t mark = t->trail.count;
    type_pattern(t, pattern, subject);
    while (t->trail.count > mark)
        t->slots[t->trail.items[--t->trail.count]] = 0;
}

static void type_attr(Typer *t, const Expr *callee, const Expr *attr) {
    int index =
        callee->kind == EXPR_OPERATOR ? signature_attr(callee->signature, attr->text.data) : -1;
    if (index < 0) {
        type_pattern(t, attr->a, KIND_ANY);
        return;
    }
    const AttrSpec *spec = &callee->signature->attrs[index];
    check_integers(t, spec, attr->a);
    /* A declared operator may keep an element type in a plain int. */
    type_pattern(t, attr->a,
                 callee->decl && spec->kind == ATTR_INT ? attr_kinds_taken(spec) : attr_kind(spec));
}

static void type_pattern_call(Typer *t, const Expr *call, Kind subject) {
    const Expr *callee = call->a;
    const Kind *params = NULL;
    if (callee->kind == EXPR_DECL && callee->decl->params.count == call->items.count)
        params = call_kinds(t, callee, call->span, &subject);
    if (callee->kind == EXPR_OPERATOR && !kind_fits(subject, KIND_TENSOR))
        complain(t, call->span, "bind a variable here, and compute with it in a 'where' clause",
                 "a node's output can never match %s", kind_name(t, subject));
    for (size_t i = 0; i < call->items.count; i++) {
        const Expr *item = call->items.items[i];
        if (item->kind == EXPR_ATTR)
            type_attr(t, callee, item);
        else if (item->kind == EXPR_REST)
            type_pattern(t, item->a, KIND_ATTRS);
        else
            type_element(t, item,
                         params                          ? params[i]
                         : callee->kind == EXPR_OPERATOR ? KIND_TENSOR
                                                         : KIND_ANY);
    }
}

void type_pattern(Typer *t, const Expr *pattern, Kind subject) {
    switch (pattern->kind) {
    case EXPR_CALL:
        type_pattern_call(t, pattern, subject);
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
        if (!kind_fits(subject, KIND_TENSOR))
            complain(t, pattern->span, "remove 'const': an attribute or other fact is always known",
                     "'const' matches a tensor, not %s", kind_name(t, subject));
        type_pattern(t, pattern->a, subject);
        break;
    case EXPR_NEAR:
        if (kind_set(type_as(t, pattern->a, KIND_NUMBER | KIND_NUMBERS, "'~'")) !=
            kind_set(KIND_ANY))
            type_comparison(t, pattern->a, subject);
        break;
    case EXPR_OPTIONAL:
    case EXPR_SHARED:
        type_pattern(t, pattern->a, subject);
        break;
    case EXPR_OPERATOR:
        if (!kind_fits(subject, KIND_TENSOR | KIND_OPERATOR))
            mismatch(t, pattern, KIND_OPERATOR, subject);
        break;
    default:
        if (pattern->kind == EXPR_VARIABLE && !is_bound(t, pattern))
            bind_kind(t, pattern->variable->slot, subject);
        else
            type_comparison(t, pattern, subject);
    }
}

static void type_match(Typer *t, const Clause *clause) {
    const ExprList *targets = &clause->targets;
    size_t mark = t->trail.count;
    Expr *only =
        targets->count == 1 && !targets_unpack(targets) ? target_name(targets->items[0]) : NULL;
    if (only && is_bound(t, only)) {
        type_pattern(t, clause->value, t->slots[only->variable->slot]);
        return;
    }
    /* A variable that a syntax error left unbound may be a fact. */
    Kind subject = only && t->incomplete ? KIND_ANY : KIND_TENSOR;
    for (size_t i = 0; i < targets->count; i++)
        type_element(t, targets->items[i], subject);
    type_pattern(t, clause->value, subject);
    if (clause->extra)
        type_as(t, clause->extra, KIND_BOOL, "'if'");
    if (clause->kind == CLAUSE_MATCH_ALL)
        gather(t, mark);
}

static void type_let(Typer *t, const Clause *clause) {
    Kind kind = type_expr(t, clause->value);
    if (targets_unpack(&clause->targets) && !is_operator_call(clause->value)) {
        bool fits = kind_fits(kind, KIND_ANY_LIST);
        if (!fits)
            complain(t, clause->value->span, NULL,
                     "several targets need a call of an operator, or a list, not %s",
                     kind_name(t, kind));
        kind = fits ? item_kind(kind) : KIND_ANY;
    }
    for (size_t i = 0; i < clause->targets.count; i++) {
        Expr *target = clause->targets.items[i];
        if (target_name(target)->kind == EXPR_VARIABLE)
            bind_kind(t, target_name(target)->variable->slot,
                      target->kind == EXPR_SPLAT ? LIST_OF(kind) : kind);
    }
}

static void type_replace(Typer *t, const Clause *clause) {
    const Kind tensors = KIND_TENSOR | LIST_OF(KIND_TENSOR);
    for (size_t i = 0; i < clause->values.count; i++) {
        const Expr *value = clause->values.items[i];
        Kind old = clause->targets.count
                       ? type_as(t, clause->targets.items[i], tensors, "'replace'")
                       : KIND_TENSOR;
        if (value->kind == EXPR_NONE && !clause->targets.count)
            complain(t, value->span, NULL, "'replace' needs a tensor, not none");
        type_as(t, value, kind_set(old) ? old & tensors : tensors, "'replace'");
    }
}

static void type_tensor(Typer *t, const Clause *clause) {
    type_expr(t, clause->type);
    if (clause->value)
        type_as(t, clause->value, KIND_CONTENTS, "a tensor's contents");
    if (clause->extra && clause->extra->kind == EXPR_LIST && clause->extra->items.count != 2)
        complain(t, clause->extra->span, "as in: within [0, 63]", "'within' needs two bounds");
    if (clause->extra)
        type_as(t, clause->extra, KIND_NUMBERS, "'within'");
    bind_kind(t, clause->targets.items[0]->variable->slot, KIND_TENSOR);
}

static void type_values(Typer *t, const Clause *clause) {
    const char *who = clause->kind == CLAUSE_MEANS ? "'means'" : "'output'";
    for (size_t i = 0; i < clause->values.count; i++) {
        const Expr *value = clause->values.items[i];
        if (clause->kind == CLAUSE_EXPECT)
            type_pattern(t, value, KIND_TENSOR);
        else if (clause->kind == CLAUSE_RETURNS)
            type_expr(t, value);
        else
            require(t, value, type_item(t, value), KIND_TENSOR | LIST_OF(KIND_TENSOR), who);
    }
}

void type_clauses(Typer *t, const Decl *decl) {
    t->incomplete = decl->syntax->faulty;
    for (size_t i = 0; i < decl->clauses.count; i++) {
        const Clause *clause = &decl->clauses.items[i];
        if (clause->kind == CLAUSE_MATCH || clause->kind == CLAUSE_MATCH_ALL)
            type_match(t, clause);
        else if (clause->kind == CLAUSE_WHERE || clause->kind == CLAUSE_REQUIRES)
            type_as(t, clause->value, KIND_BOOL,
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
