/* Finding and parsing packs, and all that they import. */
#ifndef RWC_CHECK_PACKS_H
#define RWC_CHECK_PACKS_H

#include "base/map.h"
#include "check/check.h"
#include "check/drafts.h"
#include "syntax/syntax.h"

typedef VECTOR(File *) FileList;
typedef enum Visit { VISIT_NEW, VISIT_OPEN, VISIT_DONE } Visit;

/* What a name or a path stands for: one file, or the files of a folder. A file may be in several
 * units, but belongs to one Pack, the first that loaded it. */
typedef struct Unit {
    FileList files;
    Pack *pack;
    Table names;      /* See scope.c. */
    uint32_t indexed; /* A bit for each Space that `names` has. */
} Unit;

typedef VECTOR(Unit *) UnitList;

typedef struct FileScope {
    Unit own;   /* The file alone. */
    Unit *home; /* The unit that it was loaded with. */
    UnitList imports;
    const char *folder;    /* Ends in a slash, or is "". */
    UnitList folders;      /* Every loaded one that holds it. */
    const char *pack_root; /* See privacy.c. NULL until it is needed. */
    const Draft *draft;    /* What its text came from, or NULL. */
    bool is_query;
    bool embedded;
    bool authored;      /* Its tests are checked, and it may get warnings. */
    bool lacks_imports; /* An import failed, so unknown names are not reported. */
    /* The first loaded file with the same name and text as a shipped one, or else itself. */
    File *original;
    Visit visit;
    uint32_t stamp;
} FileScope;

typedef struct Loader {
    Program *program;
    const LoadOptions *options;
    FileList files;
    Map units;  /* By DiskEntry.identity, or by a shipped path. */
    Map copies; /* By ShippedFile: its FileScope.original. */
    Drafts drafts;
    DeclList partial_includes; /* Those with `except`, each after any that it leads to. */
    Unit *prelude;
    int depth;
} Loader;

void load_prelude(Loader *loader);
/* Fails with STATUS_FILE when the pack can't be read. */
Unit *load_request(Loader *loader, const PackRequest *request);
/* The pack that a word or a quoted path in a file names. NULL after reporting an error. */
Unit *load_import(Loader *loader, const File *from, const Ast *name);
/* Whether a word names a pack. */
bool pack_exists(Loader *loader, const char *name);
/* Whether, in the test of a pack that has the same name, the word means the other pack. */
bool pack_outranks_own(Loader *loader, const char *name);
/* A file that is in no pack and is not parsed. The text is copied. */
File *file_of_text(Arena *arena, const char *label, Bytes text);
/* Makes a file see a unit's declarations. */
void file_import(Arena *arena, File *file, Unit *unit);

#endif
