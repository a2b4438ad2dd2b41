/* Completion: all that may stand at the cursor. The client picks by what has been typed. */
#include "check/shipped.h"
#include "tools/lsp/site.h"

#include <jansson.h>

/* The protocol's CompletionItemKind. */
typedef enum OfferKind {
    OFFER_FUNCTION = 3,
    OFFER_VARIABLE = 6,
    OFFER_CLASS = 7,
    OFFER_MODULE = 9,
    OFFER_PROPERTY = 10,
    OFFER_KEYWORD = 14,
    OFFER_ENUM_MEMBER = 20,
    OFFER_CONSTANT = 21,
    OFFER_STRUCT = 22,
    OFFER_OPERATOR = 24,
} OfferKind;

/* Offers sort in the order of their groups. */
typedef struct Offers {
    const LspCall *call;
    const Site *site;
    unsigned group;
    Map labels[OFFER_OPERATOR + 1]; /* Of each kind, so that a hidden name is not offered too. */
} Offers;

static void offer(Offers *offers, OfferKind kind, const char *label, Meaning meaning) {
    const LspCall *call = offers->call;
    JsonWriter *json = call->json;
    if (!*label || map_get_text(&offers->labels[kind], label))
        return;
    map_put_text(call->arena->context, &offers->labels[kind], label, offers);
    json_begin_object(json, NULL);
    json_add_string(json, "label", label);
    json_add_unsigned(json, "kind", kind);
    json_add_string(json, "sortText", arena_printf(call->arena, "%02u%s", offers->group, label));
    const Token *next = offers->site->token + offers->site->is_on_token;
    if (kind == OFFER_PROPERTY && next->kind != TOKEN_ASSIGN)
        json_add_string(json, "insertText", arena_printf(call->arena, "%s=", label));
    if (meaning.kind != MEANS_NOTHING) {
        Description description = describe_meaning(offers->site, meaning, false);
        json_add_string(json, "detail", description.code);
        if (*description.doc)
            add_description(call, "documentation", (Description){"", description.doc},
                            call->server->takes_markdown_in_completions);
    }
    json_end_object(json);
}

/* The words are between spaces. */
static void offer_words(Offers *offers, OfferKind kind, const char *words) {
    while (*words) {
        size_t size = strcspn(words, " ");
        offer(offers, kind, arena_string(offers->call->arena, words, size), (Meaning){0});
        words += size + (words[size] == ' ');
    }
    offers->group++;
}

static void offer_keywords(Offers *offers) {
    switch (offers->site->head) {
    case TOKEN_RULE:
        if (offers->site->piece == TOKEN_RULE)
            offer_words(offers, OFFER_KEYWORD,
                        "exact rounds lossy finite nonempty once in priority for");
        offer_words(offers, OFFER_KEYWORD, "match where let replace");
        break;
    case TOKEN_PATTERN:
        offer_words(offers, OFFER_KEYWORD, "match where let");
        break;
    case TOKEN_OP:
        offer_words(offers, OFFER_KEYWORD, "requires let means returns");
        break;
    case TOKEN_TARGET:
        offer_words(offers, OFFER_KEYWORD, "opset accept reject tensors match where let because");
        break;
    case TOKEN_TEST:
        offer_words(offers, OFFER_KEYWORD,
                    "with set opset input const let output model tolerance expect match where");
        break;
    case TOKEN_INCLUDE:
        offer_words(offers, OFFER_KEYWORD, "except");
        break;
    case TOKEN_DOMAIN:
        offer_words(offers, OFFER_KEYWORD, "version");
        break;
    default:
        break;
    }
    offer_words(offers, OFFER_KEYWORD,
                "rule test pattern fn define param op domain use include builtin target private");
}

static void add_decls(Arena *arena, DeclList *decls, const Unit *unit, unsigned kinds) {
    for (size_t i = 0; unit && i < unit->files.count; i++) {
        const DeclList *own = &unit->files.items[i]->decls;
        for (size_t j = 0; j < own->count; j++)
            if (kinds >> own->items[j]->kind & 1)
                ARENA_PUSH(arena, decls, own->items[j]);
    }
}

/* Those of the file, its imports and the prelude, private or not. */
static DeclList nearby_decls(const Site *site, unsigned kinds) {
    const FileScope *scope = site->file->scope;
    DeclList decls = {0};
    add_decls(site->arena, &decls, &scope->own, kinds);
    for (size_t i = 0; i < scope->imports.count; i++)
        add_decls(site->arena, &decls, scope->imports.items[i], kinds);
    add_decls(site->arena, &decls, site->checker->loader.prelude, kinds);
    return decls;
}

