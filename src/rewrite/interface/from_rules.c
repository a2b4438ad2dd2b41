/* `input` and `output` in a rule: what the names allow, and the edits. */
#include "rewrite/interface/from_rules.h"

#include "graph/edit.h"
#include "onnx/onnx.h"
#include "rewrite/interface/boundary.h"

void plan_note_end(RewritePlan *plan, Value *staged) {
    if (staged->initial || !(staged->is_input || staged->pinned))
        return;
    for (size_t i = 0; i < plan->ends.count; i++)
        if (plan->ends.items[i] == staged)
            return;
    ARENA_PUSH(&plan->run->scratch, &plan->ends, staged);
}

/* The input or output of that name, or NULL. */
static Value *find_end(const Graph *graph, const char *name) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->removed && names_equal(graph->inputs.items[i]->name, name))
            return graph->inputs.items[i];
    for (size_t i = 0; i < graph->results->input_count; i++)
        if (names_equal(node_input(graph->results, i)->name, name))
            return node_input(graph->results, i);
    return NULL;
}

static const Value *replacement_of(const RewritePlan *plan, const Value *value) {
    for (size_t i = 0; i < plan->changes.count; i++)
        if (plan->changes.items[i].from == value)
            return plan->changes.items[i].to;
    return NULL;
}

/* Whether the rewrite leaves an input unread, so that its name is free. */
static bool is_given_up(const RewritePlan *plan, const Value *input) {
    for (size_t i = 0; i < plan->reads.count; i++)
        if (plan->reads.items[i] == input)
            return false;
    return input->is_input && !value_is_named(input) && replacement_of(plan, input);
}

/* Axes that are not numbers may have any names. */
static bool is_same_input(const Value *input, const Type *type) {
    const Type *own = input->staged ? &input->type : input->declared;
    if (!input->is_input || !own || own->kind != TYPE_TENSOR || own->dtype != type->dtype ||
        !own->has_rank || own->rank != type->rank)
        return false;
    for (int i = 0; i < type->rank; i++)
        if ((dim_is_number(own->dims[i]) || dim_is_number(type->dims[i])) &&
            !dim_same(own->dims[i], type->dims[i]))
            return false;
    return true;
}

/* What has the name of one of the plan's ends: an earlier one, or a value that must keep it. */
static const Value *find_holder(RewritePlan *plan, size_t index) {
    const char *name = plan->ends.items[index]->name;
    for (size_t i = 0; i < index; i++)
        if (names_equal(plan->ends.items[i]->name, name))
            return plan->ends.items[i];
    for (size_t i = 0; i < plan->parameters.count; i++)
        if (names_equal(plan->parameters.items[i]->name, name))
            return plan->parameters.items[i];
    const Value *holder = find_end(plan->run->model->graph, name);
    return holder ? holder : run_name_holder(plan->run, name);
}

static bool allows_input(RewritePlan *plan, const Value *input, const Value *holder) {
    if (plan->graph->function)
        return plan_decline(plan, "a function can't read a new input");
    for (size_t i = 0; plan->graph->owner && i < plan->changes.count; i++)
        if (plan->changes.items[i].from->is_input)
            return plan_decline(plan, "a subgraph's own input can't give way to a new input");
    if (!holder || is_given_up(plan, holder) ||
        (is_same_input(holder, &input->type) && !replacement_of(plan, holder)))
        return true;
    return plan_decline(plan, "the name %s is taken by a value that is not an input of that type",
                        plan_name(plan, input->name));
}

static bool is_cast_of(const Value *value, const Value *operand) {
    return value->producer && value->producer->op == OP_Cast &&
           node_input(value->producer, 0) == operand;
}

/* Whether a new output is an old one in another element type, so the declared shape still holds. */
static bool only_recasts(const Value *output, const Value *old) {
    const Value *operand = node_input(output->producer, 0);
    return old && old->source && !old->retyped && old->declared &&
           old->declared->dtype != DTYPE_UNKNOWN && output->type.dtype != DTYPE_UNKNOWN &&
           (is_cast_of(operand, old) || is_cast_of(old, operand));
}

