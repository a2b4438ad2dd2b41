/* The tools for the authors of rules. include/rwc/tools.h is their interface: they fill in its
 * structs (results.h), and src/api checks the arguments and owns the memory.
 *
 * Start with tests.h, which runs `test` blocks. verify/, compare/, explain/, find/, show/ and diff/
 * each hold the tool of that name, and runtime/ runs models in ONNX Runtime. This header has what
 * they share. */
#ifndef RWC_TOOLS_TOOLS_H
#define RWC_TOOLS_TOOLS_H

#include "base/suggest.h"
#include "compile/bytecode.h"
#include "compile/compile.h"

/* Runs `body` with a new context in `*inner`, and frees that. After a failure, `*message` is its
 * text, in the arena. */
Status try_apart(Arena *arena, Context **inner, void (*body)(void *data), void *data,
                 const char **message);

/* In the order written. */
DeclList pack_list_decls(Arena *arena, const Pack *pack);
bool decl_matches(Context *context, const char *glob, const Decl *decl);
/* Those that any glob matches, or all for no globs. With `tests_by_rule`, the name of a rule also
 * chooses the tests that run it. Fails with STATUS_USAGE on a glob that chooses none. */
DeclList decls_choose(Arena *arena, DeclList decls, StringList globs, bool tests_by_rule);

/* Every node of every graph and function. */
NodeList model_list_nodes(Arena *arena, Model *model);
/* NULL if none has that name. */
Value *values_find(const ValueList *values, const char *name);
/* Whether a run would try the rule at this value. */
bool is_worth_trying(const Code *rule, const Value *value);
/* Adds the hash to the set, and returns whether it was missing. */
bool hash_is_new(Context *context, Table *seen, uint64_t hash);

#endif
