/* Remembering what expressions came to, in order to say why a condition failed. */
#include "tools/explain/wording.h"

#define MOST_FACTS 6

/* The latest value of an expression. It holds only while `condition` is the current one. */
typedef struct NotedValue {
    Term term;
    size_t condition;
} NotedValue;

/* A tensor that a built-in function knew too little about. */
typedef struct UnknownFact {
    const Value *value;
    MissingFact lack;
    size_t condition;
} UnknownFact;

struct NotedValues {
    Arena *arena;
    Ops *ops;
    Map noted;             /* From each Expr to its NotedValue. */
    size_t condition;      /* Counts conditions and attempts. */
    UnknownFact unknown;   /* The attempt's latest. */
    Dim symbolic;          /* The first that the condition compared in vain, or a number. */
    Dim operand;           /* The latest symbolic one on the stack, or a number. */
    Term operands[2];      /* The latest two terms on the stack that hold symbols. */
    bool only_names_agree; /* Of `same_named`, which the condition compared in vain. */
    Dim same_named[2];
};

NotedValues *values_new(Arena *arena, Ops *ops) {
    NotedValues *values = NEW(arena, NotedValues);
    *values = (NotedValues){.arena = arena, .ops = ops};
    return values;
}

void values_end_condition(NotedValues *values) {
    values->condition++;
    values->symbolic = values->operand = dim_of(0);
    values->only_names_agree = false;
    values->operands[0] = values->operands[1] = term_none();
}

void values_reset(NotedValues *values) {
    values_end_condition(values);
    values->unknown.value = NULL;
}

static const Term *value_of(const NotedValues *values, const Expr *expr) {
    const NotedValue *noted = map_get(&values->noted, expr);
    return noted && noted->condition == values->condition ? &noted->term : NULL;
}

static bool has_unknown(Term term) {
    for (size_t i = 0; term.kind == TERM_LIST && i < term.count && i < TYPE_MAX_CONTENTS; i++)
        if (term.items[i].kind == TERM_UNKNOWN)
            return true;
    return term.kind == TERM_UNKNOWN;
}

static void note_unknown(NotedValues *values, const Expr *call) {
    const Term *argument = call->items.count ? value_of(values, call->items.items[0]) : NULL;
    FunctionId function = call->function;
    MissingFact lack = function == FUNCTION_dtype                                  ? LACK_DTYPE
                       : function == FUNCTION_value || function == FUNCTION_scalar ? LACK_CONTENTS
                                                                                   : LACK_SHAPE;
    if (argument && argument->kind == TERM_TENSOR && value_lacks(argument->value, lack))
        values->unknown = (UnknownFact){argument->value, lack, values->condition};
}

/* Looks for dimensions that keep the two operands from being equal, and would not by their names.
 */
static void note_same_named(NotedValues *values) {
    DimPool *pool = values->ops->model->dims;
    const Term *both = values->operands;
    Term left = both[0].kind == TERM_LIST ? both[0] : term_list(&both[0], 1);
    Term right = both[1].kind == TERM_LIST ? both[1] : term_list(&both[1], 1);
    for (size_t i = 0; left.count == right.count && i < left.count; i++) {
        Dim a = term_to_dim(left.items[i]);
        Dim b = term_to_dim(right.items[i]);
        if (dim_equal_by_name(pool, a, b) != YES) {
            values->only_names_agree = false;
            return;
        }
        if (dim_equal(pool, a, b) != YES) {
            values->only_names_agree = true;
            values->same_named[0] = a;
            values->same_named[1] = b;
        }
    }
}

static void note_symbols(NotedValues *values, const Instr *instr, Term top) {
    Term list = top.kind == TERM_LIST ? top : term_list(&top, 1);
    for (size_t i = 0; i < list.count && i < TYPE_MAX_CONTENTS; i++) {
        if (list.items[i].kind == TERM_DIM) {
            values->operand = term_to_dim(list.items[i]);
            values->operands[0] = values->operands[1];
            values->operands[1] = top;
            break;
        }
    }
    if (instr->opcode != DO_COMPARE)
        return;
    if (top.kind == TERM_UNKNOWN && dim_is_number(values->symbolic)) {
        values->symbolic = values->operand;
        note_same_named(values);
    }
    values->operand = dim_of(0);
}

static bool gives_its_value(const Instr *instr, const Expr *expr) {
    Opcode opcode = instr->opcode;
    return opcode == DO_FUNCTION || opcode == DO_CALL || opcode == DO_DEFINE ||
           opcode == DO_INDEX || opcode == DO_SLICE || opcode == DO_BUILD ||
           opcode == DO_BUILD_ANY || opcode == DO_COMPARE ||
           (opcode == DO_LOAD && expr->kind == EXPR_VARIABLE) ||
           (opcode == DO_LIST && expr->kind == EXPR_FOR);
}

