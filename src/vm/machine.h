/* The VM's state, shared by its parts. */
#ifndef RWC_VM_MACHINE_H
#define RWC_VM_MACHINE_H

#include "base/sparse.h"
#include "vm/observer.h"

/* Limits of one attempt. */
#define MAX_BUILT_DEPTH 500
#define MAX_NEW_TENSOR_BYTES ((size_t)1 << 28)

/* A place to backtrack to. */
typedef struct Choice {
    const Instr *place;
    uint32_t turn; /* For an instruction that chooses among many, which one is next. */
    size_t trail_count;
    size_t matched_count;
    size_t taken_count;
    size_t passed;
} Choice;

typedef struct Undo {
    size_t slot;
    Term term;
} Undo;

/* One running Code. The numbers say where its part of each of the VM's vectors starts. */
typedef struct Frame {
    struct Frame *caller;
    const Code *code;
    const Instr *at;
    const Instr *next;
    uint32_t turn;
    size_t slots;
    size_t stack;
    size_t choices;
    bool returned;
    bool stopped;
} Frame;

/* A staged value that a node of the VM's produces. */
typedef struct StagedValue {
    Value value;
    const Decl *declaration; /* Of its operator, or NULL for a standard one. */
    const Expr *call;        /* Set only while observed. */
    uint32_t depth;
    uint32_t level; /* Of the attempt that staged it. */
    size_t
        source_bytes; /* Of the constants that it is made from, 16-bit floats counting as float. */
    bool tried;       /* Whether computing it was tried, */
    Truth computed;   /* and what came of that. */
    Tensor *wide;     /* Its contents, with 16-bit floats held as float. */
    Replacement restores; /* From `restored`: the old value, and the new one before its Cast. */
} StagedValue;

/* One rule tried at one value, or one call into the VM from outside any rule. */
typedef struct Attempt {
    Value *root; /* NULL outside a rule. */
    /* The node in the graph at which it works: the root's, or for a staged root, that of the
     * attempt which staged it. */
    const Node *site;
    uint32_t
        level; /* How many attempts it lies within. Only such an attempt matches staged nodes. */
    bool only_judges; /* It will change nothing, so it may look at any node. */
    OnMatch on_match;
    void *on_match_data;
    VECTOR(MatchedNode) matched;
    struct CarryScope *carrying; /* The innermost; see carry.c. */
    struct Trace *tracing;       /* The innermost; see trace.c. */
    bool was_declined;
    Reach reach;
    bool unsure;      /* Something failed for want of knowledge, since the innermost `not`. */
    size_t negations; /* How many of those are open. */
    /* Only while observed: the alternatives taken, Miss.passed, and why building last gave unknown.
     */
    VECTOR(const Expr *) taken;
    size_t passed;
    const char *build_error;
} Attempt;

/* What staged values need besides the scratch arena. All of it goes with vm_release_staged. */
typedef struct Staging {
    ArenaMark scratch_start;
    VECTOR(Tensor *) tensors; /* It holds a reference to each. */
    /* Inputs of broadcasting nodes from which patterns have read constants. */
    VECTOR(const Use *) broadcast_uses;
    bool is_held; /* By someone outside an attempt. */
} Staging;

/* What the VM has noted about the model. Each is private to the file named. */
typedef struct Caches {
    Table failures;                   /* memo.c */
    size_t root_reads;                /* memo.c: counts what depends on the attempt's root. */
    Map edges;                        /* edges.c */
    VECTOR(bool) discretized;         /* discretized.c */
    VECTOR(struct KeptBounds) bounds; /* finite.c */
    struct DimSources *dim_sources;   /* dimensions.c */
    struct Trace *traces;             /* trace.c */
    Map weights;                      /* precision.c */
} Caches;

struct Vm {
    FactContext facts; /* First, for vm_of. */
    Context *context;
    Model *model;
    Graph *graph; /* Where it is working. */
    Ops *ops;
    const RuleSet *rules;
    /* Terms by Decl.index. Unknown for a param that is not set, and for most defines. */
    SparseArray settings;
    const Observer *observer;
    size_t fold_limit;
    Target target;
    Arena scratch;

    /* The interpreter's, in execute.c. */
    Frame *frame;
    VECTOR(Term) slots;
    Term *locals; /* The current frame's part of those. */
    VECTOR(Term) stack;
    VECTOR(Choice) choices;
    VECTOR(Undo) trail;

    Attempt attempt;
    Staging staging;
    Caches caches;
    struct Budget *budget;
};

static inline void extend_reach(Vm *vm, Reach reach) {
    vm->attempt.reach = reach > vm->attempt.reach ? reach : vm->attempt.reach;
}

