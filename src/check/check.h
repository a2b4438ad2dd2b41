/* src/check: from the names of packs to the core form (core.h), and the errors and warnings in
 * them.
 *
 * packs.c finds and parses the files. check.c then runs the passes that checker.h lists: resolving
 * names, expanding `for`, inlining named patterns, types and lint. */
#ifndef RWC_CHECK_CHECK_H
#define RWC_CHECK_CHECK_H

#include "check/core.h"

/* The shipped packs that a target brings with it. */
#define DEFAULT_PACK "default"
#define LOWERING_PACK "lower"

typedef enum PackRole {
    PACK_OF_RULES,
    PACK_OF_TARGET,      /* It declares the target, and its rules run. */
    PACK_OF_TARGET_ONLY, /* The same, but its rules run in a later stage. */
    PACK_OF_LOWERINGS,   /* Its `lower` rules are tried after all others. */
} PackRole;

/* A path, or a name on the search path or of a shipped pack. With `text.data`, the pack is that
 * text, and `name` is its label. */
typedef struct PackRequest {
    const char *name;
    Bytes text;
    PackRole role;
} PackRequest;

/* An editor's unsaved text, which is read in the place of a file. The file need not exist yet. */
typedef struct Draft {
    const char *path; /* Absolute. */
    Bytes text;       /* Terminated. It must last as long as the program. */
} Draft;

typedef struct LoadOptions {
    const char *search_path; /* Folders between colons, or NULL. */
    /* Also check the tests of requested packs, load the packs that they run `with`, and look for
     * what deserves a warning. Otherwise tests are left out of the result. */
    bool authoring;
    const Draft *drafts; /* Of two for one file, the first counts. */
    size_t draft_count;
    /* The program that this one will be linked after, or NULL. Declarations and operators are
     * numbered on from it. */
    const struct Program *base;
} LoadOptions;

typedef struct Program {
    Context *context;
    Arena arena;
    Diagnostics
        diagnostics;      /* In order of file and place. With any error, nothing may be compiled. */
    VECTOR(Pack *) packs; /* Every one loaded, the prelude first. */
    DeclList rules;       /* The rules and builtins that run, in order, each once. */
    DeclList tests;       /* Of the requested packs. */
    /* The first declaration of each operator, at Signature.op - OP_STANDARD_COUNT. */
    DeclList operators;
    DeclList params;
    const Decl *target;    /* What the rules run under, or NULL. */
    const Pack *lowerings; /* The PACK_OF_LOWERINGS, or NULL. */
    uint32_t decl_count;
    struct Checker *checker; /* What program_add_query goes on from. */
} Program;

/* One that holds nothing yet. */
Program *program_new(Context *context);
/* Faults in the rules go to the diagnostics. A requested pack that can't be read fails with
 * STATUS_FILE. */
Program *program_load(Context *context, const PackRequest *requests, size_t count,
                      const LoadOptions *options);

/* Reads `PATTERN`, with any `match`, `where` and `let` after it, as a checked rule that has no
 * `replace`. It sees the declarations of the requested packs. NULL after an error. */
Decl *program_add_query(Program *program, Bytes text);
/* Reads the value of `--set`: a literal or a list of them, which must be of the param's kind. A
 * bare word is a string where the param is one. Fails in `arena`'s
 * context with STATUS_USAGE. */
Term param_read_setting(Arena *arena, const Decl *param, Bytes text);

/* Whether a pack on the search path takes the place of a shipped one. */
bool shipped_pack_is_hidden(Arena *arena, const char *search_path);
/* The names of the shipped packs, in order; NULL past the last. */
const char *shipped_pack_name(size_t index);

#endif
