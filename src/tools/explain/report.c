/* Grouping near misses by their cause, and printing them. */
#include "tools/explain/explain.h"

#include <stdlib.h>
#include <string.h>

#define MOST_FIRINGS 5
#define MOST_GROUPS 5
#define MOST_DETAILS 3
#define MOST_PLACES 2
#define LINE_WIDTH 100

/* Places that have one detail. */
typedef struct Line {
    const char *detail;
    VECTOR(const char *) places;
} Line;

typedef struct CauseGroup {
    const Decl *rule;
    Cause cause; /* The furthest, with the first help and flag that any has. */
    size_t order;
    size_t count;
    VECTOR(Line *) lines;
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
        group->count++;
        if (progress_compare(miss->cause.progress, cause->progress) > 0)
            cause->progress = miss->cause.progress;
        cause->help = *cause->help ? cause->help : miss->cause.help;
        cause->flag = *cause->flag ? cause->flag : miss->cause.flag;
        Line *line = map_get(&group->by_detail, miss->cause.detail);
        if (!line) {
            line = NEW(arena, Line);
            line->detail = miss->cause.detail;
            map_put(arena->context, &group->by_detail, line->detail, line);
            ARENA_PUSH(arena, &group->lines, line);
        }
        ARENA_PUSH(arena, &line->places, miss->place);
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

static size_t at_most(size_t count, size_t limit, bool all) {
    return all || count < limit ? count : limit;
}

static void print_line(Text *text, const Line *line, bool all) {
    size_t start = text->size;
    bool is_long = strlen(line->places.items[0]) > LINE_WIDTH / (MOST_PLACES + 1);
    size_t shown = at_most(line->places.count, is_long ? 1 : MOST_PLACES, all);
    for (size_t i = 0; i < shown; i++)
        text_printf(text, "%s%s", i ? ", " : "  at ", line->places.items[i]);
    if (shown < line->places.count)
        text_printf(text, " and %zu more", line->places.count - shown);
    bool fits = text->size - start + strlen(": ") + strlen(line->detail) <= LINE_WIDTH;
    if (*line->detail)
        text_printf(text, "%s%s", fits ? ": " : ":\n    ", line->detail);
    text_add(text, "\n");
}

static void print_group(Text *text, Arena *arena, const CauseGroup *group, bool all, bool colour) {
    const Cause *cause = &group->cause;
    const char *message = arena_printf(arena, "%s (%zu place%s)", cause->headline, group->count,
                                       group->count == 1 ? "" : "s");
    text_add(text, "\n");
    diagnostic_print(text, &(Diagnostic){SEVERITY_NOTE, cause->span, message, NULL}, colour);
    size_t rest = group->count;
    for (size_t i = 0; i < at_most(group->lines.count, MOST_DETAILS, all); i++) {
        print_line(text, group->lines.items[i], all);
        rest -= group->lines.items[i]->places.count;
    }
    if (rest > 0)
        text_printf(text, "  and at %zu more\n", rest);
    if (*cause->help && *cause->flag)
        text_printf(text, "  help: %s; or try `%s`\n", cause->help, cause->flag);
    else if (*cause->help)
        text_printf(text, "  help: %s\n", cause->help);
    else if (*cause->flag)
        text_printf(text, "  help: try `%s`\n", cause->flag);
}

static void print_firings(Text *text, const Explanation *explanation, bool all) {
    size_t count = explanation->firings.count;
    text_printf(text, "'%s' ", explanation->rule->name);
    if (count == 0)
        text_add(text, "never fires");
    else
        text_printf(text, count == 1 ? "fires %zu time" : "fires %zu times", count);
    if (explanation->absence)
        text_printf(text, ": %s", explanation->absence);
    text_add(text, "\n");
    size_t shown = at_most(count, MOST_FIRINGS, all);
    for (size_t i = 0; i < shown; i++)
        text_printf(text, "  fires on %s\n", explanation->firings.items[i]);
    if (shown < count)
        text_printf(text, "  and %zu more\n", count - shown);
}

/* Most nodes of the pattern's last operator have nothing to do with it, and bury those that do.
 * Moves the others to the front, and returns how many of them to show. */
static size_t choose_groups(GroupList *groups, bool has_fired, size_t most) {
    size_t count = 0;
    size_t nearest = groups->count ? groups->items[0].cause.progress.nodes : 0;
    for (size_t i = 0; i < groups->count && count < most; i++) {
        CauseGroup group = groups->items[i];
        size_t nodes = group.cause.progress.nodes;
        if (group.cause.is_unlike && (nodes <= 1 || 2 * nodes <= nearest))
            continue;
        groups->items[i] = groups->items[count];
        groups->items[count++] = group;
    }
    return count == 0 && !has_fired && groups->count > 0 ? 1 : count;
}

void explanation_print(Text *text, const Explanation *explanation, bool all, bool colour) {
    Arena arena = {.context = text->context};
    GroupList groups = {0};
    print_firings(text, explanation, all);
    add_misses(&arena, &groups, explanation);
    sort_groups(&groups);
    size_t shown =
        all ? groups.count : choose_groups(&groups, explanation->firings.count > 0, MOST_GROUPS);
    for (size_t i = 0; i < shown; i++)
        print_group(text, &arena, &groups.items[i], all, colour);
    size_t hidden = 0;
    for (size_t i = shown; i < groups.count; i++)
        hidden += groups.items[i].count;
    if (hidden > 0)
        text_printf(text, "\n--all also shows %zu place%s that came less near\n", hidden,
                    hidden == 1 ? "" : "s");
    arena_free(&arena);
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
    size_t shown = choose_groups(&groups, false, most);
    for (size_t i = 0; i < shown; i++)
        cause_add_note(findings, arena_printf(arena, "in '%s', ", groups.items[i].rule->name),
                       &groups.items[i].cause);
    if (count == 1 && explanations->absence)
        findings_add(findings, SEVERITY_NOTE, explanations->rule->name_span, NULL, "%s",
                     explanations->absence);
}
