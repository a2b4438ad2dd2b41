/* Builds the signatures of declared operators, and finds operators by name. */
#include "check/checker.h"

#include <string.h>

static AttrSpec attr_spec(Checker *checker, const OpParam *param) {
    static const char *const names[] = {"int",    "float",   "string", "ints",
                                        "floats", "strings", "tensor", "dtype"};
    static const AttrKind kinds[] = {ATTR_INT,    ATTR_FLOAT,  ATTR_STRING,
                                     ATTR_INTS,   ATTR_FLOATS, ATTR_STRINGS,
                                     ATTR_TENSOR, ATTR_INT,    ATTR_UNDEFINED};
    const Ast *type = ast_target_name(param->type);
    AttrSpec spec = {
        .name = ast_target_name(param->name)->text.data,
        .kind = kinds[find_word(checker->diagnostics, type->span, type->text, "attribute type",
                                names, COUNT_OF(names))],
        .required = !param->fallback && param->name->kind != AST_OPTIONAL &&
                    param->type->kind != AST_OPTIONAL,
        .holds_dtype = bytes_is(type->text, "dtype"),
    };
    if (param->name->kind == AST_SPLAT || param->type->kind == AST_SPLAT)
        report_error(checker->diagnostics, param->name->span, "a list is ints, floats or strings",
                     "an attribute can't be variadic");
    return spec;
}

/* Appends an input or output, and keeps `*fewest` at the last one that must be there. */
static void add_formal(Checker *checker, const Ast *target, Formal *formals, uint32_t *count,
                       uint32_t *fewest) {
    if (*count > 0 && formals[*count - 1].arity == ARITY_VARIADIC)
        report_error(checker->diagnostics, target->span, NULL, "nothing can follow '*%s'",
                     formals[*count - 1].name);
    Arity arity = target->kind == AST_SPLAT      ? ARITY_VARIADIC
                  : target->kind == AST_OPTIONAL ? ARITY_OPTIONAL
                                                 : ARITY_ONE;
    formals[(*count)++] = (Formal){ast_target_name(target)->text.data, arity, -1, true, 0};
    if (arity == ARITY_ONE)
        *fewest = *count;
}

static void add_params(Checker *checker, Decl *decl, Signature *signature) {
    size_t count = decl->state->ast->op_params.count;
    Formal *inputs = NEW_ARRAY(checker->arena, Formal, count);
    AttrSpec *attrs = NEW_ARRAY(checker->arena, AttrSpec, count);
    signature->inputs = inputs;
    signature->attrs = attrs;
    for (size_t i = 0; i < count && !decl->state->faulty; i++) {
        const OpParam *param = &decl->state->ast->op_params.items[i];
        if (!param->type && signature->attr_count > 0) {
            report_error(checker->diagnostics, param->name->span,
                         "an attribute needs a type: 'alpha: float'",
                         "inputs come before attributes");
            decl->state->faulty = true;
        } else if (!param->type) {
            add_formal(checker, param->name, inputs, &signature->input_count,
                       &signature->min_inputs);
        } else if (signature->attr_count == SIGNATURE_MAX_ATTRS) {
            report_error(checker->diagnostics, param->name->span, NULL,
                         "an operator may have at most %d attributes", SIGNATURE_MAX_ATTRS);
            decl->state->faulty = true;
        } else {
            attrs[signature->attr_count++] = attr_spec(checker, param);
        }
    }
}

static void set_needed_by(Checker *checker, const Signature *signature, const Ast *input,
                          Formal *output) {
    for (uint32_t i = 0; i < signature->input_count; i++)
        if (bytes_is(input->text, signature->inputs[i].name))
            output->needed_by = i + 1;
    if (output->needed_by == 0)
        report_error(checker->diagnostics, input->span, NULL, "%s has no input '%s'",
                     signature->name, input->text.data);
    else if (output->arity != ARITY_OPTIONAL)
        report_error(checker->diagnostics, input->span,
                     arena_printf(checker->arena, "write '%s?'", output->name),
                     "only an optional output can depend on an input");
}

