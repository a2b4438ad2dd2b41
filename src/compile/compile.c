/* Compiling every declaration of a program. */
#include "compile/compiler.h"

static Code *compile_body(Arena *arena, const Decl *decl) {
    Compiler compiler = compiler_start(arena->context, decl);
    compile_expr(&compiler, decl->body);
    emit(&compiler, DO_RETURN, decl->body, 0, 0, 0);
    return compiler_finish(&compiler, arena);
}

/* Returns the list of a `means` or `returns` clause's values. */
static void compile_results(Compiler *compiler, const Clause *clause) {
    Expr *first = clause->values.items[0];
    uint32_t mark = new_slot(compiler);
    emit(compiler, DO_MARK, first, mark, 0, 0);
    for (size_t i = 0; i < clause->values.count; i++)
        compile_expr(compiler, clause->values.items[i]);
    emit(compiler, DO_LIST, first, mark, 0, 0);
    emit(compiler, DO_RETURN, first, 0, 0, 0);
}

/* An operator's clauses of one kind, with the `let`s before them. False when that is too large. */
static bool compile_op_clauses(Arena *arena, const Decl *op, ClauseKind kind, const Code **code) {
    size_t end = op->clauses.count;
    while (end > 0 && op->clauses.items[end - 1].kind != kind)
        end--;
    if (end == 0)
        return true;
    Compiler compiler = compiler_start(arena->context, op);
    for (size_t i = 0; i < end; i++) {
        const Clause *clause = compiler.clause = &op->clauses.items[i];
        if (clause->kind == CLAUSE_LET || (clause->kind == kind && kind == CLAUSE_REQUIRES))
            compile_clause(&compiler, clause);
        else if (clause->kind == kind)
            compile_results(&compiler, clause);
    }
    if (kind == CLAUSE_REQUIRES) {
        emit(&compiler, DO_NONE, compiler.clause->value, 0, 0, 0);
        emit(&compiler, DO_RETURN, compiler.clause->value, 0, 0, 0);
    }
    *code = compiler_finish(&compiler, arena);
    return *code != NULL;
}

/* The limit holds for all the instances of a rule together. */
static bool compile_instances(Arena *arena, const Decl *rule, Compiled *compiled) {
    const DeclList *instances = &rule->instances;
    size_t total = 0;
    compiled->instance_count = instances->count;
    compiled->instances = NEW_ARRAY(arena, const Code *, instances->count);
    for (size_t i = 0; i < instances->count; i++) {
        compiled->instances[i] = compile_rule(arena, instances->items[i]);
        total += compiled->instances[i] ? compiled->instances[i]->weight : MAX_INSTRUCTIONS + 1;
        if (total > MAX_INSTRUCTIONS)
            return false;
    }
    return true;
}

static bool compile_decl(Arena *arena, const Decl *decl, Compiled *compiled) {
    compiled->decl = decl;
    switch (decl->kind) {
    case DECL_DEFINE:
    case DECL_PARAM:
    case DECL_FN:
        compiled->body = compile_body(arena, decl);
        return compiled->body != NULL;
    case DECL_OP:
        return compile_op_clauses(arena, decl, CLAUSE_REQUIRES, &compiled->precondition) &&
               compile_op_clauses(arena, decl, CLAUSE_MEANS, &compiled->means) &&
               compile_op_clauses(arena, decl, CLAUSE_RETURNS, &compiled->returns);
    case DECL_TARGET:
        compiled->body = decl->body ? compile_body(arena, decl) : NULL;
        return (compiled->body || !decl->body) && compile_instances(arena, decl, compiled);
    case DECL_RULE:
        return compile_instances(arena, decl, compiled);
    default:
        return true;
    }
}

static void report_too_large(Program *program, const Decl *decl) {
    Diagnostic error = {
        .severity = SEVERITY_ERROR,
        .span = decl->name_span,
        .message = arena_printf(&program->arena,
                                "'%s' is too large: it compiles to more than %d instructions",
                                decl->name, MAX_INSTRUCTIONS),
        .help = "each use of a named pattern, and each entry of 'for', is compiled separately",
    };
    ARENA_PUSH(program->diagnostics.arena, &program->diagnostics.list, error);
    program->diagnostics.error_count++;
}

RuleSet *ruleset_compile(Program *program) {
    RuleSet *rules = NEW(&program->arena, RuleSet);
    rules->program = program;
    rules->compiled = NEW_ARRAY(&program->arena, Compiled, program->decl_count);
    for (size_t p = 0; p < program->packs.count; p++) {
        const Pack *pack = program->packs.items[p];
        for (size_t f = 0; f < pack->files.count; f++) {
            const DeclList *decls = &pack->files.items[f]->decls;
            for (size_t d = 0; d < decls->count; d++) {
                const Decl *decl = decls->items[d];
                if (!compile_decl(&program->arena, decl, &rules->compiled[decl->index])) {
                    report_too_large(program, decl);
                    return rules;
                }
            }
        }
    }
    return rules;
}