/* Those that their name finds, from this file. `domain` is for SPACE_OP. */
static DeclList visible_decls(const Site *site, Space space, unsigned kinds, const char *domain) {
    DeclList decls = nearby_decls(site, kinds);
    size_t kept = 0;
    for (size_t i = 0; i < decls.count; i++) {
        Decl *decl = decls.items[i];
        Name name = {space, decl->name, domain};
        /* Patterns may bind the name of one of the prelude's values. */
        bool skips_prelude = space == SPACE_VALUE && site->in_pattern;
        if (decl == (skips_prelude ? scope_find_declared : scope_find)(site->checker, site->file,
                                                                       name, (Span){0}))
            decls.items[kept++] = decl;
    }
    decls.count = kept;
    return decls;
}

static void offer_decls(Offers *offers, OfferKind kind, DeclList decls) {
    for (size_t i = 0; i < decls.count; i++)
        offer(offers, kind, decls.items[i]->name, decl_meaning(decls.items[i]));
    offers->group++;
}

/* An operator whose name is no word is written between quotes. */
static const char *operator_label(Arena *arena, const char *prefix, const Decl *op) {
    Bytes written = span_text(op->name_span);
    const char *quote = memchr(written.data, '"', written.size);
    return quote ? arena_printf(arena, "%s%.*s", prefix, (int)(written.data + written.size - quote),
                                quote)
                 : arena_printf(arena, "%s%s", prefix, op->name);
}

static void offer_standard(Offers *offers, const char *domain, const char *prefix) {
    for (OpId op = OP_NONE + 1; op < OP_STANDARD_COUNT; op++) {
        const Signature *signature = op_newest(op);
        if (names_equal(signature->domain, domain))
            offer(offers, OFFER_OPERATOR,
                  arena_printf(offers->site->arena, "%s%s", prefix, signature->name),
                  (Meaning){MEANS_OPERATOR, .signature = signature});
    }
}

/* A domain may be "", but the standard operators are better written without one. */
static void offer_of_domain(Offers *offers, const char *domain, const char *prefix) {
    DeclList decls = visible_decls(offers->site, SPACE_OP, 1U << DECL_OP, domain);
    for (size_t i = 0; i < decls.count; i++)
        offer(offers, OFFER_OPERATOR, operator_label(offers->site->arena, prefix, decls.items[i]),
              decl_meaning(decls.items[i]));
    if (*domain)
        offer_standard(offers, domain, prefix);
}

static void offer_qualified(Offers *offers, const Token *word) {
    const Site *site = offers->site;
    const Decl *domain = scope_find(site->checker, site->file,
                                    (Name){SPACE_DOMAIN, site_text(site, word), NULL}, (Span){0});
    if (domain && domain->body)
        offer_of_domain(offers, domain->body->value.chars, "");
}

static bool is_given(const Site *site, const Token *callee, const char *attr) {
    for (const Token *token = next_in_bracket(callee + 2); token;
         token = next_in_bracket(token + 1))
        if (token != site->token && token[1].kind == TOKEN_ASSIGN &&
            names_equal(site_text(site, token), attr))
            return true;
    return false;
}

static void offer_attributes(Offers *offers, const Token *callee) {
    Meaning meaning = called_operator(offers->site, callee);
    meaning.kind = MEANS_ATTRIBUTE;
    for (size_t i = 0; meaning.signature && i < meaning.signature->attr_count; i++) {
        meaning.attr = &meaning.signature->attrs[i];
        if (!is_given(offers->site, callee, meaning.attr->name))
            offer(offers, OFFER_PROPERTY, meaning.attr->name, meaning);
    }
    offers->group++;
}

static void offer_dtypes(Offers *offers) {
    for (DType dtype = DTYPE_UNKNOWN + 1; dtype < DTYPE_COUNT; dtype++)
        offer(offers, OFFER_ENUM_MEMBER, dtype_name(dtype), (Meaning){0});
    offers->group++;
}

static void offer_variables(Offers *offers) {
    const Site *site = offers->site;
    for (size_t i = 0; i < site->variables.count; i++)
        if (site->variables.items[i] != site->token)
            offer(offers, OFFER_VARIABLE, site_text(site, site->variables.items[i]), (Meaning){0});
    offers->group++;
}

