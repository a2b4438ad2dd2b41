/* Hover: what the word under the cursor is. */
#include "tools/lsp/site.h"

void lsp_hover(LspCall *call) {
    const Site *site = site_of_call(call);
    Meaning meaning = site ? site_meaning(site) : (Meaning){0};
    if (meaning.kind == MEANS_NOTHING) {
        json_add_literal(call->json, "result", "null");
        return;
    }
    Ruler ruler = document_ruler(call->document);
    json_begin_object(call->json, "result");
    add_description(call, "contents", describe_meaning(site, meaning, true),
                    call->server->takes_markdown);
    ruler_add_range(&ruler, call->json, "range", site->token->start, site->token->end);
    json_end_object(call->json);
}
