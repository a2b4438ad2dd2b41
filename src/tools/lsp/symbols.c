/* The outline of a document: its declarations, in order. */
#include "syntax/syntax.h"
#include "tools/lsp/lsp.h"

/* The protocol's SymbolKind that is nearest to each. 0 for what is not listed. */
static const uint8_t symbol_kinds[] = {
    [DECL_DOMAIN] = 3,   /* Namespace */
    [DECL_DEFINE] = 14,  /* Constant */
    [DECL_PARAM] = 13,   /* Variable */
    [DECL_FN] = 12,      /* Function */
    [DECL_PATTERN] = 23, /* Struct */
    [DECL_OP] = 25,      /* Operator */
    [DECL_BUILTIN] = 2,  /* Module */
    [DECL_RULE] = 5,     /* Class */
    [DECL_TARGET] = 11,  /* Interface */
    [DECL_TEST] = 6,     /* Method */
};

static void add_symbol(const LspCall *call, Ruler *ruler, const AstDecl *decl) {
    JsonWriter *json = call->json;
    Span span = decl->span;
    if (decl->lost.source && decl->lost.end > span.end)
        span.end = decl->lost.end;
    while (span.end > decl->name_span.end &&
           strchr(" \t\r\n", span.source->text.data[span.end - 1]))
        span.end--;
    json_begin_object(json, NULL);
    json_add_string(json, "name",
                    decl->subject ? arena_printf(call->arena, "%.*s", SPAN_ARGS(decl->name_span))
                                  : decl->name);
    json_add_unsigned(json, "kind", symbol_kinds[decl->kind]);
    if (call->server->takes_symbol_trees) {
        json_add_string(json, "detail", decl_keyword(decl->kind));
        ruler_add_range(ruler, json, "range", span.start, span.end);
        ruler_add_range(ruler, json, "selectionRange", decl->name_span.start, decl->name_span.end);
    } else {
        json_begin_object(json, "location");
        json_add_string(json, "uri", call->document->uri);
        ruler_add_range(ruler, json, "range", span.start, span.end);
        json_end_object(json);
    }
    json_end_object(json);
}

void lsp_symbols(LspCall *call) {
    Ruler ruler = document_ruler(call->document);
    const File *file = file_of_text(call->arena, "the document", ruler.text);
    const AstFile *syntax =
        parse_file(&file->source, PARSE_FILE, &(Diagnostics){.arena = call->arena});
    json_begin_array(call->json, "result");
    for (size_t i = 0; i < syntax->decls.count; i++) {
        const AstDecl *decl = syntax->decls.items[i];
        /* The protocol forbids a name that is blank. */
        if (symbol_kinds[decl->kind] && decl->name[strspn(decl->name, " \t\r\n")])
            add_symbol(call, &ruler, decl);
    }
    json_end_array(call->json);
}