static void offer_callables(Offers *offers) {
    const Site *site = offers->site;
    if (site->in_pattern) {
        offer_decls(offers, OFFER_STRUCT,
                    visible_decls(site, SPACE_PATTERN, 1U << DECL_PATTERN, NULL));
    } else {
        offer_decls(offers, OFFER_FUNCTION, visible_decls(site, SPACE_FN, 1U << DECL_FN, NULL));
        for (FunctionId function = 0; function < FUNCTION_COUNT; function++)
            offer(offers, OFFER_FUNCTION, builtins[function].name,
                  (Meaning){MEANS_FUNCTION, .function = function});
        offers->group++;
    }
    DeclList domains = visible_decls(site, SPACE_DOMAIN, 1U << DECL_DOMAIN, NULL);
    offer_standard(offers, "", "");
    offers->group++;
    for (size_t i = 0; i < domains.count; i++)
        if (domains.items[i]->body)
            offer_of_domain(offers, domains.items[i]->body->value.chars,
                            arena_printf(site->arena, "%s::", domains.items[i]->name));
    offer_decls(offers, OFFER_MODULE, domains);
}

/* Whether the cursor follows the `=` of an attribute such as Cast's `to`. */
static bool wants_dtype(const Site *site) {
    if (!site_callee(site) || site->token[-1].kind != TOKEN_ASSIGN)
        return false;
    const Signature *signature = called_operator(site, site_callee(site)).signature;
    for (size_t i = 0; signature && i < signature->attr_count; i++)
        if (names_equal(signature->attrs[i].name, site_text(site, site->token - 2)))
            return signature->attrs[i].holds_dtype;
    return false;
}

static void offer_operands(Offers *offers) {
    const Site *site = offers->site;
    int before = site->token[-1].kind;
    if (site_callee(site) && (before == TOKEN_LPAREN || before == TOKEN_COMMA))
        offer_attributes(offers, site_callee(site));
    if (wants_dtype(site))
        offer_dtypes(offers);
    offer_variables(offers);
    offer_decls(offers, OFFER_CONSTANT,
                visible_decls(site, SPACE_VALUE, 1U << DECL_DEFINE | 1U << DECL_PARAM, NULL));
    offer_callables(offers);
    offer_dtypes(offers);
    offer_words(offers, OFFER_KEYWORD,
                site->in_pattern ? "const shared not any none" : "if not true false none");
    if (site->token - 1 == site->keyword)
        offer_words(offers, OFFER_KEYWORD,
                    before == TOKEN_EXPECT    ? "unchanged legal"
                    : before == TOKEN_REPLACE ? "each"
                    : before == TOKEN_MATCH   ? "all"
                                              : "");
}

static void offer_packs(Offers *offers) {
    for (const ShippedPack *pack = shipped_packs; pack->name; pack++)
        offer(offers, OFFER_MODULE, pack->name, (Meaning){0});
    offers->group++;
}

static void offer_runnables(Offers *offers) {
    const Site *site = offers->site;
    unsigned kinds = 1U << DECL_RULE | 1U << DECL_BUILTIN;
    DeclList decls = {0};
    if (site->piece == TOKEN_WITH) {
        kinds |= 1U << DECL_TARGET;
        add_decls(site->arena, &decls, site->file->scope->home, kinds);
    }
    offer_decls(offers, OFFER_CLASS, decls);
    offer_decls(offers, OFFER_CLASS, nearby_decls(site, kinds));
    if (site->piece == TOKEN_WITH)
        offer_packs(offers);
}

/* After the dot of `pack.rule`. */
static void offer_rules_of(Offers *offers, const Token *word) {
    const Site *site = offers->site;
    Ast name = {.kind = AST_NAME, .text = bytes_of(site_text(site, word))};
    const Unit *unit = names_equal(name.text.data, site->file->pack->name)
                           ? site->file->scope->home
                           : load_import(&site->checker->loader, site->file, &name);
    DeclList decls = {0};
    add_decls(site->arena, &decls, unit, 1U << DECL_RULE | 1U << DECL_BUILTIN);
    offer_decls(offers, OFFER_CLASS, decls);
}

static void offer_passes(Offers *offers) {
#define X(id, name) #name " "
    offer_words(offers, OFFER_CLASS, BUILTIN_PASSES(X));
#undef X
}

