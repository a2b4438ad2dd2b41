/* Following a run, and trying the rules in question on the side.
 *
 * The run's own attempts would not do: a rule is never tried on nodes that another has taken. So
 * each is probed everywhere before each round and at the end, and near each edit as it is made.
 * A place remembers its furthest attempt, and the first rule that made it get less far.
 *
 * With many rules on a large model that would cost hundreds of runs. A brief explanation looks only
 * for matches before each round, and for misses only at the end. */
#include "tools/explain/explain.h"

#include "graph/describe.h"
#include "tools/explain/wording.h"

/* How many nodes downstream of an edit are probed. */
#define NEIGHBOURHOOD 64
#define MOST_NODES_NAMED 8
/* An explanation is brief if it has more rules than this, and more pairs of a rule and a node. */
#define MOST_THOROUGH_RULES 8
#define MOST_THOROUGH_PAIRS 5000

/* An edit of the model. Later ones have higher times. */
typedef struct Edit {
    const Decl *rule;
    size_t time;
} Edit;

/* A value where a rule may start, and those that later take its name. */
typedef struct MatchSite {
    const Value *root;
    const char *label;
    bool fired;
    bool is_late;   /* It first matched after its phase. */
    Cause best;     /* The latest of the furthest attempts. Only `progress` is set for a match. */
    NodeList nodes; /* What that attempt matched. */
    Edit blocker;   /* The first edit after which an attempt got less far, if any, */
    Cause cause_after; /* and what stopped that one. */
} MatchSite;

typedef struct TrackedRule {
    Explanation *explanation;
    VECTOR(MatchSite *) places;
    bool has_root; /* The model has, or had, a value at which it may start. */
} TrackedRule;

typedef VECTOR(TrackedRule *) TrackedList;

/* The places of one value, and of those that later take its name. */
typedef struct Places {
    const Graph *graph;
    Map by_rule;
} Places;

typedef struct TrackedValue {
    Places *places;
    const char *name; /* As last seen. */
    const char *label;
    uint32_t probed_at; /* One more than run_clock at probe_briefly, or 0. */
} TrackedValue;

typedef struct Explainer {
    Arena *arena;
    const RuleSet *rules;
    Recorder *recorder;
    TrackedRule *subjects;
    size_t subject_count;
    bool is_brief;
    Phase phase;
    Edit *edit;        /* The one being made. Its rule is known when it ends. */
    Map removals;      /* From each removed node to its Edit. */
    ValueList changed; /* What the edit has made or redirected to. */
    VECTOR(TrackedList *) by_op;
    VECTOR(TrackedValue) values; /* By Value.id. */
    Map by_name;                 /* The Places of each name. */
    Text text;
    Tracker tracker;
} Explainer;

static bool is_match(const Cause *cause) {
    return cause->progress.clause == SIZE_MAX;
}

static const char *take_text(Explainer *explainer) {
    const char *kept = recorder_keep(explainer->recorder, text_string(&explainer->text));
    text_clear(&explainer->text);
    return kept;
}

/* The result moves when another value is tracked. */
static TrackedValue *track_value(Explainer *explainer, const Value *value) {
    Context *context = explainer->arena->context;
    VECTOR_EXTEND(context, &explainer->values, value->id + (size_t)1);
    TrackedValue *known = &explainer->values.items[value->id];
    if (known->places && known->name == value->name)
        return known;
    known->name = value->name;
    known->label = NULL;
    Places *named = value->name ? map_get_text(&explainer->by_name, value->name) : NULL;
    if (!known->places)
        known->places = named && named->graph == value->graph ? named : NULL;
    if (!known->places) {
        known->places = NEW(explainer->arena, Places);
        *known->places = (Places){value->graph, {.arena = explainer->arena}};
    }
    if (value->name)
        map_put_text(context, &explainer->by_name, value->name, known->places);
    return known;
}

static MatchSite *find_place(Explainer *explainer, const TrackedRule *tracked, const Value *value) {
    return map_get(&track_value(explainer, value)->places->by_rule, tracked);
}

