/* Checks the number and the names of a call's arguments. */
#include "check/checker.h"

#include <string.h>

/* "2 inputs", "2 to 3 inputs", "at least 1 input". */
static const char *count_phrase(Arena *arena, size_t fewest, size_t most, const char *noun) {
    if (fewest == most || most == SIZE_MAX)
        return arena_printf(arena, "%s%zu %s%s", fewest == most ? "" : "at least ", fewest, noun,
                            plural(fewest));
    return arena_printf(arena, "%zu %s %zu %ss", fewest, most == fewest + 1 ? "or" : "to", most,
                        noun);
}

static const char *formals_list(Arena *arena, const Formal *formals, size_t count) {
    enum { SHOWN = 24 };
    const char *list = "";
    for (size_t i = 0; i < count && i < SHOWN; i++)
        list = arena_printf(arena, "%s%s%s%s%s", list, i ? ", " : "",
                            formals[i].arity == ARITY_VARIADIC ? "*" : "", formals[i].name,
                            formals[i].arity == ARITY_OPTIONAL ? "?" : "");
    return list;
}

static const char *inputs_help(Arena *arena, const Signature *signature) {
    return arena_printf(arena, "its inputs are (%s)",
                        formals_list(arena, signature->inputs, signature->input_count));
}

static size_t most_of(const Formal *formals, size_t count) {
    return count > 0 && formals[count - 1].arity == ARITY_VARIADIC ? SIZE_MAX : count;
}

static const char *unknown_attr_help(Arena *arena, const Signature *signature, const char *attr) {
    for (size_t i = 0; i < signature->input_count; i++)
        if (!strcmp(attr, signature->inputs[i].name))
            return arena_printf(arena, "'%s' is a positional input at every opset: %s(%s)", attr,
                                signature->name,
                                formals_list(arena, signature->inputs, signature->input_count));
    Suggestion suggestion = {.word = bytes_of(attr)};
    const char *list = signature->attr_count ? "its attributes are" : "it has no attributes";
    for (size_t i = 0; i < signature->attr_count; i++) {
        suggest(&suggestion, signature->attrs[i].name);
        list = arena_printf(arena, "%s%s %s", list, i ? "," : "", signature->attrs[i].name);
    }
    return suggestion_help(arena, &suggestion, list);
}

/* What the arguments of a call of an operator come to. */
typedef struct ArgumentTally {
    size_t inputs; /* Not counting runs. */
    const Expr *excess;
    uint64_t attrs;
    bool has_run;
    bool has_rest;
    bool misnamed;
    bool disordered;
} ArgumentTally;

static void tally_attr(Checker *checker, const Signature *signature, Expr *attr,
                       ArgumentTally *tally) {
    Span name = {attr->span.source, attr->span.start,
                 attr->span.start + (uint32_t)strlen(attr->name)};
    int index = attr->attr = signature_attr(signature, attr->name);
    if (index < 0) {
        tally->misnamed = true;
        if (!diagnostics_has_error_at(checker->diagnostics, name))
            report_error(checker->diagnostics, name,
                         unknown_attr_help(checker->arena, signature, attr->name),
                         "%s has no attribute '%s'", signature->name, attr->name);
        return;
    }
    if (tally->attrs >> index & 1)
        report_error(checker->diagnostics, name, NULL, "'%s' is given twice", attr->name);
    tally->attrs |= UINT64_C(1) << index;
}

static void tally_input(Checker *checker, const Signature *signature, const Expr *input,
                        ArgumentTally *tally) {
    if ((tally->attrs || tally->has_rest) && !tally->disordered) {
        report_error(checker->diagnostics, input->span, NULL, "inputs come before attributes");
        tally->disordered = true;
    }
    if (input->kind == EXPR_SPLAT) {
        tally->has_run = true;
        return;
    }
    const Formal *formal = signature_input(signature, tally->inputs++);
    if (!formal && !tally->excess)
        tally->excess = input;
    if (formal && formal->arity == ARITY_ONE && expr_is_literal(input, TERM_NONE) &&
        !tally->has_run)
        report_error(checker->diagnostics, input->span, inputs_help(checker->arena, signature),
                     "the input '%s' of %s can't be left out", formal->name, signature->name);
}

static void check_required_attrs(Checker *checker, const Signature *signature, Span callee,
                                 uint64_t given, bool in_pattern) {
    for (size_t i = 0; i < signature->attr_count; i++) {
        const char *name = signature->attrs[i].name;
        if (signature->attrs[i].required && !(given >> i & 1))
            report_error(checker->diagnostics, callee,
                         arena_printf(checker->arena,
                                      in_pattern ? "every such node has it: add '%s=_', or '**_'"
                                                 : "add '%s=...'",
                                      name),
                         "%s needs the attribute '%s'", signature->name, name);
    }
}

