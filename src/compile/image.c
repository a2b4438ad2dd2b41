/* Making and loading images. One set of functions does both, so the two can't disagree: each
 * "moves" a part, which writes it when making and fills it in when loading. */
#include "compile/image.h"

#include "check/shipped.h"
#include "compile/bytecode.h"

typedef struct Serializer {
    bool loading;
    Arena *arena;
    Text fields; /* What has been made so far. */
    Text blocks;
    Image left; /* What has yet to be loaded. */
    RuleSet *rules;
} Serializer;

/* Returns where the bytes are in the image, or `data` when making. */
static const void *move_bytes(Serializer *m, Text *made, Bytes *left, const void *data,
                              size_t size) {
    if (!m->loading) {
        text_add_bytes(made, (Bytes){data, size});
        return data;
    }
    left->data += size;
    left->size -= size;
    return left->data - size;
}

static void move_field(Serializer *m, void *field, size_t size) {
    const void *bytes = move_bytes(m, &m->fields, &m->left.fields, field, size);
    if (m->loading)
        memcpy(field, bytes, size);
}

/* For a field with no pointers in it. */
#define MOVE(m, field) move_field(m, (void *)&(field), sizeof(field))

static const void *move_block(Serializer *m, const void *data, size_t size) {
    static const char padding[DATA_ALIGNMENT];
    const void *block = move_bytes(m, &m->blocks, &m->left.blocks, data, size);
    move_bytes(m, &m->blocks, &m->left.blocks, padding, -size % DATA_ALIGNMENT);
    return block;
}

static Bytes move_text(Serializer *m, Bytes text) {
    MOVE(m, text.size);
    text.data = move_bytes(m, &m->fields, &m->left.fields, text.data, text.size);
    move_bytes(m, &m->fields, &m->left.fields, "", 1);
    return text;
}

static void move_name(Serializer *m, const char **name) {
    *name = move_text(m, m->loading ? (Bytes){0} : bytes_of(*name)).data;
}

/* The array whose items are to be moved next: a new one when loading. */
static void *room_for(Serializer *m, const void *items, size_t count, size_t size) {
    return m->loading ? arena_alloc(m->arena, count, size) : (void *)items;
}

#define MOVE_COUNT(m, items, count) \
    (MOVE(m, count), (items) = room_for(m, items, count, sizeof *(items)))

/* The same for one object, which may be missing. */
static void *room_if_present(Serializer *m, const void *object, size_t size) {
    bool present = object != NULL;
    MOVE(m, present);
    return present ? room_for(m, object, 1, size) : NULL;
}

