/* What rwc_apply does about a target, and about an opset below the model's. */
#include "api/target.h"

#include "api/select.h"

#include <inttypes.h>

int64_t target_lower_opset(const Model *model, const rwc_options *options) {
    int64_t opset = (int64_t)options->opset;
    return opset > 0 && opset < imports_version(&model->imports, "") ? opset : 0;
}

const rwc_rules *target_add_lowerings(Arena *arena, const rwc_rules *rules) {
    rwc_rules *extended = NEW(arena, rwc_rules);
    for (size_t i = 0; i < rules->stages.count; i++)
        ARENA_PUSH(arena, &extended->stages, rules->stages.items[i]);
    ARENA_PUSH(arena, &extended->stages, rules_load_lowerings(arena->context));
    return extended;
}

const DeclList *target_rules_before(Arena *arena, const DeclList *rules) {
    DeclList *chosen = NEW(arena, DeclList);
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i]->rule.phase != PHASE_FINISH)
            ARENA_PUSH(arena, chosen, rules->items[i]);
    return chosen;
}

const DeclList *target_rules_after(Arena *arena, const DeclList *rules) {
    DeclList *chosen = NEW(arena, DeclList);
    for (size_t i = 0; i < rules->count; i++) {
        const RuleHead *head = &rules->items[i]->rule;
        if (head->phase == PHASE_FINISH || (head->phase != PHASE_PREPARE && !head->once))
            ARENA_PUSH(arena, chosen, rules->items[i]);
    }
    return chosen;
}

void target_require_legal(Context *context, const rwc_report *report, const Target *target) {
    if (report->illegal.count == 0)
        return;
    Text text = {.context = context};
    if (target->decl)
        text_printf(&text, "the target '%s' can't run the model", target->decl->name);
    else
        text_printf(&text, "the model can't be lowered to opset %" PRId64, target->opset);
    text_add(&text, "; --partial keeps the result all the same\n");
    for (size_t i = 0; i < report->illegal.count; i++)
        text_add(&text, report->illegal.items[i].diagnostic->text);
    context_fail(context, STATUS_RULES, "%.*s", (int)text.size - 1, text.data);
}