/* Defines the code of an instruction, which returns false to backtrack. */
#define INSTRUCTION(name) bool do_##name(Vm *vm, MAYBE_UNUSED const Instr *instr)
#define X(id, name, operands) INSTRUCTION(name);
INSTRUCTIONS(X)
#undef X

/* Defines a built-in function. Its arguments last only as long as the call. */
#define GRAPH_FUNCTION(name)                                                \
    Term builtin_##name(MAYBE_UNUSED Vm *vm, MAYBE_UNUSED const Term *args, \
                        MAYBE_UNUSED size_t count)
#define X(name, ...) GRAPH_FUNCTION(name);
GRAPH_FUNCTIONS(X)
#undef X

static inline Vm *vm_of(FactContext *facts) {
    return (Vm *)facts;
}

static inline Term slot_get(const Vm *vm, uint32_t slot) {
    return vm->locals[slot];
}

/* These two stay out of line, so that slot_set and push are short enough to inline everywhere. */
__attribute__((noinline)) void trail_slot(Vm *vm, uint32_t slot);
__attribute__((noinline, cold)) void grow_stack(Vm *vm);

__attribute__((always_inline)) static inline void slot_set(Vm *vm, uint32_t slot, Term term) {
    if (vm->choices.count > vm->frame->choices)
        trail_slot(vm, slot);
    vm->locals[slot] = term;
}

/* Returns true, for an instruction to end on. */
__attribute__((always_inline)) static inline bool push(Vm *vm, Term term) {
    if (vm->stack.count == vm->stack.capacity)
        grow_stack(vm);
    vm->stack.items[vm->stack.count++] = term;
    return true;
}

static inline Term pop(Vm *vm) {
    return vm->stack.items[--vm->stack.count];
}

static inline bool jump(Vm *vm, uint32_t place) {
    vm->frame->next = vm->frame->code->instrs + place;
    return true;
}

/* The part of the rule that is being run, for an observer's sake. NULL if there is no observer. */
static inline const Expr *observed_expr(const Vm *vm) {
    return vm->observer ? code_origin(vm->frame->code, vm->frame->at).expr : NULL;
}

static inline const void *data_at(const Vm *vm, uint32_t offset) {
    return vm->frame->code->data + offset;
}

/* The declaration that an `o` operand names, or NULL for a standard operator. */
static inline const Decl *operand_declaration(const Vm *vm, uint32_t operand) {
    return operand < OP_STANDARD_COUNT ? NULL
                                       : vm->rules->compiled[operand - OP_STANDARD_COUNT].decl;
}

static inline const Signature *operand_signature(const Vm *vm, uint32_t operand) {
    return operand < OP_STANDARD_COUNT ? op_newest(operand)
                                       : operand_declaration(vm, operand)->signature;
}

/* The first declaration of an operator that is not standard. */
static inline const Decl *first_declaration(const Vm *vm, OpId op) {
    return vm->rules->program->operators.items[op - OP_STANDARD_COUNT];
}

/* A node as rules see it, or NULL. Only a standard operator has several forms. */
static inline const Node *view_of(const Vm *vm, const Node *node) {
    if (op_is_standard(node->op))
        return ops_view(vm->ops, node);
    return ops_lacks_called_for_output(vm->ops, node) ? NULL : node;
}

/* execute.c */

/* Starts a frame whose slots are unset, runs it until it returns or has no choice left, and ends
 * it. What it returned is then on the stack. */
void frame_enter(Vm *vm, Frame *frame, const Code *code);
bool frame_run(Vm *vm);
void frame_leave(Vm *vm);
/* Runs code whose first slots are the top `count` terms, which it pops. Unknown if it fails. */
Term call_code(Vm *vm, const Code *code, size_t count);
/* Makes the current instruction run again on failure, with Frame.turn set. */
void choose_again(Vm *vm, uint32_t turn);
/* Which turn of the current instruction this is, from 0. */
uint32_t take_turn(Vm *vm);
static inline void spend(Vm *vm, size_t steps) {
    facts_spend(&vm->facts, steps);
}
static inline Term *new_items(Vm *vm, size_t count) {
    return facts_new_items(&vm->facts, count);
}
void report_miss(Vm *vm, Miss miss);

/* Fails an instruction, because something is false (NO) or unknown (MAYBE). Returns false. */
static inline bool miss(Vm *vm, Truth truth, MissKind kind, Term seen, Term wanted) {
    vm->attempt.unsure |= truth == MAYBE;
    if (vm->observer)
        report_miss(vm,
                    (Miss){.kind = kind, .unsure = truth == MAYBE, .seen = seen, .wanted = wanted});
    return false;
}

/* vm.c */