static MatchSite *place_for(Explainer *explainer, TrackedRule *tracked, const Value *value) {
    MatchSite *place = find_place(explainer, tracked, value);
    if (!place) {
        place = NEW(explainer->arena, MatchSite);
        place->root = value;
        ARENA_PUSH(explainer->arena, &tracked->places, place);
        map_put(explainer->arena->context, &track_value(explainer, value)->places->by_rule, tracked,
                place);
    }
    return place;
}

static const char *label_of(Explainer *explainer, const Value *root) {
    TrackedValue *known = track_value(explainer, root);
    if (known->label)
        return known->label;
    if (root->producer)
        node_describe_briefly(&explainer->text, root->producer);
    else
        text_add_quoted(&explainer->text, bytes_of(root->name ? root->name : ""));
    graph_describe_place(&explainer->text, root->graph);
    return known->label = take_text(explainer);
}

static void keep_attempt(Explainer *explainer, MatchSite *place, const Value *root, Cause cause) {
    place->label = label_of(explainer, root);

    place->root = root;
    place->best = cause;
    place->blocker.rule = NULL;
    NodeList nodes = recorder_nodes(explainer->recorder, is_match(&cause));
    place->nodes.count = 0;
    for (size_t i = 0; i < nodes.count; i++)
        ARENA_PUSH(explainer->arena, &place->nodes, nodes.items[i]);
}

/* The first edit that removed one of the place's nodes, or NULL. */
static const Edit *first_removal(const Explainer *explainer, const MatchSite *place) {
    const Edit *first = NULL;
    for (size_t i = 0; i < place->nodes.count; i++) {
        const Edit *edit = map_get(&explainer->removals, place->nodes.items[i]);
        if (edit && edit->rule && (!first || edit->time < first->time))
            first = edit;
    }
    return first;
}

/* `edit` is what has just happened nearby, or NULL. */
static void note_attempt(Explainer *explainer, TrackedRule *tracked, const Value *root, Cause cause,
                         const Edit *edit) {
    const Decl *rule = tracked->explanation->rule;
    bool is_over = explainer->phase > rule->rule.phase && !runs_in_phase(rule, explainer->phase);
    MatchSite *place = place_for(explainer, tracked, root);
    bool is_new = !place->label;
    bool is_worse = !is_new && progress_compare(cause.progress, place->best.progress) < 0;
    if (!is_new && is_over && (!is_match(&cause) || is_match(&place->best)))
        return;
    if (is_worse && !place->blocker.rule && edit) {
        place->blocker = *edit;
        place->cause_after = cause;
    } else if (!is_worse || !(place->blocker.rule || first_removal(explainer, place))) {
        keep_attempt(explainer, place, root, cause);
        place->is_late = is_over;
    }
}

/* The rules that may start at the value. */
static const TrackedList *rules_at(Explainer *explainer, const Value *value) {
    const Node *node = value->producer;
    size_t key = node && value == node_first_output(node) ? node->op : OP_NONE;
    VECTOR_EXTEND(explainer->arena->context, &explainer->by_op, key + 1);
    TrackedList **list = &explainer->by_op.items[key];
    if (*list)
        return *list;
    *list = NEW(explainer->arena, TrackedList);
    for (size_t i = 0; i < explainer->subject_count; i++) {
        const Decl *rule = explainer->subjects[i].explanation->rule;
        bool may_start = false;
        for (size_t j = 0; rule->kind == DECL_RULE && j < rule->instances.count; j++)
            may_start |=
                is_worth_trying(explainer->rules->compiled[rule->index].instances[j], value);
        explainer->subjects[i].has_root |= may_start;
        if (may_start)
            ARENA_PUSH(explainer->arena, *list, &explainer->subjects[i]);
    }
    return *list;
}

/* `features` may be NULL. With them, it tries only the instances that may match. */
static bool would_fire(const Explainer *explainer, Run *run, const Decl *rule, Value *value,
                       const Features *features) {
    for (size_t i = 0; i < rule->instances.count; i++) {
        const Code *code = explainer->rules->compiled[rule->index].instances[i];
        if (is_worth_trying(code, value) &&
            (!features || prefilter_passes(&code->prefilter, features)) &&
            run_probe(run, rule, code, value))
            return true;
    }
    return false;
}

