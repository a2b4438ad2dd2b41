/* The steps of `rwc diff`, and its report. */
#include "tools/diff/diff.h"

#include "tools/results.h"

#define REMARK_COLUMN 64

static const char signs[] = "-+";

static void add_properties(Text *text, const rwc_diff_result *result) {
    for (size_t i = 0; i < result->property_count; i++) {
        const rwc_property_change *property = result->properties[i];
        const char *values[] = {property->before, property->after};
        for (int side = BEFORE; side <= AFTER; side++) {
            if (!values[side])
                continue;
            text_printf(text, "%c %s: %s", signs[side], property->subject, values[side]);
            if (property->count > 1 && (side == AFTER || !property->after))
                text_printf(text, "  # and %zu more like it", property->count - 1);
            text_add(text, "\n");
        }
    }
}

static void add_line(Text *text, char sign, const ChangeLine *line) {
    size_t start = text->size;
    text_printf(text, "%c %-8s%s", sign, line->keyword, line->text);
    size_t width = text->size - start;
    if (*line->remark)
        text_printf(text, "%*s# %s", width + 2 < REMARK_COLUMN ? REMARK_COLUMN - (int)width : 2, "",
                    line->remark);
    text_add(text, "\n");
}

/* The inputs that both sides read come first. */
static void add_change(Text *text, const ChangeWords *words) {
    text_printf(text, "@@ %s\n", words->title);
    for (size_t i = 0; i < words->lines[BEFORE].count; i++)
        if (words->lines[BEFORE].items[i].is_in_both)
            add_line(text, ' ', &words->lines[BEFORE].items[i]);
    for (int side = BEFORE; side <= AFTER; side++)
        for (size_t i = 0; i < words->lines[side].count; i++)
            if (!words->lines[side].items[i].is_in_both)
                add_line(text, signs[side], &words->lines[side].items[i]);
    for (size_t i = 0; i < words->notes.count; i++)
        text_printf(text, "  # %s\n", words->notes.items[i]);
}

static const char *export_clauses(Arena *arena, Text *text, const ChangeWords *words, int side) {
    for (size_t i = 0; i < words->lines[side].count; i++) {
        const ChangeLine *line = &words->lines[side].items[i];
        if (!line->value)
            text_printf(text, "%-8s%s\n", line->keyword, line->text);
    }
    return result_text(arena, text);
}

static const rwc_change_place *export_place(Arena *arena, const DiffSite *site) {
    rwc_change_place *place = NEW(arena, rwc_change_place);
    place->value = result_string(arena, site_value(site) ? site_value(site)->name : "");
    for (size_t i = 0; i < site->nodes[BEFORE].count; i++)
        RESULT_ADD(arena, place->removed, place->removed_count,
                   result_node(arena, site->nodes[BEFORE].items[i]->node));
    for (size_t i = 0; i < site->nodes[AFTER].count; i++)
        RESULT_ADD(arena, place->added, place->added_count,
                   result_node(arena, site->nodes[AFTER].items[i]->node));
    return place;
}

static const rwc_change *export_change(Arena *arena, const SiteGroup *group,
                                       const ChangeWords *words) {
    Text text = {.context = arena->context};
    rwc_change *change = NEW(arena, rwc_change);
    change->before = export_clauses(arena, &text, words, BEFORE);
    change->after = export_clauses(arena, &text, words, AFTER);
    add_change(&text, words);
    change->text = result_text(arena, &text);
    for (size_t i = 0; i < group->sites.count; i++)
        RESULT_ADD(arena, change->places, change->place_count,
                   export_place(arena, group->sites.items[i]));
    text_free(&text);
    return change;
}

static void report(Diff *diff, Arena *arena, rwc_diff_result *result) {
    Text text = {.context = arena->context};
    Text dot = {.context = arena->context};
    if (!result->same)
        text_printf(&text, "--- %s\n+++ %s\n", diff->settings.labels[BEFORE],
                    diff->settings.labels[AFTER]);
    add_properties(&text, result);
    if (diff->settings.dot)
        drawing_begin(diff, &dot, result);
    for (size_t i = 0; i < diff->groups.count; i++) {
        ChangeWords words = word_change(diff, diff->groups.items[i]);
        const rwc_change *change = export_change(arena, diff->groups.items[i], &words);
        RESULT_ADD(arena, result->changes, result->change_count, change);
        text_printf(&text, "\n%s", change->text);
        if (diff->settings.dot)
            drawing_add_change(diff, &dot, i, &words);
    }
    if (diff->settings.dot)
        drawing_end(&dot);
    result->text = text_string(&text);
    result->dot = diff->settings.dot ? text_string(&dot) : NULL;
}

void diff_models(Arena *arena, const RuleSet *rules, Model *const models[2],
                 const rwc_diff_settings *settings, rwc_diff_result *result) {
    static const char *const default_labels[] = {"before", "after"};
    Arena scratch = {.context = arena->context};
    Diff diff = {.arena = &scratch, .context = arena->context, .settings = *settings};
    for (int side = BEFORE; side <= AFTER; side++) {
        const char *label = settings->labels[side];
        diff.settings.labels[side] =
            arena_printable(&scratch, label ? label : default_labels[side]);
        side_prepare(&diff, side, rules, models[side]);
    }
    pair_models(&diff);
    find_sites(&diff);
    group_sites(&diff);
    compare_properties(&diff, arena, result);
    result->same = diff.sites.count == 0 && result->property_count == 0;
    report(&diff, arena, result);
    arena_free(&scratch);
}
