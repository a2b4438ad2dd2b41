/* What is at a cursor. The clause that is being typed is seldom in the syntax tree, so the place is
 * found from the tokens of its declaration, up to the cursor. The checker then looks names up. */
#ifndef RWC_TOOLS_LSP_SITE_H
#define RWC_TOOLS_LSP_SITE_H

#include "syntax/token.h"
#include "tools/lsp/lsp.h"

/* The fields from `head` on are the state just before `token`. */
typedef struct Site {
    Analysis *analysis;
    Arena *arena;
    Checker *checker;
    const File *file;
    uint32_t offset;
    const Token *token; /* The word or string that the cursor touches, or else the next token. */
    bool is_on_token;
    bool is_in_comment;
    const Decl *decl;     /* The last that starts before the token, or NULL. */
    int head;             /* The kind of the keyword of the declaration, or TOKEN_END. */
    int piece;            /* The same for the latest clause, or else `head`. */
    const Token *keyword; /* The latest word that is one, or NULL. */
    bool after_operand;
    bool after_assign; /* The piece has had a `=` outside brackets. */
    bool in_pattern;
    bool in_loop_names;              /* Between a rule's `for` and its `in`. */
    VECTOR(const Token *) brackets;  /* Those that are open, the innermost last. */
    VECTOR(const Token *) variables; /* The first mention of each that is in scope. */
    Map variables_by_name;
    VECTOR(const Token *) test_inputs; /* Those that `expect` still sees. */
} Site;

/* At the position in the params. NULL if the document could not be loaded, or is not text. */
Site *site_of_call(const LspCall *call);
const char *site_text(const Site *site, const Token *token);
/* Whether the word at the site is a keyword there. */
bool site_is_keyword(const Site *site);
/* The name before the innermost open bracket, if that is the bracket of a call; or NULL. */
const Token *site_callee(const Site *site);
/* The first token from `token` on that is not within a further pair of brackets. NULL where the
 * bracket around it closes, or its clause has surely ended. */
const Token *next_in_bracket(const Token *token);

/* meaning.c */

typedef enum MeaningKind {
    MEANS_NOTHING,
    MEANS_DECL,      /* decl, which is no `op` */
    MEANS_OPERATOR,  /* signature; decl too if it is declared */
    MEANS_ATTRIBUTE, /* attr, and the same */
    MEANS_FUNCTION,  /* function */
    MEANS_VARIABLE,  /* span, type */
    MEANS_PACK,      /* unit */
    MEANS_DTYPE,     /* dtype */
} MeaningKind;

typedef struct Meaning {
    MeaningKind kind;
    const Decl *decl;
    const Signature *signature;
    const AttrSpec *attr;
    FunctionId function;
    Span span;    /* Where it is bound. */
    TypeSet type; /* 0 if it is not known. */
    const Unit *unit;
    DType dtype;
} Meaning;

/* Of the word at the site. */
Meaning site_meaning(const Site *site);
/* The operator that is called there. For a name of the rule's `for`, the first that it stands for.
 */
Meaning called_operator(const Site *site, const Token *callee);
Meaning decl_meaning(const Decl *decl);

/* describe.c */

typedef struct Description {
    const char *code; /* A signature, or a declaration as it is written. */
    const char *doc;  /* May be "". */
} Description;

/* `in_full` adds what is too long for a list of completions. */
Description describe_meaning(const Site *site, Meaning meaning, bool in_full);
/* As MarkupContent. Either part may be "". */
void add_description(const LspCall *call, const char *key, Description description, bool markdown);

/* function_docs.c */

Description describe_function(FunctionId function);

#endif