static void probe_rule(Explainer *explainer, Run *run, TrackedRule *tracked, Value *value,
                       const Edit *edit) {
    vm_observe(run_vm(run), recorder_start(explainer->recorder));
    bool matches = would_fire(explainer, run, tracked->explanation->rule, value, NULL);
    vm_observe(run_vm(run), NULL);
    Cause cause = {.progress = {.clause = SIZE_MAX}};
    if (matches || recorder_cause(explainer->recorder, &cause))
        note_attempt(explainer, tracked, value, cause, edit);
}

static void probe(Explainer *explainer, Run *run, Value *value, const Edit *edit) {
    const TrackedList *rules = rules_at(explainer, value);
    for (size_t i = 0; i < rules->count && !value->removed; i++) {
        const MatchSite *known = find_place(explainer, rules->items[i], value);
        if (!known || !known->fired)
            probe_rule(explainer, run, rules->items[i], value, edit);
    }
}

/* Looks only for matches, as cheaply as the driver does, and only where something has changed. */
static void probe_briefly(Explainer *explainer, Run *run, Value *value) {
    const Node *node = value->producer;
    TrackedValue *known = track_value(explainer, value);
    if (known->probed_at > (node ? run_changed_at(run, node) : 0))
        return;
    known->probed_at = run_clock(run) + 1;
    const TrackedList *rules = rules_at(explainer, value);
    Features features = node ? features_of(run_ops(run), node) : (Features){{0}};
    for (size_t i = 0; i < rules->count; i++) {
        TrackedRule *tracked = rules->items[i];
        if (would_fire(explainer, run, tracked->explanation->rule, value, node ? &features : NULL))
            probe_rule(explainer, run, tracked, value, NULL);
    }
}

static void probe_everywhere(Explainer *explainer, Run *run, bool briefly) {
    Model *model = run_ops(run)->model;
    ValueList values = {0};
    model_list_values(model, &values);
    for (size_t i = 0; i < values.count; i++) {
        if (briefly)
            probe_briefly(explainer, run, values.items[i]);
        else
            probe(explainer, run, values.items[i], NULL);
    }
    VECTOR_FREE(model->context, &values);
}

static void on_round(void *data, Run *run, Phase phase) {
    Explainer *explainer = data;
    explainer->phase = phase;
    probe_everywhere(explainer, run, explainer->is_brief);
}

static void add_downstream(Explainer *explainer, const Value *value, uint32_t visit) {
    ValueList *near = &explainer->changed;
    size_t uses = 0;
    for (const Use *use = value->uses; use && uses < NEIGHBOURHOOD; use = use->next, uses++) {
        Node *user = use->node;
        for (size_t i = 0; user->visit != visit && i < user->output_count; i++)
            if (user->outputs[i] && near->count < NEIGHBOURHOOD)
                ARENA_PUSH(explainer->arena, near, user->outputs[i]);
        user->visit = visit;
    }
}

static void on_edited(void *data, Run *run, const Decl *rule) {
    Explainer *explainer = data;
    Edit *edit = explainer->edit;
    edit->rule = rule;
    ValueList *near = &explainer->changed;
    uint32_t visit = model_new_visit(run_ops(run)->model);
    for (size_t i = 0; i < near->count; i++)
        add_downstream(explainer, near->items[i], visit);
    for (size_t i = 0; i < near->count; i++)
        probe(explainer, run, near->items[i], edit);
    near->count = 0;
    explainer->edit = NEW(explainer->arena, Edit);
    explainer->edit->time = edit->time + 1;
}

static void on_removing(void *data, const Node *node) {
    Explainer *explainer = data;
    map_put(explainer->arena->context, &explainer->removals, node, explainer->edit);
}