static bool allows_output(RewritePlan *plan, const Value *output, const Value *holder) {
    const Value *operand = node_input(output->producer, 0);
    const Value *successor = replacement_of(plan, holder);
    if (plan->graph != plan->run->model->graph)
        return plan_decline(plan, "a value in a subgraph or a function can't be an output");
    if (plan->match->each)
        return plan_decline(plan, "`each` would give several outputs one name");
    if (!boundary_type_is_complete(&output->type) && !only_recasts(output, holder))
        return plan_decline(plan, "the element type or the rank of the output %s is unknown",
                            plan_name(plan, output->name));
    if (!holder || (holder->output_count > 0 && !holder->is_input && successor &&
                    !(holder == operand && successor == output)))
        return true;
    return plan_decline(plan, "the name %s is taken", plan_name(plan, output->name));
}

bool plan_allows_ends(RewritePlan *plan) {
    if (plan->ends.count > 0 && !plan->rule->rule.lossy)
        return plan_decline(plan, "only a `lossy` rule can add an input or an output");
    for (size_t i = 0; i < plan->ends.count; i++) {
        const Value *end = plan->ends.items[i];
        if (!(end->is_input ? allows_input : allows_output)(plan, end, find_holder(plan, i)))
            return false;
    }
    return true;
}

bool plan_adds_output(const RewritePlan *plan) {
    for (size_t i = 0; i < plan->ends.count; i++)
        if (!plan->ends.items[i]->is_input)
            return true;
    return false;
}

bool plan_only_exposes(const RewritePlan *plan) {
    for (size_t i = 0; i < plan->changes.count; i++) {
        const Value *to = plan->changes.items[i].to;
        if (!to->staged || !to->pinned ||
            node_input(to->producer, 0) != plan->changes.items[i].from)
            return false;
    }
    return true;
}

bool only_names_output(const Node *staged) {
    const Value *operand = node_input(staged, 0);
    return staged->op == OP_Identity && staged->outputs[0]->pinned && !operand->is_input &&
           !value_is_named(operand);
}

/* Inference may know an axis by another's name, or as a number. The input that had the name before
 * says what callers know it as. */
static const Type *declare_input(Model *model, const Value *input, const Type *type,
                                 const Value *namesake) {
    Type named = *type;
    const Type *old = namesake ? namesake->declared : NULL;
    if (old && old->rank == type->rank && type_same_shape(&namesake->type, type))
        named.dims = old->dims;
    return boundary_type(model, &named, input);
}

/* An axis that the rule took from another input keeps its symbol, so that shapes still agree. */
static Value *add_input(RewritePlan *plan, const Value *staged, const Value *namesake) {
    Model *model = plan->run->model;
    Value *input = graph_add_input(model->graph, arena_strdup(&model->arena, staged->name));
    input->declared = declare_input(model, input, &staged->type, namesake);
    Dim *dims =
        arena_copy(&model->arena, staged->type.dims, (size_t)staged->type.rank * sizeof *dims);
    for (int i = 0; i < staged->type.rank; i++) {
        const Symbol *symbol = dim_symbol(dims[i]);
        if (!dim_is_from_inputs(dims[i]) || (symbol && !symbol->origin))
            dims[i] = model->same_dims
                          ? input->declared->dims[i]
                          : dim_of_axis(model->dims, input->declared->dims[i], input, i);
    }
    input->type = staged->type;
    input->type.dims = dims;
    if (plan->rule->rule.once)
        once_mark(plan->run, input, plan->rule);
    map_put_text(model->context, &plan->run->interface, input->name, input);
    return input;
}

