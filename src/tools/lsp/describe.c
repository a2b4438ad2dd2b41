/* What hover and completion say of an operator, a declaration or another name. */
#include "check/types.h"
#include "tools/lsp/site.h"

#include <inttypes.h>

enum { MOST_LINES_QUOTED = 8, SIGNATURE_WIDTH = 80 };

static void add_item(Text *text, const Attr *attr, size_t index) {
    if (attr->kind == ATTR_INT || attr->kind == ATTR_INTS)
        text_printf(text, "%" PRId64, attr->kind == ATTR_INT ? attr->i : attr->ints[index]);
    else if (attr->kind == ATTR_FLOAT || attr->kind == ATTR_FLOATS)
        text_add_number(text, attr->kind == ATTR_FLOAT ? attr->f : attr->floats[index], true);
    else if (attr->kind == ATTR_STRING || attr->kind == ATTR_STRINGS)
        text_add_quoted(text, attr->kind == ATTR_STRING ? attr->s : attr->strings[index]);
}

static void add_default(Text *text, const AttrSpec *spec) {
    const Attr *attr = spec->fallback;
    if (spec->holds_dtype && attr->kind == ATTR_INT && dtype_from_code(attr->i) != DTYPE_UNKNOWN) {
        text_add(text, dtype_name(dtype_from_code(attr->i)));
    } else if (attr->kind < ATTR_FLOATS) {
        add_item(text, attr, 0);
    } else {
        text_add(text, "[");
        for (size_t i = 0; i < attr->count; i++) {
            text_add(text, i > 0 ? ", " : "");
            add_item(text, attr, i);
        }
        text_add(text, "]");
    }
}

/* As an `op` would declare it. */
static const char *spell_attr(Arena *arena, const AttrSpec *spec) {
    static const char *const kinds[] = {
        "?",    "float",   "int",     "string", "tensor",        "graph",          "floats",
        "ints", "strings", "tensors", "graphs", "sparse_tensor", "sparse_tensors", "type",
        "types"};
    Text text = {.context = arena->context};
    text_printf(&text, "%s%s: %s", spec->name, spec->required || spec->fallback ? "" : "?",
                spec->holds_dtype ? "dtype" : kinds[spec->kind]);
    if (spec->fallback) {
        text_add(&text, " = ");
        add_default(&text, spec);
    }
    return text_string(&text);
}

static const char *spell_formal(Arena *arena, const Formal *formal) {
    return arena_printf(arena, "%s%s%s", formal->arity == ARITY_VARIADIC ? "*" : "", formal->name,
                        formal->arity == ARITY_OPTIONAL ? "?" : "");
}

/* Adds an item of a list. `*line` is where the text's last line starts, or NULL not to wrap. */
static void add_listed(Text *text, size_t *line, bool is_first, const char *item) {
    bool wraps = line && !is_first && text->size - *line + strlen(item) >= SIGNATURE_WIDTH;
    text_add(text, is_first ? "" : wraps ? ",\n" : ", ");
    if (wraps)
        *line = text->size;
    text_printf(text, "%s%s", wraps ? "    " : "", item);
}

static const char *spell_signature(Arena *arena, Meaning meaning, bool wraps) {
    const Signature *signature = meaning.signature;
    Text text = {.context = arena->context};
    size_t *line = wraps ? NEW(arena, size_t) : NULL;
    if (meaning.decl)
        text_printf(&text, "op %s::", meaning.decl->state->ast->subject->domain.data);
    text_printf(&text, "%s(", signature->name);
    for (size_t i = 0; i < signature->input_count; i++)
        add_listed(&text, line, i == 0, spell_formal(arena, &signature->inputs[i]));
    for (size_t i = 0; i < signature->attr_count; i++)
        add_listed(&text, line, i + signature->input_count == 0,
                   spell_attr(arena, &signature->attrs[i]));
    bool names_outputs = !meaning.decl || meaning.decl->state->ast->outputs.count > 0;
    text_add(&text, names_outputs ? ") -> " : ")");
    for (size_t i = 0; names_outputs && i < signature->output_count; i++)
        add_listed(&text, line, i == 0, spell_formal(arena, &signature->outputs[i]));
    return text_string(&text);
}

