/* Marks each token with its role, its spacing and its anchor. The tree tells what a token alone
 * can't: `-` as a sign or a subtraction, `(` as a call or a group, `output` as a keyword or a name.
 */
#include "syntax/format/layout.h"

/* The first atom that starts at or after an offset. */
static Atom *atom_at(const PageLayout *layout, uint32_t offset) {
    uint32_t low = 1;
    uint32_t high = layout->count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (layout->atoms[middle].token->start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return &layout->atoms[low];
}

static Atom *first_of(const PageLayout *layout, const Ast *ast) {
    return atom_at(layout, ast->span.start);
}

static Atom *atom_after(const PageLayout *layout, const Ast *ast) {
    return atom_at(layout, ast->span.end);
}

static void anchor_to(const PageLayout *layout, Atom *atom, Indentation how, const Atom *anchor) {
    atom->indentation = how;
    atom->anchor = (uint32_t)(anchor - layout->atoms);
}

/* A word or sign between two parts. Should a comment follow it, the second part takes its place. */
static void mark_leader(const PageLayout *layout, Atom *atom, Bond bond, Indentation how,
                        const Atom *anchor) {
    atom->role = ROLE_LEADS;
    atom->bond = bond;
    anchor_to(layout, atom, how, anchor);
    anchor_to(layout, atom + 1, how, anchor);
}

/* A word or sign, such as `=`, whose right side may hang on the next line. */
static void mark_joiner(Atom *atom) {
    atom->role = ROLE_TRAILS;
    atom->bond = BOND_COUNT;
}

/* The operator after `left`, in a chain that starts with `first`. */
static void mark_operator(const PageLayout *layout, const Ast *first, const Ast *left, Bond bond) {
    mark_leader(layout, atom_after(layout, left), bond, INDENT_ALIGNED, first_of(layout, first));
}

static void mark_comparisons(const PageLayout *layout, const Ast *chain) {
    for (size_t i = 0; i < chain->items.count; i++) {
        const Ast *link = chain->items.items[i];
        if (link->op != BINARY_IN && link->op != BINARY_NOT_IN)
            mark_leader(layout, first_of(layout, link), BOND_COMPARISON, INDENT_ALIGNED,
                        first_of(layout, chain->a));
    }
}

/* Every `then` and `else` of an else-if chain goes under its first `if`. */
static void mark_branches(const PageLayout *layout, const Ast *ast) {
    const Atom *head = first_of(layout, ast->a) - 1;
    if (head[-1].token->kind == TOKEN_ELSE)
        head = &layout->atoms[head[-1].anchor];
    mark_leader(layout, atom_after(layout, ast->a), BOND_OR, INDENT_ALIGNED, head);
    mark_leader(layout, atom_after(layout, ast->b), BOND_BRANCH, INDENT_ALIGNED, head);
}

static void mark_node(const PageLayout *layout, const Ast *ast) {
    switch (ast->kind) {
    case AST_CALL:
    case AST_INDEX:
        atom_after(layout, ast->a)->touches = true;
        break;
    case AST_TYPE:
        atom_after(layout, ast->a)->touches |= ast->has_dims;
        break;
    case AST_SLICE:
        atom_after(layout, ast->a)->touches = true;
        if (ast->c)
            first_of(layout, ast->c)->touches = true;
        break;
    case AST_TYPED:
        if (ast->b && ast->c)
            first_of(layout, ast->c)->touches = true;
        break;
    case AST_ATTR:
        first_of(layout, ast->a)[-1].touches = true;
        first_of(layout, ast->a)->touches = true;
        break;
    case AST_BINARY:
        mark_operator(layout, ast->a, ast->a,
                      ast->op == BINARY_ADD || ast->op == BINARY_SUB ? BOND_SUM : BOND_PRODUCT);
        break;
    case AST_COALESCE:
        mark_operator(layout, ast->a, ast->a, BOND_SUM);
        break;
    case AST_AND:
        mark_operator(layout, ast->a, ast->a, BOND_AND);
        break;
    case AST_OR:
        mark_operator(layout, ast->a, ast->a, BOND_OR);
        break;
    case AST_EITHER:
        for (size_t i = 0; i + 1 < ast->items.count; i++)
            mark_operator(layout, ast->items.items[0], ast->items.items[i], BOND_OR);
        break;
    case AST_FOR:
        mark_operator(layout, ast->a, ast->a, BOND_CLAUSE);
        if (ast->c)
            mark_operator(layout, ast->a, ast->b, BOND_CLAUSE);
        break;
    case AST_COMPARE:
        mark_comparisons(layout, ast);
        break;
    case AST_IF:
        mark_branches(layout, ast);
        break;
    default:
        break;
    }
}

static void mark_trees(const PageLayout *layout, AstList trees);

/* Accepts NULL. The parser limits the depth. */
static void mark_tree(const PageLayout *layout, const Ast *ast) {
    if (!ast)
        return;
    mark_node(layout, ast);
    mark_tree(layout, ast->a);
    mark_tree(layout, ast->b);
    mark_tree(layout, ast->c);
    mark_trees(layout, ast->items);
}

static void mark_trees(const PageLayout *layout, AstList trees) {
    for (size_t i = 0; i < trees.count; i++)
        mark_tree(layout, trees.items[i]);
}

/* `condition` is the keyword of the target's condition that it is part of, or NULL. */
static void mark_clause(const PageLayout *layout, const AstClause *clause, const Atom *condition) {
    Atom *keyword = atom_at(layout, clause->span.start);
    /* The second tensor of `input a: float, b: float` is a clause with no keyword. */
    bool has_keyword = keyword[-1].token->kind != TOKEN_COMMA;
    if (has_keyword && condition && condition != keyword) {
        keyword->role = ROLE_SUBCLAUSE;
        anchor_to(layout, keyword, INDENT_MARGIN, condition);
    } else if (has_keyword) {
        keyword->role = ROLE_CLAUSE;
    }
    /* The `if`, `named` or `within` of its last part, and `carry`. */
    if (clause->extra)
        mark_leader(layout, first_of(layout, clause->extra) - 1, BOND_BRANCH, INDENT_MARGIN,
                    keyword);
    if (clause->kind == CLAUSE_MATCH_ALL && clause->values.count == 2)
        mark_leader(layout, first_of(layout, clause->values.items[1]) - 1, BOND_BRANCH,
                    INDENT_MARGIN, keyword);
    for (size_t i = 0; clause->kind == CLAUSE_REPLACE && i < clause->targets.count; i++)
        mark_joiner(atom_after(layout, clause->targets.items[i]));
    mark_trees(layout, clause->targets);
    mark_trees(layout, clause->values);
    mark_tree(layout, clause->value);
    mark_tree(layout, clause->extra);
    mark_tree(layout, clause->type);
}

static void mark_modifier(const PageLayout *layout, const Modifier *modifier) {
    Atom *keyword = atom_at(layout, modifier->keyword.start);
    if (modifier->kind >= MODIFIER_WITH) {
        keyword->role = ROLE_CLAUSE;
    } else if (modifier->kind == MODIFIER_FOR || modifier->kind == MODIFIER_EXCEPT) {
        mark_leader(layout, keyword, BOND_CLAUSE, INDENT_HEAD, keyword - 1);
    } else if (modifier->kind == MODIFIER_PHASE) {
        keyword->role = ROLE_PLAIN;
    }
    mark_trees(layout, modifier->items);
    mark_tree(layout, modifier->value);
}

static void mark_declaration(const PageLayout *layout, const AstDecl *decl) {
    Atom *first = atom_at(layout, decl->span.start);
    first->role = ROLE_DECLARATION;
    first->decl = decl;
    if (decl->kind == DECL_FN || decl->kind == DECL_PATTERN || decl->kind == DECL_OP)
        atom_at(layout, decl->name_span.end)->touches = true;
    if (decl->body)
        first_of(layout, decl->body)[-1].bond = BOND_CLAUSE;
    mark_tree(layout, decl->body);
    for (size_t i = 0; i < decl->op_params.count; i++)
        mark_tree(layout, decl->op_params.items[i].fallback);
    for (size_t i = 0; i < decl->modifiers.count; i++)
        mark_modifier(layout, &decl->modifiers.items[i]);
    const Atom *condition = NULL;
    for (size_t i = 0; i < decl->clauses.count; i++) {
        const AstClause *clause = &decl->clauses.items[i];
        if (clause_starts_condition(clause->kind))
            condition = atom_at(layout, clause->span.start);
        mark_clause(layout, clause, condition);
    }
}

/* What the kind of token tells by itself. */
static void mark_punctuation(Atom *atom) {
    switch (atom->token->kind) {
    case TOKEN_LPAREN:
    case TOKEN_LBRACKET:
        atom->role = ROLE_OPENS;
        atom[1].touches = true;
        break;
    case TOKEN_RPAREN:
    case TOKEN_RBRACKET:
        atom->role = ROLE_CLOSES;
        atom->touches = true;
        break;
    case TOKEN_COMMA:
        atom->role = ROLE_TRAILS;
        atom->bond = BOND_ITEM;
        atom->touches = true;
        break;
    case TOKEN_ASSIGN:
    case TOKEN_AT:
    case TOKEN_IN:
        mark_joiner(atom);
        break;
    case TOKEN_ARROW:
        atom->role = ROLE_LEADS;
        atom->indentation = INDENT_HEAD;
        break;
    case TOKEN_SCOPE:
    case TOKEN_DOT:
        atom->touches = atom[1].touches = true;
        break;
    case TOKEN_COLON:
    case TOKEN_QUESTION:
        atom->touches = atom[-1].token->kind != TOKEN_COMMA;
        break;
    default:
        break;
    }
}

static bool is_prefix(const Atom *atom) {
    int kind = atom->token->kind;
    return atom->role == ROLE_PLAIN && (kind == TOKEN_MINUS || kind == TOKEN_STAR ||
                                        kind == TOKEN_STARS || kind == TOKEN_TILDE);
}

/* The items between two brackets, or those of a clause or a head. */
typedef struct ItemRun {
    const Atom *opener; /* The bracket or the keyword. */
    const Atom *first;
} ItemRun;

/* For an atom that the tree gave no anchor. */
static void anchor_in_run(const PageLayout *layout, Atom *atom, ItemRun run) {
    const Atom *before = atom - 1;
    if (atom->role == ROLE_CLOSES)
        anchor_to(layout, atom, INDENT_MARGIN, run.opener);
    else if (before->token->kind == TOKEN_COMMA)
        anchor_to(layout, atom, INDENT_ALIGNED, run.first);
    else if (before->role == ROLE_CLAUSE)
        anchor_to(layout, atom, INDENT_MARGIN, before);
    else if (before->role == ROLE_OPENS || before->role == ROLE_TRAILS || atom == run.first)
        anchor_to(layout, atom, INDENT_HANGING, before);
    else
        anchor_to(layout, atom, INDENT_HANGING, run.first);
}

static void mark_runs(Arena *arena, const PageLayout *layout) {
    VECTOR(ItemRun) outer = {0};
    ItemRun run = {layout->atoms, layout->atoms};
    for (Atom *atom = layout->atoms + 1; atom < layout->atoms + layout->count - 1; atom++) {
        if (!atom->decl)
            atom->decl = atom[-1].decl;
        atom->depth = (uint32_t)outer.count;
        atom->touches |= is_prefix(atom - 1);
        if (atom->anchor == 0 && atom->indentation != INDENT_HEAD)
            anchor_in_run(layout, atom, run);
        if (atom->role == ROLE_OPENS)
            ARENA_PUSH(arena, &outer, run);
        if (atom->role == ROLE_CLOSES && outer.count > 0)
            run = outer.items[--outer.count];
        else if (atom->role == ROLE_DECLARATION)
            run = (ItemRun){atom, atom};
        else if (atom->role == ROLE_OPENS || atom->role == ROLE_CLAUSE ||
                 atom->role == ROLE_SUBCLAUSE ||
                 (atom->role == ROLE_LEADS && atom->indentation == INDENT_HEAD))
            run = (ItemRun){atom, atom + 1};
    }
}

void layout_mark(Arena *arena, PageLayout *layout) {
    for (uint32_t i = 1; i + 1 < layout->count; i++)
        mark_punctuation(&layout->atoms[i]);
    for (size_t i = 0; i < layout->file->decls.count; i++)
        mark_declaration(layout, layout->file->decls.items[i]);
    layout->atoms[layout->count - 1].role = ROLE_DECLARATION;
    mark_runs(arena, layout);
}