static void check_operator_call(Checker *checker, const Expr *call, Span callee, bool in_pattern) {
    const Signature *signature = call->signature;
    ArgumentTally tally = {0};
    for (size_t i = 0; i < call->items.count; i++) {
        Expr *item = call->items.items[i];
        if (item->kind == EXPR_REST && tally.has_rest && in_pattern)
            report_error(checker->diagnostics, item->span, NULL, "a pattern takes one '**' a call");
        if (item->kind == EXPR_REST)
            tally.has_rest = true;
        else if (item->kind == EXPR_ATTR)
            tally_attr(checker, signature, item, &tally);
        else
            tally_input(checker, signature, item, &tally);
    }
    if (tally.excess || (tally.inputs < signature->min_inputs && !tally.has_run && !tally.misnamed))
        report_error(checker->diagnostics, tally.excess ? tally.excess->span : call->span,
                     inputs_help(checker->arena, signature), "%s takes %s, not %zu",
                     signature->name,
                     count_phrase(checker->arena, signature->min_inputs,
                                  most_of(signature->inputs, signature->input_count), "input"),
                     tally.inputs);
    if (!tally.has_rest && !tally.misnamed && !tally.excess)
        check_required_attrs(checker, signature, callee, tally.attrs, in_pattern);
}

/* All that can be said without knowing the operator. */
static void check_any_call(Checker *checker, const Expr *call, bool in_pattern) {
    Map names = {.arena = checker->arena};
    bool has_rest = false;
    for (size_t i = 0; i < call->items.count; i++) {
        Expr *item = call->items.items[i];
        if (item->kind == EXPR_REST && has_rest && in_pattern)
            report_error(checker->diagnostics, item->span, NULL, "a pattern takes one '**' a call");
        else if (item->kind == EXPR_ATTR && map_get_text(&names, item->name))
            report_error(checker->diagnostics, item->span, NULL, "'%s' is given twice", item->name);
        else if (item->kind == EXPR_ATTR)
            map_put_text(checker->arena->context, &names, item->name, item);
        else if (item->kind != EXPR_REST && (has_rest || names.count > 0))
            report_error(checker->diagnostics, item->span, NULL, "inputs come before attributes");
        has_rest |= item->kind == EXPR_REST;
    }
}

static void check_plain_call(Checker *checker, const Expr *call, const char *name, size_t fewest,
                             size_t most) {
    bool spreads = takes_list_or_items(call);
    for (size_t i = 0; i < call->items.count; i++) {
        const Expr *item = call->items.items[i];
        if (is_attribute(item) || (item->kind == EXPR_SPLAT && !spreads)) {
            report_error(checker->diagnostics, item->span,
                         "named arguments and '**' are for operators, and '*' also for min and max",
                         "'%s' takes plain arguments, in order", name);
            return;
        }
    }
    if (call->items.count < fewest || call->items.count > most)
        report_error(checker->diagnostics, call->span,
                     call->decl ? arena_printf(checker->arena, "it is declared at %s",
                                               span_string(checker->arena, call->decl->name_span))
                                : NULL,
                     "'%s' takes %s, not %zu", name,
                     count_phrase(checker->arena, fewest, most, "argument"), call->items.count);
}

static void check_traced(Checker *checker, const Expr *argument) {
    if (argument->kind != EXPR_ERROR && (argument->kind != EXPR_CALL || argument->items.count != 1))
        report_error(checker->diagnostics, argument->span, "write it as traced(is_scaled(x))",
                     "'traced' takes a call of a `fn` that has one parameter");
}

void check_call(Checker *checker, const Expr *call, const Ast *callee, bool in_pattern) {
    const DeclState *state = call->decl ? call->decl->state : NULL;
    if (diagnostics_full(checker->diagnostics) ||
        (state && state->faulty && (state->ast->lost.source || call->kind == EXPR_NODE)))
        return;
    if (call->kind == EXPR_NODE) {
        check_operator_call(checker, call, callee->span, in_pattern);
    } else if (call->kind == EXPR_ANY_NODE) {
        check_any_call(checker, call, in_pattern);
    } else if (call->decl) {
        check_plain_call(checker, call, callee->text.data, call->decl->param_count,
                         call->decl->param_count);
    } else if (call->kind == EXPR_FUNCTION) {
        const Builtin *builtin = &builtins[call->function];
        bool unbounded = builtin->most == ANY_COUNT && call->items.count <= ANY_COUNT;
        check_plain_call(checker, call, builtin->name, builtin->fewest,
                         unbounded ? SIZE_MAX : builtin->most);
        if (call->function == FUNCTION_traced && call->items.count == 1)
            check_traced(checker, call->items.items[0]);
    }
}

void check_output_count(Checker *checker, const Expr *call, const ExprList *targets) {
    const Signature *signature = call->signature;
    size_t count = 0;
    for (size_t i = 0; i < targets->count; i++)
        count += targets->items[i]->kind != EXPR_SPLAT;
    size_t most = most_of(signature->outputs, signature->output_count);
    if (count > most && !(call->decl && call->decl->state->faulty))
        report_error(checker->diagnostics, targets->items[most]->span,
                     arena_printf(checker->arena, "its outputs are (%s)",
                                  formals_list(checker->arena, signature->outputs, most)),
                     "%s has %s, not %zu", signature->name,
                     count_phrase(checker->arena, most, most, "output"), count);
}
