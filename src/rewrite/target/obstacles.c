/* The end of a run under a target: lowering the opset, and listing what is still illegal. */
#include "graph/describe.h"
#include "onnx/onnx.h"
#include "rewrite/rounding/rounding.h"
#include "rewrite/target/target.h"

#include <inttypes.h>

#define MAX_NAMED 3

/* The nodes of one operator that are illegal for one cause, or the inputs that are. */
typedef struct Group {
    Node *first; /* NULL for inputs. */
    Legality legality;
    const char *detail; /* Why an opset can't spell it, or "". */
    const char *remedy; /* That of the first node. All have one, or none does. */
    bool is_bridge;
    Illegality found;
    Text names;
} Group;

typedef struct Audit {
    Run *run;
    Table table;
    VECTOR(Group *) groups;
} Audit;

static bool same_group(const void *item, const void *key) {
    const Group *a = item;
    const Group *b = key;
    return a->legality.flaw == b->legality.flaw && a->legality.clause == b->legality.clause &&
           a->legality.unsure == b->legality.unsure && a->is_bridge == b->is_bridge &&
           !a->remedy == !b->remedy && strcmp(a->detail, b->detail) == 0 &&
           (a->first && b->first ? nodes_have_same_operator(a->first, b->first)
                                 : a->first == b->first);
}

static Group *group_for(Audit *audit, Group key) {
    Run *run = audit->run;
    const char *op_type = key.first ? key.first->op_type : "";
    uint64_t hash = hash_bytes(op_type, strlen(op_type), key.legality.flaw);
    Group *group = table_find(&audit->table, hash, same_group, &key);
    if (!group) {
        group = arena_copy(&run->scratch, &key, sizeof key);
        group->detail = arena_strdup(&run->scratch, key.detail);
        group->names.context = run->context;
        table_add(run->context, &audit->table, hash, group);
        ARENA_PUSH(&run->scratch, &audit->groups, group);
    }
    return group;
}

/* Returns whether the member is among the few that the message names. */
static bool add_member(Run *run, Group *group, const char *name) {
    if (group->found.count++ >= MAX_NAMED)
        return false;
    ARENA_PUSH(&run->model->arena, &group->found.names, name ? name : "");
    text_add(&group->names, group->names.size ? ", " : "");
    return true;
}

static void audit_input(Audit *audit, Value *input) {
    Legality legality = vm_judge_tensor(audit->run->vm, input->removed ? NULL : input);
    Group *group = legality.flaw ? group_for(audit, (Group){NULL, legality, .detail = ""}) : NULL;
    if (group && add_member(audit->run, group, input->name))
        text_add_quoted(&group->names, bytes_of(input->name ? input->name : ""));
}

static void audit_node(Audit *audit, Node *node) {
    Run *run = audit->run;
    Legality legality = vm_judge_node(run->vm, node);
    if (!legality.flaw)
        return;
    Text detail = {.context = run->context};
    if (legality.flaw == FLAW_OPSET)
        ops_spell_at(run->ops, &run->scratch, node, vm_target(run->vm)->opset, &detail);
    bool is_bridge = node->is_rewritten && node_is_bridge(run, node) && !node_is_stuck(run, node);
    Group *group = group_for(audit, (Group){node, legality, text_string(&detail),
                                            known_remedy(run, node), .is_bridge = is_bridge});
    const Value *output = node_first_output(node);
    const char *name = *node->name || !output ? node->name : output->name;
    if (add_member(run, group, name)) {
        text_add(&group->names, *node->name ? "" : "the one that gives ");
        text_add_quoted(&group->names, bytes_of(name ? name : ""));
        graph_describe_place(&group->names, node->graph);
    }
    text_free(&detail);
}

static void add_types(Text *text, const Node *node) {
    operator_describe(text, node->domain, node->op_type);
    for (size_t i = 0; i < node->input_count && i < MAX_CHECKED_INPUTS; i++) {
        const Value *input = node_input(node, i);
        text_add(text, i ? ", " : "(");
        text_add(text, !input ? "none" : input->constant ? "const " : "");
        if (input)
            type_print(text, &input->type);
    }
    text_add(text, node->input_count > MAX_CHECKED_INPUTS ? ", ...)"
                   : node->input_count                    ? ")"
                                                          : "");
}

