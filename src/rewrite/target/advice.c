/* What would help with a node that a target can't run. Where it can be, advice is tried first. */
#include "graph/describe.h"
#include "graph/edit.h"
#include "rewrite/passes/passes.h"
#include "rewrite/target/target.h"

#include <inttypes.h>

#define MAX_DIMS_SHOWN 6
#define MAX_DEAD_ENDS_SHOWN 3
#define SAFE_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

/* The node or input to advise on. Each adviser adds to `text`, and returns whether it did. */
typedef struct Case {
    Run *run;
    Node *node; /* NULL for an input. */
    Legality legality;
    Text text;
} Case;

static bool add_dim_flags(Case *c, const char *lead) {
    const ValueList *inputs = &c->run->model->graph->inputs;
    Map seen = {.arena = &c->run->scratch};
    for (size_t i = 0; i < inputs->count; i++) {
        const Type *type = inputs->items[i]->removed ? NULL : inputs->items[i]->declared;
        for (int axis = 0; type && axis < type->rank && seen.count < MAX_DIMS_SHOWN; axis++) {
            const char *name = dim_input_name(&c->run->scratch, type->dims[axis]);
            if (!name || map_get_text(&seen, name))
                continue;
            const char *quote = name[strspn(name, SAFE_IN_SHELL)] ? "'" : "";
            text_printf(&c->text, "%s --dim %s", seen.count ? "" : lead, quote);
            text_add_printable(&c->text, bytes_of(name));
            /* A name such as "past + new" stands for a size that follows from the others. */
            text_printf(&c->text, "=%s%s", strpbrk(name, "+*") ? "SIZE" : "1", quote);
            map_put_text(c->run->context, &seen, name, c);
        }
    }
    return seen.count > 0;
}

/* Whether the tensor would be legal with that element type, if each open size were a number. */
static bool is_legal_as(Run *run, const Value *tensor, DType dtype) {
    Value *fixed = staged_value(&run->scratch, tensor->graph);
    Dim *dims = NEW_ARRAY(&run->scratch, Dim, (size_t)tensor->type.rank);
    for (int i = 0; i < tensor->type.rank; i++)
        dims[i] = dim_is_number(tensor->type.dims[i]) ? tensor->type.dims[i] : dim_of(1);
    fixed->is_input = tensor->is_input;
    fixed->name = tensor->name;
    fixed->uses = tensor->uses;
    fixed->use_count = tensor->use_count;
    fixed->output_count = tensor->output_count;
    fixed->type = tensor->type;
    fixed->type.dims = dims;
    fixed->type.dtype = dtype;
    return !vm_judge_tensor(run->vm, fixed).flaw;
}

static bool advise_on_declaration(Case *c) {
    const Node *node = c->run->model->graph->first;
    while (node && (op_is_standard(node->op) || node->function || !node_first_output(node) ||
                    node_first_output(node)->type.has_rank))
        node = node->next;
    if (!node)
        return false;
    text_add(&c->text, "nothing says what ");
    operator_describe(&c->text, node->domain, node->op_type);
    text_add(&c->text,
             node->op == OP_NONE
                 ? " gives; declare it with `op`, and `returns` or `means`"
                 : " gives here; its `op` needs a `returns` or a `means` that covers this node");
    return true;
}

static void advise_on_input(Case *c) {
    static const DType others[] = {DTYPE_FLOAT16, DTYPE_INT32, DTYPE_FLOAT, DTYPE_UINT8,
                                   DTYPE_INT8};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (!is_legal_as(c->run, c->legality.tensor, others[i]) ||
            is_legal_as(c->run, c->legality.tensor, c->legality.tensor->type.dtype))
            continue;
        text_printf(&c->text,
                    "it would be legal as %s. A `lossy` rule can change an input's type, and "
                    "`rwc list fp16 lower` has params that do",
                    dtype_name(others[i]));
        return;
    }
    text_add(&c->text, "change the input with a `lossy` rule, or start later with --from");
}