static const char *describe_firing(Explainer *explainer, const Firing *firing) {
    Text *text = &explainer->text;
    for (size_t i = 0; i < firing->matched_count && i < MOST_NODES_NAMED; i++) {
        text_add(text, i ? ", " : "");
        node_describe_briefly(text, firing->matched[i]);
    }
    if (firing->matched_count > MOST_NODES_NAMED)
        text_printf(text, " and %zu more", firing->matched_count - MOST_NODES_NAMED);
    if (firing->matched_count > 0)
        graph_describe_place(text, firing->matched[0]->graph);
    else if (firing->replaced_count > 0 && firing->replaced[0].from)
        text_add_quoted(text, bytes_of(firing->replaced[0].from));
    else
        text_add(text, "the model as a whole");
    return take_text(explainer);
}

static void note_own_firing(Explainer *explainer, TrackedRule *tracked, const Firing *firing) {
    const char *nodes = describe_firing(explainer, firing);
    ARENA_PUSH(explainer->arena, &tracked->explanation->firings, nodes);
    /* Neither what it took nor what it made is a miss. */
    for (size_t i = 0; i < firing->matched_count + firing->built_count; i++) {
        const Node *node = i < firing->matched_count ? firing->matched[i]
                                                     : firing->built[i - firing->matched_count];
        bool may_match_again = i < firing->matched_count && i > 0;
        if (node_first_output(node) && !may_match_again)
            place_for(explainer, tracked, node_first_output(node))->fired = true;
    }
    for (size_t i = 0; i < firing->replaced_count; i++) {
        const Renaming *renaming = &firing->replaced[i];
        const Places *named =
            renaming->from ? map_get_text(&explainer->by_name, renaming->from) : NULL;
        MatchSite *place = named ? map_get(&named->by_rule, tracked) : NULL;
        if (place && renaming->to && value_is_visible(renaming->to, place->root->graph))
            place->fired = true;
    }
}

static void on_firing(void *data, const Firing *firing) {
    Explainer *explainer = data;
    for (size_t i = 0; i < explainer->subject_count; i++)
        if (explainer->subjects[i].explanation->rule == firing->rule)
            note_own_firing(explainer, &explainer->subjects[i], firing);
    for (size_t i = 0; i < firing->replaced_count && !explainer->is_brief; i++)
        if (firing->replaced[i].to)
            ARENA_PUSH(explainer->arena, &explainer->changed, (Value *)firing->replaced[i].to);
}

/* The cause for a place where the rule would have fired, but for the other rule. */
static Cause preempted(Explainer *explainer, const Decl *rule, const MatchSite *place, Edit edit) {
    Text *text = &explainer->text;
    const Decl *other = edit.rule;
    bool was_blocked = place->blocker.rule && place->blocker.time == edit.time;
    Cause cause = {.progress = place->best.progress, .span = other->name_span};
    cause.kind = cause.detail = cause.flag = take_text(explainer);
    text_printf(text, "it matched, but '%s' %s first", other->name,
                was_blocked ? "changed the nodes" : "replaced the nodes");
    cause.headline = take_text(explainer);
    if (was_blocked) {
        text_add(text, "after that, at ");
        span_print(text, place->cause_after.span);
        text_printf(text, ", %s%s%s", place->cause_after.headline,
                    *place->cause_after.detail ? ": " : "", place->cause_after.detail);
        cause.detail = take_text(explainer);
    }
    if (other->rule.phase < rule->rule.phase)
        text_printf(
            text, "match that rule's result, or run before it with `in %s`",
            phase_names[other->rule.phase > PHASE_SIMPLIFY ? other->rule.phase : PHASE_PREPARE]);
    else
        text_printf(text, "give '%s' a `priority` above %lld", rule->name,
                    (long long)other->rule.priority);
    cause.help = take_text(explainer);
    text_printf(text, "--disable %s", other->name);
    cause.flag = take_text(explainer);
    return cause;
}

static Cause too_late(Explainer *explainer, const Decl *rule, const MatchSite *place) {
    Cause cause = {.progress = place->best.progress, .span = rule->name_span};
    cause.kind = cause.detail = cause.flag = take_text(explainer);
    text_printf(&explainer->text, "it matches only once its phase, %s, is over",
                phase_names[rule->rule.phase]);
    cause.headline = take_text(explainer);
    cause.help = recorder_keep(explainer->recorder, "move it to a later phase, with `in`");
    return cause;
}

