/* Decides which rules run, and in what order: for the program, and for each test. */
#include "check/checker.h"
#include "syntax/limits.h"

/* A list of rules in the making. Stamps keep each rule, file and pass from coming twice. */
typedef struct RuleOrder {
    Checker *checker;
    DeclList *rules;
    uint32_t stamp;
    unsigned passes;
    bool is_for_program;
} RuleOrder;

static void add_rule(RuleOrder *order, Decl *rule) {
    if (rule->kind == DECL_BUILTIN) {
        if (order->passes >> rule->rule.pass & 1)
            return;
        order->passes |= 1U << rule->rule.pass;
    }
    /* A checkout's rule and its embedded copy count as one. */
    FileScope *original = rule->file->scope->original->scope;
    const Decl *twin =
        original == rule->file->scope
            ? NULL
            : unit_find(order->checker, &original->own, (Name){SPACE_RULE, rule->name, NULL});
    DeclState *state = twin ? twin->state : rule->state;
    if (state->stamp != order->stamp)
        ARENA_PUSH(order->checker->arena, order->rules, rule);
    state->stamp = order->stamp;
    rule->is_excepted &= !order->is_for_program;
    rule->state->runs |= order->is_for_program;
    rule->file->pack->runs |= order->is_for_program;
}

typedef struct FileCursor {
    File *file;
    size_t next;
} FileCursor;

typedef VECTOR(FileCursor) FileCursors;

static void push_unit(Context *context, FileCursors *stack, const Unit *unit) {
    for (size_t i = unit ? unit->files.count : 0; i-- > 0;)
        VECTOR_PUSH(context, stack, (FileCursor){unit->files.items[i], 0});
}

/* An included pack's rules stand where the `include` does. */
static void add_unit(RuleOrder *order, const Unit *unit) {
    Context *context = order->checker->arena->context;
    FileCursors stack = {0};
    push_unit(context, &stack, unit);
    while (stack.count > 0) {
        FileCursor *top = &stack.items[stack.count - 1];
        FileScope *original = top->file->scope->original->scope;
        top->file->pack->runs |= order->is_for_program;
        if (top->next == top->file->decls.count ||
            (top->next == 0 && original->stamp == order->stamp)) {
            stack.count--;
            continue;
        }
        original->stamp = order->stamp;
        Decl *decl = top->file->decls.items[top->next++];
        if (decl->kind == DECL_RULE || decl->kind == DECL_BUILTIN)
            add_rule(order, decl);
        else if (decl->kind == DECL_INCLUDE && !ast_modifier(decl->state->ast, MODIFIER_EXCEPT))
            push_unit(context, &stack, decl->state->unit);
        for (size_t i = 0; i < decl->state->included.count; i++)
            add_rule(order, decl->state->included.items[i]);
    }
    VECTOR_FREE(context, &stack);
}

/* Marks the rules that a name or glob of `except` matches. */
static void exclude(Checker *checker, const Decl *include, const DeclList *rules, const Ast *glob,
                    uint32_t stamp) {
    Suggestion suggestion = {.word = glob->text};
    bool found = false;
    for (size_t i = 0; i < rules->count; i++) {
        const Decl *rule = rules->items[i];
        bool matches = name_matches(checker->arena->context, glob->text.data,
                                    rule->file->pack->name, rule->name);
        rule->state->stamp = matches ? stamp : rule->state->stamp;
        found |= matches;
    }
    for (size_t i = 0; i < rules->count && !found; i++)
        suggest(&suggestion, rules->items[i]->name);
    if (!found)
        report_error(checker->diagnostics, glob->span,
                     suggestion_help(checker->arena, &suggestion, NULL),
                     "no rule of '%s' matches '%s'", include->name, glob->text.data);
}