void values_note(NotedValues *values, const Instr *instr, const Expr *expr, const Term *top) {
    if (!top || !gives_its_value(instr, expr))
        return;
    NotedValue *noted = map_get(&values->noted, expr);
    if (!noted) {
        noted = NEW(values->arena, NotedValue);
        map_put(values->arena->context, &values->noted, expr, noted);
    }
    *noted = (NotedValue){*top, values->condition};
    note_symbols(values, instr, *top);
    if (instr->opcode == DO_FUNCTION && has_unknown(*top))
        note_unknown(values, expr);
}

typedef struct ConditionFacts {
    const NotedValues *values;
    Text *text;
    const Expr *condition;
    Span told[MOST_FACTS];
    size_t count;
    bool met_unknown;
    Span unknown_name; /* The condition's own variable for the UnknownFact, if it has one. */
} ConditionFacts;

static void add_fact(ConditionFacts *facts, const Expr *expr, Term term) {
    for (size_t i = 0; i < facts->count; i++)
        if (bytes_equal(span_text(facts->told[i]), span_text(expr->span)))
            return;
    if (facts->count == MOST_FACTS)
        return;
    text_add(facts->text, facts->count ? ", " : "");
    span_quote(facts->text, expr->span);
    text_add(facts->text, " is ");
    term_describe(facts->text, term);
    facts->told[facts->count++] = expr->span;
}

/* `settled` says that a built-in function has told all that matters about a tensor here. */
static void add_facts(ConditionFacts *facts, const Expr *expr, bool settled) {
    const Term *term = expr->kind == EXPR_LINK ? NULL : value_of(facts->values, expr);
    bool is_tensor = term && term->kind == TERM_TENSOR;
    bool is_whole = expr == facts->condition;
    facts->met_unknown |= term && has_unknown(*term);
    if (is_tensor && term->value == facts->values->unknown.value)
        facts->unknown_name = expr->span;
    if (term && !(is_tensor && settled) &&
        !(is_whole && (expr->kind == EXPR_CALL || expr->kind == EXPR_FUNCTION)))
        add_fact(facts, expr, *term);
    if (expr->kind == EXPR_FOR) { /* Its body has no one value. */
        add_facts(facts, expr->b, false);
        return;
    }
    settled = expr->kind == EXPR_FUNCTION && !is_whole;
    FOR_EACH_PART (part, expr)
        add_facts(facts, part, settled);
}

static const Expr *param_in(const Expr *expr) {
    if (expr->kind == EXPR_DEFINE && expr->decl->kind == DECL_PARAM)
        return expr;
    const Expr *param = NULL;
    FOR_EACH_PART (part, expr)
        param = param ? param : param_in(part);
    return param;
}

void values_explain_condition(const NotedValues *values, Wording *wording, const Miss *miss) {
    Text *text = &wording->detail;
    ConditionFacts facts = {.values = values, .text = text, .condition = miss->origin.expr};
    add_facts(&facts, facts.condition, false);
    const char *because = facts.count ? "; unknown, because " : "unknown, because ";
    const Expr *param = param_in(facts.condition);
    if (miss->unsure && values->unknown.value &&
        (values->unknown.condition == values->condition || facts.met_unknown)) {
        text_add(text, because);
        explain_lack(wording, values->ops, values->unknown.value, facts.unknown_name,
                     values->unknown.lack);
    } else if (miss->unsure && values->only_names_agree) {
        text_add(text, because);
        dim_print(text, values->same_named[0]);
        text_add(text, " and ");
        dim_print(text, values->same_named[1]);
        text_add(text, " are equal only if input axes with one name have one size");
        text_add(&wording->flag, "--same-dims");
    } else if (miss->unsure && !dim_is_number(values->symbolic)) {
        text_add(text, because);
        explain_symbol(wording, values->ops, values->symbolic);
    } else if (param) {
        const Term *term = value_of(values, param);
        if (term)
            text_printf(&wording->flag, "--set %s=%s", param->decl->name,
                        term->kind != TERM_BOOL ? "VALUE"
                        : term->integer         ? "false"
                                                : "true");
    }
}

void values_explain_unknown(const NotedValues *values, Wording *wording) {
    if (!values->unknown.value)
        return;
    text_add(&wording->detail, ", because ");
    explain_lack(wording, values->ops, values->unknown.value, (Span){0}, values->unknown.lack);
}
