/* Grouping near misses by their cause. */
#include "tools/explain/explain.h"

#include <stdlib.h>

typedef struct CauseGroup {
    const Decl *rule;
    Cause cause; /* The furthest, with the first help and flag that any has. */
    size_t order;
    rwc_cause result; /* Only its misses and their counts are filled in. */
    Map by_detail;
} CauseGroup;

typedef VECTOR(CauseGroup) GroupList;

static CauseGroup *group_for(Arena *arena, GroupList *groups, const Decl *rule,
                             const Cause *cause) {
    for (size_t i = 0; i < groups->count; i++) {
        const Cause *other = &groups->items[i].cause;
        if (groups->items[i].rule == rule && other->headline == cause->headline &&
            other->kind == cause->kind && other->is_unlike == cause->is_unlike &&
            other->span.source == cause->span.source && other->span.start == cause->span.start &&
            other->span.end == cause->span.end)
            return &groups->items[i];
    }
    CauseGroup group = {.rule = rule, .cause = *cause, .order = groups->count};
    ARENA_PUSH(arena, groups, group);
    return &groups->items[groups->count - 1];
}

static void add_misses(Arena *arena, GroupList *groups, const Explanation *explanation) {
    for (size_t i = 0; i < explanation->misses.count; i++) {
        const NearMiss *miss = &explanation->misses.items[i];
        CauseGroup *group = group_for(arena, groups, explanation->rule, &miss->cause);
        Cause *cause = &group->cause;
        group->result.place_count++;
        if (progress_compare(miss->cause.progress, cause->progress) > 0)
            cause->progress = miss->cause.progress;
        cause->help = *cause->help ? cause->help : miss->cause.help;
        cause->flag = *cause->flag ? cause->flag : miss->cause.flag;
        rwc_near_miss *alike = map_get(&group->by_detail, miss->cause.detail);
        if (!alike) {
            alike = NEW(arena, rwc_near_miss);
            alike->detail = result_string(arena, miss->cause.detail);
            map_put(arena->context, &group->by_detail, miss->cause.detail, alike);
            RESULT_ADD(arena, group->result.misses, group->result.miss_count, alike);
        }
        RESULT_ADD(arena, alike->places, alike->place_count, result_string(arena, miss->place));
    }
}

static int nearest_first(const void *a, const void *b) {
    const CauseGroup *left = a;
    const CauseGroup *right = b;
    int order = progress_compare(right->cause.progress, left->cause.progress);
    return order ? order : (left->order > right->order) - (left->order < right->order);
}

static void sort_groups(GroupList *groups) {
    if (groups->count > 0)
        qsort(groups->items, groups->count, sizeof(CauseGroup), nearest_first);
}

/* Most nodes of the pattern's last operator have nothing to do with it, and would bury those that
 * do. The groups must be sorted. */
static bool is_near(const GroupList *groups, size_t index) {
    const Cause *cause = &groups->items[index].cause;
    size_t nodes = cause->progress.nodes;
    return !cause->is_unlike || (nodes > 1 && 2 * nodes > groups->items[0].cause.progress.nodes);
}

static const rwc_cause *export_cause(Arena *arena, const GroupList *groups, size_t index) {
    const Cause *cause = &groups->items[index].cause;
    rwc_cause result = groups->items[index].result;
    const char *message = arena_printf(arena, "%s (%zu place%s)", cause->headline,
                                       result.place_count, plural(result.place_count));
    result.note =
        result_diagnostic(arena, &(Diagnostic){SEVERITY_NOTE, cause->span, message, NULL});
    result.help = *cause->help ? result_string(arena, cause->help) : NULL;
    result.flag = *cause->flag ? result_string(arena, cause->flag) : NULL;
    result.is_near = is_near(groups, index);
    return arena_copy(arena, &result, sizeof result);
}

const rwc_explanation *explanation_export(Arena *arena, const Explanation *explanation) {
    rwc_explanation result = {.rule = result_declaration(arena, explanation->rule),
                              .absence = result_string(arena, explanation->absence)};
    for (size_t i = 0; i < explanation->firings.count; i++)
        RESULT_ADD(arena, result.firings, result.firing_count,
                   result_string(arena, explanation->firings.items[i]));
    GroupList groups = {0};
    add_misses(arena, &groups, explanation);
    sort_groups(&groups);
    for (size_t i = 0; i < groups.count; i++)
        RESULT_ADD(arena, result.causes, result.cause_count, export_cause(arena, &groups, i));
    return arena_copy(arena, &result, sizeof result);
}

static void add_group_note(Findings *findings, const CauseGroup *group) {
    cause_add_note(findings, arena_printf(findings->arena, "in '%s', ", group->rule->name),
                   &group->cause);
}

void cause_add_note(Findings *findings, const char *subject, const Cause *cause) {
    findings_add(findings, SEVERITY_NOTE, cause->span, *cause->help ? cause->help : NULL,
                 "%s%s%s%s", subject, cause->headline, *cause->detail ? ": " : "", cause->detail);
}

void explanations_add_notes(Findings *findings, const Explanation *explanations, size_t count,
                            size_t most) {
    Arena *arena = findings->arena;
    GroupList groups = {0};
    for (size_t i = 0; i < count; i++)
        if (explanations[i].firings.count == 0)
            add_misses(arena, &groups, &explanations[i]);
    sort_groups(&groups);
    size_t shown = 0;
    for (size_t i = 0; i < groups.count && shown < most; i++) {
        if (is_near(&groups, i)) {
            add_group_note(findings, &groups.items[i]);
            shown++;
        }
    }
    if (shown == 0 && groups.count > 0)
        add_group_note(findings, &groups.items[0]);
    if (count == 1 && explanations->absence)
        findings_add(findings, SEVERITY_NOTE, explanations->rule->name_span, NULL, "%s",
                     explanations->absence);
}