/* Where no expression or pattern stands. Returns false anywhere else. */
static bool offer_in_head(Offers *offers) {
    const Site *site = offers->site;
    int before = site->token[-1].kind;
    bool is_after_keyword = site->token - 1 == site->keyword;
    switch (site->piece) {
    case TOKEN_USE:
    case TOKEN_INCLUDE:
    case TOKEN_WITH:
        if (before == TOKEN_DOT)
            offer_rules_of(offers, site->token - 2);
        else if (site->piece == TOKEN_WITH ||
                 (site->keyword && site->keyword->kind == TOKEN_EXCEPT))
            offer_runnables(offers);
        else
            offer_packs(offers);
        return true;
    case TOKEN_BUILTIN:
        offer_passes(offers);
        return true;
    case TOKEN_RULE:
        if (before == TOKEN_IN && !site->in_loop_names && site->variables.count == 0)
            for (Phase phase = 0; phase < PHASE_COUNT; phase++)
                offer(offers, OFFER_ENUM_MEMBER, phase_names[phase], (Meaning){0});
        return site->in_loop_names || site->variables.count == 0;
    case TOKEN_OP:
        if (before == TOKEN_COLON)
            offer_words(offers, OFFER_ENUM_MEMBER,
                        "int float string ints floats strings tensor dtype");
        else if (is_after_keyword && before == TOKEN_OP)
            offer_decls(offers, OFFER_MODULE,
                        visible_decls(site, SPACE_DOMAIN, 1U << DECL_DOMAIN, NULL));
        return before != TOKEN_ASSIGN;
    case TOKEN_INPUT:
    case TOKEN_CONST:
        if (before == TOKEN_COLON)
            offer_dtypes(offers);
        return site->brackets.count == 0 && before != TOKEN_ASSIGN;
    case TOKEN_SET:
        if (!site->after_assign)
            offer_decls(offers, OFFER_CONSTANT, site->checker->program->params);
        return !site->after_assign;
    case TOKEN_DEFINE:
    case TOKEN_PARAM:
    case TOKEN_FN:
    case TOKEN_PATTERN:
    case TOKEN_LET:
        return !site->after_assign;
    default:
        return site->piece == TOKEN_DOMAIN || site->piece == TOKEN_TARGET ||
               site->piece == TOKEN_TEST || site->piece == TOKEN_MODEL ||
               site->piece == TOKEN_BECAUSE;
    }
}

/* Whether only spaces stand between the start of the line and the word. */
static bool starts_line(const Site *site) {
    const char *text = site->file->source.text.data;
    uint32_t at = site->is_on_token ? site->token->start : site->offset;
    while (at > 0 && (text[at - 1] == ' ' || text[at - 1] == '\t'))
        at--;
    return at == 0 || text[at - 1] == '\n' || text[at - 1] == '\r';
}

static void offer_all(Offers *offers, bool is_triggered) {
    const Site *site = offers->site;
    const Token *token = site->token;
    bool is_in_literal = site->is_on_token && !token_is_word(token) && token->kind != TOKEN_ANY &&
                         site->offset > token->start;
    if (site->is_in_comment || is_in_literal)
        return;
    if (token[-1].kind == TOKEN_SCOPE && token_is_name(token - 2)) {
        if (site->piece != TOKEN_OP)
            offer_qualified(offers, token - 2);
    } else if (is_triggered) {
        return; /* The first colon of `::`, or that of a type or a slice. */
    } else if (site->after_operand) {
        if (site->brackets.count == 0 || starts_line(site))
            offer_keywords(offers);
        if (site->piece != site->head || site->after_assign)
            offer_words(offers, OFFER_KEYWORD, "and or not in if then else for with");
    } else {
        if (!offer_in_head(offers))
            offer_operands(offers);
        if (starts_line(site))
            offer_keywords(offers);
    }
}

void lsp_completion(LspCall *call) {
    enum { BY_TRIGGER_CHARACTER = 2 };
    Offers offers = {.call = call, .site = site_of_call(call)};
    json_int_t trigger = json_integer_value(member_at(call->params, "context.triggerKind"));
    const char *character = json_string_value(member_at(call->params, "context.triggerCharacter"));
    json_begin_object(call->json, "result");
    json_add_bool(call->json, "isIncomplete", false);
    json_begin_array(call->json, "items");
    if (offers.site)
        offer_all(&offers, trigger == BY_TRIGGER_CHARACTER && character && *character == ':');
    json_end_array(call->json);
    json_end_object(call->json);
}
