/* Kinds, the messages about them, and typing each declaration once for each way it is called. */
#include "check/types.h"

#include <string.h>

/* Past this many different calls of one declaration, further ones are taken on trust. */
enum { MAX_SUMMARIES = 24 };

typedef struct Summary {
    struct Summary *next;
    const Kind *arguments;
    Kind *results;
    Complaint complaint;
} Summary;

bool kind_fits(Kind kind, Kind wanted) {
    unsigned shared = kind_set(kind) & kind_set(wanted);
    if (kind_set(kind) == 0 || kind_set(wanted) == 0 || shared & ~(unsigned)KIND_LIST)
        return true;
    return shared && kind_fits(item_kind(kind), item_kind(wanted));
}

const char *kind_name(const Typer *t, Kind kind) {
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
    unsigned set = kind_set(kind);
    unsigned items = kind_set(item_kind(kind));
    if (set == 0)
        return "none";
    const char *name = names[__builtin_ctz(set)][0];
    if (set == KIND_LIST && items != 0 && items != kind_set(KIND_ANY))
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

const char *conversion_help(const Typer *t, const Expr *expr, Kind kind, Kind wanted) {
    Arena *arena = t->checker->arena;
    unsigned has = kind_set(kind);
    unsigned wants = kind_set(wanted);
    const char *text = arena_printf(arena, "%.*s", SPAN_ARGS(expr->span));
    if (strpbrk(text, "\r\n"))
        text = "...";
    if (has == KIND_ATTRS)
        return arena_printf(arena, "pass them on with '**%s'", text);
    if (has == KIND_LIST && wants & KIND_TENSOR && kind_set(item_kind(kind)) == KIND_TENSOR)
        return arena_printf(arena, "'*%s' gives all of them as inputs, and '%s[0]' the first", text,
                            text);
    if (has == KIND_LIST && wants == KIND_BOOL)
        return "all(...) and any(...) combine a list of conditions";
    if (has == KIND_STRING && wants & KIND_DTYPE)
        return "an element type is written without quotes, such as float or int64";
    if (has == KIND_STRING && wants == KIND_OPERATOR)
        return "an operator is written without quotes; name(Op) is its string";
    if (wants == KIND_BOOL)
        return arena_printf(arena,
                            has == KIND_TENSOR ? "compare it: '%s != none', or 'scalar(...) != 0'"
                                               : "compare it: '%s != ...'",
                            text);
    if (has == KIND_TENSOR && wants & KIND_DTYPE && !(wants & KIND_NUMBER))
        return arena_printf(arena, "its element type is dtype(%s)", text);
    if (has == KIND_TENSOR && wants & KIND_NUMBER)
        return arena_printf(arena, "scalar(%s) is the number in a constant of one element", text);
    if (has == KIND_TENSOR && wants & KIND_LIST)
        return arena_printf(arena, "value(%s) lists its elements, and shape(%s) its dimensions",
                            text, text);
    if (wants == KIND_TENSOR && has & (KIND_NUMBER | KIND_LIST))
        return arena_printf(arena, "%s is a fact; tensor(%s, TYPE) is a constant that holds it",
                            text, text);
    if (wants == KIND_LIST && has != KIND_LIST && kind_fits(kind, item_kind(wanted)))
        return arena_printf(arena, "a list of one item is [%s]", text);
    return NULL;
}

bool require(Typer *t, const Expr *expr, Kind kind, Kind wanted, const char *who) {
    if (kind_fits(kind, wanted))
        return true;
    if (!diagnostics_full(t->checker->diagnostics))
        complain(t, expr->span, conversion_help(t, expr, kind, wanted), "%s needs %s, not %s", who,
                 kind_name(t, wanted), kind_name(t, kind));
    return false;
}

void bind_kind(Typer *t, uint32_t slot, Kind kind) {
    if (!t->slots[slot])
        VECTOR_PUSH(t->checker->arena->context, &t->trail, slot);
    t->slots[slot] = kind ? kind : KIND_NONE;
}

static Typer typer_start(Checker *checker, const Decl *decl, Complaint *complaint) {
    Kind *slots = heap_zeroed(checker->arena->context, decl->slot_count + 1, sizeof(Kind));
    return (Typer){.checker = checker, .slots = slots, .complaint = complaint};
}

static void typer_finish(Typer *t) {
    heap_free(t->checker->arena->context, t->slots);
    VECTOR_FREE(t->checker->arena->context, &t->trail);
}

static size_t argument_count(const Decl *decl) {
    return decl->kind == DECL_PATTERN ? 1 : decl->params.count;
}

static void type_definition(Typer *t, const Decl *decl, Summary *summary) {
    if (decl->kind != DECL_PATTERN) {
        for (size_t i = 0; i < decl->params.count; i++)
            t->slots[i] = summary->arguments[i];
        Kind kind = type_expr(t, decl->body);
        /* A param that starts as none may be set to anything. */
        summary->results[0] = decl->kind == DECL_PARAM && kind_set(kind) == 0 ? KIND_ANY : kind;
        return;
    }
    type_pattern(t, decl->body, summary->arguments[0]);
    type_clauses(t, decl);
    for (size_t i = 0; i < decl->params.count; i++)
        summary->results[i] |= t->slots[i] ? t->slots[i] : KIND_ANY;
}

/* The first summary of a declaration is for any arguments, and reports faults where they are. */
static Summary *summarize(Checker *checker, const Decl *decl, const Kind *arguments) {
    Summary *summary = NEW(checker->arena, Summary);
    summary->arguments = arena_copy(checker->arena, arguments, argument_count(decl) * sizeof(Kind));
    summary->results = NEW_ARRAY(checker->arena, Kind, decl->params.count + 1);
    for (const Decl *part = decl; part; part = part->next_definition) {
        Typer t = typer_start(checker, part, decl->syntax->summaries ? &summary->complaint : NULL);
        type_definition(&t, part, summary);
        typer_finish(&t);
        part->syntax->typed = true;
    }
    summary->next = decl->syntax->summaries;
    return decl->syntax->summaries = summary;
}

static void type_generally(Checker *checker, const Decl *decl) {
    if (decl->syntax->typed || decl->syntax->faulty)
        return;
    Kind *arguments = NEW_ARRAY(checker->arena, Kind, argument_count(decl));
    memset(arguments, 0xFF, argument_count(decl) * sizeof(Kind));
    size_t errors = checker->diagnostics->errors_seen;
    summarize(checker, decl, arguments);
    decl->syntax->has_errors |= checker->diagnostics->errors_seen != errors;
}

const Kind *call_kinds(Typer *t, const Expr *mention, Span call, const Kind *arguments) {
    const Decl *decl = mention->decl;
    type_generally(t->checker, decl);
    if (decl->syntax->faulty || decl->syntax->has_errors)
        return NULL;
    const Summary *summary = decl->syntax->summaries;
    size_t size = argument_count(decl) * sizeof(Kind);
    size_t count = 0;
    for (; summary && size > 0 && memcmp(summary->arguments, arguments, size) != 0; count++)
        summary = summary->next;
    if (!summary && count < MAX_SUMMARIES)
        summary = summarize(t->checker, decl, arguments);
    if (!summary || !summary->complaint.message)
        return summary ? summary->results : NULL;
    const Complaint *complaint = &summary->complaint;
    Arena *arena = t->checker->arena;
    if (t->complaint)
        complain(t, complaint->span, NULL, "%s", complaint->message);
    else if (!diagnostics_full(t->checker->diagnostics))
        complain(t, call,
                 arena_printf(arena, "that is '%.*s', at %s", SPAN_ARGS(complaint->span),
                              span_string(arena, complaint->span)),
                 "in this use of '%s', %s", decl->name, complaint->message);
    return NULL;
}

static void type_body(Checker *checker, const Decl *decl) {
    Typer t = typer_start(checker, decl, NULL);
    const Signature *signature = decl->signature;
    for (size_t i = 0; signature && i < signature->input_count; i++)
        t.slots[i] =
            signature->inputs[i].arity == ARITY_VARIADIC ? LIST_OF(KIND_TENSOR) : KIND_TENSOR;
    for (size_t i = 0; signature && i < signature->attr_count; i++)
        t.slots[signature->input_count + i] = attr_kinds_taken(&signature->attrs[i]);
    type_clauses(&t, decl);
    typer_finish(&t);
}

void check_kinds(Checker *checker, Decl *decl) {
    size_t errors = checker->diagnostics->errors_seen;
    if (diagnostics_full(checker->diagnostics))
        return; /* Names may have been left unresolved. */
    if (decl->kind == DECL_RULE) {
        for (size_t i = 0; i < decl->rule.instances.count; i++)
            type_body(checker, decl->rule.instances.items[i]);
    } else if (decl->kind == DECL_TEST || (decl->kind == DECL_OP && !decl->syntax->faulty)) {
        type_body(checker, decl);
    } else if (decl->body && decl->kind != DECL_DOMAIN) {
        type_generally(checker, decl);
    }
    decl->syntax->has_errors |= checker->diagnostics->errors_seen != errors;
}
