/* Decides which tokens start a line. Each declaration and clause does. Within one, the author's
 * breaks stay where the layout allows a break, and cross an operator or a comma to get there. */
#include "syntax/format/layout.h"

static void assign_comments(PageLayout *layout) {
    const CommentList *comments = &layout->file->comments;
    uint32_t next = 0;
    for (Atom *atom = layout->atoms + 1; atom < layout->atoms + layout->count; atom++) {
        atom->first_comment = next;
        while (next < comments->count && comments->items[next].span.start < atom->token->start)
            next++;
        atom->comment_count = next - atom->first_comment;
    }
}

/* A break after a comment can't move, since the next token would become part of the comment. */
static bool has_loose_break(const Atom *atom) {
    return atom->token->starts_line && atom->comment_count == 0;
}

static bool starts_line(const PageLayout *layout, const Atom *atom) {
    if (atom->role == ROLE_DECLARATION || atom->role == ROLE_CLAUSE || atom->comment_count > 0)
        return true;
    if (atom->role == ROLE_CLOSES)
        return atom->token->starts_line && layout->atoms[atom->anchor + 1].starts_line;
    if (!atom_may_start_line(atom))
        return false;
    return atom->token->starts_line || (atom->role == ROLE_LEADS && has_loose_break(atom + 1)) ||
           (atom[-1].role == ROLE_TRAILS && has_loose_break(atom - 1));
}

void layout_break(PageLayout *layout) {
    assign_comments(layout);
    for (uint32_t i = 1; i < layout->count; i++)
        layout->atoms[i].starts_line = starts_line(layout, &layout->atoms[i]);
}
