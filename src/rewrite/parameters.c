/* `parameter`: initializers that callers may override, one for each name. */
#include "graph/edit.h"
#include "rewrite/plan.h"

/* From this version on, an initializer that is also an input may be overridden. */
#define IR_WITH_PARAMETERS 4

Value *run_name_holder(Run *run, const char *name) {
    if (run->interface.count == 0) {
        ValueList values = {0};
        graph_list_values(run->model->graph, &values);
        for (size_t i = 0; i < values.count; i++)
            if (values.items[i]->name &&
                (values.items[i]->is_input || value_is_named(values.items[i])))
                map_put_text(run->context, &run->interface, values.items[i]->name, values.items[i]);
        VECTOR_FREE(run->context, &values);
    }
    Value *holder = map_get_text(&run->interface, name);
    return holder && holder->is_input && holder->removed ? NULL : holder;
}

bool plan_allows_parameter(RewritePlan *plan, const Value *staged) {
    if (plan->graph->function)
        return plan_decline(plan, "a function can't read a parameter");
    const Value *holder = run_name_holder(plan->run, staged->name);
    for (size_t i = 0; !holder && i < plan->parameters.count; i++)
        if (bytes_is(bytes_of(staged->name), plan->parameters.items[i]->name))
            holder = plan->parameters.items[i];
    holder = holder ? holder : staged;
    if (!holder->is_input || !holder->initial ||
        !tensor_same_type(holder->initial, staged->initial))
        return plan_decline(plan,
                            "the name %s is taken by a value that is not a parameter of that type",
                            plan_name(plan, staged->name));
    return true;
}

Value *plan_add_parameter(RewritePlan *plan, const Value *staged) {
    Run *run = plan->run;
    Model *model = run->model;
    Value *value = run_name_holder(run, staged->name);
    if (value)
        return value;
    value = graph_add_input(model->graph, arena_strdup(&model->arena, staged->name));
    value->initial = tensor_retain(staged->initial);
    value->type = type_copy(&model->arena, staged->type);
    value->declared = arena_copy(&model->arena, &value->type, sizeof value->type);
    ARENA_PUSH(&model->arena, &model->graph->initializers, value);
    map_put_text(run->context, &run->interface, value->name, value);
    if (model->ir_version < IR_WITH_PARAMETERS)
        model->ir_version = IR_WITH_PARAMETERS;
    return value;
}