static void order_partial_include(Checker *checker, const Decl *include) {
    const AstList *globs = &ast_modifier(include->state->ast, MODIFIER_EXCEPT)->items;
    DeclList rules = {0};
    add_unit(&(RuleOrder){checker, &rules, ++checker->stamp, 0, false}, include->state->unit);
    uint32_t excluded = ++checker->stamp;
    for (size_t i = 0; i < globs->count && spend_expansion(checker, include, rules.count); i++)
        exclude(checker, include, &rules, globs->items[i], excluded);
    for (size_t i = 0; i < rules.count; i++)
        if (rules.items[i]->state->stamp != excluded)
            ARENA_PUSH(checker->arena, &include->state->included, rules.items[i]);
        else
            rules.items[i]->is_excepted = true;
}

void order_rules(Checker *checker) {
    const DeclList *includes = &checker->loader.partial_includes;
    for (size_t i = 0; i < includes->count && checker->expansion <= MAX_EXPANSION; i++)
        order_partial_include(checker, includes->items[i]);
    RuleOrder order = {checker, &checker->program->rules, ++checker->stamp, 0, true};
    for (size_t i = 0; i < checker->requested.count; i++)
        add_unit(&order, checker->requested.items[i]);
}

/* The rule that a plain word of `with` names: the nearest in the test's pack, or an imported one.
 */
static Decl *nearby_rule(Checker *checker, const File *file, const Ast *word) {
    if (word->kind == AST_LITERAL || word->domain.size)
        return NULL;
    FileScope *scope = file->scope;
    Name name = {SPACE_RULE, word->text.data, NULL};
    Decl *rule = unit_find(checker, &scope->own, name);
    if (!rule)
        rule = unit_find(checker, scope->home, (Name){SPACE_FOLDER_RULE, name.word, scope->folder});
    if (!rule)
        rule = unit_find(checker, scope->home, name);
    for (size_t i = 0; !rule && i < scope->imports.count; i++)
        rule = unit_find(checker, scope->imports.items[i], name);
    return rule;
}

/* The target of that name in the test's file, its pack or its imports, unless a rule has it too. */
static Decl *nearby_target(Checker *checker, const File *file, const Ast *word) {
    if (word->kind == AST_LITERAL || word->domain.size || nearby_rule(checker, file, word))
        return NULL;
    FileScope *scope = file->scope;
    Name name = {SPACE_TARGET, word->text.data, NULL};
    Decl *target = unit_find(checker, &scope->own, name);
    if (!target)
        target = unit_find(checker, scope->home, name);
    for (size_t i = 0; !target && i < scope->imports.count; i++)
        target = unit_find(checker, scope->imports.items[i], name);
    return target;
}

static void suggest_rules(Suggestion *suggestion, const Unit *unit) {
    for (size_t i = 0; i < unit->files.count; i++) {
        const DeclList *decls = &unit->files.items[i]->decls;
        for (size_t j = 0; j < decls->count; j++)
            if (decls->items[j]->kind == DECL_RULE || decls->items[j]->kind == DECL_BUILTIN ||
                decls->items[j]->kind == DECL_TARGET)
                suggest(suggestion, decls->items[j]->name);
    }
}

static Unit *load_runnable(Checker *checker, const File *file, const Ast *word) {
    if (nearby_rule(checker, file, word) || diagnostics_full(checker->diagnostics))
        return NULL;
    const char *pack = word->domain.size ? word->domain.data : word->text.data;
    bool exists = word->kind == AST_LITERAL || pack_exists(&checker->loader, pack);
    if (bytes_is(bytes_of(file->pack->name), pack) && !pack_outranks_own(&checker->loader, pack))
        return file->scope->home;
    if (exists || word->domain.size)
        return load_import(&checker->loader, file, word);
    Suggestion suggestion = {.word = word->text};
    suggest_rules(&suggestion, file->scope->home);
    for (size_t i = 0; shipped_pack_name(i); i++)
        suggest(&suggestion, shipped_pack_name(i));
    scope_report_unknown(checker, file, (Name){SPACE_RULE, pack, NULL}, word->span, "rule or pack",
                         suggestion, "a rule of another pack is written 'pack.rule'");
    return NULL;
}

