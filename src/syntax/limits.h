/* The limits on rule files. docs/limits.md lists them. */
#ifndef RWC_SYNTAX_LIMITS_H
#define RWC_SYNTAX_LIMITS_H

enum {
    MAX_FILE_BYTES = 8 << 20,
    MAX_FILES = 10000,
    MAX_FOLDER_DEPTH = 32,
    MAX_IMPORT_DEPTH = 64,
    MAX_IMPORTS = 256, /* Of one file. */
    /* These two make it safe to recurse on a tree, and into the declarations that it names. */
    MAX_NESTING = 200,
    MAX_TOTAL_NESTING = 1000,
    MAX_VARIABLES = 4096, /* Of one declaration. */
    MAX_FOR_ENTRIES = 4096,
    /* Steps spent on `for` lists and defaults, and nodes made for them, in the whole program. */
    MAX_EXPANSION = 1000000,
    /* Parts that inlining named patterns makes for one rule or test, and for all. */
    MAX_INLINED = 400000,
    MAX_TOTAL_INLINED = 4000000,
    MAX_MESSAGES = 500, /* Errors, and as many warnings. */
    /* Repeats and consequences are not shown, but looking into each takes time. */
    MAX_ERRORS_SEEN = 10000,
};

#endif