static void add_outputs(Checker *checker, const Decl *decl, Signature *signature) {
    const AstDecl *ast = decl->state->ast;
    Formal *outputs = NEW_ARRAY(checker->arena, Formal, ast->outputs.count + 1);
    signature->outputs = outputs;
    for (size_t i = 0; i < ast->outputs.count; i++) {
        const OpOutput *output = &ast->outputs.items[i];
        add_formal(checker, output->name, outputs, &signature->output_count,
                   &signature->min_outputs);
        if (output->needed_by && !decl->state->faulty)
            set_needed_by(checker, signature, output->needed_by, &outputs[i]);
    }
    if (ast->outputs.count == 0) {
        outputs[0] = (Formal){"output", ARITY_ONE, -1, true, 0};
        signature->output_count = signature->min_outputs = 1;
    }
}

OpId operator_id(Checker *checker, Decl *decl, const char *domain) {
    const char *key = arena_printf(checker->arena, "%zu:%s%s", strlen(domain), domain, decl->name);
    const Decl *first = map_get_text(&checker->operator_ids, key);
    if (first)
        return first->signature->op;
    DeclList *operators = &checker->program->operators;
    map_put_text(checker->arena->context, &checker->operator_ids, key, decl);
    ARENA_PUSH(checker->arena, operators, decl);
    return (OpId)(OP_STANDARD_COUNT + operators->count - 1);
}

/* A runtime may have had an operator before ONNX gave one the same name, so the version counts. */
static bool is_standard_in(const Decl *domain, Bytes name) {
    OpId op = op_find(domain->body->value.chars, name);
    return op != OP_NONE && op_oldest(op)->since <= domain->state->version;
}

void operator_declare(Checker *checker, Decl *decl) {
    const Ast *name = decl->state->ast->subject;
    if (name && name->domain.size == 0)
        report_error(
            checker->diagnostics, name->span,
            arena_printf(checker->arena,
                         "write 'op acme::%s', after 'domain acme = \"com.acme\" version 1'",
                         decl->name),
            "a declared operator needs a domain");
    const Decl *domain = name && name->domain.size ? scope_domain(checker, decl->file, name) : NULL;
    if (domain && is_standard_in(domain, name->text)) {
        report_error(checker->diagnostics, name->span, "remove the declaration",
                     "%s is a standard operator", decl->name);
        domain = NULL;
    }
    if (!domain) {
        decl->state->faulty = true;
        return;
    }
    Signature *signature = NEW(checker->arena, Signature);
    signature->domain = domain->body->value.chars;
    signature->name = decl->name;
    signature->since = domain->state->version;
    signature->op = operator_id(checker, decl, signature->domain);
    add_params(checker, decl, signature);
    add_outputs(checker, decl, signature);
    decl->signature = signature;
    map_put(checker->arena->context, &checker->declarations, signature, decl);
}

static void set_default(Checker *checker, const Decl *decl, const OpParam *param,
                        const Expr *fallback, AttrSpec *spec) {
    Constant constant = constant_value(checker, decl, fallback);
    if (constant.obstacle || constant.value.kind == TERM_PARAM)
        report_error(checker->diagnostics, fallback->span,
                     "write a literal, or the name of a 'define'", "a default must be a constant");
    if (term_is_undecided(constant.value) || constant.value.kind == TERM_NONE ||
        spec->kind == ATTR_UNDEFINED)
        return;
    Attr *attr = NEW(checker->arena, Attr);
    *attr = (Attr){.name = spec->name, .kind = spec->kind};
    if (!fact_to_attr(checker->arena, constant.value, attr))
        report_error(checker->diagnostics, fallback->span,
                     spec->kind == ATTR_TENSOR ? "make it optional instead: 'tensor?'" : NULL,
                     "the default of '%s' does not fit its type, %s", spec->name,
                     ast_target_name(param->type)->text.data);
    spec->fallback = attr;
    spec->holds_dtype |= constant.value.kind == TERM_DTYPE;
}

