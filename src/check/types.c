/* Messages about types, and typing each declaration: a `fn` once for each way in which it is
 * called. */
#include "check/types.h"

#include <string.h>

/* Past this many different calls of one declaration, further ones are taken on trust. */
enum { MAX_TYPED_CALLS = 24 };

typedef struct CallTypes {
    struct CallTypes *next;
    const TypeSet *arguments;
    TypeSet result;
    Complaint complaint;
} CallTypes;

bool type_fits(TypeSet type, TypeSet wanted) {
    unsigned shared = possible(type) & possible(wanted);
    if (possible(type) == 0 || possible(wanted) == 0 || shared & ~(unsigned)T_LIST)
        return true;
    return shared && type_fits(item_type(type), item_type(wanted));
}

const char *type_name(const Typer *t, TypeSet type) {
    static const char *const names[][2] = {
        {"a tensor", "tensors"},
        {"a number", "numbers"},
        {"a string", "strings"},
        {"a boolean", "booleans"},
        {"an element type", "element types"},
        {"an operator", "operators"},
        {"a list", "lists"},
        {"a set of attributes", "sets of attributes"},
    };
    unsigned set = possible(type);
    unsigned items = possible(item_type(type));
    if (set == 0)
        return "none";
    const char *name = names[__builtin_ctz(set)][0];
    if (set == T_LIST && items != 0 && items != possible(T_ANY))
        name = arena_printf(t->checker->arena, "a list of %s", names[__builtin_ctz(items)][1]);
    return name;
}

void complain(Typer *t, Span span, const char *help, const char *format, ...) {
    char message[512];
    FORMAT_ARGUMENTS(message, format);
    if (!t->complaint)
        report_error(t->checker->diagnostics, span, help, "%s", message);
    else if (!t->complaint->message)
        *t->complaint = (Complaint){span, arena_strdup(t->checker->arena, message)};
}

const char *conversion_help(const Typer *t, const Expr *expr, TypeSet type, TypeSet wanted) {
    Arena *arena = t->checker->arena;
    unsigned has = possible(type);
    unsigned wants = possible(wanted);
    const char *text = arena_printf(arena, "%.*s", SPAN_ARGS(expr->span));
    if (strpbrk(text, "\r\n"))
        text = "...";
    if (has == T_ATTRS)
        return arena_printf(arena, "pass them on with '**%s'", text);
    if (has == T_LIST && wants & T_TENSOR && possible(item_type(type)) == T_TENSOR)
        return arena_printf(arena, "'*%s' gives all of them as inputs, and '%s[0]' the first", text,
                            text);
    if (has == T_LIST && wants == T_BOOL)
        return "all(...) and any(...) combine a list of conditions";
    if (has == T_STRING && wants & T_DTYPE)
        return "an element type is written without quotes, such as float or int64";
    if (has == T_STRING && wants == T_OPERATOR)
        return "an operator is written without quotes; name(Op) is its string";
    if (wants == T_BOOL)
        return arena_printf(arena,
                            has == T_TENSOR ? "compare it: '%s != none', or 'scalar(...) != 0'"
                                            : "compare it: '%s != ...'",
                            text);
    if (has == T_TENSOR && wants & T_DTYPE && !(wants & T_NUMBER))
        return arena_printf(arena, "its element type is dtype(%s)", text);
    if (has == T_TENSOR && wants & T_NUMBER)
        return arena_printf(arena, "scalar(%s) is the number in a constant of one element", text);
    if (has == T_TENSOR && wants & T_LIST)
        return arena_printf(arena, "value(%s) lists its elements, and shape(%s) its dimensions",
                            text, text);
    if (wants == T_TENSOR && has & (T_NUMBER | T_LIST))
        return arena_printf(arena, "%s is a fact; tensor(%s, TYPE) is a constant that holds it",
                            text, text);
    if (wants == T_LIST && has != T_LIST && type_fits(type, item_type(wanted)))
        return arena_printf(arena, "a list of one item is [%s]", text);
    return NULL;
}

bool require(Typer *t, const Expr *expr, TypeSet type, TypeSet wanted, const char *who) {
    if (type_fits(type, wanted))
        return true;
    if (!diagnostics_full(t->checker->diagnostics))
        complain(t, expr->span, conversion_help(t, expr, type, wanted), "%s needs %s, not %s", who,
                 type_name(t, wanted), type_name(t, type));
    return false;
}

void set_type(Typer *t, Variable *variable, TypeSet type) {
    t->slots[variable->slot] = type;
    if (!t->complaint)
        variable->type = type;
}

