/* Keeping the furthest miss. It is put into words at once, since what it saw does not last. */
#include "tools/explain/recorder.h"

#include "tools/explain/wording.h"

#include <ctype.h>

struct Recorder {
    Arena *arena;
    Ops *ops;
    Observer observer;
    NotedValues *values;
    Map texts;
    Wording wording;
    Text kind;
    size_t last_clause; /* Of the rule being tried. */
    bool unmet;         /* The latest miss was that of a `requires`. */
    bool has_missed;
    Cause cause; /* Without its texts. */
    NodeList nodes;
    NodeList offered;
};

static int compare_sizes(size_t a, size_t b) {
    return (a > b) - (a < b);
}

int progress_compare(Progress a, Progress b) {
    return a.clause != b.clause ? compare_sizes(a.clause, b.clause)
           : a.nodes != b.nodes ? compare_sizes(a.nodes, b.nodes)
                                : compare_sizes(a.tests, b.tests);
}

/* Half a test is granted for the right sort of thing, so that of the two orders of `x * 0.5`, the
 * one told is that which compares a number with 0.5. */
static Progress progress_of(const Miss *miss, size_t last_clause) {
    const Decl *decl = miss->code->decl;
    bool is_constant = miss->seen.kind == TERM_TENSOR && miss->seen.value->constant;
    bool is_computed = miss->seen.kind == TERM_TENSOR && !is_constant;
    bool wants_computed = miss->kind == MISS_OPERATOR || miss->wanted.kind == TERM_TENSOR;
    bool wants_constant = miss->kind == MISS_NOT_CONSTANT || miss->kind == MISS_DIFFERENT;
    bool has_initial = is_computed && miss->seen.value->initial;
    bool is_wrong_sort =
        wants_computed ? is_constant : wants_constant && is_computed && !has_initial;
    return (Progress){
        .clause = decl->kind == DECL_OP ? last_clause
                                        : (size_t)(miss->origin.clause - decl->clauses.items),
        .nodes = miss->matched,
        .tests = 2 * miss->passed + !is_wrong_sort,
    };
}

static void copy_nodes(Recorder *recorder, NodeList *list, const MatchedNode *nodes, size_t count) {
    list->count = 0;
    for (size_t i = 0; i < count; i++)
        ARENA_PUSH(recorder->arena, list, nodes[i].node);
}

/* A reason for declining, without the names and numbers that differ from place to place. */
static void add_kind(Text *kind, const char *reason) {
    for (bool quoted = false; *reason; reason++) {
        if (quoted && *reason == '\\' && reason[1])
            reason++;
        else if (*reason == '"')
            quoted = !quoted;
        else if (!quoted && !isdigit((unsigned char)*reason))
            text_add_bytes(kind, (Bytes){reason, 1});
    }
}

static void record(Recorder *recorder, const Miss *miss, Progress progress) {
    Wording *wording = &recorder->wording;
    Text *texts[] = {&wording->headline, &wording->detail, &wording->help, &wording->flag,
                     &recorder->kind};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_clear(texts[i]);
    recorder->has_missed = true;
    recorder->cause.progress = progress;
    recorder->cause.is_unlike =
        miss->kind == MISS_OPERATOR && progress.clause == 0 &&
        !(miss->matched > 0 && pattern_resembles(miss->code, miss->nodes[0].node));
    recorder->cause.span = explain_miss(wording, recorder->ops, recorder->values, miss);
    if (miss->kind == MISS_DECLINED && !miss->obstacle.expr)
        add_kind(&recorder->kind, miss->detail);
    copy_nodes(recorder, &recorder->nodes, miss->nodes, miss->matched);
}

static void on_miss(void *data, const Miss *miss) {
    Recorder *recorder = data;
    Progress progress = progress_of(miss, recorder->last_clause);
    /* The refusal that follows a failed `requires` says less than that did. */
    bool repeats = recorder->unmet && miss->kind == MISS_DECLINED;
    recorder->unmet = miss->code->decl->kind == DECL_OP;
    if (!miss->negated && !repeats &&
        (!recorder->has_missed || progress_compare(progress, recorder->cause.progress) > 0))
        record(recorder, miss, progress);
    values_end_condition(recorder->values);
}

static void on_attempt(void *data, const Code *rule, Value *root) {
    (void)root;
    Recorder *recorder = data;
    recorder->last_clause = rule->decl->clauses.count - 1;
    values_reset(recorder->values);
}

static void on_step(void *data, const Code *code, const Instr *instr, const Term *top) {
    const Recorder *recorder = data;
    if (instr->opcode == DO_WHERE)
        values_end_condition(recorder->values);
    else
        values_note(recorder->values, instr, code_origin(code, instr).expr, top);
}

static void on_match(void *data, const Match *match, const Expr *const *taken, size_t taken_count) {
    (void)taken;
    (void)taken_count;
    Recorder *recorder = data;
    copy_nodes(recorder, &recorder->offered, match->nodes, match->node_count);
}

Recorder *recorder_new(Arena *arena, Ops *ops) {
    Recorder *recorder = NEW(arena, Recorder);
    Text empty = {.context = arena->context};
    *recorder = (Recorder){
        .arena = arena,
        .ops = ops,
        .observer = {recorder, on_attempt, on_step, on_miss, on_match},
        .values = values_new(arena, ops),
        .wording = {empty, empty, empty, empty},
        .kind = empty,
    };
    return recorder;
}

const Observer *recorder_start(Recorder *recorder) {
    recorder->has_missed = recorder->unmet = false;
    values_reset(recorder->values);
    return &recorder->observer;
}

const char *recorder_keep(Recorder *recorder, const char *text) {
    if (!*text)
        return "";
    char *kept = map_get_text(&recorder->texts, text);
    if (!kept) {
        kept = arena_strdup(recorder->arena, text);
        map_put_text(recorder->arena->context, &recorder->texts, kept, kept);
    }
    return kept;
}

bool recorder_cause(Recorder *recorder, Cause *cause) {
    if (!recorder->has_missed)
        return false;
    const Wording *wording = &recorder->wording;
    *cause = recorder->cause;
    cause->headline = recorder_keep(recorder, text_string(&wording->headline));
    cause->detail = recorder_keep(recorder, text_string(&wording->detail));
    cause->help = recorder_keep(recorder, text_string(&wording->help));
    cause->flag = recorder_keep(recorder, text_string(&wording->flag));
    cause->kind = recorder_keep(recorder, text_string(&recorder->kind));
    return true;
}

NodeList recorder_nodes(const Recorder *recorder, bool offered) {
    return offered ? recorder->offered : recorder->nodes;
}