/* A line such as "- `X`, `Y`: float, double". */
static void add_constraint(Text *text, const Signature *signature, int constraint) {
    const char *separator = "\n- ";
    for (size_t i = 0; i < signature->input_count + signature->output_count; i++) {
        const Formal *formal = i < signature->input_count
                                   ? &signature->inputs[i]
                                   : &signature->outputs[i - signature->input_count];
        if (formal->constraint != constraint)
            continue;
        text_printf(text, "%s`%s`", separator, formal->name);
        separator = ", ";
    }
    if (*separator != ',')
        return;
    const Constraint *types = &signature->constraints[constraint];
    separator = ": ";
    for (DType dtype = DTYPE_UNKNOWN + 1; dtype < DTYPE_COUNT; dtype++) {
        if (!(types->tensors >> dtype & 1))
            continue;
        text_printf(text, "%s%s", separator, dtype_name(dtype));
        separator = ", ";
    }
    if (types->sequences)
        text_printf(text, "%sa sequence", separator);
    if (types->optionals)
        text_printf(text, "%san optional", types->sequences ? ", " : separator);
}

static const char *standard_doc(Arena *arena, const Signature *signature) {
    Text text = {.context = arena->context};
    int64_t first = op_oldest(signature->op)->since;
    text_printf(&text, "An operator of %s since opset %" PRId64 ".",
                *signature->domain ? signature->domain : "standard ONNX", first);
    if (signature->since > first)
        text_printf(&text, " %s opset %" PRId64 ".",
                    signature->deprecated ? "It is withdrawn from" : "This is its form from",
                    signature->since);
    text_add(&text, "\n");
    for (uint32_t i = 0; i < signature->constraint_count; i++)
        add_constraint(&text, signature, (int)i);
    return text_string(&text);
}

/* With every line ending as \n. NULL if it has too many lines. */
static const char *quote(Arena *arena, Span span) {
    Bytes source = span_text(span);
    char *copy = arena_alloc(arena, source.size + 1, 1);
    size_t lines = 1;
    for (size_t from = 0, to = 0; from < source.size; from++) {
        if (source.data[from] == '\r' && source.data[from + 1] == '\n')
            continue;
        copy[to] = source.data[from] == '\r' ? '\n' : source.data[from];
        lines += copy[to++] == '\n';
    }
    return lines <= MOST_LINES_QUOTED ? copy : NULL;
}

/* The keyword, the name and any parameters. A rule's head has its modifiers too. */
static const char *spell_head(Arena *arena, const Decl *decl) {
    const AstDecl *ast = decl->state->ast;
    Text text = {.context = arena->context};
    text_printf(&text, "%s%s ", ast->is_private ? "private " : "", decl_keyword(decl->kind));
    text_add_bytes(&text, span_text(decl->name_span));
    if (decl->kind == DECL_FN || decl->kind == DECL_PATTERN) {
        text_add(&text, "(");
        for (size_t i = 0; i < ast->params.count; i++)
            add_listed(&text, NULL, i == 0, ast->params.items[i]->text.data);
        text_add(&text, ")");
    } else if (decl->kind == DECL_RULE) {
        const char *rest = decl->span.source->text.data + decl->name_span.end;
        size_t size = strcspn(rest, "#\r\n");
        text_add_bytes(&text, (Bytes){rest, size});
    }
    return text_string(&text);
}