void operator_set_defaults(Checker *checker, Decl *decl) {
    const Signature *signature = decl->signature;
    for (size_t i = 0; !decl->state->faulty && i < signature->attr_count; i++) {
        size_t at = signature->input_count + i;
        if (decl->state->defaults.items[at])
            set_default(checker, decl, &decl->state->ast->op_params.items[at],
                        decl->state->defaults.items[at], (AttrSpec *)&signature->attrs[i]);
    }
}

Expr *operator_find(Checker *checker, const File *file, const Ast *name) {
    const Decl *domain = name->domain.size ? scope_domain(checker, file, name) : NULL;
    if (name->domain.size && !domain)
        return NULL;
    Name key = {SPACE_OP, name->text.data, domain ? domain->body->value.chars : ""};
    OpId op = op_find(key.qualifier, name->text);
    Decl *decl = op == OP_NONE || domain ? scope_find(checker, file, key, name->span) : NULL;
    if (op == OP_NONE && !decl)
        return NULL;
    Expr *found = expr_new(checker, EXPR_OPERATOR, name->span);
    found->signature = decl ? decl->signature : op_newest(op);
    found->decl = decl;
    return found;
}

/* Whether the unit declares an operator of that name, in any domain. */
static const Decl *declared_anywhere(const Unit *unit, const char *name) {
    for (size_t i = 0; i < unit->files.count; i++) {
        const DeclList *decls = &unit->files.items[i]->decls;
        for (size_t j = 0; j < decls->count; j++)
            if (decls->items[j]->kind == DECL_OP && !strcmp(decls->items[j]->name, name))
                return decls->items[j];
    }
    return NULL;
}

static const char *other_domain_help(Checker *checker, const File *file, const Ast *name,
                                     const Decl *decl) {
    for (size_t i = 0; !decl && i < file->scope->imports.count; i++)
        decl = declared_anywhere(file->scope->imports.items[i], name->text.data);
    if (decl && decl->signature)
        return arena_printf(checker->arena, "did you mean '%s::%s'?",
                            decl->state->ast->subject->domain.data, decl->name);
    if (op_find("", name->text) != OP_NONE)
        return arena_printf(checker->arena, "the standard operator is just '%s'", name->text.data);
    if (op_find("ai.onnx.ml", name->text) != OP_NONE)
        return arena_printf(checker->arena, "did you mean 'ml::%s'?", name->text.data);
    return NULL;
}

void operator_report_unknown(Checker *checker, const File *file, const Ast *name,
                             Suggestion suggestion) {
    checker->diagnostics->errors_seen++;
    if (diagnostics_full(checker->diagnostics) ||
        diagnostics_has_error_at(checker->diagnostics, name->span))
        return;
    const Decl *domain = name->domain.size ? scope_domain(checker, file, name) : NULL;
    const Decl *own = declared_anywhere(&file->scope->own, name->text.data);
    if ((name->domain.size && !domain) || (own && !own->signature))
        return;
    const char *help = other_domain_help(checker, file, name, own);
    if (help) {
        report_error(checker->diagnostics, name->span, help, "unknown operator '%.*s'",
                     SPAN_ARGS(name->span));
        return;
    }
    Name key = {SPACE_OP, name->text.data, domain ? domain->body->value.chars : ""};
    for (OpId op = OP_NONE + 1; op < OP_STANDARD_COUNT; op++)
        if (!strcmp(op_newest(op)->domain, key.qualifier))
            suggest(&suggestion, op_newest(op)->name);
    help = domain
               ? arena_printf(checker->arena, "declare it: op %.*s(x, ...)", SPAN_ARGS(name->span))
               : "an operator that ONNX lacks is declared by 'op', and written 'domain::Name'";
    /* A failed import can't be what hides a standard operator. */
    if (!domain && file->scope->lacks_imports)
        report_error(checker->diagnostics, name->span,
                     suggestion_help(checker->arena, &suggestion, help), "unknown operator '%s'",
                     name->text.data);
    scope_report_unknown(checker, file, key, name->span, "operator", suggestion, help);
}