static bool advise_on_tensor(Case *c) {
    const Value *tensor = c->legality.tensor;
    if (!tensor)
        return false;
    if (tensor->is_input && !tensor->type.has_rank && tensor->graph == c->run->model->graph) {
        text_add(&c->text, "give the input a shape, as in --shape NAME=1,3,224,224");
        return true;
    }
    if (!tensor->type.has_rank && advise_on_declaration(c))
        return true;
    if (tensor->type.has_rank && (dim_is_number(type_size(c->run->model->dims, &tensor->type)) ||
                                  !is_legal_as(c->run, tensor, tensor->type.dtype)))
        return false;
    if (add_dim_flags(c, "make the dynamic axes static, as in"))
        return true;
    text_add(&c->text, "rwc can't infer that size, which may depend on the data; "
                       "--from and --to cut such a part off the model");
    return true;
}

/* As in a decoder that merges its first step with the later ones. */
static bool advise_on_switch(Case *c) {
    const Value *condition = c->node->op == OP_If ? node_input(c->node, 0) : NULL;
    if (!condition || !condition->is_input || condition->graph != c->run->model->graph)
        return false;
    text_add(&c->text, "the input \"");
    text_add_printable(&c->text, bytes_of(condition->name));
    text_add(&c->text, "\" chooses its branch; a `lossy` rule that replaces that input by a "
                       "constant leaves only one");
    return true;
}

static bool advise_on_kept(Case *c) {
    text_add(&c->text, c->node->kept ? "--keep protects it from the rules" : "");
    return c->node->kept;
}

const char *known_remedy(Run *run, Node *node) {
    if (node->kept)
        return NULL;
    if (node_has_known_results(node) || node_is_foldable(node))
        return "constant folding removes it";
    if (call_can_be_inlined(node) || (node->graph->function && !run->model->was_rewritten))
        return "inlining removes it";
    const Decl *rule = lowering_probe_once(run, node);
    return rule ? arena_printf(&run->scratch, "the rule %s.%s can lower it", rule->file->pack->name,
                               rule->name)
                : NULL;
}

static bool advise_on_stuck(Case *c) {
    if (!node_is_stuck(c->run, c->node))
        return false;
    text_add(&c->text, "its tensors lead to an input or an output of the model that the target "
                       "does not take; change or cut off that one");
    return true;
}

static bool advise_on_initializer(Case *c) {
    for (size_t i = 0; i < c->node->input_count; i++) {
        const Value *input = node_input(c->node, i);
        if (input && input->is_input && prepare_would_freeze(input)) {
            text_add(&c->text, "it reads an initializer that callers may override; "
                               "--freeze-initializers makes that a constant");
            return true;
        }
    }
    return false;
}

static bool advise_on_rounding(Case *c) {
    bool allowed = c->run->options.allow_rounding;
    c->run->options.allow_rounding = true;
    const Decl *rule = allowed ? NULL : lowering_probe(c->run, c->node);
    c->run->options.allow_rounding = allowed;
    if (rule)
        text_printf(&c->text,
                    "%s.%s would lower it, but changes last bits that the model may magnify; "
                    "--allow-rounding accepts that",
                    rule->file->pack->name, rule->name);
    return rule != NULL;
}

static bool advise_on_params(Case *c) {
    const DeclList *params = &c->run->rules->program->params;
    for (size_t i = 0; i < params->count; i++) {
        const Decl *param = params->items[i];
        if (!expr_is_literal(param->body, TERM_BOOL))
            continue;
        Term before = vm_exchange_setting(c->run->vm, param, term_bool(true));
        const Decl *rule = lowering_probe(c->run, c->node);
        vm_exchange_setting(c->run->vm, param, before);
        if (rule) {
            text_printf(&c->text, "with --set %s=true, %s.%s would lower it", param->name,
                        rule->file->pack->name, rule->name);
            return true;
        }
    }
    return false;
}

