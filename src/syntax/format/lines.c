/* Indents each line, breaks those that are too long, and writes them with their comments.
 *
 * A line's place depends only on the lines before it. So a second run, which takes the breaks made
 * here for the author's, puts everything in the same place. */
#include "syntax/format/layout.h"

enum {
    STEP = 2,
    HEAD_COLUMN = 2 * STEP, /* Of a head's later lines, which must not look like clauses. */
    LINE_LIMIT = 120,
    /* Items that would line up to the right of this are better off on a new line. */
    FAR_COLUMN = 60,
    /* However far right its anchor is, so that the text grows in proportion to the source. */
    INDENT_LIMIT = 100,
};

typedef struct PageWriter {
    PageLayout *layout;
    Text *text;
    const AstDecl *decl; /* The latest that was begun. */
} PageWriter;

static Bytes atom_text(const PageLayout *layout, const Atom *atom) {
    return span_text((Span){layout->source, atom->token->start, atom->token->end});
}

static uint32_t end_column(const PageLayout *layout, const Atom *atom) {
    Bytes text = atom_text(layout, atom);
    uint32_t column = atom->column;
    for (size_t i = 0; i < text.size; i++)
        column += ((unsigned char)text.data[i] & 0xC0) != 0x80;
    return column;
}

/* Whether it has a head and clauses, and no body. */
static bool is_block(const AstDecl *decl) {
    return decl && (decl->kind == DECL_RULE || decl->kind == DECL_TEST ||
                    decl->kind == DECL_TARGET || decl->kind == DECL_OP);
}

/* ---- Columns ---- */

/* Under the first of its operands, but for two cases where that reads worse. */
static uint32_t aligned_column(const Atom *atom, const Atom *anchor) {
    const Atom *before = anchor - 1;
    if (anchor->starts_line)
        return anchor->column;
    /* The bars hang to the left, so that the alternatives line up. */
    if (atom->token->kind == TOKEN_BAR &&
        (before->role == ROLE_CLAUSE || (before->token->kind == TOKEN_ASSIGN && !before->touches)))
        return anchor->column - STEP;
    if (before->role == ROLE_SUBCLAUSE && before->starts_line &&
        (atom->token->kind == TOKEN_AND || atom->token->kind == TOKEN_OR))
        return before->column + STEP;
    return anchor->column;
}

/* Its column if it starts a line. */
static uint32_t indentation_of(const PageLayout *layout, const Atom *atom) {
    if (atom->role == ROLE_DECLARATION || atom->role == ROLE_CLAUSE)
        return atom->role == ROLE_CLAUSE ? STEP : 0;
    const Atom *anchor = &layout->atoms[atom->anchor];
    uint32_t column = HEAD_COLUMN;
    if (atom->indentation == INDENT_ALIGNED)
        column = aligned_column(atom, anchor);
    else if (atom->indentation == INDENT_MARGIN)
        column = anchor->margin;
    else if (atom->indentation == INDENT_HANGING && (anchor->margin > 0 || !is_block(atom->decl)))
        column = anchor->margin + STEP;
    return column < INDENT_LIMIT ? column : INDENT_LIMIT;
}

static void place_first(const PageLayout *layout, Atom *atom) {
    atom->starts_line = true;
    atom->margin = atom->column = indentation_of(layout, atom);
    if (atom->role != ROLE_CLAUSE)
        return;
    /* What follows the keywords lines up, after the longest that is usual in the declaration. */
    uint32_t usual = STEP + (uint32_t)strlen(atom->decl->kind == DECL_OP ? "requires" : "replace");
    uint32_t end = end_column(layout, atom);
    atom->margin = (end > usual ? end : usual) + 1;
}

static void place_next(const PageLayout *layout, Atom *atom) {
    const Atom *before = atom - 1;
    atom->margin = atom->role == ROLE_CLOSES ? layout->atoms[atom->anchor].margin : before->margin;
    atom->column =
        before->role == ROLE_CLAUSE ? before->margin : end_column(layout, before) + !atom->touches;
}

/* ---- Long lines ---- */

/* How much a break before the atom would hide of the structure. */
static uint32_t break_cost(const Atom *atom) {
    const Atom *before = atom - 1;
    uint32_t bond = before->bond;
    if (atom->role == ROLE_LEADS || atom->role == ROLE_SUBCLAUSE)
        bond = atom->bond;
    else if (before->role == ROLE_OPENS)
        bond = atom->column > FAR_COLUMN ? BOND_CLAUSE : BOND_COUNT;
    /* After `=` or a bracket, only if the next levels of brackets offer nothing. */
    return atom->depth * BOND_COUNT + (bond == BOND_COUNT ? 3 * BOND_COUNT : bond);
}

/* Whether both follow commas of one list, and only the author put the second on a new line. */
static bool continues_list(const Atom *first, const Atom *next) {
    return first[-1].token->kind == TOKEN_COMMA && next[-1].token->kind == TOKEN_COMMA &&
           first->anchor == next->anchor && next->comment_count == 0;
}

/* Places the atoms of the line that `first` starts, and returns the first of the next line. A long
 * line ends at the last of the cheapest breaks that fit, or failing that, as soon as it can. */