static Description describe_decl(const Site *site, Meaning meaning, bool in_full) {
    const Decl *decl = meaning.decl;
    const char *code = NULL;
    bool is_quoted = in_full && !decl->state->next_definition && decl->kind != DECL_TEST;
    if (meaning.signature)
        code = spell_signature(site->arena, meaning, in_full);
    else if (is_quoted)
        code = quote(site->arena, decl->span);
    Description description = {code ? code : spell_head(site->arena, decl), decl->doc};
    for (const Decl *next = decl; next && !*description.doc; next = next->state->next_definition)
        description.doc = next->doc;
    if (in_full && decl->file != site->file)
        description.doc = arena_printf(site->arena, "%s%sFrom `%s`, in the pack `%s`.",
                                       description.doc, *description.doc ? "\n\n" : "",
                                       path_leaf(decl->file->source.path), decl->file->pack->name);
    return description;
}

static Description describe_attribute(Arena *arena, Meaning meaning) {
    return (Description){spell_attr(arena, meaning.attr),
                         arena_printf(arena, "%s attribute of `%s`.",
                                      meaning.attr->required ? "A required" : "An optional",
                                      meaning.signature->name)};
}

static Description describe_variable(const Site *site, Meaning meaning) {
    unsigned kinds = possible(meaning.type);
    bool is_known = kinds != 0 && (kinds & (kinds - 1)) == 0;
    const char *type = is_known ? type_name(&(Typer){.checker = site->checker}, meaning.type) : "";
    return (Description){arena_printf(site->arena, "%.*s", SPAN_ARGS(meaning.span)),
                         arena_printf(site->arena, "A variable%s%s, bound on line %u.",
                                      is_known ? " that holds " : "", type,
                                      span_position(meaning.span).line)};
}

static Description describe_pack(Arena *arena, const Unit *unit) {
    const File *first = unit->files.items[0];
    bool is_file = unit == &first->scope->own;
    return (Description){is_file ? path_leaf(first->source.path)
                                 : arena_printf(arena, "pack %s", unit->pack->name),
                         is_file ? first->syntax->doc : unit->pack->doc};
}

Description describe_meaning(const Site *site, Meaning meaning, bool in_full) {
    Arena *arena = site->arena;
    switch (meaning.kind) {
    case MEANS_ATTRIBUTE:
        return describe_attribute(arena, meaning);
    case MEANS_FUNCTION:
        return describe_function(meaning.function);
    case MEANS_VARIABLE:
        return describe_variable(site, meaning);
    case MEANS_PACK:
        return describe_pack(arena, meaning.unit);
    case MEANS_DTYPE:
        return (Description){dtype_name(meaning.dtype), "An element type."};
    default:
        if (meaning.decl)
            return describe_decl(site, meaning, in_full);
        return (Description){spell_signature(arena, meaning, in_full),
                             in_full ? standard_doc(arena, meaning.signature) : ""};
    }
}

/* `##` lines are plain text with code between backticks, so `a*b*c` must not turn into italics. */
static void add_escaped(Text *text, const char *doc) {
    bool in_code = false;
    for (const char *at = doc; *at; at++) {
        if (*at == '`')
            in_code = !in_code && strchr(at + 1, '`');
        bool is_before_space = at[1] == ' ' || at[1] == '\n' || at[1] == '\0';
        bool is_after_space = at == doc || at[-1] == ' ' || at[-1] == '\n';
        bool marks = (*at == '*' && !(is_before_space && at > doc && at[-1] == ' ')) ||
                     (*at == '_' && is_after_space) ||
                     (*at == '<' && !is_before_space && at[1] != '=') ||
                     (*at == '(' && at > doc && at[-1] == ']');
        text_add(text, marks && !in_code ? "\\" : "");
        text_add_bytes(text, (Bytes){at, 1});
    }
}

void add_description(const LspCall *call, const char *key, Description description, bool markdown) {
    Text text = {.context = call->arena->context};
    if (*description.code)
        text_printf(&text, markdown ? "```rw\n%s\n```%s" : "%s%s", description.code,
                    *description.doc ? "\n\n" : "");
    if (markdown)
        add_escaped(&text, description.doc);
    else
        text_add(&text, description.doc);
    json_begin_object(call->json, key);
    json_add_string(call->json, "kind", markdown ? "markdown" : "plaintext");
    json_add_string(call->json, "value", text_string(&text));
    json_end_object(call->json);
    text_free(&text);
}