void bind_type(Typer *t, Variable *variable, TypeSet type) {
    if (!t->slots[variable->slot])
        VECTOR_PUSH(t->checker->arena->context, &t->trail, variable);
    set_type(t, variable, type ? type : T_NONE);
}

static TypeSet param_type(const Decl *decl, size_t index) {
    const Signature *signature = decl->signature;
    if (!signature)
        return decl->kind == DECL_PATTERN ? 0 : T_ANY;
    if (index >= signature->input_count)
        return attr_types_taken(&signature->attrs[index - signature->input_count]);
    return signature->inputs[index].arity == ARITY_VARIADIC ? LIST_OF(T_TENSOR) : T_TENSOR;
}

/* Returns the type of its body. Without `call`, it takes any arguments and reports its faults. */
static TypeSet type_decl(Checker *checker, const Decl *decl, CallTypes *call) {
    Context *context = checker->arena->context;
    Typer t = {.checker = checker,
               .complaint = call ? &call->complaint : NULL,
               .incomplete = decl->state->faulty};
    t.slots = heap_zeroed(context, decl->slot_count + 1, sizeof *t.slots);
    for (size_t i = 0; i < decl->param_count; i++)
        t.slots[i] = call ? call->arguments[i] : param_type(decl, i);
    TypeSet result = 0;
    if (decl->kind == DECL_PATTERN)
        type_pattern(&t, decl->body, T_ANY);
    else if (decl->body)
        result = type_expr(&t, decl->body);
    type_clauses(&t, decl->clauses.items, decl->clauses.count);
    heap_free(context, t.slots);
    VECTOR_FREE(context, &t.trail);
    /* A param that starts as none may be set to anything. */
    return decl->kind == DECL_PARAM && possible(result) == 0 ? T_ANY : result;
}

bool is_well_typed(Checker *checker, const Decl *decl) {
    DeclState *state = decl->state;
    if (!state->typed && !state->faulty) {
        size_t errors = checker->diagnostics->errors_seen;
        state->typed = true;
        ((Decl *)decl)->type = type_decl(checker, decl, NULL);
        state->has_errors |= checker->diagnostics->errors_seen != errors;
    }
    return !state->faulty && !state->has_errors;
}

void complain_of_use(Typer *t, const Decl *decl, Span span, Complaint complaint) {
    Arena *arena = t->checker->arena;
    if (complaint.message && t->complaint)
        complain(t, complaint.span, NULL, "%s", complaint.message);
    else if (complaint.message && !diagnostics_full(t->checker->diagnostics))
        complain(t, span,
                 arena_printf(arena, "that is '%.*s', at %s", SPAN_ARGS(complaint.span),
                              span_string(arena, complaint.span)),
                 "in this use of '%s', %s", decl->name, complaint.message);
}

TypeSet call_type(Typer *t, const Expr *call, const TypeSet *arguments) {
    const Decl *decl = call->decl;
    if (!is_well_typed(t->checker, decl) || call->items.count != decl->param_count)
        return T_ANY;
    if (decl->param_count == 0)
        return decl->type;
    size_t size = decl->param_count * sizeof *arguments;
    size_t count = 0;
    CallTypes *known = decl->state->calls;
    for (; known && memcmp(known->arguments, arguments, size) != 0; count++)
        known = known->next;
    if (!known && count == MAX_TYPED_CALLS)
        return T_ANY;
    if (!known) {
        known = NEW(t->checker->arena, CallTypes);
        *known = (CallTypes){.next = decl->state->calls,
                             .arguments = arena_copy(t->checker->arena, arguments, size)};
        decl->state->calls = known;
        known->result = type_decl(t->checker, decl, known);
    }
    complain_of_use(t, decl, call->span, known->complaint);
    return known->complaint.message ? T_ANY : known->result;
}

static void type_opset(Checker *checker, const Decl *target) {
    if (!type_fits(type_decl(checker, target, NULL), T_NUMBER))
        report_error(checker->diagnostics, target->body->span, NULL, "'opset' needs a number");
}

void check_types(Checker *checker, Decl *decl) {
    size_t errors = checker->diagnostics->errors_seen;
    if (diagnostics_full(checker->diagnostics))
        return; /* Names may have been left unresolved. */
    for (size_t i = 0; i < decl->instances.count; i++)
        type_decl(checker, decl->instances.items[i], NULL);
    if (decl->kind == DECL_TEST)
        type_decl(checker, decl, NULL);
    else if (decl->kind == DECL_TARGET && decl->body)
        type_opset(checker, decl);
    else if (is_nameable(decl))
        is_well_typed(checker, decl);
    decl->state->has_errors |= checker->diagnostics->errors_seen != errors;
}