/* vm_match_within for a clause of a target. MAYBE: it failed for want of knowledge. */
Truth judge_clause(Vm *vm, const Code *clause, Value *root);
/* Starts an attempt, unless one is running. */
void begin_attempt(Vm *vm, Graph *graph);
/* Notes why something can't be built, and returns unknown. */
Term cannot_build(Vm *vm, const char *format, ...) PRINTF_LIKE(2);

/* budget.c */

void budget_init(Vm *vm);
/* Gives a new attempt its steps. */
void budget_begin_attempt(Vm *vm);
/* An attempt within another has steps of its own, and is charged to nobody. */
typedef struct Allowance {
    size_t steps_left;
    uint64_t steps_given;
    size_t held_before;
} Allowance;
Allowance budget_suspend(Vm *vm);
void budget_resume(Vm *vm, Allowance allowance);
/* Fails if the current attempt alone has taken more memory than is allowed. */
void check_memory(Vm *vm);
/* Charges a declaration for what was used since begin_attempt. Call it outside any frame. */
void charge_attempt(Vm *vm, const Decl *decl);
/* Work that grows with the weights counts toward the budget, but not the attempt's limit. */
void spend_on_tensors(Vm *vm, uint64_t operations);

/* tensors.c */

/* For Vm.facts. */
Term tensor_arithmetic(FactContext *facts, BinaryOp op, Term a, Term b);
Truth graph_equal(FactContext *facts, Term a, Term b, Equality how);
/* Equality as a pattern has it, which also knows axes in either spelling. */
Truth term_matches(Vm *vm, Term subject, Term wanted, Likeness likeness);

/* match.c */

/* Fails the instruction unless each of them holds its default. */
bool are_at_defaults(Vm *vm, const OtherAttrs *others);

/* any_operator.c */

Term operator_of(Vm *vm, const Node *node);
/* `operators` is a list of them. */
bool runs_one_of(const Node *node, Term operators);

/* attributes.c */

Term attr_to_term(Vm *vm, const Attr *attr, bool holds_dtype);
/* With its default filled in; none when it has neither value nor default. */
Term attr_term(Vm *vm, const Node *view, const AttrSpec *spec);
bool term_to_attr(Vm *vm, Term term, const AttrSpec *spec, Attr *attr);
Truth other_attrs_equal(Vm *vm, const OtherAttrs *a, const OtherAttrs *b);

/* constants.c */

/* Makes the attempt hold a new reference, and returns it. */
Tensor *hold_tensor(Vm *vm, Tensor *tensor);
/* A value's contents, computed if need be, or NULL. */
Tensor *contents_of(Vm *vm, Value *value);
/* The elements of a value as a flat list, symbolic ones too. */
Term elements_of(Vm *vm, Value *value);
/* A staged constant from a number, a string or nested lists of them. A tensor stays as it is.
 * With DTYPE_UNKNOWN the fact decides the type. */
Term constant_of(Vm *vm, Term fact, DType dtype);
Term filled_constant(Vm *vm, Term shape, Term number, DType dtype);
/* The element type that a fact would have by itself. */
DType natural_dtype(Term fact);

/* new_attributes.c */

typedef VECTOR(Attr) AttrList;

/* The attributes of a call, from the values of its named and `**` arguments, in order. */
bool gather_attrs(Vm *vm, const Signature *signature, const Recipe *recipe, const Term *values,
                  AttrList *attrs);

/* build.c */

/* What a new node is to be, apart from its inputs and attributes. */
typedef struct NodeForm {
    const Signature *signature;
    const Decl *declaration; /* NULL unless an `op` declares it. */
    const Recipe *recipe;
    /* The node that `any` matched, or NULL. Which outputs it has may be part of what it means, even
     * if nothing reads them, so the new node has them too. */
    const Node *like;
} NodeForm;

/* Pops attributes, and inputs down to the mark in a slot, and pushes the node's outputs. */
bool build_call(Vm *vm, uint32_t mark_slot, const NodeForm *form);
/* Stages a standard operator, and returns its first output. */
Term build_op(Vm *vm, OpId op, const Term *inputs, size_t input_count, const Attr *attrs,
              size_t attr_count);

/* dimensions.c */

/* An int64 tensor that holds a dimension, or a list of them, some of which are symbolic. */
Term build_dimensions(Vm *vm, Term dims);
void forget_dim_sources(Vm *vm);

/* edges.c */

/* Lists of tensors, with none for one that is omitted. */
Term inputs_of(Vm *vm, const Node *node);
Term outputs_of(Vm *vm, const Node *node);

/* sequences.c */

bool is_list_of(Vm *vm, Term list, TermKind kind);
Term list_of_tensors(Vm *vm, const ValueList *values);

/* trace.c */

/* What `carried` gives while Attempt.tracing is set. */
Term trace_carried(Vm *vm, Value *value);
void forget_traces(Vm *vm);

/* declared.c */

DeclaredOps declared_ops(Vm *vm);

#endif