static Unit *load_implied(Checker *checker, Decl *test, const char *pack) {
    Ast name = {.kind = AST_NAME, .span = test->name_span, .text = bytes_of(pack)};
    Unit *unit = load_import(&checker->loader, test->file, &name);
    ARENA_PUSH(checker->arena, &test->state->implied, unit);
    return unit;
}

/* The `expect legal` of a test, unless that is the name of one of its tensors. */
static const AstClause *find_expect_legal(const AstDecl *test) {
    for (size_t i = 0; i < test->clauses.count; i++) {
        const AstClause *clause = &test->clauses.items[i];
        const AstList *names = clause->kind == CLAUSE_EXPECT ? &clause->values : &clause->targets;
        if (clause->kind != CLAUSE_LET && names->count == 1 &&
            bytes_is(span_text(names->items[0]->span), "legal"))
            return clause->kind == CLAUSE_EXPECT ? clause : NULL;
    }
    return NULL;
}

/* As with `--target`, `default` runs unless other rules are named. */
static void settle_target(Checker *checker, Decl *test) {
    const AstClause *expect = find_expect_legal(test->state->ast);
    if (!test->test.target) {
        if (expect &&
            expect + 1 == test->state->ast->clauses.items + test->state->ast->clauses.count)
            report_warning(
                checker->diagnostics, expect->span, "name a target: with npu",
                "this test has no target, so 'legal' is a variable that matches anything");
        return;
    }
    test->test.expects_legal = expect != NULL;
    if (test->test.with.count == 1)
        load_implied(checker, test, DEFAULT_PACK);
    const Unit *lowerings = load_implied(checker, test, LOWERING_PACK);
    checker->program->lowerings = lowerings ? lowerings->pack : NULL;
}

void load_test_packs(Checker *checker, Decl *test) {
    for (size_t i = 0; i < test->test.with.count; i++) {
        const Ast *word = test->test.with.items[i];
        Decl *target = nearby_target(checker, test->file, word);
        Unit *unit = target ? target->file->scope->home : load_runnable(checker, test->file, word);
        if (!target && unit && !word->domain.size)
            target = only_target(unit);
        if (target && test->test.target)
            report_error(checker->diagnostics, word->span, NULL, "a test runs under one target");
        test->test.target = target ? target : test->test.target;
        ARENA_PUSH(checker->arena, &test->state->with, unit);
    }
    settle_target(checker, test);
}

static Decl *rule_of_pack(Checker *checker, Unit *unit, const Ast *word) {
    Decl *rule = unit_find(checker, unit, (Name){SPACE_RULE, word->text.data, NULL});
    if (!rule && !diagnostics_full(checker->diagnostics)) {
        Suggestion suggestion = {.word = word->text};
        suggest_rules(&suggestion, unit);
        report_error(checker->diagnostics, word->span,
                     suggestion_help(checker->arena, &suggestion, NULL),
                     "pack '%s' has no rule '%s'", word->domain.data, word->text.data);
    }
    return rule;
}

void order_test_rules(Checker *checker, Decl *test, Decl *above) {
    RuleOrder order = {checker, &test->test.rules, ++checker->stamp, 0, false};
    const AstList *with = &test->test.with;
    if (with->count == 0 && above)
        add_rule(&order, above);
    else if (with->count == 0 && !test->state->faulty)
        report_error(checker->diagnostics, test->name_span,
                     "put it below its rule, or name rules and packs in a 'with' clause",
                     "there is no rule above this test");
    for (size_t i = 0; i < with->count; i++) {
        const Ast *word = with->items[i];
        Unit *unit = test->state->with.items[i];
        Decl *rule = unit && word->domain.size ? rule_of_pack(checker, unit, word)
                                               : nearby_rule(checker, test->file, word);
        if (rule)
            add_rule(&order, rule);
        else if (!word->domain.size)
            add_unit(&order, unit);
    }
    for (size_t i = 0; i < test->state->implied.count; i++)
        add_unit(&order, test->state->implied.items[i]);
}