static void move_strings(Serializer *m, const Bytes **strings, uint32_t count) {
    Bytes *items = room_for(m, *strings, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = move_text(m, items[i]);
    *strings = items;
}

static const Code *move_code(Serializer *m, const Code *given, const Decl *decl) {
    Code *code = room_if_present(m, given, sizeof *code);
    if (!code)
        return NULL;
    if (m->loading)
        code->decl = decl;
    MOVE(m, code->count);
    MOVE(m, code->data_size);
    MOVE(m, code->string_count);
    MOVE(m, code->slot_count);
    MOVE(m, code->root_slot);
    MOVE(m, code->root_op_count);
    MOVE(m, code->prefilter);
    code->instrs = move_block(m, code->instrs, code->count * sizeof(Instr));
    code->data = move_block(m, code->data, code->data_size);
    move_strings(m, &code->strings, code->string_count);
    OpId *root_ops = room_for(m, code->root_ops, code->root_op_count, sizeof *root_ops);
    for (size_t i = 0; i < code->root_op_count; i++)
        MOVE(m, root_ops[i]);
    code->root_ops = root_ops;
    return code;
}

/* A declared operator's default is a number, a string or a list of them. */
static const Attr *move_default(Serializer *m, const AttrSpec *spec) {
    Attr *attr = room_if_present(m, spec->fallback, sizeof *attr);
    if (!attr)
        return NULL;
    attr->name = spec->name;
    attr->kind = spec->kind;
    MOVE(m, attr->count);
    if (attr->kind == ATTR_STRING)
        attr->s = move_text(m, attr->s);
    else if (attr->kind == ATTR_STRINGS)
        move_strings(m, &attr->strings, attr->count);
    else if (attr->kind == ATTR_INTS)
        attr->ints = move_block(m, attr->ints, attr->count * sizeof *attr->ints);
    else if (attr->kind == ATTR_FLOATS)
        attr->floats = move_block(m, attr->floats, attr->count * sizeof *attr->floats);
    else if (attr->kind == ATTR_FLOAT)
        MOVE(m, attr->f);
    else
        MOVE(m, attr->i);
    return attr;
}

static const Formal *move_formals(Serializer *m, const Formal *given, uint32_t *count) {
    MOVE(m, *count);
    Formal *formals = room_for(m, given, *count, sizeof *formals);
    for (size_t i = 0; i < *count; i++) {
        move_name(m, &formals[i].name);
        MOVE(m, formals[i].arity);
        MOVE(m, formals[i].constraint);
        MOVE(m, formals[i].mixed);
        MOVE(m, formals[i].needed_by);
    }
    return formals;
}

/* A declared operator has no type constraints. */
static const Signature *move_signature(Serializer *m, const Signature *given) {
    Signature *signature = room_for(m, given, 1, sizeof *signature);
    MOVE(m, signature->op);
    move_name(m, &signature->domain);
    move_name(m, &signature->name);
    MOVE(m, signature->since);
    MOVE(m, signature->min_inputs);
    MOVE(m, signature->min_outputs);
    signature->inputs = move_formals(m, signature->inputs, &signature->input_count);
    signature->outputs = move_formals(m, signature->outputs, &signature->output_count);
    MOVE_COUNT(m, signature->attrs, signature->attr_count);
    for (size_t i = 0; i < signature->attr_count; i++) {
        AttrSpec *spec = (AttrSpec *)&signature->attrs[i];
        move_name(m, &spec->name);
        MOVE(m, spec->kind);
        MOVE(m, spec->required);
        MOVE(m, spec->holds_dtype);
        spec->fallback = move_default(m, spec);
    }
    return signature;
}

/* As much of a body as tells a domain's name, or what kind of value a param takes. */
static Expr *move_outline(Serializer *m, Expr *given) {
    while (given && given->kind == EXPR_DEFINE)
        given = given->decl->body;
    Expr *expr = room_for(m, given, 1, sizeof *expr);
    MOVE(m, expr->kind);
    if (expr->kind == EXPR_LITERAL)
        MOVE(m, expr->value.kind);
    if (expr_is_literal(expr, TERM_STRING))
        expr->value = term_string(move_text(m, term_text(expr->value)));
    if (expr->kind == EXPR_LIST) {
        MOVE_COUNT(m, expr->items.items, expr->items.count);
        for (size_t i = 0; i < expr->items.count; i++) {
            Expr *item = move_outline(m, expr->items.items[i]);
            if (m->loading)
                expr->items.items[i] = item;
        }
    }
    return expr;
}

static void move_rule(Serializer *m, Decl *decl, Compiled *compiled) {
    MOVE(m, decl->rule);
    MOVE_COUNT(m, compiled->instances, compiled->instance_count);
    for (size_t i = 0; i < compiled->instance_count; i++)
        compiled->instances[i] = move_code(m, compiled->instances[i], decl);
}

static void move_decl(Serializer *m, Decl *decl, File *file) {
    MOVE(m, decl->kind);
    MOVE(m, decl->index);
    MOVE(m, decl->name_span.start);
    MOVE(m, decl->name_span.end);
    decl->name_span.source = &file->source;
    decl->file = file;
    if (decl->kind != DECL_USE && decl->kind != DECL_INCLUDE)
        move_name(m, &decl->name);
    Compiled *compiled = &m->rules->compiled[decl->index];
    compiled->decl = decl;
    if (decl->kind == DECL_RULE || decl->kind == DECL_BUILTIN) {
        move_rule(m, decl, compiled);
    } else if (decl->kind == DECL_OP) {
        decl->signature = move_signature(m, decl->signature);
        compiled->precondition = move_code(m, compiled->precondition, decl);
        compiled->means = move_code(m, compiled->means, decl);
        compiled->returns = move_code(m, compiled->returns, decl);
    } else {
        compiled->body = move_code(m, compiled->body, decl);
    }
    if (decl->kind == DECL_DOMAIN || decl->kind == DECL_PARAM) {
        Expr *outline = move_outline(m, decl->body);
        decl->body = m->loading ? outline : decl->body;
    }
}

static void move_file(Serializer *m, File *file) {
    size_t place = 0;
    while (!m->loading && strcmp(shipped_files[place].path, file->source.path) != 0)
        place++;
    MOVE(m, place);
    file->source.path = shipped_files[place].path;
    file->source.text = shipped_files[place].text;
    MOVE_COUNT(m, file->decls.items, file->decls.count);
    for (size_t i = 0; i < file->decls.count; i++) {
        file->decls.items[i] = room_for(m, file->decls.items[i], 1, sizeof(Decl));
        move_decl(m, file->decls.items[i], file);
    }
}

static void move_pack(Serializer *m, Pack *pack) {
    move_name(m, &pack->name);
    MOVE(m, pack->hash);
    MOVE(m, pack->requested);
    MOVE(m, pack->runs);
    MOVE_COUNT(m, pack->files.items, pack->files.count);
    for (size_t i = 0; i < pack->files.count; i++) {
        pack->files.items[i] = room_for(m, pack->files.items[i], 1, sizeof(File));
        pack->files.items[i]->pack = pack;
        move_file(m, pack->files.items[i]);
    }
}

/* A list of declarations that have been moved already. */
static void move_mentions(Serializer *m, DeclList *list) {
    MOVE_COUNT(m, list->items, list->count);
    for (size_t i = 0; i < list->count; i++) {
        uint32_t index = m->loading ? 0 : list->items[i]->index;
        MOVE(m, index);
        list->items[i] = (Decl *)m->rules->compiled[index].decl;
    }
}

static void move_rules(Serializer *m) {
    Program *program = m->rules->program;
    MOVE_COUNT(m, m->rules->compiled, program->decl_count);
    MOVE_COUNT(m, program->packs.items, program->packs.count);
    for (size_t i = 0; i < program->packs.count; i++) {
        program->packs.items[i] = room_for(m, program->packs.items[i], 1, sizeof(Pack));
        move_pack(m, program->packs.items[i]);
    }
    move_mentions(m, &program->rules);
    move_mentions(m, &program->operators);
    move_mentions(m, &program->params);
}

Image image_make(RuleSet *rules) {
    Context *context = rules->program->context;
    Serializer m = {.fields = {.context = context}, .blocks = {.context = context}, .rules = rules};
    move_rules(&m);
    return (Image){{text_string(&m.fields), m.fields.size},
                   {text_string(&m.blocks), m.blocks.size}};
}

RuleSet *image_load(Context *context, Image image) {
    Program *program = program_new(context);
    Serializer m = {.loading = true, .arena = &program->arena, .left = image};
    m.rules = NEW(m.arena, RuleSet);
    m.rules->program = program;
    move_rules(&m);
    return m.rules;
}