static void conclude_place(Explainer *explainer, Explanation *explanation, const MatchSite *place) {
    const Decl *rule = explanation->rule;
    const Edit *removal = first_removal(explainer, place);
    Edit edit = removal && (!place->blocker.rule || removal->time < place->blocker.time)
                    ? *removal
                    : place->blocker;
    Cause cause = place->best;
    /* That a node which is gone had the first operator is not worth telling. */
    bool is_trivial = cause.progress.clause == 0 && cause.progress.nodes <= 1;
    if (place->fired || !place->label || edit.rule == rule || (is_trivial && place->root->removed))
        return;
    if (is_match(&cause)) {
        cause = edit.rule && !place->is_late ? preempted(explainer, rule, place, edit)
                                             : too_late(explainer, rule, place);
    } else if (edit.rule) {
        text_printf(&explainer->text, "%s%sthen '%s' changed these nodes", cause.detail,
                    *cause.detail ? "; " : "", edit.rule->name);
        cause.detail = take_text(explainer);
    }
    ARENA_PUSH(explainer->arena, &explanation->misses, (NearMiss){place->label, cause});
}

static const char *describe_absence(Explainer *explainer, Ops *ops, const Decl *rule) {
    Text *text = &explainer->text;
    Map named = {0};
    text_add(text, "its pattern ends in ");
    for (size_t i = 0; i < rule->instances.count; i++) {
        const Code *code = explainer->rules->compiled[rule->index].instances[i];
        for (size_t j = 0; j < code->root_op_count; j++) {
            const Signature *signature = ops_signature(ops, code->root_ops[j]);
            if (map_get(&named, signature))
                continue;
            text_add(text, named.count ? " or " : "");
            operator_describe(text, signature->domain, signature->name);
            map_put(text->context, &named, signature, text);
        }
    }
    text_add(text, ", and the model has no such node");
    const char *absence = take_text(explainer);
    bool has_operator = named.count > 0;
    map_free(text->context, &named);
    return has_operator ? absence : NULL;
}

static void on_started(void *data, Run *run) {
    Explainer *explainer = data;
    explainer->recorder = recorder_new(explainer->arena, run_ops(run));
}

static void on_finished(void *data, Run *run) {
    Explainer *explainer = data;
    probe_everywhere(explainer, run, false);
    for (size_t i = 0; i < explainer->subject_count; i++) {
        const TrackedRule *tracked = &explainer->subjects[i];
        Explanation *explanation = tracked->explanation;
        for (size_t j = 0; j < tracked->places.count; j++)
            conclude_place(explainer, explanation, tracked->places.items[j]);
        if (!tracked->has_root && tracked->places.count == 0 &&
            explanation->rule->kind == DECL_RULE)
            explanation->absence = describe_absence(explainer, run_ops(run), explanation->rule);
    }
}

Explanation *explain_attach(RewriteOptions *options, const RuleSet *rules, Model *model,
                            const DeclList *subjects) {
    Arena *arena = &model->arena;
    Explanation *explanations = NEW_ARRAY(arena, Explanation, subjects->count);
    Explainer *explainer = NEW(arena, Explainer);
    *explainer = (Explainer){
        .arena = arena,
        .rules = rules,
        .subjects = NEW_ARRAY(arena, TrackedRule, subjects->count),
        .subject_count = subjects->count,
        .is_brief = subjects->count > MOST_THOROUGH_RULES &&
                    subjects->count * model->node_count > MOST_THOROUGH_PAIRS,
        .edit = NEW(arena, Edit),
        .text = {.context = model->context},
        .tracker = {explainer, on_round, on_edited, on_removing, on_started, on_finished},
    };
    for (size_t i = 0; i < subjects->count; i++) {
        explanations[i].rule = subjects->items[i];
        explanations[i].is_brief = explainer->is_brief;
        explainer->subjects[i].explanation = &explanations[i];
    }
    options->on_firing = on_firing;
    options->data = explainer;
    options->tracker = &explainer->tracker;
    return explanations;
}
