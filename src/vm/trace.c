/* `traced(f(t))`: a dataflow analysis that a rule file writes as one `fn`.
 *
 * The `fn` reads its own answer at other tensors with `carried`. Those are worked out on demand,
 * depth first and without recursion, and kept until vm_refresh, so that asking at every value takes
 * linear time. On a cycle, as through the state of a Loop, an answer starts as false, and whatever
 * read it is worked out again when it rises. It rises twice at most. */
#include "vm/machine.h"

/* In the order that an answer may rise. */
typedef enum Answer { ANSWER_FALSE, ANSWER_UNKNOWN, ANSWER_TRUE } Answer;

typedef struct Finding {
    uint8_t answer;
    bool started;
    bool settled;
    uint32_t last_reading; /* A place in Trace.readings, from 1. */
} Finding;

/* A link in the list of the values whose answers rest on one value's. */
typedef struct TraceRead {
    Value *reader;
    uint32_t previous;
} TraceRead;

typedef struct Trace {
    const Code *code;
    struct Trace *next;
    VECTOR(Finding) findings; /* By Value.id. */
    VECTOR(TraceRead) readings;
    ValueList pending;
    Value *current;
} Trace;

static Term term_of_answer(Answer answer) {
    return answer == ANSWER_UNKNOWN ? term_unknown() : term_bool(answer == ANSWER_TRUE);
}

static Trace *trace_of(Vm *vm, const Code *code) {
    Trace *trace = vm->caches.traces;
    while (trace && trace->code != code)
        trace = trace->next;
    if (!trace) {
        trace = NEW(&vm->model->arena, Trace);
        *trace = (Trace){.code = code, .next = vm->caches.traces};
        vm->caches.traces = trace;
    }
    VECTOR_EXTEND(vm->context, &trace->findings, (size_t)vm->model->value_count);
    return trace;
}

void forget_traces(Vm *vm) {
    for (Trace *trace = vm->caches.traces; trace; trace = trace->next) {
        VECTOR_FREE(vm->context, &trace->findings);
        VECTOR_FREE(vm->context, &trace->readings);
        VECTOR_FREE(vm->context, &trace->pending);
    }
}

Term trace_carried(Vm *vm, Value *value) {
    Trace *trace = vm->attempt.tracing;
    if (value->staged)
        return term_unknown();
    Finding *finding = &trace->findings.items[value->id];
    if (!finding->started) {
        /* Unknown cuts no condition short, so one pass finds all that the `fn` is waiting for. */
        VECTOR_PUSH(vm->context, &trace->pending, value);
        return term_unknown();
    }
    if (finding->answer != ANSWER_TRUE) {
        VECTOR_PUSH(vm->context, &trace->readings,
                    (TraceRead){trace->current, finding->last_reading});
        finding->last_reading = (uint32_t)trace->readings.count;
    }
    return term_of_answer(finding->answer);
}

/* The steps count toward the rule's total, and not against the attempt that happened to ask. */
static Answer run_at(Vm *vm, Trace *trace, Value *value) {
    ArenaMark mark = arena_mark(&vm->scratch);
    Trace *outer = vm->attempt.tracing;
    const char *build_error = vm->attempt.build_error;
    size_t steps_left = vm->facts.steps_left;
    vm->attempt.tracing = trace;
    trace->current = value;
    push(vm, term_tensor(value));
    Term result = call_code(vm, trace->code, 1);
    vm->attempt.tracing = outer;
    vm->attempt.build_error = build_error;
    size_t steps = steps_left - vm->facts.steps_left;
    vm->facts.steps_left = steps_left;
    spend_on_tensors(vm, (uint64_t)steps * OPERATIONS_PER_STEP);
    arena_rewind(&vm->scratch, mark);
    return result.kind != TERM_BOOL ? ANSWER_UNKNOWN : result.integer ? ANSWER_TRUE : ANSWER_FALSE;
}

static void unsettle_readers(Vm *vm, Trace *trace, Finding *finding) {
    for (uint32_t at = finding->last_reading; at; at = trace->readings.items[at - 1].previous) {
        Value *reader = trace->readings.items[at - 1].reader;
        if (trace->findings.items[reader->id].settled) {
            trace->findings.items[reader->id].settled = false;
            VECTOR_PUSH(vm->context, &trace->pending, reader);
        }
    }
    finding->last_reading = 0;
}

/* Settles the last pending value, unless that finds others to settle first. */
static void advance(Vm *vm, Trace *trace) {
    size_t count = trace->pending.count;
    Value *value = trace->pending.items[count - 1];
    Finding *finding = &trace->findings.items[value->id];
    finding->started = true;
    Answer answer = finding->settled ? finding->answer : run_at(vm, trace, value);
    if (trace->pending.count > count)
        return;
    trace->pending.count--;
    finding->settled = true;
    if (answer > finding->answer) {
        finding->answer = (uint8_t)answer;
        unsettle_readers(vm, trace, finding);
    }
}

/* The compiler passes the argument of the `fn`, and then its Decl.index. */
GRAPH_FUNCTION(traced) {
    if (count != 2 || args[0].kind != TERM_TENSOR || args[0].value->staged)
        return term_unknown();
    Trace *trace = trace_of(vm, vm->rules->compiled[args[1].integer].body);
    VECTOR_PUSH(vm->context, &trace->pending, args[0].value);
    while (trace->pending.count > 0)
        advance(vm, trace);
    return term_of_answer(trace->findings.items[args[0].value->id].answer);
}