InputsBefore plan_add_inputs(RewritePlan *plan, Builder *builder) {
    Run *run = plan->run;
    const Graph *graph = run->model->graph;
    InputsBefore before = {0};
    for (size_t i = 0; plan->ends.count > 0 && i < graph->inputs.count; i++)
        if (graph->inputs.items[i]->uses)
            ARENA_PUSH(&run->scratch, &before.were_read, graph->inputs.items[i]);
    for (size_t i = 0; plan->ends.count > 0 && i < plan->changes.count; i++) {
        const Replacement *change = &plan->changes.items[i];
        run->model->has_retyped_input |=
            change->from->is_input && (change->from->type.dtype != change->to->type.dtype ||
                                       !type_same_shape(&change->from->type, &change->to->type));
    }
    Map added = {.arena = &run->scratch};
    for (size_t i = 0; i < plan->ends.count; i++) {
        Value *staged = plan->ends.items[i];
        run->model->has_new_interface = true;
        if (!staged->is_input)
            continue;
        Value *input = map_get_text(&added, staged->name);
        input = input ? input : find_end(graph, staged->name);
        if (!input || is_given_up(plan, input)) {
            input = add_input(plan, staged, input);
            ARENA_PUSH(&run->scratch, &before.added, input);
        }
        map_put_text(run->context, &added, staged->name, input);
        map_put(run->context, &builder->values, staged, input);
    }
    return before;
}

/* The old output's other users get whatever the rule replaces it with. */
static void take_place(Run *run, Value *output, Value *old) {
    Node *results = run->model->graph->results;
    value_take_name(output, old);
    for (size_t i = 0; i < results->input_count; i++)
        if (node_input(results, i) == old)
            run_redirect(run, &results->inputs[i], output);
}

void plan_add_outputs(RewritePlan *plan, Builder *builder) {
    Model *model = plan->run->model;
    for (size_t i = 0; i < plan->ends.count; i++) {
        Value *staged = plan->ends.items[i];
        if (staged->is_input)
            continue;
        Value *output = builder_value(builder, staged);
        Value *old = find_end(model->graph, staged->name);
        bool keeps_shape = only_recasts(staged, old);
        if (old)
            take_place(plan->run, output, old);
        else
            boundary_add_output(model, output);
        output->name = arena_strdup(&model->arena, staged->name);
        if (keeps_shape) {
            onnx_redeclare(output, staged->type.dtype);
        } else {
            output->declared = boundary_type(model, &staged->type, NULL);
            output->source = NULL;
        }
        output->retyped = false;
        map_put_text(model->context, &plan->run->interface, output->name, output);
    }
}

static void remove_identity(RewritePlan *plan, Node *identity, NodeList *built) {
    Value *output = node_output(identity, 0);
    Value *operand = node_input(identity, 0);
    /* Its type may be pending, and a stored one is all that is known of an undeclared operator. */
    operand->retyped = !output->source && (!operand->producer || operand->producer->op != OP_NONE);
    run_replace(plan->run, output, operand);
    size_t count = 0;
    for (size_t i = 0; i < built->count; i++)
        if (built->items[i] != identity)
            built->items[count++] = built->items[i];
    built->count = count;
}

void plan_settle_outputs(RewritePlan *plan, Builder *builder, NodeList *built) {
    for (size_t i = plan->ends.count; i-- > 0;) {
        Value *output = builder_value(builder, plan->ends.items[i]);
        Node *identity = output->producer;
        if (identity && !run_needs_identity(output, node_input(identity, 0)))
            remove_identity(plan, identity, built);
    }
}

static size_t position_of(const ValueList *values, const Value *value) {
    size_t position = 0;
    while (values->items[position] != value)
        position++;
    return position;
}

/* A new input takes the place of one that goes, for callers that feed them in order. The driver may
 * be going through the list, so the gaps stay until the run ends. */
void plan_drop_inputs(RewritePlan *plan, const InputsBefore *before) {
    ValueList *inputs = &plan->run->model->graph->inputs;
    size_t next = 0;
    for (size_t i = 0; i < before->were_read.count; i++) {
        Value *old = before->were_read.items[i];
        if (value_is_used(old))
            continue;
        value_remove(old);
        if (next == before->added.count)
            continue;
        Value *successor = before->added.items[next++];
        size_t place = position_of(inputs, old);
        inputs->items[position_of(inputs, successor)] = old;
        inputs->items[place] = successor;
    }
}