static void add_cause(Text *text, const Run *run, const Group *group) {
    Legality legality = group->legality;
    if (legality.flaw == FLAW_OPERATOR) {
        text_add(text, "no clause accepts the operator");
    } else if (legality.flaw == FLAW_OPSET) {
        text_printf(text, "at opset %" PRId64 ", %s", vm_target(run->vm)->opset, group->detail);
    } else if (legality.flaw == FLAW_TENSOR || !group->first) {
        text_add(text, "the tensor ");
        text_add_quoted(text, bytes_of(legality.tensor->name ? legality.tensor->name : ""));
        text_add(text, ", of type ");
        type_print(text, &legality.tensor->type);
        text_add(text,
                 legality.unsure ? ", is not known to meet this clause" : ", breaks this clause");
    } else {
        bool rejects = legality.flaw == FLAW_REJECTED;
        text_printf(text, "this clause %s ",
                    rejects ? (legality.unsure ? "may reject" : "rejects")
                            : (legality.unsure ? "is not known to accept" : "does not accept"));
        add_types(text, group->first);
    }
    if (legality.clause && legality.clause->target.because) {
        text_add(text, ", because ");
        text_add_printable(text, bytes_of(legality.clause->target.because));
    }
}

static const char *describe(const Run *run, const Group *group) {
    size_t count = group->found.count;
    Text text = {.context = run->context};
    text_printf(&text, "%zu ", count);
    if (group->first)
        operator_describe(&text, group->first->domain, group->first->op_type);
    text_printf(&text, "%s%s (%s%s): ", group->first ? " node" : "graph input", plural(count),
                group->names.data, count > MAX_NAMED ? ", ..." : "");
    add_cause(&text, run, group);
    const char *message = arena_strdup(&run->model->arena, text_string(&text));
    text_free(&text);
    return message;
}

static Span place_of(const Target *target, Legality legality) {
    if (legality.clause)
        return legality.clause->span;
    if (!target->decl)
        return (Span){0};
    return legality.flaw == FLAW_OPSET && target->decl->body ? target->decl->body->span
                                                             : target->decl->name_span;
}

static Illegality conclude(Run *run, Group *group) {
    Illegality found = group->found;
    found.domain = group->first ? group->first->domain : "";
    found.op_type = group->first ? group->first->op_type : "";
    found.flaw = group->legality.flaw;
    found.span = place_of(vm_target(run->vm), group->legality);
    found.message = describe(run, group);
    found.help = group->is_bridge
                     ? "rwc added this conversion, and it goes once the nodes beside it are legal"
                 : group->remedy ? arena_strdup(&run->model->arena, group->remedy)
                                 : advise(run, group->first, group->legality);
    text_free(&group->names);
    return found;
}

IllegalityList run_audit(Run *run) {
    ArenaMark mark = arena_mark(&run->scratch);
    Audit audit = {.run = run};
    GraphList graphs = {0};
    IllegalityList list = {0};
    bridges_find_stuck(run);
    model_list_graphs(run->model, &graphs);
    for (size_t i = 0; i < graphs.count; i++) {
        const Graph *graph = graphs.items[i];
        for (size_t j = 0; j < graph->inputs.count && (graph->owner || !graph->function); j++)
            audit_input(&audit, graph->inputs.items[j]);
        FOR_EACH_NODE (node, graph)
            audit_node(&audit, node);
    }
    for (int bridges = 0; bridges < 2; bridges++)
        for (size_t i = 0; i < audit.groups.count; i++)
            if (audit.groups.items[i]->is_bridge == bridges)
                ARENA_PUSH(&run->model->arena, &list, conclude(run, audit.groups.items[i]));
    VECTOR_FREE(run->context, &graphs);
    table_free(run->context, &audit.table);
    rounding_free(run); /* Trying rules may have started that analysis. */
    arena_rewind(&run->scratch, mark);
    return list;
}

void run_downgrade(Run *run) {
    int64_t opset = vm_target(run->vm)->opset;
    int64_t before = imports_version(&run->model->imports, "");
    if (opset == 0 || !ops_downgrade(run->ops, opset, &run->maybe_dead))
        return;
    run->changed |= before > opset || run->maybe_dead.count > 0;
    run_end_edit(run);
    onnx_limit_ir_version(run->model, opset);
}