static Atom *place_line(const PageLayout *layout, Atom *first) {
    /* Items that did not fit on the line above join the list's next line. */
    bool is_overflow = !first->starts_line;
    place_first(layout, first);
    Atom *best = NULL;
    Atom *atom = first + 1;
    for (; !atom->starts_line || (is_overflow && continues_list(first, atom)); atom++) {
        is_overflow &= !atom->starts_line;
        atom->starts_line = false;
        place_next(layout, atom);
        bool helps =
            atom_may_start_line(atom) && indentation_of(layout, atom) + STEP < atom->column;
        if (helps && (!best || break_cost(atom) <= break_cost(best)))
            best = atom;
        if (best && end_column(layout, atom) > LINE_LIMIT)
            return best;
    }
    return atom;
}

/* ---- Comments and blank lines ---- */

static void add_spaces(Text *text, uint32_t count) {
    static const char spaces[] = "                ";
    for (uint32_t some = 0; count > 0; count -= some) {
        some = count < sizeof spaces ? count : (uint32_t)sizeof spaces - 1;
        text_add_bytes(text, (Bytes){spaces, some});
    }
}

/* Whether the line before the one at `offset` is blank, and comes after the offset `after`. */
static bool has_blank_line(const PageLayout *layout, uint32_t after, uint32_t offset) {
    const char *text = layout->source->text.data;
    int line_ends = 0;
    for (uint32_t at = after; at < offset; at++)
        line_ends += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
    return line_ends > 1;
}

/* The comments on lines of their own between two tokens. */
typedef struct CommentGap {
    const Comment *comments;
    uint32_t count;
    uint32_t start; /* The end of what comes before them. */
    uint32_t end;   /* The start of the token. */
} CommentGap;

/* Whether a blank line comes before a comment, or for `count`, before the token. */
static bool is_set_apart(const PageLayout *layout, CommentGap gap, uint32_t index) {
    return has_blank_line(layout, index > 0 ? gap.comments[index - 1].span.end : gap.start,
                          index < gap.count ? gap.comments[index].span.start : gap.end);
}

static void write_comment(const PageWriter *writer, const Comment *comment, uint32_t spaces) {
    add_spaces(writer->text, spaces);
    text_add_bytes(writer->text, comment_text(comment));
    text_add(writer->text, "\n");
}

/* How many comments end the declaration before them, as a clause that is commented out does: they
 * touch it, and not the next one. */
static uint32_t count_closing_comments(const PageWriter *writer, CommentGap gap, const Atom *next) {
    if (!writer->decl)
        return 0;
    uint32_t count = 0;
    for (; !is_set_apart(writer->layout, gap, count); count++) {
        if (count == gap.count)
            return next->decl ? 0 : count;
        if (span_text(gap.comments[count].span).data[1] == '#')
            return 0;
    }
    return count;
}

/* No blank line after a comment is added or dropped here, since one decides what `##` documents. */
static void write_between_declarations(PageWriter *writer, CommentGap gap, const Atom *next) {
    uint32_t closing = count_closing_comments(writer, gap, next);
    uint32_t closing_column = closing > 0 && writer->decl->clauses.count > 0 ? STEP : 0;
    for (uint32_t i = 0; i < gap.count + (next->decl != NULL); i++) {
        bool parts_blocks =
            i == 0 && closing == 0 && (is_block(writer->decl) || is_block(next->decl));
        if (writer->text->size > 0 && (parts_blocks || is_set_apart(writer->layout, gap, i)))
            text_add(writer->text, "\n");
        if (i < gap.count)
            write_comment(writer, &gap.comments[i], i < closing ? closing_column : 0);
    }
    writer->decl = next->decl;
}

/* A blank line stays where it starts a group: before a comment, or a condition of a target. */
static void write_within_declaration(const PageWriter *writer, CommentGap gap, const Atom *next) {
    uint32_t indentation = indentation_of(writer->layout, next);
    if (next->role == ROLE_CLOSES)
        indentation += STEP;
    bool is_condition = next->role == ROLE_CLAUSE && next->decl->kind == DECL_TARGET;
    for (uint32_t i = 0; i < gap.count + is_condition; i++) {
        if (is_set_apart(writer->layout, gap, i))
            text_add(writer->text, "\n");
        if (i < gap.count)
            write_comment(writer, &gap.comments[i], indentation);
    }
}

/* Ends the line before the atom, and writes the lines between the two. */
static void write_gap(PageWriter *writer, const Atom *next) {
    CommentGap gap = {NULL, next->comment_count, next[-1].token->end, next->token->start};
    if (gap.count > 0)
        gap.comments = &writer->layout->file->comments.items[next->first_comment];
    if (gap.count > 0 && !gap.comments->starts_line) {
        write_comment(writer, gap.comments, STEP);
        gap = (CommentGap){gap.comments + 1, gap.count - 1, gap.comments->span.end, gap.end};
    } else if (writer->text->size > 0) {
        text_add(writer->text, "\n");
    }
    if (next->role == ROLE_DECLARATION)
        write_between_declarations(writer, gap, next);
    else
        write_within_declaration(writer, gap, next);
}

void layout_write(PageLayout *layout, Text *text, size_t limit) {
    PageWriter writer = {layout, text, NULL};
    Atom *atom = layout->atoms + 1;
    write_gap(&writer, atom);
    while (atom->token->kind != TOKEN_END && text->size <= limit) {
        const Atom *next = place_line(layout, atom);
        for (uint32_t column = 0; atom < next; atom++) {
            add_spaces(text, atom->column - column);
            text_add_bytes(text, atom_text(layout, atom));
            column = end_column(layout, atom);
        }
        write_gap(&writer, next);
    }
}
