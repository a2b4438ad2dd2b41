/* What the formatter's steps share: a file as a list of tokens, each with how to set it. */
#ifndef RWC_SYNTAX_FORMAT_LAYOUT_H
#define RWC_SYNTAX_FORMAT_LAYOUT_H

#include "syntax/token.h"

/* What a token means for line breaks. */
typedef enum TokenRole {
    ROLE_PLAIN,
    ROLE_DECLARATION, /* The first of a declaration, or the end of the file. */
    ROLE_CLAUSE,      /* The keyword of a clause. */
    ROLE_SUBCLAUSE,   /* One that may share a line with the `accept` or `reject` that it serves. */
    ROLE_LEADS,       /* A break beside it goes before it, as with `and`. */
    ROLE_TRAILS,      /* A break beside it goes after it, as with a comma. */
    ROLE_OPENS,
    ROLE_CLOSES,
} TokenRole;

/* Where a token goes if it starts a line. The margin of a line is its indentation, or on the first
 * line of a clause, the column after the keyword. A closing bracket returns to that of its opener.
 */
typedef enum Indentation {
    INDENT_HANGING, /* One step in from the margin of the anchor's line. */
    INDENT_MARGIN,  /* At that margin. */
    INDENT_ALIGNED, /* Under the anchor. */
    INDENT_HEAD,    /* Two steps in, to tell the head of a declaration from its clauses. */
} Indentation;

/* How tightly a token holds its two sides together. A long line is broken at the loosest. */
typedef enum Bond {
    BOND_CLAUSE,
    BOND_ITEM,
    BOND_BRANCH,
    BOND_OR,
    BOND_AND,
    BOND_COMPARISON,
    BOND_SUM,
    BOND_PRODUCT,
    BOND_COUNT,
} Bond;

/* A token, and the gap before it. */
typedef struct Atom {
    const Token *token;
    /* From marks.c. */
    const AstDecl *decl; /* NULL at the ends of the file. */
    TokenRole role;
    Bond bond;
    Indentation indentation;
    uint32_t anchor; /* An earlier atom. */
    uint32_t depth;  /* The brackets around the gap. */
    bool touches;    /* No space comes before it. */
    /* From breaks.c. */
    uint32_t first_comment; /* Those of the gap, among the file's. */
    uint32_t comment_count;
    bool starts_line;
    /* From lines.c. Both count characters from 0. */
    uint32_t column;
    uint32_t margin;
} Atom;

typedef struct PageLayout {
    const Source *source;
    const AstFile *file;
    Atom *atoms; /* The first and the last have no text, and stand for the ends of the file. */
    uint32_t count;
} PageLayout;

void layout_mark(Arena *arena, PageLayout *layout);
void layout_break(PageLayout *layout);
/* It may stop once the text is longer than `limit`. */
void layout_write(PageLayout *layout, Text *text, size_t limit);

/* Whether the layout allows a line break before the atom, inside a clause or a head. */
static inline bool atom_may_start_line(const Atom *atom) {
    return atom->role == ROLE_LEADS || atom->role == ROLE_SUBCLAUSE ||
           (atom->role != ROLE_CLOSES &&
            (atom[-1].role == ROLE_TRAILS || atom[-1].role == ROLE_OPENS));
}

#endif