/* The model's own opset may hide the node from rules, or lack what they would build. */
static bool advise_on_raising(Case *c) {
    Run *run = c->run;
    int64_t most = vm_target(run->vm)->opset ? vm_target(run->vm)->opset : OPSET_NEWEST;
    int64_t needed = 0;
    for (size_t i = 0; i < run->opset_misses.count; i++) {
        const OpsetMiss *miss = &run->opset_misses.items[i];
        if (miss->root->producer == c->node && (needed == 0 || miss->opset < needed))
            needed = miss->opset;
    }
    needed = needed > most ? 0 : needed;
    /* The target's own opset is no limit here, since the model is lowered to it afterwards. */
    if (op_is_standard(c->node->op) && !*c->node->domain && !ops_view(run->ops, c->node))
        needed = op_newest(c->node->op)->since;
    if (needed <= graph_opset(c->node->graph, ""))
        return false;
    text_printf(&c->text, "the model's opset is too old for the rules; try --opset %" PRId64,
                needed);
    return true;
}

static void add_needed_opset(Case *c) {
    int64_t opset = vm_target(c->run->vm)->opset;
    int64_t own = graph_opset(c->node->graph, "");
    if (own > OPSET_NEWEST) {
        text_printf(&c->text, "rwc knows no opset after %d, so it can't convert this model",
                    OPSET_NEWEST);
        return;
    }
    while (opset < own && !ops_spell_at(c->run->ops, &c->run->scratch, c->node, opset, NULL))
        opset++;
    text_printf(&c->text, "it needs opset %" PRId64 ", and no rule lowers this form", opset);
}

static void add_dead_ends(Case *c) {
    lowering_probe(c->run, c->node);
    const RouteSearch *search = &c->run->lowering->search;
    Map shown = {.arena = &c->run->scratch};
    for (size_t i = 0; i < search->dead_ends.count && shown.count < MAX_DEAD_ENDS_SHOWN; i++) {
        const DeadEnd *end = &search->dead_ends.items[i];
        if (names_equal(end->op_type, c->node->op_type) || map_get_text(&shown, end->op_type))
            continue;
        text_printf(&c->text, "%s%s.%s would need %s", shown.count ? "; " : "",
                    end->rule->file->pack->name, end->rule->name,
                    end->flaw == FLAW_OPERATOR ? "" : "another form of ");
        operator_describe(&c->text, end->domain, end->op_type);
        map_put_text(c->run->context, &shown, end->op_type, c);
    }
    if (shown.count == 0)
        text_add(&c->text, "write a rule `in lower` for it, or cut it off with --from and --to");
}

static void advise_on_node(Case *c) {
    static bool (*const tried_remedies[])(Case *) = {
        advise_on_switch,      advise_on_tensor,   advise_on_kept,   advise_on_stuck,
        advise_on_initializer, advise_on_rounding, advise_on_params, advise_on_raising};
    for (size_t i = 0; i < COUNT_OF(tried_remedies); i++)
        if (tried_remedies[i](c))
            return;
    if (c->legality.flaw == FLAW_OPSET)
        add_needed_opset(c);
    else
        add_dead_ends(c);
    add_dim_flags(c, ". More rules apply with fixed sizes, as in");
}

const char *advise(Run *run, Node *node, Legality legality) {
    Case c = {run, node, legality, {.context = run->context}};
    if (node) {
        /* A tensor's flaw stands in the way of every route, whatever else is wrong. */
        c.legality.tensor = vm_judge_tensors_of(run->vm, node).tensor;
        advise_on_node(&c);
    } else if (!advise_on_tensor(&c)) {
        advise_on_input(&c);
    }
    const char *advice = arena_strdup(&run->model->arena, text_string(&c.text));
    text_free(&c.text);
    return advice;
}
